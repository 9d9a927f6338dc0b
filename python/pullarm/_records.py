"""Raw rows by column name, for a policy that was trained on a table or on a frame of numbers."""

from __future__ import annotations

import logging
import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from numbers import Integral, Real
from typing import Any

import numpy as np

from pullarm._arrays import Array, view
from pullarm._frames import as_arrow, as_items, batches, column_names, is_frame, spell
from pullarm._native import Pointer, check, create, encode, fetch_value, ffi, lib, new_struct


def is_row(data: object) -> bool:
    """A mapping or a pandas Series; a sparse matrix of keys is neither."""
    return hasattr(data, "keys") and hasattr(data, "items") and not hasattr(data, "tocsr")


def is_records(data: object, knows_names: bool) -> bool:
    """To a policy that has no encoding, frames and their rows are arrays with names."""
    first = data[0] if isinstance(data, list | tuple) and data else data
    if knows_names:
        return is_frame(first) or is_row(first)
    return isinstance(first, Mapping) and is_row(first)


def feature_names(data: Any) -> list[str] | None:
    """Those of a frame or a pandas row."""
    if is_frame(data):
        return [str(name) for name in column_names(data)]
    return (
        [str(name) for name in data.index] if hasattr(data, "to_frame") and is_row(data) else None
    )


def by_name(data: Any, wanted: list[str], argument: str) -> Array:
    """The numbers of a frame or a pandas row, with those columns in that order."""
    names = feature_names(data) or []
    places = {name: place for place, name in enumerate(names)}
    if absent := [name for name in wanted if name not in places]:
        raise ValueError(
            f"{argument} lacks the column {absent[0]!r}, on which the policy was trained"
        )
    if len(places) < len(names):
        raise ValueError(f"{argument} has two columns of one name")
    if not is_frame(data):
        return np.asarray(data.iloc[[places[name] for name in wanted]].infer_objects())
    if hasattr(data, "iloc"):
        columns = [data.iloc[:, places[name]] for name in wanted]
    else:
        table = as_arrow(data)
        columns = [table[name] for name in wanted]
    features = np.empty((len(columns), len(columns[0]) if columns else 0), np.float32)
    for name, column, out in zip(wanted, columns, features, strict=True):
        numbers = np.asarray(column)
        if numbers.dtype.kind not in "biuf" and not all(isinstance(each, Real) for each in numbers):
            raise TypeError(
                f"column {name!r} of {argument} must hold numbers and no gaps; for other columns, "
                "train on pullarm.datasets.TableDataset"
            )
        with np.errstate(over="ignore"):
            out[:] = numbers
    return features.T


class Encoder:
    """Makes a policy's features, and counts the categories that it does not know."""

    def __init__(self) -> None:
        self.warned: set[str] = set()  # of columns, each once
        self._handle = create("pullarm_encoder", lib.pullarm_encoder_create)
        self.unseen: dict[str, int] = {}

    def encode(self, records: Any, call: Callable[..., int]) -> Encoded:
        """`call` passes the policy's handle first, and has the policy to itself meanwhile."""
        out = ffi.new("pullarm_contexts **")
        parts = []
        for function, *rows in _calls(
            records, lib.pullarm_encode_records, lib.pullarm_encode_batch
        ):
            check(call(lambda policy, f=function, r=rows: f(self._handle, policy, *r, out)))
            parts.append(_copy_rows(out[0].shared, out[0].count))
        self._count_unseen()
        return Encoded(parts, out[0].shared.width, single=not is_frame(records) and is_row(records))

    def encode_actions(self, actions: Any, call: Callable[..., int]) -> tuple[Array, Array]:
        """One decision's per-arm rows, and the ids by which the policy knows those arms."""
        out = ffi.new("pullarm_contexts **")
        for function, records in _calls(actions, lib.pullarm_encode_actions, None):
            check(call(lambda policy, f=function, r=records: f(self._handle, policy, r, out)))
        count = out[0].arms
        lengths, columns, values = _copy_rows(out[0].per_arm, count)
        rows = np.zeros((count, out[0].per_arm.width), np.float32)
        rows[np.arange(count).repeat(lengths.astype(np.intp)), columns] = values
        self._count_unseen()
        return rows, view(out[0].arm_ids, np.uint32, count).copy()

    def _count_unseen(self) -> None:
        counts = fetch_value(lib.pullarm_encoder_unseen, self._handle)
        for column in counts.keys() - self.warned:
            self.warned.add(column)
            logging.getLogger("pullarm").warning(
                "column %r has a category that the policy has never seen; see Policy.unseen",
                column,
            )
        self.unseen = counts


class Encoded:
    """Records as features, with the attributes of a SciPy CSR matrix that `Contexts` reads."""

    def __init__(self, parts: list[tuple[Array, Array, Array]], width: int, single: bool) -> None:
        lengths, self.indices, self.data = map(np.concatenate, zip(*parts, strict=True))
        self.indptr = np.zeros(len(lengths) + 1, np.uintp)
        np.cumsum(lengths, out=self.indptr[1:])
        if self.data.size == 0:  # so that neither is a null pointer
            self.indices, self.data = np.zeros(1, np.uint32), np.zeros(1, np.float32)
        self.ndim = 1 if single else 2
        self.shape = (len(lengths), width)


def _copy_rows(matrix: Pointer, count: int) -> tuple[Array, Array, Array]:
    """Each row's length, and all their columns and values."""
    if not (matrix.width and count):
        return np.zeros(count, np.uintp), np.zeros(0, np.uint32), np.zeros(0, np.float32)
    starts, size = view(matrix.starts, np.uintp, count + 1), matrix.starts[count]
    columns, values = view(matrix.columns, np.uint32, size), view(matrix.values, np.float32, size)
    return starts[1:] - starts[:-1], columns.copy(), values.copy()


def add_items(items: Any, call: Callable[..., int]) -> None:
    """Gives a policy a table of items, or mappings. `call` is as for `Encoder.encode`."""
    table = as_items(items) if is_frame(items) else items
    for arguments in _calls(table, lib.pullarm_policy_add_items, lib.pullarm_policy_add_item_batch):
        check(call(*arguments))


def _calls(records: Any, for_records: Any, for_batch: Any) -> Iterator[tuple[Any, ...]]:
    """The engine's function and its arguments for each part of the rows, and at least once."""
    if not is_frame(records):
        rows = [records] if is_row(records) else records
        if not all(map(is_row, rows)):
            raise TypeError("each row must be a mapping from column names to values")
        names = list({name: None for row in rows for name, _ in row.items()})
        with as_records(names, [[row.get(name) for name in names] for row in rows]) as struct:
            yield for_records, struct
    elif len(table := as_arrow(records, as_text=None)):
        yield from ((for_batch, *pair) for pair in batches(table))
    else:
        with as_records(column_names(table), []) as struct:
            yield for_records, struct


@contextmanager
def as_records(names: list[Any], rows: list[list[Any]]) -> Iterator[Pointer]:
    """A `pullarm_records`, whose text lasts as long as the block."""
    cells = [as_cell(value) for row in rows for value in row]
    texts = [ffi.NULL if text is None else _text(text) for text, _ in cells]
    keys = [_text(str(name)) for name in names]
    parts = {
        "names": ffi.new("char *[]", keys),
        "cells": ffi.new("char *[]", texts),
        "numbers": ffi.new("double[]", [number for _, number in cells]),
    }
    yield new_struct("pullarm_records", count=len(rows), columns=len(names), **parts)


def _text(text: str) -> Pointer:
    return ffi.new("char[]", encode(text.replace("\0", " "), "a cell"))


def as_cell(value: object) -> tuple[str | None, float]:
    """A value as text and as a number, either of which may be absent."""
    if value is None or isinstance(value, str):
        return value, math.nan
    if type(value) is float or (
        type(value) is int and abs(value) < 2**53
    ):  # spares the slow checks
        return None, float(value)
    if isinstance(value, np.datetime64 | np.timedelta64):
        return None if np.isnat(value) else spell(value), math.nan
    if isinstance(value, bool | np.bool_) or (
        isinstance(value, Integral) and abs(int(value)) >= 2**53
    ):
        return str(value), float(value)
    if isinstance(value, Real):
        return None, float(value)
    return None if type(value).__name__ in ("NAType", "NaTType") else spell(value), math.nan
