"""The hierarchical priors and Gaussian marks on real data, with default settings.

python benchmarks/real_priors.py franchise FILE TIME USER TEXT
python benchmarks/real_priors.py tree CRISISLEX.csv.gz
python benchmarks/real_priors.py places JAPAN.csv.gz
"""

import sys
from functools import partial

import pandas as pd
from clustering import agreement, timed

import bnphawkes as bh


def franchise(path: str, time: str, user: str, text: str) -> None:
    events = bh.read_events(path, time=time, user=user, text=text)
    models = {"CRP": bh.HawkesMixture(bh.priors.CRP()), "CRF": bh.HawkesMixture(bh.priors.CRF())}
    print(events, f"{len(set(events.user)):,} users", bh.compare(models, events).to_string(), sep="\n")


def tree(path: str) -> None:
    events, truth = bh.read_events(path, time="Timestamp", text="Tweet Text"), pd.read_csv(path)["event"]
    post, seconds = timed(partial(bh.fit, bh.HawkesMixture(bh.priors.NestedCRP(2)), events))
    for level in (1, 2):
        print(f"level {level}: {agreement(truth, post.labels_at(level))}, {seconds:.1f} s")


def places(path: str) -> None:
    events = bh.read_events(path, time="time", features=["longitude", "latitude"])
    post, seconds = timed(partial(bh.fit, bh.HawkesMixture(), events))
    print(post, f"branching ratio {post.branching_ratio:.2f}, {seconds:.1f} s", sep="\n")
    print(post.patterns.filter(regex="size$|mean_|_seen").head(5).to_string())


if __name__ == "__main__":
    {job.__name__: job for job in (franchise, tree, places)}[sys.argv[1]](*sys.argv[2:])
