"""How well the generator learns, with its default settings.

python benchmarks/generator.py synthetic [SET ...]
python benchmarks/generator.py earthquakes NCEDC.csv    (columns sequence, t, s1 and s2)
python benchmarks/generator.py taxi FOLDER              (EasyTPP's train.jsonl.gz and test.jsonl)
"""

import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from scipy.spatial import KDTree
from scipy.stats import ks_2samp

import ceg
from ceg.reproduction.data import california
from ceg.reproduction.study import measures

SEEDS = (0, 1, 2)


def fitted(events: ceg.Events, seed: int) -> ceg.EventModel:
    started = time.process_time()
    model = ceg.fit(events, seed=seed)
    log, spent = model.training_log, time.process_time() - started
    print(f"  seed {seed}: {len(log)} epochs in {spent:.0f} s, KL {log['kl'].iloc[-1]:.4f}")
    return model


def summaries(events: ceg.Events) -> dict[str, np.ndarray]:
    frame = events.to_frame().sort_values(["sequence", "time"])
    gaps = frame.groupby("sequence")["time"].diff()
    found = {
        "counts": np.bincount(events.sequence, minlength=len(events.start)),
        "median gaps": gaps.groupby(frame["sequence"]).median().dropna(),
    }
    if events.features is not None:
        places = [rows[list(events.feature_names)] for _, rows in frame.groupby("sequence") if len(rows) > 1]
        found["gaps"] = gaps.dropna()
        found["nearest neighbours"] = np.concatenate([KDTree(p).query(p, 2)[0][:, 1] for p in places])
    return found


def print_distances(label: str, made: ceg.Events, real: ceg.Events) -> None:
    ours, theirs = summaries(made), summaries(real)
    cells = [
        f"{name} {ks_2samp(ours[name], theirs[name]).statistic:.3f} "
        f"(medians {np.median(ours[name]):.3g}, {np.median(theirs[name]):.3g})"
        for name in ours
    ]
    print(f"  KS distance, {label}: {'; '.join(cells)}", flush=True)


def synthetic(*names: str) -> None:
    for name in names or ceg.datasets.PAPER_PROCESSES:
        print(name)
        process = ceg.datasets.PAPER_PROCESSES[name]
        train, test = process.simulate(1000, seed=0).split(0.1, by="sequence")
        model = fitted(train, 0)
        print(f"  true {process.log_likelihood(test):.4f}")
        print(pd.Series(measures(model, test, process)).round(4).to_string())
        for seed in SEEDS:  # With 1,000 a side, chance alone gives distances of about 0.04.
            real = process.simulate(1000, seed=seed + 1)
            print_distances("generated and true", model.generate(1000, seed=seed), real)
        print_distances("training and true", train, real)


def earthquakes(path: str) -> None:
    train, test = california(path)
    print_distances("training and held out", train, test)
    for seed in SEEDS:
        model = fitted(train, seed)
        print(f"  {model.score(test)}")
        print_distances("generated and held out", model.generate(1000, seed=seed), test)


def taxi(folder: str) -> None:
    train, test = (
        ceg.read_events(Path(folder) / name, time="time_since_start", category="type_event")
        for name in ("train.jsonl.gz", "test.jsonl")
    )
    for seed in SEEDS:
        model, rng = fitted(train, seed), np.random.default_rng(seed)
        print(f"  {model.score(test, protocol='easytpp')}")
        if seed == SEEDS[0]:
            again = fitted(jittered(train, rng), seed)
            print(f"  with jitter: {again.score(jittered(test, rng), protocol='easytpp')}")


def jittered(events: ceg.Events, rng: np.random.Generator) -> ceg.Events:
    """Each time, in hours, moved by up to half a second."""
    time = events.time + rng.uniform(-0.5, 0.5, len(events)) / 3600
    edges = pd.Series(time).groupby(events.sequence)
    return replace(events, time=time, start=edges.min().to_numpy(), end=edges.max().to_numpy())


if __name__ == "__main__":
    torch.set_num_threads(1)
    {"synthetic": synthetic, "earthquakes": earthquakes, "taxi": taxi}[sys.argv[1]](*sys.argv[2:])  # type: ignore[operator]
