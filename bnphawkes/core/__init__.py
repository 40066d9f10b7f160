"""Events, reading, kernels, thinning and saving. Nothing here imports the rest of the package."""

import importlib
from typing import TYPE_CHECKING, Any

from bnphawkes.core.errors import InputError

if TYPE_CHECKING:
    from bnphawkes.core.events import Events
    from bnphawkes.core.reading import read_events
    from bnphawkes.core.timeline import Timeline

__all__ = ["Events", "InputError", "Timeline", "read_events"]

# These load on first use, so that a command answers --help without importing pandas.
_HOMES = {"Events": "events", "Timeline": "timeline", "read_events": "reading"}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
