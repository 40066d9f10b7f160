"""A long, cheap memory of places: kernel estimates over a sequence's latest hundreds or thousands of points.

They have no parameters, so each event's densities are worked out once, and a draw needs only one earlier
point. A network weighs them.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ceg.marks.background import ROWS
from ceg.marks.past import Archive
from ceg.marks.points import SMALLEST_SCALE
from ceg.marks.student import log_mean_kernel, squared_distances

WINDOWS = (256, 1024, 4096)
QUANTILES = (0.1, 0.4, 0.7, 0.9)  # Of the distance to the nearest point in the window
TRIALS = 512


def learn_recall(points: Tensor, sequence: np.ndarray) -> dict[str, Any]:
    """The bandwidths of each window that some training sequence outgrows."""
    own = max(_sequences(points, sequence), key=len)
    windows = [window for window in WINDOWS if window < len(own)]
    log_scales = np.zeros((len(windows), len(QUANTILES)))
    for row, window in zip(log_scales, windows, strict=True):
        trials = np.unique(np.linspace(window // 2, len(own) - 1, TRIALS).astype(int))
        nearest = [
            float(squared_distances(points[own[[k]]], points[own[max(k - window, 0) : k]]).min())
            for k in trials
        ]
        row[:] = np.log(np.sqrt(np.quantile(nearest, QUANTILES) / points.shape[1]) + SMALLEST_SCALE)
    return {"recall": log_scales} if windows else {}


class Recall(nn.Module):
    """One estimate for each window and bandwidth."""

    log_scales: Tensor  # [windows, bandwidths]

    def __init__(self, facts: dict[str, Any]) -> None:
        super().__init__()
        log_scales = torch.tensor(facts.get("recall", [])).float()
        self.register_buffer("log_scales", log_scales, persistent=False)
        self.windows = WINDOWS[: len(log_scales)]
        self.size = self.log_scales.numel()

    def forward(self, points: Tensor, sequence: np.ndarray) -> Tensor:
        """Log densities [n, size] of events in order, each under the points before it in its sequence."""
        found = points.new_zeros(len(points), self.size)
        for own in _sequences(points, sequence) if self.size else []:
            ordered = points[own]
            for first in range(0, len(own), ROWS):
                earlier = ordered[max(first - self.windows[-1], 0) : first + ROWS].flip(0)
                squared = squared_distances(ordered[first : first + ROWS], earlier)
                # Each row is shifted, to begin at the point before its own.
                padded = torch.constant_pad_nd(squared, (0, ROWS), torch.inf)
                back = torch.arange(len(squared), 0, -1)[:, None] + torch.arange(len(earlier))
                found[own[first : first + ROWS]] = self._estimates(padded.gather(1, back), points.shape[1])
        return found

    def given(self, points: Tensor, archive: Archive) -> Tensor:
        """The same for N points, each after its own row of the `archive`."""
        back = torch.arange(max(min(self.windows[-1], int(archive.length.max())), 1), device=points.device)
        earlier = archive.at(back.expand(len(points), -1))[..., : points.shape[1]]
        squared = squared_distances(points[:, None], earlier)[:, 0]
        return self._estimates(
            squared.masked_fill(back >= archive.length[:, None], torch.inf), points.shape[1]
        )

    def kernels(self, archive: Archive, dimensions: int) -> tuple[Tensor, Tensor]:
        """A kernel at random from each estimate: centres [N, size, D] and log scales [N, size, 1]."""
        filled = torch.minimum(archive.length[:, None], archive.length.new_tensor(self.windows))
        back = (torch.rand(filled.shape, dtype=torch.float64, device=filled.device) * filled).long()
        centres = archive.at(back)[..., :dimensions].repeat_interleave(self.log_scales.shape[1], 1)
        return centres, self.log_scales.view(1, -1, 1).expand(len(back), -1, -1)

    def _estimates(self, squared: Tensor, dimensions: int) -> Tensor:
        each = zip(self.windows, self.log_scales[..., None], strict=True)
        return torch.cat([log_mean_kernel(squared[:, :w], scales, dimensions) for w, scales in each], -1)


def _sequences(points: Tensor, sequence: np.ndarray) -> list[np.ndarray]:
    """The rows of each sequence's complete points."""
    complete = np.flatnonzero(~points.isnan().any(-1).numpy())
    return np.split(complete, np.flatnonzero(np.diff(sequence[complete])) + 1)
