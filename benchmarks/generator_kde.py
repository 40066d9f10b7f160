"""Both learners against the true model on the synthetic sets, and the KDE learner's ablations.

python benchmarks/generator_kde.py [SET ...] [--learners kde cvae no-reflection fixed plain]
"""

import argparse

import numpy as np
from scipy.stats import ks_2samp

import ceg
from ceg.reproduction.study import FIXED_BANDWIDTH, measures

SETS = ceg.datasets.PAPER_PROCESSES | {"3-d": ceg.datasets.RandomGenerator()}
LEARNERS = {
    "kde": ceg.KDE(),
    "cvae": ceg.CVAE(),
    "no-reflection": ceg.KDE(reflect=False),
    "fixed": ceg.KDE(bandwidth=FIXED_BANDWIDTH),
    "plain": ceg.KDE(bandwidth=FIXED_BANDWIDTH, reflect=False),
}


def counts(events: ceg.Events) -> np.ndarray:
    return np.bincount(events.sequence, minlength=len(events.start))


def report(name: str, learner: str, n_sequences: int, seed: int, **settings: float | str) -> None:
    truth = SETS[name]
    events = truth.simulate(n_sequences, seed=seed)
    train, test = events.split(0.1, by="sequence")
    model = ceg.fit(train, LEARNERS[learner], seed=seed, **settings)
    figures = [f"{label} {value:.4f}" for label, value in measures(model, test, truth).items()]
    distance = ks_2samp(counts(model.generate(n_sequences, seed=seed)), counts(events)).statistic
    figures += [
        f"KS of counts {distance:.3f}",
        f"{len(model.training_log)} epochs, {model.training_log['seconds'].max():.0f} s",
    ]
    print(f"{name}, {learner}: {'; '.join(figures)}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=list(SETS), help=", ".join(SETS))
    parser.add_argument("--learners", nargs="+", default=["kde"], choices=LEARNERS)
    parser.add_argument("--sequences", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--time-limit", type=float, default=np.inf)
    options = parser.parse_args()
    settings = {"device": options.device, "time_limit": options.time_limit}
    for name in options.sets:
        for learner in options.learners:
            report(name, learner, options.sequences, options.seed, **settings)
