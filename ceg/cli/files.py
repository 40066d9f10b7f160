"""Files in the user's own form: a model remembers how its training file was read, and writes alike."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bnphawkes.core import Events, InputError
from bnphawkes.core.delimited import Layout
from bnphawkes.core.errors import shown
from bnphawkes.core.exporting import write_csv
from bnphawkes.core.files import write_bytes
from bnphawkes.core.read_options import ReadOptions
from bnphawkes.core.tables import read_table
from bnphawkes.core.times import UNITS_A_DAY, TimeStyle, as_dates, parse_times

EASYTPP_TIME, EASYTPP_TYPE = "time_since_start", "type_event"
JSON_SUFFIXES = {".json", ".jsonl", ".ndjson"}
WRITTEN_SUFFIXES = (".csv", ".parquet", *sorted(JSON_SUFFIXES))


def with_easytpp_columns(reading: ReadOptions, file: Path) -> ReadOptions:
    """EasyTPP's files need no options."""
    if reading.time is not None or JSON_SUFFIXES.isdisjoint(map(str.lower, file.suffixes)):
        return reading
    columns = read_table(file, Layout(frozenset()), reading.encoding).columns
    if EASYTPP_TIME not in columns:
        return reading
    category = reading.category or (EASYTPP_TYPE if EASYTPP_TYPE in columns else None)
    return replace(reading, time=[EASYTPP_TIME], category=category)


def to_remember(reading: ReadOptions) -> dict[str, Any]:
    """The window of a lone sequence says nothing about another file's, so it is left out."""
    lone = reading.sequence is None and reading.time != [EASYTPP_TIME]
    return _given(replace(replace(reading, start=None, end=None) if lone else reading, extra=None))


def recalled(facts: dict[str, Any], reading: ReadOptions) -> ReadOptions:
    """A model's way of reading, under the options given now. One from Python reads `to_frame`'s columns."""
    usual: dict[str, Any] = {"sequence": "sequence"} if facts["named"] else {}
    for mark in facts["marks"]:
        if mark.role in ("user", "category"):
            usual[mark.role] = mark.role
        elif mark.role == "text" or (mark.role == "features" and mark.facts.get("names")):
            usual[mark.role] = ["text"] if mark.role == "text" else mark.facts["names"]
        else:
            raise InputError(
                f"a table cannot hold this model's {type(mark).__name__} mark; use it from Python"
            )
    return ReadOptions(**facts.get("reading", usual) | _given(reading))


def read_for(facts: dict[str, Any], reading: ReadOptions, file: Path) -> Events:
    """Headers match in any case, so features take the spelling that the model knows."""
    events = reading.read(file)
    known = {
        n.casefold(): n for mark in facts["marks"] if mark.role == "features" for n in mark.facts["names"]
    }
    return replace(events, feature_names=tuple(known.get(n.casefold(), n) for n in events.feature_names))


def as_time(text: str, reading: ReadOptions, facts: dict[str, Any]) -> Any:
    """`--start`, which is written like the training file's times."""
    style = TimeStyle(reading.time_unit, reading.time_format, reading.dayfirst, reading.decimal)
    times = parse_times([text], "start", style, facts["zone"])
    if times.dated != facts["dated"]:
        kind = "a date" if facts["dated"] else "a number"
        raise InputError(f"--start must be {kind}, as the training times were, not {shown(text)}")
    return (as_dates(times.values, facts["zone"]) if times.dated else times.values)[0]


def write_events(events: Events, reading: ReadOptions, path: Path, types: list[str]) -> None:
    """`types` are all the categories that the model knows."""
    if path.suffix.lower() in JSON_SUFFIXES:
        easytpp = reading.time == [EASYTPP_TIME]
        table = _as_easytpp(events, reading, types) if easytpp else _as_table(events, reading)
        lines = path.suffix.lower() != ".json"
        text = table.to_json(
            orient="records", lines=lines, date_format="iso", date_unit="us", double_precision=15
        )
        write_bytes(text.encode(), path)
    elif path.suffix.lower() == ".parquet":
        write_bytes(_as_table(events, reading).to_parquet(), path)
    else:
        write_csv(_as_table(events, reading), path)


def _given(reading: ReadOptions) -> dict[str, Any]:
    return {name: value for name, value in asdict(reading).items() if value != getattr(ReadOptions, name)}


def _as_table(events: Events, reading: ReadOptions) -> pd.DataFrame:
    columns = _time_columns(events, reading)
    if events.sequence_names != ("",):
        columns[reading.sequence or "sequence"] = np.array(events.sequence_names, object)[events.sequence]
    for role in ("user", "category"):
        if role in events.roles:
            columns[getattr(reading, role)] = getattr(events, role)
    if events.text is not None and reading.text:
        columns |= dict.fromkeys(reading.text, "") | {reading.text[0]: events.text}
    if events.features is not None:
        columns |= zip(events.feature_names, events.features.T, strict=True)
    for name, edge in ((reading.start, events.start), (reading.end, events.end)):
        if name and not any(map(str.isdecimal, name)):  # It named a column, not a time.
            columns[name] = _as_written(events, edge[events.sequence], reading)
    return pd.DataFrame(columns)


def _time_columns(events: Events, reading: ReadOptions) -> dict[str, Any]:
    """Times that were joined from several columns, such as a date and a clock time, are cut apart again."""
    names, written = reading.time or ["time"], _as_written(events, events.time, reading)
    if len(names) == 1:
        return {names[0]: written}
    parts = pd.Series(written).astype(str).str.split(" ", n=len(names) - 1)
    return {name: parts.str.get(index) for index, name in enumerate(names)}


def _as_written(events: Events, times: np.ndarray, reading: ReadOptions) -> Any:
    if not events.dated:
        return times
    if reading.time_unit is not None:
        return times * UNITS_A_DAY[reading.time_unit]
    dates = events.as_times(times)
    return dates if reading.time_format is None else dates.strftime(reading.time_format)


def _as_easytpp(events: Events, reading: ReadOptions, types: list[str]) -> pd.DataFrame:
    """A row for each sequence, with lists in its cells."""
    table = _as_table(events, reading).drop(columns=reading.sequence or "sequence", errors="ignore")
    before = table[EASYTPP_TIME].groupby(events.sequence).shift()
    table["time_since_last_event"] = events.time - before.fillna(pd.Series(events.start[events.sequence]))
    n_types = len(types)
    if EASYTPP_TYPE in table and all(map(str.isdecimal, types)):
        table[EASYTPP_TYPE], n_types = table[EASYTPP_TYPE].astype(int), 1 + max(map(int, types))
    owns = (table[events.sequence == code] for code in range(len(events.start)))
    return pd.DataFrame(
        {"dim_process": n_types, "seq_idx": code, "seq_len": len(own)} | own.to_dict("list")
        for code, own in enumerate(owns)
    )
