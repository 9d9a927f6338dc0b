"""Datasets whose rows are (contexts, rewards), as NumPy arrays. `pullarm.torch` yields tensors."""

from pullarm.datasets.base import AbstractDataset, NativeDataset
from pullarm.datasets.imdb import ImdbMovieReviews
from pullarm.datasets.labelled import CovertypeDataset, MNISTDataset, StatlogDataset
from pullarm.datasets.movielens import MovieLensDataset
from pullarm.datasets.synthetic import (
    CubicSyntheticDataset,
    LinearCombinationSyntheticDataset,
    LinearSyntheticDataset,
    QuadraticSyntheticDataset,
    SinSyntheticDataset,
    SyntheticCombinatorialDataset,
    SyntheticDataset,
)
from pullarm.datasets.table import TableDataset
from pullarm.datasets.tiny_imagenet import TinyImageNetDataset
from pullarm.datasets.wheel import WheelBanditDataset

__all__ = [
    "AbstractDataset",
    "CovertypeDataset",
    "CubicSyntheticDataset",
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
    "SyntheticDataset",
    "TableDataset",
    "TinyImageNetDataset",
    "WheelBanditDataset",
]
