"""Times as float64: numbers as they are given, dates as days since 1970-01-01 UTC."""

from dataclasses import dataclass
from datetime import timezone
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bnphawkes.core.arguments import as_choice
from bnphawkes.core.columns import MISSING_NUMBERS, as_numbers, as_series, as_strings, matches, refuse_first
from bnphawkes.core.dates import parse_dates
from bnphawkes.core.errors import InputError
from bnphawkes.core.limits import check_events

MICROSECONDS_A_DAY = 86_400_000_000
UNITS_A_DAY = {"D": 1.0, "s": 86_400.0, "ms": 86_400e3, "us": 86_400e6, "ns": 86_400e9}
_DAYS_OF_YEARS_1_TO_9999 = (-719_162, 2_932_896)
_LIKE_A_NUMBER = r"^[+\-\x{2212}]?[\d.,' \x{a0}\x{202f}]+([eE][+-]?\d+)?$"
_LIKE_A_DOTTED_DATE = r"^\d{1,4}\. ?\d\d?\. ?\d"
_LIKE_A_COMPACT_DATE = r"^(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(([01]\d|2[0-3])([0-5]\d){1,2})?$"


class Times(NamedTuple):
    """Parsed times. `zone` is None for numbers and for dates that named no zone."""

    values: np.ndarray
    dated: bool
    zone: str | None = None


@dataclass(frozen=True)
class TimeStyle:
    """How times are written, where the values alone do not settle it. See `read_events`."""

    unit: str | None = None
    format: str | None = None
    dayfirst: bool | None = None
    decimal: str | None = None

    def __post_init__(self) -> None:
        if self.unit is not None:
            as_choice(self.unit, "time_unit", UNITS_A_DAY)


PLAIN = TimeStyle()


def parse_times(values: Any, label: str, style: TimeStyle = PLAIN, zone: str | None = None) -> Times:
    """Read a column of numbers, dates or either as text. Dates that name no zone are taken in `zone`."""
    if isinstance(values, Times):
        return values
    column = as_series(values, label).infer_objects()
    check_events(len(column))
    if not len(column) and column.dtype.kind != "M":
        return Times(np.empty(0), style.unit is not None)
    refuse_first(column.isna().to_numpy(), label, lambda row: "", "is missing, and a time is needed")
    if column.dtype.kind == "M":
        return _from_dates(pd.DatetimeIndex(column), label, zone)
    if column.dtype.kind == "m":
        return Times((pd.TimedeltaIndex(column) / pd.Timedelta(days=1)).to_numpy(), False)
    if column.dtype.kind in "bc":
        raise InputError(f"{label} must hold numbers or dates, not {column.dtype} values")
    if column.dtype.kind not in "iuf" or style.format not in (None, "number"):
        strings = as_strings(column)
        missing = matches(strings, f"(?i)^({'|'.join(MISSING_NUMBERS)}|nat)$")
        refuse_first(missing, label, strings.__getitem__, "is missing, and a time is needed")
        if _written_as_dates(strings, label, style):
            return _from_dates(parse_dates(strings, label, style.format, style.dayfirst), label, zone)
    numbers = as_numbers(column, label, style.decimal)
    refuse_first(~np.isfinite(numbers), label, column.__getitem__, "is not a finite time")
    if style.unit is None:
        return Times(numbers, False)
    days = numbers / UNITS_A_DAY[style.unit]
    first, last = _DAYS_OF_YEARS_1_TO_9999
    problem = f"is no date between the years 1 and 9999 with time_unit={style.unit!r}"
    refuse_first((days < first) | (days > last), label, column.__getitem__, problem)
    return Times(days, True, "UTC")


def times_like(values: Any, label: str, record: Times, style: TimeStyle = PLAIN) -> np.ndarray:
    """Window edges or cuts on the clock of `record`. Plain numbers are in the record's own units."""
    times = parse_times(values, label, style, record.zone)
    if times.dated and not record.dated and len(record.values):
        raise InputError(f"{label} is a date, but the events' times are numbers")
    return times.values


def as_dates(days: np.ndarray, zone: str | None) -> pd.DatetimeIndex:
    """Dates to the microsecond, which is what float64 days hold. NaN and infinities become NaT."""
    known = np.abs(days) < 1e8  # Microseconds overflow soon after.
    whole, part = np.divmod(np.where(known, days, 0.0), 1.0)
    ticks = whole.astype(np.int64) * MICROSECONDS_A_DAY + np.rint(part * MICROSECONDS_A_DAY).astype(np.int64)
    dates = pd.DatetimeIndex(np.where(known, ticks.view("M8[us]"), np.datetime64("NaT", "us")))
    return dates if zone is None else dates.tz_localize("UTC").tz_convert(zone)


def _written_as_dates(strings: Any, label: str, style: TimeStyle) -> bool:
    if style.format is not None:
        return style.format != "number"
    sample = strings[:1000]
    if style.unit is None and matches(sample, _LIKE_A_COMPACT_DATE).all():
        layout = "%Y%m%d%H%M%S"[: len(sample[0].as_py()) - 2]
        problem = f"may be a date or a number; pass time_format={layout!r} or time_format='number'"
        refuse_first(
            np.array([matches(strings, _LIKE_A_COMPACT_DATE).all()]), label, sample.__getitem__, problem
        )
    numbers = matches(sample, _LIKE_A_NUMBER) & ~matches(sample, _LIKE_A_DOTTED_DATE)
    return bool(numbers.sum() <= (~numbers & matches(sample, r"\d")).sum())


def _from_dates(dates: pd.DatetimeIndex, label: str, zone: str | None) -> Times:
    if dates.tz is None and zone is not None:
        dates = dates.tz_localize(zone, ambiguous="NaT", nonexistent="NaT")
        if dates.hasnans:
            raise InputError(f"{label} falls in a clock change in {zone}; give its offset from UTC")
    whole, ticks = np.divmod(dates.as_unit("us").asi8, MICROSECONDS_A_DAY)
    return Times(whole + ticks / MICROSECONDS_A_DAY, True, _zone_name(dates.tz))


def _zone_name(zone: Any) -> str | None:
    if zone is None:
        return None
    if name := getattr(zone, "key", None) or getattr(zone, "zone", None):
        return name
    offset = zone.utcoffset(None)
    return str(timezone(offset)) if offset else "UTC"
