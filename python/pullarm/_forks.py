"""Locks that a fork waits for, so that the child finds whatever they guard whole, and them free."""

from __future__ import annotations

import logging  # noqa: F401 (its own lock is then taken after these, whose holders may log)
import os
from threading import RLock, local
from typing import Any
from weakref import WeakSet

_PATIENCE = 0.5  # seconds; after that, the holder may be waiting for one that the fork has

_registry = RLock()
_locks: WeakSet[RLock] = WeakSet()
_files: WeakSet[Any] = WeakSet()
_forking = local()


def fork_safe_lock(file: Any = None) -> RLock:
    """If it guards a `file`, that is closed before each fork."""
    with _registry:
        _locks.add(lock := RLock())
        if file is not None:
            _files.add(file)
    return lock


def _take_all() -> None:
    contended: RLock | None = _registry
    while contended:
        contended.acquire()
        _forking.held = [contended]
        contended = _take(_registry) or next(filter(None, map(_take, list(_locks))), None)
        if contended:
            _release_all()
    for file in list(_files):
        file.close()


def _take(lock: RLock) -> RLock | None:
    """Returns the lock if it could not be had."""
    if not lock.acquire(timeout=_PATIENCE):
        return lock
    _forking.held.append(lock)
    return None


def _release_all() -> None:
    while _forking.held:
        _forking.held.pop().release()


os.register_at_fork(before=_take_all, after_in_parent=_release_all, after_in_child=_release_all)
