"""Choosing an event's origin: a pattern that excites it, or the base rate and a set of features.

Patterns that excite, and sets of at most one old feature, are listed. All other sets are stood in for by a
few weighted proposals. One candidate is kept as they stream past, in proportion to its weight.
"""

import math

import numpy as np

from bnphawkes.core.compiled import Floats, Generator, Ints, Struct, inner, pick
from bnphawkes.inference.choices import excitation_by
from bnphawkes.inference.features.fit import (
    MOST_ITEMS,
    Glance,
    empty_glance,
    include,
    log_fit,
    log_fits_with_each,
    look_at,
    mix,
)
from bnphawkes.inference.features.proposal import (
    Proposal,
    aim,
    empty_proposal,
    log_prior_over_proposal,
    propose,
)
from bnphawkes.inference.features.tray import Tray, hold_event
from bnphawkes.inference.rates import base_intensity, refresh
from bnphawkes.inference.traces import ABSENT
from bnphawkes.inference.workspace import Workspace, copy_into
from bnphawkes.priors.features.buffet import MOST_FEATURES, Buffet, offered, set_of
from bnphawkes.priors.seating import EXOGENOUS

_ROUNDING = 37.0  # nats below the total, where a weight no longer changes it
_FEW_ITEMS = 48  # of a cascade are enough to guide its move, unless its head alone has more


class Choice(Struct):
    space: Workspace
    tray: Tray
    buffet: Buffet
    glance: Glance
    proposal: Proposal
    old_set: Ints  # scratch for the moves
    single: Floats  # [position in `offered`] scratch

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
        single=np.zeros(len(tray.buffet.odds)),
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
def log_guide(choice: Choice, features: np.ndarray, cause: int) -> float:
    """What the choice used in place of the items' log likelihood."""
    return log_fit(choice.glance, features, first_item(choice.tray, cause))


@inner
def _consider(choice: Choice, log_weight: float, entry: int, features: np.ndarray, rng: Generator) -> None:
    if log_weight > choice.log_total - _ROUNDING:
        choice.log_total = np.logaddexp(choice.log_total, log_weight)
        if rng.random() < math.exp(log_weight - choice.log_total):
            choice.entry, choice.size = entry, len(features)
            copy_into(choice.features, features)


@inner
def _excitations(space: Workspace, entry: int) -> np.ndarray:
    refresh(space.rates, space.traces.pattern[entry])
    for decay in range(len(space.by_decay)):
        space.by_decay[decay] = excitation_by(space, entry, decay)
    return space.by_decay


@inner
def list_parents(space: Workspace, event: int) -> float:
    """Make the workspace's choices the patterns that excite an event. Returns λ, as if it had no receiver."""
    traces, channel, total = space.traces, space.traces.channel[event], base_intensity(space.rates, event)
    space.n_choices = traces.stop[channel] - traces.first[channel]
    for index in range(space.n_choices):
        entry = space.choice_entry[index] = traces.first[channel] + index
        space.choice_node[index], space.choice_base[index] = traces.pattern[entry], 0.0
        space.choice_weight[index] = _excitations(space, entry).sum()
        total += space.choice_weight[index]
    return total


@inner
def _look(choice: Choice, event: int, items: np.ndarray) -> None:
    space, glance, start = choice.space, choice.glance, choice.space.topics.start
    glance.n_features = 0
    include(glance, offered(choice.buffet))
    for pattern in space.choice_node[: space.n_choices * choice.buffet.vanishes]:
        include(glance, set_of(choice.buffet, pattern))
    look_at(glance, items, min(max(start[event + 1] - start[event] + 1, _FEW_ITEMS), MOST_ITEMS))


@inner
def _consider_parents(choice: Choice, rng: Generator) -> None:
    space = choice.space
    for index, pattern in enumerate(space.choice_node[: space.n_choices]):
        features = set_of(choice.buffet, pattern)
        log_weight = math.log(space.choice_weight[index]) + log_guide(choice, features, 0)
        _consider(choice, log_weight, space.choice_entry[index], features, rng)


@inner
def _consider_small_sets(choice: Choice, log_empty: float, rng: Generator) -> None:
    features, glance = offered(choice.buffet), choice.glance
    _consider(choice, log_empty + log_fit(glance, features[:0], 0), ABSENT, features[:0], rng)
    weights, largest, total = choice.single[: len(features)], -math.inf, 0.0
    log_fits_with_each(glance, mix(glance, features[:0], 0), 0, weights)
    for position in range(len(weights)):
        weights[position] += choice.proposal.log_odds[position]
        largest = max(largest, weights[position])
    if log_empty + largest > choice.log_total - 2 * _ROUNDING:
        for position in range(len(weights)):
            weights[position] = math.exp(weights[position] - largest)
            total += weights[position]
        _consider(
            choice, log_empty + largest + math.log(total), ABSENT, features[pick(weights, rng) :][:1], rng
        )


@inner
def _is_small(buffet: Buffet, features: np.ndarray) -> bool:
    return len(features) == 0 or (len(features) == 1 and buffet.takers[features[0]] > 0)


@inner
def choose(
    choice: Choice, event: int, items: np.ndarray, n_sets: int, own: np.ndarray, rng: Generator
) -> None:
    """Choose among the parents listed and the base rate. Between pairs, `items` begin with the receiver.

    In a move, `own` is the set that the event took as an exogenous one. Counting it among the `n_sets`
    proposals makes the choice a Gibbs step.
    """
    proposal, log_base = choice.proposal, math.log(base_intensity(choice.space.rates, event))
    _look(choice, event, items)
    aim(proposal, rng)
    choice.log_total = -math.inf
    _consider_parents(choice, rng)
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
    """List the parents, and return log λ. Between pairs that is estimated, as the set draws the receiver."""
    total = list_parents(choice.space, event)
    if len(choice.tray.receiver) == 0:
        return math.log(total)
    choose(choice, event, hold_event(choice.tray, event, True)[:1], n_sets, choice.old_set[:0], rng)
    return choice.log_total
