"""From events or arrays to sequences of sorted times and node numbers. What is in order costs no copy."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bnphawkes.core.columns import refuse_first
from bnphawkes.core.errors import InputError
from bnphawkes.core.events import Events
from bnphawkes.core.hawkes.process import small_codes
from bnphawkes.core.reading import read_events
from bnphawkes.core.resolution import whole_days
from bnphawkes.core.timeline import timeline


class Sequence(NamedTuple):
    time: np.ndarray  # float64[n]
    node: np.ndarray  # [n] whole numbers
    start: float
    end: float


def in_order(
    source: Any, names: np.ndarray, start: Any, end: Any, rng: np.random.Generator | None
) -> list[Sequence]:
    """`rng` spreads tied times. With none, they stay tied."""
    if isinstance(source, Events):
        if start is not None or end is not None:
            raise InputError("Events have their own windows; give start= and end= to read_events")
        return _from_events(source, names, rng)
    if not isinstance(source, list | tuple | np.ndarray | pd.Series | pd.Index):
        raise InputError(f"events must be Events or arrays, not a {type(source).__name__}; use read_events")
    is_nested = isinstance(source, list | tuple) and len(source) and pd.api.types.is_list_like(source[0])
    by_node = list(source) if is_nested else [source]
    if len(by_node) != len(names):
        raise InputError(
            f"events must hold an array of times for each of {len(names)} nodes, not {len(by_node)}"
        )
    if merged := _merged(by_node, start, end):
        return [merged]
    return _from_events(read_events(by_node, start=start, end=end), np.arange(len(names)).astype(str), rng)


def _merged(by_node: list[Any], start: Any, end: Any) -> Sequence | None:
    """Arrays of floats, if they need none of the reader's checks and hold no tie."""
    if not all(
        isinstance(times, np.ndarray) and times.ndim == 1 and times.dtype == float for times in by_node
    ):
        return None
    time, node = np.ascontiguousarray(by_node[0]), np.zeros(len(by_node[0]), np.uint8)
    if len(by_node) > 1:
        time = np.concatenate(by_node)
        node = small_codes(len(by_node)).repeat([len(times) for times in by_node]).take(time.argsort())
        time.sort()  # Quicker than gathering by the order, and it needs no copy.
    if not len(time) or not _increases(time):
        return None
    start, end = time[0] if start is None else start, time[-1] if end is None else end
    plain = isinstance(start, int | float) and isinstance(end, int | float)
    inside = plain and -np.inf < start <= time[0] and time[-1] <= end < np.inf
    return Sequence(time, node, float(start), float(end)) if inside else None


def _from_events(events: Events, names: np.ndarray, rng: np.random.Generator | None) -> list[Sequence]:
    time, node, end = events.time, _node_numbers(events, names), events.end
    if len(end) == 1 and _increases(time) and not whole_days(events):
        return [Sequence(np.ascontiguousarray(time), node, events.start[0], end[0])]
    if rng is None:
        order = np.lexsort((time, events.sequence))
        time = time[order]
    else:
        line = timeline(events, rng)
        order, time, end = line.order, line.time, line.end
    cuts = np.bincount(events.sequence, minlength=len(end)).cumsum()[:-1]
    return list(map(Sequence, np.split(time, cuts), np.split(node[order], cuts), events.start, end))


def _increases(time: np.ndarray) -> bool:
    return bool((time[1:] > time[:-1]).all())


def _node_numbers(events: Events, names: np.ndarray) -> np.ndarray:
    if len(names) == 1:
        return np.zeros(len(events), np.uint8)
    role = "user" if "user" in events.roles else "category"
    if role not in events.roles:
        raise InputError(f"base_rates has {len(names)} nodes, so the events need a user or a category")
    given = getattr(events, role)
    node = pd.Index(names, object).get_indexer(pd.Index(given, object, copy=False))
    refuse_first(node < 0, role, given.__getitem__, "is not a node; list their names in nodes=")
    return node
