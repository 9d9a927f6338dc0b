"""The dense form of "a model for each arm"."""

from __future__ import annotations

import numpy as np

from pullarm._arrays import Array, Tensor, as_array, as_count, like, pointer
from pullarm._native import check, lib


class MultiClassContextualizer:
    """Maps features [n][d] to contexts [n][K][K·d], in which arm a has them in its own block."""

    def __init__(self, n_arms: int) -> None:
        self.n_arms = as_count(n_arms, "n_arms")

    def __call__(self, feature_vector: Tensor) -> Tensor:
        features = as_array(feature_vector, np.float32, "feature_vector", ndim=2)
        return like(contextualize(features, as_count(self.n_arms, "n_arms")), feature_vector)


def contextualize(features: Array, arms: int) -> Array:
    """The same for features that are C-contiguous float32 already."""
    count, width = features.shape
    out = np.empty((count, arms, arms * width), np.float32)
    check(lib.pullarm_contextualize(pointer(features), count, width, arms, pointer(out)))
    return out
