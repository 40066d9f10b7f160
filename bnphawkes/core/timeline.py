"""The tie rule: from rows as they were recorded to a stream whose times strictly increase.

A clock that rounds down turns a burst into a tie. Read literally, a tie either cannot be excitation,
which erases it, or is infinitely fast excitation. So each time is drawn uniformly from the tick of the
clock that it stands for, [t, t + resolution).
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bnphawkes.core.arguments import as_number
from bnphawkes.core.errors import InputError
from bnphawkes.core.events import STRING_ROLES, Events
from bnphawkes.core.resolution import find_resolution, float_noise, ties_with_previous


@dataclass(frozen=True, eq=False)
class Timeline:
    """Events in the order that models read them: by sequence, then by time."""

    order: np.ndarray  # int64[n], the input row at each position
    time: np.ndarray  # float64[n], strictly increasing within a sequence
    sequence: np.ndarray  # int64[n]
    start: np.ndarray  # float64 per sequence
    end: np.ndarray
    resolution: float  # 0.0 when times are left alone

    def __len__(self) -> int:
        return len(self.time)


def timeline(
    events: Events, rng: np.random.Generator, *, resolution: float | None = None, after: Any = None
) -> Timeline:
    """Sort `events` canonically and spread their times over the recording's resolution, if they need it.

    `resolution` spreads later data like earlier data; 0.0 leaves times alone unless they are tied.
    `after` holds, for each sequence, a time that all its events must follow (NaN or -inf for none).
    """
    order = np.lexsort((events.time, events.sequence))
    sequence, time = events.sequence[order], events.time[order]
    tied = ties_with_previous(time, sequence)
    if resolution is not None:
        resolution = as_number(resolution, "resolution", low_included=True)
    if resolution is None or (resolution == 0.0 and tied.any()):
        resolution = find_resolution(events, time, sequence, tied)
    floor = _floor(events, after, order, resolution)
    end = events.end.copy()
    if resolution > 0.0:
        time = _snap_and_sort_ties(events, order, time, tied)
        low, high = np.maximum(time, floor), time + resolution
        high = np.where(high > low + float_noise(low), high, low + resolution)  # That tick is used up.
        np.maximum.at(end, sequence, high)
        # Of a tick that has begun, take only a part: else a few dozen single arrivals would use it up.
        part = np.where(low > time, (high - low) / resolution, 1.0)
        time = low + part * (high - low) * rng.random(len(time))
        by_time = np.lexsort((time, sequence))
        order, time = order[by_time], time[by_time]
    time = strictly_increasing(np.maximum(time, np.nextafter(floor, np.inf)), sequence)
    np.maximum.at(end, sequence, time)
    return Timeline(order, time, sequence, events.start.copy(), end, resolution)


def _floor(events: Events, after: Any, order: np.ndarray, resolution: float) -> np.ndarray:
    """The time that each position must follow. An event from a tick that is wholly past is an error."""
    bound = np.asarray(-np.inf if after is None else after, np.float64)
    if bound.shape not in ((), events.start.shape):
        raise InputError(f"after has {bound.size} values for {len(events.start)} sequences")
    floor = np.broadcast_to(np.fmax(bound, -np.inf), events.start.shape)[events.sequence]
    early = np.flatnonzero(events.time + resolution + float_noise(events.time) < floor)
    if len(early):
        row = early[0]
        time, seen = events.as_times([events.time[row], floor[row]])
        raise InputError(f"row {row + 1} is at {time}, before the events already seen, which run to {seen}")
    return floor[order]


def _snap_and_sort_ties(events: Events, order: np.ndarray, time: np.ndarray, tied: np.ndarray) -> np.ndarray:
    """Give each tie one time, and sort it by its marks within `order`, so input order cannot matter."""
    tick = np.cumsum(~tied) - 1
    positions = np.flatnonzero(tied | np.roll(tied, -1))
    rows = order[positions]
    keys = {"tick": pa.array(tick[positions])}
    for role in STRING_ROLES:
        if role in events.roles:
            keys[role] = pa.array(getattr(events, role)[rows], pa.large_string())
    if events.features is not None:
        # Adding zero, and writing NaN afresh, leaves one bit pattern for each value.
        features = events.features[rows]
        features = np.where(np.isnan(features), np.nan, features + 0.0).astype(">f8")
        keys["features"] = pa.array([row.tobytes() for row in features], pa.large_binary())
    order[positions] = rows[pc.sort_indices(pa.table(keys), [(key, "ascending") for key in keys]).to_numpy()]
    return time[~tied][tick]


def strictly_increasing(time: np.ndarray, sequence: np.ndarray) -> np.ndarray:
    """Move draws that rounded to the same float apart, by the least amount possible."""
    for position in np.flatnonzero((time[1:] <= time[:-1]) & (sequence[1:] == sequence[:-1])) + 1:
        k = int(position)
        while k < len(time) and sequence[k] == sequence[k - 1] and time[k] <= time[k - 1]:
            time[k] = np.nextafter(time[k - 1], np.inf)
            k += 1
    return time
