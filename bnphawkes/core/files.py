"""Writing a file so that a crash or a full disk leaves the old one whole."""

import os
import secrets
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from bnphawkes.core.errors import InputError, one_line


@contextmanager
def atomic_file(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path`, and its permissions, only once all of it is on disk."""
    target = Path(path).expanduser().resolve()
    draft = target.parent / _draft_name(target, secrets.token_hex(8))
    with _writing(path):
        if target.exists() and not target.is_file():
            raise InputError(f"cannot write {path}: it is a folder, a pipe or a device, and not a file")
        file = draft.open("xb")
        try:
            with file:
                if target.exists():
                    shutil.copymode(target, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def write_bytes(content: bytes, path: str | os.PathLike[str]) -> None:
    with atomic_file(path) as file:
        file.write(content)


def make_way(path: str | os.PathLike[str]) -> None:
    """Check that `path` can be written, and remove the drafts of processes that were killed writing it."""
    target = Path(path).expanduser().resolve()
    with _writing(path):
        tempfile.TemporaryFile(dir=target.parent).close()
        for draft in target.parent.glob(_draft_name(target, "*")):
            draft.unlink(missing_ok=True)


@contextmanager
def _writing(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {path}: {one_line(error)}") from error


def _draft_name(target: Path, token: str) -> str:
    return f".{zlib.crc32(os.fsencode(target.name)):08x}-{token}.partial"
