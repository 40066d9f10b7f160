"""An interaction model joined to its events: what the Pyro program and the sampler both start from."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy.sparse import coo_array

from bnphawkes.core import Events, InputError
from bnphawkes.core.laws import Fixed, Gamma, Law, LogNormal
from bnphawkes.interactions.contacts import Contacts, first_contacts
from bnphawkes.interactions.links import Links
from bnphawkes.interactions.spillover import spillover_traces
from bnphawkes.marks.items import Items, encode, marks_for
from bnphawkes.models.stream import base_laws, shape_and_mean, weight_laws
from bnphawkes.models.time_scales import MAX_DECAYS
from bnphawkes.priors.room import Room

if TYPE_CHECKING:
    from bnphawkes.interactions.model import InteractionHawkes

NO_MARKS = "membership='node' does not model marks; use membership='event', or marks=NoMarks()."
FASTEST_QUANTILE = 0.01
STEP = 3.0
# Learned, these shapes shrink until many small blocks each describe a single pair, which predicts worse.
BASE_SHAPE, WEIGHT_SHAPE = Fixed(1.0), Fixed(3.0)


@dataclass(frozen=True)
class Network:
    model: "InteractionHawkes"
    contacts: Contacts
    decays: np.ndarray
    # activity_shape, base_shape, weight_shape, each cause's mean, then any spillover
    rate_laws: dict[str, Law]
    items: Items | None = None  # under membership by event, whose `rate_laws` are those of a `Stream`

    @property
    def hyperparameters(self) -> dict[str, Law]:
        """Every hyperparameter's law: the rates', then the prior's."""
        own = self.model.prior.hyperparameters
        if clashes := own.keys() & self.rate_laws.keys():
            raise InputError(f"Two settings of the model are named {min(clashes)!r}; rename yours.")
        return self.rate_laws | own

    @property
    def n_causes(self) -> int:
        return 1 + (1 + self.contacts.directed) * len(self.decays)

    def gamma_priors(self, hyperparameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """[cause] the shape and the mean of a block's base rate and kernel weights."""
        shapes = np.repeat(hyperparameters[1:3], [1, self.n_causes - 1])
        return shapes, hyperparameters[3 : 3 + self.n_causes]

    def spillover(self, hyperparameters: np.ndarray) -> np.ndarray:
        """[decay] its weights, or none. They are causes too, numbered after those that blocks have."""
        return hyperparameters[3 + self.n_causes : len(self.rate_laws)]

    @property
    def spillover_decays(self) -> np.ndarray:
        return self.decays if "spillover_0" in self.rate_laws else self.decays[:0]

    @cached_property
    def spillover_traces(self) -> np.ndarray:
        return spillover_traces(self.contacts, self.links, self.spillover_decays)

    def kernel_masses(self, decays: np.ndarray) -> np.ndarray:
        """[decay, event] the share of a kernel that falls inside the window."""
        return -np.expm1(-np.outer(decays, self.contacts.closes[self.contacts.sequence] - self.contacts.time))

    @cached_property
    def links(self) -> Links:
        return Links.of(self.contacts)

    @cached_property
    def traces(self) -> np.ndarray:
        return self.links.traces(self.contacts, self.decays)

    @cached_property
    def exposure(self) -> np.ndarray:
        """[arc, cause] the kernel mass that fell inside the window."""
        return self.links.spread(self.kernel_masses(self.decays))

    def ready(self) -> "Network":
        """Itself, with the tables that chains share worked out before their threads start."""
        _ = self.traces, self.exposure, self.spillover_traces
        return self

    def tally(self, group: np.ndarray, n_groups: int, cause: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """[group, cause] counts and kernel exposures, given each arc's group and each event's cause."""
        cells = group[self.links.arc] * self.n_causes + cause[self.links.event] + 1
        count = np.bincount(
            cells[cause[self.links.event] + 1 < self.n_causes], minlength=n_groups * self.n_causes
        ).reshape(n_groups, -1)
        member = coo_array((np.ones(len(group)), (group, np.arange(len(group)))), (n_groups, len(group)))
        return count, member @ self.exposure

    def open_room(self) -> Room:
        """Each node is a customer and a user of its own, who arrives at its first event."""
        contacts, n_nodes = self.contacts, len(self.contacts.nodes)
        arrival = np.full(n_nodes, contacts.end)
        for ends in (contacts.sender, contacts.receiver):
            np.minimum.at(arrival, ends, contacts.time)
        return self.model.prior.open_room(np.arange(n_nodes), arrival, n_nodes)


@dataclass(frozen=True)
class Draw:
    """One value of all that is not integrated out. It may cover only the first events and nodes."""

    cause: np.ndarray  # [event] EXOGENOUS, or the kernel component that triggered it
    path: np.ndarray  # [node, level] its community is the last; labels are positive, and serve one level
    activity: np.ndarray  # [node] θ
    hyperparameters: np.ndarray  # in the order of `Network.hyperparameters`

    @property
    def pattern(self) -> np.ndarray:
        return self.path[:, -1]


def prepare_network(model: "InteractionHawkes", events: Events, seed: int | None) -> Network:
    contacts = first_contacts(events, np.random.default_rng(seed))
    marks = marks_for(events) if model.marks is None else model.marks
    links, n_nodes = Links.of(contacts), len(contacts.nodes)
    decays = pair_decays(model, contacts, links)
    weights = weight_laws(model.kernel.weight, links.sides * len(decays))
    if model.membership == "event":
        if not contacts.directed:
            raise InputError(
                "membership='event' needs a sender for each event, so it cannot fit undirected ones."
            )
        laws = base_laws(model.base_rate, 2 * len(links.ends) / (n_nodes * contacts.end), 1) | weights
        items = encode(marks, events.take(contacts.order), np.arange(len(contacts)))
        return Network(model, contacts, decays, laws, items)
    if marks.parts:
        raise InputError(NO_MARKS)
    laws = _node_laws(model, contacts, links, weights) | _spillover_laws(model, len(decays))
    return Network(model, contacts, decays, laws)


def _node_laws(
    model: "InteractionHawkes", contacts: Contacts, links: Links, weights: dict[str, Law]
) -> dict[str, Law]:
    n_pairs = math.comb(len(contacts.nodes), 2) * links.sides
    first_contact_rate = len(links.ends) / (n_pairs * contacts.end)
    base: tuple[Law, ...] = BASE_SHAPE, LogNormal(math.log(first_contact_rate), 1.5)
    if model.base_rate is not None:
        base = tuple(map(Fixed, shape_and_mean(model.base_rate)))
    if model.kernel.weight is None:
        weights["weight_shape"] = WEIGHT_SHAPE
    shapes = {
        "activity_shape": model.activity_law,
        "base_shape": base[0],
        "weight_shape": weights["weight_shape"],
    }
    return shapes | {"base_mean": base[1]} | weights


def _spillover_laws(model: "InteractionHawkes", n_decays: int) -> dict[str, Law]:
    law = model.spillover or (Fixed(0.0) if model.kernel.weight else Gamma(0.5, 4.0 * n_decays))
    return {} if law == Fixed(0.0) else {f"spillover_{decay}": law for decay in range(n_decays)}


def pair_decays(model: "InteractionHawkes", contacts: Contacts, links: Links) -> np.ndarray:
    """Those given, or a log grid from the smallest gaps within a pair up to the window's length.

    The slow end is how the model remembers that two nodes know each other.
    """
    if model.kernel.decays is not None:
        return np.array(model.kernel.decays)
    gaps = np.diff(contacts.time[links.event])[np.diff(links.arc // links.sides) == 0]
    window = float(np.diff(contacts.closes, prepend=0.0).max())
    shortest = np.quantile(gaps[gaps > 0], FASTEST_QUANTILE) if gaps.any() else window
    fastest = min(max(shortest, contacts.resolution), window)
    return 1.0 / np.geomspace(fastest, window, min(1 + round(math.log(window / fastest, STEP)), MAX_DECAYS))
