import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from bnphawkes.core import Events, InputError
from bnphawkes.core.saving import read_archive, write_archive

quick = settings(derandomize=True, max_examples=40, deadline=None, database=None)


def test_rows_stay_in_input_order_and_windows_default_to_the_events():
    events = Events.from_arrays([151_207.0, 151_205.8, 3.0], sequence=[10, 10, 2])
    assert events.time.tolist() == [151_207.0, 151_205.8, 3.0]
    assert events.sequence_names == ("2", "10")
    assert events.sequence.tolist() == [1, 1, 0]
    assert (events.start.tolist(), events.end.tolist()) == ([3.0, 151_205.8], [3.0, 151_207.0])
    assert not events.start_given and not events.end_given
    assert repr(events) == "Events(3 events in 2 sequences from 3 to 151207)"


def test_names_are_normalised_and_missing_marks_are_kept():
    values = [7, 7.0, "7", "7.0", "007", "NA", None, np.nan, 2**62 + 1]
    events = Events.from_arrays(range(9), user=values, category=values, text=[None, *" bcdefgh"])
    assert events.user.tolist() == ["7", "7", "7", "7", "007", "NA", "", "", str(2**62 + 1)]
    assert events.category.tolist()[5:8] == ["NA", None, None]
    assert events.text.tolist()[:3] == ["", " ", "b"]


def test_events_do_not_share_memory_with_the_caller():
    time, features = np.arange(3.0), np.ones((3, 2))
    events = Events.from_arrays(time, features=features)
    time[0] = features[0, 0] = 99
    assert events.time[0] == 0 and events.features[0, 0] == 1


@pytest.mark.parametrize("zone", [None, "UTC", "Europe/Paris", "UTC-03:30"])
def test_dates_come_back_as_they_came(zone):
    dates = pd.DatetimeIndex(["1930-01-01 00:00:00.000001", "2021-03-28 12:34:56.789123"], tz=zone)
    events = Events.from_arrays(dates)
    assert events.dated
    assert list(map(str, events.to_frame().time)) == list(map(str, dates))
    assert events.as_times(events.time[1]) == dates[1]
    assert pd.isna(events.as_times(np.nan))


def test_a_window_with_no_zone_is_on_the_events_clock():
    events = Events.from_arrays(["2021-01-01T00:30+09:00"], start="2021-01-01")
    assert (events.time - events.start) * 24 == pytest.approx([0.5])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"time": [1.0, np.nan]}, "row 2.*missing"),
        ({"time": [1.0, np.inf]}, "row 2.*inf"),
        ({"time": [[1.0], [2.0]]}, "row 1"),
        ({"time": np.ones((2, 2))}, "one-dimensional"),
        ({"time": [True, False]}, "numbers or dates"),
        ({"user": ["a"]}, "user has 1 rows"),
        ({"extra": {"a": [1], "b": [1, 2]}}, "extra is not a table"),
        ({"user": "ab"}, "one-dimensional"),
        ({"sender": ["a", "b"]}, "together"),
        ({"start": 1.5}, "row 1.*before start"),
        ({"end": 1.5}, "row 2.*after end"),
        ({"start": 3, "end": 0}, "end .* before start"),
        ({"start": "2020-01-01"}, "start is a date"),
        ({"sequence": ["a", None]}, "row 2.*missing"),
        ({"sequence": ["a", "b"], "end": {"a": 4}}, "no time for the sequence 'b'"),
        ({"sequence": ["a", "b"], "end": [4]}, "1 values for 2"),
        ({"features": [1.0, np.inf]}, "row 2.*not finite"),
        ({"features": [[1], [2, 3]]}, "one shape"),
    ],
)
def test_bad_arrays_are_refused_by_name(arguments, message):
    with pytest.raises(InputError, match=message):
        Events.from_arrays(**{"time": [1.0, 2.0], **arguments})


def test_no_events():
    events = Events.from_arrays([], user=[], text=[], features=np.empty((0, 2)), start=0, end=5)
    assert len(events) == 0 and events.end.tolist() == [5.0]
    assert list(Events.from_saved(events.to_arrays()).to_frame()) == list(events.to_frame())
    with pytest.raises(InputError, match="two different times"):
        events.split()


def test_empty_sequences_survive():
    events = Events.from_arrays([1, 2], sequence=["b", "b"], start=0, end={"a": 5, "b": 3})
    for kept in (events, events.take([0]), events.split(0.5)[1], Events.from_saved(events.to_arrays())):
        assert kept.sequence_names == ("a", "b") and kept.end.tolist() == [5, 3]
    listed = Events.from_arrays([1], sequence=["b"], sequence_names=["b", "a"], start=0, end=[3, 5])
    assert listed.end.tolist() == [5, 3]
    indexed = Events.from_arrays([1], sequence=["b"], start=0, end=pd.Series({"b": 3, "a": 5}))
    assert indexed.end.tolist() == [5, 3]


@quick
@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 2)), min_size=2), st.floats(0.01, 0.99))
def test_a_split_by_time_cuts_no_tie_and_concat_undoes_it(rows, holdout):
    time, sequence = zip(*rows, (10, 0), strict=True)
    events = Events.from_arrays(time, sequence=sequence, extra={"row": range(len(time))})
    earlier, later = events.split(holdout)
    assert earlier.time.max() < later.time.min()
    assert_array_equal(earlier.end, later.start)
    assert (earlier.time <= earlier.end[earlier.sequence]).all()
    assert (later.time >= later.start[later.sequence]).all()
    joined = earlier.concat(later)
    assert joined.take(np.argsort(joined.extra.row)).to_frame().equals(events.to_frame())
    assert_array_equal([joined.start, joined.end], [events.start, events.end])


def test_where_a_split_cuts():
    earlier, later = Events.from_arrays(np.arange(10.0)).split()
    assert (len(later), earlier.end[0]) == (2, 7.0)
    earlier, later = Events.from_arrays(["2021-01-01", "2021-01-02", "2021-01-03"]).split(at="2021-01-02")
    assert (len(earlier), earlier.end[0]) == (1, later.time[0])
    with pytest.raises(InputError, match="outside the window"):
        later.split(at="2022-01-01")


def test_a_split_by_sequence_is_seeded_and_keeps_windows():
    events = Events.from_arrays(np.arange(20.0), sequence=np.arange(20) // 2)
    kept, held = events.split(0.3, by="sequence", seed=1)
    assert held.sequence_names == events.split(0.3, by="sequence", seed=1)[1].sequence_names
    assert (len(held), len({*kept.sequence_names, *held.sequence_names})) == (6, 10)
    assert held.start.tolist() == [2 * int(name) for name in held.sequence_names]
    assert_array_equal(held.to_frame().sequence.astype(int), held.time // 2)


def test_concat_matches_sequences_by_name_and_keeps_their_codes():
    earlier = Events.from_arrays([1, 2], sequence=["b", "c"])
    joined = earlier.concat(Events.from_arrays([5, 6], sequence=["a", "c"]))
    assert joined.sequence_names == ("b", "c", "a") and joined.sequence.tolist() == [0, 1, 2, 1]
    assert (joined.start.tolist(), joined.end.tolist()) == ([1, 2, 5], [1, 6, 5])
    assert earlier.concat(Events.from_arrays([])) is earlier


@pytest.mark.parametrize(
    ("later", "message"),
    [
        ({"user": ["a"]}, "no marks.*user"),
        ({"time": ["2020-01-01"]}, "dates"),
        ({"sequence": [1]}, "sequence"),
    ],
)
def test_concat_refuses_events_of_another_kind(later, message):
    with pytest.raises(InputError, match=message):
        Events.from_arrays([1]).concat(Events.from_arrays(**{"time": [2], **later}))


@quick
@given(st.lists(st.none() | st.text(), min_size=1))
def test_events_are_saved_exactly(tmp_path_factory, strings):
    n, path = len(strings), tmp_path_factory.mktemp("saved") / "events"
    events = Events.from_arrays(
        pd.date_range("2020-01-01", periods=n, tz="Asia/Tokyo"),
        text=strings,
        category=strings,
        features={"time": np.arange(n)},
        extra={"pattern": np.arange(n), "exogenous": np.ones(n, bool)},
    )
    write_archive(path, "events", {}, events.to_arrays())
    loaded = Events.from_saved(read_archive(path, "events")[1])
    assert loaded.text.tolist() == [text or "" for text in strings]
    assert loaded.to_frame().equals(events.to_frame())
    assert list(loaded.to_frame()) == ["time", "text", "category", "time_", "pattern", "exogenous"]


def test_images_are_features():
    events = Events.from_arrays([1, 2], features=np.ones((2, 3, 4), np.uint8))
    assert events.take([1]).features.shape == (1, 3, 4)
    assert events.to_frame().features[0].shape == (3, 4)


def test_the_core_needs_no_heavy_library():
    code = (
        "import sys; from bnphawkes.core import kernels; kernels.Exponential([1.0], 0.5);"
        "print({'torch', 'pyro', 'scipy.stats', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_only_sequences_keeps_their_names_rows_and_windows():
    events = Events.from_arrays([1, 2, 3, 4], sequence=["a", "b", "c", "c"])
    part = events.only_sequences([True, False, True])
    assert part.sequence_names == ("a", "c")
    assert (part.time.tolist(), part.sequence.tolist()) == ([1, 3, 4], [0, 1, 1])
    assert np.array_equal(part.end, events.end[[0, 2]])
    for wrong in ([0, 1, 2], [True], [False] * 3):
        with pytest.raises(InputError, match="each of 3 sequences"):
            events.only_sequences(wrong)
