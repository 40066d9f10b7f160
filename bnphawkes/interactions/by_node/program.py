"""The Hawkes infinite relational model as a Pyro program. It weighs every pair, so it is for small streams.

The sites, in order:

    learned hyperparameters, under their own names
    community_v      node v joins an open community, or opens a branch at 0, the root, or an inner one
    activity         [node] θ, unless all are equally active
    base_rate_k_l    for each block, unless fixed; communities are numbered from 1 as they open
    weights_k_l      [kernel component] likewise
    time_i           a factor: the density of event i's time
    pair_i           observed: sender × nodes + receiver, the lower index first if undirected
    cause_i          0 for the base rate, then each kernel component, then spillover at each decay
    survival         a factor: the silence after the last event
"""

import math

import numpy as np
import pandas as pd
import pyro
import pyro.distributions as dist
import torch

from bnphawkes.core.laws import Fixed
from bnphawkes.interactions.by_node.rates import Layout, block_rates
from bnphawkes.interactions.network import Draw, Network
from bnphawkes.models.sites import choice
from bnphawkes.priors import seating


class NodeProgram:
    def __init__(self, network: Network) -> None:
        self.network, self.contacts, self.n_nodes = network, network.contacts, len(network.contacts.nodes)
        ends = np.column_stack([self.contacts.sender, self.contacts.receiver])
        self.ends = ends if self.contacts.directed else np.sort(ends)
        every = np.ones((self.n_nodes, self.n_nodes), bool)
        self.is_pair = (
            every & ~np.eye(self.n_nodes, dtype=bool) if self.contacts.directed else np.triu(every, 1)
        )

    def __call__(self) -> Draw:
        laws = self.network.hyperparameters.items()
        values = np.array(
            [
                law.value if isinstance(law, Fixed) else float(pyro.sample(name, law.to_pyro()))
                for name, law in laws
            ]
        )
        path = self.seat_nodes(values[len(self.network.rate_laws) :])
        activity = _gamma("activity", values[0], np.ones(self.n_nodes))
        rates = self.pair_rates(Layout(path, activity, self.contacts.directed), values)

        causes, spent, spillover = [], 0.0, self.network.spillover(values)
        for event, time in enumerate(self.contacts.time):
            intensity, mass = self.seen_from(event, time, rates, spillover)
            pyro.factor(f"time_{event}", intensity.sum().log() - (mass - spent))
            pair = torch.tensor(self.ends[event] @ [self.n_nodes, 1])
            pyro.sample(f"pair_{event}", choice(intensity.sum(-1).ravel().log()), obs=pair)
            causes.append(int(pyro.sample(f"cause_{event}", choice(intensity.flatten(0, 1)[pair].log()))) - 1)
            spent = mass
        pyro.factor(
            "survival",
            torch.tensor(
                np.float64(spent) - self.seen_from(len(causes), self.contacts.end, rates, spillover)[1]
            ),
        )
        return Draw(np.array(causes, np.int8), path, activity, values)

    def seat_nodes(self, settings: np.ndarray) -> np.ndarray:
        room = self.network.open_room()
        room.settings[:] = settings.reshape(room.settings.shape)
        places, probabilities = np.zeros(len(room.customers), np.int32), np.zeros(len(room.customers))
        for node in range(self.n_nodes):
            count = seating.list_destinations(room, node, places, probabilities)
            weights = torch.from_numpy(np.bincount(places[:count], probabilities[:count]))
            seating.trace_path(
                room, int(pyro.sample(f"community_{node}", choice(weights.log()))), room.path[node]
            )
            seating.seat(room, node)
        return room.path.copy()

    def pair_rates(self, layout: Layout, values: np.ndarray) -> np.ndarray:
        """[sender, receiver, cause] θ_i θ_j ρ_kl, and then the block's kernel weights."""
        shapes, means = self.network.gamma_priors(values)
        table = np.zeros((layout.width**2, len(means)))
        for block, name in _blocks(layout).items():
            table[block, :1] = _gamma(f"base_rate_{name}", shapes[0], means[:1])
            table[block, 1:] = _gamma(f"weights_{name}", shapes[1], means[1:])
        rates = table[layout.block(*np.indices(self.is_pair.shape))] * self.is_pair[..., None]
        rates[..., 0] *= np.outer(layout.activity, layout.activity)
        return rates

    def seen_from(
        self, n_events: int, time: float, rates: np.ndarray, spillover: np.ndarray
    ) -> tuple[torch.Tensor, float]:
        """[sender, receiver, cause] intensities given the first events, and their whole integral so far."""
        contacts, decays = self.contacts, self.network.decays
        sequence, lag = contacts.sequence[:n_events], time - contacts.time[:n_events]
        is_live = (lag > 0) & (sequence == contacts.sequence[min(n_events, len(contacts) - 1)])
        left = np.exp(
            -np.outer(np.minimum(lag, contacts.closes[sequence] - contacts.time[:n_events]), decays)
        )
        own = np.zeros((2, self.n_nodes, self.n_nodes, len(decays)))
        for table, values in zip(own, (is_live[:, None] * decays * left, 1.0 - left), strict=True):
            np.add.at(table, tuple(self.ends[:n_events].T), values)
        base = np.ones(own[..., :1].shape) * np.reshape([1.0, time], (2, 1, 1, 1))
        intensity, mass = rates * np.concatenate(
            [base, own, own.swapaxes(1, 2)][: 2 + contacts.directed], axis=-1
        )

        met = np.zeros(self.is_pair.shape)
        np.add.at(met, tuple(self.ends[:n_events].T), is_live)
        partners = (met + met.T) / np.maximum((met + met.T).sum(axis=1, keepdims=True), 1.0)
        sent = (own if contacts.directed else own + own.swapaxes(1, 2)).sum(axis=2)[
            ..., : len(spillover)
        ] * spillover
        spilled = partners[..., None] * sent[0, :, None]
        spilled = (
            spilled if contacts.directed else (spilled + spilled.swapaxes(0, 1)) * self.is_pair[..., None]
        )
        return torch.from_numpy(np.concatenate([intensity, spilled], axis=-1)), mass.sum() + sent[1].sum()

    def sites(self, draw: Draw, seed: int | None = 0) -> dict[str, torch.Tensor]:
        """Every latent site's value in a draw, for `poutine.condition`. The rates are drawn given it."""
        path = pd.factorize(draw.path.ravel())[0].reshape(draw.path.shape) + 1
        numbered = Draw(draw.cause, path, draw.activity, draw.hyperparameters)
        rates = block_rates(self.network, numbered, np.random.default_rng(seed))
        values = dict(zip(self.network.hyperparameters, draw.hyperparameters, strict=True)) | {
            "activity": draw.activity
        }
        for node, labels in enumerate(path):
            values[f"community_{node}"] = labels[labels <= path[:node].max(initial=0)].max(initial=0)
        for block, name in _blocks(rates.layout).items():
            values[f"base_rate_{name}"], values[f"weights_{name}"] = np.split(rates.table[block], [1])
        values |= {f"cause_{event}": int(cause) + 1 for event, cause in enumerate(draw.cause)}
        return {name: torch.tensor(value) for name, value in values.items()}


def _blocks(layout: Layout) -> dict[int, str]:
    return {int(b): f"{b // layout.width + 1}_{b % layout.width + 1}" for b in np.flatnonzero(layout.pairs)}


def _gamma(name: str, shape: float, mean: np.ndarray) -> np.ndarray:
    """A site with a Gamma law. An infinite shape fixes it at its mean, and then there is no site."""
    if shape == math.inf:
        return mean
    return pyro.sample(
        name, dist.Gamma(torch.tensor(shape), torch.from_numpy(shape / mean)).to_event(1)
    ).numpy()
