"""What the checkpoints of every model share: they name the run that they belong to, and refuse any other."""

import hashlib
import json
import logging
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from bnphawkes.core.errors import InputError, shown
from bnphawkes.core.events import Events
from bnphawkes.core.files import make_way
from bnphawkes.core.saving import read_archive, write_archive


def digest(meta: Any, arrays: Mapping[str, np.ndarray]) -> str:
    """A fingerprint of what an archive would hold."""
    total = hashlib.sha256(json.dumps(meta, sort_keys=True, default=str).encode())
    for name, array in sorted(arrays.items()):
        total.update(f"{name} {array.dtype} {array.shape}".encode())
        total.update(np.ascontiguousarray(array).data)
    return total.hexdigest()


def digest_events(events: Events) -> str:
    """Extra columns are left out, as no model reads them."""
    return digest(None, {name: array for name, array in events.to_arrays().items() if name != "extra"})


class CheckpointFile:
    """A checkpoint's path, checked before the work starts, and whatever an earlier run left there."""

    def __init__(self, path: str | os.PathLike[str], kind: str) -> None:
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"checkpoint must be a path, not {shown(path)}")
        self.path, self.kind, self._warned = Path(path).expanduser(), kind, False
        make_way(self.path)
        self.meta, self.arrays = read_archive(path, kind) if self.path.exists() else ({}, {})
        if self.path.exists() and not isinstance(self.meta.get("run"), dict):
            raise InputError(f"{path} is not a checkpoint; delete it, or give another path")

    def seed(self, given: int | None) -> int | None:
        """With no seed, any will do, so an earlier run's is taken."""
        return self.meta["run"].get("seed") if given is None and self.meta else given

    def resumes(self, run: Mapping[str, Any]) -> bool:
        """Whether there is work to go on from. `run` holds, by name, all that the result depends on."""
        for name, value in run.items():
            if self.meta and self.meta["run"].get(name) != value:
                raise InputError(
                    f"the checkpoint {self.path} is from a run that differs in its {name}; "
                    "delete it to start afresh, or give another path"
                )
        return bool(self.meta)

    def write(self, meta: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> bool:
        """Whether it succeeded. A full disk is no reason to lose the work in memory too, so it only warns."""
        try:
            write_archive(self.path, self.kind, meta, arrays)
        except InputError as error:
            if not self._warned:
                logging.getLogger("bnphawkes").warning("The checkpoint is falling behind: %s", error)
            self._warned = True
            return False
        return True
