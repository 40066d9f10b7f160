"""Earlier events whose vectors lie near an event's own, from a few trees that grow with the stream.

Every event is a node. A newcomer goes down from the root, to the nearest child at each step, until it
finds a node with room for another. Nothing depends on later events, or on any latent variable.
"""

import math

import numpy as np

from bnphawkes.core.compiled import IntCube, IntTable, Struct, inner

_TREES = 4
_LEAST_FAN_OUT = 3  # each tree has one more than the last, so that they cut the space in different places
_KEPT = 8  # from the end of each path
_DEEPEST = 32  # equal vectors would make one long branch
_CHILD, _SIBLING, _LAST_VISITOR = range(3)
_ROOT = 0  # the first event, which also stands for no node


class Neighbours(Struct):
    n_events: int  # in the trees so far
    links: IntCube  # [tree, event, _CHILD or _SIBLING or _LAST_VISITOR]
    found: IntTable  # [event, neighbour] with repeats


def no_neighbours(n_events: int) -> Neighbours:
    return Neighbours(
        links=np.zeros((_TREES, n_events, 3), np.int32), found=np.zeros((n_events, _TREES * _KEPT), np.int32)
    )


@inner
def _nearest_child(links: np.ndarray, vectors: np.ndarray, node: int, event: int) -> tuple[int, int]:
    """A node's child that is nearest to an event, and how many it has."""
    nearest, least, count, child = links[node, _CHILD], math.inf, 0, links[node, _CHILD]
    while child != _ROOT:
        distance = 0.0
        for axis in range(vectors.shape[1]):
            distance += (vectors[child, axis] - vectors[event, axis]) ** 2
        if distance < least:
            nearest, least = child, distance
        count, child = count + 1, links[child, _SIBLING]
    return nearest, count


@inner
def _insert(links: np.ndarray, fan_out: int, vectors: np.ndarray, event: int, found: np.ndarray) -> None:
    node = _ROOT
    for depth in range(_DEEPEST):
        nearest, count = _nearest_child(links, vectors, node, event)
        found[2 * depth % _KEPT], found[(2 * depth + 1) % _KEPT] = nearest, links[node, _LAST_VISITOR]
        links[node, _LAST_VISITOR] = event
        if count < fan_out:
            links[event, _SIBLING], links[node, _CHILD] = links[node, _CHILD], event
            return
        node = nearest


@inner
def neighbours_of(neighbours: Neighbours, vectors: np.ndarray, event: int) -> np.ndarray:
    """Some events before this one, which must not be the first."""
    for newcomer in range(max(neighbours.n_events, 1), event + 1):
        for tree in range(_TREES):
            found = neighbours.found[newcomer, tree * _KEPT :]
            _insert(neighbours.links[tree], _LEAST_FAN_OUT + tree, vectors, newcomer, found)
        neighbours.n_events = newcomer + 1
    return neighbours.found[event]
