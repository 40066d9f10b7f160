"""The decoder of gaps: a Hawkes process's hazard, corrected by a network.

    log λ(τ_k) = log(μ + Σ_j w_j β_j count_j exp(-β_j τ_k)) + cycle(t + τ_k) + network(h)_k + loading_k · z

The first two terms learn plain excitation, and the rhythm of days and weeks, from very little data.
The network learns whatever is left.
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
from ceg.timing import Timing, positive_gaps

KNOTS = 24
HIDDEN = 32
GAIN = 4.0  # Adam moves each parameter at one speed, and the few of the Hawkes term have far to go.


def learn_knots(stream: Stream, day: float | None) -> np.ndarray:
    """If the time of day matters, the first `day` of a wait gets a knot about every hour."""
    knots = place_knots(positive_gaps(stream), float(stream.gap.max()), KNOTS)
    if day is None:
        return knots
    hours = np.linspace(0.0, day, 25)
    return np.union1d(knots, hours[np.abs(hours[:, None] - knots).min(axis=1) > day / 48])


class HazardDecoder(nn.Module):
    knots: Tensor
    kernels: Tensor
    waves: Tensor
    turns: Tensor

    def __init__(self, knots: np.ndarray, timing: Timing, inputs: int, latent: int) -> None:
        super().__init__()
        held = np.append(np.arange(len(knots)), len(knots) - 1)  # The tail keeps the last knot's value.
        order = np.arange(len(knots))[:, None]
        self.timing, decays = timing, timing.decays
        turn = timing.frequencies.numpy()[:, None] * timing.unit * np.append(knots, TAIL)
        # A cycle is left out from where the knots grow too far apart to follow it.
        followed = np.minimum.accumulate(np.diff(turn, append=np.inf) < math.pi / 2, axis=1)
        fixed = {
            "turns": np.stack([np.sin(turn), np.cos(turn)]) * followed,
            "knots": np.append(knots, TAIL),
            "kernels": Exponential(decays.tolist()).components(knots[held]).T,
            # The network speaks in cosines, the faster ones more faintly, so smooth shapes are learned first.
            "waves": np.cos(math.pi * order * (held + 0.5) / len(knots)) / (1.0 + order),
        }
        for name, value in fixed.items():
            self.register_buffer(name, torch.tensor(value, dtype=torch.float32), persistent=False)
        self.log_base = nn.Parameter(torch.tensor(math.log(0.5) / GAIN))
        self.log_weights = nn.Parameter(torch.full((len(decays),), math.log(0.5 / len(decays)) / GAIN))
        self.amplitudes = nn.Parameter(torch.zeros(2 * len(turn)))
        self.network = perceptron(inputs, HIDDEN, len(knots), quiet=True)
        self.loading = nn.Parameter(torch.zeros(latent, len(knots)))

    def hawkes(self) -> tuple[Tensor, Tensor]:
        """The base rate, and each weighted kernel at the knots."""
        return (GAIN * self.log_base).exp(), (GAIN * self.log_weights).exp()[:, None] * self.kernels

    def cycle(self) -> Tensor:
        """The map from the sines and cosines of t to Σ a sin ω(t + τ) + b cos ω(t + τ) at the knots."""
        (a, b), (sin, cos) = GAIN * self.amplitudes.view(2, -1, 1), self.turns
        return torch.cat([a * cos - b * sin, a * sin + b * cos])

    def forward(self, condition: Condition, z: Tensor, happened: Tensor | bool = True) -> PiecewiseHazard:
        """`z` is [..., N, latent]."""
        base, kernels = self.hawkes()
        hawkes = torch.addmm(base, condition.counts, kernels).log()
        if len(self.amplitudes):
            phase = self.timing.of_clock(condition.time, condition.origin)[:, : len(self.amplitudes)]
            hawkes = torch.addmm(hawkes, phase, self.cycle())
        log_hazard = hawkes + (self.network(condition.summary) + z @ self.loading) @ self.waves
        return PiecewiseHazard(log_hazard.clamp(-LOG_HAZARD_LIMIT, LOG_HAZARD_LIMIT), self.knots, happened)
