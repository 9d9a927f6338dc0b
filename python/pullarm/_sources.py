"""Whatever `pullarm.run` takes as data, made into a dataset of the engine's."""

from __future__ import annotations

from functools import cache
from threading import Lock, local
from typing import Any

import numpy as np

from pullarm._arrays import Array, Tensor, as_array, is_torch, to_numpy
from pullarm._contexts import Contexts, as_features, shared_features
from pullarm._native import (
    Pointer,
    callback,
    check,
    create,
    encode,
    ffi,
    lib,
    new_struct,
    own,
    to_value,
)
from pullarm._records import by_name, feature_names
from pullarm.datasets.base import NativeDataset

_SAMPLED_ROWS = 16
_opening = local()  # the rows that this thread is opening


def open_source(source: Any, rows_played: float) -> Pointer:
    """A `pullarm_dataset` for a dataset object or a pair (X, y)."""
    if isinstance(source, NativeDataset) and not _is_altered(source):
        return source._handle
    if isinstance(source, type):
        raise TypeError(f"dataset is the class {source.__name__}; pass an instance of it")
    if isinstance(source, tuple | list) and len(source) == 2:
        return _from_pair(*source)
    if not (hasattr(source, "__getitem__") and hasattr(source, "__len__")) or any(
        hasattr(source, mark) for mark in ("shape", "keys")
    ):
        raise TypeError(
            f"dataset must be a name, a file, a dataset or (X, y), not {type(source).__name__}"
        )
    rows = _Rows(source)
    return rows.copied() if len(source) <= rows_played else rows.on_demand()


def _is_altered(dataset: NativeDataset) -> bool:
    """True for a user's subclass that has its own idea of the rows."""
    kinds = type(dataset).__mro__
    return any(
        not cls.__module__.startswith("pullarm.")
        and {"__getitem__", "__len__", "reward"} & vars(cls).keys()
        for cls in kinds[: kinds.index(NativeDataset)]
    )


def _from_pair(X: Tensor, y: Tensor) -> Pointer:
    names = feature_names(X)
    features = as_features(X if names is None else by_name(X, names, "X"), "X")
    if features.ndim not in (2, 3) or 0 in features.shape:
        raise ValueError(f"X has shape {features.shape}; it must be [n][d], or [n][K][d]")
    targets = to_numpy(y, "y") if is_torch(y) else np.asarray(y)
    if targets.ndim not in (1, 2) or len(targets) != features.shape[0]:
        count = features.shape[0]
        raise ValueError(
            f"y has shape {targets.shape}; it must be labels ({count},) or rewards ({count}, K)"
        )
    if features.ndim == 3 and features.shape[1] == 1:
        features = features[:, 0]
    classes: list[str] = []
    if targets.ndim == 2:
        rewards = as_array(targets, np.float64, "y")
        labels, arms = None, rewards.shape[1]
    elif features.ndim == 3:
        rewards, labels, arms = None, as_array(targets, np.uint32, "y"), features.shape[1]
    else:
        labels, classes = _number_classes(targets)
        rewards, arms = None, len(classes)
    if arms < 2:
        raise ValueError(
            "y offers a single arm; it must be labels [n] of several classes, or rewards [n][K]"
        )
    if features.ndim == 3 and features.shape[1] != arms:
        raise ValueError(f"X has rows for {features.shape[1]} arms, but y has rewards for {arms}")
    if features.ndim == 3 and (shared := shared_features(features)) is not None:
        features = shared
    dataset = _from_arrays("arrays", features, arms, labels, rewards, "X")
    if classes and classes != list(map(str, range(arms))):
        check(lib.pullarm_dataset_name_arms(dataset, to_value(classes)))
    if names is not None:
        check(lib.pullarm_dataset_standardize(dataset))
        check(lib.pullarm_dataset_name_features(dataset, to_value({"shared": names})))
    return dataset


def _number_classes(y: Array) -> tuple[Array, list[str]]:
    """Each label's arm, and the classes' names in sorted order."""
    if y.dtype.kind == "f" and (odd := y[~np.isfinite(y) | (y != np.round(y))]).size:
        raise ValueError(f"y holds {odd[0]}, which is no class; give rewards as [n][K]")
    try:
        classes, labels = np.unique(y, return_inverse=True)
        missing = any(label != label for label in classes)
    except TypeError:
        missing = True
    if missing:
        raise ValueError("y has missing labels, or labels of several types")
    names = [f"{each:.0f}" if y.dtype.kind == "f" else str(each) for each in classes]
    return labels.astype(np.uint32), names


def _from_arrays(
    name: str, features: Any, arms: int, labels: Array | None, rewards: Array | None, argument: str
) -> Pointer:
    contexts = Contexts.per_arm(features) if features.ndim == 3 else Contexts.shared(features, arms)
    title = ffi.new("char[]", encode(name, "name"))
    arrays = new_struct(
        "pullarm_arrays",
        name=title,
        contexts=contexts.struct,
        labels=contexts.keep(labels),
        rewards=contexts.keep(rewards),
    )
    try:
        return create("pullarm_dataset", lib.pullarm_dataset_from_arrays, arrays)
    except ValueError as error:
        part, _, rest = str(error).partition(": ")
        if part not in ("shared", "per_arm"):
            raise
        raise ValueError(f"{argument}: {rest}") from None


class _Rows:
    """A dataset written in Python. Each row is asked for once, and by one thread at a time."""

    def __init__(self, dataset: Any) -> None:
        self._dataset, self._count = dataset, len(dataset)
        self._name = type(dataset).__name__
        if self._count == 0:
            raise ValueError(f"the dataset {self._name} has no rows")
        spread = range(0, self._count, -(-self._count // _SAMPLED_ROWS))
        sample = {index: self._fetch(index) for index in spread}
        self._shapes = [part.shape for part in sample[0]]
        self._arms = len(sample[0][1])
        self._disjoint = getattr(dataset, "needs_disjoint_contextualization", True) and all(
            shared_features(contexts[None]) is not None for contexts, _ in sample.values()
        )
        self._rows = {index: self._compact(index, *row) for index, row in sample.items()}
        self._lock = Lock()

    def _fetch(self, index: int) -> tuple[Array, Array]:
        row, place = self._dataset[index], f"dataset[{index}]"
        if not isinstance(row, tuple | list) or len(row) != 2:
            raise TypeError(f"{place} must be a pair of contexts and rewards")
        if isinstance(row[0], tuple):
            raise TypeError(f"{place} has a tuple of contexts, such as tokens; encode them first")
        contexts = as_array(row[0], np.float32, f"the context of {place}")
        rewards = as_array(row[1], np.float64, f"the reward array of {place}", ndim=1)
        if contexts.ndim < 2 or contexts.size == 0 or len(contexts) not in (1, len(rewards)):
            raise ValueError(
                f"the context of {place} has shape {contexts.shape}; "
                f"it must be [{len(rewards)}][D], or [1][D] for all arms"
            )
        # Copies, since a dataset may hand out the same buffer again.
        return contexts.reshape(len(contexts), -1).copy(), rewards.copy()

    def _compact(self, index: int, contexts: Array, rewards: Array) -> tuple[Array, Array]:
        """The row with its features as [width] if all arms share them, else as [K][width]."""
        if (shapes := [contexts.shape, rewards.shape]) != self._shapes:
            raise ValueError(f"dataset[{index}] has shapes {shapes}, but row 0 has {self._shapes}")
        features = shared_features(contexts[None]) if self._disjoint else contexts
        if features is None:
            raise ValueError(
                f"dataset[{index}] is not disjoint, as other rows are; "
                "set needs_disjoint_contextualization to False"
            )
        return features[0] if len(features) == 1 else features, rewards

    def _row(self, index: int) -> tuple[Array, Array]:
        with self._lock:
            if index not in self._rows:
                self._rows[index] = self._compact(index, *self._fetch(index))
            return self._rows[index]

    def copied(self) -> Pointer:
        features, rewards = map(np.stack, zip(*map(self._row, range(self._count)), strict=True))
        self._rows.clear()
        return _from_arrays(self._name, features, self._arms, None, rewards, self._name)

    def on_demand(self) -> Pointer:
        """For a dataset with more rows than the runs will play."""
        _python_type()
        _opening.rows = handle = ffi.new_handle(self)
        try:
            opened = create(
                "pullarm_dataset", lib.pullarm_dataset_open, b"python", ffi.NULL, ffi.NULL
            )
        finally:
            del _opening.rows
        return own(opened, lambda _: None, (opened, handle))

    def describe(self, facts: Pointer) -> None:
        features = self._rows[0][0]
        facts.rows, facts.shape.arms = self._count, self._arms
        setattr(
            facts.shape, ("shared_width", "per_arm_width")[features.ndim - 1], features.shape[-1]
        )
        facts.name = self._title = ffi.new("char[]", encode(self._name, "name"))

    def read(self, index: int, out: Pointer) -> None:
        features, rewards = self._row(index)
        target = out.shared if features.ndim == 1 else out.per_arm
        ffi.memmove(target, features, features.nbytes)
        ffi.memmove(out.rewards, rewards, rewards.nbytes)


def _open(_user: Pointer, _options: Pointer, facts: Pointer) -> None:
    if not hasattr(_opening, "rows"):
        raise ValueError("the dataset 'python' has no rows of its own; pass a dataset object")
    ffi.from_handle(_opening.rows).describe(facts)
    facts.state = _opening.rows


def _read(state: Pointer, index: int, out: Pointer) -> None:
    ffi.from_handle(state).read(index, out)


@cache
def _python_type() -> dict[str, Pointer]:
    """Registers the one type that stands for every `_Rows`. The cache keeps its parts alive."""
    fields = dict(ffi.typeof("pullarm_dataset_type").fields)
    parts = {
        "name": ffi.new("char[]", b"python"),
        "summary": ffi.new("char[]", b"a Python object that was passed to pullarm.run"),
        "open": callback(fields["open"].type, _open),
        "read": callback(fields["read"].type, _read, cancel=True),
    }
    check(lib.pullarm_dataset_register(new_struct("pullarm_dataset_type", **parts)))
    return parts
