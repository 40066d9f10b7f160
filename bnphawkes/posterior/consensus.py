"""One labelling from many draws, whose labels are arbitrary."""

from collections.abc import Sequence

import numpy as np

from bnphawkes.core.compiled import compiled
from bnphawkes.models.history import compact


def by_size(labels: np.ndarray) -> np.ndarray:
    """The same partition, labelled from 0 by falling size, and among equals by first appearance."""
    _, first, labels, sizes = np.unique(labels, return_index=True, return_inverse=True, return_counts=True)
    return np.argsort(np.lexsort((first, -sizes)))[labels]


def best_match(labels: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each of the compact `labels`, the one of `others` that holds most of its events, and how many."""
    width = int(others.max()) + 1
    pairs, counts = np.unique(labels.astype(np.int64) * width + others, return_counts=True)
    label, other = np.divmod(pairs, width)
    order = np.lexsort((-counts, label))
    best = order[np.flatnonzero(np.diff(label[order], prepend=-1))]
    return other[best], counts[best]


def vote(reference: np.ndarray, draws: Sequence[np.ndarray]) -> np.ndarray:
    """Give each event the reference's label that the draws most often put it with.

    Each pattern of a draw votes for the reference label it overlaps most, with the share of its events
    that have that label. So a draw that merged two patterns cannot outvote one that kept them apart.
    """
    ballots = np.empty((len(draws), len(reference)), np.int32)
    weights = np.empty(ballots.shape, np.float32)
    for index, labels in enumerate(map(compact, draws)):
        match, overlap = best_match(labels, reference)
        ballots[index], weights[index] = match[labels], (overlap / np.bincount(labels))[labels]
    return _count_votes(ballots, weights, np.zeros(reference.max() + 1))


@compiled
def _count_votes(ballots: np.ndarray, weights: np.ndarray, tally: np.ndarray) -> np.ndarray:
    winners = np.empty(ballots.shape[1], np.int32)
    for event in range(len(winners)):
        winner = ballots[0, event]
        for draw in range(len(ballots)):
            label = ballots[draw, event]
            tally[label] += weights[draw, event]
            winner = label if tally[label] > tally[winner] else winner
        for draw in range(len(ballots)):
            tally[ballots[draw, event]] = 0.0
        winners[event] = winner
    return winners
