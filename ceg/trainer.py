"""One epoch of training: Adam on pieces of sequences, an average of the weights, and validation."""

import copy
import math
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch

from bnphawkes.core.arguments import as_generator
from bnphawkes.core.seeding import seeded_torch
from ceg.model import EventModel
from ceg.schedule import Schedule
from ceg.streams import Stream
from ceg.timing import MANY_SEQUENCES

SMALLEST_BATCH = 64  # Batches grow with the square root of the data, up to the schedule's size.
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
        with seeded_torch(as_generator(0), self.model.device):  # The same noise each time, so epochs compare.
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


@torch.no_grad()
def _assign(targets: list, sources: list) -> None:
    for target, source in zip(targets, sources, strict=True):
        target.copy_(source)
