"""A fit that is stopped, killed or starved of disk goes on to the result that it would have had."""

import errno
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from results import assert_same, contacts, posts

import bnphawkes as bh
from bnphawkes import checkpoints
from bnphawkes.cli import main
from bnphawkes.core.saving import read_archive, write_archive
from bnphawkes.inference import legs

POSTS, CONTACTS = posts(), contacts()
CASES = {
    "crp": (bh.HawkesMixture(), POSTS),
    "nested franchise": (bh.HawkesMixture(bh.priors.NestedCRF()), POSTS),
    "nodes": (bh.InteractionHawkes(), CONTACTS),
    "mixed membership": (bh.InteractionHawkes(membership="event"), CONTACTS),
}


@pytest.fixture(autouse=True)
def short_legs(monkeypatch):
    monkeypatch.setattr(legs, "LEAST_EVENTS", 1500)
    monkeypatch.setattr(checkpoints, "REST", 0)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.bnph"


def after_each_leg(monkeypatch, action):
    """Returns the list of the legs that are run from now on."""
    keep, seen = checkpoints.Checkpoint.keep, []

    def watched(self, chain, run, done):
        keep(self, chain, run, done)
        seen.append((chain, done))
        action()

    monkeypatch.setattr(checkpoints.Checkpoint, "keep", watched)
    return seen


def interrupt():
    raise KeyboardInterrupt


@pytest.mark.parametrize("name", CASES)
def test_a_fit_stopped_after_every_leg_is_the_uninterrupted_one(name, path, monkeypatch):
    seen, post = after_each_leg(monkeypatch, interrupt), None
    while post is None:
        try:
            post = bh.fit(*CASES[name], draws=24, workers=1, checkpoint=path)
        except KeyboardInterrupt:
            continue
    assert len(set(seen)) == len(seen) >= 6
    assert_same(post, bh.fit(*CASES[name], draws=24))


@given(st.lists(st.tuples(st.integers(1, 900), st.integers(0, 9)), min_size=1, max_size=40))
@settings(derandomize=True, deadline=None, max_examples=50)
def test_legs_hold_every_step_and_are_worth_a_rebuild(pairs):
    steps = [legs.Step(*pair) for pair in sorted(pairs)]
    *whole, last = legs.cut(steps)
    assert [step for leg in [*whole, last] for step in leg] == steps
    assert all(legs.swept(leg) >= max(legs.LEAST_EVENTS, legs.LEAST_ROUNDS * leg[-1].stop) for leg in whole)


def test_any_number_of_workers_gives_the_same_result(path):
    one = bh.fit(*CASES["crp"], chains=3, draws=3, workers=1)
    assert_same(bh.fit(*CASES["crp"], chains=3, draws=3, workers=3, checkpoint=path), one)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"events": POSTS.take(np.arange(1, len(POSTS)))}, "events"),
        ({"seed": 1}, "seed"),
        ({"draws": 3}, "draws"),
        ({"model": bh.HawkesMixture(bh.priors.CRP(2.0))}, "model"),
        ({"model": bh.HawkesMixture(excitation="shared")}, "model"),
    ],
)
def test_another_runs_checkpoint_is_refused_and_left_alone(change, named, path):
    call = {"model": bh.HawkesMixture(), "events": POSTS, "draws": 2, "moves": False, "checkpoint": path}
    bh.fit(**call)
    before = path.read_bytes()
    with pytest.raises(bh.InputError, match=f"differs in its {named};"):
        bh.fit(**call | change)
    assert path.read_bytes() == before


def test_a_damaged_foreign_or_unwritable_checkpoint_is_refused(path):
    def refused(message, checkpoint=path):
        with pytest.raises(bh.InputError, match=message):
            bh.fit(*CASES["crp"], draws=1, moves=False, checkpoint=checkpoint)

    post = bh.fit(*CASES["crp"], draws=1, moves=False, checkpoint=path)
    meta, arrays = read_archive(path, checkpoints.KIND)
    arrays["places.0.0.state.history.cause"][3] = 100
    write_archive(path, checkpoints.KIND, meta, arrays)
    refused("damaged")
    path.write_bytes(path.read_bytes()[:-9])
    refused("truncated")
    post.save(path)
    refused("holds a saved 'posterior'")
    refused("cannot write", path.parent / "missing" / "run.bnph")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"workers": 0}, "workers must"),
        ({"checkpoint": True}, "must be a path"),
        ({"checkpoint": "run", "seed": None}, "needs a seed"),
        ({"checkpoint": "run", "backend": "pyro"}, "no scheduler or checkpoint"),
    ],
)
def test_bad_settings_are_refused_by_name(options, message):
    with pytest.raises(bh.InputError, match=message):
        bh.fit(*CASES["crp"], **options)


def test_a_full_disk_leaves_the_earlier_checkpoint_and_the_fit_goes_on(path, monkeypatch, caplog):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        after_each_leg(patch, lambda: patch.setattr(os, "fsync", full))
        post = bh.fit(*CASES["crp"], draws=2, workers=1, checkpoint=path)
    assert caplog.text.count("No space left") == 1
    assert list(path.parent.iterdir()) == [path]
    seen = after_each_leg(monkeypatch, lambda: None)
    assert_same(bh.fit(*CASES["crp"], draws=2, workers=1, checkpoint=path), post)
    assert seen[0] == (0, 2)


def test_ctrl_c_stops_every_thread_and_keeps_what_is_done(path, monkeypatch):
    main_thread, once = threading.main_thread().ident, threading.Lock()
    seen = after_each_leg(
        monkeypatch, lambda: once.acquire(False) and signal.pthread_kill(main_thread, signal.SIGINT)
    )
    before = set(threading.enumerate())
    with pytest.raises(KeyboardInterrupt):
        bh.fit(*CASES["crp"], draws=100_000, workers=2, checkpoint=path)
    for thread in set(threading.enumerate()) - before:
        thread.join()
    assert 0 < len(seen) < 1000
    assert "places" in read_archive(path, checkpoints.KIND)[0]


def test_a_comparison_keeps_a_checkpoint_for_each_model(path, monkeypatch):
    models = {"crp": bh.HawkesMixture(), "vanishing": bh.HawkesMixture(bh.priors.Vanishing())}
    first = bh.compare(models, POSTS, draws=2, checkpoint=path)
    seen = after_each_leg(monkeypatch, lambda: None)
    assert bh.compare(models, POSTS, draws=2, checkpoint=path)["score"].equals(first["score"])
    assert not seen
    assert sorted(file.name for file in path.parent.iterdir()) == ["run-1.bnph", "run-2.bnph"]


COMMAND = """
import sys
from bnphawkes import checkpoints, cli
from bnphawkes.inference import legs
legs.LEAST_EVENTS, checkpoints.REST = 1500, 0
cli.main(sys.argv[1:])
"""


def test_the_command_survives_kill_9_and_ctrl_c(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    POSTS.to_frame().to_csv("posts.csv", index=False)
    line = ["fit", "posts.csv", "--user", "user", "--text", "text", "--draws", "100", "--out", "out"]
    checkpoint, rng = Path("out/checkpoint.bnph"), np.random.default_rng(0)

    def written():
        return checkpoint.stat().st_mtime_ns if checkpoint.exists() else None

    for blow, status in [(signal.SIGKILL, -9), (signal.SIGKILL, -9), (signal.SIGINT, 130)]:
        before = written()
        with subprocess.Popen(
            [sys.executable, "-c", COMMAND, *line], stderr=subprocess.PIPE, text=True
        ) as process:
            while written() == before and process.poll() is None:
                time.sleep(0.002)
            time.sleep(rng.uniform(0, 0.02))
            process.send_signal(blow)
            said = process.communicate()[1]
        assert process.returncode == status, said
    assert "same command" in said
    monkeypatch.setattr(checkpoints, "REST", 10)
    with pytest.raises(SystemExit, match="0"):
        main(line)
    assert not [file for file in Path("out").iterdir() if file == checkpoint or file.suffix == ".partial"]
    events = bh.read_events("posts.csv", user="user", text="text")
    assert_same(bh.load("out/posterior.bnph"), bh.fit(bh.HawkesMixture(), events, draws=100))
