"""Ridge regression, with an upper confidence bound or with Thompson sampling."""

from __future__ import annotations

import math
from typing import Any, ClassVar

import numpy as np

from pullarm._arrays import Array, Tensor, as_array, as_count, draw_seed, like
from pullarm._contexts import Contexts
from pullarm._overrides import Absent
from pullarm.bandits.base import NativeBandit, answer, arguments_of, arms_of, first_part
from pullarm.bandits.buffers import AbstractBanditDataBuffer, Data, Entry
from pullarm.bandits.selectors import AbstractSelector, checked_choice
from pullarm.datasets.base import ContextT


class LinearBandit(NativeBandit[ContextT]):
    """θ = A⁻¹b, where A starts as (`lambda_` + `eps`)·I and gains xxᵀ for each chosen x.

    A gains it in `forward`, or with `lazy_uncertainty_update` when the reward is learned.
    `train_batch_size` has no effect on an exact update. Further keywords are `n_arms`,
    `recognize_blocks` and the policy's other options, such as `forgetting`.

    A subclass may override `_predict_action_hook` to choose, and `_update` or `_perform_update`.
    """

    _policy_name: ClassVar[str] = "lin_ucb"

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
        **options: Any,
    ) -> None:
        options.pop("use_sherman_morrison_update", None)  # every update is one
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

    _update_precision_matrix = _init_linear_params = Absent(
        "A is the engine's; to keep another, subclass AbstractBandit"
    )
    compute_probabilities = Absent("return the probabilities from _predict_action_hook")

    def _predict_action_hook(
        self, contextualized_actions: ContextT, **kwargs: Any
    ) -> tuple[Tensor, Tensor]:
        """The choice and its probability, before A takes it in. Contexts are float64, as θ is."""
        rows = as_array(contextualized_actions, np.float32, "contextualized_actions")
        template = first_part(contextualized_actions)
        contexts = self._model.contexts(self._model.read(rows))
        return answer(*super()._choose(rows, contexts, template, kwargs)[:2], template)

    def _choose(
        self, rows: Array, contexts: Contexts, template: Tensor, kwargs: dict[str, Any]
    ) -> tuple[Array, Array, Array]:
        if "_predict_action_hook" not in self._overridden:
            return super()._choose(rows, contexts, template, kwargs)
        choice, chances = self._predict_action_hook(like(rows.astype(float), template), **kwargs)
        chosen = checked_choice(choice, (contexts.count, contexts.arms), "_predict_action_hook")
        return chosen, as_array(chances, np.float64, "its probability"), arms_of(chosen)

    def _learn(self, entries: list[Entry], anticipated: bool) -> None:
        if self._overridden.isdisjoint(["training_step", "_update", "_perform_update"]):
            super()._learn(entries, anticipated)
            return
        self._learning = [entry.chosen for entry in entries], anticipated
        self.training_step(self.buffer._minibatch(entries), 0)
        del self._learning

    def training_step(self, batch: Data, batch_idx: int) -> Tensor:
        return self._update(batch, batch_idx)

    def _update(self, batch: Data, batch_idx: int) -> Tensor:
        self._perform_update(batch[0], batch[2])
        return -batch[2].mean()

    def _perform_update(self, chosen_actions: Tensor, realized_rewards: Tensor) -> None:
        """Learns the new entries' contexts [n][1][n_features] and rewards [n][1]."""
        rows = as_array(chosen_actions, np.float32, "chosen_actions", ndim=3)[:, 0]
        rewards = as_array(realized_rewards, np.float64, "realized_rewards", ndim=2)[:, 0]
        marks, anticipated = getattr(self, "_learning", ([], False))
        marks = marks if len(marks) == len(rows) else [None] * len(rows)
        entries = [Entry(x, None, r, mark) for x, r, mark in zip(rows, rewards, marks, strict=True)]
        if entries:
            super()._learn(entries, anticipated)

    def _part(self, name: str) -> Array | None:
        policy, model = self.policy, self._model
        if model.form is None:
            return None
        if not policy.n_arms:  # a hook looks before the first choice
            width = self.n_features // (model.arms if model.form == "disjoint" else 1)
            shape = (1, 1, width) if model.form == "rows" else (1, width)
            model.predict(model.contexts(np.zeros(shape, np.float32)))
        return policy.inspect(name)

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
