"""What `fit`, `generate` and `evaluate` do, write and print."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import ceg
from bnphawkes.core import Events, InputError
from bnphawkes.core.display import counted
from bnphawkes.core.errors import shown
from bnphawkes.core.exporting import output_folder, write_csv
from bnphawkes.core.files import write_bytes
from bnphawkes.core.read_options import ReadOptions
from bnphawkes.core.terminal import say, show_table
from ceg.cli import files

MODEL_FILE = "model.ceg"
FIT_FILES = (MODEL_FILE, "training.csv", "training.png")
CHECKPOINT = "checkpoint.ceg"


def fit(file: Path, out: Path, reading: ReadOptions, settings: dict[str, Any]) -> None:
    reading = files.with_easytpp_columns(reading, file)
    events = reading.read(file)
    folder = output_folder(out, FIT_FILES, [file])
    model = train(events, reading, folder, **{"checkpoint": folder / CHECKPOINT} | settings)
    if model.facts.get("interrupted"):
        say("Stopped. Run the same command to go on from its checkpoint.")
    elif "checkpoint" not in settings:
        (folder / CHECKPOINT).unlink(missing_ok=True)
    _show_training(model, events, folder)


def fit_seeds(
    file: Path, out: Path, reading: ReadOptions, seeds: str, scheduler: str | None, settings: dict[str, Any]
) -> None:
    if not all(part.strip().isdecimal() for part in seeds.split(",")):
        raise InputError(f"--seeds must list whole numbers, such as 0,1,2, not {shown(seeds)}")
    listed = [int(part) for part in seeds.split(",")]
    reading = files.with_easytpp_columns(reading, file)
    events = reading.read(file)
    folders = {seed: output_folder(out / f"seed-{seed}", FIT_FILES, [file]) for seed in listed}
    settings = {name: value for name, value in settings.items() if name != "seed"}
    for seed, model in ceg.fit_seeds(events, listed, scheduler=scheduler, **settings).items():
        _write_fit(model, reading, folders[seed])
        _show_training(model, events, folders[seed])


def _show_training(model: "ceg.EventModel", events: Events, folder: Path) -> None:
    log = model.training_log
    best = log.loc[log["validation"].idxmax()]
    kl = f", with a KL of {best['kl']:.4f}" if "kl" in best else ""
    say(
        f"Trained on {_extent(events)} for {counted(len(log), 'epoch')}.",
        f"The best validation score was {best['validation']:.4f} nats an event{kl}.",
        f"Wrote to {folder}: {', '.join(FIT_FILES)}",
    )


def train(events: Events, reading: ReadOptions, folder: Path, **settings: Any) -> "ceg.EventModel":
    """Fit a model, and write `FIT_FILES`."""

    def remember(model: "ceg.EventModel") -> None:
        model.facts["reading"] = files.to_remember(reading)

    # Told after every epoch, a checkpoint knows its columns too. One that had finished runs no epoch.
    model = ceg.fit(events, callback=remember, **settings)
    _write_fit(model, reading, folder)
    return model


def _write_fit(model: "ceg.EventModel", reading: ReadOptions, folder: Path) -> None:
    from bnphawkes.core.figures import render

    saved, table, picture = (folder / name for name in FIT_FILES)
    model.facts["reading"] = files.to_remember(reading)
    model.save(saved)
    write_csv(model.training_log.reset_index(), table)
    write_bytes(render(ceg.plots.training(model), "png"), picture)


def generate(
    source: Path, out: Path, history: Path | None, given: ReadOptions, settings: dict[str, Any], device: str
) -> None:
    if out.suffix.lower() not in files.WRITTEN_SUFFIXES:
        raise InputError(
            f"--out must end in one of {', '.join(files.WRITTEN_SUFFIXES)}, not {shown(out.name)}"
        )
    if history is None and given.end is not None:
        raise InputError("--end is when --history's recording ended; for new sequences use --horizon")
    model = ceg.load(source := _model_file(source), device)
    reading = files.recalled(model.facts, given)
    if history is not None:
        settings["history"] = files.read_for(model.facts, reading, history)
    elif given.start is not None:
        settings["start"] = files.as_time(given.start, reading, model.facts)
    target = output_folder(out.parent, [out.name], filter(None, [source, history])) / out.name
    events = model.generate(**settings)
    types = next((mark.facts["names"] for mark in model.marks if mark.role == "category"), [""])
    files.write_events(events, reading, target, types)
    say(f"Wrote {_extent(events)} to {target}.")


def evaluate(
    source: Path, file: Path, history: Path | None, given: ReadOptions, protocol: str, seed: int, device: str
) -> None:
    from scipy.stats import kstest

    model = ceg.load(_model_file(source), device)
    reading = files.recalled(model.facts, given)
    if history is None:
        events, earlier = files.read_for(model.facts, reading, file), None
    else:  # One window covers both files: the history opens it, and the scored events close it.
        earlier = files.read_for(model.facts, replace(reading, end=None), history)
        events = files.read_for(model.facts, replace(reading, start=None), file)
    score = model.score(events, history=earlier, protocol=protocol, seed=seed)
    parts = ("all", "time", "marks") if model.marks else ("all",)
    rows = [(part, f"{score.mean(part):.4f}", score.standard_error(part)) for part in parts]
    residuals = model.residuals(events, history=earlier, seed=seed)
    test = kstest(residuals[~np.isnan(residuals)], "expon")
    say(f"Log-likelihood of {counted(score.n_events, 'event')}, in nats an event; higher is better.", "")
    show_table(pd.DataFrame(rows, columns=["part", "score", "standard_error"]))
    say(
        "",
        f"Rescaled gaps against Exp(1): KS distance {test.statistic:.3f}, p = {test.pvalue:.2g}.",
    )


def _model_file(source: Path) -> Path:
    source = source.expanduser()
    return source / MODEL_FILE if source.is_dir() else source


def _extent(events: Events) -> str:
    return f"{counted(len(events), 'event')} in {counted(len(events.start), 'sequence')}"
