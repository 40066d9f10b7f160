"""Sequences of images, as strips."""

import numpy as np
from matplotlib.axes import Axes

from bnphawkes.core import Events, InputError
from bnphawkes.core.arguments import as_count
from bnphawkes.core.display import readable
from bnphawkes.core.figures import axes, colour, label_rows
from ceg.plots.sets import Sets, as_sets, first_sequences


def image_strips(events: Sets, *, top: int = 4, length: int = 12, ax: Axes | None = None) -> Axes:
    """The first `length` images of the first `top` sequences of each set, each above its time."""
    sets, length = as_sets(events), as_count(length, "length")
    if not all(_drawable(each) for each in sets.values()):
        raise InputError(
            "strips need features shaped [n, height, width], or with 1, 3 or 4 colours after that"
        )
    rows = [(k, label, own.take(slice(length))) for k, label, own, _ in first_sequences(sets, top)]
    pixels = np.concatenate([np.ravel(np.asarray(own.features)) for *_, own in rows])
    low, high = np.nanpercentile(pixels, [0, 100]) if np.isfinite(pixels).any() else (0.0, 1.0)
    longest = max(1, *(len(own) for *_, own in rows))
    ax = axes(ax, 0.2 + 0.8 * len(rows), 1.4 + 0.66 * longest)
    for row, (number, _, own) in enumerate(rows):
        for step, (time, image) in enumerate(
            zip(own.as_times(own.time), np.asarray(own.features), strict=True)
        ):
            box = (step + 0.03, step + 0.97, row + 0.3, row - 0.47)
            scaled = (image - low) / (high - low or 1.0)
            ax.imshow(scaled, cmap="gray", vmin=0.0, vmax=1.0, extent=box, aspect=1.22)
            label = f"{time:%m-%d %H:%M}" if own.dated else readable(time)
            ax.text(step + 0.5, row + 0.33, label, color=colour(number), fontsize=7, ha="center", va="top")
    label_rows(ax, [label for _, label, _ in rows])
    ax.set(xlim=(0, longest), xticks=[], ylim=(len(rows) - 0.5, -0.5))
    ax.spines["bottom"].set_visible(False)
    return ax


def _drawable(events: Events) -> bool:
    shape = np.asarray(events.features).shape
    return len(shape) >= 3 and shape[3:] in ((), (1,), (3,), (4,))
