"""Running pairs forward: seeds, and all that they trigger, in order of time.

An event is a row of four whole numbers: its sender, its receiver, its row of `PairRates.weights`, and the
row that a reply to it would have.
"""

import heapq
import math
from typing import Any, NamedTuple

import numpy as np

from bnphawkes.core.compiled import Generator, compiled, inner, pick
from bnphawkes.models.cascades import NO_PARENT

SENDER, RECEIVER, ROW, REPLY_ROW = range(4)
REVERSED = [RECEIVER, SENDER, REPLY_ROW, ROW]
ANYONE = -1
"""The receiver of an event that spills over, until it happens."""


class Acquaintances(NamedTuple):
    """Each node's earlier events, turned so that it is their sender."""

    events: np.ndarray  # [entry, 4] sorted by sender
    first: np.ndarray  # [node + 1]

    @classmethod
    def of(cls, events: np.ndarray, n_nodes: int) -> "Acquaintances":
        both = np.vstack([events, events[:, REVERSED]])
        both = both[np.argsort(both[:, SENDER], kind="stable")]
        return cls(both, np.searchsorted(both[:, SENDER], np.arange(n_nodes + 1)))


class Branched(NamedTuple):
    time: np.ndarray
    events: np.ndarray  # [event, 4]
    parent: np.ndarray  # [event] NO_PARENT for a seed
    finished: bool  # whether that is all of them


class _Met(NamedTuple):
    """Each node's events in this run, as a list that moves to a stretch twice as long when it is full."""

    events: np.ndarray
    first: np.ndarray  # [node + 1] the last is where the unused part of `events` starts
    length: np.ndarray  # [node]


@inner
def _remember(met: _Met, node: int, event: int) -> None:
    count = met.length[node]
    if count & (count - 1) == 0:
        for index in range(count):
            met.events[met.first[-1] + index] = met.events[met.first[node] + index]
        met.first[node] = met.first[-1]
        met.first[-1] += max(2 * count, 1)
    met.events[met.first[node] + count] = event
    met.length[node] += 1


@inner
def _any_earlier(
    node: int, known: Acquaintances, met: _Met, found: np.ndarray, rng: Generator
) -> tuple[int, int, int]:
    """The receiver and rows of one of a node's events, from before this run or during it."""
    n_known = known.first[node + 1] - known.first[node]
    index = int(rng.random() * (n_known + met.length[node]))
    if index < n_known:
        event = known.events[known.first[node] + index]
    else:
        event = found[met.events[met.first[node] + index - n_known]]
    if event[SENDER] == node:
        return event[RECEIVER], event[ROW], event[REPLY_ROW]
    return event[SENDER], event[REPLY_ROW], event[ROW]


@inner
def _beget(
    waiting: list[Any],
    now: float,
    event: np.ndarray,
    index: int,
    kernels: tuple[np.ndarray, np.ndarray, np.ndarray],
    end: float,
    rng: Generator,
) -> None:
    """Put an event's children on the heap: its repeats and replies, and then what spills over."""
    decays, weights, spillover = kernels
    for spills, expected in enumerate((weights[event[ROW]], spillover)):
        for _ in range(rng.poisson(expected.sum())):
            turned, decay = divmod(pick(expected, rng), len(decays))
            birth = now + rng.standard_exponential() / decays[decay]
            sender, receiver = event[SENDER + turned], ANYONE if spills else event[RECEIVER - turned]
            if birth <= end:
                child = birth, sender, receiver, event[ROW + turned], event[REPLY_ROW - turned], index
                heapq.heappush(waiting, child)


@compiled
def run_forward(
    seeds: tuple[np.ndarray, np.ndarray],
    kernels: tuple[np.ndarray, np.ndarray, np.ndarray],
    known: Acquaintances,
    end: float,
    limit: int,
    rng: Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """The times of the first `limit` events before `end`, and [event, (its four numbers, its parent)].

    Args:
        seeds: Ascending times, and their events.
        kernels: The decays, `PairRates.weights`, and the spillover weights as [end × decay].
    """
    (seed_times, seed_events), spillover = seeds, kernels[2]
    waiting: list[Any] = [(math.inf, 0, 0, 0, 0, NO_PARENT)]
    # An event has two nodes, and all of a node's stretches add up to under four times its events.
    met = _Met(np.empty(8 * limit, np.int32), np.zeros_like(known.first), np.zeros_like(known.first))
    time, found, count, started = np.empty(limit), np.empty((limit, 5), np.int64), 0, 0
    while count < limit:
        if started < len(seed_times) and seed_times[started] < waiting[0][0]:
            now, parent = seed_times[started], NO_PARENT
            sender, receiver, row, reply_row = seed_events[started]
            started += 1
        else:
            now, sender, receiver, row, reply_row, parent = heapq.heappop(waiting)
        if now > end or now == math.inf:
            break
        if receiver == ANYONE:
            receiver, row, reply_row = _any_earlier(sender, known, met, found, rng)
        time[count] = now
        for column, value in enumerate((sender, receiver, row, reply_row, parent)):
            found[count, column] = value
        if len(spillover):
            _remember(met, sender, count)
            _remember(met, receiver, count)
        _beget(waiting, now, found[count], count, kernels, end, rng)
        count += 1
    return time[:count], found[:count]
