"""Images, through a convolutional encoder and decoder.

The history says what to draw, and the latent how: pixels ~ N(paint(plan(h) + gate(h) · style(z)), noise²).
"""

import math
from itertools import pairwise
from typing import Any

import numpy as np
import pyro.distributions as dist
import torch
from torch import Tensor, nn

from bnphawkes.core import Events, InputError
from bnphawkes.core.arguments import as_count, as_number
from ceg.marks.base import Context, Mark
from ceg.marks.past import Past
from ceg.parts import perceptron

EMBEDDING = 64
HIDDEN = 128
COARSEST = 7  # The image is halved until its longer side has at most this many pixels.


class Images(Mark):
    """`features` shaped [n, height, width] or [n, height, width, colours].

    `channels` sizes the convolutions. `noise` is the error allowed in a pixel, as a share of the pixels'
    range: with less, the latent holds more detail. Generated images leave it out, and keep to that range.
    """

    role = "features"
    latent = 16
    width = EMBEDDING
    average: Tensor

    def __init__(self, channels: int = 16, noise: float = 0.4) -> None:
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
        return {
            "shape": list(pixels.shape[1:]),
            "range": [float(pixels.min()), float(pixels.max())],
            "whole": bool((pixels == pixels.round()).all()),
            "average": _colours_first(pixels.mean(axis=0, keepdims=True))[0],
        }

    def encode(self, events: Events, training: bool) -> np.ndarray:
        return _colours_first(np.asarray(events.features, np.float32))

    def restore(self, values: np.ndarray) -> dict[str, Any]:
        pixels = np.moveaxis(values, 1, -1).reshape(-1, *self.facts["shape"]).astype(np.float64)
        return {"features": np.clip(pixels.round() if self.facts["whole"] else pixels, *self.facts["range"])}

    def build(self, features: int, latent: int) -> None:
        self.low, self.span = self.facts["range"][0], float(np.ptp(self.facts["range"])) or 1.0
        average = torch.tensor((self.facts["average"] - self.low) / self.span, dtype=torch.float32)
        self.register_buffer("average", average, persistent=False)
        colours, *sides = average.shape
        halvings = max(1, math.ceil(math.log2(max(sides) / COARSEST)))
        depths = [colours, *(self.channels * 2 ** min(level, 2) for level in range(halvings))]
        coarse = (depths[-1], *(math.ceil(side / 2**halvings) for side in sides))
        self.reader = nn.Sequential()
        for fine, deep in pairwise(depths):
            self.reader.extend([nn.Conv2d(fine, deep, 3, 2, 1), nn.GroupNorm(1, deep), nn.SiLU()])
        self.reader.extend([nn.Flatten(), nn.Linear(math.prod(coarse), EMBEDDING), nn.LayerNorm(EMBEDDING)])
        self.plan = perceptron(features, HIDDEN, 2 * HIDDEN)
        # The gate starts open. Half shut, it closes for good before the latent has anything to say.
        self.plan[-1].get_parameter("bias").data[HIDDEN:] += 1.0
        self.style = nn.Parameter(torch.randn(latent, HIDDEN) / math.sqrt(3 * max(latent, 1)))
        self.painter = nn.Sequential(
            nn.SiLU(), perceptron(HIDDEN, HIDDEN, math.prod(coarse)), nn.Unflatten(1, coarse)
        )
        for deep, fine in pairwise(reversed(depths)):
            self.painter.extend([nn.GroupNorm(1, deep), nn.SiLU(), nn.ConvTranspose2d(deep, fine, 4, 2, 1)])

    def embed(self, value: Tensor, past: Past | None) -> Tensor:
        return self.reader((value - self.low) / self.span - self.average)

    def decode(self, context: Context) -> Any:
        return dist.Normal(self.draw(context), self.noise * self.span, validate_args=False).to_event(3)

    def draw(self, context: Context) -> Tensor:
        # The gate lets the history shut off whatever it has already settled, such as which digit comes next.
        plan, gate = self.plan(context.features).chunk(2, -1)
        _, height, width = self.average.shape
        painted = self.painter(plan + gate * (context.latent @ self.style))[..., :height, :width]
        return self.low + self.span * (self.average.logit(0.02) + painted).sigmoid()


def _colours_first(pixels: np.ndarray) -> np.ndarray:
    return pixels[:, None] if pixels.ndim == 3 else np.moveaxis(pixels, -1, 1)
