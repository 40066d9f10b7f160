"""The base class of the generator and of its baselines."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from bnphawkes.core import Events
from ceg.bare_model import BareModel
from ceg.curves import curves
from ceg.generation import generate
from ceg.prediction import predict_next
from ceg.scoring import Score, residuals, score
from ceg.storage import save


class EventModel(BareModel):
    """A subclass gives `build`, `gap_law`, `mark_log_density` and `draws`, and gets all the rest.

    Those methods count time in mean gaps: `self.unit` of the data's own. N is a batch's scored slots.
    """

    def score(
        self, events: Events, *, history: Events | None = None, protocol: str = "window", seed: int = 0
    ) -> Score:
        """The log-likelihood event by event, with its parts and its standard error."""
        return score(self, events, history, protocol, seed)

    def log_likelihood(
        self,
        events: Events,
        *,
        history: Events | None = None,
        part: str = "all",
        protocol: str = "window",
        seed: int = 0,
    ) -> float:
        """Nats per event, in the data's own units, over the whole window.

        `history` holds earlier events of the same sequences. `part` is "all", "time" or "marks".
        `protocol="easytpp"` skips each sequence's first event, and the quiet after its last.
        """
        return self.score(events, history=history, protocol=protocol, seed=seed).mean(part)

    def residuals(self, events: Events, *, history: Events | None = None, seed: int = 0) -> np.ndarray:
        """The rescaled gap before each row: unit exponential if the model is right, NaN where it is given."""
        return residuals(self, events, history, seed)

    def intensity(
        self, events: Events, times: Any, *, sequence: Any = None, ends: bool = True, seed: int = 0
    ) -> np.ndarray:
        """λ(t) at each of `times`, given the events of one sequence that come before it.

        Like `density` and `predict_next`, it allows for a learned ending, unless `ends` is false.
        """
        return curves(self, events, times, sequence, seed, ends).intensity

    def density(
        self, events: Events, times: Any, *, sequence: Any = None, ends: bool = True, seed: int = 0
    ) -> np.ndarray:
        """f(t) at each of `times`: the density of the next event's time, given the events before t."""
        return curves(self, events, times, sequence, seed, ends).density

    def generate(
        self,
        n_sequences: int = 1,
        *,
        horizon: Any = None,
        n_events: int | None = None,
        history: Events | None = None,
        start: Any = None,
        ends: bool | None = None,
        limit: int = 100_000,
        seed: int | None = None,
    ) -> Events:
        """New sequences, or `n_sequences` continuations of each sequence of `history`.

        Each runs for the length of time `horizon` or for `n_events`, whichever comes first; with neither,
        as long as those in training did. `start` is when new sequences begin. `ends` says whether the model
        may end a sequence, if it learned to. More than `limit` events in one sequence is an error.
        """
        return generate(self, n_sequences, horizon, n_events, history, start, ends, limit, seed)

    def predict_next(
        self,
        history: Events,
        *,
        quantiles: Sequence[float] = (0.05, 0.5, 0.95),
        samples: int = 1000,
        ends: bool = True,
        seed: int = 0,
    ) -> pd.DataFrame:
        """A row for each sequence: when its next event comes after the window's end, and its marks."""
        return predict_next(self, history, quantiles, samples, ends, seed)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file that `ceg.load` reads."""
        save(self, path)
