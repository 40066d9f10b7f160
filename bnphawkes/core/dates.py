"""Dates written as text. Whatever could be read in two ways is refused with the option that settles it."""

import re
import warnings
from contextlib import suppress
from datetime import timedelta, timezone

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.tseries.api import guess_datetime_format

from bnphawkes.core.columns import matches, refuse_first
from bnphawkes.core.errors import InputError, bad_row, one_line, shown

_YEAR_LAST = r"^(?P<a>\d\d?)[/.-] ?(?P<b>\d\d?)[/.-] ?(?P<year>\d{4}|\d\d),?(?P<clock>$|[ T].*)"
_OFFSET = r"(?i):\d\d(?:[.,]\d+)? ?(?:[ap]m)? ?(?P<offset>Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)(?: \d{4})?$"
_LIKE_ISO = r"^\d{4}(-\d|[/.]\d\d?[/.]\d|\d{4}T)[^Mm]*$"  # An M is that of AM or PM.
_UNREADABLE = "is not a date or a number; for unusual dates pass time_format=, such as '%d %b %Y %H:%M'"
_MOST_LAYOUTS = 20
_LONGEST_DAY = len("31. 12. 2021, ")
_DAY_THEN_CLOCK = re.compile(r"((?:%[YymdbBaA]|[^%])+) (%[HI](?:%[MSfpz]|[^%])*)")
_NO_DAY = np.datetime64("1900-01-01")  # the day that a clock time alone is given


def parse_dates(written: pa.Array, label: str, layout: str | None, dayfirst: bool | None) -> pd.DatetimeIndex:
    """The dates in `written`: naive, in the offset that they all share, or in UTC if offsets differ."""
    zoned = matches(written, _OFFSET)
    if layout is None:
        instants = _in_any_layout(written, label, dayfirst, zoned[0])
    else:
        instants = _in_layout(written, layout)
        refuse_first(np.isnat(instants), label, written.__getitem__, f"does not fit time_format={layout!r}")
    problem = f"cannot be ordered with {shown(written[0])} in row 1, since only one of them has a time zone"
    refuse_first(zoned != zoned[0], label, written.__getitem__, problem)
    dates = pd.DatetimeIndex(instants)
    if not zoned[0]:
        return dates
    offset = pc.struct_field(pc.extract_regex(written, _OFFSET), "offset")
    minutes = {_minutes_east(text) for text in offset.unique().to_pylist()}
    shared = minutes.pop() if len(minutes) == 1 else 0
    return dates.tz_localize("UTC").tz_convert(timezone(timedelta(minutes=shared)))


def _in_any_layout(written: pa.Array, label: str, dayfirst: bool | None, zoned: bool) -> np.ndarray:
    strings = _year_first(written, label, dayfirst)
    iso = pa.timestamp("us", "UTC" if zoned else None)
    with suppress(pa.ArrowInvalid):
        strings[:1].cast(iso)  # Arrow is slow to fail on a whole column.
        return strings.cast(iso).to_numpy()
    # Not all ISO 8601. Take the layouts one at a time, which also finds the row at fault.
    strings = pc.replace_substring_regex(strings, r"(:\d\d),(\d)", r"\1.\2")
    strings = pc.replace_substring_regex(strings, r" ([+-]\d{4}) (\d{4})$", r" \2 \1")  # Twitter's layout
    instants = np.full(len(strings), np.datetime64("NaT", "us"))
    for attempt in range(_MOST_LAYOUTS):
        rows = np.flatnonzero(np.isnat(instants))
        if not len(rows):
            break
        layout = _layout_of(strings[rows[0]].as_py()) if attempt else "ISO8601"
        if not attempt:
            rows = rows[matches(strings, _LIKE_ISO)]
        if layout is None:
            break
        instants[rows] = _in_layout(strings.take(rows), layout)
    refuse_first(np.isnat(instants), label, written.__getitem__, _UNREADABLE)
    return instants


def _in_layout(strings: pa.Array, layout: str) -> np.ndarray:
    """UTC instants, NaT where a string does not fit. Days and clock times repeat, so they are read apart."""
    try:
        if not (halves := _DAY_THEN_CLOCK.fullmatch(layout)):
            return _each_distinct(strings, layout)
        day, clock = halves.groups()
        count, space = len(day.split()), pa.scalar(" ", strings.type)
        words = pc.utf8_split_whitespace(strings, max_splits=count)
        days = pc.binary_join(pc.list_slice(words, 0, count), space)
        clocks = pc.binary_join(pc.list_slice(words, count, count + 1), space)
        return _each_distinct(days, day.strip()) + (_each_distinct(clocks, clock) - _NO_DAY)
    except (ValueError, re.error) as error:
        raise InputError(f"time_format={layout!r} is not a valid format: {one_line(error)}") from None


def _each_distinct(strings: pa.Array, layout: str) -> np.ndarray:
    coded = strings.dictionary_encode()
    dates = pd.to_datetime(
        coded.dictionary.to_pandas(), format=layout, utc=True, errors="coerce", cache=False
    )
    instants = dates.dt.tz_localize(None).to_numpy("M8[us]", copy=True)
    instants[matches(coded.dictionary, r"^(now|today)$")] = "NaT"  # Pandas would read these off the clock.
    return instants[coded.indices.to_numpy()]


def _layout_of(text: str) -> str | None:
    """The layout of a date whose day and month cannot be confused."""
    # Pandas finds a twelve-hour layout only from a morning hour.
    morning = re.sub(r"(?i)\d\d?(:[\d:.]+ ?)[ap]m\b", r"10\1AM", text)
    with warnings.catch_warnings(action="ignore"):
        layout = guess_datetime_format(morning) or ""
    by_name = re.search("%[bB]", layout) and "%d" in layout and "%Y" in layout
    return layout if by_name or re.match("%Y.%m.%d", layout) else None


def _year_first(written: pa.Array, label: str, dayfirst: bool | None) -> pa.Array:
    """Rewrite dates such as 31/12/2021 and 12/31/21 as 2021-12-31, in one order for the whole column."""
    if not matches(written, _YEAR_LAST).any():
        return written
    # Regular expressions are slow, so they see each distinct beginning once.
    beginnings = pc.utf8_slice_codeunits(written, 0, _LONGEST_DAY).dictionary_encode()
    a, b, year, clock = pc.extract_regex(beginnings.dictionary, _YEAR_LAST).flatten()
    if dayfirst is None:
        fields = (field.cast(pa.float64()).take(beginnings.indices) for field in (a, b, year))
        dayfirst = _settle_order(written, label, *fields)
    day, month = (a, b) if dayfirst else (b, a)
    # Two-digit years run from 1969 to 2068, as in POSIX.
    year = pc.replace_substring_regex(year, r"^(69|[7-9]\d)$", r"19\1")
    year = pc.replace_substring_regex(year, r"^(\d\d)$", r"20\1")
    dash, nothing = pa.scalar("-", written.type), pa.scalar("", written.type)
    date = pc.binary_join_element_wise(year, pc.utf8_lpad(month, 2, "0"), pc.utf8_lpad(day, 2, "0"), dash)
    rewritten = pc.coalesce(pc.binary_join_element_wise(date, clock, nothing), beginnings.dictionary)
    rest = pc.utf8_slice_codeunits(written, _LONGEST_DAY)
    return pc.binary_join_element_wise(rewritten.take(beginnings.indices), rest, nothing)


def _settle_order(written: pa.Array, label: str, *fields: pa.Array) -> bool:
    """Whether the day comes first, from the rows that can be read in only one way."""
    a, b, year = (field.to_numpy(zero_copy_only=False) for field in fields)
    day_first, month_first = (a > 12) & (a <= 31) & (b <= 12), (b > 12) & (b <= 31) & (a <= 12)
    if month_first.any():
        other = int(month_first.argmax())
        problem = f"has the day first, but {shown(written[other])} in row {other + 1} has the month first"
        refuse_first(day_first, label, written.__getitem__, problem)
        return False
    row = int(np.isfinite(a).argmax())
    if np.nanmax(year) <= 31 and day_first.any():
        problem = "may start with the day or the year; pass dayfirst=True, or time_format= such as '%y/%m/%d'"
        raise bad_row(label, row, written[row], problem)
    if not day_first.any():
        problem = "may have the day or the month first, and no row settles it; pass dayfirst=True or False"
        refuse_first((a <= 12) & (b <= 12), label, written.__getitem__, problem)
    return True


def _minutes_east(offset: str) -> int:
    if offset[0] not in "+-":
        return 0
    digits = offset[1:].replace(":", "")
    return int(offset[0] + "1") * (60 * int(digits[:2]) + int(digits[2:] or 0))
