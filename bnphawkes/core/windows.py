"""Which sequence each event belongs to, and over which window each sequence was watched."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bnphawkes.core.columns import as_names, coded_names, name_of, refuse_first
from bnphawkes.core.errors import InputError, shown
from bnphawkes.core.times import Times, as_dates, times_like


def code_sequences(sequence: Any, declared: list[str], n_events: int) -> tuple[np.ndarray, tuple[str, ...]]:
    """Each row's code, and the names in an order that the rows' order does not affect.

    Sequences that are `declared` exist even if they have no events.
    """
    if sequence is None:
        if n_events and len(declared) > 1:
            raise InputError("several sequences are named, so sequence= must say which each event is in")
        return np.zeros(n_events, np.int64), tuple(sorted(declared, key=_by_value)) or ("",)
    codes, table = coded_names(sequence, "sequence")
    refuse_first((table == "")[codes], "sequence", lambda row: "", "is missing, and a sequence is needed")
    names = sorted({*table[:-1], *declared}, key=_by_value) or [""]
    return pd.Index(names).get_indexer(table)[codes].astype(np.int64), tuple(names)


def labelled(edge: Any) -> Any:
    """A series of window edges is a mapping from its index, as `groupby` leaves it."""
    is_labelled = isinstance(edge, pd.Series) and not isinstance(edge.index, pd.RangeIndex)
    return edge.to_dict() if is_labelled else edge


def declared_sequences(sequence_names: Any, *edges: Any) -> list[str]:
    """The sequences that are listed outright, or else those named in a mapping of window edges."""
    if sequence_names is None:
        named = (name_of(key) for edge in edges if isinstance(edge, Mapping) for key in edge)
        return list(dict.fromkeys(named))
    declared = as_names(sequence_names, "sequence_names").tolist()
    if len(set(declared)) < len(declared):
        raise InputError("sequence_names lists a sequence twice")
    return declared


def edge_by_name(edge: Any, label: str, listed: list[str], record: Times) -> Any:
    """One window edge as {name: float}. It is one time, a mapping, or a list in the order of `listed`."""
    if isinstance(edge, Mapping):
        listed, edge = [name_of(key) for key in edge], list(edge.values())
    elif np.ndim(edge) == 0:
        return dict.fromkeys(listed, times_like([edge], label, record)[0])
    elif len(edge) != len(listed):
        raise InputError(
            f"{label} has {len(edge)} values for {len(listed)} sequences; "
            "name empty sequences in sequence_names="
        )
    return dict(zip(listed, times_like(edge, label, record), strict=True))


def make_windows(
    times: Times, sequence: np.ndarray, names: tuple[str, ...], start: dict | None, end: dict | None
) -> tuple[np.ndarray, np.ndarray]:
    """Starts and ends in the order of `names`. An edge that is not given is the first or last event."""
    first, last = np.full(len(names), np.inf), np.full(len(names), -np.inf)
    np.minimum.at(first, sequence, times.values)
    np.maximum.at(last, sequence, times.values)
    starts, ends = _in_order(start, "start", names, first), _in_order(end, "end", names, last)
    # An empty sequence was watched for no time at all unless both its edges are given.
    anchor = times.values.min() if len(times.values) else 0.0
    starts = np.where(np.isfinite(starts), starts, np.where(np.isfinite(ends), ends, anchor))
    ends = np.where(np.isfinite(ends), ends, starts)

    def readable(value: float) -> Any:
        return as_dates(np.array([value]), times.zone)[0] if times.dated else value

    if start is not None and end is not None and (backwards := np.flatnonzero(ends < starts)).size:
        k = backwards[0]
        raise InputError(f"end ({readable(ends[k])}) is before start ({readable(starts[k])})")
    for outside, edge, words in (
        (times.values < starts[sequence], starts, "before start"),
        (times.values > ends[sequence], ends, "after end"),
    ):
        if outside.any():
            problem = f"is {words} ({readable(edge[sequence[outside.argmax()]])})"
            refuse_first(outside, "time", lambda row: readable(times.values[row]), problem)
    return starts, ends


def joined_windows(
    earlier: Any, later: Any, recoded: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Windows that cover those of two sets of events. `recoded` places the later sequences among `count`."""
    start, end = np.full(count, np.nan), np.full(count, np.nan)
    for part, codes in ((earlier, np.arange(len(earlier.start))), (later, recoded)):
        # A window with no events and no length stands in for one that is not known yet.
        watched = (part.end > part.start) | (np.bincount(part.sequence, minlength=len(codes)) > 0)
        start[codes] = np.fmin(start[codes], np.where(watched, part.start, np.nan))
        end[codes] = np.fmax(end[codes], np.where(watched, part.end, np.nan))
    anchor = np.zeros(count)
    anchor[recoded], anchor[: len(earlier.start)] = later.start, earlier.start
    return np.where(np.isnan(start), anchor, start), np.where(np.isnan(end), anchor, end)


def _in_order(edge: dict | None, label: str, names: tuple[str, ...], default: np.ndarray) -> np.ndarray:
    if edge is None:
        return default
    try:
        return np.array([edge[name] for name in names], np.float64)
    except KeyError as error:
        raise InputError(f"{label} gives no time for the sequence {shown(error.args[0])}") from None


def _by_value(name: str) -> tuple[int, str]:
    """Whole numbers in numerical order, then other names alphabetically."""
    return (len(name), name) if name.isdecimal() else (2**31, name)
