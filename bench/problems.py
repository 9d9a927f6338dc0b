"""The problems on which `auto` is judged, as settings of `pullarm run`."""

import gzip
from pathlib import Path
from typing import Any

from bench.harness import DATA

Settings = dict[str, Any]


def drawn(dataset: str, rounds: int, **options: object) -> Settings:
    return {"dataset": dataset, "rounds": rounds, "set": options}


REGIMES = {
    "4% clicks": drawn("clicks", 30000, rate=0.04, context_effect=0.3),
    "1.5% clicks, 50 arms": drawn("clicks", 30000, rate=0.015, num_arms=50, context_effect=0.3),
    "200 arms": drawn("clicks", 20000, rate=0.1, num_arms=200, n_features=5, arm_effect=0.5),
    "3 of 100 features matter": drawn(
        "clicks", 10000, rate=0.3, num_arms=5, n_features=100, relevant=3, context_effect=1
    ),
    "Users differ more than arms": drawn("clicks", 20000, num_arms=30, shared_effect=1),
    "Updates every 1,000": drawn("clicks", 20000, rate=0.1, feedback_delay=1000),
    "Noisy amounts": drawn("amounts", 10000),
    "One mistyped reward": drawn(
        "amounts", 10000, num_arms=4, context_effect=0.3, noise_std=0.1, outlier=10000
    ),
    "Revenue": drawn("revenue", 20000),
    "Gradual drift": drawn("drift", 20000),
    "Abrupt drift": drawn("drift", 20000, change="abrupt"),
    "Catalogue": drawn("catalogue", 10000),
}


def name_of(path: Path) -> str:
    return path.name.partition(".")[0]


def labelled_tables() -> dict[str, Settings]:
    paths = sorted((DATA / "suite").glob("*.csv.gz"))
    return {name_of(path): {"dataset": str(path), "set": {"label": "label"}} for path in paths}


def reward_tables() -> dict[str, Settings]:
    tables = {}
    for path in sorted((DATA / "rewards").glob("*.csv.gz")):
        with gzip.open(path, "rt") as file:
            arms = [name for name in next(file).strip().split(",") if name.startswith("reward_")]
        tables[name_of(path)] = {"dataset": str(path), "set": {"rewards": arms}}
    return tables
