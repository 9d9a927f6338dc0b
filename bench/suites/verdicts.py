"""Verdicts from logs

How often `evaluate` says `better` in 400 simulated logs where no arm is better than another. Each
of the first six kinds is put to a fixed arm and to `forest`, which learns rows by heart, one at a
time. The last row is the other way round: one arm of ten earns 5% where the uniform logger earns
4%, in 50,000 rows.
"""

import logging
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd

from bench import logs
from bench.harness import Ratio

LOGS = 400
DEPENDENT: dict[str, Callable[[np.random.Generator], pd.DataFrame]] = {
    "Pages": logs.pages,
    "Repeat visitors": logs.repeat_visitors,
    "Copied rows": logs.copied_rows,
    "Retried rows": logs.retried_rows,
    "Subsampled rows": logs.subsampled_rows,
    "A logger that learns": logs.learning_logger,
}


def percent(trial: Callable[[np.random.Generator], bool]) -> float:
    return 100 * sum(trial(np.random.default_rng(seed)) for seed in range(LOGS)) / LOGS


def on(
    draw: Callable[[np.random.Generator], pd.DataFrame],
    policies: list[str],
    rng: np.random.Generator,
) -> bool:
    return logs.says_better(draw(rng), policies)


def measure() -> Iterator[Ratio]:
    logging.getLogger("pullarm").setLevel(logging.ERROR)
    trials: dict[str, Callable[[np.random.Generator], bool]] = {
        f"{kind}, `{policy}`": partial(on, draw, [policy])
        for kind, draw in DEPENDENT.items()
        for policy in ["always:0", "forest"]
    }
    trials["Independent rows, `auto`"] = partial(
        on, partial(logs.visits, rows=2000, rate=0.1), ["auto"]
    )
    ten = [f"always:{arm}" for arm in range(10)]
    trials["Ten policies at once"] = partial(on, partial(logs.visits, rows=3000, arms=10), ten)
    trials["Thirty looks, with `anytime`"] = logs.thirty_looks
    for work, trial in trials.items():
        yield Ratio(work, "the most allowed", percent(trial), 5, "%", 1, lower_is_better=True)
    yield Ratio(
        "Better by a quarter", "the least allowed", percent(logs.better_by_a_quarter), 80, "%", 1
    )
