"""Datasets whose rows are (contexts, rewards), as NumPy arrays. `pullarm.torch` yields tensors."""

from pullarm.datasets.base import AbstractDataset, NativeDataset
from pullarm.datasets.labelled import CovertypeDataset, MNISTDataset, StatlogDataset
from pullarm.datasets.wheel import WheelBanditDataset

__all__ = [
    "AbstractDataset",
    "CovertypeDataset",
    "MNISTDataset",
    "NativeDataset",
    "StatlogDataset",
    "WheelBanditDataset",
]
