"""The cascade move under a feature prior: detach an event with its descendants, and choose its origin."""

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
from bnphawkes.inference.features.filter import take_set
from bnphawkes.inference.features.tray import count_items, deal, hold, hold_event, redeal, swap_sources
from bnphawkes.inference.forest import Forest, bequeath, cascade
from bnphawkes.inference.gibbs import is_tried, thin_faint_choices
from bnphawkes.inference.rates import add_to_bundle, count_cause, empty_bundle, kernel_gain, shift_bundle
from bnphawkes.inference.traces import excite, fade
from bnphawkes.inference.workspace import accept, copy_into, pattern_of
from bnphawkes.priors.features.buffet import equal_sets, find_pattern, leave, set_of
from bnphawkes.priors.room import ROOT
from bnphawkes.priors.seating import EXOGENOUS, unseat

_SETS = 2  # so that an event with a set of its own is still offered another


@inner
def detach(choice: Choice, forest: Forest, event: int) -> np.ndarray:
    """Take a cascade out of its pattern and into the bundle, leaving its items alone. Returns its set."""
    space, pattern = choice.space, pattern_of(choice.space, event)
    features = choice.old_set[: choice.buffet.size[pattern]]
    copy_into(features, set_of(choice.buffet, pattern))
    count_cause(space.rates, event, pattern, -1)
    if space.rates.cause[event] == EXOGENOUS:
        unseat(space.room, event)
        leave(choice.buffet, pattern)
    space.rates.cause[event] = EXOGENOUS  # so that the bundle carries no cause for its head
    empty_bundle(space.rates)
    for member in cascade(forest, event):
        add_to_bundle(space.rates, member)
    shift_bundle(space.rates, pattern, -1)
    return features


@inner
def attach(choice: Choice, forest: Forest, event: int, cause: int, features: np.ndarray) -> None:
    space, old = choice.space, pattern_of(choice.space, event)
    space.rates.cause[event] = cause
    pattern = take_set(choice, event, features)
    shift_bundle(space.rates, pattern, 1)
    count_cause(space.rates, event, pattern, 1)
    if pattern != old:
        bequeath(space, forest, cascade(forest, event)[:1])


@inner
def log_kernel_ratio(choice: Choice, old: np.ndarray, new: np.ndarray) -> float:
    """How the kernel terms change if the bundle takes one set rather than another."""
    rates, buffet = choice.space.rates, choice.buffet
    return kernel_gain(rates, find_pattern(buffet, new)) - kernel_gain(rates, find_pattern(buffet, old))


@inner
def _change_stands(
    choice: Choice, items: np.ndarray, old: np.ndarray, old_cause: int, cause: int, rng: Generator
) -> bool:
    """Deal the items to the chosen set, and correct for what the choice left out. They end up counted."""
    tray, new = choice.tray, chosen_set(choice)
    old_first, first = first_item(tray, old_cause), first_item(tray, cause)
    log_ratio = (
        log_guide(choice, old, old_cause) - log_guide(choice, new, cause) + log_kernel_ratio(choice, old, new)
    )
    log_ratio -= deal(tray, items[old_first:], old, False, rng)
    count_items(tray, items[old_first:], -1)
    swap_sources(tray, items)
    if accept(log_ratio + deal(tray, items[first:], new, True, rng), rng):
        return True
    count_items(tray, items[first:], -1)
    swap_sources(tray, items)
    count_items(tray, items[old_first:], 1)
    return False


@inner
def move_cascade(choice: Choice, forest: Forest, event: int, rng: Generator) -> None:
    tray, old_cause = choice.tray, choice.space.rates.cause[event]
    items, old_first = hold(tray, cascade(forest, event), True, 0), first_item(tray, old_cause)
    old, space = detach(choice, forest, event), choice.space
    parent = ROOT if old_cause == EXOGENOUS else pattern_of(space, event)
    thin_faint_choices(space, parent, space.faint * list_parents(space, event), rng)
    count_items(tray, items[old_first:], -1)
    choose(choice, event, items, _SETS, old if old_cause == EXOGENOUS else old[:0], rng)
    cause, new = chosen_cause(choice, rng), chosen_set(choice)
    if equal_sets(old, new) and first_item(tray, cause) == old_first:
        count_items(tray, items[old_first:], 1)
    elif not _change_stands(choice, items, old, old_cause, cause, rng):
        cause, new = old_cause, old
    attach(choice, forest, event, cause, new)


@compiled
def sweep_sets(choice: Choice, forest: Forest, first: int, stop: int, rng: Generator) -> None:
    """Move these events in order, with the traces run up to the first, and draw their items' sources."""
    space, tray = choice.space, choice.tray
    for event in range(first, stop):
        fade(space.traces, event)
        if is_tried(forest, event, rng):
            move_cascade(choice, forest, event, rng)
        pattern = pattern_of(space, event)
        items = hold_event(tray, event, space.rates.cause[event] == EXOGENOUS)
        redeal(tray, items, set_of(choice.buffet, pattern), rng)
        excite(space.traces, event, pattern, 1.0)
