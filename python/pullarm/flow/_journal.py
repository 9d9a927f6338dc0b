"""What the constraint hooks have done to the stages, so that it can be undone without them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from pullarm.flow.base import GFlowNetEnv

# A longer list, set or dict is taken for data, which is too slow to copy around every hook.
_MOST_ITEMS = 1000
_UNSET = ...


class Setting(NamedTuple):
    """An attribute's value and, for a container that may be changed in place, its items."""

    value: Any = _UNSET
    items: Any = None

    def is_value(self, other: Any) -> bool:
        plain = type(other) is type(self.value) and isinstance(other, int | float | str)
        return other is self.value or (plain and other == self.value)

    def is_unchanged(self, now: Any) -> bool:
        try:
            return self.is_value(now) and (self.items is None or self.items == now)
        except (RuntimeError, ValueError):  # an array or a tensor in it was replaced
            return False

    def restore(self, stage: GFlowNetEnv, name: str) -> None:
        if self.items is not None:
            self.value.clear()
            (self.value.extend if type(self.value) is list else self.value.update)(self.items)
        if self.value is _UNSET:
            vars(stage).pop(name, None)
        else:
            vars(stage)[name] = self.value


def _setting(value: Any) -> Setting:
    copied = type(value) in (list, set, dict) and len(value) <= _MOST_ITEMS
    return Setting(value, value.copy() if copied else None)


class Journal:
    """For each attribute that a hook has changed: what it was, and what the hooks left there."""

    def __init__(self, leaves: Sequence[GFlowNetEnv]) -> None:
        self._leaves = leaves
        self._entries: dict[tuple[int, str], tuple[Setting, Setting]] = {}

    @contextmanager
    def recording(self) -> Iterator[None]:
        before = [
            {name: _setting(value) for name, value in leaf._settings().items()}
            for leaf in self._leaves
        ]
        try:
            yield
        finally:
            for index, leaf in enumerate(self._leaves):
                for name, value in leaf._settings().items():
                    self._note((index, name), before[index].get(name, Setting()), value)

    def _note(self, key: tuple[int, str], old: Setting, value: Any) -> None:
        if not old.is_unchanged(value):
            original, left = self._entries.get(key, (old, old))
            self._entries[key] = original if left.is_value(old.value) else old, Setting(value)

    def undo(self) -> None:
        """What was assigned since, from outside the hooks, is meant to stay."""
        for (index, name), (original, left) in self._entries.items():
            if left.is_value(vars(self._leaves[index]).get(name, _UNSET)):
                original.restore(self._leaves[index], name)
        self._entries.clear()
