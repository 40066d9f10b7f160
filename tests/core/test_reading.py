import csv
import gzip
import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bnphawkes.core import InputError, read_events

CLEAN = "time,user,size\n2.5,007,1234.5\n1.25,NA,\n"
POSITIONS = {"time": 0, "user": 1, "features": 2}


@pytest.fixture
def read(tmp_path):
    def read(content, name="events.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_events(tmp_path / name, **options)

    return read


def read_dates(*written, **options):
    return [str(date) for date in read_events({"time": list(written)}, **options).to_frame().time]


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (CLEAN, {}),
        ("\ufeff" + CLEAN.replace("\n", "\r\n"), {}),
        (CLEAN.replace("\n", "\r"), {}),
        (CLEAN.replace(",", "\t"), {}),
        (CLEAN.replace(",", ", ").replace("007", '"007"'), {}),
        (CLEAN.upper(), {}),
        (CLEAN.replace(",", ";").replace(".", ","), {}),
        (CLEAN.replace("1234.5", '"1,234.5"'), {}),
        ("Events by time\n\nExported,,\n" + CLEAN + ",,\n\n  \n", {}),
        ("Events by time user size\n time  user size\n2.5   007 1234.5\n1.25 NA nan\n", {}),
        ("2,5;007;1.234,5\n1,25;NA;\n", POSITIONS),
        ("2.5 007 1234.5\n1.25 NA NA", {"time": "0", "user": "1", "features": "2"}),
        ("A title\n" + CLEAN, {"header": True, "skip_rows": 1, **POSITIONS}),
        (gzip.compress(CLEAN.encode()), {"name": "events.csv.gz"}),
        (CLEAN.encode("utf-16"), {"encoding": "utf-16"}),
        ('{"time":2.5,"user":"007","size":1234.5}\n\n{"time":"1.25","user":"NA"}', {"name": "e.jsonl"}),
        ('[{"time":2.5,"user":"007","size":1234.5},\n{"time":1.25,"user":"NA"}]', {"name": "e.json"}),
    ],
)
def test_untidy_files_read_like_the_clean_one(read, content, options):
    events = read(content, **{"user": "user", "features": "size", **options})
    assert (events.time.tolist(), events.user.tolist()) == ([2.5, 1.25], ["007", "NA"])
    np.testing.assert_array_equal(events.features, [[1234.5], [np.nan]])


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (CLEAN, {"user": "usr"}, "no column 'usr' for user.*did you mean 'user'"),
        ("A title\n" + CLEAN, {"time": "Tiem"}, "did you mean 'time'"),
        ("1,2\n3,4\n", {}, "by position"),
        ("1,2\n3,4\n", {"time": 2}, "positions run from 0 to 1"),
        ("0,1\n3,4\n", {"time": 0}, "header=True or header=False"),
        (CLEAN, {"time": 0}, "row 1: 'time'.*header=True"),
        ("2021-01-01 10:00 a\n2021-01-01 11:00 b\n", {"time": 0}, r"time=\[0, 1\]"),
        ("1,x\ntime,a\n2,y\n", {}, "look like events.*skip_rows=1"),
        ("1 a b\n2 b\n3 c d\n", {"time": 0}, "line 2.*2 cells where 3"),
        ("time,time\n1,2\n", {}, "2 columns are named"),
        ("time,a\n1,x\n,y\n", {}, "row 2: '' is missing"),
        ("time,a\n1,x\nsoon,y\n", {}, "row 2: 'soon'"),
        ("time,a\nsoon,x\n1,y\n", {}, "row 1: 'soon'"),
        ("time,a\n1,x\n2,y,z\n3,w\n", {}, "line 3.*3 cells where 2"),
        ('time,a\n1,"x\n2,y\n3,"z\n', {}, "line 2 has a stray quote"),
        ("time;a\n1,234;x\n", {}, "row 1: '1,234'.*decimal="),
        (CLEAN, {"features": "user", "time": "size"}, "row 2.*missing"),
        ("time,a\n1,x\n", {"features": "a"}, "column 'a', row 1: 'x' is not a number"),
        ("", {}, "empty"),
        ("time,a\n1,é".encode("cp1252"), {}, "line 2.*encoding="),
        (gzip.compress(CLEAN.encode())[:-9], {"name": "e.csv.gz"}, "cannot read"),
        (CLEAN, {"name": "e.parquet"}, "cannot read"),
        ('{"time": 1}\n{"time": 2\n{"time": 3}', {"name": "e.jsonl"}, "line 2 is not JSON"),
        ('{"time": [1, 2], "a": [1]}', {"name": "e.jsonl", "user": "a"}, "one value for each time"),
        ("time,e\n1,5\n2,6\n", {"end": "e"}, "row 2: '6' differs"),
    ],
)
def test_a_bad_file_gets_one_line_that_names_the_cause(read, content, options, message):
    with pytest.raises(InputError, match=message) as caught:
        read(content, **options)
    assert "\n" not in str(caught.value)


def test_a_missing_file(tmp_path):
    for name in ("gone.csv", "gone.parquet"):
        with pytest.raises(InputError, match="No such file"):
            read_events(tmp_path / name)


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(
    st.lists(st.tuples(st.floats(-1e15, 1e15), st.text(',;\t|"\n\r aé=<') | st.sampled_from(["NA", "null"]))),
    st.sampled_from(",;\t|"),
)
def test_any_times_and_text_survive_a_file(tmp_path_factory, rows, sep):
    content, path = io.StringIO(), tmp_path_factory.getbasetemp() / "any.csv"
    csv.writer(content, delimiter=sep).writerows([("time", "text"), *rows])
    path.write_bytes(content.getvalue().encode())
    events = read_events(path, text="text")
    assert list(zip(events.time, events.text, strict=True)) == rows


def test_quotes_in_plain_tsv_are_text(read):
    events = read('time\ttext\n1\t"Hi" she said\n2\t"open\n3\tend\n', text="text")
    assert events.text.tolist() == ['"Hi" she said', '"open', "end"]


def test_half_an_emoji_does_not_stop_a_save(read):
    events = read('{"time": 1, "text": "\\u00e9\\ud83d"}', "e.jsonl", text="text")
    assert events.to_arrays()["text.bytes"].tobytes().decode() == "é?"


def test_frames_and_parquet(read):
    dates = pd.DatetimeIndex(["2021-01-02", "2021-01-01"], tz="Asia/Tokyo", name="time")
    frame = pd.DataFrame({"user": pd.array([2**62 + 1, None]), "a": ["x", None], "b": ["y", "z"]}, dates)
    roles = {"user": "user", "text": ["a", "b"], "extra": "b"}
    for events in (
        read_events(frame, **roles),
        read_events(pa.table(frame), **roles),
        read(frame.to_parquet(), "e.parquet", **roles),
    ):
        expected = {"time": list(dates), "user": [str(2**62 + 1), ""], "text": ["x y", "z"], "b": ["y", "z"]}
        assert events.to_frame().to_dict("list") == expected


def test_a_sequence_a_line_keeps_empty_ones(read):
    lines = '{"time": [1, 2], "kind": [3, 4], "by": "a", "T": 5}\n{"time": [], "kind": [], "by": "b", "T": 7}'
    events = read(lines, "e.jsonl", category="kind", user="by", start=0, end="T")
    assert (events.category.tolist(), events.user.tolist()) == (["3", "4"], ["a", "a"])
    assert (events.sequence_names, events.end.tolist()) == (("0", "1"), [5, 7])


def test_windows_are_written_like_the_times_or_as_dates(read):
    events = read("time\n86400000\n", time_unit="ms", start="1970-01-01", end=172_800_000)
    assert (events.start[0], events.time[0], events.end[0]) == (0, 1, 2)
    events = read("time\n02.01.1970\n", time_format="%d.%m.%Y", start="1970-01-01", end="03.01.1970")
    assert (events.start[0], events.time[0], events.end[0]) == (0, 1, 2)


@pytest.mark.parametrize(
    ("written", "options"),
    [
        ("2021-03-14T15:04", {}),
        ("2021/3/14 15:04", {}),
        ("14.03.2021 15:04:00,000", {}),
        ("3/14/21 3:04 PM", {}),
        ("14/03/21 15:04", {"dayfirst": True}),
        ("March 14, 2021 3:04 pm", {}),
        ("14-Mar-2021 15:04", {}),
        ("Sun Mar 14 15:04:00 2021", {}),
        ("202103141504", {"time_format": "%Y%m%d%H%M"}),
    ],
)
def test_ways_to_write_a_date(written, options):
    assert read_dates(written, **options) == ["2021-03-14 15:04:00"]


def test_one_row_settles_day_and_month_for_all(read):
    assert read_dates("03/04/2021", "13/04/2021")[0] == "2021-04-03 00:00:00"
    assert read_dates("03/04/2021", "04/13/2021")[0] == "2021-03-04 00:00:00"
    events = read("Date,Time\n03/04/2021,23:50\n", time=["Date", "Time"], dayfirst=False)
    assert str(events.to_frame().time[0]) == "2021-03-04 23:50:00"


def test_a_shared_offset_is_kept_and_mixed_ones_become_utc():
    assert read_dates("2021-01-01T10:00-0330") == ["2021-01-01 10:00:00-03:30"]
    assert read_dates("Wed Oct 10 20:19:24 +0200 2018") == ["2018-10-10 20:19:24+02:00"]
    assert read_dates("2021-01-01 10:00:00 UTC") == ["2021-01-01 10:00:00+00:00"]
    assert read_dates("2021-01-01T10:00+01:00", "2021-01-01T09:00Z") == ["2021-01-01 09:00:00+00:00"] * 2
    assert read_dates(1_394_470_370_698, time_unit="ms") == ["2014-03-10 16:52:50.698000+00:00"]


@pytest.mark.parametrize(
    ("written", "options", "message"),
    [
        (["03/04/2021", "05/06/2021"], {}, "row 1: '03/04/2021'.*dayfirst="),
        (["13/04/2021", "04/13/2021"], {}, "row 1.*day first.*row 2"),
        (["04/13/2021"], {"dayfirst": True}, "row 1"),
        (["21/03/04"], {}, "day or the year"),
        (["20210304"], {}, "time_format='%Y%m%d'"),
        (["2021-02-28", "2021-02-30"], {}, "row 2: '2021-02-30'"),
        (["2021-02-28", "today"], {}, "row 2: 'today'"),
        (["2021-02-28", "2021"], {}, "row 2: '2021'"),
        (["12:30"], {}, "row 1: '12:30'"),
        (["2021-01-01 10:00:00 EST"], {}, "row 1"),
        (["2021-01-01T10:00Z", "2021-01-01T11:00"], {}, "row 2.*time zone"),
        ([1.6e12], {"time_unit": "s"}, "no date between"),
        ([1], {"time_unit": "weeks"}, "time_unit"),
        (["2021"], {"time_format": "%Q"}, "not a valid format"),
    ],
)
def test_dates_are_never_guessed(written, options, message):
    with pytest.raises(InputError, match=message):
        read_dates(*written, **options)


def test_suffixes_may_be_in_capitals(read):
    assert read(gzip.compress(CLEAN.encode()), "EVENTS.CSV.GZ").time.tolist() == [2.5, 1.25]
