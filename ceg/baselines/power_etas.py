"""The strongest ETAS: power laws in time and space, over a kernel estimate of the background."""

from functools import reduce

import torch
from torch import Tensor, nn

from bnphawkes.core import Events, InputError
from ceg.baselines.epicentres import Epicentres
from ceg.baselines.places import Student, floored, require_places
from ceg.baselines.triggering import Parents, Traits, Triggering
from ceg.gaps import exprel
from ceg.marks import Mark

GENTLE = 0.25  # Exponents move the likelihood far more than the other parameters do.


class PowerETAS(Triggering):
    """An event of magnitude m triggers at the rate K exp(α m) (τ + c)^-p, at distances scaled by exp(γ m).

    `magnitude` names one of the features. Without it, α and γ are 0.
    """

    def __init__(self, magnitude: str | None = None, memory: int = 1024) -> None:
        super().__init__(memory)
        self.magnitude = magnitude

    def choose_marks(self, events: Events) -> list[Mark]:
        require_places(events)
        if events.feature_names == (self.magnitude,):
            raise InputError("ETAS needs a place among the features, besides the magnitude")
        return [Epicentres(self.magnitude)]

    def build(self) -> None:
        super().build()
        self.log_productivity = nn.Parameter(torch.tensor(-3.0))
        self.log_cutoff = nn.Parameter(torch.tensor(-5.0))
        self.log_exponent = nn.Parameter(torch.tensor(0.0))
        self.log_spread = nn.Parameter(torch.full((self.places.width,), -3.5))
        self.gains = nn.Parameter(torch.zeros(2))  # α and γ
        self.student = Student(1.0)

    def traits(self, time: Tensor, value: Tensor) -> Traits:
        return () if self.magnitude is None else (self.places.magnitudes(value)[..., 0],)

    def rates(self, traits: Traits, lag: Tensor) -> Tensor:
        log_lag = (lag + self.log_cutoff.exp()).log()
        return (self._log_productivity(traits) - self._exponent() * log_lag).exp()

    def mass(self, traits: Traits, lag: Tensor) -> Tensor:
        """In a form that holds for any p, since a window of a month often has p ≤ 1."""
        rise, log_lag = 1.0 - self._exponent(), (lag / self.log_cutoff.exp()).log1p()
        return (
            (self._log_productivity(traits) + rise * self.log_cutoff).exp() * log_lag * exprel(rise * log_lag)
        )

    def log_offspring(self, value: Tensor, parents: Parents, lag: Tensor) -> Tensor:
        offsets = (value[:, None, : self.places.width] - parents.place).unbind(-1)
        scales = self._scales(parents.traits)
        squared = reduce(torch.add, ((x / scale).square() for x, scale in zip(offsets, scales, strict=True)))
        near = self.student.log_density(squared, scales.movedim(0, -1))
        return near + self.places.log_magnitude(value)[:, None]

    def draw_offspring(self, place: Tensor, traits: Traits, lag: Tensor) -> Tensor:
        scale = self._scales(traits).movedim(0, -1).expand_as(place)
        return self.places.completed(place + self.student.draw(scale))

    def _exponent(self) -> Tensor:
        return (GENTLE * self.log_exponent).exp()

    def _log_productivity(self, traits: Traits) -> Tensor:
        return self.log_productivity + self._by_magnitude(traits, 0)

    def _scales(self, traits: Traits) -> Tensor:
        """[D, ...]"""
        widening = self._by_magnitude(traits, 1)
        return floored(torch.stack([spread + widening for spread in self.log_spread]).exp())

    def _by_magnitude(self, traits: Traits, which: int) -> Tensor:
        return GENTLE * self.gains[which] * (traits[0] if traits else 0.0)
