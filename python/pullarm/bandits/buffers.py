"""Where recorded feedback waits: entries of (context, embedding, reward, chosen arm)."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from types import GenericAlias
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar

import numpy as np

from pullarm._arrays import Array, Tensor, as_count, draw_seed, is_torch, to_device, to_numpy
from pullarm._overrides import Overridable
from pullarm._stored import frame, unframe
from pullarm.datasets.base import ContextT

Data: TypeAlias = tuple[Any, Tensor, Tensor, Tensor]
"""Contexts, embeddings, rewards and chosen arms. The second and the last may be None."""

BufferDataFormat: TypeAlias = tuple[ContextT, Tensor, Tensor, Tensor]
BanditStateDict: TypeAlias = dict[str, Any]
StateDictType = TypeVar("StateDictType")


class DataRetrievalStrategy(Protocol):
    """Says which entries training sees."""

    def get_training_indices(self, total_samples: int) -> Tensor: ...


class AllDataRetrievalStrategy:
    """Every entry."""

    def get_training_indices(self, total_samples: int) -> Array:
        return np.arange(total_samples)


class SlidingWindowRetrievalStrategy:
    """The newest `window_size` entries."""

    def __init__(self, window_size: int) -> None:
        self.window_size = as_count(window_size, "window_size")

    def get_training_indices(self, total_samples: int) -> Array:
        return np.arange(max(total_samples - self.window_size, 0), total_samples)


class Entry(NamedTuple):
    context: Any  # an array, or a tuple of them
    embedding: Array | None
    reward: Array
    chosen: Array | None


class AbstractBanditDataBuffer(Overridable):
    """Entries in the order they came, of which the oldest leave beyond `max_size`.

    They are kept as NumPy arrays. They come back as torch tensors if they went in as such, or if
    there is a `device`.

    A subclass's `add_batch` is given all feedback. One with a store of its own also defines
    `__len__`, `__getitem__`, `get_all_data` and `clear`, through which bandits then read it.
    """

    def __class_getitem__(cls, types: Any) -> GenericAlias:
        return GenericAlias(cls, types)

    def __init__(
        self,
        retrieval_strategy: DataRetrievalStrategy,
        max_size: int | None = None,
        device: object = None,
    ) -> None:
        if not hasattr(retrieval_strategy, "get_training_indices"):
            raise TypeError("retrieval_strategy must have the method get_training_indices")
        self.retrieval_strategy = retrieval_strategy
        self.max_size = None if max_size is None else as_count(max_size, "max_size")
        self.device = device
        self._added = 0  # ever, so that a reader can tell which entries are new to it
        self._entries: deque[Entry] = deque(maxlen=self.max_size)
        self._source_device: object = None
        self._layout: object = None

    def add_batch(
        self,
        contextualized_actions: Any,
        embedded_actions: Tensor,
        rewards: Tensor,
        chosen_actions: Tensor = None,
    ) -> None:
        """Copies n entries: contexts [n][...] or a tuple of them, [n][E], [n] and [n][K]."""
        payouts = np.array(to_numpy(rewards, "rewards"))
        if payouts.ndim != 1:
            raise ValueError(f"rewards has shape {payouts.shape}; it must be [n]")
        count = len(payouts)
        given = contextualized_actions
        if isinstance(given, tuple) or (isinstance(given, list) and any(map(is_torch, given))):
            contexts: Any = tuple(_rows(part, count, "contextualized_actions") for part in given)
            given = given[0]
        else:
            contexts = _rows(given, count, "contextualized_actions")
        embeddings = _optional_rows(embedded_actions, count, "embedded_actions")
        chosen = _optional_rows(chosen_actions, count, "chosen_actions")
        self._adopt(contexts, payouts, chosen, given, embeddings)

    def _record(
        self, parts: tuple[Array, ...], rewards: Array, chosen: Array | None, template: Tensor
    ) -> None:
        """Takes a bandit's checked feedback: contexts [n][m][...] and rewards [n][m]."""
        rows = tuple(part.reshape(rewards.size, *part.shape[2:]).copy() for part in parts)
        contexts = rows if len(rows) > 1 else rows[0]
        if "add_batch" not in self._overridden:
            self._adopt(contexts, rewards.flatten(), chosen, template)
            return
        added = self._added
        self._source_device = template.device if is_torch(template) else self._source_device
        self.add_batch(
            contextualized_actions=self._outs(contexts),
            embedded_actions=None,
            rewards=self._out(rewards.flatten().astype(np.float32)),
            chosen_actions=self._outs(chosen),
        )
        if self._added == added and self._reads_itself:
            self._added += rewards.size

    def _adopt(
        self,
        contexts: Array | tuple[Array, ...],
        rewards: Array,
        chosen: Array | None,
        template: Tensor,
        embeddings: Array | None = None,
    ) -> None:
        """`add_batch` for checked arrays that nobody else holds. They came as `template` is."""
        parts = contexts if isinstance(contexts, tuple) else (contexts,)
        layout = [part.shape[1:] for part in parts]
        if self._entries and layout != self._layout:
            raise ValueError(
                f"contextualized_actions has entries of shape {layout}, "
                f"but the buffer holds {self._layout}"
            )
        self._layout = layout
        if is_torch(template):
            self._source_device = template.device
        for i in range(len(rewards)):
            self._entries.append(
                Entry(
                    tuple(part[i] for part in parts) if parts is contexts else contexts[i],
                    None if embeddings is None else embeddings[i],
                    rewards[i],
                    None if chosen is None else chosen[i],
                )
            )
        self._added += len(rewards)

    def _visible(self) -> Array:
        indices = self.retrieval_strategy.get_training_indices(len(self._entries))
        return to_numpy(indices, "the training indices")

    @property
    def _reads_itself(self) -> bool:
        return not self._overridden.isdisjoint(["__len__", "__getitem__", "get_all_data"])

    def _items(self, indices: Iterable[int]) -> list[Entry]:
        return [_entries_of(self[index])[0] for index in indices]

    def _training_entries(self) -> list[Entry]:
        if self._reads_itself:
            return self._items(range(len(self)))
        entries = list(self._entries)
        return [entries[index] for index in self._visible().tolist()]

    def _all_entries(self) -> list[Entry]:
        return _entries_of(self.get_all_data()) if self._reads_itself else list(self._entries)

    def _minibatch(self, entries: list[Entry]) -> Data:
        """As Calvera's hooks take it: contexts [n][1][...] and rewards [n][1]."""
        contexts, embeddings, rewards, chosen = columns_of(entries)
        parts = tuple(part[:, None] for part in contexts)
        return (
            self._outs(parts if len(parts) > 1 else parts[0]),
            None if embeddings is None else self._out(embeddings[:, None]),
            self._out(rewards.astype(np.float32)[:, None]),
            self._outs(chosen),
        )

    def _outs(self, arrays: Any) -> Any:
        if isinstance(arrays, tuple):
            return tuple(map(self._out, arrays))
        return None if arrays is None else self._out(arrays)

    def _since(self, added: int, visible_only: bool = True) -> list[Entry]:
        """The entries that came after `_added` had this value."""
        if self._reads_itself:
            return self._items(range(max(len(self) - (self._added - added), 0), len(self)))
        first = len(self._entries) - (self._added - added)
        if not visible_only or type(self.retrieval_strategy) is AllDataRetrievalStrategy:
            indices: Iterable[int] = range(max(first, 0), len(self._entries))
        else:
            visible = self._visible()
            indices = visible[visible >= first]
        return [self._entries[index] for index in indices]

    def __len__(self) -> int:
        """The number of entries that training sees."""
        return len(self._visible())

    def len_of_all_data(self) -> int:
        return len(self._entries)

    def __getitem__(self, index: int) -> Data:
        """One visible entry, as a batch of one."""
        return self._stack([self._entries[self._visible()[index]]])

    def get_batch(self, batch_size: int) -> Data:
        """Visible entries, drawn without replacement."""
        visible = self._visible()
        if as_count(batch_size, "batch_size") > len(visible):
            raise ValueError(f"batch_size is {batch_size}, but there are {len(visible)} entries")
        drawn = np.random.default_rng(draw_seed(None)).choice(visible, batch_size, replace=False)
        return self._stack([self._entries[index] for index in drawn])

    def get_all_data(self) -> Data:
        """Every entry, whatever the strategy."""
        return self._stack(self._entries)

    def _stack(self, entries: Iterable[Entry]) -> Data:
        if not (entries := list(entries)):
            return self._out(np.empty((0, 0), np.float32)), None, self._out(np.empty(0)), None
        parts, embeddings, rewards, chosen = columns_of(entries)
        contexts = parts if isinstance(entries[0].context, tuple) else parts[0]
        return self._outs(contexts), self._outs(embeddings), self._out(rewards), self._outs(chosen)

    def _out(self, array: Array) -> Tensor:
        return to_device(array, self._source_device if self.device is None else self.device)

    def update_embeddings(self, embedded_actions: Tensor) -> None:
        """Replaces the embedding of every entry."""
        embeddings = _rows(embedded_actions, len(self._entries), "embedded_actions")
        pairs = zip(self._entries, embeddings, strict=True)
        self._entries = deque((old._replace(embedding=new) for old, new in pairs), self.max_size)

    def clear(self) -> None:
        self._entries.clear()

    def state_dict(self) -> dict[str, Any]:
        return dict(zip(_FIELDS, self.get_all_data(), strict=True)) | {
            "retrieval_strategy": self.retrieval_strategy,
            "max_size": self.max_size,
        }

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        if missing := {*_FIELDS, "retrieval_strategy", "max_size"} - state_dict.keys():
            raise ValueError(f"state_dict lacks {', '.join(sorted(missing))}")
        loaded = AbstractBanditDataBuffer(
            state_dict["retrieval_strategy"], state_dict["max_size"], self.device
        )
        loaded._added = self._added
        loaded.add_batch(*(state_dict[field] for field in _FIELDS))
        vars(self).update(vars(loaded))

    def __getstate__(self) -> dict[str, Any]:
        return frame(vars(self) | {"_entries": [tuple(entry) for entry in self._entries]})

    def __setstate__(self, stored: dict[str, Any]) -> None:
        vars(self).update(unframe(stored, "the pickled buffer"))
        self._entries = deque((Entry(*entry) for entry in self._entries), self.max_size)


class _Columns(AbstractBanditDataBuffer):
    """Copies of all entries, shaped as Calvera's attributes are."""

    @property
    def contextualized_actions(self) -> Any:
        """[n][1][...], or a tuple of them."""
        return self._minibatch(list(self._entries))[0] if self._entries else self._stack([])[0]

    @property
    def embedded_actions(self) -> Tensor:
        return self.get_all_data()[1]

    @property
    def rewards(self) -> Tensor:
        return self.get_all_data()[2]

    @property
    def chosen_actions(self) -> Tensor:
        return self.get_all_data()[3]


class TensorDataBuffer(_Columns):
    """A buffer whose data may come out on a `device`."""


class ListDataBuffer(_Columns):
    """A buffer whose data comes out where it came from."""

    def __init__(
        self, retrieval_strategy: DataRetrievalStrategy, max_size: int | None = None
    ) -> None:
        super().__init__(retrieval_strategy, max_size)


_FIELDS = ("contextualized_actions", "embedded_actions", "rewards", "chosen_actions")


def columns_of(entries: list[Entry]) -> tuple[tuple[Array, ...], Array | None, Array, Array | None]:
    """The parts of the entries' contexts, their embeddings, their rewards and their arms."""

    def stacked(values: tuple[Any, ...]) -> Array | None:
        return None if any(value is None for value in values) else np.array(values)

    contexts, embeddings, rewards, chosen = zip(*entries, strict=True)
    parts = zip(*contexts, strict=True) if isinstance(contexts[0], tuple) else [contexts]
    return tuple(map(np.array, parts)), stacked(embeddings), np.array(rewards), stacked(chosen)


def _entries_of(data: Data) -> list[Entry]:
    """From a batch that a subclass gave. Its contexts may be [n][...] or [n][1][...]."""
    contexts, _, rewards, chosen = data
    payouts = to_numpy(rewards, "the buffer's rewards").reshape(-1)
    count, several = len(payouts), isinstance(contexts, tuple | list)
    parts = [
        to_numpy(part, "the buffer's contexts") for part in (contexts if several else [contexts])
    ]
    parts = [part[None] if part.ndim == 1 else part for part in parts]
    parts = [part[:, 0] if part.ndim > 2 and part.shape[1] == 1 else part for part in parts]
    marks = None if chosen is None else to_numpy(chosen, "the buffer's arms").reshape(count, -1)
    return [
        Entry(
            tuple(part[i] for part in parts) if several else parts[0][i],
            None,
            payouts[i],
            None if marks is None else marks[i],
        )
        for i in range(count)
    ]


def _rows(data: Tensor, count: int, name: str) -> Array:
    array = np.array(to_numpy(data, name))
    if array.ndim < 2 or len(array) != count:
        raise ValueError(f"{name} has shape {array.shape}; it must have a row for {count} entries")
    return array


def _optional_rows(data: Tensor, count: int, name: str) -> Array | None:
    return None if data is None else _rows(data, count, name)
