"""Which feature each item came from, and the likelihood of the items that are being moved.

An item comes from one of its event's features, each as likely as the others. If there are none, it is
noise: it comes from the root, whose topic stays empty. Between pairs, an exogenous event's receiver is
an item too, numbered -1 - event.
"""

import math

import numpy as np

from bnphawkes.core.compiled import Floats, Generator, Ints, Struct, compiled, inner, pick
from bnphawkes.core.counts import Counts, add_count, count_of
from bnphawkes.inference.likelihood import log_vector_predictive, token_predictive
from bnphawkes.inference.topics import shift_item
from bnphawkes.inference.workspace import Workspace
from bnphawkes.marks.items import VECTOR
from bnphawkes.priors.features.buffet import Buffet, set_of
from bnphawkes.priors.room import ROOT
from bnphawkes.priors.seating import EXOGENOUS

NOISE = ROOT
_WIDEST = 150.0  # nats from the noise, beyond which a vector's likelihood is clipped in proposals


class Tray(Struct):
    space: Workspace
    buffet: Buffet
    source: Ints  # [item] latent; the receivers' come last, where negative indices find them
    n_sourced: Ints  # [feature] items that came from it

    receiver: Ints  # [event] empty without pairs
    receiver_smoothing: float
    received: Counts
    n_received: Ints  # [feature]

    held: Ints  # the items that are being moved
    old_source: Ints  # [place in held]
    weights: Floats  # scratch, for one set


@inner
def is_vector(tray: Tray, item: int) -> bool:
    return item >= 0 and tray.space.topics.field[item] == VECTOR


@inner
def event_of(tray: Tray, item: int) -> int:
    return -1 - item if item < 0 else int(np.searchsorted(tray.space.topics.start, item + 1)) - 1


@inner
def _log_vector(tray: Tray, item: int, feature: int) -> float:
    topics = tray.space.topics
    return log_vector_predictive(topics, feature, topics.statistics[event_of(tray, item)])


@inner
def likelihood(tray: Tray, item: int, feature: int) -> float:
    """Of an uncounted item under a feature. For a vector it is relative to the noise, and clipped."""
    if item < 0:
        smoothing, n_users = tray.receiver_smoothing, len(tray.space.room.user_state)
        count = count_of(tray.received, tray.receiver[-1 - item], feature)
        return (count + smoothing) / (tray.n_received[feature] + smoothing * n_users)
    if is_vector(tray, item):
        gain = _log_vector(tray, item, feature) - _log_vector(tray, item, NOISE)
        return math.exp(min(max(gain, -_WIDEST), _WIDEST))
    return token_predictive(tray.space.topics, item, 0, feature)


@inner
def _log_correction(tray: Tray, item: int, feature: int) -> float:
    """What the true log likelihood adds to that of `likelihood`."""
    if not is_vector(tray, item):
        return 0.0
    return _log_vector(tray, item, feature) - math.log(likelihood(tray, item, feature))


@inner
def _log_likelihood(tray: Tray, item: int, feature: int) -> float:
    return math.log(likelihood(tray, item, feature)) + _log_correction(tray, item, feature)


@inner
def count_item(tray: Tray, item: int, sign: int) -> None:
    """Count an item in its source's topic, or with a sign of -1 take it out."""
    feature = tray.source[item]
    if feature == NOISE:
        return
    tray.n_sourced[feature] += sign
    if item < 0:
        add_count(tray.received, tray.receiver[-1 - item], feature, sign)
        tray.n_received[feature] += sign
    else:
        event = event_of(tray, item) if is_vector(tray, item) else 0
        shift_item(tray.space.topics, event, item, tray.source[item : item + 1], sign)


@inner
def count_items(tray: Tray, items: np.ndarray, sign: int) -> None:
    for item in items:
        count_item(tray, item, sign)


@inner
def hold(tray: Tray, events: np.ndarray, with_receiver: bool, first: int) -> np.ndarray:
    """List these events' items from place `first` on, after the first event's receiver if asked."""
    held, start, stop = tray.held, tray.space.topics.start, first
    if with_receiver and len(tray.receiver):
        held[stop] = -1 - events[0]
        stop += 1
    for event in events:
        for item in range(start[event], start[event + 1]):
            held[stop] = item
            stop += 1
    return held[first:stop]


@inner
def hold_event(tray: Tray, event: int, with_receiver: bool) -> np.ndarray:
    alone = tray.space.path  # scratch for one number, as the prior is flat
    alone[0] = event
    return hold(tray, alone, with_receiver, 0)


@inner
def swap_sources(tray: Tray, items: np.ndarray) -> None:
    """Put the items' sources aside, or bring them back."""
    for place, item in enumerate(items):
        tray.source[item], tray.old_source[place] = tray.old_source[place], tray.source[item]


@inner
def _weigh_sources(tray: Tray, item: int, features: np.ndarray, weights: np.ndarray) -> float:
    """Write an uncounted item's likelihood under each feature, and return their sum."""
    total = 0.0
    for place, feature in enumerate(features):
        weights[place] = likelihood(tray, item, feature)
        total += weights[place]
    return total


@inner
def deal(tray: Tray, items: np.ndarray, features: np.ndarray, afresh: bool, rng: Generator) -> float:
    """Count items one by one, each from a feature that is drawn given those before it, or from its own.

    Returns log W: the density of the items and their sources, over the probability of that draw.
    """
    weights, log_weight, product = tray.weights[: len(features)], 0.0, 1.0
    for item in items:
        total = _weigh_sources(tray, item, features, weights)
        if afresh:
            tray.source[item] = features[pick(weights, rng)] if len(features) else NOISE
        product *= total / len(features) if len(features) else likelihood(tray, item, NOISE)
        if not 1e-100 < product < 1e100:
            log_weight, product = log_weight + math.log(product), 1.0
        log_weight += _log_correction(tray, item, tray.source[item])
        count_item(tray, item, 1)
    return log_weight + math.log(product)


@inner
def redeal(tray: Tray, items: np.ndarray, features: np.ndarray, rng: Generator) -> None:
    """Draw each counted item's source given all the others. A vector's clipped draw is corrected."""
    for place in range(len(items) if len(features) > 1 else 0):
        item = items[place]
        old = tray.source[item]
        count_item(tray, item, -1)
        weights = tray.weights[: len(features)]
        _weigh_sources(tray, item, features, weights)
        new = features[pick(weights, rng)]
        correction = _log_correction(tray, item, new) - _log_correction(tray, item, old)
        if correction >= 0.0 or rng.random() < math.exp(correction):
            tray.source[item] = new
        count_item(tray, item, 1)


@inner
def log_each_alone(tray: Tray, items: np.ndarray, features: np.ndarray) -> float:
    """The log likelihood of uncounted items under a set, where none learns from the others."""
    total = 0.0
    for item in items:
        log_sum = -math.inf if len(features) else _log_likelihood(tray, item, NOISE)
        for feature in features:
            log_sum = np.logaddexp(log_sum, _log_likelihood(tray, item, feature))
        total += log_sum - math.log(max(len(features), 1))
    return total


@compiled
def log_unlearned(tray: Tray) -> float:
    """The log joint's terms that no topic holds: each item's choice of a feature, and the noise."""
    space, total = tray.space, 0.0
    for event in range(space.n_events):
        items = hold_event(tray, event, space.rates.cause[event] == EXOGENOUS)
        features = set_of(tray.buffet, space.room.path[event, 0])
        total += (
            -len(items) * math.log(len(features)) if len(features) else log_each_alone(tray, items, features)
        )
    return total
