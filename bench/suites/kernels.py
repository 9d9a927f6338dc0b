"""Instruction sets

The command with each instruction set that the processor has forced in turn, against the plain C
that runs anywhere. The best of several runs, by the time that it reports, which leaves out loading.
Linear models as narrow as Statlog's run the AVX2 kernels under AVX-512 too, so those two rows
differ by noise.
"""

import json
import os
import subprocess
from collections.abc import Iterator

from bench.harness import COMMAND, DATA, Ratio

RUN = f"run --jobs 1 --data {DATA}"
WORK = {
    "`lin_ucb`, Statlog": f"{RUN} statlog --policy lin_ucb --rounds all --seeds 50",
    "`lin_ucb`, MNIST": f"{RUN} mnist --policy lin_ucb --rounds 2048 --seeds 1",
    "`auto`, Covertype": f"{RUN} covertype --policy auto --rounds 5000 --seeds 1",
    "GFlowNet training": "flow train hypergrid --trajectories 8000",
}


def call(kernels: str, arguments: str) -> subprocess.CompletedProcess[bytes]:
    environment = os.environ | {"PULLARM_KERNELS": kernels}
    return subprocess.run([COMMAND, *arguments.split()], env=environment, capture_output=True)


def rate(kernels: str, arguments: str) -> float:
    results = [json.loads(call(kernels, f"{arguments} --json").stdout) for _ in range(3)]
    runs = [run for each in results for run in each.get("runs", [each])]
    return max(
        float(run.get("rounds") or run["iterations"]) / float(run["seconds"]) for run in runs
    )


def measure() -> Iterator[Ratio]:
    sets = [name for name in ["avx512", "avx2", "neon"] if not call(name, "--version").returncode]
    for work, arguments in WORK.items():
        plain = rate("scalar", arguments)
        unit = "rounds/s" if arguments.startswith("run") else "iterations/s"
        for name in sets:
            yield Ratio(f"{work}, `{name}`", "`scalar`", rate(name, arguments), plain, unit)
