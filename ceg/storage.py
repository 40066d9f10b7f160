"""Saving and loading models: settings, facts and weights in the core's format, with no pickle."""

import importlib
import os
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from bnphawkes.core import InputError
from bnphawkes.core.errors import shown
from bnphawkes.core.saving import read_archive, write_archive
from bnphawkes.core.seeding import seeded_torch
from ceg.bare_model import BareModel
from ceg.checks import as_device
from ceg.parts import Part

if TYPE_CHECKING:
    from ceg.model import EventModel

KIND = "event generator"


def save(model: BareModel, path: str | os.PathLike[str]) -> None:
    arrays = {f"weights/{name}": value.cpu().numpy() for name, value in model.state_dict().items()}
    write_archive(path, KIND, {"model": packed(model, arrays)}, arrays)


def load(
    path: str | os.PathLike[str], device: Any = "cpu", classes: Sequence[type[Part]] = ()
) -> "EventModel":
    """The model that `save` or a checkpoint wrote. Pass any `classes` of your own that it uses."""
    device = as_device(device)
    meta, arrays = read_archive(path, KIND)
    weights = {name.removeprefix("weights/"): arrays[name] for name in arrays if name.startswith("weights/")}
    try:
        with seeded_torch(0, device):
            model = unpacked(meta["model"], arrays, classes)
            model.build()
        model.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})
    except InputError:
        raise
    except (AttributeError, LookupError, RuntimeError, TypeError, ValueError):
        raise InputError(f"{path} does not hold a model that this version can rebuild") from None
    return model.to(device).eval()


def packed(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    """`value` as JSON, with its arrays moved to `arrays`."""
    if isinstance(value, Part):
        return {"part": value.full_name(), "with": packed([*value.arguments, value.facts], arrays)}
    if isinstance(value, np.ndarray) and value.dtype != object:
        arrays[name := f"facts/{len(arrays)}"] = value
        return {"array": name}
    if isinstance(value, dict):
        return {"dict": {key: packed(item, arrays) for key, item in value.items()}}
    if isinstance(value, list | tuple | np.ndarray):
        return [packed(item, arrays) for item in value]
    if value is None or isinstance(value, str | int | float | np.generic):
        return value
    raise InputError(f"a {type(value).__name__} among a model's settings or facts cannot be saved")


def unpacked(value: Any, arrays: dict[str, np.ndarray], classes: Sequence[type[Part]] = ()) -> Any:
    if isinstance(value, list):
        return [unpacked(item, arrays, classes) for item in value]
    if not isinstance(value, dict):
        return value
    if "array" in value:
        return arrays[value["array"]]
    if "dict" in value:
        return {key: unpacked(item, arrays, classes) for key, item in value["dict"].items()}
    values, named, facts = unpacked(value["with"], arrays, classes)
    part = _class_named(value["part"], classes)(*values, **named)
    part.facts = facts
    return part


def saved_log(model: dict[str, Any], arrays: dict[str, np.ndarray]) -> list[Any]:
    """The training log of a `packed` model, which is read without rebuilding it."""
    _, _, facts = model["with"]
    return unpacked(facts["dict"]["log"], arrays)


def _class_named(name: str, classes: Sequence[type[Part]]) -> type[Part]:
    """Only this package's classes are looked up on a file's word."""
    module, _, own_name = name.partition(":")
    found: Any = next((cls for cls in classes if getattr(cls, "__qualname__", None) == own_name), None)
    if module.startswith("ceg.") and "._" not in module:
        with suppress(ModuleNotFoundError):
            found = getattr(importlib.import_module(module), own_name, None)
    if not (isinstance(found, type) and issubclass(found, Part)):
        raise InputError(
            f"the saved model uses the class {shown(own_name)}; pass it to load in classes=[...]"
        )
    return found
