"""Later events are appended without changing the past, or looking at the future."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from streams import draw

import bnphawkes as bh
from bnphawkes.models.later import extend, log_newcomers
from bnphawkes.models.stream import prepare

BY_EVENT = ("order", "time", "sequence", "user", "account", "channel", "log_user", "log_quiet")


def columns(stream):
    by_event = [getattr(stream, name) for name in BY_EVENT]
    return np.array([*by_event, stream.exposure.clock, stream.exposure.pace, stream.exposure.presence])


def extended(stream, events, later):
    return extend(stream, events, later, np.random.default_rng(0), grow=True)


def some(time, user, **roles):
    return bh.Events.from_arrays(time, user=list(user), **roles)


@pytest.mark.parametrize("excitation", ["user", "shared"])
@pytest.mark.parametrize("kind", ["office", "turnover"])
@settings(derandomize=True, max_examples=4, deadline=None)
@given(share=st.floats(0.1, 0.9))
def test_what_is_settled_for_an_event_depends_on_earlier_ones_alone(kind, excitation, share):
    events, later = draw(kind, 40, 12, dated=kind == "office").split(0.3)
    stream, (sooner, rest) = prepare(bh.HawkesMixture(excitation=excitation), events, 0), later.split(share)
    joined, part = extended(stream, events, sooner)
    whole, stepwise = extended(stream, events, later)[1], extended(part, joined, rest)[1]
    assert np.array_equal(columns(whole)[:, : len(stream)], columns(stream))
    assert np.allclose(columns(whole)[1:, : len(part)], columns(part)[1:])
    assert np.allclose(columns(whole)[1:], columns(stepwise)[1:])


@pytest.mark.parametrize("excitation", ["user", "shared"])
def test_a_closed_population_extends_to_the_stream_of_all_its_events(excitation):
    model = bh.HawkesMixture(base_rate=0.5, excitation=excitation)
    events = some([1.0, 2.5, 1.5], "aba", sequence=list("xxy"), start=0, end=3)
    later = some([4.0, 0.5, 2.2], "bab", sequence=list("yzz"), start=0, end=5)
    joined, stream = extended(prepare(model, events, 0), events, later)
    whole = prepare(model, joined, 0)
    assert np.allclose(columns(stream), columns(whole))
    assert np.allclose(stream.closes, whole.closes) and stream.exposure.end == pytest.approx(
        whole.exposure.end
    )


def test_the_first_newcomer_has_a_proper_density():
    events = draw("turnover", 30, 10)
    stream = prepare(bh.HawkesMixture(), events, 0)
    waits, base_mean, survival, density = np.linspace(1e-6, 4, 41), 0.37, [], []
    for wait in waits:
        longer = extended(stream, events, some([70 + wait], ["stranger"]))[1]
        survival.append(np.exp(longer.log_quiet[-1]))
        density.append(
            longer.exposure.pace[-1] * base_mean * np.exp(log_newcomers(longer, len(stream), base_mean)[0])
        )
        assert longer.exposure.first_presence[-1] == 0
    assert np.trapezoid(density, waits) == pytest.approx(1 - survival[-1], rel=0.01)
    assert survival[-1] < 0.5


def test_shared_users_and_the_escape_sum_to_one():
    events = some([1.0, 2.0, 3.5, 4.0], "abac")
    stream = prepare(bh.HawkesMixture(excitation="shared"), events, 0)
    logs = [extended(stream, events, some([4.5, 5.0], ["d", user]))[1].log_user[-1] for user in "abcde"]
    assert np.exp(logs).sum() == pytest.approx(1)


def test_ties_go_on_being_spread_and_an_unused_window_is_no_obstacle():
    events = some([1.0, 1.0, 2.0, 3.0, 3.0], "ababa", start=0, end=100)
    stream = extended(prepare(bh.HawkesMixture(), events, 0), events, some([3.0, 3.0, 4.0], "abc"))[1]
    assert (np.diff(stream.time) > 0).all() and np.array_equal(np.floor(stream.time[5:]), [3, 3, 4])
    assert np.isfinite(columns(stream)).all()


def test_old_events_and_closed_sequences_are_refused():
    events = some([1.0, 2.5, 1.5], "aba", sequence=list("xxy"), start=0)
    stream = prepare(bh.HawkesMixture(), events, 0)
    with pytest.raises(bh.InputError, match="before the events already seen"):
        extended(stream, events, some([1.2], "a", sequence=["y"]))
    with pytest.raises(bh.InputError, match="continues the sequence 'x'"):
        extended(stream, events, some([9.0], "a", sequence=["x"]))
