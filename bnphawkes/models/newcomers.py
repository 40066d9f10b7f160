"""How often a user appears who was never seen before.

Newcomers are counted along an axis: the base rate's clock, or under shared excitation the events
themselves. The count starts late in the fitted stream, since early on everyone is new, and goes on
through later data. With Jeffreys' prior it gives a predictive rate that uses the past alone.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

RECENT = 0.25  # the share of the fitted stream that the count starts with
JEFFREYS = 0.5


@dataclass(frozen=True)
class Newcomers:
    count: float  # those who first appeared after `since`, and the prior's half
    since: float
    expected: bool  # False while the population is taken to be closed

    def before_each(self, is_new: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """[event] the count before each later event, and whether the population was open by then."""
        earlier = np.cumsum(is_new) - is_new
        return self.count + earlier, (earlier > 0) | self.expected

    def events_by(self, position: Any) -> Any:
        """Under shared excitation, the events that `count` is out of. The prior's keep it the larger."""
        return position - self.since + 2.0

    def after(self, is_new: np.ndarray) -> "Newcomers":
        return Newcomers(self.count + int(is_new.sum()), self.since, self.expected or bool(is_new.any()))


def count_newcomers(user: np.ndarray, axis: np.ndarray, end: float, *, expected: bool) -> Newcomers:
    """`user` is numbered by first appearance, and `axis` holds each event's place from 0 to `end`."""
    since = float(axis[-1] - RECENT * end)
    is_new = np.diff(np.maximum.accumulate(user), prepend=0) > 0
    return Newcomers(JEFFREYS + int((is_new & (axis >= since)).sum()), since, expected)
