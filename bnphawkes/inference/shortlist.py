"""Where patterns are many, the few that gathered events are weighed against.

Likely patterns are listed for certain. Every other is listed by chance, and its weight is then divided by
that chance (Horvitz and Thompson), so the filter stays unbiased whatever is thought likely. A move always
lists the place that it starts from, and stays exact because nothing else here depends on that place: only
earlier events and the counts without the bag are read.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import numpy as np
from numba import types

from bnphawkes.core.compiled import (
    Callback,
    Floats,
    Generator,
    Ints,
    Longs,
    Struct,
    any_index,
    callback,
    inlined,
    inner,
)
from bnphawkes.core.counts import COUNT, TOPIC, slots_of
from bnphawkes.inference.likelihood import word_table
from bnphawkes.inference.neighbours import Neighbours, neighbours_of, no_neighbours
from bnphawkes.inference.topics import Topics
from bnphawkes.inference.traces import ABSENT, Traces
from bnphawkes.priors.room import ROOT, Room, tables

NEVER = 2**62
_MOST_STATISTICS = 9  # those of four Gaussian dimensions
_RARE_PER_ROOT = 8.0  # of K patterns, a rare word is in at most this × √K
_BINS, _BINS_PER_NAT = 32, 2.0  # patterns further below the best fit are left to chance


class Shortlist(Struct):
    crowd: int  # up to this many patterns, all are weighed
    # How many to take from each source.
    n_recent: int
    n_popular: int
    n_fitting: int
    n_sampled: float  # on average

    active: bool
    n_patterns: int  # that there are to choose from
    size: int
    patterns: Ints
    boost: Floats  # [pattern] one over its chance of being listed, or zero if it is not

    list_likely: Annotated[Callback, lambda: _signature()]  # a pointer, so that no caller compiles it again
    neighbours: Neighbours
    holders: Ints  # scratch: the patterns that have used one of the bag's rarer words
    fit: Floats  # [pattern] scratch, zero between uses
    length: Longs  # [field] scratch
    tally: Longs  # scratch


def _signature() -> Any:
    structs = (kind._numba_type_ for kind in (Shortlist, Room, Topics, Traces))
    return types.float64(*structs, types.int64, types.npy_rng)


def _crowd(n_statistics: int) -> int:
    """Vectors cost more to score than words, but long ones have no neighbours that a tree would find."""
    return 256 if n_statistics == 0 else 128 if n_statistics <= _MOST_STATISTICS else NEVER


def empty_shortlist(room: Room, topics: Topics) -> Shortlist:
    labels = len(room.customers)
    return Shortlist(
        crowd=_crowd(topics.sums.shape[1]) if room.returns_total else NEVER,
        n_recent=24,
        n_popular=12,
        n_fitting=16,
        n_sampled=4.0,
        list_likely=callback(_list_likely, _signature()),
        neighbours=no_neighbours(len(room.path) if topics.sums.shape[1] else 0),
        length=np.zeros(len(topics.smoothing)),
        tally=np.zeros(_BINS),
        **{name: np.zeros(labels, np.int32) for name in ("patterns", "holders")},
        **{name: np.zeros(labels) for name in ("boost", "fit")},
    )


@contextmanager
def every_pattern(shortlist: Shortlist) -> Iterator[None]:
    """Weigh them all, however many. The log of an unbiased estimate is too low to serve as a score."""
    crowd, shortlist.crowd = shortlist.crowd, NEVER
    yield
    shortlist.crowd = crowd


@inner
def listed(shortlist: Shortlist) -> np.ndarray:
    return shortlist.patterns[: shortlist.size]


@inner
def enlist(shortlist: Shortlist, pattern: int, boost: float) -> None:
    """List a pattern, unless it is there already."""
    if shortlist.boost[pattern] == 0.0:
        shortlist.patterns[shortlist.size], shortlist.boost[pattern] = pattern, boost
        shortlist.size += 1


@inner
def close_list(shortlist: Shortlist) -> None:
    for pattern in listed(shortlist):
        shortlist.boost[pattern] = 0.0
    shortlist.size, shortlist.active = 0, False


def _list_likely(
    shortlist: Shortlist, room: Room, topics: Topics, traces: Traces, event: int, rng: Generator
) -> None:
    """Start a list for the bag, whose earliest event is this one.

    It takes the patterns of the channel's latest events, of random events (so the large ones), and of those
    with nearby vectors, and the patterns that the rarer words fit best.
    """
    pattern, earlier = room.path[:, room.depth - 1], traces.previous[event]
    shortlist.active = True
    for _ in range(shortlist.n_recent):
        if earlier == ABSENT:
            break
        enlist(shortlist, pattern[earlier], 1.0)
        earlier = traces.previous[earlier]
    for _ in range(shortlist.n_popular if event else 0):
        enlist(shortlist, pattern[any_index(event, rng)], 1.0)
    if topics.bag_vectors and event and shortlist.n_fitting:
        for near in neighbours_of(shortlist.neighbours, topics.statistics, event):
            enlist(shortlist, pattern[near], 1.0)
    limit = _most_holders(topics, shortlist.n_patterns)
    _list_best(shortlist, _fit_holders(shortlist, topics, limit), rng)


@inner
def list_dishes(shortlist: Shortlist, room: Room, user: int) -> None:
    """In a flat franchise, add what the user's tables serve, if they are few."""
    if room.franchise and room.depth == 1:
        room.restaurant = ROOT
        own = tables(room, user)
        for table in own[: len(own) * (len(own) <= 2 * shortlist.n_recent)]:
            enlist(shortlist, room.dish[table], 1.0)


@inner
def _failures(chance: float, rng: Generator) -> int:
    return int(math.log1p(-rng.random()) / math.log1p(-chance))


@inner
def list_by_chance(shortlist: Shortlist, room: Room, current: int, rng: Generator) -> None:
    """Finish the list with each other open pattern, independently, and `current` unless it is the root."""
    patterns = room.nodes[room.depth - 1, : room.n_nodes[room.depth - 1]]
    boost = 1.0 + shortlist.n_patterns / shortlist.n_sampled
    place = _failures(1.0 / boost, rng)
    while place < len(patterns):
        enlist(shortlist, patterns[place], boost)
        place += 1 + _failures(1.0 / boost, rng)
    if current != ROOT:
        enlist(shortlist, current, boost)


@inner
def _at_last_level(topics: Topics, word: int) -> int:
    return word % topics.n_words + (len(topics.bag_items) - 1) * topics.n_words


@inlined
def _most_holders(topics: Topics, n_patterns: int) -> int:
    """The number of patterns that a word may be in and still count as rare. The three rarest always do."""
    first = second = third = NEVER
    for word in topics.bag_words[: topics.bag_size]:
        holders = topics.counts.holders[_at_last_level(topics, word)]
        if holders:
            first, second, third = (
                min(first, holders),
                min(second, max(first, holders)),
                min(third, max(second, holders)),
            )
    return max(third, int(_RARE_PER_ROOT * math.sqrt(n_patterns)))


@inlined
def _fit_holders(shortlist: Shortlist, topics: Topics, most_holders: int) -> np.ndarray:
    """The patterns that have used the bag's rare words. `fit` gets those words' log likelihood in each."""
    fit, holders, length, count = shortlist.fit, shortlist.holders, shortlist.length, 0
    for field in range(len(length)):
        length[field] = 0
    for own in topics.bag_words[: topics.bag_size]:
        word, repeats = _at_last_level(topics, own), topics.bag_counts[own]
        if topics.counts.holders[word] <= most_holders:
            length[int(topics.band_field[topics.band[word]])] += repeats
            table, slots = word_table(topics, word), slots_of(topics.counts, word)
            for slot in range(len(slots)):
                pattern, held = slots[slot, TOPIC], slots[slot, COUNT]
                if held:
                    holders[count] = pattern
                    count += fit[pattern] == 0.0
                    fit[pattern] += max(table[held + repeats] - table[held] - table[repeats] + table[0], 1e-9)
    for field, added in enumerate(length):
        table = topics.log_gamma_total[field]
        for pattern in holders[:count]:
            total = topics.totals[pattern, field]
            fit[pattern] -= table[total + added] - table[total]
    return holders[:count]


@inlined
def _list_best(shortlist: Shortlist, holders: np.ndarray, rng: Generator) -> None:
    """List about `n_fitting` of the best. Ties go by lot, as the holders' order reflects past moves."""
    fit, tally, best = shortlist.fit, shortlist.tally, -math.inf
    for pattern in holders:
        best = max(best, fit[pattern])
    for rank in range(_BINS):
        tally[rank] = 0
    for pattern in holders:
        fit[pattern] = min((best - fit[pattern]) * _BINS_PER_NAT, _BINS - 1)
        tally[int(fit[pattern])] += 1
    last, places = 0, shortlist.n_fitting
    while last < _BINS - 2 and tally[last] <= places:
        last, places = last + 1, places - tally[last]
    for pattern in holders:
        rank, fit[pattern] = int(fit[pattern]), 0.0
        if rank < last or (rank == last and rng.random() * tally[last] < places):
            enlist(shortlist, pattern, 1.0)
