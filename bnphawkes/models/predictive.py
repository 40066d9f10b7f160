"""What a latent history predicts for the next event, with rates and topics integrated out.

Everything is worked out afresh from the history, so an event costs time in proportion to those
before it. That keeps this a plain statement of the model, which the engine is tested against.
"""

import functools
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bnphawkes.marks.items import LEVEL_PRIOR, VECTOR
from bnphawkes.models.exposure import Exposure
from bnphawkes.models.history import History
from bnphawkes.models.stream import Stream, share_concentration
from bnphawkes.priors import seating
from bnphawkes.priors.room import NEW, ROOT, Room
from bnphawkes.priors.seating import EXOGENOUS


class Moment(NamedTuple):
    """The earlier events as seen from a later time, whatever their patterns."""

    pace: np.ndarray  # [account] base intensity in units of μ
    base_exposure: np.ndarray  # [account]
    kernel: np.ndarray  # [event, decay] β exp(-β lag), or 0 once its sequence has closed
    kernel_exposure: np.ndarray  # [event, decay]


class Scene:
    """What all histories of a stream share."""

    def __init__(self, stream: Stream) -> None:
        self.stream = stream
        self.laws = stream.hyperparameters
        self.room = stream.model.prior.open_room(stream.user, stream.time, len(stream.users))
        self.item_event = stream.items.event
        self.moment = functools.lru_cache(4)(self._moment)

    def _moment(self, n: int, time: float) -> Moment:
        """The first `n` events seen from `time`."""
        stream, exposure = self.stream, self.stream.exposure
        upcoming = n < len(stream) and time == stream.time[n]
        knots = np.r_[0.0, stream.time, stream.end], np.r_[0.0, exposure.clock, exposure.end]
        clock = exposure.clock[n] if upcoming else float(np.interp(time, *knots))
        so_far = Exposure(
            exposure.clock[:n], exposure.pace[:n], exposure.presence[:n], exposure.first_presence, clock
        )

        pace = exposure.first_presence.astype(float)
        accounts, since_last = np.unique(stream.account[:n][::-1], return_index=True)
        pace[accounts] = exposure.presence[n - 1 - since_last]
        if n < len(stream):
            # The cycle is known only through the next event's own pace. It splits that event's
            # density between its time and its user, and leaves their product unchanged.
            own = stream.account[n]
            pace *= exposure.pace[n] / pace[own] if pace[own] else 1.0
            pace[own] = exposure.pace[n]

        closes = stream.closes[stream.sequence[:n]]
        is_open = stream.sequence[:n] == stream.sequence[n] if upcoming else time < closes
        if stream.pairs:
            is_open = is_open & (stream.time[:n] < time)
        fading = -np.outer(np.minimum(time, closes) - stream.time[:n], stream.decays)
        kernel = is_open[:, None] * stream.decays * np.exp(fading)
        return Moment(pace, so_far.totals(stream.account[:n]), kernel, -np.expm1(fading))


class GammaRates(NamedTuple):
    """Poisson rates with a Gamma prior, after `events` each. An infinite shape fixes them."""

    shape: float
    mean: float | np.ndarray
    events: np.ndarray

    def predictive(self, exposure: np.ndarray) -> np.ndarray:
        """(a + n) / (b + exposure)"""
        return self.mean * (1 + self.events / self.shape) / (1 + self.mean * exposure / self.shape)

    def log_survival(self, before: np.ndarray, after: np.ndarray) -> float:
        """Σ (a + n) log((b + before) / (b + after))"""
        expected = self.mean * (after - before)
        if self.shape == math.inf:
            return -expected.sum()
        return -((self.shape + self.events) * np.log1p(expected / (self.shape + self.mean * before))).sum()


@dataclass(eq=False)
class Past:
    """The first `event` entries of a history whose nodes and tables are numbered as they open.

    A place is an open pattern, or an inner node, which stands for a new branch below it.
    """

    scene: Scene
    history: History
    event: int
    n_nodes: int  # more than any label that this event can open
    n_tables: int

    def __post_init__(self) -> None:
        stream, n = self.scene.stream, self.event
        self.stream = stream
        self.cause, self.paths = self.history.cause[:n], self.history.path[:n]
        ends = np.cumsum([len(stream.rate_laws), self.scene.room.settings.size])
        rates, self.prior_settings, self.mark_settings = np.split(self.history.hyperparameters, ends)
        setting = dict(zip(stream.rate_laws, rates, strict=True))

        exogenous = np.bincount(
            stream.account[:n], self.cause == EXOGENOUS, len(stream.exposure.first_presence)
        )
        self.base_rates = GammaRates(setting["base_shape"], setting["base_mean"], exogenous)
        decays = np.arange(len(stream.decays))
        means = np.array([setting[f"weight_mean_{decay}"] for decay in decays])
        self.weights = GammaRates(
            setting["weight_shape"], means, self._by_pattern(self.cause[:, None] == decays)
        )

    def _by_pattern(self, values: np.ndarray) -> np.ndarray:
        return _sum_rows(self.paths[:, -1], values, self.n_nodes)

    def _intensities(self, time: float) -> tuple[np.ndarray, np.ndarray]:
        """[account] base intensities, and [event, decay] the excitation that each earlier event adds."""
        now = self.scene.moment(self.event, time)
        weights = self.weights.predictive(self._by_pattern(now.kernel_exposure))
        return now.pace * self.base_rates.predictive(now.base_exposure), weights[
            self.paths[:, -1]
        ] * now.kernel

    def intensity(self, time: float) -> float:
        return sum(part.sum() for part in self._intensities(time))

    def log_survival(self, time: float) -> float:
        """The log probability of no event between the last one and `time`."""
        last = self.stream.time[self.event - 1] if self.event else 0.0
        before, after = self.scene.moment(self.event, last), self.scene.moment(self.event, time)
        exposures = self._by_pattern(before.kernel_exposure), self._by_pattern(after.kernel_exposure)
        base = self.base_rates.log_survival(before.base_exposure, after.base_exposure)
        return base + self.weights.log_survival(*exposures)

    def users(self) -> np.ndarray:
        """[user] intensities at the event's time, up to a factor."""
        stream, n = self.stream, self.event
        if stream.model.excitation == "shared":
            return 1 + np.bincount(stream.user[:n], minlength=len(stream.users)) / share_concentration(
                stream.model
            )
        base, excitation = self._intensities(stream.time[n])
        if stream.pairs:
            return base + self._pair_excitation().sum(axis=1)
        return base + np.bincount(stream.account[:n], excitation.sum(axis=1), len(base))

    def _pair_excitation(self) -> np.ndarray:
        """[sender, receiver] at the event's time."""
        stream, n, table = self.stream, self.event, np.zeros((len(self.stream.users),) * 2)
        ends = (stream.user[:n], stream.pairs.receiver[:n]) if stream.pairs else ()
        repeats, replies = np.hsplit(self._intensities(stream.time[n])[1], 2)
        np.add.at(table, ends, repeats.sum(axis=1))
        np.add.at(table.T, ends, replies.sum(axis=1))
        return table

    def _receiver_shares(self) -> np.ndarray:
        """[place, receiver] the probabilities for an exogenous event. Without pairs, a column of ones."""
        if not self.stream.pairs:
            return np.ones((self.n_nodes, 1))
        drawn = self.stream.pairs.receiver[: self.event, None] == np.arange(len(self.stream.users))
        counts = self._by_pattern(drawn & (self.cause == EXOGENOUS)[:, None]) + self.mark_settings[-1]
        return counts / counts.sum(axis=1, keepdims=True)

    def receivers(self) -> np.ndarray:
        """[receiver] intensities from the event's sender at its time."""
        exogenous = self.base_rate() * self.places() @ self._receiver_shares()
        return exogenous + self._pair_excitation()[self.stream.user[self.event]]

    def arrivals(self) -> np.ndarray:
        """[place] the intensity of the event as an exogenous one."""
        receiver = self.stream.pairs.receiver[self.event] if self.stream.pairs else 0
        return self.base_rate() * self.places() * self._receiver_shares()[:, receiver]

    def base_rate(self) -> float:
        """The base intensity of the event's account at its time."""
        return self._intensities(self.stream.time[self.event])[0][self.stream.account[self.event]]

    def excitation(self) -> np.ndarray:
        """[pattern, decay] intensities in the event's channel at its time."""
        channel, n = self.stream.channel, self.event
        excites, side, n_decays = channel[:n, None] == channel[n], self.stream.side, len(self.stream.decays)
        if self.stream.pairs:
            excites = excites & ((side[:n, None] != side[n]) == (np.arange(n_decays) >= n_decays // 2))
        return self._by_pattern(self._intensities(self.stream.time[n])[1] * excites)

    @contextmanager
    def _seated(self) -> Iterator[Room]:
        room, n, cause = self.scene.room, self.event, self.cause.astype(np.int8)
        room.settings.flat[:] = self.prior_settings
        room.path[:n] = self.paths
        room.table[:n, : self.history.table.shape[1]] = self.history.table[:n]
        seating.replay(room, cause, False)
        try:
            yield room
        finally:
            seating.vacate(room, cause)

    def places(self) -> np.ndarray:
        """[place] the prior's probabilities for an exogenous event."""
        nodes, probabilities = np.zeros(self.n_nodes, np.int32), np.zeros(self.n_nodes)
        with self._seated() as room:
            count = seating.list_destinations(room, self.event, nodes, probabilities)
        return np.bincount(nodes[:count], probabilities[:count], self.n_nodes)

    def paths_through(self) -> np.ndarray:
        """[place, level] the path that leads to each place, and on through the next unused labels."""
        depth = self.paths.shape[1]
        paths = np.tile(self.paths.max(initial=ROOT) + 1 + np.arange(depth), (self.n_nodes, 1))
        for level in range(1, depth + 1):
            nodes = self.paths[:, level - 1]
            paths[nodes, level:] -= level
            paths[nodes, :level] = self.paths[:, :level]
        return paths

    def tables(self, exogenous: int, path: tuple[int, ...]) -> np.ndarray:
        """[level, table] the prior's weights for the tables on this path. A row of zeros means NEW."""
        weights = np.zeros((len(path), self.n_tables))
        with self._seated() as room:
            for level, (restaurant, node) in enumerate(zip((ROOT, *path), path, strict=False)):
                if exogenous and room.customers[node]:
                    seating.consult(room, restaurant, self.event)
                    offers = np.flatnonzero(room.offered_node[: room.n_offers] == node)
                    np.add.at(weights[level], room.offered_table[offers], room.offered_weight[offers])
        return weights

    def table_labels(self, exogenous: int, tables: tuple[int, ...]) -> np.ndarray:
        """[level] these tables, with the next unused labels for those that are NEW."""
        new = np.equal(tables, NEW)
        unused = self.history.table[: self.event].max(initial=NEW) + np.cumsum(new)
        return exogenous * np.where(new, unused, tables)

    def level_urn(self, path: tuple[int, ...]) -> np.ndarray:
        """[level] the weight of each topic on a pattern's path, for its next item."""
        first = self.stream.items.start[self.event]
        own = self.paths[self.scene.item_event[:first], -1] == path[-1]
        own &= self.stream.items.field[:first] != VECTOR
        return LEVEL_PRIOR + np.bincount(self.history.level[:first][own], minlength=len(path))

    def earlier_topics(self, n_items: int) -> np.ndarray:
        """[item] the topic that it came from."""
        level = self.history.level[:n_items] if len(self.history.level) else 0
        return self.paths[self.scene.item_event[:n_items], level]

    def log_items(self, levels: tuple[int, ...], mark: tuple[float, ...]) -> np.ndarray:
        """[topic, item] each item's log density, if it and the items before it at its level came from there.

        A mark is its items' tokens and then its vectors' statistics.
        """
        items = self.stream.items
        first, last = items.start[self.event : self.event + 2]
        topic = self.earlier_topics(first)
        own = list(zip(items.field[first:last], levels, mark, strict=False))
        densities = np.zeros((self.n_nodes, len(own)))
        for index, (field, _, token) in enumerate(own):
            in_field = items.field[:first] == field
            if field == VECTOR:
                rows = self.scene.item_event[:first][in_field]
                densities[:, index] = self._log_vectors(np.array(mark[len(own) :]), rows, topic[in_field])
                continue
            smoothing, size = self.mark_settings[field], len(items.fields[field].vocabulary)
            same = np.bincount(topic[in_field & (items.token[:first] == token)], minlength=self.n_nodes)
            total = np.bincount(topic[in_field], minlength=self.n_nodes)
            same += own[:index].count(own[index])
            total += sum(other[:2] == own[index][:2] for other in own[:index])
            share = items.fields[field].shares[int(token)]
            densities[:, index] = np.log((smoothing * share + same) / (size * smoothing + total))
        return densities

    def _log_vectors(self, statistics: np.ndarray, rows: np.ndarray, topic: np.ndarray) -> np.ndarray:
        items = self.stream.items
        settings = self.mark_settings[len(items.fields) :]
        densities = np.full(self.n_nodes, items.log_base[self.event])
        for part, earlier in zip(items.vectors, items.statistics, strict=True):
            added, statistics = np.split(statistics, [earlier.shape[1]])
            own, settings = np.split(settings, [len(part.laws)])
            for node, sums in enumerate(_sum_rows(topic, earlier[rows], self.n_nodes)):
                densities[node] += part.log_marginal(sums + added, own) - part.log_marginal(sums, own)
        return densities

    def log_mark(self, path: tuple[int, ...], levels: tuple[int, ...], mark: tuple[float, ...]) -> float:
        """The log density of a mark whose items come from these levels of this path."""
        return self.log_items(levels, mark)[[path[level] for level in levels], np.arange(len(levels))].sum()


def _sum_rows(group: np.ndarray, values: np.ndarray, n_groups: int) -> np.ndarray:
    sums = np.zeros((n_groups, values.shape[1]))
    np.add.at(sums, group, values)
    return sums
