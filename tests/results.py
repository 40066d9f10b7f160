"""Tiny inputs, and what it means for two fits to be the same."""

import numpy as np

from bnphawkes import Events
from bnphawkes.saving.packing import pack


def posts(n=100):
    rng = np.random.default_rng(0)
    topic = rng.integers(3, size=n)
    text = [" ".join(f"w{k}x{word}" for word in rng.integers(5, size=3)) for k in topic]
    return Events.from_arrays(rng.uniform(0, 50, n), user=rng.integers(4, size=n), text=text)


def contacts(n=120):
    rng = np.random.default_rng(0)
    sender = rng.integers(12, size=n)
    receiver = (sender + 2 * rng.integers(1, 6, size=n)) % 12
    return Events.from_arrays(rng.uniform(0, 50, n), sender=sender, receiver=receiver)


def assert_same(first, second):
    """Bit for bit: every draw, the evidence and the random state."""
    arrays = {}, {}
    assert pack(first.runs, "", arrays[0]) == pack(second.runs, "", arrays[1])
    np.testing.assert_equal(*arrays)
