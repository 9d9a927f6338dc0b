"""What every dataset offers, and the base of those that the engine loads."""

from __future__ import annotations

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np

from pullarm._arrays import Array, Tensor, pointer, to_numpy
from pullarm._contexts import join, joined_width
from pullarm._contextualizer import MultiClassContextualizer, contextualize
from pullarm._native import (
    Observer,
    Pointer,
    check,
    create,
    encode,
    fetch_value,
    lib,
    new_struct,
    to_value,
)
from pullarm._overrides import Absent

ContextT = TypeVar("ContextT")

_asking: ContextVar[object] = ContextVar("asking", default=None)  # whose `reward` is running


class _Circular(Exception):
    """A dataset's `reward` has indexed it."""


class AbstractDataset(ABC, Generic[ContextT]):
    """Rows of contexts [K][D], or [1][D] for all arms, and the rewards [K] of every arm.

    A subclass sets `num_actions` (K) and `context_size` (D) and defines the abstract methods.
    With `needs_disjoint_contextualization`, `self.contextualizer` turns features [n][d] into
    contexts [n][K][K·d]; without it, it returns what it is given.
    """

    num_actions: int
    context_size: int

    def __init__(self, needs_disjoint_contextualization: bool = False) -> None:
        self.needs_disjoint_contextualization = needs_disjoint_contextualization

    @cached_property
    def contextualizer(self) -> Callable[[Tensor], Tensor]:
        """Made on first use, by when a subclass has set `num_actions`."""
        if self.needs_disjoint_contextualization:
            return MultiClassContextualizer(self.num_actions)
        return _unchanged

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def __getitem__(self, idx: int) -> tuple[ContextT, Tensor]: ...

    def reward(self, idx: int, action: int) -> float:
        """What `action` pays in row `idx`."""
        return float(self._rewards(idx)[_position(action, self.num_actions, "action")])

    def sort_key(self, idx: int) -> int:
        """The row's best arm, which for labelled data is its label."""
        return int(np.nan_to_num(self._rewards(idx), nan=-np.inf).argmax())

    def _rewards(self, idx: int) -> Array:
        return to_numpy(self[idx][1], "rewards")

    def _payouts(self, idx: int) -> Array:
        """The rewards that indexing gives."""
        return self._rewards(idx)


class NativeDataset(AbstractDataset[Any]):
    """A dataset of the engine's, by the name and options that `pullarm list` shows.

    `pullarm.run` plays it without coming back to Python. A pickle holds the options and not the
    rows, which are loaded again on the other side.
    """

    X = y = data = F = idx_to_class = Absent(
        "the engine holds the rows; index the dataset, or ask sort_key(idx) for a label"
    )

    def __init__(self, name: str, /, *, disjoint: bool = True, **options: object) -> None:
        """With `disjoint`, a context that all arms share is indexed as [K][K·d], else as [1][d]."""
        self._type, self._options = name, options
        self.dest_path = options.get("dest_path")
        self._open()
        facts = self._facts
        shared, per_arm = facts["shared_width"], facts["per_arm_width"]
        disjoint = disjoint and shared > 0 and per_arm == 0
        self.name: str = facts["name"]
        self.arm_names: list[str] | None = facts["arm_names"]
        self.num_actions, self.num_samples = facts["arms"], facts["rows"]
        self.context_size = joined_width(shared, per_arm, facts["product"])
        self.context_size *= self.num_actions if disjoint else 1
        super().__init__(needs_disjoint_contextualization=disjoint)

    def _open(self) -> None:
        with Observer() as observer:
            self._handle = self._create(to_value(self._options), observer)
        self._facts: dict[str, Any] = fetch_value(lib.pullarm_dataset_describe, self._handle)
        if "seed" in self._facts["options"]:  # one drawn afresh must name a copy's rows too
            self._options["seed"] = self._facts["options"]["seed"]

    def _create(self, options: Pointer, observer: Pointer) -> Pointer:
        name = encode(self._type, "name")
        return create("pullarm_dataset", lib.pullarm_dataset_open, name, options, observer)

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "_handle"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._open()

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self):,} rows, {self.num_actions} arms>"

    def __len__(self) -> int:
        return int(self._facts["rows"])

    def __getitem__(self, idx: int) -> tuple[Any, Tensor]:
        shared, per_arm, rewards = self._read(idx)
        contexts = self._contexts(shared, per_arm)
        if type(self).reward is NativeDataset.reward:
            return contexts, rewards.astype(np.float32)
        return contexts, self._payouts(idx)

    def _payouts(self, idx: int) -> Array:
        """As in Calvera, a subclass's `reward` decides them, unless it reads them from the row."""
        if _asking.get() is self:
            raise _Circular
        token = _asking.set(self)
        try:
            if type(self).reward is not NativeDataset.reward:
                with suppress(_Circular):
                    return np.array(
                        [self.reward(idx, a) for a in range(self.num_actions)], np.float32
                    )
            return self._rewards(idx)
        finally:
            _asking.reset(token)

    def _whole(self, part: str) -> Array:
        """Every row's "shared" [n][d], "per_arm" [n][K][d] or "rewards" [n][K], as float32."""
        facts, count = self._facts, self._facts["rows"]
        shape = {
            "shared": [facts["shared_width"]],
            "per_arm": [facts["arms"], facts["per_arm_width"]],
            "rewards": [facts["arms"]],
        }[part]
        array = np.empty([count, *shape], np.float64 if part == "rewards" else np.float32)
        rows, indices = (
            new_struct("pullarm_rows", **{part: pointer(array)}),
            np.arange(count, dtype=np.uintp),
        )
        check(lib.pullarm_dataset_read(self._handle, pointer(indices), count, rows))
        return array.astype(np.float32, copy=False)

    def _in_kind(self, array: Array) -> Tensor:
        """As this dataset gives its arrays."""
        return array

    def _rewards(self, idx: int) -> Array:
        return self._read(idx)[2].astype(np.float32)

    def _read(self, idx: int) -> tuple[Array, Array, Array]:
        """The row as the engine has it: shared [1][width], per-arm [K][width] and rewards [K]."""
        facts = self._facts
        index = _position(idx, facts["rows"], "idx")
        shared = np.empty((1, facts["shared_width"]), np.float32)
        per_arm = np.empty((facts["arms"], facts["per_arm_width"]), np.float32)
        rewards = np.empty(facts["arms"])
        rows = new_struct(
            "pullarm_rows",
            shared=pointer(shared),
            per_arm=pointer(per_arm if per_arm.size else None),
            rewards=pointer(rewards),
        )
        check(lib.pullarm_dataset_read(self._handle, [index], 1, rows))
        return shared, per_arm, rewards

    def _read_into(self, idx: int, **arrays: Array) -> Array:
        """Fills and returns one array, named as in `pullarm_rows`."""
        ((field, array),) = arrays.items()
        rows = new_struct("pullarm_rows", **{field: pointer(array)})
        check(lib.pullarm_dataset_read(self._handle, [_position(idx, len(self), "idx")], 1, rows))
        return array

    def _contexts(self, shared: Array, per_arm: Array) -> Tensor:
        if self.needs_disjoint_contextualization:
            return contextualize(shared, len(per_arm))[0]
        return join(shared, per_arm, self._facts["product"]) if per_arm.size else shared


class Labelled(NativeDataset):
    """The label's arm pays 1, and the others 0."""

    @cached_property
    def X(self) -> Tensor:
        """Every row's features, [n][d]."""
        return self._in_kind(self._whole("shared"))

    @cached_property
    def y(self) -> Tensor:
        """Every row's label, as its arm."""
        return self._in_kind(self._whole("rewards").argmax(axis=1))


def _unchanged(features: Tensor) -> Tensor:
    return features


def _position(index: int, length: int, name: str) -> int:
    try:
        position = operator.index(index)
    except TypeError:
        raise TypeError(f"{name} must be a whole number, not {type(index).__name__}") from None
    if not -length <= position < length:
        raise IndexError(f"{name} is {position}; it must be below {length}")
    return position % length
