"""The fully neural network model (Omi et al.): a network gives the cumulative hazard."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from ceg.baselines.intensity import Intensity
from ceg.baselines.recurrent import Memory, Recurrent


class FullyNN(Recurrent):
    """Λ(τ) = Z(τ, h) - Z(0, h) + μ τ, where Z rises with τ because its weights are positive.

    The last two terms make the gap's density integrate to one, which the original's does not.
    """

    def build(self) -> None:
        super().build()
        self.history, self.second = nn.Linear(self.hidden, self.hidden), nn.Linear(self.hidden, self.hidden)
        self.of_lag = nn.Parameter(torch.rand(self.timing.gap_width, self.hidden) / 2)
        self.last, self.log_base = nn.Linear(self.hidden, 1), nn.Parameter(torch.tensor(-2.0))
        with torch.no_grad():  # Units must not all saturate at the same lag.
            self.history.bias.uniform_(-2.0, 2.0)
            self.second.bias.uniform_(-2.0, 1.0)
            self.second.weight /= 2

    def law(self, state: Memory) -> Intensity:
        return Monotone(self, self.history(state.output))


@dataclass(frozen=True)
class Monotone(Intensity):
    model: FullyNN
    history: Tensor

    def log_rate(self, lag: Tensor) -> Tensor:
        return self._slope(lag, *self._layers(lag)).log()

    def integral(self, lag: Tensor) -> Tensor:
        start, end = (softplus(self._layers(x)[-1]) for x in (0.0 * lag, lag))
        return end - start + self.model.log_base.exp() * lag

    def ceiling(self, early: Tensor, late: Tensor) -> Tensor:
        """Every unit rises with the lag, and tanh is steepest at the point of its range nearest to zero."""
        low, high = self._layers(early), self._layers(late)
        first, second = (high[k].clamp(max=0.0) + low[k].clamp(min=0.0) for k in range(2))
        return self._slope(early, first, second, high[2])

    def _layers(self, lag: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """What each layer's activation is given."""
        model = self.model
        first = self.history + model.timing.of_gap(lag) @ model.of_lag.abs()
        second = first.tanh() @ model.second.weight.abs().T + model.second.bias
        return first, second, second.tanh() @ model.last.weight.abs()[0] + model.last.bias

    def _slope(self, lag: Tensor, first: Tensor, second: Tensor, last: Tensor) -> Tensor:
        """dΛ/dτ by the chain rule, starting from the derivative of `Timing.of_gap`."""
        model, facts = self.model, self.model.timing.facts
        inputs = torch.stack([1.0 / ((lag + facts["floor"]) * facts["gap_spread"]), 2.0 / (1.0 + lag)], -1)
        slope = (inputs @ model.of_lag.abs() * _tanh_slope(first)) @ model.second.weight.abs().T
        slope = (slope * _tanh_slope(second)) @ model.last.weight.abs()[0]
        return slope * last.sigmoid() + model.log_base.exp()


def _tanh_slope(x: Tensor) -> Tensor:
    return x.clamp(-15.0, 15.0).cosh() ** -2
