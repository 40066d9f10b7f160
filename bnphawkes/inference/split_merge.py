"""Split a pattern in two, or merge two siblings, by sequential allocation of whole cascades.

An attempt starts from one exogenous event, the leaver. A split sends it to a new pattern, and keeps
another event, the stayer, behind. A merge sends the leaver's whole pattern to the stayer's.
"""

import math

import numpy as np

from bnphawkes.core.compiled import Generator, any_index, compiled, inlined, inner, pick
from bnphawkes.inference.forest import Forest, bequeath, gather_cascades, link_roots, linked_roots
from bnphawkes.inference.likelihood import score_bag
from bnphawkes.inference.rates import kernel_gain
from bnphawkes.inference.regrouping import (
    chance_of,
    copy_of,
    fit_in,
    reseat,
    sibling_path,
    undo_reseat,
    want_partners,
    weigh_partners,
)
from bnphawkes.inference.topics import want
from bnphawkes.inference.workspace import Workspace, accept, confirm, copy_into, pattern_of, shift
from bnphawkes.priors.room import ROOT
from bnphawkes.priors.seating import fresh_node

_UNDECIDED, _STAYS, _LEAVES = 0, 1, 2


@inner
def _allocate(
    space: Workspace, forest: Forest, roots: np.ndarray, side: np.ndarray, paths: np.ndarray, rng: Generator
) -> float:
    """Deal lifted cascades, after the first two, to paths[_STAYS] and paths[_LEAVES].

    A side that is already decided is followed. Returns the log probability of the deal.
    """
    topics, level = space.topics, space.room.depth - 1
    home, away = paths[_STAYS, level], paths[_LEAVES, level]
    log_probability, n_leaving = 0.0, 0
    for index in range(len(roots)):
        gather_cascades(space, forest, roots[index : index + 1])
        if index >= 2:
            want(topics, home, level)
            want(topics, away, level)
            score_bag(topics, 0)
            log_odds = fit_in(space, away) - fit_in(space, home) + math.log(n_leaving / (index - n_leaving))
            if side[index] == _UNDECIDED:
                side[index] = _LEAVES if rng.random() * (1.0 + math.exp(-log_odds)) < 1.0 else _STAYS
            against = -log_odds if side[index] == _LEAVES else log_odds
            log_probability -= max(against, 0.0) + math.log1p(math.exp(-abs(against)))
        n_leaving += side[index] == _LEAVES
        shift(space, paths[side[index]], 1)
    return log_probability


@inner
def _in_dealing_order(roots: np.ndarray, stayer: int, leaver: int, rng: Generator) -> np.ndarray:
    order, count = np.empty(len(roots), np.int32), 2
    order[0], order[1] = stayer, leaver
    for root in roots:
        if root != stayer and root != leaver:
            place = 2 + any_index(count - 1, rng)
            order[count], order[place] = order[place], root
            count += 1
    return order


@inner
def _in_order(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Merge two sorted lists."""
    both, taken = np.empty(len(first) + len(second), np.int32), 0
    for index in range(len(both)):
        from_first = index - taken == len(second) or (
            taken < len(first) and first[taken] < second[index - taken]
        )
        both[index] = first[taken] if from_first else second[index - taken]
        taken += from_first
    return both


@inner
def _both_paths(path: np.ndarray, home: int, away: int) -> np.ndarray:
    paths = np.empty((3, len(path)), np.int32)
    copy_into(paths[_STAYS], sibling_path(path, home))
    copy_into(paths[_LEAVES], sibling_path(path, away))
    return paths


@inner
def _log_merge_odds(space: Workspace, home: int, n_staying: int, n_leaving: int) -> float:
    """With the leavers lifted and partners weighed: the merge's ratio, but for the prior and the deal."""
    both = n_staying + n_leaving
    selection = n_staying / both * n_leaving / (both - 1) / chance_of(space, home)
    return fit_in(space, home) - kernel_gain(space.rates, ROOT) + math.log(selection)


@inlined
def _split(space: Workspace, forest: Forest, leaver: int, rng: Generator) -> None:
    room, home = space.room, pattern_of(space, leaver)
    if room.customers[home] < 2:
        return
    roots, paths = linked_roots(space, forest, home), _both_paths(room.path[leaver], home, fresh_node(room))
    stayer = roots[any_index(len(roots) - 1, rng)]
    order = _in_dealing_order(roots, roots[len(roots) - 1] if stayer == leaver else stayer, leaver, rng)
    side = np.zeros(len(roots), np.int64)
    side[0], side[1] = _STAYS, _LEAVES
    gather_cascades(space, forest, roots)
    shift(space, paths[_STAYS], -1)
    log_deal = _allocate(space, forest, order, side, paths, rng)

    # The reverse move reseats the leavers in time order, so this one must too.
    for index, root in enumerate(order):
        forest.runs[root] = side[index]
    n_leaving = 0
    for root in roots:
        order[n_leaving] = root
        n_leaving += forest.runs[root] == _LEAVES
    leavers = order[:n_leaving]
    gather_cascades(space, forest, leavers)
    shift(space, paths[_LEAVES], -1)
    want_partners(space, leavers[0], home, False, rng)
    weigh_partners(space)
    log_ratio = -_log_merge_odds(space, home, len(roots) - n_leaving, n_leaving) - log_deal
    log_prior_ratio, old_tables = reseat(room, leavers, paths[_LEAVES], False, rng)
    if accept(log_ratio + log_prior_ratio, rng) and confirm(space, log_prior_ratio, rng):
        bequeath(space, forest, leavers)
        link_roots(space, forest, roots)
    else:
        undo_reseat(room, leavers, paths[_STAYS], old_tables)
    shift(space, room.path[leaver], 1)


@inlined
def _log_redeal(
    space: Workspace,
    forest: Forest,
    roots: np.ndarray,
    leaver: int,
    stayers: np.ndarray,
    paths: np.ndarray,
    rng: Generator,
) -> float:
    """The log probability that a split would undo a merge just seated. Leaves the leavers lifted."""
    for root in roots:
        forest.runs[root] = _LEAVES
    for root in stayers:
        forest.runs[root] = _STAYS
    order = _in_dealing_order(roots, stayers[any_index(len(stayers), rng)], leaver, rng)
    side = np.empty(len(order), np.int64)
    for index, root in enumerate(order):
        side[index] = forest.runs[root]
    gather_cascades(space, forest, stayers)
    shift(space, paths[_STAYS], -1)
    return _allocate(space, forest, order, side, paths, rng)


@inlined
def _merge(space: Workspace, forest: Forest, leaver: int, rng: Generator) -> None:
    room, away = space.room, pattern_of(space, leaver)
    if room.branches[room.parent[away]] < 2:
        return
    leavers, old_path = linked_roots(space, forest, away), copy_of(room.path[leaver])
    gather_cascades(space, forest, leavers)
    shift(space, old_path, -1)
    want_partners(space, leavers[0], away, True, rng)
    if space.topics.n_wanted:
        home = space.topics.wanted[pick(weigh_partners(space), rng)]
        _join(space, forest, leaver, leavers, _both_paths(old_path, home, away), rng)
    shift(space, room.path[leaver], 1)


@inlined
def _join(
    space: Workspace, forest: Forest, leaver: int, leavers: np.ndarray, paths: np.ndarray, rng: Generator
) -> None:
    """Accept or refuse the merge of the lifted leavers with their partner. Leaves them lifted."""
    room, home, old_path = space.room, paths[_STAYS, space.room.depth - 1], paths[_LEAVES]
    stayers = linked_roots(space, forest, home)
    log_ratio = _log_merge_odds(space, home, len(stayers), len(leavers))
    log_prior_ratio, old_tables = reseat(room, leavers, paths[_STAYS], False, rng)

    # The deal's probability is at most 1, so most merges fail before it has to be worked out.
    margin = log_ratio + log_prior_ratio - math.log(rng.random())
    if margin > 0.0:
        margin += _log_redeal(space, forest, _in_order(leavers, stayers), leaver, stayers, paths, rng)
        gather_cascades(space, forest, leavers)
        shift(space, old_path, -1)
    if margin > 0.0 and confirm(space, log_prior_ratio, rng):
        bequeath(space, forest, leavers)
        link_roots(space, forest, _in_order(leavers, stayers))
    else:
        undo_reseat(room, leavers, old_path, old_tables)


@compiled
def split_and_merge(space: Workspace, forest: Forest, n_picks: int, rng: Generator) -> None:
    """Pick exogenous events at random. As many picks as there are of them try each pattern about once."""
    link_roots(space, forest, forest.roots[: forest.n_roots])
    for _ in range(n_picks):
        leaver = forest.roots[any_index(forest.n_roots, rng)]
        if rng.random() * space.room.customers[pattern_of(space, leaver)] < 1.0:
            if rng.random() < 0.5:
                _split(space, forest, leaver, rng)
            else:
                _merge(space, forest, leaver, rng)
