"""Fearnhead and Clifford's resampling, which never keeps the same child twice."""

import numpy as np

from bnphawkes.core.compiled import Generator, compiled, inner


@inner
def _threshold(weights: np.ndarray, n: int) -> float:
    """The c for which Σ min(1, w / c) = n, or zero if all that have weight can be kept."""
    threshold, n_large = np.inf, -1
    while True:
        count, small = 0, 0.0
        for index in range(len(weights)):
            count += weights[index] > threshold
            small += 0.0 if weights[index] > threshold else weights[index]
        if count <= n_large or count >= n:
            return threshold
        threshold, n_large = small / (n - count), count


@compiled
def resample(weights: np.ndarray, kept: np.ndarray, rng: Generator) -> int:
    """Write up to len(kept) distinct indices, in order, and count them. Their weights are raised in place.

    Each is kept with probability min(1, w / c) and then weighs max(w, c), so no expectation changes.
    """
    threshold = _threshold(weights, len(kept))
    if not threshold >= 0.0:
        raise ValueError("A weight is not a number. Does the mark model's log_marginal return one?")
    count, distance = 0, rng.random() * threshold
    for index in range(len(weights)):
        weight = weights[index]
        if weight <= threshold:
            distance -= weight
            if distance >= 0.0:
                continue
            distance += threshold
            weights[index] = threshold
        kept[count] = index
        count += 1
        if count == len(kept):
            break
    return count
