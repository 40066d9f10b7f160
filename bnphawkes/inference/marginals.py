"""The likelihood of all the counted marks as a function of their settings, and the tables those fix."""

import math

import numpy as np

from bnphawkes.core.compiled import (
    compiled,
    inner,
)
from bnphawkes.core.counts import COUNT
from bnphawkes.inference.topics import Topics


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
