"""The kernel's decays, when they are taken from the data."""

import math

import numpy as np

FASTEST_QUANTILE = 0.05
SLOWEST_IN_GAPS = 30.0
SLOWEST_IN_WINDOWS = 0.05
STEP = 5.0
MAX_DECAYS = 8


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
