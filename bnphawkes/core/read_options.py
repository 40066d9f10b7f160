"""`read_events` on the command line. A command takes these as arguments under `commands.grouped`."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from bnphawkes.core.events import Events

File = Annotated[
    Path, typer.Argument(metavar="FILE", help="A CSV, TSV, Excel, Parquet or JSON Lines file of events.")
]


def column(description: str, metavar: str = "COL") -> Any:
    return typer.Option(help=description, metavar=metavar, rich_help_panel="Columns", show_default=False)


def _layout(description: str, metavar: str | None = None) -> Any:
    panel = "What the file leaves open"
    return typer.Option(help=description, metavar=metavar, rich_help_panel=panel, show_default=False)


@dataclass(frozen=True)
class ReadOptions:
    """The options that any model's command has. A subclass adds columns, such as `sender`."""

    time: Annotated[list[str] | None, column("Numbers or dates (default: time). Repeat to join.")] = None
    user: Annotated[str | None, column("Who acted.")] = None
    text: Annotated[list[str] | None, column("Text. Repeat to join.")] = None
    category: Annotated[str | None, column("A name for the kind of event.")] = None
    features: Annotated[list[str] | None, column("Numbers, such as a place.", "COL,COL")] = None
    sequence: Annotated[str | None, column("The independent record that a row belongs to.")] = None
    start: Annotated[str | None, column("When recording began: a time or a column.", "TIME")] = None
    end: Annotated[str | None, column("When recording ended: a time or a column.", "TIME")] = None
    extra: Annotated[list[str] | None, column("Copied to the results, and not modelled.", "COL,COL")] = None
    time_unit: Annotated[str | None, _layout("Read Unix stamps in s, ms, us, ns or D.", "UNIT")] = None
    time_format: Annotated[str | None, _layout("A strptime format, or 'number'.", "FORMAT")] = None
    dayfirst: Annotated[bool | None, _layout("Whether 03/04/2021 is in April.")] = None
    decimal: Annotated[str | None, _layout("The decimal mark: '.' or ','.", "CHAR")] = None
    header: Annotated[bool | None, _layout("Whether the first row names the columns.")] = None
    sep: Annotated[str | None, _layout(r"The separator; '\t' is a tab.", "CHAR")] = None
    skip_rows: Annotated[int, _layout("Lines to skip above the table.", "N")] = 0
    encoding: Annotated[str, _layout("Such as cp1252 (default: utf-8).", "NAME")] = "utf-8"
    sheet: Annotated[str | None, _layout("Of a workbook that has several.", "NAME")] = None

    def read(self, file: Path) -> "Events":
        from bnphawkes.core.reading import read_events

        given = {name: value for name, value in asdict(self).items() if value is not None}
        for name in given.keys() & {"features", "extra"}:
            given[name] = ",".join(given[name]).split(",")
        if self.sep == r"\t":
            given["sep"] = "\t"
        return read_events(file, **given)
