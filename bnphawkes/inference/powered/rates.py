"""The sampled rates beside their Gamma posteriors under the vanishing model, and moves of many at once."""

from typing import NamedTuple

import numpy as np
from scipy.special import digamma, gammaln

from bnphawkes.core.compiled import Generator
from bnphawkes.inference.forest import sort_by_channel
from bnphawkes.inference.powered.ledger import Ledger, lay_out, log_factor
from bnphawkes.inference.powered.moves import LEAST_RATE
from bnphawkes.inference.workspace import rate_terms
from bnphawkes.models.traces import TOLERANCE
from bnphawkes.priors.seating import EXOGENOUS


class Block(NamedTuple):
    """Some rows of an array of sampled rates, with their Gamma posteriors. A fixed rate has no dispersion."""

    array: np.ndarray
    rows: np.ndarray
    mean: np.ndarray | float
    dispersion: float
    events: np.ndarray
    exposure: np.ndarray

    @property
    def values(self) -> np.ndarray:
        return self.array[self.rows]

    @property
    def shape(self) -> np.ndarray:
        return 1.0 / self.dispersion + self.events

    @property
    def rate(self) -> np.ndarray:
        return 1.0 / (self.dispersion * self.mean) + self.exposure

    @property
    def spread(self) -> np.ndarray:
        """About the standard deviation of a rate's logarithm."""
        return np.sqrt(1.0 + self.shape) / self.shape

    def write(self, values: np.ndarray | float) -> None:
        self.array[self.rows] = np.maximum(values, LEAST_RATE)

    def draw(self, rng: Generator) -> None:
        self.write(rng.standard_gamma(self.shape) / self.rate if self.dispersion else self.mean)

    def log_density(self) -> float:
        if not self.dispersion:
            return 0.0
        values, shape, rate = self.values, self.shape, self.rate
        return float(np.sum(shape * np.log(rate * values) - rate * values - gammaln(shape) - np.log(values)))

    def follow(self, earlier: "Block") -> float:
        """Keep each rate as many deviations from its centre as it was. Returns the log Jacobian."""
        before, stretch = earlier.values, self.spread / earlier.spread
        deviation = np.log(before * earlier.rate) - digamma(earlier.shape)
        self.write(np.exp(np.minimum(digamma(self.shape) + deviation * stretch, 100.0)) / self.rate)
        return float(np.sum(np.log(stretch * self.values / before)))


def patterns_between(ledger: Ledger, first: int, stop: int) -> np.ndarray:
    """The patterns that these events opened."""
    space = ledger.space
    return space.room.path[first:stop, 0][space.rates.cause[first:stop] == EXOGENOUS]


def weights_of(ledger: Ledger, patterns: np.ndarray) -> Block:
    rates = ledger.space.rates
    rate_terms(ledger.space, False)  # brings the exposures up to the present
    statistics = rates.triggered[patterns], rates.exposure[patterns]
    return Block(ledger.weights, patterns, rates.weight_mean.copy(), rates.weight_dispersion, *statistics)


def base_rates_of(ledger: Ledger, accounts: np.ndarray) -> Block:
    rates = ledger.space.rates
    exposure = rates.base_exposure + rates.presence * (rates.now_clock - rates.since)
    statistics = rates.exogenous[accounts], exposure[accounts]
    return Block(ledger.base_rates, accounts, rates.base_mean, rates.base_dispersion, *statistics)


def all_weights(ledger: Ledger) -> Block:
    return weights_of(ledger, patterns_between(ledger, 0, ledger.space.n_events))


def all_base_rates(ledger: Ledger) -> Block:
    return base_rates_of(ledger, np.flatnonzero(ledger.base_rates))


def tally(ledger: Ledger, since: int = 0) -> float:
    """Bring the ledger in step with the workspace, for events from `since` on. Returns their log factor."""
    space, time = ledger.space, ledger.space.rates.time[: ledger.space.n_events]
    if since == len(time):
        return 0.0
    sort_by_channel(space, ledger.forest)
    lay_out(ledger)
    longest_silence = np.log(len(time) / TOLERANCE) / space.rates.decays.min()
    recent = np.searchsorted(time, time[since] - longest_silence)
    ledger.since = since
    return log_factor(ledger, np.unique(space.room.path[recent : len(time), 0]))


def by_account(ledger: Ledger, values: np.ndarray) -> np.ndarray:
    """[account] the sums of values that are given by place."""
    return np.bincount(ledger.space.rates.account[ledger.forest.by_channel], values, len(ledger.base_rates))


def move_base_rates(ledger: Ledger, rng: Generator) -> None:
    """A step of a random walk in the logarithm, for each account on its own, with the ledger tallied."""
    block, space, events = all_base_rates(ledger), ledger.space, ledger.forest.by_channel
    if not block.dispersion:
        return
    step, power, account = np.zeros(len(block.array)), space.power, space.rates.account[events]
    step[block.rows] = rng.uniform(-3.0, 3.0, len(block.rows)) / np.sqrt(block.shape)
    total, powered, shift = ledger.total[: len(events)], ledger.powered[: len(events)], step[account]
    new_total, new_powered = 1 + (total - 1) * np.exp(-shift), 1 + (powered - 1) * np.exp(-power * shift)
    own = (1.0 - power) * shift * (space.rates.cause[events] != EXOGENOUS)
    log_ratio = by_account(ledger, own + np.log(new_total / total * powered / new_powered))
    log_ratio[block.rows] += block.shape * step[block.rows] - block.rate * block.values * np.expm1(
        step[block.rows]
    )
    accepted = -rng.standard_exponential(len(step)) < log_ratio
    block.array[accepted] *= np.exp(step[accepted])
    np.copyto(total, new_total, where=accepted[account])
    np.copyto(powered, new_powered, where=accepted[account])


def effective_exogenous(ledger: Ledger) -> np.ndarray:
    """[account] the count under which the Gamma posterior has the true one's slope at the sampled base rate.

    Under a power, the patterns that an account opens are more or fewer than its base rate's events.
    """
    space, events = ledger.space, ledger.forest.by_channel
    total, powered = ledger.total[: len(events)], ledger.powered[: len(events)]
    opened = space.rates.cause[events] == EXOGENOUS
    return np.maximum(by_account(ledger, 1.0 / total + space.power * (opened - 1.0 / powered)), 0.0)
