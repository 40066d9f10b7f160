"""Turning a column of whatever the user had into names, text or numbers."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bnphawkes.core.errors import InputError, bad_row, one_line, shown

MISSING_NUMBERS = ["", "na", "n/a", "#n/a", "nan", "null", "none"]
NUMBER = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
_WHOLE_FLOAT = re.compile(r"(0|-?[1-9]\d*)\.0")
_WITH_DECIMAL = {
    ".": r"^[+-]?([1-9]\d{0,2}([, '\x{a0}\x{202f}]\d{3})+|\d*)(\.\d*)?([eE][+-]?\d+)?$",
    ",": r"^[+-]?([1-9]\d{0,2}([. '\x{a0}\x{202f}]\d{3})+|\d*)(,\d*)?([eE][+-]?\d+)?$",
}


def as_series(values: Any, label: str, dtype: type | None = None) -> pd.Series:
    """One value a row, whatever held them. `dtype` applies to plain Python collections only."""
    if not isinstance(values, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        if hasattr(values, "__array__"):
            values = np.asarray(values)
        if not pd.api.types.is_list_like(values, allow_sets=False) or getattr(values, "ndim", 1) != 1:
            raise InputError(f"{label} must be a one-dimensional list with a value for each event")
    return pd.Series(values, dtype=None if hasattr(values, "dtype") else dtype).reset_index(drop=True)


def as_table(columns: Any, label: str) -> pd.DataFrame:
    """A data frame of whatever pandas takes for one."""
    try:
        return pd.DataFrame(columns)
    except ValueError as error:
        raise InputError(f"{label} is not a table: {one_line(error)}") from None


def name_of(value: Any) -> str:
    """The name of a user, category or sequence: 7, 7.0, "7" and " 7" are all "7", and "007" is not."""
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    name = _text_of(value).strip()
    return name[:-2] if name.endswith(".0") and _WHOLE_FLOAT.fullmatch(name) else name


def coded_names(values: Any, label: str) -> tuple[np.ndarray, np.ndarray]:
    """Codes and a table such that `table[codes]` names each row. Missing names are empty."""
    try:
        codes, distinct = pd.factorize(as_series(values, label, object))
    except (TypeError, pa.ArrowNotImplementedError):
        raise InputError(f"{label} must hold one name or number in each row") from None
    # Missing values have the code -1, which picks the last entry.
    return codes, np.array([*map(name_of, distinct.tolist()), ""], dtype=object)


def as_names(values: Any, label: str, missing: str | None = "") -> np.ndarray:
    """An object array of names, with `missing` where there is none."""
    codes, table = coded_names(values, label)
    table[table == ""] = missing
    return table[codes]


def as_text(values: Any, label: str) -> np.ndarray:
    """An object array of strings, empty where there is no text."""
    column = as_series(values, label, object)
    text = column.to_numpy(object, copy=True)
    text[column.isna().to_numpy()] = ""
    if not isinstance(column.dtype, pd.StringDtype):
        text[:] = [value if type(value) is str and value.isascii() else _text_of(value) for value in text]
    return text


def as_strings(column: pd.Series) -> pa.Array:
    """The column's values as they are written, trimmed, for parsing. Missing ones are empty."""
    strings = pa.array(column.astype("string[pyarrow]"))
    if isinstance(strings, pa.ChunkedArray):
        strings = strings.combine_chunks()
    return pc.utf8_trim_whitespace(strings.fill_null(""))


def matches(strings: pa.Array, pattern: str) -> np.ndarray:
    """Which strings match a regular expression."""
    return pc.match_substring_regex(strings, pattern).to_numpy(zero_copy_only=False)


def refuse_first(wrong: np.ndarray, label: str, value_at: Callable[[int], Any], problem: str) -> None:
    """Raise for the first row that is `wrong`, if there is one."""
    if wrong.any():
        row = int(wrong.argmax())
        raise bad_row(label, row, value_at(row), problem)


def as_numbers(column: pd.Series, label: str, decimal: str | None = None) -> np.ndarray:
    """Float64 values, NaN where missing. `decimal` is the decimal mark, if the column does not settle it."""
    if pd.api.types.is_numeric_dtype(column.dtype):
        return column.to_numpy(np.float64, na_value=np.nan, copy=True)
    written = as_strings(column)
    strings = _with_decimal_points(pc.replace_substring(written, "\N{MINUS SIGN}", "-"), label, decimal)
    missing = pc.is_in(pc.ascii_lower(strings), pa.array(MISSING_NUMBERS)).to_numpy(zero_copy_only=False)
    refuse_first(~missing & ~matches(strings, NUMBER), label, written.__getitem__, "is not a number")
    return np.array(pc.if_else(missing, "nan", strings).cast(pa.float64()))


def as_features(values: Any, names: Any) -> tuple[np.ndarray | None, tuple[str, ...]]:
    """A float64 array [n, ...] and the names of its columns. One number a row becomes [n, 1]."""
    if values is None:
        return None, ()
    if isinstance(values, pd.DataFrame | dict):
        frame = as_table(values, "features")
        names = frame.columns if names is None else names
        values = np.transpose([as_numbers(column, f"feature {shown(key)}") for key, column in frame.items()])
    try:
        array = np.atleast_1d(np.array(np.asarray(values), np.float64, order="C"))
    except (TypeError, ValueError) as error:
        raise InputError(f"features must be numbers, of one shape in every row: {one_line(error)}") from None
    array = array[:, None] if array.ndim == 1 else array
    infinite = np.asarray(np.isinf(array).any(axis=tuple(range(1, array.ndim))))
    refuse_first(infinite, "features", array.__getitem__, "is not finite")
    names = [names] if isinstance(names, str) else names
    width = array.shape[1] if array.ndim == 2 else 0
    names = tuple(f"feature_{k}" for k in range(width)) if names is None else tuple(map(str, names))
    if len(names) != width:
        raise InputError(f"there are {len(names)} feature_names for features of shape {array.shape}")
    return array, names


def _with_decimal_points(strings: pa.Array, label: str, decimal: str | None) -> pa.Array:
    if decimal not in (None, ".", ","):
        raise InputError(f"decimal must be '.' or ',', not {decimal!r}")
    if decimal != "," and not matches(strings, r"[, '\x{a0}\x{202f}]|\..*\.").any():
        return strings
    fits = {mark: matches(strings, pattern) for mark, pattern in _WITH_DECIMAL.items()}
    if decimal is None:
        if (fits["."] == fits[","]).all():
            question = "may have a decimal mark or a thousands separator; pass decimal=',' or decimal='.'"
            refuse_first(fits["."] & matches(strings, "[.,]"), label, strings.__getitem__, question)
        decimal = "," if fits[","].sum() > fits["."].sum() else "."
    problem = f"is not a number with {decimal!r} as its decimal mark"
    refuse_first(~fits[decimal] & matches(strings, r"\d"), label, strings.__getitem__, problem)
    ungrouped = pc.replace_substring_regex(strings, rf"[^\pL\d+\-/#{decimal}]", "")
    return pc.if_else(fits[decimal], pc.replace_substring(ungrouped, decimal, "."), strings)


def _text_of(value: Any) -> str:
    if isinstance(value, str):
        # JSON can hold half an emoji, which no file can store.
        return value if value.isascii() else value.encode(errors="replace").decode()
    if isinstance(value, list | tuple | np.ndarray):
        return " ".join(map(_text_of, value))
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)
