"""Agreement between chains, on quantities that do not depend on how patterns are labelled."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from bnphawkes.core.laws import Fixed, Law
from bnphawkes.posterior import Patterns
from bnphawkes.posterior.rates import RatePosterior
from bnphawkes.priors.seating import EXOGENOUS

FEWEST_DRAWS = 8
MOST_R_HAT = 1.2  # Chains are short: with 20 independent draws each, R-hat still reaches 1.1.
_PER_EVENT = ("exogenous_share", "branching_ratio", "weight_mean_", "spillover_")  # all from 0 to about 1
_MOST_PAIRS = 12


def traces(post: Patterns) -> dict[str, np.ndarray]:
    """[chain, draw] the log joint, summaries of the history, and each learned hyperparameter."""
    rng, rows = np.random.default_rng(0), []
    for history in post.draws:
        rates = RatePosterior(post.stream, history)
        ratio = np.average(rates.draw(rng).weights.sum(axis=1), weights=np.bincount(rates.pattern))
        rows.append([rates.pattern.max() + 1, np.mean(history.cause == EXOGENOUS), ratio])
    summaries = dict(
        zip(("n_patterns", "exogenous_share", "branching_ratio"), np.transpose(rows), strict=True)
    )
    return named_traces(post.runs, summaries, post.stream.hyperparameters)


def named_traces(
    runs: Sequence[Any], summaries: Mapping[str, Any], laws: Mapping[str, Law]
) -> dict[str, np.ndarray]:
    """The same, given summaries that have a value for each draw of each run."""
    values = np.transpose([draw.hyperparameters for run in runs for draw in run.draws])
    learned = {name: own for name, own in zip(laws, values, strict=True) if not isinstance(laws[name], Fixed)}
    log_joint = np.array([run.log_joint for run in runs])
    return ({} if np.isnan(log_joint).any() else {"log_joint": log_joint}) | {
        name: np.reshape(own, (len(runs), -1)).astype(float) for name, own in {**summaries, **learned}.items()
    }


def convergence_table(traced: Mapping[str, np.ndarray]) -> pd.DataFrame:
    rows = {name: (values.mean(), spread(values), *r_hat_and_ess(values)) for name, values in traced.items()}
    return pd.DataFrame.from_dict(rows, "index", columns=["mean", "spread", "r_hat", "ess"])


def spread(values: np.ndarray) -> float:
    """The range of the means of the chains' halves, which is what R-hat compares, in the values' own unit."""
    halves = np.array_split(values, min(2, values.shape[1]), axis=1)
    return float(np.ptp([half.mean(axis=1) for half in halves]))


def unsettled(table: pd.DataFrame, n_events: int) -> list[str]:
    """The quantities on which chains differ both beyond chance, and by enough to change a conclusion.

    R-hat has no unit. On a long stream it is high for a weight that one chain puts at 0.001 and another at
    0.002, though both say that the decay is unused.
    """
    return [
        name
        for name, row in table.to_dict("index").items()
        if row["r_hat"] > MOST_R_HAT and row["spread"] > _negligible(name, row["mean"], n_events)
    ]


def _negligible(name: str, mean: float, n_events: int) -> float:
    if name == "log_joint":
        return 0.1 * n_events
    if name.startswith(_PER_EVENT):
        return 0.05
    return abs(mean) * (0.25 if name == "n_patterns" else 0.5)


def r_hat_and_ess(values: np.ndarray) -> tuple[float, float]:
    """Split R-hat and bulk effective sample size of [chain, draw] values, from their normalised ranks.

    Both are NaN if there are too few draws or nothing varies.
    """
    length = values.shape[1] // 2
    if 2 * length < FEWEST_DRAWS or np.ptp(values) == 0:
        return np.nan, np.nan
    halves = np.concatenate([values[:, :length], values[:, -length:]])
    ranks = pd.Series(halves.ravel()).rank().to_numpy().reshape(halves.shape)
    scores = ndtri((ranks - 3 / 8) / (ranks.size + 1 / 4))
    if np.ptp(scores, axis=1).max() == 0:  # Each half is stuck at a value of its own.
        return np.inf, float(len(values))
    power = np.abs(np.fft.rfft(scores - scores.mean(axis=1, keepdims=True), 2 * length)) ** 2
    covariance = np.fft.irfft(power)[:, :length].mean(axis=0) / length
    within = covariance[0] * length / (length - 1)
    overall = covariance[0] + scores.mean(axis=1).var(ddof=1)
    correlation = np.append(1.0, 1.0 - (within - covariance[1:]) / overall)
    # Geyer's rule: sums of neighbouring autocorrelations are positive and fall, and the rest is noise.
    pairs = np.minimum.accumulate(correlation[: length // 2 * 2].reshape(-1, 2).sum(axis=1))
    lag = max(2.0 * pairs.clip(min=0.0).sum() - 1.0, 1.0 / np.log10(scores.size))
    return float(np.sqrt(overall / within)), float(scores.size / lag)


def partition_agreement(runs: Sequence[Any]) -> tuple[float, float]:
    """The mean adjusted Rand index of draws from different chains, and of distant draws from the same one."""
    from sklearn.metrics import adjusted_rand_score

    ends = [(run.draws[0].pattern, run.draws[-1].pattern) for run in runs]
    between = (pair for a, b in itertools.combinations(ends, 2) for pair in itertools.product(a, b))
    within = (pair for pair, run in zip(ends, runs, strict=True) if len(run.draws) > 1)
    scores = (
        [adjusted_rand_score(*pair) for pair in itertools.islice(pairs, _MOST_PAIRS)]
        for pairs in (between, within)
    )
    across, inside = (float(np.mean(values)) if values else np.nan for values in scores)
    return across, inside
