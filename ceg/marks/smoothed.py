"""Continuous vectors as the KDE learner models them: kernels around a generator's samples."""

import math
from typing import Any, ClassVar

import numpy as np
import torch
from pyro.distributions import TorchDistribution, constraints
from torch import Tensor

from bnphawkes.core import Events, InputError
from bnphawkes.core.arguments import as_count, as_number
from ceg.marks.base import Context
from ceg.marks.past import Past
from ceg.marks.points import Points
from ceg.smoothing import Sampler, log_kernel


def as_smoothing(samples: Any, neighbours: Any, bandwidth: Any) -> tuple[int, int, float | None]:
    samples, neighbours = as_count(samples, "samples", 2), as_count(neighbours, "neighbours")
    if neighbours >= samples:
        raise InputError(f"neighbours must be fewer than the {samples} samples, not {neighbours}")
    return samples, neighbours, None if bandwidth is None else as_number(bandwidth, "bandwidth")


class SmoothedPoints(TorchDistribution):
    """Product kernels at `centre` [N, L, D] with widths `scale` [N, L, 1]."""

    arg_constraints: ClassVar[dict[str, Any]] = {}  # type: ignore[misc]
    support = constraints.real_vector

    def __init__(self, centre: Tensor, scale: Tensor, log_jacobian: float) -> None:
        self.centre, self.scale, self.log_jacobian = centre, scale, log_jacobian
        super().__init__(centre.shape[:1], centre.shape[2:], validate_args=False)

    def log_prob(self, value: Tensor) -> Tensor:
        kernels = log_kernel(value[..., None, :], self.centre, self.scale).sum(-1)
        return kernels.logsumexp(-1) - math.log(kernels.shape[-1]) + self.log_jacobian

    def sample(self, sample_shape: Any = ()) -> Tensor:
        (count, samples, _), device = self.centre.shape, self.centre.device
        chosen = (
            torch.arange(count, device=device),
            torch.randint(samples, (*sample_shape, count), device=device),
        )
        centre = self.centre[chosen]
        return (centre + self.scale[chosen] * torch.rand_like(centre).logit(1e-7)).detach()


class SmoothedVectors(Points):
    """The events' `features`. The settings are those of `KDE`, with `bandwidth` in standard deviations.

    A generated value outside the training data's range is moved to its edge.
    """

    def __init__(self, samples: int = 32, neighbours: int = 4, bandwidth: float | None = None) -> None:
        super().__init__()
        self.samples, self.neighbours, self.bandwidth = as_smoothing(samples, neighbours, bandwidth)

    def learn(self, events: Events) -> dict[str, Any]:
        if len(shape := np.asarray(events.features).shape) != 2:
            raise InputError(f"SmoothedVectors needs features shaped [n, columns], not {shape}")
        return super().learn(events)

    def build(self, features: int, latent: int) -> None:
        self.width = self.dimensions
        levels = torch.quasirandom.SobolEngine(self.width, scramble=True, seed=0).draw(self.samples)
        noise = torch.special.ndtri(levels.clamp(1e-3, 1 - 1e-3)).numpy()
        self.sampler = Sampler(features + latent, noise, noise, self.neighbours, self.bandwidth)

    def embed(self, value: Tensor, past: Past | None) -> Tensor:
        return value

    def decode(self, context: Context) -> SmoothedPoints:
        points = self.sampler(torch.cat([context.features, context.latent], -1))
        return SmoothedPoints(points, self.sampler.bandwidths(points), self.log_jacobian)

    def draw(self, context: Context) -> Tensor:
        point = self.decode(context).sample()
        return point.clamp(*point.new_tensor(self.limits))
