"""Simulation-based calibration: drawn from the prior, the truth ranks uniformly among a fit's draws."""

import numpy as np
import pytest
from scipy.stats import chisquare

import bnphawkes as bh
from bnphawkes.models.simulation import draw_simulation
from bnphawkes.priors import Gamma

REPLICATES, DRAWS, THINNING = 160, 7, 3
PRIORS = {
    "concentration": bh.priors.CRP(Gamma(2.0, 1.0)),
    "user_concentration": bh.priors.CRF(1.5, Gamma(2.0, 1.0)),
    "concentration_2": bh.priors.NestedCRP(2, Gamma(2.0, 2.0)),
}


def statistics(setting, top, pattern, exogenous):
    return [
        setting,
        len(set(top)),
        len(set(pattern)),
        np.unique(pattern, return_counts=True)[1].max(),
        exogenous.sum(),
    ]


@pytest.mark.parametrize("name", PRIORS)
def test_the_truth_ranks_uniformly(name):
    model = bh.HawkesMixture(
        PRIORS[name],
        bh.kernels.Exponential([3.0, 0.7], Gamma(2.0, 9.0)),
        base_rate=Gamma(20.0, 40.0),
        marks=bh.marks.Words(list("abcdef"), 0.3),
    )
    rng, ranks = np.random.default_rng(0), []
    for seed in range(REPLICATES):
        simulation = draw_simulation(model, 25, users=2, seed=rng, text_length=3)
        extra = simulation.events.extra
        top = extra.get("level_1", extra["pattern"])
        truth = statistics(simulation.hyperparameters[name], top, extra["pattern"], extra["exogenous"])
        post = bh.fit(model, simulation.events, seed=seed, chains=1, draws=DRAWS * THINNING)
        index = list(post.stream.hyperparameters).index(name)
        drawn = [
            statistics(h.hyperparameters[index], h.path[:, 0], h.pattern, h.cause < 0)
            for h in post.draws[::THINNING]
        ]
        values = np.array([truth, *drawn]) + 1e-9 * rng.random((DRAWS + 1, len(truth)))  # ties fall at random
        ranks.append((values[1:] < values[0]).sum(axis=0))
    for column in np.transpose(ranks):
        assert chisquare(np.bincount(column // 2, minlength=(DRAWS + 1) // 2)).pvalue > 1e-4
