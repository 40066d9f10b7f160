"""Frames of other libraries, workbooks, tick's lists, and input past the limits on size."""

import datetime as dt
import gzip

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bnphawkes.core import Events, InputError, limits, read_events

WHEN = [dt.datetime(2021, 3, 4), dt.datetime(2021, 3, 5, 10, 30, 15, 250_000), dt.datetime(2021, 3, 6, 1)]
COLUMNS = {
    "time": WHEN,
    "user": [7, None, 12],
    "note": ["=1+1", None, 'a, "b"\nc'],
    "size": [1.234, None, 2.0],
}
ROLES = {"user": "user", "text": "note", "features": "size"}


def workbook(path, **sheets):
    book = openpyxl.Workbook()  # Its first sheet stays empty.
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for cell in (cell for row in sheet for cell in row if cell.data_type == "f"):
            cell.data_type = "s"
    book.save(path)
    return path


@pytest.mark.parametrize(
    "make",
    [
        lambda _: pd.DataFrame(COLUMNS),
        lambda _: pa.table(COLUMNS),
        lambda _: pl.DataFrame(COLUMNS),
        lambda _: pl.DataFrame(COLUMNS).with_columns(pl.col("note").cast(pl.Categorical)),
        lambda path: workbook(
            path, posts=[["A title"], [], list(COLUMNS), *zip(*COLUMNS.values(), strict=True)]
        ),
    ],
)
def test_every_kind_of_table_gives_the_same_events(make, tmp_path):
    events = read_events(make(tmp_path / "book.xlsx"), **ROLES)
    assert events.to_frame()["time"].tolist() == WHEN
    assert (events.user.tolist(), events.text.tolist()) == (["7", "", "12"], ["=1+1", "", 'a, "b"\nc'])
    np.testing.assert_array_equal(events.features, [[1.234], [np.nan], [2.0]])


def test_a_workbook_with_several_sheets_asks_for_one(tmp_path):
    calls = [["day", "hour"], [dt.date(2021, 3, 4), dt.time(0, 0)], [dt.date(2021, 3, 5), dt.time(9, 30)]]
    path = workbook(tmp_path / "book.xlsx", notes=[["none"]], calls=calls)
    events = read_events(path, ["day", "hour"], sheet="calls")
    assert events.to_frame()["time"].tolist() == [dt.datetime(2021, 3, 4), dt.datetime(2021, 3, 5, 9, 30)]
    for sheet, message in [(None, "'notes', 'calls'; pass sheet="), ("cals", "did you mean 'calls'")]:
        with pytest.raises(InputError, match=message):
            read_events(path, "day", sheet=sheet)
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(InputError, match="not a workbook"):
        read_events(path)


@given(
    st.lists(st.lists(st.lists(st.floats(0, 9), max_size=3), min_size=2, max_size=2), min_size=1, max_size=3)
)
@settings(derandomize=True, deadline=None, max_examples=25)
def test_ticks_layout_keeps_nodes_and_empty_realizations(realizations):
    arrays = [[np.array(times) for times in nodes] for nodes in realizations]
    events = read_events(arrays, start=0, end=9)
    assert len(events.sequence_names) == len(realizations)
    for code, nodes in enumerate(realizations):
        for node, times in enumerate(nodes):
            assert events.time[(events.sequence == code) & (events.user == str(node))].tolist() == times


def test_one_realization_and_other_lists():
    events = read_events([np.array([0.5, 2.0]), np.array([]), [1.0]], category="node")
    assert (events.time.tolist(), events.category.tolist(), events.user) == (
        [0.5, 2, 1],
        ["0", "0", "2"],
        None,
    )
    for other in ([0.5, 2.0], [{"time": 1.0}], [[[1.0]], [2.0]]):
        with pytest.raises(InputError, match="tick's layout"):
            read_events(other)


def test_input_past_a_limit_is_refused_with_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MOST_EVENTS", 2)
    monkeypatch.setattr(limits, "MOST_FILE_BYTES", 100)
    frame, text = pd.DataFrame({"time": [1, 2, 3]}), b"time\n" + b"1\n" * 100
    frame.to_parquet(tmp_path / "long.parquet")
    (tmp_path / "big.csv").write_bytes(text)
    (tmp_path / "big.csv.gz").write_bytes(gzip.compress(text))
    for source in (frame, [[1, 2], [3]], [[[1, 2], [3]]], *tmp_path.iterdir()):
        with pytest.raises(InputError, match="limit"):
            read_events(source)
    with pytest.raises(InputError, match="3 events, and the limit is 2"):
        Events.from_arrays([1, 2, 3])
