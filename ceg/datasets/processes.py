"""The self-exciting and self-correcting processes of the paper, with their exact likelihoods.

Each is Markov: one number, its state just after the latest event, gives its intensity until the next.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from bnphawkes.core import Events, InputError
from bnphawkes.core.arguments import as_count, as_generator, as_number
from bnphawkes.core.limits import EVENT_LIMIT
from bnphawkes.core.thinning import Bound, sample_times
from ceg.checks import as_events
from ceg.scoring import Score


@dataclass(frozen=True)
class Process:
    """A process that starts afresh, in state 0, at each window's start."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            as_number(value, name)

    def rate(self, state: float, lag: float) -> float:
        """λ at `lag` after the event that left this `state`."""
        raise NotImplementedError

    def integral(self, state: float, lag: float) -> float:
        """The integral of `rate` from 0 to `lag`."""
        raise NotImplementedError

    def jump(self, state: float, lag: float) -> float:
        """The state after an event at this lag."""
        raise NotImplementedError

    def bound(self, state: float, lag: float) -> tuple[float, float]:
        """A rate that the intensity stays under, and for how long."""
        raise NotImplementedError

    def times(self, horizon: float, rng: np.random.Generator, limit: int = EVENT_LIMIT) -> np.ndarray:
        """One sequence on (0, horizon], by Ogata's thinning."""
        state, latest = 0.0, 0.0

        def bound(now: float, past: Sequence[float]) -> Bound:
            nonlocal state, latest
            if past and past[-1] > latest:
                state, latest = self.jump(state, now - latest), now
            rate, duration = self.bound(state, now - latest)
            return rate, now + duration

        return sample_times(
            lambda now, _: self.rate(state, now - latest), bound, 0.0, horizon, rng, limit=limit
        )

    def simulate(
        self, n_sequences: int = 1000, *, horizon: float | None = None, seed: int | None = None
    ) -> Events:
        """Independent sequences from time 0 to `horizon`, by default the process's own."""
        length = as_number(vars(self)["horizon"] if horizon is None else horizon, "horizon")
        rng, names = as_generator(seed), np.arange(as_count(n_sequences, "n_sequences"))
        times = [self.times(length, rng) for _ in names]
        sequence = np.repeat(names, [len(each) for each in times])
        return Events.from_arrays(
            np.concatenate(times), sequence=sequence, sequence_names=names, start=0, end=length
        )

    def score(self, events: Events) -> Score:
        """The true log-likelihood, in the form that models give theirs."""
        time, survival = np.empty(len(as_events(events, "events"))), np.empty(len(events.start))
        for code, row, state, lag in self._waits(events):
            if row is None:
                survival[code] = -self.integral(state, lag)
            else:
                time[row] = math.log(self.rate(state, lag)) - self.integral(state, lag)
        return Score(time, np.zeros(len(time)), survival, events)

    def log_likelihood(self, events: Events) -> float:
        """Nats per event, over the whole window."""
        return self.score(events).mean()

    def residuals(self, events: Events) -> np.ndarray:
        """The rescaled gap before each row, which is unit exponential."""
        spent = np.empty(len(events))
        for _, row, state, lag in self._waits(events):
            if row is not None:
                spent[row] = self.integral(state, lag)
        return spent

    def intensity(self, events: Events, times: np.ndarray) -> np.ndarray:
        """λ(t) along one sequence."""
        return np.vectorize(self.rate, otypes=[float])(*self._states_at(events, times))

    def density(self, events: Events, times: np.ndarray) -> np.ndarray:
        """f(t) along one sequence: the density of the next event's time, given the events before t."""
        spent = np.vectorize(self.integral, otypes=[float])(*self._states_at(events, times))
        return self.intensity(events, times) * np.exp(-spent)

    def _states_at(self, events: Events, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if len(events.start) > 1:
            raise InputError("curves are drawn along one sequence, and these events hold several")
        own = np.sort(events.time)
        position = np.searchsorted(own, times)
        states = np.array([state for _, _, state, _ in self._waits(events)])
        return states[position], times - np.append(events.start, own)[position]

    def _waits(self, events: Events) -> Iterator[tuple[int, int | None, float, float]]:
        """The sequence, the row (None for the last quiet), the state and the length of every wait."""
        order = np.lexsort((events.time, events.sequence))
        cuts = np.searchsorted(events.sequence[order], np.arange(1, len(events.start)))
        for code, rows in enumerate(np.split(order, cuts)):
            state = 0.0
            lags = np.diff(events.time[rows], prepend=events.start[code], append=events.end[code])
            for row, lag in zip([*rows.tolist(), None], lags.tolist(), strict=True):
                yield code, row, state, lag
                state = self.jump(state, lag)


@dataclass(frozen=True)
class SelfExciting(Process):
    """λ(t) = base + Σ branching · decay · exp(-decay (t - t_i)). The paper's are critical."""

    base: float = 0.1
    decay: float = 0.1
    horizon: float = 200.0
    branching: float = 1.0

    def rate(self, state: float, lag: float) -> float:
        return self.base + state * math.exp(-self.decay * lag)

    def integral(self, state: float, lag: float) -> float:
        return self.base * lag - state * math.expm1(-self.decay * lag) / self.decay

    def jump(self, state: float, lag: float) -> float:
        return state * math.exp(-self.decay * lag) + self.branching * self.decay

    def bound(self, state: float, lag: float) -> tuple[float, float]:
        return self.rate(state, lag), math.inf


@dataclass(frozen=True)
class SelfCorrecting(Process):
    """λ(t) = exp(growth · t - correction · N(t))."""

    growth: float = 1.0
    correction: float = 1.0
    horizon: float = 135.0

    def rate(self, state: float, lag: float) -> float:
        return math.exp(state + self.growth * lag)

    def integral(self, state: float, lag: float) -> float:
        return math.exp(state) * math.expm1(self.growth * lag) / self.growth

    def jump(self, state: float, lag: float) -> float:
        return state + self.growth * lag - self.correction

    def bound(self, state: float, lag: float) -> tuple[float, float]:
        return self.rate(state, lag + 1.0 / self.growth), 1.0 / self.growth


PAPER_PROCESSES: dict[str, Process] = {
    "self-exciting-1": SelfExciting(0.1, 0.1, 200.0),
    "self-exciting-2": SelfExciting(0.5, 1.0, 22.0),
    "self-correcting-1": SelfCorrecting(1.0, 1.0, 135.0),
    "self-correcting-2": SelfCorrecting(0.5, 0.8, 216.0),
}
