"""Forecasts against closed forms and held-out counts, and the forest of parents against the truth."""

import datetime

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from streams import draw

import bnphawkes as bh
from bnphawkes.core.laws import Gamma
from bnphawkes.posterior.parents import likeliest_parents


def fit(events, **settings):
    return bh.fit(bh.HawkesMixture(**settings), events, chains=1, draws=10)


@pytest.fixture(scope="module")
def office():
    return fit(draw("office", 10, 100, dated=True))


@pytest.mark.parametrize("excitation", ["user", "shared"])
def test_the_mean_count_solves_the_renewal_equation(excitation):
    rate, weight, decay, horizon = 0.8, 0.6, 0.5, 3.0
    events = bh.Events.from_arrays([1.0, 8.0, 9.0, 9.5], user=list("abab"), start=0, end=10)
    post = fit(events, base_rate=rate, kernel=bh.kernels.Exponential([decay], weight), excitation=excitation)
    counts = post.forecast(horizon, samples=3000).counts
    now = 2 * rate + weight * decay * np.exp(-decay * (10 - events.time)).sum()
    settled, relaxation = 2 * rate / (1 - weight), decay * (1 - weight)
    expected = settled * horizon - (now - settled) * np.expm1(-relaxation * horizon) / relaxation
    assert counts.mean() == pytest.approx(expected, abs=4.5 * counts.std() / np.sqrt(len(counts)))


def test_a_poisson_rate_gives_a_negative_binomial_count():
    events = bh.Events.from_arrays([1.0, 2.0, 3.5], start=0, end=4)
    post = fit(events, base_rate=Gamma(2.0, 1.0), kernel=bh.kernels.Exponential([1.0], 0.0))
    forecast = post.forecast(10, samples=4000)
    assert forecast.counts.mean() == pytest.approx(10, abs=0.4)
    assert forecast.counts.var() == pytest.approx(10 + 100 / 5, rel=0.15)
    assert forecast.p_supercritical == 0 and forecast.totals.loc["by new users", "high"] == 0


@pytest.mark.parametrize("prior", ["CRP", "Vanishing", "CRF", "NestedCRP"])
@pytest.mark.parametrize("excitation", ["user", "shared"])
def test_the_tables_add_up_and_a_continuation_can_be_scored(prior, excitation):
    few_new = {} if prior == "Vanishing" else {"concentration": 1.5}
    model = bh.HawkesMixture(getattr(bh.priors, prior)(**few_new), excitation=excitation)
    post = bh.fit(model, model.simulate(200, 4, sequences=2, seed=1), chains=1, draws=5)
    forecast = post.forecast(40, samples=40, keep=3)
    everything, in_new, by_new = forecast.totals["mean"]
    assert forecast.patterns["mean"].sum() + in_new == pytest.approx(everything)
    assert forecast.users["mean"].sum() + by_new == pytest.approx(everything)
    assert (forecast.totals["median"].iloc[1] > np.median(forecast.counts) / 2) == (prior == "Vanishing")
    assert [len(events) for events in forecast.continuations] == list(forecast.counts[:3])
    assert np.array_equal(forecast.counts, post.forecast(40, samples=40, keep=3).counts)
    events = forecast.continuations[0]
    child = events.extra.query("parent >= 0")
    assert np.array_equal(events.extra["pattern"][child["parent"]], child["pattern"])
    assert np.array_equal(events.text == "", events.extra["pattern"] < 0)
    assert np.isfinite(np.asarray(post.score(events), float)).all()


def test_the_cycle_carries_on(office):
    forecast = office.forecast("7D", samples=100)
    times = pd.concat([events.to_frame() for events in forecast.continuations])["time"].dt
    assert (times.hour.between(9, 16) & (times.day_of_week < 5)).mean() > 0.95
    assert forecast.totals.loc["all", "median"] == pytest.approx(100, rel=0.15)
    assert forecast.end - forecast.start == pd.Timedelta("7D")
    for same in (7, datetime.timedelta(days=7), np.timedelta64(168, "h")):
        assert np.array_equal(office.forecast(same, samples=100).counts, forecast.counts)


def test_users_leave_and_newcomers_come():
    seen, later = draw("turnover", 200, 10).split(at=45)
    post, later = fit(seen), later.split(at=55)[0]
    forecast = post.forecast(10, samples=200)
    strangers = sum(user not in post.stream.users for user in later.user)
    assert (
        forecast.totals.loc["by new users", "low"] <= strangers <= forecast.totals.loc["by new users", "high"]
    )
    last_seen = seen.to_frame().groupby("user")["time"].max()
    assert (
        forecast.users["mean"][last_seen < 30].mean() < 0.05 * forecast.users["mean"][last_seen > 44].mean()
    )


def test_an_explosion_is_cut_off_and_reported():
    events = bh.Events.from_arrays([1.0, 2.0, 3.5], start=0, end=4)
    post = fit(events, base_rate=1.0, kernel=bh.kernels.Exponential([2.0], 1.5))
    forecast = post.forecast(100, samples=20, max_events=500)
    assert forecast.p_supercritical == forecast.p_cut_off == 1 and (forecast.counts == 500).all()
    assert "cut off" in repr(forecast)


@pytest.mark.parametrize("horizon", [0, -1, np.inf, "7", "soon", "-1D", "NaT", None, 1e12])
def test_a_bad_horizon_is_refused(office, horizon):
    with pytest.raises(bh.InputError, match="horizon"):
        office.forecast(horizon)


def test_cascades_recover_most_parents_by_input_row():
    model = bh.HawkesMixture()
    events = model.simulate(600, 3, seed=0)
    shuffle = np.random.default_rng(0).permutation(len(events))
    forest = bh.fit(model, events.take(shuffle), draws=10).cascades()
    assert nx.is_branching(forest) and len(forest) == len(events)
    edges = pd.DataFrame(forest.edges(data="probability"), columns=["parent", "child", "probability"])
    right = events.extra["parent"].to_numpy()[shuffle[edges["child"]]] == shuffle[edges["parent"]]
    assert right.mean() > 0.6 and right.mean() == pytest.approx(edges["probability"].mean(), abs=0.08)


def test_a_parent_s_probability_is_its_share_of_the_kernel():
    events = bh.Events.from_arrays([1.0, 1.2, 1.3], start=0, end=2)
    post = fit(events, base_rate=1e-9, kernel=bh.kernels.Exponential([2.0], 0.5))
    parent, probability = likeliest_parents(post.stream, post.draws)
    assert list(parent[1:]) == [0, 1]
    assert probability == pytest.approx([0, 1, 1 / (1 + np.exp(-2 * 0.2))])
