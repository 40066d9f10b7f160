"""Kernel density estimates over a generator's samples (Appendix C of the paper).

The kernel is the logistic density. Its survival function is a closed form, and its tails are exponential,
so the hazard stays finite beyond the last sample.
"""

import math
from dataclasses import dataclass
from functools import reduce

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid

from ceg.parts import perceptron

HIDDEN = 64
SHAPES = 6
NARROWEST = 1e-7


def log_kernel(value: Tensor, centre: Tensor, scale: Tensor) -> Tensor:
    distance = (value - centre) / scale
    return 2.0 * logsigmoid(distance) - distance - scale.log()


def neighbour_distances(samples: Tensor, neighbours: int) -> Tensor:
    """From each of the samples [N, L, D] to its k-th nearest neighbour among the same L: [N, L, 1]."""
    with torch.no_grad():
        squared = reduce(torch.add, ((x[:, :, None] - x[:, None]).square_() for x in samples.unbind(-1)))
        neighbour = squared.topk(neighbours + 1, largest=False).indices[..., -1:]
    return (samples - samples.gather(1, neighbour.expand_as(samples))).norm(dim=-1, keepdim=True)


class Sampler(nn.Module):
    """The generator g(z, h) = start(z) + Σ_b shape_b(z) network_b(h), and its samples' bandwidths.

    It is always given the same evenly spread `noise` [L, D]. Fresh noise would make the density random,
    and its logarithm biased low. `start` [L, D] holds the samples before any training.
    """

    noise: Tensor
    start: Tensor

    def __init__(
        self, inputs: int, noise: np.ndarray, start: np.ndarray, neighbours: int, bandwidth: float | None
    ) -> None:
        super().__init__()
        self.neighbours, self.bandwidth = neighbours, bandwidth
        for name, value in (("noise", noise), ("start", start)):
            self.register_buffer(name, torch.tensor(value, dtype=torch.float32), persistent=False)
        size = noise.shape[1]
        self.shapes = perceptron(size, 16, SHAPES)
        self.network = perceptron(inputs, HIDDEN, (1 + size + SHAPES) * size, quiet=True)
        self.log_share = nn.Parameter(torch.tensor(math.log(0.5)))  # Of the distance to the neighbour

    def forward(self, features: Tensor) -> Tensor:
        """[N, inputs] to [N, L, D]."""
        shapes = torch.cat([torch.ones_like(self.noise[:, :1]), self.noise / 2, self.shapes(self.noise)], -1)
        return self.start + shapes @ self.network(features).unflatten(-1, (shapes.shape[1], -1))

    def bandwidths(self, samples: Tensor) -> Tensor:
        if self.bandwidth is not None:
            return torch.full_like(samples[..., :1], self.bandwidth)
        floor = NARROWEST + 1e-3 * samples.abs().amax(-1, keepdim=True)  # Samples may coincide.
        return self.log_share.exp() * neighbour_distances(samples, self.neighbours) + floor


@dataclass(frozen=True)
class SmoothedGaps:
    """Kernels at `centre` with widths `scale`, both [N, K], each with the weight 1 / `samples`."""

    centre: Tensor
    scale: Tensor
    samples: int

    def reflected(self) -> "SmoothedGaps":
        """Each kernel's mirror image puts back exactly the mass that it leaks below zero."""
        return SmoothedGaps(torch.cat([self.centre, -self.centre], -1), self.scale.tile(2), self.samples)

    def evaluate(self, lag: Tensor) -> tuple[Tensor, Tensor]:
        log_density = log_kernel(lag[:, None], self.centre, self.scale).logsumexp(-1)
        log_survival = self._log_survivals(lag).logsumexp(-1)
        return log_density - log_survival, math.log(self.samples) - log_survival

    def draw_after(self, quiet: Tensor) -> Tensor:
        """A gap that exceeds `quiet` [N]: pick a kernel by its mass beyond that, and invert its survival."""
        log_survivals = self._log_survivals(quiet)
        chosen = log_survivals.softmax(-1).multinomial(1)
        centre, scale, left = (x.gather(1, chosen)[:, 0] for x in (self.centre, self.scale, log_survivals))
        level = left - torch.empty_like(left).exponential_()
        return torch.maximum(centre - scale * (level - (-level.expm1()).log()), quiet)

    def _log_survivals(self, lag: Tensor) -> Tensor:
        return logsigmoid((self.centre - lag[:, None]) / self.scale)
