"""The Indian buffet: recovery of planted features, time beside the CRP, and Stack Exchange questions.

usage: python benchmarks/buffet.py recovery | speed [POSTS.csv ...] | compare | questions POSTS.csv
"""

import sys
import time

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

import bnphawkes as bh
from bnphawkes.priors import CRP, IBP, VanishingIBP


def indicators(sets: np.ndarray) -> pd.DataFrame:
    return pd.Series(sets).str.get_dummies(" ").drop(columns="", errors="ignore")


def f1(truth: pd.DataFrame, found: pd.DataFrame) -> float:
    """Over all pairs of an event and a feature, with features matched one to one."""
    overlap = truth.to_numpy(float).T @ found.to_numpy(float)
    matched = overlap[linear_sum_assignment(overlap, maximize=True)].sum()
    return 2 * matched / (truth.to_numpy().sum() + found.to_numpy().sum())


def with_own_words(n_events: int, seed: int, n_features: int = 12) -> bh.Events:
    """Not from the buffet: each cascade has one to three features, each with 40 words of its own."""
    rng = np.random.default_rng(seed)
    timed = bh.HawkesMixture(bh.priors.Vanishing()).simulate(n_events, users=5, seed=seed)
    cascade = timed.extra["pattern"]
    sets = [rng.choice(n_features, rng.integers(1, 4), replace=False) for _ in range(cascade.max() + 1)]
    texts = [" ".join(f"topic{f}word{rng.integers(40)}" for f in rng.choice(sets[k], 12)) for k in cascade]
    truth = {"feature_set": np.array([" ".join(map(str, sets[k])) for k in cascade], object)}
    return bh.Events.from_arrays(timed.time, user=timed.user, text=texts, extra=truth)


def from_the_buffet(n_events: int, seed: int, text_length: int = 10) -> bh.Events:
    return bh.HawkesMixture(IBP()).simulate(n_events, users=5, seed=seed, text_length=text_length)


def recovery() -> None:
    streams = {
        "own words, 1,000 events": lambda seed: with_own_words(1000, seed),
        "buffet, 2,000 events of 30 words": lambda seed: from_the_buffet(2000, seed, 30),
        "buffet, 5,000 events of 10 words": lambda seed: from_the_buffet(5000, seed),
    }
    for name, make in streams.items():
        scores = []
        for events in map(make, range(10, 15)):
            found = bh.fit(bh.HawkesMixture(IBP()), events).feature_matrix() >= 0.5
            scores.append(f1(indicators(events.extra["feature_set"]), found))
        print(f"{name}: F1", *(f"{score:.3f}" for score in scores), flush=True)


def questions_in(path: str) -> bh.Events:
    posts = pd.read_csv(path).query("PostTypeId == 1")
    return bh.read_events(posts, time="CreationDate", text="Title")


def speed(*paths: str) -> None:
    streams = {f"{n:,} simulated": from_the_buffet(n, 20) for n in (2000, 20_000)}
    for name, events in (streams | {path: questions_in(path) for path in paths}).items():
        seconds = []
        for prior in (CRP(), IBP(), VanishingIBP()):
            bh.fit(bh.HawkesMixture(prior), from_the_buffet(50, 0))
            start = time.perf_counter()
            bh.fit(bh.HawkesMixture(prior), events)
            seconds.append(time.perf_counter() - start)
        crp, ibp, vanishing = seconds
        print(f"{name}: CRP {crp:.2f} s, IBP {ibp / crp:.1f}x, vanishing {vanishing / crp:.1f}x", flush=True)


def ranking(events: bh.Events) -> None:
    models = {type(prior).__name__: bh.HawkesMixture(prior) for prior in (IBP(), VanishingIBP(), CRP())}
    print(bh.compare(models, events).filter(["score", "difference", "standard_error", "verdict"]))


def compare() -> None:
    ranking(from_the_buffet(3000, 30))


def questions(path: str) -> None:
    """The model sees titles and times alone. Beside each feature is the tag that overlaps it most."""
    events = questions_in(path)
    post = bh.fit(bh.HawkesMixture(IBP()), events)
    found = (post.feature_matrix() >= 0.5).astype(int)
    listed = pd.read_csv(path).query("PostTypeId == 1")["Tags"].str.strip("<>").str.replace("><", " ")
    tags = indicators(listed.to_numpy())
    shared = found.T @ tags
    best = (shared / np.add.outer(found.sum().to_numpy(), tags.sum().to_numpy())).idxmax(axis=1)
    table = post.features[["size", "top_words"]].assign(tag=best, tagged=tags.sum()[best].to_numpy())
    print(table.assign(both=[shared.loc[pair] for pair in best.items()]).to_string())
    print(f"{found.sum(axis=1).mean():.2f} features and {tags.sum(axis=1).mean():.2f} tags a question")
    ranking(events)


if __name__ == "__main__":
    {job.__name__: job for job in (recovery, speed, compare, questions)}[sys.argv[1]](*sys.argv[2:])
