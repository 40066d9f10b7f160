"""Laws of the wait until the next event.

The generator's own has a log hazard that is linear between fixed knots and constant after the last.
Its integral and the inverse of that are closed forms, so density, survival and draws are all exact.
"""

from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import numpy as np
import torch
from pyro.distributions import TorchDistribution, constraints
from torch import Tensor
from torch.nn.functional import logsigmoid

TAIL = 1e12  # The width of the piece after the last knot, in mean gaps
LOG_HAZARD_LIMIT = 35.0  # With TAIL, this keeps every product within float32.


class GapLaw(Protocol):
    """The wait at each of N slots."""

    def evaluate(self, lag: Tensor) -> tuple[Tensor, Tensor]:
        """log λ(lag) and Λ(lag) = ∫ λ from 0 to lag, for lags shaped [N]."""
        ...


def log_wait(law: GapLaw, lag: Tensor, happened: Tensor | bool) -> Tensor:
    """The log density of an event at `lag` where one `happened`, and elsewhere the log survival."""
    log_hazard, cumulative = law.evaluate(lag)
    return log_hazard * happened - cumulative


def place_knots(gaps: np.ndarray, longest: float, count: int) -> np.ndarray:
    """Knots from 0 to `longest`, spaced half by the gaps' quantiles and half by their logarithm."""
    levels = np.linspace(0.01, 1.0, 200)
    logs = np.append(np.log(np.quantile(gaps, levels)), np.log(longest))
    logs += np.linspace(0.0, 0.1, len(logs))  # Keeps the knots apart even if all gaps are equal.
    progress = np.append(levels, 1.0) + (logs - logs[0]) / (logs[-1] - logs[0])
    return np.append(0.0, np.exp(np.interp(np.linspace(progress[0], 2.0, count - 1), progress, logs)))


def exprel(x: Tensor) -> Tensor:
    """(exp(x) - 1) / x, with a true gradient at 0."""
    small = x.abs() < 1e-3
    safe = x.masked_fill(small, 1.0)
    return torch.where(small, 1.0 + x / 2.0, safe.expm1() / safe)


class PiecewiseHazard(TorchDistribution):
    """`log_hazard` [..., K + 1] holds the values at `knots` [K + 1], of which the first is 0.

    Where `happened` is false the wait was cut short, and `log_prob` is the log of its survival.
    """

    arg_constraints: ClassVar[dict[str, Any]] = {}  # type: ignore[misc]
    support = constraints.nonnegative

    def __init__(self, log_hazard: Tensor, knots: Tensor, happened: Tensor | bool = True) -> None:
        self.log_hazard, self.knots, self.happened = log_hazard, knots, happened
        super().__init__(log_hazard.shape[:-1], validate_args=False)

    def evaluate(self, lag: Tensor) -> tuple[Tensor, Tensor]:
        widths = self.knots.diff()
        spent = torch.minimum((lag[..., None] - self.knots[:-1]).clamp(min=0.0), widths)
        rise = self.log_hazard.diff() * (spent / widths)
        cumulative = (self.log_hazard[..., :-1].exp() * spent * exprel(rise)).sum(-1)
        return self.log_hazard[..., 0] + rise.sum(-1), cumulative

    def log_prob(self, value: Tensor) -> Tensor:
        return log_wait(self, value, self.happened)

    def invert(self, cumulative: Tensor) -> Tensor:
        """The lag at which Λ reaches `cumulative`."""
        widths, rise = self.knots.diff(), self.log_hazard.diff()
        rise = rise.masked_fill(rise.abs() < 1e-6, 1e-6)
        scale = self.log_hazard[..., :-1].exp() * widths / rise
        before = torch.constant_pad_nd((scale * rise.expm1()).cumsum(-1), (1, -1))
        left = (cumulative[..., None] - before).clamp(min=0.0)
        return ((left / scale).clamp(min=-1.0).log1p() / rise).clamp(max=1.0) @ widths

    def sample(self, sample_shape: Any = ()) -> Tensor:
        shape = self._extended_shape(sample_shape)
        return self.invert(self.log_hazard.new_empty(shape).exponential_()).detach()


@dataclass(frozen=True)
class Mixture:
    """The equal mixture of the laws along the first axis of `parts`."""

    parts: GapLaw

    def evaluate(self, lag: Tensor) -> tuple[Tensor, Tensor]:
        log_hazard, cumulative = (column.double() for column in self.parts.evaluate(lag))
        surviving = (-cumulative).log_softmax(0)
        return (surviving + log_hazard).logsumexp(0), np.log(len(cumulative)) - (-cumulative).logsumexp(0)


@dataclass(frozen=True)
class MayEnd:
    """The wait follows `going_on`, unless the sequence has ended, which has the log odds `logit` [N]."""

    going_on: GapLaw
    logit: Tensor

    def evaluate(self, lag: Tensor) -> tuple[Tensor, Tensor]:
        """Survival is p + (1 - p) exp(-Λ), so a quiet adds Λ to the log odds of an ending."""
        log_hazard, cumulative = (column.double() for column in self.going_on.evaluate(lag))
        logit = self.logit.double()
        log_survival = torch.logaddexp(logsigmoid(logit), logsigmoid(-logit) - cumulative)
        return log_hazard + logsigmoid(-logit - cumulative), -log_survival
