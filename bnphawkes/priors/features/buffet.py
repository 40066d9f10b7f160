"""The sets of features that exogenous events have taken. All users of a feature prior go through here.

A set is an ascending array of features. Events with the same set share a pattern.
"""

import math
from typing import Annotated

import numpy as np
from numba import types

from bnphawkes.core.compiled import Callback, Floats, Generator, Ints, IntTable, Struct, compiled, inner
from bnphawkes.core.errors import InputError
from bnphawkes.priors.features.labels import Labels, close_label, empty_labels, open_label, opened, unused
from bnphawkes.priors.room import NEW

MOST_FEATURES = 64
"""In one set. Going past it is an error, never a silent cut."""
TOO_MANY = f"An event took more than {MOST_FEATURES} features. Give the prior a lower rate of new ones."

CHANCE = types.float64(types.float64[::1], types.int64, types.int64)
NOVELTY = types.float64(types.float64[::1], types.int64)


class Buffet(Struct):
    settings: Floats
    chance: Annotated[Callback, lambda: CHANCE]
    novelty: Annotated[Callback, lambda: NOVELTY]
    vanishes: bool

    seated: int
    features: Labels
    takers: Ints  # [feature]

    patterns: Labels
    diners: Ints  # [pattern]
    size: Ints  # [pattern]
    sets: IntTable  # [pattern, place]
    first_alike: Ints  # [hash of a set] head of a list of patterns that ends at NEW
    next_alike: Ints  # [pattern]

    odds: Floats  # [position in `offered`] scratch
    drawn: Ints  # scratch for one set


def empty_buffet(n_patterns: int, n_features: int, **prior: object) -> Buffet:
    return Buffet(
        features=empty_labels(n_features),
        takers=np.zeros(n_features + 1, np.int32),
        patterns=empty_labels(n_patterns),
        sets=np.zeros((n_patterns + 1, MOST_FEATURES), np.int32),
        odds=np.zeros(n_features),
        drawn=np.zeros(MOST_FEATURES, np.int32),
        **{
            name: np.zeros(n_patterns + 1, np.int32)
            for name in ("diners", "size", "first_alike", "next_alike")
        },
        **prior,
    )


def padded_sets(buffet: Buffet, patterns: np.ndarray) -> np.ndarray:
    """[pattern, place] each one's set, padded with NEW."""
    size = buffet.size[patterns]
    width = size.max(initial=0)
    return buffet.sets[patterns, :width] * (np.arange(width) < size[:, None])


@inner
def set_of(buffet: Buffet, pattern: int) -> np.ndarray:
    return buffet.sets[pattern, : buffet.size[pattern]]


@inner
def insert(features: np.ndarray, size: int, feature: int) -> int:
    """Add to the set that is the first `size` of `features`. Returns its new size."""
    if size == MOST_FEATURES:
        raise InputError(TOO_MANY)
    place = size
    while place > 0 and features[place - 1] > feature:
        features[place] = features[place - 1]
        place -= 1
    features[place] = feature
    return size + 1


@inner
def equal_sets(first: np.ndarray, second: np.ndarray) -> bool:
    differences = len(first) ^ len(second)
    for place in range(min(len(first), len(second))):
        differences |= first[place] ^ second[place]
    return differences == 0


@inner
def _hash(buffet: Buffet, features: np.ndarray) -> int:
    key = 0
    for feature in features:
        key = (key + feature) * 2654435761 & 0x7FFFFFFF
    return key % len(buffet.first_alike)


@inner
def find_pattern(buffet: Buffet, features: np.ndarray) -> int:
    """The open pattern with this set, or NEW."""
    pattern = buffet.first_alike[_hash(buffet, features)]
    while pattern != NEW and not equal_sets(set_of(buffet, pattern), features):
        pattern = buffet.next_alike[pattern]
    return pattern


@inner
def pattern_for(buffet: Buffet, features: np.ndarray) -> int:
    """The pattern with this set, which is opened if need be."""
    pattern = find_pattern(buffet, features)
    if pattern == NEW:
        pattern, key = unused(buffet.patterns, 1)[0], _hash(buffet, features)
        open_label(buffet.patterns, pattern)
        buffet.size[pattern] = len(features)
        for place, feature in enumerate(features):
            buffet.sets[pattern, place] = feature
        buffet.next_alike[pattern], buffet.first_alike[key] = buffet.first_alike[key], pattern
    return pattern


@inner
def _close_pattern(buffet: Buffet, pattern: int) -> None:
    links, link = buffet.first_alike, _hash(buffet, set_of(buffet, pattern))
    while links[link] != pattern:
        links, link = buffet.next_alike, links[link]
    links[link] = buffet.next_alike[pattern]
    close_label(buffet.patterns, pattern)


@inner
def serve(buffet: Buffet, features: np.ndarray) -> int:
    """Seat an exogenous event that takes this set. Returns its pattern."""
    pattern = pattern_for(buffet, features)
    buffet.seated += 1
    buffet.diners[pattern] += 1
    for feature in set_of(buffet, pattern):
        if buffet.takers[feature] == 0:
            open_label(buffet.features, feature)
        buffet.takers[feature] += 1
    return pattern


@inner
def leave(buffet: Buffet, pattern: int) -> None:
    """Undo `serve`, for any seated event."""
    buffet.seated -= 1
    buffet.diners[pattern] -= 1
    for feature in set_of(buffet, pattern):
        buffet.takers[feature] -= 1
        if buffet.takers[feature] == 0:
            close_label(buffet.features, feature)
    if buffet.diners[pattern] == 0:
        _close_pattern(buffet, pattern)


@compiled
def serve_all(buffet: Buffet, sets: np.ndarray, patterns: np.ndarray) -> None:
    """Seat events in these patterns, in an empty buffet. Row k of `sets` is pattern k's, padded with NEW."""
    for features in sets[1:]:
        pattern_for(buffet, features[: np.count_nonzero(features)])
    for pattern in patterns:
        serve(buffet, set_of(buffet, pattern))


@compiled
def leave_all(buffet: Buffet, patterns: np.ndarray) -> None:
    for pattern in patterns:
        leave(buffet, pattern)


@inner
def offered(buffet: Buffet) -> np.ndarray:
    """The open features that the next event could take."""
    return opened(buffet.features)[: 0 if buffet.vanishes else buffet.features.n_open]


@inner
def next_odds(buffet: Buffet) -> np.ndarray:
    """[position in `offered`] the odds that the next event takes it."""
    features = offered(buffet)
    for position, feature in enumerate(features):
        chance = buffet.chance(buffet.settings, buffet.takers[feature], buffet.seated)
        if not 0.0 <= chance < 1.0:
            raise InputError("The prior's `chance` must be at least 0 and less than 1.")
        buffet.odds[position] = chance / (1.0 - chance)
    return buffet.odds[: len(features)]


@inner
def next_novelty(buffet: Buffet, seated: int) -> float:
    rate = buffet.novelty(buffet.settings, seated)
    if not 0.0 < rate < math.inf:
        raise InputError("The prior's `novelty` must be positive and finite.")
    return rate


@inner
def draw_set(buffet: Buffet, odds: np.ndarray, odds_of_new: float, rng: Generator) -> np.ndarray:
    """Take each offered feature at its odds, and new ones at theirs: as many as the prior says, if any."""
    drawn, size = buffet.drawn, 0
    for position, feature in enumerate(offered(buffet)):
        if rng.random() * (1.0 + odds[position]) > 1.0:
            size = insert(drawn, size, feature)
    if rng.random() * (1.0 + odds_of_new) > 1.0:
        rate = next_novelty(buffet, buffet.seated)
        count, mass = 0, -math.log1p(rng.random() * math.expm1(-rate))  # a first Poisson point within `rate`
        while mass <= rate and count <= MOST_FEATURES:
            count, mass = count + 1, mass + rng.standard_exponential()
        for feature in unused(buffet.features, count):
            size = insert(drawn, size, feature)
    return drawn[:size]


@inner
def draw_pattern(buffet: Buffet, rng: Generator) -> int:
    """Seat an exogenous event as the prior says."""
    odds_of_new = math.expm1(next_novelty(buffet, buffet.seated))
    return serve(buffet, draw_set(buffet, next_odds(buffet), odds_of_new, rng))


@compiled
def draw_patterns(buffet: Buffet, count: int, rng: Generator) -> np.ndarray:
    patterns = np.empty(count, np.int32)
    for index in range(count):
        patterns[index] = draw_pattern(buffet, rng)
    return patterns


@compiled
def log_columns(buffet: Buffet, most: int) -> np.ndarray:
    """[takers up to `most`] log W: what one feature with these particular takers adds to the log prior.

    Any seated event may be thought of as the last, so one more taker multiplies W by that event's odds.
    """
    table, others = np.zeros(most + 1), buffet.seated - 1
    for takers in range(most):
        if takers == 0:
            table[1] = math.log(next_novelty(buffet, others))
        else:
            chance = buffet.chance(buffet.settings, takers, others)
            table[takers + 1] = table[takers] + math.log(chance) - math.log1p(-chance)
    return table


@compiled
def log_probability(buffet: Buffet) -> float:
    """Of all the seated events' sets, where the features can be told apart."""
    most, total = 0, 0.0
    for feature in opened(buffet.features):
        most = max(most, buffet.takers[feature])
    columns = log_columns(buffet, most)
    for feature in opened(buffet.features):
        total += columns[buffet.takers[feature]]
    for seated in range(buffet.seated):
        total -= next_novelty(buffet, seated)
    return total
