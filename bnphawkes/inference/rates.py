"""Base rates and kernel weights, integrated out.

A rate with a Gamma prior, that yields n events over an exposure E, contributes `log_count` +
`log_survival` to the log joint. The prior is given by its mean and its dispersion, 1 / shape, so
that a fixed rate is the case of zero dispersion.
"""

import math

import numpy as np

from bnphawkes.core.compiled import Bytes, Floats, FloatTable, Ints, Struct, compiled, inner
from bnphawkes.priors.seating import EXOGENOUS

SPENT = 40.0  # e-folds after which an event's kernel has no mass left, to double precision


class Rates(Struct):
    # The events, as in `models.stream.Stream` and `models.exposure.Exposure`.
    time: Floats
    sequence: Ints
    closes: Floats
    account: Ints
    clock: Floats
    pace: Floats
    presence_after: Floats
    cause: Bytes  # [event] latent: EXOGENOUS, or the decay through which it was triggered

    decays: Floats
    base_mean: float
    base_dispersion: float
    weight_mean: Floats  # [decay]
    weight_dispersion: float

    now: float
    now_clock: float
    now_sequence: int

    # Each account, as of its last event.
    exogenous: Floats
    base_exposure: Floats
    presence: Floats
    since: Floats

    # Each pattern, as of its stamp. The root's row stays empty, and stands for a new pattern.
    triggered: FloatTable  # [pattern, decay] n_kj
    exposure: FloatTable  # [pattern, decay] E_kj
    pending: FloatTable  # [pattern, decay] kernel mass that is still to become exposure
    stamp: Floats
    stamp_sequence: Ints

    # The same, as of now, for the events that have been gathered to move together.
    bundle_triggered: Floats
    bundle_exposure: Floats
    bundle_pending: Floats


@inner
def predictive_rate(mean: float, dispersion: float, count: float, exposure: float) -> float:
    """(a + n) / (b + E)"""
    return mean * (1.0 + count * dispersion) / (1.0 + mean * dispersion * exposure)


@inner
def log_survival(mean: float, dispersion: float, count: float, exposure: float) -> float:
    """(a + n) log(b / (b + E))"""
    if dispersion == 0.0:
        return -mean * exposure
    return -(1.0 / dispersion + count) * math.log1p(mean * dispersion * exposure)


@inner
def log_count(mean: float, dispersion: float, count: float, more: float) -> float:
    """log Γ(a + n + more) / (Γ(a + n) b^more)"""
    if more == 0.0:
        return 0.0
    if dispersion == 0.0 or more == 1.0:
        return more * math.log(mean * (1.0 + count * dispersion))
    shape = 1.0 / dispersion + count
    return more * math.log(mean * dispersion) + math.lgamma(shape + more) - math.lgamma(shape)


@inner
def account_exposure(rates: Rates, account: int) -> float:
    return rates.base_exposure[account] + rates.presence[account] * (rates.now_clock - rates.since[account])


@inner
def arrive(rates: Rates, event: int) -> None:
    """Move the present to an event's time."""
    rates.now, rates.now_clock, rates.now_sequence = (
        rates.time[event],
        rates.clock[event],
        rates.sequence[event],
    )
    account = rates.account[event]
    rates.base_exposure[account] = account_exposure(rates, account)
    rates.since[account], rates.presence[account] = rates.now_clock, rates.presence_after[event]


@inner
def refresh(rates: Rates, pattern: int) -> None:
    """Bring a pattern's exposure up to the present. Excitation ends with its sequence."""
    if rates.stamp[pattern] == rates.now and rates.stamp_sequence[pattern] == rates.now_sequence:
        return
    lag = min(rates.now, rates.closes[rates.stamp_sequence[pattern]]) - rates.stamp[pattern]
    lives_on = rates.stamp_sequence[pattern] == rates.now_sequence
    for decay in range(len(rates.decays)):
        pending = rates.pending[pattern, decay]
        if pending != 0.0:
            left = pending * survives(rates.decays[decay] * lag) if abs(pending) > 1e-16 else 0.0
            rates.exposure[pattern, decay] += pending - left
            rates.pending[pattern, decay] = left * lives_on
    rates.stamp[pattern], rates.stamp_sequence[pattern] = rates.now, rates.now_sequence


@inner
def survives(e_folds: float) -> float:
    return math.exp(-e_folds) if e_folds < SPENT else 0.0


@inner
def base_intensity(rates: Rates, event: int) -> float:
    account = rates.account[event]
    exposure = account_exposure(rates, account)
    return rates.pace[event] * predictive_rate(
        rates.base_mean, rates.base_dispersion, rates.exogenous[account], exposure
    )


@inner
def weight_with_bundle(rates: Rates, pattern: int, decay: int) -> float:
    """The predictive kernel weight w_kj of a refreshed pattern, were the bundle to join it."""
    count = rates.triggered[pattern, decay] + rates.bundle_triggered[decay]
    exposure = rates.exposure[pattern, decay] + rates.bundle_exposure[decay]
    return predictive_rate(rates.weight_mean[decay], rates.weight_dispersion, count, exposure)


@inner
def count_cause(rates: Rates, event: int, pattern: int, sign: int) -> None:
    if rates.cause[event] == EXOGENOUS:
        rates.exogenous[rates.account[event]] += sign
    else:
        rates.triggered[pattern, rates.cause[event]] += sign


@inner
def survival_per_count(rates: Rates, event: int, pattern: int, cause: int) -> float:
    """How much `log_survival` changes when this cause counts one more event."""
    if cause == EXOGENOUS:
        return -math.log1p(
            rates.base_mean * rates.base_dispersion * account_exposure(rates, rates.account[event])
        )
    refresh(rates, pattern)
    return -math.log1p(rates.weight_mean[cause] * rates.weight_dispersion * rates.exposure[pattern, cause])


@inner
def empty_bundle(rates: Rates) -> None:
    for decay in range(len(rates.decays)):
        rates.bundle_triggered[decay] = rates.bundle_exposure[decay] = rates.bundle_pending[decay] = 0.0


@inner
def add_to_bundle(rates: Rates, event: int) -> None:
    lag = min(rates.now, rates.closes[rates.sequence[event]]) - rates.time[event]
    for decay in range(len(rates.decays)):
        left = survives(rates.decays[decay] * lag) if lag > 0.0 else 1.0
        rates.bundle_exposure[decay] += 1.0 - left
        rates.bundle_pending[decay] += left * (rates.sequence[event] == rates.now_sequence)
    if rates.cause[event] != EXOGENOUS:
        rates.bundle_triggered[rates.cause[event]] += 1.0


@inner
def shift_bundle(rates: Rates, pattern: int, sign: int) -> None:
    refresh(rates, pattern)
    for decay in range(len(rates.decays)):
        rates.triggered[pattern, decay] += sign * rates.bundle_triggered[decay]
        rates.exposure[pattern, decay] += sign * rates.bundle_exposure[decay]
        rates.pending[pattern, decay] += sign * rates.bundle_pending[decay]


@inner
def kernel_gain(rates: Rates, pattern: int) -> float:
    """How much the log joint's kernel terms change when the bundle joins a pattern."""
    refresh(rates, pattern)
    gain, dispersion = 0.0, rates.weight_dispersion
    for decay in range(len(rates.decays)):
        mean, count, exposure = (
            rates.weight_mean[decay],
            rates.triggered[pattern, decay],
            rates.exposure[pattern, decay],
        )
        more = rates.bundle_triggered[decay]
        gain += log_count(mean, dispersion, count, more) - log_survival(mean, dispersion, count, exposure)
        gain += log_survival(mean, dispersion, count + more, exposure + rates.bundle_exposure[decay])
    return gain


@compiled
def base_terms(rates: Rates, with_counts: bool) -> float:
    """The log joint's terms for all base rates: their survival, and if asked their counts."""
    total, mean, dispersion = 0.0, rates.base_mean, rates.base_dispersion
    for account, count in enumerate(rates.exogenous):
        total += log_survival(mean, dispersion, count, account_exposure(rates, account))
        if with_counts:
            total += log_count(mean, dispersion, 0.0, count)
    return total


@compiled
def kernel_terms(rates: Rates, patterns: np.ndarray, first: int, stop: int, with_counts: bool) -> float:
    """The same for these patterns' kernel weights, on the decays from `first` up to `stop`."""
    total, dispersion = 0.0, rates.weight_dispersion
    for pattern in patterns:
        refresh(rates, pattern)
        for decay in range(first, stop):
            mean, count = rates.weight_mean[decay], rates.triggered[pattern, decay]
            total += log_survival(mean, dispersion, count, rates.exposure[pattern, decay])
            if with_counts:
                total += log_count(mean, dispersion, 0.0, count)
    return total
