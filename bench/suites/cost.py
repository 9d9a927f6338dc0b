"""Awkward shapes

Small files that are large in one direction, each through the whole command on one thread, in
processor time. The log has 5,000 rows, the wide table 20 and the LIBSVM file 50. The Stack is of
two-way Choices, and is trained on 160 trajectories with no exact figures.
"""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from bench.harness import COMMAND, Ratio, cpu_seconds, peak_megabytes


def budgeted(
    work: str, seconds: float | None, megabytes: float | None, *arguments: object
) -> Iterator[Ratio]:
    start = cpu_seconds()
    peak = peak_megabytes(COMMAND, *arguments)
    if seconds:
        yield Ratio(work, "a budget", cpu_seconds() - start, seconds, "s", 1, True)
    if megabytes:
        yield Ratio(f"{work}, peak memory", "a budget", peak, megabytes, "MB", 1, True)


def measure() -> Iterator[Ratio]:
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        log, wide, sparse, stack = (Path(folder, name) for name in ["a", "b", "c", "d.yaml"])
        rows = pd.DataFrame(rng.normal(size=(5000, 2)), columns=["x1", "x2"])
        actions = [f"item{i}" for i in rng.permutation(5000) % 1000]
        clicks = rng.binomial(1, 0.3, 5000)
        rows.assign(action=actions, reward=clicks, propensity=0.001).to_csv(log, index=False)
        yield from budgeted("`evaluate`, 1,000 arms", 6, None, "evaluate", log)

        table = pd.DataFrame(rng.integers(100, size=(20, 10_000))).add_prefix("x")
        table.assign(y=np.arange(20) % 2).to_csv(wide, index=False)
        run = ["run", wide, "--label=y", "--policy=random", "--seeds=1", f"--log={folder}/log.csv"]
        yield from budgeted("`run --log`, 10,000 columns", 0.5, None, *run)

        sparse.write_text("".join(f"{i % 2} {i + 1}:1 {2**26 - 1}:2\n" for i in range(50)))
        yield from budgeted("`run`, the LIBSVM index 2²⁶ − 1", None, 50, "run", sparse)

        env = {"type": "Stack", "subenvs": [{"type": "Choice", "n_options": 2}] * 400}
        stack.write_text(json.dumps({"env": env, "reward": "uniform"}))
        yield from budgeted("`flow check`, 400 stages", 10, None, "flow", "check", stack)
        train = ["flow", "train", stack, "--trajectories=160", "--max-states=0"]
        yield from budgeted("`flow train`, 400 stages", 10, 200, *train)
