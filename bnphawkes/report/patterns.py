"""The report's table of patterns, each with its activity over time and its most typical events."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from bnphawkes.core.display import duration, printable, readable
from bnphawkes.core.pages import element, joined, note, table
from bnphawkes.models.history import compact
from bnphawkes.plots.names import marks_of
from bnphawkes.plots.timeline import activity
from bnphawkes.posterior import Patterns

MOST_PATTERNS = 500
EXAMPLES = 3


def pattern_section(post: Patterns, most: int = MOST_PATTERNS) -> list[Markup]:
    shown, dated = post.patterns.head(most), post.events.dated
    counts, examples = activity(post, most, bins=60)[0], typical_rows(post, shown.index)
    rows = [
        {
            "pattern": label,
            "events": row["size"],
            "top marks and typical events": _about(post, row, examples[label]),
            "activity": _sparkline(count) + element("small", _span(row, dated)),
            "branching ratio": _estimate(row, "branching_ratio", dated=False),
            "time scale": _estimate(row, "time_scale", dated) if row["time_scale_resolved"] else "unresolved",
            "exogenous": f"{row['exogenous_share']:.0%}",
        }
        for (label, row), count in zip(shown.to_dict("index").items(), counts, strict=False)
    ]
    guide = (
        "The branching ratio is how many events an event triggers on average, and the time scale is how "
        "soon. An exogenous event was triggered by no other. Ranges hold 90% of the posterior."
    )
    if len(post.patterns) > most:
        guide += f" These are the {most:,} largest of {len(post.patterns):,} patterns."
    # As objects, because a column of strings would forget which are markup.
    return [note(guide), table(pd.DataFrame(rows, dtype=object), "wide")]


def feature_section(features: pd.DataFrame, most: int = MOST_PATTERNS) -> list[Markup]:
    guide = "A pattern is a set of these features, so an event can have several, or none."
    if len(features) > most:
        guide += f" These are the {most:,} commonest of {len(features):,}."
    return [note(guide), table(features.head(most).reset_index(), "wide")]


def typical_rows(post: Patterns, patterns: pd.Index) -> dict[int, list[int]]:
    """For each pattern, input rows with different texts whose tokens are the commonest in that pattern."""
    items, pattern = post.stream.items, compact(post.stream_labels)
    tokens = pd.DataFrame({"pattern": pattern[items.event], "field": items.field, "token": items.token})
    common = tokens.groupby(list(tokens), sort=False)["token"].transform("size").to_numpy()
    score = np.bincount(items.event, common, len(pattern)) / np.sqrt(np.diff(items.start) + 1)
    rows = pd.DataFrame({"pattern": post.labels, "score": post.in_input_order(score)})
    if post.events.text is not None:
        rows = rows.assign(text=post.events.text).drop_duplicates(["pattern", "text"])
    best = rows[rows["pattern"].isin(patterns)].sort_values("score", ascending=False, kind="stable")
    return {label: list(group.index[:EXAMPLES]) for label, group in best.groupby("pattern")}


def _about(post: Patterns, row: Mapping[str, Any], examples: list[int]) -> Markup:
    events, lines = post.events, []
    for index in examples:
        marks = [
            values[index] for values in (events.user, events.category, events.text) if values is not None
        ]
        time = events.as_times(events.time[index])
        parts = [_moment(time, events.dated), *(printable(mark, 200) for mark in marks if mark)]
        lines.append(element("li", " · ".join(parts)))
    return element("div", element("b", printable(marks_of(row), 300)) + element("ul", joined(lines)), "prose")


def _moment(time: Any, dated: bool) -> str:
    return readable(time) if dated else f"{time:.10g}"


def _span(row: Mapping[str, Any], dated: bool) -> str:
    edges = row["first_seen"], row["last_seen"]
    return " to ".join(f"{edge:%Y-%m-%d}" if dated else readable(edge) for edge in edges)


def _estimate(row: Mapping[str, Any], name: str, dated: bool) -> Markup:
    centre, low, high = (duration(row[name + suffix], dated) for suffix in ("", "_low", "_high"))
    return element("span", centre) + element("small", f"{low} to {high}")


def _sparkline(counts: np.ndarray) -> Markup:
    heights = np.ceil(20 * np.sqrt(counts / counts.max()))
    bars = "".join(f"M{index + 0.5} 20v-{heights[index]:.0f}" for index in np.flatnonzero(counts))
    layout = '<svg class="spark" viewBox="0 0 {} 20" preserveAspectRatio="none"><path d="{}"/></svg>'
    return Markup(layout).format(len(counts), bars)
