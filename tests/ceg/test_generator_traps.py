"""Awkward data, and what generated events look like."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from generator_cases import marked_events

import ceg

EVENTS = marked_events()


def briefly(events, epochs=2, **settings):
    return ceg.fit(events, epochs=epochs, seed=0, **settings)


@pytest.fixture(scope="module")
def model():
    return briefly(EVENTS)


@pytest.mark.parametrize(("scale", "shift"), [(86_400.0, 0.0), (86_400.0, 1.7e9), (1e-6, 0.0)])
def test_units_change_densities_by_the_jacobian_alone(model, scale, shift):
    times = {name: getattr(EVENTS, name) * scale + shift for name in ("time", "start", "end")}
    moved = replace(EVENTS, features=EVENTS.features * 10 + 7, **times)
    expected = model.log_likelihood(EVENTS) - np.log(scale) - 2 * np.log(10)
    assert briefly(moved).log_likelihood(moved) == pytest.approx(expected, abs=1e-3)


def test_shuffled_rows_get_the_same_scores_in_the_order_given():
    events = replace(EVENTS, time=np.floor(EVENTS.time))
    order = np.random.default_rng(0).permutation(len(events))
    first, second = (briefly(each).score(each) for each in (events, events.take(order)))
    assert np.array_equal((first.time + first.marks)[order], second.time + second.marks)


def test_dates_with_no_time_of_day_score_as_the_poisson_process_they_came_from():
    days = np.random.default_rng(0).integers(200, size=1000)
    events = ceg.Events.from_arrays(pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D"))
    fitted = briefly(events, 4)
    assert fitted.log_likelihood(events) == pytest.approx(np.log(5) - 1, abs=0.05)
    assert fitted.generate(horizon=10, start="2031-05-01", seed=0).to_frame()["time"].dt.year.eq(2031).all()


def test_late_starts_invent_no_quiet_stretch():
    rng = np.random.default_rng(0)
    sequence = np.repeat(np.arange(20), 30)
    events = ceg.Events.from_arrays(151_205.8 + 1e4 * sequence + rng.uniform(0, 30, 600), sequence=sequence)
    fitted = briefly(events, 3)
    assert fitted.log_likelihood(events) == pytest.approx(-1, abs=0.1)
    made = fitted.generate(20, n_events=30, seed=0)
    assert made.time.min() == events.time.min()
    assert np.median(made.end - made.start) == pytest.approx(29, rel=0.3)


def test_one_long_sequence_trains_and_scores_its_own_future():
    process = ceg.datasets.SelfExciting(0.5, 2.0, 3000.0, 0.7)
    events = process.simulate(1, seed=0)
    early, late = events.split(0.3)
    score = briefly(early, 4).score(late, history=early)
    assert score.time.mean() == pytest.approx(process.score(events).time[len(early) :].mean(), abs=0.02)
    assert 0 < score.standard_error() < 0.2


def test_gaps_from_milliseconds_to_months():
    gaps = np.exp(np.random.default_rng(0).uniform(np.log(1e-3), np.log(1e7), 1500))
    events = ceg.Events.from_arrays(gaps.cumsum())
    fitted = briefly(events, 15)
    assert np.isfinite(fitted.training_log.to_numpy()).all()
    made = np.diff(fitted.generate(20, n_events=100, seed=0).time.reshape(20, 100))
    levels = [0.1, 0.5, 0.9]
    assert np.log10(np.quantile(made, levels)) == pytest.approx(np.log10(np.quantile(gaps, levels)), abs=0.6)
    row = fitted.predict_next(events).iloc[0]
    assert np.isfinite(row).all()
    assert events.end[0] < row["time_5%"] < row["time"] < row["time_95%"]


def test_a_missing_mark_adds_nothing_and_a_new_name_is_scored(model):
    features, category = EVENTS.features.copy(), EVENTS.category.copy()
    features[:20, 0], category[:20], category[20] = np.nan, None, "new"
    events = replace(EVENTS, features=features, category=category)
    for fitted in (model, briefly(events)):
        score = fitted.score(events)
        assert (score.marks[:20] == 0).all()
        assert np.isfinite(score.time + score.marks).all()


def test_empty_sequences_are_evidence(model):
    names = [*EVENTS.sequence_names, "quiet"]
    events = replace(EVENTS, sequence_names=tuple(names), start=np.zeros(13), end=np.full(13, 10.0))
    assert model.score(events).survival[-1] < -1
    assert list(model.predict_next(events, samples=20).index) == names


@pytest.mark.parametrize("times", [[], [1.0]])
def test_too_few_events_are_refused(times):
    with pytest.raises(ceg.InputError, match="at least 4 gaps"):
        ceg.fit(ceg.Events.from_arrays(times))


@pytest.mark.parametrize("times", [np.arange(5.0), np.zeros(9)])
def test_a_few_regular_or_tied_events_can_be_fitted(times):
    events = ceg.Events.from_arrays(times, features=np.ones(len(times)))
    made = briefly(events).generate(3, n_events=4, seed=0)
    assert np.isfinite(made.time).all()
    assert (made.features == 1).all()


def test_generated_events_have_the_inputs_columns_and_keep_to_the_limits(model):
    made = model.generate(30, horizon=4, n_events=6, start=100, seed=0)
    counts = np.bincount(made.sequence, minlength=30)
    assert list(made.to_frame()) == list(EVENTS.to_frame())
    assert 100 < made.time.min() < made.time.max() <= 104
    assert counts.min() < counts.max() == 6
    assert (made.end[counts < 6] == 104).all()


def test_continuations_follow_their_histories(model):
    more = model.generate(history=EVENTS, horizon=2, seed=0)
    assert more.sequence_names == EVENTS.sequence_names
    assert 10 < more.time.min() < more.time.max() <= 12
    assert np.isfinite(model.log_likelihood(more, history=EVENTS))
    assert model.generate(2, history=EVENTS, n_events=1).sequence_names[:3] == ("0/0", "0/1", "1/0")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.generate(0), "n_sequences must be"),
        (lambda m: m.generate(horizon=-1), "horizon must be"),
        (lambda m: m.generate(horizon=1e9, limit=20), "limit of 20 events"),
        (lambda m: m.generate(history=EVENTS, start=0), "start= cannot go"),
        (lambda m: m.log_likelihood(EVENTS.to_frame()), "must be Events"),
        (lambda m: m.log_likelihood(EVENTS.take([])), "no event to score"),
        (lambda m: m.log_likelihood(EVENTS, history=EVENTS), "before the events already seen"),
        (lambda m: m.log_likelihood(replace(EVENTS, category=None)), "fitted with category="),
        (lambda m: m.log_likelihood(replace(EVENTS, feature_names=("y", "x"))), "the features x, y"),
        (lambda m: m.log_likelihood(replace(EVENTS, dated=True)), "but these are dates"),
        (lambda m: m.intensity(EVENTS, [1.0]), "name one with sequence="),
        (lambda m: m.density(EVENTS, [-1.0], sequence=0), "before the window's start"),
        (lambda m: m.predict_next(EVENTS, quantiles=[50]), "quantiles must be"),
        (lambda m: m.blank().generate(), "has not been fitted"),
    ],
)
def test_bad_requests_are_refused_by_name(model, call, message):
    with pytest.raises(ceg.InputError, match=message):
        call(model)
