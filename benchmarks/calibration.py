"""How often 90% intervals hold the truth, and the residual test rejects, on streams from the prior.

python benchmarks/calibration.py [--replicates N] [--prior CRP] [--excitation user]
"""

import argparse
import itertools
from collections.abc import Iterator

import numpy as np
import pandas as pd

import bnphawkes as bh
from bnphawkes.core.laws import Gamma

USERS, SEEN, HORIZON, LONGEST = 3, 100.0, 30.0, 1000


def model_with(prior: str = "CRP", excitation: str = "user") -> bh.HawkesMixture:
    """Every setting has a stated prior or value, so that simulating and fitting use the same model."""
    kind = getattr(bh.priors, prior)
    return bh.HawkesMixture(
        prior=kind(**{name: Gamma(4.0, 2.0) for name in kind.declared() if "concentration" in name}),
        kernel=bh.kernels.Exponential(decays=[3.0, 0.4], weight=Gamma(4.0, 18.0)),
        base_rate=Gamma(6.0, 30.0),
        marks=bh.marks.Words(vocabulary=[f"w{k}" for k in range(50)], smoothing=0.1),
        excitation=excitation,
    )


def streams(model: bh.HawkesMixture) -> Iterator[tuple[int, bh.Events, bh.Events]]:
    """Seeds and split streams. Passing over explosions by the fitted part alone leaves coverage as it is."""
    for seed in itertools.count():
        events = model.simulate(20_000, USERS, horizon=SEEN + HORIZON, text_length=5, seed=seed)
        if np.count_nonzero(events.time < SEEN) <= LONGEST:
            yield seed, *events.split(at=SEEN)


def replicate(model: bh.HawkesMixture, seed: int, seen: bh.Events, later: bh.Events) -> dict[str, bool]:
    assert seen.extra is not None and later.extra is not None and later.user is not None
    post = bh.fit(model, seen, seed=seed, chains=1, draws=50)
    forecast = post.forecast(HORIZON, samples=300, keep=1, seed=seed)
    row = np.random.default_rng(seed).integers(len(seen))
    label, truth = post.labels[row], seen.extra.iloc[row]
    low, high = post.patterns.loc[label, ["branching_ratio_low", "branching_ratio_high"]]

    def holds(counts: pd.Series, actual: int) -> bool:
        return bool(counts["low"] <= actual <= counts["high"])

    poisson = bh.HawkesMixture(base_rate=model.base_rate, kernel=bh.kernels.Exponential([1.0], weight=0.0))
    return {
        "branching ratio of a random event's pattern is covered": low <= truth["branching_ratio"] <= high,
        "total count is covered": holds(forecast.totals.loc["all"], len(later)),
        "one user's count is covered": holds(forecast.users.loc["user0"], (later.user == "user0").sum()),
        "that pattern's count is covered": holds(
            forecast.patterns.loc[label], (later.extra["pattern"] == truth["pattern"]).sum()
        ),
        "residuals reject the true model at 5%": post.residuals(seed).p_value < 0.05,
        "residuals reject a Poisson model at 5%": bh.fit(poisson, seen, chains=1, draws=1)
        .residuals(seed)
        .p_value
        < 0.05,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=200)
    parser.add_argument("--prior", default="CRP")
    parser.add_argument("--excitation", default="user")
    arguments = parser.parse_args()
    model = model_with(arguments.prior, arguments.excitation)
    drawn = itertools.islice(streams(model), arguments.replicates)
    outcomes = pd.DataFrame([replicate(model, *stream) for stream in drawn])
    print(outcomes.mean().to_string(float_format="{:.1%}".format))
