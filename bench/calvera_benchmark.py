"""Times Calvera's own benchmark of its LinUCB, under Calvera's interpreter.

Usage: calvera_benchmark.py ROWS.npz ROUNDS. Prints the processor seconds of `run`.
"""

import contextlib
import os
import sys
import time
from typing import Any

import numpy as np
import torch
from calvera.bandits import LinearUCBBandit
from calvera.benchmark import BanditBenchmark
from calvera.benchmark.datasets import AbstractDataset, StatlogDataset


def main(path: str, rounds: int) -> None:
    # Its constructor downloads the rows and drops two features, so ours are put in their place.
    dataset: Any = StatlogDataset.__new__(StatlogDataset)
    AbstractDataset.__init__(dataset, needs_disjoint_contextualization=True)
    rows = np.load(path)
    dataset.X, dataset.y = torch.tensor(rows["x"]).float(), torch.tensor(rows["y"] + 1)
    dataset.contextualizer.n_arms = dataset.num_actions = 7
    os.chdir(os.path.dirname(path))  # it writes logs where it runs
    with contextlib.redirect_stdout(sys.stderr):
        benchmark = BanditBenchmark(LinearUCBBandit(63), dataset, {"max_samples": rounds})
        start = time.process_time()
        benchmark.run()
    print(time.process_time() - start)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
