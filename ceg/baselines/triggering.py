"""Models in which each event adds a kernel to the intensity.

    λ(t, s) = μ background(s) + Σ_i Σ_r rate_r(i, t - t_i) offspring_r(s | i, t - t_i)

Both spatial factors are densities over the whole plane, so the integral of λ is that of the rates.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from bnphawkes.core import Events
from bnphawkes.core.arguments import as_count
from ceg.baselines.base import Baseline, Intensity
from ceg.baselines.places import Places
from ceg.marks import Mark
from ceg.schedule import Schedule
from ceg.streams import Batch


class Parents(NamedTuple):
    """The W events before each of N slots, the latest first."""

    time: Tensor  # float64[N, W]
    exists: Tensor  # [N, W] False before the sequence began
    placed: Tensor  # [N, W] Offspring of an event whose place is missing fall as the background does.
    place: Tensor  # [N, W, D]
    traits: Tensor  # [N, W, K] What the model's `traits` made of each

    def lags(self, lag: Tensor) -> Tensor:
        """From each parent to the moment `lag` after the latest."""
        return (self.time[:, :1] - self.time).float() + lag[:, None]


class Triggering(Baseline):
    """Only the latest `memory` events excite. A subclass gives `rates`, `mass` and its offspring's law."""

    schedule = Schedule(learning_rate=0.1, weight_decay=0.0, patience=8)

    def __init__(self, memory: int = 1024) -> None:
        super().__init__()
        self.memory = self.lead_in = self.reach = as_count(memory, "memory")

    def choose_marks(self, events: Events) -> list[Mark]:
        return [] if events.features is None else [Places()]

    def build(self) -> None:
        self.log_base = nn.Parameter(torch.tensor(0.5).log())
        self.places: Any = self.marks[0] if self.marks else None
        for mark in self.marks:
            mark.build(0, 0)

    def traits(self, time: Tensor, value: Tensor) -> Tensor:
        """[..., K]: what the kernel needs to know of an event, worked out once for all its offspring."""
        return value[..., :0]

    def rates(self, traits: Tensor, lag: Tensor) -> Tensor:
        """[N, W, R]"""
        raise NotImplementedError

    def mass(self, traits: Tensor, lag: Tensor) -> Tensor:
        """[N, W]: the integral of the rates' sum from 0 to `lag`."""
        raise NotImplementedError

    def later_rates(self, traits: Tensor, lag: Tensor) -> Tensor:
        """At least the `rates` at any later lag. These are right for a kernel that only falls."""
        return self.rates(traits, lag)

    def log_offspring(self, value: Tensor, parents: Parents, lag: Tensor) -> Tensor:
        """[N, W, R], in standard units."""
        raise NotImplementedError

    def draw_offspring(self, place: Tensor, traits: Tensor, lag: Tensor, component: int) -> Tensor:
        """One value, [1, ...], of a parent whose `place` is [1, D]."""
        raise NotImplementedError

    def states(self, batch: Batch) -> Parents:
        rows, columns = batch.where
        reach = max(1, min(self.memory, int(columns.max())))
        back = columns[:, None] - 1 - torch.arange(reach, device=columns.device)
        index = (rows[:, None] * batch.gap.shape[1] + back.clamp(min=0)).flatten()

        def earlier(column: Tensor) -> Tensor:
            return column.flatten(0, 1).index_select(0, index).unflatten(0, back.shape)

        value = batch.values[0] if self.marks else batch.gap[..., None][..., :0]
        exists = back >= 0
        placed = earlier(batch.present[0]) if self.marks else exists
        time = earlier(batch.time.masked_fill(~batch.is_event, 0.0)) * (columns[:, None] > 0)
        return Parents(
            time, exists, placed, earlier(self._kept(value)), earlier(self.traits(batch.time, value))
        )

    def law(self, state: Parents) -> Intensity:
        return Excited(self, state)

    def marks_given(self, state: Parents, gap: Tensor, values: list[Tensor], present: list[Tensor]) -> Tensor:
        lag, usual = state.lags(gap), self.places.log_background(values[0])
        rates = self.rates(state.traits, lag) * state.exists[..., None]
        near = torch.where(
            state.placed[..., None], self.log_offspring(values[0], state, lag), usual[:, None, None]
        )
        near = (near + (rates + 1e-30).log()).masked_fill(~state.exists[..., None], -1e30)
        joint = torch.logaddexp(self.log_base + usual, near.logsumexp((1, 2)))
        total = self.log_base.exp() + rates.sum((1, 2))
        return (joint - total.log() + self.places.log_jacobian) * present[0]

    def after(self, state: Parents, gap: Tensor) -> tuple[list[Tensor], Parents]:
        value = self._draw_value(state, gap) if self.marks else gap.new_zeros(1, 0)
        time, yes = state.time[:, 0] + gap, state.exists.new_ones(1)
        latest = (time, yes, yes, self._kept(value), self.traits(time, value))
        columns = (torch.cat([new[:, None], old], 1) for new, old in zip(latest, state, strict=True))
        return [value] if self.marks else [], Parents(*(column[:, : self.memory] for column in columns))

    def _kept(self, value: Tensor) -> Tensor:
        """The columns that offspring are placed relative to."""
        return value[..., : self.places.width] if self.marks else value

    def _draw_value(self, state: Parents, gap: Tensor) -> Tensor:
        lag = state.lags(gap)
        rates = (self.rates(state.traits, lag) * state.exists[..., None])[0]
        cause = int(torch.cat([rates.flatten(), self.log_base.exp()[None]]).multinomial(1))
        parent, component = divmod(cause, rates.shape[1])
        if parent == len(rates) or not state.placed[0, parent]:
            return self.places.draw_background()
        return self.draw_offspring(state.place[:, parent], state.traits[:, parent], lag[:, parent], component)


@dataclass(frozen=True)
class Excited(Intensity):
    model: Triggering
    parents: Parents

    def log_rate(self, lag: Tensor) -> Tensor:
        return self._total(self.model.rates(self.parents.traits, self.parents.lags(lag))).log()

    def ceiling(self, early: Tensor, late: Tensor) -> Tensor:
        return self._total(self.model.later_rates(self.parents.traits, self.parents.lags(early)))

    def integral(self, lag: Tensor) -> Tensor:
        then, now = (self.model.mass(self.parents.traits, self.parents.lags(x)) for x in (0.0 * lag, lag))
        return self.model.log_base.exp() * lag + ((now - then) * self.parents.exists).sum(-1)

    def _total(self, rates: Tensor) -> Tensor:
        return self.model.log_base.exp() + (rates.sum(-1) * self.parents.exists).sum(-1)
