"""Which patterns still excite each channel, and how much.

A channel's trace for pattern k and decay j is Σ exp(-β_j (t - t_i)) over its events in k. It is
dropped once it falls below `TOLERANCE`, so that an event's cost does not grow with the history.

`fade` brings all of a channel's traces up to date. Where only a few will be read, `skip_to` leaves each
as it is until `find_entry` is asked for it.

If the channel is a pair, the decays come twice: for the events that went the same way as the present
one, and for those that went the other way. Events at one time then do not excite each other.
"""

import numpy as np

from bnphawkes.core.compiled import Bytes, Floats, FloatTable, Ints, Longs, Struct, compiled, inner
from bnphawkes.core.counts import Counts, add_count, clear_word, count_of, empty_counts
from bnphawkes.inference.rates import survives
from bnphawkes.models.traces import TOLERANCE

ABSENT = -1
_NOTHING = 1e-18  # a faster decay's trace is flushed to zero here, and then costs nothing


class Traces(Struct):
    time: Floats  # [event]
    channel: Ints  # [event]
    decays: Floats
    slowest: int  # the decay whose trace is largest
    first: Longs  # [channel] its entries run from here; there is room for one for each of its events
    stop: Longs  # [channel]
    stamp: Floats  # [channel] the time that its traces are read at
    latest: Ints  # [channel] its event at that time, or ABSENT
    previous: Ints  # [event] the one before it in its channel, or ABSENT
    places: Counts  # for a channel and a pattern, the place of its entry counted from 1
    pattern: Ints  # [entry]
    faded_to: Floats  # [entry] the time that its trace is for
    trace: FloatTable  # [entry, decay]
    factor: Floats  # [decay] scratch
    # Empty unless channels are pairs.
    side: Bytes  # [event] which way it goes, 0 or 1
    facing: Bytes  # [channel] the side that its traces are for
    tied: FloatTable  # [entry, same way or other way] events at the stamp, which are yet to join the trace


def empty_traces(time: np.ndarray, channel: np.ndarray, decays: np.ndarray, side: np.ndarray) -> Traces:
    sizes = np.bincount(channel)
    first = np.cumsum(sizes) - sizes
    return Traces(
        time=time,
        channel=channel,
        decays=decays,
        slowest=int(np.argmin(decays)),
        first=first,
        stop=first.copy(),
        stamp=np.zeros(len(sizes)),
        latest=np.full(len(sizes), ABSENT),
        previous=np.zeros(len(time), np.int32),
        places=empty_counts(sizes),
        pattern=np.zeros(len(time), np.int32),
        faded_to=np.zeros(len(time)),
        trace=np.zeros((len(time), len(decays))),
        factor=np.zeros(len(decays)),
        side=side,
        facing=np.zeros(len(sizes) if len(side) else 0),
        tied=np.zeros((len(time) if len(side) else 0, 2)),
    )


@compiled
def rewind(traces: Traces) -> None:
    """Go back to before the first event."""
    for channel, first in enumerate(traces.first):
        traces.stop[channel], traces.stamp[channel], traces.latest[channel] = first, 0.0, ABSENT
        clear_word(traces.places, channel)


@inner
def flushed(value: float) -> float:
    return value if value > _NOTHING else 0.0


@inner
def _key(pattern: int) -> int:
    return pattern + 1  # the tables have no room for the root, which can have a trace


@inner
def _drop(traces: Traces, channel: int, entry: int) -> None:
    """Drop an entry whose trace is spent, unless it still excites its pair in another way."""
    if len(traces.side):
        tied, last = traces.tied, traces.stop[channel] - 1
        if traces.trace[entry, traces.slowest + len(traces.decays) // 2] + tied[entry].sum() >= TOLERANCE:
            return
        tied[entry, 0], tied[entry, 1] = tied[last, 0], tied[last, 1]
    last = traces.stop[channel] = traces.stop[channel] - 1
    add_count(traces.places, channel, _key(traces.pattern[last]), entry - last)
    add_count(traces.places, channel, _key(traces.pattern[entry]), traces.first[channel] - entry - 1)
    traces.pattern[entry], traces.faded_to[entry] = traces.pattern[last], traces.faded_to[last]
    for decay in range(len(traces.decays)):
        traces.trace[entry, decay] = traces.trace[last, decay]


@inner
def _turn_to(traces: Traces, event: int) -> None:
    """Make a pair's traces face an event's way, and if it is later let the tied events join them."""
    channel, trace, tied, half = traces.channel[event], traces.trace, traces.tied, len(traces.decays) // 2
    for entry in range(traces.first[channel], traces.stop[channel]):
        if traces.time[event] > traces.stamp[channel]:
            for decay in range(2 * half):
                trace[entry, decay] += tied[entry, decay // half]
            tied[entry, 0] = tied[entry, 1] = 0.0
        if traces.side[event] != traces.facing[channel]:
            for decay in range(half):
                trace[entry, decay], trace[entry, decay + half] = (
                    trace[entry, decay + half],
                    trace[entry, decay],
                )
            tied[entry, 0], tied[entry, 1] = tied[entry, 1], tied[entry, 0]
    traces.facing[channel] = traces.side[event]


@inner
def _stamp(traces: Traces, event: int) -> None:
    channel = traces.channel[event]
    traces.stamp[channel] = traces.time[event]
    if traces.latest[channel] < event:
        traces.previous[event], traces.latest[channel] = traces.latest[channel], event


@inner
def _catch_up(traces: Traces, entry: int, time: float) -> None:
    lag, traces.faded_to[entry] = time - traces.faded_to[entry], time
    for decay, rate in enumerate(traces.decays):
        if traces.trace[entry, decay] > 0.0:
            traces.trace[entry, decay] = flushed(traces.trace[entry, decay] * survives(rate * lag))


@inner
def fade(traces: Traces, event: int) -> None:
    """Bring the traces of an event's channel up to its time."""
    if len(traces.side):
        _turn_to(traces, event)
    channel, factor, trace, faded_to = traces.channel[event], traces.factor, traces.trace, traces.faded_to
    before, now = traces.stamp[channel], traces.time[event]
    for decay in range(len(factor)):
        factor[decay] = survives(traces.decays[decay] * (now - before))
    _stamp(traces, event)
    for entry in range(traces.stop[channel] - 1, traces.first[channel] - 1, -1):
        if faded_to[entry] != before:
            _catch_up(traces, entry, before)
        faded_to[entry] = now
        for decay in range(len(factor)):
            trace[entry, decay] = flushed(trace[entry, decay] * factor[decay])
        if trace[entry, traces.slowest] < TOLERANCE:
            _drop(traces, channel, entry)


@inner
def skip_to(traces: Traces, event: int) -> None:
    """Like `fade`, for traces that will be read only through `find_entry`. A pair has few, so they fade."""
    if len(traces.side):
        fade(traces, event)
    else:
        _stamp(traces, event)


@inner
def find_entry(traces: Traces, channel: int, pattern: int) -> int:
    """A pattern's entry, up to date, or ABSENT. A spent one is emptied but stays, so that no other moves."""
    entry = traces.first[channel] + count_of(traces.places, channel, _key(pattern)) - 1
    if entry < traces.first[channel]:
        return ABSENT
    if traces.faded_to[entry] != traces.stamp[channel]:
        _catch_up(traces, entry, traces.stamp[channel])
        if traces.trace[entry, traces.slowest] < TOLERANCE:
            traces.trace[entry] = 0.0
    return entry


@inner
def _open_entry(traces: Traces, channel: int, pattern: int) -> int:
    entry = traces.stop[channel]
    traces.stop[channel] += 1
    add_count(traces.places, channel, _key(pattern), traces.stop[channel] - traces.first[channel])
    traces.pattern[entry], traces.faded_to[entry] = pattern, traces.stamp[channel]
    traces.trace[entry] = 0.0
    if len(traces.side):
        traces.tied[entry] = 0.0
    return entry


@inner
def excite(traces: Traces, event: int, pattern: int, amount: float) -> None:
    """Add an event to a pattern's trace, or with an amount of -1 take it out."""
    channel = traces.channel[event]
    entry = find_entry(traces, channel, pattern)
    if entry == ABSENT:
        if amount < 0.0:
            return
        entry = _open_entry(traces, channel, pattern)
    lag, first, stop = traces.stamp[channel] - traces.time[event], 0, len(traces.decays)
    if len(traces.side):
        way, half = traces.side[event] ^ traces.facing[channel], len(traces.decays) // 2
        first, stop = way * half, way * half + half * (lag > 0.0)
        traces.tied[entry, way] = max(traces.tied[entry, way] + amount * (lag <= 0.0), 0.0)
    for decay in range(first, stop):
        change = amount * survives(traces.decays[decay] * lag) if lag > 0.0 else amount
        traces.trace[entry, decay] = max(traces.trace[entry, decay] + change, 0.0)
    if traces.trace[entry, traces.slowest] < TOLERANCE:
        _drop(traces, channel, entry)
