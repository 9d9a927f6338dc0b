"""Linear policies

`lin_ucb` on raw features: 20,480 rounds of Statlog and 4,096 of MNIST, in processor time and with
loading left out. NumPy keeps a float64 inverse for each arm, updated by Sherman-Morrison (in place,
through BLAS, on MNIST). Vowpal Wabbit runs `--cbify` with its default ε-greedy over a file, parsing
included. On MNIST a run scores 64 contexts in one pass, and corrects them for the updates in
between. The regret rows play the very same 30,000 rows on both sides.
"""

from collections.abc import Iterator

import numpy as np

import pullarm
from bench import originals, peers
from bench.harness import COMMAND, DATA, Ratio, best_seconds, run

LIN_UCB = [COMMAND, "run", "--policy", "lin_ucb", "--data", DATA, "--jobs", 1]


def our_seconds(dataset: str, rounds: int, seeds: int) -> float:
    """For one run."""
    loading = best_seconds(lambda: run(*LIN_UCB, dataset, "--rounds", 1, "--seeds", 1))
    whole = best_seconds(lambda: run(*LIN_UCB, dataset, "--rounds", rounds, "--seeds", seeds))
    return (whole - loading) / seeds


def our_mistakes(data: originals.Labelled) -> int:
    policy = pullarm.Policy("lin_ucb", n_arms=int(data[1].max()) + 1, selector="argmax")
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
    yield Ratio("MNIST", "NumPy", 4096 / our_seconds("mnist", 4096, 2), numpy, "rounds/s", 25)


def accuracy(statlog: originals.Labelled, mnist: originals.Labelled) -> Iterator[Ratio]:
    for name, data, peer in [
        ("Statlog", statlog, peers.numpy_lin_ucb),
        ("MNIST", mnist, peers.blas_lin_ucb),
    ]:
        rows = originals.drawn(data, 30000)
        yield Ratio(f"Regret, {name}", "NumPy", our_mistakes(rows), peer(rows), "", 1.01, True)


def measure() -> Iterator[Ratio]:
    statlog, mnist = originals.statlog(), originals.mnist()
    yield from speed(statlog, mnist)
    yield from accuracy(statlog, mnist)
