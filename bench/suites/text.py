"""The text bandit

The simulation is 100,000 episodes of `thompson` in the default game. `pullarm llm` also keeps
curves and diagnostics; NumPy plays all episodes at once, updates only the pulled arm and keeps only
the totals. Both are timed in processor seconds.

For the client, 256 episodes of 100 turns are in flight against a loopback server that takes 50 ms
over each reply, and transcripts are written. The two share two cores. The ideal is 100 × 50 ms of
wall time.
"""

import tempfile
import time
from collections.abc import Iterator

import numpy as np
from tests.chat_server import ChatServer, completion

from bench.harness import COMMAND, Ratio, best_seconds, on_cores, run

EPISODES, ARMS, TURNS, SIGMA = 100_000, 10, 100, 0.3


def numpy_thompson() -> float:
    rng = np.random.default_rng(0)
    truth = rng.random(EPISODES * ARMS)
    pulls, sums = np.zeros_like(truth), np.zeros_like(truth)
    means, deviations = np.full_like(truth, 0.5), np.full_like(truth, 12**-0.5)
    draws, first_arms = np.empty_like(truth), np.arange(EPISODES) * ARMS
    for _ in range(TURNS):
        rng.standard_normal(out=draws)
        draws *= deviations
        draws += means
        pulled = first_arms + draws.reshape(EPISODES, ARMS).argmax(axis=1)
        pulls[pulled] = count = pulls[pulled] + 1
        sums[pulled] = total = sums[pulled] + rng.normal(truth[pulled], SIGMA)
        variance = 1 / (12 + count / SIGMA**2)
        means[pulled], deviations[pulled] = variance * (6 + total / SIGMA**2), np.sqrt(variance)
    return float(sums.sum() / EPISODES)


def client_seconds(in_flight: int, delay: float) -> float:
    reply = completion("pull 3")
    with (
        on_cores(2),
        ChatServer(lambda _: reply, delay, keep=False) as server,
        tempfile.TemporaryDirectory() as out,
    ):
        flags = ["-n", in_flight, "-r", 1, "-c", in_flight, "--out", out]
        start = time.perf_counter()
        run(COMMAND, "llm", "-m", "scripted", "-b", server.url, *flags)
        seconds = time.perf_counter() - start
    assert server.count == in_flight * TURNS
    return seconds


def measure() -> Iterator[Ratio]:
    ours = best_seconds(
        lambda: run(COMMAND, "llm", "--policy", "thompson", "-n", EPISODES, "-r", 1)
    )
    theirs = best_seconds(numpy_thompson)
    yield Ratio("`thompson`", "NumPy", EPISODES / ours, EPISODES / theirs, "episodes/s", 5)
    seconds = min(client_seconds(256, 0.05) for _ in range(3))
    yield Ratio(
        "256 in flight", "the ideal", seconds, TURNS * 0.05, "s", 1.15, lower_is_better=True
    )
