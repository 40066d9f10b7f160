"""Find the hidden patterns in event streams with Bayesian nonparametric Hawkes processes."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bnphawkes import marks, plots, priors
    from bnphawkes.comparison import compare
    from bnphawkes.core import Events, InputError, kernels, read_events
    from bnphawkes.fitting import fit
    from bnphawkes.interactions.model import InteractionHawkes
    from bnphawkes.interactions.posterior import InteractionPosterior
    from bnphawkes.models.mixture import HawkesMixture
    from bnphawkes.posterior import Posterior
    from bnphawkes.posterior.storage import load

__all__ = [
    "Events",
    "HawkesMixture",
    "InputError",
    "InteractionHawkes",
    "InteractionPosterior",
    "Posterior",
    "compare",
    "fit",
    "kernels",
    "load",
    "marks",
    "plots",
    "priors",
    "read_events",
]

# Names load on first use, so that the command line answers --help without importing numba or pandas.
_MODULES = {"kernels": "core.kernels", "marks": "marks", "plots": "plots", "priors": "priors"}
_HOMES = {
    "Events": "core",
    "InputError": "core",
    "read_events": "core",
    "HawkesMixture": "models.mixture",
    "InteractionHawkes": "interactions.model",
    "InteractionPosterior": "interactions.posterior",
    "Posterior": "posterior",
    "compare": "comparison",
    "fit": "fitting",
    "load": "posterior.storage",
}


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return importlib.import_module(f"{__name__}.{_MODULES[name]}")
    if name in _HOMES:
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
