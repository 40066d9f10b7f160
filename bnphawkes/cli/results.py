"""What the commands write and print."""

from collections.abc import Container, Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from bnphawkes import plots, report
from bnphawkes.comparison import Comparison
from bnphawkes.core.display import counted, duration
from bnphawkes.core.exporting import write_csv
from bnphawkes.core.figures import render
from bnphawkes.core.files import write_bytes
from bnphawkes.core.terminal import say, show_table
from bnphawkes.priors import FeaturePrior
from bnphawkes.report.comparison import conclusion
from bnphawkes.results.activity import Posterior

FIT_FILES = ("assignments.csv", "patterns.csv", "timeline.png", "posterior.bnph", "report.html")
COMPARISON_FILES = ("comparison.csv", "vanishing.png", "report.html")
FEATURES_FILE = "features.csv"
PRINTED_ROWS = 20


def assignments(post: Posterior) -> pd.DataFrame:
    """The events in the input's order, each with what the fit says of it."""
    levels = {f"level_{level}": post.labels_at(level) for level in range(1, post.model.prior.depth)}
    found = {"pattern": post.labels, "p_exogenous": post.p_exogenous, **levels}
    if isinstance(post.model.prior, FeaturePrior):
        found["feature_set"] = post.feature_sets
    table = post.events.to_frame()
    for name in found.keys() & set(table):
        spare = name
        while spare in table:
            spare += "_"
        table = table.rename(columns={name: spare})
    return table.assign(**found)


def write_fit(post: Posterior, folder: Path, title: str) -> list[str]:
    """Returns what the diagnostics warn of."""
    rows, patterns, timeline, posterior, page = (folder / name for name in FIT_FILES)
    write_csv(assignments(post), rows)
    write_csv(post.patterns.reset_index(), patterns)
    write_bytes(render(post.plot_timeline(), "png"), timeline)
    post.save(posterior)
    return report.write_report(post, page, title).warnings


def show_patterns(post: Posterior) -> None:
    table = post.patterns
    scales = table["time_scale"].head(PRINTED_ROWS).map(lambda scale: duration(scale, post.events.dated))
    shown = table.filter(regex="^(size|top_.*|mean_.*|branching_ratio)$")
    say(
        f"{counted(len(table), 'pattern')} in {counted(len(post.events), 'event')} under "
        f"{post.model.prior!r}; {post.p_exogenous.mean():.0%} of the events are exogenous.",
        "",
    )
    show_first(
        shown.assign(time_scale=scales.where(table["time_scale_resolved"], "unresolved")).reset_index()
    )


def write_features(post: Any, folder: Path) -> None:
    write_csv(post.features.reset_index(), folder / FEATURES_FILE)


def show_features(post: Any) -> None:
    found, events = counted(len(post.features), "feature"), counted(len(post.events), "event")
    say(f"{found} in {events} under {post.model.prior!r}.", "")
    show_first(post.features.filter(regex="^(size|top_.*)$").reset_index())


def show_first(table: pd.DataFrame) -> None:
    show_table(table.head(PRINTED_ROWS))
    if len(table) > PRINTED_ROWS:
        say(f"... and {len(table) - PRINTED_ROWS:,} more")


def write_comparison(comparison: Comparison, folder: Path, names: Container[str], title: str) -> None:
    write_csv(comparison.table.reset_index(), folder / "comparison.csv")
    if "vanishing.png" in names:
        write_bytes(render(plots.vanishing(comparison.posteriors)[0], "png"), folder / "vanishing.png")
    comparison.report(folder / "report.html", title)


def show_comparison(comparison: Comparison) -> None:
    say(f"Mean log density of {counted(len(comparison.held_out), 'held-out event')}; higher is better.", "")
    columns = ["score", "difference", "standard_error", "verdict", "patterns", "revival_share", "communities"]
    show_table(comparison.table.filter(columns).reset_index())
    say("", conclusion(comparison.table))


def show_warnings(warnings: list[str]) -> None:
    if warnings:
        say("", *(f"Check: {warning}" for warning in warnings))


def show_files(folder: Path, names: Iterable[str]) -> None:
    say("", f"Wrote to {folder}: {', '.join(names)}")
