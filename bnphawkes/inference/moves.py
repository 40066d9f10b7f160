"""One round of every move that applies, in pieces short enough to interrupt."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from bnphawkes.core.compiled import callback
from bnphawkes.inference.forest import Forest, grow_forest, sort_by_channel
from bnphawkes.inference.gibbs import sweep_cascades
from bnphawkes.inference.levels import sweep_levels
from bnphawkes.inference.regraft import regraft_subtrees
from bnphawkes.inference.split_merge import split_and_merge
from bnphawkes.inference.table_moves import move_tables
from bnphawkes.inference.traces import rewind
from bnphawkes.inference.workspace import Workspace, judge_seating
from bnphawkes.priors import CRP, Prior
from bnphawkes.priors.room import Room, signature
from bnphawkes.priors.seating import replay, vacate

CHUNK = 2048
_STAND_IN_CONCENTRATION = 2.0


def chunks(n: int, tick: Callable[[int], None], counted: bool = False) -> Iterator[tuple[int, int]]:
    for first in range(0, n, CHUNK):
        yield first, min(first + CHUNK, n)
        tick(min(CHUNK, n - first) * counted)


def move(
    space: Workspace, forest: Forest, prior: Prior, rng: np.random.Generator, tick: Callable[[int], None]
) -> None:
    """Leave the posterior of the absorbed events invariant, and the traces at the last of them."""
    room, n_events = space.room, space.n_events
    sort_by_channel(space, forest)
    room.node_cursor = room.table_cursor = 0  # low labels share cache lines
    with exchangeable_room(space):
        grow_forest(space, forest, rng)
        if not prior.vanishes:
            for first, stop in chunks(forest.n_roots, tick):
                split_and_merge(space, forest, stop - first, rng)
        if prior.franchise:
            roots = forest.roots[: forest.n_roots]
            move_tables(space, forest, roots[np.argsort(room.table[roots, -1], kind="stable")], rng)
        if prior.depth > 1:
            for first, stop in chunks(forest.n_roots, tick):
                regraft_subtrees(space, forest, stop - first, rng)
            for first, stop in chunks(n_events, tick):
                sweep_levels(space, first, stop, rng)
        rewind(space.traces)
        for first, stop in chunks(n_events, tick, counted=True):
            sweep_cascades(space, forest, first, stop, rng)


@contextmanager
def exchangeable_room(space: Workspace) -> Iterator[None]:
    """Under a prior that is not exchangeable, have a CRP stand in for it in the room."""
    if space.exchangeable:
        yield
        return
    space.log_prior = judge_seating(space)
    with stand_in(space.room, space.rates.cause[: space.n_events]):
        yield


@contextmanager
def stand_in(room: Room, cause: np.ndarray) -> Iterator[None]:
    own = room.options, room.settings, room.stateful
    room.options, room.stateful = callback(CRP.options, signature()), False
    room.settings = np.full((room.depth, 1), _STAND_IN_CONCENTRATION)
    yield
    vacate(room, cause)
    room.options, room.settings, room.stateful = own
    replay(room, cause, False)
