"""Takes each of `auto`'s models and constants away in turn, and shows what that costs.

    python -m bench.ablation [NAME]...

A figure is regret as a multiple of the whole policy's, on the same seeds: the geometric mean over a
group of problems. The last is the processor time of them all. Differences of under 5% are mostly
luck, but for the labelled tables'. It takes about half an hour.
"""

import json
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import fmean, geometric_mean

import numpy as np

from bench import problems
from bench.harness import BUILD, CORES, DATA, run
from bench.problems import REGIMES, Settings, drawn

PROGRAM = BUILD / "bench-ablation"


def write_uneven(path: Path, noise: float | None) -> Settings:
    """A table whose rewards no line fits: amounts with this noise, or clicks. Arms share luck."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(4000, 5))
    scores = np.sign(x * np.roll(x, 1, axis=1)) * rng.normal(size=5) + (abs(x) > 0.8) * rng.normal(
        size=5
    )
    luck = rng.random((4000, 1)) if noise is None else rng.normal(size=(4000, 1))
    rewards = luck < 1 / (1 + np.exp(1.5 - 2 * scores)) if noise is None else scores + noise * luck
    arms = [f"arm{i}" for i in range(5)]
    header = ",".join([*"abcde", *arms])
    np.savetxt(path, np.c_[x, rewards], "%.4g", ",", header=header, comments="")
    return {"dataset": str(path), "set": {"rewards": arms}, "seeds": 8}


def groups(folder: Path) -> dict[str, list[Settings]]:
    def of(dataset: str, seeds: int) -> list[Settings]:
        return [s | {"seeds": seeds} for s in REGIMES.values() if s["dataset"] == dataset]

    alike = {"correlation": 0.9, "context_effect": 3}
    often = drawn("clicks", 5000, rate=0.8, arm_effect=0.8, context_effect=0.1, n_features=2)
    return {
        "labels": [each | {"seeds": 2} for each in problems.labelled_tables().values()],
        "images": [{"dataset": "mnist", "rounds": 2000, "seeds": 2}],
        "rewards": list(problems.reward_tables().values()),
        "uneven": [write_uneven(folder / f"{noise}.csv", noise) for noise in (None, 0.1, 2)],
        "clicks": of("clicks", 3),
        "often": [often | {"seeds": 30}],
        "arms": [drawn("bernoulli_arms", 10000) | {"seeds": 60}],
        "amounts": [*of("amounts", 8), drawn("amounts", 2000, noise_std=0.01, context_effect=1)],
        "revenue": of("revenue", 16),
        "drift": [*of("drift", 4), drawn("drift", 10000, period=1000)],
        "alike": [
            drawn("drift", 10000, n_features=15, **alike),
            drawn("clicks", 10000, n_features=40, **alike),
        ],
        "catalogue": of("catalogue", 8),
        "wheel": [drawn("wheel", 4000) | {"seeds": 16}],
        "alone": [
            drawn("drift", 6000, change="abrupt", period=2000, context_effect=3)
            | {"policies": ["forest"]},
            drawn("clicks", 10000, rate=0.15, n_features=4, context_effect=1)
            | {"policies": ["kernel"]},
        ],
    }


def play(without: str, settings: Settings) -> tuple[float, float]:
    """The mean regret, and the seconds."""
    usual = {"policies": ["auto"], "seeds": 4, "seed": 1000, "jobs": 1, "data": str(DATA)}
    runs = json.loads(run(PROGRAM, without, json.dumps(usual | settings)).stdout)["runs"]
    return fmean(each["regret"] for each in runs), sum(each["seconds"] for each in runs)


def measure(without: str, by_group: dict[str, list[Settings]]) -> dict[str, float]:
    with ThreadPoolExecutor(len(CORES)) as pool:
        started = {
            name: [pool.submit(play, without, each) for each in group]
            for name, group in by_group.items()
        }
    results = {name: [each.result() for each in group] for name, group in started.items()}
    figures = {name: geometric_mean(r for r, _ in group) for name, group in results.items()}
    return figures | {"time": sum(s for group in results.values() for _, s in group)}


def main() -> None:
    names = sys.argv[1:] or [line.split()[0] for line in run(PROGRAM).stdout.splitlines()]
    with tempfile.TemporaryDirectory() as folder:
        by_group = groups(Path(folder))
        whole = measure("nothing", by_group)
        print(f"{'without':20}", *(f"{name:>9}" for name in whole))
        for name in names:
            ratios = [figure / whole[key] for key, figure in measure(name, by_group).items()]
            print(f"{name:20}", *(f"{ratio:9.2f}" for ratio in ratios), flush=True)


if __name__ == "__main__":
    main()
