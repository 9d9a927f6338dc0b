"""A bandit with Calvera's interface as a policy of the engine's, for `pullarm.run`."""

from __future__ import annotations

import copy
import inspect
import os
import sys
from functools import cache, partial
from typing import Any

import numpy as np

from pullarm import custom
from pullarm._arrays import Array, Tensor, is_module, to_device, to_numpy
from pullarm._contextualizer import contextualize
from pullarm._encoders import INPUTS
from pullarm.bandits.base import AbstractBandit, NativeBandit
from pullarm.bandits.buffers import (
    AllDataRetrievalStrategy,
    SlidingWindowRetrievalStrategy,
    TensorDataBuffer,
)
from pullarm.bandits.neural import NeuralLinearBandit, NeuralTSBandit, NeuralUCBBandit
from pullarm.bandits.selectors import _NativeSelector
from pullarm.policy import Policy

NEURAL: dict[str, Any] = {
    "neural_ucb": NeuralUCBBandit,
    "neural_ts": NeuralTSBandit,
    "neural_linear": NeuralLinearBandit,
}
_CHOOSING_HOOKS = frozenset(["forward", "_predict_action", "_predict_action_hook"])


def _only_scores(bandit: AbstractBandit[Any]) -> bool:
    """Whether the engine can select for it, and so honour eligible arms and know the chances."""
    return (
        isinstance(bandit, NativeBandit)
        and bandit._overridden.isdisjoint(_CHOOSING_HOOKS)
        and type(bandit.selector).__call__ is _NativeSelector.__call__
    )


class Played:
    """A bandit with Calvera's interface."""

    score_kind = "sampled"
    takes_intercept = False

    def __init__(
        self,
        bandit: AbstractBandit[Any],
        n_arms: int,
        n_features: int,
        per_arm: bool,
        seed: int,
        network: str | None = None,
        device: str | None = None,
    ) -> None:
        self.bandit = bandit = copy.deepcopy(bandit)
        self._arms, self._per_arm = n_arms, per_arm
        self._tokens = _inputs_for(_module_of(bandit)) not in (None, INPUTS)
        self._blocks = not per_arm and not self._takes_shared(n_features)
        self._pending: list[tuple[Array, int, float]] = []
        self._tensors = (
            not type(bandit).__module__.startswith("pullarm.") and "torch" in sys.modules
        )
        bandit.n_arms = None if per_arm or self._blocks else n_arms
        if device:
            bandit.to(device)
        if isinstance(bandit.selector, _NativeSelector):
            bandit.selector.seed = seed
        if isinstance(bandit, NativeBandit):
            bandit._restart(seed)
            bandit._anticipates = False  # the engine may ask for scores that it does not play

    def _takes_shared(self, width: int) -> bool:
        bandit = self.bandit
        if bandit.n_arms not in (None, self._arms):
            raise ValueError(f"the dataset has {self._arms} arms, but n_arms is {bandit.n_arms}")
        if isinstance(bandit, NeuralLinearBandit) and bandit._any_width:
            return bool(bandit.hparams["contextualization_after_network"])
        if not self._tokens and bandit.n_features not in (width, width * self._arms):
            raise ValueError(
                f"the dataset has {width} features, or {width * self._arms} with a block for each "
                f"of its {self._arms} arms, but the bandit takes {bandit.n_features}"
            )
        return self._tokens or bandit.n_features == width

    def _given(self, array: Array) -> Tensor:
        """A subclass that was written for Calvera expects tensors."""
        return to_device(array, self.bandit.device if self._tensors else None)

    def _contexts(self, rows: Array) -> Any:
        if self._tokens:
            return tuple(map(self._given, np.split(rows.astype(np.int64), 3, axis=2)))
        return self._given(rows)

    def _offer(self, x: Array) -> Any:
        if self._blocks:
            return self._contexts(contextualize(x[None], self._arms))
        return self._contexts(x[None] if self._per_arm else x[None, None])

    def score(self, x: Array, eligible: Array) -> Any:
        bandit: Any = self.bandit
        if _only_scores(bandit):
            return bandit._scores(self._offer(x))[0]
        chosen = to_numpy(bandit.forward(self._offer(x))[0], "the bandit's choice")[0]
        if chosen[~eligible].any():
            raise ValueError(f"{type(bandit).__name__} chose an arm that is not eligible")
        return chosen

    def learn(self, x: Array, arm: int, reward: float) -> None:
        row = contextualize(x[None], self._arms)[0, arm] if self._blocks else x
        self._pending.append((row, arm, reward))

    def update(self) -> None:
        rows, arms, rewards = map(np.array, zip(*self._pending, strict=True))
        self._pending = []
        chosen = None
        if self.bandit.n_arms:
            chosen = self._given(np.eye(self._arms, dtype=np.int64)[arms])
        paid = self._given(rewards.astype(np.float32)[:, None])
        self.bandit.record_feedback(self._contexts(rows[:, None]), paid, chosen)
        self.bandit.update()


class PlayedUCB(Played):
    """A bandit with Calvera's interface."""

    score_kind = "fixed"


class PlayedTS(Played):
    """A bandit with Calvera's interface."""

    score_kind = "gaussian"

    def score(self, x: Array, eligible: Array) -> Any:
        bandit: Any = self.bandit
        return tuple(each[0] for each in bandit._moments(self._offer(x)))


def _module_of(bandit: AbstractBandit[Any]) -> Any:
    network = getattr(bandit, "_torch", None)
    return network and network.module


def _inputs_for(module: Any) -> str | None:
    """The encoder's name under which the engine gives a wrapper its tokens or its pixels."""
    if not is_module(module):
        return None
    from pullarm.torch.wrappers import BertWrapper, ResNetWrapper

    for layer in module.modules():
        if isinstance(layer, BertWrapper):
            return INPUTS + (getattr(layer.network, "name_or_path", "") or "bert")
        if isinstance(layer, ResNetWrapper):
            return INPUTS
    return None


def _player(name: str, options: Any) -> type[Played]:
    if name in ("neural_ucb", "lin_ucb", "approx_lin_ucb"):
        return PlayedUCB
    return (
        PlayedTS if name == "neural_ts" and options.get("num_samples_per_arm", 1) == 1 else Played
    )


def from_bandit(bandit: AbstractBandit[Any], options: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """The factory and the options that play copies of an untrained bandit."""
    if bandit.buffer._added or getattr(bandit, "_last_arms", None) is not None:
        raise ValueError(
            f"this {type(bandit).__name__} has played, but each run starts afresh; pass a new one"
        )
    size = getattr(bandit.selector, "k", 1)
    own: dict[str, Any] = {"k": size} if size > 1 else {}
    kind = Played
    if isinstance(bandit, NativeBandit) and _only_scores(bandit):
        if epsilon := getattr(bandit.selector, "epsilon", 0):
            own["epsilon"] = epsilon
        if "_score" not in bandit._overridden:
            kind = _player(bandit._model.policy.name, bandit.hparams)
    factory = custom.named(partial(kind, bandit), type(bandit).__name__)
    return factory, own | _with_inputs(options, _module_of(bandit))


def _with_inputs(options: dict[str, Any], module: Any) -> dict[str, Any]:
    options = dict(options)
    inputs = _inputs_for(module) or (INPUTS if options.get("pixels") else None)
    options.pop("pixels", None)
    return options if inputs is None else options | {"network": inputs, "scale": "none"}


class _Builder:
    """Makes the bandit that a neural policy's options describe, on a module or a named model."""

    def __init__(self, name: str, module: Any, player: type[Played]) -> None:
        self.policy_name, self.func = f"torch_{name}", player
        self._name, self._module = name, module

    @property
    def __signature__(self) -> inspect.Signature:
        common = Policy("random").options.keys() | {"layers"}
        defaults = {k: v for k, v in Policy(self._name).options.items() if k not in common}
        defaults |= {"network": None, "pretrained": None, "device": None, "backend": "auto"}
        keyword = inspect.Parameter.KEYWORD_ONLY
        supplied = [inspect.Parameter(each, keyword) for each in custom.SUPPLIED]
        return inspect.Signature(
            supplied + [inspect.Parameter(k, keyword, default=v) for k, v in defaults.items()]
        )

    def __call__(
        self, *, n_arms: int, n_features: int, per_arm: bool, seed: int, **given: Any
    ) -> Played:
        defaults = {k: v.default for k, v in self.__signature__.parameters.items()}
        options = {k: v for k, v in defaults.items() if k not in custom.SUPPLIED} | given
        if self.func is PlayedTS and options["num_samples_per_arm"] != 1:
            raise ValueError("with a torch module, give num_samples_per_arm beside the network")
        model = options.pop("pretrained")
        options["network"] = self._module if model is None else model
        window = options.pop("window_size") or options["train_batch_size"]
        sliding = options.pop("data_strategy") == "sliding_window"
        strategy = SlidingWindowRetrievalStrategy(window) if sliding else AllDataRetrievalStrategy()
        options["buffer"] = TensorDataBuffer(strategy, options.pop("max_buffer_size"))
        if self._name == "neural_linear" and (model or _inputs_for(self._module)):
            options["contextualization_after_network"] = True
        bandit = NEURAL[self._name](
            n_features=n_features,
            n_arms=None if per_arm else n_arms,
            seed=seed,
            fine_tune=model is not None,
            **options,
        )
        return self.func(bandit, n_arms, n_features, per_arm, seed)


def from_options(name: str, options: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """The same for a neural policy whose `network` is a torch module, or is to be fine-tuned."""
    if name not in NEURAL:
        raise ValueError(f"only {', '.join(NEURAL)} take a torch module, not {name!r}")
    options = dict(options)
    network, module = options.pop("network", None), None
    if is_module(network):
        module, options = network, _with_inputs(options, network)
    elif isinstance(network, str | os.PathLike):
        options |= {"pretrained": network, "network": INPUTS + os.fspath(network), "scale": "none"}
    else:
        raise ValueError('fine_tune needs a pretrained network, such as "bert" or "resnet18"')
    options.pop("fine_tune", None)
    return _Builder(name, module, _player(name, options)), options


@cache
def _fine_tuners() -> list[_Builder]:
    return [_Builder(name, None, PlayedUCB if name == "neural_ucb" else Played) for name in NEURAL]


def register_fine_tuners() -> None:
    """The policies that an experiment file with `fine_tune` asks for."""
    for builder in _fine_tuners():
        custom.register(builder)
