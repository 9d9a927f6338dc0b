"""The wheel of Riquelme, Tucker and Snoek (2018), a test of exploration."""

from __future__ import annotations

from functools import cached_property

from pullarm._arrays import Tensor
from pullarm.datasets.base import NativeDataset


class WheelBanditDataset(NativeDataset):
    """Points of the unit disc, and 5 arms.

    Arm 4 always pays the medium reward and the others the small one, except that beyond the radius
    `delta` the arm of the point's quadrant pays the large one. Rewards are normal, drawn once.
    """

    def __init__(
        self,
        num_samples: int,
        delta: float,
        mu_small: float = 1.0,
        std_small: float = 0.01,
        mu_medium: float = 1.2,
        std_medium: float = 0.01,
        mu_large: float = 50.0,
        std_large: float = 0.01,
        seed: int | None = None,
    ) -> None:
        super().__init__(
            "wheel",
            num_samples=num_samples,
            delta=delta,
            mu_small=mu_small,
            std_small=std_small,
            mu_medium=mu_medium,
            std_medium=std_medium,
            mu_large=mu_large,
            std_large=std_large,
            seed=seed,
        )
        self.num_features, self.delta = 2, delta
        self.mu_small, self.mu_medium, self.mu_large = mu_small, mu_medium, mu_large
        self.std_small, self.std_medium, self.std_large = std_small, std_medium, std_large

    @cached_property
    def data(self) -> Tensor:
        """Every point, [n][2]."""
        return self._in_kind(self._whole("shared"))

    @cached_property
    def rewards(self) -> Tensor:
        """[n][5]."""
        return self._in_kind(self._whole("rewards"))
