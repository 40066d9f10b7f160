"""A fit's checkpoint: each chain's run so far, and the number of legs behind it."""

import inspect
import os
import threading
import time
from contextlib import suppress
from dataclasses import asdict
from typing import Any, Self

import numpy as np

from bnphawkes.core import Events, InputError
from bnphawkes.core.checkpoints import CheckpointFile, digest, digest_events
from bnphawkes.inference.legs import Course
from bnphawkes.inference.schedule import Options, Run
from bnphawkes.saving.network_soundness import can_go_on
from bnphawkes.saving.packing import pack, unpack
from bnphawkes.saving.soundness import belongs

KIND = "checkpoint"
REST = 10  # times as long as the last write took, before the next


class Checkpoint:
    """`places` starts as given, unless the file has later ones. Leaving the context writes what is new."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        course: Course,
        events: Events,
        options: Options,
        seed: int,
        places: list[tuple[Any, int]],
    ) -> None:
        file = self.file = CheckpointFile(path, KIND)
        self.run = _describe(course, events, options, seed)
        self.places = _read_places(file, course, len(places)) if file.resumes(self.run) else places
        self._lock, self._due = threading.Lock(), 0.0
        self._unwritten = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: Any) -> None:
        with self._lock:
            self._due = np.inf  # Chains that have yet to notice Ctrl-C write nothing after this.
            if self._unwritten:
                self._write()

    def keep(self, chain: int, run: Any, done: int) -> None:
        with self._lock:
            self.places[chain], self._unwritten = (run, done), True
            if (began := time.monotonic()) >= self._due:
                self._write()
                self._due = began + (1 + REST) * (time.monotonic() - began)

    def _write(self) -> None:
        arrays: dict[str, np.ndarray] = {}
        meta = {"run": self.run, "places": pack(self.places, "places", arrays)}
        self._unwritten = not self.file.write(meta, arrays)


def _describe(course: Course, events: Events, options: Options, seed: int) -> dict[str, Any]:
    """All that a fit's result depends on, under the names that a refusal gives."""
    arrays: dict[str, np.ndarray] = {}
    prepared, prior, code = pack(course.data, "data", arrays), type(course.data.model.prior), []
    for function in (prior.options, prior.seat, prior.unseat):
        with suppress(OSError, TypeError):  # What was typed at a prompt has no source.
            code.append(inspect.getsource(getattr(function, "py_func", function)))
    return {
        "events": digest_events(events),
        "seed": int(seed),
        **asdict(options),
        "model": digest(prepared, arrays),
        "prior's code": digest(code, {}),
        "schedule": digest(course.legs, {}),
    }


def _read_places(file: CheckpointFile, course: Course, n_chains: int) -> list[tuple[Any, int]]:
    with suppress(AttributeError, LookupError, TypeError, ValueError):
        places = unpack(file.meta["places"], file.arrays, [])
        if len(places) == n_chains and all(
            done in range(len(course.legs) + 1) and _is_sound(run, course.data) for run, done in places
        ):
            return places
    raise InputError(f"{file.path} is damaged: its parts do not make a checkpoint")


def _is_sound(run: Any, data: Any) -> bool:
    if isinstance(run, Run):
        return all(belongs(history, data) for history in (run.state.history, *run.draws))
    return all(can_go_on(draw, data) for draw in run.draws)
