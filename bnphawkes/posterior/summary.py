"""The table of patterns."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from bnphawkes.core import Events
from bnphawkes.marks.items import Items
from bnphawkes.models.history import History, PoweredHistory, compact
from bnphawkes.models.stream import Stream
from bnphawkes.posterior.consensus import best_match
from bnphawkes.posterior.parameters import draw_weights, kernel_exposure, kernel_statistics

INTERVAL = (0.05, 0.95)
TOP = 8
_SAMPLES = 400  # of each pattern's weights, if there are few enough patterns


def sample_patterns(
    stream: Stream, labels: np.ndarray, draws: Sequence[History]
) -> tuple[np.ndarray, np.ndarray]:
    """Sizes [draw, pattern] and kernel weights [sample, pattern, decay] of the compact `labels`.

    In each draw, a label is represented by the pattern that holds most of its events.
    """
    rng, exposure = np.random.default_rng(0), kernel_exposure(stream)
    repeats = max(min(_SAMPLES, 200_000 // (labels.max() + 1)) // len(draws), 1)
    sizes, weights = [], []
    for history in draws:
        pattern = compact(history.pattern)
        match = best_match(labels, pattern)[0]
        sizes.append(np.bincount(pattern)[match])
        if isinstance(history, PoweredHistory):
            weights.append(history.weights[None, match])
            continue
        triggered, exposed = (
            np.tile(table[match], (repeats, 1, 1)) for table in kernel_statistics(history, exposure)
        )
        weights.append(draw_weights(stream, history, triggered, exposed, rng))
    return np.array(sizes), np.concatenate(weights)


def with_interval(name: str, estimate: np.ndarray, samples: np.ndarray) -> dict[str, np.ndarray]:
    low, high = np.quantile(samples, INTERVAL, axis=0)
    return {name: estimate, f"{name}_low": low, f"{name}_high": high}


def top_tokens(items: Items, field: int, group: np.ndarray, n_groups: int) -> list[str]:
    """The tokens that are common in each group of items, and more so than elsewhere.

    A negative group is left out.
    """
    vocabulary, kept = items.fields[field].vocabulary, (items.field == field) & (group >= 0)
    pairs, counts = np.unique(
        group[kept].astype(np.int64) * len(vocabulary) + items.token[kept], return_counts=True
    )
    owner, token = np.divmod(pairs, max(len(vocabulary), 1))
    lift = counts / np.bincount(owner, counts)[owner] / np.bincount(token, counts)[token] * counts.sum()
    order = np.lexsort((-counts * np.log1p(lift), owner))
    edges, token = np.searchsorted(owner[order], np.arange(n_groups + 1)), token[order]
    return [
        ", ".join(vocabulary[word] for word in token[start : min(start + TOP, stop)])
        for start, stop in pairwise(edges)
    ]


def top_marks(items: Items, group: np.ndarray, n_groups: int) -> dict[str, list[str]]:
    """`top_tokens` of each field, under its column's name."""
    return {
        "top_words" if field.role == "text" else "top_categories": top_tokens(items, index, group, n_groups)
        for index, field in enumerate(items.fields)
    }


def describe_marks(events: Events, stream: Stream, labels: np.ndarray) -> dict[str, list[str] | np.ndarray]:
    items = stream.items
    columns = top_marks(items, labels[items.event], labels.max() + 1)
    if items.vectors and events.features is not None and len(events.feature_names) in range(1, TOP + 1):
        means = pd.DataFrame(events.features[stream.order]).groupby(labels).mean()
        return columns | {
            f"mean_{name}": means[axis].to_numpy() for axis, name in enumerate(events.feature_names)
        }
    return dict(columns)


def pattern_table(
    events: Events,
    stream: Stream,
    labels: np.ndarray,
    p_exogenous: np.ndarray,
    sizes: np.ndarray,
    weights: np.ndarray,
) -> pd.DataFrame:
    """A row for each label, largest first. `labels` and `p_exogenous` are in the stream's order."""
    names, labels, size = np.unique(labels, return_inverse=True, return_counts=True)
    branching = weights.sum(axis=-1)
    shares = weights + np.finfo(float).tiny  # so that a pattern with no weight at all has a scale
    time_scale = np.exp(-(shares @ np.log(stream.decays)) / shares.sum(axis=-1))
    seen = pd.Series(events.time[stream.order]).groupby(labels)
    table = pd.DataFrame(
        {
            "size": size,
            **describe_marks(events, stream, labels),
            **with_interval("branching_ratio", branching.mean(axis=0), branching),
            **with_interval("time_scale", np.median(time_scale, axis=0), time_scale),
            "time_scale_resolved": np.median(time_scale, axis=0) > stream.resolution,
            "exogenous_share": np.bincount(labels, p_exogenous) / size,
            "first_seen": events.as_times(seen.min().to_numpy()),
            "last_seen": events.as_times(seen.max().to_numpy()),
            "size_low": np.minimum(np.quantile(sizes, INTERVAL[0], axis=0, method="lower"), size),
            "size_high": np.maximum(np.quantile(sizes, INTERVAL[1], axis=0, method="higher"), size),
        },
        index=pd.Index(names, name="pattern"),
    )
    return table.sort_values("size", ascending=False, kind="stable")
