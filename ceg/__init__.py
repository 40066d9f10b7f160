"""The conditional event generator: learn when events happen and what they carry, and generate more."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bnphawkes.core import Events, InputError, read_events
    from ceg import datasets, encoders, marks
    from ceg.cvae import CVAE
    from ceg.fitting import fit
    from ceg.model import EventModel
    from ceg.storage import load

__all__ = [
    "CVAE",
    "EventModel",
    "Events",
    "InputError",
    "datasets",
    "encoders",
    "fit",
    "load",
    "marks",
    "read_events",
]

# Names load on first use, so that the command line answers --help without importing torch.
_MODULES = ("datasets", "encoders", "marks")
_HOMES = {
    "CVAE": "ceg.cvae",
    "EventModel": "ceg.model",
    "Events": "bnphawkes.core",
    "InputError": "bnphawkes.core",
    "fit": "ceg.fitting",
    "load": "ceg.storage",
    "read_events": "bnphawkes.core",
}


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return importlib.import_module(f"{__name__}.{name}")
    if name in _HOMES:
        return getattr(importlib.import_module(_HOMES[name]), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
