import errno
import os

import numpy as np
import pytest

from bnphawkes.core import InputError, saving
from bnphawkes.core.saving import read_archive, write_archive


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "result"
    write_archive(
        path, "posterior", {"n": np.int64(2), "big": 2**100}, {"a/b": np.eye(2), "one": np.array(3)}
    )
    return path


def test_a_round_trip_at_the_exact_path(path):
    meta, arrays = read_archive(path, "posterior")
    assert meta == {"n": 2, "big": 2**100}
    assert arrays["a/b"].tolist() == [[1, 0], [0, 1]] and arrays["one"].shape == ()
    assert list(path.parent.iterdir()) == [path]


def test_a_file_truncated_anywhere_is_refused(path):
    whole = path.read_bytes()
    for length in range(0, len(whole), 7):
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match="truncated"):
            read_archive(path, "posterior")


def test_a_flipped_bit_never_gives_other_values(path):
    whole = path.read_bytes()
    for position in range(len(whole)):
        path.write_bytes(whole[:position] + bytes([whole[position] ^ 64]) + whole[position + 1 :])
        try:
            meta, arrays = read_archive(path, "posterior")
        except InputError:
            continue
        assert (meta["n"], arrays["a/b"].tolist(), arrays["one"]) == (2, [[1, 0], [0, 1]], 3)


def test_missing_foreign_wrong_and_newer_files_are_refused(path, monkeypatch):
    np.savez(path.with_suffix(".npz"), x=np.ones(2))
    with pytest.raises(InputError, match="not a file that bnphawkes saved"):
        read_archive(path.with_suffix(".npz"), "posterior")
    with pytest.raises(InputError, match="No such file"):
        read_archive(path.with_suffix(".gone"), "posterior")
    with pytest.raises(InputError, match="'posterior', not a 'generator'"):
        read_archive(path, "generator")
    monkeypatch.setattr(saving, "VERSION", 0)
    with pytest.raises(InputError, match="newer format version 1"):
        read_archive(path, "posterior")


def test_a_failed_write_leaves_the_earlier_file(path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    whole = path.read_bytes()
    with pytest.raises(ValueError, match="pickle"):
        write_archive(path, "posterior", {}, {"objects": np.array([{}])})
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(InputError, match="No space left"):
        write_archive(path, "posterior", {}, {})
    assert path.read_bytes() == whole and list(path.parent.iterdir()) == [path]


def test_a_private_file_stays_private_and_a_pipe_is_not_replaced(tmp_path):
    private, pipe = tmp_path / "private", tmp_path / "pipe"
    private.touch(0o600)
    write_archive(private, "thing", {}, {})
    assert private.stat().st_mode & 0o777 == 0o600
    os.mkfifo(pipe)
    with pytest.raises(InputError, match="not a file"):
        write_archive(pipe, "thing", {}, {})
    assert pipe.is_fifo()
