"""Models that are defined by an intensity: trained by exact likelihood, and sampled by thinning.

A model's *state* is whatever it knows after an event. From the state come the intensity until the next
event, and that event's marks.
"""

import math
from collections.abc import Iterator
from itertools import repeat
from typing import Any

import numpy as np
import torch
from torch import Tensor

from bnphawkes.core.thinning import Bound, next_time
from ceg.gaps import TAIL
from ceg.model import Draw, EventModel
from ceg.streams import Batch, Stream

CANDIDATES = 3.0  # A bound is held for no longer than it takes to propose about this many.
HALVINGS = 24
ROUNDING = 1.001  # Bounds and intensities are both worked out in single precision.


class Intensity:
    """λ at a lag after the latest event, at N slots. With N = 1 it takes any number of lags."""

    def log_rate(self, lag: Tensor) -> Tensor:
        raise NotImplementedError

    def integral(self, lag: Tensor) -> Tensor:
        raise NotImplementedError

    def ceiling(self, early: Tensor, late: Tensor) -> Tensor:
        """A rate that λ stays under between two lags. This one holds if λ only rises, or only falls."""
        return torch.maximum(self.log_rate(early), self.log_rate(late)).exp()

    def evaluate(self, lag: Tensor) -> tuple[Tensor, Tensor]:
        return self.log_rate(lag), self.integral(lag)


class Baseline(EventModel):
    """A subclass gives `build`, `states`, `law` and `after`, and `marks_given` if it has marks."""

    def states(self, batch: Batch) -> Any:
        """The state at the scored slots."""
        raise NotImplementedError

    def law(self, state: Any) -> Intensity:
        raise NotImplementedError

    def marks_given(self, state: Any, gap: Tensor, values: list[Tensor], present: list[Tensor]) -> Tensor:
        """[N]: the log density of the marks, given the gap."""
        raise NotImplementedError

    def after(self, state: Any, gap: Tensor) -> tuple[list[Tensor], Any]:
        """For one sequence: draw the marks of an event at this gap, and return them with the next state."""
        raise NotImplementedError

    def gap_law(self, batch: Batch) -> Intensity:
        return self.law(self.states(batch))

    def mark_log_density(self, batch: Batch) -> Tensor:
        return self._marks_in(batch, self.states(batch))

    def loss(self, batch: Batch) -> Tensor:
        state = self.states(batch)
        log_rate, integral = self.law(state).evaluate(batch.flat(batch.gap))
        time = (log_rate * batch.flat(batch.is_event) - integral)[batch.flat(batch.timed)]
        return -time.sum() - (self._marks_in(batch, state).sum() if self.marks else 0.0)

    def draws(self, stream: Stream, copies: int, until: Tensor) -> Iterator[Draw]:
        rng, runs = np.random.default_rng(int(torch.randint(2**62, ()))), []
        for first, stop, ends in zip(stream.first, stream.first[1:], until.view(-1, copies), strict=False):
            batch = stream.batch(np.array([[max(first, stop - 1 - self.reach), stop - 1, stop]]))
            state = self.states(batch)
            runs += [self._run(state, batch, end, rng) for end in ends.tolist()]
        for events in zip(*runs, strict=True):
            times, values = zip(*events, strict=True)
            yield Draw(until.new_tensor(times), [torch.cat(column) for column in zip(*values, strict=True)])

    def _marks_in(self, batch: Batch, state: Any) -> Tensor:
        values, present = ([batch.flat(column) for column in each] for each in (batch.values, batch.present))
        return self.marks_given(state, batch.flat(batch.gap), values, present)

    def _run(
        self, state: Any, batch: Batch, until: float, rng: np.random.Generator
    ) -> Iterator[tuple[float, list[Tensor]]]:
        """One sequence's events after the last slot of `batch`, and then infinite times for ever."""
        quiet = float(batch.gap[0, -1])
        time = float(batch.time[0, -1]) - quiet
        # As in training, the first event is what opens the window.
        opens = self.facts["anchored"] and batch.position[0, -1] == 0 and quiet == 0.0
        gap = 0.0 if opens else self._thin(state, quiet, until - time, rng)
        while gap is not None:
            values, state = self.after(state, batch.gap.new_tensor([gap]))
            time += gap
            yield time, values
            gap = self._thin(state, 0.0, until - time, rng)
        yield from repeat((math.inf, [torch.zeros_like(value[:, -1]) for value in batch.values]))

    def _thin(self, state: Any, quiet: float, longest: float, rng: np.random.Generator) -> float | None:
        law, shares = self.law(state), 0.5 ** torch.arange(HALVINGS, device=self.device)

        def bound(lag: float) -> Bound:
            early, spans = shares.new_tensor([lag]), (lag + 1.0) * shares
            rates = law.ceiling(early, early + spans).expand(HALVINGS)
            chosen = min(int((rates * spans > CANDIDATES).sum()), HALVINGS - 1)
            return ROUNDING * float(rates[chosen]), lag + float(spans[chosen])

        def intensity(lag: float) -> float:
            return float(law.log_rate(shares.new_tensor([lag])).exp())

        return next_time(intensity, bound, quiet, max(quiet, min(longest, TAIL)), rng)
