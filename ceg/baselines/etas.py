"""The paper's ETAS (Appendix F): a Hawkes process whose offspring diffuse from their parent."""

import math

import torch
from torch import Tensor, nn

from bnphawkes.core import Events
from ceg.baselines.hawkes import Hawkes
from ceg.baselines.places import Places, floored, require_places
from ceg.baselines.triggering import Parents, Traits
from ceg.marks import Mark

DRIFT = 0.02  # Kernels at short lags are narrow, so Adam must move their centre in small steps.


class ETAS(Hawkes):
    """An offspring at the lag τ falls at Normal(s_i + a, Σ τ), with Σ diagonal. The background is uniform."""

    def choose_marks(self, events: Events) -> list[Mark]:
        require_places(events)
        return [Places()]

    def build(self) -> None:
        super().build()
        self.log_spread = nn.Parameter(torch.full((self.places.width,), -2.0))
        self.drift = nn.Parameter(torch.zeros(self.places.width))

    def log_offspring(self, value: Tensor, parents: Parents, lag: Tensor) -> Tensor:
        root = (lag + 1e-12).sqrt()
        offsets = (value[:, None] - self._shift() - parents.place).unbind(-1)
        scales = [floored(spread * root) for spread in self.log_spread.exp()]
        terms = ((x / scale).square() / 2 + scale.log() for x, scale in zip(offsets, scales, strict=True))
        return -sum(terms, lag.new_tensor(len(scales) * math.log(2 * math.pi) / 2))

    def draw_offspring(self, place: Tensor, traits: Traits, lag: Tensor) -> Tensor:
        scale = floored(self.log_spread.exp() * (lag[:, None] + 1e-12).sqrt())
        return torch.normal(place + self._shift(), scale)

    def _shift(self) -> Tensor:
        return DRIFT * self.log_spread.exp() * self.drift
