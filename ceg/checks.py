"""Checks of the arguments that only the generator takes."""

from typing import Any

from bnphawkes.core import Events, InputError
from bnphawkes.core.errors import one_line, shown


def as_events(value: Any, name: str) -> Events:
    if not isinstance(value, Events):
        raise InputError(f"{name} must be Events, not a {type(value).__name__}; use read_events")
    return value


def as_device(value: Any) -> Any:
    import torch

    try:
        return torch.zeros(1, device=value).cpu().to(value).device
    except (AssertionError, ImportError, RuntimeError, TypeError) as error:
        raise InputError(f"device={shown(value)} cannot be used: {one_line(error)}") from None
