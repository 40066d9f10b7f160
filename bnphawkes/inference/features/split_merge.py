"""Split a feature in two, or merge two, by sequential allocation.

Each exogenous event that has the merged feature takes one of the halves or both, and then its cascade's
items from that feature are dealt. Two items, the anchors, start the halves.
"""

import math

import numpy as np

from bnphawkes.core.compiled import Generator, Ints, Struct, any_index, compiled, inner, pick
from bnphawkes.inference.features.choice import Choice
from bnphawkes.inference.features.gibbs import attach, detach, log_kernel_ratio
from bnphawkes.inference.features.tray import (
    NOISE,
    Tray,
    count_items,
    deal,
    event_of,
    hold,
    likelihood,
    swap_sources,
)
from bnphawkes.inference.forest import Forest, cascade
from bnphawkes.inference.workspace import accept, pattern_of
from bnphawkes.priors.features.buffet import insert, log_columns, set_of
from bnphawkes.priors.features.labels import opened, unused
from bnphawkes.priors.seating import EXOGENOUS

# Which halves an event has, as bits.
_FIRST, _SECOND, _BOTH = 1, 2, 3
_ANCHORS = 2


class Takers(Struct):
    """The exogenous events that have either half, shuffled. Their items follow the anchors in `held`."""

    choice: Choice
    tray: Tray
    forest: Forest
    halves: Ints  # the two features
    count: int
    root: Ints  # [taker]
    start: Ints  # [taker + 1] of its items from the halves
    n_items: Ints  # [taker] in its cascade, from any feature
    n_others: Ints  # [taker] features that it has besides
    needs: Ints  # [taker] the halves whose anchors it holds
    side: Ints  # [taker] the halves that it has when they are apart


def empty_takers(choice: Choice, forest: Forest) -> Takers:
    names = ("root", "start", "n_items", "n_others", "needs", "side")
    return Takers(
        choice=choice,
        tray=choice.tray,
        forest=forest,
        halves=np.zeros(2),
        **{name: np.zeros(len(forest.roots) + 1, np.int32) for name in names},
    )


@inner
def _side_of(takers: Takers, root: int) -> int:
    side = 0
    for feature in set_of(takers.tray.buffet, pattern_of(takers.tray.space, root)):
        side |= _FIRST * (feature == takers.halves[0]) | _SECOND * (feature == takers.halves[1])
    return side


@inner
def _list_roots(takers: Takers, rng: Generator) -> None:
    roots, count = takers.root, 0
    for root in takers.forest.roots[: takers.forest.n_roots]:
        if _side_of(takers, root):
            place = any_index(count + 1, rng)
            roots[count] = roots[place]
            roots[place] = root
            count += 1
    takers.count = count


@inner
def _hold_items(takers: Takers, anchor: int, partner: int, rng: Generator) -> np.ndarray:
    """Hold the takers' items from the halves. The second anchor is any other item from `partner`."""
    tray, held, stop = takers.tray, takers.tray.held, _ANCHORS
    countdown = any_index(tray.n_sourced[partner] - (tray.source[anchor] == partner), rng)
    _list_roots(takers, rng)
    for taker, root in enumerate(takers.root[: takers.count]):
        items, side = hold(tray, cascade(takers.forest, root), True, stop), _side_of(takers, root)
        takers.start[taker], takers.n_items[taker], takers.side[taker] = stop, len(items), side
        takers.n_others[taker] = tray.buffet.size[pattern_of(tray.space, root)] - 1 - (side == _BOTH)
        takers.needs[taker] = 0
        for item in items:
            source = tray.source[item]
            if item == anchor:
                held[0], takers.needs[taker] = item, takers.needs[taker] | _FIRST
            elif source == partner and countdown == 0:
                held[1], takers.needs[taker] = item, takers.needs[taker] | _SECOND
            elif source == takers.halves[0] or source == takers.halves[1]:
                held[stop] = item
                stop += 1
            countdown -= source == partner and item != anchor
    takers.start[takers.count] = stop
    return held[:stop]


@inner
def _halves_of(takers: Takers, side: int) -> np.ndarray:
    return takers.halves[1 if side == _SECOND else 0 : 1 if side == _FIRST else 2]


@inner
def _weigh_sides(takers: Takers, taker: int, items: np.ndarray, weights: np.ndarray) -> None:
    """Multiply the [side] weights by the fit of a taker's items there, and scale them to sum to 1."""
    first, second = 0.0, 0.0  # log likelihoods, relative to having both
    for item in items:
        own, other = (
            likelihood(takers.tray, item, takers.halves[0]),
            likelihood(takers.tray, item, takers.halves[1]),
        )
        first, second = first + math.log(own / (own + other)), second + math.log(other / (own + other))
    logs, needs = (first, second, _log_dilution(takers, taker)), takers.needs[taker]
    largest = -math.inf
    for side in range(_FIRST, _BOTH + 1):
        largest = max(largest, logs[side - 1] if side & needs == needs else -math.inf)
    for side in range(_FIRST, _BOTH + 1):
        weights[side] *= math.exp(max(logs[side - 1] - largest, -300.0)) if side & needs == needs else 0.0
    total = weights[_FIRST] + weights[_SECOND] + weights[_BOTH]
    for side in range(_FIRST, _BOTH + 1):
        weights[side] /= total


@inner
def _log_dilution(takers: Takers, taker: int) -> float:
    """With one more feature to choose from, each item's own is less likely."""
    return -takers.n_items[taker] * math.log1p(1.0 / (takers.n_others[taker] + 1))


@inner
def _deal_apart(takers: Takers, columns: np.ndarray, afresh: bool, rng: Generator) -> float:
    """Count the held items in two halves. Returns the log density of that over the deal's probability."""
    tray, held = takers.tray, takers.tray.held
    log_weight = deal(tray, held[:1], takers.halves[:1], afresh, rng)
    log_weight += deal(tray, held[1:2], takers.halves[1:], afresh, rng)
    tally, weights = np.zeros(_BOTH + 1, np.int64), np.zeros(_BOTH + 1)
    for taker in range(takers.count):
        items = held[takers.start[taker] : takers.start[taker + 1]]
        for side in range(_FIRST, _BOTH + 1):
            weights[side] = tally[side] + 1
        _weigh_sides(takers, taker, items, weights)
        side = takers.side[taker] = pick(weights, rng) if afresh else takers.side[taker]
        tally[side] += 1
        log_weight += deal(tray, items, _halves_of(takers, side), afresh, rng) - math.log(weights[side])
        if side == _BOTH:  # `deal` let each item choose between two features, not among all of the taker's
            log_weight += len(items) * math.log(2.0) + _log_dilution(takers, taker)
    return log_weight + columns[tally[_FIRST] + tally[_BOTH]] + columns[tally[_SECOND] + tally[_BOTH]]


@inner
def _reseat(takers: Takers, apart: bool) -> float:
    """Give the takers their sides, or the first half alone. Returns the change in the kernel terms."""
    choice, log_ratio = takers.choice, 0.0
    for taker, root in enumerate(takers.root[: takers.count]):
        if takers.side[taker] != _FIRST:
            old, size = detach(choice, takers.forest, root), 0
            for feature in old:
                if feature != takers.halves[0] and feature != takers.halves[1]:
                    size = insert(choice.features, size, feature)
            for feature in _halves_of(takers, takers.side[taker] if apart else _FIRST):
                size = insert(choice.features, size, feature)
            log_ratio += log_kernel_ratio(choice, old, choice.features[:size])
            attach(choice, takers.forest, root, EXOGENOUS, choice.features[:size])
    return log_ratio


@inner
def _weigh_partners(tray: Tray, anchor: int) -> np.ndarray:
    """[position among the open features] for each other one that has items, how much it may be a twin.

    A twin shares the words of the anchor's feature, or has split them with it and shares its events.
    """
    features, weights, total = opened(tray.buffet.features), tray.buffet.odds, 0.0
    for position, feature in enumerate(features):
        eligible = feature != tray.source[anchor] and tray.n_sourced[feature] > 0
        weights[position] = likelihood(tray, anchor, feature) * tray.n_sourced[feature] if eligible else 0.0
        total += weights[position]
    own = set_of(tray.buffet, pattern_of(tray.space, event_of(tray, anchor)))
    for feature in own:
        position = tray.buffet.features.position[feature]
        weights[position] += total / len(own) if weights[position] > 0.0 else 0.0
    return weights[: len(features)]


@inner
def _log_selection(tray: Tray, anchor: int, second: int) -> float:
    """While the halves are apart: the probability of trying this merge, over that of the split back."""
    weights, sourced = _weigh_partners(tray, anchor), tray.n_sourced
    chosen = weights[tray.buffet.features.position[second]] / weights.sum()
    return math.log(chosen * (sourced[tray.source[anchor]] + sourced[second] - 1) / sourced[second])


@inner
def _attempt(
    takers: Takers, anchor: int, second: int, splitting: bool, columns: np.ndarray, rng: Generator
) -> None:
    tray = takers.tray
    takers.halves[0], takers.halves[1] = tray.source[anchor], second
    items = _hold_items(takers, anchor, takers.halves[0] if splitting else second, rng)
    log_apart = 0.0 if splitting else _log_selection(tray, anchor, second)
    count_items(tray, items, -1)
    for afresh in (False, True):  # first weigh the items as they are, then as they would be
        if afresh:
            count_items(tray, items, -1)
            swap_sources(tray, items)
        if afresh == splitting:
            log_apart += _deal_apart(takers, columns, afresh, rng)
        else:
            log_apart -= deal(tray, items, takers.halves[:1], afresh, rng) + columns[takers.count]
    log_kernels = _reseat(takers, splitting)
    log_ratio = log_apart + _log_selection(tray, anchor, second) if splitting else -log_apart
    if not accept(log_ratio + log_kernels, rng):
        _reseat(takers, not splitting)
        count_items(tray, items, -1)
        swap_sources(tray, items)
        count_items(tray, items, 1)


@compiled
def split_and_merge_features(takers: Takers, share: float, rng: Generator) -> None:
    """Pick this share of the items at random. All of them would try each feature about once."""
    tray, space = takers.tray, takers.tray.space
    n_receivers = space.n_events if len(tray.receiver) else 0
    n_items, columns = (
        space.topics.start[space.n_events] + n_receivers,
        log_columns(tray.buffet, tray.buffet.seated),
    )
    for _ in range(math.ceil(share * n_items)):
        anchor = any_index(n_items, rng) - n_receivers
        first = tray.source[anchor] if anchor >= 0 or space.rates.cause[-1 - anchor] == EXOGENOUS else NOISE
        if first == NOISE or rng.random() * tray.n_sourced[first] >= 1.0:
            continue
        if rng.random() < 0.5:
            if tray.n_sourced[first] >= _ANCHORS:
                _attempt(takers, anchor, unused(tray.buffet.features, 1)[0], True, columns, rng)
        elif _weigh_partners(tray, anchor).sum() > 0.0:
            second = opened(tray.buffet.features)[pick(_weigh_partners(tray, anchor), rng)]
            if rng.random() * (tray.n_sourced[first] + tray.n_sourced[second]) < tray.n_sourced[first]:
                _attempt(takers, anchor, second, False, columns, rng)
