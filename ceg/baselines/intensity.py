"""The intensity between one event and the next, with its integral and a bound for thinning."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

NODES, WEIGHTS = np.polynomial.legendre.leggauss(48)
TRAINING_NODES = 3
FINEST = 1e-3  # In mean gaps. Nodes are even in the lag below this, and in its logarithm above.


class Intensity:
    """λ at N slots. Each method takes lags [N] after the slots' latest events, in mean gaps."""

    def log_rate(self, lag: Tensor) -> Tensor:
        """log λ(lag)"""
        raise NotImplementedError

    def integral(self, lag: Tensor) -> Tensor:
        """∫ λ from 0 to `lag`."""
        raise NotImplementedError

    def ceiling(self, early: Tensor, late: Tensor) -> Tensor:
        """A rate that λ stays under between two lags. This one holds if λ only rises, or only falls."""
        return torch.maximum(self.log_rate(early), self.log_rate(late)).exp()

    def evaluate(self, lag: Tensor) -> tuple[Tensor, Tensor]:
        """`log_rate` and `integral`."""
        return self.log_rate(lag), self.integral(lag)


class Numerical(Intensity):
    """An intensity whose integral has no closed form. A subclass gives `rate`, and holds its `model`."""

    model: Any  # Its `training` says which rule to use.

    def rate(self, lag: Tensor) -> Tensor:
        """λ(lag)"""
        raise NotImplementedError

    def log_rate(self, lag: Tensor) -> Tensor:
        return self.rate(lag).log()

    def integral(self, lag: Tensor) -> Tensor:
        return self.evaluate(lag)[1]

    def evaluate(self, lag: Tensor) -> tuple[Tensor, Tensor]:
        """By Gauss-Legendre. Training draws a few nodes afresh, so it cannot dodge them."""
        if self.model.training:
            strata = torch.arange(TRAINING_NODES, device=lag.device)[:, None]
            nodes = (strata + torch.rand(TRAINING_NODES, len(lag), device=lag.device)) / TRAINING_NODES
            weights = lag.new_tensor(1.0 / TRAINING_NODES)
        else:
            nodes, weights = lag.new_tensor((NODES[:, None] + 1) / 2), lag.new_tensor(WEIGHTS[:, None] / 2)
        length, last = (lag / FINEST).log1p(), self.rate(lag)
        inner = FINEST * (nodes * length).expm1()
        # Only the difference from the last rate is estimated, which takes out most of the noise.
        differences = torch.stack(list(map(self.rate, inner))) - last
        return last.log(), last * lag + length * (weights * (inner + FINEST) * differences).sum(0)


def softened(level: Tensor, log_softness: Tensor) -> Tensor:
    """s softplus(level / s)"""
    softness = log_softness.exp()
    return softness * nn.functional.softplus((level / softness).clamp(min=-30.0))
