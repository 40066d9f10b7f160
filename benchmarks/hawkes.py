"""Simulating and scoring a plain Hawkes process of a million events, beside tick and hawkes-rs.

python -m benchmarks.hawkes    (as a script, this file would hide hawkes-rs's module of the same name)
"""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from hawkes import multivariate, univariate
from tick.hawkes import ModelHawkesExpKernLogLik, SimuHawkesExpKernels

import bnphawkes as bh

N_EVENTS = 1_000_000
BRANCHING, DECAY = 0.6, 1.5
ROUNDS = 7


class Setting:
    """One process, in each library's terms. No job reuses the work of an earlier one."""

    def __init__(self, nodes: int) -> None:
        rng = np.random.default_rng(0)
        self.base_rates, weights = rng.uniform(0.3, 0.7, nodes), rng.uniform(0.0, 1.0, (nodes, nodes))
        self.weights = BRANCHING * weights / np.abs(np.linalg.eigvals(weights)).max()
        self.horizon = N_EVENTS / np.linalg.solve(np.eye(nodes) - self.weights, self.base_rates).sum()
        self.parameters = (self.base_rates, self.weights, DECAY)
        self.events = self.simulate()
        users = self.events.user if nodes > 1 else np.full(len(self.events), "0")
        self.arrays = [self.events.time[users == str(node)] for node in range(nodes)]
        if nodes == 1:
            self.rust, self.rust_data = univariate, self.arrays[0]
            self.rust_parameters = univariate.Parameters(self.base_rates[0], self.weights[0, 0], DECAY)
        else:
            self.rust, self.rust_data = multivariate, self.arrays
            self.rust_parameters = multivariate.Parameters(*self.parameters)

    def simulate(self) -> bh.Events:
        return bh.simulate_hawkes(*self.parameters, horizon=self.horizon, seed=0, max_events=2 * N_EVENTS)

    def simulate_tick(self) -> None:
        options = {"baseline": self.base_rates, "end_time": self.horizon, "seed": 1, "verbose": False}
        SimuHawkesExpKernels(self.weights, DECAY, **options).simulate()

    def simulate_rust(self) -> None:
        self.rust.simulate(self.rust_parameters, self.horizon, 0)

    def score_arrays(self) -> float:
        return bh.hawkes_log_likelihood(self.arrays, *self.parameters, start=0.0, end=self.horizon)

    def score_events(self) -> float:
        return bh.hawkes_log_likelihood(self.events, *self.parameters)

    def score_tick(self) -> float:
        """tick's loss is per event, and relative to a Poisson process of rate 1 at each node."""
        model = ModelHawkesExpKernLogLik(DECAY).fit(self.arrays, end_times=self.horizon)
        loss = model.loss(np.concatenate([self.base_rates, self.weights.ravel()]))
        return -loss * len(self.events) - len(self.arrays) * self.horizon

    def score_rust(self) -> float:
        return -self.rust.negative_log_likelihood(self.rust_parameters, self.rust_data, self.horizon)


def speeds(*jobs: Callable[[], Any]) -> np.ndarray:
    """Million events a second: each job's median over rounds in which they take turns."""
    seconds = np.zeros((ROUNDS, len(jobs)))
    for lap, index in np.ndindex(seconds.shape):
        started = time.perf_counter()
        jobs[index]()
        seconds[lap, index] = time.perf_counter() - started
    return N_EVENTS / 1e6 / np.median(seconds, axis=0)


def main() -> None:
    print("| Job | Nodes | bnphawkes | tick | hawkes-rs | Over tick | Over hawkes-rs |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    gaps = []
    for nodes in (1, 10):
        case = Setting(nodes)
        simulating = speeds(case.simulate, case.simulate_tick, case.simulate_rust)
        arrays, events, *peers = speeds(
            case.score_arrays, case.score_events, case.score_tick, case.score_rust
        )
        rows = {"Simulate": simulating, "Score arrays": (arrays, *peers), "Score `Events`": (events, *peers)}
        for job, (own, tick, rust) in rows.items():
            ratios = f"{own / tick:.1f}x | {own / rust:.2f}x"
            print(f"| {job} | {nodes} | {own:.1f} | {tick:.1f} | {rust:.1f} | {ratios} |")
        own, tick, rust = case.score_arrays(), case.score_tick(), case.score_rust()
        gaps.append(f"{nodes}-D: {own:.8f}, {own - tick:+.1e} from tick, {own - rust:+.1e} from hawkes-rs")
    print("\nLog-likelihoods", *gaps, sep="\n")


if __name__ == "__main__":
    main()
