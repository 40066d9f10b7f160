"""The next event of each sequence, summarised from draws."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from bnphawkes.core import Events
from bnphawkes.core.arguments import as_count, as_number
from ceg.bare_model import BareModel
from ceg.checks import as_events
from ceg.generation import NEVER, generate

AT_ONCE = 5000  # Draws


def predict_next(
    model: BareModel, history: Events, quantiles: Sequence[float], samples: int, ends: bool, seed: int
) -> pd.DataFrame:
    """`time` is the median. A draw with no next event counts as later than any other, and not in the mean."""
    levels = [as_number(level, "quantiles", high=1.0) for level in np.atleast_1d(quantiles)]
    samples, names = as_count(samples, "samples"), as_events(history, "history").sequence_names
    model.require_fitted()
    horizon, rows = NEVER * model.facts["longest_window"], []
    for group in np.array_split(np.arange(len(names)), min(len(names), 1 + len(names) * samples // AT_ONCE)):
        some = history.only_sequences(np.isin(np.arange(len(names)), group))
        drawn = generate(model, samples, horizon, 1, some, start=None, ends=ends, limit=1, seed=seed)
        for index in range(len(group)):
            own = drawn.take(drawn.sequence // samples == index)
            rows.append(_when(own, drawn.start[index * samples], levels, samples) | _what(own))
    return pd.DataFrame(rows, index=pd.Index(names, name="sequence"))


def _when(drawn: Events, now: float, levels: list[float], samples: int) -> dict[str, Any]:
    times = np.append(drawn.time, np.full(samples - len(drawn), np.inf))
    found = np.quantile(times, [0.5, *levels], method="inverted_cdf")
    shown = [drawn.as_times(time) if np.isfinite(time) else pd.NaT if drawn.dated else time for time in found]
    labels = ["time", *(f"time_{100 * level:g}%" for level in levels)]
    wait = (drawn.time - now).mean() if len(drawn) else np.nan
    return dict(zip(labels, shown, strict=True)) | {"mean_wait": wait, "p_none": 1.0 - len(drawn) / samples}


def _what(drawn: Events) -> dict[str, Any]:
    """The most frequent of each name with its probability, and the median of each feature."""
    row: dict[str, Any] = {}
    if not len(drawn):
        return row
    for name, column in drawn.to_frame().drop(columns=["time", "sequence"], errors="ignore").items():
        if name in drawn.roles and name != "features":
            shares = column.value_counts(normalize=True, dropna=False)
            row |= {name: shares.index[0], f"p_{name}": shares.iloc[0]}
        else:
            row[name] = np.median(np.stack(column.tolist()), axis=0)
    return row
