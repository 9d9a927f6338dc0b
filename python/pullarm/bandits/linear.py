"""Ridge regression, with an upper confidence bound or with Thompson sampling."""

from __future__ import annotations

import math
from typing import Any, ClassVar

import numpy as np

from pullarm._arrays import Array, Tensor, as_count, draw_seed, like
from pullarm.bandits.base import NativeBandit, arguments_of
from pullarm.bandits.buffers import AbstractBanditDataBuffer
from pullarm.bandits.selectors import AbstractSelector
from pullarm.datasets.base import ContextT


class LinearBandit(NativeBandit[ContextT]):
    """θ = A⁻¹b, where A starts as (`lambda_` + `eps`)·I and gains xxᵀ for each chosen x.

    A gains it in `forward`, or with `lazy_uncertainty_update` when the reward is learned.
    `train_batch_size` has no effect on an exact update. Further keywords are `n_arms`,
    `recognize_blocks` and the policy's other options, such as `forgetting`.
    """

    _policy_name: ClassVar[str]

    def __init__(
        self,
        n_features: int,
        selector: AbstractSelector | None,
        buffer: AbstractBanditDataBuffer | None,
        train_batch_size: int,
        eps: float,
        lambda_: float,
        lazy_uncertainty_update: bool,
        clear_buffer_after_train: bool,
        **options: Any,
    ) -> None:
        super().__init__(
            self._policy_name,
            n_features,
            selector=selector,
            buffer=buffer,
            anticipate=not lazy_uncertainty_update,
            clear_buffer_after_train=clear_buffer_after_train,
            eps=eps,
            lambda_=lambda_,
            **options,
        )
        self.train_batch_size = as_count(train_batch_size, "train_batch_size")
        self._prior = float(lambda_) + float(eps)

    def _part(self, name: str) -> Array | None:
        policy = self.policy
        return None if self._model.form is None else policy.inspect(name)

    def _vector(self, name: str) -> Tensor:
        numbers = self._part(name)
        return like(np.zeros(self.n_features) if numbers is None else numbers, self._template)

    @property
    def theta(self) -> Tensor:
        """A copy of θ: [n_features], or for shared contexts each arm's in turn."""
        return self._vector("theta")

    @property
    def b(self) -> Tensor:
        """A copy of b, the sum of reward times context."""
        return self._vector("b")

    @property
    def precision_matrix(self) -> Tensor:
        """A copy of A⁻¹, written out in full. The name is Calvera's."""
        numbers = self._part("inverse")
        if numbers is None:
            return np.eye(self.n_features) / self._prior
        models = 1 if self._model.form == "rows" else self._model.arms
        return like(block_diagonal(numbers, models), self._template)


def block_diagonal(numbers: Array, models: int) -> Array:
    """One matrix from the square matrices of several models."""
    width = math.isqrt(len(numbers) // models)
    matrix = np.zeros((models, width, models, width))
    matrix[np.arange(models), :, np.arange(models)] = numbers.reshape(models, width, width)
    return matrix.reshape(models * width, -1)


class LinearUCBBandit(LinearBandit[ContextT]):
    """Scores x·θ + `exploration_rate`·√(xᵀA⁻¹x)."""

    _policy_name = "lin_ucb"

    def __init__(
        self,
        n_features: int,
        selector: AbstractSelector | None = None,
        buffer: AbstractBanditDataBuffer | None = None,
        train_batch_size: int = 32,
        eps: float = 0.01,
        lambda_: float = 1.0,
        lazy_uncertainty_update: bool = False,
        clear_buffer_after_train: bool = True,
        exploration_rate: float = 1.0,
        **options: Any,
    ) -> None:
        super().__init__(**arguments_of(locals()))


class LinearTSBandit(LinearBandit[ContextT]):
    """Scores x·θ̃, with θ̃ drawn from N(θ, A⁻¹) for each row."""

    _policy_name = "lin_ts"

    def __init__(
        self,
        n_features: int,
        selector: AbstractSelector | None = None,
        buffer: AbstractBanditDataBuffer | None = None,
        train_batch_size: int = 32,
        eps: float = 0.01,
        lambda_: float = 1.0,
        lazy_uncertainty_update: bool = False,
        clear_buffer_after_train: bool = True,
        *,
        seed: int | None = None,
        **options: Any,
    ) -> None:
        seed = draw_seed(seed)
        super().__init__(**arguments_of(locals()))


class DiagonalPrecApproxLinearUCBBandit(LinearUCBBandit[ContextT]):
    """Keeps only A's diagonal."""

    _policy_name = "approx_lin_ucb"


class DiagonalPrecApproxLinearTSBandit(LinearTSBandit[ContextT]):
    """Keeps only A's diagonal."""

    _policy_name = "approx_lin_ts"
