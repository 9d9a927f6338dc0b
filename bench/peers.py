"""LinUCB as a careful NumPy user writes it, and Vowpal Wabbit. Each returns its mistakes."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from scipy.linalg import blas

from bench.originals import Labelled

PENALTY = 1.01  # lambda_ + eps


def numpy_lin_ucb(data: Labelled) -> int:
    """Sherman-Morrison for each arm, with all arms scored in one call: best for few features."""
    arms, width = data[1].max() + 1, data[0].shape[1]
    inverses = np.tile(np.eye(width) / PENALTY, (arms, 1, 1))
    theta = np.zeros((arms, width))
    mistakes = 0
    for x, label in zip(data[0], data[1].tolist(), strict=True):
        gains = inverses @ x
        means, variances = theta @ x, gains @ x
        arm = int((means + np.sqrt(variances)).argmax())
        gain = gains[arm] / (1 + variances[arm])
        inverses[arm] -= gain[:, None] * gains[arm]
        theta[arm] += gain * ((arm == label) - means[arm])
        mistakes += arm != label
    return mistakes


def blas_lin_ucb(data: Labelled) -> int:
    """The same through in-place symv and syr: best for many features."""
    arms, width = data[1].max() + 1, data[0].shape[1]
    inverses = [np.asfortranarray(np.eye(width) / PENALTY) for _ in range(arms)]
    theta = np.zeros((arms, width))
    mistakes = 0
    for x, label in zip(data[0], data[1].tolist(), strict=True):
        gains = np.array([blas.dsymv(1.0, inverse, x) for inverse in inverses])
        means, variances = theta @ x, gains @ x
        arm = int((means + np.sqrt(variances)).argmax())
        blas.dsyr(-1 / (1 + variances[arm]), gains[arm], a=inverses[arm], overwrite_a=True)
        theta[arm] += gains[arm] * (((arm == label) - means[arm]) / (1 + variances[arm]))
        mistakes += arm != label
    return mistakes


@contextmanager
def vowpal_wabbit(data: Labelled, *flags: str) -> Iterator[Callable[[], float]]:
    """Writes the rows to a file, and gives a function that runs --cbify over it."""
    from vowpalwabbit import Workspace

    # With a row for each arm, as SquareCB has, --cbify confuses features with adjacent numbers.
    # Names are hashed apart; numbers are quicker to read.
    name = "x" if "--squarecb" in flags else ""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "rows.vw"
        with path.open("w") as file:
            for x, label in zip(*data, strict=True):
                print(label + 1, "|", *(f"{name}{i}:{x[i]:g}" for i in x.nonzero()[0]), file=file)

        def play() -> float:
            arms = str(data[1].max() + 1)
            workspace = Workspace(arg_list=["--cbify", arms, "-d", str(path), "--quiet", *flags])
            mistakes = float(workspace.get_sum_loss())
            workspace.finish()
            return mistakes

        yield play
