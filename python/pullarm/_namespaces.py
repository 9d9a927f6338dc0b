"""Mappings that are nested as Vowpal Wabbit's JSON is, as the flat rows that the engine takes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from pullarm._frames import is_frame
from pullarm._records import is_row


class FeatureNames:
    """What a policy whose features have names, in place of columns, can be told."""

    def __init__(self, facts: dict[str, Any]) -> None:
        own = _names(facts.get("items", {}))
        self._own = _spellings(own)
        self._shared = _spellings(_names(facts) if own else [])

    @staticmethod
    def are_in(facts: dict[str, Any]) -> bool:
        return bool(_names(facts) or _names(facts.get("items", {})))

    def flatten(self, rows: Any) -> Any:
        """A mapping or a list of them, without nesting. A frame has none."""
        if isinstance(rows, list | tuple):
            return [self.flatten(row) for row in rows]
        return dict(_members(rows, "")) if is_row(rows) and not is_frame(rows) else rows

    def divide(self, context: Any, actions: Any) -> tuple[Any, list[dict[str, Any]]]:
        """The rows of the context and of the actions, rearranged as they were in the log."""
        if not all(map(is_row, actions)):
            raise TypeError("each action must be a mapping from features to values")
        actions = self.flatten(actions)
        tags = [action.pop("_tag", None) for action in actions]
        if "_action" in self._own:
            kinds = [frozenset(action.items()) for action in actions]
            counts = Counter(kinds)
            for place, action in enumerate(actions):
                if counts[kinds[place]] > 1:
                    action.setdefault("_action", str(tags[place] if all(tags) else place))
        repeated = {
            name: value
            for name, value in actions[0].items()
            if name in self._shared
            and name not in self._own
            and all(action.get(name) == value for action in actions)
        }
        actions = [{key: row[key] for key in row if key not in repeated} for row in actions]
        context = self.flatten(context)
        if isinstance(context, dict):
            return repeated | context, actions
        if isinstance(context, list):
            return [repeated | row for row in context], actions
        if repeated or not is_frame(context):
            raise TypeError("with these actions, context must be a mapping or a list of them")
        return context, actions


def _names(part: dict[str, Any]) -> list[str]:
    return list(part.get("encoding", {}).get("feature_names", ()))


def _spellings(names: list[str]) -> set[str]:
    """The columns by which a row may refer to these features."""
    keys = {*names, *(name.partition("=")[0] for name in names)}
    return {part for key in keys for part in (key, *key.split("^", 1))}


def _members(row: Any, namespace: str) -> Iterator[tuple[str, Any]]:
    """Only the innermost name is the namespace."""
    prefix = f"{namespace}^" if namespace else ""
    for given, value in row.items():
        key = str(given)
        if key == "_multi":
            raise ValueError("give the actions of _multi as per_arm, and the rest as the context")
        if key == "_text" and isinstance(value, str):
            yield from ((prefix + word, count) for word, count in Counter(value.split()).items())
        elif isinstance(value, Mapping):
            yield from _members(value, key)
        elif isinstance(value, list | tuple | np.ndarray):
            yield from _items(value, key)
        else:
            yield prefix + key, value


def _items(values: Any, namespace: str) -> Iterator[tuple[str, Any]]:
    numbers = 0
    for value in values:
        if isinstance(value, Mapping):
            yield from _members(value, namespace)
        elif isinstance(value, str):
            yield f"{namespace}^{value}", 1
        elif value is not None:
            numbers += 1
            yield f"{namespace}^#{numbers}", value
