"""Files that the engine leaves to Python's libraries: Parquet, Feather, JSON Lines, workbooks."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

from pullarm._frames import as_arrow, export_stream, from_pandas, require, stored_columns
from pullarm._native import Pointer, Refusal, callback, decode, ffi, from_value, lib
from pullarm._workbooks import read_workbook

_BATCH_ROWS = 1 << 16


def _read_parquet(path: str) -> Any:
    """A batch at a time, so that the table is never in memory twice."""
    file = require("pyarrow.parquet", "tables", path).ParquetFile(
        path, pre_buffer=False, buffer_size=1 << 20
    )
    schema = file.schema_arrow
    if from_pandas(schema):
        return as_arrow(file.read())
    pyarrow, kept = require("pyarrow", "tables", path), stored_columns(schema)
    batches = (batch.select(kept) for batch in file.iter_batches(_BATCH_ROWS, use_threads=False))
    return pyarrow.RecordBatchReader.from_batches(pyarrow.schema(map(schema.field, kept)), batches)


def _read_feather(path: str) -> Any:
    pyarrow = require("pyarrow", "tables", path)
    file = pyarrow.OSFile(path)
    streamed = file.read_at(6, 0) != b"ARROW1"
    file.seek(0)
    table = (pyarrow.ipc.open_stream if streamed else pyarrow.ipc.open_file)(file).read_all()
    table.validate(full=True)  # the engine trusts a batch's offsets and indices
    return as_arrow(table)


def _read_json_lines(path: str) -> Any:
    """JSON has no dates, so a column whose every string is an ISO timestamp is taken for them."""
    pyarrow, json = require("pyarrow", "tables", path), require("pyarrow.json", "tables", path)
    table = json.read_json(path, json.ReadOptions(block_size=64 << 20))
    for place, field in enumerate(table.schema):
        for zone in (None, "UTC") if field.type == pyarrow.string() else ():
            with suppress(pyarrow.ArrowInvalid):
                times = table.column(place).cast(pyarrow.timestamp("ns", zone))
                table = table.set_column(place, field.name, times)
    return table


_READERS: dict[str, Callable[[str], Any]] = {
    "Parquet": _read_parquet,
    "Feather": _read_feather,
    "JSON Lines": _read_json_lines,
}


def _open(
    path: Pointer, form: Pointer, options: Pointer, observer: Pointer, stream: Pointer
) -> None:
    name, kind = decode(path), decode(form)

    def tell(text: str) -> None:
        if observer and observer.notice:
            observer.notice(observer.user, repr(text)[1:-1].encode())

    try:
        table = (
            _READERS[kind](name)
            if kind in _READERS
            else read_workbook(name, from_value(options), tell)
        )
        export_stream(table, stream)
    except Exception as error:  # each library has its own
        blame = "" if isinstance(error, ImportError) else f"cannot read {name} as {kind}: "
        raise Refusal(f"{blame}{error}") from None


@cache
def install() -> Pointer:
    """Lets the engine open these files. The cache keeps the callback alive."""
    reader = callback(ffi.typeof("pullarm_reader"), _open)
    lib.pullarm_reader_install(reader)
    return reader
