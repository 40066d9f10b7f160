"""Continuous vectors, such as places. Each falls beside an earlier event, or where marks usually fall."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from bnphawkes.core import Events, InputError
from bnphawkes.core.arguments import as_count
from ceg.marks.background import Background, learn_background
from ceg.marks.base import Context
from ceg.marks.mixture import Estimates, KernelMixture
from ceg.marks.past import Past
from ceg.marks.points import SMALLEST_SCALE, Points
from ceg.marks.recall import Recall, learn_recall
from ceg.marks.student import squared_distances
from ceg.parts import perceptron

FREE = 4  # Kernels that the network places anywhere
HIDDEN = 32
PAIR_HIDDEN = 16
REDRAWS = 8
RECENT = 16
CAUTION = 0.25  # Shrinks the summary of the history, through which a small catalogue is soonest memorised
FAR = 1e6
CLOSE = 0.1
SLOTS = 64  # At a time, so that their distances stay in the processor's cache


class Vectors(Points):
    """The events' `features`. It attends to the last `memory` events, and recalls thousands more roughly.

    Generated values stay within `low` and `high`, each one number or one for each column. By default
    they are the training data's range.
    """

    bounds: Tensor

    def __init__(self, memory: int = 64, low: Any = None, high: Any = None) -> None:
        super().__init__()
        self.memory, self.low, self.high = as_count(memory, "memory"), low, high

    def learn(self, events: Events) -> dict[str, Any]:
        self.facts = super().learn(events)
        points = self._points(events)
        return (
            self.facts
            | self._given_bounds()
            | learn_background(points, events)
            | learn_recall(points, events.sequence)
            | {"log_near": _log_near(points.numpy())}
        )

    def encode(self, events: Events, training: bool) -> np.ndarray:
        points = self._points(events)
        usual = Background(self.facts)(points, events if training else None)
        return torch.cat([points, usual, Recall(self.facts)(points, events.sequence)], 1).numpy()

    def build(self, features: int, latent: int) -> None:
        size, self.width = self.dimensions, self.dimensions + 2
        self.background, self.recall = Background(self.facts), Recall(self.facts)
        self.sizes = [Background.size, self.recall.size, FREE, FREE * size, FREE * size, PAIR_HIDDEN]
        self.plan = perceptron(features + latent, HIDDEN, sum(self.sizes), quiet=True)
        self.free_centres = nn.Parameter(torch.randn(FREE, size) / 2)
        self.pair_in, self.pair_out = nn.Linear(5 + size, PAIR_HIDDEN), nn.Linear(PAIR_HIDDEN, 1 + size)
        self.register_buffer("bounds", torch.tensor(self.limits).float(), persistent=False)

    def embed(self, value: Tensor, past: Past | None) -> Tensor:
        """The point, and how near it is to the latest event and to the nearest."""
        assert past is not None
        point = value[:, : self.dimensions]
        squared = squared_distances(point[:, None], past.value[..., : self.dimensions])[:, 0]
        squared = squared.masked_fill(~past.present, torch.inf)
        return torch.cat([point, _log_distance(torch.stack([squared[:, 0], squared.amin(-1)], -1))], -1)

    def decode(self, context: Context) -> KernelMixture:
        past = context.past
        assert past is not None
        plan = self.plan(torch.cat([CAUTION * context.features, context.latent], -1))
        usual, recalled, free, shift, stretch, query = plan.split(self.sizes, -1)
        points = past.value[..., : self.dimensions].mT.contiguous()
        near, log_near = self._attend(points, past, context.gap, query)
        recalled = (recalled - 1).masked_fill(past.archive.length[:, None] == 0, -1e9)
        log_scale = torch.cat([log_near, stretch.unflatten(-1, (FREE, -1)).mT - 0.5], -1)
        return KernelMixture(
            torch.cat([near, free - 2, usual, recalled], -1),
            torch.cat([points, (self.free_centres + shift.unflatten(-1, (FREE, -1))).mT], -1),
            (log_scale.clamp(max=30.0).exp() + SMALLEST_SCALE).log(),
            Estimates(self.background, self.recall, past.archive),
            self.log_jacobian,
        )

    def draw(self, context: Context) -> Tensor:
        """A draw that is out of bounds is drawn again, and after several tries is moved to the edge."""
        law, (low, high) = self.decode(context), self.bounds
        value = law.sample()
        for _ in range(REDRAWS):
            point = value[:, : self.dimensions]
            astray = ((point < low) | (point > high)).any(-1, keepdim=True)
            if not astray.any():
                return value
            value = torch.where(astray, law.sample(), value)
        value[:, : self.dimensions].clamp_(low, high)
        return value

    def _attend(self, points: Tensor, past: Past, gap: Tensor, query: Tensor) -> tuple[Tensor, Tensor]:
        """The logit [N, W] and the log scales [N, D, W] of the kernel on each past point [N, D, W]."""
        log_lag = (past.age + gap[:, None] + 1e-6).log()
        pair = torch.cat([log_lag[:, None] / 3, _crowding(points, past.present), points / 2], 1).mT
        attention = self.pair_out(nn.functional.silu(self.pair_in(pair) + query[:, None]))
        liking, log_scale = attention.mT.contiguous().split([1, self.dimensions], 1)
        # It starts from Omori's law, by which the chance of being the parent falls as a power of the lag.
        logit = 2 * liking[:, 0] - log_lag.clamp(min=-6.0) / 2 - 2
        return logit.masked_fill(~past.present, -1e9), log_scale + self.facts["log_near"]

    def _points(self, events: Events) -> Tensor:
        return torch.tensor(super().encode(events, False), dtype=torch.float32)

    def _given_bounds(self) -> dict[str, np.ndarray]:
        least, most = self.facts["low"], self.facts["high"]
        try:
            low, high = (
                seen if given is None else np.broadcast_to(np.asarray(given, float), seen.shape).copy()
                for given, seen in ((self.low, least), (self.high, most))
            )
        except (TypeError, ValueError):
            raise InputError(f"low and high must each be one number, or {len(least)} numbers") from None
        if not ((low <= least) & (most <= high)).all():
            raise InputError("some of the training features are outside low and high")
        return {"low": low, "high": high}


def _log_near(points: np.ndarray) -> float:
    """The scale that attention starts from: how close to a recent event the closer events fall."""
    points = points[~np.isnan(points).any(axis=1)]
    lags = range(1, min(RECENT, len(points) - 1) + 1)
    apart = [np.linalg.norm(points - np.roll(points, lag, 0), axis=1) for lag in lags] or [np.ones(1)]
    return math.log(np.quantile(np.min(apart, axis=0), 0.4) / math.sqrt(points.shape[1]) + SMALLEST_SCALE)


def _log_distance(squared: Tensor) -> Tensor:
    return (squared.clamp(max=25.0).sqrt() + SMALLEST_SCALE).log() / 2 + 1


def _crowding(points: Tensor, present: Tensor) -> Tensor:
    """[N, 4, W] for each past event: its nearest two distances, about how many are close, and its rank."""
    found = points.new_empty(len(points), 3, points.shape[-1])
    others = points.masked_fill(~present[:, None], FAR)
    for rows, own, other in zip(*(x.split(SLOTS) for x in (found, points.mT, others.mT)), strict=True):
        squared = squared_distances(other, own)
        squared.diagonal(0, 1, 2).fill_(FAR)
        rows[:, 0] = nearest = squared.amin(1)
        rows[:, 2] = (CLOSE**2 - squared).sign_().clamp_(min=0.0).sum(1)
        # Arithmetic in place of a mask, which is several times slower
        rows[:, 1] = squared.add_((nearest[:, None] - squared).sign_().add_(1.0), alpha=FAR).amin(1)
    rank = torch.arange(points.shape[-1], device=points.device).log1p().expand(len(points), 1, -1)
    return torch.cat([_log_distance(found[:, :2]), found[:, 2:].log1p() / 2, rank / 2 - 1], 1)
