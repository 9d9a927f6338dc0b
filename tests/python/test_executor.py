"""`pullarm.run` over executors."""

import os
import signal
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest

import pullarm

SWEEP = {"policies": ["lin_ucb", "lin_ts"], "seeds": 3, "sweep": {"exploration_rate": [0.1, 9]}}


def outcome(results):
    runs = results.description["runs"] + results.description["tuning"]
    curves = [results.curves(policy).regret.tolist() for policy in results.policies]
    return [run | {"seconds": 0} for run in runs], curves


def test_threads_load_a_dataset_once(tmp_path):
    class Counted:
        def __len__(self):
            return 50

        def __getitem__(self, index):
            with (tmp_path / "reads").open("a") as file:
                file.write(".")
            return np.array([[index % 2, 1.0]]), np.array([index % 2, 0.5])

    with ThreadPoolExecutor(3) as executor:
        spread = pullarm.run(Counted(), executor=executor, **SWEEP)
    assert (tmp_path / "reads").read_text() == "." * 50
    assert outcome(spread) == outcome(pullarm.run(Counted(), **SWEEP))


def test_processes_fill_a_result_folder(tmp_path):
    with ProcessPoolExecutor(2, get_context("spawn")) as executor:
        spread = pullarm.run("wheel", rounds=300, executor=executor, out=tmp_path, **SWEEP)
        with pytest.raises(ValueError, match="did you mean 'lin_ts'"):
            pullarm.run("wheel", "lints", executor=executor)
    assert outcome(spread) == outcome(pullarm.run("wheel", rounds=300, **SWEEP))
    assert outcome(pullarm.report(tmp_path)) == outcome(spread)
    assert (tmp_path / "report.html").exists()


def test_a_dask_cluster_survives_the_loss_of_a_worker():
    from dask.distributed import Client, LocalCluster

    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, Client(cluster) as client:
        victims = list(client.run(os.getpid).values())[:1]

        def kill_one(_task, _done, _total):
            while victims:
                os.kill(victims.pop(), signal.SIGKILL)

        spread = pullarm.run("wheel", rounds=200_000, executor=client, progress=kill_one, **SWEEP)
    assert not victims
    assert outcome(spread) == outcome(pullarm.run("wheel", rounds=200_000, **SWEEP))


def test_several_problems_keep_their_policies_apart():
    results = pullarm.run("wheel", "lin_ts", 50, 2, sweep={"delta": [0.1, 0.9]})
    assert {name: len(totals) for name, totals in results.regret.items()} == {
        "wheel delta=0.1: lin_ts": 2,
        "wheel delta=0.9: lin_ts": 2,
    }


def test_a_failed_run_is_logged_and_listed(caplog):
    results = pullarm.run("wheel", ["neural_ucb", "lin_ts"], 300, 1, set={"learning_rate": 1e20})
    assert (results.policies, [run["policy"] for run in results.failures]) == (
        ["lin_ts"],
        ["neural_ucb"],
    )
    assert "1 of 2 runs failed" in caplog.text
