"""The one training loop: Adam on pieces of sequences, with averaged weights and early stopping."""

import copy
import math
import time
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from bnphawkes.core import InputError
from bnphawkes.core.arguments import as_generator
from ceg.checkpoints import Checkpoint
from ceg.checks import seeded
from ceg.model import EventModel
from ceg.schedule import Schedule
from ceg.streams import Stream
from ceg.timing import MANY_SEQUENCES

SMALLEST_BATCH = 64  # Batches grow with the square root of the data, up to the schedule's size.
WORTHWHILE = 1e-4  # Nats an event. A smaller gain is kept, but does not renew the patience.
RETRIES = 3
AVERAGED_EPOCHS = 3


def validation_slots(stream: Stream, share: float, rng: np.random.Generator) -> np.ndarray:
    """Whole sequences if there are many and none dominates, and otherwise the last events of each."""
    sizes = np.diff(stream.first)
    filled = np.flatnonzero(sizes > 2)
    if len(filled) >= MANY_SEQUENCES and sizes.max() < sizes.sum() / 3:
        count = np.clip(round(share * len(sizes)), 1, len(sizes) - 1)
        held = np.repeat(rng.permutation(len(sizes)) < count, sizes)
    elif len(filled):
        kept = np.where(sizes > 2, np.clip(np.round((1.0 - share) * (sizes - 1)), 1, sizes - 2), sizes)
        held = stream.position.cpu().numpy() >= np.repeat(kept, sizes)
    else:
        held = np.repeat(np.arange(len(sizes)) == np.flatnonzero(sizes > 1)[-1], sizes)
    return held


@dataclass
class Standing:
    """How training has gone so far."""

    best_state: dict[str, torch.Tensor]
    best: float = -math.inf
    stale: int = 0  # Epochs since a worthwhile gain
    failures: int = 0


class Trainer:
    """Steps move `model`'s weights, and `average` follows them. It is the average that is validated."""

    def __init__(
        self, model: EventModel, stream: Stream, schedule: Schedule, rng: np.random.Generator
    ) -> None:
        self.model, self.stream, self.rng = model, stream, rng
        held = validation_slots(stream, schedule.validation, rng)
        self.pieces = stream.pieces(~held, model.piece, model.lead_in)
        self.held = stream.pieces(held, model.reach, model.reach)
        self.size = min(schedule.batch_size, max(round(2.5 * math.sqrt((~held).sum())), SMALLEST_BATCH))
        self.checking_size = 4 * schedule.batch_size
        is_event, timed = stream.is_event.cpu().numpy(), (stream.is_event & stream.timed).cpu().numpy()
        self.events = [max(is_event[part].sum(), 1) for part in (~held, held)]
        self.jacobians = [timed[part].sum() * math.log(model.unit) for part in (~held, held)]
        self.weights: list[torch.Tensor] = [weight for weight in model.parameters() if weight.requires_grad]
        self.average = [weight.detach().clone() for weight in self.weights]
        self.averaging = AVERAGED_EPOCHS * float((~held).sum()) / self.size + 1  # In steps
        self.steps, self.standing = 0, Standing(copy.deepcopy(model.state_dict()))
        # Marks are not decayed: an image, or a rule that always holds, needs large weights.
        free: set[torch.Tensor] = {weight for mark in model.marks for weight in mark.parameters()}
        free |= {weight for weight in self.weights if weight.ndim <= 1}
        groups: list[dict] = [
            {"params": [weight for weight in self.weights if weight not in free]},
            {"params": [weight for weight in self.weights if weight in free], "weight_decay": 0.0},
        ]
        self.optimiser = torch.optim.AdamW(
            groups, schedule.learning_rate, betas=(0.9, 0.99), weight_decay=schedule.weight_decay, fused=True
        )

    def epoch(self, deadline: float) -> float:
        """One pass, or less if time runs out. Returns the training score, or NaN if a step was not finite."""
        self.model.train()
        total, seen = 0.0, 0
        for batch in self.stream.batches(self.rng.permutation(self.pieces), self.size):
            self.optimiser.zero_grad()
            loss = self.model.loss(batch)
            (loss / self.size).backward()
            if not torch.nn.utils.clip_grad_norm_(self.weights, 1.0, foreach=True).isfinite():
                return math.nan
            self.optimiser.step()
            self.steps += 1
            with torch.no_grad():
                torch._foreach_lerp_(
                    self.average, self.weights, max(1 / self.averaging, 8 / (self.steps + 7))
                )
            total, seen = total - loss.item(), seen + int((batch.is_event & batch.scored).sum())
            if time.monotonic() > deadline:
                break
        return total / max(seen, 1) - self.jacobians[0] / self.events[0]

    @torch.no_grad()
    def validate(self) -> dict[str, float]:
        self.model.eval()
        sums: Counter[str] = Counter()
        with seeded(as_generator(0), self.model.device):  # The same noise each time, so epochs compare.
            for batch in self.stream.batches(self.held, self.checking_size):
                terms = {"validation": -self.model.loss(batch)} | self.model.statistics(batch)
                sums.update({name: float(value) for name, value in terms.items()})
        sums["validation"] -= self.jacobians[1]
        return {name: float(value / self.events[1]) for name, value in sums.items()}

    @contextmanager
    def averaged(self) -> Iterator[None]:
        """Let the model hold the averaged weights for a while."""
        moving = [weight.detach().clone() for weight in self.weights]
        _assign(self.weights, self.average)
        try:
            yield
        finally:
            _assign(self.weights, moving)

    def slow_down(self, factor: float) -> None:
        for group in self.optimiser.param_groups:
            group["lr"] *= factor

    def restart(self, state: dict[str, torch.Tensor]) -> None:
        self.model.load_state_dict(state)
        _assign(self.average, self.weights)
        self.optimiser.state.clear()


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


@torch.no_grad()
def _assign(targets: list, sources: list) -> None:
    for target, source in zip(targets, sources, strict=True):
        target.copy_(source)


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
