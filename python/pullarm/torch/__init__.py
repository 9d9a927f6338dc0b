"""The parts that need torch."""

from pullarm.torch.datasets import (
    AbstractDataset,
    CovertypeDataset,
    MNISTDataset,
    NativeDataset,
    StatlogDataset,
    WheelBanditDataset,
)

__all__ = [
    "AbstractDataset",
    "CovertypeDataset",
    "MNISTDataset",
    "NativeDataset",
    "StatlogDataset",
    "WheelBanditDataset",
]
