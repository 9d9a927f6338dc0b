"""The arms that a choice may take, given by their names."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Set
from numbers import Integral
from typing import Any

import numpy as np

from pullarm._arrays import Array, as_array
from pullarm._frames import column_names, is_frame
from pullarm._records import is_row


def _is_collection(data: object) -> bool:
    return isinstance(data, Collection) and not isinstance(data, str | bytes) and np.iterable(data)


def _lists_names(data: Any, arms: int) -> bool:
    """Whole numbers are names too, as an item's id is, unless they are a 0 or 1 for each arm."""
    first = next(iter(data), None) if _is_collection(data) else None
    if isinstance(first, Integral) and not isinstance(first, bool):
        return len(data) != arms or max(data) > 1 or isinstance(data, Set)
    return isinstance(first, str)


def _is_keyed_by_name(marks: Any, labels: list[Any], arms: Mapping[str, int]) -> bool:
    """A pandas index of numbers holds names too, unless it is the default one."""
    if isinstance(marks, Mapping) or any(label in arms for label in labels):
        return True
    if not any(str(label) in arms for label in labels):
        return False
    default = marks.keys().name is None and labels == list(range(len(labels)))
    return not default and (is_frame(marks) or not _lists_names(marks, len(arms)))


def as_mask(eligible: Any, arms: Mapping[str, int], find: Callable[[object], int]) -> Any:
    """True for each arm that is named, or marked under its name. Anything else is left as it is.

    `find` gives the id of a name that is not spelt as in `arms`, or raises.
    """

    def ids(names: Any) -> list[int]:
        return [arms[text] if (text := str(name)) in arms else find(name) for name in names]

    def listed(names: Any) -> Array:
        mask = np.zeros(len(arms), np.bool_)
        mask[ids(names)] = True
        return mask

    if isinstance(eligible, str):  # as a log has them
        return listed([eligible] if eligible in arms else eligible.split("|"))
    if is_frame(eligible) or is_row(eligible):
        labels = column_names(eligible) if is_frame(eligible) else list(eligible.keys())
        if _is_keyed_by_name(eligible, labels, arms):
            marks = np.asarray([np.asarray(eligible[label]) for label in labels]).T
            mask = np.zeros((*marks.shape[:-1], len(arms)), np.bool_)
            mask[..., ids(labels)] = as_array(marks, np.bool_, "eligible")
            return mask
        if is_frame(eligible):
            return eligible
    if _lists_names(eligible, len(arms)):
        return listed(eligible)
    if _is_collection(eligible) and _lists_names(next(iter(eligible), None), len(arms)):
        return np.stack([listed(names) for names in eligible])
    return eligible
