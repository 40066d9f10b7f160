"""Features as the kernel models see them: standardised points, a background law, and Student's kernel."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from bnphawkes.core import Events, InputError
from ceg.marks import Mark
from ceg.marks.vectors import SMALLEST_SCALE

FEWEST_DEGREES = 0.3  # Draws from heavier tails would overflow.


class Places(Mark):
    """The background is uniform over the training points' box, with the chance of a new record outside."""

    role = "features"
    low: Tensor
    span: Tensor

    def learn(self, events: Events) -> dict[str, Any]:
        points = _rows(events)
        points = points[~np.isnan(points).any(axis=1)]
        if not len(points):
            raise InputError("every event lacks one of its features; read the events without the empty ones")
        mean, spread = points.mean(axis=0), np.where(np.ptp(points, axis=0) > 0.0, points.std(axis=0), 1.0)
        return {
            "shape": list(np.shape(events.features)[1:]),  # type: ignore[arg-type]
            "names": list(events.feature_names),
            "mean": mean,
            "spread": spread,
            "low": (points.min(axis=0) - mean) / spread,
            "span": np.maximum(np.ptp(points, axis=0) / spread, SMALLEST_SCALE),
            "margin": 1.0 / len(points),
        }

    def encode(self, events: Events, training: bool) -> np.ndarray:
        return (_rows(events) - self.facts["mean"]) / self.facts["spread"]

    def restore(self, values: np.ndarray) -> dict[str, Any]:
        points = values[:, : len(self.facts["mean"])] * self.facts["spread"] + self.facts["mean"]
        points = points.reshape(-1, *self.facts["shape"])
        return {"features": points, "feature_names": tuple(self.facts["names"])}

    def build(self, features: int, latent: int) -> None:
        self.width, self.log_jacobian = len(self.facts["mean"]), -float(np.log(self.facts["spread"]).sum())
        for name in ("low", "span"):
            self.register_buffer(name, torch.tensor(self.facts[name]).float(), persistent=False)

    def log_background(self, value: Tensor) -> Tensor:
        """[N], in standard units. Beyond the box it falls with the square of the distance."""
        share, margin = (value - self.low) / self.span, self.facts["margin"]
        beyond = (share - share.clamp(0.0, 1.0)).abs()
        return -(2.0 * (beyond / margin).log1p() + (self.span * (1.0 + 2.0 * margin)).log()).sum(-1)

    def draw_background(self) -> Tensor:
        """One value, [1, ...]."""
        margin = self.facts["margin"]
        level = torch.rand_like(self.low) * (1.0 + 2.0 * margin) - margin
        inside = level.clamp(0.0, 1.0)
        share = inside + (level - inside) / (1.0 - (level - inside).abs() / margin).clamp(min=1e-6)
        return (self.low + share * self.span)[None]


class Student(nn.Module):
    """The round Student's t with learned degrees of freedom ν: a power law in the distance."""

    def __init__(self, freedom: float) -> None:
        super().__init__()
        self.log_excess = nn.Parameter(torch.tensor(math.log(freedom)))

    @property
    def freedom(self) -> Tensor:
        return FEWEST_DEGREES + self.log_excess.clamp(max=5.0).exp()

    def log_density(self, offset: Tensor, scale: Tensor) -> Tensor:
        """Both are [..., D]."""
        freedom, size = self.freedom, offset.shape[-1]
        half = (freedom + size) / 2
        constant = half.lgamma() - (freedom / 2).lgamma() - size / 2 * (math.pi * freedom).log()
        return constant - scale.log().sum(-1) - half * ((offset / scale).square().sum(-1) / freedom).log1p()

    def draw(self, scale: Tensor) -> Tensor:
        precision = torch.distributions.Chi2(self.freedom).sample() / self.freedom
        return scale * torch.randn_like(scale) * precision.clamp(min=1e-24).rsqrt()


def floored(log_scale: Tensor) -> Tensor:
    """Repeated points would otherwise have infinite density."""
    return log_scale.exp() + SMALLEST_SCALE


def _rows(events: Events) -> np.ndarray:
    features = np.asarray(events.features)
    return features.reshape(len(events), math.prod(features.shape[1:]))
