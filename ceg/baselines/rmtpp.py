"""The recurrent marked temporal point process (Du et al.)."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from ceg.baselines.intensity import Intensity
from ceg.baselines.recurrent import Memory, Recurrent
from ceg.gaps import LOG_HAZARD_LIMIT, exprel


class RMTPP(Recurrent):
    """λ(τ) = exp(v · h + w τ + b). If w < 0, the next event may never come."""

    def build(self) -> None:
        super().build()
        self.level, self.slope = nn.Linear(self.hidden, 1), nn.Parameter(torch.tensor(0.0))

    def law(self, state: Memory) -> Intensity:
        return Gompertz(self.level(state.output)[:, 0], self.slope)


@dataclass(frozen=True)
class Gompertz(Intensity):
    level: Tensor
    slope: Tensor

    def log_rate(self, lag: Tensor) -> Tensor:
        return self.level + self._rise(lag)

    def integral(self, lag: Tensor) -> Tensor:
        return self.level.exp() * lag * exprel(self._rise(lag))

    def _rise(self, lag: Tensor) -> Tensor:
        """The limit keeps the loss finite, and is reached only after all chance of survival is gone."""
        return (self.slope * lag).clamp(max=LOG_HAZARD_LIMIT)
