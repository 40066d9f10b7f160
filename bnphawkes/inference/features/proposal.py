"""Proposing a set of features for the items of a glance, with its exact weight against the prior.

The proposal is the prior, with the odds of each feature tilted by how much it helps a greedily built set.
A share of the draws is from the prior itself, which bounds the weights.
"""

import math

import numpy as np

from bnphawkes.core.compiled import Floats, Generator, Ints, Struct, inner
from bnphawkes.inference.features.fit import Glance, log_fit, log_fits_with_each, log_mean, mix
from bnphawkes.priors.features.buffet import MOST_FEATURES, Buffet, draw_set, next_novelty, next_odds, offered

_UNTILTED = 0.05
_STEEPEST = 30.0  # nats of tilt
_LARGEST_CENTRE = MOST_FEATURES // 4


class Proposal(Struct):
    glance: Glance
    buffet: Buffet
    centre: Ints  # the greedy set
    without: Ints  # scratch: the centre, less one feature
    log_odds: Floats  # [position in `offered`] under the prior
    log_tilt: Floats  # [position in `offered`]
    tilted_odds: Floats  # [position in `offered`]
    odds_of_new: float  # under the prior
    log_tilt_of_new: float
    log_empty: float  # the prior's probability of the empty set
    log_mean_tilt: float  # under the prior


def empty_proposal(glance: Glance) -> Proposal:
    buffet = glance.tray.buffet
    return Proposal(
        glance=glance,
        buffet=buffet,
        centre=np.zeros(_LARGEST_CENTRE),
        without=np.zeros(_LARGEST_CENTRE),
        **{name: np.zeros(len(buffet.odds)) for name in ("log_odds", "log_tilt", "tilted_odds")},
    )


@inner
def _weigh_additions(proposal: Proposal, centre: np.ndarray, n_new: int) -> float:
    """Set each feature's tilt to how much it would add to the fit of the centre. Returns that fit."""
    log_tilt, size = proposal.log_tilt[: len(offered(proposal.buffet))], len(centre) + n_new
    mixture = mix(proposal.glance, centre, n_new)
    own = log_mean(mixture, size)
    log_fits_with_each(proposal.glance, mixture, size, log_tilt)
    for position in range(len(log_tilt)):
        log_tilt[position] -= own
    return own


@inner
def _weigh_members(proposal: Proposal, centre: np.ndarray, n_new: int, own: float) -> None:
    """Set the tilt of each of the centre's features to how much it adds to the others."""
    others, size = proposal.without[: max(len(centre) - 1, 0)], len(centre) - 1 + n_new
    for member, feature in enumerate(centre):
        for place in range(len(others)):
            others[place] = centre[place + (place >= member)]
        without = log_mean(mix(proposal.glance, others, n_new if size else 1), max(size, 1))
        proposal.log_tilt[proposal.buffet.features.position[feature]] = own - without


@inner
def _best_addition(proposal: Proposal, rng: Generator) -> int:
    """The position of the feature that would most raise the centre's posterior, or -1 if none would.

    Ties go by lot, as the order of the features depends on the chain's past.
    """
    best, highest, ties = -1, 0.0, 0
    for position in range(len(offered(proposal.buffet))):
        gain = proposal.log_odds[position] + proposal.log_tilt[position]
        if gain >= highest:
            ties = ties + 1 if gain == highest else 1
            if ties == 1 or rng.random() * ties < 1.0:
                best, highest = position, gain
    return best


@inner
def _tilt(proposal: Proposal, rng: Generator) -> None:
    """Grow the centre for as long as a feature helps. Meanwhile one new feature explains what none does."""
    buffet, centre, size, n_new = proposal.buffet, proposal.centre, 0, 1
    while True:
        own = _weigh_additions(proposal, centre[:size], n_new)
        for feature in centre[:size]:
            proposal.log_tilt[buffet.features.position[feature]] = -math.inf
        best = _best_addition(proposal, rng)
        if best < 0 or size == len(centre):
            break
        centre[size], size = offered(buffet)[best], size + 1
    proposal.log_tilt_of_new = _clipped(own - log_fit(proposal.glance, centre[:size], 0))
    if size and proposal.log_tilt_of_new < -math.log(proposal.odds_of_new):
        own, n_new = _weigh_additions(proposal, centre[:size], 0), 0
    _weigh_members(proposal, centre[:size], n_new, own)


@inner
def _log_total(odds: np.ndarray) -> float:
    """Σ log(1 + odds)"""
    total, product = 0.0, 1.0
    for value in odds:
        product *= 1.0 + value
        if product > 1e200:
            total, product = total + math.log(product), 1.0
    return total + math.log(product)


@inner
def aim(proposal: Proposal, rng: Generator) -> None:
    """Fit the proposal to the glance, whose first columns must be the features offered."""
    odds, novelty = next_odds(proposal.buffet), next_novelty(proposal.buffet, proposal.buffet.seated)
    proposal.odds_of_new, proposal.log_empty = math.expm1(novelty), -novelty - _log_total(odds)
    for position in range(len(odds)):
        proposal.log_odds[position] = math.log(odds[position])
    _tilt(proposal, rng)
    for position in range(len(odds)):
        proposal.log_tilt[position] = _clipped(proposal.log_tilt[position])
        proposal.tilted_odds[position] = odds[position] * math.exp(proposal.log_tilt[position])
    of_new = math.log1p(proposal.odds_of_new * math.exp(proposal.log_tilt_of_new))
    proposal.log_mean_tilt = proposal.log_empty + of_new + _log_total(proposal.tilted_odds[: len(odds)])


@inner
def _clipped(log_tilt: float) -> float:
    return min(max(log_tilt, -_STEEPEST), _STEEPEST)


@inner
def propose(proposal: Proposal, rng: Generator) -> np.ndarray:
    buffet = proposal.buffet
    if rng.random() < _UNTILTED:
        return draw_set(buffet, buffet.odds, proposal.odds_of_new, rng)
    return draw_set(
        buffet, proposal.tilted_odds, proposal.odds_of_new * math.exp(proposal.log_tilt_of_new), rng
    )


@inner
def log_prior_over_proposal(proposal: Proposal, features: np.ndarray) -> float:
    buffet, log_tilt, any_new = proposal.buffet, 0.0, False
    for feature in features:
        if buffet.takers[feature]:
            log_tilt += proposal.log_tilt[buffet.features.position[feature]]
        else:
            any_new = True
    log_tilt += any_new * proposal.log_tilt_of_new - proposal.log_mean_tilt
    return -np.logaddexp(math.log(_UNTILTED), math.log1p(-_UNTILTED) + log_tilt)
