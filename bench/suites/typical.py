"""The default policy on ordinary tables

`auto` on the 22 labelled tables of the test data's `suite`, which have 700 to 15,000 rows. Each row
is the geometric mean over the tables, in processor time. Vowpal Wabbit runs
`--cbify K --cb_explore_adf --squarecb` over a file of standardised features, so its time includes
parsing, while ours leaves loading out. Mistakes are the mean of five orders.
"""

import json
import logging
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import fmean, geometric_mean

import numpy as np

from bench import peers, problems
from bench.harness import COMMAND, RELEASE, Ratio, best_seconds, released_command, run
from bench.problems import Settings
from bench.regret import rows_of, standardised

SEEDS = 5


def ours(command: Path, settings: Settings) -> tuple[float, float]:
    """Rounds a second, and mistakes."""
    table = [settings["dataset"], "--label", "label"]
    play = partial(run, command, "run", *table, "--policy", "auto", "--jobs", 1, "--json")
    runs = json.loads(play("--seeds", SEEDS).stdout)["runs"]
    seconds = best_seconds(lambda: play("--seeds", SEEDS), 2)
    seconds -= best_seconds(lambda: play("--seeds", 1, "--rounds", 1), 2)
    return sum(each["rounds"] for each in runs) / seconds, fmean(each["regret"] for each in runs)


def vowpal_wabbit(settings: Settings) -> tuple[float, float]:
    rates, mistakes = [], []
    for seed in range(SEEDS):
        features, rewards = rows_of(settings, seed)
        rows = standardised(features), rewards.argmax(1)
        with peers.vowpal_wabbit(rows, "--cb_explore_adf", "--squarecb") as play:
            mistakes.append(play())
            rates.append(len(rewards) / best_seconds(play, 1))
    return max(rates), fmean(mistakes)


def measure() -> Iterator[Ratio]:
    logging.getLogger("pullarm").setLevel(logging.ERROR)
    release = released_command()
    figures = [
        [ours(COMMAND, table), vowpal_wabbit(table), ours(release, table)]
        for table in problems.labelled_tables().values()
    ]
    rates, mistakes = np.apply_along_axis(geometric_mean, 0, figures).T
    yield Ratio("Speed", "Vowpal Wabbit", rates[0], rates[1], "rounds/s", 1)
    yield Ratio("Speed", RELEASE, rates[0], rates[2], "rounds/s", 2.5)
    yield Ratio("Mistakes", "Vowpal Wabbit", mistakes[0], mistakes[1], "", 1, True)
    yield Ratio("Mistakes", RELEASE, mistakes[0], mistakes[2], "", 1, True)
