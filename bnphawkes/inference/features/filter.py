"""The filter under a feature prior: weigh several proposed sets for each event, and keep one history."""

import numpy as np

from bnphawkes.core.compiled import Generator, compiled, inner
from bnphawkes.inference.features.choice import (
    Choice,
    choose,
    chosen_cause,
    chosen_set,
    first_item,
    list_parents,
    log_guide,
)
from bnphawkes.inference.features.tray import Tray, count_items, deal, hold_event
from bnphawkes.inference.rates import (
    arrive,
    empty_bundle,
    survival_per_count,
)
from bnphawkes.inference.traces import excite, fade
from bnphawkes.inference.workspace import Workspace, absorb_time, pattern_of
from bnphawkes.priors.features.buffet import find_pattern, serve
from bnphawkes.priors.seating import EXOGENOUS, replay, seat


@inner
def take_set(choice: Choice, event: int, features: np.ndarray) -> int:
    """Give an event, whose cause is set, the pattern with these features, and seat it if it is exogenous."""
    space = choice.space
    if space.rates.cause[event] == EXOGENOUS:
        space.room.path[event, 0] = serve(choice.buffet, features)
        seat(space.room, event)
    else:
        space.room.path[event, 0] = find_pattern(choice.buffet, features)
    return space.room.path[event, 0]


@inner
def approach(space: Workspace, event: int) -> None:
    arrive(space.rates, event)
    fade(space.traces, event)
    empty_bundle(space.rates)


@inner
def absorb_set(choice: Choice, event: int, n_sets: int, rng: Generator) -> float:
    """Absorb the event just approached, whose parents are listed.

    Returns the log of an unbiased estimate of λ with its marks.
    """
    space, tray = choice.space, choice.tray
    items = hold_event(tray, event, True)
    choose(choice, event, items, n_sets, choice.old_set[:0], rng)
    cause, features = chosen_cause(choice, rng), chosen_set(choice)
    log_weight = choice.log_total - log_guide(choice, features, cause) + space.log_constant[event]
    log_weight += deal(tray, items[first_item(tray, cause) :], features, True, rng)
    space.rates.cause[event] = cause
    excite(space.traces, event, take_set(choice, event, features), 1.0)
    absorb_time(space, event)
    space.n_events += 1
    return log_weight


@inner
def survival_of(space: Workspace, event: int) -> float:
    """What the latest event's cause added to the survival terms, which particles' weights keep apart."""
    return survival_per_count(space.rates, event, pattern_of(space, event), space.rates.cause[event])


@compiled
def filter_sets(choice: Choice, stop: int, n_sets: int, rng: Generator) -> float:
    """Absorb events up to `stop`. Returns what they add to the `static` part of the log weight."""
    space, total = choice.space, 0.0
    for event in range(space.n_events, stop):
        approach(space, event)
        list_parents(space, event)
        total += absorb_set(choice, event, n_sets, rng) - survival_of(space, event)
    return total


@compiled
def restore_sets(tray: Tray, n_events: int) -> None:
    """Rebuild the statistics from the first events' patterns, causes and sources."""
    space = tray.space
    replay(space.room, space.rates.cause[:n_events], False)
    for event in range(n_events):
        arrive(space.rates, event)
        absorb_time(space, event)
        count_items(tray, hold_event(tray, event, space.rates.cause[event] == EXOGENOUS), 1)
    space.n_events = n_events
