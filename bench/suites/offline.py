"""Logged decisions

The log is a generated CSV file of 10 million rows: eight numbers, a category, one of 7 actions, a
click and a propensity. `pullarm evaluate` reads it, cross-fits a reward model and computes all six
estimators; pandas only reads it. Both are timed in processor seconds. A saved policy costs more,
since its model scores every row.
"""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from bench.harness import COMMAND, Ratio, best_seconds, peak_megabytes, run

ROWS, PIECE, ARMS = 10_000_000, 200_000, 7


def piece(seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(PIECE, 8)).round(3)
    favourite = x[:, 1:].argmax(axis=1)
    action = np.where(rng.random(PIECE) < 0.3, rng.integers(ARMS, size=PIECE), favourite)
    return (
        pd.DataFrame(x)
        .add_prefix("x")
        .assign(
            device=rng.choice(["phone", "tablet", "desktop"], PIECE),
            action=action,
            reward=(rng.random(PIECE) < 0.05 + 0.2 * (x[np.arange(PIECE), action] > 1)).astype(int),
            propensity=(0.3 / ARMS + 0.7 * (action == favourite)).round(6),
        )
    )


def measure() -> Iterator[Ratio]:
    with tempfile.TemporaryDirectory() as folder:
        log, earlier, saved = (Path(folder, name) for name in ["log.csv", "old.csv", "p.policy"])
        for seed in range(ROWS // PIECE):
            piece(seed + 2).to_csv(log, mode="a", header=seed == 0, index=False)
        piece(1)[:20_000].to_csv(earlier, index=False)
        run(COMMAND, "evaluate", earlier, "--policy", "lin_ucb", "--save", saved)
        theirs = best_seconds(lambda: pd.read_csv(log), repeats=2)
        for name, policy in [("`random`", "random"), ("a saved `lin_ucb`", saved)]:
            command = [COMMAND, "evaluate", log, "--policy", policy, "--jobs", 1]
            ours = best_seconds(partial(run, *command), repeats=2)
            work = f"10 million rows, {name}"
            yield Ratio(work, "`pandas.read_csv`", ROWS / ours, ROWS / theirs, "rows/s", 1)
        peak = peak_megabytes(*command)
        yield Ratio("The same, peak memory", "a budget", peak, 500, "MB", 1, lower_is_better=True)
