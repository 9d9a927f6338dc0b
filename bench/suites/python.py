"""From Python

All rows use `lin_ucb` on raw features, in processor time, with loading left out unless stated.

- `pullarm.run` and the command each play all of Statlog with 100 seeds, loading included.
- The loop is `forward`, `get_feedback`, `record_feedback` and `compute_regret` over a shuffling
  torch `DataLoader` with batches of one. Calvera 1.0.2 runs its `BanditBenchmark`, which fits a
  Lightning trainer and writes a checkpoint each round. NumPy gets its rows as a ready array.
- Vowpal Wabbit gets `--cb_explore 7` and lines of text made beforehand.
- NumPy's choice among many rows has A⁻¹ and θ ready. Ours is worked out in float64.
- The import is that of `pullarm` after NumPy's, with compiled files cached.
"""

import logging
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

import pullarm
from bench import originals, peers
from bench.harness import (
    COMMAND,
    DATA,
    ROOT,
    Ratio,
    best_seconds,
    calvera_python,
    run,
)


def in_turns(*works: Callable[[], object]) -> list[float]:
    """The best time of each. They take turns, so that a busy spell meets them all."""
    return list(np.min([[best_seconds(work, 1) for work in works] for _ in range(7)], axis=0))


def whole_run() -> Ratio:
    flags = ["--policy", "lin_ucb", "--rounds", 58_000, "--seeds", 100, "--jobs", 1, "--data", DATA]
    ours, theirs = in_turns(
        lambda: pullarm.run("statlog", "lin_ucb", 58_000, 100, jobs=1, data=DATA),
        lambda: run(COMMAND, "run", "statlog", *flags),
    )
    return Ratio("`pullarm.run`, Statlog", "the command", ours, theirs, "s", 1.05, True)


def loop_rate(dataset: Any, rounds: int) -> float:
    from torch.utils.data import DataLoader, Subset

    from pullarm.bandits import LinearUCBBandit
    from pullarm.benchmark import BanditBenchmarkEnvironment

    rows = Subset(dataset, np.random.default_rng(0).permutation(len(dataset))[:rounds].tolist())

    def play() -> None:
        bandit: Any = LinearUCBBandit(dataset.context_size)
        environment: Any = BanditBenchmarkEnvironment(DataLoader(rows, shuffle=True))
        for contexts in environment:
            chosen, _ = bandit.forward(contexts)
            bandit.record_feedback(*environment.get_feedback(chosen))
            environment.compute_regret(chosen)

    return rounds / best_seconds(play)


def calvera_rate(data: originals.Labelled, rounds: int) -> float:
    python = calvera_python()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "rows.npz"
        np.savez(path, x=data[0], y=data[1])
        done = run(python, "-I", ROOT / "bench" / "calvera_benchmark.py", path, rounds)
    return rounds / float(done.stdout)


def loops(statlog: originals.Labelled) -> Iterator[Ratio]:
    from pullarm.torch import MNISTDataset, StatlogDataset

    ours, theirs = loop_rate(StatlogDataset(DATA), 5000), calvera_rate(statlog, 300)
    yield Ratio("The loop, Statlog", "Calvera", ours, theirs, "rounds/s", 50)
    mnist = originals.drawn(originals.mnist(), 1000)
    ours = loop_rate(MNISTDataset(DATA), 1000)
    theirs = 1000 / best_seconds(lambda: peers.blas_lin_ucb(mnist))
    yield Ratio("The loop, MNIST", "NumPy and SciPy", ours, theirs, "rounds/s", 1)


def single_calls(statlog: originals.Labelled) -> Ratio:
    from vowpalwabbit import Workspace

    features, labels = originals.drawn(statlog, 20_000)
    rows = list(zip(features, labels.tolist(), strict=True))
    lines = ["| " + " ".join(f"{i}:{value:g}" for i, value in enumerate(x)) for x in features]

    def ours() -> None:
        policy = pullarm.Policy("lin_ucb", n_arms=7)
        for x, label in rows:
            arm = policy.choose(x)
            policy.learn(x, arm, arm == label)

    def theirs() -> None:
        workspace = Workspace(arg_list=["--cb_explore", "7", "--quiet"])
        for line, (_, label) in zip(lines, rows, strict=True):
            chances = workspace.predict(line)
            arm = chances.index(chance := max(chances))
            workspace.learn(f"{arm + 1}:{-(arm == label)}:{chance} {line}")
        workspace.finish()

    rates = len(rows) / best_seconds(ours), len(rows) / best_seconds(theirs)
    return Ratio("`choose` and `learn`, Statlog", "Vowpal Wabbit", *rates, "rounds/s", 3)


def many_arms(dtype: type[np.floating[Any]], target: float | None) -> Ratio:
    rng = np.random.default_rng(0)
    rows, rewards = rng.normal(size=(10_000, 32)).astype(np.float32), rng.random(500)
    policy = pullarm.Policy("lin_ucb")
    policy.learn(None, np.arange(500), rewards, per_arm=rows)
    x = rows.astype(dtype)
    inverse = np.linalg.inv(x[:500].T @ x[:500] + peers.PENALTY * np.eye(32)).astype(dtype)
    theta = (inverse @ (rewards @ x[:500])).astype(dtype)

    def numpy_choice() -> int:
        return int((x @ theta + np.sqrt(np.einsum("ij,ij->i", x @ inverse, x))).argmax())

    assert policy.choose(per_arm=rows) == numpy_choice()
    ours, theirs = in_turns(
        lambda: [policy.choose(per_arm=rows) for _ in range(100)],
        lambda: [numpy_choice() for _ in range(100)],
    )
    work, peer = "A choice among 10,000 rows of 32", f"NumPy, {np.dtype(dtype)}"
    return Ratio(work, peer, 100 / ours, 100 / theirs, "choices/s", target)


def importing() -> Ratio:
    code = """
import sys, time
sys.dont_write_bytecode = False
start = time.process_time()
import numpy
middle = time.process_time()
import pullarm
print(time.process_time() - middle, middle - start)
"""
    times = [run(sys.executable, "-c", code).stdout.split() for _ in range(9)]
    ours, theirs = 1000 * np.array(times, float).min(axis=0)
    return Ratio("`import pullarm`", "`import numpy`", ours, theirs, "ms", 0.5, True)


def measure() -> Iterator[Ratio]:
    logging.getLogger("pullarm").setLevel(logging.ERROR)  # it advises scaling Statlog
    statlog = originals.statlog()
    yield whole_run()
    yield single_calls(statlog)
    yield many_arms(np.float64, 2)
    yield many_arms(np.float32, None)
    yield from loops(statlog)
    yield importing()
