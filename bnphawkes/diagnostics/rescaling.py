"""Time rescaling: on the clock of its own intensity, a point process has standard exponential gaps.

The intensity is that of one posterior draw. If the model is right, a draw is as good as the truth, so
the test needs no correction for having been fitted. Each account is followed from its first event, and
the accounts are laid end to end, so that no unfinished gap is lost.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bnphawkes.core.arguments import as_generator
from bnphawkes.models.stream import Stream
from bnphawkes.models.traces import triggered_until
from bnphawkes.posterior import Patterns
from bnphawkes.posterior.rates import RatePosterior


@dataclass(frozen=True, repr=False)
class Residuals:
    """Rescaled gaps, and the Kolmogorov-Smirnov test that they are standard exponential."""

    values: np.ndarray
    rows: np.ndarray  # the input row that ends each gap
    statistic: float
    p_value: float

    @classmethod
    def of(cls, values: np.ndarray, rows: np.ndarray) -> "Residuals":
        from scipy.stats import kstest

        test = kstest(values, "expon") if len(values) else (np.nan, np.nan)
        return cls(values, rows, float(test[0]), float(test[1]))

    def __repr__(self) -> str:
        return (
            f"Residuals({len(self.values):,} gaps, KS distance {self.statistic:.3f}, p = {self.p_value:.2g})"
        )


class Gaps(NamedTuple):
    """What follows each event until its account's next one, in order of account and then of time."""

    event: np.ndarray
    is_last: np.ndarray
    reach: np.ndarray  # how far on the base rate's clock the account is there
    exposure: np.ndarray


def gaps_after(stream: Stream) -> Gaps:
    event, exposure = np.argsort(stream.account, kind="stable"), stream.exposure
    is_last, clock = np.diff(stream.account[event], append=-1) != 0, exposure.clock[event]
    length = np.where(is_last, exposure.end, np.roll(clock, -1)) - clock
    lingering = stream.lingering[event]
    exposed = exposure.presence[event] * length + lingering
    return Gaps(event, is_last, np.where(lingering > 0, exposed, length), exposed)


def residuals(post: Patterns, seed: int | None = 0) -> Residuals:
    stream, rng = post.stream, as_generator(seed)
    rates = RatePosterior(stream, post.draws[rng.integers(len(post.draws))])
    base, weights = rates.draw(rng)
    values, event = rescale(stream, base, weights[rates.pattern])
    return Residuals.of(values, stream.order[event])


def rescale(stream: Stream, base: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rescaled gaps and the events that end them, given [account] rates and [event, decay] weights."""
    event, is_last, _, exposure = gaps_after(stream)
    time, channel = stream.time[event], stream.channel[event]
    goes_on = np.diff(channel, append=-1) == 0
    until = np.where(goes_on, np.roll(time, -1), stream.closes[stream.sequence[event]])
    mass = base[stream.account[event]] * exposure
    mass += triggered_until(time, channel, until, stream.decays, weights[event])
    return np.diff(np.cumsum(mass)[~is_last], prepend=0.0), np.roll(event, -1)[~is_last]
