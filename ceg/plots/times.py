"""Plots along time: sequences, the conditional intensity and density, and the course of training."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from bnphawkes.core import Events
from bnphawkes.core.figures import COLOURS, GREY, axes, colour, label_rows, legend, new_figure, time_axis
from ceg.checks import as_events
from ceg.curves import curves as model_curves
from ceg.curves import sequence_code
from ceg.model import EventModel
from ceg.plots.sets import Sets, as_sets, first_sequences

GRID = 1500


def sequences(events: Sets, *, top: int = 8, ax: Axes | None = None) -> Axes:
    """A row of ticks for the first `top` sequences of each set, coloured by category if there is one.

    Rows whose windows do not all overlap are each drawn from their own start.
    """
    sets = as_sets(events)
    rows = first_sequences(sets, top)
    ax = axes(ax, 0.9 + 0.28 * len(rows))
    names, counts = np.unique([c for _, _, own, _ in rows for c in _categories(own) if c], return_counts=True)
    palette = dict(zip(names[np.argsort(-counts, kind="stable")], COLOURS, strict=False))
    first = next(iter(sets.values()))
    apart = max(start for *_, start in rows) > min(each.end[:top].min() for each in sets.values())
    for row, (number, _, own, start) in enumerate(rows):
        x = own.time - start if apart else time_axis(ax, first, np.append(start, own.time))[1:]
        tints = [palette.get(name, GREY) for name in _categories(own)] if palette else colour(number)
        ax.vlines(x, row - 0.35, row + 0.35, colors=tints, linewidth=1.3)
    if apart:
        ax.set_xlabel(f"{'days' if first.dated else 'time'} since the sequence's start")
    label_rows(ax, [label for _, label, _, _ in rows])
    if palette:
        legend(ax, [(Line2D([], [], color=tint, linewidth=3), name) for name, tint in palette.items()])
    return ax


def curves(model: EventModel, events: Events, *, sequence: Any = None, truth: Any = None) -> list[Axes]:
    """The intensity and the density of the next event along a sequence, by default the first.

    `truth` is a process to draw beside them, such as `ceg.datasets.SelfExciting()`.
    """
    code = 0 if sequence is None else sequence_code(as_events(events, "events"), sequence)
    own = as_events(events, "events").only_sequences(np.arange(len(events.start)) == code)
    # The curves jump at events, so the grid has a point on each side of every one.
    grid = np.unique(
        [*np.linspace(own.start[0], own.end[0], GRID), *own.time, *np.nextafter(own.time, np.inf)]
    )
    found = model_curves(model, own, own.as_times(grid))
    panels = [axes(ax, 0) for ax in new_figure(4.6).subplots(2, sharex=True)]
    for ax, name, symbol in zip(panels, ("intensity", "density"), ("λ", "f"), strict=True):
        x = time_axis(ax, own, grid)
        entries: list = [
            (ax.plot(x, getattr(found, name), color=colour(0), linewidth=1.1, zorder=3)[0], "model")
        ]
        if truth is not None:
            entries.append((ax.fill_between(x, getattr(truth, name)(own, grid), color=GREY, lw=0), "truth"))
        at_events = x[np.searchsorted(grid, own.time)]
        entries.append((ax.plot(at_events, np.zeros(len(own)), "|", color="black")[0], "events"))
        ax.set_ylabel(f"{name} {symbol}(t)")
    panels[0].set_xlabel("")
    legend(panels[0], entries)
    return panels


def training(model: EventModel, *, ax: Axes | None = None) -> Axes:
    """The training and validation scores of each epoch."""
    model.require_fitted()
    log, ax = model.training_log, axes(ax, 3.2, 7.0)
    parts = enumerate(("training", "validation"))
    legend(ax, [(ax.plot(log.index, log[name], ".-", color=colour(k))[0], name) for k, name in parts])
    ax.set(xlabel="epoch", ylabel="nats an event")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    return ax


def _categories(events: Events) -> list[str | None]:
    return [None] * len(events) if events.category is None else events.category.tolist()
