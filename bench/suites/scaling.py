"""Loading, memory and threads

`lin_ucb` through the command. The last row is about ten seconds of Covertype runs by the wall
clock, and is the only one that uses two cores.
"""

import time
from collections.abc import Iterator

from bench.harness import CORES, DATA, Ratio, best_seconds, on_cores, peak_megabytes, run
from bench.suites.linear import LIN_UCB, our_seconds


def measure() -> Iterator[Ratio]:
    ours = best_seconds(lambda: run(*LIN_UCB, "mnist", "--rounds", 1, "--seeds", 1))
    gzip = best_seconds(lambda: run("sh", "-c", 'gzip -dc "$0"/*.gz >/dev/null', DATA / "mnist"))
    yield Ratio("Loading MNIST", "`gzip -dc`", ours, gzip, "s", 2, True)
    peak = peak_megabytes(*LIN_UCB, "mnist", "--rounds", "all", "--seeds", 1)
    yield Ratio("Peak memory, all of MNIST", "a budget", peak, 200, "MB", 1, True)

    long, short = our_seconds("wheel", 10**7, 1), our_seconds("wheel", 10**6, 10)
    yield Ratio("Time, 10⁷ rounds of Wheel", "10⁶ rounds", long, short, "s")
    long, short = (peak_megabytes(*LIN_UCB, "--rounds", n, "--seeds", 1) for n in [10**7, 10**6])
    yield Ratio("Peak memory, 10⁷ rounds of Wheel", "10⁶ rounds", long, short, "MB")

    if len(CORES) > 1:
        seeds = 2 * round(5 / our_seconds("covertype", 90000, 2))

        def wall(jobs: int) -> float:
            command = [*LIN_UCB, "covertype", "--rounds", 90000, "--seeds", seeds, "--jobs", jobs]
            return best_seconds(lambda: run(*command), 2, time.perf_counter)

        with on_cores(2):
            yield Ratio(
                "Covertype, two jobs", "one job", seeds / wall(2), seeds / wall(1), "runs/s", 1.8
            )
