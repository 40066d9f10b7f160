"""Contacts grouped by pair, with all about their timing that no latent variable changes.

A link joins two nodes that have been in contact. It has an arc for each direction, or a single arc if
the events are undirected. An event's possible causes are the columns of every table here: first the base
rate, then repetition at each decay, then, if directed, reciprocation at each decay.
"""

from dataclasses import dataclass

import numpy as np

from bnphawkes.core.compiled import compiled
from bnphawkes.interactions.contacts import Contacts

BASE = 0


def link_keys(sender: np.ndarray, receiver: np.ndarray, *, n_nodes: int) -> np.ndarray:
    """One number for each unordered pair."""
    return np.maximum(sender, receiver).astype(np.int64) * n_nodes + np.minimum(sender, receiver)


@dataclass(frozen=True)
class Links:
    """Links are sorted by their later node, so those among the first nodes come first."""

    ends: np.ndarray  # [link, (earlier node, later node)]
    sides: int  # arcs in a link: link × sides goes from its earlier node, and the next comes back
    event: np.ndarray  # [place] the events, by link and then by time
    arc: np.ndarray  # [place]

    @classmethod
    def of(cls, contacts: Contacts) -> "Links":
        sender, receiver, n_nodes = contacts.sender, contacts.receiver, len(contacts.nodes)
        key = link_keys(sender, receiver, n_nodes=n_nodes)
        event = np.argsort(key, kind="stable")
        opens = np.diff(key[event], prepend=-1) != 0
        sides = 1 + contacts.directed
        arc = (np.cumsum(opens) - 1) * sides + (sender > receiver)[event] * contacts.directed
        return cls(np.column_stack(np.divmod(key[event][opens], n_nodes)[::-1]), sides, event, arc)

    @property
    def arcs(self) -> np.ndarray:
        """[arc, (sender, receiver)]"""
        return np.stack([self.ends, self.ends[:, ::-1]][: self.sides], axis=1).reshape(-1, 2)

    def in_time_order(self, values: np.ndarray) -> np.ndarray:
        """[event] values that are given by place."""
        ordered = np.empty_like(values)
        ordered[self.event] = values
        return ordered

    def traces(self, contacts: Contacts, decays: np.ndarray) -> np.ndarray:
        """[place, cause] the intensity that each cause would have at a rate or weight of 1."""
        time, sequence = contacts.time[self.event], contacts.sequence[self.event]
        opens = (np.diff(self.arc // self.sides, prepend=-1) != 0) | (np.diff(sequence, prepend=-1) != 0)
        return trace(time, opens, self.arc % self.sides, decays, self.sides)

    def spread(self, masses: np.ndarray) -> np.ndarray:
        """[arc, cause] the [decay, event] masses of the events that excite each arc in that way."""
        n_arcs = len(self.ends) * self.sides
        table = np.zeros((n_arcs, 1 + self.sides * len(masses)))
        for decay, mass in enumerate(masses):
            for kind in range(self.sides):
                table[:, 1 + kind * len(masses) + decay] = np.bincount(
                    self.arc ^ kind, mass[self.event], n_arcs
                )
        return table


@compiled
def trace(
    time: np.ndarray, opens: np.ndarray, side: np.ndarray, decays: np.ndarray, sides: int
) -> np.ndarray:
    traces = np.ones((len(time), 1 + sides * len(decays)))
    level, tied = np.zeros((sides, len(decays))), np.zeros(sides)  # tied events wait for time to move on
    for place in range(len(time)):
        if opens[place] or time[place] > time[place - 1]:
            for decay in range(len(decays)):
                kept = 0.0 if opens[place] else np.exp(-decays[decay] * (time[place] - time[place - 1]))
                for source in range(sides):
                    left = (level[source, decay] + tied[source]) * kept
                    level[source, decay] = left if left > 1e-100 else 0.0  # subnormal numbers are slow
            for source in range(sides):
                tied[source] = 0.0
        for kind in range(sides):
            for decay in range(len(decays)):
                traces[place, 1 + kind * len(decays) + decay] = (
                    decays[decay] * level[side[place] ^ kind, decay]
                )
        tied[side[place]] += 1.0
    return traces
