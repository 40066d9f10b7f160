"""Any scalar Pyro distribution as the prior of a setting. Torch is imported only when one is used."""

import inspect
import math
from functools import cached_property
from typing import Any

import numpy as np

from bnphawkes.core.errors import InputError, one_line, shown
from bnphawkes.core.seeding import seeded_torch


def typed_decimal(scalar: Any) -> Any:
    """A tensor's or array's one number, with float32 0.4 as 0.4 and not 0.4000000059604645."""
    number = scalar.item()
    return float(str(np.float32(number))) if str(scalar.dtype).endswith("float32") else number


def build_distribution(name: str, arguments: dict[str, float]) -> Any:
    """The float64 distribution of that class in `pyro.distributions`. Nothing else can be named."""
    import torch

    family = _family(name)
    if family is None:
        raise InputError(f"pyro.distributions has no distribution named {shown(name)}")
    try:
        return family(**{key: torch.tensor(float(x), dtype=torch.float64) for key, x in arguments.items()})
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(f"{name} cannot be built from {arguments}: {one_line(error)}") from None


class PyroLaw:
    """A continuous distribution over one number.

    `arguments` holds the numbers it was built from, or None if it is more than a class of
    `pyro.distributions` and some numbers. Such a law works, but cannot be saved.
    """

    def __init__(self, dist: Any) -> None:
        import torch

        self.name = type(dist).__name__
        if not isinstance(dist, torch.distributions.Distribution):
            raise InputError(f"a {self.name} is not a Pyro distribution")
        if shape := tuple(dist.batch_shape + dist.event_shape):
            raise InputError(f"a prior must be over one number, but this {self.name} has shape {shape}")
        if dist.support is None or dist.support.is_discrete:
            raise InputError(f"a prior must be continuous, and {self.name} is not")
        self.arguments = _numeric_arguments(dist)
        self.dist: Any = dist if self.arguments is None else build_distribution(self.name, self.arguments)
        self.support = (
            float(getattr(self.dist.support, "lower_bound", -math.inf)),
            float(getattr(self.dist.support, "upper_bound", math.inf)),
        )

    def __repr__(self) -> str:
        arguments = ", ".join(f"{key}={x}" for key, x in (self.arguments or {}).items())
        return f"{self.name}({arguments or '...'})"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, PyroLaw):
            return NotImplemented
        return self.dist is other.dist or (self.arguments is not None and repr(self) == repr(other))

    def __hash__(self) -> int:
        return hash(repr(self))

    @cached_property
    def centre(self) -> float:
        """The median of a fixed sample, since a mean need not exist."""
        return float(np.median(self._sample(seed=0, size=1001)))

    def log_density(self, x: float) -> float:
        import torch

        point = torch.tensor(x, dtype=torch.float64)
        if not math.isfinite(x) or not self.dist.support.check(point):
            return -math.inf
        return self.dist.log_prob(point).item()

    def draw(self, rng: np.random.Generator) -> float:
        return self._sample(seed=rng, size=1)[0]

    def to_pyro(self) -> Any:
        return self.dist

    def to_json(self) -> dict[str, Any]:
        if self.arguments is None:
            raise InputError(
                f"the prior {self.name} cannot be saved: only a class of pyro.distributions "
                "whose arguments are numbers can"
            )
        return {"law": "Pyro", "name": self.name, "arguments": dict(self.arguments)}

    def _sample(self, seed: int | np.random.Generator, size: int) -> list[float]:
        with seeded_torch(seed):
            return self.dist.sample((size,)).tolist()


def _family(name: str) -> Any:
    import pyro.distributions
    import torch

    found = getattr(pyro.distributions, str(name), None)
    return found if isinstance(found, type) and issubclass(found, torch.distributions.Distribution) else None


def _numeric_arguments(dist: Any) -> dict[str, float] | None:
    import torch

    name = type(dist).__name__
    family = _family(name)
    if family is None or type(dist) not in (family, getattr(torch.distributions, name, None)):
        return None
    arguments = {}
    for key, parameter in inspect.signature(family.__init__).parameters.items():
        value = getattr(dist, key, None)
        if isinstance(value, torch.Tensor) and value.ndim == 0:
            arguments[key] = float(typed_decimal(value))
        elif key not in ("self", "validate_args") and value != parameter.default:
            return None
    return arguments
