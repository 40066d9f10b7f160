"""The rates that inference integrates out, drawn again from their posteriors given a history."""

from typing import Any

import numpy as np

from bnphawkes.models.history import History, compact
from bnphawkes.models.stream import Stream


def hyperparameters_of(stream: Stream, history: History) -> dict[str, float]:
    return dict(zip(stream.hyperparameters, history.hyperparameters.tolist(), strict=True))


def draw_rates(
    shape: Any, mean: Any, count: np.ndarray, exposure: np.ndarray, rng: np.random.Generator | None
) -> np.ndarray:
    """Rates with Gamma priors, drawn from their posteriors, or without `rng` their means."""
    rates = mean * (1.0 + count / shape) / (1.0 + mean * exposure / shape)
    if rng is None:
        return rates
    shapes = np.minimum(shape + count, 1e300)  # at which a fixed rate stays as it is
    return rates * (rng.standard_gamma(shapes) / shapes)


def kernel_exposure(stream: Stream) -> np.ndarray:
    """[decay, event] the share of its kernel's mass that falls inside its window."""
    return -np.expm1(-stream.decays[:, None] * (stream.closes[stream.sequence] - stream.time))


def kernel_statistics(history: History, exposure: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """n_kj and E_kj, each [pattern, decay], for the history's patterns in the order of their labels."""
    pattern, n_decays = compact(history.pattern).astype(np.int64), len(exposure)
    size = (pattern.max() + 1) * (n_decays + 1)
    causes = np.bincount(pattern * (n_decays + 1) + history.cause + 1, minlength=size).reshape(
        -1, n_decays + 1
    )
    return causes[:, 1:], np.column_stack([np.bincount(pattern, row) for row in exposure])


def draw_weights(
    stream: Stream, history: History, triggered: np.ndarray, exposure: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """[..., decay] kernel weights, given statistics of that shape."""
    values = hyperparameters_of(stream, history)
    means = np.array([values[f"weight_mean_{decay}"] for decay in range(len(stream.decays))])
    return draw_rates(values["weight_shape"], means, triggered, exposure, rng)
