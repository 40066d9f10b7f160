"""Exact posteriors of tiny streams when each node has one community, by listing every latent history.

Like `oracle`, this imports nothing from the package. It visits every pair of nodes, silent ones too.
"""

import itertools
import math
from collections import defaultdict
from dataclasses import dataclass
from functools import cache

import numpy as np
from oracle import EXOGENOUS, Guest, poisson_gamma
from scipy.special import roots_genlaguerre


@dataclass(frozen=True, eq=False)
class PairWorld:
    events: tuple  # (time, sender, receiver) in order, the nodes numbered as they appear
    end: float
    decays: tuple
    weight: tuple | float
    base_rate: tuple | float
    prior: object
    depth: int = 1
    directed: bool = True
    activity_shape: float = math.inf
    spillover: float = 0.0

    @property
    def n_nodes(self):
        return 1 + max(max(event[1:]) for event in self.events)

    @property
    def n_components(self):
        return len(self.decays) * (1 + self.directed)


def partitions(world, past=()):
    if len(past) == world.n_nodes:
        yield past
        return
    own = tuple(len(past) * world.depth + level + 1 for level in range(world.depth))
    for path in sorted({own} | {p[:n] + own[n:] for p in past for n in range(1, world.depth + 1)}):
        yield from partitions(world, (*past, path))


def seating_probability(world, paths):
    restaurants = defaultdict(list)
    for node, path in enumerate(paths):
        arrival = min(time for time, *ends in world.events if node in ends)
        for level in range(world.depth):
            restaurants[path[:level]].append(Guest(node, arrival, path[level], 0))
    return math.prod(map(world.prior, restaurants.values()))


def block(world, paths, sender, receiver):
    parted = [pair for pair in zip(paths[sender], paths[receiver], strict=True) if pair[0] != pair[1]]
    pair = parted[0] if parted else (paths[sender][-1],) * 2
    return pair if world.directed else tuple(sorted(pair))


def sources(world, sender, receiver, component):
    """The times of the events that excite a pair through a component, and its decay."""
    kind, decay = divmod(component, len(world.decays))
    ways = [(sender, receiver), (receiver, sender)]
    ways = ways[kind : kind + 1] if world.directed else ways
    return [time for time, *ends in world.events if tuple(ends) in ways], world.decays[decay]


def kernel(times, decay, now):
    return sum(decay * math.exp(-decay * (now - time)) for time in times if time < now)


def kernel_mass(world, times, decay):
    return sum(1 - math.exp(-decay * (world.end - time)) for time in times)


def spilled(world, now, sender, receiver, decay):
    total = 0.0
    for node, other in [(sender, receiver), (receiver, sender)][: 2 - world.directed]:
        earlier = [ends for time, *ends in world.events if time < now and node in ends]
        sent = [time for time, *ends in world.events if node in ends[: 2 - world.directed]]
        total += kernel(sent, decay, now) * sum(other in ends for ends in earlier) / max(len(earlier), 1)
    return world.spillover * total


@cache
def causes(world):
    """For each event, its possible causes, each with the factor that no rate of a block enters."""
    found = []
    for now, *ends in world.events:
        factors = [1.0, *(kernel(*sources(world, *ends, c), now) for c in range(world.n_components))]
        factors += [spilled(world, now, *ends, decay) for decay in world.decays]
        found.append({cause: factor for cause, factor in enumerate(factors, EXOGENOUS) if factor})
    return found


@cache
def block_exposures(world, paths):
    pairs, masses = defaultdict(list), defaultdict(float)
    for ends in (itertools.permutations if world.directed else itertools.combinations)(
        range(world.n_nodes), 2
    ):
        pairs[block(world, paths, *ends)].append(ends)
        for component in range(world.n_components):
            masses[block(world, paths, *ends), component] += kernel_mass(
                world, *sources(world, *ends, component)
            )
    return pairs, masses


def density(world, paths, cause, activity):
    """Of the events and their causes, given paths and [node, ...] activities."""
    times = [time for time, *_ in world.events]
    spilling = (2 - world.directed) * sum(kernel_mass(world, times, decay) for decay in world.decays)
    total, counts = math.exp(-world.spillover * spilling), defaultdict(int)
    for (_, sender, receiver), own, factors in zip(world.events, cause, causes(world), strict=True):
        counts[block(world, paths, sender, receiver), own] += 1
        total = total * factors[own] * (activity[sender] * activity[receiver] if own == EXOGENOUS else 1.0)
    pairs, masses = block_exposures(world, paths)
    for key, members in pairs.items():
        exposure = world.end * sum(activity[first] * activity[second] for first, second in members)
        total = total * poisson_gamma(counts[key, EXOGENOUS], exposure, world.base_rate)
    return total * math.prod(poisson_gamma(counts[key], mass, world.weight) for key, mass in masses.items())


def activity_grid(world, order=12):
    """[node, point] activities and [point] their masses, by Gauss-Laguerre quadrature."""
    if world.activity_shape == math.inf:
        return np.ones((world.n_nodes, 1)), np.ones(1)
    values, masses = roots_genlaguerre(order, world.activity_shape - 1)
    index = np.indices((order,) * world.n_nodes).reshape(world.n_nodes, -1)
    return values[index] / world.activity_shape, (masses / masses.sum())[index].prod(axis=0)


def features(paths, cause, activity):
    """Whether each two nodes share each level, whether each event is exogenous, and squashed activities."""
    shared = [
        a == b
        for first, second in itertools.combinations(paths, 2)
        for a, b in zip(first, second, strict=True)
    ]
    return [*shared, *(own == EXOGENOUS for own in cause), *(1 / (1 + activity))]


def solve(*nodes):
    """The log evidence, the mean `features`, and the mean setting. Nodes are as in `oracle.solve`."""
    evidence, sums, setting = 0.0, 0.0, 0.0
    for world, mass, value in nodes:
        activity, masses = activity_grid(world)
        for paths in partitions(world):
            prior = mass * seating_probability(world, paths)
            for cause in itertools.product(*causes(world)):
                joint = prior * masses * density(world, paths, cause, activity)
                total = joint.sum()
                squashed = (joint / (1 + activity)).sum(axis=1)
                sums = sums + np.append(total * np.array(features(paths, cause, np.zeros(0))), squashed)
                evidence, setting = evidence + total, setting + total * value
    return math.log(evidence), sums / evidence, setting / evidence
