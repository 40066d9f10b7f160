"""The likelihood of marks that are not counted yet, under the topics as they stand."""

import math

import numpy as np

from bnphawkes.core.compiled import inlined, inner
from bnphawkes.core.counts import COUNT, TOPIC, count_of, slots_of
from bnphawkes.inference.topics import SINKS, Topics
from bnphawkes.marks.items import LEVEL_PRIOR, VECTOR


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
def word_table(topics: Topics, word: int) -> np.ndarray:
    """[n] log Γ(η_w + n)"""
    return topics.log_gamma_word[topics.band_start[topics.band[word]] :]


@inlined
def _score_words(topics: Topics, wanted: np.ndarray, longest_scan: int) -> float:
    """The Dirichlet-multinomial's numerators. A topic that never used a word gains nothing by it.

    Scanning a word's table is quicker than looking up many topics, but spoils the gains of the others.
    """
    counts, gain, baseline, sinks = topics.counts, topics.gain, 0.0, len(topics.gain) - SINKS
    for entry in range(topics.bag_size):
        word = topics.bag_words[entry]
        table = word_table(topics, word)
        shifted = table[topics.bag_counts[word] :]
        new = shifted[0] - table[0]
        baseline += new
        if counts.size[word] <= longest_scan:
            slots = slots_of(counts, word)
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
