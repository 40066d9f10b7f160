"""The pairs' rates given one history of patterns.

The prior's seats and the patterns' receivers are held as they stand at the end of the window, and one
row of weights stands for all the patterns that are yet to open.
"""

import numpy as np

from bnphawkes.core.compiled import Generator
from bnphawkes.interactions.contacts import Contacts
from bnphawkes.interactions.rates import PairRates, gamma_posterior
from bnphawkes.models.history import History, compact
from bnphawkes.models.stream import Stream
from bnphawkes.posterior.rates import RatePosterior
from bnphawkes.priors import seating


class PatternRates(PairRates):
    def __init__(self, stream: Stream, receiver: np.ndarray, history: History, rng: Generator | None) -> None:
        posterior, n_nodes = RatePosterior(stream, history), len(stream.users)
        values, self.pattern = posterior.values, posterior.pattern
        means = np.array([values[f"weight_mean_{decay}"] for decay in range(len(stream.decays))])
        count, exposure = (np.pad(table, ((0, 1), (0, 0))) for table in posterior.kernel)
        weights = gamma_posterior(values["weight_shape"], means, count, exposure, rng)
        super().__init__(n_nodes, stream.decays[: len(means) // 2], weights)

        settings = [values[name] for name in stream.model.prior.hyperparameters]
        self.rows, shares = _next_patterns(stream, history, settings)
        base = gamma_posterior(
            values["base_shape"], values["base_mean"], posterior.exogenous, posterior.exposure, rng
        )
        self.sending = shares * base  # [option, sender]
        self.receiving = np.full(shares.shape, values["receiver_smoothing"])  # [option, receiver]
        drew = (history.cause == seating.EXOGENOUS) & np.isin(self.pattern, self.rows)
        np.add.at(self.receiving, (np.searchsorted(self.rows, self.pattern[drew]), receiver[drew]), 1.0)
        self.receiving /= self.receiving.sum(axis=1, keepdims=True)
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


def _next_patterns(stream: Stream, history: History, settings: list[float]) -> tuple[np.ndarray, np.ndarray]:
    """The compact patterns on offer, then one for a new pattern, and [option, sender] their probabilities."""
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
    return np.append(np.arange(len(leaves)), len(np.unique(path[:, -1]))), shares
