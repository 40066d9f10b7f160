"""A quick model of the times alone, which tells users who come and go from users who burst.

It is a Hawkes process with one kernel for everybody and log-normal base rates. Users arrive at a steady
rate and each leaves at the rate `leaving`, which is 0 in a closed population. Arrivals and departures
are integrated out exactly, base rates by adaptive quadrature, and the rest is fitted by EM. The
likelihood allows for the users who were never seen.
"""

from typing import NamedTuple

import numpy as np

from bnphawkes.models.traces import log_traces

_NODES, _NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(7)
_LOG_NODE_WEIGHTS = (np.log(_NODE_WEIGHTS / _NODE_WEIGHTS.sum()) + _NODES**2 / 2)[:, None]
_NODES = _NODES[:, None]
_BUSY = 30.0  # exogenous events from which an account's rate is known without its prior
_TOLERANCE = 0.02  # nats
_MOST_STEPS = 60
_STEPS_IF_KNOWN = 8
_NARROWEST = 0.3  # spread of the log base rates


class Record(NamedTuple):
    """What the pilot reads of each event of a stream."""

    time: np.ndarray
    left: np.ndarray  # the time until its sequence ends
    account: np.ndarray
    channel: np.ndarray
    level: np.ndarray  # the cycle at its time


class Sample(NamedTuple):
    """All the events of some accounts, by account and then by time."""

    event: np.ndarray  # [event] its position in the stream
    first: np.ndarray  # [account] where its events begin
    size: np.ndarray  # [account]
    level: np.ndarray  # [event]
    kernel: np.ndarray  # [decay, event] the excitation that it meets, for each unit of weight
    kernel_exposure: np.ndarray  # [decay]


def take_sample(record: Record, decays: np.ndarray, event: np.ndarray) -> Sample:
    """`event` lists positions in order of account."""
    time, left, account, channel, level = (values[event] for values in record)
    first = np.flatnonzero(np.diff(account, prepend=-1))
    kernel = np.array([decay * np.exp(log_traces(time, channel, decay, 1.0)) for decay in decays])
    exposure = -np.expm1(-decays[:, None] * left).sum(axis=1)
    return Sample(event, first, np.diff(first, append=len(event)), level, kernel, exposure)


class Silence(NamedTuple):
    """A stretch with no events of an account, between one of its events and an end of the record."""

    log_likelihood: np.ndarray
    stayed: np.ndarray  # the probability that the account was there for all of it
    exposure: np.ndarray  # for how much of it the account is expected to have been there


def silence(length: np.ndarray, rate: np.ndarray, leaving: float) -> Silence:
    """Seen from the event, arriving before it is the mirror image of leaving after it."""
    hazard = rate + leaving
    folds = hazard * length
    if leaving == 0:
        return Silence(-folds, np.ones_like(folds), length + np.zeros_like(folds))
    throughout, left = np.exp(-folds), -np.expm1(-folds) * leaving / hazard
    either, exposure = left + throughout, (left + length * throughout * rate) / hazard
    return Silence(np.log(either), throughout / either, exposure / either)


class Population(NamedTuple):
    """What all accounts share."""

    leaving: float
    weights: np.ndarray  # [decay]
    centre: float  # of the log base rates
    spread: float


class Pilot(NamedTuple):
    """A fitted population, and posterior means for each account of the sample."""

    population: Population
    log_likelihood: float
    rate: np.ndarray
    exposure: np.ndarray
    lingering: np.ndarray  # the part of the exposure that follows its last event
    stayed: np.ndarray  # the probability that it is still there at the end
    luck: np.ndarray  # its rate as a share of what its count suggests, which being seen at all inflates


def fit_pilot(
    sample: Sample, clock: np.ndarray, end: float, leaving: float, known: Population | None = None
) -> Pilot:
    """Fit the sample on this base-rate clock. If the population is `known`, fit only the accounts."""
    opening, closing = clock[sample.event[sample.first]], clock[sample.event[sample.first + sample.size - 1]]
    span = closing - opening
    guess = span + (end - span) / (1.0 + leaving * end)
    middle, width = np.log(sample.size / 2 / guess), 1.0 / np.sqrt(sample.size)
    typical, n_decays = middle.mean(), len(sample.kernel)
    population = known or Population(leaving, np.full(n_decays, 0.5 / n_decays), typical, middle.std() + 1.0)
    previous = -np.inf
    for _ in range(_MOST_STEPS if known is None else _STEPS_IF_KNOWN):
        _, weights, centre, spread = population
        log_rate = middle + width * _NODES  # [node, account]
        rate = np.exp(log_rate)
        before, after = silence(opening, rate, leaving), silence(end - closing, rate, leaving)
        excitation = weights @ sample.kernel
        intensity = np.repeat(rate, sample.size, axis=1) * sample.level + excitation
        log_joint = (
            np.add.reduceat(np.log(intensity), sample.first, axis=1)
            + (before.log_likelihood - (rate + leaving) * span + after.log_likelihood)
            - np.log(_seen(rate, leaving, end))
            + (_LOG_NODE_WEIGHTS + np.log(width / spread) - ((log_rate - centre) / spread) ** 2 / 2)
        )
        posterior = np.exp(log_joint - log_joint.max(axis=0))
        log_likelihood = (log_joint.max(axis=0) + np.log(posterior.sum(axis=0))).sum()
        log_likelihood -= weights @ sample.kernel_exposure
        posterior /= posterior.sum(axis=0)

        per_intensity = (np.repeat(posterior, sample.size, axis=1) / intensity).sum(axis=0)
        exogenous = np.add.reduceat(1.0 - excitation * per_intensity, sample.first)
        exposures = before.exposure + span + after.exposure
        exposure, mean = (posterior * exposures).sum(axis=0), (posterior * log_rate).sum(axis=0)
        variance = (posterior * (log_rate - mean) ** 2).sum(axis=0)
        # A busy account's nodes are too close together to find its rate by their own weights.
        middle = np.where(exogenous > _BUSY, np.log(exogenous / exposure), mean)
        width = np.sqrt(np.maximum(variance, 1.0 / (exogenous + spread**-2)))
        if known is None:
            # One made-up account keeps a handful of real ones from claiming a spread of 0 or a rate of 0.
            centre = (mean.sum() + typical) / (len(mean) + 1)
            spread = np.sqrt((((mean - centre) ** 2 + variance).sum() + 1.0) / (len(mean) + 1))
            weights = weights * (sample.kernel @ per_intensity) / np.maximum(sample.kernel_exposure, 1e-300)
            population = Population(leaving, weights, centre, max(spread, _NARROWEST))
        if abs(log_likelihood - previous) < _TOLERANCE:
            break
        previous = log_likelihood
    by_node = rate, after.exposure, after.stayed, -rate / np.expm1(-rate * exposures)
    rate, lingering, stayed, apparent = ((posterior * values).sum(axis=0) for values in by_node)
    return Pilot(population, float(log_likelihood), rate, exposure, lingering, stayed, rate / apparent)


def _seen(rate: np.ndarray, leaving: float, end: float) -> np.ndarray:
    """How many accounts with this rate have an event, for each one that is present at a time."""
    acts_first = rate / (rate + leaving)
    return acts_first * (leaving * end - acts_first * np.expm1(-(rate + leaving) * end))
