"""Bandits on a neural network, which the engine trains."""

from __future__ import annotations

import copy
import math
from typing import Any, ClassVar

import numpy as np

from pullarm._arrays import Array, Tensor, draw_seed, like
from pullarm._encoders import is_pretrained
from pullarm._native import check, lib
from pullarm.bandits import _chain
from pullarm.bandits.base import NativeBandit, arguments_of
from pullarm.bandits.buffers import (
    AbstractBanditDataBuffer,
    AllDataRetrievalStrategy,
    Entry,
    SlidingWindowRetrievalStrategy,
)
from pullarm.bandits.linear import block_diagonal
from pullarm.bandits.selectors import AbstractSelector
from pullarm.datasets.base import ContextT
from pullarm.policy import Policy

Network = Any
"""A network's name, a list of hidden widths, or a torch.nn.Sequential of Linear and ReLU layers.

A pretrained model, as an `Encoder` or by name, stays frozen and gets a linear layer on top.
"""


class NeuralBandit(NativeBandit[ContextT]):
    """What the neural bandits share: the network, the buffer and the training schedule.

    A torch network's weights are copied, and the module itself is never trained. The buffer's
    strategy and `max_size` say which entries a pass sees. Keywords beyond Calvera's are `seed`,
    `n_arms`, and the policy's other options, such as `max_steps` and `gradient_clip_val`.
    """

    _policy_name: ClassVar[str]

    def __init__(
        self,
        n_features: int,
        network: Network,
        buffer: AbstractBanditDataBuffer | None,
        selector: AbstractSelector | None,
        seed: int | None = None,
        **options: Any,
    ) -> None:
        if is_pretrained(network):
            options["encoder"], network = network, "linear"
        named = _chain.is_description(network)
        described = {"network": network} if named else {"layers": _chain.read(network)}
        self._network = None if named else copy.deepcopy(network)
        if given := {"data_strategy", "window_size", "max_buffer_size"} & options.keys():
            raise TypeError(f"{min(given)} belongs to the buffer; pass buffer=")
        super().__init__(
            self._policy_name,
            n_features,
            selector=selector,
            buffer=buffer,
            anticipate=True,
            clear_buffer_after_train=False,
            seed=draw_seed(seed),
            **described,
            **_buffer_options(buffer),
            **options,
        )
        self._initial_samples: int = options["initial_train_steps"]
        self._samples_between: float = options["min_samples_required_for_training"] or math.inf
        self._overruled: bool | None = None
        if self._network is not None:
            self._untrained()  # refuses a network that does not fit

    def _untrained(self) -> Policy:
        """A policy like ours that has met a context, and so has a model to look at."""
        policy = self._model.policy
        twin, zeros = Policy(policy.name, **policy.options), np.zeros((1, self.n_features))
        takes_one_row = (
            self._network is not None and _chain.inputs(self._network) == self.n_features
        )
        if policy.options.get("contextualization_after_network") or (
            self.n_arms and not takes_one_row
        ):
            twin.probabilities(zeros, eligible=np.ones(self.n_arms or 1, bool))
        else:
            twin.probabilities(per_arm=zeros)
        return twin

    def _part(self, name: str) -> Array:
        policy = self.policy
        return (policy if policy.n_arms else self._untrained()).inspect(name)

    def record_feedback(
        self, contextualized_actions: ContextT, rewards: Tensor, chosen_actions: Tensor = None
    ) -> None:
        super().record_feedback(contextualized_actions, rewards, chosen_actions)
        self._overruled = None

    @property
    def should_train_network(self) -> bool:
        """Whether the next update runs a pass. Set it after `record_feedback` to decide that."""
        if self._overruled is not None:
            return self._overruled
        policy = self._model.policy
        waiting = (self.buffer._added - self._learned) // self._entries_per_sample
        samples, fresh = policy.inspect("schedule")[:2] if policy.observations else (0, 0)
        due = samples + waiting <= self._initial_samples or fresh + waiting >= self._samples_between
        return bool(waiting and due)

    @should_train_network.setter
    def should_train_network(self, value: bool) -> None:
        self._overruled = bool(value)

    def update(self) -> None:
        train, self._overruled = self._overruled, None
        # Anticipated entries and others reach the engine in two calls, which get one pass.
        if train is None and 0 < self._anticipated < self.buffer._added - self._learned:
            train = self.should_train_network
        self._model.defer_training = train is not None
        super().update()
        policy = self._model.policy
        if train and policy.observations:
            check(policy._call(lib.pullarm_policy_train))

    def _new_entries(self) -> list[Entry]:
        """All of them: the engine applies the window itself."""
        return self.buffer._since(self._learned, visible_only=False)

    @property
    def losses(self) -> Array:
        """A row for each training step: its number, that of its update, and its loss."""
        return self._part("losses").reshape(-1, 3)

    def trained_network(self) -> Network:
        """A copy of the torch network that was passed in, with the weights as they are now."""
        if self._network is None:
            raise TypeError('this bandit has no torch network; see policy.inspect("parameters")')
        return _chain.with_weights(self._network, self._part("parameters"))


class _ConfidenceBandit(NeuralBandit[ContextT]):
    @property
    def Z_t(self) -> Tensor:
        """A copy of the diagonal Z, in the order of the network's parameters."""
        z = self._part("z")  # infinite for biases that a layer lacks
        return like(z[np.isfinite(z)].astype(np.float32), self._template)


class NeuralUCBBandit(_ConfidenceBandit[ContextT]):
    """Scores f + σ, where σ² = `weight_decay`·`exploration_rate`·Σg²/Z and g is f's gradient."""

    _policy_name = "neural_ucb"

    def __init__(
        self,
        n_features: int,
        network: Network,
        buffer: AbstractBanditDataBuffer | None = None,
        selector: AbstractSelector | None = None,
        exploration_rate: float = 1.0,
        train_batch_size: int = 32,
        learning_rate: float = 1e-3,
        weight_decay: float = 1.0,
        learning_rate_decay: float = 1.0,
        learning_rate_scheduler_step_size: int = 1,
        early_stop_threshold: float | None = 1e-3,
        min_samples_required_for_training: int | None = 1024,
        initial_train_steps: int = 1024,
        warm_start: bool = True,
        **options: Any,
    ) -> None:
        super().__init__(**arguments_of(locals()))


class NeuralTSBandit(_ConfidenceBandit[ContextT]):
    """Scores the largest of `num_samples_per_arm` draws from N(f, σ²), with NeuralUCB's σ."""

    _policy_name = "neural_ts"

    def __init__(
        self,
        n_features: int,
        network: Network,
        buffer: AbstractBanditDataBuffer | None = None,
        selector: AbstractSelector | None = None,
        exploration_rate: float = 1.0,
        train_batch_size: int = 32,
        learning_rate: float = 1e-3,
        weight_decay: float = 1.0,
        learning_rate_decay: float = 1.0,
        learning_rate_scheduler_step_size: int = 1,
        early_stop_threshold: float | None = 1e-3,
        min_samples_required_for_training: int | None = 64,
        initial_train_steps: int = 1024,
        num_samples_per_arm: int = 1,
        warm_start: bool = True,
        **options: Any,
    ) -> None:
        super().__init__(**arguments_of(locals()))


class NeuralLinearBandit(NeuralBandit[ContextT]):
    """Linear Thompson sampling on the network's `n_embedding_size` outputs.

    With `contextualization_after_network`, contexts are [n][1][n_features]: each is embedded once,
    and each of `n_arms` has a head of its own. A network that is not torch's needs `n_features`.
    """

    _policy_name = "neural_linear"

    def __init__(
        self,
        network: Network,
        buffer: AbstractBanditDataBuffer | None = None,
        n_embedding_size: int | None = None,
        min_samples_required_for_training: int | None = 1024,
        selector: AbstractSelector | None = None,
        train_batch_size: int = 32,
        lazy_uncertainty_update: bool = False,
        lambda_: float = 1.0,
        eps: float = 1e-2,
        weight_decay: float = 0.0,
        learning_rate: float = 1e-3,
        learning_rate_decay: float = 1.0,
        learning_rate_scheduler_step_size: int = 1,
        early_stop_threshold: float | None = 1e-3,
        initial_train_steps: int = 1024,
        contextualization_after_network: bool = False,
        n_arms: int | None = None,
        warm_start: bool = True,
        *,
        n_features: int | None = None,
        **options: Any,
    ) -> None:
        if contextualization_after_network and n_arms is None:
            raise ValueError("contextualization_after_network needs n_arms=")
        if is_pretrained(network) or options.get("encoder"):
            n_features = 0  # the encoder's width takes its place
        if n_features is None and _chain.is_description(network):
            raise TypeError("a network given by name or by widths needs n_features=")
        if n_features is None:
            n_features = _chain.inputs(network)
        options.setdefault("recognize_blocks", not contextualization_after_network)
        super().__init__(**arguments_of(locals()))

    @property
    def theta(self) -> Tensor:
        """A copy of the head's θ; with a head for each arm, theirs in turn."""
        return like(self._part("theta"), self._template)

    @property
    def b(self) -> Tensor:
        """A copy of the head's b, the sum of reward times embedding."""
        return like(self._part("b"), self._template)

    @property
    def precision_matrix(self) -> Tensor:
        """A copy of the head's A⁻¹, written out in full. The name is Calvera's."""
        numbers = self._part("inverse")
        models = len(self._part("b")) ** 2 // len(numbers)
        return like(block_diagonal(numbers, models), self._template)


def _buffer_options(buffer: object) -> dict[str, Any]:
    if not isinstance(buffer, AbstractBanditDataBuffer):
        return {}
    strategy = buffer.retrieval_strategy
    options: dict[str, Any] = {"max_buffer_size": buffer.max_size}
    if type(strategy) is SlidingWindowRetrievalStrategy:
        return options | {"data_strategy": "sliding_window", "window_size": strategy.window_size}
    if type(strategy) is not AllDataRetrievalStrategy:
        raise TypeError(
            f"the engine cannot train by a {type(strategy).__name__}; give the buffer an "
            "AllDataRetrievalStrategy or a SlidingWindowRetrievalStrategy"
        )
    return options
