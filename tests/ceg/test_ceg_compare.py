"""`ceg.compare`, its command, and the reproduction's bookkeeping."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from generator_cases import marked_events, scrambled
from scipy.stats import kstest

import bnphawkes as bh
import ceg
from ceg.cli import main
from ceg.reproduction import outputs, study
from ceg.trainer import Trainer

TRUTH = ceg.datasets.SelfExciting(0.3, 2.0, 30.0, 0.7)
EVENTS = TRUTH.simulate(40, seed=0)


def command(*arguments):
    with pytest.raises(SystemExit) as stop:
        main([str(argument) for argument in arguments])
    return stop.value.code


def test_the_table_holds_each_models_own_log_likelihood():
    events = replace(EVENTS.take(EVENTS.sequence != 3), extra=None)
    test, train = events.only_sequences(np.arange(40) < 15), events.only_sequences(np.arange(40) >= 15)
    fitted = ceg.fit(train, "hawkes", seed=0, epochs=3)
    table = ceg.compare(train, {"flat": ceg.baselines.Poisson(), "mine": fitted}, test=test, epochs=1)
    assert table["verdict"].to_dict() == {"mine": "best", "flat": "worse"}
    assert table.loc["mine", "score"] == pytest.approx(fitted.log_likelihood(test))
    assert 0 < table.loc["flat", "standard_error"] < -table.loc["flat", "difference"]


def test_a_change_of_unit_moves_every_score_by_the_jacobian():
    slower = replace(EVENTS, time=60 * EVENTS.time, end=60 * EVENTS.end)
    tables = [ceg.compare(events, ["poisson", "hawkes"], epochs=2) for events in (EVENTS, slower)]
    np.testing.assert_allclose(tables[0]["score"] - tables[1]["score"], np.log(60), atol=1e-3)


def test_models_of_different_marks_are_ranked_by_time():
    events = marked_events()
    mixed, alike = (ceg.compare(events, ["etas", other], epochs=1) for other in ("hawkes", "poisson"))
    assert set(mixed["ranked_by"]) == {"time"} and np.isnan(mixed.loc["hawkes", "mark_score"])
    np.testing.assert_allclose(mixed["score"], mixed["time_score"])
    assert set(alike["ranked_by"]) == {"time and marks"}
    np.testing.assert_allclose(alike["score"], alike["time_score"] + alike["mark_score"])


@pytest.mark.parametrize("events", [TRUTH.simulate(1, horizon=600, seed=0), EVENTS], ids=["one", "many"])
def test_a_hawkes_mixture_enters_on_the_same_terms(events):
    def mixture(train):
        return bh.fit(bh.HawkesMixture(), train, seed=0, chains=1, progress=False)

    table = ceg.compare(events, {"mixture": mixture, "hawkes": "hawkes", "poisson": "poisson"}, epochs=8)
    assert table.index[-1] == "poisson"
    assert table.loc["mixture", "score"] == pytest.approx(table.loc["hawkes", "score"], abs=0.08)
    with pytest.raises(ceg.InputError, match="not fitted to the training events"):
        ceg.compare(events, {"leaky": lambda _: mixture(events)})


def test_a_hawkes_mixture_with_users_is_ranked_by_time_and_user():
    def mixture(train):
        return bh.fit(bh.HawkesMixture(), train, seed=0, chains=1, progress=False)

    # Three users who excite only themselves, so the truth is known.
    three = TRUTH.simulate(3, horizon=500, seed=0)
    events = ceg.Events.from_arrays(three.time, user=three.sequence.astype(str), start=0, end=500)
    table = ceg.compare(events, {"mixture": mixture, "rmtpp": "rmtpp"}, epochs=8)
    assert set(table["ranked_by"]) == {"time and marks"} and set(table["marks"]) == {"user"}
    assert table.loc["mixture", ["time_score", "mark_score"]].isna().all()
    later = three.time >= events.split(0.2)[1].time.min()
    assert table.loc["mixture", "score"] == pytest.approx(TRUTH.score(three).time[later].mean(), abs=0.05)
    with pytest.raises(ceg.InputError, match="'poisson' must score the user"):
        ceg.compare(events, {"poisson": "poisson", "mixture": mixture}, epochs=1)


def test_bad_models_are_refused_before_any_training():
    for models, message in [
        (["cvae", "hawks"], "hawkes"),
        ([], "must list"),
        ({"done": scrambled(ceg.baselines.Hawkes(), EVENTS)}, "already fitted"),
        ({"mixture": bh.HawkesMixture()}, "give a function"),
    ]:
        with pytest.raises(ceg.InputError, match=message):
            ceg.compare(EVENTS, models)


def test_the_command_prints_and_writes_the_table(tmp_path, capsys):
    EVENTS.to_frame().to_csv(file := tmp_path / "events.csv", index=False)
    reading = ["--sequence", "sequence", "--start", 0, "--end", 30]
    assert command("compare", file, "--models", "poisson,hawkes", "--out", tmp_path, *reading) == 0
    assert "worse" in capsys.readouterr().out
    assert pd.read_csv(tmp_path / "comparison.csv")["model"].tolist() == ["hawkes", "poisson"]
    assert command("compare", file, "--models", "etas", *reading) == 1
    assert "--features" in capsys.readouterr().err


def test_the_reproduction_resumes(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(outputs, "QUICK", replace(study.QUICK, sequences=3, epochs=2))
    arguments = ["reproduce", "--quick", "--out", tmp_path, "--only", "table-b2,figure-b2,figure-4"]
    trainers, epoch = set(), Trainer.epoch

    def interrupted(trainer, deadline):
        """Ctrl-C comes in the third model's second epoch."""
        trainers.add(trainer)
        if len(trainers) == 3 and trainer.steps:
            raise KeyboardInterrupt
        return epoch(trainer, deadline)

    with monkeypatch.context() as patch, pytest.warns(RuntimeWarning, match="interrupted"):
        patch.setattr(Trainer, "epoch", interrupted)
        assert command(*arguments) != 0
    capsys.readouterr()
    assert command(*arguments) == 0
    printed = capsys.readouterr().out
    assert printed.count("Fitted") == 1 and "figure-4 is left out without --earthquakes" in printed
    assert pd.read_csv(tmp_path / "quick/table-b2.csv")["model"].tolist() == list(study.ABLATIONS)
    assert (tmp_path / "quick/figure-b2.png").read_bytes().startswith(b"\x89PNG")


def test_the_three_dimensional_truth_rescales_its_own_samples():
    truth = ceg.datasets.RandomGenerator()
    assert kstest(truth.residuals(truth.simulate(5, seed=0)), "expon").pvalue > 1e-4
