"""Running the last sequence of a stream on, from one latent history."""

from typing import NamedTuple

import numpy as np

from bnphawkes.core.compiled import Generator
from bnphawkes.models.cascades import NO_PARENT, open_cascades, run_cascades
from bnphawkes.models.cycle import Clock
from bnphawkes.models.history import FeatureHistory, History, compact
from bnphawkes.models.rivals import open_rivals
from bnphawkes.models.stream import Stream, share_concentration
from bnphawkes.posterior.rates import RatePosterior
from bnphawkes.priors import Powered, seating
from bnphawkes.priors.features.buffet import leave_all
from bnphawkes.priors.seating import EXOGENOUS

_NEGLIGIBLE = 1e-9  # of a kernel's mass


class Continuation(NamedTuple):
    """Simulated events. New users and new patterns are numbered after the known ones."""

    time: np.ndarray
    user: np.ndarray
    pattern: np.ndarray
    exogenous: np.ndarray
    parent: np.ndarray  # an index into these events; NO_PARENT if there is none, or it was observed
    branching_ratio: np.ndarray  # [event] its pattern's
    finished: bool  # False if it ran into the limit on events


class Future:
    """Draws continuations of a history over the span of `clock`, each of `limit` events at most.

    The room holds a stand-in for each pattern and channel that is still excited, then the seated events.
    """

    def __init__(self, stream: Stream, history: History, clock: Clock, limit: int) -> None:
        self.stream, self.clock, self.limit = stream, clock, limit
        self.rates, self.presence = (
            RatePosterior(stream, history),
            stream.exposure.last_presence(stream.account),
        )
        self.early_presence = stream.exposure.presence[np.unique(stream.account, return_index=True)[1]]
        self.user_counts = np.bincount(stream.user)
        carriers, self.pending = _still_excited(stream, self.rates.pattern)
        self.carried = self.rates.pattern[carriers]
        seated = np.flatnonzero(history.cause == EXOGENOUS)
        rows = np.concatenate([carriers, seated])
        self.first = len(rows)

        user, time = (np.pad(values[rows], (0, limit)) for values in (stream.user, stream.time))
        prior = stream.model.prior
        room = prior.open_room(user, time, len(stream.users) + limit)
        room.settings.flat[:] = [self.rates.values[name] for name in prior.hyperparameters]
        path = 1 + compact(history.path.ravel()).reshape(history.path.shape)
        room.path[: self.first] = path[rows]
        if prior.franchise:
            tables = history.table[seated]
            room.table[len(carriers) : self.first] = 1 + compact(tables.ravel()).reshape(tables.shape)
        seating.replay(
            room, np.where(np.arange(self.first) < len(carriers), 0, EXOGENOUS).astype(np.int8), False
        )

        self.nodes = np.unique(path[:, -1])  # [pattern] its label in the room
        means = np.array([self.rates.values[f"weight_mean_{decay}"] for decay in range(len(stream.decays))])
        self.cascades = open_cascades(
            room, stream.decays, self.rates.values["weight_shape"], means, None, prior
        )
        self.has_features = isinstance(history, FeatureHistory)
        if isinstance(history, FeatureHistory):
            history.serve(self.cascades.buffet)

    def draw(self, rng: Generator) -> Continuation:
        cascades, room, first = self.cascades, self.cascades.room, self.first
        base, weights = self.rates.draw(rng)
        cascades.weights[self.nodes], cascades.n_events = weights, first
        shared = self.stream.model.excitation == "shared"
        reading, user, base = self._shared_arrivals(base, rng) if shared else self._own_arrivals(base, rng)
        powered = isinstance(self.stream.model.prior, Powered)
        rivals = open_rivals(room, cascades.decays, base, self.clock, self.pending) if powered else None
        order = np.argsort(reading)[: self.limit + 1]
        window, arrivals = tuple(self.clock.edges[[0, -1]]), (self.clock.when(reading[order]), user[order])
        excitation = self.pending * weights[self.carried]
        with_limit = first + self.limit
        finished = run_cascades(cascades, window, arrivals, excitation, with_limit, rng, rivals)

        new = slice(first, cascades.n_events)
        node, user, n_users = room.path[new, -1], room.user[new].copy(), len(self.stream.users)
        user[user >= n_users] = n_users + (
            np.arange(np.count_nonzero(user >= n_users))
            if shared
            else compact(user[user >= n_users] - n_users)
        )
        seating.vacate(room, cascades.cause[: new.stop])
        if self.has_features:
            leave_all(cascades.buffet, np.ascontiguousarray(node[cascades.cause[new] == EXOGENOUS]))
        pattern = np.searchsorted(self.nodes, node)
        is_new = room.customers[node] == 0
        pattern[is_new] = len(self.nodes) + np.unique(node[is_new], return_inverse=True)[1]
        return Continuation(
            room.time[new].copy(),
            user,
            pattern,
            cascades.cause[new] == EXOGENOUS,
            np.maximum(cascades.parent[new] - first, NO_PARENT),
            cascades.weights[node].sum(axis=1),
            finished,
        )

    def _own_arrivals(self, base: np.ndarray, rng: Generator) -> tuple[np.ndarray, ...]:
        """The clock readings and users of exogenous events, and the base rates, newcomers included."""
        stream, length, newcomers = self.stream, self.clock.readings[-1], self.stream.newcomers
        rate = rng.standard_gamma(newcomers.count) / (stream.exposure.end - newcomers.since)
        entries = np.sort(
            length * rng.random(min(rng.poisson(rate * length * newcomers.expected), self.limit))
        )
        presence = rng.random(len(base)) < self.presence if stream.leaving else self.presence
        # A newcomer goes on like a random known user did after their own first event.
        rates = np.append(base * presence, rng.choice(base * self.early_presence, len(entries)))
        start = np.append(np.zeros(len(base)), entries)
        stay = length - start
        if stream.leaving:
            stay = np.minimum(stay, rng.exponential(1.0 / stream.leaving, len(stay)))
        user = np.repeat(np.arange(len(rates)), np.minimum(rng.poisson(rates * stay), self.limit + 1))
        reading = start[user] + stay[user] * rng.random(len(user))
        return np.append(reading, entries), np.append(user, np.arange(len(base), len(rates))), rates

    def _shared_arrivals(self, base: np.ndarray, rng: Generator) -> tuple[np.ndarray, ...]:
        """The same when every event draws its user from common shares. One share stands for all newcomers."""
        stream, length, newcomers = self.stream, self.clock.readings[-1], self.stream.newcomers
        concentration = share_concentration(stream.model)
        even = np.isinf(concentration)
        shares = np.ones(len(stream.users)) if even else rng.standard_gamma(concentration + self.user_counts)
        escape = (
            rng.beta(newcomers.count, newcomers.events_by(len(stream)) - newcomers.count) * newcomers.expected
        )
        self.cascades.shares = np.cumsum(np.append((1.0 - escape) * shares / shares.sum(), escape))
        count = min(rng.poisson(base[0] * length), self.limit + 1)
        user = np.searchsorted(self.cascades.shares, rng.random(count) * self.cascades.shares[-1])
        return length * rng.random(count), user, base


def _still_excited(stream: Stream, pattern: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An event for each pattern and channel that has kernel mass left, and [carrier, decay] that mass."""
    recent = stream.time >= stream.end + np.log(_NEGLIGIBLE) / stream.decays.min()
    live = np.flatnonzero(recent & (stream.sequence == len(stream.closes) - 1))
    keys = stream.channel[live].astype(np.int64) * (pattern.max() + 1) + pattern[live]
    _, first, group = np.unique(keys, return_index=True, return_inverse=True)
    pending = np.zeros((len(first), len(stream.decays)))
    np.add.at(pending, group, np.exp(-np.outer(stream.end - stream.time[live], stream.decays)))
    return live[first], pending
