"""The sets of events that a plot puts side by side."""

from collections.abc import Mapping

import numpy as np

from bnphawkes.core import Events, InputError
from bnphawkes.core.arguments import as_count
from bnphawkes.core.display import printable
from ceg.checks import as_events

Sets = Events | Mapping[str, Events]


def as_sets(events: Sets) -> dict[str, Events]:
    named = events if isinstance(events, Mapping) else {"": events}
    if not named:
        raise InputError("there are no events to plot")
    return {printable(name): as_events(each, "events") for name, each in named.items()}


def first_sequences(sets: dict[str, Events], top: int) -> list[tuple[int, str, Events, float]]:
    """For the first `top` sequences of each set: the set's number, a label, its events, and its start."""
    rows = []
    for number, (name, events) in enumerate(sets.items()):
        for code, sequence in enumerate(events.sequence_names[: as_count(top, "top")]):
            own = np.flatnonzero(events.sequence == code)
            ordered = events.take(own[events.time[own].argsort(kind="stable")])
            rows.append((number, printable(f"{name} {sequence}", 30), ordered, events.start[code]))
    return rows
