"""What the engine offers, and the options of each."""

from __future__ import annotations

from functools import cache
from typing import Any

from pullarm._native import fetch_value, lib


def components(kind: str | None = None) -> list[dict[str, Any]]:
    """What `pullarm list` shows, or only one kind of it, such as "policy" or "dataset".

    Each is a dict of `kind`, `name`, `summary` and `options`.
    """
    return [each for each in fetch_value(lib.pullarm_components) if kind in (None, each["kind"])]


@cache
def options_of(name: str | None = None, kind: str | None = None) -> frozenset[str]:
    found = [each for each in components(kind) if name in (None, each["name"])]
    return frozenset(option["name"] for each in found for option in each["options"])
