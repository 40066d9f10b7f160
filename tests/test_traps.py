"""What users of such tools trip on, through both commands. The API's side is beside each feature's tests."""

import gzip
import random
import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from results import assert_same, posts

import bnphawkes as bh
import bnphawkes.cli.communities  # Imported here, or it would keep the stand-in for `render`.
import ceg
import ceg.cli

POSTS = posts(60).to_frame().round(3)
FIT = {
    "bnphawkes": "fit in.csv --user user --text text --draws 3 --chains 1 --out",
    "ceg": "fit in.csv --category user --epochs 1 --hidden 4 --out",
}
both = pytest.mark.parametrize("program", FIT)


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Runs a command on a table, without the pictures and reports, which are slow and tested elsewhere."""
    monkeypatch.chdir(tmp_path)
    for owner, name in [(bh.Posterior, "plot_timeline"), (bh.plots, "vanishing"), (ceg.plots, "training")]:
        monkeypatch.setattr(owner, name, lambda _: [None])
    for name in ("bnphawkes.cli.results.render", "bnphawkes.core.figures.render"):
        monkeypatch.setattr(name, lambda *_: b"")
    for name in ("write_report", "write_comparison"):
        monkeypatch.setattr(f"bnphawkes.report.{name}", lambda *_: SimpleNamespace(warnings=[]))

    def run(program, line, table=None, status=0):
        if table is not None:
            Path("in.csv").write_text(table if isinstance(table, str) else table.to_csv(index=False), "utf-8")
        with pytest.raises(SystemExit) as stop:
            {"bnphawkes": bnphawkes.cli.main, "ceg": ceg.cli.main}[program](line.split())
        printed, complaint = capsys.readouterr()
        assert stop.value.code == status, complaint
        return complaint if status else printed

    return run


@pytest.fixture
def fit(run):
    """Each row's pattern and chance of being exogenous, or the generator's validation score."""

    def fit(program, table, options="", columns=("user", "text"), file="in.csv"):
        line = FIT[program].replace("in.csv", file).replace(" user", f" {columns[0]}")
        run(program, line.replace(" text", f" {columns[1]}") + f" out {options}", table)
        if program == "ceg":
            return pd.read_csv("out/training.csv")["validation"].to_numpy()
        return pd.read_csv("out/assignments.csv")[["pattern", "p_exogenous"]].to_numpy()

    return fit


@both
def test_units_and_origins_change_only_the_jacobian(program, fit):
    plain = fit(program, POSTS)
    jacobian = np.log(86_400) * (program == "ceg")
    assert fit(program, POSTS.assign(time=POSTS["time"] * 86_400 + 1.7e9)) == pytest.approx(
        plain - jacobian, abs=1e-3
    )
    assert fit(program, POSTS.assign(time=POSTS["time"] + 151_205.8)) == pytest.approx(plain, abs=1e-3)


@both
def test_shuffled_rows_with_dates_alone_and_missing_marks(program, fit):
    days = pd.to_datetime(POSTS["time"] // 4, unit="D", origin="2021-01-01")
    table = POSTS.assign(
        time=days, text=POSTS["text"].mask(POSTS.index < 2), user=POSTS["user"].mask(POSTS.index == 5)
    )
    shuffled = table.sample(frac=1, random_state=0)
    plain, mixed = fit(program, table), fit(program, shuffled)
    assert np.isfinite(plain).all()
    assert np.array_equal(mixed, plain if program == "ceg" else plain[shuffled.index])


@both
def test_each_sequence_has_its_own_window(program, fit):
    late = np.arange(len(POSTS)) % 2 * 151_205.8
    table = POSTS.assign(time=POSTS["time"] + late, run=late, opened=late, closed=late + 50 + 10 * (late > 0))
    fit(program, table, "--sequence run --start opened --end closed")
    if program == "ceg":
        assert ceg.load("out/model.ceg").unit == pytest.approx(110 / 60)
    else:
        assert bh.load("out/posterior.bnph").stream.end == pytest.approx(110)


@both
def test_an_untidy_file_is_the_clean_one(program, fit):
    clean = fit(program, POSTS)
    untidy = "\ufeffPosts of the week\n\n" + POSTS.to_csv(index=False, sep=";", decimal=",")
    Path("in.csv.gz").write_bytes(gzip.compress(untidy.encode()))
    assert np.array_equal(fit(program, None, file="in.csv.gz"), clean)
    POSTS.to_excel("in.xlsx", index=False, sheet_name="posts")
    assert np.array_equal(fit(program, None, "--sheet posts", file="in.xlsx"), clean)
    bare = POSTS[["time", "user", "text"]].to_csv(index=False, header=False, sep=" ")
    assert np.array_equal(fit(program, bare, "--time 0", ("1", "2")), clean)


@both
@pytest.mark.parametrize(
    ("times", "message"),
    [
        (["1", "", "3"], "row 2: '' is missing"),
        (["1", "2", "soon"], "row 3: 'soon'"),
        (["03/04/2021", "05/04/2021"], "--dayfirst or --no-dayfirst"),
        ([], "no events|at least"),
        (["1"], "span no time|at least"),
    ],
)
def test_bad_times_and_too_few_events_get_one_line(program, times, message, run):
    table = "time,user,text\n" + "".join(f"{time},ann,hello\n" for time in times)
    complaint = run(program, f"{FIT[program]} out", table, status=1)
    assert re.search(message, complaint)
    assert complaint.count("\n") == 1


def test_gaps_from_milliseconds_to_months_in_one_long_sequence(fit, run):
    gaps = 10 ** np.random.default_rng(0).uniform(-3, 7, len(POSTS))
    table = POSTS.assign(time=gaps.cumsum())
    assert np.isfinite(fit("bnphawkes", table)).all()
    assert np.isfinite(fit("ceg", table)).all()
    run("ceg", "generate out --out new.csv --n-events 100 --horizon 1e10")
    made = pd.read_csv("new.csv")["time"].diff().dropna()
    assert 0 < made.min() < 10 and 1e5 < made.max() < 1e9
    summary = ceg.load("out/model.ceg").predict_next(ceg.read_events("in.csv", category="user")).iloc[0]
    assert np.isfinite(summary.filter(regex="^time|wait").astype(float)).all()
    assert len(summary.filter(like="%")) >= 2


def test_names_and_words_first_seen_later_are_scored(fit, run):
    late = POSTS["time"] > 45
    table = POSTS.assign(user=POSTS["user"].mask(late, "new"), text=POSTS["text"].mask(late, "unheard of"))
    run("bnphawkes", "compare in.csv --user user --text text --draws 2 --chains 1 --out ranked", table)
    assert np.isfinite(pd.read_csv("ranked/comparison.csv")["score"]).all()
    fit("ceg", table[~late])
    printed = run("ceg", "evaluate out in.csv", table[late])
    assert np.isfinite(float(re.search(r"marks\s+(\S+)", printed)[1]))


@pytest.mark.parametrize(
    ("prior", "named"), [("CRP(-1.0)", "concentration"), ("PitmanYor(1.0, 1.0)", "discount")]
)
def test_a_setting_out_of_range_is_named(prior, named, run, monkeypatch):
    monkeypatch.syspath_prepend(".")  # So that the command's addition to the path is undone.
    Path("mine.py").write_text(f"import bnphawkes as bh\nprior = bh.priors.{prior}\n")
    assert (
        named in run("bnphawkes", f"{FIT['bnphawkes']} out --prior mine.py:prior", POSTS, 1).splitlines()[-1]
    )


def test_the_generator_names_a_bad_setting_and_stops_at_its_limit(fit, run):
    assert "weight_decay" in run("ceg", f"{FIT['ceg']} out --weight-decay -1", POSTS, 1)
    fit("ceg", POSTS)
    assert "--limit" in run("ceg", "generate out --out new.csv --horizon 1e9 --limit 20", status=1)


def test_generated_text_stays_text(fit, run):
    fit("ceg", POSTS.assign(user="=1+1"))
    run("ceg", "generate out --out new.csv --n-events 3")
    assert set(pd.read_csv("new.csv")["user"]) == {"'=1+1"}


def test_fits_leave_each_other_and_the_global_random_state_alone(fit):
    def state():
        return torch.get_rng_state().tolist(), np.random.get_state()[1].tolist(), random.getstate()  # noqa: NPY002

    before = state()
    fit("bnphawkes", POSTS)
    first = bh.load("out/posterior.bnph")
    fit("ceg", POSTS)
    fit("bnphawkes", POSTS, "--prior pitman-yor --seed 1")
    fit("bnphawkes", POSTS)
    assert_same(bh.load("out/posterior.bnph"), first)
    assert state() == before


def test_more_draws_than_memory_holds_are_refused_at_once(run):
    line = f"{FIT['bnphawkes']} out --draws 1000000 --chains 100"
    assert "lower --draws or --chains" in run("bnphawkes", line, POSTS, 1)
