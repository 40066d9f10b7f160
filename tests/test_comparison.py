"""Comparing models on held-out events, and the measures of dormancy that go with it."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter

import bnphawkes as bh
from bnphawkes.comparison import run_comparison
from bnphawkes.core.ranking import Scores, rank
from bnphawkes.models.history import History
from bnphawkes.models.stream import prepare
from bnphawkes.posterior.dormancy import return_curve, revival_share

MODELS = {"vanishing": bh.HawkesMixture(bh.priors.Vanishing()), "crp": bh.HawkesMixture()}


@pytest.fixture(scope="module")
def events():
    return MODELS["crp"].simulate(600, users=3, seed=0, words=100)


def test_the_crp_wins_on_its_own_stream(events):
    table = bh.compare(MODELS, events, draws=4)
    assert table["verdict"].to_dict() == {"crp": "best", "vanishing": "worse"} and table.index[0] == "crp"
    np.testing.assert_allclose(table["score"], table["time_score"] + table["mark_score"])
    np.testing.assert_allclose(table["difference"], table["score"] - table["score"].max(), atol=1e-12)
    assert table.loc["vanishing", "revival_share"] == 0 < table.loc["crp", "revival_share"]
    assert table.loc["vanishing", "patterns"] > table.loc["crp", "patterns"]


def test_a_model_cannot_be_told_from_one_that_is_all_but_the_same(events):
    twins = {"crp": MODELS["crp"], "twin": bh.HawkesMixture(bh.priors.PitmanYor(discount=1e-6))}
    assert bh.compare(twins, events, draws=4)["verdict"].tolist() == ["best", "indistinguishable"]


def test_nothing_held_out_reaches_the_fit_and_ties_are_spread_alike(events):
    events = bh.Events.from_arrays(np.floor(events.time), user=events.user, text=events.text)
    result = run_comparison(MODELS, events, draws=1)
    held = events.time >= result.held_out.time.min()
    changed = replace(
        events, text=np.where(held, "novel words", events.text), user=np.where(held, "z", events.user)
    )
    other = run_comparison(MODELS, changed, draws=1)
    assert other.table["log_evidence"].to_dict() == result.table["log_evidence"].to_dict()
    np.testing.assert_array_equal(*(post.stream.time for post in result.posteriors.values()))


def test_several_sequences_are_held_out_whole():
    events = MODELS["crp"].simulate(300, users=2, sequences=5, seed=1, words=50)
    result = run_comparison(MODELS, events, draws=1)
    assert len(result.held_out) == 60 and len(result.held_out.sequence_names) == 1
    assert np.isfinite(result.table.drop(columns="verdict")).all(axis=None)


def test_standard_errors_allow_for_correlation_and_for_the_sampler():
    rng, n = np.random.default_rng(0), 2000
    order = rng.permutation(n)
    held_out, zeros = bh.Events.from_arrays(order), np.zeros(n)

    def second(noise, sampler_error=0.0):
        return rank({"a": Scores(zeros + 9, zeros), "b": Scores(noise, zeros, sampler_error)}, held_out).loc[
            "b"
        ]

    rows = [second(lfilter([1.0], [1.0, -0.9], rng.normal(size=n))[order]) for _ in range(50)]
    assert np.mean([row["standard_error"] for row in rows]) == pytest.approx(10 / np.sqrt(n), rel=0.2)
    assert second(zeros, sampler_error=40.0)["standard_error"] == pytest.approx(40 / n)


@pytest.mark.parametrize(
    ("models", "options", "message"),
    [
        ({}, {}, "must map names"),
        ({"crp": bh.priors.CRP()}, {}, "'crp' must be a model"),
        (MODELS, {"holdout": 1.5}, "holdout"),
        (MODELS, {"seed": -1}, "seed"),
        (MODELS | {"bare": bh.HawkesMixture(marks=bh.marks.NoMarks())}, {}, "different marks"),
    ],
)
def test_bad_input_is_refused_by_name(events, models, options, message):
    with pytest.raises(bh.InputError, match=message):
        bh.compare(models, events, **options)


def test_dormancy_on_a_case_small_enough_for_paper():
    # Silences of 0.1 and 7.9 are broken; those of 4 and 11 are still going on at the end.
    model = bh.HawkesMixture(kernel=bh.kernels.Exponential([2.0]))
    stream = prepare(model, bh.Events.from_arrays([1.0, 1.1, 9.0, 16.0], start=0, end=20), 0)
    path, none = np.array([[1], [1], [1], [2]]), np.zeros(0, int)
    draws = [History(np.array([-1, 0, -1, -1]), path, path[:, :0], none, none)]
    curve = return_curve(stream, draws)
    np.testing.assert_allclose(np.interp([0.06, 1, 6, 9], *curve.to_numpy().T), [1 - 3 / 4 / 2, 0.5, 0.5, 0])
    assert revival_share(stream, draws) == 0.25
