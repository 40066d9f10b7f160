"""Places whose background is a kernel estimate, with an optional magnitude that is independent of them."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from bnphawkes.core import Events
from bnphawkes.core.arguments import as_choice
from ceg.baselines.places import Places
from ceg.marks.background import Background, learn_background
from ceg.marks.mixture import draw_from_kernels
from ceg.marks.points import SMALLEST_SCALE


class Epicentres(Places):
    """A value is the place, the magnitude if there is one, and the place's density under each estimate.

    The estimates are the generator's own. Magnitudes are exponential above the smallest (Gutenberg-Richter).
    """

    def __init__(self, magnitude: str | None = None) -> None:
        super().__init__()
        self.magnitude = magnitude

    def learn(self, events: Events) -> dict[str, Any]:
        names = list(events.feature_names)
        if self.magnitude is not None:
            as_choice(self.magnitude, "magnitude", names)
        self.facts = super().learn(events) | {
            "order": np.argsort([n == self.magnitude for n in names], kind="stable")
        }
        places = self._ordered(events)[:, : len(names) - (self.magnitude is not None)]
        return self.facts | learn_background(places, events)

    def encode(self, events: Events, training: bool) -> np.ndarray:
        points, background = self._ordered(events), Background(self.facts)
        usual = background(points[:, : background.centres.shape[1]], events if training else None)
        return torch.cat([points, usual], 1).numpy()

    def restore(self, values: np.ndarray) -> dict[str, Any]:
        return super().restore(values[:, np.argsort(self.facts["order"])])

    def build(self, features: int, latent: int) -> None:
        super().build(features, latent)
        self.background, self.logits = Background(self.facts), nn.Parameter(torch.zeros(Background.size))
        self.width = self.background.centres.shape[1]
        # Standardised magnitudes have mean 0, so this is also their mean excess over the smallest.
        self.excess = max(-float(self.limits[0, self.facts["order"][-1]]), SMALLEST_SCALE)

    def magnitudes(self, value: Tensor) -> Tensor:
        """[..., 1] in standard units, or [..., 0]."""
        return value[..., self.width : -Background.size]

    def log_magnitude(self, value: Tensor) -> Tensor:
        """[N], in standard units. The chance of a new smallest magnitude lies below the edge."""
        above, margin = self.magnitudes(value) / self.excess + 1.0, self.facts["margin"]
        shape = -above.clamp(min=0.0) - 2.0 * (-above.clamp(max=0.0) / margin).log1p()
        return (shape - math.log(self.excess * (1.0 + margin))).sum(-1)

    def log_background(self, value: Tensor) -> Tensor:
        usual = (self.logits.log_softmax(0) + value[:, -Background.size :]).logsumexp(-1)
        return usual + self.log_magnitude(value)

    def draw_background(self, count: int) -> Tensor:
        logits = self.logits.expand(count, -1)
        return self.completed(draw_from_kernels(logits, [self.background.kernels(count)]))

    def completed(self, place: Tensor) -> Tensor:
        """Generated values: these places, fresh magnitudes, and no estimates."""
        excess = place.new_empty(len(place), int(self.magnitude is not None)).exponential_()
        magnitude = self.excess * (excess - 1.0)
        return torch.constant_pad_nd(torch.cat([place, magnitude], -1), (0, Background.size), torch.nan)

    def _ordered(self, events: Events) -> Tensor:
        return torch.tensor(super().encode(events, False)[:, self.facts["order"]]).float()
