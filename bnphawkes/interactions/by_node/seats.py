"""One node at a time: the filter that adds a node, and the move that seats one again.

A node's first event says little about it. So the filter's sequence of targets runs over nodes rather than
over time, and each node arrives with all the events that it has with those before it.
"""

import math

import numpy as np

from bnphawkes.core.compiled import Generator, compiled, inner, pick
from bnphawkes.inference.workspace import accept, copy_into
from bnphawkes.interactions.by_node.blocks import Blocks, gain, lift, partners_by_community, place, upheld
from bnphawkes.interactions.by_node.causes import draw_activity, draw_causes, recount
from bnphawkes.priors.room import ROOT
from bnphawkes.priors.seating import list_destinations, trace_path

_TRIES = 4
# A verdict of the judge costs a pass over the nodes, so only about this many are tried in a sweep.
_HEARINGS = 1000.0


@inner
def _list_proposals(blocks: Blocks, node: int) -> np.ndarray:
    """A proposal over `destinations`: in equal parts the prior, uniform, and where its partners are."""
    room, partners = blocks.room, partners_by_community(blocks, node)
    count = list_destinations(room, node, blocks.destinations, blocks.proposal)
    proposal, n_partners, total = blocks.proposal[:count], 0.0, 0.0
    for label in room.nodes[0, : room.n_nodes[0]]:
        n_partners += partners[label]
    n_free = blocks.width - room.n_nodes.sum()
    for index in range(count):
        label = blocks.destinations[index]
        if room.depth - room.level[label] >= n_free:
            proposal[index] = 0.0  # no label is left for a new community
        elif proposal[index] > 0.0:
            is_leaf = room.level[label] == room.depth
            proposal[index] += 1.0 / count + is_leaf * partners[label] / max(n_partners, 1.0)
        total += proposal[index]
    if total == 0.0:
        raise ValueError("The prior opens more communities than there is room for.")
    for index in range(count):
        proposal[index] /= total
    return proposal


@inner
def _head_for(blocks: Blocks, node: int, choice: int) -> None:
    blocks.room.node_cursor = 0  # so that new communities take the lowest free labels
    trace_path(blocks.room, blocks.destinations[choice], blocks.room.path[node])


@inner
def _arrive(blocks: Blocks, node: int, n_particles: int, rng: Generator) -> float:
    """Each particle draws the node's activity, community and causes. One is kept, by its weight."""
    first, stop = blocks.first_link[node], blocks.first_link[node + 1]
    places = slice(blocks.first_place[first], blocks.first_place[stop])
    proposal, log_total, kept_choice, kept_activity = _list_proposals(blocks, node), -math.inf, 0, 1.0
    for _ in range(n_particles):
        choice = pick(proposal, rng)
        blocks.activity[node] = draw_activity(blocks.activity_shape, 0.0, 0.0, rng)
        _head_for(blocks, node, choice)
        log_weight = gain(blocks, node) - math.log(proposal[choice])
        place(blocks, node)
        log_weight += draw_causes(blocks, first, stop, False, rng)
        log_total = np.logaddexp(log_total, log_weight)
        if accept(log_weight - log_total, rng):
            kept_choice, kept_activity = choice, blocks.activity[node]
            copy_into(blocks.kept_cause[places], blocks.cause[places])
        recount(blocks, first, stop, -1)
        lift(blocks, node)
    if not log_total > -math.inf:
        raise ValueError("A node's events have no probability under the model.")
    blocks.activity[node] = kept_activity
    _head_for(blocks, node, kept_choice)
    place(blocks, node)
    copy_into(blocks.cause[places], blocks.kept_cause[places])
    recount(blocks, first, stop, 1)
    return log_total - math.log(n_particles)


@compiled
def filter_nodes(blocks: Blocks, stop: int, n_particles: int, rng: Generator) -> float:
    """Add nodes up to `stop`. Returns the log of an unbiased estimate of the evidence's ratio."""
    log_ratio = 0.0
    while blocks.n_nodes < stop:
        log_ratio += _arrive(blocks, blocks.n_nodes, n_particles, rng)
        blocks.n_nodes += 1
    return log_ratio


@compiled
def restore(blocks: Blocks) -> None:
    """Build the statistics of empty blocks from the paths, activities and causes of the first nodes."""
    for node in range(blocks.n_nodes):
        place(blocks, node)
    recount(blocks, 0, blocks.first_link[blocks.n_nodes], 1)


@inner
def _move_node(blocks: Blocks, node: int, rng: Generator) -> None:
    """A few Metropolis steps from one proposal, which spares weighing every community."""
    room, gains = blocks.room, blocks.gains
    lift(blocks, node)
    copy_into(blocks.kept_path, room.path[node])
    proposal, home, start = _list_proposals(blocks, node), np.int32(ROOT), -1
    for label in blocks.kept_path:
        home = label if room.customers[label] else home
    for index in range(len(proposal)):
        gains[index] = math.inf
        start = index if blocks.destinations[index] == home else start
    current = start
    for _ in range(_TRIES if start >= 0 else 0):
        choice = pick(proposal, rng)
        for index in (current, choice):
            if choice != current and gains[index] == math.inf:
                _head_for(blocks, node, index)
                gains[index] = gain(blocks, node) - math.log(proposal[index])
        if choice != current and accept(gains[choice] - gains[current], rng):
            current = choice
    if current != start:
        _head_for(blocks, node, current)
        place(blocks, node)
        if upheld(blocks, rng):
            return
        lift(blocks, node)
    copy_into(room.path[node], blocks.kept_path)
    place(blocks, node)


@compiled
def move_nodes(blocks: Blocks, first: int, stop: int, rng: Generator) -> None:
    for node in range(first, stop):
        if blocks.exchangeable or rng.random() * blocks.n_nodes < _HEARINGS:
            _move_node(blocks, node, rng)
