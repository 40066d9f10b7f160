"""How well sets of features fit the held items, with the topics as they stand.

These fits only guide proposals, and are corrected afterwards. So they may skip items, treat each item
alone, and round the smallest likelihoods up.
"""

import math

import numpy as np

from bnphawkes.core.compiled import Floats, Ints, Struct, inner
from bnphawkes.core.counts import COUNT, TOPIC, slots_of
from bnphawkes.inference.features.tray import NOISE, Tray, is_vector, likelihood

MOST_ITEMS = 256
_CELLS = 1 << 20
_LEAST = 1e-9
_BLOCK = 32  # so many factors of _LEAST cannot underflow


class Glance(Struct):
    """The likelihood of some evenly spaced items under some features, and then under any other as noise."""

    tray: Tray
    n_items: int
    n_features: int
    features: Ints  # [column]
    column: Ints  # [feature]
    cells: Floats  # [item × (n_features + 1) + column]
    # Scratch.
    per_total: Floats  # [column]
    product: Floats  # [column]
    mixture: Floats  # [item]


def empty_glance(tray: Tray) -> Glance:
    most = len(tray.n_sourced) + 1
    return Glance(
        tray=tray,
        features=np.zeros(most, np.int32),
        column=np.zeros(most, np.int32),
        cells=np.zeros(_CELLS + most),
        per_total=np.zeros(most),
        product=np.zeros(most),
        mixture=np.zeros(MOST_ITEMS),
    )


@inner
def column_of(glance: Glance, feature: int) -> int:
    column = glance.column[feature]
    return column if column < glance.n_features and glance.features[column] == feature else glance.n_features


@inner
def include(glance: Glance, features: np.ndarray) -> None:
    """Give these features the next columns."""
    for feature in features:
        if column_of(glance, feature) == glance.n_features:
            glance.features[glance.n_features], glance.column[feature] = feature, glance.n_features
            glance.n_features += 1


@inner
def _row(glance: Glance, place: int) -> np.ndarray:
    return glance.cells[place * (glance.n_features + 1) : (place + 1) * (glance.n_features + 1)]


@inner
def _scan_word(glance: Glance, word: int, row: np.ndarray) -> None:
    """Fill a token's row from the topics that have used it, which is quicker than asking each."""
    topics, per_total = glance.tray.space.topics, glance.per_total
    smoothing = topics.band_smoothing[topics.band[word]]
    for column in range(len(row)):
        row[column] = smoothing * per_total[column]
    slots = slots_of(topics.counts, word)
    for slot in range(len(slots)):
        column = column_of(glance, slots[slot, TOPIC])
        row[column] += slots[slot, COUNT] * per_total[column] * (column < glance.n_features)


@inner
def look_at(glance: Glance, items: np.ndarray, most: int) -> None:
    """Score up to `most` of these uncounted items under the features included."""
    tray, topics, width, field = glance.tray, glance.tray.space.topics, glance.n_features + 1, -1
    glance.n_items = min(len(items), most, len(glance.cells) // width)
    glance.features[glance.n_features] = NOISE
    for place in range(glance.n_items):
        item, row, scale = items[place * len(items) // glance.n_items], _row(glance, place), 1.0
        if item >= 0 and not is_vector(tray, item) and topics.counts.size[topics.word[item]] <= 4 * width:
            if field != topics.field[item]:
                field = topics.field[item]
                for column in range(width):
                    total = topics.totals[glance.features[column], field]
                    glance.per_total[column] = 1.0 / (total + topics.prior_mass[field])
            _scan_word(glance, topics.word[item], row)
        else:
            for column in range(width):
                row[column] = likelihood(tray, item, glance.features[column])
            scale = 1.0 / row.max() if is_vector(tray, item) else 1.0
        for column in range(width):
            row[column] = max(row[column] * scale, _LEAST)


@inner
def mix(glance: Glance, features: np.ndarray, n_new: int) -> np.ndarray:
    """[item] the sum of its likelihoods under these features and some new ones."""
    mixture, cells, width = glance.mixture[: glance.n_items], glance.cells, glance.n_features + 1
    for place in range(len(mixture)):
        mixture[place] = n_new * cells[place * width + width - 1]
    for feature in features:
        column = column_of(glance, feature)
        for place in range(len(mixture)):
            mixture[place] += cells[place * width + column]
    return mixture


@inner
def log_mean(mixture: np.ndarray, size: int) -> float:
    """Σ log(mixture / size)"""
    total, share = 0.0, 1.0 / size
    for first in range(0, len(mixture), _BLOCK):
        product = 1.0
        for value in mixture[first : first + _BLOCK]:
            product *= max(value * share, _LEAST)
        total += math.log(product)
    return total


@inner
def log_fit(glance: Glance, features: np.ndarray, first: int) -> float:
    """log L: the likelihood under a set of the items from `first` on."""
    return log_mean(mix(glance, features, 0 if len(features) else 1)[first:], max(len(features), 1))


@inner
def log_fits_with_each(glance: Glance, mixture: np.ndarray, size: int, logs: np.ndarray) -> None:
    """Write [column] log L of the set of `size` features that has this mixture, once that column joins it."""
    product, share = glance.product[: len(logs)], 1.0 / (size + 1)
    for column in range(len(logs)):
        logs[column] = 0.0
    for first in range(0, len(mixture), _BLOCK):
        for column in range(len(logs)):
            product[column] = 1.0
        for place in range(first, min(first + _BLOCK, len(mixture))):
            row, rest = _row(glance, place), mixture[place]
            for column in range(len(logs)):
                product[column] *= (rest + row[column]) * share
        for column in range(len(logs)):
            logs[column] += math.log(max(product[column], 1e-300))
