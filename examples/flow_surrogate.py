"""Finding DNA 8-mers that a protein binds, with 1,000 measurements.

    python flow_surrogate.py SIX6_REF_R1_8mers.txt.gz

The file is TFBind8 (Barrera et al. 2016, from UniPROBE), which stands in for the laboratory. Each
round fits a surrogate to what has been measured, trains a sampler on the surrogate from the last
round's weights, and measures the best of its draws that differ from one another.
"""

import gzip
import sys

import numpy as np

from pullarm import flow

BASES, LENGTH, STRONG = "ACGT", 8, 0.4
ENV = flow.Stack([flow.Choice(list(BASES)) for _ in range(LENGTH)])


def read_scores(path):
    """Each line has an 8-mer, its reverse complement and their E-score, from -0.5 to 0.5."""
    with gzip.open(path, "rt") as file:
        rows = [line.split() for line in file][1:]
    return {kmer: float(row[2]) for row in rows for kmer in row[:2]}


def counts(letters):
    """How often each stretch of two to four bases occurs in each row of bases from 0 to 3."""
    columns = []
    for width in (2, 3, 4):
        windows = np.lib.stride_tricks.sliding_window_view(letters, width, axis=1)
        codes = windows @ 4 ** np.arange(width)
        columns.append((codes[:, :, None] == np.arange(4**width)).sum(axis=1))
    return np.hstack(columns)


def fit_surrogate(measured):
    """Ridge regression. It gives the log-reward of a batch of the Stack's proxies."""
    x = counts(np.array([[BASES.index(base) for base in kmer] for kmer in measured]))
    y = np.array(list(measured.values()))
    weights = np.linalg.solve(x.T @ x + 3 * np.eye(x.shape[1]), x.T @ (y - y.mean()))
    return lambda proxies: 15 * counts(np.array(proxies, int)[:, :, 0] - 1) @ weights


def random_search(scores, budget=1000, seed=0):
    kmers = np.random.default_rng(seed).choice(list(scores), budget, replace=False)
    return {kmer: scores[kmer] for kmer in kmers}


def search(scores, budget=1000, rounds=8, trajectories=5000, seed=0):
    batch = budget // (rounds + 2)
    measured, sampler = random_search(scores, budget - rounds * batch, seed), None
    for _ in range(rounds):
        options = {"trajectories": trajectories, "hidden": 64, "estimate_trajectories": 0}
        surrogate = fit_surrogate(measured)
        sampler = flow.train(
            ENV, surrogate, transform="exponential", init=sampler, seed=seed, **options
        )
        drawn = sampler.sample(20_000, seed, log_probs=False, best=budget, min_distance=2)
        kmers = ["".join(text.split("; ")[1:]) for text in drawn.objects]
        fresh = [kmer for kmer in kmers if kmer not in measured][:batch]
        measured |= {kmer: scores[kmer] for kmer in fresh}
    return measured


def strong(measured):
    return sum(score >= STRONG for score in measured.values())


if __name__ == "__main__":
    table = read_scores(sys.argv[1])
    print(f"{strong(table)} of {len(table):,} 8-mers bind with an E-score of {STRONG} or more.")
    for name, found in [("Random search", random_search(table)), ("The sampler", search(table))]:
        best = max(found.values())
        print(f"{name} found {strong(found)} in {len(found):,} measurements; its best is {best}.")
