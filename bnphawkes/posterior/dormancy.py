"""Whether patterns come back after a silence: what sets the vanishing prior apart from the others."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from bnphawkes.models.history import FeatureHistory, History
from bnphawkes.models.stream import Stream
from bnphawkes.priors.seating import EXOGENOUS

SPENT = 0.05  # a pattern is dormant once this share of its last event's excitation is left
_DRAWS = 8
_POINTS = 60


class _Silences(NamedTuple):
    """The silence after each event, which lasts until its pattern's next event or the stream's end."""

    length: np.ndarray
    broken: np.ndarray  # by an event
    following: np.ndarray  # that event


def _silences(stream: Stream, history: History) -> _Silences:
    event, topic = np.arange(len(history.pattern)), history.pattern
    if isinstance(history, FeatureHistory):  # what vanishes or returns is a feature, whatever set it is in
        event, topic = history.memberships()
    order = np.argsort(topic, kind="stable")
    event, topic = event[order], topic[order]
    following = np.roll(event, -1)
    broken = (np.roll(topic, -1) == topic) & (following > event)
    return _Silences(
        np.where(broken, stream.time[following], stream.end) - stream.time[event], broken, following
    )


def _spaced(draws: Sequence[History]) -> Sequence[History]:
    return draws[:: max(len(draws) // _DRAWS, 1)]


def return_curve(stream: Stream, draws: Sequence[History]) -> pd.DataFrame:
    """One minus the Kaplan-Meier probability that a silence which has lasted so long is never broken."""
    dormant = np.geomspace(min(0.1 / stream.decays.max(), stream.end / 100), stream.end / 2, _POINTS)
    curves = []
    for history in _spaced(draws):
        length, broken, _ = _silences(stream, history)
        order = np.argsort(length)
        stays = 1.0 - broken[order] / np.arange(len(order), 0, -1)
        returns = np.append(1.0 - np.cumprod(stays[::-1])[::-1], np.nan)  # NaN where no silence is so long
        curves.append(returns[np.searchsorted(length[order], dormant)])
    table = pd.DataFrame({"dormant": dormant, "probability": pd.DataFrame(curves).mean()})
    return table.dropna()


def revival_share(stream: Stream, draws: Sequence[History]) -> float:
    """The share of events that are exogenous and join a dormant pattern."""
    shares = []
    for history in _spaced(draws):
        length, broken, following = _silences(stream, history)
        from_outside = broken & (history.cause[following] == EXOGENOUS)
        triggered = np.bincount(history.cause + 1, minlength=len(stream.decays) + 1)[1:]
        left = np.exp(-np.outer(length[from_outside], stream.decays)) @ triggered
        shares.append(len(np.unique(following[from_outside][left <= SPENT * triggered.sum()])) / len(stream))
    return float(np.mean(shares))
