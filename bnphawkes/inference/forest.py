"""The stream as a forest of cascades.

Parents are not part of the state: given patterns and causes they are independent, so each round of
moves draws them afresh. An event and its descendants are then one slice of `members`.
"""

import math

import numpy as np

from bnphawkes.core.compiled import FloatTable, Generator, Ints, Struct, compiled, inner
from bnphawkes.inference.rates import survives
from bnphawkes.inference.workspace import Workspace, begin_gathering, copy_into, gather, pattern_of
from bnphawkes.priors.seating import EXOGENOUS

NO_PARENT = -1


class Forest(Struct):
    parent: Ints  # [event]
    size: Ints  # [event] it and its descendants
    first: Ints  # [event] its place in `members`
    members: Ints  # the events in preorder
    n_roots: int
    roots: Ints  # the exogenous events, in order
    first_root: Ints  # [pattern] as of `link_roots`
    next_root: Ints  # [event] in its pattern
    # Scratch.
    by_channel: Ints  # the absorbed events, sorted by channel and then time
    runs: Ints  # the same, sorted by pattern first
    run_start: Ints  # [place in runs]
    mass: FloatTable  # [place in runs, decay] the run's trace just after that event; for pairs, by side


def empty_forest(n_events: int, n_labels: int, n_decays: int) -> Forest:
    names = ("parent", "size", "first", "members", "roots", "next_root", "runs", "run_start")
    return Forest(
        by_channel=np.zeros(0),
        first_root=np.zeros(n_labels, np.int32),
        mass=np.zeros((n_events, n_decays)),
        **{name: np.zeros(n_events, np.int32) for name in names},
    )


def sort_by_channel(space: Workspace, forest: Forest) -> None:
    if len(forest.by_channel) != space.n_events:
        forest.by_channel = np.argsort(space.traces.channel[: space.n_events], kind="stable")


@inner
def _sort_into_runs(space: Workspace, forest: Forest) -> None:
    room = space.room
    starts = np.zeros(room.n_nodes[room.depth - 1] + 1, np.int64)
    for event in range(space.n_events):
        starts[room.position[pattern_of(space, event)] + 1] += 1
    for position in range(1, len(starts)):
        starts[position] += starts[position - 1]
    for event in forest.by_channel:
        position = room.position[pattern_of(space, event)]
        forest.runs[starts[position]] = event
        starts[position] += 1


@inner
def _draw_parent(space: Workspace, forest: Forest, low: int, high: int, decay: int, rng: Generator) -> int:
    """Draw one of runs[low : high + 1] in proportion to exp(β t), by bisecting their running mass."""
    time, rate, runs = space.rates.time, space.rates.decays[decay], forest.runs
    latest, target = time[runs[high]], rng.random() * forest.mass[high, decay]
    step = 1  # the parent is nearly always recent, so gallop back from the latest
    while low < high:
        middle = max(high - step, (low + high) // 2)
        if forest.mass[middle, decay] * survives(rate * (latest - time[runs[middle]])) > target:
            high, step = middle, 2 * step
        else:
            low = middle + 1
    return runs[low]


@inner
def _weigh_runs(space: Workspace, forest: Forest) -> None:
    """Sort the events into runs of one pattern and channel, and follow each run's trace."""
    _sort_into_runs(space, forest)
    rates, channel = space.rates, space.traces.channel
    previous, side, half = forest.runs[0], space.traces.side, len(rates.decays) // 2
    for place in range(space.n_events):
        event = forest.runs[place]
        follows = place > 0 and channel[event] == channel[previous]
        follows &= pattern_of(space, event) == pattern_of(space, previous)
        forest.run_start[place] = forest.run_start[place - 1] if follows else place
        lag = rates.time[event] - rates.time[previous]
        for decay, rate in enumerate(rates.decays):
            earlier = forest.mass[place - 1, decay] * survives(rate * lag) if follows else 0.0
            forest.mass[place, decay] = earlier + (len(side) == 0 or decay // half == side[event])
        previous = event


@inner
def _source(space: Workspace, forest: Forest, place: int) -> tuple[int, int]:
    """The place and the column of `mass` that hold all that could have triggered an event by its cause."""
    rates, side, event = space.rates, space.traces.side, forest.runs[place]
    last, column = place - 1, rates.cause[event] + 0
    if len(side):
        column = (column + side[event] * (len(rates.decays) // 2)) % len(rates.decays)
        while last > forest.run_start[place] and rates.time[forest.runs[last]] == rates.time[event]:
            last -= 1
    return last, column


@compiled
def log_lags(space: Workspace, forest: Forest) -> float:
    """The log joint's terms for each triggered event's lags, and each exogenous event's pace."""
    _weigh_runs(space, forest)
    rates, total = space.rates, 0.0
    for place in range(space.n_events):
        event = forest.runs[place]
        cause = rates.cause[event]
        if cause == EXOGENOUS:
            total += math.log(rates.pace[event])
        else:
            last, column = _source(space, forest, place)
            lag = rates.time[event] - rates.time[forest.runs[last]]
            total += math.log(rates.decays[cause] * forest.mass[last, column]) - rates.decays[cause] * lag
    return total


@inner
def _lay_out(forest: Forest, n_events: int) -> None:
    parent, size, first = forest.parent, forest.size, forest.first
    for event in range(n_events):
        size[event] = 1
    for event in range(n_events - 1, -1, -1):
        if parent[event] != NO_PARENT:
            first[event] = size[parent[event]]  # for now, from its parent's place
            size[parent[event]] += size[event]
    filled = forest.n_roots = 0
    for event in range(n_events):
        if parent[event] == NO_PARENT:
            forest.roots[forest.n_roots], first[event] = event, filled
            forest.n_roots += 1
            filled += size[event]
        else:
            first[event] += first[parent[event]]
        forest.members[first[event]] = event


@compiled
def grow_forest(space: Workspace, forest: Forest, rng: Generator) -> None:
    _weigh_runs(space, forest)
    for place in range(space.n_events):
        event, parent = forest.runs[place], NO_PARENT
        if space.rates.cause[event] != EXOGENOUS:
            last, column = _source(space, forest, place)
            parent = _draw_parent(space, forest, forest.run_start[place], last, column, rng)
        forest.parent[event] = parent
    _lay_out(forest, space.n_events)


@inner
def cascade(forest: Forest, event: int) -> np.ndarray:
    """An event, then its descendants."""
    return forest.members[forest.first[event] : forest.first[event] + forest.size[event]]


@inner
def gather_cascades(space: Workspace, forest: Forest, heads: np.ndarray) -> None:
    begin_gathering(space)
    for head in heads:
        for event in cascade(forest, head):
            gather(space, event)


@inner
def bequeath(space: Workspace, forest: Forest, heads: np.ndarray) -> None:
    """Give the descendants of these events their paths."""
    for head in heads:
        for event in cascade(forest, head):
            copy_into(space.room.path[event], space.room.path[head])


@inner
def roots_under(space: Workspace, forest: Forest, node: int) -> np.ndarray:
    """The exogenous events at or below a node, in order."""
    room = space.room
    found, count, level = np.empty(room.customers[node] + 1, np.int32), 0, room.level[node] - 1
    for root in forest.roots[: forest.n_roots]:
        found[count] = root
        count += room.path[root, level] == node
    return found[:count]


@inner
def link_roots(space: Workspace, forest: Forest, roots: np.ndarray) -> None:
    """Link all the exogenous events of some patterns, given in order, for `linked_roots` to follow."""
    for index in range(len(roots) - 1, -1, -1):
        root, pattern = roots[index], pattern_of(space, roots[index])
        forest.next_root[root], forest.first_root[pattern] = forest.first_root[pattern], root


@inner
def linked_roots(space: Workspace, forest: Forest, pattern: int) -> np.ndarray:
    """Like `roots_under`, without a pass over the other patterns' events."""
    found, root = np.empty(space.room.customers[pattern], np.int32), forest.first_root[pattern]
    for index in range(len(found)):
        found[index], root = root, forest.next_root[root]
    return found
