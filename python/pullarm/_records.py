"""Raw rows by column name, for a policy that was trained on a table."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

from pullarm._arrays import Array, view
from pullarm._native import Pointer, check, encode, ffi, lib, new_struct


def is_frame(data: object) -> bool:
    return hasattr(data, "columns") and hasattr(data, "itertuples")


def is_named(data: object) -> bool:
    """A data frame or a row of one. Its columns have units of their own, as a table's do."""
    return hasattr(data, "columns") or hasattr(data, "to_frame")


def _is_row(data: object) -> bool:
    """A mapping or a pandas Series; a sparse matrix of keys is neither."""
    return hasattr(data, "keys") and hasattr(data, "items") and not hasattr(data, "tocsr")


def is_records(data: object, knows_names: bool) -> bool:
    """To a policy that knows no names, pandas objects are arrays like any other."""
    first = data[0] if isinstance(data, list | tuple) and data else data
    return _is_row(first) if knows_names else isinstance(first, Mapping) and _is_row(first)


class Encoded:
    """Records as features, with the attributes of a SciPy CSR matrix that `Contexts` reads."""

    def __init__(self, records: Any, call: Callable[..., int]) -> None:
        """`call` has the policy to itself until this returns."""
        names, rows, single = _tabulate(records)
        texts, numbers = [], []
        for row in rows:
            for value in row:
                text, number = _spell(value)
                texts.append(ffi.NULL if text is None else _text(text))
                numbers.append(number)
        keys = [_text(str(name)) for name in names]
        parts = {
            "names": ffi.new("char *[]", keys),
            "cells": ffi.new("char *[]", texts),
            "numbers": ffi.new("double[]", numbers),
        }
        given = new_struct("pullarm_records", count=len(rows), columns=len(names), **parts)
        out = ffi.new("pullarm_contexts **")
        check(call(lib.pullarm_policy_encode, given, out))

        matrix = out[0].shared
        self.ndim = 1 if single else 2
        self.shape = (len(rows), matrix.width)
        self.indptr = _copy(matrix.starts, np.uintp, len(rows) + 1)
        self.indices = _copy(matrix.columns, np.uint32, int(self.indptr[-1]))
        self.data = _copy(matrix.values, np.float32, int(self.indptr[-1]))


def _text(text: str) -> Pointer:
    return ffi.new("char[]", encode(text.replace("\0", " "), "a cell"))


def _copy(items: Pointer, kind: type[np.generic], count: int) -> Array:
    return view(items, kind, count).copy() if items and count else np.zeros(1, kind)


def _tabulate(records: Any) -> tuple[list[Any], list[Any], bool]:
    """The columns' names, the rows' values, and whether that was a single row."""
    if is_frame(records):
        return list(records.columns), list(records.itertuples(index=False, name=None)), False
    if _is_row(records):
        return list(records.keys()), [[value for _, value in records.items()]], True
    if not all(map(_is_row, records)):
        raise TypeError("each row must be a mapping from column names to values")
    names = list({name: None for row in records for name, _ in row.items()})
    return names, [[row.get(name) for name in names] for row in records], False


def _spell(value: object) -> tuple[str | None, float]:
    """A value as a cell and as a number, either of which may be absent."""
    if value is None or isinstance(value, str):
        return value, math.nan
    if isinstance(value, bool | np.bool_) or (
        isinstance(value, Integral) and abs(int(value)) > 2**53
    ):
        return str(value), float(value)
    if isinstance(value, Real):
        return None, float(value)
    if type(value).__name__ in ("NAType", "NaTType"):
        return None, math.nan
    return value.decode() if isinstance(value, bytes) else str(value), math.nan
