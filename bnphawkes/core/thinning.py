"""Ogata's thinning: simulate any point process whose intensity can be bounded for a while.

Candidates arrive at the bound's constant rate, and each is kept with probability intensity / bound.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from bnphawkes.core.errors import InputError
from bnphawkes.core.limits import EVENT_LIMIT, exploded

_ROUNDING = 1.0 + 1e-9

# A rate that holds until the next event, or (rate, until) for an intensity that rises between events.
Bound = float | tuple[float, float]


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
        if value > rate * _ROUNDING:
            raise InputError(f"the intensity {value:g} at time {candidate:g} exceeds its bound {rate:g}")
        if not value >= 0.0:
            raise InputError(f"the intensity at time {candidate:g} is {value:g}, and it must be at least 0")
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
