"""Datasets that are drawn from a seed. Row i is the same whatever the number of rows."""

from __future__ import annotations

from functools import cached_property
from typing import ClassVar

import numpy as np

from pullarm._arrays import Array, Tensor, as_array, like, pointer, to_numpy
from pullarm._native import Pointer, fetch_value, lib
from pullarm.datasets.base import Labelled, NativeDataset


class SyntheticDataset(Labelled):
    """Two arms and disjoint contexts x ~ N(0, I). Arm 1 pays where w·φ(x) + noise > 0, else arm 0.

    Each subclass has its own φ, which policies do not see. Yours overrides `phi`.
    """

    _kind: ClassVar[str] = "linear"

    def __init__(
        self,
        n_features: int = 2,
        num_samples: int = 10000,
        noise_std: float = 0.1,
        seed: int | None = None,
    ) -> None:
        self.n_features, self.noise_std = n_features, noise_std
        super().__init__(
            f"synthetic_{self._kind}",
            n_features=n_features,
            num_samples=num_samples,
            noise_std=noise_std,
            seed=seed,
        )

    def phi(self, x: Tensor) -> Tensor:
        """φ of features [n][d], as [n][terms]."""
        rows = to_numpy(x, "x")
        first, second = np.triu_indices(rows.shape[1] if self._kind == "linear_comb" else 0)
        further = {
            "linear": [],
            "quadratic": [rows**2],
            "cubic": [rows**2, rows**3],
            "sin": [np.sin(5 * rows)],
            "linear_comb": [rows[:, first] * rows[:, second]],
        }[self._kind]
        return like(np.hstack([np.ones_like(rows[:, :1]), rows, *further]), x)

    @property
    def _has_own_phi(self) -> bool:
        return type(self).phi is not SyntheticDataset.phi

    @cached_property
    def Phi(self) -> Tensor:
        """φ of every row."""
        return self.phi(self.X)

    @cached_property
    def theta_opt(self) -> Tensor:
        """The hidden w, in the order of φ."""
        return self._in_kind(self._weights(self.Phi.shape[1]).astype(np.float32))

    def _weights(self, count: int) -> Array:
        weights, width = np.empty(count), self.n_features
        lib.pullarm_synthetic_weights(self._options["seed"], count, pointer(weights))
        if self._has_own_phi:
            return weights
        # The engine has them by the feature that a term starts with.
        starts = np.tile(np.arange(width), (count - 1) // width)
        if self._kind == "linear_comb":
            starts = np.r_[np.arange(width), np.triu_indices(width)[0]]
        weights[1 + starts.argsort(kind="stable")] = weights[1:].copy()
        return weights

    def _create(self, options: Pointer, observer: Pointer) -> Pointer:
        handle = super()._create(options, observer)
        if not self._has_own_phi:
            return handle
        from pullarm._sources import _from_arrays

        self._handle, self._facts = handle, fetch_value(lib.pullarm_dataset_describe, handle)
        seed = self._options["seed"] = self._facts["options"]["seed"]
        x = self._whole("shared")
        terms = as_array(self.phi(self._in_kind(x.copy())), np.float64, "the result of phi")
        if terms.ndim != 2 or len(terms) != len(x) or not np.isfinite(terms).all():
            raise ValueError(
                f"phi gave the shape {terms.shape}; it must be [{len(x)}][terms], and finite"
            )
        noise = np.random.default_rng(seed).normal(0, self.noise_std, len(x))
        labels = (terms @ self._weights(terms.shape[1]) + noise > 0).astype(np.uint32)
        return _from_arrays(type(self).__name__, x, 2, labels, None, "X")


class LinearSyntheticDataset(SyntheticDataset):
    """φ(x) = 1, x."""

    _kind = "linear"


class QuadraticSyntheticDataset(SyntheticDataset):
    """φ(x) = 1, x, x²."""

    _kind = "quadratic"


class CubicSyntheticDataset(SyntheticDataset):
    """φ(x) = 1, x, x², x³."""

    _kind = "cubic"


class SinSyntheticDataset(SyntheticDataset):
    """φ(x) = 1, x, sin 5x."""

    _kind = "sin"


class LinearCombinationSyntheticDataset(SyntheticDataset):
    """φ(x) = 1, x, and xᵢxⱼ for i ≤ j."""

    _kind = "linear_comb"


class SyntheticCombinatorialDataset(NativeDataset):
    """Every arm has its own x in the unit ball, and pays a·x, (a·x)² or cos(π a·x) plus noise.

    `function_type` is "linear", "quadratic" or "cosine".
    """

    def __init__(
        self,
        n_samples: int = 2000,
        num_actions: int = 20,
        context_size: int = 80,
        function_type: str = "linear",
        noise_std: float = 0.0,
        seed: int | None = 42,
    ) -> None:
        super().__init__(
            "synthetic_combinatorial",
            n_samples=n_samples,
            num_actions=num_actions,
            context_size=context_size,
            function_type=function_type,
            noise_std=noise_std,
            seed=seed,
        )
        self.n_samples, self.function_type, self.noise_std = n_samples, function_type, noise_std

    @cached_property
    def contexts(self) -> Tensor:
        """[n][K][context_size]."""
        return self._in_kind(self._whole("per_arm"))

    @cached_property
    def rewards(self) -> Tensor:
        """[n][K]."""
        return self._in_kind(self._whole("rewards"))
