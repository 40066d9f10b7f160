"""Generating sequences side by side, and turning the draws back into events."""

import datetime
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import torch

from bnphawkes.core import Events, InputError
from bnphawkes.core.arguments import as_count, as_generator, as_number
from bnphawkes.core.seeding import seeded_torch
from bnphawkes.core.times import Times, times_like
from ceg.bare_model import BareModel, Draw
from ceg.records import Record
from ceg.streams import Stream

NEVER = 10.0  # A wait of this many of the longest training windows means that the sequence is over.


def generate(
    model: BareModel,
    n_sequences: int,
    horizon: Any,
    n_events: int | None,
    history: Events | None,
    start: Any,
    ends: bool | None,
    limit: int,
    seed: int | None,
) -> Events:
    copies, limit, rng = as_count(n_sequences, "n_sequences"), as_count(limit, "limit"), as_generator(seed)
    count = None if n_events is None else as_count(n_events, "n_events")
    if history is not None and start is not None:
        raise InputError("start= cannot go with history=, which is continued from its window's end")
    model.require_fitted()
    stream = _empty_stream(model, start) if history is None else model.read(history, rng)
    if ends is None:
        ends = count is None
    ends = ends and model.facts["endings"]
    if horizon is None and count is None and not ends:
        horizon = model.facts["window"]
    seen = stream.record.events
    origin, begin = np.repeat(seen.start, copies), np.repeat(seen.end, copies)
    end = begin + (np.inf if horizon is None else _length(horizon, model.facts["dated"]))
    until = torch.as_tensor((end - origin) / model.unit, device=model.device)
    never = NEVER * model.facts["longest_window"] / model.unit if horizon is None else np.inf
    with torch.inference_mode(), seeded_torch(rng, model.device):
        draws = model.draws(stream, copies, until)
        time, kept, values = _collect(draws, until, never, count, ends, limit)
    sequence, step = np.nonzero(kept.T)
    time = np.clip(origin[sequence] + time[step, sequence] * model.unit, begin[sequence], end[sequence])
    last = begin.copy()
    last[sequence] = time
    stopped = np.isinf(end) | (kept.sum(axis=0) == count)
    marks: dict[str, Any] = {}
    for mark, value in zip(model.marks, values, strict=True):
        marks |= mark.restore(value[step, sequence])
    return replace(
        _blank(model),
        time=time,
        sequence=sequence,
        sequence_names=_names(model, history, copies),
        start=begin,
        end=np.where(stopped, last, end),
        start_given=history is not None or not model.facts["anchored"],
        end_given=horizon is not None,
        **marks,
    )


def _collect(
    draws: Iterator[Draw], until: torch.Tensor, never: float, count: int | None, ends: bool, limit: int
) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
    """Times, which of them are kept, and each mark's values, all shaped [steps, B, ...]."""
    times: list[torch.Tensor] = []
    kept: list[torch.Tensor] = []
    values: list[list[torch.Tensor]] = []
    previous, alive = torch.full_like(until, torch.inf), torch.ones_like(until, dtype=torch.bool)
    # Looking at the draws costs as much as making them, so it is done for several steps at once.
    stride = count if count is not None and not ends and until.isinf().all() else 4
    while alive.any() and (taken := len(values)) != count:
        if count is None and taken > limit:
            raise InputError(
                f"a generated sequence reached the limit of {limit:,} events: the process may be exploding; "
                "shorten horizon=, give n_events= or raise limit="
            )
        chunk = list(islice(draws, stride if count is None else min(stride, count - taken)))
        time = torch.stack([draw.time for draw in chunk])
        fine = (time <= until) & time.isfinite() & (time.diff(dim=0, prepend=previous[None]) < never)
        if ends:
            fine &= ~torch.stack([draw.ended for draw in chunk if draw.ended is not None])
        fine = fine.cummin(0).values & alive
        previous, alive = time[-1], fine[-1]
        times.append(time)
        kept.append(fine)
        values += [draw.values for draw in chunk]
    stacked = [torch.stack(column).cpu().numpy() for column in zip(*values, strict=True)]
    return torch.cat(times).cpu().numpy(), torch.cat(kept).cpu().numpy(), stacked


def _blank(model: BareModel, start: float = 0.0) -> Events:
    """One empty sequence of the kind that the model was fitted to."""
    return Events(
        time=np.zeros(0),
        sequence=np.zeros(0, np.int64),
        sequence_names=("",),
        start=np.array([start]),
        end=np.array([start]),
        **{name: model.facts[name] for name in ("dated", "zone", "directed")},
    )


def _empty_stream(model: BareModel, start: Any) -> Stream:
    begin = model.facts["start"]
    if start is not None:
        begin = times_like(
            [start], "start", Times(np.array([begin]), model.facts["dated"], model.facts["zone"])
        )[0]
    marks: dict[str, Any] = {}
    for mark, shape in zip(model.marks, model.facts["shapes"], strict=True):
        marks |= mark.restore(np.zeros((0, *shape), np.float32))
    events = replace(_blank(model, begin), **marks)
    none = np.zeros(0, np.int64)
    return model.stream_of(Record(events, none, none > 0, events.start, np.ones(1, bool), 0.0))


def _length(horizon: Any, dated: bool) -> float:
    if dated and isinstance(horizon, datetime.timedelta | np.timedelta64):
        horizon = pd.Timedelta(horizon) / pd.Timedelta(days=1)
    return as_number(horizon, "horizon")


def _names(model: BareModel, history: Events | None, copies: int) -> tuple[str, ...]:
    if history is not None and copies == 1:
        return history.sequence_names
    if history is None and copies == 1 and not model.facts["named"]:
        return ("",)
    stems = ("",) if history is None else history.sequence_names
    return tuple(f"{stem}/{copy}" if stem else str(copy) for stem in stems for copy in range(copies))
