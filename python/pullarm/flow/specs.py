"""Environments from flow specs."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias, TypeVar

from pullarm._native import encode, fetch_value, lib
from pullarm.flow.base import GFlowNetEnv, refuse_class
from pullarm.flow.lattices import ContinuousTorus, Spins, Torus
from pullarm.flow.leaves import (
    Choice,
    Constant,
    ContinuousCube,
    Grid,
    Scrabble,
    Sequence,
    Tetris,
    engine_leaf,
)
from pullarm.flow.sets import SetFix, SetFlex
from pullarm.flow.stack import Stack

Spec: TypeAlias = "str | os.PathLike[str] | Mapping[str, Any]"
"""A preset's name, the path of a YAML file, or what such a file holds."""

EnvClass = TypeVar("EnvClass", bound=type[GFlowNetEnv])

_CLASSES: dict[str, Callable[..., GFlowNetEnv]] = {
    kind.__name__: kind
    for kind in [
        *[Stack, SetFix, SetFlex, Grid, Choice, Constant, Scrabble, Sequence],
        *[Spins, Tetris, Torus, ContinuousCube, ContinuousTorus],
    ]
}
_BUILT_IN = frozenset(_CLASSES)
_ENGINE_KEYS = {"type", "kind", "write", "read", "constrain"}


def register(kind: EnvClass) -> EnvClass:
    """Lets the specs that this package reads name a class of yours as their `type`."""
    if kind.__name__ in _BUILT_IN:
        raise ValueError(f"{kind.__name__!r} is a built-in environment; choose another name")
    _CLASSES[kind.__name__] = kind
    return kind


def read(spec: Spec) -> dict[str, Any]:
    """A map of env, reward and train. A lone environment's spec becomes its env."""
    refuse_class(spec)
    if isinstance(spec, Mapping):
        return {"env": spec} if "type" in spec else dict(spec)
    if not isinstance(spec, str | os.PathLike):
        raise TypeError(
            f"a {type(spec).__name__} is no environment, preset, file or spec; to train a sampler "
            "on, repeat the call that made it, with out= and more trajectories"
        )
    return fetch_value(lib.pullarm_flow_spec_read, encode(spec, "spec"))  # type: ignore[no-any-return]


def is_built_in(env: Any) -> bool:
    """Whether an environment's spec needs no Python class."""
    env = {"type": env} if isinstance(env, str) else env
    if not isinstance(env, Mapping):
        return True
    known = env.get("type") in _BUILT_IN or env.get("type") not in _CLASSES
    return known and all(
        map(is_built_in, [*(env.get("subenvs") or []), *(env.get("envs_unique") or [])])
    )


def make(spec: Spec, **kwargs: Any) -> Any:
    """The environment of a spec. `kwargs`, such as `float_precision`, go to every stage."""
    return _build(read(spec).get("env"), kwargs, ())


def _build(spec: Any, kwargs: dict[str, Any], path: tuple[int, ...]) -> GFlowNetEnv:
    spec = {"type": spec} if isinstance(spec, str) else spec
    where = f"stage {'.'.join(map(str, path))}: " if path else ""
    if not isinstance(spec, Mapping) or not isinstance(spec.get("type"), str):
        raise ValueError(f"{where}an environment needs a type, such as {', '.join(_CLASSES)}")
    arguments = {key: value for key, value in spec.items() if key not in _ENGINE_KEYS}
    for key in ["subenvs", "envs_unique"]:
        if isinstance(arguments.get(key), list | tuple):
            arguments[key] = [
                stage if isinstance(stage, int) else _build(stage, kwargs, (*path, i))
                for i, stage in enumerate(arguments[key])
            ]
    try:
        if spec["type"] not in _CLASSES:
            return engine_leaf(spec["type"])(arguments, **kwargs)
        return _CLASSES[spec["type"]](**arguments, **kwargs)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{where}{error}") from error
