"""The powered process's posterior on a tiny stream: every partition, with quadrature over the rates.

Nothing here imports the package, and the density is the model's own, with no conjugacy.
"""

import itertools
from typing import NamedTuple

import numpy as np
import oracle
from scipy.special import gammaincinv
from scipy.stats import qmc

RETIRED = 1e-6


class Exact(NamedTuple):
    log_evidence: float
    coclustering: np.ndarray  # [1, event, event]
    p_exogenous: np.ndarray
    means: dict  # of the first event's base rate and weight, and of each learned setting


def partitions(world):
    """Each event's pattern, named after the event that opened it."""
    earlier = [
        [i for i in range(k) if oracle.excites(world, i, k, 0)] + [k] for k in range(len(world.events))
    ]
    return [z for z in itertools.product(*earlier) if all(z[opener] == opener for opener in z)]


def density(world, z, base, weights, power):
    """[node] of the times, users and patterns, given [account, node] and [opener, decay, node] rates."""
    ((start, end),), events, decays = world.windows, world.events, np.array(world.decays)
    users = sorted({event.user for event in events})
    total = np.exp(-base.sum(axis=0) * (end - start))
    for k, event in enumerate(events):
        intensities = {k: base[0 if world.shared else users.index(event.user)]}
        for pattern in set(z[:k]):
            lags = [
                event.time - events[i].time
                for i in range(k)
                if z[i] == pattern and oracle.excites(world, i, k, 0)
            ]
            traces = np.exp(-np.outer(decays, lags)).sum(axis=1)
            if traces.max() >= RETIRED:
                intensities[pattern] = (decays * traces) @ weights[pattern]
        if z[k] not in intensities:
            return 0.0 * total
        powered = {pattern: value**power for pattern, value in intensities.items()}
        total = total * sum(intensities.values()) * powered[z[k]] / sum(powered.values())
        total = total * np.exp(np.expm1(-decays * (end - event.time)) @ weights[z[k]])
    return total


def solve(world, settings):
    """`settings` are named as in a fit. Each is a number, or a Gamma prior by (shape, rate)."""
    n, n_decays = len(world.events), len(world.decays)
    n_accounts = 1 if world.shared else len({event.user for event in world.events})
    learned = [name for name, value in settings.items() if isinstance(value, tuple)]
    fixed = not learned and settings["base_shape"] == settings["weight_shape"] == np.inf
    nodes = iter(qmc.Sobol(len(learned) + n_accounts + n * n_decays, seed=0).random(1 if fixed else 2**14).T)

    def gamma(shape, mean):
        quantiles = next(nodes)
        return mean * (
            np.ones_like(quantiles) if np.all(shape == np.inf) else gammaincinv(shape, quantiles) / shape
        )

    values = settings | {name: gamma(settings[name][0], np.divide(*settings[name])) for name in learned}
    base = np.array([gamma(values["base_shape"], values["base_mean"]) for _ in range(n_accounts)])
    weights = np.array(
        [
            [gamma(values["weight_shape"], values[f"weight_mean_{j}"]) for j in range(n_decays)]
            for _ in range(n)
        ]
    )
    labels = np.array(partitions(world))
    marks = [oracle.mark_marginal(world, tuple((pattern,) for pattern in z)) for z in labels.tolist()]
    joint = np.array(
        [
            m * density(world, z, base, weights, values["power"])
            for m, z in zip(marks, labels.tolist(), strict=True)
        ]
    )
    shares, by_node = joint.sum(axis=1) / joint.sum(), joint.sum(axis=0) / joint.sum()
    watched = {"base_rate": base[0], "weight": weights[0, -1]} | {name: values[name] for name in learned}
    return Exact(
        log_evidence=np.log(joint.sum(axis=0).mean()),
        coclustering=np.einsum("h,hik->ik", shares, labels[:, :, None] == labels[:, None, :])[None],
        p_exogenous=shares @ (labels == np.arange(n)),
        means={name: by_node @ (value / (1.0 + value)) for name, value in watched.items()},
    )
