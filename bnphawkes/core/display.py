"""Users' text, numbers and lengths of time, as people read them in a terminal, a plot or a page."""

import math
import re
from datetime import datetime
from numbers import Integral, Real
from typing import Any

# Control codes, marks that reverse the text around them, and what XML cannot hold.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
UNITS = {"ms": 1 / 86_400_000, "s": 1 / 86_400, "min": 1 / 1440, "h": 1 / 24, "d": 1.0, "y": 365.25}
"""In days."""


def printable(text: object, width: int | None = None) -> str:
    """Text on one line, with nothing in it that a terminal would obey, cut to `width` characters."""
    line = _UNPRINTABLE.sub("\ufffd", " ".join(str(text).split()))
    return line if width is None or len(line) <= width else line[: width - 1].rstrip(" ,") + "…"


def readable(value: Any) -> str:
    """A cell of a table. A number keeps three or four significant digits, and all of its whole part."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, Integral):
        return f"{value:,}"
    if isinstance(value, Real):
        if math.isnan(value):
            return ""
        size = abs(float(value))
        return f"{value:,.0f}" if 1000 <= size < 1e15 else f"{value:.{4 if size >= 10 else 3}g}"
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M}"
    return "" if value is None else printable(value)


def duration(length: float, dated: bool) -> str:
    """A length of time. Between dates it is in days, and is shown in the unit that suits it."""
    if not dated:
        return readable(length)
    unit = max((name for name in UNITS if UNITS[name] <= length * 1.001), key=UNITS.__getitem__, default="ms")
    count = length / UNITS[unit]
    return f"{count:.0f} {unit}" if count >= 10 else f"{count:.2g} {unit}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
