"""Callers' features as a `pullarm_contexts`, and dense blocks as the features they stand for."""

from __future__ import annotations

from typing import Any

import numpy as np

from pullarm._arrays import Array, Tensor, as_array, pointer
from pullarm._native import Pointer, ffi, lib

_CONTEXTS, _CONTEXTS_SIZE = ffi.typeof("pullarm_contexts *"), ffi.sizeof("pullarm_contexts")


class Contexts:
    """A batch of contexts. `struct` is valid as long as this object lives."""

    def __init__(self, count: int, arms: int) -> None:
        self.count, self.arms = count, arms
        self.struct = ffi.new(_CONTEXTS, (_CONTEXTS_SIZE, count, arms))
        self._kept: list[Pointer] = []

    @classmethod
    def shared(cls, features: Any, arms: int) -> Contexts:
        """From a matrix [count][width]."""
        contexts = cls(features.shape[0], arms)
        contexts.fill(contexts.struct.shared, features)
        return contexts

    @classmethod
    def per_arm(cls, rows: Array) -> Contexts:
        """From float32 rows [count][arms][width]."""
        contexts = cls(*rows.shape[:2])
        contexts.fill(contexts.struct.per_arm, rows)
        return contexts

    def keep(self, array: Array | None) -> Pointer:
        self._kept.append(kept := pointer(array))
        return kept

    def fill(self, matrix: Pointer, features: Any) -> None:
        """Points one part of the struct at what `as_features` returned."""
        matrix.width = features.shape[-1]
        if isinstance(features, np.ndarray):
            matrix.values = self.keep(features)
            return
        matrix.values = self.keep(features.data)
        matrix.columns = self.keep(features.indices.astype(np.uint32))
        matrix.starts = self.keep(features.indptr.astype(np.uintp))


def as_features(data: Tensor, name: str) -> Any:
    """A float32 array, or for a SciPy sparse matrix a checked float32 copy in CSR form."""
    if not hasattr(data, "tocsr"):
        return as_array(data, np.float32, name)
    if data.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers, not {data.dtype}")
    matrix = (data if data.ndim == 2 else data.reshape(1, -1)).tocsr(copy=True)
    try:
        matrix.check_format(full_check=True)
    except ValueError as error:
        raise ValueError(f"{name} is a malformed sparse matrix: {error}") from None
    matrix.sum_duplicates()
    matrix.data = as_array(matrix.data, np.float32, name)
    return matrix


def joined_width(shared: int, per_arm: int, product: bool) -> int:
    return shared * per_arm if product else shared + per_arm


def join(shared: Array, rows: Array, product: bool) -> Array:
    """Each arm's whole feature vector, from shared features [1][s] and per-arm rows [K][d]."""
    if product:
        return (shared[:, :, None] * rows[:, None, :]).reshape(len(rows), -1)
    return np.hstack([shared.repeat(len(rows), axis=0), rows])


def shared_features(contexts: Array) -> Array | None:
    """The features [n][d] that float32 contexts [n][K][K·d] were made from, if they were."""
    count, arms, size = contexts.shape
    if arms < 2 or size % arms:
        return None
    features = np.empty((count, size // arms), np.float32)
    found = lib.pullarm_decontextualize(
        pointer(contexts), count, size // arms, arms, pointer(features)
    )
    return features if found else None


def block_features(rows: Array, arms: int) -> tuple[Array, Array] | None:
    """The features [n][d] and arms [n] of float32 rows [n][K·d], if each is one arm's."""
    count, size = rows.shape
    features, blocks = np.empty((count, size // arms), np.float32), np.empty(count, np.uint32)
    found = size % arms == 0 and lib.pullarm_decontextualize_rows(
        pointer(rows), count, size // arms, arms, pointer(features), pointer(blocks)
    )
    return (features, blocks) if found else None
