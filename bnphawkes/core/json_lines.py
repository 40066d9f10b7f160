"""JSON Lines, or one JSON array of objects, as a table whose cells keep their JSON types."""

import json

import pandas as pd

from bnphawkes.core.errors import InputError, shown


def read_json(text: str) -> pd.DataFrame:
    lines = [text] if text.lstrip().startswith("[") else text.split("\n")
    try:
        # Parsing one array is much faster than parsing each line.
        records = json.loads(f"[{','.join(filter(str.strip, lines))}]")
    except json.JSONDecodeError:
        raise _first_bad_line(lines) from None
    if len(lines) == 1 and isinstance(records[0], list):
        records = records[0] + records[1:]
    if set(map(type, records)) - {dict}:
        row = [type(record) is dict for record in records].index(False)
        raise InputError(f"row {row + 1}, {shown(records[row])}, is not a JSON object")
    return pd.DataFrame(records, dtype=object)


def _first_bad_line(lines: list[str]) -> InputError:
    for before, line in enumerate(lines):
        try:
            json.loads(line.rstrip() or "null")
        except json.JSONDecodeError as error:
            return InputError(f"line {before + error.lineno} is not JSON: {error.msg}")
    return InputError("it is not JSON")
