"""Data frames and Arrow tables, which reach the engine as Arrow's streams."""

from __future__ import annotations

import ctypes
import importlib
import os
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np

from pullarm._native import Pointer, callback, decode, encode, ffi, new_struct

_MARKS = ["itertuples", "collect_schema", "__arrow_c_stream__"]
_COLUMN_OPTIONS = {"label", "rewards", "costs", "ignore"}


def is_frame(data: object) -> bool:
    """A frame of pandas or polars, or any other table that speaks Arrow. A single column is not."""
    kind = type(data)
    tabular = hasattr(kind, "columns") or hasattr(kind, "schema")
    return tabular and any(hasattr(kind, mark) for mark in _MARKS)


def is_files(data: object) -> bool:
    """A path or a pattern, or a list of them."""
    paths = data if isinstance(data, list | tuple) else [data]
    return all(isinstance(path, str | os.PathLike) for path in paths)


def _is_pandas(data: object) -> bool:
    return hasattr(data, "itertuples")


def require(module: str, extra: str, purpose: str) -> Any:
    """A module that one of the package's extras brings."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(f"{purpose} needs {module}: pip install 'pullarm[{extra}]'") from error


def column_names(frame: Any) -> list[Any]:
    if _is_pandas(frame) and frame.columns.nlevels > 1:
        raise ValueError("the frame's columns have several levels; give each a single name")
    if hasattr(frame, "collect_schema"):
        return list(frame.collect_schema())  # polars
    return list(
        frame.schema.names if hasattr(frame, "schema") and not _is_pandas(frame) else frame.columns
    )


def with_places(frame: Any, options: Mapping[str, Any]) -> dict[str, Any]:
    """A table's options, in which a pandas column that is named by a number goes by its text."""
    numbered = {name for name in column_names(frame) if not isinstance(name, str)}

    def spelt(column: Any) -> Any:
        if isinstance(column, list | tuple):
            return [spelt(each) for each in column]
        return str(column) if np.isscalar(column) and column in numbered else column

    named = {key: spelt(options[key]) for key in options.keys() & _COLUMN_OPTIONS}
    if "types" in options:
        named["types"] = {str(name): kind for name, kind in options["types"].items()}
    return {**options, **named}


def as_arrow(frame: Any, as_text: Collection[str] | None = ()) -> Any:
    """The frame as it is now, in a form that gives any number of streams and can be pickled.

    A pandas column of mixed values becomes text if `as_text` names it or is None.
    """
    if _is_pandas(frame):
        pyarrow = require("pyarrow", "pandas", "reading a pandas frame")
        names = [str(name) for name in column_names(frame)]
        arrays = [
            _convert(pyarrow, column, as_text is None or name in as_text)
            for name, (_, column) in zip(names, frame.items(), strict=True)
        ]
        return pyarrow.table(arrays or [pyarrow.nulls(len(frame))], names or [""])
    if hasattr(frame, "collect_schema"):
        return frame.lazy().collect()  # polars
    table = require("pyarrow", "tables", "reading an Arrow table").table(frame)
    if from_pandas(table.schema):
        return as_arrow(table.to_pandas(), as_text)
    return table.select(stored_columns(table.schema))


def from_pandas(schema: Any) -> bool:
    """True if a column holds pandas' periods or intervals, which only it can name."""
    columns = (schema.pandas_metadata or {}).get("columns", [])
    return any(str(each["numpy_type"]).startswith(("period", "interval")) for each in columns)


def stored_columns(schema: Any) -> list[int]:
    """The places of all but an unnamed index that pandas has saved with them."""
    return [
        i for i, name in enumerate(schema.names) if not re.fullmatch(r"__index_level_\d+__", name)
    ]


def _convert(pyarrow: Any, column: Any, mixed_as_text: bool) -> Any:
    if hasattr(column, "sparse"):
        column = column.sparse.to_dense()
    if column.dtype.name == "category":
        codes = column.cat.codes.to_numpy()
        values = _convert(pyarrow, column.cat.categories.to_series(), mixed_as_text=True)
        values = values.dictionary_decode() if hasattr(values, "dictionary_decode") else values
        values = values.combine_chunks() if hasattr(values, "combine_chunks") else values
        return pyarrow.DictionaryArray.from_arrays(codes, values, mask=codes < 0)
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iuf":
        return pyarrow.array(column.to_numpy())
    try:
        array = pyarrow.array(column, from_pandas=True)
        if not (hasattr(array.type, "extension_name") or "binary" in str(array.type)):
            return array
    except (pyarrow.ArrowException, OverflowError, TypeError, UnicodeError):
        kinds = set(map(type, column.dropna()))
        nested = any(issubclass(kind, list | tuple | dict | np.ndarray | complex) for kind in kinds)
        if not mixed_as_text and (nested or len(kinds) > 1):
            return _unusable(pyarrow, len(column))
    texts = [None if absent else spell(v) for v, absent in zip(column, column.isna(), strict=True)]
    return pyarrow.array(texts, pyarrow.string()).dictionary_encode()


def _unusable(pyarrow: Any, rows: int) -> Any:
    """A union, which the engine refuses by its name unless it is left out."""
    choices = pyarrow.array(np.zeros(rows, np.int8))
    return pyarrow.UnionArray.from_sparse(choices, [pyarrow.nulls(rows)])


def spell(value: object) -> str:
    """The text that names a value, alone or in a column."""
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, np.timedelta64):
        return f"{value / np.timedelta64(1, 's')}s"
    if hasattr(value, "tolist") and np.ndim(value):  # type: ignore[arg-type]
        return str(value.tolist())
    return str(value).encode(errors="backslashreplace").decode()


@cache
def _capsule_pointer() -> Any:
    prototype = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    return prototype(("PyCapsule_GetPointer", ctypes.pythonapi))


def export_stream(table: Any, stream: Pointer) -> None:
    """Moves a new stream of the table's rows into a `struct ArrowArrayStream`."""
    capsule = table.__arrow_c_stream__()
    theirs = ffi.cast(
        "struct ArrowArrayStream *", _capsule_pointer()(capsule, b"arrow_array_stream")
    )
    stream[0] = theirs[0]
    theirs.release = ffi.NULL


class Table:
    """What `as_arrow` gave, as a `pullarm_table`. `struct` lasts as long as this object."""

    def __init__(self, table: Any, name: str) -> None:
        signature = dict(ffi.typeof("pullarm_table").fields)["open"].type
        self._parts = {
            "name": ffi.new("char[]", encode(name, "name")),
            "open": callback(signature, lambda _, stream: export_stream(table, stream)),
        }
        self.struct = new_struct("pullarm_table", **self._parts)


def as_items(items: Any, options: Mapping[str, Any] | None = None) -> Any:
    """`as_arrow` for a table of items, whose names may be a pandas index."""
    if _is_pandas(items) and (items.index.name is not None or items.index.dtype.kind == "O"):
        items = items.reset_index(drop=items.index.name in items.columns)
    return as_arrow(items, as_text=(options or {}).get("item_options", {}).get("types", ()))


def take_items(options: dict[str, Any]) -> Table | None:
    """Takes the option `items` out if it is a frame, and not the name of a file."""
    if is_frame(options.get("items")):
        return Table(as_items(options.pop("items"), options), "the items")
    return None


def struct_of(table: Table | None) -> Pointer:
    return ffi.NULL if table is None else table.struct


@contextmanager
def _released(ctype: str) -> Iterator[Pointer]:
    struct = ffi.new(f"struct {ctype} *")
    try:
        yield struct
    finally:
        if struct.release:
            struct.release(struct)


def batches(table: Any) -> Iterator[tuple[Pointer, Pointer]]:
    """The schema and each record batch of what `as_arrow` gave."""
    with _released("ArrowArrayStream") as stream, _released("ArrowSchema") as schema:
        export_stream(table, stream)
        failed = stream.get_schema(stream, schema)
        while not failed:
            with _released("ArrowArray") as batch:
                failed = stream.get_next(stream, batch)
                if not failed and not batch.release:
                    return
                if not failed:
                    yield schema, batch
        reason = stream.get_last_error(stream)
        raise ValueError(f"cannot read the table: {decode(reason) if reason else failed}")
