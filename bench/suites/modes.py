"""What the defaults reach

Each figure of ours is the **worst of five seeds**, after 100,000 trajectories with the defaults.
`make bench SUITES=modes` measures them all, and `python -m bench.flow_tasks ising 0 6 0.44` one
run. gfnx 0.0.1 has as many trajectories and one seed, with the settings of its own baselines.

Total variations are exact. TFBind8 and QM9 have gfnx's rewards, and like the periodic Ising
lattices are built in order from Choices; gfnx grows QM9 at both ends and sets spins in any order. A
KL divergence is from 10,000 draws and the exact log Z; gfnx's is over trajectories, an upper bound.
The imbalance is the distance from a half of the share of draws with most spins up. Scrabble has
Mila's vocabulary, whose log Z is 13.84. In every run the lower limit of log Z was below the truth,
or the suite would have stopped.
"""

from collections.abc import Iterator

from bench.flow_tasks import TASKS, Figures, gfnx
from bench.harness import ROOT, Ratio

PAGE = ROOT / "docs" / "flow-training.md"
LATTICES = [(4, 0.7, 0.05), (6, 0.44, 0.05), (6, 0.6, 0.05), (8, 0.44, 0.2)]  # side, β, most KL
TABLES = [("tfbind8", "TFBind8", 0.13), ("qm9", "QM9", 0.012), ("hypergrid", "8⁴ hypergrid", 0.011)]


def five_seeds(task: str, *arguments: float) -> list[Figures]:
    runs = [TASKS[task](seed, *arguments) for seed in range(5)]
    if any(run.get("slack", 0) < -1e-9 for run in runs):
        raise RuntimeError(f"{task} {arguments}: a lower limit of log Z is above the truth")
    return runs


def at_most(work: str, ours: float, limit: float, peer: str = "A budget") -> Ratio:
    return Ratio(work, peer, ours, limit, "", 1, lower_is_better=True)


def measure() -> Iterator[Ratio]:
    for side, beta, limit in LATTICES:
        runs, name = five_seeds("ising", side, beta), f"Ising {side} × {side}, β = {beta}"
        kl = max(run["kl"] for run in runs)
        imbalance = max(abs(run["up"] - 0.5) for run in runs)
        yield at_most(f"{name}: KL", kl, limit)
        yield at_most(f"{name}: imbalance", imbalance, 0.05)
        if (side, beta) == (6, 0.6):
            theirs = gfnx("ising")
            yield at_most(f"{name}: KL", kl, theirs["kl"], "gfnx")
            yield at_most(f"{name}: imbalance", imbalance, abs(theirs["up"] - 0.5), "gfnx")
    for task, name, limit in TABLES:
        tv = max(run["tv"] for run in five_seeds(task))
        yield at_most(f"{name}: total variation", tv, limit)
        yield at_most(f"{name}: total variation", tv, gfnx(task)["tv"], "gfnx")
    runs = five_seeds("scrabble")
    yield at_most("Scrabble: log Z less its lower limit", max(run["slack"] for run in runs), 1)
    words = min(run["words"] for run in runs)
    yield Ratio("Scrabble: valid words in 2,000 draws", "A budget", words, 200, "", 1)
