"""The interaction model on public networks, and on a large simulated one.

python benchmarks/interactions.py held-out FOLDER   train_ and test_ reality.csv and enron.csv, MID.csv
python benchmarks/interactions.py school FILE       SocioPatterns' high school, 2013
python benchmarks/interactions.py email FILE        SNAP's email-Eu-core-temporal
python benchmarks/interactions.py scale             100,000 nodes and 1,000,000 events
"""

import itertools
import resource
import sys
import time
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

import bnphawkes as bh

SEEDS = range(3)
MID_TEST_EVENTS = 1024


class OneBlock(bh.priors.Prior):
    exchangeable = True

    @staticmethod
    def options(room: bh.priors.Room, settings: np.ndarray, user: int, time: float) -> None:
        bh.priors.offer(room, 1.0, bh.priors.patterns(room)[0])


def read(path: Path) -> bh.Events:
    return bh.read_events(path, time=2, sender=0, receiver=1, header=False)


def timed_fit(
    model: bh.InteractionHawkes, events: bh.Events, seed: int = 0, **options: Any
) -> tuple[Any, str]:
    bh.fit(model, events.take(slice(50)), chains=1, draws=1)  # so that loading code is not timed
    wall, cpu = time.perf_counter(), time.process_time()
    net = bh.fit(model, events, seed=seed, **options)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    return (
        net,
        f"{time.perf_counter() - wall:.1f} s ({time.process_time() - cpu:.1f} s of CPU), peak {peak:.2f} GB",
    )


def louvain(net: Any, seed: int) -> pd.Series:
    groups = nx.community.louvain_communities(net.to_networkx().to_undirected(), weight=None, seed=seed)
    return pd.Series({node: label for label, group in enumerate(groups) for node in group})[net.nodes]


def held_out(folder: Path) -> None:
    sets = {
        name: (read(folder / f"train_{name}.csv"), read(folder / f"test_{name}.csv"))
        for name in ("reality", "enron")
    }
    disputes = read(folder / "MID.csv")
    sets["MID"] = disputes.split(MID_TEST_EVENTS / len(disputes))
    models = {
        "default": bh.InteractionHawkes(),
        "one block": bh.InteractionHawkes(OneBlock()),
        "no spillover": bh.InteractionHawkes(spillover=0),
        "CRF": bh.InteractionHawkes(bh.priors.CRF()),
    }
    for (name, (train, test)), (label, model) in itertools.product(sets.items(), models.items()):
        fits = [timed_fit(model, train, seed) for seed in (SEEDS if label == "default" else [0])]
        scores = " ".join(f"{net.score(test, frozen=True).mean():.3f}" for net, _ in fits)
        print(f"{name}, {label}: {scores}; {fits[0][1]}", flush=True)


def school(path: Path) -> None:
    events = bh.read_events(path, time=0, sender=1, receiver=2, directed=False, extra=[3, 4])
    names, groups = (
        np.append(events.sender, events.receiver),
        events.to_frame().iloc[:, -2:].to_numpy().T.ravel(),
    )
    classes = pd.Series(groups, names).groupby(level=0).first()
    for seed in SEEDS:
        net, cost = timed_fit(bh.InteractionHawkes(), events, seed)
        found = [*map(net.communities_at, net.levels.index), louvain(net, seed)]
        *levels, peer = (normalized_mutual_info_score(classes[net.nodes], labels) for labels in found)
        print(
            f"NMI {levels[net.level - 1]:.3f} at the level shown ({net.level}), "
            f"{max(levels):.3f} at the best ({np.argmax(levels) + 1}), "
            f"{levels[-1]:.3f} at the finest ({len(levels)}); Louvain {peer:.3f}; {cost}"
        )


def email(path: Path) -> None:
    train, test = read(path).split(0.2)
    shown, finest, peer = [], [], []
    for seed, prior in [(0, OneBlock()), *((seed, bh.priors.CRP()) for seed in SEEDS)]:
        net, cost = timed_fit(bh.InteractionHawkes(prior), train, seed)
        score = net.score(test, frozen=True).mean()
        print(f"{prior!r}: {score:.3f}, level {net.level} of {len(net.levels)}; {cost}", flush=True)
        shown.append(net.communities)
        finest.append(net.communities_at(-1))
        peer.append(louvain(net, seed))
    for name, found in (("level shown", shown), ("finest level", finest), ("Louvain", peer)):
        pairs = itertools.combinations(found[1:], 2)
        print(f"ARI between seeds, {name}:", *(f"{adjusted_rand_score(*pair):.2f}" for pair in pairs))


def scale(n_nodes: int = 100_000, n_communities: int = 10) -> None:
    planted = np.arange(n_nodes) % n_communities
    rates = 0.01 + np.eye(n_communities)
    events = bh.InteractionHawkes().simulate(
        1_000_000, communities=planted, base_rates=rates / n_nodes, seed=0
    )
    net, cost = timed_fit(bh.InteractionHawkes(), events, chains=1, draws=2)
    truth = planted[[int(name.removeprefix("node")) for name in net.nodes]]
    print(f"{net!r}\nARI {adjusted_rand_score(truth, net.communities):.3f}; {cost}")


if __name__ == "__main__":
    benchmarks: dict[str, Any] = {"held-out": held_out, "school": school, "email": email, "scale": scale}
    if len(sys.argv) < 2 or sys.argv[1] not in benchmarks:
        sys.exit(__doc__)
    benchmarks[sys.argv[1]](*map(Path, sys.argv[2:]))
