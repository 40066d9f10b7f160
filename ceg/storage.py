"""Saving and loading models: settings, facts and weights in the core's format, with no pickle."""

import importlib
import os
from contextlib import suppress
from typing import Any

import numpy as np
import torch

from bnphawkes.core import InputError
from bnphawkes.core.errors import shown
from bnphawkes.core.saving import read_archive, write_archive
from ceg.checks import as_device, as_generator, seeded
from ceg.model import EventModel
from ceg.parts import Part

KIND = "event generator"


def save(model: EventModel, path: str | os.PathLike[str]) -> None:
    arrays = {f"weights/{name}": value.cpu().numpy() for name, value in model.state_dict().items()}
    write_archive(path, KIND, {"model": packed(model, arrays)}, arrays)


def load(path: str | os.PathLike[str], device: Any = "cpu") -> EventModel:
    """The model that `save` or a checkpoint wrote. Import any class of your own that it uses first."""
    device = as_device(device)
    meta, arrays = read_archive(path, KIND)
    weights = {name.removeprefix("weights/"): arrays[name] for name in arrays if name.startswith("weights/")}
    try:
        with seeded(as_generator(0), device):
            model = unpacked(meta["model"], arrays)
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


def unpacked(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    if isinstance(value, list):
        return [unpacked(item, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    if "array" in value:
        return arrays[value["array"]]
    if "dict" in value:
        return {key: unpacked(item, arrays) for key, item in value["dict"].items()}
    values, named, facts = unpacked(value["with"], arrays)
    part = _class_named(value["part"])(*values, **named)
    part.facts = facts
    return part


def _class_named(name: str) -> type[Part]:
    """Only this package's modules are imported on a file's word."""
    module = name.partition(":")[0]
    if module.startswith("ceg.") and "._" not in module:
        with suppress(ModuleNotFoundError):
            importlib.import_module(module)
    if name not in Part.defined:
        raise InputError(f"the saved model uses the class {shown(name)}; import or define it before loading")
    return Part.defined[name]
