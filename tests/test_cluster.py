"""On a Dask cluster of worker processes, results equal the local ones."""

import os
import socket
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
import torch
from distributed import Client, LocalCluster
from results import assert_same, contacts, posts

import bnphawkes as bh
import bnphawkes.cli
import ceg
import ceg.cli
from bnphawkes.cli.priors import find_prior
from bnphawkes.comparison import run_comparison
from bnphawkes.core import cluster

POSTS = posts(60)


def loopback(n_workers, threads):
    # Even with no dashboard the scheduler serves status pages, by default on a fixed port.
    pages = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    return LocalCluster(
        n_workers=n_workers,
        threads_per_worker=threads,
        processes=True,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs=pages,
    )


@pytest.fixture(scope="module")
def address():
    with loopback(2, threads=2) as workers:
        yield workers.scheduler_address


@pytest.fixture(scope="module")
def sticky():
    """A prior from a file, under a module name that no worker can import."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "path", list(sys.path))
        return find_prior(f"{Path(__file__).with_name('user_priors.py')}:Sticky")


def test_chains_of_a_users_prior_and_their_checkpoint(address, sticky, tmp_path):
    call = {"model": bh.HawkesMixture(sticky), "events": POSTS, "chains": 3, "draws": 3}
    local = bh.fit(**call)
    assert_same(bh.fit(**call, scheduler=address, checkpoint=tmp_path / "run"), local)
    assert_same(bh.fit(**call, checkpoint=tmp_path / "run"), local)


def test_chains_over_nodes_through_a_client(address):
    call = {"model": bh.InteractionHawkes(), "events": contacts(), "draws": 2}
    local = bh.fit(**call)
    with Client(address, set_as_default=False) as client:
        assert_same(bh.fit(**call, scheduler=client), local)
        assert client.status == "running"


def test_the_models_of_a_comparison(address, sticky):
    models, options = {"crp": bh.HawkesMixture(), "sticky": bh.HawkesMixture(sticky)}, type(sticky).options
    local, remote = (run_comparison(models, POSTS, draws=2, scheduler=where) for where in (None, address))
    assert remote.table.drop(columns="seconds").equals(local.table.drop(columns="seconds"))
    assert type(remote.posteriors["sticky"].model.prior).options is options


def test_the_generators_seeds_from_the_command_line(address, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    POSTS.to_frame().to_csv("posts.csv", index=False)
    with pytest.raises(SystemExit, match="0"):
        ceg.cli.main(
            f"fit posts.csv --category user --epochs 2 --out out --seeds 4,1,2 --scheduler {address}".split()
        )
    for seed, local in ceg.fit_seeds(
        ceg.read_events("posts.csv", category="user"), [4, 1, 2], epochs=2
    ).items():
        remote = ceg.load(f"out/seed-{seed}/model.ceg")
        torch.testing.assert_close(remote.state_dict(), local.state_dict(), rtol=0, atol=0)


def test_a_refusal_on_a_worker_is_still_one_line(address, tmp_path, capsys):
    POSTS.to_frame().to_csv(file := tmp_path / "posts.csv", index=False)
    with pytest.raises(SystemExit, match="1"):
        bnphawkes.cli.main(
            ["compare", str(file), "--out", str(tmp_path), "--draws", "0", "--scheduler", address]
        )
    assert capsys.readouterr().err.startswith("bnphawkes: error: draws must be")


def test_no_workers_are_an_error_and_a_single_thread_is_used(monkeypatch):
    with loopback(0, threads=1) as workers, Client(workers, set_as_default=False) as client:
        with monkeypatch.context() as patch, pytest.raises(bh.InputError, match="has no workers"):
            patch.setattr(cluster, "CONNECT_SECONDS", 0.2)
            list(cluster.on_cluster([os.getpid], client))
        workers.scale(1)
        client.wait_for_workers(1)
        assert dict(cluster.on_cluster([os.getpid], client)) == {0: client.submit(os.getpid).result()}


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(bh.InputError, match="cannot reach the scheduler"):
            bh.fit(bh.HawkesMixture(), POSTS, scheduler=f"tcp://127.0.0.1:{deaf.getsockname()[1]}")


def test_dask_is_optional():
    script = """
        import sys
        sys.modules["distributed"] = sys.modules["dask"] = None
        import bnphawkes.comparison, bnphawkes.checkpoints
        import bnphawkes.core.cluster
    """
    done = subprocess.run([sys.executable, "-c", textwrap.dedent(script)], capture_output=True, text=True)
    assert done.stderr.endswith("pip install distributed\n")
