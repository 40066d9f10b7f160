"""Scores with every rate, weight, topic and seat held at its mean given the training events.

Later events still excite. Each is shared among the patterns by its responsibilities, which is
assumed-density filtering and draws nothing. The root stands for all new patterns, and an inner node
for all the new branches below it. The workspace's present never moves, so its rates stay as they are.

Sets of features are too many to share an event among, so under a feature prior one is drawn.
"""

import math

import numpy as np

from bnphawkes.core.compiled import Generator, compiled, inner
from bnphawkes.inference.capacity import Capacity
from bnphawkes.inference.chain import Chain
from bnphawkes.inference.choices import list_choices
from bnphawkes.inference.features.chain import FeatureChain
from bnphawkes.inference.features.choice import (
    Choice,
    choose,
    chosen_cause,
    chosen_set,
    first_item,
    log_guide,
    log_intensity,
)
from bnphawkes.inference.features.tray import hold_event, log_each_alone
from bnphawkes.inference.levels import log_mixture, topics_above
from bnphawkes.inference.moves import chunks
from bnphawkes.inference.particles import log_sum_exp
from bnphawkes.inference.rates import (
    account_exposure,
    empty_bundle,
    predictive_rate,
    refresh,
    weight_with_bundle,
)
from bnphawkes.inference.streaming import newcomer_terms
from bnphawkes.inference.traces import excite, fade
from bnphawkes.inference.workspace import Workspace
from bnphawkes.models.history import History
from bnphawkes.models.stream import Stream
from bnphawkes.priors.features.buffet import pattern_for
from bnphawkes.priors.room import ROOT
from bnphawkes.scoring.learning import MARKS, TIME, write_parts

LEAST_SHARE = 0.02  # smaller responsibilities go to the root, so that an event excites few patterns


def frozen_capacity(stream: Stream, history: History) -> Capacity:
    """Room for each later event to excite several patterns."""
    needed = Capacity.of(stream)
    later = np.bincount(stream.channel[len(history.cause) :], minlength=len(needed.channels))
    more = np.minimum(later * math.ceil(1 / LEAST_SHARE), len(np.unique(history.path)) + 1)
    return needed._replace(channels=needed.channels + more)


def score_frozen(chain: Chain) -> tuple[np.ndarray, float]:
    """[event, TIME or MARKS] for the rest of the chain's stream, and the log survival after that."""
    stream, space, first = chain.stream, chain.space, chain.n_events
    scores, born = np.zeros((len(stream) - first, 2)), np.zeros((len(stream) - first, len(stream.decays)))
    base_rates, pending = _hold_still(space)
    for start, stop in chunks(len(scores), chain.tick):
        part = first + start, scores[start:stop], born[start:stop]
        if isinstance(chain, FeatureChain):
            _score_sets(chain.choice, *part, chain.particles.capacity, chain.rng)
        else:
            _score_events(space, *part)
    survival = -_base_mass(chain, base_rates) - _kernel_mass(chain, pending, born)
    scores[:, TIME] += survival[:-1] + stream.log_user[first:] + newcomer_terms(chain, len(stream))
    scores[:, MARKS] += stream.items.log_base[first:]
    return scores, float(survival[-1])


def _base_mass(chain: Chain, base_rates: np.ndarray) -> np.ndarray:
    """[event + 1] exogenous events expected in the gap before each later event, and after the last."""
    rates, exposure, first = chain.space.rates, chain.stream.exposure, chain.n_events
    presence, totals = rates.presence.copy(), [float(base_rates @ rates.presence)]
    for account, present in zip(chain.stream.account[first:], exposure.presence[first:], strict=True):
        totals.append(totals[-1] + base_rates[account] * (present - presence[account]))
        presence[account] = present
    return np.diff(exposure.clock[first:], prepend=rates.now_clock, append=exposure.end) * totals


def _kernel_mass(chain: Chain, pending: np.ndarray, born: np.ndarray) -> np.ndarray:
    """The same for triggered events. `pending` and each row of `born` are offspring expected, by decay."""
    rates, stream, first = chain.space.rates, chain.stream, chain.n_events
    time = np.concatenate([[rates.now], stream.time[first:], [stream.end]])
    sequence = np.concatenate([[rates.now_sequence], stream.sequence[first:], [len(stream.closes) - 1]])
    lag = np.minimum(time[1:], stream.closes[sequence[:-1]]) - time[:-1]
    return _release(np.vstack([pending, born]), np.exp(-np.outer(lag, stream.decays)), np.diff(sequence) == 0)


@compiled
def _release(born: np.ndarray, kept: np.ndarray, lives_on: np.ndarray) -> np.ndarray:
    mass = np.zeros(len(born))
    for decay in range(born.shape[1]):
        pending = 0.0
        for gap in range(len(born)):
            pending += born[gap, decay]
            mass[gap] += pending * (1.0 - kept[gap, decay])
            pending *= kept[gap, decay] * lives_on[gap]
    return mass


@compiled
def _hold_still(space: Workspace) -> tuple[np.ndarray, np.ndarray]:
    """[account] base rates, and [decay] the offspring that the training events are still to have."""
    rates, room = space.rates, space.room
    base_rates, pending = np.zeros(len(rates.exogenous)), np.zeros(len(rates.decays))
    for account, count in enumerate(rates.exogenous):
        exposure = account_exposure(rates, account)
        base_rates[account] = predictive_rate(rates.base_mean, rates.base_dispersion, count, exposure)
    empty_bundle(rates)
    for pattern in room.nodes[room.depth - 1, : room.n_nodes[room.depth - 1]]:
        refresh(rates, pattern)
        for decay in range(len(pending)):
            pending[decay] += weight_with_bundle(rates, pattern, decay) * rates.pending[pattern, decay]
    return base_rates, pending


@inner
def _excite_share(space: Workspace, event: int, node: int, share: float, born: np.ndarray) -> None:
    excite(space.traces, event, node, share)
    for decay in range(len(born)):
        born[decay] += share * weight_with_bundle(space.rates, node, decay)


@compiled
def _score_events(space: Workspace, first: int, scores: np.ndarray, born: np.ndarray) -> None:
    """Write each event's log intensity, its marks' log density, and the offspring that it should have."""
    for row in range(len(scores)):
        event = first + row
        fade(space.traces, event)
        scores[row, TIME] = math.log(list_choices(space, event))
        nodes, weights = space.choice_node[: space.n_choices], space.choice_weight[: space.n_choices]
        for choice, node in enumerate(nodes):
            weights[choice] = math.log(weights[choice]) + log_mixture(space, event, topics_above(space, node))
        total = log_sum_exp(weights)
        scores[row, MARKS] = total - scores[row, TIME]
        rest = 1.0
        for choice, node in enumerate(nodes):
            share = math.exp(weights[choice] - total)
            if share >= LEAST_SHARE:
                _excite_share(space, event, node, share, born[row])
                rest -= share
        _excite_share(space, event, ROOT, max(rest, 0.0), born[row])


@compiled
def _score_sets(
    choice: Choice, first: int, scores: np.ndarray, born: np.ndarray, n_sets: int, rng: Generator
) -> None:
    space, tray = choice.space, choice.tray
    for row in range(len(scores)):
        event = first + row
        fade(space.traces, event)
        log_timed, items = log_intensity(choice, event, n_sets, rng), hold_event(tray, event, True)
        choose(choice, event, items, n_sets, choice.old_set[:0], rng)
        features, cause = chosen_set(choice), chosen_cause(choice, rng)
        log_marks = log_each_alone(tray, items[first_item(tray, cause) :], features)
        log_marks -= log_guide(choice, features, cause)
        write_parts(space, event, scores[row], log_timed, choice.log_total + log_marks)
        _excite_share(space, event, pattern_for(choice.buffet, features), 1.0, born[row])
