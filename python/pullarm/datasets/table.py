"""A table of your own."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pullarm._frames import Table, as_arrow, as_items, is_files, is_frame, struct_of, with_places
from pullarm._native import Pointer, create, fetch_value, lib
from pullarm.datasets.base import NativeDataset, _position


class TableDataset(NativeDataset):
    """Rows of files or a frame, with a column of labels or one of rewards for each arm.

        penguins = TableDataset("penguins.csv", label="Species", ignore=["Comments"])
        pullarm.run(penguins, ["lin_ts", "auto"])

    `source` is a file, a pattern or a list of files with the same columns, or a table of pandas,
    polars or Arrow. A column is given by its name, or by its number from 1 where that is no name in
    a frame. `pullarm list table` shows the other options. What was inferred is logged, and kept in
    `columns`. `items` is a table of the arms, with their names in its first column.

    A frame's columns keep their types and values. Its index is left out.
    """

    def __init__(
        self,
        source: Any,
        label: object = None,
        *,
        rewards: Iterable[object] | None = None,
        disjoint: bool = True,
        costs: Iterable[object] | None = None,
        **options: Any,
    ) -> None:
        options |= {"label": label, "rewards": _listed(rewards), "costs": _listed(costs)}
        self._frame: Any = None
        self._items: Any = None
        if is_frame(options.get("items")):
            self._items = as_items(options.pop("items"), options)
        if is_frame(source):
            options = with_places(source, options)
            self._frame = as_arrow(source, as_text=options.get("types", ()))
        elif is_files(source):
            options["path"] = source
            if not isinstance(source, list | tuple) and not re.search(
                r"^-$|[*?[]", os.fspath(source)
            ):
                os.stat(source)  # for Python's own FileNotFoundError
        else:
            raise TypeError(f"source must be files or a data frame, not {type(source).__name__}")
        super().__init__("table", disjoint=disjoint, **options)

    def _create(self, options: Pointer, observer: Pointer) -> Pointer:
        rows = None if self._frame is None else Table(self._frame, "frame")
        items = None if self._items is None else Table(self._items, "the items")
        arguments = struct_of(rows), struct_of(items), options, observer
        return create("pullarm_dataset", lib.pullarm_dataset_from_table, *arguments)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Format 1 kept a frame as the text of a CSV file."""
        with tempfile.TemporaryDirectory() as folder:
            if contents := state.get("_contents"):
                state["_options"]["path"] = path = Path(folder, "frame.csv")
                path.write_bytes(contents)
            super().__setstate__({"_frame": None, "_items": None} | state)

    def _embedded(self, encoder: object, device: object) -> TableDataset:
        """The same table, with its free text embedded by this model."""
        state = self.__getstate__()
        other = TableDataset.__new__(TableDataset)
        other.__setstate__(
            state | {"_options": self._options | {"encoder": encoder, "device": device}}
        )
        return other

    @property
    def columns(self) -> dict[str, str]:
        """Each feature column's type, such as number or category. Empty for labelled lines."""
        return {each["name"]: each["type"] for each in self._facts["encoding"]["columns"]}

    def record(self, idx: int) -> dict[str, str | None]:
        """The row's feature cells as text, which a saved `Policy` can choose on."""
        index = _position(idx, len(self), "idx")
        return dict(fetch_value(lib.pullarm_dataset_record, self._handle, index))


def _listed(columns: Iterable[object] | None) -> list[object] | None:
    if isinstance(columns, str):
        return [name.strip() for name in columns.split(",")]
    return None if columns is None else list(columns)
