"""Users' text stays text in a table, a terminal and a page, and advice suits the command line."""

import csv
import html
import unicodedata

import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from bnphawkes.core import InputError, pages
from bnphawkes.core.commands import as_options
from bnphawkes.core.display import duration, printable
from bnphawkes.core.exporting import output_folder, write_csv
from bnphawkes.core.terminal import say, show_table

quick = settings(derandomize=True, max_examples=60, deadline=None)


def written(table, folder):
    write_csv(table, folder / "table.csv")
    with (folder / "table.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-1+1", "@SUM(A1)", " =1", "\t1", "\r1", "\n=1", "-1\n=2"])
@pytest.mark.parametrize("kind", [object, "string", "category"])
def test_a_formula_is_written_as_text(text, kind, tmp_path):
    table = pd.DataFrame({text: pd.Series([text, None], dtype=kind), "number": [-1.5, 2.0]})
    assert written(table, tmp_path) == [[f"'{text}", "number"], [f"'{text}", "-1.5"], ["", "2.0"]]


@quick
@given(st.text(st.characters(codec="utf-8", exclude_characters="\0")))
@example("-12")
def test_text_survives_a_csv_file(tmp_path_factory, text):
    cell = written(pd.DataFrame({"text": [text], "n": [1]}), tmp_path_factory.getbasetemp())[1][0]
    assert cell in (text, f"'{text}")
    assert cell == text or not (text[:1].isalnum() or text == "-12")


@quick
@given(st.text())
def test_printable_text_has_no_control_codes_and_makes_no_tags(text):
    assert "Cc" not in map(unicodedata.category, printable(text))
    inside = str(pages.element("p", f"<b>{text}")).removeprefix("<p>").removesuffix("</p>")
    assert "<" not in inside
    assert html.unescape(inside).startswith("<b>")


def test_the_terminal_obeys_no_markup(capsys):
    text = "[bold]a[/red] :smile: \x1b[2J"
    say(text)
    show_table(pd.DataFrame({text: [text]}))
    assert capsys.readouterr().out.count("[bold]a[/red] :smile: \ufffd[2J") == 3


def test_a_table_keeps_its_numbers_whole_when_text_is_cut(capsys):
    show_table(pd.DataFrame({"words": ["long " * 100], "size": [1234567]}))
    assert capsys.readouterr().out.splitlines()[-1].endswith("1,234,567")


def test_durations_take_a_fitting_unit():
    assert [duration(days, True) for days in (1 / 1440, 0.25, 45.2)] == ["1 min", "6 h", "45 d"]
    assert duration(0.25, False) == "0.25"


@pytest.mark.parametrize(
    ("advice", "expected"),
    [
        ("pass header=True or False", "pass --header or --no-header"),
        ("pass skip_rows=3, or header=False", "pass --skip-rows 3, or --no-header"),
        ("pass time=[0, 1]", "pass --time 0 --time 1"),
        ("'time=3' needs time='x' and other=1", "'time=3' needs --time 'x' and other=1"),
    ],
)
def test_advice_names_options(advice, expected):
    assert as_options(advice, {"header", "skip_rows", "time"}) == expected


def test_an_input_is_found_behind_a_link(tmp_path):
    (tmp_path / "a.csv").write_text("time")
    (tmp_path / "link.csv").symlink_to(tmp_path / "a.csv")
    with pytest.raises(InputError, match="would replace the input"):
        output_folder(tmp_path, ["a.csv"], [tmp_path / "link.csv"])
