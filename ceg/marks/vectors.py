"""Continuous vectors, such as places. Each falls beside an earlier event, or where marks usually fall."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from bnphawkes.core import Events, InputError
from bnphawkes.core.arguments import as_count
from ceg.marks.base import Context, Mark, Past
from ceg.marks.kernels import NEIGHBOURS, Background, KernelMixture, distances
from ceg.parts import perceptron

FREE = 4  # Kernels that the network places anywhere
HIDDEN = 32
PAIR_HIDDEN = 16
MOST_CENTRES = 8192
BLOCKS = 10
SMALLEST_SCALE = 3e-4  # In standard deviations. Repeated values would otherwise have infinite density.
REDRAWS = 8
RECENT = 16
CAUTION = 0.25  # Shrinks the summary of the history, through which a small catalogue is soonest memorised


class Vectors(Mark):
    """The events' `features`. It attends to the last `memory` events.

    Generated values stay within `low` and `high`, each one number or one for each column. By default
    they are the training data's range.
    """

    role = "features"
    lowest: Tensor
    highest: Tensor

    def __init__(self, memory: int = 64, low: Any = None, high: Any = None) -> None:
        super().__init__()
        self.memory, self.low, self.high = as_count(memory, "memory"), low, high

    def learn(self, events: Events) -> dict[str, Any]:
        points = _flat(events)
        complete = np.flatnonzero(~np.isnan(points).any(axis=1))
        if not len(complete):
            raise InputError("every event lacks one of its features; read the events without the empty ones")
        mean, spread = points[complete].mean(axis=0), points[complete].std(axis=0)
        spread[spread == 0.0] = 1.0
        kept = complete[:: math.ceil(len(complete) / MOST_CENTRES)]
        centres = torch.tensor((points[kept] - mean) / spread, dtype=torch.float32)
        low, high = self._bounds(points[complete])
        return {
            "shape": list(np.shape(events.features)[1:]),  # type: ignore[arg-type]
            "names": list(events.feature_names),
            "mean": mean,
            "spread": spread,
            "low": low,
            "high": high,
            "log_near": _log_near((points[complete] - mean) / spread),
            "centres": centres.numpy(),
            "log_scales": Background.bandwidths(centres, SMALLEST_SCALE).numpy(),
            "blocks": blocks_of(events)[kept],
        }

    def encode(self, events: Events, training: bool) -> np.ndarray:
        points = torch.tensor(self._standard(_flat(events)), dtype=torch.float32)
        # A training event must not be explained by itself, nor by the aftershocks that followed it.
        blocks = (torch.tensor(blocks_of(events)), torch.tensor(self.facts["blocks"])) if training else None
        return torch.cat([points, self._background()(points, blocks)], 1).numpy()

    def restore(self, values: np.ndarray) -> dict[str, Any]:
        points = values[:, : self.dimensions] * self.facts["spread"] + self.facts["mean"]
        points = np.clip(points, self.facts["low"], self.facts["high"]).reshape(-1, *self.facts["shape"])
        return {"features": points, "feature_names": tuple(self.facts["names"])}

    def build(self, features: int, latent: int) -> None:
        self.dimensions = size = len(self.facts["mean"])
        self.width = size + 2
        self.background = self._background()
        self.sizes = [len(NEIGHBOURS), FREE, FREE * size, FREE * size, PAIR_HIDDEN]
        self.plan = perceptron(features + latent, HIDDEN, sum(self.sizes), quiet=True)
        self.free_centres = nn.Parameter(torch.randn(FREE, size) / 2)
        self.pair_in, self.pair_out = nn.Linear(5 + size, PAIR_HIDDEN), nn.Linear(PAIR_HIDDEN, 1 + size)
        for name, bound in (("lowest", "low"), ("highest", "high")):
            self.register_buffer(
                name, torch.tensor(self._standard(self.facts[bound])).float(), persistent=False
            )

    def embed(self, value: Tensor, past: Past | None) -> Tensor:
        """The point, and how near it is to the latest event and to the nearest."""
        assert past is not None
        point = value[:, : self.dimensions]
        apart = (past.value[..., : self.dimensions] - point[:, None]).norm(dim=-1)
        apart = apart.masked_fill(~past.present, torch.inf)
        return torch.cat([point, _log_distance(torch.stack([apart[:, 0], apart.amin(-1)], -1))], -1)

    def decode(self, context: Context) -> KernelMixture:
        past = context.past
        assert past is not None
        usual, free, shift, stretch, query = self.plan(
            torch.cat([CAUTION * context.features, context.latent], -1)
        ).split(self.sizes, -1)
        points = past.value[..., : self.dimensions]
        log_lag = (past.age + context.gap[:, None] + 1e-6).log()
        pair = torch.cat([log_lag[..., None] / 3, _crowding(points, past.present), points / 2], -1)
        attention = self.pair_out(nn.functional.silu(self.pair_in(pair) + query[:, None]))
        # It starts from Omori's law, by which the chance of being the parent falls as a power of the lag.
        near = (2 * attention[..., 0] - log_lag.clamp(min=-6.0) / 2 - 2).masked_fill(~past.present, -1e9)
        log_scale = torch.cat(
            [attention[..., 1:] + self.facts["log_near"], stretch.unflatten(-1, (FREE, -1)) - 0.5], 1
        )
        return KernelMixture(
            torch.cat([near, free - 2, usual], -1),
            torch.cat([points, self.free_centres + shift.unflatten(-1, (FREE, -1))], 1),
            torch.logaddexp(log_scale, log_scale.new_tensor(math.log(SMALLEST_SCALE))),
            self.background,
            -float(np.log(self.facts["spread"]).sum()),
        )

    def draw(self, context: Context) -> Tensor:
        """A draw that is out of bounds is drawn again, and after several tries is moved to the edge."""
        law = self.decode(context)
        value = law.sample()
        for _ in range(REDRAWS):
            point = value[:, : self.dimensions]
            astray = (point < self.lowest) | (point > self.highest)
            outside = (astray & (self.lowest < self.highest)).any(-1, keepdim=True)
            if not outside.any():
                break
            value = torch.where(outside, law.sample(), value)
        value[:, : self.dimensions].clamp_(self.lowest, self.highest)
        return value

    def _standard(self, points: np.ndarray) -> np.ndarray:
        return (points - self.facts["mean"]) / self.facts["spread"]

    def _background(self) -> Background:
        return Background(torch.tensor(self.facts["centres"]), torch.tensor(self.facts["log_scales"]))

    def _bounds(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        least, most = points.min(axis=0), points.max(axis=0)
        try:
            low, high = (
                seen if given is None else np.broadcast_to(np.asarray(given, float), seen.shape).copy()
                for given, seen in ((self.low, least), (self.high, most))
            )
        except (TypeError, ValueError):
            raise InputError(f"low and high must each be one number, or {len(least)} numbers") from None
        if not ((low <= least) & (most <= high)).all():
            raise InputError("some of the training features are outside low and high")
        return low, high


def _flat(events: Events) -> np.ndarray:
    assert events.features is not None
    return events.features.reshape(len(events), math.prod(events.features.shape[1:]))


def blocks_of(events: Events) -> np.ndarray:
    """Each event's sequence, with any that holds much of the data cut into stretches of time."""
    position = np.arange(len(events)) - np.searchsorted(events.sequence, events.sequence)
    return events.sequence * BLOCKS + position * BLOCKS // len(events)


def _log_near(points: np.ndarray) -> float:
    """The scale that attention starts from: how close to a recent event the closer events fall."""
    lags = range(1, min(RECENT, len(points) - 1) + 1)
    apart = [np.linalg.norm(points - np.roll(points, lag, 0), axis=1) for lag in lags] or [np.ones(1)]
    return math.log(np.quantile(np.min(apart, axis=0), 0.4) / math.sqrt(points.shape[1]) + SMALLEST_SCALE)


def _log_distance(distance: Tensor) -> Tensor:
    return (distance.clamp(max=5.0) + SMALLEST_SCALE).log() / 2 + 1


def _crowding(points: Tensor, present: Tensor) -> Tensor:
    """[N, W, 4] for each past event: its distance to its nearest two, how many are close, and its rank."""
    count = points.shape[1]
    itself = torch.eye(count, dtype=torch.bool, device=points.device)
    apart = distances(points, points).masked_fill_(~present[:, None] | itself, torch.inf)
    nearest, index = apart.min(-1, keepdim=True)
    close = (apart < 0.1).sum(-1, keepdim=True).log1p()
    second = apart.scatter_(-1, index, torch.inf).amin(-1, keepdim=True)
    rank = torch.arange(count, device=points.device).log1p()[:, None].expand_as(close)
    return torch.cat([_log_distance(nearest), _log_distance(second), close / 2, rank / 2 - 1], -1)
