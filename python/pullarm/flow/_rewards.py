"""Rewards as the engine takes them: Python functions become callbacks."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np

from pullarm._arrays import Array, to_numpy, view
from pullarm._frames import Table, as_arrow, is_frame
from pullarm._native import Pointer, callback, check, ffi, from_value, lib, to_value
from pullarm.flow._parts import CompositePart, Part, StackPart
from pullarm.flow._set_parts import SetPart
from pullarm.flow._states import State

Reward: TypeAlias = "str | Mapping[str, Any] | Callable[[Any], Any] | Any"
"""A type's name, a spec, a data frame of objects and their rewards, or a function from a batch
of proxies to their rewards."""


def _text(part: Part, state: State) -> Any:
    if isinstance(part, StackPart):
        return [_text(stage, state[index]) for index, stage in enumerate(part.stages)]
    if isinstance(part, SetPart):
        return [_text(element, state[slot]) for slot, element in enumerate(part.elements(state))]
    return part.env.state2readable(state)


def _states(part: Part, rows: Array) -> list[State]:
    return [part.unpack(row) for row in rows.tolist()]


_Input: TypeAlias = Callable[[Part, Array], Any]
_INPUTS: dict[str, _Input] = {
    "proxy": lambda part, rows: part.proxies(rows),
    "state": _states,
    "text": lambda part, rows: [_text(part, state) for state in _states(part, rows)],
}


def is_table(data: object) -> bool:
    """A data frame, or a pandas Series whose index holds the objects."""
    return is_frame(data) or hasattr(type(data), "reset_index")


def _with_index(data: Any) -> Any:
    """An index that holds the objects, as after `groupby`, becomes columns."""
    if not hasattr(type(data), "reset_index"):
        return data
    return data.reset_index() if data.ndim == 1 or data.shape[1] == 1 else data


def reward_spec(reward: Any, part: Part, whole: bool = True) -> Any:
    """`part` is the stage that the reward above this one reads."""
    if callable(reward):
        reward = {"type": "function", "function": reward}
    if is_table(reward):
        reward = {"type": "table", "path": reward}
    if not isinstance(reward, Mapping):
        return reward
    spec = dict(reward)
    if is_table(spec.get("path")):
        table = Table(as_arrow(_with_index(spec.pop("path")), as_text=None), "the data frame")
        value = to_value(spec, "the reward")
        check(lib.pullarm_flow_read_table(table.struct, value, ffi.NULL))
        return from_value(value)
    if spec.get("stage") is not None:
        part, whole = _find(part, spec["stage"]), False
    if isinstance(spec.get("terms"), list | tuple):
        spec["terms"] = [reward_spec(term, part, whole) for term in spec["terms"]]
    if callable(spec.get("function")):
        takes = spec.pop("input", "proxy")
        if takes not in _INPUTS:
            raise ValueError(f"a reward's input is {takes!r}; choose from {', '.join(_INPUTS)}")
        spec = {"type": "function", **spec}
        spec["function"] = _wrap(spec["function"], part, whole, _INPUTS[takes])
    return spec


def _find(part: Part, path: Any) -> Part:
    for index in path if isinstance(path, list | tuple) else [path]:
        if not isinstance(part, CompositePart) or index not in range(len(part.stages)):
            raise ValueError(f"a reward reads stage {index!r}, which {part.name} does not have")
        part = part.stages[int(index)]
    return part


def _wrap(function: Callable[[Any], Any], part: Part, whole: bool, convert: _Input) -> Pointer:
    width = part.width + whole  # a whole state starts with its done flag

    def call(_user: Pointer, count: int, packed: Pointer, out: Pointer) -> None:
        rows = view(packed, np.float64, count, width)[:, int(whole) :]
        try:
            given = function(convert(part, rows))
        except (IndexError, TypeError, ValueError) as error:
            if hasattr(error, "add_note"):  # from Python 3.11
                error.add_note(f"A reward function is given a batch, here of {count} objects.")
            raise
        try:
            rewards = to_numpy(given, "it")
            if rewards.shape not in ((count,), (count, 1)):
                raise ValueError(f"it has shape {rewards.shape}")
        except (TypeError, ValueError) as error:
            first = part.env.state2readable(part.unpack(rows[0].tolist()))
            raise ValueError(
                f"the reward of a batch of {count}, starting with {first!r}, must be one number "
                f"for each object; {error}"
            ) from None
        view(out, np.float64, count)[:] = rewards.ravel()

    return callback("pullarm_flow_reward", call)
