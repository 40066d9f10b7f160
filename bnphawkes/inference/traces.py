"""Which patterns still excite each channel, and how much.

A channel's trace for pattern k and decay j is Σ exp(-β_j (t - t_i)) over its events in k. It is
dropped once it falls below `TOLERANCE`, so that an event's cost does not grow with the history.
"""

import numpy as np

from bnphawkes.core.compiled import Floats, FloatTable, Ints, Longs, Struct, inner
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


def empty_traces(time: np.ndarray, channel: np.ndarray, decays: np.ndarray) -> Traces:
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
    )


def rewind(traces: Traces) -> None:
    """Go back to before the first event."""
    traces.stop[:], traces.stamp[:] = traces.first, 0.0


@inner
def _drop(traces: Traces, channel: int, entry: int) -> None:
    last = traces.stop[channel] = traces.stop[channel] - 1
    traces.pattern[entry] = traces.pattern[last]
    for decay in range(len(traces.decays)):
        traces.trace[entry, decay] = traces.trace[last, decay]


@inner
def fade(traces: Traces, event: int) -> None:
    """Bring the traces of an event's channel up to its time."""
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
    lag = traces.stamp[channel] - traces.time[event]
    for decay in range(len(traces.decays)):
        change = amount * survives(traces.decays[decay] * lag) if lag > 0.0 else amount
        traces.trace[entry, decay] = max(traces.trace[entry, decay] + change, 0.0)
    if traces.trace[entry, traces.slowest] < TOLERANCE:
        _drop(traces, channel, entry)
