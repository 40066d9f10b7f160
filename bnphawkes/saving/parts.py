"""The parts of a saved posterior."""

import os
from typing import Any

from bnphawkes.core.saving import write_archive
from bnphawkes.saving.packing import pack

KIND = "posterior"
ACTIVITY = ("stream", "options", "runs", "feed", "naming")
INTERACTIONS = ("network", "options", "runs", "naming")
EVENTS = "events."


def write_parts(post: Any, parts: tuple[str, ...], path: str | os.PathLike[str]) -> None:
    arrays = {EVENTS + name: array for name, array in post.events.to_arrays().items()}
    write_archive(path, KIND, {name: pack(getattr(post, name), name, arrays) for name in parts}, arrays)
