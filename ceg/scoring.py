"""Log-likelihoods and residuals of events, in the data's own units."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch

from bnphawkes.core import Events, InputError
from bnphawkes.core.arguments import as_choice, as_generator
from bnphawkes.core.seeding import seeded_torch
from ceg.bare_model import BareModel
from ceg.streams import Batch, Stream
from ceg.timing import MANY_SEQUENCES

STRETCHES = 20


@dataclass(frozen=True, repr=False)
class Score:
    """Log densities for each input row, NaN for one that was not scored, and for each window's last quiet."""

    time: np.ndarray  # [n] Of the event's time, with the quiet before it
    marks: np.ndarray  # [n] Of its marks, given its time
    survival: np.ndarray  # [S] Of no event from a sequence's last to its window's end
    events: Events

    @property
    def n_events(self) -> int:
        return int((~np.isnan(self.time)).sum())

    def mean(self, part: str = "all") -> float:
        """Nats per event, for "all", "time" or "marks"."""
        return float(self.blocks(part)["total"].sum() / self.n_events)

    def standard_error(self, part: str = "all") -> float:
        """Of `mean`, from the spread between blocks. For a paired one, use `(a - b).standard_error()`."""
        blocks = self.blocks(part)
        if len(blocks) < 2:
            return math.nan
        misfit = blocks["total"] - self.mean(part) * blocks["events"]
        return float(misfit.std() * math.sqrt(len(blocks)) / self.n_events)

    def blocks(self, part: str = "all") -> pd.DataFrame:
        """Totals and counts over nearly independent blocks: sequences if there are many, else stretches."""
        as_choice(part, "part", ("all", "time", "marks"))
        terms = {"all": self.time + self.marks, "time": self.time, "marks": self.marks}[part]
        survival = self.survival * (part != "marks")
        block, closing = self.events.sequence, np.arange(len(survival))
        if len(survival) < MANY_SEQUENCES:
            rank = np.argsort(np.lexsort((self.events.time, block)))
            last = np.maximum(np.cumsum(np.bincount(block, minlength=len(survival))) - 1, 0)
            block, closing = rank * STRETCHES // len(rank), last * STRETCHES // len(rank)
        rows = {"total": np.append(terms, survival), "events": np.append(~np.isnan(terms), 0 * closing)}
        return pd.DataFrame(rows).groupby(np.append(block, closing)).sum()

    def __sub__(self, other: "Score") -> "Score":
        if not np.array_equal(np.isnan(self.time), np.isnan(other.time)):
            raise InputError("only scores of the same events under the same protocol can be subtracted")
        return Score(
            self.time - other.time, self.marks - other.marks, self.survival - other.survival, self.events
        )

    def __repr__(self) -> str:
        return (
            f"Score({self.mean():.4f} ± {self.standard_error():.4f} nats an event, n={self.n_events:,}: "
            f"time {self.mean('time'):.4f}, marks {self.mean('marks'):.4f})"
        )


def score(model: BareModel, events: Events, history: Events | None, protocol: str, seed: int) -> Score:
    as_choice(protocol, "protocol", ("window", "easytpp"))
    rng = as_generator(seed)
    stream = model.read(events, rng, history)
    if protocol == "easytpp":
        stream.scored &= stream.is_event & (stream.position > 0)
    if not (stream.scored & stream.is_event).any():
        raise InputError(
            "there is no event to score; a sequence's first is scored only if start= is before it"
        )
    time, marks = np.full((2, len(stream.gap)), np.nan)
    with torch.no_grad(), seeded_torch(rng, model.device):
        for batch, slots in scored_batches(model, stream):
            log_hazard, spent = _hazards(model, batch)
            time[slots] = (
                np.where(_numpy(batch.flat(batch.is_event)), log_hazard - math.log(model.unit), 0) - spent
            )
            marks[slots] = _numpy(model.mark_log_density(batch)) if model.marks else 0.0
    if np.isnan((time + marks)[_numpy(stream.scored) > 0]).any():
        raise InputError("the model cannot score these events: they are too far from its training data")
    closing = dict(
        zip(stream.record.events.sequence_names, np.nan_to_num(time[stream.first[1:] - 1]), strict=True)
    )
    survival = np.array([closing.get(name, 0.0) for name in events.sequence_names])
    return Score(_by_row(stream, time), _by_row(stream, marks), survival, events)


def residuals(model: BareModel, events: Events, history: Events | None, seed: int) -> np.ndarray:
    rng = as_generator(seed)
    stream = model.read(events, rng, history)
    spent = np.full(len(stream.gap), np.nan)
    with torch.no_grad(), seeded_torch(rng, model.device):
        for batch, slots in scored_batches(model, stream):
            spent[slots] = _hazards(model, batch)[1]
    return _by_row(stream, spent)


def scored_batches(model: BareModel, stream: Stream) -> Iterator[tuple[Batch, np.ndarray]]:
    """Batches that cover the stream's scored slots, each with the places of its own."""
    pieces = stream.pieces(stream.scored.cpu().numpy(), model.reach, model.reach)
    by_length = np.argsort(pieces[:, 2] - pieces[:, 0], kind="stable")
    for batch in stream.batches(pieces[by_length], 2 * model.schedule.batch_size):
        yield batch, batch.flat(batch.slot).cpu().numpy()


def _hazards(model: BareModel, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
    """log λ at the end of each wait, and the integral of λ over the part of it that is scored."""
    law, entry = model.gap_law(batch), batch.flat(batch.entry)
    log_hazard, cumulative = map(_numpy, law.evaluate(batch.flat(batch.gap)))
    return log_hazard, cumulative - (_numpy(law.evaluate(entry)[1]) if entry.any() else 0.0)


def _by_row(stream: Stream, column: np.ndarray) -> np.ndarray:
    row = stream.record.row
    return column[stream.is_event.cpu().numpy()][row >= 0][np.argsort(row[row >= 0])]


def _numpy(column: torch.Tensor) -> np.ndarray:
    return column.detach().cpu().double().numpy()
