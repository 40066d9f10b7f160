"""The powered Dirichlet-Hawkes process beside the vanishing model that it extends.

python benchmarks/powered.py speed [STREAM.csv.gz]      (columns time, user and text; else simulated)
python benchmarks/powered.py recovery
"""

import sys
from functools import partial

import numpy as np
from clustering import agreement, read_stream, timed
from scipy.stats import sem

import bnphawkes as bh

VANISHING = bh.HawkesMixture(bh.priors.Vanishing())


def simulate(power: float, n_events: int) -> bh.Events:
    truth = bh.PoweredDirichletHawkes(power, marks=bh.marks.Words(smoothing=0.01))
    return truth.simulate(n_events, users=10, seed=0, words=5000)


def speed(path: str | None = None) -> None:
    events = read_stream(path)[1] if path else simulate(0.5, 10_000)
    for model in (bh.PoweredDirichletHawkes(0.5), VANISHING):
        bh.fit(model, events.take(slice(50)), draws=1, progress=False)  # loads the compiled code
        for name, options in (("filter, 8 particles", {"moves": False, "chains": 1}), ("default fit", {})):
            post, seconds = timed(partial(bh.fit, model, events, progress=False, **options))
            found = "" if path else agreement(events.extra["pattern"], post.labels)
            print(f"{model.prior}, {name}: {len(events) / seconds:,.0f} events/s {found}", flush=True)


def recovery() -> None:
    """Whether the power is learned, and whether the true model wins on held-out events."""
    for power in (0.5, 1.0, 2.0):
        early, later = simulate(power, 4000).split(holdout=0.25)
        models = (VANISHING, bh.PoweredDirichletHawkes(power), bh.PoweredDirichletHawkes())
        posts = [bh.fit(model, early, progress=False) for model in models]
        plain, *scores = (post.score(later, progress=False) for post in posts)
        gains = [f"{np.mean(own - plain):+.3f} ± {sem(own - plain):.3f}" for own in scores]
        learned = posts[-1].hyperparameters.loc["power"].round(2).tolist()
        print(
            f"power {power}: learned {learned}, gain {gains[0]} if given, {gains[1]} if learned",
            flush=True,
        )


if __name__ == "__main__":
    {job.__name__: job for job in (speed, recovery)}[sys.argv[1]](*sys.argv[2:])
