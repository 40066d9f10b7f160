"""The pairs' rates given one history of patterns.

The prior's seats and the patterns' receivers are held as they stand at the end of the window, and one
row of weights stands for all the patterns that are yet to open.
"""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from bnphawkes.core.compiled import Generator
from bnphawkes.interactions.contacts import Contacts
from bnphawkes.interactions.rates import PairRates
from bnphawkes.models.history import FeatureHistory, History, compact
from bnphawkes.models.stream import Stream
from bnphawkes.posterior.parameters import draw_rates
from bnphawkes.posterior.rates import RatePosterior
from bnphawkes.priors import seating
from bnphawkes.priors.features.buffet import draw_patterns, leave_all, padded_sets

_SAMPLED_SETS = 400


class PatternRates(PairRates):
    def __init__(self, stream: Stream, receiver: np.ndarray, history: History, rng: Generator | None) -> None:
        posterior, n_nodes = RatePosterior(stream, history), len(stream.users)
        values, self.pattern = posterior.values, posterior.pattern
        means = np.array([values[f"weight_mean_{decay}"] for decay in range(len(stream.decays))])
        count, exposure = (np.pad(table, ((0, 1), (0, 0))) for table in posterior.kernel)
        weights = draw_rates(values["weight_shape"], means, count, exposure, rng)
        super().__init__(n_nodes, stream.decays[: len(means) // 2], weights)

        settings = [values[name] for name in stream.model.prior.hyperparameters]
        smoothing = values["receiver_smoothing"]
        options = _next_sets if isinstance(history, FeatureHistory) else _next_patterns
        self.rows, shares, self.receiving = options(stream, history, settings, receiver, smoothing)
        base = draw_rates(
            values["base_shape"], values["base_mean"], posterior.exogenous, posterior.exposure, rng
        )
        self.sending = shares * base  # [option, sender]
        self.total_base = float((self.sending * (1.0 - self.receiving)).sum())

    def base(self, sender: np.ndarray, receiver: np.ndarray) -> np.ndarray:
        total = np.zeros(len(sender))
        for sending, receiving in zip(self.sending, self.receiving, strict=True):
            total += sending[sender] * receiving[receiver]
        return total

    def arrivals(self, count: int, rng: Generator) -> np.ndarray:
        sending, receiving = self.sending.cumsum(), self.receiving.cumsum()
        option, sender, receiver = np.zeros((3, count), np.int64)
        while len(again := np.flatnonzero(sender == receiver)):
            cells = np.searchsorted(sending, sending[-1] * rng.random(len(again)), "right")
            option[again], sender[again] = np.divmod(cells, self.n_nodes)
            receiver[again] = (
                np.searchsorted(receiving, option[again] + rng.random(len(again))) % self.n_nodes
            )
        return np.column_stack([sender, receiver, self.rows[option], self.rows[option]])

    def past(self, contacts: Contacts) -> np.ndarray:
        return np.column_stack([contacts.sender, contacts.receiver, self.pattern, self.pattern]).astype(
            np.int64
        )


class _Options(NamedTuple):
    """What the next exogenous event can choose."""

    rows: np.ndarray  # [option] its compact pattern, or one past them all for a new one
    shares: np.ndarray  # [option, sender]
    receiving: np.ndarray  # [option, receiver]


def _receiving(
    topic: np.ndarray, receiver: np.ndarray, shape: tuple[int, int], smoothing: float
) -> np.ndarray:
    """[topic, receiver] the mean shares, after these topics drew these receivers."""
    counts = np.full(shape, smoothing)
    np.add.at(counts, (topic, receiver), 1.0)
    return counts / counts.sum(axis=1, keepdims=True)


def _next_sets(
    stream: Stream, history: Any, settings: list[float], receiver: np.ndarray, smoothing: float
) -> _Options:
    """Sets are too many to list, so a sample stands for them. New features are no different from noise."""
    prior: Any = stream.model.prior
    buffet, n_nodes = prior.open_buffet(len(stream) + 1, np.array(settings, float)), len(stream.users)
    history.serve(buffet)
    known, rng, drawn = len(history.sets), np.random.default_rng(0), []
    for _ in range(_SAMPLED_SETS):
        pattern = draw_patterns(buffet, 1, rng)
        features = padded_sets(buffet, pattern)[0]
        leave_all(buffet, pattern)
        drawn.append(
            (min(int(pattern[0]), known) - 1, tuple(features * (buffet.takers[features] > 0)) or (0,))
        )
    options, counts = zip(*Counter(drawn).items(), strict=True)
    used = sorted({feature for _, features in options for feature in features})
    drew = (history.receiver_source > 0) & np.isin(history.receiver_source, used)
    topic = np.searchsorted(used, history.receiver_source[drew])
    by_feature = _receiving(topic, receiver[drew], (len(used), n_nodes), smoothing)
    return _Options(
        np.array([row for row, _ in options]),
        np.outer(counts, np.full(n_nodes, 1.0 / _SAMPLED_SETS)),
        np.array([by_feature[np.searchsorted(used, features)].mean(axis=0) for _, features in options]),
    )


def _next_patterns(
    stream: Stream, history: History, settings: list[float], receiver: np.ndarray, smoothing: float
) -> _Options:
    """The patterns on offer, then one for a new pattern."""
    n_events, n_nodes, path = len(stream), len(stream.users), compact(history.path) + 1
    users, times = (
        np.append(stream.user, np.arange(n_nodes)),
        np.append(stream.time, np.full(n_nodes, stream.end)),
    )
    room = stream.model.prior.open_room(users, times, n_nodes)
    room.settings.flat[:], room.path[:n_events] = settings, path
    if room.franchise:
        room.table[:n_events] = compact(history.table) + 1
    seating.replay(room, history.cause.astype(np.int8), False)
    leaves = np.zeros(0, int) if stream.model.prior.vanishes else np.unique(path[:, -1])
    option = np.full(len(room.customers), len(leaves))
    option[leaves] = np.arange(len(leaves))
    places, probabilities = np.zeros(len(option), np.int32), np.zeros(len(option))
    shares = np.zeros((len(leaves) + 1, n_nodes))
    for node in range(n_nodes):
        count = seating.list_destinations(room, n_events + node, places, probabilities)
        shares[:, node] = np.bincount(option[places[:count]], probabilities[:count], len(shares))
    drew = (history.cause == seating.EXOGENOUS) & (len(leaves) > 0)
    receiving = _receiving(option[path[drew, -1]], receiver[drew], shares.shape, smoothing)
    return _Options(np.append(np.arange(len(leaves)), len(np.unique(path[:, -1]))), shares, receiving)
