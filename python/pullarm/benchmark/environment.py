"""Batches of a dataset, played one choice at a time."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, Generic

import numpy as np

from pullarm._arrays import Array, Tensor, as_array, is_torch, like, pointer, to_device, to_numpy
from pullarm._native import check, fail, ffi, lib, new_struct
from pullarm.datasets.base import ContextT


class BanditBenchmarkEnvironment(Generic[ContextT]):
    """Shows a batch's contexts, and keeps its rewards back until arms are chosen.

        for contexts in environment:
            chosen, p = bandit.forward(contexts)
            bandit.record_feedback(*environment.get_feedback(chosen))
            regret = environment.compute_regret(chosen)

    `dataloader` is any iterable of (contexts, rewards [n][K]), NumPy or torch. Contexts are
    [n][K][...], or [n][1][...] for all arms, or a tuple of such arrays. With `device`, everything
    comes out as torch tensors there.
    """

    def __init__(self, dataloader: Iterable[Any], device: object = None) -> None:
        if not (hasattr(dataloader, "__iter__") or hasattr(dataloader, "__getitem__")):
            raise TypeError(f"dataloader must be iterable, not {type(dataloader).__name__}")
        self.device = device
        self._dataloader = dataloader
        self._iterator: Iterator[Any] | None = None
        self._batch: _Batch | None = None

    def __iter__(self) -> BanditBenchmarkEnvironment[ContextT]:
        self._iterator = iter(self._dataloader)
        return self

    def __next__(self) -> ContextT:
        if self._iterator is None:
            raise AssertionError("iteration has not started; call iter(environment) first")
        batch = next(self._iterator)
        self._batch = None  # one that is refused must not leave the last one standing
        self._batch = _Batch(batch, self.device)
        contexts: ContextT = self._batch.contexts
        return contexts

    def __len__(self) -> int:
        """The number of batches."""
        return len(self._dataloader)  # type: ignore[arg-type]

    def get_feedback(self, chosen_actions: Tensor) -> tuple[ContextT, Tensor]:
        """The chosen arms' contexts [n][m][...] and rewards [n][m], in ascending order of arm.

        `chosen_actions` is [n][K], with m ones in each row. A shared context stays [n][1][...].
        """
        batch = self._latest()
        arms, rewards, _ = batch.play(chosen_actions)
        return batch.contexts_of(arms), batch.in_kind(rewards)

    get_rewards_dataset = get_feedback

    def compute_regret(self, chosen_actions: Tensor) -> Tensor:
        """For each row, its m largest rewards minus the chosen ones: [n]."""
        batch = self._latest()
        return batch.in_kind(batch.play(chosen_actions)[2])

    def _latest(self) -> _Batch:
        if self._batch is None:
            raise AssertionError("there is no batch yet; call next(environment) first")
        return self._batch


class _Batch:
    def __init__(self, batch: Any, device: object) -> None:
        if not isinstance(batch, tuple | list) or len(batch) != 2:
            raise TypeError("dataloader must yield pairs of contexts and rewards")
        contexts, rewards = batch
        # A DataLoader turns a tuple of arrays into a list.
        self._is_tuple = isinstance(contexts, tuple | list) and any(
            hasattr(part, "shape") for part in contexts
        )
        given = to_numpy(rewards, "rewards")
        if given.ndim != 2:
            raise ValueError(f"rewards have shape {given.shape}; they must be [n][K]")
        self._rewards = given.astype(np.float64, order="C")
        self._played: tuple[bytes, tuple[Array, Array, Array]] | None = None
        self._dtype = given.dtype if given.dtype.kind == "f" else np.dtype(np.float32)
        self._template = rewards if device is None else to_device(given[:0], device)
        self._parts = [
            self._checked(part, device) for part in (contexts if self._is_tuple else [contexts])
        ]
        self.contexts: Any = tuple(self._parts) if self._is_tuple else self._parts[0]

    def _checked(self, part: Tensor, device: object) -> Tensor:
        part = to_device(part if is_torch(part) else to_numpy(part, "contexts"), device)
        shape = tuple(part.shape)
        if len(shape) < 3:
            raise ValueError(f"contexts have shape {shape}; they must be [n][K][D] or [n][1][D]")
        check(lib.pullarm_environment_check(*shape[:2], *self._rewards.shape))
        return part

    def play(self, chosen_actions: Tensor) -> tuple[Array, Array, Array]:
        """The chosen arms [n][m], their rewards [n][m], and the regrets [n]."""
        chosen = as_array(chosen_actions, np.float64, "chosen_actions")
        shape = self._rewards.shape
        if chosen.shape != shape:
            raise ValueError(f"chosen_actions has shape {chosen.shape}; it must be {shape}")
        key = chosen.tobytes()  # feedback and regret usually ask about the same choice
        if self._played is None or self._played[0] != key:
            self._played = key, self._outcome(chosen)
        return self._played[1]

    def _outcome(self, chosen: Array) -> tuple[Array, Array, Array]:
        count, arms = chosen.shape
        played, rewards = np.empty(chosen.size, np.uint32), np.empty(chosen.size)
        regrets, size = np.empty(count), ffi.new("size_t *")
        outcome = new_struct(
            "pullarm_outcome",
            arms=pointer(played),
            rewards=pointer(rewards),
            regrets=pointer(regrets),
        )
        status = lib.pullarm_environment_play(
            pointer(self._rewards), pointer(chosen), count, arms, size, outcome
        )
        if status:
            fail(status, chosen="chosen_actions")
        m = size[0]
        return (
            played[: count * m].reshape(count, m),
            rewards[: count * m].reshape(count, m),
            regrets,
        )

    def in_kind(self, numbers: Array) -> Tensor:
        return like(numbers.astype(self._dtype), self._template)

    def contexts_of(self, arms: Array) -> Any:
        parts = [part if part.shape[1] == 1 else _pick(part, arms) for part in self._parts]
        return tuple(parts) if self._is_tuple else parts[0]


def _pick(contexts: Tensor, arms: Array) -> Tensor:
    """contexts[i][arms[i][j]] for all i and j."""
    if not is_torch(contexts):
        if len(arms) == 1:  # the usual case, and several times as quick
            return contexts.take(arms[0], axis=1)
        return contexts[np.arange(len(arms))[:, None], arms]
    if contexts.is_cpu and not contexts.requires_grad and contexts.element_size() >= 4:
        return like(_pick(contexts.numpy(), arms), contexts)  # quicker than torch's indexing
    rows = np.arange(len(arms))[:, None]
    return contexts[like(rows, contexts), like(arms.astype(np.int64), contexts)]
