"""What models, marks and encoders have in common: they can be rebuilt without pickle.

A part is made in three steps. Its constructor takes the user's settings. It then learns `facts` from
the data, such as a vocabulary or a scale. Last, `build` makes its layers from the settings and the
facts alone. A saved file holds the settings, the facts and the weights, and loading repeats the steps.
"""

from typing import Any, Self

import torch
from torch import Tensor, nn


class Part(nn.Module):
    """Settings and facts may hold what JSON holds, NumPy arrays of numbers, and other parts."""

    arguments: tuple[tuple[Any, ...], dict[str, Any]]

    def __new__(cls, *values: Any, **named: Any) -> Self:
        part = super().__new__(cls)
        part.__dict__["arguments"] = (values, named)
        return part

    def __init__(self) -> None:
        super().__init__()
        self.facts: dict[str, Any] = {}

    @classmethod
    def full_name(cls) -> str:
        return f"{cls.__module__}:{cls.__qualname__}"

    def blank(self) -> Self:
        """A new part with the same settings, so that fitting never changes the one it was given."""
        values, named = self.arguments
        return type(self)(*values, **named)


def perceptron(inputs: int, hidden: int, outputs: int, *, quiet: bool = False) -> nn.Sequential:
    """One hidden layer. A `quiet` one starts by giving zeros, so that it only corrects a simpler model."""
    last = nn.Linear(hidden, outputs)
    if quiet:
        nn.init.zeros_(last.weight)
        nn.init.zeros_(last.bias)
    return nn.Sequential(nn.Linear(inputs, hidden), nn.SiLU(), last)


def choose(weights: Tensor) -> Tensor:
    """[N]: a column of each row, in proportion to `weights`. `multinomial` draws a number for every cell."""
    running = weights.cumsum(-1)
    level = (1.0 - torch.rand_like(running[:, -1:])) * running[:, -1:]
    return torch.searchsorted(running, level)[:, 0]
