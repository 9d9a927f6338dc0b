"""GFlowNets

Random rollouts are whole trajectories, masks included, on three of the Stacks in
`tests/vectors/stack`. Mila's `gflownet` is not on PyPI, so its rates were **measured separately**,
on one thread of an AVX-512 machine; those three ratios are rough.

Training is trajectory balance on the 8⁴ hypergrid with R0 = 0.1, batches of 16, two layers of 256
ReLU units and a learned backward policy, in processor time. Ours is the whole command over 100,000
trajectories, exact evaluations included. gfnx 0.0.1 is timed without compilation, and torchgfn
2.4.1 over its first iterations, whose short trajectories favour it. The last row is our exact total
variation after those runs, as the mean of five seeds under the default schedule.
"""

import json
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

from bench.harness import COMMAND, ROOT, Ratio, cpu_seconds, peer_python, pullarm_json, run

# For each trace: trajectories to draw, the steps per second of Mila's library, and our target.
ROLLOUTS = {
    "grid_grid": (2_000_000, 25_400, 300),
    "grid_cube": (1_000_000, 27_400, 100),
    "tetris_grid": (500_000, 233, 5_000),
}


def timed(*arguments: object) -> tuple[dict[str, float], float]:
    start = cpu_seconds()
    results = pullarm_json("flow", *arguments)
    return results, cpu_seconds() - start


def rollouts() -> Iterator[Ratio]:
    for name, (count, theirs, target) in ROLLOUTS.items():
        with (ROOT / "tests" / "vectors" / "stack" / f"{name}.jsonl").open() as trace:
            config = json.loads(trace.readline())["config"]
        with tempfile.TemporaryDirectory() as folder:
            spec = Path(folder) / "spec.json"
            spec.write_text(json.dumps({"env": config}))
            results, seconds = timed("sample", spec, "--trajectories", count)
        ours = results["steps"] / seconds
        yield Ratio(f"Random rollouts, `{name}`", "Mila's, apart", ours, theirs, "steps/s", target)


def peer_rate(name: str, iterations: int, *requirements: str) -> float:
    script = ROOT / "bench" / f"{name}_peer.py"
    return float(run(peer_python(name, *requirements), script, iterations).stdout.split()[-1])


def measure() -> Iterator[Ratio]:
    yield from rollouts()
    runs = [timed("train", "hypergrid", "--seed", seed) for seed in range(5)]
    ours = statistics.median(results["iterations"] / seconds for results, seconds in runs)
    wide = "avx512" in run(COMMAND, "--version").stdout
    gfnx = peer_rate("gfnx", 2000, "gfnx==0.0.1", "optax")
    yield Ratio("Training", "gfnx", ours, gfnx, "iterations/s", 4 if wide else 2.5)
    torchgfn = peer_rate("torchgfn", 300, "torchgfn==2.4.1")
    yield Ratio("Training", "torchgfn", ours, torchgfn, "iterations/s", 10)
    tv = statistics.mean(results["tv"] for results, _ in runs)
    yield Ratio("Total variation", "A budget", tv, 0.02, "", 1, lower_is_better=True)
