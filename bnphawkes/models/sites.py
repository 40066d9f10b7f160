"""What the Pyro program's sample sites are made of: a batch of pasts, and three distributions."""

import functools
import math
from collections.abc import Callable, Iterator
from dataclasses import fields
from typing import Any, ClassVar

import numpy as np
import pyro.distributions as dist
import torch
from pyro.distributions import constraints

from bnphawkes.models.history import FeatureHistory, History, PoweredHistory
from bnphawkes.models.predictive import Past, Scene
from bnphawkes.priors.features.buffet import MOST_FEATURES

State = dict[str, torch.Tensor]
"""The fields of a `History`, each with a leading axis if there are particles."""


def histories(state: State) -> Iterator[History]:
    """Each particle's history, as views of the state."""
    kind = FeatureHistory if "sets" in state else PoweredHistory if "weights" in state else History
    arrays = [state[field.name].numpy() for field in fields(kind)]
    for particle in np.ndindex(arrays[0].shape[:-1]):
        yield kind(*(array[particle] for array in arrays))


class Pasts:
    """Each particle's past before one event. Particles that agree share their calculations."""

    def __init__(self, scene: Scene, state: State, event: int, kind: type[Past] = Past) -> None:
        self.kind, self.shape = kind, state["cause"].shape[:-1]
        n_nodes = int(state["path"].max()) + scene.room.depth + 1
        n_nodes += (
            int(state["sets"].max()) + MOST_FEATURES if "sets" in state else 0
        )  # features are topics too
        n_tables = int(state["table"].numpy().max(initial=0)) + 1
        distinct: dict[bytes, Past] = {}
        self.pasts = []
        for history in histories(state):
            key = b"".join(array.tobytes() for array in vars(history).values())
            if key not in distinct:
                distinct[key] = kind(scene, history, event, n_nodes, n_tables)
            self.pasts.append(distinct[key])

    def each(self, method: Callable[..., Any], *latents: torch.Tensor, **common: Any) -> torch.Tensor:
        """[particle, ...] a method of `Past`, given each particle's own value of the latents."""
        once = functools.cache(functools.partial(method, **common))
        columns = [latent.tolist() if self.shape else [latent.tolist()] for latent in latents]
        hashable = [[tuple(x) if isinstance(x, list) else x for x in column] for column in columns]
        results = np.array(list(map(once, self.pasts, *hashable)))
        return torch.from_numpy(results.reshape((*self.shape, *results.shape[1:])))


def choice(log_weights: torch.Tensor) -> dist.Categorical:
    """A choice by weight along the last axis. Where nothing has any, the choice is moot and is 0."""
    moot = (log_weights == -math.inf).all(dim=-1, keepdim=True)
    first = torch.arange(log_weights.shape[-1]) == 0
    return dist.Categorical(logits=log_weights.masked_fill(moot & first, 0.0))


def row(table: torch.Tensor, index: torch.Tensor) -> torch.Tensor:
    """[particle, column] each particle's own row of its [row, column] table."""
    return table.take_along_dim(index[..., None, None], dim=-2).squeeze(-2)


class NextTime(dist.TorchDistribution):
    """When the next event happens, whoever's it is. It scores times; `simulate` draws them."""

    arg_constraints: ClassVar[dict[str, Any]] = {}  # type: ignore[misc]
    support = constraints.nonnegative

    def __init__(self, pasts: Pasts) -> None:
        self.pasts = pasts
        super().__init__(pasts.shape)

    def intensity(self, time: torch.Tensor) -> torch.Tensor:
        return self.pasts.each(Past.intensity, time=float(time))

    def log_survival(self, time: torch.Tensor) -> torch.Tensor:
        return self.pasts.each(Past.log_survival, time=float(time))

    def log_prob(self, value: torch.Tensor) -> torch.Tensor:
        return self.intensity(value).log() + self.log_survival(value)


class NextMark(dist.TorchDistribution):
    """An event's mark, given the topics on its path and the level that each item comes from."""

    arg_constraints: ClassVar[dict[str, Any]] = {}  # type: ignore[misc]
    support = constraints.real_vector

    def __init__(self, pasts: Pasts, path: torch.Tensor, levels: torch.Tensor, size: int) -> None:
        self.pasts, self.path, self.levels = pasts, path, levels
        super().__init__(pasts.shape, torch.Size([size]))

    def log_prob(self, value: torch.Tensor) -> torch.Tensor:
        return self.pasts.each(self.pasts.kind.log_mark, self.path, self.levels, mark=tuple(value.tolist()))
