"""Places whose background is a kernel estimate, with an optional magnitude that is independent of them."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from bnphawkes.core import Events
from bnphawkes.core.arguments import as_choice
from ceg.baselines.places import Places
from ceg.marks.kernels import NEIGHBOURS, Background, KernelMixture
from ceg.marks.vectors import MOST_CENTRES, SMALLEST_SCALE, blocks_of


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
        points = self._ordered(events)
        complete = np.flatnonzero(~points.isnan().any(-1).numpy())
        kept = complete[:: math.ceil(len(complete) / MOST_CENTRES)]
        centres = points[kept, : len(names) - (self.magnitude is not None)]
        return self.facts | {
            "centres": centres.numpy(),
            "log_scales": Background.bandwidths(centres, SMALLEST_SCALE).numpy(),
            "blocks": blocks_of(events)[kept],
        }

    def encode(self, events: Events, training: bool) -> np.ndarray:
        points, background = self._ordered(events), self._estimates()
        blocks = (torch.tensor(blocks_of(events)), torch.tensor(self.facts["blocks"])) if training else None
        return torch.cat([points, background(points[:, : background.centres.shape[1]], blocks)], 1).numpy()

    def restore(self, values: np.ndarray) -> dict[str, Any]:
        return super().restore(values[:, np.argsort(self.facts["order"])])

    def build(self, features: int, latent: int) -> None:
        super().build(features, latent)
        self.background, self.logits = self._estimates(), nn.Parameter(torch.zeros(len(NEIGHBOURS)))
        self.width = self.background.centres.shape[1]
        # Standardised magnitudes have mean 0, so this is also their mean excess over the smallest.
        self.excess = max(-float(self.facts["low"][self.facts["order"][-1]]), SMALLEST_SCALE)

    def magnitudes(self, value: Tensor) -> Tensor:
        """[..., 1] in standard units, or [..., 0]."""
        return value[..., self.width : -len(NEIGHBOURS)]

    def log_magnitude(self, value: Tensor) -> Tensor:
        """[N], in standard units. The chance of a new smallest magnitude lies below the edge."""
        above, margin = self.magnitudes(value) / self.excess + 1.0, self.facts["margin"]
        shape = -above.clamp(min=0.0) - 2.0 * (-above.clamp(max=0.0) / margin).log1p()
        return (shape - math.log(self.excess * (1.0 + margin))).sum(-1)

    def log_background(self, value: Tensor) -> Tensor:
        usual = (self.logits.log_softmax(0) + value[:, -len(NEIGHBOURS) :]).logsumexp(-1)
        return usual + self.log_magnitude(value)

    def draw_background(self) -> Tensor:
        logits = torch.constant_pad_nd(self.logits[None], (1, 0), -torch.inf)
        unused = logits.new_zeros(1, 1, self.width)
        return self.completed(
            KernelMixture(logits, unused, unused, self.background, 0.0).sample()[:, : self.width]
        )

    def completed(self, place: Tensor) -> Tensor:
        """A generated value: this place, a fresh magnitude, and no estimates."""
        magnitude = self.excess * (place.new_empty(1, int(self.magnitude is not None)).exponential_() - 1.0)
        return torch.constant_pad_nd(torch.cat([place, magnitude], -1), (0, len(NEIGHBOURS)), torch.nan)

    def _ordered(self, events: Events) -> Tensor:
        return torch.tensor(super().encode(events, False)[:, self.facts["order"]]).float()

    def _estimates(self) -> Background:
        return Background(torch.tensor(self.facts["centres"]), torch.tensor(self.facts["log_scales"]))
