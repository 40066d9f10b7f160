"""Proposing a set of features for the items of a glance, with its exact weight against the prior.

The proposal is the prior, with the odds of each feature tilted by how much it helps a greedily built set.
A share of the draws is from the prior itself, which bounds the weights.
"""

import math

import numpy as np

from bnphawkes.core.compiled import Floats, Generator, Ints, Struct, inner
from bnphawkes.inference.features.fit import Glance, log_product, mix, ratios
from bnphawkes.inference.features.tray import NOISE
from bnphawkes.priors.features.buffet import MOST_FEATURES, Buffet, draw_set, next_novelty, next_odds, offered

_UNTILTED = 0.05
_STEEPEST = 30.0  # nats of tilt
_LARGEST_CENTRE = MOST_FEATURES // 4


class Proposal(Struct):
    glance: Glance
    buffet: Buffet
    centre: Ints  # the greedy set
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
        log_tilt=np.zeros(len(buffet.odds)),
        tilted_odds=np.zeros(len(buffet.odds)),
    )


@inner
def _tilt_around(proposal: Proposal, centre: np.ndarray, n_new: int) -> None:
    """Set each feature's tilt to the fit with it over the fit without it, the rest being the centre."""
    glance, size = proposal.glance, len(centre) + n_new
    mixture = mix(glance, centre, n_new)
    own = log_product(mixture, mixture, 0, size)
    for position, feature in enumerate(offered(proposal.buffet)):
        proposal.log_tilt[position] = log_product(mixture, ratios(glance, feature), 1, size + 1) - own
    for feature in centre:
        without = log_product(mixture, ratios(glance, feature), -1, size - 1) if size > 1 else 0.0
        proposal.log_tilt[proposal.buffet.features.position[feature]] = own - without


@inner
def _grow_centre(proposal: Proposal, odds: np.ndarray, rng: Generator) -> np.ndarray:
    """Add the best feature for as long as one helps. One new feature explains what none does yet."""
    features, centre, size = offered(proposal.buffet), proposal.centre, 0
    log_odds = proposal.tilted_odds
    for position in range(len(features)):
        log_odds[position] = math.log(odds[position])
    while True:
        _tilt_around(proposal, centre[:size], 1)
        best, highest, ties = -1, 0.0, 0
        for position in range(len(features)):
            gain = log_odds[position] + proposal.log_tilt[position]
            if gain >= highest:  # Ties go by lot, as the order of the features depends on the chain's past.
                ties = ties + 1 if gain == highest else 1
                if ties == 1 or rng.random() * ties < 1.0:
                    best, highest = position, gain
        if best < 0 or size == len(centre):
            return centre[:size]
        centre[size], log_odds[best] = features[best], -math.inf
        size += 1


@inner
def aim(proposal: Proposal, rng: Generator) -> None:
    """Fit the proposal to the glance."""
    buffet, glance = proposal.buffet, proposal.glance
    odds, novelty = next_odds(buffet), next_novelty(buffet, buffet.seated)
    centre, proposal.odds_of_new, log_tilt_of_new = (
        _grow_centre(proposal, odds, rng),
        math.expm1(novelty),
        0.0,
    )
    if len(centre):
        mixture, new = mix(glance, centre, 0), ratios(glance, NOISE)
        log_tilt_of_new = log_product(mixture, new, 1, len(centre) + 1) - log_product(
            mixture, new, 0, len(centre)
        )
        if log_tilt_of_new < -math.log(proposal.odds_of_new):
            _tilt_around(proposal, centre, 0)
    proposal.log_tilt_of_new = _clipped(log_tilt_of_new)

    proposal.log_empty = -novelty
    log_total = math.log1p(proposal.odds_of_new * math.exp(proposal.log_tilt_of_new))
    for position in range(len(odds)):
        proposal.log_tilt[position] = _clipped(proposal.log_tilt[position])
        proposal.tilted_odds[position] = odds[position] * math.exp(proposal.log_tilt[position])
        proposal.log_empty -= math.log1p(odds[position])
        log_total += math.log1p(proposal.tilted_odds[position])
    proposal.log_mean_tilt = log_total + proposal.log_empty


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
