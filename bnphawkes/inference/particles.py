"""Particles, stored as their disagreements.

The particles agree on nearly every event, so there is one workspace, and a table of what each
particle chose for the few events that are still disputed. To look at another particle, the
workspace redoes just the events on which the two differ. No state is ever copied.
"""

import math

import numpy as np

from bnphawkes.core.compiled import (
    Floats,
    FloatTable,
    Generator,
    IntCube,
    Ints,
    Struct,
    compiled,
    inner,
    pick,
)
from bnphawkes.inference.rates import count_cause, empty_bundle, kernel_gain, survival_per_count
from bnphawkes.inference.traces import excite
from bnphawkes.inference.workspace import (
    Workspace,
    begin_gathering,
    copy_into,
    gather,
    pattern_of,
    rate_terms,
    same,
    shift,
)
from bnphawkes.priors.seating import EXOGENOUS, seat, unseat

MAX_DISPUTED = 256


class Particles(Struct):
    """A particle's log weight is its `static` part plus the survival terms of its rates.

    Survival changes with every tick of the clock, but mostly by the same for all particles. So it is
    followed only as the `offset` from one particle to another, and summed in full only when asked for.
    """

    count: int
    live: int  # the particle that the workspace holds
    offset: float  # its survival terms, less a constant
    static: Floats  # [particle]
    n_disputed: int
    disputed: Ints  # [column] an event
    choices: IntCube  # [particle, column, (cause, *path, *tables)]

    # The next generation. A parent's children are its choices for the next event.
    first_child: Ints  # [particle + 1]
    n_exogenous: Ints  # [particle] its first children are exogenous
    log_weight: Floats  # [particle]
    log_scale: Floats  # [particle] of its children's weights
    intensity: Floats  # [particle] λ_u at the next event
    child_node: Ints
    child_weight: Floats
    kept: Ints  # [survivor] a child
    parent: Ints  # [survivor]
    next_static: Floats
    next_choices: IntCube

    scores: FloatTable  # [event, ...] see `filter.record_scores`; no rows unless scoring
    first_scored: int


def one_particle(capacity: int, n_events: int, row: int) -> Particles:
    """Room for `capacity` particles, whose choice for an event is `row` numbers long."""
    shape = (capacity, min(n_events + 1, MAX_DISPUTED), row)
    return Particles(
        count=1,
        disputed=np.zeros(shape[1]),
        choices=np.zeros(shape, np.int32),
        next_choices=np.zeros(shape, np.int32),
        first_child=np.zeros(capacity + 1),
        child_node=np.zeros(0),
        child_weight=np.zeros(0),
        scores=np.zeros((0, 3)),
        **{name: np.zeros(capacity, np.int32) for name in ("n_exogenous", "kept", "parent")},
        **{
            name: np.zeros(capacity)
            for name in ("static", "next_static", "log_weight", "log_scale", "intensity")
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


@inner
def _relabel(space: Workspace, event: int, row: np.ndarray) -> float:
    """Change an unseated event's choice. Returns the change in the survival terms."""
    rates, path, old = space.rates, space.room.path[event], pattern_of(space, event)
    new_path = row[1 : 1 + len(path)]
    new = new_path[len(path) - 1]
    change = -survival_per_count(rates, event, old, rates.cause[event])
    count_cause(rates, event, old, -1)
    if not same(path, new_path):
        rates.cause[event] = EXOGENOUS  # so that the bundle carries no cause
        begin_gathering(space)
        gather(space, event)
        shift(space, path, -1)
        change += kernel_gain(rates, new) - kernel_gain(rates, old)
        shift(space, new_path, 1)
        empty_bundle(rates)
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


@inner
def succeed(space: Workspace, particles: Particles, event: int, n_survivors: int) -> None:
    """Replace the particles by the survivors, whose choices for `event` are in the next column.

    The workspace must hold the last survivor. Columns on which all agree are forgotten.
    """
    old, new, last = particles.choices, particles.next_choices, particles.n_disputed
    particles.disputed[last] = event
    width = 0
    for column in range(last + 1):
        agreed = True
        for survivor in range(n_survivors):
            row = new[survivor, last] if column == last else old[particles.parent[survivor], column]
            copy_into(new[survivor, width], row)
            agreed &= same(new[survivor, width], new[0, width])
        waits_its_turn = width > 0 and not space.exchangeable and new[0, width, 0] == EXOGENOUS
        if not agreed or waits_its_turn:
            particles.disputed[width] = particles.disputed[column]
            width += 1
    for survivor in range(n_survivors):
        particles.static[survivor] = particles.next_static[survivor]
        copy_into(old[survivor, :width].ravel(), new[survivor, :width].ravel())
    particles.count, particles.live, particles.n_disputed = n_survivors, n_survivors - 1, width


@inner
def log_sum_exp(values: np.ndarray) -> float:
    largest, total = -math.inf, 0.0
    for value in values:
        largest = max(largest, value)
    for value in values:
        total += math.exp(value - largest)
    return largest + math.log(total)


@compiled
def weigh_particles(space: Workspace, particles: Particles) -> float:
    """Set each particle's `log_weight`, normalised, as of now. Returns the log evidence."""
    particles.offset = rate_terms(space, False)
    log_weight = particles.log_weight[: particles.count]
    for particle in range(particles.count - 1, -1, -1):
        adopt(space, particles, particle)
        log_weight[particle] = particles.static[particle] + particles.offset
    log_evidence = log_sum_exp(log_weight)
    for particle in range(particles.count):
        log_weight[particle] -= log_evidence
    return log_evidence


@compiled
def restart(space: Workspace, particles: Particles, log_evidence: float) -> None:
    """Make whatever the workspace holds the only particle, and give it the whole weight."""
    particles.count, particles.live, particles.n_disputed = 1, 0, 0
    particles.static[0] = log_evidence - rate_terms(space, False)


@compiled
def collapse(space: Workspace, particles: Particles, rng: Generator) -> float:
    """Keep one particle, drawn by weight. Returns the log evidence."""
    log_evidence = weigh_particles(space, particles)
    weights = particles.log_weight[: particles.count]
    for particle in range(particles.count):
        weights[particle] = math.exp(weights[particle])
    adopt(space, particles, pick(weights, rng))
    restart(space, particles, log_evidence)
    return log_evidence
