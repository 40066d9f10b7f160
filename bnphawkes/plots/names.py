"""Short names for patterns."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from bnphawkes.core.display import counted, printable, readable


def marks_of(row: Mapping[str, Any], words: int | None = None) -> str:
    """What a pattern or a node of the tree is about: its first top words and categories, and its means."""
    tokens = [", ".join(row[key].split(", ")[:words]) for key in row if key.startswith("top_")]
    means = [f"{key.removeprefix('mean_')} {readable(row[key])}" for key in row if key.startswith("mean_")]
    return "; ".join(filter(None, [*tokens, ", ".join(means)]))


def pattern_names(patterns: pd.DataFrame, words: int = 3) -> list[str]:
    """A name for each row of the table of patterns."""
    return [
        f"{label}: {printable(about, 36)}" if (about := marks_of(row, words)) else f"pattern {label}"
        for label, row in patterns.to_dict("index").items()
    ]


def others(count: int) -> str:
    return counted(count, "other pattern")
