"""The parts that need torch."""

from pullarm.torch.datasets import (
    AbstractDataset,
    CovertypeDataset,
    CubicSyntheticDataset,
    ImdbMovieReviews,
    LinearCombinationSyntheticDataset,
    LinearSyntheticDataset,
    MNISTDataset,
    MovieLensDataset,
    NativeDataset,
    QuadraticSyntheticDataset,
    SinSyntheticDataset,
    StatlogDataset,
    SyntheticCombinatorialDataset,
    TableDataset,
    TinyImageNetDataset,
    WheelBanditDataset,
)
from pullarm.torch.encoders import EncodedDataset, Encoder

__all__ = [
    "AbstractDataset",
    "CovertypeDataset",
    "CubicSyntheticDataset",
    "EncodedDataset",
    "Encoder",
    "ImdbMovieReviews",
    "LinearCombinationSyntheticDataset",
    "LinearSyntheticDataset",
    "MNISTDataset",
    "MovieLensDataset",
    "NativeDataset",
    "QuadraticSyntheticDataset",
    "SinSyntheticDataset",
    "StatlogDataset",
    "SyntheticCombinatorialDataset",
    "TableDataset",
    "TinyImageNetDataset",
    "WheelBanditDataset",
]
