"""The draws of an interaction fit, and the communities that they vote for."""

from abc import abstractmethod
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bnphawkes.core import Events, InputError
from bnphawkes.core.compiled import Generator
from bnphawkes.core.display import counted
from bnphawkes.inference.schedule import Options
from bnphawkes.interactions import hierarchy
from bnphawkes.interactions.contacts import Contacts
from bnphawkes.interactions.model import InteractionHawkes
from bnphawkes.interactions.network import Network
from bnphawkes.interactions.rates import PairRates
from bnphawkes.interactions.tables import block_table, to_graph
from bnphawkes.models.history import compact
from bnphawkes.posterior.consensus import by_size
from bnphawkes.posterior.naming import Naming
from bnphawkes.posterior.sampled import Sampled
from bnphawkes.priors.seating import EXOGENOUS

if TYPE_CHECKING:
    import networkx as nx


class Communities(Sampled):
    """Draws of the hidden communities, and summaries of them. Each membership fills in the abstract part."""

    def __init__(self, events: Events, network: Network, options: Options, runs: list[Any]) -> None:
        self.events, self.network, self.options, self.runs = events, network, options, runs
        self.earlier_naming: Naming | None = None

    @property
    @abstractmethod
    def paths(self) -> np.ndarray:
        """[node, level of the prior] by the draws' vote."""

    @abstractmethod
    def votes(self) -> tuple[np.ndarray, np.ndarray]:
        """A node and a label like those of `paths[:, -1]`, for each unit of membership."""

    @abstractmethod
    def rates(self, draw: Any, rng: Generator | None = None) -> PairRates:
        """The rates given a draw: drawn too, or without `rng` at their means."""

    @property
    def model(self) -> InteractionHawkes:
        return self.network.model

    @property
    def contacts(self) -> Contacts:
        return self.network.contacts

    @property
    def nodes(self) -> pd.Index:
        return pd.Index(self.contacts.nodes, name="node")

    def _paths_to(self, leaves: np.ndarray) -> np.ndarray:
        """[leaf, level] in the reference's tree."""
        labels, member = np.unique(self.reference.pattern, return_index=True)
        return self.reference.path[member[np.searchsorted(labels, leaves)]]

    @property
    def set_aside(self) -> np.ndarray:
        """The rows that say nothing of who contacts whom: self-loops, and those that lack a name."""
        return np.setdiff1d(np.arange(len(self.events)), self.contacts.order)

    @cached_property
    def _dendrogram(self) -> np.ndarray:
        return hierarchy.dendrogram(self.paths[:, -1], self.network.links.ends)

    def _labels_at(self, level: int) -> np.ndarray:
        if self.paths.shape[1] > 1:
            return self.paths[:, level - 1]
        return self._dendrogram[level - 1][compact(self.paths[:, -1])]

    @cached_property
    def levels(self) -> pd.DataFrame:
        """A row for each level, from the top: how many `communities` it has, and their `modularity`.

        These are a nested prior's own levels. Under a flat prior, level k merges its blocks down to k.
        """
        depth, ends = self.paths.shape[1], self.network.links.ends
        index = pd.RangeIndex(1, 1 + (depth if depth > 1 else len(self._dendrogram)), name="level")
        rows = [(len(np.unique(own)), hierarchy.modularity(own, ends)) for own in map(self._labels_at, index)]
        return pd.DataFrame(rows, index, ["communities", "modularity"])

    @property
    def level(self) -> int:
        """The level of `communities`: the most modular, or the finest if no modularity reaches 0.3."""
        return hierarchy.level_to_show(self.levels["modularity"].to_numpy())

    @cached_property
    def naming(self) -> Naming:
        groups = by_size(self._labels_at(self.level))
        return self.earlier_naming.followed_by(groups) if self.earlier_naming else Naming.first(groups)

    @property
    def communities(self) -> pd.Series:
        """Each node's community. A fit numbers them from the largest, and updates keep the numbers."""
        return self.communities_at(None)

    def communities_at(self, level: int | None) -> pd.Series:
        """Each node's community at one of `levels`. Level -1 is the finest, which the model itself uses."""
        finest = len(self.levels)
        if level is not None and not (isinstance(level, Integral) and (1 <= level <= finest or level == -1)):
            raise InputError(f"level must be from 1 to {finest}, or -1 for the finest, not {level!r}.")
        level = finest if level == -1 else level or self.level
        labels = self.naming.labels if level == self.level else by_size(self._labels_at(level))
        return pd.Series(labels, self.nodes, name="community", copy=True)

    def _community_of(self, n_labels: int, level: int | None) -> np.ndarray:
        """[label of the finest level] its community; -1 for a pattern that is no node's main one."""
        community = np.full(n_labels, -1)
        community[self.paths[:, -1]] = self.communities_at(level)
        return community

    def shares(self, level: int | None = None) -> pd.Series:
        """Each (node, community)'s share of the draws, or under membership by event, of the node's events."""
        (node, block), blocks = self.votes(), self.paths[:, -1]
        community = self._community_of(max(block.max(), blocks.max()) + 1, level)
        counts = pd.DataFrame({"node": node, "community": community[block]}).groupby("node")["community"]
        shares = counts.value_counts(normalize=True).rename("share")
        return shares.rename(index=dict(enumerate(self.contacts.nodes)), level="node")

    def main_shares(self, level: int | None = None) -> pd.Series:
        """Each node's share in its own community."""
        own = list(self.communities_at(level).items())
        return self.shares(level).reindex(own, fill_value=0.0).droplevel("community")

    def block_rates(self, level: int | None = None) -> pd.DataFrame:
        """A row for each two communities in contact, with intervals.

        `base_rate` is the exogenous events per unit of time of an average pair. `repetition` is how many
        more events from sender to receiver one such event triggers, and `reciprocity` how many replies.
        """
        return block_table(self, self.communities_at(level).to_numpy())

    def to_networkx(self, level: int | None = None) -> "nx.Graph":
        """Nodes with their `community` and its `share`, and edges whose `weight` counts their events."""
        return to_graph(self, level)

    @cached_property
    def p_exogenous(self) -> np.ndarray:
        """The probability that no earlier event triggered each row; NaN for those set aside."""
        rows = np.full(len(self.events), np.nan)
        rows[self.contacts.order] = np.mean([draw.cause == EXOGENOUS for draw in self.draws], axis=0)
        return rows

    def __repr__(self) -> str:
        sizes, aside = self.communities.value_counts(), len(self.set_aside)
        return (
            f"Communities under {self.model.prior!r}: {len(sizes):,} at level {self.level} of "
            f"{len(self.levels)}, among {len(self.nodes):,} nodes and {counted(len(self.contacts), 'event')}"
            + (f", with {counted(aside, 'row')} set aside as self-loops or unnamed" if aside else "")
            + f"\nSizes: {', '.join(map(str, sizes.head(20)))}{', ...' * (len(sizes) > 20)}"
        )
