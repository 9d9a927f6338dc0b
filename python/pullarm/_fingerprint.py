"""A hash of a user's policy that is the same in every process until its code or settings change."""

from __future__ import annotations

import dis
import os
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType, ModuleType
from typing import Any
from zlib import crc32

import numpy as np

from pullarm._arrays import is_torch, to_numpy

_DEEPEST = 64
_LIBRARIES = (
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")),
    os.path.dirname(__file__),
)


def fingerprint(factory: Any) -> str:
    """Follows the methods into the user's functions, classes and constants that they name, and a
    partial into its arguments."""
    return f"{crc32(repr(_Walk().value(factory)).encode()):08x}"


def _is_users(item: object) -> bool:
    module = item if isinstance(item, ModuleType) else sys.modules.get(item.__module__)
    if module is None or module.__name__ == "__main__":
        return True
    file = getattr(module, "__file__", None)
    return bool(file) and not str(file).startswith(_LIBRARIES) and "site-packages" not in str(file)


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


class _Walk:
    def __init__(self) -> None:
        self._seen: dict[int, object] = {}

    def _is_new(self, item: object) -> bool:
        new = id(item) not in self._seen
        self._seen[id(item)] = item
        return new

    def code(self, item: Any) -> object:
        """What code names. A list or an object there may be a tally, so only constants count."""
        if isinstance(item, str | bytes | int | float):
            return item
        if isinstance(item, tuple):
            return [self.code(each) for each in item]
        if isinstance(item, frozenset):
            return sorted(repr(self.code(each)) for each in item)
        if isinstance(item, CodeType):
            return item.co_code, item.co_names, self.code(item.co_consts)
        if isinstance(item, property):
            return self.code((item.fget, item.fset))
        if isinstance(item, partial):
            return self.code((item.func, item.args, *sorted(item.keywords.items())))
        if not isinstance(item, type | FunctionType):
            inner = (
                getattr(item, "__wrapped__", None)
                if callable(item) or isinstance(item, classmethod)
                else None
            )
            return None if inner is None else self.code(inner)
        if not (_is_users(item) and self._is_new(item)):
            return item.__qualname__
        if isinstance(item, FunctionType):
            return self._function(item)
        members = [
            (name, self.code(member))
            for name, member in sorted(vars(item).items())
            if (callable(member) or not name.startswith("__"))
            and name not in ("_overridden", "__annotate_func__")
        ]
        return members, self.code(item.__bases__)

    def _function(self, function: FunctionType) -> object:
        code = function.__code__
        steps = list(_instructions(code))
        written = {step.argval for step in steps if step.opname in ("STORE_GLOBAL", "STORE_DEREF")}
        names = {step.argval for step in steps if step.opname == "LOAD_GLOBAL"}
        named = {name: function.__globals__.get(name) for name in names}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # it is not bound yet
                named[name] = cell.cell_contents
        attributes = sorted(
            {step.argval for step in steps if step.opname in ("LOAD_ATTR", "LOAD_METHOD")}
        )
        used: list[object] = [
            code,
            function.__defaults__,
            *sorted((function.__kwdefaults__ or {}).items()),
        ]
        for name in sorted(named.keys() - written):
            item = named[name]
            own_module = isinstance(item, ModuleType) and _is_users(item)
            used += [vars(item).get(each) for each in attributes] if own_module else [item]
        return self.code(tuple(used))

    def value(self, item: Any, depth: int = 0) -> object:
        """What a policy is given, such as a regressor or a network, down to its numbers."""
        if depth > _DEEPEST:
            return None
        inner = partial(self.value, depth=depth + 1)
        if is_torch(item):
            lazy = isinstance(item, sys.modules["torch"].nn.parameter.UninitializedTensorMixin)
            return None if lazy else (item.requires_grad, inner(to_numpy(item, "a tensor")))
        if isinstance(item, np.ndarray | np.generic) and item.dtype != object:
            return item.shape, crc32(item.tobytes())
        if isinstance(item, partial):
            return inner((item.func, item.args, item.keywords))
        if isinstance(item, tuple | list | dict) or hasattr(item, "__dict__"):
            if isinstance(item, type | FunctionType | ModuleType):
                return self.code(item)
            if not self._is_new(item):
                return None
        if isinstance(item, tuple | list):
            return [inner(each) for each in item]
        if isinstance(item, dict):  # the keys of torch's hooks are counted through the process
            return [(k if isinstance(k, str) else None, inner(v)) for k, v in item.items()]
        if hasattr(item, "_identity"):
            return self.code(type(item)), inner(item._identity())
        if hasattr(item, "__dict__"):
            return self.code(type(item)), inner(vars(item))
        return self.code(item)
