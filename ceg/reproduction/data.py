"""The data sets of the paper, each as a training part and a test part."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bnphawkes.core import Events, read_events
from ceg import datasets

TRUTHS: dict[str, Any] = {
    "self-exciting": datasets.PAPER_PROCESSES["self-exciting-1"],
    "self-correcting": datasets.PAPER_PROCESSES["self-correcting-1"],
    "synthetic-3d": datasets.RandomGenerator(),
}
PICTURES: dict[str, Any] = {"mnist": datasets.t_mnist, "cifar": datasets.t_cifar}
HOLDOUT = 0.1


def parts(name: str, n_sequences: int, path: Path | None) -> tuple[Events, Events]:
    """The data are the same for every seed of a model."""
    if name in TRUTHS:
        return TRUTHS[name].simulate(n_sequences, seed=0).split(HOLDOUT, by="sequence")
    assert path is not None
    if name in PICTURES:
        held = max(round(HOLDOUT * n_sequences), 1)
        return PICTURES[name](path, n_sequences - held, seed=0), PICTURES[name](
            path, held, split="test", seed=1
        )
    return california(path) if name == "earthquakes" else incidents(path).split(HOLDOUT, by="sequence")


def california(path: str | Path) -> tuple[Events, Events]:
    """Months of earthquakes, with every tenth held out."""
    events = read_events(path, time="t", sequence="sequence", features=["s1", "s2"], start=0, end=30)
    held = np.arange(len(events.start)) % 10 == 9
    return events.only_sequences(~held), events.only_sequences(held)


def incidents(path: str | Path) -> Events:
    """San Francisco's police reports: a row an incident, with all its offences, and a sequence a day."""
    roles: dict[str, Any] = {"features": ["X", "Y"], "text": "Descript"}
    rows = read_events(
        path, time="IncidntNum", time_format="number", extra=["Date", "Time"], **roles
    ).to_frame()
    rules = dict.fromkeys(["Date", "Time", "X", "Y"], "first") | {"text": " ".join}
    table = rows.groupby("time").agg(rules)
    table["hour"] = pd.to_timedelta(table["Time"] + ":00") / pd.Timedelta(hours=1)
    return read_events(table, time="hour", sequence="Date", features=["X", "Y"], text="text", start=0, end=24)
