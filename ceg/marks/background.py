"""Where points usually fall: kernel estimates over the training points."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from bnphawkes.core import Events
from ceg.marks.points import SMALLEST_SCALE
from ceg.marks.student import log_mean_kernel, squared_distances

NEIGHBOURS = (2, 6, 20, 60)
MOST_CENTRES = 8192
BLOCKS = 10
ROWS = 16  # Points at a time, so that their terms stay in the processor's cache


def learn_background(points: Tensor, events: Events) -> dict[str, Any]:
    """The facts of a `Background`. A bandwidth is half the distance, per axis, to a neighbour."""
    complete = np.flatnonzero(~points.isnan().any(-1).numpy())
    kept = complete[:: math.ceil(len(complete) / MOST_CENTRES)]
    centres, ranks = points[kept], [min(k, len(kept) - 1) for k in NEIGHBOURS]
    reach = torch.empty(len(kept), len(ranks))
    for rows, own in zip(reach.split(ROWS), centres.split(ROWS), strict=True):
        rows.copy_(squared_distances(own, centres).topk(ranks[-1] + 1, largest=False).values[:, ranks])
    log_scales = ((reach.T / (4 * centres.shape[1])).sqrt() + SMALLEST_SCALE).log()
    return {"centres": centres.numpy(), "log_scales": log_scales.numpy(), "blocks": _blocks(events)[kept]}


class Background(nn.Module):
    """One estimate for each count of neighbours that sets the bandwidths."""

    size = len(NEIGHBOURS)
    centres: Tensor  # [C, D]
    log_scales: Tensor  # [size, C]
    blocks: Tensor  # [C]

    def __init__(self, facts: dict[str, Any]) -> None:
        super().__init__()
        for name in ("centres", "log_scales", "blocks"):
            self.register_buffer(name, torch.tensor(facts[name]).contiguous(), persistent=False)

    def forward(self, points: Tensor, training: Events | None = None) -> Tensor:
        """Log densities [n, size], at the points of the `training` events if those are given.

        A training event must not be explained by itself, nor by its aftershocks, so its block is left out.
        """
        found = points.new_empty(len(points), self.size)
        several = len(self.blocks.unique()) > 1
        blocks = torch.tensor(_blocks(training)) if training is not None and several else None
        for first in range(0, len(points), ROWS):
            rows = slice(first, first + ROWS)
            squared = squared_distances(points[rows], self.centres)
            if blocks is not None:
                squared.masked_fill_(blocks[rows, None] == self.blocks, torch.inf)
            found[rows] = log_mean_kernel(squared, self.log_scales, points.shape[1])
        return found

    def kernels(self, count: int) -> tuple[Tensor, Tensor]:
        """A kernel at random from each estimate: centres [count, size, D] and log scales [count, size, 1]."""
        chosen = torch.randint(len(self.centres), (count,), device=self.centres.device)
        return self.centres[chosen, None].expand(-1, self.size, -1), self.log_scales.T[chosen, :, None]


def _blocks(events: Events) -> np.ndarray:
    """Each event's sequence, with any that holds much of the data cut into stretches of time."""
    position = np.arange(len(events)) - np.searchsorted(events.sequence, events.sequence)
    return events.sequence * BLOCKS + position * BLOCKS // len(events)
