"""Which fits each table and figure needs, and the command that makes them all."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd

from bnphawkes.core.arguments import as_choice, as_number
from bnphawkes.core.exporting import output_folder, write_csv
from bnphawkes.core.figures import render
from bnphawkes.core.files import write_bytes
from bnphawkes.core.terminal import say
from ceg.checks import as_device
from ceg.reproduction import figures, tables
from ceg.reproduction.study import ABLATIONS, FULL, QUICK, Mode, Run, Study

Output = tuple[Callable[[Study, list[Run]], Any], list[Run]]

TIMED = ("self-exciting", "self-correcting")
IN_TIME = ("rmtpp", "neural-hawkes", "fullynn", "dnsk", "cvae")
IN_SPACE = ("etas", "dnsk", "cvae")


def outputs(mode: Mode) -> dict[str, Output]:
    def runs(data: Sequence[str], models: Sequence[str], seeds: int = 1) -> list[Run]:
        return [Run(*each) for each in product(data, models, range(seeds))]

    table = runs(TIMED, IN_TIME, mode.seeds) + runs(["synthetic-3d"], IN_SPACE, mode.seeds)
    table += runs(["earthquakes"], ("etas", "power-etas", "dnsk", "cvae"), mode.seeds)
    quakes, pictures = runs(["earthquakes"], IN_SPACE), runs(["mnist", "cifar"], ["dnsk", "cvae"])
    ablated = runs(["self-exciting"], list(ABLATIONS))
    return {
        "table-1": (tables.scores, table),
        "table-b2": (tables.scores, ablated),
        "table-e1": (tables.generation_times, quakes + pictures),
        "figure-3": (partial(figures.strips, top=1), pictures),
        "figure-4": (figures.catalogues, quakes),
        "figure-5": (figures.keywords, runs(["incidents"], ["cvae"])),
        "figure-b1": (figures.reflection, []),
        "figure-b2": (figures.ablations, ablated),
        "figure-f3": (figures.curves, runs(TIMED, IN_TIME)),
        "figure-f4": (figures.snapshots, runs(["synthetic-3d"], IN_SPACE)),
        "figure-f5": (partial(figures.strips, top=4), pictures),
        "figure-f6": (figures.snapshots, quakes),
    }


def reproduce(
    out: Path,
    files: dict[str, Path | None],
    quick: bool = False,
    only: Sequence[str] | None = None,
    time_limit: float | None = None,
    jobs: int = 1,
    device: str = "cpu",
) -> None:
    """Write to a folder in `out` that is named after the mode. Fits that are already there are kept."""
    mode = QUICK if quick else FULL
    if time_limit is not None:
        mode = replace(mode, time_limit=as_number(time_limit, "time_limit"))
    known, given = outputs(mode), {name: path for name, path in files.items() if path is not None}
    wanted = {as_choice(name, "only", known): known[name] for name in only or known}
    folder = output_folder(out / mode.name, map(_file_name, wanted), given.values())
    study = Study(output_folder(folder / "fits", []), mode, given, str(as_device(device)))
    for name in given:  # A bad file is reported before any training.
        study.parts(name)
    for name, (make, needed) in wanted.items():
        runs = [run for run in needed if study.has(run.data)]
        if lacking := sorted({f"--{run.data}" for run in needed if not study.has(run.data)}):
            say(f"{name} is {'incomplete' if runs else 'left out'} without {' and '.join(lacking)}.")
        if needed and not runs:
            continue
        for run in study.complete(runs, jobs):
            say(f"Fitted {run.model} to {run.data} with seed {run.seed}.")
        made, path = make(study, runs), folder / _file_name(name)
        if isinstance(made, pd.DataFrame):
            write_csv(made, path)
        else:
            write_bytes(render(made, "png"), path)
        say(f"Wrote {path}.")


def _file_name(name: str) -> str:
    return f"{name}.csv" if name.startswith("table") else f"{name}.png"
