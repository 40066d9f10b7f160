"""When each pattern was active."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import StepPatch

from bnphawkes.core.arguments import as_count
from bnphawkes.core.figures import GREY, axes, colour, label_rows, time_axis
from bnphawkes.plots.names import others, pattern_names
from bnphawkes.posterior import Patterns

BINS = 240


def activity(post: Patterns, top: int, bins: int = BINS) -> tuple[np.ndarray, np.ndarray]:
    """Counts [pattern, bin] of the `top` largest patterns and then of all others, and the bins' edges."""
    events, n_rows = post.events, min(len(post.patterns), top + 1)
    row = np.minimum(post.patterns.index.get_indexer(post.labels), top)
    first, last, tick = events.start.min(), events.end.max(), post.stream.resolution
    edges = np.linspace(first, last, bins + 1)
    if tick > 0:  # Bins that held different numbers of a coarse clock's ticks would show false stripes.
        width = tick * np.ceil((last - first + tick) / bins / tick)
        edges = first - tick / 2 + width * np.arange(np.ceil((last - first + tick) / width) + 1)
    return np.histogram2d(row, events.time, (np.arange(n_rows + 1), edges))[0], edges


def draw_band(ax: Axes, row: int, count: np.ndarray, edges: np.ndarray, shade: str) -> None:
    half = np.where(count > 0, np.maximum(0.44 * np.sqrt(count / count.max()), 0.07), 0.0)
    ax.axhline(row, color="#e8eaee", linewidth=0.6, zorder=0)
    # `ax.stairs` would work out the limits a segment at a time, which is slower than drawing them.
    style: dict[str, Any] = {"baseline": row - half, "color": shade, "linewidth": 0}
    ax.add_artist(StepPatch(row + half, edges, **style))


def timeline(post: Patterns, top: int = 20, ax: Axes | None = None) -> Axes:
    """A band for each of the `top` largest patterns, and one for the rest.

    A band's thickness is the square root of its count, on its own scale, so lone events show beside bursts.
    """
    counts, edges = activity(post, as_count(top, "top"))
    names = pattern_names(post.patterns.head(top))
    if len(counts) > top:
        names.append(others(len(post.patterns) - top))
    ax = axes(ax, 1.0 + 0.3 * len(counts))
    edges = time_axis(ax, post.events, edges)
    for row, count in enumerate(counts):
        draw_band(ax, row, count, edges, colour(row) if row < top else GREY)
    label_rows(ax, [f"{name}  ({size:,.0f})" for name, size in zip(names, counts.sum(axis=1), strict=True)])
    ax.set_xlim(edges[0], edges[-1])
    return ax
