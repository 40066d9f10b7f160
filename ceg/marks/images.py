"""Images, through a convolutional encoder and decoder. The latent carries what the history leaves open."""

import math
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np
import torch
from pyro.distributions import TorchDistribution, constraints
from torch import Tensor, nn

from bnphawkes.core import Events, InputError
from bnphawkes.core.laws import as_number
from ceg.checks import as_count
from ceg.marks.base import Context, Mark, Past

EMBEDDING = 64
HIDDEN = 128
COARSEST = 7  # The image is halved until its longer side has at most this many pixels.


class ClippedPixels(TorchDistribution):
    """Each pixel is Gaussian and then clipped to [0, 1], so pure black and pure white have mass."""

    arg_constraints: ClassVar[dict[str, Any]] = {}  # type: ignore[misc]
    support = constraints.independent(constraints.unit_interval, 3)

    def __init__(self, centre: Tensor, noise: float, span: float) -> None:
        """`centre` is [N, C, H, W]. `span` is the length of [0, 1] in the data's units."""
        self.centre, self.noise, self.span = centre, noise, span
        super().__init__(centre.shape[:1], centre.shape[1:], validate_args=False)

    def log_prob(self, value: Tensor) -> Tensor:
        misfit = (value - self.centre) / self.noise
        inside = -misfit.square() / 2 - math.log(self.noise * self.span * math.sqrt(2 * math.pi))
        beyond = torch.special.log_ndtr(torch.where(value <= 0.0, misfit, -misfit))
        return torch.where((value > 0.0) & (value < 1.0), inside, beyond).sum((-3, -2, -1))

    def sample(self, sample_shape: Any = ()) -> Tensor:
        centre = self.centre.detach().expand(self._extended_shape(sample_shape))
        return torch.normal(centre, self.noise).clamp(0.0, 1.0)


class Images(Mark):
    """`features` shaped [n, height, width] or [n, height, width, colours].

    `channels` sizes the convolutions. `noise` is the error allowed in a pixel, as a share of the pixels'
    range: with less, the latent holds more detail, and the history less. Generated images leave it out.
    """

    role = "features"
    latent = 16
    width = EMBEDDING
    average: Tensor

    def __init__(self, channels: int = 16, noise: float = 0.25) -> None:
        super().__init__()
        self.channels, self.noise = as_count(channels, "channels"), as_number(noise, "noise")

    def learn(self, events: Events) -> dict[str, Any]:
        pixels = np.asarray(events.features)
        if pixels.ndim not in (3, 4):
            raise InputError(
                f"images must be shaped [n, height, width] or [n, height, width, colours], not {pixels.shape}"
            )
        pixels = pixels[~np.isnan(pixels).reshape(len(pixels), -1).any(axis=1)]
        if not len(pixels):
            raise InputError("every image has a missing pixel; build the events without features=")
        low, span = pixels.min(), np.ptp(pixels) or 1.0
        return {
            "shape": list(pixels.shape[1:]),
            "low": low,
            "span": span,
            "high": pixels.max(),
            "whole": bool((pixels == pixels.round()).all()),
            "average": _colours_first((pixels.mean(axis=0, keepdims=True) - low) / span)[0],
        }

    def encode(self, events: Events, training: bool) -> np.ndarray:
        scaled = (events.features - self.facts["low"]) / self.facts["span"]
        return _colours_first(scaled.astype(np.float32).clip(0.0, 1.0))

    def restore(self, values: np.ndarray) -> dict[str, Any]:
        pixels = np.moveaxis(values, 1, -1).reshape(-1, *self.facts["shape"]).astype(np.float64)
        pixels = np.minimum(pixels * self.facts["span"] + self.facts["low"], self.facts["high"])
        return {"features": pixels.round() if self.facts["whole"] else pixels}

    def build(self, features: int, latent: int) -> None:
        self.register_buffer("average", torch.tensor(self.facts["average"]).float(), persistent=False)
        colours, *sides = self.average.shape
        halvings = max(1, math.ceil(math.log2(max(sides) / COARSEST)))
        depths = [colours, *(self.channels * 2 ** min(level, 2) for level in range(halvings))]
        coarse = (depths[-1], *(math.ceil(side / 2**halvings) for side in sides))
        self.reader = nn.Sequential()
        for fine, deep in pairwise(depths):
            self.reader.extend([nn.Conv2d(fine, deep, 3, 2, 1), nn.GroupNorm(1, deep), nn.SiLU()])
        self.reader.extend([nn.Flatten(), nn.Linear(math.prod(coarse), EMBEDDING), nn.LayerNorm(EMBEDDING)])
        self.painter = nn.Sequential(
            nn.Linear(features + latent, HIDDEN),
            nn.SiLU(),
            nn.Linear(HIDDEN, math.prod(coarse)),
            nn.Unflatten(1, coarse),
        )
        for deep, fine in pairwise(reversed(depths)):
            self.painter.extend([nn.GroupNorm(1, deep), nn.SiLU(), nn.ConvTranspose2d(deep, fine, 4, 2, 1)])

    def embed(self, value: Tensor, past: Past | None) -> Tensor:
        return self.reader(value - self.average)

    def decode(self, context: Context) -> ClippedPixels:
        _, height, width = self.average.shape
        painted = self.painter(torch.cat([context.features, context.latent], -1))[..., :height, :width]
        return ClippedPixels(self.average + painted, self.noise, self.facts["span"])

    def draw(self, context: Context) -> Tensor:
        return self.decode(context).centre.clamp(0.0, 1.0)


def _colours_first(pixels: np.ndarray) -> np.ndarray:
    return pixels[:, None] if pixels.ndim == 3 else np.moveaxis(pixels, -1, 1)
