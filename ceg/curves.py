"""The conditional intensity and density along a sequence, on any grid of times."""

from typing import Any, NamedTuple

import numpy as np
import torch

from bnphawkes.core import Events, InputError
from bnphawkes.core.arguments import as_generator
from bnphawkes.core.columns import name_of
from bnphawkes.core.errors import shown
from bnphawkes.core.seeding import seeded_torch
from bnphawkes.core.times import Times, times_like
from ceg.bare_model import BareModel


class Curves(NamedTuple):
    intensity: np.ndarray
    density: np.ndarray
    survival: np.ndarray  # The chance of no event from the one before until then


def curves(
    model: BareModel, events: Events, times: Any, sequence: Any = None, seed: int = 0, ends: bool = True
) -> Curves:
    """At each of `times`, given the events strictly before it. After the last event, none is assumed."""
    rng = as_generator(seed)
    stream = model.read(events, rng)
    ordered, code = stream.record.events, sequence_code(events, sequence)
    grid = times_like(np.ravel(times), "times", Times(events.time, events.dated, events.zone))
    if (grid < events.start[code]).any():
        raise InputError(
            f"times must not be before the window's start, {events.as_times(events.start[code])}"
        )
    own = ordered.time[ordered.sequence == code]
    position = np.searchsorted(own, grid)
    lag = np.maximum(grid - np.append(ordered.start[code], own)[position], 0.0) / model.unit
    slot = stream.first[code] + position
    law = model.gap_law_with_endings if ends else model.gap_law
    log_hazard, cumulative = np.empty((2, len(grid)))
    with torch.no_grad(), seeded_torch(rng, model.device):
        for piece in stream.pieces(np.isin(np.arange(len(stream.gap)), slot), model.reach, model.reach):
            for points in _blocks(np.flatnonzero((piece[1] <= slot) & (slot < piece[2]))):
                batch = stream.batch(piece[None])
                columns = torch.as_tensor(slot[points] - piece[0], device=model.device)
                batch.where = (torch.zeros_like(columns), columns)  # A slot comes once for each of its times.
                lags = torch.tensor(lag[points], dtype=torch.float32, device=model.device)
                log_hazard[points], cumulative[points] = (c.cpu() for c in law(batch).evaluate(lags))
    values = (
        np.exp(log_hazard) / model.unit,
        np.exp(log_hazard - cumulative) / model.unit,
        np.exp(-cumulative),
    )
    return Curves(*(value.reshape(np.shape(times)) for value in values))


def _blocks(points: np.ndarray, size: int = 4096) -> list[np.ndarray]:
    return [points[begin : begin + size] for begin in range(0, len(points), size)]


def sequence_code(events: Events, sequence: Any) -> int:
    if sequence is None:
        if len(events.sequence_names) > 1:
            raise InputError(f"there are {len(events.sequence_names):,} sequences; name one with sequence=")
        return 0
    if name_of(sequence) not in events.sequence_names:
        raise InputError(f"there is no sequence named {shown(sequence)}")
    return events.sequence_names.index(name_of(sequence))
