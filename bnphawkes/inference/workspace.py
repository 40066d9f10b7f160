"""One latent history with all its statistics, and the steps that the filter and the moves share."""

import math

import numpy as np

from bnphawkes.core.compiled import Floats, Generator, Ints, Struct, compiled, inner
from bnphawkes.inference.rates import (
    Rates,
    add_to_bundle,
    arrive,
    base_terms,
    count_cause,
    empty_bundle,
    kernel_terms,
    shift_bundle,
)
from bnphawkes.inference.shortlist import Shortlist
from bnphawkes.inference.topics import Topics, add_to_bag, empty_bag, shift_bag, shift_marks
from bnphawkes.inference.traces import Traces, excite, fade, skip_to
from bnphawkes.priors.room import Room
from bnphawkes.priors.seating import EXOGENOUS, replay, vacate


class Workspace(Struct):
    room: Room
    topics: Topics
    rates: Rates
    traces: Traces
    shortlist: Shortlist
    n_events: int  # absorbed so far
    log_constant: Floats  # [event] the terms of the log joint that no latent variable touches

    # Under a prior that is not exchangeable, moves are proposed under a stand-in, then judged.
    exchangeable: bool
    judge: Room  # empty between verdicts
    log_prior: float  # of the current seating, as the judge has it

    # Where one event could go: a pattern, or an inner node for a new branch below it.
    faint: float  # the share of λ_u below which the moves only sample the patterns
    n_choices: int
    choice_node: Ints
    choice_base: Floats  # the intensity of going there as exogenous
    choice_entry: Ints  # the trace that excites it, or ABSENT
    choice_weight: Floats
    power: float  # under the powered process, what the choices' intensities are raised to; else 1
    tilt: Floats  # [node] what that has multiplied its choice's weight by
    likelihood: Floats  # [node] of the bag, over exp(baseline + best_gain)
    baseline: float
    best_gain: float
    by_decay: Floats  # scratch
    by_level: Floats  # scratch
    path: Ints  # scratch
    old_path: Ints
    old_tables: Ints


@inner
def pattern_of(space: Workspace, event: int) -> int:
    return space.room.path[event, space.room.depth - 1]


@inner
def copy_into(target: np.ndarray, values: np.ndarray) -> None:
    """Slice assignment checks shapes and overlap, which is slow to run and slower to compile."""
    for index in range(len(values)):
        target[index] = values[index]


@inner
def same(first: np.ndarray, second: np.ndarray) -> bool:
    differences = 0
    for index in range(len(first)):
        differences |= first[index] ^ second[index]
    return differences == 0


@inner
def begin_gathering(space: Workspace) -> None:
    empty_bag(space.topics)
    empty_bundle(space.rates)
    space.topics.n_wanted = 0


@inner
def gather(space: Workspace, event: int) -> None:
    """Add an event to those that are scored and moved together, with its cause if it was triggered."""
    add_to_bag(space.topics, event)
    add_to_bundle(space.rates, event)


@inner
def shift(space: Workspace, path: np.ndarray, sign: int) -> None:
    """Add the gathered events to a pattern and its topics, or with a sign of -1 take them out."""
    shift_bag(space.topics, path, sign)
    shift_bundle(space.rates, path[len(path) - 1], sign)


@inner
def is_crowded(space: Workspace, left_out: int) -> bool:
    """Whether the patterns call for a shortlist, even without some of them."""
    return space.room.n_nodes[space.room.depth - 1] - left_out > space.shortlist.crowd


@inner
def age_traces(space: Workspace, event: int, left_out: int) -> None:
    """Make the traces ready for an event, before which up to `left_out` patterns will close."""
    if is_crowded(space, left_out):
        skip_to(space.traces, event)
    else:
        fade(space.traces, event)


@inner
def absorb(space: Workspace, event: int) -> None:
    """Count an event, whose path and cause are set, in the topics and the rates."""
    shift_marks(space.topics, event, space.room.path[event], 1)
    absorb_time(space, event)


@inner
def absorb_time(space: Workspace, event: int) -> None:
    rates, pattern = space.rates, pattern_of(space, event)
    empty_bundle(rates)
    add_to_bundle(rates, event)
    shift_bundle(rates, pattern, 1)
    empty_bundle(rates)
    if rates.cause[event] == EXOGENOUS:
        count_cause(rates, event, pattern, 1)


@compiled
def restore(space: Workspace, n_events: int) -> None:
    """Rebuild the statistics of an empty workspace from the paths and causes of its first events."""
    replay(space.room, space.rates.cause[:n_events], False)
    for event in range(n_events):
        arrive(space.rates, event)
        absorb(space, event)
    space.n_events = n_events


@compiled
def retrace(space: Workspace) -> None:
    """Run rewound traces through the absorbed events."""
    for event in range(space.n_events):
        age_traces(space, event, 0)
        excite(space.traces, event, pattern_of(space, event), 1.0)


@compiled
def rate_terms(space: Workspace, with_counts: bool) -> float:
    """The log joint's terms for every base rate and kernel weight, as of now."""
    room, rates = space.room, space.rates
    patterns = room.nodes[room.depth - 1, : room.n_nodes[room.depth - 1]]
    return base_terms(rates, with_counts) + kernel_terms(rates, patterns, 0, len(rates.decays), with_counts)


@compiled
def judge_seating(space: Workspace) -> float:
    cause = space.rates.cause[: space.n_events]
    log_prior = replay(space.judge, cause, True)
    vacate(space.judge, cause)
    return log_prior


@inner
def accept(log_ratio: float, rng: Generator) -> bool:
    # Always drawing keeps a rounding error in a ratio of 1 from shifting every later random number.
    return rng.random() < math.exp(log_ratio)


@inner
def confirm(space: Workspace, log_stand_in_ratio: float, rng: Generator) -> bool:
    """Metropolis-correct a change of seats that was accepted under the stand-in prior."""
    if space.exchangeable:
        return True
    log_prior = judge_seating(space)
    if not accept(log_prior - space.log_prior - log_stand_in_ratio, rng):
        return False
    space.log_prior = log_prior
    return True
