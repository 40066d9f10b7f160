"""One value of all the rates, in a form that serves either membership, and running it forward."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from bnphawkes.core.compiled import Generator
from bnphawkes.interactions.branching import ROW, Acquaintances, Branched, run_forward
from bnphawkes.interactions.contacts import Contacts
from bnphawkes.models.simulation import arrival_times


class Kernels:
    """How events beget others. An event is a row of four numbers, as in `branching`."""

    def __init__(self, n_nodes: int, decays: np.ndarray, weights: np.ndarray, spillover: Any = ()) -> None:
        self.n_nodes, self.decays = n_nodes, decays
        self.weights = weights  # [row, repetition or reply × decay] the children that an event expects
        self.spillover = np.reshape(spillover, (-1, len(decays)))  # [end, decay] likewise; perhaps no rows

    def branch_out(
        self,
        time: np.ndarray,
        seeds: np.ndarray,
        known: Acquaintances,
        end: float,
        limit: int,
        rng: Generator,
    ) -> Branched:
        """The first `limit` events before `end`, among these seeds and their descendants."""
        order = np.argsort(time)
        kernels = self.decays, np.ascontiguousarray(self.weights), self.spillover.flatten()
        times, found = run_forward((time[order], seeds[order]), kernels, known, float(end), limit + 1, rng)
        return Branched(times[:limit], found[:limit, :-1], found[:limit, -1], len(times) <= limit)

    def from_seeds(
        self, time: np.ndarray, seeds: np.ndarray, end: float, limit: int, rng: Generator
    ) -> Branched:
        """The same, with no past."""
        return self.branch_out(time, seeds, Acquaintances.of(seeds[:0], self.n_nodes), end, limit, rng)


class PairRates(Kernels, ABC):
    total_base: float  # exogenous events per unit of time, over all pairs

    @abstractmethod
    def base(self, sender: np.ndarray, receiver: np.ndarray) -> np.ndarray:
        """The base rates of these pairs."""

    @abstractmethod
    def arrivals(self, count: int, rng: Generator) -> np.ndarray:
        """This many exogenous events."""

    @abstractmethod
    def past(self, contacts: Contacts) -> np.ndarray:
        """The fitted events."""

    def offspring(self, contacts: Contacts) -> np.ndarray:
        """[event, repetition or reply, decay]"""
        return self.weights[self.past(contacts)[:, ROW]].reshape(len(contacts), -1, len(self.decays))

    def from_rest(self, end: float, limit: int, rng: Generator) -> Branched:
        """The first `limit` events from time 0 to `end`."""
        time = arrival_times(self.total_base, end, limit + 1, rng)
        time = time[time <= end]
        return self.from_seeds(time, self.arrivals(len(time), rng), end, limit, rng)
