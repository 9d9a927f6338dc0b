"""The frame around what is pickled, by which a later version knows what it is reading.

A pickle names no private class, so those may change. The attributes that it does name are part of
the format: whoever renames one translates the old name on loading.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

FORMAT = 1


def frame(state: Mapping[str, Any]) -> dict[str, Any]:
    return {"format": FORMAT, **state}


def unframe(stored: Mapping[str, Any], what: str) -> dict[str, Any]:
    """The state that was framed. `what` names it in messages."""
    state = dict(stored)
    number = state.pop("format", None)
    if not isinstance(number, int):
        raise ValueError(f"{what} was not saved by pullarm")
    if number > FORMAT:
        raise ValueError(
            f"{what} has format {number}, from a newer pullarm; this one reads up to {FORMAT}"
        )
    return state
