"""A convolutional network

MNIST, with the same network (two convolutions and two dense layers, 42,000 weights), starting
weights and rows on both sides, for 1,500 rounds with minibatches of 100. The first rows are means
over five seeds, on the schedule of Calvera's published image experiment: a pass after each of the
first 128 rounds, and then after every 128. Our mean mistakes are set against those of Calvera's
worst seed. The last row is one seed on the schedule of its MNIST experiment, with a pass after each
of the first 1,024 rounds; both sides then spend most of their time in the same convolutions of
torch. Calvera 1.0.2 runs a Lightning trainer each round, without logging or checkpoints, and has
its default buffer, which copies itself at every round. Times are processor seconds.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from bench import calvera_cnn, originals
from bench.harness import Ratio

ROUNDS, SEEDS = 1500, 5


def _play(policy: str, seeds: int, initial: int) -> Any:
    """Seconds and mistakes, as [side][2][seed] with ours first."""
    settings: dict[str, Any] = {
        "train_batch_size": 100,
        "learning_rate": 1e-3,
        "weight_decay": 1e-5,
        "min_samples_required_for_training": 128,
        "initial_train_steps": initial,
    }
    if policy != "neural_linear":
        settings["exploration_rate"] = 1e-5
    mnist = originals.mnist()
    runs = [
        [
            calvera_cnn.play(side, policy, originals.drawn(mnist, ROUNDS, seed), seed, **settings)
            for side in ["pullarm", "calvera"]
        ]
        for seed in range(seeds)
    ]
    return np.transpose(runs, (1, 2, 0))


def _speed(work: str, ours: Any, theirs: Any) -> Ratio:
    return Ratio(work, "Calvera", ROUNDS / ours.mean(), ROUNDS / theirs.mean(), "rounds/s", 5)


def measure() -> Iterator[Ratio]:
    for policy in ["neural_ucb", "neural_ts", "neural_linear"]:
        ours, theirs = _play(policy, SEEDS, initial=128)
        yield _speed(f"`{policy}`", ours[0], theirs[0])
        work = f"its regret, which ranges from {ours[1].min():,.0f} to {ours[1].max():,.0f}"
        best, mean = theirs[1].min(), theirs[1].mean()
        peer = f"Calvera's worst; its best is {best:,.0f}, and its mean {mean:,.0f}"
        yield Ratio(
            work, peer, ours[1].mean(), theirs[1].max(), "mistakes", 1, lower_is_better=True
        )
    ours, theirs = _play("neural_ucb", 1, initial=1024)
    yield _speed("`neural_ucb`, 1,024 passes at the start", ours[0], theirs[0])
