"""What every plot shares: its axes, its colours, users' text as labels, axes of time, and saving."""

import io
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib import dates, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from bnphawkes.core.display import UNITS, duration, printable
from bnphawkes.core.events import Events

COLOURS = (
    *("#2f6fb0", "#e07b28", "#3a9a5b", "#cc4448", "#8565b5"),
    *("#9a6a4f", "#d672b0", "#a8a325", "#27a9b8", "#34465e"),
)
GREY = "#b3b9c2"
WIDTH = 10.0
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
"""Text properties under which `$x^$` is four characters."""
_LAG_TICKS = (
    *(UNITS["ms"], UNITS["s"] / 10, UNITS["s"], 10 * UNITS["s"], UNITS["min"], 10 * UNITS["min"]),
    *(UNITS["h"], 6 * UNITS["h"], 1, 7, 30, UNITS["y"], 10 * UNITS["y"], 100 * UNITS["y"]),
)


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def new_figure(height: float, width: float = WIDTH) -> Figure:
    """A figure that pyplot knows, so that notebooks and `plt.show()` display it."""
    import matplotlib.pyplot as plt

    return plt.figure(figsize=(width, height), layout="constrained")


def axes(ax: Axes | None, height: float, width: float = WIDTH) -> Axes:
    """The given axes, or those of a new figure of this size in inches."""
    ax = new_figure(height, width).add_subplot() if ax is None else ax
    ax.spines[["top", "right"]].set_visible(False)
    ax.set_axisbelow(True)
    return ax


def keep_literal(texts: Iterable[Text]) -> None:
    for text in texts:
        text.set(text=printable(text.get_text()), **LITERAL)


def label_rows(ax: Axes, labels: Sequence[str]) -> None:
    """Name rows 0, 1, ... from the top."""
    ax.set_yticks(range(len(labels)), [printable(label) for label in labels], fontsize=9, **LITERAL)
    ax.set_ylim(len(labels) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)


def legend(ax: Axes, entries: Sequence[tuple[Any, str]], *, beside: bool = True) -> None:
    place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1.01, 1.0)} if beside else {}
    # matplotlib hides a label that starts with an underscore, so the labels go in afterwards.
    box = ax.legend(
        [handle for handle, _ in entries], ["-"] * len(entries), frameon=False, fontsize=9, **place
    )
    for text, (_, label) in zip(box.get_texts(), entries, strict=True):
        text.set_text(label)
    keep_literal(box.get_texts())


def time_axis(ax: Axes, events: Events, times: np.ndarray) -> np.ndarray:
    """Make the x axis show the events' kind of time, and return where `times` lie on it."""
    ax.grid(axis="x", color="#e8eaee")
    if not events.dated:
        ax.set_xlabel("time")
        return times
    zone = events.as_times(times[0]).tzinfo
    locator = dates.AutoDateLocator(zone, minticks=3, maxticks=9)
    ax.xaxis.set_major_locator(locator)
    ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator, zone))
    return times + dates.date2num(np.datetime64("1970-01-01"))


def lag_axis(
    ax: Axes, label: str, shortest: float, longest: float, *, dated: bool, most_ticks: int = 9
) -> None:
    """Make the x axis a log scale of lengths of time."""
    ax.set(xscale="log", xlim=(shortest, longest), xlabel=label)
    ax.grid(color="#e8eaee")
    if dated:
        ticks = [tick for tick in _LAG_TICKS if shortest <= tick <= longest]
        if len(ticks) > 1:
            ax.set_xticks(ticks[:: 1 + (len(ticks) - 1) // most_ticks])
        ax.xaxis.set_minor_locator(ticker.NullLocator())
    ax.xaxis.set_major_formatter(lambda lag, _: duration(lag, dated))


def render(ax: Axes, kind: str) -> bytes:
    """The whole figure of `ax` as a "png" or "svg" file. It is closed afterwards."""
    import matplotlib.pyplot as plt

    figure: Any = ax.figure
    image = io.BytesIO()
    # An SVG keeps text as text, for the browser's fonts to draw in any script.
    with mpl.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(image, format=kind, dpi=130)
    plt.close(figure)
    return image.getvalue()
