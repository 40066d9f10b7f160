"""Printing results. Nothing that is printed is read as markup or as a control code."""

import sys

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from bnphawkes.core.display import printable, readable

PIPED_WIDTH = 140


def say(*lines: str) -> None:
    for line in lines:
        _console().print(_literal(line), soft_wrap=True)


def show_table(table: pd.DataFrame) -> None:
    """Print the columns. In a narrow terminal, long text is cut and numbers are not."""
    cells = {name: [_literal(readable(value)) for value in column] for name, column in table.items()}
    widths = {
        name: max([*map(len, str(name).split("_")), *(c.cell_len for c in cells[name])]) for name in cells
    }
    long = [name for name in cells if widths[name] > 20 and table[name].dtype.kind not in "iuf"]
    spare = _console().width - sum(widths[name] + 3 for name in cells if name not in long)
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in cells:
        grid.add_column(
            _literal(str(name).replace("_", " ")),
            justify="left" if name in long else "right",
            width=min(widths[name], max(spare // len(long) - 3, 8)) if name in long else widths[name],
        )
    for row in zip(*cells.values(), strict=True):
        grid.add_row(*(Text(cell.plain, no_wrap=True, overflow="ellipsis") for cell in row))
    _console().print(grid)


def _console() -> Console:
    return Console(width=None if sys.stdout.isatty() else PIPED_WIDTH, highlight=False)


def _literal(text: str) -> Text:
    encoding = _console().encoding
    return Text(printable(text).encode(encoding, "replace").decode(encoding))
