"""Models in which each event adds a kernel to the intensity.

    λ(t, s) = μ background(s) + Σ_i rate(i, t - t_i) offspring(s | i, t - t_i)

Both spatial factors are densities over the whole plane, so the integral of λ is that of the rates.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from bnphawkes.core import Events
from bnphawkes.core.arguments import as_count
from ceg.baselines.base import Baseline
from ceg.baselines.intensity import Intensity
from ceg.baselines.places import Places
from ceg.marks import Mark
from ceg.parts import choose
from ceg.schedule import Schedule
from ceg.streams import Batch, pick

Traits = tuple[Tensor, ...]


class Parents(NamedTuple):
    """The W events before each of N slots, the latest first."""

    time: Tensor  # float64[N, W]
    exists: Tensor  # [N, W] False before the sequence began
    placed: Tensor  # [N, W] Offspring of an event whose place is missing fall as the background does.
    place: Tensor  # [N, W, D]
    traits: Traits  # Each [N, W]: what the model's `traits` made of each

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

    def traits(self, time: Tensor, value: Tensor) -> Traits:
        """What the kernel needs to know of events, worked out once. Each is shaped as `time` is."""
        return ()

    def rates(self, traits: Traits, lag: Tensor) -> Tensor:
        """[N, W]: what each parent adds to the intensity."""
        raise NotImplementedError

    def mass(self, traits: Traits, lag: Tensor) -> Tensor:
        """[N, W]: the integral of the rates from 0 to `lag`."""
        raise NotImplementedError

    def later_rates(self, traits: Traits, lag: Tensor) -> Tensor:
        """At least the `rates` at any later lag. These are right for a kernel that only falls."""
        return self.rates(traits, lag)

    def log_offspring(self, value: Tensor, parents: Parents, lag: Tensor) -> Tensor:
        """[N, W]: the log density of `value` as each parent's offspring, in standard units."""
        raise NotImplementedError

    def draw_offspring(self, place: Tensor, traits: Traits, lag: Tensor) -> Tensor:
        """A value for each of N parents, whose `place` is [N, D]."""
        raise NotImplementedError

    def states(self, batch: Batch) -> Parents:
        index, exists = batch.earlier(batch.where, self.memory)
        value = batch.values[0] if self.marks else batch.gap[..., None][..., :0]
        placed = pick(batch.present[0], index) if self.marks else exists
        time = pick(batch.time, index) * exists[:, :1]
        traits = tuple(pick(trait, index) for trait in self.traits(batch.time, value))
        # Coordinates lie apart in memory, since torch is slow along a short last axis.
        place = pick(self._kept(value), index).permute(2, 0, 1).contiguous().permute(1, 2, 0)
        return Parents(time, exists, placed, place, traits)

    def law(self, state: Parents) -> Intensity:
        return Excited(self, state)

    def marks_given(self, state: Parents, gap: Tensor, values: list[Tensor], present: list[Tensor]) -> Tensor:
        lag, usual = state.lags(gap), self.places.log_background(values[0])
        rates = self.rates(state.traits, lag) * state.exists
        near = torch.where(state.placed, self.log_offspring(values[0], state, lag), usual[:, None])
        near = (near + (rates + 1e-30).log()).masked_fill(~state.exists, -1e30)
        joint = _log_sum(torch.cat([near, (self.log_base + usual)[:, None]], -1))
        total = self.log_base.exp() + rates.sum(-1)
        return (joint - total.log() + self.places.log_jacobian) * present[0]

    def after(self, state: Parents, gap: Tensor) -> tuple[list[Tensor], Parents]:
        value = self._draw_value(state, gap) if self.marks else gap.new_zeros(len(gap), 0)
        time, yes = state.time[:, 0] + gap, state.exists.new_ones(len(gap))

        def pushed(new: Tensor, old: Tensor) -> Tensor:
            return torch.cat([new[:, None], old[:, : self.memory - 1]], 1)

        traits = tuple(map(pushed, self.traits(time, value), state.traits))
        columns = list(map(pushed, (time, yes, yes, self._kept(value)), state[:-1]))
        return [value] if self.marks else [], Parents._make([*columns, traits])

    def _kept(self, value: Tensor) -> Tensor:
        """The columns that offspring are placed relative to."""
        return value[..., : self.places.width] if self.marks else value

    def _draw_value(self, state: Parents, gap: Tensor) -> Tensor:
        lag = state.lags(gap)
        rates = self.rates(state.traits, lag) * state.exists
        cause = choose(torch.cat([self.log_base.exp().expand(len(gap), 1), rates], -1))
        parent = torch.arange(len(gap), device=gap.device), (cause - 1).clamp(min=0)
        traits = tuple(trait[parent] for trait in state.traits)
        offspring = self.draw_offspring(state.place[parent], traits, lag[parent])
        triggered = (cause > 0) & state.placed[parent]
        return torch.where(triggered[:, None], offspring, self.places.draw_background(len(gap)))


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
        return self.model.log_base.exp() + (rates * self.parents.exists).sum(-1)


def _log_sum(terms: Tensor) -> Tensor:
    """`logsumexp` over the last axis, with a harmless floor that keeps out slow subnormal numbers."""
    peak = terms.detach().amax(-1, keepdim=True)
    return peak[..., 0] + (terms - peak).clamp(min=-40.0).exp().sum(-1).log()
