"""A spreadsheet as a typed table. Cells keep the types that the sheet gives them."""

from __future__ import annotations

import logging
import math
import re
from collections.abc import Callable
from typing import Any

from pullarm._frames import require

_TOTAL = re.compile(r"(grand )?totals?:?|sum|summe|gesamt|totale|totaal", re.IGNORECASE)
_STATISTIC = re.compile(r"average|avg|mean|median|count|min|max", re.IGNORECASE)
_NUMBER = re.compile(r"-?[\d.]+")
_NO_VALUE = {"", "-", "--", "?", "na", "n/a", "nan", "null", "none", "unknown", "missing"}


def read_workbook(path: str, options: dict[str, Any], tell: Callable[[str], None]) -> Any:
    """The sheet's table, without titles above it, empty rows and columns, or a closing total."""
    pyarrow = require("pyarrow", "tables", path)
    book = require("fastexcel", "tables", path).read_excel(path)
    logging.getLogger("fastexcel.types.dtype").setLevel(logging.ERROR)  # it warns of empty columns
    sheet = _choose_sheet(book, options["sheet"])

    def load(kind: str | None, first: int = 0, count: int | None = None) -> list[Any]:
        settings = {
            "header_row": None,
            "skip_rows": first,
            "n_rows": count,
            "schema_sample_rows": None,
        }
        return list(book.load_sheet(sheet, dtypes=kind, eager=True, **settings).columns)

    rows = list(zip(*(column.to_pylist() for column in load("string")), strict=True))
    top, headed = _find_top(rows, options)
    first, end = top + headed, max(i for i, row in enumerate(rows) if _filled(row)) + 1
    if top > next(i for i, row in enumerate(rows) if _filled(row)):
        tell(f"{path}: the table starts at row {top + 1}, and what is above is left out")
    closing = _without_remarks(rows, first, end)
    if _is_total(rows[first:closing]):
        tell(f"{path}, row {closing} is left out as a row of totals, as is anything below it")
        end = closing - 1
    if first >= end:
        raise ValueError("it has no rows below its header")

    names = [((headed and rows[top][i]) or "").strip() for i in range(len(rows[top]))]
    loaded = [load(kind, first, end - first) for kind in (None, "float")]
    said = {*options["types"], *_listed(options["ignore"]), options.get("label")}
    columns = [
        (name, _typed(pyarrow, name or f"column {place + 1}", own, numbers, first, name in said))
        for place, (name, own, numbers) in enumerate(zip(names, *loaded, strict=True))
        if name or own.null_count < len(own)
    ]
    table = pyarrow.table([column for _, column in columns], [name for name, _ in columns])
    return table.filter([_filled(row) > 0 for row in rows[first:end]])


def _listed(option: str | list[Any]) -> list[Any]:
    return [name.strip() for name in option.split(",")] if isinstance(option, str) else option


def _choose_sheet(book: Any, wanted: str | int | None) -> str:
    names: list[str] = book.sheet_names
    if wanted in names:
        return str(wanted)
    if isinstance(wanted, int) and 1 <= wanted <= len(names):
        return names[wanted - 1]
    used = [name for name in names if book.load_sheet(name, n_rows=1).width]
    if wanted is None and len(used) == 1:
        return used[0]
    listing = ", ".join(used)
    raise ValueError(
        f"choose one of its sheets with `sheet=NAME`: {listing}" if used else "it is empty"
    )


def _filled(row: tuple[str | None, ...]) -> int:
    return sum(bool(cell and cell.strip()) for cell in row)


def _find_top(rows: list[tuple[str | None, ...]], options: dict[str, Any]) -> tuple[int, bool]:
    """The first row that is about as full as any, and whether it is a header."""
    skipped = options["skip_lines"] or 0
    fullest = max(map(_filled, rows[skipped:]), default=0)
    if fullest == 0:
        raise ValueError("it is empty")
    least = (
        1
        if options["skip_lines"] is not None
        else max(fullest - 1, min(fullest, 2), fullest // 2 + 1)
    )
    top = next(i for i in range(skipped, len(rows)) if _filled(rows[i]) >= least)
    if options["header"] == "auto" and any(_NUMBER.fullmatch(cell or "") for cell in rows[top]):
        raise ValueError(
            f"row {top + 1} may name the columns or be a row of data; say which with "
            f"`header=true` or `header=false`, or if it is a title, `skip_lines={top + 1}`"
        )
    return top, bool(options["header"])


def _title(row: tuple[str | None, ...]) -> str:
    return next(filter(None, row), "").strip()


def _without_remarks(rows: list[tuple[str | None, ...]], first: int, end: int) -> int:
    """The end of the rows, less what may follow totals: single cells, and other statistics."""
    while end > first and not _TOTAL.fullmatch(title := _title(rows[end - 1])):
        if _filled(rows[end - 1]) > 1 and not _STATISTIC.fullmatch(title):
            break
        end -= 1
    return end


def _is_total(rows: list[tuple[str | None, ...]]) -> bool:
    """True if the last row says so, and has a gap where no other has, or a column's sum."""
    if len(rows) < 2 or not _TOTAL.fullmatch(_title(rows[-1])):
        return False
    for *above, last in zip(*filter(_filled, rows), strict=True):
        terms = [
            float(cell) for cell in above if _NUMBER.fullmatch(cell or "") and cell.count(".") < 2
        ]
        if last is None:
            if all(above):
                return True
        elif len(terms) > 1 and (
            not _NUMBER.fullmatch(last) or math.isclose(float(last), sum(terms), rel_tol=0.005)
        ):
            return True
    return False


def _typed(pyarrow: Any, name: str, own: Any, numbers: Any, first: int, said: bool) -> Any:
    """Excel has only floats, and text among them turns the whole column into text."""
    if (
        own.type == pyarrow.string()
        and len(own) - numbers.null_count > (len(own) - own.null_count) / 2
        and not said
    ):
        cells = zip(own.to_pylist(), numbers.to_pylist(), strict=True)
        for row, (text, number) in enumerate(cells, first + 1):
            if number is None and text and text.strip().lower() not in _NO_VALUE:
                raise ValueError(
                    f"row {row}: column {name!r} has {text!r} among numbers. Correct it, or say "
                    f'what the column is with `types={{"{name}": TYPE}}`'
                    + (
                        f". If that row is the header, pass `skip_lines={first}`"
                        * (row == first + 1)
                    )
                )
        if not any(text and re.match(r"0\d", text) for text in own.to_pylist()):
            own = numbers
    if own.type == pyarrow.float64():
        try:
            return own.cast(pyarrow.int64())
        except pyarrow.ArrowInvalid:
            return own
    return own
