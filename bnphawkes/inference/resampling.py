"""Resampling that never keeps the same child twice."""

import numpy as np

from bnphawkes.core.compiled import Generator, compiled


@compiled
def resample(weights: np.ndarray, n: float, kept: np.ndarray, rng: Generator) -> int:
    """Write at most ceil(n) distinct indices to `kept`, in order, and count them.

    With c = total / n, each is kept with probability min(1, w / c) and its weight is raised in place
    to max(w, c), so no expectation changes. Fearnhead and Clifford lower c until all n places are
    full; that fills them with hypotheses too unlikely to repay their cost.
    """
    threshold = 0.0
    for index in range(len(weights)):
        threshold += weights[index]
    if not 0.0 < threshold < np.inf:
        raise ValueError("An event has no probability, or a mark model's likelihood is not a number.")
    threshold /= n
    count, distance = 0, rng.random() * threshold
    for index in range(len(weights)):
        if weights[index] < threshold:
            distance -= weights[index]
            if distance >= 0.0:
                continue
            distance += threshold
            weights[index] = threshold
        kept[count] = index
        count += 1
        if count >= n:
            break
    return count
