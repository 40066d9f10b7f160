"""What the posteriors of both models read straight from their chains."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bnphawkes.core.laws import Law
from bnphawkes.posterior.summary import INTERVAL


class Sampled(ABC):
    runs: Any  # one for each chain, with its `draws`, their `log_joint`, and its `log_evidence`

    @property
    @abstractmethod
    def laws(self) -> dict[str, Law]:
        """The law of each of a draw's hyperparameters."""

    @property
    def draws(self) -> list[Any]:
        """Every chain's draws of the latent variables, with events in order of time."""
        return [draw for run in self.runs for draw in run.draws]

    @property
    def log_evidence(self) -> float:
        """The log of an unbiased estimate of the evidence, and so a stochastic lower bound on its log."""
        logs = [run.log_evidence for run in self.runs]
        return float(np.logaddexp.reduce(logs) - np.log(len(logs)))

    @cached_property
    def reference(self) -> Any:
        """The draw that the others are aligned to: the last of the chain that fits best."""
        return max(
            self.runs, key=lambda run: np.nan_to_num(run.log_joint.mean(), nan=run.log_evidence)
        ).draws[-1]

    @property
    def hyperparameters(self) -> pd.DataFrame:
        """The median and interval of each hyperparameter."""
        values = np.array([draw.hyperparameters for draw in self.draws])
        quantiles = np.quantile(values, (0.5, *INTERVAL), axis=0, method="nearest").T
        return pd.DataFrame(quantiles, list(self.laws), ["median", "low", "high"])
