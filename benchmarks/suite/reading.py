"""Reading each format and each way of writing times, and what is done to events before a model sees them."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import bnphawkes as bh
from benchmarks.suite.cases import Case, stored
from bnphawkes.core.timeline import timeline

TITLE = "Reading"
IMPORTS = ("bnphawkes.core.reading", "bnphawkes.marks")
DATES = {"iso": "%Y-%m-%d %H:%M:%S", "us": "%m/%d/%Y %I:%M:%S %p", "named": "%d %b %Y %H:%M:%S"}
WRITERS: dict[str, Callable[[pd.DataFrame, str], Any]] = {
    "csv": partial(pd.DataFrame.to_csv, index=False),
    "csv.gz": partial(pd.DataFrame.to_csv, index=False, compression={"method": "gzip", "compresslevel": 1}),
    "txt": partial(pd.DataFrame.to_csv, index=False, sep=" "),
    "semicolons.csv": partial(pd.DataFrame.to_csv, index=False, sep=";", decimal=","),
    "jsonl": partial(pd.DataFrame.to_json, orient="records", lines=True),
    "parquet": pd.DataFrame.to_parquet,
    "xlsx": partial(pd.DataFrame.to_excel, index=False),
}


@stored
def table(size: int) -> pd.DataFrame:
    """A year of short texts, whose words follow Zipf's law."""
    rng = np.random.default_rng(0)
    words = pd.DataFrame(rng.zipf(1.2, (size, 8)) % 50_000, dtype="string[pyarrow]").radd("Word")
    return pd.DataFrame(
        {
            "time": np.sort(rng.uniform(1.70e9, 1.73e9, size)).round(3),
            "user": pd.Series(rng.zipf(1.3, size) % 10_000, dtype="string[pyarrow]").radd("user"),
            "text": sum((" " + words[column] for column in words.columns[1:]), words[0]) + ".",
        }
    )


@stored
def file(size: int, suffix: str = "csv", dates: str | None = None) -> str:
    rows, path = table(size), f"table-{size}-{dates}.{suffix}"
    if dates:
        stamps = pd.to_datetime(rows["time"].astype(int), unit="s").astype("timestamp[s][pyarrow]")
        rows["time"] = stamps.dt.strftime(DATES[dates])
    WRITERS[suffix](rows, path)
    return path


@stored
def events(size: int, tick: float = 1e-3) -> bh.Events:
    return read(table(size).assign(time=lambda rows: rows["time"] // tick))


def read(source: Any, **options: Any) -> bh.Events:
    return bh.read_events(source, user="user", text="text", **options)


CASES = [
    Case("read/frame", table, 100_000, read),
    Case("read/csv", file, 100_000, read),
    Case("read/gzip", partial(file, suffix="csv.gz"), 30_000, read),
    Case("read/spaces", partial(file, suffix="txt"), 30_000, read),
    Case("read/decimal-commas", partial(file, suffix="semicolons.csv"), 30_000, partial(read, decimal=",")),
    Case("read/jsonl", partial(file, suffix="jsonl"), 100_000, read),
    Case("read/parquet", partial(file, suffix="parquet"), 100_000, read),
    Case("read/xlsx", partial(file, suffix="xlsx"), 3000, read),
    Case("read/iso-dates", partial(file, suffix="parquet", dates="iso"), 100_000, read),
    Case("read/us-dates", partial(file, suffix="parquet", dates="us"), 100_000, read),
    Case("read/named-months", partial(file, suffix="parquet", dates="named"), 30_000, read),
    Case("events/split", events, 100_000, lambda events: events.split(0.2)),
    Case(
        "events/ties",
        partial(events, tick=3600),
        100_000,
        lambda tied: timeline(tied, np.random.default_rng(0)),
    ),
    Case("events/tokenise", events, 100_000, lambda events: bh.marks.Words().tokenise(events)),
]
