"""The particle filter: weigh every (particle, pattern) child exactly, and keep distinct ones."""

import math

import numpy as np

from bnphawkes.core.compiled import Generator, compiled, inlined
from bnphawkes.inference.choices import cause_at, list_choices, log_tilt, open_shortlist, weigh_marks
from bnphawkes.inference.levels import propose_levels
from bnphawkes.inference.particles import Particles, adopt, keep_one, succeed, write_choice
from bnphawkes.inference.rates import arrive, survival_per_count
from bnphawkes.inference.resampling import resample
from bnphawkes.inference.shortlist import close_list, enlist, list_by_chance, list_dishes
from bnphawkes.inference.traces import excite
from bnphawkes.inference.workspace import (
    Workspace,
    absorb,
    age_traces,
    begin_gathering,
    gather,
    is_crowded,
    pattern_of,
    same,
)
from bnphawkes.priors.room import ROOT
from bnphawkes.priors.seating import EXOGENOUS, draw_tables, reserve_labels, seat, trace_path

# Particles are spent on patterns first: this many of them share one draw of the event's cause.
_PER_CAUSE = 8.0
_GOLDEN = (math.sqrt(5.0) - 1.0) / 2.0


@inlined
def _write_child(
    space: Workspace, event: int, choice: int, quantile: float, row: np.ndarray, rng: Generator
) -> bool:
    """Complete a choice with its cause and tables. Returns whether it opens a node or a table.

    Children that open something share its label, so that they need not be in dispute over it.
    """
    room = space.room
    node_cursor, table_cursor = room.node_cursor, room.table_cursor
    trace_path(room, space.choice_node[choice], room.path[event])
    row[0] = cause_at(space, choice, quantile)
    if row[0] == EXOGENOUS:
        draw_tables(room, event, rng)
    for level in range(room.depth):
        row[1 + level] = room.path[event, level]
        if room.franchise:
            row[1 + room.depth + level] = room.table[event, level] * (row[0] == EXOGENOUS)
    opens = room.node_cursor != node_cursor or room.table_cursor != table_cursor
    room.node_cursor, room.table_cursor = node_cursor, table_cursor
    return opens


@inlined
def _branch(
    space: Workspace, particles: Particles, event: int, places: float, quantile: float, rng: Generator
) -> None:
    """Add the live particle's children. `places` is how many particles its weight is worth."""
    parent, rows = particles.live, particles.child_row
    weights, total = space.choice_weight[: space.n_choices], 0.0
    for weight in weights:
        total += weight
    particles.marked[parent] = total
    for index in range(resample(weights, 1.0 + places, particles.kept, rng)):
        choice, first = particles.kept[index], particles.n_children
        n_causes = max(math.ceil(places * weights[choice] / total / _PER_CAUSE - 1e-9), 1)
        for stratum in range(n_causes):
            new = particles.n_children
            opens = _write_child(space, event, choice, (stratum + quantile) / n_causes, rows[new], rng)
            child = first
            while not same(rows[child], rows[new]):
                child += 1
            if child == new:
                survival = survival_per_count(space.rates, event, rows[new, space.room.depth], rows[new, 0])
                particles.child_parent[new], particles.child_opens[new] = parent, opens
                particles.child_weight[new], particles.child_offset[new] = 0.0, particles.offset + survival
                particles.child_tilt[new] = particles.tilt[parent] + log_tilt(
                    space, space.choice_node[choice]
                )
                particles.n_children += 1
            particles.child_weight[child] += weights[choice] / n_causes


@inlined
def _list_children(space: Workspace, particles: Particles, event: int, rng: Generator) -> float:
    """List every particle's children. Returns the log of the scale of their weights."""
    particles.n_children, particles.offset = 0, 0.0
    begin_gathering(space)
    gather(space, event)
    quantile, passed, log_scale, first = rng.random(), 0.0, -math.inf, particles.live
    for step in range(particles.count):
        particle = (first + step) % particles.count
        adopt(space, particles, particle)
        particles.intensity[particle] = list_choices(space, event)
        log_marks = weigh_marks(space)
        places = particles.share[particle] * particles.capacity
        _branch(space, particles, event, places, (quantile + _GOLDEN * (passed // _PER_CAUSE)) % 1.0, rng)
        passed += places
        particles.log_weight[particle] = particles.static[particle] + particles.offset
        particles.scale[particle] = particles.log_weight[particle] + log_marks
        log_scale = max(log_scale, particles.scale[particle])
    for particle in range(particles.count):
        particles.scale[particle] = math.exp(particles.scale[particle] - log_scale)
    for child in range(particles.n_children):
        particles.child_weight[child] *= particles.scale[particles.child_parent[child]]
    return log_scale


@inlined
def _share_shortlist(space: Workspace, particles: Particles, event: int, rng: Generator) -> None:
    """One list serves all particles. A pattern that the live one lacks is in dispute, so those are on it."""
    room, shortlist = space.room, space.shortlist
    begin_gathering(space)
    gather(space, event)
    open_shortlist(space, event, 0, rng)
    list_dishes(shortlist, room, room.user[event])
    for particle in range(particles.count):
        for column in range(particles.n_disputed):
            enlist(shortlist, particles.choices[particle, column, room.depth], 1.0)
    list_by_chance(shortlist, room, ROOT, rng)


@inlined
def _step(space: Workspace, particles: Particles, event: int, rng: Generator) -> None:
    if particles.n_disputed == len(particles.disputed):
        keep_one(space, particles, rng)
    arrive(space.rates, event)
    age_traces(space, event, 0)
    space.rates.cause[event] = EXOGENOUS
    if is_crowded(space, 0):
        _share_shortlist(space, particles, event, rng)
    log_scale = space.log_constant[event] + propose_levels(space, event, rng)
    log_scale += _list_children(space, particles, event, rng)
    close_list(space.shortlist)
    _keep_children(space, particles, event, log_scale, rng)


@inlined
def _keep_children(
    space: Workspace, particles: Particles, event: int, log_scale: float, rng: Generator
) -> None:
    weights = particles.child_weight[: particles.n_children]
    survivors = particles.kept[: resample(weights, float(particles.capacity), particles.kept, rng)]
    last, opens = survivors[len(survivors) - 1], False
    adopt(space, particles, particles.child_parent[last])
    for child in survivors:
        opens |= particles.child_opens[child] != 0
    if opens:
        reserve_labels(space.room)
    write_choice(space, event, particles.child_row[last])
    absorb(space, event)
    excite(space.traces, event, pattern_of(space, event), 1.0)
    if space.rates.cause[event] == EXOGENOUS:
        seat(space.room, event)
    succeed(space, particles, event, survivors, log_scale)


@compiled
def filter_events(space: Workspace, particles: Particles, stop: int, rng: Generator) -> None:
    """Absorb events up to `stop`."""
    while space.n_events < stop:
        _step(space, particles, space.n_events, rng)
        space.n_events += 1
