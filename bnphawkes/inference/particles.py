"""Particles, stored as their disagreements.

The particles agree on nearly every event, so there is one workspace, and a table of what each
particle chose for the few events that are still disputed. To look at another particle, the
workspace redoes just the events on which the two differ. No state is ever copied.
"""

import math

import numpy as np

from bnphawkes.core.compiled import (
    Floats,
    Generator,
    IntCube,
    Ints,
    IntTable,
    Struct,
    compiled,
    inlined,
    inner,
    pick,
)
from bnphawkes.inference.rates import (
    add_to_bundle,
    count_cause,
    empty_bundle,
    kernel_gain,
    shift_bundle,
    survival_per_count,
)
from bnphawkes.inference.topics import shift_marks
from bnphawkes.inference.traces import excite
from bnphawkes.inference.workspace import (
    Workspace,
    copy_into,
    pattern_of,
    rate_terms,
    same,
)
from bnphawkes.priors.seating import EXOGENOUS, seat, unseat

MIN_DISPUTED, MAX_DISPUTED = 4, 64


class Particles(Struct):
    """A particle's log weight is its `static` part plus the survival terms of its rates.

    Survival changes with every tick of the clock, but mostly by the same for all particles. So it is
    followed only as the `offset` from one particle to another, and summed in full only when asked for.
    """

    capacity: int
    count: int
    live: int  # the particle that the workspace holds
    offset: float  # its survival terms, less a constant
    static: Floats  # [particle]
    share: Floats  # [particle] of the total weight, at the last event
    tilt: Floats  # [particle] the sum of its choices' `log_tilt`s
    n_disputed: int
    disputed: Ints  # [column] an event
    choices: IntCube  # [particle, column, (cause, *path, *tables)]
    spare_choices: IntCube

    # At the next event.
    log_weight: Floats  # [particle]
    intensity: Floats  # [particle] λ_u
    marked: Floats  # [particle] the sum of its choices' weights
    scale: Floats  # [particle] of those weights
    n_children: int
    child_parent: Ints
    child_row: IntTable
    child_opens: Ints
    child_weight: Floats
    child_offset: Floats
    child_tilt: Floats
    kept: Ints


def one_particle(capacity: int, n_events: int, row: int) -> Particles:
    """Room for `capacity` particles, whose choice for an event is `row` numbers long.

    Looking at a particle costs in proportion to the disputes, so there is a limit to those. When it
    is reached, one particle is kept.
    """
    shape = (capacity, min(n_events + 1, max(capacity // 2, MIN_DISPUTED), MAX_DISPUTED), row)
    children = 4 * capacity + 4
    return Particles(
        capacity=capacity,
        count=1,
        disputed=np.zeros(shape[1]),
        choices=np.zeros(shape, np.int32),
        spare_choices=np.zeros(shape, np.int32),
        child_row=np.zeros((children, row), np.int32),
        **{
            name: np.zeros(capacity)
            for name in ("static", "share", "tilt", "log_weight", "intensity", "marked", "scale")
        },
        **{
            name: np.zeros(children)
            for name in ("child_parent", "child_opens", "child_weight", "child_offset", "child_tilt", "kept")
        },
    )


@inner
def write_choice(space: Workspace, event: int, row: np.ndarray) -> None:
    room = space.room
    space.rates.cause[event] = row[0]
    for level in range(room.depth):
        room.path[event, level] = row[1 + level]
        if room.franchise:
            room.table[event, level] = row[1 + room.depth + level]


@inlined
def _relabel(space: Workspace, event: int, row: np.ndarray) -> float:
    """Change an unseated event's choice. Returns the change in the survival terms."""
    rates, path, old = space.rates, space.room.path[event], pattern_of(space, event)
    new_path = row[1 : 1 + len(path)]
    new = new_path[len(path) - 1]
    change = -survival_per_count(rates, event, old, rates.cause[event])
    count_cause(rates, event, old, -1)
    if not same(path, new_path):
        rates.cause[event] = EXOGENOUS  # so that the bundle carries no cause
        empty_bundle(rates)
        add_to_bundle(rates, event)
        shift_bundle(rates, old, -1)
        change += kernel_gain(rates, new) - kernel_gain(rates, old)
        shift_bundle(rates, new, 1)
        empty_bundle(rates)
        shift_marks(space.topics, event, path, -1)
        shift_marks(space.topics, event, new_path, 1)
        excite(space.traces, event, old, -1.0)
        excite(space.traces, event, new, 1.0)
    write_choice(space, event, row)
    count_cause(rates, event, new, 1)
    return change + survival_per_count(rates, event, new, row[0])


@compiled
def adopt(space: Workspace, particles: Particles, particle: int) -> None:
    """Make the workspace hold this particle."""
    if particle == particles.live:
        return
    old, new = particles.choices[particles.live], particles.choices[particle]
    first = 0
    while first < particles.n_disputed and same(old[first], new[first]):
        first += 1
    # A prior that is not exchangeable can only unseat its latest event, so all later ones stand up too.
    in_order = not space.exchangeable
    for column in range(particles.n_disputed - 1, first - 1, -1):
        if old[column, 0] == EXOGENOUS and (in_order or not same(old[column], new[column])):
            unseat(space.room, particles.disputed[column])
    for column in range(first, particles.n_disputed):
        differs = not same(old[column], new[column])
        if differs:
            particles.offset += _relabel(space, particles.disputed[column], new[column])
        if new[column, 0] == EXOGENOUS and (in_order or differs):
            seat(space.room, particles.disputed[column])
    particles.live = particle


@inlined
def succeed(
    space: Workspace, particles: Particles, event: int, survivors: np.ndarray, log_scale: float
) -> None:
    """Replace the particles by these children, of which the workspace must hold the last.

    Columns on which all agree are forgotten.
    """
    old, new, last = particles.choices, particles.spare_choices, particles.n_disputed
    particles.disputed[last] = event
    width, total = 0, 0.0
    for column in range(last + 1):
        agreed = True
        for particle, child in enumerate(survivors):
            row = particles.child_row[child] if column == last else old[particles.child_parent[child], column]
            copy_into(new[particle, width], row)
            agreed &= same(row, new[0, width])
        waits_its_turn = width > 0 and not space.exchangeable and new[0, width, 0] == EXOGENOUS
        if not agreed or waits_its_turn:
            particles.disputed[width] = particles.disputed[column]
            width += 1
    for child in survivors:
        total += particles.child_weight[child]
    for particle, child in enumerate(survivors):
        weight = particles.child_weight[child]
        particles.static[particle] = log_scale + math.log(weight) - particles.child_offset[child]
        particles.share[particle], particles.tilt[particle] = weight / total, particles.child_tilt[child]
        for column in range(width):
            copy_into(old[particle, column], new[particle, column])
    particles.count, particles.live, particles.n_disputed = len(survivors), len(survivors) - 1, width


@inner
def log_sum_exp(values: np.ndarray) -> float:
    largest, total = -math.inf, 0.0
    for value in values:
        largest = max(largest, value)
    for value in values:
        total += math.exp(value - largest)
    return largest + math.log(total)


@inner
def _start_over(particles: Particles, static: float) -> None:
    particles.count, particles.live, particles.n_disputed = 1, 0, 0
    particles.static[0], particles.share[0] = static, 1.0


@inner
def keep_one(space: Workspace, particles: Particles, rng: Generator) -> None:
    """Draw one particle by its share. Dividing its weight by that share keeps the evidence unbiased."""
    particle = pick(particles.share[: particles.count], rng)
    adopt(space, particles, particle)
    particles.tilt[0] = particles.tilt[particle]
    _start_over(particles, particles.static[particle] - math.log(particles.share[particle]))


@compiled
def weigh_particles(space: Workspace, particles: Particles) -> float:
    """Bring each particle's `share` up to the present. Returns the log evidence."""
    particles.offset = rate_terms(space, False)
    log_weight = particles.log_weight[: particles.count]
    for particle in range(particles.count - 1, -1, -1):
        adopt(space, particles, particle)
        log_weight[particle] = particles.static[particle] + particles.offset
    log_evidence = log_sum_exp(log_weight)
    for particle in range(particles.count):
        particles.share[particle] = math.exp(log_weight[particle] - log_evidence)
    return log_evidence


@compiled
def restart(space: Workspace, particles: Particles, log_evidence: float) -> None:
    """Make whatever the workspace holds the only particle, and give it the whole weight."""
    _start_over(particles, log_evidence - rate_terms(space, False))


@compiled
def collapse(space: Workspace, particles: Particles, rng: Generator) -> float:
    """Keep one particle, drawn by weight. Returns the log evidence."""
    log_evidence = weigh_particles(space, particles)
    keep_one(space, particles, rng)
    return log_evidence
