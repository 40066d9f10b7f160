"""Features as the kernel models see them: standardised points, a background law, and Student's kernel."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from bnphawkes.core import Events, InputError
from ceg.marks.points import SMALLEST_SCALE, Points
from ceg.marks.student import draw_student, log_student

FEWEST_DEGREES = 0.3  # Draws from heavier tails would overflow.


class Places(Points):
    """The background is uniform over the training points' box, with the chance of a new record outside."""

    low: Tensor
    span: Tensor

    def learn(self, events: Events) -> dict[str, Any]:
        self.facts = super().learn(events)
        complete = ~np.isnan(super().encode(events, False)).any(axis=1)
        return self.facts | {"margin": 1.0 / complete.sum()}

    def confined(self, points: np.ndarray) -> np.ndarray:
        """Kernels cover the whole plane."""
        return points

    def build(self, features: int, latent: int) -> None:
        self.width, (low, high) = self.dimensions, torch.tensor(self.limits).float()
        self.register_buffer("low", low, persistent=False)
        self.register_buffer("span", (high - low).clamp(min=SMALLEST_SCALE), persistent=False)

    def log_background(self, value: Tensor) -> Tensor:
        """[N], in standard units. Beyond the box it falls with the square of the distance."""
        share, margin = (value - self.low) / self.span, self.facts["margin"]
        beyond = (share - share.clamp(0.0, 1.0)).abs()
        return -(2.0 * (beyond / margin).log1p() + (self.span * (1.0 + 2.0 * margin)).log()).sum(-1)

    def draw_background(self, count: int) -> Tensor:
        """Values [count, ...]."""
        margin = self.facts["margin"]
        level = torch.rand(count, self.width, device=self.low.device) * (1.0 + 2.0 * margin) - margin
        inside = level.clamp(0.0, 1.0)
        share = inside + (level - inside) / (1.0 - (level - inside).abs() / margin).clamp(min=1e-6)
        return self.low + share * self.span


class Student(nn.Module):
    """The round Student's t with learned degrees of freedom ν: a power law in the distance."""

    def __init__(self, freedom: float) -> None:
        super().__init__()
        self.log_excess = nn.Parameter(torch.tensor(math.log(freedom)))

    @property
    def freedom(self) -> Tensor:
        return FEWEST_DEGREES + self.log_excess.clamp(max=5.0).exp()

    def log_density(self, squared: Tensor, scale: Tensor) -> Tensor:
        """At a `squared` distance in units of `scale`, which has one more axis, for the coordinates."""
        return log_student(squared, scale.log().sum(-1), scale.shape[-1], self.freedom)

    def draw(self, scale: Tensor) -> Tensor:
        return draw_student(scale, self.freedom)


def floored(scale: Tensor) -> Tensor:
    """Repeated points would otherwise have infinite density."""
    return scale + SMALLEST_SCALE


def require_places(events: Events) -> None:
    if events.features is None or events.features.ndim > 2:
        raise InputError("ETAS needs places; read the events with features=, such as x and y")
