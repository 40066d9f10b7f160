"""Seeded draws from torch, whose distributions take no generator."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

_TURN = threading.RLock()  # Torch has one random state for a whole process, so threads take turns.


@contextmanager
def seeded_torch(seed: int | np.random.Generator, device: Any = None) -> Iterator[None]:
    """Borrow torch's global generators, on the CPU and on any `device`, and put them back as they were."""
    import torch

    number = int(seed.integers(2**63)) if isinstance(seed, np.random.Generator) else seed
    others = [] if device is None or device.type == "cpu" else [device]
    kind = {"device_type": device.type} if others else {}
    with _TURN, torch.random.fork_rng(others, **kind):
        torch.default_generator.manual_seed(number)
        for other in others:
            state = torch.Generator(other).manual_seed(number).get_state()
            torch.get_device_module(other).set_rng_state(state, other)
        yield
