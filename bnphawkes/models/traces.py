"""Sums of fading kernels over each event's predecessors, in linear time."""

import numpy as np

TOLERANCE = 1e-6  # a pattern stops exciting a channel once its trace on the slowest decay is under this
_SPENT = 50.0  # e-folds after which nothing is left, to double precision


def log_traces(time: np.ndarray, group: np.ndarray, decay: float, weight: np.ndarray | float) -> np.ndarray:
    """[event] log Σ weight × exp(-decay × lag) over the earlier events of its group, or -inf if none.

    Events are sorted by group and then by time.
    """
    opens = np.diff(group, prepend=group[:1] - 1) != 0
    folds = np.cumsum(np.where(opens, _SPENT, np.minimum(decay * np.diff(time, prepend=0.0), _SPENT)))
    with np.errstate(divide="ignore"):
        running = np.logaddexp.accumulate(folds + np.log(weight))
    return np.where(opens, -np.inf, np.roll(running, 1) - folds)


def triggered_until(
    time: np.ndarray, group: np.ndarray, until: np.ndarray, decays: np.ndarray, offspring: np.ndarray
) -> np.ndarray:
    """[event] the children that its group expects from then `until` a later time, if nothing intervenes.

    Events are sorted by group and then by time, and `offspring` is [event, decay].
    """
    mass = np.zeros(len(time))
    for decay, born in zip(decays, offspring.T, strict=True):
        mass -= (born + np.exp(log_traces(time, group, decay, born))) * np.expm1(-decay * (until - time))
    return mass
