"""What `compare` does, writes and prints."""

from pathlib import Path
from typing import Any

from bnphawkes.core.exporting import output_folder, write_csv
from bnphawkes.core.read_options import ReadOptions
from bnphawkes.core.terminal import say, show_table
from ceg.cli import files
from ceg.comparison import compare

TABLE_FILE = "comparison.csv"


def run_comparison(
    file: Path,
    reading: ReadOptions,
    models: list[str] | None,
    out: Path | None,
    time_limit: float | None,
    **settings: Any,
) -> None:
    events = files.with_easytpp_columns(reading, file).read(file)
    target = out and output_folder(out, [TABLE_FILE], [file]) / TABLE_FILE
    if time_limit is not None:
        settings["time_limit"] = time_limit
    table = compare(events, ",".join(models).split(",") if models else None, **settings).reset_index()
    say(f"Held-out log-likelihood of {table['ranked_by'][0]}, in nats an event; higher is better.", "")
    shown = table[["model", "score", "difference", "standard_error", "verdict"]].copy()
    for name in ("score", "difference", "standard_error"):
        shown[name] = shown[name].map("{:.4f}".format)
    show_table(shown)
    if table["marks"].nunique() > 1:
        say("", "The models do not all score the same marks, so marks are left out of the ranking.")
    if target:
        write_csv(table, target)
        say("", f"Wrote {target}.")
