"""The datasets of `pullarm.datasets`, as torch datasets that yield tensors."""

from __future__ import annotations

from typing import Any

import torch
from torch.utils.data import Dataset

from pullarm import datasets
from pullarm._arrays import Array
from pullarm.datasets.base import ContextT


class AbstractDataset(datasets.AbstractDataset[ContextT], Dataset[tuple[ContextT, torch.Tensor]]):
    """The base for a torch dataset of your own."""


class _Tensors(AbstractDataset[Any]):
    """Listed first among a class's bases, it turns the rows of the next into tensors."""

    def __getitem__(self, idx: int) -> tuple[Any, torch.Tensor]:
        contexts, rewards = super().__getitem__(idx)  # type: ignore[safe-super]
        if isinstance(contexts, tuple):
            return tuple(map(torch.as_tensor, contexts)), torch.as_tensor(rewards)
        return torch.from_numpy(contexts), torch.from_numpy(rewards)

    def _in_kind(self, array: Array) -> torch.Tensor:
        return torch.from_numpy(array)


class CovertypeDataset(_Tensors, datasets.CovertypeDataset): ...


class MNISTDataset(_Tensors, datasets.MNISTDataset): ...


class NativeDataset(_Tensors, datasets.NativeDataset): ...


class StatlogDataset(_Tensors, datasets.StatlogDataset): ...


class TableDataset(_Tensors, datasets.TableDataset): ...


class WheelBanditDataset(_Tensors, datasets.WheelBanditDataset): ...


class ImdbMovieReviews(_Tensors, datasets.ImdbMovieReviews): ...


class MovieLensDataset(_Tensors, datasets.MovieLensDataset): ...


class TinyImageNetDataset(_Tensors, datasets.TinyImageNetDataset): ...


class SyntheticDataset(_Tensors, datasets.SyntheticDataset): ...


class CubicSyntheticDataset(SyntheticDataset, datasets.CubicSyntheticDataset): ...


class LinearCombinationSyntheticDataset(
    SyntheticDataset, datasets.LinearCombinationSyntheticDataset
): ...


class LinearSyntheticDataset(SyntheticDataset, datasets.LinearSyntheticDataset): ...


class QuadraticSyntheticDataset(SyntheticDataset, datasets.QuadraticSyntheticDataset): ...


class SinSyntheticDataset(SyntheticDataset, datasets.SinSyntheticDataset): ...


class SyntheticCombinatorialDataset(_Tensors, datasets.SyntheticCombinatorialDataset): ...
