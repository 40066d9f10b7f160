"""Triggering kernels: how much an event raises the intensity a time t later.

A kernel is a weight times a density on t ≥ 0, so the weight is the expected number of direct offspring.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bnphawkes.core.arguments import as_number
from bnphawkes.core.errors import InputError, shown
from bnphawkes.core.laws import Fixed, Gamma, as_law

__all__ = ["Exponential", "PowerLaw"]


@dataclass(frozen=True, init=False)
class Exponential:
    """The kernel Σ_j w_j β_j exp(-β_j t).

    `decays` are the β_j, per unit of time (per day for dates); left out, they are taken from the data.
    `weight` is each component's w_j: a number, a Gamma prior, or left out to be learned.
    """

    decays: tuple[float, ...] | None
    weight: Fixed | Gamma | None

    def __init__(self, decays: Any = None, weight: Any = None) -> None:
        if decays is not None:
            listed = decays if np.iterable(decays) and not isinstance(decays, str) else [decays]
            decays = tuple(as_number(decay, "decays") for decay in listed)
            if not decays:
                raise InputError("decays is empty; give at least one, or leave it out")
        if weight is not None:
            weight = as_law(weight, "weight", low_included=True)
            if not isinstance(weight, Fixed | Gamma):
                raise InputError(f"weight must be a number or have a Gamma prior, not {weight}")
        object.__setattr__(self, "decays", decays)
        object.__setattr__(self, "weight", weight)

    def components(self, t: ArrayLike) -> np.ndarray:
        """Each component's density β_j exp(-β_j t), shaped [..., J]; zero before t = 0."""
        lag, decays = np.asarray(t, float)[..., None], self._known_decays()
        return decays * np.exp(-decays * np.maximum(lag, 0.0)) * (lag >= 0.0)

    def integrals(self, t: ArrayLike) -> np.ndarray:
        """Each component's mass up to t, 1 - exp(-β_j t), shaped [..., J]."""
        return -np.expm1(-self._known_decays() * np.maximum(t, 0.0)[..., None])

    def __call__(self, t: ArrayLike, weights: ArrayLike | None = None) -> np.ndarray:
        """The kernel at t. `weights` [..., J] stands in for the kernel's own weight."""
        return (self.components(t) * self._known_weights(weights)).sum(axis=-1)

    def integral(self, t: ArrayLike, weights: ArrayLike | None = None) -> np.ndarray:
        """The kernel's integral from 0 to t."""
        return (self.integrals(t) * self._known_weights(weights)).sum(axis=-1)

    def _known_decays(self) -> np.ndarray:
        if self.decays is None:
            raise InputError("this kernel takes its decays from the data; give decays= to evaluate it")
        return np.array(self.decays)

    def _known_weights(self, weights: ArrayLike | None) -> np.ndarray:
        if weights is None:
            if not isinstance(self.weight, Fixed):
                raise InputError("this kernel's weight is not a number; pass weights= to evaluate it")
            weights = self.weight.value
        known = np.asarray(weights, float)
        if known.ndim and known.shape[-1] != len(self._known_decays()):
            raise InputError(f"weights must hold one number for each decay, not {shown(weights)}")
        return known


@dataclass(frozen=True)
class PowerLaw:
    """Omori's law, weight · (p - 1)/c · (1 + t/c)^-p, with `exponent` p > 1 and `cutoff` c > 0."""

    exponent: float
    cutoff: float
    weight: float = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "exponent", as_number(self.exponent, "exponent", low=1.0))
        object.__setattr__(self, "cutoff", as_number(self.cutoff, "cutoff"))
        object.__setattr__(self, "weight", as_number(self.weight, "weight", low_included=True))

    def __call__(self, t: ArrayLike) -> np.ndarray:
        """The kernel at t; zero before t = 0."""
        peak = self.weight * (self.exponent - 1.0) / self.cutoff
        return peak * np.exp(-self.exponent * self._log_lag(t)) * (np.asarray(t) >= 0.0)

    def integral(self, t: ArrayLike) -> np.ndarray:
        """The kernel's integral from 0 to t."""
        return -self.weight * np.expm1((1.0 - self.exponent) * self._log_lag(t))

    def as_exponentials(self, longest: float) -> tuple[np.ndarray, np.ndarray]:
        """Decays, fastest first, and proportions that sum to one.

        Times `weight`, their mixture is within 1% of the kernel and of its integral up to `longest`.
        """
        from scipy.special import gammainccinv, gammaincinv

        # The power law is exactly the mixture over β c ~ Gamma(p - 1, 1); use the trapezoid rule in log β.
        p, shape = self.exponent, self.exponent - 1.0
        step = 1.0 / math.sqrt(p)
        slowest = gammaincinv(p, 1e-3) / (1.0 + as_number(longest, "longest") / self.cutoff)
        log_decay = np.arange(math.log(gammainccinv(p, 1e-4)), math.log(slowest) - 2.0 * step, -step)
        decays = np.exp(log_decay)
        log_mass = shape * log_decay - decays
        mass = np.exp(log_mass - log_mass.max())
        # Slower nodes form a geometric series. The last one takes their total mass and mean decay.
        mass[-1] /= -math.expm1(-shape * step)
        decays[-1] *= math.expm1(-shape * step) / math.expm1(-p * step)
        return decays / self.cutoff, mass / mass.sum()

    def _log_lag(self, t: ArrayLike) -> np.ndarray:
        return np.log1p(np.maximum(t, 0.0) / self.cutoff)
