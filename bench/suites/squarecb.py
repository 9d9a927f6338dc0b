"""SquareCB

`squarecb` and Vowpal Wabbit's `--cbify K --squarecb`, each with its defaults and raw features, over
shuffled rows. Mistakes are the mean of five seeds, and rates the best of them. Vowpal Wabbit reads
its rows from a text file as it goes, as it is normally used; pullarm's loading is left out.
"""

from collections.abc import Iterator
from statistics import mean

from bench import originals, peers
from bench.harness import DATA, Ratio, cpu_seconds, pullarm_json

SEEDS = 5


def measure() -> Iterator[Ratio]:
    for name, title, rounds in [("statlog", "Statlog", 20480), ("mnist", "MNIST", 4096)]:
        data = getattr(originals, name)()
        mistakes, seconds = [], []
        for seed in range(SEEDS):
            with peers.vowpal_wabbit(originals.drawn(data, rounds, seed), "--squarecb") as play:
                start = cpu_seconds()
                mistakes.append(play())
                seconds.append(cpu_seconds() - start)
        runs = pullarm_json(
            *["run", name, "--policy", "squarecb", "--data", DATA, "--set", "scale=none"],
            *["--rounds", rounds, "--seeds", SEEDS, "--jobs", 1],
        )["runs"]
        work = f"{title}, {rounds:,} rounds"
        fastest = min(run["seconds"] for run in runs)
        regret = mean(run["regret"] for run in runs)
        yield Ratio(work, "Vowpal Wabbit", rounds / fastest, rounds / min(seconds), "rounds/s", 1)
        yield Ratio(work, "Vowpal Wabbit", regret, mean(mistakes), "mistakes", 1, True)
