"""The one training loop: epochs until validation stops improving, with recovery from divergence."""

import copy
import math
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import torch
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from bnphawkes.core import InputError
from ceg.checkpoints import Checkpoint
from ceg.model import EventModel
from ceg.schedule import Schedule
from ceg.streams import Stream
from ceg.trainer import Trainer

WORTHWHILE = 1e-4  # Nats an event. A smaller gain is kept, but does not renew the patience.
RETRIES = 3


def train(
    model: EventModel,
    stream: Stream,
    schedule: Schedule,
    rng: np.random.Generator,
    progress: bool | None,
    checkpoint: Checkpoint | None,
    callback: Callable[[EventModel], bool | None] | None,
) -> None:
    """Leave `model` with its best weights, even if training diverges or Ctrl-C stops it."""
    began, log = time.monotonic(), model.facts["log"]
    trainer = Trainer(model, stream, schedule, rng)
    standing = trainer.standing
    if checkpoint is not None and checkpoint.resumes:
        checkpoint.restore(trainer)
        began -= log[-1]["seconds"]
    with _display(progress) as show, _interruptible(model), torch.enable_grad():
        for epoch in range(len(log) + 1, schedule.epochs + 1):
            if standing.stale >= schedule.patience or standing.failures > RETRIES:
                break
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Encountered (NaN|[+-]inf)")  # Pyro's; dealt with below.
                training = trainer.epoch(began + schedule.time_limit)
            with trainer.averaged():
                row = trainer.validate() if math.isfinite(training) else {"validation": math.nan}
                diverged = not math.isfinite(row["validation"])
                log.append({"epoch": epoch, "seconds": time.monotonic() - began, "training": training} | row)
                standing.stale = 0 if row["validation"] > standing.best + WORTHWHILE else standing.stale + 1
                if not diverged and row["validation"] > standing.best:
                    standing.best, standing.best_state = row["validation"], copy.deepcopy(model.state_dict())
                show(epoch, row)
                stopped = not diverged and callback is not None and callback(model)
            if diverged:
                standing.failures += 1
                trainer.restart(standing.best_state)
                trainer.slow_down(0.1)
            elif standing.stale and standing.stale % 2 == 0:
                trainer.slow_down(0.6)
            if checkpoint is not None:
                checkpoint.write(trainer)
            if stopped or time.monotonic() - began > schedule.time_limit:
                break
    model.load_state_dict(standing.best_state)
    model.zero_grad()
    if standing.best == -math.inf:
        raise InputError("training never reached a finite score; lower learning_rate=, or check the marks")
    if standing.failures:
        warnings.warn(
            "training diverged, so it went back to its best checkpoint", RuntimeWarning, stacklevel=3
        )


@contextmanager
def _interruptible(model: EventModel) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        if not model.facts["log"]:
            raise
        model.facts["interrupted"] = True
        warnings.warn("training was interrupted; the best model so far is kept", RuntimeWarning, stacklevel=5)


@contextmanager
def _display(progress: bool | None) -> Iterator[Callable[[int, dict[str, float]], None]]:
    console = Console(stderr=True)
    hidden = not (console.is_terminal if progress is None else progress)
    columns = (BarColumn(12), TextColumn("{task.description}"), TimeElapsedColumn())
    with Progress(*columns, console=console, disable=hidden) as bar:
        task = bar.add_task("Training", total=None)

        def show(epoch: int, row: dict[str, float]) -> None:
            figures = ", ".join(f"{name} {value:.4f}" for name, value in row.items())
            bar.update(task, description=f"Epoch {epoch}: {figures} (nats an event)")

        yield show
