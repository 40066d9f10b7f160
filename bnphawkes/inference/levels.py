"""Under a nested prior, which topic on its event's path each item came from."""

import math

import numpy as np

from bnphawkes.core.compiled import Generator, compiled, inlined, inner, pick
from bnphawkes.inference.choices import list_choices
from bnphawkes.inference.likelihood import weigh_levels
from bnphawkes.inference.particles import log_sum_exp
from bnphawkes.inference.rates import empty_bundle
from bnphawkes.inference.topics import shift_item
from bnphawkes.inference.workspace import Workspace
from bnphawkes.priors.room import ROOT

_NEGLIGIBLE = 12.0  # nats below the best choice


@inner
def topics_above(space: Workspace, node: int) -> np.ndarray:
    """The path to a node, padded with the root, which stands for a new topic."""
    for level in range(len(space.path)):
        space.path[level] = ROOT
    while node != ROOT:
        space.path[space.room.level[node] - 1] = node
        node = space.room.parent[node]
    return space.path


@inner
def log_mixture(space: Workspace, event: int, path: np.ndarray) -> float:
    """The log likelihood of an uncounted event's items, each taken alone and summed over levels."""
    total = 0.0
    for item in range(space.topics.start[event], space.topics.start[event + 1]):
        total += weigh_levels(space.topics, event, item, path, space.by_level)
    return total


@inlined
def propose_levels(space: Workspace, event: int, rng: Generator) -> float:
    """Draw a new event's levels for all particles to share. Returns minus their log probability.

    The proposal picks one of the live particle's choices, then each item's level given that path.
    """
    topics, depth = space.topics, space.room.depth
    items = range(topics.start[event], topics.start[event + 1])
    if depth == 1 or len(items) == 0:
        return 0.0
    empty_bundle(space.rates)
    list_choices(space, event)
    nodes, weights = space.choice_node, space.choice_weight[: space.n_choices]
    best = -math.inf
    for choice in range(len(weights)):
        weights[choice] = math.log(weights[choice]) + log_mixture(
            space, event, topics_above(space, nodes[choice])
        )
        best = max(best, weights[choice])
    total = 0.0
    for choice in range(len(weights)):
        weights[choice] = math.exp(weights[choice] - best) if weights[choice] > best - _NEGLIGIBLE else 0.0
        total += weights[choice]

    path = topics_above(space, nodes[pick(weights, rng)])
    for item in items:
        weigh_levels(topics, event, item, path, space.by_level)
        topics.level[item] = pick(space.by_level, rng)

    for choice in range(len(weights)):
        weights[choice] = math.log(weights[choice] / total)
        if weights[choice] > -math.inf:
            path = topics_above(space, nodes[choice])
            for item in items:
                weigh_levels(topics, event, item, path, space.by_level)
                weights[choice] += math.log(space.by_level[topics.level[item]])
    return -log_sum_exp(weights)


@compiled
def sweep_levels(space: Workspace, first: int, stop: int, rng: Generator) -> None:
    """Gibbs-sample the level of each item of these events."""
    for event in range(first, stop):
        path = space.room.path[event]
        for item in range(space.topics.start[event], space.topics.start[event + 1]):
            shift_item(space.topics, event, item, path, -1)
            weigh_levels(space.topics, event, item, path, space.by_level)
            space.topics.level[item] = pick(space.by_level, rng)
            shift_item(space.topics, event, item, path, 1)
