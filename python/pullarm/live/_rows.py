"""A policy's rows and arms, in the form in which a loop stores them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np

from pullarm._arrays import as_array, as_count
from pullarm._frames import is_frame, spell
from pullarm._native import decode, ffi, lib
from pullarm._records import as_cell, is_row
from pullarm.policy import Policy

Arm: TypeAlias = "str | int"
"""A name, or where arms have none, a number."""

Cells: TypeAlias = "list[str | float | None]"


class Arms:
    def __init__(self, policy: Policy) -> None:
        facts = policy._describe()
        self._policy = policy
        self.named = "encoding" in facts
        self.names: Sequence[Arm] = policy.arm_names if self.named else range(facts["arms"])
        self.offer = sorted(set(range(facts["arms"])) - set(facts["retired"]))
        self._ids = {name: arm for arm, name in enumerate(self.names)}

    def offered(self) -> list[Arm]:
        return [self.names[arm] for arm in self.offer]

    def spell(self, arm: object) -> Arm:
        """As the policy does, if it has that arm."""
        try:
            return self.names[self.id(arm)]
        except ValueError:
            return spell(arm) if self.named else as_count(arm, "an arm", least=0)

    def id(self, arm: object) -> int:
        if self.named:
            known = isinstance(arm, str) and arm in self._ids
            return self._ids[str(arm)] if known else self._policy._arm_id(arm)
        if (number := as_count(arm, "an arm", least=0)) >= len(self.names):
            raise ValueError(f"this policy has no arm {arm}; it has 0 to {len(self.names) - 1}")
        return number

    def ids(self, page: Any) -> list[int]:
        """Of one arm, or of a list of different ones."""
        ids = [self.id(arm) for arm in ([page] if isinstance(page, str | Integral) else page)]
        if len(set(ids)) < len(ids):
            raise ValueError(f"{page!r} has an arm twice; a page has different arms")
        return ids


class Columns:
    """Only what the policy reads is stored, and it chooses from what is stored."""

    def __init__(self, policy: Policy) -> None:
        facts = policy._describe()
        encoding = facts.get("encoding")
        if encoding and (policy._sparse or encoding["numbered"]):
            raise ValueError(
                "a loop needs a policy whose rows have columns, and not sparse features"
            )
        if (facts["per_arm_width"] and "items" not in facts) or not facts["arms"]:
            raise ValueError(
                "a loop's policy must know its arms: give it arm_names, items or n_arms"
            )
        self.raw = encoding is not None
        self.fixed: bool = self.raw or facts["bound"]  # else the first row gives the width
        self._feature_names: list[str] = facts.get("feature_names", {}).get("shared", [])
        numbered = [f"x{i + 1}" for i in range(facts["shared_width"])]
        self.types = (
            policy.columns if self.raw else dict.fromkeys(self._feature_names or numbered, "number")
        )
        self.facts: dict[str, Any] = {
            each["name"]: each for each in (encoding or {}).get("columns", [])
        }

    def cells(self, row: Any) -> Cells:
        row = {} if row is None and self.raw else row
        if is_frame(row):
            raise TypeError("a loop takes one row at a time: a mapping, or a pandas row")
        if self.raw and not is_row(row):
            raise TypeError(f"the row must be a mapping of columns, not {type(row).__name__}")
        if self.raw or (self._feature_names and is_row(row)):
            for name in self.types:
                if name not in row:
                    row = _respelt(row, name)
            cells = [stored_cell(row[name]) for name in self.types]
            if self.raw:
                return cells
            row = cells
        numbers: Cells = [] if row is None else as_array(row, np.float32, "row", ndim=1).tolist()
        return numbers

    def context(self, cells: Cells) -> Any:
        if self.raw:
            return dict(zip(self.types, cells, strict=True))
        return np.array(cells, np.float32) if cells else None

    def contexts(self, rows: list[Cells]) -> Any:
        if self.raw:
            return [self.context(cells) for cells in rows]
        return np.array(rows, np.float32) if self.types else None


def _respelt(row: Any, name: str) -> dict[str, Any]:
    """The row, in which the one column that is `name` but for its spelling has that name."""
    members = dict(row.items())
    texts = [ffi.new("char[]", _c_text(key)) for key in members]
    place = lib.pullarm_find_column(texts, len(texts), _c_text(name))
    if place == len(members):
        raise ValueError(f"the row lacks the column {name!r}; give None where a value is unknown")
    return members | {name: list(members.values())[place]}


def _c_text(name: object) -> bytes:
    return spell(name).replace("\0", " ").encode()


def stored_cell(value: object) -> str | float | None:
    text, number = as_cell(value)
    if text is not None:
        return spell(text).replace("\0", " ")
    return None if math.isnan(number) else number


def cell_text(cell: str | float | None) -> str | None:
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else cell and spell(cell)


@lru_cache(1024)
def role_of(column: object) -> str:
    """What `evaluate` takes a column of this name for."""
    return decode(lib.pullarm_column_role(_c_text(column)))


def unit_of(row: Any, given: object) -> str | None:
    """Whom a decision is for: as given, or else by the row's `user_id` or the like."""
    if given is None and is_row(row):
        ids = (value for name, value in row.items() if _names_unit(name))
        given = next(ids, None)
    return cell_text(stored_cell(given)) or None


def _names_unit(column: object) -> bool:
    return role_of(column) == "unit" and str(column).lower().endswith("id")
