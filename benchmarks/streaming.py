"""How `update` compares with one fit, and how quickly later events are absorbed and scored.

python benchmarks/streaming.py updates STREAM.csv.gz    (columns time, user, text and pattern)
python benchmarks/streaming.py scores
"""

import sys
import time

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

import bnphawkes as bh

UPDATES = 100
SINGLE_EVENTS = 300


def as_events(rows: pd.DataFrame) -> bh.Events:
    return bh.read_events(rows, time="time", user="user", text="text")


def feed(batches: list[bh.Events], seed: int) -> tuple[np.ndarray, float]:
    started = time.perf_counter()
    post = bh.fit(bh.HawkesMixture(), batches[0], seed=seed, progress=False)
    for batch in batches[1:]:
        post.update(batch)
    return post.labels, time.perf_counter() - started


def updates(path: str, seeds: str = "3") -> None:
    table = pd.read_csv(path)
    batches = [as_events(table.iloc[rows]) for rows in np.array_split(np.arange(len(table)), UPDATES)]
    feed(batches[:3], 0)  # loads the compiled code
    for seed in range(int(seeds)):
        for name, parts in (("one fit", [as_events(table)]), (f"{UPDATES} batches", batches)):
            labels, seconds = feed(parts, seed)
            agreement = adjusted_rand_score(table["pattern"], labels)
            print(f"seed {seed}, {name}: ARI {agreement:.3f}, {seconds:.2f} s")

    post = bh.fit(bh.HawkesMixture(), as_events(table[:-SINGLE_EVENTS]), progress=False)
    laps = []
    for row in range(len(table) - SINGLE_EVENTS, len(table)):
        event, started = as_events(table[row : row + 1]), time.perf_counter()
        post.update(event)
        absorbed = time.perf_counter()
        _ = post.provisional_labels
        laps.append((absorbed - started, time.perf_counter() - absorbed))
    for name, seconds in zip(("one-event update", "provisional_labels"), np.transpose(laps), strict=True):
        median, high = np.quantile(seconds, [0.5, 0.95]) * 1000
        print(f"{name}: median {median:.1f} ms, 95th percentile {high:.1f} ms")
    started = time.perf_counter()
    _ = post.labels
    print(f"fresh draws for labels: {time.perf_counter() - started:.2f} s")


def scores() -> None:
    for prior, n_events, users in ((bh.priors.CRP(), 60_000, 30_000), (bh.priors.Vanishing(), 65_000, 100)):
        model = bh.HawkesMixture(prior)
        early, later = model.simulate(n_events, users, seed=0).split(2000 / n_events)
        post = bh.fit(model, early, draws=4, moves=False, progress=False)  # only its size matters
        patterns = len(np.unique(post.reference.pattern))
        for frozen in (False, True):
            post.score(later.take(slice(2)), frozen, starts=1, progress=False)
            started = time.process_time()
            post.score(later, frozen, progress=False)
            print(
                f"{len(post.stream.users):,} users, {patterns:,} patterns, frozen={frozen}: "
                f"{len(later):,} events scored in {time.process_time() - started:.1f} s of CPU"
            )


if __name__ == "__main__":
    if sys.argv[1] == "scores":
        scores()
    else:
        updates(*sys.argv[2:])
