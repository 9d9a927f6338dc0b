"""Classification as a bandit: the label's arm pays 1 and the others 0. Contexts are disjoint.

The files are looked for in `data`, `dest_path`, `PULLARM_DATA` and the user's cache, and what is
missing is downloaded into `dest_path`.
"""

from __future__ import annotations

from pullarm._native import Path
from pullarm.datasets.base import Labelled


class CovertypeDataset(Labelled):
    """Kinds of forest: 581,012 rows, 54 features, 7 arms."""

    def __init__(self, dest_path: Path | None = "./data", *, data: Path | None = None) -> None:
        super().__init__("covertype", dest_path=dest_path, data=data)


class MNISTDataset(Labelled):
    """Handwritten digits: 70,000 rows, 784 pixels from 0 to 255, 10 arms."""

    def __init__(self, dest_path: Path | None = "./data", *, data: Path | None = None) -> None:
        super().__init__("mnist", dest_path=dest_path, data=data)


class StatlogDataset(Labelled):
    """Space shuttle sensors: 58,000 rows, 9 features, 7 arms."""

    def __init__(self, dest_path: Path | None = None, *, data: Path | None = None) -> None:
        super().__init__("statlog", dest_path=dest_path, data=data)
