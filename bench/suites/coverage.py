"""Intervals from logs

How often the 95% interval of `dr`, the default estimator, holds the true value, in 500 logs drawn
from labelled data. The target is a linear policy that learned from 10,000 rows. The logger is
uniform, or follows a weaker policy with ε = 0.1, which makes weights of 70. Beside each row are the
least coverage of all six estimators, and that of the textbook interval (± 1.96 standard errors).
The row after it has the median width of ours, with the textbook's as 1.
"""

from collections.abc import Iterator

from bench.harness import DATA, Ratio
from bench.logs import ESTIMATORS, worlds


def measure() -> Iterator[Ratio]:
    for dataset, world in worlds(DATA, 100_000):
        for name, logger in world.loggers():
            for rows in [1000, 5000]:
                found = world.coverage(logger, rows, logs=500)
                least = min(found[estimator] for estimator in ESTIMATORS)
                work = f"{dataset}, {name}, {rows:,} rows"
                others = f"(least {least:.1%}, textbook {found['normal']:.1%})"
                yield Ratio(f"{work} {others}", "the least allowed", 100 * found["dr"], 93, "%", 1)
                widest = 1.15 if name == "uniform" else 2.5
                yield Ratio(
                    f"{work}, width",
                    "the textbook",
                    found["width"],
                    1,
                    "",
                    widest,
                    lower_is_better=True,
                )
