"""`read_events`: give the columns of a table their roles."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bnphawkes.core.arguments import as_count
from bnphawkes.core.columns import as_names, as_numbers, as_strings, as_text, matches, refuse_first
from bnphawkes.core.delimited import Layout
from bnphawkes.core.errors import InputError, bad_row, shown, suggestion
from bnphawkes.core.events import Events
from bnphawkes.core.tables import read_table
from bnphawkes.core.tick import NODE
from bnphawkes.core.times import Times, TimeStyle, parse_times, times_like
from bnphawkes.core.windows import labelled

Column = str | int


def read_events(
    source: Any,
    time: Column | Iterable[Column] = "time",
    *,
    user: Column | None = None,
    text: Column | Iterable[Column] | None = None,
    sender: Column | None = None,
    receiver: Column | None = None,
    directed: bool = True,
    receiver_sep: str | None = None,
    category: Column | None = None,
    features: Column | Iterable[Column] | None = None,
    sequence: Column | None = None,
    start: Any = None,
    end: Any = None,
    extra: Column | Iterable[Column] | None = None,
    time_unit: str | None = None,
    time_format: str | None = None,
    dayfirst: bool | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    sep: str | None = None,
    skip_rows: int = 0,
    encoding: str = "utf-8",
    sheet: str | None = None,
) -> Events:
    """Read a CSV, TSV, Excel, Parquet or JSON Lines file, or a data frame, with one event for each row.

    Columns are given by name, or by position from 0 in a file with no header. Several `time` columns
    (a date and a clock time) or `text` columns are joined, and `extra` ones are carried along. If the
    time column holds lists, each row is a sequence. `start` and `end` are times, or name columns. A
    `receiver` cell that is a list, or is cut up by `receiver_sep`, gives an event for each recipient.
    A list of arrays is read in tick's layout; its column "node" is the user unless given another role.

    The other options settle what a file leaves open: `time_unit` ("s", "ms", "us", "ns" or "D") reads
    numbers as Unix stamps, `time_format` is a strptime format or "number", `dayfirst` orders 03/04/2021,
    `decimal` is "." or ",", and `sheet` names one of a workbook's several.
    """
    style = TimeStyle(time_unit, time_format, dayfirst, decimal)
    if isinstance(source, list | tuple) and user is None and NODE not in (category, sequence):
        user = NODE
    single = {
        "user": user,
        "sender": sender,
        "receiver": receiver,
        "category": category,
        "sequence": sequence,
    }
    wanted = [key for keys in (time, text, features, extra, *single.values()) for key in _listed(keys)]
    if not _listed(time):
        raise InputError("time must name a column")
    names = frozenset(str(key).strip().casefold() for key in wanted if header or not _is_position(key))
    table = read_table(
        source, Layout(names, header, sep, as_count(skip_rows, "skip_rows", 0), sheet), encoding
    )

    def columns(keys: Any, role: str) -> list[pd.Series]:
        return [_find_column(table, key, role) for key in _listed(keys)]

    # A row that holds a whole sequence has its window, even if it has no events.
    windows, sequence_names = table, None
    if _holds_lists(lists := columns(time, "time")[0]):
        if sequence is None:
            single["sequence"] = sequence = "sequence (row)"
            table = windows = table.assign(**{sequence: np.arange(len(table))})
        sequence_names = pd.unique(as_names(columns(sequence, "sequence")[0], "sequence"))
        table = _one_event_a_row(
            table, lists, [column for key in wanted for column in columns(key, "events")]
        )

    roles = {role: _find_column(table, key, role) for role, key in single.items() if key is not None}
    if text_columns := columns(text, "text"):
        roles["text"] = text_columns[0] if len(text_columns) == 1 else _joined_text(text_columns)
    times = _read_times(table, columns(time, "time"), style)
    numbers = {str(c.name): as_numbers(c, _label(c), decimal) for c in columns(features, "features")}
    recipients = _recipients(roles.get("receiver"), receiver_sep)
    if recipients is not None:
        roles["receiver"] = np.zeros(len(table))
    events = Events.from_arrays(
        times,
        directed=directed,
        features=numbers or None,
        sequence_names=sequence_names,
        start=_read_edge(start, "start", windows, sequence, times, style),
        end=_read_edge(end, "end", windows, sequence, times, style),
        extra={str(column.name): column for column in columns(extra, "extra")} or None,
        **roles,
    )
    if recipients is None:
        return events
    return replace(events.take(recipients.index), receiver=as_names(recipients, "receiver"))


def _joined_text(columns: list[pd.Series]) -> list[str]:
    rows = zip(*(as_text(column, "text") for column in columns), strict=True)
    return [" ".join(filter(None, cells)) for cells in rows]


def _recipients(column: pd.Series | None, separator: str | None) -> pd.Series | None:
    """If cells list several, each name indexed by its row. An empty list leaves one missing name."""
    if separator is not None:
        if column is None or not isinstance(separator, str) or not separator:
            raise InputError("receiver_sep must be the text between the names in a receiver= column")
        return pd.Series(as_text(column, "receiver")).str.split(separator, regex=False).explode()
    if column is not None and column.dtype == object and any(map(pd.api.types.is_list_like, column)):
        return column.reset_index(drop=True).explode()
    return None


def _listed(keys: Any) -> list[Any]:
    if keys is None:
        return []
    return list(keys) if pd.api.types.is_list_like(keys) else [keys]


def _is_position(key: Any) -> bool:
    return isinstance(key, Integral) or (isinstance(key, str) and key.isdecimal())


def _label(column: pd.Series) -> str:
    return f"column {column.name!r}"


def _find_column(table: pd.DataFrame, key: Any, role: str) -> pd.Series:
    if pd.api.types.is_list_like(key):
        raise InputError(f"{role} must name one column, not {shown(key)}")
    names = [str(name).strip() for name in table.columns]
    found = [k for k, name in enumerate(names) if name == str(key).strip()]
    found = found or [k for k, name in enumerate(names) if name.casefold() == str(key).strip().casefold()]
    if len(found) > 1:
        raise InputError(
            f"{len(found)} columns are named {shown(key)}; rename one, or give {role} by position"
        )
    if found:
        return table.iloc[:, found[0]]
    if _is_position(key):
        if not 0 <= int(key) < len(names):
            raise InputError(f"there is no column {key} for {role}: positions run from 0 to {len(names) - 1}")
        return table.iloc[:, int(key)]
    listing = ", ".join(map(shown, names[:20])) + (", ..." if len(names) > 20 else "")
    advice = suggestion(str(key), names)
    if not advice and any(name[:1].isdecimal() for name in names):
        advice = "; if there is no header, give columns by position, such as time=0"
    raise InputError(f"there is no column {shown(key)} for {role} among {listing}{advice}")


def _read_times(table: pd.DataFrame, columns: list[pd.Series], style: TimeStyle) -> Times:
    label = " and ".join(map(_label, columns))
    if len(columns) > 1:
        parts = [as_strings(column) for column in columns]
        for column, part in zip(columns, parts, strict=True):
            refuse_first(
                matches(part, "^$"), _label(column), part.__getitem__, "is missing, and a time is needed"
            )
        joined = pc.binary_join_element_wise(*parts, pa.scalar(" ", parts[0].type))
        return parse_times(pd.Series(pd.arrays.ArrowStringArray(joined)), label, style)
    column = columns[0]
    if isinstance(column.name, Integral) and isinstance(column.dtype, pd.StringDtype) and len(column):
        _check_unnamed(table, column)
    return parse_times(column, label, style)


def _check_unnamed(table: pd.DataFrame, column: pd.Series) -> None:
    """Catch the two ways that giving time by position goes wrong: a header, and a date cut at its space."""
    first = as_strings(column[:1])
    if matches(first, r"^\D+$")[0]:
        raise bad_row(_label(column), 0, first[0], "is not a time; if that row is a header, pass header=True")
    beside = column.name + 1
    if beside in table and matches(first, r"^\d+[-/.]\d+[-/.]\d+$")[0]:
        clock = as_strings(table[beside][:1])
        problem = f"is the time of day of the date before it; pass time=[{column.name}, {beside}]"
        refuse_first(matches(clock, r"^\d\d?:\d\d"), f"column {beside}", clock.__getitem__, problem)


def _holds_lists(column: pd.Series) -> bool:
    return len(column) > 0 and isinstance(column.iloc[0], list | tuple | np.ndarray)


def _one_event_a_row(table: pd.DataFrame, time: pd.Series, used: list[pd.Series]) -> pd.DataFrame:
    """Unroll the lists in the `used` columns, and repeat every other cell for each event of its row."""
    lengths = _lengths(time)
    refuse_first(lengths < 0, _label(time), time.__getitem__, "is not a list of times")
    events = table.iloc[np.repeat(np.arange(len(table)), lengths)].reset_index(drop=True)
    for column in filter(_holds_lists, used):
        problem = "does not have one value for each time"
        refuse_first(_lengths(column) != lengths, _label(column), column.__getitem__, problem)
        events[column.name] = pd.Series([value for cell in column for value in cell], dtype=object)
    return events


def _lengths(column: pd.Series) -> np.ndarray:
    return np.array([len(cell) if pd.api.types.is_list_like(cell) else -1 for cell in column])


def _read_edge(
    edge: Any, role: str, table: pd.DataFrame, sequence: Any, times: Times, style: TimeStyle
) -> Any:
    """A window edge, written like the times or as a date, in the form that `Events.from_arrays` takes."""
    if edge is None:
        return None
    if isinstance(edge := labelled(edge), Mapping):
        return dict(zip(edge, _edge_times(list(edge.values()), role, times, style), strict=True))
    if np.ndim(edge):
        return _edge_times(edge, role, times, style)
    if not isinstance(edge, str) or (edge not in table and any(map(str.isdecimal, edge))):
        return _edge_times([edge], role, times, style)[0]
    column = _find_column(table, edge, role)
    values = pd.Series(times_like(column, _label(column), times, style))
    names = [""] * len(table) if sequence is None else _find_column(table, sequence, "sequence")
    groups = values.groupby(as_names(names, "sequence"))
    problem = f"differs from the {role} that an earlier row gave this sequence"
    refuse_first(
        (values != groups.transform("first")).to_numpy(), _label(column), column.__getitem__, problem
    )
    return groups.first().to_dict()


def _edge_times(values: Any, role: str, times: Times, style: TimeStyle) -> np.ndarray:
    try:
        return times_like(values, role, times, style)
    except InputError:
        if style.format is None:
            raise
        return times_like(values, role, times, TimeStyle(dayfirst=style.dayfirst))
