"""What the moves of many cascades at once share: a choice of partner, and the change in the prior."""

import math

import numpy as np

from bnphawkes.core.compiled import Generator, inner
from bnphawkes.inference.choices import open_shortlist
from bnphawkes.inference.likelihood import score_bag
from bnphawkes.inference.rates import kernel_gain
from bnphawkes.inference.shortlist import close_list, list_by_chance, listed
from bnphawkes.inference.topics import want
from bnphawkes.inference.workspace import Workspace, copy_into, is_crowded
from bnphawkes.priors.room import ROOT, Room
from bnphawkes.priors.seating import draw_tables, log_seat_probability, seat, unseat


@inner
def soften(log_weights: np.ndarray) -> None:
    """Turn log weights into a proposal: half by weight and half uniform, so that any move can be undone."""
    best, total = -math.inf, 0.0
    for value in log_weights:
        best = max(best, value)
    for index in range(len(log_weights)):
        log_weights[index] = math.exp(log_weights[index] - best)
        total += log_weights[index]
    for index in range(len(log_weights)):
        log_weights[index] = 0.5 * (log_weights[index] / total + 1.0 / len(log_weights))


@inner
def want_partners(space: Workspace, first: int, own: int, alone: bool, rng: Generator) -> None:
    """Make `topics.wanted` the patterns that the lifted events, from `first` on, could join.

    Those are the siblings of their `own`, and that too unless they were `alone` there. `choice_base` gets
    each one's chance of being wanted, for a reverse move.
    """
    room, topics, shortlist, level = space.room, space.topics, space.shortlist, space.room.depth - 1
    candidates, excluded = room.nodes[level, : room.n_nodes[level]], own if alone else ROOT
    if is_crowded(space, int(alone)):
        open_shortlist(space, first, int(alone), rng)
        list_by_chance(shortlist, room, own, rng)
        candidates = listed(shortlist)
    topics.n_wanted = 0
    for node in candidates:
        if node != excluded and room.parent[node] == room.parent[own]:
            space.choice_base[topics.n_wanted] = 1.0 / shortlist.boost[node] if shortlist.active else 1.0
            want(topics, node, level)
    close_list(shortlist)


@inner
def chance_of(space: Workspace, partner: int) -> float:
    """That a weighed partner is wanted and then proposed, given the others that are wanted."""
    place = space.topics.place[partner]
    return space.choice_weight[place] * (1.0 if partner == ROOT else space.choice_base[place])


@inner
def weigh_partners(space: Workspace) -> np.ndarray:
    """A proposal over `topics.wanted`, by how well the bag fits them."""
    topics = space.topics
    score_bag(topics, 0)
    topics.gain[ROOT] = 0.0
    weights = space.choice_weight[: topics.n_wanted]
    for index in range(len(weights)):
        weights[index] = topics.gain[topics.wanted[index]]
    soften(weights)
    return weights


@inner
def fit_in(space: Workspace, pattern: int) -> float:
    """The log likelihood, up to a constant, of the gathered events in a pattern just scored."""
    return space.topics.gain[pattern] + kernel_gain(space.rates, pattern)


@inner
def reseat(
    room: Room, roots: np.ndarray, prefix: np.ndarray, keep_tables: bool, rng: Generator
) -> tuple[float, np.ndarray]:
    """Start these events' paths with `prefix`. Returns the log prior ratio, and the tables they left.

    Unless tables are kept they are drawn in sequence, and the ratio includes that proposal.
    """
    log_ratio, old_tables = 0.0, np.empty((len(roots), room.depth), np.int32)
    for index in range(len(roots) - 1, -1, -1):
        unseat(room, roots[index])
        log_ratio -= log_seat_probability(room, roots[index], keep_tables)
        copy_into(old_tables[index], room.table[roots[index]])
    for root in roots:
        copy_into(room.path[root], prefix)
        log_ratio += log_seat_probability(room, root, keep_tables)
        if not keep_tables:
            draw_tables(room, root, rng)
        seat(room, root)
    return log_ratio, old_tables


@inner
def undo_reseat(room: Room, roots: np.ndarray, old_prefix: np.ndarray, old_tables: np.ndarray) -> None:
    for index in range(len(roots) - 1, -1, -1):
        unseat(room, roots[index])
    for index, root in enumerate(roots):
        copy_into(room.path[root], old_prefix)
        copy_into(room.table[root], old_tables[index])
        seat(room, root)


@inner
def copy_of(path: np.ndarray) -> np.ndarray:
    copy = np.empty(len(path), np.int32)
    copy_into(copy, path)
    return copy


@inner
def sibling_path(path: np.ndarray, pattern: int) -> np.ndarray:
    sibling = copy_of(path)
    sibling[len(path) - 1] = pattern
    return sibling
