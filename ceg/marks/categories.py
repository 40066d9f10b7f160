"""One name an event: a category, a user, a sender or a receiver."""

import math
from typing import Any

import numpy as np
import pandas as pd
import pyro.distributions as dist
import torch
from torch import Tensor, nn

from bnphawkes.core import Events, InputError
from bnphawkes.core.arguments import as_choice
from ceg.marks.base import Context, Mark
from ceg.marks.past import Past
from ceg.parts import perceptron

HIDDEN = 64


class Categories(Mark):
    """Names that training never saw share one more class, which is scored but never generated."""

    ROLES = ("category", "user", "sender", "receiver")
    log_shares: Tensor

    def __init__(self, role: str = "category") -> None:
        super().__init__()
        self.role = as_choice(role, "role", self.ROLES)

    def learn(self, events: Events) -> dict[str, Any]:
        names, counts = np.unique(self._names(events).dropna().to_numpy(object), return_counts=True)
        if not len(names):
            raise InputError(f"every event's {self.role} is missing; read the events without it")
        return {"names": list(names), "counts": counts}

    def encode(self, events: Events, training: bool) -> np.ndarray:
        names = self._names(events)
        codes = pd.Index(self.facts["names"]).get_indexer(names)
        return np.where(names.isna(), np.nan, np.where(codes < 0, len(self.facts["names"]), codes))

    def restore(self, values: np.ndarray) -> dict[str, Any]:
        return {self.role: np.array(self.facts["names"], object)[values.astype(np.int64)]}

    def build(self, features: int, latent: int) -> None:
        counts = self.facts["counts"]
        self.width = min(len(counts), 16)
        self.table = nn.Embedding(len(counts) + 1, self.width, padding_idx=len(counts))
        self.logits = perceptron(features + latent, HIDDEN, len(counts), quiet=True)
        self.register_buffer("log_shares", torch.tensor(counts).float().log(), persistent=False)
        # Good and Turing: a new name is about as likely as the names that were seen once.
        self.p_new = ((counts == 1).sum() + 1) / (counts.sum() + 2)

    def embed(self, value: Tensor, past: Past | None) -> Tensor:
        return self.table(value.long())

    def decode(self, context: Context) -> dist.Categorical:
        known = self._logits(context).log_softmax(-1) + math.log1p(-self.p_new)
        logits = torch.constant_pad_nd(known, (0, 1), math.log(self.p_new))
        return dist.Categorical(logits=logits, validate_args=False)

    def draw(self, context: Context) -> Tensor:
        return self._logits(context).softmax(-1).multinomial(1)[:, 0].float()

    def _logits(self, context: Context) -> Tensor:
        return self.log_shares + self.logits(torch.cat([context.features, context.latent], -1))

    def _names(self, events: Events) -> pd.Series:
        names = pd.Series(getattr(events, self.role), dtype=object)
        return names.where(names != "")
