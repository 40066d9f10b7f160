"""Which patterns still excite each channel, and how much.

A channel's trace for pattern k and decay j is Σ exp(-β_j (t - t_i)) over its events in k. It is
dropped once it falls below `TOLERANCE`, so that an event's cost does not grow with the history.

If the channel is a pair, the decays come twice: for the events that went the same way as the present
one, and for those that went the other way. Events at one time then do not excite each other.
"""

import numpy as np

from bnphawkes.core.compiled import Bytes, Floats, FloatTable, Ints, Longs, Struct, inner
from bnphawkes.inference.rates import survives

TOLERANCE = 1e-6
ABSENT = -1
_NOTHING = 1e-18  # a faster decay's trace is flushed to zero here, and then costs nothing


class Traces(Struct):
    time: Floats  # [event]
    channel: Ints  # [event]
    decays: Floats
    slowest: int  # the decay whose trace is largest
    first: Longs  # [channel] its entries run from here; there is room for one for each of its events
    stop: Longs  # [channel]
    stamp: Floats  # [channel] the time that its traces are for
    pattern: Ints  # [entry]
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
        pattern=np.zeros(len(time), np.int32),
        trace=np.zeros((len(time), len(decays))),
        factor=np.zeros(len(decays)),
        side=side,
        facing=np.zeros(len(sizes) if len(side) else 0),
        tied=np.zeros((len(time) if len(side) else 0, 2)),
    )


def rewind(traces: Traces) -> None:
    """Go back to before the first event."""
    traces.stop[:], traces.stamp[:] = traces.first, 0.0


@inner
def _drop(traces: Traces, channel: int, entry: int) -> None:
    """Drop an entry whose trace is spent, unless it still excites its pair in another way."""
    if len(traces.side):
        tied, last = traces.tied, traces.stop[channel] - 1
        if traces.trace[entry, traces.slowest + len(traces.decays) // 2] + tied[entry].sum() >= TOLERANCE:
            return
        tied[entry, 0], tied[entry, 1] = tied[last, 0], tied[last, 1]
    last = traces.stop[channel] = traces.stop[channel] - 1
    traces.pattern[entry] = traces.pattern[last]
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
def fade(traces: Traces, event: int) -> None:
    """Bring the traces of an event's channel up to its time."""
    if len(traces.side):
        _turn_to(traces, event)
    channel, factor, trace = traces.channel[event], traces.factor, traces.trace
    for decay in range(len(factor)):
        factor[decay] = survives(traces.decays[decay] * (traces.time[event] - traces.stamp[channel]))
    traces.stamp[channel] = traces.time[event]
    for entry in range(traces.stop[channel] - 1, traces.first[channel] - 1, -1):
        for decay in range(len(factor)):
            value = trace[entry, decay] * factor[decay]
            trace[entry, decay] = value if value > _NOTHING else 0.0
        if trace[entry, traces.slowest] < TOLERANCE:
            _drop(traces, channel, entry)


@inner
def find_entry(traces: Traces, channel: int, pattern: int) -> int:
    for entry in range(traces.first[channel], traces.stop[channel]):
        if traces.pattern[entry] == pattern:
            return entry
    return ABSENT


@inner
def excite(traces: Traces, event: int, pattern: int, amount: float) -> None:
    """Add an event to a pattern's trace, or with an amount of -1 take it out."""
    channel = traces.channel[event]
    entry = find_entry(traces, channel, pattern)
    if entry == ABSENT:
        if amount < 0.0:
            return
        entry = traces.stop[channel]
        traces.stop[channel] += 1
        traces.pattern[entry] = pattern
        traces.trace[entry] = 0.0
        if len(traces.side):
            traces.tied[entry] = 0.0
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
