"""Ten times the size

Each job at its usual size and at ten times that, as the whole command on one thread. The table is
the example of customers repeated, and the log the example of clicks. Nearly all of `evaluate`'s
time goes to training and asking `auto`; a linear policy's rate is under "Logged decisions".
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from bench.harness import COMMAND, ROOT, Ratio, cpu_seconds, peak_megabytes

# For each job: its usual size, and its arguments. A file has that many rows.
JOBS = {
    "`run`, {size:,} rounds of Wheel": (10_000, "run --rounds {size} --jobs 1"),
    "`run`, a table of {size:,} rows": (
        1_000_000,
        "run {customers} --label plan --set ignore=[id] --seeds 1 --jobs 1",
    ),
    "`evaluate`, {size:,} rows": (
        100_000,
        "evaluate {clicks} --action item --reward click --propensity p --jobs 1",
    ),
    "`llm`, {size:,} episodes of each baseline": (10_000, "llm -n {size} -r 1 --seed 0 --jobs 1"),
    "`llm buttons`, {size:,} episodes of each": (10_000, "llm buttons -n {size} -r 1 --jobs 1"),
    "`flow train`, {size:,} trajectories": (100_000, "flow train hypergrid --trajectories {size}"),
    "`flow sample`, {size:,} objects": (1_000_000, "flow sample hypergrid --trajectories {size}"),
}


def repeated(example: Path, rows: int, folder: str) -> Path:
    header, body = example.read_bytes().split(b"\n", 1)
    path = Path(folder) / example.name
    path.write_bytes(header + b"\n" + body * (rows // body.count(b"\n")))
    return path


def cost(arguments: str, size: int) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        examples = [path for path in ROOT.glob("examples/*.csv") if path.stem in arguments]
        files = {path.stem: repeated(path, size, folder) for path in examples}
        start = cpu_seconds()
        peak = peak_megabytes(COMMAND, *(w.format(size=size, **files) for w in arguments.split()))
        return cpu_seconds() - start, peak


def measure() -> Iterator[Ratio]:
    for name, (size, arguments) in JOBS.items():
        usual, large = cost(arguments, size), cost(arguments, 10 * size)
        yield Ratio(name.format(size=10 * size), f"{size:,}", large[0], usual[0], "s")
        yield Ratio("Its peak memory", f"{size:,}", large[1], usual[1], "MB")
