"""Linear policies

`lin_ucb` on raw features: 20,480 rounds of Statlog and 4,096 of MNIST, in processor time and with
loading left out. NumPy keeps a float64 inverse for each arm, updated by Sherman-Morrison (in place,
through BLAS, on MNIST). Vowpal Wabbit runs `--cbify` with its default ε-greedy over a file,
parsing included. The regret rows play the very same 30,000 rows on both sides.
"""

import time
from collections.abc import Iterator

import numpy as np

import pullarm
from bench import originals, peers
from bench.harness import COMMAND, CORES, DATA, Ratio, best_seconds, on_cores, peak_megabytes, run

LIN_UCB = [COMMAND, "run", "--policy", "lin_ucb", "--data", DATA, "--jobs", 1]


def our_seconds(dataset: str, rounds: int, seeds: int) -> float:
    """For one run."""
    loading = best_seconds(lambda: run(*LIN_UCB, dataset, "--rounds", 1, "--seeds", 1))
    whole = best_seconds(lambda: run(*LIN_UCB, dataset, "--rounds", rounds, "--seeds", seeds))
    return (whole - loading) / seeds


def our_mistakes(data: originals.Labelled) -> int:
    policy = pullarm.Policy("lin_ucb", n_arms=int(data[1].max()) + 1)
    mistakes = 0
    for x, label in zip(data[0].astype(np.float32), data[1].tolist(), strict=True):
        arm = policy.choose(x)
        policy.learn(x, arm, float(arm == label))
        mistakes += int(arm != label)
    return mistakes


def speed(statlog: originals.Labelled, mnist: originals.Labelled) -> Iterator[Ratio]:
    rows = originals.drawn(statlog, 20480)
    ours = 20480 / our_seconds("statlog", 20480, 100)
    numpy = 20480 / best_seconds(lambda: peers.numpy_lin_ucb(rows))
    yield Ratio("Statlog", "NumPy", ours, numpy, "rounds/s", 30)
    with peers.vowpal_wabbit(rows) as play:
        yield Ratio("Statlog", "Vowpal Wabbit", ours, 20480 / best_seconds(play), "rounds/s", 10)
    images = originals.drawn(mnist, 4096)
    numpy = 4096 / best_seconds(lambda: peers.blas_lin_ucb(images), 1)
    yield Ratio("MNIST", "NumPy", 4096 / our_seconds("mnist", 4096, 2), numpy, "rounds/s", 10)


def accuracy(statlog: originals.Labelled, mnist: originals.Labelled) -> Iterator[Ratio]:
    for name, data, peer in [
        ("Statlog", statlog, peers.numpy_lin_ucb),
        ("MNIST", mnist, peers.blas_lin_ucb),
    ]:
        rows = originals.drawn(data, 30000)
        yield Ratio(f"Regret, {name}", "NumPy", our_mistakes(rows), peer(rows), "", 1.01, True)


def scaling() -> Iterator[Ratio]:
    ours = best_seconds(lambda: run(*LIN_UCB, "mnist", "--rounds", 1, "--seeds", 1))
    gzip = best_seconds(lambda: run("sh", "-c", 'gzip -dc "$0"/*.gz >/dev/null', DATA / "mnist"))
    yield Ratio("Loading MNIST", "`gzip -dc`", ours, gzip, "s", 2, True)
    peak = peak_megabytes(*LIN_UCB, "mnist", "--rounds", "all", "--seeds", 1)
    yield Ratio("Peak memory, all of MNIST", "a budget", peak, 200, "MB", 1, True)

    long, short = our_seconds("wheel", 10**7, 1), our_seconds("wheel", 10**6, 10)
    yield Ratio("Time, 10⁷ rounds of Wheel", "10⁶ rounds", long, short, "s")
    long, short = (peak_megabytes(*LIN_UCB, "--rounds", n, "--seeds", 1) for n in [10**7, 10**6])
    yield Ratio("Peak memory, 10⁷ rounds of Wheel", "10⁶ rounds", long, short, "MB")

    if len(CORES) > 1:
        seeds = 2 * round(5 / our_seconds("covertype", 90000, 2))

        def wall(jobs: int) -> float:
            command = [*LIN_UCB, "covertype", "--rounds", 90000, "--seeds", seeds, "--jobs", jobs]
            return best_seconds(lambda: run(*command), 2, time.perf_counter)

        with on_cores(2):
            yield Ratio(
                "Covertype, two jobs", "one job", seeds / wall(2), seeds / wall(1), "runs/s", 1.8
            )


def measure() -> Iterator[Ratio]:
    statlog, mnist = originals.statlog(), originals.mnist()
    yield from speed(statlog, mnist)
    yield from accuracy(statlog, mnist)
    yield from scaling()
