"""Checks of single arguments. Each returns the value, or raises an error that names the argument."""

import math
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np

from bnphawkes.core.errors import InputError, shown, suggestion
from bnphawkes.core.pyro_law import typed_decimal


def as_number(
    value: Any, name: str, *, low: float = 0.0, high: float = math.inf, low_included: bool = False
) -> float:
    """`value` as a float between `low` and `high`."""
    if getattr(value, "shape", None) == ():
        value = typed_decimal(value)
    if isinstance(value, bool) or not isinstance(value, Real):
        raise InputError(f"{name} must be a number, not {shown(value)}")
    number = float(value)
    if not (low < number < high or (low_included and number == low)):
        raise InputError(f"{name} must be {range_in_words(low, high, low_included)}, not {number:g}")
    return number


def as_count(value: Any, name: str, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {shown(value)}")
    return int(value)


def check_counts(**counts: Any) -> None:
    for name, count in counts.items():
        as_count(count, name)


def as_choice(value: Any, name: str, choices: Iterable[str]) -> str:
    known = list(choices)
    if value not in known:
        hint = suggestion(str(value), known)
        raise InputError(f"{name} must be one of {', '.join(known)}, not {shown(value)}{hint}")
    return value


def as_generator(seed: int | np.random.Generator | None) -> np.random.Generator:
    is_number = not (seed is None or isinstance(seed, np.random.Generator))
    return np.random.default_rng(as_count(seed, "seed", 0) if is_number else seed)


def range_in_words(low: float, high: float, low_included: bool) -> str:
    lower = f"{'at least' if low_included else 'above'} {low:g}"
    upper = f"below {high:g}" if high < math.inf else "finite"
    return f"{lower} and {upper}" if low > -math.inf else upper
