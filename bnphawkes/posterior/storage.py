"""Saving a posterior and loading it. The file holds latent histories, and nothing of the engine's own."""

import importlib
import os
from typing import Any

import numpy as np

from bnphawkes.core import Events, InputError
from bnphawkes.core.saving import read_archive, write_archive
from bnphawkes.marks import Marks
from bnphawkes.marks.items import VECTOR
from bnphawkes.models.history import FeatureHistory, History
from bnphawkes.models.stream import Stream
from bnphawkes.posterior.packing import pack, unpack
from bnphawkes.posterior.posterior import Posterior
from bnphawkes.priors import FeaturePrior, Prior
from bnphawkes.priors.features.buffet import MOST_FEATURES
from bnphawkes.priors.seating import EXOGENOUS

KIND = "posterior"
_EVENTS = "events."
_PARTS = ("stream", "options", "runs", "feed", "naming")


def save(post: Posterior, path: str | os.PathLike[str]) -> None:
    write_parts(post, _PARTS, path)


def write_parts(post: Any, parts: tuple[str, ...], path: str | os.PathLike[str]) -> None:
    arrays = {_EVENTS + name: array for name, array in post.events.to_arrays().items()}
    write_archive(path, KIND, {name: pack(getattr(post, name), name, arrays) for name in parts}, arrays)


def load(path: str | os.PathLike[str], prior: Prior | None = None, marks: Marks | None = None) -> Any:
    """The posterior that `save` wrote, of either model. Loading runs no code from the file.

    Args:
        prior: An instance of the model's prior, if that is not built in. Its settings come from the file.
        marks: Likewise its mark model, or a product that holds those which are not built in.
    """
    for name, value, kind in (("prior", prior, Prior), ("marks", marks, Marks)):
        if not isinstance(value, kind | None):
            raise InputError(f"{name} must be an instance of a subclass of {kind.__name__}, not {value!r}.")
    own: list[Any] = [prior] if marks is None else [prior, marks, *marks.parts]
    meta, arrays = read_archive(path, KIND)
    events = Events.from_saved(
        {n.removeprefix(_EVENTS): a for n, a in arrays.items() if n.startswith(_EVENTS)}
    )
    try:
        restore = (
            importlib.import_module("bnphawkes.interactions.storage").restore
            if "network" in meta
            else _restore
        )
        post = restore(events, {name: unpack(part, arrays, own) for name, part in meta.items()})
    except InputError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError):
        post = None
    if post is None:
        raise InputError(f"{path} is damaged: its parts do not make a posterior")
    return post


def _restore(events: Events, parts: dict[str, Any]) -> Posterior | None:
    stream, options, runs, feed, naming = (parts[name] for name in _PARTS)
    histories = [h for run in runs for h in run.draws] + [state.history for state in feed.states]
    sound = is_sound(stream, len(events)) and all(belongs(history, stream) for history in histories)
    post = Posterior(events, stream, options, runs, feed)
    post.naming = naming
    return post if sound and max(feed.stops, default=0) <= len(stream) == len(naming.labels) else None


# Compiled code checks no bounds, so indices from a file are checked here.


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
