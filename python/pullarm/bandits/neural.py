"""NeuralUCB, Neural Thompson sampling and NeuralLinear."""

from __future__ import annotations

from typing import Any

import numpy as np

from pullarm._arrays import Array, Tensor, like
from pullarm._encoders import is_pretrained
from pullarm._overrides import Absent
from pullarm.bandits import _chain
from pullarm.bandits.base import arguments_of
from pullarm.bandits.buffers import AbstractBanditDataBuffer
from pullarm.bandits.linear import block_diagonal
from pullarm.bandits.neural_base import Network, NeuralBandit
from pullarm.bandits.selectors import AbstractSelector
from pullarm.datasets.base import ContextT


class NeuralUCBBandit(NeuralBandit[ContextT]):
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


class NeuralTSBandit(NeuralBandit[ContextT]):
    """Scores the largest of `num_samples_per_arm` draws from N(f, σ²), with NeuralUCB's σ."""

    _policy_name = "neural_ts"
    _draws = 0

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

    def _score(self, f_t_a: Tensor, exploration_terms: Tensor) -> Tensor:
        if not self._draws:
            options = self._model.policy.options
            self._draws, self._rng = (
                options["num_samples_per_arm"],
                np.random.default_rng(options["seed"]),
            )
        largest = self._rng.standard_normal((self._draws, *f_t_a.shape), np.float32).max(axis=0)
        return f_t_a + like(largest, f_t_a) * exploration_terms


class NeuralLinearBandit(NeuralBandit[ContextT]):
    """Linear Thompson sampling on the network's `n_embedding_size` outputs.

    With `contextualization_after_network`, contexts are [n][1][...]: each is embedded once,
    and each of `n_arms` has a head of its own. A network that is not torch's needs `n_features`.
    """

    _policy_name = "neural_linear"
    _any_width = False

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
        self._any_width = n_features is None
        if is_pretrained(network) or options.get("encoder"):
            n_features = n_features or 1  # a frozen encoder's width takes its place
        if n_features is None and _chain.is_description(network):
            raise TypeError("a network given by name or by widths needs n_features=")
        if n_features is None:
            n_features = (
                _chain.inputs(network) if _chain.is_chain(network) else n_embedding_size or 1
            )
        options.setdefault("recognize_blocks", not contextualization_after_network)
        super().__init__(**arguments_of(locals()))

    _score = Absent("it draws from its head; override _predict_action")
    _predict_action_hook = compute_probabilities = Absent("override _predict_action")
    _train_head = _perform_update = _update_precision_matrix = _init_linear_params = Absent(
        "the head is the engine's; to keep another, subclass AbstractBandit"
    )
    _get_contextualized_actions = _embed_contextualized_actions = contextualizer = Absent(
        "the network alone makes the embeddings; put this in its forward"
    )
    update_embeddings = retrain_head = Absent(
        "every pass ends with it; set should_train_network = True, and call update()"
    )
    contextualized_actions = embedded_actions = rewards = Absent("see its buffer")
    Z_t = total_params = Absent("only NeuralUCBBandit and NeuralTSBandit have a Z")

    @staticmethod
    def _torch_kind() -> Any:
        from pullarm.torch._embedding import EmbeddingNetwork

        return EmbeddingNetwork

    def _knows_width(self) -> bool:
        return not self._any_width

    def _torch_scores(self, parts: tuple[Array, ...]) -> Array:
        scores: Array = self._torch.scores(parts)
        return scores

    def _train_in_torch(self) -> None:
        super()._train_in_torch()
        entries, size = self.buffer._all_entries(), 1024
        if entries:
            starts = range(0, len(entries), size)
            self._torch.refit(self._played(entries[first : first + size]) for first in starts)

    @property
    def network(self) -> Network:
        """The module that torch trains, or a copy of the engine's chain as it is now."""
        return self.theta_t

    @property
    def _helper_network(self) -> Network:
        return self._in_torch("_helper_network").trained

    def _part(self, name: str) -> Array:
        if self._torch is None:
            return super()._part(name)
        self.update()
        numbers: Array = self._torch.head_part(name, self.n_arms)
        return numbers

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
