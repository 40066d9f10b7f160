"""The paper's ETAS (Appendix F): a Hawkes process whose offspring diffuse from their parent."""

import math

import torch
from torch import Tensor, nn

from bnphawkes.core import Events, InputError
from ceg.baselines.hawkes import Hawkes
from ceg.baselines.places import Places, floored
from ceg.baselines.triggering import Parents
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
        centre, scale = self._normal(parents.place, lag)
        terms = ((value[:, None] - centre) / scale).square() / 2 + (math.sqrt(2 * math.pi) * scale).log()
        return -terms.sum(-1, keepdim=True)

    def draw_offspring(self, place: Tensor, traits: Tensor, lag: Tensor, component: int) -> Tensor:
        return torch.normal(*self._normal(place, lag))

    def _normal(self, place: Tensor, lag: Tensor) -> tuple[Tensor, Tensor]:
        scale = floored(self.log_spread + (lag[..., None] + 1e-12).log() / 2)
        return place + DRIFT * self.log_spread.exp() * self.drift, scale


def require_places(events: Events) -> None:
    if events.features is None or events.features.ndim > 2:
        raise InputError("ETAS needs places; read the events with features=, such as x and y")
