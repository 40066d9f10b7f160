"""Split a community in two, or merge two siblings, at any level of the tree.

Two nodes anchor an attempt: a split parts them, and a merge joins them. A split deals out units in
sequence, and may then deal them again (Jain and Neal's restricted Gibbs scans). A leaf's units are its
nodes, and an inner community's are its children. In a sparse graph a node meets too few of those dealt
before it to follow them, so some attempts start from a spectral cut instead.
"""

import math

import numpy as np

from bnphawkes.core.compiled import Generator, any_index, compiled, inner
from bnphawkes.interactions.by_node.blocks import Blocks, gain, lift, place, upheld
from bnphawkes.interactions.by_node.spectral import spectral_scores
from bnphawkes.priors.seating import fresh_node

_MOST_SCANS = 2
_ATTEMPTS = 1.0  # on each community in a sweep, roughly


@inner
def _lift_all(blocks: Blocks, nodes: np.ndarray) -> None:
    for node in nodes:
        if blocks.seated[node]:
            lift(blocks, node)


@inner
def _place_all(blocks: Blocks, nodes: np.ndarray, level: int, label: int) -> None:
    for node in nodes:
        blocks.room.path[node, level] = label
        place(blocks, node)


@inner
def _joint_gain(blocks: Blocks, nodes: np.ndarray, level: int, label: int) -> float:
    """`gain` for several unseated nodes together, were they to take this label."""
    total = 0.0
    for index, node in enumerate(nodes):
        blocks.room.path[node, level] = label
        total += gain(blocks, node)
        if index + 1 < len(nodes):
            place(blocks, node)
    _lift_all(blocks, nodes)
    return total


@inner
def _members(blocks: Blocks, level: int, first: int, second: int) -> np.ndarray:
    """The nodes that have either label."""
    path, found, count = blocks.room.path, np.empty(blocks.n_nodes + 1, np.int32), 0
    for node in range(blocks.n_nodes):
        found[count] = node
        count += path[node, level] == first or path[node, level] == second
    return found[:count]


@inner
def _unit_of(blocks: Blocks, node: int, level: int) -> int:
    return node if level == blocks.room.depth - 1 else blocks.room.path[node, level + 1]


@inner
def _shuffle_units(
    blocks: Blocks, members: np.ndarray, level: int, stayer: int, leaver: int, rng: Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The members by unit, and where each unit starts. The anchors' units are first, and the rest random."""
    rank, units, count = blocks.rank, np.empty(len(members), np.int32), 2
    units[0], units[1] = _unit_of(blocks, stayer, level), _unit_of(blocks, leaver, level)
    for node in members:
        rank[_unit_of(blocks, node, level)] = 0
    for node in members:
        unit = _unit_of(blocks, node, level)
        if rank[unit] == 0 and unit != units[0] and unit != units[1]:
            swap = 2 + any_index(count - 1, rng)
            units[count], units[swap] = units[swap], unit
            count += 1
        rank[unit] += 1
    starts, ordered = np.zeros(count + 1, np.int64), np.empty(len(members), np.int32)
    for index in range(count):
        starts[index + 1] = starts[index] + rank[units[index]]
        rank[units[index]] = starts[index]
    for node in members:
        ordered[rank[_unit_of(blocks, node, level)]] = node
        rank[_unit_of(blocks, node, level)] += 1
    return ordered, starts


@inner
def _deal(
    blocks: Blocks, level: int, anchors: tuple[int, int], labels: tuple[int, int], undo: bool, rng: Generator
) -> float:
    """Propose a split between `labels`, or if `undo` lead it to the one that stands. Returns log q."""
    (home, away), path = labels, blocks.room.path
    members, starts = _shuffle_units(blocks, _members(blocks, level, home, away), level, *anchors, rng)
    left = np.zeros(len(starts), np.bool_)
    for unit in range(len(starts) - 1):
        left[unit] = path[members[starts[unit]], level] == away
    _lift_all(blocks, members)
    scans = any_index(_MOST_SCANS + 1, rng)
    cut = scans == 1 and level == blocks.room.depth - 1
    scores = spectral_scores(blocks, members, rng) if cut else np.zeros(0)
    _place_all(blocks, members[: starts[1]], level, home)
    _place_all(blocks, members[starts[1] : starts[2]], level, away)
    for index in range(2, len(scores)):
        leaves = scores[index] * (scores[1] - scores[0]) > 0.0
        _place_all(blocks, members[index : index + 1], level, away if leaves else home)
    log_probability = 0.0
    for scans_left in range(scans, -1, -1):
        log_probability = 0.0
        for unit in range(2, len(starts) - 1):
            nodes = members[starts[unit] : starts[unit + 1]]
            _lift_all(blocks, nodes)
            log_odds = _joint_gain(blocks, nodes, level, away) - _joint_gain(blocks, nodes, level, home)
            leaves = (
                left[unit] if undo and scans_left == 0 else rng.random() * (1.0 + math.exp(-log_odds)) < 1.0
            )
            log_probability -= np.logaddexp(0.0, -log_odds if leaves else log_odds)
            _place_all(blocks, nodes, level, away if leaves else home)
    return log_probability


@inner
def _relabel(blocks: Blocks, nodes: np.ndarray, level: int, label: int) -> None:
    _lift_all(blocks, nodes)
    _place_all(blocks, nodes, level, label)


@inner
def _log_ratio_of_moving(blocks: Blocks, nodes: np.ndarray, level: int, label: int) -> float:
    """`_relabel`, returning what that adds to the log joint. A node is weighed while it is gathered."""
    total = 0.0
    for node in nodes:
        lift(blocks, node)
        total -= gain(blocks, node)
    for node in nodes:
        blocks.room.path[node, level] = label
        total += gain(blocks, node)
        place(blocks, node)
    return total


@inner
def _try_split(blocks: Blocks, level: int, anchors: tuple[int, int], home: int, rng: Generator) -> None:
    blocks.room.node_cursor = 0
    away = fresh_node(blocks.room)
    if away >= blocks.width:
        return
    log_deal = _deal(blocks, level, anchors, (home, away), False, rng)
    leavers = _members(blocks, level, away, away)
    log_merge = _log_ratio_of_moving(blocks, leavers, level, home)
    if rng.standard_exponential() - log_merge - log_deal > 0.0:
        _relabel(blocks, leavers, level, away)
        if not upheld(blocks, rng):
            _relabel(blocks, leavers, level, home)


@inner
def _try_merge(
    blocks: Blocks, level: int, anchors: tuple[int, int], home: int, away: int, rng: Generator
) -> None:
    leavers = _members(blocks, level, away, away)
    margin = _log_ratio_of_moving(blocks, leavers, level, home) + rng.standard_exponential()
    _relabel(blocks, leavers, level, away)
    # The deal's probability is at most 1, so most merges fail before it has to be worked out.
    if margin > 0.0 and margin + _deal(blocks, level, anchors, (home, away), True, rng) > 0.0:
        _relabel(blocks, leavers, level, home)
        if not upheld(blocks, rng):
            _relabel(blocks, leavers, level, away)


@inner
def _any_other(blocks: Blocks, node: int, rng: Generator) -> int:
    """Half the time a partner, who may not have arrived yet, and otherwise anyone."""
    first, stop = blocks.first_partner[node], blocks.first_partner[node + 1]
    if stop == first or rng.random() < 0.5:
        return any_index(blocks.n_nodes, rng)
    link = blocks.partner_link[first + any_index(stop - first, rng)]
    return blocks.ends[link, 0] + blocks.ends[link, 1] - node


@compiled
def split_and_merge(blocks: Blocks, n_picks: int, rng: Generator) -> None:
    """Pick anchors at random. As many picks as there are nodes try each community about once."""
    room = blocks.room
    for _ in range(n_picks * room.depth):
        leaver, level = any_index(blocks.n_nodes, rng), any_index(room.depth, rng)
        stayer = _any_other(blocks, leaver, rng)
        if stayer >= blocks.n_nodes or _unit_of(blocks, stayer, level) == _unit_of(blocks, leaver, level):
            continue
        home, away = room.path[stayer, level] + 0, room.path[leaver, level] + 0  # widened, like a fresh label
        # The nodes involved are the same before and after, so thinning by their number needs no correction.
        involved = room.customers[home] + room.customers[away] * (home != away)
        if room.parent[home] != room.parent[away] or rng.random() * involved >= 2.0 * _ATTEMPTS:
            continue
        if home == away:
            _try_split(blocks, level, (stayer, leaver), home, rng)
        else:
            _try_merge(blocks, level, (stayer, leaver), home, away, rng)
