"""What the neural bandits share: a network that the engine trains, or torch, and its schedule."""

from __future__ import annotations

import copy
import math
import os
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from pullarm._arrays import Array, Tensor, as_array, draw_seed, is_module, is_torch, like, to_numpy
from pullarm._contexts import Contexts
from pullarm._encoders import is_pretrained
from pullarm._native import check, lib
from pullarm._overrides import Absent
from pullarm.bandits import _chain, _logging
from pullarm.bandits.base import (
    NativeBandit,
    answer,
    arms_of,
    check_finite,
    first_part,
    parts_of,
)
from pullarm.bandits.buffers import (
    AbstractBanditDataBuffer,
    AllDataRetrievalStrategy,
    Data,
    Entry,
    SlidingWindowRetrievalStrategy,
    columns_of,
)
from pullarm.bandits.selectors import AbstractSelector
from pullarm.datasets.base import ContextT
from pullarm.policy import Policy

Network = Any
"""A network's name, a list of hidden widths, or any torch module.

A pretrained model, as an `Encoder` or by name, stays frozen and gets a linear layer on top, unless
`fine_tune` is set.
"""

_TRAINING_HOOKS = frozenset(
    ["training_step", "_update", "_train_network", "_compute_loss", "configure_optimizers"]
)
_SCHEDULE_HOOKS = frozenset(["should_train_network", "is_initial_training_stage"])


class NeuralBandit(NativeBandit[ContextT]):
    """What the neural bandits share: the network, the buffer and the training schedule.

    A torch module is copied, and is itself never trained. The engine trains a chain of Linear and
    ReLU layers, and torch any other, on `device` or else where it is; `backend="torch"` has torch
    train a chain too. The buffer's strategy and `max_size` say which entries a pass sees. Further
    keywords are `seed`, `n_arms`, and the policy's other options, such as `max_steps` and
    `gradient_clip_val`.

    A subclass may override `_score`, and for a torch module `_compute_loss`, `_train_network`,
    `_update` and `configure_optimizers`.
    """

    _policy_name: ClassVar[str] = "neural_ucb"
    _torch: Any = None  # the network, unless it is the engine's
    _lent: Any = None  # the copy that theta_t last gave of the engine's, and its state then
    _logs = True

    def __init__(
        self,
        n_features: int,
        network: Network,
        buffer: AbstractBanditDataBuffer | None = None,
        selector: AbstractSelector | None = None,
        seed: int | None = None,
        *,
        backend: str = "auto",
        fine_tune: bool = False,
        **options: Any,
    ) -> None:
        if given := {"data_strategy", "window_size", "max_buffer_size"} & options.keys():
            raise TypeError(f"{min(given)} belongs to the buffer; pass buffer=")
        seed = draw_seed(seed)
        if fine_tune and not is_module(network):
            network = self._pretrained(network, seed, options)
        elif is_pretrained(network):
            options["encoder"], network = network, "linear"
        in_torch = self._needs_torch(network, buffer, backend)
        if _chain.is_chain(network) and self._policy_name != "neural_linear":
            in_torch |= _chain.outputs(network) == options.get("n_arms") != 1  # one for each arm
        self._network = None
        if _chain.is_description(network):
            options["network"] = network
        elif not in_torch:
            options["layers"], self._network = _chain.read(network), copy.deepcopy(network)
        if self._policy_name == "neural_ucb":
            options.setdefault("weight_decay", 1.0)  # Calvera's default, which is not the engine's
        if in_torch:
            options["recognize_blocks"] = False
        super().__init__(
            self._policy_name,
            n_features,
            selector=selector,
            buffer=buffer,
            anticipate=True,
            clear_buffer_after_train=False,
            seed=seed,
            **_buffer_options(buffer) or {},
            **options,
        )
        resolved = self._model.policy.options
        self.train_batch_size = resolved["train_batch_size"]
        self._initial_samples: int = resolved["initial_train_steps"]
        self._samples_between: float = resolved["min_samples_required_for_training"] or math.inf
        self._overruled: bool | None = None
        if in_torch:
            if resolved["scale"] != "none":
                raise ValueError("scale is for the engine's networks; scale the contexts yourself")
            self._torch = self._torch_kind()(network, options.get("device"), resolved)
            self.device = self._torch.device
        elif self._network is not None:
            self._untrained()  # refuses a network that does not fit

    def _pretrained(self, model: Any, seed: int, options: dict[str, Any]) -> Any:
        from pullarm.torch import _modules, wrappers

        if not (is_pretrained(model) and isinstance(model, str | os.PathLike)):
            raise ValueError(
                f'fine_tune needs a pretrained model\'s name, such as "bert", not {model!r}'
            )
        embeds = self._policy_name == "neural_linear"
        if not embeds and not options.get("n_arms"):
            raise ValueError("a fine-tuned network gives each arm an output, so it needs n_arms=")
        with _modules.seeded(seed, _modules.usable("cpu")):
            return wrappers.wrapped(
                os.fspath(model), options.get("n_embedding_size" if embeds else "n_arms")
            )

    def _needs_torch(self, network: Network, buffer: Any, backend: str) -> bool:
        if backend not in ("auto", "torch"):
            raise ValueError(f"backend is {backend!r}; it must be 'auto' or 'torch'")
        reason = None
        if hooks := self._overridden & _TRAINING_HOOKS:
            reason = f"the engine cannot train by your {min(hooks)}"
        elif _buffer_options(buffer) is None:
            kind = type(buffer if buffer._reads_itself else buffer.retrieval_strategy)
            reason = f"the engine cannot train by a {kind.__name__}"
        elif backend == "torch":
            reason = 'backend is "torch"'
        if is_module(network):
            return bool(reason) or not _chain.is_chain(network)
        if not _chain.is_description(network):
            raise TypeError(
                "network must be a torch.nn.Module, a list of hidden widths, or a name such as "
                f'"small_mlp", not a {type(network).__name__}'
            )
        if reason:
            raise TypeError(f"{reason}, so the network must be a torch module")
        return False

    @staticmethod
    def _torch_kind() -> Any:
        from pullarm.torch._confidence import ConfidenceNetwork

        return ConfidenceNetwork

    def _restart(self, seed: int) -> None:
        super()._restart(seed)
        self._logs = False  # or it would take a logger that waits for the user's own bandit
        if (old := self._torch) is not None:
            self._torch = self._torch_kind()(old.module, old.device, self._model.policy.options)
            self._torch.modes = old.modes

    def _limit_passes(self, settings: Mapping[str, Any]) -> None:
        """Takes the two options that Calvera gives to its trainer."""
        policy = self._model.policy
        given = {
            key: settings[key] for key in ("max_steps", "gradient_clip_val") if key in settings
        }
        if given.items() <= policy.options.items():
            return
        if self._torch is None and policy.n_arms:
            raise ValueError(f"this bandit has played; give {min(given)} to its constructor")
        self._model.policy = Policy(policy.name, **policy.options | given)
        self._model.policy._keep_exact()
        if self._torch is not None:
            self._torch.options = self._model.policy.options

    def _identity(self) -> object:
        return super()._identity(), self._torch and (self._torch.module, self._torch.modes)

    def _settings(self) -> Mapping[str, Any]:
        return {k: v for k, v in super()._settings().items() if k not in ("layers", "network")}

    def __getstate__(self) -> dict[str, Any]:
        stored = super().__getstate__()
        stored["state"].pop("_lent", None)
        stored["state"]["_torch"] = self._torch and self._torch.state()
        return stored

    def __setstate__(self, stored: dict[str, Any]) -> None:
        super().__setstate__(stored)
        self._torch = None
        if state := stored["state"].get("_torch"):
            self._torch = self._torch_kind().restored(state)
            self.device = self._torch.device

    def to(self, device: object) -> NeuralBandit[ContextT]:
        """Moves a network that torch trains. The engine's stays on the CPU."""
        if self._torch is not None:
            self._torch.to(device)
            self.device = self._torch.device
        return self

    # Choosing

    def _as_parts(self, contextualized_actions: Any) -> tuple[Array, ...]:
        if self._torch is None or self.encoder:
            return super()._as_parts(contextualized_actions)
        parts = parts_of(contextualized_actions)
        shape = parts[0].shape
        if (
            len(parts) == 1
            and self._knows_width()
            and self.n_features not in (shape[-1], math.prod(shape[2:]))
        ):
            raise ValueError(
                f"contextualized_actions has shape {shape}; it must be [n][arms][{self.n_features}]"
            )
        return parts

    def _knows_width(self) -> bool:
        return True

    def _settle(self, rows: tuple[Array, ...]) -> None:
        """Shows torch's network its first rows [n][...]."""
        if self._torch.coding is None:
            self._torch.settle(rows, self._model.arms if self._model.form == "shared" else 0)

    def _meet(self, contextualized_actions: Any) -> tuple[Array, ...]:
        self._check_lent()
        parts = super()._meet(contextualized_actions)
        if self._torch is not None:
            check_finite(parts)
            self._model.read(parts[0])
            if len(parts[0]):
                self._settle(tuple(part[0] for part in parts))
        return parts

    def _predict_action(
        self, contextualized_actions: ContextT, **kwargs: Any
    ) -> tuple[Tensor, Tensor]:
        if self._torch is None:
            return super()._predict_action(contextualized_actions, **kwargs)
        parts, template = self._meet(contextualized_actions), first_part(contextualized_actions)
        if not len(parts[0]):
            return answer(np.empty((0, self._model.arms)), np.empty(0), template)
        chosen, chances = self.selector._select(self._torch_scores(parts), template)
        self._last_arms = arms_of(chosen)
        if self._anticipates:
            self._torch.anticipate(parts, chosen)
            self._anticipated += self._last_arms.size
        return answer(chosen, chances, template)

    def _choose(
        self, rows: Array, contexts: Contexts, template: Tensor, kwargs: dict[str, Any]
    ) -> tuple[Array, Array, Array]:
        if "_score" not in self._overridden:
            return super()._choose(rows, contexts, template, kwargs)
        chosen, chances = self.selector._select(self._own_scores(contexts, template), template)
        return chosen, chances, arms_of(chosen)

    def _own_scores(self, contexts: Contexts, template: Tensor) -> Array:
        """`_score` on the engine's network. It gets tensors if the network or the contexts are."""
        moments = self._model.predict(contexts).astype(np.float32)
        if self._network is not None and not is_torch(template):
            template = next(self._network.parameters())
        return self._checked_scores(*like(moments, template))

    def _torch_scores(self, parts: tuple[Array, ...]) -> Array:
        return self._checked_scores(*self._torch.moments(parts))

    def _checked_scores(self, means: Tensor, deviations: Tensor) -> Array:
        scores = as_array(self._score(means, deviations), np.float64, "the result of _score")
        if scores.shape != tuple(means.shape):
            raise ValueError(f"_score gave the shape {scores.shape}, not {tuple(means.shape)}")
        return scores

    def _scores(self, contextualized_actions: Any) -> Array:
        if self._torch is not None:
            return self._torch_scores(self._meet(contextualized_actions))
        if "_score" not in self._overridden:
            return super()._scores(contextualized_actions)
        contexts = self._model.contexts(self._model.read(*self._meet(contextualized_actions)))
        return self._own_scores(contexts, contextualized_actions)

    def _moments(self, contextualized_actions: Any) -> tuple[Tensor, Tensor]:
        parts = self._meet(contextualized_actions)
        if self._torch is not None:
            return tuple(self._torch.moments(parts))
        return tuple(self._model.predict(self._model.contexts(self._model.read(*parts))))

    def _score(self, f_t_a: Tensor, exploration_terms: Tensor) -> Tensor:
        """The selector's scores, from the network's predictions and their σ; all are [n][K]."""
        return f_t_a + exploration_terms

    # The schedule

    def record_feedback(
        self, contextualized_actions: ContextT, rewards: Tensor, chosen_actions: Tensor = None
    ) -> None:
        super().record_feedback(contextualized_actions, rewards, chosen_actions)
        self._overruled = None

    def _samples(self) -> tuple[int, int, int]:
        """Those that wait for an update; and with them, all, and those since the last pass."""
        policy = self._model.policy
        waiting = (self.buffer._added - self._learned) // self._entries_per_sample
        if self._torch is not None:
            samples, fresh = self._torch.schedule.samples, self._torch.schedule.fresh_samples
        else:
            samples, fresh = policy.inspect("schedule")[:2] if policy.observations else (0, 0)
        return waiting, int(samples) + waiting, int(fresh) + waiting

    @property
    def _total_samples_count(self) -> int:
        return self._samples()[1]

    def is_initial_training_stage(self) -> bool:
        """Whether every update still runs a pass."""
        return self._samples()[1] <= self._initial_samples

    @property
    def should_train_network(self) -> bool:
        """Whether the next update runs a pass. Set it after `record_feedback` to decide that."""
        if self._overruled is not None:
            return self._overruled
        waiting, _, fresh = self._samples()
        return bool(waiting) and (
            self.is_initial_training_stage() or fresh >= self._samples_between
        )

    @should_train_network.setter
    def should_train_network(self, value: bool) -> None:
        self._overruled = bool(value)

    def update(self) -> None:
        if not self._updating and (self._overruled or self.buffer._added != self._learned):
            self._run_update()

    def _catch_up(self) -> None:
        waiting, train = self.buffer._added - self._learned, self._overruled
        # Anticipated entries and others reach the engine in two calls, which get one pass.
        if (
            self._torch is not None
            or 0 < self._anticipated < waiting
            or self._overridden & _SCHEDULE_HOOKS
        ):
            train = self.should_train_network
        self._overruled, self._model.defer_training = None, train is not None
        logs = self._logs and (self.logger is not None or bool(_logging.waiting))
        first = self._steps() if logs else 0
        super()._catch_up()
        policy = self._model.policy
        if self._torch is not None:
            self._torch.schedule.updates += waiting > 0
            if train:
                self._train_in_torch()
        elif train and policy.observations:
            check(policy._call(lib.pullarm_policy_train))
        if logs and self._steps() > first:
            self._log_pass(first)

    def _new_entries(self) -> list[Entry]:
        """All of them: the window applies to passes alone."""
        return self.buffer._since(self._learned, visible_only=False)

    def _steps(self) -> int:
        if self._torch is not None:
            return int(self._torch.schedule.steps)
        policy = self._model.policy
        return int(policy.inspect("schedule")[3]) if policy.observations else 0

    def _log_pass(self, first_step: int) -> None:
        if self.logger is None:
            self.logger = _logging.claim()
        losses = self.losses
        if self.logger is not None and len(fresh := losses[losses[:, 0] >= first_step]):
            _logging.log_pass(self.logger, fresh)

    # Training in torch

    def _played(self, entries: list[Entry]) -> tuple[tuple[Array, ...], Array, Array]:
        """The entries' rows, arms and rewards. Only a shared context has a use for its arm."""
        parts, _, rewards, chosen = columns_of(entries)
        if self._model.form is None:
            self._model.form = "shared" if chosen is not None and self._model.arms else "rows"
        self._settle(parts)
        if self._model.form != "shared":
            return parts, np.zeros(len(entries), np.int64), rewards
        if chosen is None:
            raise ValueError("feedback on a shared context needs chosen_actions")
        return parts, chosen.argmax(axis=1), rewards

    def _learn(self, entries: list[Entry], anticipated: bool) -> None:
        if self._torch is None:
            super()._learn(entries, anticipated)
            return
        parts, arms, rewards = self._played(entries)
        size = 1 if len(entries) % self._entries_per_sample else self._entries_per_sample
        self._torch.learn(parts, arms, rewards, anticipated)
        self._torch.count(rewards.reshape(-1, size))

    def _train_in_torch(self) -> None:
        entries, first = self.buffer._training_entries(), self._torch.schedule.steps

        def loss_of(picks: list[int]) -> Tensor:
            parts, _, rewards, chosen = columns_of([entries[i] for i in picks])
            paid, *contexts = self._torch.tensors(
                [x[:, None] for x in (rewards.astype(float), *parts)]
            )
            marks = None if chosen is None else self._torch.tensors([chosen])[0]
            batch = tuple(contexts) if len(contexts) > 1 else contexts[0], None, paid, marks
            self._step = self._torch.schedule.steps - first
            return self.training_step(batch, self._step)

        if entries:
            self._torch.train(self._model.policy, len(entries), self.configure_optimizers, loss_of)

    def configure_optimizers(self) -> Any:
        """The optimizer for one pass, whose rates `learning_rate_decay` then lowers."""
        return self._in_torch("configure_optimizers").optimizer()

    def training_step(self, batch: Data, batch_idx: int) -> Tensor:
        return self._update(batch, batch_idx)

    def _update(self, batch: Data, batch_idx: int) -> Tensor:
        shared = {"chosen_actions": batch[3]} if self._model.form == "shared" else {}
        return self._train_network(batch[0], batch[2], **shared)

    def _train_network(self, context: Any, reward: Tensor, chosen_actions: Tensor = None) -> Tensor:
        """The loss of contexts [n][1][...] that paid [n][1]."""
        parts = context if isinstance(context, tuple) else (context,)
        arms = None if chosen_actions is None else chosen_actions.argmax(1)
        predictions = self._in_torch("training_step").predictions([x[:, 0] for x in parts], arms)
        return self._compute_loss(predictions, reward).mean()

    def _compute_loss(self, y_pred: Tensor, y: Tensor) -> Tensor:
        """Both are [n][1]. The mean of the result is lowered."""
        return (y_pred - y) ** 2

    def _in_torch(self, name: str) -> Any:
        if self._torch is None:
            raise TypeError(f'the engine trains this network; for {name}, pass backend="torch"')
        return self._torch

    # Looking inside

    @property
    def policy(self) -> Policy:
        """The engine's policy, with all feedback learned. Disjoint contexts are [d] to it."""
        if self._torch is not None:
            raise TypeError("torch trains this network, so the engine has no policy for it")
        return super().policy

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

    @property
    def losses(self) -> Array:
        """A row for each training step: its number, that of its update, and its loss."""
        self.update()
        steps = self._part("losses") if self._torch is None else self._torch.losses
        return np.array(steps, np.float64).reshape(-1, 3)

    def trained_network(self) -> Network:
        """A copy of the torch network that was passed in, with the weights as they are now."""
        self.update()
        if self._torch is not None:
            return self._torch.copy()
        if self._network is None:
            raise TypeError('this bandit has no torch network; see policy.inspect("parameters")')
        return _chain.with_weights(self._network, self._part("parameters"))

    @property
    def theta_t(self) -> Network:
        """The module that torch trains, or a copy of the engine's chain as it is now."""
        self.update()
        if self._torch is not None:
            return self._torch.module
        self._check_lent()
        chain = self.trained_network()
        self._lent = chain, _chain.state(chain)
        return chain

    def _check_lent(self) -> None:
        lent, self._lent = self._lent, None
        if lent and _chain.state(lent[0]) != lent[1]:
            raise ValueError(
                "theta_t was changed, but it is a copy of the network that the engine trains; "
                'pass backend="torch" to change the network, or take trained_network() to keep'
            )

    def parameters(self) -> Any:
        """All that a pass in torch trains."""
        return self._in_torch("parameters").trained.parameters()

    @property
    def total_params(self) -> int:
        return len(self.Z_t)

    @property
    def Z_t(self) -> Tensor:
        """A copy of the diagonal Z, in the order of the network's trained parameters."""
        self.update()
        z = self._part("z") if self._torch is None else to_numpy(self._torch.z, "Z")
        known = z[np.isfinite(z)]  # the engine's is infinite for biases that a layer lacks
        return like(known.astype(np.float32), self._template)

    theta_t_init = Absent("the module that you passed in keeps its first weights")


def _buffer_options(buffer: object) -> dict[str, Any] | None:
    """The engine's options for a buffer like this; None if there are none."""
    if not isinstance(buffer, AbstractBanditDataBuffer):
        return {}
    if buffer._reads_itself:
        return None
    strategy = buffer.retrieval_strategy
    options: dict[str, Any] = {"max_buffer_size": buffer.max_size}
    if type(strategy) is SlidingWindowRetrievalStrategy:
        return options | {"data_strategy": "sliding_window", "window_size": strategy.window_size}
    return options if type(strategy) is AllDataRetrievalStrategy else None
