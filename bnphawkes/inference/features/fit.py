"""How well a set of features fits the held items, with the topics as they stand. It only guides proposals."""

import math

import numpy as np

from bnphawkes.core.compiled import Floats, Ints, Longs, Struct, inner
from bnphawkes.inference.features.tray import NOISE, Tray, likelihood

_MOST_ITEMS = 256
_ROWS = 4096


class Glance(Struct):
    """A look at some of the held items, evenly spaced. Each feature is scored on them once."""

    tray: Tray
    n_items: int
    items: Ints
    per_noise: Floats  # [place in items] one over its likelihood as noise
    mixture: Floats  # [place in items] scratch
    count: int  # of the looks taken
    owner: Longs  # [row] the look and the feature that it holds
    rows: Floats


def empty_glance(tray: Tray) -> Glance:
    return Glance(
        tray=tray,
        items=np.zeros(_MOST_ITEMS),
        per_noise=np.zeros(_MOST_ITEMS),
        mixture=np.zeros(_MOST_ITEMS),
        owner=np.zeros(_ROWS),
        rows=np.zeros(_ROWS * _MOST_ITEMS),
    )


@inner
def look_at(glance: Glance, items: np.ndarray) -> None:
    glance.n_items = min(len(items), _MOST_ITEMS)
    glance.count += 1
    for place in range(glance.n_items):
        glance.items[place] = items[place * len(items) // glance.n_items]
        glance.per_noise[place] = 1.0 / likelihood(glance.tray, glance.items[place], NOISE)


@inner
def ratios(glance: Glance, feature: int) -> np.ndarray:
    """[place in items] its likelihood under the feature over that as noise. The next call may reuse it."""
    index, owner = feature & (_ROWS - 1), glance.count << 32 | feature
    row = glance.rows[index * glance.n_items : (index + 1) * glance.n_items]
    if glance.owner[index] != owner:
        glance.owner[index] = owner
        for place in range(len(row)):
            row[place] = likelihood(glance.tray, glance.items[place], feature) * glance.per_noise[place]
    return row


@inner
def mix(glance: Glance, features: np.ndarray, n_new: int) -> np.ndarray:
    """[place in items] the sum of `ratios` over these features and some new ones."""
    mixture = glance.mixture[: glance.n_items]
    for place in range(len(mixture)):
        mixture[place] = n_new
    for feature in features:
        row = ratios(glance, feature)
        for place in range(len(mixture)):
            mixture[place] += row[place]
    return mixture


@inner
def log_product(mixture: np.ndarray, row: np.ndarray, sign: int, size: int) -> float:
    """Σ log((mixture + sign × row) / size)"""
    total, product, share = 0.0, 1.0, 1.0 / size
    for place in range(len(mixture)):
        product *= (mixture[place] + sign * row[place]) * share
        if not 1e-100 < product < 1e100:
            total, product = total + math.log(max(product, 1e-300)), 1.0
    return total + math.log(product)


@inner
def log_fit(glance: Glance, features: np.ndarray, first: int) -> float:
    """log L: the likelihood of the items from `first` on, each taken alone, over that as noise."""
    if len(features) == 0:
        return 0.0
    mixture = mix(glance, features, 0)[first:]
    return log_product(mixture, mixture, 0, len(features))
