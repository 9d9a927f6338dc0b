"""Closed decisions as a table, in the columns that `evaluate` finds by their names."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pullarm._arrays import Array, pointer
from pullarm._frames import require
from pullarm._native import check, lib
from pullarm._records import as_records
from pullarm.live import _decisions, _versions
from pullarm.live._database import Database, draft_of
from pullarm.live._decisions import Record
from pullarm.live._rows import Arm, Arms, Columns, cell_text, role_of
from pullarm.policy import Policy

_MICROSECONDS = {"date": 86_400e6, "duration": 1e6}  # in the engine's unit
_ITEM = re.compile(r"(?<!\w)[-+]?\.?\d[\d.]*(?:[eE][-+]?\d+)?")  # not the 32 of np.float32(0.2)


class Log:
    """The decisions after one number, up to another."""

    def __init__(self, database: Database, after: int, last: int, judged: bool) -> None:
        """If it is to be `judged`, a baseline's unvaried decisions are left out, unless there are
        no others: they say nothing of any other arm."""
        self._arrow = require("pyarrow", "pandas", "a loop's log")
        self._database, self._bounds = database, (after, last)
        _, self._policy, _ = _versions.newest(database)
        self._columns, self._arms = Columns(self._policy), Arms(self._policy)
        self._paged, self._has_units, explored, oldest, newest = database.one(
            """SELECT max(slots) > 1, count(unit), sum(holdback < 1 OR agreement IS NULL),
                min(version), max(version) FROM decisions WHERE number > ? AND number <= ?""",
            *self._bounds,
        )
        self._explored_only = judged and explored
        offers = _versions.offers(database)
        self._versions, self._offers = list(offers), list(offers.values())
        used = self._offers[self._period(oldest or 1) : self._period(newest or 1) + 1]
        self._arm_count = len({arm for offer in used for arm in offer})
        self._joinable = not any(re.search(r"\||^[\s[]|\s$", str(arm)) for arm in self._arms.names)
        clash = any(role_of(name) not in ("", "unit") for name in self._columns.types)
        self._prefix = "logged_" if clash else ""
        self._listed = False
        self._schema = self._batch([]).schema

    def _period(self, version: int) -> int:
        return bisect_right(self._versions, version) - 1

    def _batches(self) -> Iterator[Any]:
        for records in _decisions.read(self._database, *self._bounds):
            if self._explored_only:
                records = [each for each in records if each.holdback < 1 or each.agreement is None]
            yield self._batch(records)

    def frame(self) -> Any:
        require("pandas", "pandas", "a loop's log")
        frame = self._arrow.Table.from_batches(self._batches(), self._schema).to_pandas()
        return frame.astype({f"{self._prefix}policy_version": "Int64"})

    def export(self, path: Path) -> None:
        if path.suffix != ".parquet":
            raise ValueError(f"{path} must end in .parquet")
        parquet = require("pyarrow.parquet", "pandas", "a loop's log")
        with draft_of(path) as draft, parquet.ParquetWriter(draft, self._schema) as writer:
            for batch in self._batches():
                writer.write_batch(batch)

    def _batch(self, records: list[Record]) -> Any:
        arrow, prefix = self._arrow, self._prefix
        times = np.array([each.time for each in records]) * 1e6
        by_decision = {
            f"{prefix}decision_id": arrow.array([each.id for each in records], arrow.string()),
            f"{prefix}decision_time": arrow.array(
                times.astype(np.int64), arrow.timestamp("us", "UTC")
            ),
            f"{prefix}policy_version": arrow.array(
                [None if each.held_back else each.version for each in records], arrow.int64()
            ),
        }
        if self._has_units:
            by_decision["decision_unit"] = arrow.array(
                [each.unit for each in records], arrow.string()
            )
        for place, name in enumerate(self._columns.types):
            by_decision[name] = self._feature(name, [each.cells[place] for each in records])
        by_decision[f"{prefix}eligible_arms"] = self._eligible(records)

        sizes = np.array([len(each.arms) for each in records], np.intp)
        places = np.arange(len(records)).repeat(sizes)
        table = {name: column.take(places) for name, column in by_decision.items()}
        if self._paged:
            table[f"{prefix}position"] = arrow.array(
                [slot + 1 for size in sizes for slot in range(size)], arrow.int64()
            )
        for name, member, kind in [
            ("action", "arms", arrow.string() if self._arms.named else arrow.int64()),
            ("reward", "rewards", arrow.float64()),
            ("propensity", "propensities", arrow.float64()),
        ]:
            values = [value for each in records for value in getattr(each, member)]
            table[prefix + name] = arrow.array(values, kind)
        return arrow.RecordBatch.from_pydict(table)

    def _eligible(self, records: list[Record]) -> Any:
        """Empty where all of the log's arms were, but for the first time, which names them."""
        arrow = self._arrow
        lists: dict[object, tuple[int, Sequence[Arm]]] = {}
        codes: list[int | None] = []
        for record in records:
            period = self._period(record.version)
            arms = record.candidates or self._offers[period]
            if len(arms) == self._arm_count and self._listed:
                codes.append(None)
                continue
            self._listed |= len(arms) == self._arm_count
            key = tuple(arms) if record.candidates else period
            codes.append(lists.setdefault(key, (len(lists), arms))[0])
        names = [list(map(str, arms)) for _, arms in lists.values()]
        indices = arrow.array(codes, arrow.int32())
        if not self._joinable:
            return arrow.array(names, arrow.list_(arrow.string())).take(indices)
        joined = arrow.array(["|".join(arms) for arms in names], arrow.string())
        return arrow.DictionaryArray.from_arrays(indices, joined)

    def _feature(self, name: str, cells: list[Any]) -> Any:
        """Typed as the policy read it, however the service spelt it."""
        arrow, kind = self._arrow, self._columns.types[name]
        if not self._columns.raw:
            return arrow.array(cells, arrow.float32())
        if kind == "embedding" and not self._columns.facts[name].get("model"):
            return arrow.array(map(_items, cells), arrow.list_(arrow.float32()), size=len(cells))
        if kind not in ("number", "boolean", *_MICROSECONDS):
            return arrow.array([cell_text(cell) for cell in cells], arrow.string())
        numbers = _measure(self._policy, name, cells)
        absent = np.isnan(numbers)
        if kind in _MICROSECONDS:
            ticks = np.rint(np.nan_to_num(numbers) * _MICROSECONDS[kind]).astype(np.int64)
            unit = arrow.timestamp("us") if kind == "date" else arrow.duration("us")
            return arrow.array(ticks, unit, mask=absent)
        return arrow.array(numbers != 0 if kind == "boolean" else numbers, mask=absent)


def _items(cell: str | None) -> list[float] | None:
    return [float(x) for x in _ITEM.findall(cell or "")] or None


def _measure(policy: Policy, name: str, cells: list[Any]) -> Array:
    numbers = np.empty(len(cells))
    with as_records([name], [[cell] for cell in cells]) as records:
        check(policy._call(lib.pullarm_policy_measure, records, pointer(numbers)))
    return numbers
