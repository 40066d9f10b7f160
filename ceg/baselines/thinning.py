"""A baseline's intensity, as the core's thinning takes it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from bnphawkes.core.thinning import next_times
from ceg.baselines.intensity import Intensity
from ceg.gaps import TAIL

ROUNDING = 1.001  # Bounds and intensities are both worked out in single precision.


class _InNumpy(NamedTuple):
    law: Intensity
    device: torch.device

    def single(self, lags: np.ndarray) -> Tensor:
        return torch.from_numpy(lags.astype(np.float32)).to(self.device)

    def intensity(self, time: np.ndarray) -> np.ndarray:
        return self.law.log_rate(self.single(time)).exp().cpu().numpy()

    def bound(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        return ROUNDING * self.law.ceiling(self.single(start), self.single(end)).cpu().numpy().astype(float)


def next_lags(
    law_of: Callable[[Tensor], Intensity], start: Tensor, end: Tensor, rng: np.random.Generator
) -> Tensor:
    """For each row, the first event in (start, end], or infinity. `law_of` gives some rows' intensity."""
    found = next_times(
        lambda rows: _InNumpy(law_of(torch.from_numpy(rows)), start.device),
        start.cpu().numpy(),
        np.minimum(end.cpu().numpy(), TAIL),
        rng,
    )
    return torch.from_numpy(found).to(start.device)
