"""The paper's figures. Each function takes the runs that it shows, and returns one of the figure's axes."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from matplotlib.axes import Axes

from bnphawkes.core import Events
from bnphawkes.core.figures import GREY, colour, new_figure
from ceg import plots
from ceg.plots.maps import bounding_box, heat_map, shade
from ceg.reproduction.data import TRUTHS
from ceg.reproduction.study import FIXED_BANDWIDTH, Run, Study, opening
from ceg.smoothing import SmoothedGaps

GIVEN_IMAGES, NEW_IMAGES = 2, 8
MAPPED_EVENTS = 1000
MONTHS, DAYS, BUSIEST = 80, 30, 500
SNAPSHOTS = (2, 4, 6, 8)  # Events seen


def reflection(study: Study, runs: list[Run]) -> Axes:
    """Figure B1: a kernel estimate of an exponential density, with and without mirror images."""
    samples = torch.tensor(np.random.default_rng(0).exponential(size=(1, 2000)))
    plain = SmoothedGaps(samples, torch.full_like(samples, FIXED_BANDWIDTH / 2), samples.shape[1])
    ax, grid = new_figure(3.0, 6.0).add_subplot(), torch.linspace(0.0, 4.0, 200)
    ax.fill_between(grid, (-grid).exp(), color=GREY, label="truth")
    for number, (name, law) in enumerate({"plain": plain, "reflected": plain.reflected()}.items()):
        log_hazard, cumulative = law.evaluate(grid)
        ax.plot(grid, (log_hazard - cumulative).exp(), color=colour(number), label=name)
    ax.set(xlabel="gap", ylabel="density")
    ax.legend(frameon=False)
    return ax


def ablations(study: Study, runs: list[Run]) -> Axes:
    """Figure B2: each KDE's density along a test sequence, as training goes on."""
    own, times = opening(study.parts(runs[0].data)[1])
    grid = _panels(len(runs), 4, 1.7, 3.2)
    for row, run in zip(grid, runs, strict=True):
        densities = study.result(run)["densities"]
        for ax, epoch in zip(row, np.geomspace(1, len(densities), len(row)).round().astype(int), strict=True):
            ax.fill_between(times, TRUTHS[run.data].density(own, times), color=GREY, lw=0)
            ax.plot(times, densities[epoch - 1], color=colour(0), lw=1)
            ax.set_title(f"{run.model}, epoch {epoch}", fontsize=9)
    return grid[0, 0]


def curves(study: Study, runs: list[Run]) -> Axes:
    """Figure F3: the density and the intensity along a test sequence, over the true ones."""
    names = list(dict.fromkeys(run.data for run in runs))
    grid = _panels(2, len(names), 2.4, 6.0, share=False)
    for column, name in zip(grid.T, names, strict=True):
        own, times = opening(study.parts(name)[1])
        models = {run.model: study.model(run) for run in runs if run.data == name}
        for ax, curve in zip(column, ("density", "intensity"), strict=True):
            true = getattr(TRUTHS[name], curve)(own, times)
            ax.fill_between(times, true, color=GREY, lw=0, label="truth")
            for number, (label, model) in enumerate(models.items()):
                ax.plot(times, getattr(model, curve)(own, times), color=colour(number), lw=0.9, label=label)
            ax.set(title=f"{name}: {curve}", ylim=(0.0, 1.3 * true.max()))
    grid[0, -1].legend(frameon=False, loc="upper left", bbox_to_anchor=(1.0, 1.0))
    return grid[0, 0]


def strips(study: Study, runs: list[Run], top: int) -> Axes:
    """Figures 3 and F5: each model continues test sequences from their first two images."""
    names = list(dict.fromkeys(run.data for run in runs))
    grid = _panels(1, len(names), 0.3 + 2.4 * top, 8.0, share=False)
    for ax, name in zip(grid[0], names, strict=True):
        test = study.parts(name)[1]
        real = test.only_sequences(np.arange(len(test.start)) < top)
        first = real.take(np.arange(len(real)) - np.searchsorted(real.sequence, real.sequence) < GIVEN_IMAGES)
        history = Events.from_arrays(
            first.time, features=first.features, sequence=first.sequence, start=real.start[0]
        )
        sets, pixels = {"real": real}, np.asarray(real.features)
        for run in (run for run in runs if run.data == name):
            made = study.model(run).generate(history=history, n_events=NEW_IMAGES, seed=0)
            # Heavy-tailed pixels would wash out the rest.
            visible = np.clip(np.asarray(made.features), pixels.min(), pixels.max())
            sets[run.model] = history.concat(replace(made, features=visible))
        plots.image_strips(sets, top=top, length=GIVEN_IMAGES + NEW_IMAGES, ax=ax)
    return grid[0, 0]


def catalogues(study: Study, runs: list[Run]) -> Axes:
    """Figure 4: one month, darker when later, and then a thousand events over their smoothed density."""
    real = study.parts(runs[0].data)[0]
    sets = {"real": real} | {
        run.model: study.model(run).generate(MONTHS, n_events=BUSIEST, horizon=30, seed=0) for run in runs
    }
    box, grid = bounding_box(real), _panels(2, len(sets), 2.6, 2.6)
    for (month, many), (name, events) in zip(grid.T, sets.items(), strict=True):
        own, some = events.take(events.sequence == 0), events.take(slice(MAPPED_EVENTS))
        month.scatter(*np.asarray(own.features).T, c=own.time, cmap="Reds", vmin=-10, vmax=30, s=14)
        month.set_title(name)
        heat = heat_map(some, box)
        shade(many, heat, box, "black", heat.max())
        many.plot(*np.asarray(some.features).T, ".", color=colour(3), markersize=1.5)
    grid[0, 0].set(xlim=box[0], ylim=box[1])
    return grid[0, 0]


def keywords(study: Study, runs: list[Run]) -> Axes:
    """Figure 5: where each keyword's weight lies, in held-out days and in generated ones."""
    model, test = study.model(runs[0]), study.parts(runs[0].data)[1]
    made = model.generate(DAYS, horizon=24, n_events=BUSIEST, seed=0)
    return plots.keyword_maps(model, {"real": test, "generated": made})[0, 0]


def snapshots(study: Study, runs: list[Run]) -> Axes:
    """Figures F4 and F6: the density of an event's place, given its time and the events before it."""
    train, test = study.parts(runs[0].data)
    own = test.take(test.sequence == np.argmax(np.bincount(test.sequence) > max(SNAPSHOTS)))
    own = own.take(np.argsort(own.time))
    places, box = np.asarray(own.features), np.quantile(np.asarray(train.features), [0.001, 0.999], axis=0).T
    models: dict[str, Any] = {"truth": TRUTHS[runs[0].data]} if runs[0].data in TRUTHS else {}
    models |= {run.model: study.model(run) for run in runs}
    grid, cells = _panels(len(models), len(SNAPSHOTS), 2.1, 2.3), study.mode.cells
    for column, seen in zip(grid.T, SNAPSHOTS, strict=True):
        trials = _trials(own.take(slice(seen + 1)), box, cells)
        heats = np.exp([model.score(trials).marks[seen :: seen + 1] for model in models.values()])
        for ax, name, heat in zip(column, models, heats, strict=True):
            shade(ax, heat.reshape(cells, cells), box, "black", np.quantile(heats, 0.995))
            ax.plot(*places[:seen].T, "o", color=colour(0), fillstyle="none")
            ax.plot(*places[seen], "o", color=colour(3), markersize=4)
            ax.set_title(f"{name}, t = {own.time[seen]:.1f}", fontsize=9)
    return grid[0, 0]


def _trials(events: Events, box: np.ndarray, cells: int) -> Events:
    """A copy of `events` for each cell of the box, with the last event moved to its centre."""
    sides = [np.linspace(low, high, 2 * cells + 1)[1::2] for low, high in box]
    places = np.tile(np.asarray(events.features), (cells**2, 1, 1))
    places[:, -1] = np.stack(np.meshgrid(*sides, indexing="ij"), -1).reshape(-1, 2)
    return Events.from_arrays(
        np.tile(events.time, cells**2),
        sequence=np.repeat(np.arange(cells**2), len(events)),
        features=places.reshape(-1, 2),
        feature_names=events.feature_names,
        start=0,
    )


def _panels(rows: int, columns: int, height: float, width: float, *, share: bool = True) -> np.ndarray:
    return new_figure(rows * height, columns * width).subplots(
        rows, columns, sharex=share, sharey=share, squeeze=False
    )
