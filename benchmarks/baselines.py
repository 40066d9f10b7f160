"""The baselines beside published figures and beside easy-tpp, on one core.

python benchmarks/baselines.py california NCEDC.csv [MODEL ...]    (columns sequence, t, s1 and s2)
python benchmarks/baselines.py san-jacinto SanJac_catalog.csv [MODEL ...]
python benchmarks/baselines.py checks MODEL.ceg ...                (such as those in ceg-paper/full/fits)
python benchmarks/baselines.py easy-tpp [SECONDS]                  (needs `pip install easy-tpp`)
"""

import sys
import time

import numpy as np
import pandas as pd
import torch
from scipy.stats import kstest

import ceg
from ceg.reproduction.data import california as read_california

PEERS = {"rmtpp": "RMTPP", "neural-hawkes": "NHP"}
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"  # For San Jacinto


def california(path: str, *names: str) -> None:
    train, test = read_california(path)
    models = names or ("poisson", "etas", "power-etas", "dnsk", "cvae")
    print(ceg.compare(train, models, test=test).round(3).to_string())


def san_jacinto(path: str, *names: str) -> None:
    """A name that ends in +magnitude is given magnitudes. Only ETAS's score of them can be taken out."""
    table = pd.read_csv(path)
    for name in names or ("power-etas", "power-etas+magnitude", "cvae", "cvae+magnitude"):
        learner, *extra = name.split("+")
        events = ceg.read_events(table, features=["x", "y", *extra], start="2008-01-01", end="2018-01-01")
        train, test = events.split(at="2016-01-01")
        settings = {"magnitude": "magnitude"} if extra and learner == "power-etas" else {}
        started = time.process_time()
        model = ceg.fit(train, learner, seed=0, device=DEVICE, **settings)
        spent, score = time.process_time() - started, model.score(test, history=train)
        space = score.mean("marks")
        if settings:
            magnitudes = model.places.log_magnitude(torch.tensor(model.places.encode(test, False)))
            space -= float(magnitudes.mean()) - np.log(model.places.facts["spread"][-1])
        elif extra:
            space = np.nan
        print(
            f"{name}: time {score.mean('time'):.3f} ± {score.standard_error('time'):.3f}, "
            f"space {space:.3f} ± {score.standard_error('marks'):.3f} on {score.n_events} events; "
            f"validation {model.training_log['validation'].max():.3f}, "
            f"{len(model.training_log)} epochs, {spent:.0f} s on {DEVICE}",
            flush=True,
        )


def checks(*paths: str) -> None:
    """Time rescaling of each model's own samples, and its integrals along one of them by a 400-node rule."""
    nodes, weights = np.polynomial.legendre.leggauss(400)
    x = (nodes + 1) / 2
    for path in paths:
        model = ceg.load(path)
        made = model.generate(100, n_events=30, seed=0)
        residuals, own = model.residuals(made), made.only_sequences(np.arange(100) == 0)
        edges = np.append(own.start, own.time)
        gaps = np.diff(edges)[:, None]
        rates = model.intensity(own, edges[:-1, None] + gaps * x**3)
        error = np.abs((rates * gaps * 3 * x**2) @ weights / 2 - residuals[: len(own)]).mean()
        print(f"{path}: p = {kstest(residuals, 'expon').pvalue:.3f} on {len(made)} events; error {error:.1e}")


def easy_tpp(seconds: str = "30") -> None:
    """Each side trains for at most `seconds`. All of our fit is timed, and only the peer's steps."""
    from generator_speed import PEER_RATES, new_peer, peer_score, peer_step, sequences_of

    process = ceg.datasets.SelfExciting()
    train, test = process.simulate(1000, seed=0).split(0.1, by="sequence")
    truth = float(process.score(test).time[np.diff(test.sequence, prepend=-1) == 0].mean())
    sequences, rng = sequences_of(train), np.random.default_rng(0)
    ceg.fit(test, "rmtpp", seed=0, epochs=1)  # Both sides then find torch's lazy imports done.

    def report(name: str, score: float, spent: float, events: float) -> None:
        print(f"{name}: {truth - score:.4f} below the truth, {spent:.1f} s, {events / spent:,.0f} events/s")

    for name, rival in PEERS.items():
        started = time.process_time()
        stop = started + 0.8 * float(seconds)  # It is checked between epochs.
        model = ceg.fit(train, name, seed=0, callback=lambda _, stop=stop: time.process_time() > stop)  # type: ignore[misc]
        spent, seen = time.process_time() - started, 0.9 * len(train) * len(model.training_log)
        report(name, model.log_likelihood(test, protocol="easytpp"), spent, seen)
        for rate in PEER_RATES:
            peer, spent, seen = new_peer(rival, train), 0.0, 0
            optimiser = torch.optim.Adam(peer.parameters(), rate)
            while spent < float(seconds):
                lap, count = peer_step(peer, optimiser, sequences, rng)
                spent, seen = spent + lap, seen + count
            report(
                f"easy-tpp {rival}, learning rate {rate}", peer_score(peer, sequences_of(test)), spent, seen
            )


if __name__ == "__main__":
    torch.set_num_threads(1)
    commands = {"california": california, "san-jacinto": san_jacinto, "checks": checks, "easy-tpp": easy_tpp}
    commands[sys.argv[1]](*sys.argv[2:])  # type: ignore[operator]
