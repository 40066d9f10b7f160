"""From a stream to a workspace, and between a workspace and a latent history."""

import functools
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from scipy.special import gammaln

from bnphawkes.core.compiled import Callback, callback
from bnphawkes.core.counts import empty_counts
from bnphawkes.inference.capacity import Capacity, words_of
from bnphawkes.inference.rates import Rates
from bnphawkes.inference.shortlist import empty_shortlist
from bnphawkes.inference.topics import SINKS, Topics
from bnphawkes.inference.traces import empty_traces
from bnphawkes.inference.workspace import Workspace, restore
from bnphawkes.marks.base import LOG_MARGINAL
from bnphawkes.marks.items import LEVEL_PRIOR, Items
from bnphawkes.models.history import History, compact
from bnphawkes.models.stream import Stream


def empty_workspace(stream: Stream, capacity: Capacity | None = None) -> Workspace:
    """Room for the whole stream, with no event absorbed. Pages that stay zero cost no memory."""
    prior, n_decays, capacity = stream.model.prior, len(stream.decays), capacity or Capacity.of(stream)
    blank = np.zeros(capacity.events, np.int32), np.zeros(capacity.events), capacity.users
    room = judge = prior.open_room(*blank)
    if not prior.exchangeable:
        judge = prior.open_room(*blank)
        judge.path, judge.table, judge.settings = room.path, room.table, room.settings
    if stream.pairs:
        for own in {room, judge}:
            own.receiver = stream.pairs.receiver
            own.received = empty_counts(np.bincount(own.receiver, minlength=capacity.users))
    entries = np.repeat(np.arange(len(capacity.channels), dtype=np.int32), capacity.channels)
    labels = len(room.customers)
    topics = _empty_topics(stream.items, prior.depth, labels, capacity)
    space = Workspace(
        room=room,
        judge=judge,
        faint=1e-3,
        power=1.0,
        exchangeable=prior.exchangeable,
        topics=topics,
        shortlist=empty_shortlist(room, topics),
        rates=_empty_rates(stream, labels, capacity),
        traces=empty_traces(np.zeros(len(entries)), entries, stream.decays, stream.side),
        log_constant=np.zeros(0),
        **{name: np.zeros(labels, np.int32) for name in ("choice_node", "choice_entry")},
        **{name: np.zeros(labels) for name in ("choice_base", "choice_weight", "tilt", "likelihood")},
        by_decay=np.zeros(n_decays),
        **{name: np.zeros(prior.depth) for name in ("by_level", "path", "old_path", "old_tables")},
    )
    show_events(space, stream)
    return space


def show_events(space: Workspace, stream: Stream) -> None:
    """Point a workspace at a stream that fits in it, and that starts with what it has absorbed."""
    items, exposure, rates, topics = stream.items, stream.exposure, space.rates, space.topics
    for room in (space.room, space.judge):
        room.user, room.time = stream.user, stream.time
    rates.time, rates.sequence, rates.closes = stream.time, stream.sequence, stream.closes
    rates.account, rates.presence_after = stream.account, exposure.presence
    rates.clock, rates.pace = exposure.clock, exposure.pace
    space.traces.time, space.traces.channel = stream.time, stream.channel
    topics.start, topics.field, topics.word = items.start, items.field, words_of(items)
    topics.statistics = (
        items.statistics[0]
        if len(items.statistics) == 1
        else np.hstack([np.zeros((len(stream), 0)), *items.statistics])
    )
    space.log_constant = items.log_base + stream.log_user


def _empty_rates(stream: Stream, labels: int, capacity: Capacity) -> Rates:
    presence, n_decays = stream.exposure.first_presence, len(stream.decays)
    return Rates(
        **dict.fromkeys(
            ("time", "sequence", "closes", "account", "clock", "pace", "presence_after"), np.zeros(0)
        ),
        presence=np.pad(presence, (0, capacity.accounts - len(presence))),
        cause=np.zeros(capacity.events, np.int8),
        decays=stream.decays,
        stamp=np.zeros(labels),
        stamp_sequence=np.zeros(labels, np.int32),
        **{name: np.zeros(capacity.accounts) for name in ("exogenous", "base_exposure", "since")},
        **{name: np.zeros((labels, n_decays)) for name in ("triggered", "exposure", "pending")},
        **{
            name: np.zeros(n_decays)
            for name in ("weight_mean", "bundle_triggered", "bundle_exposure", "bundle_pending")
        },
    )


def _empty_topics(items: Items, depth: int, labels: int, capacity: Capacity) -> Topics:
    n_fields, occurrences = len(items.fields), capacity.words
    width, n_words = sum(table.shape[1] for table in items.statistics), depth * len(occurrences)
    parts = tuple(
        (type(v).log_marginal, s.shape[1], len(v.laws))
        for v, s in zip(items.vectors, items.statistics, strict=True)
    )
    bands, band = _bands(items)
    most = np.zeros(len(bands), np.int64)
    np.maximum.at(most, band, occurrences)
    band = np.tile(band, depth)
    steps = np.arange(capacity.items + 1 if depth > 1 else 0)
    return Topics(
        **dict.fromkeys(("start", "field", "word"), np.zeros(0)),
        level=np.zeros(capacity.items, np.int8),
        statistics=np.zeros((0, width)),
        n_words=len(occurrences),
        smoothing=np.zeros(n_fields),
        prior_mass=np.zeros(n_fields),
        band=band,
        band_field=bands[:, 0],
        band_share=bands[:, 1],
        band_smoothing=np.zeros(len(bands)),
        band_start=np.cumsum([0, *(most + 1)]),
        log_gamma_word=np.zeros((most + 1).sum()),
        log_gamma_total=np.zeros((n_fields, capacity.items + 1)),
        settings=np.zeros(sum(len(vector.laws) for vector in items.vectors)),
        log_marginal=_joint_marginal(parts),
        counts=empty_counts(np.tile(occurrences, depth)),
        totals=np.zeros((labels, n_fields), np.int32),
        sums=np.zeros((labels, width)),
        joined=np.zeros(width),
        bag_words=np.zeros(n_words + 1, np.int32),
        bag_counts=np.zeros(n_words, np.int32),
        bag_totals=np.zeros((depth, n_fields)),
        by_level=np.zeros((labels, depth), np.int32),
        log_gamma_level=gammaln(LEVEL_PRIOR + steps),
        log_gamma_levels=gammaln(LEVEL_PRIOR * depth + steps),
        bag_items=np.zeros(depth),
        bag_sums=np.zeros(width),
        marginal=np.zeros(labels),
        gain=np.zeros(labels + SINKS),
        **{name: np.zeros(labels, np.int32) for name in ("n_vectors", "wanted", "wanted_level", "place")},
    )


def _bands(items: Items) -> tuple[np.ndarray, np.ndarray]:
    """[band, (field, share)] for each distinct share of each field, and [word] its band."""
    bands: list[tuple[int, float]] = []
    band = [np.zeros(0, np.int64)]
    for index, field in enumerate(items.fields):
        shares, inverse = np.unique(field.shares, return_inverse=True)
        band.append(len(bands) + inverse)
        bands += [(index, share) for share in shares]
    return np.reshape(bands, (-1, 2)), np.concatenate(band)


def _no_vectors(statistics: np.ndarray, settings: np.ndarray) -> float:
    return 0.0


@functools.cache
def _joint_marginal(parts: tuple[tuple[Callable[..., Any], int, int], ...]) -> Callback:
    """The sum of several `log_marginal`s, each given with its numbers of statistics and settings."""
    if len(parts) <= 1:
        return callback(parts[0][0] if parts else _no_vectors, LOG_MARGINAL)
    first, rest, (_, width, n_settings) = _joint_marginal(parts[:1]), _joint_marginal(parts[1:]), parts[0]

    def joint(statistics: np.ndarray, settings: np.ndarray) -> float:
        return first(statistics[:width], settings[:n_settings]) + rest(
            statistics[width:], settings[n_settings:]
        )

    return numba.njit(LOG_MARGINAL)(joint)


def load_history(space: Workspace, history: History) -> None:
    """Fill an empty workspace, whose hyperparameters are set, with a history of its first events."""
    room, n_events = space.room, len(history.cause)
    space.rates.cause[:n_events] = history.cause
    room.path[:n_events] = compact(history.path) + 1
    if room.franchise:
        room.table[:n_events] = compact(history.table) + 1
    space.topics.level[: len(history.level)] = history.level
    restore(space, n_events)


def read_history(space: Workspace, hyperparameters: np.ndarray) -> History:
    room, topics, n_events = space.room, space.topics, space.n_events
    cause = space.rates.cause[:n_events].copy()
    return History(
        cause=cause,
        path=room.path[:n_events].copy(),
        table=room.table[:n_events, : room.depth * room.franchise] * (cause < 0)[:, None],
        level=topics.level[: topics.start[n_events] * (room.depth > 1)].copy(),
        hyperparameters=hyperparameters.copy(),
    )
