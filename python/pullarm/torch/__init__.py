"""The parts that need torch."""

from pullarm.datasets.imdb import TextActionInputType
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
    SyntheticDataset,
    TableDataset,
    TinyImageNetDataset,
    WheelBanditDataset,
)
from pullarm.torch.encoders import EncodedDataset, Encoder
from pullarm.torch.wrappers import BertWrapper, HelperNetwork, ResNetWrapper

__all__ = [
    "AbstractDataset",
    "BertWrapper",
    "CovertypeDataset",
    "CubicSyntheticDataset",
    "EncodedDataset",
    "Encoder",
    "HelperNetwork",
    "ImdbMovieReviews",
    "LinearCombinationSyntheticDataset",
    "LinearSyntheticDataset",
    "MNISTDataset",
    "MovieLensDataset",
    "NativeDataset",
    "QuadraticSyntheticDataset",
    "ResNetWrapper",
    "SinSyntheticDataset",
    "StatlogDataset",
    "SyntheticCombinatorialDataset",
    "SyntheticDataset",
    "TableDataset",
    "TextActionInputType",
    "TinyImageNetDataset",
    "WheelBanditDataset",
]
