"""Metropolis moves of cascades and of kernel weights. The vanishing model proposes, and the ledger judges."""

import math

import numpy as np

from bnphawkes.core.compiled import Generator, compiled, inlined, inner, pick
from bnphawkes.inference.choices import cause_at, log_tilt, weigh_marks
from bnphawkes.inference.forest import cascade
from bnphawkes.inference.gibbs import attach, detach, is_tried, list_places
from bnphawkes.inference.powered.ledger import (
    MOVING,
    NOBODY,
    WITH,
    WITHOUT,
    Ledger,
    begin_walk,
    close_trial,
    log_change,
    walk,
)
from bnphawkes.inference.rates import Rates, base_intensity, kernel_gain, refresh, weight_with_bundle
from bnphawkes.inference.traces import excite, fade, find_entry
from bnphawkes.inference.workspace import accept, copy_into, pattern_of
from bnphawkes.priors.room import ROOT
from bnphawkes.priors.seating import EXOGENOUS, fresh_node

LEAST_RATE = 1e-200  # draws from a Gamma of small shape would round to zero
_OLD, _NEW = 0, 1


@inner
def _gamma_posterior(rates: Rates, pattern: int, decay: int, bundle: bool) -> tuple[float, float]:
    """The shape and rate of a refreshed pattern's weight under the vanishing model."""
    shape = 1.0 / rates.weight_dispersion
    return (
        shape + rates.triggered[pattern, decay] + bundle * rates.bundle_triggered[decay],
        shape / rates.weight_mean[decay]
        + rates.exposure[pattern, decay]
        + bundle * rates.bundle_exposure[decay],
    )


@inner
def _draw_weights(
    rates: Rates, pattern: int, bundle: bool, cause: int, out: np.ndarray, rng: Generator
) -> None:
    """Draw from that posterior, with one more event of this cause."""
    for decay in range(len(out)):
        out[decay] = rates.weight_mean[decay]
        if rates.weight_dispersion > 0.0:
            shape, rate = _gamma_posterior(rates, pattern, decay, bundle)
            out[decay] = max(rng.standard_gamma(shape + (decay == cause)) / rate, LEAST_RATE)


@inner
def _is_redrawn(ledger: Ledger, pattern: int, event: int) -> bool:
    """Whether a cascade matters enough to the rest of a pattern for its weights to be drawn afresh."""
    return pattern == ROOT or ledger.size[pattern] <= 2 * ledger.forest.size[event]


@inner
def _log_misjudged(ledger: Ledger, event: int, pattern: int, cause: int) -> float:
    """How far the proposal undervalues a place for the cascade, the ledger's factor aside."""
    rates = ledger.space.rates
    if _is_redrawn(ledger, pattern, event):
        gain = kernel_gain(rates, pattern)
        if pattern == ROOT:
            gain += math.log(
                ledger.base_rates[rates.account[event]] * rates.pace[event] / base_intensity(rates, event)
            )
    else:
        gain = math.log(ledger.weights[pattern, cause] / weight_with_bundle(rates, pattern, cause))
        for decay, weight in enumerate(ledger.weights[pattern]):
            gain += rates.bundle_triggered[decay] * math.log(weight) - rates.bundle_exposure[decay] * weight
    return gain - log_tilt(ledger.space, pattern)


@inner
def _walk_with_cascade(ledger: Ledger, event: int, pattern: int, sign: int) -> float:
    traces, start = ledger.space.traces, ledger.place[event]
    if not _is_redrawn(ledger, pattern, event):
        trace = traces.trace[find_entry(traces, traces.channel[event], pattern)]
        copy_into(ledger.trace[WITHOUT], trace)
        copy_into(ledger.trace[WITH], trace)
    elif pattern != ROOT:
        start = ledger.opened_at[pattern]
    return walk(ledger, start, pattern, MOVING, ledger.forest.size[event], sign)


@inner
def _relabel(ledger: Ledger, event: int, label: int) -> None:
    for member in cascade(ledger.forest, event):
        ledger.label[ledger.place[member]] = label


@inner
def _judge(
    ledger: Ledger, event: int, old: int, old_cause: int, new: int, cause: int, rng: Generator
) -> bool:
    """Accept or refuse a detached cascade's move. The root stands for a pattern of its own.

    Leaves in `proposed` the weights that the two patterns would have.
    """
    rates, held, proposed = ledger.space.rates, ledger.weights, ledger.proposed
    log_ratio = _log_misjudged(ledger, event, new, cause) - _log_misjudged(ledger, event, old, old_cause)
    for side, pattern in ((_OLD, old), (_NEW, new)):
        copy_into(proposed[side], held[pattern])
        if _is_redrawn(ledger, pattern, event):
            _draw_weights(
                rates, pattern, side == _NEW, cause if side == _NEW else EXOGENOUS, proposed[side], rng
            )
    _relabel(ledger, event, MOVING)
    begin_walk(ledger, proposed[_OLD], held[pattern_of(ledger.space, event)])
    log_ratio += _walk_with_cascade(ledger, event, old, -1)
    begin_walk(ledger, held[new], proposed[_NEW])
    log_ratio += _walk_with_cascade(ledger, event, new, 1)
    accepted = accept(log_ratio + log_change(ledger), rng)
    close_trial(ledger, accepted)
    return accepted


@inner
def _draw_cause(ledger: Ledger, event: int, pattern: int, rng: Generator) -> int:
    """Given the pattern, a decay in proportion to its share of the intensity."""
    traces, shares = ledger.space.traces, ledger.space.by_decay
    entry = find_entry(traces, traces.channel[event], pattern)
    for decay, rate in enumerate(traces.decays):
        shares[decay] = ledger.weights[pattern, decay] * rate * traces.trace[entry, decay]
    return pick(shares, rng)


@inlined
def _move_cascade(ledger: Ledger, event: int, rng: Generator) -> None:
    space, forest, label = ledger.space, ledger.forest, pattern_of(ledger.space, event)
    cause = old_cause = detach(space, forest, event)
    old = ROOT if old_cause == EXOGENOUS else label
    ledger.size[label] -= forest.size[event]
    list_places(space, event, label, rng)
    weigh_marks(space)
    choice = pick(space.choice_weight[: space.n_choices], rng)
    new = space.choice_node[choice]
    if new != old:
        new_cause = cause_at(space, choice, rng.random())
        if _judge(ledger, event, old, old_cause, new, new_cause, rng):
            copy_into(ledger.weights[label], ledger.proposed[_OLD])
            label, cause = fresh_node(space.room) if new == ROOT else new, new_cause
            copy_into(ledger.weights[label], ledger.proposed[_NEW])
            if new == ROOT:
                ledger.size[label], ledger.opened_at[label] = 0, ledger.place[event]
        _relabel(ledger, event, label)
    elif old != ROOT:
        cause = _draw_cause(ledger, event, old, rng)
    space.room.path[event, 0], space.rates.cause[event] = label, cause
    ledger.size[label] += forest.size[event]
    attach(space, forest, event)


@compiled
def sweep_cascades(ledger: Ledger, first: int, stop: int, rng: Generator) -> None:
    """Move these events in order, each with its descendants, as `gibbs.sweep_cascades` does."""
    space = ledger.space
    for event in range(first, stop):
        fade(space.traces, event)
        if is_tried(ledger.forest, event, rng):
            _move_cascade(ledger, event, rng)
        excite(space.traces, event, pattern_of(space, event), 1.0)


@inner
def _step_weights(ledger: Ledger, pattern: int, out: np.ndarray, rng: Generator) -> float:
    """A random walk in the logarithms. Returns the log ratio under the vanishing model."""
    log_ratio = 0.0
    for decay, weight in enumerate(ledger.weights[pattern]):
        shape, rate = _gamma_posterior(ledger.space.rates, pattern, decay, False)
        step = (2.0 * rng.random() - 1.0) * 3.0 / math.sqrt(len(out) * shape)
        out[decay] = max(weight * math.exp(step), LEAST_RATE)
        log_ratio += shape * step - rate * (out[decay] - weight)
    return log_ratio


@inlined
def _move_weights(ledger: Ledger, pattern: int, rng: Generator) -> None:
    """The factor pulls a large pattern's weights far from their Gamma posterior, so they go by steps."""
    proposed, log_ratio = ledger.proposed[_NEW], 0.0
    if rng.random() * (ledger.size[pattern] + 1) < 3.0:
        _draw_weights(ledger.space.rates, pattern, False, EXOGENOUS, proposed, rng)
    else:
        log_ratio = _step_weights(ledger, pattern, proposed, rng)
    begin_walk(ledger, ledger.weights[pattern], proposed)
    log_ratio += walk(ledger, ledger.opened_at[pattern], pattern, NOBODY, 0, 1)
    accepted = accept(log_ratio + log_change(ledger), rng)
    close_trial(ledger, accepted)
    if accepted:
        copy_into(ledger.weights[pattern], proposed)


@compiled
def sweep_weights(ledger: Ledger, patterns: np.ndarray, rng: Generator) -> None:
    """Try each pattern's weights about once for every two of its events, up to a limit."""
    for pattern in patterns:
        refresh(ledger.space.rates, pattern)
        for _ in range(min(int(ledger.size[pattern] / 2 + rng.random()), 2 * len(ledger.proposed[_NEW]))):
            _move_weights(ledger, pattern, rng)
