"""The decoder of gaps: a Hawkes process's hazard, corrected by a network.

    log λ(τ_k) = log(μ + Σ_j w_j β_j count_j exp(-β_j τ_k)) + network(h)_k + loading_k · z

The first term learns plain excitation from very little data. The network learns whatever is left.
"""

import math

import numpy as np
import torch
from torch import Tensor, nn

from bnphawkes.core.kernels import Exponential
from ceg.gaps import LOG_HAZARD_LIMIT, TAIL, PiecewiseHazard, place_knots
from ceg.history import Condition
from ceg.parts import perceptron
from ceg.streams import Stream
from ceg.timing import positive_gaps

KNOTS = 24
HIDDEN = 32
GAIN = 4.0  # Adam moves each parameter at one speed, and the few of the Hawkes term have far to go.


def learn_knots(stream: Stream) -> np.ndarray:
    return place_knots(positive_gaps(stream), float(stream.gap.max()), KNOTS)


class HazardDecoder(nn.Module):
    knots: Tensor
    kernels: Tensor
    waves: Tensor

    def __init__(self, knots: np.ndarray, decays: Tensor, inputs: int, latent: int) -> None:
        super().__init__()
        held = np.append(np.arange(len(knots)), len(knots) - 1)  # The tail keeps the last knot's value.
        order = np.arange(len(knots))[:, None]
        fixed = {
            "knots": np.append(knots, TAIL),
            "kernels": Exponential(decays.tolist()).components(knots[held]).T,
            # The network speaks in cosines, the faster ones more faintly, so smooth shapes are learned first.
            "waves": np.cos(math.pi * order * (held + 0.5) / len(knots)) / (1.0 + order),
        }
        for name, value in fixed.items():
            self.register_buffer(name, torch.tensor(value, dtype=torch.float32), persistent=False)
        self.log_base = nn.Parameter(torch.tensor(math.log(0.5) / GAIN))
        self.log_weights = nn.Parameter(torch.full((len(decays),), math.log(0.5 / len(decays)) / GAIN))
        self.network = perceptron(inputs, HIDDEN, len(knots), quiet=True)
        self.loading = nn.Parameter(torch.zeros(latent, len(knots)))

    def hawkes(self) -> tuple[Tensor, Tensor]:
        """The base rate, and each weighted kernel at the knots."""
        return (GAIN * self.log_base).exp(), (GAIN * self.log_weights).exp()[:, None] * self.kernels

    def forward(self, condition: Condition, z: Tensor, happened: Tensor | bool = True) -> PiecewiseHazard:
        """`z` is [..., N, latent]."""
        base, kernels = self.hawkes()
        hawkes = torch.addmm(base, condition.counts, kernels).log()
        log_hazard = hawkes + (self.network(condition.summary) + z @ self.loading) @ self.waves
        return PiecewiseHazard(log_hazard.clamp(-LOG_HAZARD_LIMIT, LOG_HAZARD_LIMIT), self.knots, happened)
