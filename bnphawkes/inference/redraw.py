"""Redrawing the levels of many items, one after another, with the importance weight of doing so.

`tilts`, unless empty, multiplies each item's odds of one level in the proposal.
"""

import math

import numpy as np

from bnphawkes.core.compiled import Generator, inner, pick
from bnphawkes.inference.forest import Forest, cascade
from bnphawkes.inference.likelihood import weigh_levels
from bnphawkes.inference.topics import shift_item
from bnphawkes.inference.workspace import Workspace
from bnphawkes.marks.items import VECTOR

EVENT, ITEM, LEVEL = 0, 1, 2


@inner
def list_items(space: Workspace, forest: Forest, roots: np.ndarray) -> np.ndarray:
    """[item, EVENT or ITEM or LEVEL] for these cascades, as they stand."""
    start, count = space.topics.start, 0
    for root in roots:
        for event in cascade(forest, root):
            count += start[event + 1] - start[event]
    items, count = np.empty((count, 3), np.int64), 0
    for root in roots:
        for event in cascade(forest, root):
            for item in range(start[event], start[event + 1]):
                items[count, EVENT], items[count, ITEM] = event, item
                items[count, LEVEL] = space.topics.level[item]
                count += 1
    return items


@inner
def sharing_tilts(space: Workspace, items: np.ndarray, side: np.ndarray) -> np.ndarray:
    """Tilts towards the parent for words that the other side uses as much, and away for the rest."""
    topics, tilts = space.topics, np.empty(len(items))
    counts, sizes = np.zeros((2, topics.n_words + 1), np.int64), np.zeros(2, np.int64)
    for index in range(len(items)):
        item = items[index, ITEM]
        counts[side[index], -1 if topics.field[item] == VECTOR else topics.word[item]] += 1
        sizes[side[index]] += 1
    for index in range(len(items)):
        item, own = items[index, ITEM], side[index]
        word = -1 if topics.field[item] == VECTOR else topics.word[item]
        expected = counts[own, word] * sizes[1 - own] / sizes[own]
        tilts[index] = 20.0 * min((counts[1 - own, word] + 0.1) / (expected + 0.1), 1.0) ** 2
    return tilts


@inner
def _weigh(space: Workspace, event: int, item: int, tilt: float, tilted: int) -> float:
    """Leave the proposal in `by_level`. Returns the log weight of any level but the tilted one."""
    log_likelihood = weigh_levels(space.topics, event, item, space.room.path[event], space.by_level)
    if tilt == 1.0:
        return log_likelihood
    total = 1.0 + space.by_level[tilted] * (tilt - 1.0)
    space.by_level[tilted] *= tilt
    return log_likelihood + math.log(total)


@inner
def lift(space: Workspace, items: np.ndarray, tilts: np.ndarray, tilted: int) -> float:
    """Uncount the items, last first. Unless `tilted` is -1, return the log weight of placing them so."""
    log_weight = 0.0
    for index in range(len(items) - 1, -1, -1):
        event, item, tilt = items[index, EVENT], items[index, ITEM], tilts[index] if len(tilts) else 1.0
        shift_item(space.topics, event, item, space.room.path[event], -1)
        if tilted >= 0:
            log_weight += _weigh(space, event, item, tilt, tilted)
            log_weight -= math.log(tilt) if space.topics.level[item] == tilted and len(tilts) else 0.0
    return log_weight


@inner
def place(space: Workspace, items: np.ndarray, tilts: np.ndarray, tilted: int, rng: Generator) -> float:
    """Draw and count the level of each lifted item. Returns the log weight."""
    log_weight = 0.0
    for index in range(len(items)):
        event, item, tilt = items[index, EVENT], items[index, ITEM], tilts[index] if len(tilts) else 1.0
        log_weight += _weigh(space, event, item, tilt, tilted)
        space.topics.level[item] = pick(space.by_level, rng)
        log_weight -= math.log(tilt) if space.topics.level[item] == tilted and len(tilts) else 0.0
        shift_item(space.topics, event, item, space.room.path[event], 1)
    return log_weight


@inner
def put_back(space: Workspace, items: np.ndarray) -> None:
    for index in range(len(items)):
        event, item = items[index, EVENT], items[index, ITEM]
        space.topics.level[item] = items[index, LEVEL]
        shift_item(space.topics, event, item, space.room.path[event], 1)
