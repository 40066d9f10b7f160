"""A record as tensors, and the padded batches that are cut from it.

A sequence of n events has n + 1 *slots*. Slot i waits for event i, given the events before it. The last
slot is the quiet from the last event to the window's end. Times are in the model's unit, the mean gap.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ceg.marks.base import Mark
from ceg.marks.past import Archive, Past
from ceg.records import Record


@dataclass(kw_only=True)
class Slots:
    """Columns that are shaped [M, ...] in a stream and [B, L, ...] in a batch."""

    time: Tensor  # float64: when the slot's wait ends, from the window's start
    gap: Tensor  # The length of the wait
    entry: Tensor  # How much of the wait had passed when scoring began: 0 unless a history ends in it
    origin: Tensor  # float64: the window's start, in the data's own unit
    position: Tensor  # How many events of the sequence came before
    is_event: Tensor
    timed: (
        Tensor  # False where the time is given: at an event that opens a window, and after one that shuts it
    )
    scored: Tensor  # False for history and padding
    values: list[Tensor]  # For each mark, what it encoded; zeros where it is missing
    present: list[Tensor]
    notes: dict[str, Tensor] = field(default_factory=dict)  # From the model's `annotate`

    def _columns_at(self, index: Tensor) -> dict[str, Any]:
        def picked(column: Any) -> Any:
            if isinstance(column, dict):
                return {name: item[index] for name, item in column.items()}
            return [item[index] for item in column] if isinstance(column, list) else column[index]

        return {column.name: picked(getattr(self, column.name)) for column in fields(Slots)}


@dataclass(kw_only=True)
class Batch(Slots):
    """Rows of consecutive slots. Padding repeats a row's last slot, so its values are valid."""

    stream: "Stream"
    slot: Tensor  # [B, L] The place of each in the stream

    @cached_property
    def where(self) -> tuple[Tensor, ...]:
        """The row and the column of each of the N scored slots."""
        return self.scored.nonzero(as_tuple=True)

    def flat(self, column: Tensor) -> Tensor:
        """The scored slots of a column: [B, L, ...] to [N, ...]."""
        rows, columns = self.where
        return pick(column, rows * column.shape[1] + columns)

    def earlier(self, where: tuple[Tensor, ...], memory: int) -> tuple[Tensor, Tensor]:
        """[N, W]: the flat places of the events before the slots at `where`, and whether each exists.

        The latest is first. The window shrinks to what the batch can fill.
        """
        rows, columns = where[0][:, None], where[1][:, None]
        back = columns - 1 - torch.arange(max(1, min(memory, int(columns.max()))), device=columns.device)
        return rows * self.gap.shape[1] + back.clamp(min=0), back >= 0

    def past(self, mark: int, where: tuple[Tensor, ...], memory: int) -> Past | None:
        """What the mark with this number, and this `memory`, sees from the slots at `where`."""
        if not memory:
            return None
        index, exists = self.earlier(where, memory)
        value, time, present = (pick(x, index) for x in (self.values[mark], self.time, self.present[mark]))
        archive = self.stream.archive(mark, self.slot[where])
        return Past(value, (time[:, :1] - time).float(), present & exists, archive)


@dataclass(kw_only=True)
class Stream(Slots):
    """The slots of every sequence, end to end."""

    record: Record
    first: np.ndarray  # [S + 1] Each sequence's first slot, and then the number of slots
    _archived: dict[int, tuple[Tensor, Tensor]] = field(default_factory=dict)

    def archive(self, mark: int, slot: Tensor) -> Archive:
        """All the values of the mark with this number that come before each `slot` in its sequence."""
        if mark not in self._archived:
            present, values = self.present[mark], self.values[mark]
            # Marks that are missing go to the end, so there is always a row to point at.
            order = (~present).to(torch.uint8).argsort(stable=True)
            self._archived[mark] = values[order], present.cumsum(0) - present.long()
        observed, before = self._archived[mark]
        count = before[slot] - before[slot - self.position[slot]]
        return Archive(observed, before[slot], count, observed.new_empty(0, len(slot), *observed.shape[1:]))

    def last_pieces(self, reach: int) -> np.ndarray:
        """For each sequence, the piece that scores its last slot alone."""
        last = self.first[1:] - 1
        return np.stack([np.maximum(self.first[:-1], last - reach), last, last + 1], 1)

    def pieces(self, wanted: np.ndarray, length: int, lead_in: int) -> np.ndarray:
        """Cut the `wanted` slots into runs. A row is (first slot read, first scored, one past the last)."""
        pieces = []
        for first, stop in zip(self.first[:-1], self.first[1:], strict=True):
            slots = first + np.flatnonzero(wanted[first:stop])
            if len(slots):
                span = slots[-1] + 1 - slots[0]
                count = -(-span // length)
                cuts = [slots[0] + span * k // count for k in range(count + 1)]
                pieces += [(max(first, cuts[k] - lead_in), cuts[k], cuts[k + 1]) for k in range(count)]
        return np.array(pieces, np.int64).reshape(-1, 3)

    def batch(self, pieces: np.ndarray) -> Batch:
        read, begin, stop = torch.as_tensor(pieces, device=self.gap.device).T[..., None]
        slot = read + torch.arange(int((pieces[:, 2] - pieces[:, 0]).max()), device=self.gap.device)
        inside = torch.minimum(slot, stop - 1)
        batch = Batch(stream=self, slot=inside, **self._columns_at(inside))
        batch.is_event &= slot < stop
        batch.scored = (begin <= slot) & (slot < stop)
        batch.present = [present & batch.is_event for present in batch.present]
        return batch

    def batches(self, pieces: np.ndarray, size: int) -> Iterator[Batch]:
        """The pieces in their order, about `size` scored slots at a time."""
        before = np.cumsum(pieces[:, 2] - pieces[:, 1]) - (pieces[:, 2] - pieces[:, 1])
        for group in np.split(pieces, np.flatnonzero(np.diff(before // size)) + 1):
            if len(group):
                yield self.batch(group)


def by_length(pieces: np.ndarray) -> list[np.ndarray]:
    """The numbers of the pieces of each length."""
    lengths = pieces[:, 2] - pieces[:, 0]
    return [np.flatnonzero(lengths == length) for length in np.unique(lengths)]


def pick(column: Tensor, index: Tensor) -> Tensor:
    """From a batch's column [B, L, ...], the slots at the flat places `index`."""
    return column.flatten(0, 1).index_select(0, index.flatten()).unflatten(0, index.shape)


def make_stream(
    record: Record, marks: Sequence[Mark], unit: float, device: torch.device, *, training: bool = False
) -> Stream:
    events = record.events
    counts = np.bincount(events.sequence, minlength=len(events.start))
    first = np.concatenate([[0], np.cumsum(counts + 1)])
    sequence = np.repeat(np.arange(len(counts)), counts + 1)
    is_event = np.ones(first[-1], bool)
    is_event[first[1:] - 1] = False

    def per_slot(at_events: np.ndarray, at_ends: Any) -> np.ndarray:
        column = np.empty((first[-1], *at_events.shape[1:]), at_events.dtype)
        column[is_event], column[~is_event] = at_events, at_ends
        return column

    def tensor(column: np.ndarray, dtype: torch.dtype | None = None) -> Tensor:
        return torch.as_tensor(column, dtype=dtype, device=device)

    time = per_slot(events.time, events.end)
    previous = np.roll(time, 1)
    previous[first[:-1]] = events.start
    encoded = [per_slot(np.asarray(mark.encode(events, training), np.float32), np.nan) for mark in marks]
    return Stream(
        record=record,
        first=first,
        time=tensor((time - events.start[sequence]) / unit),
        gap=tensor((time - previous) / unit, torch.float32),
        entry=tensor((np.clip(record.since[sequence], previous, time) - previous) / unit, torch.float32),
        origin=tensor(events.start[sequence]),
        position=tensor(np.arange(first[-1]) - first[sequence]),
        is_event=tensor(is_event),
        timed=tensor(per_slot(~record.anchor, record.watched)),
        scored=tensor(per_slot((record.row >= 0) & ~record.anchor, record.watched)),
        present=[tensor(~np.isnan(value).reshape(len(value), -1).any(axis=1)) for value in encoded],
        values=[tensor(np.nan_to_num(value, copy=False)) for value in encoded],
    )
