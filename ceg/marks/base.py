"""The interface of a mark. Subclass `Mark` to model anything else that events carry."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from bnphawkes.core import Events
from ceg.marks.past import Past
from ceg.parts import Part


class Context(NamedTuple):
    """All that a mark is drawn from."""

    features: Tensor  # [N, features] The history, the event's gap and clock, and its earlier marks
    latent: Tensor  # [N, latent]
    gap: Tensor  # [N] In mean gaps
    past: Past | None = None  # None unless the mark has a memory

    def following(self, embedded: list[Tensor], past: Past | None) -> "Context":
        """For a mark with this `past`, which comes after the marks that are `embedded`."""
        return self._replace(features=torch.cat([self.features, *embedded], -1), past=past)


class Mark(Part):
    """`learn`, `encode` and `restore` go between events and numbers. The rest is the network."""

    role: str  # The field of `Events` that it models
    width: int  # The size of its embedding, known once it is built
    latent = 0  # How many dimensions it adds to the latent
    memory = 0  # How many earlier events it looks back at

    def learn(self, events: Events) -> dict[str, Any]:
        """Facts from the training events, which are kept as `self.facts`."""
        return {}

    def encode(self, events: Events, training: bool) -> np.ndarray:
        """Numbers [n, ...], NaN where the mark is missing. `training` events are those it learned from."""
        raise NotImplementedError

    def restore(self, values: np.ndarray) -> dict[str, Any]:
        """The inverse of `encode`, as fields of `Events`: {"category": ...}, for example."""
        raise NotImplementedError

    def build(self, features: int, latent: int) -> None:
        """Make the layers, for a `Context` of these sizes, and set `width`."""
        raise NotImplementedError

    def embed(self, value: Tensor, past: Past | None) -> Tensor:
        """[N, width], read by the history encoder, by the guide and by the marks that follow."""
        raise NotImplementedError

    def decode(self, context: Context) -> Any:
        """A Pyro distribution of encoded values, with batch shape [N] and densities in the data's units.

        Missing marks reach it as zeros and are masked, so its `log_prob` must be finite at zero.
        """
        raise NotImplementedError

    def draw(self, context: Context) -> Tensor:
        """Encoded values for generated events."""
        return self.decode(context).sample()
