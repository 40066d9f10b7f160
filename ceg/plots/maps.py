"""Maps over the first two features: where events fall, and where each keyword is used."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, PowerNorm
from matplotlib.ticker import MaxNLocator
from scipy.ndimage import gaussian_filter

from bnphawkes.core import Events, InputError
from bnphawkes.core.arguments import as_count
from bnphawkes.core.display import printable
from bnphawkes.core.figures import GREY, LITERAL, axes, colour, new_figure
from ceg.marks import Text
from ceg.model import EventModel
from ceg.plots.sets import Sets, as_sets

CELLS = 64
BLUR = 1.5  # In cells
MOST_DOTS = 2000


def places(events: Sets) -> list[Axes]:
    """A map for each set: its events as dots, over their smoothed density."""
    sets = as_sets(events)
    box = bounding_box(*sets.values())
    grid = new_figure(4.2, 4.2 * len(sets)).subplots(1, len(sets), sharex=True, sharey=True, squeeze=False)
    heats = [heat_map(each, box) for each in sets.values()]
    for number, (ax, (name, each)) in enumerate(zip(grid[0], sets.items(), strict=True)):
        shade(axes(ax, 0), heats[number], box, colour(number), np.max(heats))
        ax.plot(
            *_points(each)[:: 1 + len(each) // MOST_DOTS].T, ".", color="black", markersize=1.5, alpha=0.5
        )
        ax.set_title(name, **LITERAL)
        ax.set_xlabel(printable(each.feature_names[0], 40), **LITERAL)
        grid[0, 0].set_ylabel(printable(each.feature_names[1], 40), **LITERAL)
        ax.xaxis.set_major_locator(MaxNLocator(4))
        ax.ticklabel_format(useOffset=False)
    return list(grid[0])


def keyword_maps(model: EventModel, events: Sets, *, top: int = 10) -> np.ndarray:
    """Where the TF-IDF weight of each of the model's first `top` keywords lies: axes [set, keyword]."""
    model.require_fitted()
    mark = next((mark for mark in model.marks if isinstance(mark, Text)), None)
    if mark is None:
        raise InputError("keyword maps need a model that was fitted with text=")
    sets, words = as_sets(events), mark.facts["words"][: as_count(top, "top")]
    box, weights = bounding_box(*sets.values()), [mark.tfidf(each) for each in sets.values()]
    figure = new_figure(0.4 + 1.45 * len(sets), 0.4 + 1.45 * len(words))
    grid = figure.subplots(len(sets), len(words), squeeze=False)
    for column, word in zip(grid.T, words, strict=True):
        heats = [heat_map(each, box, own[word]) for each, own in zip(sets.values(), weights, strict=True)]
        for number, ax in enumerate(column):
            shade(ax, heats[number], box, colour(number), np.max(heats))
            ax.set(xticks=[], yticks=[])
            ax.spines[:].set_color(GREY)
        column[0].set_title(printable(word, 16), fontsize=10, **LITERAL)
    for ax, name in zip(grid[:, 0], sets, strict=True):
        ax.set_ylabel(name, **LITERAL)
    return grid


def bounding_box(*sets: Events) -> np.ndarray:
    """[[left, right], [bottom, top]] around all their places."""
    points = np.concatenate([_points(events) for events in sets])
    points = points[~np.isnan(points).any(axis=1)]
    if not len(points):
        raise InputError("no event has a place to put on a map")
    margin = np.where(np.ptp(points, axis=0) > 0.0, 0.03 * np.ptp(points, axis=0), 0.5)
    return np.column_stack([points.min(axis=0) - margin, points.max(axis=0) + margin])


def heat_map(events: Events, box: np.ndarray, weights: Any = None) -> np.ndarray:
    """The smoothed share of the events, or of their `weights`, in each cell of the box: [x, y]."""
    x, y = _points(events).T
    heat = gaussian_filter(np.histogram2d(x, y, CELLS, box, weights=weights)[0], BLUR)
    return heat / (heat.sum() or 1.0)


def _points(events: Events) -> np.ndarray:
    if events.features is None or len(events.feature_names) < 2:
        raise InputError("a map needs events that were read with two features=, such as x and y")
    return events.features[:, :2]


def shade(ax: Axes, heat: np.ndarray, box: np.ndarray, tint: Any, hottest: float) -> None:
    """Fill the box with `heat` [x, y], from white up to `tint`."""
    shades = LinearSegmentedColormap.from_list("", ["white", tint])
    norm = PowerNorm(0.5, 0.0, hottest or 1.0)
    ax.imshow(heat.T, shades, norm, aspect="auto", origin="lower", extent=tuple(box.ravel()))
