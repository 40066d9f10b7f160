"""Running a Hawkes process forward, given its exogenous arrivals.

An event's children through one decay are a Poisson process with a finite mass left. A heap holds the
next child of each, so events come out in order of time, and even an explosive process takes no more
memory than its events do.
"""

import heapq
import math
from typing import Any

import numpy as np

from bnphawkes.core.compiled import Bytes, Floats, FloatTable, Generator, Ints, Struct, compiled, inner, pick
from bnphawkes.models.rivals import NO_PARENT, Rivals, contest
from bnphawkes.priors import IBP, FeaturePrior, Prior
from bnphawkes.priors.features.buffet import Buffet, draw_pattern
from bnphawkes.priors.room import NEW, ROOT, Room
from bnphawkes.priors.seating import EXOGENOUS, consult, draw_tables, seat, trace_path


class Cascades(Struct):
    """The events so far. To continue a stream, seat it in the room, and set `n_events` and `weights`."""

    room: Room  # holds each event's user, time and path; its length is the most events there can be
    buffet: Buffet  # chooses the patterns under a feature prior, and has no room under any other
    n_events: int
    cause: Bytes  # [event]
    parent: Ints  # [event]

    decays: Floats
    weights: FloatTable  # [pattern, decay]
    weight_shape: float  # with `weight_mean`, the Gamma law of a new pattern's weights
    weight_mean: Floats  # [decay]
    shares: Floats  # [user] cumulative, for the users of children; if empty, they keep their parent's


def open_cascades(
    room: Room,
    decays: np.ndarray,
    weight_shape: float,
    weight_mean: np.ndarray,
    shares: np.ndarray | None,
    prior: Prior | None = None,
) -> Cascades:
    """No events yet. `shares` are the users' under shared excitation, and need not sum to 1.

    A feature `prior` must be given, as its room does not choose the patterns.
    """
    return Cascades(
        room=room,
        buffet=(
            prior.open_buffet(len(room.time), room.settings[0])
            if isinstance(prior, FeaturePrior)
            else IBP().open_buffet(-1, np.zeros(0))
        ),
        cause=np.zeros(len(room.time), np.int8),
        parent=np.zeros(len(room.time), np.int32),
        decays=decays,
        weights=np.zeros((len(room.customers), len(decays))),
        weight_shape=weight_shape,
        weight_mean=weight_mean,
        shares=np.zeros(0) if shares is None else np.cumsum(shares),
    )


@inner
def draw_seat(room: Room, event: int, rng: Generator) -> None:
    """Seat an exogenous event as the prior says, from the root down."""
    node: Any = np.int64(ROOT)
    while room.level[node] < room.depth and room.customers[node]:
        consult(room, node, event)
        child = room.offered_node[pick(room.offered_weight[: room.n_offers], rng)]
        if child == NEW:
            break
        node = np.int64(child)
    trace_path(room, node, room.path[event])
    draw_tables(room, event, rng)
    seat(room, event)


@inner
def _arrive(cascades: Cascades, event: int, rng: Generator) -> None:
    room, shape = cascades.room, cascades.weight_shape
    cascades.cause[event], cascades.parent[event] = EXOGENOUS, NO_PARENT
    if len(cascades.buffet.patterns.order):
        room.path[event, 0] = draw_pattern(cascades.buffet, rng)
        seat(room, event)
    else:
        draw_seat(room, event, rng)
    pattern = room.path[event, -1]
    for decay in range(len(cascades.decays) if room.customers[pattern] == 1 else 0):
        scatter = 1.0 if shape == math.inf else rng.standard_gamma(shape) / shape
        cascades.weights[pattern, decay] = scatter * cascades.weight_mean[decay]


@inner
def _user_of_child(cascades: Cascades, parent: int, rng: Generator) -> int:
    shares = cascades.shares
    return np.searchsorted(shares, rng.random() * shares[-1]) if len(shares) else cascades.room.user[parent]


@inner
def _inherit(cascades: Cascades, event: int, parent: int, decay: int) -> None:
    room = cascades.room
    cascades.cause[event], cascades.parent[event] = decay, parent
    for level in range(room.depth):
        room.path[event, level] = room.path[parent, level]


@inner
def _await_child(
    cascades: Cascades, pending: list, now: float, mass: float, parent: int, decay: int, rng: Generator
) -> None:
    """Queue the parent's next child through a decay, if the mass left after `now` holds one."""
    used = rng.standard_exponential()
    if used < mass:
        wait = -math.log1p(-used / mass) / cascades.decays[decay]
        heapq.heappush(pending, (now + wait, mass - used, parent, decay))


@compiled
def run_cascades(
    cascades: Cascades,
    window: tuple[float, float],
    arrivals: tuple[np.ndarray, np.ndarray],
    excitation: np.ndarray,
    limit: int,
    rng: Generator,
    rivals: Rivals | None = None,
) -> bool:
    """Add the events in a window, up to `limit` in all. Returns whether the window's end was reached.

    Args:
        arrivals: The times, ascending, and the users of the exogenous events.
        excitation: [event, decay] how many children earlier events still expect when the window opens.
            It may have no rows, and one event may carry the sum for its pattern and channel.
        rivals: Under the powered process, what chooses each event's pattern anew.
    """
    room, (now, end), (times, users) = cascades.room, window, arrivals
    pending: list[Any] = [(math.inf, 0.0, np.int64(NO_PARENT), np.int64(0))]
    for parent in range(len(excitation)):
        for decay in range(len(cascades.decays)):
            _await_child(cascades, pending, now, excitation[parent, decay], parent, decay, rng)
    arrived = 0
    while True:
        arrival, event = times[arrived] if arrived < len(times) else math.inf, cascades.n_events
        time = min(arrival, pending[0][0])
        if time > end or time == math.inf:
            return True
        if event >= min(limit, len(room.time)):
            return False
        now = room.time[event] = max(time, np.nextafter(now, math.inf))
        if time == arrival:
            room.user[event], parent, decay = users[arrived], NO_PARENT, 0
            arrived += 1
        else:
            _, mass, parent, decay = heapq.heappop(pending)
            room.user[event] = _user_of_child(cascades, parent, rng)
            _await_child(cascades, pending, now, mass, parent, decay, rng)
        if rivals is not None:
            parent, decay = contest(rivals, cascades.weights, event, rng)
        if parent == NO_PARENT:
            _arrive(cascades, event, rng)
        else:
            _inherit(cascades, event, parent, decay)
        for decay in range(len(cascades.decays)):
            _await_child(
                cascades, pending, now, cascades.weights[room.path[event, -1], decay], event, decay, rng
            )
        cascades.n_events += 1
