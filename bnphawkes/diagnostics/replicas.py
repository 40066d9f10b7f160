"""Posterior predictive checks: do streams drawn from the fit, over the same window, look like the data?

A replica keeps each account's first event and its presence, and draws all the other times afresh.
"""

import numpy as np
import pandas as pd

from bnphawkes.core.compiled import Generator
from bnphawkes.diagnostics.rescaling import gaps_after
from bnphawkes.models.stream import Stream
from bnphawkes.posterior import Patterns
from bnphawkes.posterior.rates import RatePosterior, spread_over
from bnphawkes.posterior.summary import INTERVAL
from bnphawkes.priors.seating import EXOGENOUS

STATISTICS = ("events", "short_gap", "median_gap", "busiest_period", "unevenness")
PERIODS = 50
_MOST_HISTORIES = 20
_EXPLOSION = 10  # A replica stops growing at this many times the data's length.


def predictive_checks(post: Patterns, replicas: int, rng: Generator) -> pd.DataFrame:
    """Each statistic in the data and in the replicas, and how seldom replicas are as extreme on its side."""
    stream, maker = post.stream, Replicator(post.stream)
    observed = describe(stream, stream.time, stream.account)
    histories = spread_over(post.draws, min(replicas, _MOST_HISTORIES))
    drawn = []
    for index, history in enumerate(histories):
        rates = RatePosterior(stream, history)
        drawn += [describe(stream, *maker.draw(rates, rng)) for _ in range(index, replicas, len(histories))]
    return compare_with_replicas(observed, pd.DataFrame(drawn, columns=STATISTICS))


def compare_with_replicas(observed: np.ndarray, table: pd.DataFrame) -> pd.DataFrame:
    as_extreme = np.minimum((table <= observed).sum(), (table >= observed).sum())
    p_value = np.minimum(2 * (as_extreme + 1) / (table.count() + 1), 1.0).mask(np.isnan(observed))
    low, median, high = table.quantile([INTERVAL[0], 0.5, INTERVAL[1]]).to_numpy()
    return pd.DataFrame(
        {"observed": observed, "median": median, "low": low, "high": high, "p_value": p_value}
    )


def describe(stream: Stream, time: np.ndarray, account: np.ndarray) -> np.ndarray:
    """The `STATISTICS` of events on the stream's time axis."""
    order = np.argsort(account * (2.0 * stream.end) + time)
    gaps = np.abs(np.diff(time[order]))[np.diff(account[order]) == 0]
    short, median = np.quantile(gaps, (0.1, 0.5)) if len(gaps) else (np.nan, np.nan)
    counts = np.histogram(time, PERIODS, (0.0, stream.end))[0]
    return np.array([len(time), short, median, counts.max(), counts.var() / counts.mean()])


class Replicator:
    def __init__(self, stream: Stream) -> None:
        self.stream, self.gaps = stream, gaps_after(stream)
        self.first = self.gaps.event[np.roll(self.gaps.is_last, 1)]
        self.cycle = stream.cycle.clock(0.0, stream.closes, stream.shift)
        # The exposure's clock is the cycle's, but for the holes, each of which lies between two events.
        self.knots = (
            np.r_[0.0, stream.exposure.clock, stream.exposure.end],
            self.cycle.read(np.r_[0.0, stream.time, stream.end]),
        )

    def draw(self, rates: RatePosterior, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
        """The times and accounts of a replica, a generation at a time."""
        stream, gaps, (base, weights) = self.stream, self.gaps, rates.draw(rng)
        gap = np.repeat(np.arange(len(stream)), rng.poisson(base[stream.account[gaps.event]] * gaps.exposure))
        reading = stream.exposure.clock[gaps.event[gap]] + gaps.reach[gap] * rng.random(len(gap))
        time = np.append(stream.time[self.first], self.cycle.when(np.interp(reading, *self.knots)))
        account = stream.account[np.append(self.first, gaps.event[gap])]
        pattern = rng.choice(rates.pattern[rates.history.cause == EXOGENOUS], len(time))
        closes = stream.closes[np.searchsorted(stream.closes[:-1], time, side="right")]
        root = np.arange(len(time))
        times, roots = [time], [root]
        while len(root) and sum(map(len, times)) < _EXPLOSION * len(stream):
            children = rng.poisson(weights[pattern[root]]).ravel()
            parent, decay = np.divmod(np.repeat(np.arange(len(children)), children), len(stream.decays))
            time, root = time[parent] + rng.exponential(1.0 / stream.decays[decay]), root[parent]
            time, root = time[time < closes[root]], root[time < closes[root]]
            times.append(time)
            roots.append(root)
        return np.concatenate(times), account[np.concatenate(roots)]
