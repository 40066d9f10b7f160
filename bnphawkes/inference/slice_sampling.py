"""Neal's slice sampler for one number, with stepping out."""

import math
from collections.abc import Callable

import numpy as np

from bnphawkes.core.laws import Law

_MAX_STEPS = 16
_MAX_LOG = 200.0  # beyond this a setting's products overflow


def slice_sample(
    value: float, law: Law, log_likelihood: Callable[[float], float], rng: np.random.Generator
) -> float:
    """One update that leaves law × likelihood invariant. Positive settings move on the log scale."""
    positive = law.support[0] >= 0.0
    to_value: Callable[[float], float] = math.exp if positive else float

    def log_target(point: float) -> float:
        log_prior = law.log_density(to_value(point)) if not positive or abs(point) < _MAX_LOG else -math.inf
        return (
            log_prior + point * positive + log_likelihood(to_value(point))
            if log_prior > -math.inf
            else log_prior
        )

    start = min(max(math.log(value), 1.0 - _MAX_LOG), _MAX_LOG - 1.0) if positive else value
    height = log_target(start) - rng.standard_exponential()
    if not height > -math.inf:
        raise FloatingPointError(f"A setting with the prior {law} has no density at {value}.")
    low = start - rng.random()
    high, steps_down = low + 1.0, int(_MAX_STEPS * rng.random())
    for _ in range(steps_down):
        if not log_target(low) > height:
            break
        low -= 1.0
    for _ in range(_MAX_STEPS - 1 - steps_down):
        if not log_target(high) > height:
            break
        high += 1.0
    while True:
        point = low + (high - low) * rng.random()
        if log_target(point) >= height:
            return to_value(point)
        low, high = (point, high) if point < start else (low, point)
