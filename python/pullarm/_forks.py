"""Locks that a fork waits for, so that the child finds whatever they guard whole, and them free."""

from __future__ import annotations

import logging  # noqa: F401 (its own lock is then taken after these, whose holders may log)
import os
from collections.abc import Callable
from threading import RLock, local
from weakref import WeakKeyDictionary, WeakMethod

_PATIENCE = 0.5  # seconds; after that, the holder may be waiting for one that the fork has

_registry = RLock()
_locks: WeakKeyDictionary[RLock, WeakMethod[Callable[[], None]] | None] = WeakKeyDictionary()
_forking = local()


def fork_safe_lock(before_fork: Callable[[], None] | None = None) -> RLock:
    """`before_fork` is a method, which is called with the lock held."""
    lock = RLock()
    with _registry:
        _locks[lock] = before_fork and WeakMethod(before_fork)
    return lock


def _take_all() -> None:
    contended: RLock | None = _registry
    while contended:
        contended.acquire()
        _forking.held = [contended]
        contended = _take(_registry) or next(filter(None, map(_take, list(_locks))), None)
        if contended:
            _release_all()
    for reference in list(_locks.values()):
        if method := reference and reference():
            method()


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
