"""Datasets that are drawn from a seed. Row i is the same whatever the number of rows."""

from __future__ import annotations

from typing import ClassVar

from pullarm.datasets.base import NativeDataset


class SyntheticDataset(NativeDataset):
    """Two arms and disjoint contexts x ~ N(0, I). Arm 1 pays where w·φ(x) + noise > 0, else arm 0.

    Each subclass has its own φ, which policies do not see.
    """

    _kind: ClassVar[str]

    def __init__(
        self,
        n_features: int = 2,
        num_samples: int = 10000,
        noise_std: float = 0.1,
        seed: int | None = None,
    ) -> None:
        super().__init__(
            f"synthetic_{self._kind}",
            n_features=n_features,
            num_samples=num_samples,
            noise_std=noise_std,
            seed=seed,
        )
        self.n_features, self.num_samples, self.noise_std = n_features, num_samples, noise_std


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
