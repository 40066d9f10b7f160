"""In a franchise, change the pattern that a whole table serves."""

import math

import numpy as np

from bnphawkes.core.compiled import Generator, compiled, inner, pick
from bnphawkes.inference.forest import Forest, bequeath, gather_cascades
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
from bnphawkes.inference.workspace import Workspace, accept, pattern_of, shift
from bnphawkes.priors.room import ROOT
from bnphawkes.priors.seating import fresh_node


@inner
def _move_table(space: Workspace, forest: Forest, diners: np.ndarray, rng: Generator) -> None:
    room, topics = space.room, space.topics
    old, old_path = pattern_of(space, diners[0]), copy_of(room.path[diners[0]])
    alone = room.customers[old] == len(diners)
    gather_cascades(space, forest, diners)
    shift(space, old_path, -1)
    want_partners(space, diners[0], old, alone, rng)
    want(topics, ROOT, -1)
    before, after = ROOT if alone else old, topics.wanted[pick(weigh_partners(space), rng)]
    if after != before:
        log_ratio = fit_in(space, after) - fit_in(space, before)
        log_ratio += math.log(chance_of(space, before) / chance_of(space, after))
        path = sibling_path(old_path, fresh_node(room) if after == ROOT else after)
        log_prior_ratio, old_tables = reseat(room, diners, path, True, rng)
        if accept(log_ratio + log_prior_ratio, rng):
            bequeath(space, forest, diners)
        else:
            undo_reseat(room, diners, old_path, old_tables)
    shift(space, room.path[diners[0]], 1)


@compiled
def move_tables(space: Workspace, forest: Forest, by_table: np.ndarray, rng: Generator) -> None:
    """Try each table of two or more, given the exogenous events grouped by their tables."""
    room, first = space.room, 0
    while first < len(by_table):
        size = room.diners[room.table[by_table[first], room.depth - 1]]
        if size > 1:
            _move_table(space, forest, by_table[first : first + size], rng)
        first += size
