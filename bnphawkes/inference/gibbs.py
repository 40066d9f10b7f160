"""The cascade move: detach an event with its descendants, and attach it anywhere it could have come from."""

import math

from bnphawkes.core.compiled import Generator, compiled, inlined, inner, pick
from bnphawkes.inference.choices import cause_at, list_choices, open_shortlist, weigh_marks
from bnphawkes.inference.forest import Forest, bequeath, cascade, gather_cascades
from bnphawkes.inference.rates import count_cause, kernel_gain
from bnphawkes.inference.shortlist import close_list, list_by_chance, list_dishes
from bnphawkes.inference.traces import excite, fade
from bnphawkes.inference.workspace import (
    Workspace,
    accept,
    age_traces,
    confirm,
    copy_into,
    is_crowded,
    pattern_of,
    same,
    shift,
)
from bnphawkes.priors.room import ROOT
from bnphawkes.priors.seating import EXOGENOUS, draw_tables, log_seat_probability, seat, trace_path, unseat

# A verdict of the judge costs a pass over the stream. So that a sweep stays linear, a change of seat
# is taken to the judge with a chance of about this many over the stream's length.
_HEARINGS_ACROSS_PATTERNS = 10_000.0
_HEARINGS_WITHIN_A_PATTERN = 500.0


@inner
def thin_faint_choices(space: Workspace, current: int, threshold: float, rng: Generator) -> None:
    """Keep a pattern that can only excite, and faintly, with a chance in proportion to its weight.

    One that is kept weighs the threshold, and the current one always is, so the draw stays a Gibbs step.
    """
    nodes, weights, kept = space.choice_node, space.choice_weight, 0
    for choice in range(space.n_choices):
        weight = weights[choice]
        if weight < threshold and space.choice_base[choice] == 0.0:
            if weight == 0.0 or (nodes[choice] != current and rng.random() * threshold >= weight):
                continue
            weight = threshold
        nodes[kept], weights[kept] = nodes[choice], weight
        space.choice_base[kept], space.choice_entry[kept] = (
            space.choice_base[choice],
            space.choice_entry[choice],
        )
        kept += 1
    space.n_choices = kept


@inlined
def list_places(space: Workspace, event: int, current: int, rng: Generator) -> None:
    """Among many patterns, a shortlist; but now and then all of them, which keeps the mean cost bounded."""
    room, shortlist, crowded = space.room, space.shortlist, is_crowded(space, 0)
    if crowded and 2.0 * rng.random() * room.n_nodes[room.depth - 1] > shortlist.crowd:
        open_shortlist(space, event, 0, rng)
        list_dishes(shortlist, room, room.user[event])
        list_by_chance(shortlist, room, current if room.customers[current] else ROOT, rng)
        list_choices(space, event)
        close_list(shortlist)
        return
    if crowded:
        fade(space.traces, event)
    thin_faint_choices(space, current, space.faint * list_choices(space, event), rng)


@inlined
def _propose(space: Workspace, event: int, rng: Generator) -> bool:
    """Draw a detached cascade's new place and write it to its head, unless its kernel terms object.

    Those terms cost logarithms for each pattern, so the draw leaves them out and is then corrected.
    """
    room, rates, old = space.room, space.rates, pattern_of(space, event)
    list_places(space, event, old, rng)
    weigh_marks(space)
    choice = pick(space.choice_weight[: space.n_choices], rng)
    node, path = space.choice_node[choice], room.path[event]
    new = node if room.level[node] == room.depth else ROOT
    if new != old and not accept(kernel_gain(rates, new) - kernel_gain(rates, old), rng):
        return False
    trace_path(room, node, path)
    if room.level[node] < room.depth and room.customers[space.old_path[room.level[node]]] == 0:
        copy_into(
            path[room.level[node] :], space.old_path[room.level[node] :]
        )  # alone there: keep the labels
    rates.cause[event] = cause_at(space, choice, rng.random())
    if rates.cause[event] == EXOGENOUS:
        draw_tables(room, event, rng)
    return True


@inner
def _log_stand_in(space: Workspace, event: int, cause: int) -> float:
    if space.exchangeable or cause != EXOGENOUS:
        return 0.0
    return log_seat_probability(space.room, event, False)


@inlined
def _seat_stands(space: Workspace, event: int, old_cause: int, log_old_seat: float, rng: Generator) -> bool:
    cause, stayed = space.rates.cause[event], same(space.room.path[event], space.old_path)
    if (
        space.exchangeable
        or (cause != EXOGENOUS and old_cause != EXOGENOUS)
        or (cause == old_cause and stayed)
    ):
        return True
    hearings = _HEARINGS_WITHIN_A_PATTERN if stayed else _HEARINGS_ACROSS_PATTERNS
    if rng.random() * space.n_events > hearings:
        return False
    return confirm(space, _log_stand_in(space, event, cause) - log_old_seat, rng)


@inlined
def detach(space: Workspace, forest: Forest, event: int) -> int:
    """Gather an event's cascade, take it out of its pattern, and note where it was. Returns its cause."""
    room, rates = space.room, space.rates
    cause = rates.cause[event]
    copy_into(space.old_path, room.path[event])
    copy_into(space.old_tables, room.table[event])
    count_cause(rates, event, pattern_of(space, event), -1)
    if cause == EXOGENOUS:
        unseat(room, event)
    rates.cause[event] = EXOGENOUS
    gather_cascades(space, forest, cascade(forest, event)[:1])
    shift(space, space.old_path, -1)
    return cause


@inlined
def attach(space: Workspace, forest: Forest, event: int) -> None:
    """Put a detached cascade where its head's path and cause now say."""
    room, rates = space.room, space.rates
    shift(space, room.path[event], 1)
    count_cause(rates, event, pattern_of(space, event), 1)
    if rates.cause[event] == EXOGENOUS:
        seat(room, event)
    if not same(room.path[event], space.old_path):
        bequeath(space, forest, cascade(forest, event)[:1])


@inner
def is_tried(forest: Forest, event: int, rng: Generator) -> bool:
    """Large cascades are costly and seldom move, so they are tried less often."""
    return forest.size[event] <= 4 or rng.random() * math.sqrt(forest.size[event]) < 2.0


@inlined
def _move_cascade(space: Workspace, forest: Forest, event: int, rng: Generator) -> None:
    old_cause = detach(space, forest, event)
    log_old_seat = _log_stand_in(space, event, old_cause)
    if not (_propose(space, event, rng) and _seat_stands(space, event, old_cause, log_old_seat, rng)):
        space.rates.cause[event] = old_cause
        copy_into(space.room.path[event], space.old_path)
        copy_into(space.room.table[event], space.old_tables)
    attach(space, forest, event)


@compiled
def sweep_cascades(space: Workspace, forest: Forest, first: int, stop: int, rng: Generator) -> None:
    """Move these events in order, with the traces run up to the first.

    A move changes no earlier event and no later event's descendants, so the traces and the forest
    hold throughout.
    """
    for event in range(first, stop):
        age_traces(space, event, 1)
        if is_tried(forest, event, rng):
            _move_cascade(space, forest, event, rng)
        excite(space.traces, event, pattern_of(space, event), 1.0)
