"""How settings are given: left out, one is learned; a number fixes it; a Pyro distribution is its prior.

The common priors are held as plain numbers, so that a fit never waits for torch.
"""

import math
import sys
from dataclasses import asdict, dataclass
from numbers import Real
from typing import Any

import numpy as np

from bnphawkes.core.arguments import as_number, range_in_words
from bnphawkes.core.errors import InputError, shown
from bnphawkes.core.pyro_law import PyroLaw, build_distribution

# A draw with a small shape can round to the edge of the support, where the density is not defined.
_ABOVE_ZERO = sys.float_info.min
_BELOW_ONE = math.nextafter(1.0, 0.0)


class _PlainLaw:
    """A law that is no more than its dataclass fields."""

    def _check(self, field: str, low: float = 0.0) -> None:
        number = as_number(getattr(self, field), f"the {field} of a {type(self).__name__}", low=low)
        object.__setattr__(self, field, number)

    def to_json(self: Any) -> dict[str, Any]:
        return {"law": type(self).__name__, "arguments": asdict(self)}


@dataclass(frozen=True)
class Fixed(_PlainLaw):
    """A setting that is known."""

    value: float

    def __post_init__(self) -> None:
        if self.value != math.inf:  # The shape of a fixed rate. `as_law` still refuses it from a user.
            self._check("value", low=-math.inf)

    @property
    def support(self) -> tuple[float, float]:
        return self.value, self.value

    @property
    def centre(self) -> float:
        return self.value

    def log_density(self, x: float) -> float:
        return 0.0 if x == self.value else -math.inf

    def draw(self, rng: np.random.Generator) -> float:
        return self.value

    def to_pyro(self) -> Any:
        return build_distribution("Delta", {"v": self.value})


@dataclass(frozen=True)
class Gamma(_PlainLaw):
    """Density proportional to x^(shape - 1) exp(-rate x). Its centre is the mean."""

    shape: float
    rate: float
    support = (0.0, math.inf)

    def __post_init__(self) -> None:
        self._check("shape")
        self._check("rate")

    @property
    def centre(self) -> float:
        return self.shape / self.rate

    def log_density(self, x: float) -> float:
        if not 0.0 < x < math.inf:
            return -math.inf
        normaliser = self.shape * math.log(self.rate) - math.lgamma(self.shape)
        return normaliser + (self.shape - 1.0) * math.log(x) - self.rate * x

    def draw(self, rng: np.random.Generator) -> float:
        return max(rng.standard_gamma(self.shape) / self.rate, _ABOVE_ZERO)

    def to_pyro(self) -> Any:
        return build_distribution("Gamma", {"concentration": self.shape, "rate": self.rate})


@dataclass(frozen=True)
class Beta(_PlainLaw):
    """Density proportional to x^(a - 1) (1 - x)^(b - 1). Its centre is the mean."""

    a: float
    b: float
    support = (0.0, 1.0)

    def __post_init__(self) -> None:
        self._check("a")
        self._check("b")

    @property
    def centre(self) -> float:
        return self.a / (self.a + self.b)

    def log_density(self, x: float) -> float:
        if not 0.0 < x < 1.0:
            return -math.inf
        normaliser = math.lgamma(self.a + self.b) - math.lgamma(self.a) - math.lgamma(self.b)
        return normaliser + (self.a - 1.0) * math.log(x) + (self.b - 1.0) * math.log1p(-x)

    def draw(self, rng: np.random.Generator) -> float:
        return min(max(rng.beta(self.a, self.b), _ABOVE_ZERO), _BELOW_ONE)

    def to_pyro(self) -> Any:
        return build_distribution("Beta", {"concentration1": self.a, "concentration0": self.b})


@dataclass(frozen=True)
class LogNormal(_PlainLaw):
    """The law of exp(Normal(loc, scale)). Its centre is the median."""

    loc: float
    scale: float
    support = (0.0, math.inf)

    def __post_init__(self) -> None:
        self._check("loc", low=-math.inf)
        self._check("scale")

    @property
    def centre(self) -> float:
        return math.exp(self.loc)

    def log_density(self, x: float) -> float:
        if not 0.0 < x < math.inf:
            return -math.inf
        log_x = math.log(x)
        z = (log_x - self.loc) / self.scale
        return -0.5 * z * z - log_x - math.log(self.scale * math.sqrt(math.tau))

    def draw(self, rng: np.random.Generator) -> float:
        return max(rng.lognormal(self.loc, self.scale), _ABOVE_ZERO)

    def to_pyro(self) -> Any:
        return build_distribution("LogNormal", {"loc": self.loc, "scale": self.scale})


Law = Fixed | Gamma | Beta | LogNormal | PyroLaw


def as_law(
    value: Any, name: str, *, low: float = 0.0, high: float = math.inf, low_included: bool = False
) -> Law:
    """The law of the setting `name`, given as a number or a distribution that stays within its range."""
    if hasattr(value, "log_prob"):
        value = _from_distribution(value, name)
    if isinstance(value, Fixed):
        value = value.value
    if not isinstance(value, Law):
        if not isinstance(value, Real) and getattr(value, "shape", None) != ():
            raise InputError(f"{name} must be a number or a Pyro distribution, not {shown(value)}")
        return Fixed(as_number(value, name, low=low, high=high, low_included=low_included))
    lowest, highest = value.support
    if lowest < low or highest > high:
        raise InputError(
            f"{name} must be {range_in_words(low, high, low_included)}, "
            f"but its prior {value} runs from {lowest:g} to {highest:g}"
        )
    return value


def law_from_json(saved: dict[str, Any]) -> Law:
    """The law whose `to_json()` gave `saved`."""
    if saved["law"] == "Pyro":
        return PyroLaw(build_distribution(saved["name"], saved["arguments"]))
    for plain in (Fixed, Gamma, Beta, LogNormal):
        if saved["law"] == plain.__name__:
            return plain(**saved["arguments"])
    raise InputError(f"there is no law named {shown(saved['law'])}")


def _from_distribution(distribution: Any, name: str) -> Law:
    try:
        law = PyroLaw(distribution)
        match law.name, law.arguments:
            case "Delta", {"v": value}:
                return Fixed(value)
            case "Gamma", {"concentration": shape, "rate": rate}:
                return Gamma(shape, rate)
            case "Exponential", {"rate": rate}:
                return Gamma(1.0, rate)
            case "Beta", {"concentration1": a, "concentration0": b}:
                return Beta(a, b)
            case "LogNormal", {"loc": loc, "scale": scale}:
                return LogNormal(loc, scale)
        return law
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
