"""Ranking models by their scores on the same events, with standard errors for the differences."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from bnphawkes.core.events import Events

CONFIDENCE = 0.95
MOST_BATCHES = 20


@dataclass(frozen=True)
class Scores:
    """One-step-ahead log predictive densities, in the order of the scored events' rows."""

    time: np.ndarray  # [row] of its time and its user
    marks: np.ndarray  # [row] of its marks, given those
    sampler_error: float = 0.0  # the Monte Carlo standard error of the sum of all the scores

    @property
    def total(self) -> np.ndarray:
        return self.time + self.marks


def rank(scores: Mapping[str, Scores], held_out: Events) -> pd.DataFrame:
    """A row for each name, best first. The scores may come from anything that predicts one step ahead.

    Neighbouring scores are correlated, so the data's noise is judged from the means of long batches.
    The sampler's error in each of the two models is added to that.
    """
    n_batches = min(max(math.isqrt(len(held_out)), 2), MOST_BATCHES, len(held_out))
    batches = np.array_split(np.lexsort((held_out.time, held_out.sequence)), n_batches)
    names = sorted(scores, key=lambda name: -scores[name].total.mean())
    best, rows = scores[names[0]], []
    for name in names:
        own = scores[name]
        difference = own.total - best.total
        means = pd.Series([difference[batch].mean() for batch in batches])
        sampler = math.hypot(own.sampler_error, best.sampler_error) / len(held_out)
        error = 0.0 if name == names[0] else math.hypot(means.sem(), sampler)
        told_apart = -difference.mean() > stdtrit(n_batches - 1, (1 + CONFIDENCE) / 2) * error
        rows.append(
            {
                "score": own.total.mean(),
                "time_score": own.time.mean(),
                "mark_score": own.marks.mean(),
                "difference": difference.mean(),
                "standard_error": error,
                "verdict": "best" if name == names[0] else "worse" if told_apart else "indistinguishable",
            }
        )
    return pd.DataFrame(rows, pd.Index(names, name="model"))
