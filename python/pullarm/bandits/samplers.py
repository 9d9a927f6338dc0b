"""Orders in which a torch `DataLoader` can take a dataset's rows."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sized
from typing import Any


class AbstractDataSampler(ABC):
    """The base for a sampler of your own, which defines `_get_iterator`."""

    def __init__(self, data_source: Sized) -> None:
        self.data_source = data_source

    def __len__(self) -> int:
        return len(self.data_source)

    def __iter__(self) -> Iterator[int]:
        return self._get_iterator()

    @abstractmethod
    def _get_iterator(self) -> Iterator[int]: ...


class RandomDataSampler(AbstractDataSampler):
    """A new shuffle each time, from a `torch.Generator` or torch's global one."""

    def __init__(self, data_source: Sized, generator: Any = None) -> None:
        super().__init__(data_source)
        self.generator = generator

    def _get_iterator(self) -> Iterator[int]:
        import torch

        yield from torch.randperm(len(self), generator=self.generator).tolist()


class SortedDataSampler(AbstractDataSampler):
    """By `key_fn(index)`. Rows with equal keys keep their order."""

    def __init__(
        self, data_source: Sized, key_fn: Callable[[int], Any], reverse: bool = False
    ) -> None:
        super().__init__(data_source)
        self.key_fn, self.reverse = key_fn, reverse

    def _get_iterator(self) -> Iterator[int]:
        yield from sorted(range(len(self)), key=self.key_fn, reverse=self.reverse)
