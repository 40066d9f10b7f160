"""The file format of everything that is saved: a zip of one JSON header and `.npy` arrays.

Nothing is pickled, so loading a stranger's file runs no code.
"""

import json
import os
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from bnphawkes.core.errors import InputError, one_line, shown
from bnphawkes.core.files import atomic_file

FORMAT = "bnphawkes"
VERSION = 1
HEADER = "header.json"


def write_archive(
    path: str | os.PathLike[str], kind: str, meta: Mapping[str, Any], arrays: Mapping[str, np.ndarray]
) -> None:
    """Save `meta` (anything JSON holds) and `arrays` at exactly `path`. A failure leaves the old file."""
    header = {"format": FORMAT, "version": VERSION, "kind": kind, "meta": dict(meta), "arrays": list(arrays)}
    with atomic_file(path) as file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as out:
        with out.open(HEADER, "w") as member:
            member.write(json.dumps(header, default=_plain).encode())
        for name, array in arrays.items():
            with out.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(array), allow_pickle=False)


def read_archive(path: str | os.PathLike[str], kind: str) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The `meta` and `arrays` of a file that `write_archive` wrote with the same `kind`."""
    try:
        with zipfile.ZipFile(Path(path).expanduser()) as archive:
            header = json.loads(archive.read(HEADER))
            _check_header(header, path, kind)
            arrays = {}
            for name in header["arrays"]:
                with archive.open(f"{name}.npy") as member:
                    arrays[name] = np.lib.format.read_array(member, allow_pickle=False)
                    member.read()  # The checksum is tested on reaching the end.
            return header["meta"], arrays
    except InputError:
        raise
    except (OSError, MemoryError) as error:
        raise InputError(f"cannot read {path}: {one_line(error)}") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, LookupError, RuntimeError, TypeError, ValueError):
        raise InputError(f"{path} is truncated, damaged or not a file that {FORMAT} saved") from None


def pack_strings(strings: Iterable[str | None], name: str) -> dict[str, np.ndarray]:
    """Strings as archive entries under `name`: their UTF-8 bytes, offsets, and which are None."""
    column = pa.array(strings, pa.large_string())
    _, offsets, data = column.buffers()
    bounds = np.frombuffer(offsets, np.int64, len(column) + 1)
    return {
        f"{name}.bytes": np.frombuffer(data, np.uint8, bounds[-1]),
        f"{name}.offsets": bounds,
        f"{name}.missing": column.is_null().to_numpy(zero_copy_only=False),
    }


def unpack_strings(arrays: Mapping[str, np.ndarray], name: str) -> np.ndarray:
    """The object array of strings that `pack_strings` stored under `name`."""
    offsets = np.ascontiguousarray(arrays[f"{name}.offsets"], np.int64)
    data = pa.py_buffer(arrays[f"{name}.bytes"])
    column = pa.LargeStringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), data)
    column.validate(full=True)  # The offsets come from a file, and Arrow would trust them.
    strings = column.to_numpy(zero_copy_only=False)
    strings[arrays[f"{name}.missing"]] = None
    return strings


def pack_table(table: pd.DataFrame) -> np.ndarray:
    """A data frame as one archive entry: the bytes of a Parquet file."""
    try:
        return np.frombuffer(table.to_parquet(), np.uint8)
    except pa.ArrowException as error:
        raise InputError(f"a column of mixed values cannot be saved: {one_line(error)}") from None


def unpack_table(packed: np.ndarray) -> pd.DataFrame:
    """The data frame that `pack_table` stored."""
    return pd.read_parquet(pa.BufferReader(packed))


def _plain(value: object) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise TypeError(f"a {type(value).__name__} cannot be saved")


def _check_header(header: dict[str, Any], path: str | os.PathLike[str], kind: str) -> None:
    if header["format"] != FORMAT:
        raise InputError(f"{path} is not a file that {FORMAT} saved")
    if header["version"] > VERSION:
        raise InputError(
            f"{path} has the newer format version {header['version']}, and this {FORMAT} reads "
            f"version {VERSION}; upgrade it"
        )
    if header["kind"] != kind:
        raise InputError(f"{path} holds a saved {shown(header['kind'])}, not a {shown(kind)}")
