"""Ogata's thinning for many sequences at once, so that each evaluation of a network serves them all.

It draws from the law that `bnphawkes.core.thinning.next_time` does for one.
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from bnphawkes.core import InputError
from ceg.baselines.intensity import Intensity
from ceg.gaps import TAIL

CANDIDATES = 3.0  # A bound is held for about as long as it takes to propose this many.
GROWTH = 4.0
ROUNDING = 1.001  # Bounds and intensities are both worked out in single precision.


def next_lags(
    law_of: Callable[[Tensor], Intensity], start: Tensor, end: Tensor, rng: np.random.Generator
) -> Tensor:
    """For each row, the first event in (start, end], or infinity. `law_of` gives some rows' intensity."""

    def single(lags: np.ndarray) -> Tensor:
        return torch.from_numpy(lags.astype(np.float32)).to(start.device)

    now, last = start.cpu().numpy(), np.minimum(end.cpu().numpy(), TAIL)
    rows, span, found = np.arange(len(now)), np.full(len(now), CANDIDATES), np.full(len(now), np.inf)
    while len(rows):
        law = law_of(torch.from_numpy(rows))
        bound = ROUNDING * law.ceiling(single(now), single(now + span)).cpu().numpy().astype(float) + 1e-300
        wait = rng.standard_exponential(len(rows)) / bound
        proposed, now = wait < span, now + np.minimum(wait, span)
        rate = law.log_rate(single(now)).exp().cpu().numpy()
        _check(rate, bound)
        kept = proposed & (rng.random(len(rows)) * bound < rate) & (now <= last)
        found[rows[kept]] = now[kept]
        # A loose bound gets a shorter span, and one that proposed nothing a longer one.
        span = np.where(proposed, np.clip(CANDIDATES / bound, span / GROWTH, span), GROWTH * span)
        going = ~kept & (now < last)
        rows, now, last, span = rows[going], now[going], last[going], span[going]
    return torch.from_numpy(found).to(start.device)


def _check(rate: np.ndarray, bound: np.ndarray) -> None:
    """A wrong bound would bias the draws without a sign."""
    wrong = ~((rate <= bound) & np.isfinite(rate))
    if wrong.any():
        raise InputError(
            f"the intensity {rate[wrong][0]:g} is not finite, or exceeds its bound {bound[wrong][0]:g}; "
            "check the model's ceiling"
        )
