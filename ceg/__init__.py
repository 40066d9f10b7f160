"""The conditional event generator: learn when events happen and what they carry, and generate more."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bnphawkes.core import Events, InputError, read_events
    from ceg import baselines, datasets, encoders, marks, plots
    from ceg.comparison import compare
    from ceg.cvae import CVAE
    from ceg.fitting import fit
    from ceg.kde import KDE
    from ceg.model import EventModel
    from ceg.seeds import fit_seeds
    from ceg.storage import load

__all__ = [
    "CVAE",
    "KDE",
    "EventModel",
    "Events",
    "InputError",
    "baselines",
    "compare",
    "datasets",
    "encoders",
    "fit",
    "fit_seeds",
    "load",
    "marks",
    "plots",
    "read_events",
]

# Names load on first use, so that the command line answers --help without importing torch.
_MODULES = ("baselines", "datasets", "encoders", "marks", "plots")
_HOMES = {
    "CVAE": "ceg.cvae",
    "KDE": "ceg.kde",
    "EventModel": "ceg.model",
    "Events": "bnphawkes.core",
    "InputError": "bnphawkes.core",
    "compare": "ceg.comparison",
    "fit": "ceg.fitting",
    "fit_seeds": "ceg.seeds",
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
