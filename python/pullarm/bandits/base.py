"""What the bandits share: `forward`, `record_feedback`, and the update between them."""

from __future__ import annotations

import copy
import math
from abc import ABC, abstractmethod
from typing import Any, Generic

import numpy as np

from pullarm._arrays import Array, Tensor, as_array, as_count, like
from pullarm._encoders import as_encoder, hash_tokens
from pullarm._stored import frame, unframe
from pullarm.bandits._model import Model, Step
from pullarm.bandits.buffers import (
    AbstractBanditDataBuffer,
    AllDataRetrievalStrategy,
    Entry,
    TensorDataBuffer,
)
from pullarm.bandits.selectors import AbstractSelector, ArgMaxSelector, RandomSelector
from pullarm.datasets.base import ContextT
from pullarm.policy import Policy


class AbstractBandit(ABC, Generic[ContextT]):
    """Scores arms, lets its selector choose, and learns from recorded feedback.

    Contexts are [n][K][n_features], or [n][1][n_features] for all of `n_arms`. Results come back
    in the contexts' kind, NumPy or torch, and on their device.
    """

    def __init__(
        self, n_features: int, selector: AbstractSelector | None, n_arms: int | None
    ) -> None:
        if selector is not None and not isinstance(selector, AbstractSelector):
            raise TypeError(f"selector must be an AbstractSelector, not {type(selector).__name__}")
        self.n_features = as_count(n_features, "n_features")
        self.n_arms = None if n_arms is None else as_count(n_arms, "n_arms")
        self.selector = selector or ArgMaxSelector()

    def __call__(self, contextualized_actions: ContextT) -> tuple[Tensor, Tensor]:
        return self.forward(contextualized_actions)

    @abstractmethod
    def forward(self, contextualized_actions: ContextT) -> tuple[Tensor, Tensor]:
        """The choice [n][K] of 0 and 1, and the selector's probability [n] of making it."""

    @abstractmethod
    def record_feedback(
        self, contextualized_actions: ContextT, rewards: Tensor, chosen_actions: Tensor = None
    ) -> None:
        """Takes the chosen arms' contexts [n][m][n_features] and their rewards [n][m].

        A shared context is [n][1][n_features], and its arms are `chosen_actions` [n][K] or else
        those of the last `forward`.
        """

    def to(self, device: object) -> AbstractBandit[ContextT]:
        """The bandit itself: it computes on the CPU, and answers on the contexts' device."""
        return self

    def state_dict(self) -> dict[str, Any]:
        """A copy of everything: model, buffer, counters and random state.

        It can be pickled, and later versions load it.
        """
        return copy.deepcopy(self.__getstate__())

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        if unframe(state_dict, "state_dict").get("type") != type(self).__name__:
            raise ValueError(f"state_dict is not that of a {type(self).__name__}")
        self.__setstate__(state_dict)
        self.__setstate__(self.state_dict())  # so that it shares nothing with the caller's

    def __getstate__(self) -> dict[str, Any]:
        return frame({"type": type(self).__name__, "state": dict(vars(self))})

    def __setstate__(self, stored: dict[str, Any]) -> None:
        vars(self).update(unframe(stored, "the pickled bandit")["state"])


class DummyBandit(AbstractBandit[ContextT]):
    """Chooses `k` arms at random, and never learns."""

    def __init__(
        self, n_features: int, k: int = 1, *, n_arms: int | None = None, seed: int | None = None
    ) -> None:
        super().__init__(n_features, RandomSelector(k, seed), n_arms)

    def forward(self, contextualized_actions: ContextT) -> tuple[Tensor, Tensor]:
        first = first_part(contextualized_actions)
        shape = tuple(np.shape(first))
        if len(shape) < 3:
            raise ValueError(f"contextualized_actions has shape {shape}; it must be [n][K][D]")
        if shape[1] == 1 and self.n_arms is None:
            raise ValueError("all arms share one context, so the bandit needs n_arms=")
        arms = self.n_arms if shape[1] == 1 and self.n_arms else shape[1]
        return _answer(*self.selector._select(np.zeros((shape[0], arms)), first), first)

    def record_feedback(
        self, contextualized_actions: ContextT, rewards: Tensor, chosen_actions: Tensor = None
    ) -> None:
        pass


class NativeBandit(AbstractBandit[ContextT]):
    """Any of the engine's policies, by the name and options that `pullarm list` shows.

    Feedback waits in `buffer` until the next `forward` or `update`. With `anticipate`, a chosen
    arm's uncertainty shrinks at once, before its reward is known. With `recognize_blocks`, disjoint
    contexts get K small models in place of one large, which gives the same scores far sooner.

    A pretrained `encoder`, on `device`, turns tokens or images into embeddings, and its width takes
    the place of `n_features`. Without one, tokens are hashed into `n_features` columns.
    """

    def __init__(
        self,
        name: str,
        n_features: int,
        *,
        selector: AbstractSelector | None = None,
        buffer: AbstractBanditDataBuffer | None = None,
        n_arms: int | None = None,
        anticipate: bool = False,
        clear_buffer_after_train: bool = True,
        recognize_blocks: bool = True,
        encoder: Any = None,
        device: Any = None,
        **options: Any,
    ) -> None:
        self.encoder = None if encoder is None else as_encoder(encoder, device)
        super().__init__(self.encoder.width if self.encoder else n_features, selector, n_arms)
        if buffer is not None and not isinstance(buffer, AbstractBanditDataBuffer):
            raise TypeError(f"buffer must be one of pullarm's, not {type(buffer).__name__}")
        if chosen_by := {"k", "epsilon"} & options.keys():
            raise TypeError(f"{min(chosen_by)} belongs to the selector; pass selector=")
        self.buffer = TensorDataBuffer(AllDataRetrievalStrategy()) if buffer is None else buffer
        self.clear_buffer_after_train = clear_buffer_after_train
        self._model = Model(name, options, self.n_arms, recognize_blocks)
        self._anticipates = anticipate
        self._anticipated = 0  # entries whose rewards have yet to be learned
        self._learned = 0  # the buffer's `_added` at the last update
        self._entries_per_sample = 1
        self._last_arms: Array | None = None
        self._template: Tensor = None

    @property
    def policy(self) -> Policy:
        """The engine's policy, with all feedback learned. Disjoint contexts are [d] to it."""
        self.update()
        return self._model.policy

    def __getstate__(self) -> dict[str, Any]:
        stored = super().__getstate__()
        stored["state"]["_model"] = self._model.state()
        return stored

    def __setstate__(self, stored: dict[str, Any]) -> None:
        super().__setstate__(stored)
        self._model = Model.restored(stored["state"]["_model"])

    def _as_rows(self, contextualized_actions: Any) -> Array:
        """Contexts as float32 [n][K][n_features]."""
        if self.encoder:
            contextualized_actions = self.encoder(contextualized_actions)
        elif first_part(contextualized_actions) is not contextualized_actions:
            return hash_tokens(contextualized_actions, self.n_features)
        rows = as_array(contextualized_actions, np.float32, "contextualized_actions")
        if rows.ndim < 3 or rows.shape[1] == 0 or math.prod(rows.shape[2:]) != self.n_features:
            raise ValueError(
                f"contextualized_actions has shape {rows.shape}; "
                f"it must be [n][arms][{self.n_features}]"
            )
        return rows.reshape(*rows.shape[:2], self.n_features)

    def forward(self, contextualized_actions: ContextT) -> tuple[Tensor, Tensor]:
        rows = self._as_rows(contextualized_actions)
        template = first_part(contextualized_actions)
        model = self._model
        if model.form is None:
            _check_finite(rows)  # before they decide the form
            model.read(rows)
            self._template = like(np.empty(0), template)
        self.update()
        features = model.read(rows)
        contexts = model.contexts(features)
        scores, arms = model.score(contexts)
        if type(self.selector) is ArgMaxSelector:
            chosen, chances = arms == np.arange(contexts.arms), np.ones(len(rows))
        else:
            chosen, chances = self.selector._select(scores, template)
            arms = _arms_of(chosen)
        if len(rows):
            self._last_arms = arms
            if self._anticipates:
                model.take(Step(features, arms, None), contexts)
                self._anticipated += arms.size
        return _answer(chosen, chances, template)

    def record_feedback(
        self, contextualized_actions: ContextT, rewards: Tensor, chosen_actions: Tensor = None
    ) -> None:
        rows = self._as_rows(contextualized_actions)
        payouts = as_array(rewards, np.float64, "rewards", ndim=2)
        count, size = payouts.shape
        form = self._model.form
        shared = form == "shared" or (form is None and self.n_arms and rows.shape[1] == 1)
        if rows.shape[:2] != (count, 1 if shared else size) or size == 0:
            raise ValueError(
                f"rewards has shape {payouts.shape}, but contextualized_actions has {rows.shape}"
            )
        _check_finite(rows)
        if not all(abs(payout) <= 1e30 for payout in payouts.flat):
            raise ValueError("rewards must be finite, and at most 1e30 in size")
        chosen = self._one_hot(chosen_actions, count, size, needed=bool(shared))
        rows = rows.repeat(size, axis=1) if shared and size > 1 else rows
        entries = rows.reshape(count * size, self.n_features).copy()
        self.buffer._adopt(entries, payouts.flatten(), chosen, first_part(contextualized_actions))
        self._entries_per_sample = size

    def _one_hot(self, chosen_actions: Tensor, count: int, size: int, needed: bool) -> Array | None:
        """A row [K] for each of the count · size entries, marking its arm."""
        arms, width = self._last_arms, self._model.arms
        if chosen_actions is not None:
            chosen = as_array(chosen_actions, np.bool_, "chosen_actions", ndim=2)
            width = width if needed else chosen.shape[1]
            if chosen.shape != (count, width) or (chosen.sum(axis=1) != size).any():
                raise ValueError(
                    f"chosen_actions must be [{count}][{width}], with {size} ones a row"
                )
            arms = _arms_of(chosen)
        elif not needed:
            return None
        elif arms is None or arms.shape != (count, size):
            raise ValueError(
                f"rewards of shape {(count, size)} are not for the last forward's choice; "
                "pass chosen_actions"
            )
        one_hot: Array = (arms.reshape(-1, 1) == np.arange(width)).astype(np.int64)
        return one_hot

    def update(self) -> None:
        """Learns the feedback recorded since the last update. `forward` starts with this."""
        buffer = self.buffer
        if buffer._added == self._learned:
            return
        entries = self._new_entries()
        recorded, self._learned = buffer._added - self._learned, buffer._added
        anticipated = min(self._anticipated, recorded)
        self._anticipated -= anticipated
        if self.clear_buffer_after_train:
            buffer.clear()
        # The anticipated entries are the oldest, so also the first that the buffer has dropped.
        split = max(anticipated - (recorded - len(entries)), 0)
        if split:
            self._learn(entries[:split], anticipated=True)
        if split < len(entries):
            self._learn(entries[split:], anticipated=False)

    def _new_entries(self) -> list[Entry]:
        return self.buffer._since(self._learned)

    def _learn(self, entries: list[Entry], anticipated: bool) -> None:
        size = 1 if len(entries) % self._entries_per_sample else self._entries_per_sample
        contexts, _, rewards, chosen = zip(*entries, strict=True)
        rows = np.array(contexts, np.float32).reshape(len(entries) // size, size, -1)
        if rows.shape[2] != self.n_features:
            raise ValueError(f"buffer holds {rows.shape[2]} features, not {self.n_features}")
        arms = None
        if all(one_hot is not None for one_hot in chosen):
            arms = np.array([each.argmax() for each in chosen], np.uint32).reshape(-1, size)
        self._model.learn(rows, arms, np.array(rewards, np.float64).reshape(-1, size), anticipated)


def arguments_of(variables: dict[str, Any]) -> dict[str, Any]:
    """A constructor's arguments, from its `locals()`: Calvera's signatures are long."""
    named = {k: v for k, v in variables.items() if k not in {"self", "options", "__class__"}}
    return named | dict(variables["options"])


def first_part(contexts: Any) -> Tensor:
    """The first array of a tuple of them; anything else as it is."""
    is_tuple = (
        isinstance(contexts, tuple | list) and contexts and getattr(contexts[0], "ndim", 0) >= 3
    )
    return contexts[0] if is_tuple else contexts


def _check_finite(rows: Array) -> None:
    if not np.isfinite(rows).all():
        raise ValueError("contextualized_actions must be finite as float32")


def _arms_of(chosen: Array) -> Array:
    """The arms [n][m] of a choice [n][K]."""
    arms = chosen.nonzero()[1].astype(np.uint32)
    return arms.reshape(len(chosen), len(arms) // max(len(chosen), 1))


def _answer(chosen: Array, chances: Array, template: Tensor) -> tuple[Tensor, Tensor]:
    return like(chosen.astype(np.int64), template), like(chances.astype(np.float32), template)
