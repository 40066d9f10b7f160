"""A history completed by a draw of the rates that inference integrated out."""

from typing import NamedTuple, TypeVar

import numpy as np

from bnphawkes.models.history import History, PoweredHistory, compact
from bnphawkes.models.stream import Stream
from bnphawkes.posterior.parameters import (
    draw_rates,
    draw_weights,
    hyperparameters_of,
    kernel_exposure,
    kernel_statistics,
)
from bnphawkes.priors.seating import EXOGENOUS

T = TypeVar("T")


class RateDraw(NamedTuple):
    base: np.ndarray  # [account]
    weights: np.ndarray  # [pattern, decay] for the compact patterns


class RatePosterior:
    """The Gamma posteriors of every rate, given one history. Under the powered process it holds a draw."""

    def __init__(self, stream: Stream, history: History) -> None:
        self.stream, self.history, self.pattern = stream, history, compact(history.pattern)
        self.values = hyperparameters_of(stream, history)
        self.exposure = stream.exposure.totals(stream.account)
        self.exogenous = np.bincount(stream.account, history.cause == EXOGENOUS, len(self.exposure))
        self.kernel = kernel_statistics(history, kernel_exposure(stream))

    def draw(self, rng: np.random.Generator) -> RateDraw:
        if isinstance(self.history, PoweredHistory):
            return RateDraw(self.history.base_rates, self.history.weights)
        weights = draw_weights(self.stream, self.history, *self.kernel, rng)
        shape, mean = self.values["base_shape"], self.values["base_mean"]
        return RateDraw(draw_rates(shape, mean, self.exogenous, self.exposure, rng), weights)


def spread_over(draws: list[T], count: int) -> list[T]:
    """At most `count` of the draws, evenly spaced through all the chains."""
    return [draws[k] for k in np.unique(np.linspace(0, len(draws) - 1, count).round().astype(int))]
