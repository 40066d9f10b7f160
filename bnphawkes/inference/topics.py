"""The topics' mark statistics, and the bag in which marks move between them.

A topic is a node of the prior's tree. Each level has its own copy of the vocabulary, so that word
`level × n_words + w` only ever meets topics of that level. The root is a topic that stays empty.
"""

from typing import Annotated

import numpy as np

from bnphawkes.core.compiled import (
    Bytes,
    Callback,
    Floats,
    FloatTable,
    Ints,
    IntTable,
    Longs,
    Struct,
    inner,
)
from bnphawkes.core.counts import Counts, add_count
from bnphawkes.marks.base import LOG_MARGINAL
from bnphawkes.marks.items import VECTOR

SINKS = 8  # Empty slots add zero to these spare gains in turn; on one, each would wait for the last.


class Topics(Struct):
    # The items, as in `marks.items.Items`, with the fields' vocabularies laid end to end.
    start: Longs
    field: Bytes
    word: Ints
    level: Bytes  # [item] latent: which topic on its event's path it came from
    statistics: FloatTable  # [event, statistic]
    n_words: int

    # The mark model.
    smoothing: Floats  # [field] η
    prior_mass: Floats  # [field] η V
    band: Ints  # [word] words of one field with the same share of the smoothing have one table
    band_field: Ints
    band_share: Floats
    band_smoothing: Floats  # η_w
    band_start: Longs  # [band + 1]
    log_gamma_word: Floats  # [band_start + n] log Γ(η_w + n)
    log_gamma_total: FloatTable  # [field, n] log Γ(η V + n)
    log_gamma_level: Floats  # [n] log Γ(γ + n), for a pattern's Dirichlet(γ) shares of the levels
    log_gamma_levels: Floats  # [n] log Γ(γ × depth + n)
    settings: Floats
    log_marginal: Annotated[Callback, lambda: LOG_MARGINAL]

    # What each topic holds.
    counts: Counts
    totals: IntTable  # [topic, field]
    by_level: IntTable  # [pattern, level] its events' tokens
    n_vectors: Ints  # [topic]
    sums: FloatTable  # [topic, statistic]
    marginal: Floats  # [topic] `log_marginal` of its sums, if it has any vectors
    empty_marginal: float
    joined: Floats  # [statistic] scratch

    # The bag: marks that have been gathered to be scored and moved together.
    bag_size: int
    bag_words: Ints
    bag_counts: Ints  # [word]
    bag_totals: IntTable  # [level, field]
    bag_items: Ints  # [level]
    bag_vectors: int
    bag_sums: Floats  # [statistic]

    # The topics to score the bag under, and the result.
    n_wanted: int
    wanted: Ints
    wanted_level: Ints
    place: Ints  # [topic] in `wanted`
    gain: Floats  # [topic] log p(its level's part of the bag | topic) - log p(the same | a new topic)


@inner
def empty_bag(topics: Topics) -> None:
    for entry in range(topics.bag_size):
        topics.bag_counts[topics.bag_words[entry]] = 0
    topics.bag_size = 0
    for level in range(len(topics.bag_items)):
        topics.bag_items[level] = 0
        for field in range(len(topics.smoothing)):
            topics.bag_totals[level, field] = 0
    if topics.bag_vectors:
        topics.bag_vectors = 0
        topics.bag_sums[:] = 0.0


@inner
def add_to_bag(topics: Topics, event: int) -> None:
    counts, size = topics.bag_counts, topics.bag_size
    for item in range(topics.start[event], topics.start[event + 1]):
        level, field = topics.level[item], topics.field[item]
        if field == VECTOR:
            topics.bag_vectors += 1
            _add_scaled(topics.bag_sums, topics.statistics[event], 1)
        else:
            topics.bag_items[level] += 1
            word = level * topics.n_words + topics.word[item]
            topics.bag_words[size] = word
            size += counts[word] == 0
            counts[word] += 1
            topics.bag_totals[level, field] += 1
    topics.bag_size = size


@inner
def _add_scaled(target: np.ndarray, values: np.ndarray, sign: int) -> None:
    for index in range(len(target)):
        target[index] += sign * values[index]


@inner
def _shift_vectors(topics: Topics, topic: int, count: int, sums: np.ndarray, sign: int) -> None:
    topics.n_vectors[topic] += sign * count
    if topics.n_vectors[topic] == 0:
        topics.sums[topic] = 0.0  # exactly, whatever rounding has left
    else:
        _add_scaled(topics.sums[topic], sums, sign)
        topics.marginal[topic] = topics.log_marginal(topics.sums[topic], topics.settings)


@inner
def shift_bag(topics: Topics, path: np.ndarray, sign: int) -> None:
    """Add the bag to the topics on a path, or with a sign of -1 take it out of them."""
    for entry in range(topics.bag_size):
        word = topics.bag_words[entry]
        topic = path[0 if word < topics.n_words else word // topics.n_words]
        add_count(topics.counts, word, topic, sign * topics.bag_counts[word])
    for level in range(len(path)):
        topics.by_level[path[len(path) - 1], level] += sign * topics.bag_items[level]
        for field in range(len(topics.smoothing)):
            topics.totals[path[level], field] += sign * topics.bag_totals[level, field]
    if topics.bag_vectors:
        _shift_vectors(topics, path[len(path) - 1], topics.bag_vectors, topics.bag_sums, sign)


@inner
def shift_item(topics: Topics, event: int, item: int, path: np.ndarray, sign: int) -> None:
    level, field = topics.level[item], topics.field[item]
    if field == VECTOR:
        _shift_vectors(topics, path[len(path) - 1], 1, topics.statistics[event], sign)
    else:
        topics.by_level[path[len(path) - 1], level] += sign
        add_count(topics.counts, level * topics.n_words + topics.word[item], path[level], sign)
        topics.totals[path[level], field] += sign


@inner
def shift_marks(topics: Topics, event: int, path: np.ndarray, sign: int) -> None:
    """Count or uncount one event's items, leaving the bag alone. Scores that this outdates are dropped."""
    for item in range(topics.start[event], topics.start[event + 1]):
        shift_item(topics, event, item, path, sign)
    if len(path) > 1:
        topics.n_wanted = 0
    elif is_wanted(topics, path[0]):
        last = topics.n_wanted = topics.n_wanted - 1
        place, moved = topics.place[path[0]], topics.wanted[last]
        topics.wanted[place], topics.wanted_level[place], topics.place[moved] = (
            moved,
            topics.wanted_level[last],
            place,
        )


@inner
def is_wanted(topics: Topics, topic: int) -> bool:
    return topics.place[topic] < topics.n_wanted and topics.wanted[topics.place[topic]] == topic


@inner
def want(topics: Topics, topic: int, level: int) -> None:
    index = topics.n_wanted
    topics.place[topic], topics.wanted[index], topics.wanted_level[index] = index, topic, level
    topics.n_wanted = index + 1
