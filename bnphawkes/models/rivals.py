"""In a simulation of the powered process, the patterns that compete for an event once its time is drawn."""

import math

import numpy as np

from bnphawkes.core.compiled import Floats, FloatTable, Generator, Ints, Struct, inner, pick
from bnphawkes.models.cycle import Clock
from bnphawkes.models.traces import TOLERANCE
from bnphawkes.priors.room import Room

NO_PARENT = -1


class Rivals(Struct):
    """A pattern that is alive is known by its latest event."""

    room: Room  # its one setting is the power
    decays: Floats
    slowest: int
    base_rates: Floats  # [channel] there is just one under shared excitation
    edges: Floats  # as in `Clock`
    levels: Floats

    first: Ints  # [channel] the head of a linked list of patterns
    following: Ints  # [event]
    previous: Ints  # [event] in its pattern
    trace: FloatTable  # [event, decay] its pattern's, as of the stamp
    stamp: Floats  # [event]
    listed: Ints  # scratch
    chances: Floats  # scratch
    shares: Floats  # [decay] scratch


def open_rivals(
    room: Room, decays: np.ndarray, base_rates: np.ndarray, clock: Clock, traces: np.ndarray
) -> Rivals:
    """The room's first events stand for patterns that have these traces when the clock starts."""
    n_events = len(room.time) + 1
    rivals = Rivals(
        room=room,
        decays=decays,
        slowest=int(np.argmin(decays)),
        base_rates=base_rates,
        edges=clock.edges,
        levels=clock.levels,
        first=np.full(len(base_rates), NO_PARENT),
        trace=np.zeros((n_events, len(decays))),
        shares=np.zeros(len(decays)),
        **{name: np.zeros(n_events, np.int32) for name in ("following", "previous", "listed")},
        **{name: np.zeros(n_events) for name in ("stamp", "chances")},
    )
    for event, trace in enumerate(traces):
        channel = min(room.user[event], len(base_rates) - 1)
        rivals.following[event], rivals.first[channel] = rivals.first[channel], event
        rivals.trace[event], rivals.stamp[event], rivals.previous[event] = trace, clock.edges[0], NO_PARENT
    return rivals


@inner
def _split_intensity(rivals: Rivals, weights: np.ndarray, latest: int, now: float) -> float:
    """Bring a pattern up to date, and leave in `shares` its intensity by decay. Returns their sum."""
    for decay, rate in enumerate(rivals.decays):
        rivals.trace[latest, decay] *= math.exp(-rate * (now - rivals.stamp[latest]))
        rivals.shares[decay] = (
            weights[rivals.room.path[latest, 0], decay] * rate * rivals.trace[latest, decay]
        )
    rivals.stamp[latest] = now
    return rivals.shares.sum()


@inner
def _draw_rival(rivals: Rivals, weights: np.ndarray, channel: int, now: float, rng: Generator) -> int:
    """Draw a pattern, or NO_PARENT for a new one, and drop from the list both it and those that retire."""
    listed, chances, latest, count = rivals.listed, rivals.chances, rivals.first[channel], 1
    listed[0] = NO_PARENT
    chances[0] = rivals.base_rates[channel] * rivals.levels[np.searchsorted(rivals.edges[1:-1], now)]
    while latest != NO_PARENT:
        listed[count], chances[count] = latest, _split_intensity(rivals, weights, latest, now)
        count += rivals.trace[latest, rivals.slowest] >= TOLERANCE
        latest = rivals.following[latest]
    total = chances[:count].sum()
    for index in range(count):
        chances[index] = (chances[index] / total) ** rivals.room.settings[0, 0]
    chosen, rivals.first[channel] = listed[pick(chances[:count], rng)], NO_PARENT
    for latest in listed[1:count]:
        if latest != chosen:
            rivals.following[latest], rivals.first[channel] = rivals.first[channel], latest
    return chosen


@inner
def _draw_parent(rivals: Rivals, latest: int, decay: int, now: float, rng: Generator) -> int:
    parent, remaining = latest, rng.random() * rivals.trace[latest, decay]
    while rivals.previous[parent] != NO_PARENT:
        remaining -= math.exp(-rivals.decays[decay] * (now - rivals.room.time[parent]))
        if remaining < 0.0:
            break
        parent = rivals.previous[parent]
    return parent


@inner
def contest(rivals: Rivals, weights: np.ndarray, event: int, rng: Generator) -> tuple[int, int]:
    """Choose the pattern of an event whose time and user are set. Returns a parent in it, and its decay."""
    now, channel = rivals.room.time[event], min(rivals.room.user[event], len(rivals.first) - 1)
    latest, parent, cause = _draw_rival(rivals, weights, channel, now, rng), NO_PARENT, 0
    if latest != NO_PARENT:
        _split_intensity(rivals, weights, latest, now)
        cause = pick(rivals.shares, rng)
        parent = _draw_parent(rivals, latest, cause, now, rng)
    for decay in range(len(rivals.decays)):
        rivals.trace[event, decay] = 1.0 + (0.0 if latest == NO_PARENT else rivals.trace[latest, decay])
    rivals.previous[event], rivals.stamp[event] = latest, now
    rivals.following[event], rivals.first[channel] = rivals.first[channel], event
    return parent, cause
