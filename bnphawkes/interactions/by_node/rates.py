"""The blocks' rates, which the sampler integrates out, given one of its draws."""

from functools import cached_property

import numpy as np

from bnphawkes.core.compiled import Generator
from bnphawkes.interactions.contacts import Contacts
from bnphawkes.interactions.links import BASE
from bnphawkes.interactions.network import Draw, Network
from bnphawkes.interactions.rates import PairRates
from bnphawkes.models.history import compact
from bnphawkes.posterior.parameters import draw_rates


class Layout:
    """Which block each pair of nodes falls in. A block is numbered sender × width + receiver."""

    def __init__(self, path: np.ndarray, activity: np.ndarray, directed: bool) -> None:
        self.path, self.activity, self.directed = compact(path).astype(np.int64), activity, directed
        self.width = int(self.path.max()) + 1

    def block(self, sender: np.ndarray, receiver: np.ndarray) -> np.ndarray:
        first, second = self.path[sender, -1], self.path[receiver, -1]
        for above in self.path.T[-2::-1]:
            parted = above[sender] != above[receiver]
            first, second = np.where(parted, above[sender], first), np.where(parted, above[receiver], second)
        if not self.directed:
            first, second = np.minimum(first, second), np.maximum(first, second)
        return first * self.width + second

    def _total(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.path.ravel(), np.repeat(values, self.path.shape[1]))

    @cached_property
    def pairs(self) -> np.ndarray:
        """[block] Σ θ_i θ_j over its pairs; zero for two communities that make no block."""
        parent, is_leaf = np.full(self.width, -1), np.bincount(self.path[:, -1], minlength=self.width) > 0
        parent[self.path[:, 1:]] = self.path[:, :-1]
        mass, several = self._total(self.activity), np.bincount(self.path.ravel()) > 1
        pairs = np.outer(mass, mass) * (parent[:, None] == parent)
        within = np.maximum(mass**2 - self._total(self.activity**2), 0.0) * is_leaf * several
        np.fill_diagonal(pairs, within if self.directed else within / 2)
        return (pairs if self.directed else np.triu(pairs)).ravel()

    @cached_property
    def _members(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The nodes by community, where each community starts, and shares that add up to 1 in each."""
        order = np.argsort(self.path.ravel(), kind="stable")
        nodes, labels = order // self.path.shape[1], self.path.ravel()[order]
        shares = np.cumsum(self.activity[nodes] / self._total(self.activity)[labels])
        return nodes, np.searchsorted(labels, np.arange(self.width + 1)), shares

    def any_member(self, label: np.ndarray, rng: Generator) -> np.ndarray:
        """A node of each of these communities, drawn by activity."""
        nodes, first, shares = self._members
        places = np.searchsorted(shares, label + rng.random(len(label)))
        return nodes[places.clip(first[label], first[label + 1] - 1)]


class BlockRates(PairRates):
    """`table` is [block, cause]: each block's base rate, and the weights by which its pairs are excited."""

    def __init__(self, layout: Layout, table: np.ndarray, decays: np.ndarray, spillover: np.ndarray) -> None:
        opposite = np.arange(len(table)).reshape(layout.width, -1).T.ravel()
        weights = np.hstack([table[:, 1 : 1 + len(decays)], table[opposite, 1 + len(decays) :]])
        super().__init__(len(layout.path), decays, weights, np.tile(spillover, 2 - layout.directed))
        self.layout, self.table, self.total_base = layout, table, float(table[:, BASE] @ layout.pairs)

    def base(self, sender: np.ndarray, receiver: np.ndarray) -> np.ndarray:
        activity = self.layout.activity
        return activity[sender] * activity[receiver] * self.table[self.layout.block(sender, receiver), BASE]

    def arrivals(self, count: int, rng: Generator) -> np.ndarray:
        shares = np.cumsum(self.table[:, BASE] * self.layout.pairs)
        labels = np.divmod(
            np.searchsorted(shares, rng.random(count) * shares[-1], "right"), self.layout.width
        )
        ends = np.zeros((2, count), np.int64)
        while len(again := np.flatnonzero(ends[0] == ends[1])):
            ends[:, again] = [self.layout.any_member(label[again], rng) for label in labels]
        return self._events(*ends)

    def past(self, contacts: Contacts) -> np.ndarray:
        return self._events(contacts.sender, contacts.receiver)

    def _events(self, sender: np.ndarray, receiver: np.ndarray) -> np.ndarray:
        block = self.layout.block
        return np.column_stack([sender, receiver, block(sender, receiver), block(receiver, sender)])


def block_statistics(network: Network, draw: Draw) -> tuple[Layout, np.ndarray, np.ndarray]:
    """The draw's layout, and [block, cause] counts and exposures."""
    layout = Layout(draw.path, draw.activity, network.contacts.directed)
    count, exposure = network.tally(layout.block(*network.links.arcs.T), layout.width**2, draw.cause)
    exposure[:, BASE] = network.contacts.end * layout.pairs
    return layout, count, exposure


def block_rates(network: Network, draw: Draw, rng: Generator | None = None) -> BlockRates:
    """Rates drawn from their posteriors, or without `rng` their means."""
    layout, count, exposure = block_statistics(network, draw)
    table = draw_rates(*network.gamma_priors(draw.hyperparameters), count, exposure, rng)
    return BlockRates(layout, table, network.decays, network.spillover(draw.hyperparameters))
