"""The command line, from a file to a folder of results."""

import inspect
import re
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bnphawkes as bh
from bnphawkes.cli import main
from bnphawkes.cli.app import FitOptions, PairReadOptions
from bnphawkes.cli.priors import BUILT_IN, find_prior
from bnphawkes.examples import town_posts

FIT = "fit posts.csv --time when --user user --text text --out out --draws 4"
OWN_PRIORS = Path(__file__).with_name("user_priors.py")


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Runs a command in a folder that holds posts.csv, and gives its status and what it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    posts = town_posts().to_frame().head(200).sample(frac=1, random_state=0)
    posts.iloc[0, posts.columns.get_loc("text")] = "=1+1 [/b] \x1b[2J"
    posts.rename(columns={"time": "when", "topic": "pattern"}).to_csv("posts.csv", index=False)

    def run(line, *more):
        with pytest.raises(SystemExit) as stop:
            main([*line.split(), *more])
        return stop.value.code, *capsys.readouterr()

    return run


def test_fit_writes_what_the_python_api_finds(command):
    status, printed, _ = command(FIT, "--extra", "pattern", "--seed", "3", "--excitation", "shared")
    events = bh.read_events("posts.csv", "when", user="user", text="text")
    post = bh.fit(bh.HawkesMixture(excitation="shared"), events, seed=3, draws=4)
    rows, given = pd.read_csv("out/assignments.csv"), pd.read_csv("posts.csv")
    assert status == 0
    assert post.patterns["top_words"].iloc[0] in printed
    assert np.array_equal(rows["pattern"], post.labels)
    assert np.allclose(rows["p_exogenous"], post.p_exogenous)
    assert rows["pattern_"].equals(given["pattern"])
    assert rows["text"].tolist() == ["'" + given["text"][0], *given["text"][1:]]
    assert pd.read_csv("out/patterns.csv")["size"].tolist() == post.patterns["size"].tolist()
    assert np.array_equal(bh.load("out/posterior.bnph").labels, post.labels)
    assert Path("out/timeline.png").read_bytes().startswith(b"\x89PNG")
    assert "Patterns in posts.csv" in Path("out/report.html").read_text("utf-8")


def test_fit_takes_a_users_prior_and_nests_it(command):
    assert command(FIT, "--prior", f"{OWN_PRIORS}:Sticky", "--depth", "2")[0] == 0
    assert "level_1" in pd.read_csv("out/assignments.csv")


@pytest.mark.parametrize("name", BUILT_IN)
def test_each_name_gives_its_prior(name):
    assert type(find_prior(name)).__name__.lower() == name.replace("-", "")


@pytest.mark.parametrize("name", ["crp", "vanishing", "pitman-yor", "crf", "nested-crp", "nested-crf"])
def test_depth_nests_a_restaurant(name):
    assert find_prior(name, 3).depth == 3


@pytest.mark.parametrize("name", ["ibp", "vanishing-ibp", "powered"])
def test_other_priors_refuse_a_depth(name):
    with pytest.raises(bh.InputError, match="nest"):
        find_prior(name, 3)


def test_the_options_are_the_python_arguments():
    def arguments(function):
        return set(inspect.signature(function).parameters)

    assert {field.name for field in fields(FitOptions)} == arguments(bh.fit) - {"model", "events"}
    assert {field.name for field in fields(PairReadOptions)} == arguments(bh.read_events) - {"source"}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fit missing.csv --out out", "missing.csv"),
        ("fit posts.csv --time wen --out out", "did you mean 'when'"),
        ("fit posts.csv --time user --out out", "row 1"),
        ("fit posts.csv", "--out"),
        (f"{FIT} --prior crb", "did you mean 'crp'"),
        (f"{FIT} --prior none.py:Mine", "no such file"),
        (f"{FIT} --prior posts.csv/x.py:Mine", "no such file"),
        (f"{FIT} --particles 0", "particles"),
        (f"{FIT} --particles many", "--particles"),
        (f"{FIT} --depth 0", "depth"),
        (f"{FIT} --excitation all", "excitation"),
        (f"{FIT} --out posts.csv", "it is a file"),
        (f"{FIT} --out posts.csv/deeper", "cannot write"),
        (f"{FIT} --colour", "--colour"),
        ("compare posts.csv --time when --priors crp", "two or more"),
        ("compare posts.csv --time when --depth 3", "nested"),
        ("compare posts.csv --time when --holdout 1.5", "holdout"),
    ],
)
def test_bad_input_gets_one_line(command, line, cause):
    status, printed, complaint = command(line)
    assert status in (1, 2)
    assert not printed
    assert cause in complaint
    assert complaint.count("\n") == 1


def test_an_ambiguous_file_names_the_option_that_settles_it(command):
    Path("dates.csv").write_text("time\n03/04/2021\n05/04/2021\n")
    assert "pass --dayfirst or --no-dayfirst" in command("fit dates.csv --out out")[2]
    assert command("fit dates.csv --out out --dayfirst --draws 4")[0] == 0
    assert pd.read_csv("out/assignments.csv")["time"].tolist() == ["2021-04-03", "2021-04-05"]


def test_the_input_is_never_replaced_and_that_is_checked_first(command, monkeypatch):
    before = Path("posts.csv").rename("patterns.csv").read_bytes()
    monkeypatch.setattr(bh, "fit", None)
    assert "would replace the input" in command("fit patterns.csv --time when --out .")[2]
    assert Path("patterns.csv").read_bytes() == before


@pytest.mark.parametrize(
    ("body", "error"),
    [
        ("size = Setting(-1.0)", "InputError"),
        ("size = = 1", "SyntaxError"),
        ("def options(room, settings, user, time): raise KeyError('oops')", "KeyError"),
    ],
)
def test_an_error_in_the_users_prior_shows_their_traceback(command, body, error):
    Path("mine.py").write_text(f"from bnphawkes.priors import *\nclass Mine(Prior):\n    {body}\n")
    status, _, complaint = command(FIT, "--prior", "mine.py:Mine")
    assert status == 1
    assert 'mine.py", line 3' in complaint
    assert error in complaint.splitlines()[-1]
    assert "typer" not in complaint


def test_the_demo_loses_the_dormant_pattern_only_under_the_vanishing_prior(command):
    status, printed, _ = command("demo")
    rejoined = {
        name: int(n) / int(total) for name, n, total in re.findall(r"(\w+) .* (\d+) of (\d+)", printed)
    }
    assert status == 0
    assert rejoined["crp"] > 0.9
    assert rejoined["vanishing"] < 0.1
    assert all(Path("bnphawkes-demo", name).exists() for name in printed.split(": ")[-1].strip().split(", "))


def test_compare_ranks_the_priors(command):
    line = "compare posts.csv --time when --user user --text text --priors vanishing,crp --draws 4"
    status, printed, _ = command(line)
    assert status == 0
    assert pd.read_csv("bnphawkes-compare/comparison.csv").iloc[:, 0].tolist() == ["crp", "vanishing"]
    assert printed.index("crp") < printed.index("vanishing")
    assert "<img" in Path("bnphawkes-compare/report.html").read_text("utf-8")


def test_help_imports_nothing_heavy():
    line = [sys.executable, "-X", "importtime", "-m", "bnphawkes", "fit", "--help"]
    done = subprocess.run(line, capture_output=True, text=True, check=True)
    assert "Usage" in done.stdout
    assert not re.search(r"\| +(numpy|pandas|numba|torch|matplotlib)$", done.stderr, re.MULTILINE)
