"""From a file or a data frame to a table whose cells are as the user wrote them."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from bnphawkes.core.columns import as_table
from bnphawkes.core.delimited import Layout, read_delimited
from bnphawkes.core.errors import InputError, one_line
from bnphawkes.core.json_lines import read_json
from bnphawkes.core.limits import check_events, check_file
from bnphawkes.core.tick import tick_table

CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
UNSUPPORTED = (".zip", ".xz", ".npy", ".npz", ".pkl")


def read_table(source: Any, layout: Layout, encoding: str) -> pd.DataFrame:
    """The table in `source`. A file's format and compression follow from its suffixes."""
    if not isinstance(source, str | os.PathLike):
        return _as_frame(source)
    path = Path(source).expanduser()
    codec = CODECS.get(path.suffix.lower())
    suffix = Path(path.stem if codec else path.name).suffix.lower()
    if suffix in UNSUPPORTED:
        raise InputError(f"cannot read {source}: save it as CSV, TSV, Parquet or JSON Lines")
    if layout.sheet is not None and suffix not in WORKBOOKS:
        raise InputError(f"cannot read {source}: sheet= is for workbooks")
    try:
        if suffix in (".parquet", ".pq"):
            import pyarrow.parquet

            path.stat()  # Arrow's own message for a missing file is only its name.
            dataset = pyarrow.parquet.ParquetDataset(path)
            check_events(sum(fragment.count_rows() for fragment in dataset.fragments))
            return _as_frame(dataset.read())
        check_file(path.stat().st_size)
        if suffix in WORKBOOKS:
            from bnphawkes.core.workbooks import sheet_as_csv

            text, layout = sheet_as_csv(path, layout.sheet), replace(layout, sep=",")
        else:
            text = _read_bytes(path, codec).decode(encoding).removeprefix("\ufeff")
        if not text or text.isspace():
            raise InputError("it is empty")
        return read_json(text) if suffix in (".jsonl", ".ndjson", ".json") else read_delimited(text, layout)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"cannot read {source}: line {line} is not {encoding} text; "
            "pass encoding=, such as 'cp1252' or 'utf-16'"
        ) from None
    except (InputError, OSError, LookupError, pa.ArrowException) as error:
        reason = error if isinstance(error, InputError) else one_line(error)
        raise InputError(f"cannot read {source}: {reason}") from None


def _read_bytes(path: Path, codec: str | None) -> bytearray:
    content = bytearray()
    with path.open("rb") as file:
        stream = pa.input_stream(file, compression=codec)
        while piece := stream.read(2**24):
            content += piece
            check_file(len(content))
    return content


def _as_frame(source: Any) -> pd.DataFrame:
    if isinstance(source, list | tuple):
        source = tick_table(source)
    elif isinstance(source, dict):
        source = as_table(source, "this dict")
    elif not isinstance(source, pd.DataFrame):
        if not hasattr(source, "__arrow_c_stream__") or isinstance(source, pd.Series):
            raise InputError(
                f"events are read from a path or a data frame, not a {type(source).__name__}; "
                "for arrays use Events.from_arrays"
            )
        # Long ids would lose digits as floats.
        source = pa.table(source).to_pandas(integer_object_nulls=True)
    check_events(len(source))
    levels = [name for name in source.index.names if name is not None and name not in source.columns]
    indexed = {str(name): source.index.get_level_values(name) for name in levels}
    return source.reset_index(drop=True).assign(**indexed)
