"""Classification as a bandit: the label's arm pays 1 and the others 0. Contexts are disjoint.

`dest_path` is the folder that holds the files, or a folder named after the dataset that does.
"""

from __future__ import annotations

from pullarm._native import Path
from pullarm.datasets.base import NativeDataset


class CovertypeDataset(NativeDataset):
    """Kinds of forest: 581,012 rows, 54 features, 7 arms."""

    def __init__(self, dest_path: Path | None = "./data") -> None:
        super().__init__("covertype", data=dest_path)


class MNISTDataset(NativeDataset):
    """Handwritten digits: 70,000 rows, 784 pixels from 0 to 255, 10 arms."""

    def __init__(self, dest_path: Path | None = "./data") -> None:
        super().__init__("mnist", data=dest_path)


class StatlogDataset(NativeDataset):
    """Space shuttle sensors: 58,000 rows, 9 features, 7 arms. None takes `PULLARM_DATA`."""

    def __init__(self, dest_path: Path | None = None) -> None:
        super().__init__("statlog", data=dest_path)
