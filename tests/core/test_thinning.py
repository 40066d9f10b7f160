import math

import numpy as np
import pytest
from scipy import stats

from bnphawkes.core import InputError
from bnphawkes.core.kernels import Exponential, PowerLaw
from bnphawkes.core.thinning import next_time, sample_times


def hawkes(kernel):
    return lambda t, past: 0.5 + kernel(t - np.array(past)).sum()


@pytest.mark.parametrize("kernel", [Exponential([5.0, 0.5], 0.3), PowerLaw(1.8, 0.1, 0.6)])
def test_rescaled_self_exciting_gaps_are_exponential(kernel):
    times = sample_times(hawkes(kernel), hawkes(kernel), 0.0, 1200.0, np.random.default_rng(0))
    compensator = 0.5 * times + kernel.integral(times[:, None] - times).sum(axis=1)
    assert stats.kstest(np.diff(compensator, prepend=0), "expon").pvalue > 1e-3
    assert stats.kstest(np.diff(times) / np.diff(times).mean(), "expon").pvalue < 1e-3


def test_rescaled_self_correcting_gaps_are_exponential():
    def intensity(t, past):
        return math.exp(t - len(past))

    def bound(t, past):
        return intensity(t + 0.5, past), t + 0.5

    times = sample_times(intensity, bound, 0.0, 3000.0, np.random.default_rng(0))
    seen = np.arange(len(times))
    rescaled = np.exp(times - seen) - np.exp(np.r_[0, times[:-1]] - seen)
    assert stats.kstest(rescaled, "expon").pvalue > 1e-3


def test_history_is_seen_and_not_returned():
    def until_five(t, past):
        return float(len(past) < 5)

    times = sample_times(until_five, until_five, 2.0, math.inf, np.random.default_rng(0), history=[0, 1])
    assert len(times) == 3 and times.min() > 2.0


@pytest.mark.parametrize(
    ("intensity", "bound", "message"),
    [
        (2.0, 1.0, "exceeds its bound"),
        (math.nan, 1.0, "nan"),
        (1.0, math.inf, "finite"),
        (1, (1, 0), "a while"),
    ],
)
def test_a_wrong_bound_or_intensity_is_an_error(intensity, bound, message):
    with pytest.raises(InputError, match=message):
        next_time(lambda t: intensity, lambda t: bound, 0.0, 100.0, np.random.default_rng(0))


def test_an_explosion_stops_at_the_limit_and_says_why():
    explosive = hawkes(Exponential([1.0], 1.5))
    with pytest.raises(InputError, match=r"limit of 300 events.*branching ratio"):
        sample_times(explosive, explosive, 0.0, 1e3, np.random.default_rng(0), limit=300)
