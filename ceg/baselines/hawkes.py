"""The plain Hawkes process."""

import torch
from torch import Tensor, nn

from bnphawkes.core import Events
from bnphawkes.core.kernels import Exponential
from ceg.baselines.triggering import Traits, Triggering
from ceg.marks import Mark


class Hawkes(Triggering):
    """λ(t) = μ + Σ_i w β exp(-β (t - t_i)), of time alone."""

    def choose_marks(self, events: Events) -> list[Mark]:
        return []

    def build(self) -> None:
        super().build()
        self.log_weight = nn.Parameter(torch.tensor(0.5).log())
        self.log_decay = nn.Parameter(torch.tensor(0.0))

    @property
    def base_rate(self) -> float:
        """μ, in the data's units."""
        return self.log_base.exp().item() / self.unit

    @property
    def kernel(self) -> Exponential:
        """The fitted kernel, in the data's units."""
        return Exponential(self.log_decay.exp().item() / self.unit, self.log_weight.exp().item())

    def rates(self, traits: Traits, lag: Tensor) -> Tensor:
        return (self.log_weight + self.log_decay + self._exponent(lag)).exp()

    def mass(self, traits: Traits, lag: Tensor) -> Tensor:
        return self.log_weight.exp() * (1.0 - self._exponent(lag).exp())

    def _exponent(self, lag: Tensor) -> Tensor:
        return (-self.log_decay.exp() * lag).clamp(min=-50.0)  # Subnormal numbers are very slow.
