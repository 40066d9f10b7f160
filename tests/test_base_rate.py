"""The default base rate neither passes off rhythm as excitation, nor excitation as rhythm."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import quad
from streams import MONDAY, draw

import bnphawkes as bh
from bnphawkes.models.pilot import silence
from bnphawkes.models.stream import prepare
from bnphawkes.models.traces import log_traces


def prepared(events, **settings):
    return prepare(bh.HawkesMixture(**settings), events, 0)


def dated(days):
    return bh.Events.from_arrays(MONDAY + (np.asarray(days) * 86_400e6).astype("m8[us]"))


def ratio_of(events):
    return bh.fit(bh.HawkesMixture(), events, chains=1, draws=20).branching_ratio


@pytest.mark.parametrize("kind", ["office", "turnover", "hole"])
@pytest.mark.parametrize(("users", "each"), [(100, 10), (6, 300)])
def test_rhythm_is_not_excitation(kind, users, each):
    assert ratio_of(draw(kind, users, each, dated=kind == "office")) < 0.1


@pytest.mark.parametrize(
    "case",
    [
        {"kind": "steady", "users": 5, "each": 600, "ratio": 0.3, "dated": True},
        {"kind": "steady", "users": 2000, "each": 1.5, "ratio": 0.6, "dated": True},
        {"kind": "steady", "users": 1, "each": 1500, "ratio": 0.85, "lag": 0.001},
        {"kind": "steady", "users": 30, "each": 80, "ratio": 0.6, "days": 700, "whole_days": True},
        {"kind": "turnover", "users": 50, "each": 50, "ratio": 0.6, "lag": 0.01},
    ],
)
def test_excitation_is_not_rhythm(case):
    assert ratio_of(draw(**case)) == pytest.approx(case["ratio"], abs=0.1)


def test_a_steady_stream_is_left_alone_and_a_given_rate_is_constant():
    steady = prepared(draw("steady", 10, 300, ratio=0.6, dated=True))
    given = prepared(draw("office", 10, 30, dated=True), base_rate=1.0)
    for stream in (steady, given):
        assert np.allclose(stream.exposure.clock, stream.time)
        assert np.allclose(stream.exposure.totals(stream.account), stream.end)
        assert (stream.exposure.pace == 1).all()


def test_bursts_and_short_records_make_no_cycle_and_lulls_no_holes():
    rng = np.random.default_rng(0)
    bursts = np.concatenate([start + rng.exponential(0.02, 500) for start in (1.4, 9.42, 20.8)])
    two_days = np.concatenate([day + 0.4 + 0.2 * rng.random(500) for day in (0, 1)])
    for days in (np.append(bursts, 30 * rng.random(150)), two_days):
        assert len(prepared(dated(days)).cycle.levels) == 0
    for seed in range(5):
        stream = prepared(draw("steady", 1, 200, ratio=0.95, lag=0.001, seed=seed))
        assert stream.exposure.end == pytest.approx(stream.end)


def test_the_cycle_keeps_local_time_through_a_clock_change():
    rng = np.random.default_rng(0)
    hours = 24 * rng.integers(60, size=3000) + 9 + rng.random(3000)
    times = (pd.Timestamp("2024-03-01") + pd.to_timedelta(hours, "h")).tz_localize("Europe/Berlin")
    by_hour = prepared(bh.Events.from_arrays(times)).cycle.levels.reshape(7, 24).mean(axis=0)
    assert by_hour[9] > 23


@pytest.mark.parametrize("kind", ["turnover", "hole"])
def test_exposure_follows_the_unit_of_time(kind):
    events = draw(kind, 40, 20, ratio=0.3)
    moved = {name: 3600 * getattr(events, name) + 1.7e9 for name in ("time", "start", "end")}
    one, other = prepared(events), prepared(replace(events, **moved))
    assert np.allclose(
        3600 * one.exposure.totals(one.account), other.exposure.totals(other.account), rtol=1e-5
    )
    assert one.exposure.totals(one.account).mean() == pytest.approx(
        {"turnover": 7, "hole": 35}[kind], rel=0.2
    )


def test_silence_matches_its_integrals():
    length, rate, leaving = 2.0, 0.7, 0.4
    stays = np.exp(-(rate + leaving) * length)
    mass, moment = (
        quad(lambda x, k=k: x**k * leaving * np.exp(-(rate + leaving) * x), 0, length)[0] for k in (0, 1)
    )
    found = silence(np.array(length), np.array(rate), leaving)
    assert found == pytest.approx(
        (np.log(mass + stays), stays / (mass + stays), (moment + length * stays) / (mass + stays))
    )


events_in_a_window = st.lists(st.tuples(st.floats(0, 100), st.integers(0, 4)), min_size=1, max_size=40)


@settings(derandomize=True, max_examples=30, deadline=None)
@given(events_in_a_window, st.floats(0.01, 10))
def test_traces_are_sums_over_earlier_events(rows, decay):
    group, time = np.array(sorted((group, time) for time, group in rows)).T
    earlier = np.tril(group[:, None] == group, -1)
    expected = (earlier * np.exp(-decay * np.abs(time[:, None] - time))).sum(axis=1)
    assert np.allclose(np.exp(log_traces(time, group, decay, 1.0)), expected)


@pytest.mark.filterwarnings("error")
@settings(derandomize=True, max_examples=40, deadline=None)
@given(events_in_a_window)
def test_any_stream_has_a_usable_exposure(rows):
    time, user = zip(*rows, strict=True)
    stream = prepared(bh.Events.from_arrays(np.round(time, 6), user=user, start=0, end=100))
    totals = stream.exposure.totals(stream.account)
    assert ((totals > 0) & (totals <= stream.end * (1 + 1e-6))).all()
    assert (stream.exposure.pace > 0).all() and (stream.exposure.last_presence(stream.account) > 0).all()
