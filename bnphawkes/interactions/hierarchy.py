"""Levels of communities: a dendrogram over a flat prior's blocks, and which level to show first.

A block model gives two sets of nodes different blocks if they differ in any way at all, so it often cuts
what people would call one community into several.
"""

import numpy as np

from bnphawkes.models.history import compact

MODULAR = 0.3  # the usual threshold of modularity for a network to have communities
MOST_MERGED = 500  # with more blocks than this, as under the vanishing prior, there is one level


def _mixing(labels: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """[label, label] the symmetric shares of the links, which sum to 1."""
    width = int(labels.max()) + 1
    counts = np.bincount(labels[ends].astype(np.int64) @ [width, 1], minlength=width**2).reshape(width, width)
    return (counts + counts.T) / (2 * len(ends))


def modularity(labels: np.ndarray, ends: np.ndarray) -> float:
    """Of the graph that has these [link, 2] ends, without weights."""
    shares = np.bincount(labels[ends].ravel()) / ends.size
    return float(np.mean(labels[ends[:, 0]] == labels[ends[:, 1]]) - shares @ shares)


def dendrogram(blocks: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """[level, block] its community when there are level + 1 of them.

    Each step merges the two that have the most links for their degrees.
    """
    levels = [np.arange(len(np.unique(blocks)))]
    if len(levels[0]) > MOST_MERGED:
        return np.array(levels)
    mixing = _mixing(compact(blocks), ends)
    while len(alive := np.unique(levels[-1])) > 1:
        degree = mixing.sum(axis=1)[alive] + 1e-300
        affinity = mixing[np.ix_(alive, alive)] / degree[:, None] / degree
        np.fill_diagonal(affinity, -1.0)
        kept, merged = alive[list(np.unravel_index(affinity.argmax(), affinity.shape))]
        mixing[kept] += mixing[merged]
        mixing[:, kept] += mixing[:, merged]
        mixing[merged] = mixing[:, merged] = 0.0
        levels.append(np.where(levels[-1] == merged, kept, levels[-1]))
    return np.array(levels[::-1])


def level_to_show(modularities: np.ndarray) -> int:
    """The most modular level, from 1. If none is modular, communities differ in other ways: the finest."""
    return 1 + int(modularities.argmax()) if modularities.max() >= MODULAR else len(modularities)
