"""CSV and its kin: find the separator and the header, then read every cell as text."""

import csv
import io
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from bnphawkes.core.errors import InputError, shown

SEPARATORS = ("\t", ";", "|", ",", " ")  # Those least likely to occur inside a cell come first.
SAMPLE_CHARACTERS = 1 << 20
SAMPLE_ROWS = 200


@dataclass(frozen=True)
class Layout:
    """What the caller knows of a file: the column names to look for (case-folded), and any options given."""

    names: frozenset[str]
    header: bool | None = None
    sep: str | None = None
    skip_rows: int = 0
    sheet: str | None = None


class _Reading(NamedTuple):
    """The top of a file under one separator."""

    merit: tuple[Any, ...]
    sep: str
    first_row: list[str]
    lines_before: int
    event_above: bool = False


def read_delimited(text: str, layout: Layout) -> pd.DataFrame:
    """A frame of strings. Its columns are named by the header, or numbered from 0 if there is none."""
    if layout.sep is not None and (len(layout.sep) != 1 or not layout.sep.isascii()):
        raise InputError(f"sep must be one ASCII character, not {shown(layout.sep)}")
    text = _without_lines(text, layout.skip_rows)
    separators = SEPARATORS if layout.sep is None else (layout.sep,)
    best = max((_try_separator(text, sep, layout.names) for sep in separators), key=lambda one: one.merit)
    if not best.first_row:
        raise InputError("it has no rows")
    if (
        layout.header is None
        and not layout.names
        and best.first_row == [*map(str, range(len(best.first_row)))]
    ):
        raise InputError("its first row may be a header or an event; pass header=True or header=False")
    text, skipped = _without_lines(text, best.lines_before), layout.skip_rows + best.lines_before
    if best.event_above:
        raise InputError(
            f"lines above the header on line {skipped + 1} look like events; "
            f"move them below it, or pass skip_rows={skipped}"
        )
    cells = _read_cells(text, best.sep, len(best.first_row), skipped)
    table = cells.to_pandas(types_mapper=lambda _: pd.StringDtype("pyarrow"))
    table.columns = range(len(best.first_row))
    if len(table.columns) > 1:  # Spreadsheets write a blank row as bare separators.
        table = table[(table != "").any(axis=1)]
    if layout.header or (layout.header is None and layout.names):
        table = table.iloc[1:].set_axis([name.strip() for name in table.iloc[0]], axis=1)
    return table.reset_index(drop=True)


def _without_lines(text: str, count: int) -> str:
    if not count:
        return text
    lines = io.StringIO(text, newline="")
    return text[sum(map(len, islice(lines, count))) :]


def _try_separator(text: str, sep: str, names: frozenset[str]) -> _Reading:
    reader = csv.reader(
        io.StringIO(text[:SAMPLE_CHARACTERS], newline=""), delimiter=sep, skipinitialspace=True
    )
    rows, before = [], 0
    try:
        for cells in islice(reader, SAMPLE_ROWS):
            cells = [cell.strip() for cell in cells if cell or sep != " "]
            if any(cells):
                rows.append((cells, before))
            before = reader.line_num
    except csv.Error:
        pass  # A cell beyond the csv module's size limit ends the sample, not the file.
    if not rows:
        return _Reading((), sep, [], 0)
    width, agreeing = Counter(len(cells) for cells, _ in reversed(rows)).most_common(1)[0]

    def likeness_to_header(row: tuple[list[str], int]) -> tuple[int, bool, bool]:
        cells, _ = row
        is_title = sep == " " and len(cells) != width
        return (
            0 if is_title else len(names.intersection(map(str.casefold, cells))),
            len(cells) == width,
            all(cells[:2]),
        )

    # Lines above a named header are a title. With no names to go by, any line may be an event.
    first = max(rows, key=likeness_to_header) if names else rows[0]
    named, full_width, _ = likeness_to_header(first)
    regular = width > 1 and 2 * agreeing >= len(rows)
    merit = (named, regular and (sep != " " or not names), full_width and width > 1, agreeing)
    used = [k for k, name in enumerate(first[0]) if name.casefold() in names]
    above = [
        [cells[k] for k in used] for cells, line in rows if line < first[1] and len(cells) == len(first[0])
    ]
    event_above = any(all(cells) and any(cell[0].isdecimal() for cell in cells) for cells in above)
    return _Reading(merit, sep, *first, event_above)


def _read_cells(text: str, sep: str, width: int, skipped: int) -> pa.Table:
    """Arrow reads regular files quickly. The csv module reads padded ones, and names the line at fault."""
    data = (text if text.endswith("\n") else text + "\n").encode()
    names = [str(k) for k in range(width)]
    sound = '"' not in text or _quotes_are_sound(data, sep)
    quoted = sound or sep != "\t"  # Plain TSV has no quoting, so its quotes are text.
    padded = sep == " " or text[:SAMPLE_CHARACTERS].partition("\n")[0].count(sep + " ") == width - 1 > 0
    if sound and not padded:
        with suppress(pa.ArrowInvalid):
            return pyarrow.csv.read_csv(
                pa.BufferReader(data),
                pyarrow.csv.ReadOptions(column_names=names, block_size=1 << 24, use_threads=False),
                pyarrow.csv.ParseOptions(delimiter=sep, newlines_in_values=True),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
            )
    cells = list(chain.from_iterable(_checked_rows(text, sep, width, skipped, quoted, padded)))
    return pa.table([pa.array(cells[k::width], pa.large_string()) for k in range(width)], names)


def _quotes_are_sound(data: bytes, sep: str) -> bool:
    """Whether every quote that opens a cell closes it. Arrow lets a stray one swallow the rows below."""
    ends = rf"\x{ord(sep):02x}\r\n"
    cell = rf'"(?:[^"]|"")*"|[^"{ends}][^{ends}]*|'
    return pc.match_substring_regex(pa.scalar(data, pa.large_binary()), rf"^(?:(?:{cell})[{ends}])*$").as_py()


def _checked_rows(
    text: str, sep: str, width: int, skipped: int, quoted: bool, padded: bool
) -> Iterator[list[str]]:
    quoting: Any = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=sep, quoting=quoting, skipinitialspace=padded, strict=True)
    line = skipped + 1
    try:
        for cells in reader:
            if sep == " " and cells and not cells[-1]:  # Left by spaces at the end of the line
                del cells[-1]
            if len(cells) == width:
                yield cells
            elif "".join(cells).strip():
                raise InputError(
                    f"line {line}, {shown(sep.join(cells))}, has {len(cells)} cells where {width} are "
                    f"expected; quote cells that hold {sep!r}, or pass sep= or skip_rows="
                )
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f'line {line} has a stray quote ({error}); in a quoted cell, write " as ""'
        ) from None
