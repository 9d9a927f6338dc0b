"""Shares of the core's peak

The peak is a loop of nothing but fused multiply-adds, halved for float64, and the bandwidth that of
a scan through 512 MB. Only the work that the formulas need is counted.

- The training step is forward, backward, clipping and Adam on the neural bandits' network for
  Statlog, with leaky units so that no multiplication is skipped.
- A variance under `lin_ucb` is a product with a float64 triangle: d² operations and 4·d² bytes for
  each row or arm, and twice the operations for an update. Many rows share one triangle, so they are
  bound by arithmetic; many wide arms each have their own, so they are bound by memory.
- A round of Statlog is too small for either bound, since each step waits on the one before. So is
  reading a table, which branches on every cell.
"""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import pullarm
from bench.harness import BUILD, COMMAND, DATA, Ratio, best_seconds, run
from bench.suites.linear import our_seconds


def many_rows(count: int, width: int) -> float:
    """GFLOP/s"""
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(count, width)).astype(np.float32)
    policy = pullarm.Policy("lin_ucb")
    policy.learn(None, np.arange(500), rng.random(500), per_arm=rows)
    seconds = best_seconds(lambda: [policy.choose(per_arm=rows) for _ in range(50)], 5) / 50
    return count * width**2 / seconds / 1e9


def wide_arms(arms: int, width: int) -> float:
    """GB/s"""
    contexts = np.random.default_rng(0).normal(size=(arms, width)).astype(np.float32)
    policy = pullarm.Policy("lin_ucb", n_arms=arms)
    policy.learn(contexts, np.arange(arms), np.ones(arms))
    seconds = best_seconds(lambda: [policy.choose(x) for x in contexts[:10]], 5) / 10
    return arms * 4 * width**2 / seconds / 1e9


def reading() -> float:
    """GB/s"""
    header, rows = (DATA / "tables" / "adult.csv").read_bytes().split(b"\n", 1)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "adult.csv"
        size = path.write_bytes(header + b"\n" + rows * 25)
        flags = ["--label", "income", "--policy", "random", "--rounds", 1, "--seeds", 1]
        return size / best_seconds(lambda: run(COMMAND, "run", path, *flags)) / 1e9


def measure() -> Iterator[Ratio]:
    best = json.loads(run(BUILD / "bench-peaks").stdout)
    single, double, bandwidth = best["gflops"], best["gflops"] / 2, best["gigabytes"]
    step = float(run(BUILD / "bench-training_step").stdout)
    yield Ratio("A training step", "the float32 peak", step, single, "GFLOP/s", 0.6)
    rows = many_rows(10_000, 128)
    yield Ratio("A choice among 10,000 rows of 128", "the float64 peak", rows, double, "GFLOP/s")
    arms = wide_arms(32, 2048)
    yield Ratio("A choice among 32 arms of 2,048", "the bandwidth", arms, bandwidth, "GB/s")
    narrow = 20480 * (7 + 2) * 9**2 / our_seconds("statlog", 20480, 100) / 1e9
    yield Ratio("Rounds of Statlog", "the float64 peak", narrow, double, "GFLOP/s")
    yield Ratio("Loading Adult, 25 times over", "the bandwidth", reading(), bandwidth, "GB/s")
