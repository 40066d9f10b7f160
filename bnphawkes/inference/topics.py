"""The topics' mark statistics, and the likelihood of a bag of marks under them.

A topic is a node of the prior's tree. Each level has its own copy of the vocabulary, so that word
`level × n_words + w` only ever meets topics of that level. The root is a topic that stays empty.
"""

import math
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
    compiled,
    inner,
)
from bnphawkes.core.counts import COUNT, TOPIC, Counts, add_count, count_of
from bnphawkes.marks.base import LOG_MARGINAL
from bnphawkes.marks.items import LEVEL_PRIOR, VECTOR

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
def log_vector_predictive(topics: Topics, topic: int, sums: np.ndarray) -> float:
    held, joined = topics.sums[topic], topics.joined
    for index in range(len(joined)):
        joined[index] = held[index] + sums[index]
    before = topics.marginal[topic] if topics.n_vectors[topic] else topics.empty_marginal
    return topics.log_marginal(joined, topics.settings) - before


@inner
def token_predictive(topics: Topics, item: int, level: int, topic: int) -> float:
    field = topics.field[item]
    count = count_of(topics.counts, level * topics.n_words + topics.word[item], topic)
    return (count + topics.band_smoothing[topics.band[topics.word[item]]]) / (
        topics.totals[topic, field] + topics.prior_mass[field]
    )


@inner
def is_wanted(topics: Topics, topic: int) -> bool:
    return topics.place[topic] < topics.n_wanted and topics.wanted[topics.place[topic]] == topic


@inner
def want(topics: Topics, topic: int, level: int) -> None:
    index = topics.n_wanted
    topics.place[topic], topics.wanted[index], topics.wanted_level[index] = index, topic, level
    topics.n_wanted = index + 1


@inner
def score_bag(topics: Topics, first: int) -> float:
    """Set the `gain` of the wanted topics from `first` on. Returns the bag's log likelihood in new ones."""
    wanted, levels, gain = topics.wanted[first : topics.n_wanted], topics.wanted_level[first:], topics.gain
    for topic in wanted:
        gain[topic] = 0.0
    baseline = _score_words(topics, wanted, 5 * len(wanted) if first == 0 else 0)
    for level in range(len(topics.bag_items)):
        for field in range(len(topics.smoothing)):
            table, length = topics.log_gamma_total[field], topics.bag_totals[level, field]
            new = table[0] - table[length]
            baseline += new
            for index, topic in enumerate(wanted):
                if levels[index] == level:
                    total = topics.totals[topic, field]
                    gain[topic] += table[total] - table[total + length] - new
    if topics.bag_vectors or len(topics.bag_items) > 1:
        new = _log_pattern_predictive(topics, 0)
        baseline += new
        for index, topic in enumerate(wanted):
            if levels[index] == len(topics.bag_items) - 1:
                gain[topic] += _log_pattern_predictive(topics, topic) - new
    return baseline


@inner
def _log_pattern_predictive(topics: Topics, pattern: int) -> float:
    """The part of the bag's likelihood that only the end of the path has a say in."""
    vectors = log_vector_predictive(topics, pattern, topics.bag_sums) if topics.bag_vectors else 0.0
    return vectors + (_log_level_predictive(topics, pattern) if len(topics.bag_items) > 1 else 0.0)


@inner
def _log_level_predictive(topics: Topics, pattern: int) -> float:
    """The log probability of the bag's levels in a pattern."""
    result, held, added = 0.0, 0, 0
    for level, more in enumerate(topics.bag_items):
        count = topics.by_level[pattern, level]
        result += topics.log_gamma_level[count + more] - topics.log_gamma_level[count]
        held, added = held + count, added + more
    return result - topics.log_gamma_levels[held + added] + topics.log_gamma_levels[held]


@inner
def _score_words(topics: Topics, wanted: np.ndarray, longest_scan: int) -> float:
    """The Dirichlet-multinomial's numerators. A topic that never used a word gains nothing by it.

    Scanning a word's table is quicker than looking up many topics, but spoils the gains of the others.
    """
    counts, gain, baseline, sinks = topics.counts, topics.gain, 0.0, len(topics.gain) - SINKS
    for entry in range(topics.bag_size):
        word = topics.bag_words[entry]
        table, repeats = (
            topics.log_gamma_word[topics.band_start[topics.band[word]] :],
            topics.bag_counts[word],
        )
        shifted = table[repeats:]
        new = shifted[0] - table[0]
        baseline += new
        if counts.size[word] <= longest_scan:
            slots = counts.slots[counts.region[word] : counts.region[word] + counts.size[word]]
            for slot in range(len(slots)):
                count = np.uint32(slots[slot, COUNT])
                topic = slots[slot, TOPIC] if count else sinks + slot % SINKS
                gain[np.uint32(topic)] += shifted[count] - table[count] - new
        else:
            for topic in wanted:
                held = count_of(counts, word, topic)
                gain[topic] += shifted[held] - table[held] - new
    return baseline


@inner
def weigh_levels(topics: Topics, event: int, item: int, path: np.ndarray, weights: np.ndarray) -> float:
    """Write the probability that an uncounted item came from each topic on a path.

    Returns its log likelihood, summed over the levels.
    """
    total, shares, pattern = 0.0, 0.0, path[len(path) - 1]
    if topics.field[item] == VECTOR:
        for level in range(len(path)):
            weights[level] = level == len(path) - 1
        return log_vector_predictive(topics, pattern, topics.statistics[event])
    for level in range(len(path)):
        share = topics.by_level[pattern, level] + LEVEL_PRIOR
        weights[level] = share * token_predictive(topics, item, level, path[level])
        total, shares = total + weights[level], shares + share
    for level in range(len(path)):
        weights[level] /= total
    return math.log(total / shares)


@compiled
def total_log_marginal(topics: Topics, nodes: np.ndarray) -> float:
    """Recompute these topics' marginals under the current settings, and sum them."""
    topics.empty_marginal = topics.log_marginal(topics.sums[0], topics.settings)
    total = 0.0
    for topic in nodes:
        if topics.n_vectors[topic]:
            topics.marginal[topic] = topics.log_marginal(topics.sums[topic], topics.settings)
            total += topics.marginal[topic] - topics.empty_marginal
    return total


@compiled
def count_counts(topics: Topics) -> np.ndarray:
    """[band_start + n] how many pairs of a topic and a word of that band have a count of n."""
    counts, frequency = topics.counts, np.zeros(len(topics.log_gamma_word), np.int64)
    for word, band in enumerate(topics.band):
        for slot in range(counts.region[word], counts.region[word] + counts.size[word]):
            frequency[topics.band_start[band] + counts.slots[slot, COUNT]] += 1
    return frequency


@compiled
def log_token_marginal(
    topics: Topics, field: int, size: int, frequency: np.ndarray, nodes: np.ndarray
) -> float:
    """The Dirichlet-multinomial of a field's tokens in these topics, from `count_counts`."""
    result, mass = 0.0, topics.smoothing[field] * size
    for band, start in enumerate(topics.band_start[:-1]):
        smoothing = topics.smoothing[field] * topics.band_share[band]
        for count in range(1, (topics.band_start[band + 1] - start) * (topics.band_field[band] == field)):
            if frequency[start + count]:
                result += frequency[start + count] * (math.lgamma(smoothing + count) - math.lgamma(smoothing))
    for node in nodes:
        if topics.totals[node, field]:
            result -= math.lgamma(mass + topics.totals[node, field]) - math.lgamma(mass)
    return result


@inner
def _fill_log_gamma(table: np.ndarray, offset: float) -> None:
    """log Γ(offset + n), less a constant, which cancels wherever a table is used."""
    for count in range(1, len(table)):
        table[count] = table[count - 1] + math.log(offset + (count - 1))


@compiled
def tabulate(topics: Topics, field: int, size: int) -> None:
    """Fill a field's tables for its smoothing."""
    topics.prior_mass[field] = topics.smoothing[field] * max(size, 1)
    _fill_log_gamma(topics.log_gamma_total[field], topics.prior_mass[field])
    for band, start in enumerate(topics.band_start[:-1]):
        if topics.band_field[band] == field:
            topics.band_smoothing[band] = topics.smoothing[field] * topics.band_share[band]
            stop = topics.band_start[band + 1]
            _fill_log_gamma(topics.log_gamma_word[start:stop], topics.band_smoothing[band])
