"""The command line, plots and report for senders and receivers."""

from dataclasses import replace

import numpy as np
import pandas as pd
import planted
from typer.testing import CliRunner

import bnphawkes as bh
from bnphawkes.cli.app import app

HOSTILE = {"node0": "<script>alert(1)</script>", "node1": "=1+1", "node2": "$x^$"}
QUICK = ["--chains", "1", "--draws", "4"]


def run(*arguments):
    result = CliRunner().invoke(app, [*map(str, arguments), *QUICK])
    assert result.exit_code == 0, result.output
    return result.output


def test_fit_writes_communities_and_names_stay_text(tmp_path):
    events = planted.blocks(size=4, horizon=600.0)
    renamed = {
        role: pd.Series(getattr(events, role)).replace(HOSTILE).to_numpy(object)
        for role in ("sender", "receiver")
    }
    events = replace(events, **renamed)
    events.to_frame().to_csv(tmp_path / "mail.csv", index=False)
    printed = run(
        "fit", tmp_path / "mail.csv", "--sender", "sender", "--receiver", "receiver", "--out", tmp_path
    )
    table = pd.read_csv(tmp_path / "communities.csv").set_index("node")
    assert "16 nodes" in printed
    assert "'=1+1" in table.index
    assert planted.agreement(table["community"].rename({"'=1+1": "=1+1"}), planted.truth(events)) >= 0.95
    assert np.array_equal(bh.load(tmp_path / "posterior.bnph").communities, table["community"])
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "&lt;script&gt;" in page
    assert "<script" not in page
    assert (tmp_path / "graph.png").read_bytes().startswith(b"\x89PNG")


def test_compare_reads_undirected_contacts_by_position(tmp_path):
    frame = planted.blocks(size=4, horizon=600.0, directed=False).to_frame()
    frame[["sender", "receiver", "time"]].to_csv(
        tmp_path / "contacts.txt", sep=" ", index=False, header=False
    )
    columns = ["--time", 2, "--sender", 0, "--receiver", 1, "--undirected"]
    run("compare", tmp_path / "contacts.txt", *columns, "--priors", "crp,nested-crp", "--out", tmp_path)
    assert set(pd.read_csv(tmp_path / "comparison.csv")["model"]) == {"crp", "nested-crp"}
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "repetition" in page
    assert "reciprocity" not in page
