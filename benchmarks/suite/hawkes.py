"""The plain Hawkes process. `benchmarks.hawkes` sets it beside other libraries."""

from functools import partial

import numpy as np

import bnphawkes as bh
from benchmarks.suite.cases import Case, stored

TITLE = "The plain Hawkes process"
IMPORTS = ("bnphawkes.core.hawkes",)


def process(nodes: int) -> tuple[np.ndarray, np.ndarray, float]:
    """One event in each unit of time, half of them triggered."""
    return np.full(nodes, 0.5 / nodes), np.full((nodes, nodes), 0.5 / nodes), 1.0


def simulated(size: int, nodes: int) -> bh.Events:
    return bh.simulate_hawkes(*process(nodes), horizon=size, seed=0, max_events=2 * size)


def score(events: bh.Events, nodes: int) -> float:
    return bh.hawkes_log_likelihood(events, *process(nodes))


drawn = stored(simulated)

CASES = [
    Case("plain/simulate-1", int, 100_000, partial(simulated, nodes=1)),
    Case("plain/simulate-10", int, 100_000, partial(simulated, nodes=10)),
    Case("plain/score-1", partial(drawn, nodes=1), 100_000, partial(score, nodes=1)),
    Case("plain/score-10", partial(drawn, nodes=10), 100_000, partial(score, nodes=10)),
]
