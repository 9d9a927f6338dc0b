"""The live loop

`auto` chooses among three arms for a raw row of three columns. A stored decision is held against
three bare inserts and commits of as many bytes, with SQLite set alike, plus the policy's own
choice; these are medians by the wall clock, taken in turns. The update is of 100,000 decisions, in
a process on another core. A round on a long file is a choice, its reward and its share of an
update. The router sends 5,000 text prompts to a model that costs 1 or one that costs 10, and learns
as it goes.
"""

import logging
import multiprocessing
import sqlite3
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from bench import router
from bench.harness import ROOT, Ratio, on_cores
from pullarm import Policy
from pullarm.live import Loop

RNG = np.random.default_rng(0)
ROWS = [
    {"age": int(age), "device": ["phone", "laptop", "tablet"][age % 3], "visits": int(age % 7)}
    for age in RNG.integers(18, 70, 2000)
]


def play(loop: Loop) -> None:
    for row in ROWS:
        loop.reward(loop.choose(row).id, RNG.random() < 0.1)


def trained_loop(path: Path, **settings: Any) -> Loop:
    like, arms = ROOT / "examples" / "clicks.csv", ["banner", "coupon", "video"]
    loop = Loop(
        path, Policy("auto", like=like, ignore=["item", "click", "p"], arm_names=arms), **settings
    )
    play(loop)
    loop.update()
    return loop


def lengthen(loop: Loop, decisions: int, learned: bool) -> None:
    """By copying its decisions and their rewards, behind its back."""
    with closing(sqlite3.connect(loop.path)) as database, database:
        while (
            count := database.execute("SELECT max(number) FROM decisions").fetchone()[0]
        ) < decisions:
            for table, key in [("decisions", "number"), ("rewards", "decision")]:
                rest = [row[1] for row in database.execute(f"PRAGMA table_info({table})")][1:]
                database.execute(
                    f"INSERT INTO {table} SELECT {key} + ?, {', '.join(rest)} FROM {table} "
                    f"WHERE {key} <= ?",
                    (count, min(count, decisions - count)),
                )
        if learned:
            database.execute("UPDATE loop SET closed = ?", [decisions])
            database.execute("""UPDATE learned SET (up_to, id) =
                (SELECT max(number), number || '-' || token FROM decisions)""")
    loop.close()


def microseconds(call: Callable[[Any], object], argument: object) -> float:
    start = time.perf_counter()
    call(argument)
    return 1e6 * (time.perf_counter() - start)


def storing(folder: Path, durable: bool) -> Ratio:
    loop = trained_loop(folder / f"{durable}.db", durable=durable)
    policy = loop.policy()
    policy.set_epsilon(0.1)
    with closing(sqlite3.connect(loop.path)) as database:
        size = len(str(database.execute("SELECT * FROM decisions").fetchone()))
    with closing(sqlite3.connect(folder / f"bare-{durable}.db", isolation_level=None)) as bare:
        bare.execute("PRAGMA journal_mode = WAL")
        bare.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
        bare.execute("CREATE TABLE decisions (record TEXT)")
        calls: list[Callable[[Any], object]] = [
            loop.choose,
            lambda _: bare.execute("INSERT INTO decisions VALUES (?)", ["x" * size]),
            lambda row: policy.choose(row, return_propensities=True),
        ]
        turns = [
            [[microseconds(call, row) for row in ROWS[:500]] for call in calls] for _ in range(8)
        ]
    ours, insert, choice = np.median(turns, axis=(0, 2))
    work = "A stored decision" + ("" if durable else ", with `durable=False`")
    peer = f"3 inserts of {insert:.0f} µs, and a choice of {choice:.0f}"
    return Ratio(work, peer, ours, 3 * insert + choice, "µs", 1, lower_is_better=True)


def during_an_update(folder: Path) -> Ratio:
    loop = trained_loop(folder / "update.db")
    lengthen(loop, 100_000, learned=False)
    at_rest = np.median([microseconds(loop.choose, row) for row in ROWS])
    version = loop.version
    times: list[float] = []
    with on_cores(2):
        updater = multiprocessing.get_context("fork").Process(target=loop.update)
        updater.start()
        while updater.is_alive() or loop.choose(ROWS[0]).version == version:
            times.append(microseconds(loop.choose, ROWS[len(times) % len(ROWS)]))
    work = (
        f"`choose` during an update, 99th percentile (the slowest took {max(times) / 1e3:.0f} ms)"
    )
    return Ratio(work, "its median at rest", np.quantile(times, 0.99), at_rest, "µs", 10, True)


def on_a_long_file(folder: Path) -> Ratio:
    def rounds(loop: Loop) -> None:
        play(loop)
        loop.update()

    loops = [trained_loop(folder / f"{decisions}.db") for decisions in (10_000_000, 100_000)]
    for loop in loops:
        lengthen(loop, int(loop.path.stem), learned=True)
    turns = [[microseconds(rounds, loop) / len(ROWS) for loop in loops] for _ in range(3)]
    long, short = np.median(turns, axis=0)
    return Ratio("A round, after 10 million decisions", "after 100,000", long, short, "µs", 2, True)


def measure() -> Iterator[Ratio]:
    logging.getLogger("pullarm").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yield storing(folder, durable=True)
        yield storing(folder, durable=False)
        yield during_an_update(folder)
        yield on_a_long_file(folder)
        for budget in (2, 4, 6):
            found = router.simulate(folder / f"router-{budget}.db", budget, 5000)
            miss = 100 * abs(found.cost / budget - 1)
            work = f"A router with a budget of {budget}"
            yield Ratio(
                f"{work}: off by", "the most allowed", miss, 3, "%", 1, lower_is_better=True
            )
            yield Ratio(f"{work}: reward", "a random mix", found.reward, found.random_mix, "", 1)
