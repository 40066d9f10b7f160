"""The hyperparameters that the sampled rates, or the ledger's factor, depend on."""

import math

import numpy as np

from bnphawkes.core.laws import Fixed
from bnphawkes.inference.hyperparameters import Hyperparameters
from bnphawkes.inference.powered.ledger import Ledger, log_factor
from bnphawkes.inference.powered.rates import Block, all_base_rates, all_weights, patterns_between, tally
from bnphawkes.models.stream import Stream

_BASE_SITES = 2
_EVENTS_TRIED = 20_000  # each try is a pass over the stream, so there are about this many over its length
_FEWEST_TRIES, _MOST_TRIES = 4, 24


class PoweredHyperparameters(Hyperparameters):
    """The rates' settings and then the power come first. They take Metropolis steps, and the rest slices.

    Thousands of sampled rates would pin their prior down, so each step takes them along.
    """

    def __init__(self, stream: Stream, ledger: Ledger, values: np.ndarray) -> None:
        super().__init__(stream, ledger.space, values)
        self.ledger, self.power_site = ledger, len(stream.rate_laws)
        self._write(self.power_site, self.values[self.power_site])

    def _sliced(self) -> list[int]:
        return [index for index in super()._sliced() if index > self.power_site]

    def update(self, rng: np.random.Generator) -> None:
        free = [index for index in range(self.power_site + 1) if not isinstance(self.laws[index], Fixed)]
        if free:
            factor = tally(self.ledger)
            tries = min(max(_EVENTS_TRIED // self.space.n_events, _FEWEST_TRIES), _MOST_TRIES, 3 * len(free))
            always = [self.power_site] * (self.power_site in free)
            for index in [*np.resize(rng.permutation(free), tries), *always]:
                factor = self._step(index, factor, rng)
        super().update(rng)

    def _write(self, index: int, value: float) -> None:
        self.values[index] = value
        self.sites[index].write(value)
        self.space.power = self.values[self.power_site]

    def _block(self, index: int) -> Block | None:
        if index == self.power_site:
            return None
        return (all_base_rates if index < _BASE_SITES else all_weights)(self.ledger)

    def _log_height(self, index: int, block: Block | None) -> float:
        """The log density of the value's logarithm, but for the ledger's factor."""
        own = self.laws[index].log_density(self.values[index]) + math.log(self.values[index])
        return own + (self.sites[index].terms() + block.log_density() if block else 0.0)

    def _witnesses(self, index: int, block: Block | None) -> int:
        """About how many things inform a value, which sets the size of its steps."""
        if block is None:
            return self.space.n_events
        decay = index - _BASE_SITES - 1
        return int(np.count_nonzero(block.events if decay < 0 else block.events[:, decay]))

    def _step(self, index: int, factor: float, rng: np.random.Generator) -> float:
        """Try a new value. Takes and returns the log of the ledger's factor."""
        value, before = self.values[index], self._block(index)
        rates, log_ratio = before.values if before else 0.0, -self._log_height(index, before) - factor
        scale = min(2.0 * 4.0 ** rng.random() / math.sqrt(1 + self._witnesses(index, before)), 1.5)
        self._write(index, value * math.exp(scale * rng.standard_normal()))
        after = self._block(index)
        log_ratio += after.follow(before) if after and before else 0.0
        tried = log_factor(self.ledger, patterns_between(self.ledger, 0, self.space.n_events))
        if -rng.standard_exponential() < log_ratio + self._log_height(index, after) + tried:
            return tried
        self._write(index, value)
        if before:
            before.write(rates)
        return factor
