"""Diagnostics pass a right model and a mixed chain, and catch wrong ones."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.stats import kstest
from streams import draw

import bnphawkes as bh
from bnphawkes.core.laws import Gamma
from bnphawkes.diagnostics.convergence import convergence_table, r_hat_and_ess, unsettled
from bnphawkes.diagnostics.rescaling import rescale
from bnphawkes.models.stream import prepare


def model_with(excitation="user"):
    return bh.HawkesMixture(
        prior=bh.priors.CRP(2.0),
        kernel=bh.kernels.Exponential([3.0, 0.4], Gamma(4.0, 18.0)),
        base_rate=Gamma(6.0, 30.0),
        marks=bh.marks.Words([f"w{k}" for k in range(50)], smoothing=0.1),
        excitation=excitation,
    )


@pytest.fixture(scope="module")
def post():
    return bh.fit(model_with(), model_with().simulate(1000, 4, seed=0), draws=40)


def test_r_hat_and_ess_of_known_chains():
    noise = np.random.default_rng(0).normal(size=(4, 5000))
    assert r_hat_and_ess(noise) == pytest.approx((1, noise.size), rel=0.1)
    assert r_hat_and_ess(lfilter([1], [1, -0.8], noise))[1] == pytest.approx(noise.size / 9, rel=0.15)
    assert r_hat_and_ess(noise + np.arange(4)[:, None])[0] > 1.4
    assert r_hat_and_ess(noise + np.linspace(0, 4, 5000))[0] > 1.2
    assert r_hat_and_ess(np.repeat([[1.0], [2.0]], 10, axis=1))[0] == np.inf
    assert np.isnan(r_hat_and_ess(np.ones((2, 20)))).all()


@pytest.mark.parametrize(
    ("name", "centre", "small", "large"),
    [
        ("weight_mean_3", 0.001, 0.002, 0.1),
        ("branching_ratio", 0.6, 0.01, 0.1),
        ("log_joint", -1e5, 50.0, 500.0),
        ("n_patterns", 30.0, 2.0, 15.0),
        ("concentration", 3.0, 0.3, 6.0),
    ],
)
def test_only_a_disagreement_that_matters_is_unsettled(name, centre, small, large):
    noise = np.random.default_rng(0).normal(size=(2, 40))
    for gap, found in ((small, []), (large, [name])):
        table = convergence_table({name: centre + gap * (noise / 100 + [[0], [1]])})
        assert table.loc[name, "r_hat"] > 1.5 and table.loc[name, "spread"] == pytest.approx(gap, rel=0.05)
        assert unsettled(table, n_events=1000) == found
    assert unsettled(convergence_table({name: centre + 100 * large * noise}), n_events=1000) == []


def test_rescaled_gaps_by_hand():
    events = bh.Events.from_arrays([1.0, 2.0, 2.5, 4.0], user=list("abab"), start=0, end=5)
    stream = prepare(bh.HawkesMixture(base_rate=1.0, kernel=bh.kernels.Exponential([2.0])), events, 0)
    values, ends = rescale(stream, np.array([0.3, 0.7]), np.array([[0.1], [0.2], [0.4], [0.8]]))
    unfinished = 0.3 * 2.5 + 0.1 * (np.exp(-3) - np.exp(-8)) + 0.4 * (1 - np.exp(-5))
    assert values == pytest.approx(
        [0.3 * 1.5 + 0.1 * (1 - np.exp(-3)), unfinished + 1.4 + 0.2 * (1 - np.exp(-4))]
    )
    assert list(ends) == [2, 3]


@pytest.mark.parametrize("excitation", ["user", "shared"])
def test_intervals_cover_and_p_values_are_uniform_under_the_prior(excitation):
    model, covered, p_values = model_with(excitation), [], []
    for seed in range(30):
        seen, later = model.simulate(20_000, 3, horizon=130, text_length=5, seed=seed).split(at=100)
        post = bh.fit(model, seen, seed=seed, chains=1, draws=10)
        total = post.forecast(30, samples=100, keep=1, seed=seed).totals.loc["all"]
        low, high = post.patterns.loc[post.labels[0], ["branching_ratio_low", "branching_ratio_high"]]
        covered.append(
            [total["low"] <= len(later) <= total["high"], low <= seen.extra["branching_ratio"][0] <= high]
        )
        p_values.append(post.residuals(seed).p_value)
    assert (np.mean(covered, axis=0) >= 0.7).all()
    assert kstest(p_values, "uniform").pvalue > 0.001


def test_the_true_model_draws_no_warning(post):
    diagnosis = post.diagnose()
    assert diagnosis.warnings == [] and "No check found a problem" in repr(diagnosis)
    assert diagnosis.ari_between > 0.8


def test_a_model_without_excitation_is_rejected(post):
    poisson = bh.HawkesMixture(kernel=bh.kernels.Exponential([1.0], 0.0))
    diagnosis = bh.fit(poisson, post.events, draws=10).diagnose()
    assert diagnosis.residuals.p_value < 1e-6 and diagnosis.checks.loc["short_gap", "p_value"] < 0.01
    assert any("residuals" in warning for warning in diagnosis.warnings)


@pytest.mark.parametrize("kind", ["office", "hole"])
def test_the_checks_follow_the_default_base_rate(kind):
    diagnosis = bh.fit(bh.HawkesMixture(), draw(kind, 10, 80, dated=True), draws=10).diagnose()
    assert diagnosis.residuals.p_value > 0.01 and (diagnosis.checks["p_value"] > 0.01).all()


def test_chains_that_disagree_are_caught(post):
    merged = [replace(history, path=np.ones_like(history.path)) for history in post.runs[1].draws]
    runs = [post.runs[0], replace(post.runs[1], draws=merged)]
    warnings = bh.Posterior(post.events, post.stream, post.options, runs).diagnose(replicas=5).warnings
    assert any("different patterns" in text for text in warnings) and any(
        "n_patterns" in text for text in warnings
    )


@pytest.mark.filterwarnings("error")
def test_one_event_can_be_diagnosed_and_forecast():
    post = bh.fit(
        bh.HawkesMixture(), bh.Events.from_arrays([1.0], start=0, end=2), chains=1, draws=1, moves=False
    )
    assert "one chain" in repr(post.diagnose(replicas=20)) and len(post.residuals().values) == 0
    assert len(post.forecast(1, samples=5).counts) == 5 and list(post.cascades()) == [0]


def test_the_datatree_has_arviz_s_groups(post):
    tree = post.to_datatree()
    assert set(tree.children) == {"posterior", "sample_stats", "observed_data"}
    assert dict(tree["posterior"]["n_patterns"].sizes) == {"chain": 2, "draw": 40}
    assert np.array_equal(tree["sample_stats"]["lp"][1], post.runs[1].log_joint)
    assert float(tree["posterior"]["branching_ratio"].mean()) == pytest.approx(post.branching_ratio, abs=0.03)
