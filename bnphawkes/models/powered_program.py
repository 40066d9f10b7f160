"""The Pyro program of the powered Dirichlet-Hawkes process, whose rates do not integrate out.

It has the sites of `program.py` and, unless the model fixes them, these:

    base_rates  [account] after the hyperparameters
    weights_i   [decay] of the pattern that event i opens, before its mark; masked if it opens none
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pyro
import pyro.distributions as dist
import torch

from bnphawkes.models.history import History, PoweredHistory, compact
from bnphawkes.models.predictive import GammaRates, Past
from bnphawkes.models.program import Program
from bnphawkes.models.sites import Pasts, State
from bnphawkes.models.traces import TOLERANCE
from bnphawkes.priors.room import ROOT


class PoweredPast(Past):
    history: PoweredHistory

    def __post_init__(self) -> None:
        super().__post_init__()
        weights = np.pad(self.history.weights, ((1, self.n_nodes), (0, 0)))[: self.n_nodes]
        self.base_rates = GammaRates(math.inf, self.history.base_rates, self.base_rates.events)
        self.weights = GammaRates(math.inf, weights, self.weights.events)

    def _intensities(self, time: float) -> tuple[np.ndarray, np.ndarray]:
        """A pattern that has retired adds nothing."""
        base, excitation = super()._intensities(time)
        traces = self._by_pattern(self.scene.moment(self.event, time).kernel / self.stream.decays)
        return base, excitation * (traces.max(axis=1) >= TOLERANCE)[self.paths]

    def _choices(self) -> np.ndarray:
        """[pattern] λ_k^r, and μ^r at the root, in units of μ."""
        intensities = super().excitation().sum(axis=1) / self.base_rate()
        intensities[ROOT] = 1.0
        return intensities ** self.prior_settings[0] * (intensities > 0.0)

    def arrivals(self) -> np.ndarray:
        return self._choices() * self.places()

    def excitation(self) -> np.ndarray:
        """Given its pattern, an event's decay is in proportion to that decay's share of the intensity."""
        plain = super().excitation()
        return self._choices()[:, None] * plain / np.maximum(plain.sum(axis=1, keepdims=True), 1e-300)


class PoweredProgram(Program):
    past = PoweredPast

    def init(self, state: State) -> None:
        super().init(state)
        stream, values = self.stream, state["hyperparameters"]
        each = torch.ones(len(stream.exposure.first_presence), dtype=torch.float64)
        state["base_rates"] = self._rates("base_rates", "base_shape", values, values[..., 1:2] * each)
        state["weights"] = values.new_zeros(*values.shape[:-1], len(stream), len(stream.decays))

    def _rates(
        self, site: str, shape: str, values: torch.Tensor, mean: torch.Tensor, used: Any = True
    ) -> torch.Tensor:
        if self._is_fixed(shape):
            return mean
        concentration = values[..., [list(self.scene.laws).index(shape)]]
        return pyro.sample(site, dist.Gamma(concentration, concentration / mean).to_event(1).mask(used))

    def _is_fixed(self, shape: str) -> bool:
        return self.scene.laws[shape].centre == math.inf

    def explain(
        self, state: State, pasts: Pasts, event: int, exogenous: torch.Tensor, path: torch.Tensor
    ) -> None:
        values, first = state["hyperparameters"], list(self.scene.laws).index("weight_mean_0")
        mean = values[..., first : first + len(self.stream.decays)]
        drawn = self._rates(f"weights_{event}", "weight_shape", values, mean, exogenous == 1)
        opened = (torch.arange(1, len(self.stream) + 1) == path) & (exogenous[..., None] == 1)
        state["weights"] = torch.where(opened[..., None], drawn[..., None, :], state["weights"])
        super().explain(state, pasts, event, exogenous, path)

    def finished(self, history: Any) -> History:
        return replace(history, weights=history.weights[: history.path.max()])

    def sites(self, history: Any) -> dict[str, torch.Tensor]:
        values = super().sites(history)
        if not self._is_fixed("base_shape"):
            values["base_rates"] = torch.tensor(history.base_rates)
        if not self._is_fixed("weight_shape"):
            for event, weights in enumerate(history.weights[compact(history.pattern)]):
                values[f"weights_{event}"] = torch.tensor(weights)
        return values
