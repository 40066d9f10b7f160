"""Where one event, or a cascade, could go: the choices, their intensities and their marks' likelihoods."""

import math

import numpy as np

from bnphawkes.core.compiled import Generator, inlined, inner
from bnphawkes.inference.likelihood import score_bag
from bnphawkes.inference.rates import (
    base_intensity,
    refresh,
    weight_with_bundle,
)
from bnphawkes.inference.shortlist import listed
from bnphawkes.inference.topics import is_wanted, want
from bnphawkes.inference.traces import ABSENT, find_entry
from bnphawkes.inference.workspace import Workspace
from bnphawkes.priors.room import ROOT
from bnphawkes.priors.seating import EXOGENOUS, list_destinations_among


@inner
def excitation_by(space: Workspace, entry: int, decay: int) -> float:
    """The intensity of a refreshed pattern's trace on one decay, were the bundle to join it."""
    weight = weight_with_bundle(space.rates, space.traces.pattern[entry], decay)
    return weight * space.rates.decays[decay] * space.traces.trace[entry, decay]


@inlined
def _list_seats(space: Workspace, event: int) -> float:
    """Make the choices those of an exogenous event. Returns the intensity of those."""
    room, shortlist, base, rate = (
        space.room,
        space.shortlist,
        space.choice_base,
        base_intensity(space.rates, event),
    )
    count = list_destinations_among(room, event, listed(shortlist), shortlist.active, space.choice_node, base)
    weights, entries, total = space.choice_weight, space.choice_entry, 0.0
    for choice in range(count):
        weights[choice] = base[choice] = base[choice] * rate
        entries[choice] = ABSENT
        total += base[choice]
    space.n_choices = count
    return total


@inner
def _add_excitation(space: Workspace, first: int, stop: int) -> float:
    """Add the λ_uk of these traces to their patterns' choices, and return their sum."""
    rates, traces, place, count, total = space.rates, space.traces, space.room.place, space.n_choices, 0.0
    nodes, entries, weights = space.choice_node, space.choice_entry, space.choice_weight
    for entry in range(first, stop):
        pattern, intensity = traces.pattern[entry], 0.0
        if rates.stamp[pattern] != rates.now or rates.stamp_sequence[pattern] != rates.now_sequence:
            refresh(rates, pattern)
        for decay in range(len(rates.decays)):
            if traces.trace[entry, decay] > 0.0:
                intensity += excitation_by(space, entry, decay)
        choice = place[pattern]
        if choice >= count or nodes[choice] != pattern:
            choice, count = count, count + 1
            nodes[choice], space.choice_base[choice], weights[choice] = pattern, 0.0, 0.0
        entries[choice] = entry
        weights[choice] += intensity
        total += intensity
    space.n_choices = count
    return total


@inner
def _raise_to_power(space: Workspace, total: float) -> None:
    """Share the total intensity among the choices in proportion to a power of their own."""
    nodes, weights, tilt, powered = space.choice_node[: space.n_choices], space.choice_weight, space.tilt, 0.0
    for choice, node in enumerate(nodes):
        tilt[node] = (weights[choice] / total) ** (space.power - 1.0) if weights[choice] > 0.0 else 0.0
        powered += weights[choice] * tilt[node]
    for choice, node in enumerate(nodes):
        tilt[node] *= total / powered
        weights[choice] *= tilt[node]


@inner
def log_tilt(space: Workspace, node: int) -> float:
    return math.log(space.tilt[node]) if space.power != 1.0 else 0.0


@inner
def list_choices(space: Workspace, event: int) -> float:
    """Weigh each choice by its intensity, μ_u × prior + λ_uk. Returns their sum, λ_u.

    While a shortlist is open only its patterns have weight, boosted, and the sum is of no use.
    """
    room, traces, shortlist = space.room, space.traces, space.shortlist
    total, channel = _list_seats(space, event), traces.channel[event]
    if not shortlist.active:
        total += _add_excitation(space, traces.first[channel], traces.stop[channel])
        if space.power != 1.0:
            _raise_to_power(space, total)
        return total
    for pattern in listed(shortlist):
        entry = find_entry(traces, channel, pattern)
        if entry != ABSENT:
            _add_excitation(space, entry, entry + 1)
    for choice, node in enumerate(space.choice_node[: space.n_choices]):
        if room.level[node] == room.depth:
            space.choice_weight[choice] *= shortlist.boost[node]
    return math.nan


@inner
def open_shortlist(space: Workspace, event: int, left_out: int, rng: Generator) -> None:
    """Start a shortlist for the gathered events, of which this is the earliest."""
    space.shortlist.n_patterns = space.room.n_nodes[space.room.depth - 1] - left_out
    space.shortlist.list_likely(space.shortlist, space.room, space.topics, space.traces, event, rng)


@inner
def _score_choices(space: Workspace) -> float:
    """Score the bag wherever it has not been yet. Returns the largest likelihood among the choices."""
    room, topics, likelihood, first = space.room, space.topics, space.likelihood, space.topics.n_wanted
    nodes, weights = space.choice_node[: space.n_choices], space.choice_weight
    if first == 0:
        want(topics, ROOT, -1)
    for node in nodes:
        while not is_wanted(topics, node):
            want(topics, node, room.level[node] - 1)
            node = room.parent[node]
    added = topics.wanted[first : topics.n_wanted]
    if len(added):
        space.baseline = score_bag(topics, first)
    for topic in added:
        gain, node = 0.0, topic
        while node != ROOT:
            gain, node = gain + topics.gain[node], room.parent[node]
        likelihood[topic] = gain
    if first == 0:
        space.best_gain = _largest(likelihood, nodes, weights)
    for topic in added:
        likelihood[topic] = math.exp(min(likelihood[topic] - space.best_gain, 600.0))
    return 1.0 if first == 0 else _largest(likelihood, nodes, weights)


@inner
def _largest(values: np.ndarray, nodes: np.ndarray, weights: np.ndarray) -> float:
    largest = -math.inf
    for choice, node in enumerate(nodes):
        if weights[choice] > 0.0 and values[node] > largest:
            largest = values[node]
    return largest


@inner
def weigh_marks(space: Workspace) -> float:
    """Multiply each choice's weight by the bag's likelihood there, over a scale whose log is returned.

    Likelihoods are kept until their topics change, so particles that agree on a topic share its score.
    """
    if not 1e-100 < _score_choices(space) < 1e100:  # the scale was set by a very different particle
        space.topics.n_wanted = 0
        _score_choices(space)
    weights, likelihood = space.choice_weight, space.likelihood
    for choice, node in enumerate(space.choice_node[: space.n_choices]):
        weights[choice] *= likelihood[node]
    return space.baseline + space.best_gain


@inner
def cause_at(space: Workspace, choice: int, quantile: float) -> int:
    """The cause at a quantile of a choice's intensity: first exogenous, then each decay."""
    entry, total = space.choice_entry[choice], space.choice_base[choice]
    if entry == ABSENT:
        return EXOGENOUS
    for decay in range(len(space.by_decay)):
        space.by_decay[decay] = excitation_by(space, entry, decay)
        total += space.by_decay[decay]
    cause, remaining = EXOGENOUS, quantile * total - space.choice_base[choice]
    for decay, excitation in enumerate(space.by_decay):
        if remaining >= 0.0 and excitation > 0.0:
            cause, remaining = decay, remaining - excitation
    return cause
