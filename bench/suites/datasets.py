"""Preparing datasets

Processor time on a generated `ratings.csv` with ml-32m's 32 million rows, 200,948 users and over
80,000 movies, with uneven activity and popularity. Ours is a whole `pullarm run` of one round
without cached features: reading, choosing movies and users, the split and the SVD. pandas only
reads the file.
"""

import tempfile
import zipfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from bench.harness import COMMAND, Ratio, best_seconds, peak_megabytes, run

RATINGS, USERS, MOVIES = 32_000_204, 200_948, 84_432
USERS_AT_ONCE = 10_000


def as_csv(*columns: np.ndarray) -> bytes:
    """Whole numbers as lines of text; the third is in tenths. Far quicker than `to_csv`."""
    parts = []
    for place, column in enumerate(columns):
        powers = 10 ** np.arange(len(str(column.max())), dtype=np.uint32)[::-1]
        leading = column.astype(np.uint32)[:, None] // powers
        digits = (leading % 10 + ord("0")).astype(np.uint8)
        if place == 2:
            digits = np.insert(digits, 1, ord("."), axis=1)
        else:
            digits[leading == 0] = 0
        ending = "\n" if place == len(columns) - 1 else ","
        parts += [digits, np.full((len(column), 1), ord(ending), np.uint8)]
    return np.hstack(parts).tobytes().replace(b"\0", b"")


def write_ratings(path: Path) -> None:
    rng = np.random.default_rng(0)
    activity = np.minimum(rng.lognormal(0, 1.2, USERS), 40)
    counts = 20 + rng.multinomial(RATINGS - 20 * USERS, activity / activity.sum())
    ids = 1 + rng.permutation(292_757)[:MOVIES]
    with path.open("wb") as file:
        file.write(b"userId,movieId,rating,timestamp\n")
        for first in range(0, USERS, USERS_AT_ONCE):
            own = counts[first : first + USERS_AT_ONCE]
            users = np.repeat(first + 1 + np.arange(len(own)), own)
            nth = np.arange(len(users)) - np.repeat(own.cumsum() - own, own)
            # A user's ranks in popularity rise strictly, so that no movie is rated twice.
            share = (nth + rng.random(len(users))) / np.repeat(own, own)
            ranks = nth + (150 * (np.exp(share**1.5 * 6.3) - 1)).astype(int)
            stars = 5 * rng.integers(1, 11, len(users))
            times = rng.integers(800_000_000, 1_700_000_000, len(users))
            file.write(as_csv(users, ids[ranks], stars, times))


def command(folder: Path) -> list[object]:
    options = ["--set", "version=ml-32m", "--set", "store_features=false"]
    one_round = ["--policy", "random", "--rounds", 1, "--seeds", 1, "--jobs", 1]
    return [COMMAND, "run", "movielens", "--data", folder, *options, *one_round]


def measure() -> Iterator[Ratio]:
    with tempfile.TemporaryDirectory() as scratch:
        plain = Path(scratch, "unpacked", "ml-32m", "ratings.csv")
        packed = Path(scratch, "ml-32m.zip")
        plain.parent.mkdir(parents=True)
        write_ratings(plain)
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.write(plain, "ml-32m/ratings.csv")
        for form, path in [("unpacked", plain), ("zipped as downloaded", packed)]:
            ours = best_seconds(partial(run, *command(path.parent)), repeats=2)
            theirs = best_seconds(partial(pd.read_csv, path), repeats=2)
            peer = f"pandas {pd.__version__}"
            yield Ratio(f"`movielens`, {form}", peer, RATINGS / ours, RATINGS / theirs, "rows/s", 1)
        peak = peak_megabytes(*command(packed.parent))
        yield Ratio("Its peak memory", "a budget", peak, 1000, "MB", 1, lower_is_better=True)
