"""Intensities that are a softplus of something, and so have no integral in closed form."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

NODES, WEIGHTS = np.polynomial.legendre.leggauss(48)
TRAINING_NODES = 3
FINEST = 1e-3  # In mean gaps. Nodes are even in the lag below this, and in its logarithm above.


def softened(level: Tensor, log_softness: Tensor) -> Tensor:
    """s softplus(level / s)"""
    softness = log_softness.exp()
    return softness * torch.nn.functional.softplus((level / softness).clamp(min=-30.0))


def quadrature(rate: Callable[[Tensor], Tensor], lag: Tensor, training: bool) -> Tensor:
    """∫ rate from 0 to lag, by Gauss-Legendre. Training draws a few nodes afresh, so it cannot dodge them."""
    if training:
        strata = torch.arange(TRAINING_NODES, device=lag.device)[:, None]
        nodes = (strata + torch.rand(TRAINING_NODES, len(lag), device=lag.device)) / TRAINING_NODES
        weights = lag.new_tensor(1.0 / TRAINING_NODES)
    else:
        nodes, weights = lag.new_tensor((NODES[:, None] + 1) / 2), lag.new_tensor(WEIGHTS[:, None] / 2)
    length, last = (lag / FINEST).log1p(), rate(lag)
    inner = FINEST * (nodes * length).expm1()
    # Only the difference from the last rate is estimated, which takes out most of the noise.
    return last * lag + length * (
        weights * (inner + FINEST) * (torch.stack(list(map(rate, inner))) - last)
    ).sum(0)
