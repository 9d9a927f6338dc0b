"""Loading tables

Rows per second of processor time, on generated files, against `pandas.read_csv` with its default
parser. Ours is a whole `pullarm run` of one round: for a user's table that includes inferring the
columns and encoding every row, which pandas is not asked to do. The Covertype file has the
original's 581,012 rows, columns and ranges. The mixed table has a million rows of an identifier, a
timestamp, two full-precision numbers, a count and four categories. A pandas frame of
300,000 rows of 20 floats and a label is loaded beside the same numbers as arrays. The Parquet file
has 10 million rows of eight numbers and a label, and is played with the default settings.
"""

import gzip
import logging
import shutil
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import pullarm
from bench.harness import Ratio, best_seconds, peak_megabytes, pullarm_json

COVERTYPE_ROWS = 581_012
MIXED_ROWS = 1_000_000
RANGES = [(1859, 3858), (0, 360), (0, 66), (0, 1397), (-173, 601), (0, 7117)]
RANGES += [(0, 254), (0, 254), (0, 254), (0, 7173)]


def write_covertype(path: Path) -> None:
    rng = np.random.default_rng(0)
    measures = [rng.integers(low, high + 1, COVERTYPE_ROWS) for low, high in RANGES]
    flags = [np.eye(n, dtype=np.int8)[rng.integers(n, size=COVERTYPE_ROWS)] for n in (4, 40)]
    rows = np.column_stack([*measures, *flags, rng.integers(1, 8, COVERTYPE_ROWS)])
    np.savetxt(path, rows, fmt="%d", delimiter=",")


def write_mixed(path: Path) -> None:
    rng = np.random.default_rng(0)
    seconds = rng.integers(1_600_000_000, 1_700_000_000, MIXED_ROWS)
    columns = {
        "id": np.arange(MIXED_ROWS),
        "time": pd.to_datetime(seconds, unit="s"),
        "score": rng.normal(size=MIXED_ROWS),
        "share": rng.random(MIXED_ROWS),
        "visits": rng.poisson(5, MIXED_ROWS),
    }
    for name, size in [("device", 3), ("country", 60), ("source", 12), ("label", 5)]:
        columns[name] = rng.choice([f"{name}-{i}" for i in range(size)], MIXED_ROWS)
    pd.DataFrame(columns).to_csv(path, index=False)


def compress(path: Path, packed: Path) -> None:
    packed.parent.mkdir()
    with path.open("rb") as source, gzip.open(packed, "wb", compresslevel=6) as target:
        shutil.copyfileobj(source, target)


def load(*arguments: object) -> None:
    pullarm_json("run", *arguments, "--policy", "random", "--rounds", 1, "--seeds", 1, "--jobs", 1)


def numbers(rows: int, columns: int) -> pd.DataFrame:
    x = np.random.default_rng(0).normal(size=(rows, columns))
    return pd.DataFrame(x).add_prefix("x").assign(label=x[:, :4].argmax(axis=1))


def typed_tables() -> Iterator[Ratio]:
    logging.getLogger("pullarm").setLevel(logging.ERROR)
    frame = numbers(300_000, 20)
    arrays = np.ascontiguousarray(frame.iloc[:, :-1]), frame.label.to_numpy()
    once = partial(pullarm.run, policies="random", rounds=1, seeds=1, jobs=1)
    ours = best_seconds(lambda: once(frame, label="label"), repeats=7)
    theirs = best_seconds(lambda: once(arrays), repeats=7)
    yield Ratio("A frame", "its arrays", 1e3 * ours, 1e3 * theirs, "ms", 5, lower_is_better=True)
    with tempfile.TemporaryDirectory() as scratch:
        numbers(10_000_000, 8).to_parquet(path := Path(scratch, "large.parquet"))
        peak = peak_megabytes(sys.executable, "-m", "pullarm", "run", path, "--label", "label")
    yield Ratio("Parquet, peak memory", "a budget", peak, 1000, "MB", 1, lower_is_better=True)


def measure() -> Iterator[Ratio]:
    yield from text_files()
    yield from typed_tables()


def text_files() -> Iterator[Ratio]:
    with tempfile.TemporaryDirectory() as scratch:
        plain, mixed = Path(scratch, "covtype.data"), Path(scratch, "mixed.csv")
        packed = Path(scratch, "packed", "covtype.data.gz")
        write_covertype(plain)
        compress(plain, packed)
        write_mixed(mixed)
        cases: list[tuple[str, Path, list[object], float | None]] = [
            (
                "`covertype`, gzipped as downloaded",
                packed,
                ["covertype", "--data", packed.parent],
                2,
            ),
            ("`covertype`, unpacked", plain, ["covertype", "--data", scratch], 2),
            ("The unpacked file as a user's table", plain, [plain, "--label", 55], None),
            ("A mixed table", mixed, [mixed, "--label", "label"], None),
        ]
        for work, path, arguments, target in cases:
            rows, header = (MIXED_ROWS, 0) if path == mixed else (COVERTYPE_ROWS, None)
            ours = best_seconds(partial(load, *arguments))
            theirs = best_seconds(partial(pd.read_csv, path, header=header))
            yield Ratio(
                work, f"pandas {pd.__version__}", rows / ours, rows / theirs, "rows/s", target
            )
