"""Takes each of `auto`'s models and constants away in turn, and shows what that costs.

    python -m bench.ablation [NAME]...

A figure is regret as a multiple of the whole policy's, on the same seeds: the geometric mean over a
group of problems. The last is the processor time of them all. It takes about half an hour.
"""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from statistics import fmean, geometric_mean

from bench import problems
from bench.harness import BUILD, CORES, DATA, run
from bench.problems import REGIMES, Settings, drawn

PROGRAM = BUILD / "bench-ablation"


def groups() -> dict[str, list[Settings]]:
    def of(dataset: str) -> list[Settings]:
        return [each for each in REGIMES.values() if each["dataset"] == dataset]

    forest = {"policies": ["forest"], "seeds": 8}
    return {
        "labels": [each | {"seeds": 2} for each in problems.labelled_tables().values()],
        "rewards": list(problems.reward_tables().values()),
        "clicks": of("clicks"),
        "arms": [drawn("bernoulli_arms", 10000) | {"seeds": 60}],
        "amounts": [*of("amounts"), drawn("amounts", 2000, noise_std=0.01, context_effect=1)],
        "revenue": [each | {"seeds": 12} for each in of("revenue")],
        "drift": [*of("drift"), drawn("drift", 10000, period=1000)],
        "catalogue": [each | {"seeds": 8} for each in of("catalogue")],
        "wheel": [drawn("wheel", 4000) | {"seeds": 16}],
        "forest": [drawn("drift", 6000, change="abrupt", period=2000, context_effect=3) | forest],
    }


def play(without: str, settings: Settings) -> tuple[float, float]:
    """The mean regret, and the seconds."""
    usual = {"policies": ["auto"], "seeds": 4, "seed": 1000, "jobs": 1, "data": str(DATA)}
    runs = json.loads(run(PROGRAM, without, json.dumps(usual | settings)).stdout)["runs"]
    return fmean(each["regret"] for each in runs), sum(each["seconds"] for each in runs)


def measure(without: str) -> dict[str, float]:
    with ThreadPoolExecutor(len(CORES)) as pool:
        started = {
            name: [pool.submit(play, without, each) for each in group]
            for name, group in groups().items()
        }
    results = {name: [each.result() for each in group] for name, group in started.items()}
    figures = {name: geometric_mean(r for r, _ in group) for name, group in results.items()}
    return figures | {"time": sum(s for group in results.values() for _, s in group)}


def main() -> None:
    names = sys.argv[1:] or [line.split()[0] for line in run(PROGRAM).stdout.splitlines()]
    whole = measure("nothing")
    print(f"{'without':20}", *(f"{name:>9}" for name in whole))
    for name in names:
        figures = measure(name)
        print(f"{name:20}", *(f"{figures[key] / whole[key]:9.2f}" for key in whole), flush=True)


if __name__ == "__main__":
    main()
