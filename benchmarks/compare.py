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


def separate_streams(truth: str) -> list[bh.Events]:
    return [rivals()[truth].simulate(EVENTS, USERS, seed=seed) for seed in range(STREAMS)]


def pieces_of_one_stream(truth: str) -> list[bh.Events]:
    """A standard error is about more data from one source, so these replicates share their parameters."""
    long = rivals()[truth].simulate(EVENTS * STREAMS, USERS, seed=STREAMS)
    pieces = [long.take(rows) for rows in np.split(np.arange(len(long)), STREAMS)]
    return [bh.Events.from_arrays(piece.time, user=piece.user, text=piece.text) for piece in pieces]


def verdicts(truth: str) -> None:
    found = [bh.compare(rivals(), e, progress=False).loc[truth, "verdict"] for e in separate_streams(truth)]
    print(f"{truth} streams: the true prior is {pd.Series(found).value_counts().to_dict()}")


def errors(truth: str) -> None:
    for replicates in (pieces_of_one_stream, separate_streams):
        tables = [bh.compare(rivals(), events, draws=20, progress=False) for events in replicates(truth)]
        differences = [table.loc["crp", "score"] - table.loc["vanishing", "score"] for table in tables]
        error = np.sqrt(np.mean([table["standard_error"].max() ** 2 for table in tables]))
        print(
            f"{truth}, {replicates.__name__}: CRP minus vanishing {np.mean(differences):.3f}, "
            f"spread {np.std(differences, ddof=1):.3f}, standard error {error:.3f}"
        )


def real(name: str, path: str, *excitations: str) -> None:
    events = bh.read_events(path, **COLUMNS[name])
    # With no users, the two kinds of excitation are one model.
    for excitation in excitations or (("user",) if events.user is None else ("user", "shared")):
        table = bh.compare(rivals(excitation), events, progress=False)
        print(f"{name}, excitation={excitation}, {events}\n{table.to_string(float_format='{:.3f}'.format)}")


if __name__ == "__main__":
    {"verdicts": verdicts, "errors": errors, "real": real}[sys.argv[1]](*sys.argv[2:])
