"""Objects and stages as users give them: by their states, or by their text."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any, TypeAlias

from pullarm._native import Path
from pullarm.flow._parts import Part, StackPart
from pullarm.flow._states import State

Given: TypeAlias = "str | int | Sequence[Any] | Mapping[int, Any]"
"""The first stage's text; or the first stages' texts or states, as a list or by their indices."""


def _text(env: Any, value: Any) -> str:
    """A whole number is the name of a Choice's option."""
    return str(value) if isinstance(value, str | Integral) else env.state2readable(value)


def as_states(env: Any, objects: Iterable[State | str]) -> list[State]:
    if isinstance(objects, str):
        raise TypeError("pass a list of objects, even if there is only one")
    return [env.readable2state(each) if isinstance(each, str) else each for each in objects]


def data_texts(env: Any, data: Path | Iterable[State | str]) -> Path | list[str]:
    if isinstance(data, str | os.PathLike):
        return data
    texts: list[str] = []
    try:
        for each in data:
            texts += [each if isinstance(each, str) else env.state2readable(each)]
    except ValueError as error:
        raise ValueError(f"data, object {len(texts)}: {error}") from None
    return texts


def given_texts(root: Part, given: Given | None) -> list[str]:
    if given is None:
        return []
    if isinstance(given, Mapping):
        if set(given) != set(range(len(given))):
            raise ValueError(f"given has the stages {list(given)}; they must be the first, from 0")
        given = [given[index] for index in range(len(given))]
    values = [given] if isinstance(given, str | int | Integral) else list(given)
    stages = root.stages if isinstance(root, StackPart) else []
    if values and len(values) >= len(stages):
        raise ValueError(
            f"given: it needs a Stack with a stage left to draw after the {len(values)} given"
        )
    return [_text(stage.env, value) for stage, value in zip(stages, values, strict=False)]
