"""Choosing an event's origin: a pattern that excites it, or the base rate and a set of features.

Patterns that excite, and sets of at most one old feature, are listed. All other sets are stood in for by a
few weighted proposals. One candidate is kept as they stream past, in proportion to its weight.
"""

import math

import numpy as np

from bnphawkes.core.compiled import Generator, Ints, Struct, inner, pick
from bnphawkes.inference.features.fit import Glance, empty_glance, log_fit, log_product, look_at, ratios
from bnphawkes.inference.features.proposal import (
    Proposal,
    aim,
    empty_proposal,
    log_prior_over_proposal,
    propose,
)
from bnphawkes.inference.features.tray import Tray, hold_event
from bnphawkes.inference.rates import base_intensity, refresh, weight_with_bundle
from bnphawkes.inference.traces import ABSENT
from bnphawkes.inference.workspace import Workspace, copy_into
from bnphawkes.priors.features.buffet import MOST_FEATURES, Buffet, offered, set_of
from bnphawkes.priors.seating import EXOGENOUS

_ROUNDING = 37.0  # nats below the total, where a weight no longer changes it


class Choice(Struct):
    space: Workspace
    tray: Tray
    buffet: Buffet
    glance: Glance
    proposal: Proposal
    old_set: Ints  # scratch for the moves

    log_total: float  # of the candidates' weights, which are intensities times fits
    entry: int  # the trace that excites the chosen one, or ABSENT
    size: int
    features: Ints


def empty_choice(tray: Tray) -> Choice:
    glance = empty_glance(tray)
    return Choice(
        space=tray.space,
        tray=tray,
        buffet=tray.buffet,
        glance=glance,
        proposal=empty_proposal(glance),
        old_set=np.zeros(MOST_FEATURES),
        features=np.zeros(MOST_FEATURES),
    )


@inner
def chosen_set(choice: Choice) -> np.ndarray:
    return choice.features[: choice.size]


@inner
def first_item(tray: Tray, cause: int) -> int:
    """Where the items that count begin, among those held with a receiver: only exogenous events draw one."""
    return 1 if len(tray.receiver) and cause != EXOGENOUS else 0


@inner
def log_noise_receiver(tray: Tray, cause: int) -> float:
    """Fits are relative to noise. That cancels for marks, but not for what only some causes draw."""
    return -math.log(len(tray.space.room.user_state)) if len(tray.receiver) and cause == EXOGENOUS else 0.0


@inner
def log_guide(choice: Choice, features: np.ndarray, cause: int) -> float:
    """What `choose` used in place of the items' log likelihood."""
    first = first_item(choice.tray, cause)
    return log_fit(choice.glance, features, first) + log_noise_receiver(choice.tray, cause)


@inner
def _consider(choice: Choice, log_weight: float, entry: int, features: np.ndarray, rng: Generator) -> None:
    if log_weight > choice.log_total - _ROUNDING:
        choice.log_total = np.logaddexp(choice.log_total, log_weight)
        if rng.random() < math.exp(log_weight - choice.log_total):
            choice.entry, choice.size = entry, len(features)
            copy_into(choice.features, features)


@inner
def _excitations(space: Workspace, entry: int) -> np.ndarray:
    """[decay] the intensity of a trace, were the bundle to join its pattern."""
    rates, traces, by_decay = space.rates, space.traces, space.by_decay
    refresh(rates, traces.pattern[entry])
    for decay in range(len(by_decay)):
        weight = weight_with_bundle(rates, traces.pattern[entry], decay)
        by_decay[decay] = weight * rates.decays[decay] * traces.trace[entry, decay]
    return by_decay


@inner
def _consider_parents(choice: Choice, event: int, rng: Generator) -> None:
    traces, first = choice.space.traces, first_item(choice.tray, 0)
    for entry in range(traces.first[traces.channel[event]], traces.stop[traces.channel[event]]):
        features = set_of(choice.buffet, traces.pattern[entry])
        log_weight = math.log(_excitations(choice.space, entry).sum()) + log_fit(
            choice.glance, features, first
        )
        _consider(choice, log_weight, entry, features, rng)


@inner
def _consider_small_sets(choice: Choice, log_empty: float, rng: Generator) -> None:
    features, odds = offered(choice.buffet), choice.buffet.odds
    _consider(choice, log_empty, ABSENT, features[:0], rng)
    for position, feature in enumerate(features):
        row = ratios(choice.glance, feature)
        log_weight = log_empty + math.log(odds[position]) + log_product(row, row, 0, 1)
        _consider(choice, log_weight, ABSENT, features[position : position + 1], rng)


@inner
def _is_small(buffet: Buffet, features: np.ndarray) -> bool:
    return len(features) == 0 or (len(features) == 1 and buffet.takers[features[0]] > 0)


@inner
def choose(
    choice: Choice, event: int, items: np.ndarray, n_sets: int, own: np.ndarray, rng: Generator
) -> None:
    """Choose for an event whose uncounted `items` begin with its receiver, if events have them.

    In a move, `own` is the set that the event took as an exogenous one. Counting it among the `n_sets`
    proposals makes the choice a Gibbs step.
    """
    proposal, log_base = choice.proposal, math.log(base_intensity(choice.space.rates, event))
    log_base += log_noise_receiver(choice.tray, EXOGENOUS)
    look_at(choice.glance, items)
    aim(proposal, rng)
    choice.log_total = -math.inf
    _consider_parents(choice, event, rng)
    _consider_small_sets(choice, log_base + proposal.log_empty, rng)
    for index in range(n_sets):
        features = own if index == 0 and not _is_small(choice.buffet, own) else propose(proposal, rng)
        if not _is_small(choice.buffet, features):
            log_weight = log_prior_over_proposal(proposal, features) + log_fit(choice.glance, features, 0)
            _consider(choice, log_base - math.log(n_sets) + log_weight, ABSENT, features, rng)
    if not -math.inf < choice.log_total < math.inf:
        raise ValueError("An event has no probability, or a mark model's likelihood is not a number.")


@inner
def chosen_cause(choice: Choice, rng: Generator) -> int:
    return EXOGENOUS if choice.entry == ABSENT else pick(_excitations(choice.space, choice.entry), rng)


@inner
def log_intensity(choice: Choice, event: int, n_sets: int, rng: Generator) -> float:
    """log λ at an event, marks aside. Between pairs it is an estimate, as the receiver depends on the set."""
    space, traces = choice.space, choice.space.traces
    if len(choice.tray.receiver):
        choose(choice, event, hold_event(choice.tray, event, True)[:1], n_sets, choice.old_set[:0], rng)
        return choice.log_total
    total, channel = base_intensity(space.rates, event), traces.channel[event]
    for entry in range(traces.first[channel], traces.stop[channel]):
        total += _excitations(space, entry).sum()
    return math.log(total)
