"""The examples of the self-contained pages run as they are written."""

import re
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bnphawkes as bh
import bnphawkes.cli
import ceg.cli
from bnphawkes.examples import town_posts

ROOT = Path(__file__).parents[1]
PAGES_THAT_FIT = ("model", "inference", "priors", "marks", "buffet", "powered")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


def run_examples(page, folder):
    script = folder / "example.py"
    script.write_text("\n".join(blocks(page, "python")), "utf-8")
    return runpy.run_path(str(script))


@pytest.mark.parametrize("page", ["README.md", *(f"docs/{name}.md" for name in PAGES_THAT_FIT)])
def test_examples_run(page, tmp_path):
    post = run_examples(page, tmp_path)["post"]
    assert post.patterns["size"].sum() == len(post.events)


def test_the_plain_process_s_examples_run(tmp_path):
    assert len(run_examples("docs/hawkes.md", tmp_path)["events"]) > 0


def test_the_readme_s_commands_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    posts = town_posts().take(slice(150)).to_frame()
    posts.rename(columns={"time": "created", "user": "author", "text": "title"}).to_csv("posts.csv")
    mail = bh.InteractionHawkes().simulate(150, nodes=8, seed=0).to_frame()
    mail.rename(columns={"time": "sent", "sender": "from", "receiver": "to"}).to_csv("mail.csv")
    quakes = pd.DataFrame(np.random.default_rng(0).random((200, 3)), columns=["t", "x", "y"])
    quakes.assign(month=quakes.index % 12).to_csv("quakes.csv")
    programs = {"bnphawkes": (bnphawkes.cli.main, "--draws=2"), "ceg": (ceg.cli.main, "--epochs=1")}
    for program, *arguments in map(str.split, blocks("README.md", "sh")[1].splitlines()):
        main, brief = programs[program]
        with pytest.raises(SystemExit, match=r"^0$"):
            main([*arguments, brief])
    written = {
        "results/report.html",
        "bnphawkes-compare/report.html",
        "communities/report.html",
        "model/model.ceg",
    }
    assert {name for name in written if Path(name).exists()} == written


def test_links_lead_somewhere():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    links = [
        (page, link) for page in pages for link in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text())
    ]
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []
