"""Whether `compare` picks the true prior with honest standard errors, and what it says of real streams.

python benchmarks/compare.py verdicts|errors crp|vanishing
python benchmarks/compare.py real crisislex|curl|beer FILE [user|shared]
"""

import sys
from typing import Any

import numpy as np
import pandas as pd

import bnphawkes as bh

STREAMS, EVENTS, USERS = 20, 1000, 5
COLUMNS: dict[str, dict[str, Any]] = {
    "crisislex": {"time": "Timestamp", "text": "Tweet Text"},
    "curl": {"time": "author_date", "user": "author", "text": "subject"},
    "beer": {"time": "CreationDate", "user": "OwnerUserId", "text": "Title"},
}


def rivals(excitation: str = "user") -> dict[str, bh.HawkesMixture]:
    priors = {"crp": bh.priors.CRP(), "vanishing": bh.priors.Vanishing()}
    return {name: bh.HawkesMixture(prior, excitation=excitation) for name, prior in priors.items()}


def report_errors(title: str, tables: list[pd.DataFrame]) -> None:
    differences = [table.loc["crp", "score"] - table.loc["vanishing", "score"] for table in tables]
    error = np.sqrt(np.mean([table["standard_error"].max() ** 2 for table in tables]))
    print(
        f"  {title}: CRP minus vanishing {np.mean(differences):.4f}, "
        f"spread {np.std(differences, ddof=1):.4f}, standard error {error:.4f}"
    )


def verdicts(truth: str) -> None:
    streams = [rivals()[truth].simulate(EVENTS, USERS, seed=seed) for seed in range(STREAMS)]
    tables = [bh.compare(rivals(), events, progress=False) for events in streams]
    counts = pd.Series([table.loc[truth, "verdict"] for table in tables]).value_counts().to_dict()
    print(f"{truth} streams: the true prior is {counts}")
    report_errors("each stream with patterns of its own", tables)


def errors(truth: str) -> None:
    """A standard error is about more data from one source, so these replicates share their parameters."""
    long = rivals()[truth].simulate(EVENTS * STREAMS, USERS, seed=STREAMS)
    pieces = [long.take(rows) for rows in np.split(np.arange(len(long)), STREAMS)]
    streams = [bh.Events.from_arrays(piece.time, user=piece.user, text=piece.text) for piece in pieces]
    report_errors(f"pieces of one {truth} stream", [bh.compare(rivals(), e, progress=False) for e in streams])


def real(name: str, path: str, *excitations: str) -> None:
    events = bh.read_events(path, **COLUMNS[name])
    # With no users, the two kinds of excitation are one model.
    for excitation in excitations or (("user",) if events.user is None else ("user", "shared")):
        table = bh.compare(rivals(excitation), events, progress=False)
        print(f"{name}, excitation={excitation}, {events}\n{table.to_string(float_format='{:.3f}'.format)}")


if __name__ == "__main__":
    {"verdicts": verdicts, "errors": errors, "real": real}[sys.argv[1]](*sys.argv[2:])
