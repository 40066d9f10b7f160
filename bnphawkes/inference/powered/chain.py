"""A chain of the powered process: the shared filter proposes, and sampled rates make it exact.

The filter raises predictive intensities to the power, so that it learns a new pattern's weights as it goes.
Before a particle is kept, its new rates are drawn from their Gamma posteriors, and its weight is multiplied
by the true density over the one that the filter used.
"""

from typing import Any

import numpy as np

from bnphawkes.inference.building import load_history
from bnphawkes.inference.chain import Chain
from bnphawkes.inference.forest import grow_forest
from bnphawkes.inference.moves import chunks
from bnphawkes.inference.particles import adopt, restart, weigh_particles
from bnphawkes.inference.powered.hyperparameters import PoweredHyperparameters
from bnphawkes.inference.powered.ledger import empty_ledger
from bnphawkes.inference.powered.moves import sweep_cascades, sweep_weights
from bnphawkes.inference.powered.rates import (
    Block,
    all_base_rates,
    all_weights,
    base_rates_of,
    effective_exogenous,
    move_base_rates,
    patterns_between,
    tally,
    weights_of,
)
from bnphawkes.inference.traces import rewind
from bnphawkes.models.history import History, PoweredHistory
from bnphawkes.priors.seating import EXOGENOUS

_BASE_STEPS = 3


class PoweredChain(Chain):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._lean()
        self.start_stretch()

    def _load(self, history: History) -> None:
        self.ledger = ledger = empty_ledger(self.space, self.forest)
        self.hyperparameters = PoweredHyperparameters(self.stream, ledger, history.hyperparameters)
        load_history(self.space, history)
        if isinstance(history, PoweredHistory):
            ledger.weights[1 : 1 + len(history.weights)] = history.weights
            ledger.base_rates[: len(history.base_rates)] = history.base_rates

    def _lean(self) -> None:
        """Have the filter's predictive base rates allow for the power."""
        tally(self.ledger)
        self.space.rates.exogenous[:] = effective_exogenous(self.ledger)

    def _count_exogenous(self) -> None:
        """Undo `_lean`."""
        rates, n = self.space.rates, self.n_events
        rates.exogenous[:] = np.bincount(
            rates.account[:n], rates.cause[:n] == EXOGENOUS, len(rates.exogenous)
        )

    def start_stretch(self) -> None:
        """Get ready to filter from the only particle, whose rates are all sampled."""
        self._first, self._accounts = self.n_events, np.flatnonzero(self.ledger.base_rates)
        self._drawn: list[list[tuple[Block, np.ndarray]]] = []  # [particle] the rates that it has added
        self._log_held, self.particles.tilt[0] = self._log_posterior_of_held(), 0.0
        restart(self.space, self.particles, self.log_evidence)

    def _log_posterior_of_held(self) -> float:
        """Of the rates that were sampled before this stretch, under the vanishing model as of now."""
        weights = weights_of(self.ledger, patterns_between(self.ledger, 0, self._first))
        return weights.log_density() + base_rates_of(self.ledger, self._accounts).log_density()

    def _sample_rates(self) -> None:
        """End the stretch: give each particle the rates that it lacks, and correct its weight."""
        ledger, particles, first, stop = self.ledger, self.particles, self._first, self.n_events
        newcomers = np.setdiff1d(self.space.rates.account[first:stop], self._accounts)
        for particle in range(len(self._drawn), particles.count):
            adopt(self.space, particles, particle)
            added = (
                weights_of(ledger, patterns_between(ledger, first, stop)),
                base_rates_of(ledger, newcomers),
            )
            for block in added:
                block.draw(self.rng)
            self._drawn.append([(block, block.values) for block in added])
            true = self._log_posterior_of_held() - self._log_held + tally(ledger, first)
            particles.static[particle] += true - particles.tilt[particle]

    def _take_up_rates(self, particle: int) -> None:
        for block, values in self._drawn[particle] if self._drawn else ():
            block.write(values)

    def collapse(self) -> None:
        self._sample_rates()
        self.log_evidence = weigh_particles(self.space, self.particles)
        shares = self.particles.share[: self.particles.count]
        kept = self.rng.choice(len(shares), p=shares / shares.sum())
        adopt(self.space, self.particles, kept)
        self._take_up_rates(kept)
        self.start_stretch()

    def draw_particles(self, n_draws: int) -> list[History]:
        self._sample_rates()
        return super().draw_particles(n_draws)

    def move(self, rounds: int = 1) -> None:
        self._count_exogenous()
        super().move(rounds)
        self._lean()
        self.start_stretch()

    def _move_once(self) -> None:
        space, ledger = self.space, self.ledger
        tally(ledger)
        grow_forest(space, self.forest, self.rng)
        rewind(space.traces)
        for first, stop in chunks(self.n_events, self.tick, counted=True):
            sweep_cascades(ledger, first, stop, self.rng)
        for first, stop in chunks(self.n_events if space.rates.weight_dispersion else 0, self.tick):
            sweep_weights(ledger, patterns_between(ledger, first, stop), self.rng)
        for _ in range(_BASE_STEPS):
            move_base_rates(ledger, self.rng)

    def log_joint(self) -> float:
        """With the sampled rates among the latent variables."""
        leaning = self.space.rates.exogenous.copy()
        self._count_exogenous()
        rates = all_weights(self.ledger).log_density() + all_base_rates(self.ledger).log_density()
        total = super().log_joint() + rates + tally(self.ledger)
        self.space.rates.exogenous[:] = leaning
        return total

    def history(self) -> PoweredHistory:
        self._take_up_rates(self.particles.live)
        plain, accounts = super().history(), len(self.stream.exposure.first_presence)
        weights, base_rates = (
            self.ledger.weights[np.unique(plain.path)],
            self.ledger.base_rates[:accounts].copy(),
        )
        return PoweredHistory(**vars(plain), weights=weights, base_rates=base_rates)
