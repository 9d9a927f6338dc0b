"""A table of your own."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pullarm._native import fetch_value, lib
from pullarm._records import is_frame
from pullarm.datasets.base import NativeDataset, _position


class TableDataset(NativeDataset):
    """Rows of a file or a pandas frame, with a column of labels or one of rewards for each arm.

        penguins = TableDataset("penguins.csv", label="Species", ignore=["Comments"])
        pullarm.run(penguins, ["lin_ts", "auto"])

    A file may be CSV with any separator or LIBSVM, compressed or not. A column is given by its
    name, or by its number from 1 where that is no name in a frame. `pullarm list table` shows the
    other options. What was inferred is logged, and kept in `columns`.

    A frame is read as the file that it would save, so both give the same features. Its index is
    left out, and its categorical columns stay categories.
    """

    def __init__(
        self,
        source: Any,
        label: object = None,
        *,
        rewards: Iterable[object] | None = None,
        disjoint: bool = True,
        **options: Any,
    ) -> None:
        if isinstance(rewards, str):
            rewards = [name.strip() for name in rewards.split(",")]
        options |= {"label": label, "rewards": None if rewards is None else list(rewards)}
        self._contents: bytes | None = None
        if is_frame(source):
            self._contents, options = _save_frame(source, options)
        elif isinstance(source, str | os.PathLike):
            options["path"] = source
            if source != "-":
                os.stat(source)  # for Python's own FileNotFoundError
        else:
            raise TypeError(f"source must be a path or a pandas frame, not {type(source).__name__}")
        super().__init__("table", disjoint=disjoint, **options)

    def _open(self) -> None:
        if self._contents is None:
            super()._open()
            return
        with tempfile.TemporaryDirectory() as folder:
            self._options["path"] = path = Path(folder, "frame.csv")
            path.write_bytes(self._contents)
            super()._open()

    @property
    def columns(self) -> dict[str, str]:
        """Each feature column's type: number, category, date or text. Empty for LIBSVM."""
        return {each["name"]: each["type"] for each in self._facts["encoding"]["columns"]}

    def record(self, idx: int) -> dict[str, str | None]:
        """The row's feature cells as they were written, which a saved `Policy` can choose on."""
        index = _position(idx, len(self), "idx")
        return dict(fetch_value(lib.pullarm_dataset_record, self._handle, index))


def _save_frame(frame: Any, options: dict[str, Any]) -> tuple[bytes, dict[str, Any]]:
    """The frame as CSV, and the options that read it back."""
    if frame.columns.nlevels > 1:
        raise ValueError("the frame's columns have several levels; give each a single name")
    names = list(frame.columns)

    def place(column: object) -> object:
        return names.index(column) + 1 if column in names else column

    options = {"name": "frame", "separator": ",", "header": True, "skip_lines": 0, **options}
    options["label"] = place(options["label"])
    for key in ("rewards", "ignore"):
        if isinstance(options.get(key), list | tuple):
            options[key] = [place(column) for column in options[key]]
    kept = {str(name): "category" for name, kind in frame.dtypes.items() if kind.name == "category"}
    options["types"] = kept | {str(name): kind for name, kind in options.get("types", {}).items()}
    # With CRLF endings the writer quotes cells that hold either character.
    return frame.to_csv(index=False, lineterminator="\r\n").encode(errors="replace"), options
