"""A plain Hawkes process's parameters, checked."""

import math
from typing import Any, NamedTuple

import numpy as np

from bnphawkes.core.columns import as_names
from bnphawkes.core.errors import InputError, shown
from bnphawkes.core.kernels import Exponential


class Process(NamedTuple):
    base_rates: np.ndarray  # [node]
    weights: np.ndarray  # [excited node, exciting node, decay]
    kernel: Exponential
    names: np.ndarray  # [node]


def as_process(base_rates: Any, weights: Any, decays: Any, nodes: Any) -> Process:
    base_rates = np.atleast_1d(_as_amounts(base_rates, "base_rates"))
    if base_rates.ndim != 1 or not base_rates.size:
        raise InputError(f"base_rates must hold one number for each node, not {shown(base_rates)}")
    kernel = Exponential(decays)
    if kernel.decays is None:
        raise InputError("decays must be given")
    weights = _as_amounts(weights, "weights")
    shape = (len(base_rates), len(base_rates), len(kernel.decays))
    if weights.size != math.prod(shape) or (shape[0] > 1 and weights.shape not in (shape, shape[:2])):
        raise InputError(
            f"weights must be shaped [excited node, exciting node, decay], {shape}, not {weights.shape}"
        )
    return Process(base_rates, weights.reshape(shape), kernel, _node_names(nodes, len(base_rates)))


def small_codes(count: int) -> np.ndarray:
    """0 to `count` - 1, in the narrowest type that holds them."""
    return np.arange(count, dtype=np.min_scalar_type(count))


def _node_names(nodes: Any, count: int) -> np.ndarray:
    """By default the nodes are "0", "1" and so on, as when tick's layout is read."""
    names = as_names(range(count) if nodes is None else nodes, "nodes")
    if len(names) != count or len(set(names)) != count:
        raise InputError(f"nodes must hold {count} different names, as base_rates has {count} numbers")
    return names


def _as_amounts(values: Any, name: str) -> np.ndarray:
    try:
        amounts = np.array(values, np.float64)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be a number or an array of numbers, not {shown(values)}") from None
    if (wrong := amounts[~((amounts >= 0.0) & (amounts < math.inf))]).size:
        raise InputError(f"{name} must be at least 0 and finite, not {wrong[0]:g}")
    return amounts
