"""The particle filter: weigh every (particle, choice) child exactly, and keep distinct ones."""

import math

import numpy as np

from bnphawkes.core.compiled import Generator, compiled, inner
from bnphawkes.inference.levels import propose_levels
from bnphawkes.inference.particles import Particles, adopt, collapse, log_sum_exp, succeed, write_choice
from bnphawkes.inference.rates import arrive, survival_per_count
from bnphawkes.inference.resampling import resample
from bnphawkes.inference.traces import excite, fade
from bnphawkes.inference.workspace import (
    Workspace,
    absorb,
    begin_gathering,
    copy_into,
    draw_decay,
    gather,
    list_choices,
    pattern_of,
    rate_terms,
    weigh_marks,
)
from bnphawkes.priors.seating import EXOGENOUS, draw_tables, reserve_labels, seat, trace_path

SURVIVED, TIMED, MARKED = 0, 1, 2


@compiled
def children_needed(space: Workspace, particles: Particles) -> int:
    """A bound on the next event's children: each node as a destination, and again as a trigger."""
    nodes = 1 + particles.n_disputed * space.room.depth
    for count in space.room.n_nodes:
        nodes += count
    return 2 * nodes * particles.count


@inner
def _list_children(space: Workspace, particles: Particles, event: int) -> None:
    # The workspace holds the last particle, and neighbours differ least, so go through them backwards.
    # Children are stored in that order too: the first particle's come last.
    stop = 0
    space.topics.n_wanted = 0
    for particle in range(particles.count - 1, -1, -1):
        adopt(space, particles, particle)
        if space.topics.n_wanted == 0:
            begin_gathering(space)
            gather(space, event)
        particles.intensity[particle] = list_choices(space, event)
        weigh_marks(space)
        copy_into(particles.child_node[stop:], space.choice_node[: space.n_choices])
        copy_into(particles.child_weight[stop:], space.choice_weight[: space.n_choices])
        particles.first_child[particle + 1] = stop
        stop += space.n_choices
        particles.n_exogenous[particle] = space.n_exogenous
        particles.log_weight[particle] = particles.static[particle] + particles.offset
        particles.log_scale[particle] = particles.log_weight[particle] + space.log_scale
    particles.first_child[0] = stop


@inner
def _share_one_scale(particles: Particles) -> float:
    """Make the children's weights comparable across parents. Returns the log of their scale."""
    log_scale = -math.inf
    for particle in range(particles.count):
        log_scale = max(log_scale, particles.log_scale[particle])
    for particle in range(particles.count):
        factor = math.exp(particles.log_scale[particle] - log_scale)
        weights = particles.child_weight[
            particles.first_child[particle + 1] : particles.first_child[particle]
        ]
        for child in range(len(weights)):
            weights[child] *= factor
    return log_scale


@inner
def record_scores(space: Workspace, particles: Particles, event: int, log_scale: float) -> None:
    """Note the log evidence just before an event, with its time and user, and with its marks too."""
    scores, common = (
        particles.scores[event - particles.first_scored],
        rate_terms(space, False) - particles.offset,
    )
    scores[SURVIVED] = common + log_sum_exp(particles.log_weight[: particles.count])
    for particle in range(particles.count):
        particles.log_weight[particle] += math.log(particles.intensity[particle])
    scores[TIMED] = common + log_sum_exp(particles.log_weight[: particles.count])
    total = 0.0
    for weight in particles.child_weight[: particles.first_child[0]]:
        total += weight
    scores[MARKED] = common + log_scale + math.log(total)


@inner
def _complete_choice(
    space: Workspace, event: int, node: int, exogenous: bool, row: np.ndarray, rng: Generator
) -> None:
    """Draw what a child left open, its decay or its tables, and write the whole choice."""
    room = space.room
    trace_path(room, node, room.path[event])
    row[0] = EXOGENOUS if exogenous else draw_decay(space, event, node, rng)
    if exogenous:
        draw_tables(room, event, rng)
    for level in range(room.depth):
        row[1 + level] = room.path[event, level]
        if room.franchise:
            row[1 + room.depth + level] = room.table[event, level] * exogenous


@inner
def _raise_survivors(
    space: Workspace, particles: Particles, event: int, log_scale: float, rng: Generator
) -> int:
    room, weights = space.room, particles.child_weight[: particles.first_child[0]]
    n_survivors = resample(weights, particles.kept, rng)
    if n_survivors == 0:
        raise ValueError("An event has no probability under any particle.")
    # Survivors that open something share its label, so that they need not be in dispute over it.
    node_cursor, table_cursor, opened, parent = room.node_cursor, room.table_cursor, False, 0
    for survivor in range(n_survivors):
        child = particles.kept[n_survivors - 1 - survivor]
        while child < particles.first_child[parent + 1]:
            parent += 1
        adopt(space, particles, parent)
        row = particles.next_choices[survivor, particles.n_disputed]
        exogenous = child - particles.first_child[parent + 1] < particles.n_exogenous[parent]
        _complete_choice(space, event, particles.child_node[child], exogenous, row, rng)
        opened |= room.node_cursor != node_cursor or room.table_cursor != table_cursor
        room.node_cursor, room.table_cursor = node_cursor, table_cursor
        survival = particles.offset + survival_per_count(space.rates, event, row[room.depth], row[0])
        particles.parent[survivor] = parent
        particles.next_static[survivor] = log_scale + math.log(weights[child]) - survival
    if opened:
        reserve_labels(room)
    return n_survivors


@inner
def _step(space: Workspace, particles: Particles, event: int, rng: Generator) -> None:
    if particles.n_disputed == len(particles.disputed):
        collapse(space, particles, rng)
    arrive(space.rates, event)
    fade(space.traces, event)
    space.rates.cause[event], particles.offset = EXOGENOUS, 0.0
    log_common = space.log_constant[event] + propose_levels(space, event, rng)
    _list_children(space, particles, event)
    log_scale = log_common + _share_one_scale(particles)
    if len(particles.scores):
        record_scores(space, particles, event, log_scale)
    n_survivors = _raise_survivors(space, particles, event, log_scale, rng)

    write_choice(space, event, particles.next_choices[n_survivors - 1, particles.n_disputed])
    absorb(space, event)
    excite(space.traces, event, pattern_of(space, event), 1.0)
    if space.rates.cause[event] == EXOGENOUS:
        seat(space.room, event)
    succeed(space, particles, event, n_survivors)


@compiled
def filter_events(space: Workspace, particles: Particles, stop: int, rng: Generator) -> None:
    """Absorb events up to `stop`, or until the arrays for children are too small."""
    while space.n_events < stop and children_needed(space, particles) <= len(particles.child_node):
        _step(space, particles, space.n_events, rng)
        space.n_events += 1
