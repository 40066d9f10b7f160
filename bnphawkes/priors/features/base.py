"""The class that every prior over sets of features derives from."""

import itertools
import math
from typing import Any

import numpy as np

from bnphawkes.core.compiled import callback
from bnphawkes.core.errors import InputError
from bnphawkes.priors.base import Prior
from bnphawkes.priors.features.buffet import CHANCE, NOVELTY, Buffet, empty_buffet
from bnphawkes.priors.vanishing import Vanishing

_CHECKED_EVENTS = 8


class FeaturePrior(Prior):
    """A rule by which each exogenous event takes a set of features, given the sets taken before it.

    Sets are too many to list, so write `chance` and `novelty` in place of `options`. They are plain
    functions without `self`. The order of the events must not matter, which is checked.
    """

    # A buffet chooses the patterns, and the room only keeps count of them.
    options = staticmethod(Vanishing.options)

    def __init__(self, *values: Any, **named: Any) -> None:
        super().__init__(*values, **named)
        cls = type(self)
        if cls.chance is FeaturePrior.chance or cls.novelty is FeaturePrior.novelty:
            raise InputError(f"{cls.__name__} needs a `chance` and a `novelty` function.")
        if self.depth > 1:
            raise InputError(f"{cls.__name__} draws sets of features, so it cannot be nested.")
        self.check_rule(np.random.default_rng(0))
        self.exchangeable, self.vanishes = True, bool(cls.chance(self._typical_settings(), 1, 1) == 0.0)

    @staticmethod
    def chance(settings: np.ndarray, takers: int, seated: int) -> float:
        """The probability that the next event takes a feature that `takers` of the `seated` events took."""
        raise NotImplementedError

    @staticmethod
    def novelty(settings: np.ndarray, seated: int) -> float:
        """The Poisson mean of the number of new features that the next event takes."""
        raise NotImplementedError

    def check_rule(self, rng: np.random.Generator) -> None:
        """Of two events in a row, either must be as likely as the other to be a feature's only taker."""
        cls, settings = type(self), np.array([law.draw(rng) for law in self.laws.values()], float)
        for takers, seated in itertools.combinations_with_replacement(range(_CHECKED_EVENTS), 2):
            first, second = (
                cls.chance(settings, takers, n) if takers else cls.novelty(settings, n)
                for n in (seated, seated + 1)
            )
            where = f"where {takers} of {seated} events have a feature"
            if not (0.0 <= first < 1.0 if takers else 0.0 < first < math.inf):
                raise InputError(
                    f"{cls.__name__} gives {first} {where}. `chance` must be at least 0 and less than 1, "
                    "and `novelty` positive."
                )
            first_alone = first * (1.0 - cls.chance(settings, takers + 1, seated + 1))
            second_alone = second * (1.0 - first if takers else 1.0)
            if not math.isclose(first_alone, second_alone, rel_tol=1e-7):
                raise InputError(
                    f"{cls.__name__} depends on the order of the events: {where}, the next alone takes it "
                    f"with weight {first_alone:.4g}, and the one after with {second_alone:.4g}."
                )

    def _typical_settings(self) -> np.ndarray:
        return np.array([law.centre for law in self.laws.values()], float)

    def most_topics(self, n_events: int) -> int:
        """Features have no bound, so this is a wide margin over the number expected."""
        novelty = type(self).novelty(self._typical_settings(), max(n_events, 0) // 2)
        return 1000 + math.ceil(n_events * (4 + 2 * novelty))

    def open_buffet(self, n_events: int, settings: np.ndarray) -> Buffet:
        """An empty buffet for up to this many events, which follows changes to `settings`."""
        return empty_buffet(
            n_events + 1,
            self.most_topics(n_events) - 1,
            settings=settings,
            chance=callback(type(self).chance, CHANCE),
            novelty=callback(type(self).novelty, NOVELTY),
            vanishes=self.vanishes,
        )
