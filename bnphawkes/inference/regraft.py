"""In a tree, move a node and all below it to another parent.

What a subtree shares with its siblings depends on who they are, so its items' levels are drawn
afresh, in sequence, and the ratio is that of the two sequential-importance weights.
"""

import math

import numpy as np

from bnphawkes.core.compiled import Generator, any_index, compiled, inner, pick
from bnphawkes.inference.forest import Forest, bequeath, roots_under
from bnphawkes.inference.levels import log_mixture, topics_above
from bnphawkes.inference.redraw import EVENT, lift, list_items, place, put_back, sharing_tilts
from bnphawkes.inference.regrouping import copy_of, reseat, soften, undo_reseat
from bnphawkes.inference.workspace import Workspace, accept, confirm
from bnphawkes.priors.room import ROOT, Room
from bnphawkes.priors.seating import trace_path

_SAMPLE = 20  # events that a candidate parent is judged on
_PAIRED_ITEMS = 3000.0  # larger pairs are tried less often


@inner
def _graft(
    space: Workspace,
    forest: Forest,
    roots: np.ndarray,
    prefix: np.ndarray,
    items: np.ndarray,
    tilts: np.ndarray,
    log_ratio: float,
    rng: Generator,
) -> None:
    """Try `prefix` for these cascades, with the lifted items placed afresh."""
    room = space.room
    old_prefix = copy_of(room.path[roots[0], : len(prefix)])
    log_prior_ratio, old_tables = reseat(room, roots, prefix, False, rng)
    bequeath(space, forest, roots)
    log_ratio += log_prior_ratio + place(space, items, tilts, len(prefix) - 1, rng)
    if not (accept(log_ratio, rng) and confirm(space, log_prior_ratio, rng)):
        lift(space, items, tilts, -1)
        undo_reseat(room, roots, old_prefix, old_tables)
        bequeath(space, forest, roots)
        put_back(space, items)


@inner
def _weigh_stocks(space: Workspace, node: int, roots: np.ndarray) -> np.ndarray:
    """A proposal over `choice_node`: the nodes that would remain, and are high enough to graft onto."""
    room, count = space.room, 1
    space.choice_node[0] = ROOT
    for level in range(room.level[node] - 1):
        for stock in room.nodes[level, : room.n_nodes[level]]:
            if stock != room.path[roots[0], level] or room.customers[stock] > room.customers[node]:
                space.choice_node[count] = stock
                count += 1
    weights = space.choice_weight[:count]
    for index in range(count):
        path, weights[index] = topics_above(space, space.choice_node[index]), 0.0
        for root in roots[:_SAMPLE]:
            weights[index] += log_mixture(space, root, path)
    soften(weights)
    return weights


@inner
def _propose_prefix(
    space: Workspace, node: int, roots: np.ndarray, rng: Generator
) -> tuple[np.ndarray, float]:
    """A new path down to the node's parent, and the log ratio of the reverse proposal to this one."""
    room, weights = space.room, _weigh_stocks(space, node, roots)
    stock = room.parent[node]
    while stock != ROOT and room.customers[stock] == room.customers[node]:
        stock = room.parent[stock]
    current = 0
    while space.choice_node[current] != stock:
        current += 1
    back, weights[current] = weights[current], 0.0
    target = pick(weights, rng)
    trace_path(room, space.choice_node[target], space.path)
    log_ratio = math.log(back * (1.0 - back) / (weights[target] * (1.0 - weights[target])))
    return copy_of(space.path[: room.level[node] - 1]), log_ratio


@inner
def _regraft(space: Workspace, forest: Forest, node: int, rng: Generator) -> None:
    roots = roots_under(space, forest, node)
    if len(roots) < space.room.customers[ROOT]:
        items, untilted = list_items(space, forest, roots), np.empty(0)
        log_ratio = -lift(space, items, untilted, 0)
        prefix, log_proposal_ratio = _propose_prefix(space, node, roots, rng)
        _graft(space, forest, roots, prefix, items, untilted, log_ratio + log_proposal_ratio, rng)


@inner
def _partners(room: Room, node: int, found: np.ndarray) -> tuple[int, int]:
    """List a node's cousins that are only children. Returns their number, and one of its siblings."""
    level, count, sibling = room.level[node] - 1, 0, ROOT
    for other in room.nodes[level, : room.n_nodes[level]]:
        parent = room.parent[other]
        if parent == room.parent[node]:
            sibling = sibling if other == node else other
        elif room.branches[parent] == 1 and room.parent[parent] == room.parent[room.parent[node]]:
            found[count] = other
            count += 1
    return count, sibling


@inner
def _pair_or_part(space: Workspace, forest: Forest, node: int, rng: Generator) -> None:
    """Give two only children one parent, or part a pair, redrawing the levels of both.

    An only child's words lie anywhere between it and its parent, so a regraft cannot see what it shares.
    """
    room, level = space.room, space.room.level[node] - 1
    n_cousins, other = _partners(room, node, space.choice_node)
    pairing = other == ROOT
    if room.branches[room.parent[node]] > 2 or (pairing and n_cousins == 0):
        return
    other = space.choice_node[any_index(n_cousins, rng)] if pairing else other
    roots, others = roots_under(space, forest, node), roots_under(space, forest, other)
    both = np.empty(len(roots) + len(others), np.int32)
    for index in range(len(both)):
        both[index] = roots[index] if index < len(roots) else others[index - len(roots)]
    items = list_items(space, forest, both)
    if rng.random() * len(items) > _PAIRED_ITEMS:
        return
    in_node = np.empty(len(items), np.int32)
    for index in range(len(items)):
        in_node[index] = room.path[items[index, EVENT], level] == node
    tilts = sharing_tilts(space, items, in_node)
    before, after = (tilts[:0], tilts) if pairing else (tilts, tilts[:0])
    log_ratio = math.log(n_cousins if pairing else 1.0 / (n_cousins + 1)) - lift(
        space, items, before, level - 1
    )
    trace_path(room, room.parent[other] if pairing else room.parent[room.parent[node]], space.path)
    _graft(space, forest, roots, copy_of(space.path[:level]), items, after, log_ratio, rng)


@compiled
def regraft_subtrees(space: Workspace, forest: Forest, n_picks: int, rng: Generator) -> None:
    """Pick exogenous events at random, and now and then try to move a node that one sits under."""
    room = space.room
    for _ in range(n_picks):
        node = room.path[forest.roots[any_index(forest.n_roots, rng)], 1 + any_index(room.depth - 1, rng)]
        if rng.random() * room.customers[node] < 1.0:
            _regraft(space, forest, node, rng)
            _pair_or_part(space, forest, node, rng)
