"""Whether a stream and its histories from a file are safe for compiled code, which checks no bounds."""

from typing import Any

import numpy as np

from bnphawkes.marks.items import VECTOR
from bnphawkes.models.history import FeatureHistory, History, PoweredHistory
from bnphawkes.models.stream import Stream
from bnphawkes.priors import FeaturePrior, Powered
from bnphawkes.priors.features.buffet import MOST_FEATURES
from bnphawkes.priors.seating import EXOGENOUS


def are_indices(values: np.ndarray, length: int, stop: Any, least: int = 0) -> bool:
    return (
        len(values) == length
        and values.dtype.kind == "i"
        and bool(np.all((least <= values) & (values < stop)))
    )


def is_sound(stream: Stream, n: int) -> bool:
    items, exposure = stream.items, stream.exposure
    per_event = (stream.time, exposure.clock, exposure.pace, exposure.presence, *items.statistics)
    vocabulary_sizes = np.array([*(len(field.vocabulary) for field in items.fields), 1])
    return (
        all(len(values) == n for values in per_event)
        and are_indices(stream.order, n, n)
        and are_indices(stream.channel, n, n)
        and are_indices(stream.sequence, n, len(stream.closes))
        and are_indices(stream.user, n, len(stream.users))
        and are_indices(stream.account, n, len(exposure.first_presence))
        and are_indices(np.diff(items.start, prepend=0), n + 1, np.inf)
        and are_indices(items.field, items.start[-1], len(items.fields), VECTOR)
        and are_indices(items.token, items.start[-1], vocabulary_sizes[items.field])
    )


def belongs(history: History, stream: Stream) -> bool:
    n, prior = len(history.cause), stream.model.prior
    return (
        n <= len(stream)
        and history.path.shape == (n, prior.depth)
        and are_indices(history.cause, n, len(stream.decays), EXOGENOUS)
        and are_indices(history.path, n, np.inf, 1)
        and are_indices(history.table, n, np.inf)
        and are_indices(history.level, stream.items.start[n] * (prior.depth > 1), prior.depth)
        and isinstance(history, FeatureHistory) == isinstance(prior, FeaturePrior)
        and (not isinstance(history, FeatureHistory) or _has_sound_sets(history, stream))
        and isinstance(history, PoweredHistory) == isinstance(prior, Powered)
        and (not isinstance(history, PoweredHistory) or _has_sound_rates(history, stream))
    )


def _has_sound_rates(history: PoweredHistory, stream: Stream) -> bool:
    _, first, pattern = np.unique(history.pattern, return_index=True, return_inverse=True)
    return (
        history.weights.shape == (len(first), len(stream.decays))
        and len(history.base_rates) <= len(stream.exposure.first_presence)
        and np.array_equal(np.sort(first), np.flatnonzero(history.cause == EXOGENOUS))
        and np.array_equal(stream.channel[first][pattern], stream.channel[: len(pattern)])
    )


def _has_sound_sets(history: FeatureHistory, stream: Stream) -> bool:
    sets, n, n_topics = history.sets, len(history.cause), stream.model.prior.most_topics(len(stream))
    seated = history.cause == EXOGENOUS
    padded = np.where(sets > 0, sets, n_topics + np.arange(sets.shape[1]))
    own = np.pad(sets, ((0, 0), (0, int(sets.shape[1] == 0))))[history.pattern]

    def come_from(source: np.ndarray, event: np.ndarray) -> bool:
        return bool((own[event] == source[:, None]).any(axis=1).all())

    return (
        sets.shape[1] <= MOST_FEATURES
        and are_indices(sets, len(sets), n_topics)
        and bool(np.all(np.diff(padded) > 0))
        and len(np.unique(sets[1:], axis=0)) == len(sets) - 1
        and np.array_equal(np.unique(history.pattern[seated]), np.arange(1, len(sets)))
        and are_indices(history.source, stream.items.start[n], n_topics)
        and are_indices(history.receiver_source, n * bool(stream.pairs), n_topics)
        and come_from(history.source, stream.items.event[: len(history.source)])
        and (not stream.pairs or come_from(history.receiver_source[seated], np.flatnonzero(seated)))
    )
