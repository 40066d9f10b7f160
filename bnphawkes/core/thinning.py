"""Ogata's thinning: simulate any point process whose intensity can be bounded for a while.

Candidates arrive at the bound's constant rate, and each is kept with probability intensity / bound.
"""

import math
from collections.abc import Callable, Sequence
from typing import NoReturn, Protocol

import numpy as np

from bnphawkes.core.errors import InputError
from bnphawkes.core.limits import EVENT_LIMIT, exploded

_ROUNDING = 1.0 + 1e-9
_CANDIDATES = 3.0  # In a batch, a bound is held for about as long as it takes to propose this many.
_GROWTH = 4.0

# A rate that holds until the next event, or (rate, until) for an intensity that rises between events.
Bound = float | tuple[float, float]


class Batch(Protocol):
    """The intensities of some sequences, each evaluated at a time of its own."""

    def intensity(self, time: np.ndarray) -> np.ndarray: ...

    def bound(self, start: np.ndarray, end: np.ndarray) -> np.ndarray: ...


def _refuse(value: float, time: float, bound: float) -> NoReturn:
    """A wrong bound would bias the draws without a sign."""
    if value > bound:
        raise InputError(f"the intensity {value:g} at time {time:g} exceeds its bound {bound:g}")
    raise InputError(f"the intensity at time {time:g} is {value:g}, and it must be at least 0 and finite")


def next_times(
    batch_of: Callable[[np.ndarray], Batch], start: np.ndarray, end: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """For each row, the first event in (start, end], or infinity. `batch_of` gives some rows' intensities.

    One evaluation serves all the rows, which suits a network. Spans are chosen here, starting near 1.
    """
    rows, span, found = np.arange(len(start)), np.full(len(start), _CANDIDATES), np.full(len(start), np.inf)
    now = start
    while len(rows):
        batch = batch_of(rows)
        bound = batch.bound(now, now + span) + 1e-300
        wait = rng.standard_exponential(len(rows)) / bound
        proposed, now = wait < span, now + np.minimum(wait, span)
        value = batch.intensity(now)
        for row in np.flatnonzero(~((value >= 0.0) & (value <= bound) & np.isfinite(value))):
            _refuse(value[row], now[row], bound[row])
        kept = proposed & (rng.random(len(rows)) * bound < value) & (now <= end)
        found[rows[kept]] = now[kept]
        # A loose bound gets a shorter span, and one that proposed nothing a longer one.
        span = np.where(proposed, np.clip(_CANDIDATES / bound, span / _GROWTH, span), _GROWTH * span)
        going = ~kept & (now < end)
        rows, now, end, span = rows[going], now[going], end[going], span[going]
    return found


def next_time(
    intensity: Callable[[float], float],
    bound: Callable[[float], Bound],
    start: float,
    end: float,
    rng: np.random.Generator,
) -> float | None:
    """The first event in (start, end], or None if there is none.

    `bound(t)` must be at least `intensity(s)` for every s after t, up to its `until` if it gives one.
    """
    if not math.isfinite(start) or not start <= end:
        raise InputError(f"start ({start}) must be finite and no later than end ({end})")
    now = start
    while now < end:
        given = bound(now)
        rate, until = given if isinstance(given, tuple) else (given, math.inf)
        if not 0.0 <= rate < math.inf or not until > now:
            raise InputError(
                f"the bound at time {now:g} must be a finite rate that holds for a while: {given}"
            )
        wait = rng.standard_exponential() / rate if rate else math.inf
        candidate = max(now + wait, math.nextafter(now, math.inf))
        if candidate > min(until, end) or candidate == math.inf:
            now = until
            continue
        value = intensity(candidate)
        if not 0.0 <= value <= rate * _ROUNDING:
            _refuse(value, candidate, rate)
        if rng.random() * rate < value:
            return candidate
        now = candidate
    return None


def sample_times(
    intensity: Callable[[float, Sequence[float]], float],
    bound: Callable[[float, Sequence[float]], Bound],
    start: float,
    end: float,
    rng: np.random.Generator,
    *,
    history: Sequence[float] = (),
    limit: int = EVENT_LIMIT,
) -> np.ndarray:
    """Every event in (start, end]. Both functions are called with a time and the events so far.

    Those events begin with `history`, which is not returned. More than `limit` new ones is an error.
    """
    past = list(history)
    now = start
    while (
        time := next_time(lambda t: intensity(t, past), lambda t: bound(t, past), now, end, rng)
    ) is not None:
        if len(past) - len(history) >= limit:
            raise exploded(limit, "limit")
        past.append(now := time)
    return np.array(past[len(history) :], np.float64)
