"""Writing results: a folder that is checked before the work starts, and tables that are safe to open."""

import csv
import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from bnphawkes.core.errors import InputError, one_line
from bnphawkes.core.files import atomic_file

# What a spreadsheet would run as a formula. A signed number is harmless, and is often an id.
_FORMULA = r"^(?![-+][0-9.]+\Z)(?=[\t\r]|\s*[-+=@＝＋－＠])"


def output_folder(folder: Path, names: Iterable[str], inputs: Iterable[Path] = ()) -> Path:
    """Make `folder`, and check that files of these names can go in it without replacing an input."""
    folder = folder.expanduser()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        existing = [folder / name for name in names if (folder / name).exists()]
    except FileExistsError:
        raise InputError(f"cannot write to {folder}: it is a file, and --out takes a folder") from None
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {one_line(error)}") from None
    sources = [source.expanduser() for source in inputs]
    for target in existing:
        if target.is_dir():
            raise InputError(f"cannot write {target}: it is a folder")
        if any(map(target.samefile, sources)):
            raise InputError(f"writing {target} would replace the input; choose another --out")
    return folder


def write_csv(table: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write the columns as UTF-8, with an apostrophe before any text that a spreadsheet would run.

    All text is quoted, so that a spreadsheet set to split at semicolons starts no cell inside it.
    """
    safe = table.apply(_as_text).set_axis(_as_text(table.columns.to_series()), axis="columns")
    with atomic_file(path) as file:
        safe.to_csv(file, index=False, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n", errors="replace")


def _as_text(column: pd.Series) -> pd.Series:
    if column.dtype.kind in "biufcmM":
        return column
    return (
        column.astype(object).map(str, na_action="ignore").astype(object).replace(_FORMULA, "'", regex=True)
    )
