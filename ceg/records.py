"""Events in the order that models read them, after the core's rule for ties."""

from dataclasses import dataclass, replace

import numpy as np

from bnphawkes.core import Events
from bnphawkes.core.timeline import timeline


@dataclass(frozen=True)
class Record:
    """Sequences to be read, and the part of them that is to be scored or continued."""

    events: Events  # By sequence and then by time, which strictly increases
    row: np.ndarray  # [n] The input row of each event, or -1 if it is history
    anchor: np.ndarray  # [n] Whether the event opens its window, so that its time is given
    since: np.ndarray  # [S] When scoring begins
    watched: np.ndarray  # [S] Whether the quiet after the last event is scored
    resolution: float


def arrange(
    events: Events, rng: np.random.Generator, resolution: float | None = None, history: Events | None = None
) -> Record:
    """`events` in order, each sequence after the one of the same name in `history`."""
    if history is not None:
        return _following(arrange(history, rng, resolution), events, rng)
    line = timeline(events, rng, resolution=resolution)
    opens = np.diff(line.sequence, prepend=-1) > 0
    anchor = opens & (events.time[line.order] == events.start[line.sequence])
    if events.start_given and line.resolution > 0.0:  # Such an event fell somewhere in the first tick.
        anchor[:] = False
    start, end = line.start, line.end
    start[line.sequence[anchor]] = line.time[anchor]
    if not events.end_given:
        end[line.sequence] = line.time
    ordered = replace(events.take(line.order), time=line.time, start=start, end=end, extra=None)
    return Record(ordered, line.order, anchor, start, np.full(len(start), events.end_given), line.resolution)


def _following(past: Record, events: Events, rng: np.random.Generator) -> Record:
    seen = past.events
    counts = np.bincount(seen.sequence, minlength=len(seen.start))
    ends = {
        name: end
        for name, start, end, count in zip(seen.sequence_names, seen.start, seen.end, counts, strict=True)
        if count or end > start
    }
    after = np.array([ends.get(name, np.nan) for name in events.sequence_names])
    new = np.isnan(after)
    fresh = arrange(events.take(new[events.sequence]), rng, past.resolution)
    line = timeline(events, rng, resolution=past.resolution, after=after)

    # Sequences with no history follow the usual rule, and the others go on from where it ends.
    continued = ~new[line.sequence]
    row = np.concatenate([np.flatnonzero(new[events.sequence])[fresh.row], line.order[continued]])
    time = np.concatenate([fresh.events.time, line.time[continued]])
    since = np.where(new, fresh.since, np.fmax(after, events.start if events.start_given else after))
    end = np.where(new, fresh.events.end, np.maximum(line.end, since))
    joined = seen.concat(replace(events.take(row), time=time, start=since, end=end, extra=None))

    code = {name: index for index, name in enumerate(joined.sequence_names)}
    codes = [code[name] for name in events.sequence_names if name in code]
    all_since, watched = joined.end.copy(), np.zeros(len(code), bool)
    all_since[codes], watched[codes] = since[: len(codes)], events.end_given
    order = np.lexsort((joined.time, joined.sequence))
    row = np.concatenate([np.full(len(seen), -1), row])
    anchor = np.concatenate([past.anchor, fresh.anchor, np.zeros(continued.sum(), bool)])
    return Record(joined.take(order), row[order], anchor[order], all_since, watched, past.resolution)
