"""The factor that turns the vanishing model's joint density into the powered one, and changes to it.

In units of its base intensity, let an event's choices have intensities λ_c, with 1 for a new pattern.
Its density is Σ λ_c × λ_z^r / Σ λ_c^r, where the vanishing model has λ_z. The factor is the product of those
ratios. Each event's two sums are kept, so a change to a pattern costs a walk through that pattern's life.

Events stand in order of channel and then time, and a `place` counts in that order.
"""

import math

import numpy as np

from bnphawkes.core.compiled import Floats, FloatTable, Ints, Struct, compiled, inner
from bnphawkes.inference.forest import Forest
from bnphawkes.inference.rates import survives
from bnphawkes.inference.traces import flushed
from bnphawkes.inference.workspace import Workspace, pattern_of
from bnphawkes.models.traces import TOLERANCE
from bnphawkes.priors.room import ROOT
from bnphawkes.priors.seating import EXOGENOUS

MOVING, NOBODY = -1, -2  # labels that no pattern has
WITHOUT, WITH = 0, 1
_UNSEEN = 1e-12  # a walk ends once the guests' share of the trace is under this


class Ledger(Struct):
    space: Workspace
    forest: Forest

    # The sampled rates.
    base_rates: Floats  # [account] zero until its first event is absorbed
    weights: FloatTable  # [pattern, decay]

    since: int  # earlier events are left out of the factor
    size: Ints  # [pattern]
    opened_at: Ints  # [pattern] a place
    place: Ints  # [event]
    label: Ints  # [place] its pattern
    kept: FloatTable  # [place, decay] the share of a trace that is left since the place before
    total: Floats  # [place] Σ λ_c
    powered: Floats  # [place] Σ λ_c^r

    # A change that is being tried.
    trial: FloatTable  # [WITHOUT or WITH, decay] a pattern's weights
    trace: FloatTable  # [WITHOUT or WITH, decay] its trace
    more_total: Floats  # [place]
    more_powered: Floats  # [place]
    low: int  # the places that it reaches
    high: int
    proposed: FloatTable  # [old pattern or new, decay] scratch


def empty_ledger(space: Workspace, forest: Forest) -> Ledger:
    n_events, (labels, n_decays) = len(forest.parent), space.rates.triggered.shape
    return Ledger(
        space=space,
        forest=forest,
        base_rates=np.zeros(len(space.rates.exogenous)),
        weights=np.zeros((labels, n_decays)),
        low=n_events,
        kept=np.zeros((n_events, n_decays)),
        **{name: np.zeros(labels, np.int32) for name in ("size", "opened_at")},
        **{name: np.zeros(n_events, np.int32) for name in ("place", "label")},
        **{name: np.zeros(n_events) for name in ("total", "powered", "more_total", "more_powered")},
        **{name: np.zeros((2, n_decays)) for name in ("trial", "trace", "proposed")},
    )


@compiled
def lay_out(ledger: Ledger) -> None:
    """Take the absorbed events' patterns from the workspace. The forest must have them sorted by channel."""
    space, rates, channel, previous = ledger.space, ledger.space.rates, ledger.space.traces.channel, 0
    for place, event in enumerate(ledger.forest.by_channel):
        pattern, follows = pattern_of(space, event), place > 0 and channel[event] == channel[previous]
        ledger.place[event], ledger.label[place] = place, pattern
        if rates.cause[event] == EXOGENOUS:
            ledger.size[pattern], ledger.opened_at[pattern] = 0, place
        ledger.size[pattern] += 1
        for decay, rate in enumerate(rates.decays):
            lag = rates.time[event] - rates.time[previous]
            ledger.kept[place, decay] = survives(rate * lag) if follows else 0.0
        previous = event


@inner
def begin_walk(ledger: Ledger, without: np.ndarray, with_: np.ndarray) -> None:
    """Set the two sets of weights to compare, and empty traces."""
    for decay in range(len(without)):
        ledger.trial[WITHOUT, decay], ledger.trial[WITH, decay] = without[decay], with_[decay]
        ledger.trace[WITHOUT, decay] = ledger.trace[WITH, decay] = 0.0


@inner
def _enter(ledger: Ledger, place: int, side: int, sign: int, base: float) -> float:
    """Add or take out one side's intensity at a place, and return it. A retired pattern has none."""
    space, intensity = ledger.space, 0.0
    if ledger.trace[side, space.traces.slowest] < TOLERANCE:
        return 0.0
    for decay, rate in enumerate(space.rates.decays):
        intensity += ledger.trial[side, decay] * rate * ledger.trace[side, decay]
    intensity /= base
    ledger.more_total[place] += sign * intensity
    ledger.more_powered[place] += sign * intensity**space.power
    return intensity


@inner
def walk(ledger: Ledger, start: int, pattern: int, guests: int, n_guests: int, sign: int) -> float:
    """Try a pattern with the events labelled `guests` in place of it without them, or the reverse.

    Returns the change in Σ (r - 1) log λ_z, or -inf if some event would find its pattern retired.
    The root stands for a pattern that has only guests.
    """
    rates, trace, slowest = ledger.space.rates, ledger.trace, ledger.space.traces.slowest
    place, change, same_weights = start, 0.0, start > ledger.opened_at[pattern] and pattern != ROOT
    while True:
        event, label = ledger.forest.by_channel[place], ledger.label[place]
        if event >= ledger.since and (place > start or same_weights):
            base = rates.pace[event] * ledger.base_rates[rates.account[event]]
            without = _enter(ledger, place, WITHOUT, -sign, base)
            with_ = _enter(ledger, place, WITH, sign, base)
            if label == pattern:
                change += math.log(with_ / without)
            elif label == guests:
                change += math.log(with_)
        n_guests -= label == guests
        place += 1
        if place == ledger.space.n_events:
            break
        own, guest = label == pattern, label == guests
        for decay, kept in enumerate(ledger.kept[place]):
            trace[WITHOUT, decay] = flushed((trace[WITHOUT, decay] + own) * kept)
            trace[WITH, decay] = flushed((trace[WITH, decay] + own + guest) * kept)
        faded = same_weights and trace[WITH, slowest] < (1.0 + _UNSEEN) * trace[WITHOUT, slowest]
        if trace[WITH, slowest] < TOLERANCE or (faded and n_guests == 0):
            break
    ledger.low, ledger.high = min(ledger.low, start), max(ledger.high, place)
    return -math.inf if n_guests or not math.isfinite(change) else sign * (ledger.space.power - 1.0) * change


@inner
def log_change(ledger: Ledger) -> float:
    """How much the walks so far would change Σ log(Σ λ_c / Σ λ_c^r)."""
    change, ratio = 0.0, 1.0
    for place in range(ledger.low, ledger.high):
        total, powered = ledger.total[place], ledger.powered[place]
        after = max(total + ledger.more_total[place], 1.0) / max(powered + ledger.more_powered[place], 1.0)
        ratio *= after * powered / total
        if not 1e-100 < ratio < 1e100:
            change, ratio = change + math.log(ratio), 1.0
    return change + math.log(ratio)


@inner
def close_trial(ledger: Ledger, accepted: bool) -> None:
    for place in range(ledger.low, ledger.high):
        if accepted:
            ledger.total[place] = max(ledger.total[place] + ledger.more_total[place], 1.0)
            ledger.powered[place] = max(ledger.powered[place] + ledger.more_powered[place], 1.0)
        ledger.more_total[place] = ledger.more_powered[place] = 0.0
    ledger.low, ledger.high = len(ledger.total), 0


@compiled
def log_factor(ledger: Ledger, patterns: np.ndarray) -> float:
    """Work out the sums afresh, given every pattern that is alive at some event. Returns the log factor."""
    total = 0.0
    for place in range(ledger.space.n_events):
        ledger.total[place] = ledger.powered[place] = 1.0
    for pattern in patterns:
        begin_walk(ledger, ledger.weights[pattern], ledger.weights[pattern])
        total += walk(ledger, ledger.opened_at[pattern], ROOT, pattern, ledger.size[pattern], 1)
    total += log_change(ledger)
    close_trial(ledger, True)
    return total
