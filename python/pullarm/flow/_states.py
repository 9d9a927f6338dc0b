"""States of any shape: copying them, comparing them and using them as keys."""

from __future__ import annotations

import copy
from collections.abc import Hashable, Mapping
from typing import Any, TypeAlias

import numpy as np

from pullarm._arrays import is_torch

State: TypeAlias = Any
"""A list for most leaves, a dict for a Stack, and whatever suits an environment of your own."""

Action: TypeAlias = tuple[Any, ...]

_SCALARS = {int, float, str, bool, bytes, type(None)}


def clone(state: State) -> State:
    """A deep copy, several times faster than `copy.deepcopy` for plain data."""
    kind = type(state)
    if kind in _SCALARS:
        return state
    if kind is list:
        return [clone(item) for item in state]
    if kind is dict:
        return {key: clone(item) for key, item in state.items()}
    return copy.deepcopy(state)


def freeze(state: State) -> Hashable:
    """A key that is equal for equal states, whether they are lists, tuples, arrays or tensors."""
    if type(state) in _SCALARS or isinstance(state, type):
        return state  # type: ignore[no-any-return]
    if hasattr(state, "tolist"):
        return freeze(state.tolist())
    if isinstance(state, list | tuple):
        return tuple(map(freeze, state))
    if isinstance(state, Mapping):
        return frozenset((key, freeze(item)) for key, item in state.items())
    if isinstance(state, set | frozenset):
        return frozenset(map(freeze, state))
    kind: Any = type(state)
    if kind.__hash__ not in (None, object.__hash__):
        return state  # type: ignore[no-any-return]
    # Any other object is what pickle would keep of it: its arguments, attributes and items.
    _, *parts = state.__reduce_ex__(2)
    items = [list(part) for part in parts[2:] if part is not None]
    return freeze([parts[:2], items])


def are_close(x: State, y: State, rtol: float, atol: float) -> bool:
    x, y = (each.tolist() if hasattr(each, "tolist") else each for each in (x, y))
    if isinstance(x, Mapping) and isinstance(y, Mapping):
        return x.keys() == y.keys() and all(are_close(x[key], y[key], rtol, atol) for key in x)
    if isinstance(x, list | tuple) and isinstance(y, list | tuple):
        pairs = zip(x, y, strict=False)
        return len(x) == len(y) and all(are_close(a, b, rtol, atol) for a, b in pairs)
    if isinstance(x, int | float) and isinstance(y, int | float):
        return bool(np.isclose(x, y, rtol, atol, equal_nan=True))
    return freeze(x) == freeze(y)


def find_tensor(data: object) -> object:
    """A torch tensor in a batch of states, if its first has one; results then follow its kind."""
    if is_torch(data):
        return data
    if isinstance(data, Mapping):
        return next((found for item in data.values() if is_torch(found := find_tensor(item))), None)
    return find_tensor(data[0]) if isinstance(data, list | tuple) and data else None


def whole_where_possible(numbers: list[float]) -> tuple[float, ...]:
    return tuple([int(x) if x.is_integer() else x for x in numbers])


def plain_action(action: Any) -> Any:
    """A list, array or tensor as a tuple; anything else as it is."""
    if hasattr(action, "tolist"):
        action = action.tolist()
    return tuple(action) if isinstance(action, list) else action
