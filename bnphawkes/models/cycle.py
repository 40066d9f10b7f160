"""The daily and weekly cycle of the base rate: a level for each hour of the week, in local time."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bnphawkes.core.times import as_dates

HOURS_A_DAY, DAYS_A_WEEK = 24, 7
HOURS_A_WEEK = HOURS_A_DAY * DAYS_A_WEEK
_EPOCH_WEEKDAY = 3  # 1970-01-01 was a Thursday
_LONGEST_RECORD = 200 * 365.0  # days; beyond it the hours are too many to list
_FEWEST_REPEATS = 3
_LOUDEST = 2.0  # no day or week has more say than this many median ones
_AGREEMENT = 2.5  # standard errors by which a profile must improve the repeats that it has not seen
_SHRINKAGES = 4.0 ** np.arange(-1, 7)  # events that each slot is credited with at the flat level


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


def learn_cycle(time: np.ndarray, closes: np.ndarray, shift: np.ndarray, zone: str | None) -> Cycle:
    """Hours that the days agree on, then weekdays and hours of the week that the weeks agree on."""
    if closes[-1] > _LONGEST_RECORD:
        return FLAT
    edges, hour = hour_cells(0.0, closes, shift, zone)
    counts = np.bincount(np.searchsorted(edges[1:-1], time, side="right"), minlength=len(hour))
    levels, hours = np.ones(HOURS_A_WEEK), np.arange(HOURS_A_WEEK)
    for period, width in ((HOURS_A_DAY, 1), (HOURS_A_WEEK, HOURS_A_DAY), (HOURS_A_WEEK, 1)):
        n_slots, repeat = period // width, hour // period - hour.min() // period
        cell, size = repeat * n_slots + hour % period // width, (repeat.max() + 1) * n_slots
        exposure = np.diff(edges) * levels[hour % HOURS_A_WEEK]
        tables = (np.bincount(cell, values, size).reshape(-1, n_slots) for values in (counts, exposure))
        levels *= _agreed_profile(*tables)[hours % period // width]
    return FLAT if np.ptp(levels) == 0 else Cycle(levels / levels.mean(), zone)


def _agreed_profile(counts: np.ndarray, exposure: np.ndarray) -> np.ndarray:
    """[slot] levels from [repeat, slot] tables; flat unless the other repeats reliably predict each one."""
    total = counts.sum(axis=1, keepdims=True)
    seen = (total[:, 0] > 0) & (exposure.sum(axis=1) > 0)
    counts, exposure, total = counts[seen], exposure[seen], total[seen]
    if len(total) < _FEWEST_REPEATS:
        return np.ones(counts.shape[1])
    counts = counts * np.minimum(1.0, _LOUDEST * np.median(total) / total)
    total = counts.sum(axis=1, keepdims=True)
    expected = total * exposure / exposure.sum(axis=1, keepdims=True)

    def gains(shrinkage: float) -> np.ndarray:
        """[repeat] the log likelihood that it gains from the profile of the others."""
        level = (counts.sum(axis=0) - counts + shrinkage) / (expected.sum(axis=0) - expected + shrinkage)
        return (counts * np.log(level * total / (expected * level).sum(axis=1, keepdims=True))).sum(axis=1)

    shrinkage = max(_SHRINKAGES, key=lambda shrinkage: gains(shrinkage).sum())
    gain = gains(shrinkage)
    if gain.mean() <= _AGREEMENT * gain.std(ddof=1) / np.sqrt(len(gain) - 2):
        return np.ones(counts.shape[1])
    return (counts.sum(axis=0) + shrinkage) / (expected.sum(axis=0) + shrinkage)
