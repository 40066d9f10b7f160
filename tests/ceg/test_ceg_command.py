"""The `ceg` command, from a file to a model and back to a file of the same form."""

import inspect
import json
import subprocess
import sys
from contextlib import chdir
from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ceg
from ceg.cli import main
from ceg.cli.app import FitOptions, GenerateOptions
from ceg.schedule import Schedule

COLUMNS = "--time when --sequence shop --category kind --features lon,lat --text note --start 0 --end 50"
GAPS = np.random.default_rng(0).exponential(size=60)


def status_of(line, *more):
    with pytest.raises(SystemExit) as stop:
        main([*line.split(), *more])
    return stop.value.code


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """It holds sales.csv, and a model of it in the folder fitted."""
    rng, path = np.random.default_rng(0), tmp_path_factory.mktemp("command")
    sales = {
        "when": rng.uniform(0, 50, 120),
        "shop": rng.choice(["north", "south", "east"], 120),
        "kind": rng.choice(["=1+1", "tea"], 120),
        "note": rng.choice(["paid cash", "card"], 120),
        "lon": rng.uniform(-123, -122, 120),
        "lat": rng.uniform(37, 38, 120),
    }
    pd.DataFrame(sales).to_csv(path / "sales.csv", index=False, sep=";")
    with chdir(path):
        assert status_of(f"fit sales.csv --out fitted --epochs 2 {COLUMNS}") == 0
    return path


@pytest.fixture
def command(folder, capsys, monkeypatch):
    monkeypatch.chdir(folder)
    capsys.readouterr()
    return lambda line, *more: (status_of(line, *more), *capsys.readouterr())


def test_generated_events_are_the_apis_in_the_inputs_columns(command):
    assert command("generate fitted --out new.csv --n-sequences 4 --horizon 20 --seed 3")[0] == 0
    table, expected = pd.read_csv("new.csv"), ceg.load("fitted/model.ceg").generate(4, horizon=20, seed=3)
    assert set(table) == {"when", "shop", "kind", "note", "lon", "lat"}
    assert np.allclose(table[["when", "lon", "lat"]], np.column_stack([expected.time, expected.features]))
    assert set(table["kind"]) == {"'=1+1", "tea"}


def test_a_history_is_continued_under_its_own_names(command):
    command("generate fitted --out more.parquet --history sales.csv --n-events 2")
    table = pd.read_parquet("more.parquet")
    assert sorted(table["shop"]) == ["east", "east", "north", "north", "south", "south"]
    assert (table["when"] > 50).all()


def test_evaluate_reads_as_fit_did_and_prints_the_apis_score(command):
    roles = {"sequence": "shop", "category": "kind", "features": ["lon", "lat"], "text": "note"}
    events, model = (
        ceg.read_events("sales.csv", "when", start=0, end=50, **roles),
        ceg.load("fitted/model.ceg"),
    )
    assert f"{model.log_likelihood(events):.4f}" in command("evaluate fitted sales.csv")[1]
    table = pd.read_csv("sales.csv", sep=";")
    table.rename(columns=str.upper).to_csv("loud.csv", index=False)
    assert command("evaluate fitted loud.csv") == command("evaluate fitted sales.csv")
    for name, part in table.groupby(table["when"] > 30):
        part.to_csv(f"late-{name}.csv", index=False)
    early = ceg.read_events("late-False.csv", "when", start=0, **roles)
    expected = model.log_likelihood(ceg.read_events("late-True.csv", "when", end=50, **roles), history=early)
    assert f"{expected:.4f}" in command("evaluate fitted late-True.csv --history late-False.csv")[1]


def test_unix_stamps_come_back_as_stamps(command):
    pd.DataFrame({"stamp": 1.7e12 + 6e4 * GAPS.cumsum()}).to_csv("stamps.csv", index=False)
    command("fit stamps.csv --time stamp --time-unit ms --out stamps --epochs 1 --learner kde")
    command("generate stamps --out new.csv --n-events 50 --start 1800000000000")
    waits = np.diff(pd.read_csv("new.csv")["stamp"], prepend=1.8e12)
    assert waits.min() >= 0 and 2e4 < waits.mean() < 2e5


def test_a_date_and_a_clock_time_come_back_in_their_columns_and_format(command):
    times = pd.Timestamp("2024-02-01") + pd.to_timedelta(GAPS.cumsum(), "h")
    pd.DataFrame({"day": times.strftime("%d/%m/%Y"), "clock": times.strftime("%H:%M")}).to_csv("log.csv")
    command("fit log.csv --time day --time clock --out log --epochs 1 --time-format", "%d/%m/%Y %H:%M")
    command("generate log --out new.csv --history log.csv --n-events 5")
    table = pd.read_csv("new.csv")
    later = pd.to_datetime(table["day"] + table["clock"], format="%d/%m/%Y%H:%M") - times[-1]
    assert later.between(pd.Timedelta(minutes=-1), pd.Timedelta(days=5)).all()


def test_easytpp_files_need_no_options_and_are_written_back(command):
    rows = [
        {"time_since_start": [0.0, *gaps.cumsum()], "type_event": [0, 2, 2, 0, 2, 0]}
        for gaps in GAPS.reshape(12, 5)
    ]
    Path("train.json").write_text(json.dumps(rows))
    command("fit train.json --out easy --epochs 1")
    command("generate easy --out new.jsonl --n-sequences 3 --n-events 4")
    written = [json.loads(line) for line in Path("new.jsonl").read_text().splitlines()]
    assert [(row["dim_process"], row["seq_idx"], row["seq_len"]) for row in written] == [
        (3, k, 4) for k in range(3)
    ]
    for row in written:
        assert np.allclose(np.cumsum(row["time_since_last_event"]), row["time_since_start"])
        assert set(row["type_event"]) <= {0, 2}
    assert "9 events" in command("evaluate easy new.jsonl --protocol easytpp")[1]


def test_a_checkpoint_goes_on_and_knows_its_columns(command):
    line = "fit sales.csv --time when --out resumed --checkpoint kept.ceg --epochs"
    assert [command(line, epochs)[0] for epochs in "122"] == [0, 0, 0]
    assert list(pd.read_csv("resumed/training.csv")["epoch"]) == [1, 2]
    for model in ("kept.ceg", "resumed"):
        assert command(f"generate {model} --out new.csv --n-events 1")[0] == 0
        assert list(pd.read_csv("new.csv")) == ["when"]


def test_a_model_from_python_reads_and_writes_the_roles_own_names(command):
    events = ceg.Events.from_arrays(GAPS.cumsum(), category=["a", "b"] * 30)
    ceg.fit(events, seed=0, epochs=1).save("python.ceg")
    command("generate python.ceg --out new.csv --n-events 5")
    assert list(pd.read_csv("new.csv")) == ["time", "category"]
    assert "4 events" in command("evaluate python.ceg new.csv")[1]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit absent.csv --out x", "cannot read absent.csv"),
        ("fit sales.csv --out x --time wen", "did you mean 'when'"),
        ("fit sales.csv --out x --time when --learner kd", "did you mean 'kde'"),
        ("fit sales.csv --out x --time when --learner kde --latent 2", "no setting 'latent'"),
        ("fit sales.csv --out x --time when --epochs 0", "epochs must be"),
        ("fit sales.csv --out sales.csv --time when", "it is a file"),
        ("generate sales.csv --out new.csv", "sales.csv"),
        ("generate fitted --out new.xlsx", "--out must end in"),
        ("generate fitted --out new.csv --horizon -1", "horizon"),
        ("generate fitted --out new.csv --end 9", "--horizon"),
        ("generate fitted --out new.csv --start soon", "soon"),
        ("generate fitted --out new.csv --start 2024-01-01", "must be a number"),
        ("generate fitted --out sales.csv --history sales.csv", "would replace the input"),
        ("evaluate fitted sales.csv --protocol easy", "protocol must be"),
        ("evaluate fitted sales.csv --device nowhere", "cannot be used"),
        ("evaluate fitted", "FILE"),
    ],
)
def test_bad_input_gets_one_line(command, line, message):
    status, printed, error = command(line)
    assert status in (1, 2) and not printed
    assert error.startswith("ceg: error: ") and error.count("\n") == 1
    assert message in error


def test_options_carry_the_apis_names():
    def names(*functions):
        return {name for function in functions for name in inspect.signature(function).parameters}

    assert {f.name for f in fields(FitOptions)} <= names(
        ceg.fit, Schedule, ceg.CVAE.__init__, ceg.KDE.__init__
    )
    assert {f.name for f in fields(GenerateOptions)} <= names(ceg.EventModel.generate)


def test_help_imports_nothing_heavy():
    arguments = [
        sys.executable,
        "-X",
        "importtime",
        "-c",
        "from ceg.cli import main; main(['fit', '--help'])",
    ]
    result = subprocess.run(arguments, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"torch", "numpy", "pandas"}


def test_the_demo_learns_its_process(command):
    from ceg.cli.demo import FILES, TRUTH

    assert command("demo --out demo")[0] == 0
    assert {path.name for path in Path("demo").iterdir()} == set(FILES)
    test = ceg.read_events("demo/test.csv", sequence="sequence", start=0, end=TRUTH.horizon)
    assert ceg.load("demo/model.ceg").log_likelihood(test) == pytest.approx(
        TRUTH.log_likelihood(test), abs=0.02
    )
