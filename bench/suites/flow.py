"""GFlowNets

Random rollouts are whole trajectories, masks included, on Stacks and Sets from `tests/vectors`.
Mila's `gflownet` is not on PyPI, so its rates were **measured separately**, by its fastest way on
one thread of an AVX-512 machine; those ratios are rough.

Training is 100,000 trajectories of trajectory balance in batches of 16. The peers' times are those
of their loops alone: gfnx 0.0.1 without compiling, loading or evaluating, and torchgfn 2.4.1 over
its first iterations, whose short trajectories favour it. Ours include the exact evaluations, unless
the row says otherwise, and the built-in network's are medians of five seeds.

The peers have two layers of 256 ReLU units and a learned backward policy. On the 8⁴ hypergrid with
R0 = 0.1 so have we: built in, with no replay or local search, like them; and as a torch module
given to `policy=`, with both. QM9 is the preset, whose network is smaller and whose backward policy
is uniform. Its total variation is the worst of the five;
[gfnx's](flow-training.md#what-the-defaults-reach) is higher. The rows for two cores go by the
wall clock, and each version has its own defaults.
"""

import json
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bench.flow_tasks import QM9, gfnx
from bench.harness import (
    COMMAND,
    RELEASE,
    ROOT,
    Ratio,
    cpu_seconds,
    on_cores,
    peer_python,
    pullarm_json,
    released_command,
    run,
)

# For each trace: trajectories to draw, the steps per second of Mila's library, and our target.
ROLLOUTS = {
    "stack/grid_grid": (2_000_000, 25_400, 300),
    "stack/grid_cube": (1_000_000, 27_400, 100),
    "stack/tetris_grid": (500_000, 233, 5_000),
    "sets/fixed": (1_000_000, 71_000, 100),
    "sets/fixed_in_turn": (1_000_000, 54_800, 100),
    "sets/flexible": (1_000_000, 69_100, 100),
}
PLAIN = ["hidden=256", "replay_size=0", "local_search=0"]


def timed(*arguments: object) -> tuple[dict[str, float], float]:
    start = cpu_seconds()
    results = pullarm_json("flow", *arguments)
    return results, cpu_seconds() - start


def rollouts() -> Iterator[Ratio]:
    for name, (count, theirs, target) in ROLLOUTS.items():
        with (ROOT / "tests" / "vectors" / f"{name}.jsonl").open() as trace:
            config = json.loads(trace.readline())["config"]
        with tempfile.TemporaryDirectory() as folder:
            spec = Path(folder) / "spec.json"
            spec.write_text(json.dumps({"env": config}))
            results, seconds = timed("sample", spec, "--trajectories", count)
        ours = results["steps"] / seconds
        yield Ratio(f"Random rollouts, `{name}`", "Mila's, apart", ours, theirs, "steps/s", target)


def five_seeds(preset: str, *settings: str) -> list[tuple[dict[str, float], float]]:
    flags = [word for setting in settings for word in ("--set", setting)]
    return [timed("train", preset, "--seed", seed, *flags) for seed in range(5)]


def rate(runs: list[tuple[dict[str, float], float]]) -> float:
    return statistics.median(results["iterations"] / seconds for results, seconds in runs)


def torch_rate(trajectories: int = 100_000) -> float:
    import torch

    from pullarm import flow

    torch.manual_seed(0)
    layers = [torch.nn.Linear(32, 256), torch.nn.ReLU(), torch.nn.Linear(256, 256), torch.nn.ReLU()]
    policy = torch.nn.Sequential(*layers, torch.nn.Linear(256, 2 * 5))
    options: dict[str, Any] = {"backward_policy": True, "trajectories": trajectories}
    torch.optim.Adam(policy.parameters())  # the first one imports much of torch
    start = cpu_seconds()
    sampler = flow.train("hypergrid", policy=policy, device="cpu", **options)
    if sampler.tv > 0.05:
        raise RuntimeError("the torch policy did not learn, so its rate means nothing")
    return float(sampler.iterations / (cpu_seconds() - start))


def two_cores() -> Iterator[Ratio]:
    def rate_of(command: Path, *arguments: object) -> float:
        runs = [run(command, "flow", "train", *arguments, "--json") for _ in range(3)]
        results = [json.loads(each.stdout) for each in runs]
        return float(max(each["iterations"] / each["seconds"] for each in results))

    unit, ising = "iterations/s", ["ising", "--trajectories", 20_000]
    theirs, alone = rate_of(released_command(), "hypergrid"), rate_of(COMMAND, *ising)
    with on_cores(2):
        ours, shared = rate_of(COMMAND, "hypergrid"), rate_of(COMMAND, *ising)
    yield Ratio("Two cores, the preset `hypergrid`", f"{RELEASE} on one", ours, theirs, unit, 1.7)
    yield Ratio("Two cores, the preset `ising`", "one core", shared, alone, unit)


def measure() -> Iterator[Ratio]:
    yield from rollouts()
    unit, wide = "iterations/s", "avx512" in run(COMMAND, "--version").stdout
    ours = rate(five_seeds("hypergrid", *PLAIN))
    theirs = gfnx("hypergrid", 2000)["iterations_per_second"]
    yield Ratio("Hypergrid", "gfnx", ours, theirs, unit, 4 if wide else 2.5)
    python = peer_python("torchgfn", "torchgfn==2.4.1")
    theirs = float(run(python, ROOT / "bench" / "torchgfn_peer.py", 300).stdout.split()[-1])
    yield Ratio("Hypergrid", "torchgfn", ours, theirs, unit, 10)
    yield Ratio("Hypergrid, a torch MLP", "torchgfn", torch_rate(), theirs, unit, 3)
    yield from two_cores()
    whole = five_seeds("qm9", f"path={QM9}")
    loop = [(each, each["seconds"]) for each, _ in five_seeds("qm9", f"path={QM9}", "max_states=0")]
    theirs = gfnx("qm9")["iterations_per_second"]
    yield Ratio("QM9 at both ends, training alone", "gfnx", rate(loop), theirs, unit, 4)
    yield Ratio("With our reading and exact figures", "gfnx", rate(whole), theirs, unit)
    tv = max(results["tv"] for results, _ in whole)
    yield Ratio("Its total variation", "A budget", tv, 0.02, "", 1, lower_is_better=True)
