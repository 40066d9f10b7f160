"""The default base rate: its cycle, the holes in the record, and when each user was there.

A constant base rate has to call each of these excitation. Holes and turnover are proposed by simple
rules, and kept only if the pilot model, which may use excitation instead, is clearly better with them.
"""

import itertools
import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bnphawkes.models.cycle import Clock
from bnphawkes.models.exposure import Exposure
from bnphawkes.models.pilot import Pilot, Record, fit_pilot, take_sample

LEAVING = (1.0, 4.0, 16.0)  # departures in the length of the record; a much shorter stay is a burst
ABSENCE = 0.02  # users who may be away for less of the record than this are taken to be there
RETURNS = 0.1  # how often a user who seems to have left comes back, in the length of the record
MARGIN = 2.0  # nats that each hole, and turnover, must gain beyond what they cost to describe
PILOT_EVENTS = 4000
_FEWEST_ACCOUNTS = 20  # in the pilot's sample, however busy they are
_NEIGHBOURS = 20  # the gaps that a hole is compared with
_BREAK = 8.0  # a tail of exponential gaps has a step this large about once in a thousand
_MOST_PROPOSALS = 3


class BaseRate(NamedTuple):
    exposure: Exposure
    leaving: float  # each user's rate of departure, on the exposure's clock
    lingering: np.ndarray  # [event] exposure that follows it, but that `exposure` counts before the first


def learn_base_rate(record: Record, decays: np.ndarray, cycle: Clock) -> BaseRate:
    time, _, account, _, level = record
    readings = np.append(cycle.read(time), cycle.readings[-1])
    proposals = [np.zeros(0, np.int64), *propose_holes(np.diff(readings, prepend=0.0))]
    by_account, size = np.argsort(account, kind="stable"), np.bincount(account)
    last = by_account[np.cumsum(size) - 1]
    first = by_account[np.cumsum(size) - size]
    absence = 1.0 - np.average(readings[last] - readings[first], weights=size) / readings[-1]
    turnovers = (0.0, *LEAVING) if len(size) > 1 and absence > ABSENCE else (0.0,)
    everyone = Exposure(readings[:-1], level, np.ones(len(time)), np.ones(len(size)), float(readings[-1]))
    if len(proposals) == len(turnovers) == 1:
        return BaseRate(everyone, 0.0, np.zeros(len(time)))

    sample = take_sample(record, decays, by_account[_some_accounts(size)[account[by_account]]])
    fits = []
    for holes, turnover in itertools.product(proposals, turnovers):
        clock = _skip(readings, holes)
        pilot = fit_pilot(sample, clock, clock[-1], turnover / clock[-1])
        # Holes are found from every account, so the sample pays only its share of their cost.
        cost = _cost_of_holes(len(holes), len(time), clock[-1] / readings[-1]) * len(sample.event) / len(time)
        fits.append((pilot.log_likelihood - cost - MARGIN * (turnover > 0), clock, pilot))
    _, clock, pilot = max(fits, key=lambda fit: fit[0])

    everyone, population = replace(everyone, clock=clock[:-1], end=float(clock[-1])), pilot.population
    if len(turnovers) == 1:
        return BaseRate(everyone, 0.0, np.zeros(len(time)))
    if len(sample.event) < len(time):
        sample = take_sample(record, decays, by_account)
        pilot = fit_pilot(sample, clock, everyone.end, population.leaving, population)
    return _with_presence(everyone, pilot, account, first, last)


def propose_holes(gaps: np.ndarray) -> list[np.ndarray]:
    """Sets of the longest gaps that stand apart from all the rest.

    The lulls of a Hawkes process have an exponential tail, so the k-th step down through them, times k,
    is exponential too. A hole is a step far larger than those that follow it.
    """
    order = np.argsort(-gaps, kind="stable")
    longest, rank = gaps[order], np.arange(1, len(gaps))
    steps = rank * -np.diff(longest)
    count = rank[: max(len(gaps) - _NEIGHBOURS - 1, 0)]
    running = np.cumsum(steps)
    usual_step = (running[count - 1 + _NEIGHBOURS] - running[count - 1]) / _NEIGHBOURS
    usual_gap = np.cumsum(longest[::-1])[::-1][count] / (len(gaps) - count)
    surprise = steps[count - 1] / np.maximum(usual_step, 1e-12 * longest[0]) - np.log(count)
    stands_apart = (
        (surprise > _BREAK) & (longest[count - 1] > math.log(len(gaps)) * usual_gap) & (usual_gap > 0)
    )
    best = count[stands_apart][np.argsort(-surprise[stands_apart])[:_MOST_PROPOSALS]]
    return [np.sort(order[:k]) for k in best]


def _skip(readings: np.ndarray, holes: np.ndarray) -> np.ndarray:
    """The clock with each hole cut down to an ordinary gap at either side."""
    if len(holes) == 0:
        return readings
    gaps = np.diff(readings, prepend=0.0)
    gaps[holes] = 2.0 * np.delete(gaps, holes).mean()
    return np.cumsum(gaps)


def _cost_of_holes(count: int, n_events: int, watched: float) -> float:
    """Nats to say where each hole ends, to within a gap. Calling a lull a hole cannot gain more than that."""
    return count * (math.log(n_events / (watched * max(count, 1))) + MARGIN)


def _some_accounts(size: np.ndarray) -> np.ndarray:
    """[account] whether it is in the pilot's sample: a fixed shuffle of them, as far as is needed."""
    order = np.random.default_rng(0).permutation(len(size))
    chosen = np.zeros(len(size), bool)
    chosen[order[: max(np.searchsorted(np.cumsum(size[order]), PILOT_EVENTS) + 1, _FEWEST_ACCOUNTS)]] = True
    return chosen


def _with_presence(
    everyone: Exposure, pilot: Pilot, account: np.ndarray, first: np.ndarray, last: np.ndarray
) -> BaseRate:
    """Presences that add up to the pilot's exposures.

    After an account's last event its presence is what later data should start from. Only the total
    matters to the fit, so whatever is then missing goes before the first event.
    """
    opening, closing, end = everyone.clock[first], everyone.clock[last], everyone.end
    presence, lingering = pilot.luck[account], np.zeros(len(account))
    presence[last] *= np.maximum(pilot.stayed, RETURNS / (RETURNS + pilot.rate * end))
    at_end = presence[last] * (end - closing)
    lingering[last] = np.maximum(pilot.luck * pilot.lingering - at_end, 0.0)
    missing = np.maximum(pilot.exposure - pilot.luck * (closing - opening) - at_end, 0.0)
    first_presence = np.divide(missing, opening, out=np.ones(len(opening)), where=opening > 1e-9 * end)
    leaving = (1.0 - pilot.stayed).sum() / pilot.exposure.sum() if pilot.population.leaving else 0.0
    return BaseRate(replace(everyone, presence=presence, first_presence=first_presence), leaving, lingering)
