"""What the suites share: paths, timers, and the row that they report."""

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parent.parent
BUILD = Path(os.environ.get("PULLARM_BUILD", ROOT / "build" / "release")).resolve()
DATA = Path(os.environ.get("PULLARM_TEST_DATA", ROOT.parent / "shared" / "data")).resolve()
PEERS = Path(os.environ.get("PULLARM_PEERS", ROOT / "build" / "peers")).resolve()
COMMAND = BUILD / "pullarm"
RELEASE = "c645bd9"
RIVALS = ["Calvera", "gfnx", "gzip", "Mila", "NumPy", "pandas", "torchgfn", "Vowpal Wabbit"]
CORES = sorted(os.sched_getaffinity(0))


@dataclass(frozen=True)
class Ratio:
    """Our figure over a peer's, or over a budget. `target` bounds that ratio."""

    work: str
    peer: str
    ours: float
    theirs: float
    unit: str
    target: float | None = None
    lower_is_better: bool = False

    @property
    def ratio(self) -> float:
        return self.ours / self.theirs

    @property
    def lost(self) -> bool:
        """Whether another library does better."""
        worse = self.ratio > 1.01 if self.lower_is_better else self.ratio < 0.99
        return worse and any(rival in self.peer for rival in RIVALS)

    @property
    def short(self) -> bool:
        if self.target is None:
            return False
        return self.ratio > self.target if self.lower_is_better else self.ratio < self.target


def run(*command: object) -> subprocess.CompletedProcess[str]:
    done = subprocess.run([str(c) for c in command], capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"{command} failed:\n{done.stderr}")
    return done


def pullarm_json(*arguments: object) -> Any:
    return json.loads(run(COMMAND, *arguments, "--json").stdout)


def cpu_seconds() -> float:
    """Processor time of this process and of its finished children."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def best_seconds(
    work: Callable[[], object], repeats: int = 3, clock: Callable[[], float] = cpu_seconds
) -> float:
    durations = []
    for _ in range(repeats):
        start = clock()
        work()
        durations.append(clock() - start)
    return min(durations)


def peak_megabytes(*command: object) -> float:
    return int(run("time", "-f", "%M", *command).stderr.split()[-1]) * 1024 / 1e6


@contextmanager
def on_cores(count: int) -> Iterator[None]:
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, CORES[-count:])
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def peer_python(name: str, *requirements: str) -> Path:
    """The interpreter of an environment that holds these packages, made on first use."""
    python = PEERS / name / "bin" / "python"
    finished = PEERS / name / "installed"
    if not finished.exists():
        run(sys.executable, "-m", "venv", PEERS / name)
        run(python, "-m", "pip", "install", *requirements)
        finished.touch()
    return python


def released_command() -> Path:
    """The command of the last release, built from this repository's history on first use."""
    folder = PEERS / RELEASE
    if not (folder / "build" / "pullarm").exists():
        archive = PEERS / f"{RELEASE}.tar"
        PEERS.mkdir(parents=True, exist_ok=True)
        run("git", "-C", ROOT, "archive", "--output", archive, RELEASE)
        shutil.unpack_archive(archive, folder)
        run("cmake", "-S", folder, "-B", folder / "build", "-G", "Ninja")
        run("cmake", "--build", folder / "build")
    return folder / "build" / "pullarm"


def calvera_python() -> Path:
    return peer_python("calvera", "calvera[benchmark]==1.0.2", "cffi")
