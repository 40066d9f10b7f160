"""Dates that are read in halves, or by their beginnings, are what `strptime` makes of the whole."""

from datetime import datetime

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bnphawkes as bh

LAYOUTS = ["%m/%d/%Y %I:%M:%S %p", "%d. %m. %Y, %H:%M", "%d %b %Y %H:%M:%S.%f", "%a %B %d %Y %H:%M %z"]
MOMENTS = st.lists(st.datetimes(datetime(1900, 1, 1), datetime(2100, 1, 1)), min_size=1, max_size=5)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(MOMENTS, st.sampled_from(LAYOUTS), st.booleans())
def test_dates_come_back_as_written(moments, layout, told):
    written = [moment.strftime(layout.replace("%z", "-0930")) for moment in moments]
    options = {"time_format": layout} if told else {"dayfirst": layout.startswith("%d")}
    found = bh.read_events({"time": written}, **options).to_frame()["time"]
    expected = pd.Series([datetime.strptime(text, layout) for text in written])
    assert (found - expected).abs().max() <= pd.Timedelta(1, "us")


@pytest.mark.parametrize(
    "text", ["02/30/2021 10:00 AM", "02/20/2021 13:00 PM", "02/20/2021", "02/20/2021 now", "today 10:00 AM"]
)
def test_a_fault_in_either_half_is_refused(text):
    with pytest.raises(bh.InputError, match=f"row 2: '{text}'"):
        bh.read_events({"time": ["02/20/2021 10:00 AM", text]}, time_format="%m/%d/%Y %I:%M %p")
