"""Regret with pretrained encoders beside native features: the table in docs/datasets.md.

    python -m bench.encoder_regret [MODEL...]

Both sides play the same rows, in a new order for each seed. The first run embeds them, which on one
core takes minutes for each model; later runs find them in the cache.
"""

import sys
from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_matrix

import pullarm
from bench.harness import DATA
from pullarm.torch import EncodedDataset, ImdbMovieReviews, TinyImageNetDataset

SEEDS = 10
CASES = [
    (ImdbMovieReviews, "google/bert_uncased_L-2_H-128_A-2", 2400),
    (ImdbMovieReviews, "bert", 1200),
    (TinyImageNetDataset, "resnet18", 2400),
]


def share_of_random(rows: object, rounds: int, arms: int) -> str:
    runs = pullarm.run(rows, "auto", rounds, SEEDS, jobs=1).runs
    shares = np.array([run["regret"] for run in runs]) / (rounds * (1 - 1 / arms))
    return f"{shares.mean():.3f} ± {shares.std(ddof=1):.3f}"


def table(models: list[str]) -> Iterator[list[object]]:
    for kind, model, rounds in CASES:
        if models and model not in models:
            continue
        dataset = kind(DATA, native_features=True)
        rows = np.random.default_rng(0).permutation(len(dataset))[:rounds].tolist()
        features, rewards = map(np.array, zip(*(dataset[row] for row in rows), strict=True))
        native = csr_matrix(features[:, 0]) if kind is ImdbMovieReviews else features[:, 0]
        sides = [(native, rewards), EncodedDataset(dataset, model, rows)]
        shares = [share_of_random(side, rounds, dataset.num_actions) for side in sides]
        yield [f"`{dataset.name}`", f"{rounds:,}", shares[0], f"`{model}`", shares[1]]


if __name__ == "__main__":
    for cells in table(sys.argv[1:]):
        print("|", " | ".join(map(str, cells)), "|", flush=True)
