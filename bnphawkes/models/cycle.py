"""The daily and weekly cycle of the base rate: a level for each hour of the week, in local time."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bnphawkes.core.times import as_dates

HOURS_A_DAY, DAYS_A_WEEK = 24, 7
HOURS_A_WEEK = HOURS_A_DAY * DAYS_A_WEEK
_EPOCH_WEEKDAY = 3  # 1970-01-01 was a Thursday


class Clock(NamedTuple):
    """A level that is constant between edges on the stream's time axis, and its integral from the first."""

    edges: np.ndarray  # [cell + 1]
    levels: np.ndarray  # [cell]

    @property
    def readings(self) -> np.ndarray:
        return np.concatenate([[0.0], np.cumsum(self.levels * np.diff(self.edges))])

    def read(self, time: np.ndarray) -> np.ndarray:
        return np.interp(time, self.edges, self.readings)

    def when(self, reading: np.ndarray) -> np.ndarray:
        return np.interp(reading, self.readings, self.edges)

    def level(self, time: np.ndarray) -> np.ndarray:
        return self.levels[np.searchsorted(self.edges[1:-1], time, side="right")]


@dataclass(frozen=True)
class Cycle:
    levels: np.ndarray  # [hour of the week] from Monday at midnight; empty if the cycle is flat
    zone: str | None

    def clock(self, start: float, closes: np.ndarray, shift: np.ndarray) -> Clock:
        """The cycle from `start` on, through sequences that end at `closes`, as in `Stream`."""
        if len(self.levels) == 0:
            return Clock(np.array([start, closes[-1]]), np.ones(1))
        edges, hour = hour_cells(start, closes, shift, self.zone)
        return Clock(edges, self.levels[hour % HOURS_A_WEEK])


FLAT = Cycle(np.zeros(0), None)


def hour_cells(
    start: float, closes: np.ndarray, shift: np.ndarray, zone: str | None
) -> tuple[np.ndarray, np.ndarray]:
    """The time axis cut on every hour: the edges, and each cell's local hour counted from a Monday."""
    opens = np.concatenate([[start], closes[:-1]])
    first, last = (np.floor((edge + shift) * HOURS_A_DAY).astype(np.int64) for edge in (opens, closes))
    counts = last - first + 1
    sequence = np.repeat(np.arange(len(closes)), counts)
    hour = np.arange(counts.sum()) + (first - np.cumsum(counts) + counts)[sequence]
    edges = np.clip(hour / HOURS_A_DAY - shift[sequence], opens[sequence], closes[sequence])
    if zone not in (None, "UTC"):
        local = as_dates((hour + 0.01) / HOURS_A_DAY, zone).tz_localize(None)
        hour = local.to_numpy().astype("M8[h]").astype(np.int64)
    return np.append(edges, closes[-1]), hour + _EPOCH_WEEKDAY * HOURS_A_DAY
