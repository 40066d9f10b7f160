"""How an event's cost grows with the number of patterns, with shortlists and with every pattern weighed.

python benchmarks/patterns.py filter|fit topics|zipf|shared|vectors [PATTERNS ...]
"""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pandas as pd
from clustering import agreement

import bnphawkes as bh
from bnphawkes.inference.chain import Chain, ChainState
from bnphawkes.models.history import History
from bnphawkes.models.stream import Stream, prepare

TIMED = 2000  # events filtered after the patterns are in place
LONGEST_IN_FULL = 30_000  # events in a whole fit that weighs every pattern


class ListedInFull(bh.priors.CRP):
    returns_total = False


PRIORS = (bh.priors.CRP(), ListedInFull())


def simulate(kind: str, n_patterns: int, n_events: int) -> tuple[dict, bh.Events]:
    """A model's settings, and a stream of about this many patterns whose events are half exogenous."""
    rng, seats = np.random.default_rng(0), n_events / 2
    grid = np.geomspace(1.0, 1e7, 1000)
    concentration = np.interp(n_patterns, grid * np.log1p(seats / grid), grid)
    settings: dict = {"excitation": "shared"} if kind == "shared" else {}
    marks = (
        bh.marks.Gaussian(1e-3 / n_patterns, 10.0) if kind == "vectors" else bh.marks.Words(smoothing=4e-4)
    )
    truth = bh.HawkesMixture(bh.priors.CRP(concentration), marks=marks, **settings)
    events = truth.simulate(n_events, 2000 if kind == "shared" else 50, seed=0, words=20_000)
    if kind == "shared":  # The fit gets the true decays, under which thousands of patterns excite at once.
        settings["kernel"] = bh.kernels.Exponential([5.0, 1.0])
    if kind == "zipf":  # Each text also has five words that say nothing of its pattern.
        common = rng.zipf(1.3, (n_events, 5)) % 20_000
        text = [
            own + "".join(f" common{word}" for word in row)
            for own, row in zip(events.text, common, strict=True)
        ]
        events = bh.Events.from_arrays(events.time, user=events.user, text=text, extra=events.extra)
    return settings, events


@contextmanager
def stopwatch(prior: bh.priors.Prior, n_events: int) -> Iterator[None]:
    started = time.process_time()
    yield
    each = (time.process_time() - started) / n_events * 1e6
    print(f"  {'shortlist' if prior.returns_total else 'in full':10}{each:9.1f} µs an event", end=", ")


def chain_at_truth(stream: Stream, truth: pd.DataFrame) -> Chain:
    """A chain that has the true patterns of all but the last events, and settings learned from those."""
    rng, known = np.random.default_rng(0), truth[:-TIMED]
    values = np.array([law.centre for law in stream.hyperparameters.values()])
    cause, path = np.where(known["exogenous"], -1, np.argmin(stream.decays)), known[["pattern"]].to_numpy()
    state = ChainState(
        History(cause, path, path[:, :0], cause[:0], values), 0.0, dict(rng.bit_generator.state)
    )
    chain = Chain(stream, state, 8, lambda _: None)
    for _ in range(4):
        chain.hyperparameters.update(rng)
    return chain


def bare_filter(settings: dict, events: bh.Events) -> None:
    streams = [prepare(bh.HawkesMixture(prior, **settings), events, 0) for prior in PRIORS]
    state, truth = chain_at_truth(streams[0], events.extra).state(), events.extra["pattern"].to_numpy()
    returning = np.flatnonzero(truth <= truth[:-TIMED].max())[-TIMED // 2 :]
    for stream in streams:
        chain = Chain(stream, state, 8, lambda _: None)
        chain.filter(chain.n_events + 1)  # loads the compiled code
        with stopwatch(stream.model.prior, TIMED - 1):
            chain.filter(len(events))
        chain.collapse()
        right = np.mean(chain.history().path[returning, 0] == truth[returning] + 1)
        print(f"{right:.1%} of returns placed right, log evidence {chain.log_evidence / TIMED:.3f} an event")


def whole_fit(settings: dict, events: bh.Events) -> None:
    for prior in PRIORS if len(events) <= LONGEST_IN_FULL else PRIORS[:1]:
        model = bh.HawkesMixture(prior, **settings)
        bh.fit(model, events.take(slice(50)), draws=1, progress=False)
        with stopwatch(prior, len(events)):
            post = bh.fit(model, events, progress=False)
        print(agreement(events.extra["pattern"], post.labels), flush=True)


def main(job: str, kind: str, *sizes: str) -> None:
    """Times are the processor's. A filter's stream has 60,000 events, and a fit's 10 for each pattern."""
    for size in map(int, sizes or (100, 1000, 10_000)):
        settings, events = simulate(kind, size, 60_000 if job == "filter" else 10 * size)
        print(f"{len(events):,} events in {events.extra['pattern'].max() + 1:,} patterns")
        (bare_filter if job == "filter" else whole_fit)(settings, events)


if __name__ == "__main__":
    main(*sys.argv[1:])
