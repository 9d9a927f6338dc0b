"""The live loop among processes that fork, die and run out of disk, and behind gunicorn."""

import http.client
import json
import multiprocessing
import os
import resource
import socket
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress

import numpy as np
import pytest

import pullarm
from pullarm import Policy
from pullarm.live import Loop

FORK = multiprocessing.get_context("fork")


def work(loop, journal):
    """Notes each decision and reward once it is acknowledged."""
    descriptor = os.open(journal, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    rng = np.random.default_rng()
    while True:
        decision = loop.choose()
        os.write(descriptor, f"{decision.id} {decision.arm} nan\n".encode())
        if loop.reward(decision.id, reward := rng.uniform(1, 2)) == "stored":
            os.write(descriptor, f"{decision.id} {decision.arm} {reward!r}\n".encode())


def update(loop, _journal):
    while True:
        loop.update()


def check_nothing_lost_or_learned_twice(path, journal):
    """greedy's means are the plain averages of all that it has learned."""
    with closing(sqlite3.connect(path)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    loop = Loop(path, clock=lambda: time.time() + 3601)
    loop.update()
    log = loop.log().set_index("decision_id")
    arms, rewards = log.action.to_dict(), log.reward.to_dict()
    lines = [line.split() for line in journal.read_text().splitlines()]
    assert len(lines) > 20
    for id, arm, reward in lines:
        assert arms[id] == int(arm)
        assert reward == "nan" or rewards[id] == float(reward)
    assert loop.policy().observations == len(log)
    means = log.groupby("action").reward.mean()
    np.testing.assert_allclose(loop.policy().predict()[0][means.index], means, rtol=1e-10)


def test_nothing_is_lost_or_learned_twice_when_processes_are_killed(tmp_path):
    loop = Loop(tmp_path / "loop.db", Policy("greedy", n_arms=3), window=0.1)
    loop.choose()  # so that this process has a connection when it forks
    journal, rng = tmp_path / "acknowledged", np.random.default_rng(0)

    def start(place):
        child = FORK.Process(target=work if place else update, args=[loop, journal], daemon=True)
        child.start()
        return child

    def stop(child):
        child.kill()
        child.join()
        return child.exitcode

    children, ends = [start(place) for place in range(5)], []
    try:
        for place in rng.permutation([0] * 100 + [1, 2, 3, 4] * 25):
            time.sleep(rng.uniform(0, 0.04))
            ends.append(stop(children[place]))
            children[place] = start(place)
    finally:
        ends += map(stop, children)
    assert set(ends) == {-9}
    assert loop.version > 10
    check_nothing_lost_or_learned_twice(loop.path, journal)


@pytest.mark.parametrize("room", [300_000, 451_000])
def test_a_full_disk_refuses_and_loses_nothing(tmp_path, room):
    loop = Loop(tmp_path / "loop.db", Policy("greedy", n_arms=3), window=0)
    loop.configure(window=3600)
    journal = tmp_path / "acknowledged"

    def fill():
        most = resource.getrlimit(resource.RLIMIT_FSIZE)
        for _ in range(3):
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, most[1]))
            with pytest.raises(OSError, match=r"loop\.db"):
                work(loop, journal)
            with suppress(OSError):
                loop.update()
            resource.setrlimit(resource.RLIMIT_FSIZE, most)
            loop.reward(loop.choose().id, 1.5)
            loop.close()
        os._exit(0)

    child = FORK.Process(target=fill)
    child.start()
    child.join(60)
    assert child.exitcode == 0
    check_nothing_lost_or_learned_twice(loop.path, journal)


def test_threads_and_forks_share_a_loop_that_many_create_at_once(tmp_path):
    def serve():
        loop = Loop(tmp_path / "loop.db", Policy("greedy", n_arms=3), durable=False)

        def some():
            for _ in range(50):
                loop.reward(loop.choose().id, 1)
            loop.update()

        threads = [threading.Thread(target=some) for _ in range(3)]
        for thread in threads:
            thread.start()
        grandchild = FORK.Process(target=some)
        grandchild.start()
        for each in [*threads, grandchild]:
            each.join()

    children = [FORK.Process(target=serve) for _ in range(3)]
    for child in children:
        child.start()
    for child in children:
        child.join(60)
        child.kill()
    loop = Loop(tmp_path / "loop.db")
    loop.update()
    assert loop.policy().observations == loop.log().reward.sum() == 600


SIMULATED_TIME = """
import os, time
real, sleep = time.time, time.sleep
time.time = lambda: real() + 86_400 * os.path.getsize({days!r})
time.sleep = lambda seconds: sleep(min(seconds, 0.1))
"""


def click_rate(visitor, offer):
    best = {"phone": "video", "laptop": "coupon", "tablet": "coupon"}[visitor["device"]]
    return 0.4 if offer == best else 0.1


@pytest.fixture
def service(tmp_path, request):
    """Posts to the example. A day passes with each byte of the file `days`."""
    (tmp_path / "days").touch()
    (tmp_path / "sitecustomize.py").write_text(SIMULATED_TIME.format(days=str(tmp_path / "days")))
    configuration = request.config.rootpath / "examples" / "service" / "gunicorn.conf.py"
    paths = os.pathsep.join([str(tmp_path), *map(os.path.abspath, sys.path)])
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = ["gunicorn", "--preload", "-c", configuration, "-b", f"fd://{listener.fileno()}"]
        server = subprocess.Popen(
            [sys.executable, "-m", *command],
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": paths, "HOME": str(tmp_path)},
            pass_fds=[listener.fileno()],
        )
        address = listener.getsockname()

    def post(path, body):
        with closing(http.client.HTTPConnection(*address, timeout=60)) as connection:
            connection.request("POST", path, json.dumps(body), {"Content-Type": "application/json"})
            return json.load(connection.getresponse())

    yield post
    server.terminate()
    server.wait(60)


def test_the_example_learns_over_some_days_and_its_log_judges_other_policies(service, tmp_path):
    assert "lacks the column 'device'" in service("/choose", {"age": 3, "visits": 1})["detail"]
    loop, rng, rates = Loop(tmp_path / "offers.db"), np.random.default_rng(0), []
    for day in range(1, 5):
        clicks = 0
        for _ in range(600):
            device = rng.choice(["phone", "laptop", "tablet"])
            visitor = {"age": rng.uniform(18, 70), "device": device, "visits": rng.poisson(3)}
            decision = service("/choose", visitor)
            if rng.random() < click_rate(visitor, decision["offer"]):
                clicks += service("/click", {"id": decision["id"]}) == {"outcome": "stored"}
        rates.append(clicks / 600)
        (tmp_path / "days").write_text("." * day)
        patience = time.monotonic() + 60
        while loop.policy().observations < 600 * day and time.monotonic() < patience:
            time.sleep(0.05)
    assert np.mean(rates[2:]) > rates[0] + 0.06  # about 0.34 against 0.19
    log = loop.log()
    assert (len(log), log.reward.mean()) == (2400, pytest.approx(np.mean(rates)))
    found = pullarm.evaluate(log, ["random", "always:coupon"])
    for policy, truth in [("random", 0.2), ("always:coupon", 0.3)]:
        row = found.estimate(policy)
        assert abs(row["value"] - truth) < 4 * row["standard_error"]
