"""Sweeps

10,000 runs of 1,000 rounds each on Covertype, with `--out`: `lin_ucb` and `lin_ts`, 50 values of
`lambda_`, 100 seeds. Bookkeeping is all of the command's time apart from loading and the
runs' own rounds: making policies, the journal, the JSON, the CSV files and the report.
"""

import json
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from bench.harness import COMMAND, DATA, Ratio, best_seconds, run

COVERTYPE = [COMMAND, "run", "covertype", "--data", DATA, "--jobs", 1]


def measure() -> Iterator[Ratio]:
    penalties = ",".join(str(1 + step) for step in range(50))
    sweep = ["--policy", "lin_ucb,lin_ts", "--sweep", f"lambda_={penalties}", "--seeds", 100]
    one_round = [*COVERTYPE, "--policy", "random", "--rounds", 1, "--seeds", 1]
    loading = best_seconds(lambda: run(*one_round), clock=time.perf_counter)
    with tempfile.TemporaryDirectory() as name:
        command = [*COVERTYPE, *sweep, "--rounds", 1000, "--out", name]
        whole = best_seconds(lambda: run(*command), 1, time.perf_counter) - loading
        results = json.loads(Path(name, "results.json").read_text())
        playing = sum(each["seconds"] for each in results["runs"] + results["tuning"])
        yield Ratio("Bookkeeping", "the whole sweep", whole - playing, whole, "s", 0.1, True)
        size = Path(name, "report.html").stat().st_size / 1e6
        yield Ratio("Its report", "a budget", size, 5, "MB", 1, True)
