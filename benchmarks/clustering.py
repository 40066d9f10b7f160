"""How well and how fast `fit` finds known patterns, with default settings.

python benchmarks/clustering.py stream STREAM.csv.gz      (columns time, user, text and pattern)
python benchmarks/clustering.py priors STREAM.csv.gz
python benchmarks/clustering.py tweets CRISISLEX.csv.gz
python benchmarks/clustering.py growth crp|vanishing
"""

import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

import bnphawkes as bh
from bnphawkes.models.stream import prepare
from bnphawkes.priors import NEW, Gamma, Prior, Room, Setting, offer, patterns


class OwnCRP(Prior):
    concentration = Setting(Gamma(1.0, 0.2))
    exchangeable = True

    @staticmethod
    def options(room: Room, settings: np.ndarray, user: int, time: float) -> None:
        for pattern in patterns(room):
            offer(room, room.customers[pattern], pattern)
        offer(room, settings[0], NEW)


class NotExchangeableCRP(bh.priors.CRP):
    exchangeable = False


def timed(job: Callable[[], Any]) -> tuple[Any, float]:
    started = time.perf_counter()
    return job(), time.perf_counter() - started


def labels_of(prior: Prior, events: bh.Events, **options: Any) -> np.ndarray:
    return bh.fit(bh.HawkesMixture(prior), events, progress=False, **options).labels


def agreement(truth: Any, labels: Any) -> str:
    ari, nmi = adjusted_rand_score(truth, labels), normalized_mutual_info_score(truth, labels)
    return f"ARI {ari:.3f}, NMI {nmi:.3f}, {len(set(labels))} patterns"


def read_stream(path: str) -> tuple[pd.DataFrame, bh.Events]:
    table = pd.read_csv(path)
    return table, bh.read_events(table, time="time", user="user", text="text")


def tomotopy_sweeps(texts: pd.Series) -> None:
    import tomotopy

    model = tomotopy.HDPModel(seed=0)
    for text in texts:
        model.add_doc(text.split())
    model.train(300, workers=1)


def stream(path: str) -> None:
    (table, events), crp = read_stream(path), bh.priors.CRP()
    labels_of(crp, events.take(slice(100)))  # loads the compiled code
    peer = timed(lambda: tomotopy_sweeps(table["text"]))[1]
    print(f"tomotopy HDP, 300 sweeps: {peer:.2f} s")
    for seed in range(5):
        labels, seconds = timed(partial(labels_of, crp, events, seed=seed))
        print(f"seed {seed}: {agreement(table['pattern'], labels)}, {seconds:.2f} s, {peer / seconds:.1f}x")
    bare = partial(bh.fit, bh.HawkesMixture(), events, moves=False, chains=1, particles=8, progress=False)
    seconds = statistics.median(timed(partial(bare, seed=seed))[1] for seed in range(9))
    print(f"bare filter, from raw text: {len(events) / seconds:,.0f} events/s, {peer / seconds:.0f}x")
    seconds -= statistics.median(timed(partial(prepare, bh.HawkesMixture(), events, 0))[1] for _ in range(9))
    print(f"less tokenising and set-up: {len(events) / seconds:,.0f} events/s, {peer / seconds:.0f}x")


def priors(path: str) -> None:
    table, events = read_stream(path)
    built_in = (bh.priors.CRP, bh.priors.PitmanYor, bh.priors.CRF, bh.priors.NestedCRP, bh.priors.NestedCRF)
    times = []
    for prior in (kind() for kind in (*built_in, OwnCRP, NotExchangeableCRP)):
        labels_of(prior, events.take(slice(100)), draws=1)
        labels, seconds = timed(partial(labels_of, prior, events))
        times.append(seconds)
        print(f"{prior}: {agreement(table['pattern'], labels)}, {seconds:.2f} s, {seconds / times[0]:.2f}x")


def tweets(path: str, seeds: str = "3") -> None:
    truth = pd.read_csv(path)["event"]
    for seed in range(int(seeds)):
        with tempfile.TemporaryDirectory() as out:
            command = [sys.executable, "-m", "bnphawkes", "fit", path, "--time", "Timestamp"]
            command += ["--text", "Tweet Text", "--out", out, "--seed", str(seed)]
            seconds = timed(partial(subprocess.run, command, check=True, capture_output=True))[1]
            labels = pd.read_csv(Path(out) / "assignments.csv")["pattern"]
        print(f"seed {seed}: {agreement(truth, labels)}, {seconds:.1f} s")


def one_size(name: str, n_events: str) -> None:
    crp = name == "crp"
    truth = bh.HawkesMixture(
        bh.priors.CRP(10.0) if crp else bh.priors.Vanishing(), marks=bh.marks.Words(smoothing=0.01)
    )
    sizes = {"users": 10_000, "words": 50_000} if crp else {"users": 10, "words": 5000}
    events, prior = truth.simulate(int(n_events), seed=0, **sizes), type(truth.prior)()
    labels_of(prior, events.take(slice(100)), draws=1)
    labels, seconds = timed(partial(labels_of, prior, events))
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(json.dumps([agreement(events.extra["pattern"], labels), seconds, gigabytes]))


def growth(name: str) -> None:
    """Each size runs in its own process, so that peak memory is its own. That includes the simulation."""
    times = []
    for n_events in (10**5, 10**6) if name == "crp" else (10**4, 10**5):
        command = [sys.executable, __file__, "one_size", name, str(n_events)]
        found, seconds, gigabytes = json.loads(subprocess.check_output(command))
        times.append(seconds)
        print(f"{n_events:,} events: {found}, {seconds:.1f} s, {seconds / times[0]:.1f}x, {gigabytes:.2f} GB")


if __name__ == "__main__":
    {job.__name__: job for job in (stream, priors, tweets, growth, one_size)}[sys.argv[1]](*sys.argv[2:])
