"""A sheet of a workbook as CSV text, so that titles, headers and values follow the rules of any file."""

import csv
import io
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from bnphawkes.core.errors import InputError, one_line, shown, suggestion


def sheet_as_csv(path: Path, name: str | None) -> str:
    try:
        with CalamineWorkbook.from_path(path) as book:
            rows = _sheet(book, _choose(book, name)).to_python(skip_empty_area=False)
    except CalamineError as error:
        raise InputError(f"it is not a workbook that can be opened: {one_line(error)}") from None
    text = io.StringIO()
    csv.writer(text).writerows(map(_as_typed, row) for row in rows)
    return text.getvalue()


def _sheet(book: CalamineWorkbook, name: str) -> CalamineSheet:
    return book.get_sheet_by_name(name, load_merged_cells=False)


def _choose(book: CalamineWorkbook, name: str | None) -> str:
    names = book.sheet_names
    if name is None:
        names = [each for each in names if _sheet(book, each).height] or names[:1]
        if len(names) > 1:
            raise InputError(f"it has the sheets {', '.join(map(shown, names))}; pass sheet= to choose one")
        return names[0]
    if name not in names:
        listing = ", ".join(map(shown, names))
        raise InputError(f"there is no sheet {shown(name)} among {listing}{suggestion(str(name), names)}")
    return name


def _as_typed(cell: Any) -> Any:
    """A workbook holds whole numbers as floats."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell
