"""What the bandits share: `forward`, `record_feedback`, and the update between them."""

from __future__ import annotations

import copy
import math
from abc import ABC
from collections.abc import Mapping
from typing import Any, Generic

import numpy as np

from pullarm._arrays import Array, Tensor, as_array, as_count, draw_seed, like, to_numpy
from pullarm._contexts import Contexts
from pullarm._encoders import as_encoder, hash_tokens
from pullarm._overrides import Absent
from pullarm._stored import frame, unframe
from pullarm.bandits._lightning import LightningMembers, optimizer_of
from pullarm.bandits._model import Model, Step
from pullarm.bandits.buffers import (
    AbstractBanditDataBuffer,
    AllDataRetrievalStrategy,
    Data,
    Entry,
    TensorDataBuffer,
)
from pullarm.bandits.selectors import AbstractSelector, ArgMaxSelector, RandomSelector
from pullarm.datasets.base import ContextT
from pullarm.policy import Policy


class AbstractBandit(LightningMembers, ABC, Generic[ContextT]):
    """Scores arms, lets its selector choose, and learns from recorded feedback.

    Contexts are [n][K][n_features], or [n][1][n_features] for all of `n_arms`. Results come back
    in the contexts' kind, NumPy or torch, and on their device.

    A bandit of your own defines `_predict_action` and `_update`, as in Calvera, or else `forward`
    and `record_feedback`.
    """

    def __init__(
        self,
        n_features: int,
        selector: AbstractSelector | None = None,
        n_arms: int | None = None,
        *,
        buffer: AbstractBanditDataBuffer | None = None,
        train_batch_size: int = 32,
    ) -> None:
        for names in [("_predict_action", "forward"), ("_update", "record_feedback")]:
            if all(getattr(type(self), n, None) is getattr(AbstractBandit, n) for n in names):
                raise TypeError(f"{type(self).__name__} must define {' or '.join(names)}")
        if selector is not None and not isinstance(selector, AbstractSelector):
            raise TypeError(f"selector must be an AbstractSelector, not {type(selector).__name__}")
        if buffer is not None and not isinstance(buffer, AbstractBanditDataBuffer):
            raise TypeError(f"buffer must be one of pullarm's, not {type(buffer).__name__}")
        self.n_features = as_count(n_features, "n_features")
        self.n_arms = None if n_arms is None else as_count(n_arms, "n_arms")
        self.selector = selector or ArgMaxSelector()
        self.buffer = TensorDataBuffer(AllDataRetrievalStrategy()) if buffer is None else buffer
        self.train_batch_size = as_count(train_batch_size, "train_batch_size")
        self._learned = 0  # the buffer's `_added` at the last update

    def _settings(self) -> Mapping[str, Any]:
        return {"n_features": self.n_features, "train_batch_size": self.train_batch_size}

    def __call__(self, contextualized_actions: ContextT, **kwargs: Any) -> tuple[Tensor, Tensor]:
        return self.forward(contextualized_actions, **kwargs)

    def forward(self, contextualized_actions: ContextT, **kwargs: Any) -> tuple[Tensor, Tensor]:
        """The choice [n][K] of 0 and 1, and the selector's probability [n] of making it."""
        self.update()
        return self._predict_action(contextualized_actions, **kwargs)

    def _predict_action(
        self, contextualized_actions: ContextT, **kwargs: Any
    ) -> tuple[Tensor, Tensor]:
        """`forward`, once all feedback is learned."""
        raise NotImplementedError

    def record_feedback(
        self, contextualized_actions: ContextT, rewards: Tensor, chosen_actions: Tensor = None
    ) -> None:
        """Takes the chosen arms' contexts [n][m][n_features] and their rewards [n][m].

        A shared context is [n][1][n_features], and its arms are `chosen_actions` [n][K] or else
        those of the last `forward`.
        """
        parts, payouts = parts_of(contextualized_actions), to_numpy(rewards, "rewards")
        _check_feedback(parts, payouts, shared=False)
        chosen = None
        if chosen_actions is not None:
            marks = as_array(chosen_actions, np.bool_, "chosen_actions", ndim=2)
            chosen = _marks(marks, marks.shape[1], *payouts.shape)
        self.buffer._record(parts, payouts, chosen, first_part(contextualized_actions))

    def update(self) -> None:
        """If there is new feedback, shows `_update` the buffer once, in shuffled minibatches."""
        if self.buffer._added == self._learned:
            return
        self._learned = self.buffer._added
        automatic = self.configure_optimizers() if self.automatic_optimization else None
        optimizer, scheduler = optimizer_of(automatic)
        self.on_train_start()
        entries, size = self.buffer._training_entries(), self.train_batch_size
        order = np.random.default_rng(draw_seed(None)).permutation(len(entries))
        for index, first in enumerate(range(0, len(order), size)):
            batch = self.buffer._minibatch([entries[i] for i in order[first : first + size]])
            if optimizer is None:
                self.training_step(batch, index)
            else:
                self._descend(batch, index, optimizer, scheduler)
            self._step += 1
        self.on_train_end()

    def _descend(self, batch: Data, index: int, optimizer: Any, scheduler: Any) -> None:
        import torch

        optimizer.zero_grad()
        with torch.enable_grad():
            self.training_step(batch, index).backward()
        optimizer.step()
        if scheduler is not None:
            scheduler.step()

    def training_step(self, batch: Data, batch_idx: int) -> Tensor:
        return self._update(batch, batch_idx)

    def _update(self, batch: Data, batch_idx: int) -> Tensor:
        """Learns from contexts [n][1][...], embeddings, rewards [n][1] and chosen arms [n][K].

        Returns the loss, which an optimizer from `configure_optimizers` then lowers.
        """
        raise NotImplementedError

    def configure_optimizers(self) -> Any:
        """Is asked for an optimizer at the start of each pass."""
        return None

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
        state = {key: value for key, value in vars(self).items() if key != "logger"}
        return frame({"type": type(self).__name__, "state": state})

    def __setstate__(self, stored: dict[str, Any]) -> None:
        vars(self).update(unframe(stored, "the pickled bandit")["state"])


class DummyBandit(AbstractBandit[ContextT]):
    """Chooses `k` arms at random, and never learns."""

    def __init__(
        self, n_features: int, k: int = 1, *, n_arms: int | None = None, seed: int | None = None
    ) -> None:
        super().__init__(n_features, RandomSelector(k, seed), n_arms)

    def update(self) -> None:
        pass

    def _predict_action(
        self, contextualized_actions: ContextT, **kwargs: Any
    ) -> tuple[Tensor, Tensor]:
        first = first_part(contextualized_actions)
        shape = tuple(np.shape(first))
        if len(shape) < 3:
            raise ValueError(f"contextualized_actions has shape {shape}; it must be [n][K][D]")
        if shape[1] == 1 and self.n_arms is None:
            raise ValueError("all arms share one context, so the bandit needs n_arms=")
        arms = self.n_arms if shape[1] == 1 and self.n_arms else shape[1]
        return answer(*self.selector._select(np.zeros((shape[0], arms)), first), first)

    def record_feedback(
        self, contextualized_actions: ContextT, rewards: Tensor, chosen_actions: Tensor = None
    ) -> None:
        pass

    _update = training_step = Absent("it never learns; subclass AbstractBandit")


_SELECTORS_OPTIONS = {"selector", "k", "epsilon"}
_OWN_LEARNING = "subclass a linear or a neural bandit, or AbstractBandit"


class NativeBandit(AbstractBandit[ContextT]):
    """Any of the engine's policies, by the name and options that `pullarm list` shows.

    Feedback waits in `buffer` until the next `forward` or `update`. With `anticipate`, a chosen
    arm's uncertainty shrinks at once, before its reward is known. With `recognize_blocks`, disjoint
    contexts get K small models in place of one large, which gives the same scores far sooner.

    A pretrained `encoder`, on `device`, turns tokens or images into embeddings, and its width takes
    the place of `n_features`. Without one, tokens are hashed into `n_features` columns.
    """

    _updating = False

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
        width = self.encoder.width if self.encoder else n_features
        super().__init__(width, selector, n_arms, buffer=buffer)
        if chosen_by := {"k", "epsilon"} & options.keys():
            raise TypeError(f"{min(chosen_by)} belongs to the selector; pass selector=")
        self.clear_buffer_after_train = clear_buffer_after_train
        self._model = Model(name, options, self.n_arms, recognize_blocks)
        self._anticipates = anticipate
        self._anticipated = 0  # entries whose rewards have yet to be learned
        self._entries_per_sample = 1
        self._last_arms: Array | None = None
        self._template: Tensor = None

    _update = Absent(_OWN_LEARNING)
    training_step = Absent(_OWN_LEARNING)
    configure_optimizers = Absent("it has no network; subclass a neural bandit")
    _score = Absent("only NeuralUCBBandit and NeuralTSBandit score by it; override _predict_action")

    def _settings(self) -> Mapping[str, Any]:
        options = self._model.options
        return {
            "n_features": self.n_features,
            "train_batch_size": getattr(self, "train_batch_size", 32),
            "lazy_uncertainty_update": not self._anticipates,
            "clear_buffer_after_train": self.clear_buffer_after_train,
            **{key: value for key, value in options.items() if key not in _SELECTORS_OPTIONS},
            "n_arms": self.n_arms,
        }

    def _identity(self) -> object:
        """What decides a run of its copies, each of which gets a seed of its own."""
        options = {k: v for k, v in self._model.policy.options.items() if k != "seed"}
        selector = {k: v for k, v in vars(self.selector).items() if k not in ("seed", "_made_for")}
        own = {
            k: v
            for k, v in vars(self).items()
            if k not in ("_model", "_torch", "selector", "logger")
        }
        return own, options, type(self.selector), selector

    def _restart(self, seed: int) -> None:
        """Gives a bandit that has met no context another seed, and its present `n_arms`."""
        model = self._model
        options = model.policy.options | {"seed": seed}
        self._model = Model(model.policy.name, options, self.n_arms, model._recognize_blocks)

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

    def _as_parts(self, contextualized_actions: Any) -> tuple[Array, ...]:
        """Contexts as the buffer is to keep them."""
        return (self._as_rows(contextualized_actions),)

    def _meet(self, contextualized_actions: Any) -> tuple[Array, ...]:
        """Checks contexts, lets the first decide their form, and learns what waits."""
        parts = self._as_parts(contextualized_actions)
        if self._model.form is None:
            check_finite(parts)
            self._model.read(parts[0])
            self._template = like(np.empty(0), first_part(contextualized_actions))
        self.update()
        return parts

    def forward(self, contextualized_actions: ContextT, **kwargs: Any) -> tuple[Tensor, Tensor]:
        if "_predict_action" in self._overridden:
            self._meet(contextualized_actions)
        return self._predict_action(contextualized_actions, **kwargs)

    def _predict_action(
        self, contextualized_actions: ContextT, **kwargs: Any
    ) -> tuple[Tensor, Tensor]:
        (rows,) = self._meet(contextualized_actions)
        template, model = first_part(contextualized_actions), self._model
        features = model.read(rows)
        contexts = model.contexts(features)
        chosen, chances, arms = self._choose(rows, contexts, template, kwargs)
        if len(rows):
            self._last_arms = arms
            if self._anticipates:
                model.take(Step(features, arms, None), contexts)
                self._anticipated += arms.size
        return answer(chosen, chances, template)

    def _choose(
        self, rows: Array, contexts: Contexts, template: Tensor, kwargs: dict[str, Any]
    ) -> tuple[Array, Array, Array]:
        """The choice [n][K], its chances [n], and its arms [n][m]."""
        scores = self._model.score(contexts)
        if type(self.selector) is ArgMaxSelector:
            arms = scores.argmax(1).astype(np.uint32)[:, None]
            return arms == np.arange(contexts.arms), np.ones(len(rows)), arms
        chosen, chances = self.selector._select(scores, template)
        return chosen, chances, arms_of(chosen)

    def _scores(self, contextualized_actions: Any) -> Array:
        """What the selector would be given. Nothing is anticipated."""
        (rows,) = self._meet(contextualized_actions)
        return self._model.score(self._model.contexts(self._model.read(rows)))

    def record_feedback(
        self, contextualized_actions: ContextT, rewards: Tensor, chosen_actions: Tensor = None
    ) -> None:
        parts = self._as_parts(contextualized_actions)
        payouts = as_array(rewards, np.float64, "rewards", ndim=2)
        count, size = payouts.shape
        form = self._model.form
        shared = form == "shared" or bool(form is None and self.n_arms and parts[0].shape[1] == 1)
        _check_feedback(parts, payouts, shared)
        chosen = self._one_hot(chosen_actions, count, size, needed=shared)
        if shared and size > 1:
            parts = tuple(part.repeat(size, axis=1) for part in parts)
        self.buffer._record(parts, payouts, chosen, first_part(contextualized_actions))
        self._entries_per_sample = size

    def _one_hot(self, chosen_actions: Tensor, count: int, size: int, needed: bool) -> Array | None:
        """A row [K] for each of the count · size entries, marking its arm."""
        arms, width = self._last_arms, self._model.arms
        if chosen_actions is not None:
            chosen = as_array(chosen_actions, np.bool_, "chosen_actions", ndim=2)
            return _marks(chosen, width if needed else chosen.shape[1], count, size)
        if not needed:
            return None
        if arms is None or arms.shape != (count, size):
            raise ValueError(
                f"rewards of shape {(count, size)} are not for the last forward's choice; "
                "pass chosen_actions"
            )
        return _one_hot(arms, width)

    def update(self) -> None:
        """Learns the feedback recorded since the last update. `forward` starts with this."""
        if self.buffer._added != self._learned and not self._updating:
            self._run_update()

    def _run_update(self) -> None:
        self._updating = True  # a hook may read what would start another
        try:
            self.on_train_start()
            self._catch_up()
            self.on_train_end()
        finally:
            self._updating = False

    def _catch_up(self) -> None:
        buffer = self.buffer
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


def parts_of(contexts: Any) -> tuple[Array, ...]:
    """Contexts [n][K][...], or a tuple of them, as arrays of the types that they have."""
    given = [contexts] if first_part(contexts) is contexts else contexts
    parts = tuple(to_numpy(part, "contextualized_actions") for part in given)
    if any(part.ndim < 3 or part.shape[:2] != parts[0].shape[:2] for part in parts):
        shapes = " and ".join(str(part.shape) for part in parts)
        raise ValueError(f"contextualized_actions has shape {shapes}; it must be [n][arms][...]")
    return parts


def check_finite(parts: tuple[Array, ...]) -> None:
    for part in parts:
        if not np.isfinite(part).all():
            raise ValueError("contextualized_actions must be finite as float32")


def _check_feedback(parts: tuple[Array, ...], payouts: Array, shared: bool) -> None:
    shape = payouts.shape
    if len(shape) != 2 or not shape[1] or parts[0].shape[:2] != (shape[0], shared or shape[1]):
        raise ValueError(
            f"rewards has shape {shape}, but contextualized_actions has {parts[0].shape}"
        )
    check_finite(parts)
    if not all(abs(payout) <= 1e30 for payout in payouts.flat):
        raise ValueError("rewards must be finite, and at most 1e30 in size")


def _marks(chosen: Array, width: int, count: int, size: int) -> Array:
    """A choice [count][width] of `size` arms a row, as a row for each arm chosen."""
    if chosen.shape != (count, width) or (chosen.sum(axis=1) != size).any():
        raise ValueError(f"chosen_actions must be [{count}][{width}], with {size} ones a row")
    return _one_hot(arms_of(chosen), width)


def _one_hot(arms: Array, width: int) -> Array:
    one_hot: Array = (arms.reshape(-1, 1) == np.arange(width)).astype(np.int64)
    return one_hot


def arms_of(chosen: Array) -> Array:
    """The arms [n][m] of a choice [n][K]."""
    arms = chosen.nonzero()[1].astype(np.uint32)
    return arms.reshape(len(chosen), len(arms) // max(len(chosen), 1))


def answer(chosen: Array, chances: Array, template: Tensor) -> tuple[Tensor, Tensor]:
    return like(chosen.astype(np.int64), template), like(chances.astype(np.float32), template)
