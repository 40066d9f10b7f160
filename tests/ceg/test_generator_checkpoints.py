"""Training that is stopped goes on from its checkpoint to the model that it would have made."""

import errno
import os
from contextlib import nullcontext
from pathlib import Path

import pytest
import torch
from generator_cases import marked_events

import ceg
from ceg.cli import main
from ceg.trainer import Trainer

EVENTS = marked_events(length=6)


class Killed(BaseException):
    """Nothing in the package catches it, so it gets no more chance to tidy up than after kill -9."""


def stop_within_epoch(monkeypatch, number, blow=Killed):
    """Let an epoch do its steps, and then lose it."""
    epoch = Trainer.epoch

    def doomed(trainer, deadline):
        score = epoch(trainer, deadline)
        if len(trainer.model.facts["log"]) + 1 == number:
            raise blow
        return score

    monkeypatch.setattr(Trainer, "epoch", doomed)


def assert_same(first, second):
    torch.testing.assert_close(first.state_dict(), second.state_dict(), rtol=0, atol=0)
    assert first.training_log.drop(columns="seconds").equals(second.training_log.drop(columns="seconds"))


@pytest.mark.parametrize("learner", ["cvae", "kde", "rmtpp"])
def test_resumed_training_is_uninterrupted_training(learner, tmp_path, monkeypatch):
    call = {"epochs": 6, "learning_rate": 0.1, "seed": 3}
    for number in (2, 5):
        with monkeypatch.context() as patch, pytest.raises(Killed):
            stop_within_epoch(patch, number)
            ceg.fit(EVENTS, learner, checkpoint=tmp_path / "run", **call)
    epochs = []
    resumed = ceg.fit(EVENTS, learner, checkpoint=tmp_path / "run", callback=epochs.append, **call)
    assert len(epochs) == 2
    assert_same(resumed, ceg.fit(EVENTS, learner, **call))
    assert_same(resumed, ceg.load(tmp_path / "run"))


def test_a_checkpoint_serves_only_its_own_run(tmp_path):
    call = {"events": EVENTS, "marks": [], "epochs": 1, "checkpoint": tmp_path / "run"}
    first = ceg.fit(**call)
    assert_same(ceg.fit(**call), first)  # With no seed given, the checkpoint's is taken.
    changes = {"events": marked_events(seed=1), "seed": 1, "patience": 2, "hidden": 5}
    for name, value in changes.items():
        with pytest.raises(ceg.InputError, match=f"differs in its {name.replace('hidden', 'model')};"):
            ceg.fit(**call | {name: value})
    assert len(ceg.fit(**call | {"epochs": 2}).training_log) == 2
    first.save(tmp_path / "run")
    with pytest.raises(ceg.InputError, match="not a checkpoint"):
        ceg.fit(**call)


def test_a_full_disk_leaves_the_earlier_checkpoint(tmp_path, monkeypatch, caplog):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def fill_disk(model):
        if len(model.training_log) == 2:
            monkeypatch.setattr(os, "fsync", full)

    model = ceg.fit(EVENTS, marks=[], epochs=3, seed=0, checkpoint=tmp_path / "run", callback=fill_disk)
    assert (len(model.training_log), len(ceg.load(tmp_path / "run").training_log)) == (3, 1)
    assert caplog.text.count("No space left") == 1


def test_the_command_goes_on_after_ctrl_c(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    EVENTS.to_frame().to_csv("events.csv", index=False)
    for stopped in (True, False):
        warned = pytest.warns(RuntimeWarning, match="interrupted") if stopped else nullcontext()
        with monkeypatch.context() as patch, warned, pytest.raises(SystemExit):
            stop_within_epoch(patch, 3 if stopped else 1, KeyboardInterrupt)
            main(["fit", "events.csv", "--out", "out", "--epochs", "4"])
        assert Path("out/checkpoint.ceg").exists() == stopped == ("same command" in capsys.readouterr().out)
    assert_same(ceg.load("out/model.ceg"), ceg.fit(ceg.read_events("events.csv"), epochs=4, seed=0))
