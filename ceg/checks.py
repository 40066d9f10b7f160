"""Checks of arguments, and the seeding that every random call goes through."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from bnphawkes.core import Events, InputError
from bnphawkes.core.errors import one_line, shown
from bnphawkes.core.seeding import seeded_torch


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


@contextmanager
def seeded(rng: np.random.Generator, device: Any) -> Iterator[None]:
    """Borrow torch's generators, on the CPU and on `device`, and put them back as they were."""
    import torch

    with seeded_torch(rng):
        if device.type == "cpu":
            yield
            return
        with torch.random.fork_rng([device], device_type=device.type):
            fresh = torch.Generator(device).manual_seed(int(rng.integers(2**63)))
            torch.get_device_module(device).set_rng_state(fresh.get_state(), device)
            yield
