"""The kernel's decays, when they are taken from the data."""

import math

import numpy as np

from bnphawkes.models.base_rate import MARGIN, BaseRate
from bnphawkes.models.pilot import Record, fit_pilot, take_sample

FASTEST_QUANTILE = 0.05
SLOWEST_IN_GAPS = 30.0
SLOWEST_IN_WINDOWS = 0.05
STEP = 5.0
MAX_DECAYS = 8
VAGUE = 0.03  # a standard error beyond which a decay's weight must earn its place


def decay_grid(time: np.ndarray, channel: np.ndarray, window: float, resolution: float) -> np.ndarray:
    """Decays on a log grid, fastest first, from the gaps between events that can excite each other.

    The slowest stops well short of the window: a kernel that long mimics the base rate, and lets
    no pattern retire. Spreading ties leaves lags of about a third of the resolution, so nothing
    faster than that can be seen.
    """
    order = np.argsort(channel, kind="stable")
    gaps = np.diff(time[order])[np.diff(channel[order]) == 0]
    gaps = gaps[gaps > 0]
    slowest = SLOWEST_IN_WINDOWS * window
    if len(gaps) == 0:
        return np.array([1.0 / slowest])
    slowest = max(min(slowest, SLOWEST_IN_GAPS * gaps.mean()), resolution / 3)
    fastest = min(max(np.quantile(gaps, FASTEST_QUANTILE), resolution / 3), slowest)
    count = min(1 + round(math.log(slowest / fastest, STEP)), MAX_DECAYS)
    return 1.0 / np.geomspace(fastest, slowest, count)


def measurable_decays(decays: np.ndarray, record: Record, base: BaseRate) -> np.ndarray:
    """The grid without slow decays that the times can neither measure nor show a need for.

    From times alone, the weight of a kernel that spans m events has a standard error of about √(2m / n).
    Weights cannot be negative, so that error would all count as excitation.
    """
    size, exposure = np.bincount(record.account), base.exposure
    rate = np.average(size / exposure.totals(record.account), weights=size)
    safe = max(int(np.sum(rate / decays <= max(1.0, VAGUE**2 * size.sum() / 2))), 1)
    if safe == len(decays):
        return decays
    sample, fits = take_sample(record, decays, np.argsort(record.account, kind="stable")), []
    for count in range(safe, len(decays) + 1):
        fewer = sample._replace(kernel=sample.kernel[:count], kernel_exposure=sample.kernel_exposure[:count])
        fits.append(fit_pilot(fewer, exposure.clock, exposure.end, base.leaving).log_likelihood)
    return decays[: safe + np.argmax(np.array(fits) >= max(fits) - MARGIN)]
