"""Seeded draws from torch, whose distributions take no generator."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np


@contextmanager
def seeded_torch(rng: np.random.Generator) -> Iterator[None]:
    """Borrow torch's global generator, seeded from `rng`, and put it back as it was."""
    import torch

    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(int(rng.integers(2**63)))
        yield
