"""In a tree, move a node and all below it to another parent.

What a subtree shares with its siblings depends on who they are, so its items' levels are drawn
afresh, in sequence. The ratio is that of the two sequential-importance weights.
"""

import math

import numpy as np

from bnphawkes.core.compiled import Generator, compiled, inner, pick
from bnphawkes.inference.forest import Forest, bequeath, cascade, roots_under
from bnphawkes.inference.levels import log_mixture, place_item, topics_above
from bnphawkes.inference.regrouping import any_index, copy_of, reseat, soften, undo_reseat
from bnphawkes.inference.topics import shift_item, weigh_levels
from bnphawkes.inference.workspace import Workspace, accept, confirm
from bnphawkes.priors.room import ROOT
from bnphawkes.priors.seating import trace_path

_SAMPLE = 20  # events that a candidate parent is judged on


@inner
def _events_and_items(space: Workspace, forest: Forest, roots: np.ndarray) -> np.ndarray:
    """[item, (event, item, level)] for these cascades, as they stand."""
    start, count = space.topics.start, 0
    for root in roots:
        for event in cascade(forest, root):
            count += start[event + 1] - start[event]
    items, count = np.empty((count, 3), np.int64), 0
    for root in roots:
        for event in cascade(forest, root):
            for item in range(start[event], start[event + 1]):
                items[count, 0], items[count, 1], items[count, 2] = event, item, space.topics.level[item]
                count += 1
    return items


@inner
def _lift(space: Workspace, items: np.ndarray, weigh: bool) -> float:
    """Uncount the items, last first. If asked, return the log weight of placing them as they were."""
    log_weight = 0.0
    for index in range(len(items) - 1, -1, -1):
        event, item = items[index, 0], items[index, 1]
        shift_item(space.topics, event, item, space.room.path[event], -1)
        if weigh:
            log_weight += weigh_levels(space.topics, event, item, space.room.path[event], space.by_level)
    return log_weight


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
    room, roots = space.room, roots_under(space, forest, node)
    if len(roots) == room.customers[ROOT]:
        return
    items = _events_and_items(space, forest, roots)
    old_prefix = copy_of(room.path[roots[0], : room.level[node] - 1])
    log_ratio = -_lift(space, items, True)
    prefix, log_proposal_ratio = _propose_prefix(space, node, roots, rng)
    log_prior_ratio, old_tables = reseat(room, roots, prefix, False, rng)
    bequeath(space, forest, roots)
    for index in range(len(items)):
        log_ratio += place_item(space, items[index, 0], items[index, 1], room.path[items[index, 0]], rng)
    if accept(log_ratio + log_proposal_ratio + log_prior_ratio, rng) and confirm(space, log_prior_ratio, rng):
        return
    _lift(space, items, False)
    undo_reseat(room, roots, old_prefix, old_tables)
    bequeath(space, forest, roots)
    for index in range(len(items)):
        event, item = items[index, 0], items[index, 1]
        space.topics.level[item] = items[index, 2]
        shift_item(space.topics, event, item, room.path[event], 1)


@compiled
def regraft_subtrees(space: Workspace, forest: Forest, n_picks: int, rng: Generator) -> None:
    """Pick exogenous events at random, and now and then try to move a node that one sits under."""
    room = space.room
    for _ in range(n_picks):
        node = room.path[forest.roots[any_index(forest.n_roots, rng)], 1 + any_index(room.depth - 1, rng)]
        if rng.random() * room.customers[node] < 1.0:
            _regraft(space, forest, node, rng)
