import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from bnphawkes.core import Events, InputError
from bnphawkes.core.timeline import timeline

quick = settings(derandomize=True, max_examples=60, deadline=None, database=None)
rows = st.lists(st.tuples(st.integers(0, 40), st.sampled_from("ab"), st.integers(0, 1)), min_size=1)


def spread(time, resolution=None, after=None, **roles):
    events = Events.from_arrays(time, **roles)
    return timeline(events, np.random.default_rng(0), resolution=resolution, after=after)


def test_times_without_ties_are_untouched():
    line = spread([3.0, 1.0, 3.0, 2.0], sequence=[1, 0, 0, 0])
    assert (line.order.tolist(), line.time.tolist()) == ([1, 3, 2, 0], [1, 2, 3, 3])
    assert (line.resolution, line.end.tolist()) == (0.0, [3, 3])
    assert len(spread([])) == 0 and spread([4.0]).time.tolist() == [4.0]


@quick
@given(rows, st.randoms())
def test_shuffled_rows_give_the_same_increasing_stream(rows, random):
    streams = []
    for given_rows in (rows, random.sample(rows, len(rows))):
        time, mark, sequence = map(np.array, zip(*given_rows, strict=True))
        line = spread(time, user=mark, sequence=sequence)
        assert sorted(line.order) == list(range(len(rows)))
        assert (np.diff(line.time)[np.diff(line.sequence) == 0] > 0).all()
        assert ((line.time >= time[line.order]) & (line.time <= time[line.order] + line.resolution)).all()
        assert (line.time <= line.end[line.sequence]).all()
        streams.append((line.time.tolist(), [given_rows[row] for row in line.order]))
    assert streams[0] == streams[1]


def test_features_and_missing_marks_sort_ties_too():
    features, category = np.array([np.nan, 1.0, -2.0, 1.0]), np.array(["a", None, "a", "a"])
    forward = spread([0] * 4, features=features, category=category)
    backward = spread([0] * 4, features=features[::-1], category=category[::-1])
    assert_array_equal(forward.order, 3 - backward.order)


@quick
@given(rows, st.sampled_from([1 / 86_400, 0.1, 1 / 3, 1000.0]), st.sampled_from([0.0, -7.3, 1.7e9]))
def test_the_unit_and_origin_of_time_do_not_matter(rows, unit, origin):
    time = np.array([0, 0, 41, *(row[0] for row in rows)])
    plain, moved = spread(time), spread((time + origin) * unit)
    assert moved.resolution / unit == pytest.approx(plain.resolution, rel=1e-5)
    assert_array_equal(moved.order, plain.order)
    assert_allclose(moved.time / unit - origin, plain.time, atol=1e-4)


@pytest.mark.parametrize(
    ("time", "resolution"),
    [
        ([0, 0, 10, 25], 5),
        ([0.1 + 0.2, 0.3, 0.4, 0.7], 0.1),
        ([0, 0, 1, 1 + np.pi], 1),
        ([5, 5, 5], 1),
        ([*np.arange(50).repeat(3), 7.001, 20.37], 1),
        (["2021-01-01", "2021-03-01"], 1),
        (["2021-01-01", "2021-01-01", "2021-03-01"], 1),
        (["2021-01-01 10:00"] * 2, 1 / 86_400),
        (pd.date_range("2021-03-20", periods=20, tz="Europe/Paris").repeat(2), 1),
        (pd.date_range("2021-01-01", periods=20, freq="MS").repeat(2), 28),
        (pd.date_range("2021-01-01", periods=20, freq="20s").repeat(2), 20 / 86_400),
    ],
)
def test_the_resolution(time, resolution):
    assert spread(time).resolution == pytest.approx(resolution, rel=1e-6)


def test_a_tie_is_spread_uniformly_and_its_marks_do_not_order_it():
    line = spread(np.zeros(2000), user=np.repeat(["a", "b"], 1000), start=0, end=4)
    assert line.resolution == 4
    assert stats.kstest(line.time[line.order < 1000] / 4, "uniform").pvalue > 1e-3


def test_times_increase_even_where_floats_run_out():
    assert (np.diff(spread(np.full(500, 1.7e9), resolution=1e-6).time) > 0).all()


@pytest.mark.parametrize(("resolution", "after"), [(1.0, 3.9), (1.0, 4.0), (0.0, 3.0), (None, 3.0)])
def test_later_events_come_strictly_after_earlier_ones(resolution, after):
    line = spread([3, 5, 1], resolution, [after, np.nan], sequence=[0, 0, 1])
    assert after < line.time[0] < line.time[1] and line.time[2] < 2
    assert line.resolution == (resolution or 0.0)


def test_an_event_from_the_past_is_refused():
    with pytest.raises(InputError, match=r"row 2 is at 1\.0, before"):
        spread([5, 1], 1.0, [3.5])
