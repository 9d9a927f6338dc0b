"""Tiny ImageNet."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from pullarm._arrays import Tensor
from pullarm._native import Path
from pullarm.datasets.base import NativeDataset

IMAGE_SHAPE = (3, 64, 64)
CHANNEL_MEANS = (0.485, 0.456, 0.406)
CHANNEL_DEVIATIONS = (0.229, 0.224, 0.225)


class TinyImageNetDataset(NativeDataset):
    """Photographs of the first `max_classes` classes, which are the arms.

    A context is [1][12288]: the image by channel, row and column, normalised as for ImageNet. With
    `native_features` it is instead the 422 descriptors that `pullarm.run` gives to policies.
    `split` is "train", "val" or "test"; the last has no labels, so its rewards are NaN.
    """

    def __init__(
        self,
        dest_path: Path | None = "./data",
        split: str = "train",
        max_classes: int = 10,
        *,
        data: Path | None = None,
        native_features: bool = False,
    ) -> None:
        super().__init__(
            "tiny_imagenet",
            disjoint=False,
            dest_path=dest_path,
            data=data,
            split=split,
            max_classes=max_classes,
        )
        self.split, self.native_features = split, native_features
        if not native_features:
            self.context_size = math.prod(IMAGE_SHAPE)

    def image(self, idx: int) -> Tensor:
        """The normalised image, as a NumPy array [3][64][64]."""
        return self._read_into(idx, images=np.empty(IMAGE_SHAPE, np.float32))

    def __getitem__(self, idx: int) -> tuple[Any, Tensor]:
        if self.native_features:
            return super().__getitem__(idx)
        return self.image(idx).reshape(1, -1), self._payouts(idx)

    def sort_key(self, idx: int) -> int:
        if self.split == "test":
            raise ValueError("the test split has no labels to sort by")
        return super().sort_key(idx)
