"""The fits behind the tables and figures. Each is saved when it ends, and is never repeated."""

import json
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed

from bnphawkes.core import Events
from bnphawkes.core.files import write_bytes
from ceg.comparison import fit_fully
from ceg.kde import KDE
from ceg.model import EventModel
from ceg.reproduction import data
from ceg.schedule import Schedule
from ceg.storage import load

FIXED_BANDWIDTH = 0.2  # In mean gaps
ABLATIONS = {
    "kde-plain": KDE(bandwidth=FIXED_BANDWIDTH, reflect=False),
    "kde-unreflected": KDE(reflect=False),
    "kde-both": KDE(),
}
SHOWN_EVENTS = 25
GRID = 600


@dataclass(frozen=True)
class Mode:
    name: str
    sequences: int  # In each simulated set
    seeds: int
    epochs: int  # At most
    thinning_limit: float  # Seconds, for each cell of Table E1
    cells: int  # Along each side of a map of densities
    time_limit: float = math.inf  # Seconds of training, for each model


FULL = Mode("full", 1000, 3, Schedule.epochs, 60.0, 32)
QUICK = Mode("quick", 60, 1, 8, 3.0, 12)


class Run(NamedTuple):
    data: str
    model: str
    seed: int = 0

    def __str__(self) -> str:
        return f"{self.data}.{self.model}.{self.seed}"


@dataclass
class Study:
    folder: Path  # Of the saved fits
    mode: Mode
    files: dict[str, Path]
    device: str = "cpu"
    _parts: dict[str, tuple[Events, Events]] = field(default_factory=dict)

    def has(self, name: str) -> bool:
        return name in data.TRUTHS or name in self.files

    def parts(self, name: str) -> tuple[Events, Events]:
        if name not in self._parts:
            self._parts[name] = data.parts(name, self.mode.sequences, self.files.get(name))
        return self._parts[name]

    def model(self, run: Run) -> EventModel:
        return load(self.folder / f"{run}.ceg")

    def result(self, run: Run) -> dict[str, Any]:
        return json.loads((self.folder / f"{run}.json").read_text())

    def complete(self, runs: Iterable[Run], jobs: int = 1) -> Iterator[Run]:
        """Make the fits that are missing, and yield each as it ends."""
        missing = [run for run in dict.fromkeys(runs) if not (self.folder / f"{run}.json").exists()]
        work = (
            delayed(_carry_out)(run, self.parts(run.data), self.folder, self.mode, self.device)
            for run in missing
        )
        return Parallel(jobs, return_as="generator_unordered", max_nbytes=None, batch_size=1)(work)


def opening(events: Events) -> tuple[Events, np.ndarray]:
    """The first sequence, and a grid of times over its first events."""
    own = events.only_sequences(np.arange(len(events.start)) == 0)
    return own, np.linspace(
        own.start[0], np.append(np.sort(own.time), own.end)[: SHOWN_EVENTS + 1].max(), GRID
    )


def _carry_out(run: Run, parts: tuple[Events, Events], folder: Path, mode: Mode, device: str) -> Run:
    (train, test), densities = parts, []

    def watch(model: EventModel) -> None:
        if run.model in ABLATIONS:
            densities.append(model.density(*opening(test)).tolist())

    learner = ABLATIONS.get(run.model, run.model)
    model = fit_fully(
        train,
        learner,
        seed=run.seed,
        device=device,
        epochs=mode.epochs,
        time_limit=mode.time_limit,
        callback=watch,
        progress=False,
    )
    model.save(folder / f"{run}.ceg")
    seconds = float(model.training_log["seconds"].iloc[-1])
    result = run._asdict() | measures(model, test, data.TRUTHS.get(run.data))
    result |= {
        "epochs": len(model.training_log),
        "seconds": seconds,
        "cut_short": seconds > mode.time_limit or len(model.training_log) == mode.epochs,
    }
    # Written last, because it is what marks the run as done.
    write_bytes(
        json.dumps(result | {"device": device, "densities": densities}).encode(), folder / f"{run}.json"
    )
    return run


def measures(model: EventModel, test: Events, truth: Any) -> dict[str, float]:
    """Mean relative errors are taken at the test events."""
    score = model.score(test)
    if truth is None:
        return {"log_likelihood": score.mean()}
    ratio = score - truth.score(test)
    of_density = ratio.time + ratio.marks
    of_intensity = of_density + model.residuals(test) - truth.residuals(test)
    return {
        "log_likelihood": score.mean(),
        "less_true": ratio.mean(),
        "less_true_noise": ratio.standard_error(),
        "error_of_density": float(np.abs(np.expm1(of_density)).mean()),
        "error_of_intensity": float(np.abs(np.expm1(of_intensity)).mean()),
    }
