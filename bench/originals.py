"""The datasets as NumPy arrays, read without pullarm."""

import gzip

import numpy as np
from numpy.typing import NDArray

from bench.harness import DATA

Labelled = tuple[NDArray[np.float64], NDArray[np.int64]]


def statlog() -> Labelled:
    rows = np.vstack([np.loadtxt(DATA / "statlog" / f"shuttle.{part}") for part in ["trn", "tst"]])
    return rows[:, :-1].copy(), rows[:, -1].astype(np.int64) - 1


def mnist() -> Labelled:
    def idx(name: str, header: int) -> NDArray[np.uint8]:
        files = [DATA / "mnist" / f"{part}-{name}-ubyte.gz" for part in ["train", "t10k"]]
        return np.frombuffer(
            b"".join(gzip.decompress(file.read_bytes())[header:] for file in files), np.uint8
        )

    pixels = idx("images-idx3", 16).reshape(-1, 784)
    return pixels.astype(np.float64), idx("labels-idx1", 8).astype(np.int64)


def drawn(data: Labelled, rounds: int, seed: int = 0) -> Labelled:
    order = np.random.default_rng(seed).permutation(len(data[1]))[:rounds]
    return data[0][order], data[1][order]
