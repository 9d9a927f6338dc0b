"""Calling the C library: failures, ownership, text, values, callbacks and observers.

    with Observer() as observer:
        dataset = create("pullarm_dataset", lib.pullarm_dataset_open,
                         encode(name, "name"), to_value(options), observer)
    facts = fetch_value(lib.pullarm_dataset_describe, dataset)

Every call releases the GIL, so a class whose handle changes guards it with a lock.
"""

from __future__ import annotations

import logging
import math
import os
import re
from collections.abc import Callable, Mapping
from functools import cache, partial
from numbers import Integral, Real
from typing import Any, NoReturn, TypeAlias

import _pullarm

ffi: Any = _pullarm.ffi
lib: Any = _pullarm.lib

Pointer: TypeAlias = Any
"""Anything that cffi made."""

Path: TypeAlias = "str | os.PathLike[str]"
Progress: TypeAlias = Callable[[str, int, int], object]
"""Is told the task, the work done and the total, which is 0 when unknown."""

_EXCEPTIONS: dict[int, type[BaseException]] = {
    lib.PULLARM_INVALID: ValueError,
    lib.PULLARM_NO_MEMORY: MemoryError,
    lib.PULLARM_IO: OSError,
    lib.PULLARM_CANCELLED: KeyboardInterrupt,
}
_CONSTANTS = {"true": "True", "false": "False", "null": "None"}
_MAX_DEPTH = 64

# Exceptions from callbacks, by the message that stands for them in C. The message is all that
# travels from the engine's threads back to the caller's.
_raised: dict[str, BaseException] = {}
_MAX_RAISED = 64


class Failure(RuntimeError):
    """A model has failed, as by diverging. In a run that is a result, and the other runs go on."""


def fail(status: int, **names: str) -> NoReturn:
    """Raises what a failed call's status and message stand for.

    `names` gives the Python argument behind a C field that a message may start with.
    """
    message = decode(lib.pullarm_last_error())
    for key in list(_raised):
        if key in message and (error := _raised.pop(key, None)) is not None:
            raise error
    field, colon, rest = message.partition(":")
    message = names.get(field, field) + colon + rest
    raise _EXCEPTIONS.get(status, Failure)(in_python(message))


def in_python(message: str) -> str:
    """Rewrites each `key=value` in one of the engine's messages as a keyword argument."""

    def word(match: re.Match[str]) -> str:
        text = match[0]
        plain = text.startswith('"') or re.fullmatch(r"-?[\d.]+|N", text)
        return _CONSTANTS.get(text, text if plain else f'"{text}"')

    def argument(match: re.Match[str]) -> str:
        return match[1] + re.sub(r'"[^"]*"|[^\s,:[\]{}][^,:[\]{}]*', word, match[2])

    return re.sub(r"`([\w.]+=)([^`]*)`", argument, message)


def check(status: int) -> None:
    if status:
        fail(status)


def encode(text: object, name: str) -> bytes:
    """A string or a path as C text. `name` is the argument's, for messages."""
    if isinstance(text, os.PathLike):
        text = os.fsdecode(text)
    if not isinstance(text, str):
        raise TypeError(f"{name} must be a string, not {type(text).__name__}")
    if "\0" in text:
        raise ValueError(f"{name} holds a NUL character")
    return text.encode("utf-8", "surrogateescape")


def decode(text: Pointer) -> str:
    raw: bytes = ffi.string(text)
    return raw.decode("utf-8", "surrogateescape")


def new_struct(ctype: str, **fields: object) -> Pointer:
    """A size-prefixed struct. It does not keep alive what its fields point to."""
    pointer_type, fields["size"] = _struct_type(ctype)
    return ffi.new(pointer_type, fields)


@cache
def _struct_type(ctype: str) -> tuple[object, int]:
    return ffi.typeof(f"{ctype} *"), ffi.sizeof(ctype)


def own(pointer: Pointer, destroy: Callable[[Pointer], None], keep: object = None) -> Pointer:
    """Destroys `pointer` once the result is unreachable, and keeps `keep` alive until then."""
    return ffi.gc(pointer, lambda pointer, _=keep: destroy(pointer))


def create(ctype: str, function: Callable[..., int], *arguments: object) -> Pointer:
    """Calls `function(*arguments, &handle)` and owns the handle, through `<ctype>_destroy`.

    The arguments live as long as the handle, and with them any callbacks among its options.
    """
    out = ffi.new(f"{ctype} **")
    check(function(*arguments, out))
    return own(out[0], getattr(lib, f"{ctype}_destroy"), arguments)


def fetch_value(function: Callable[..., int], *arguments: object) -> Any:
    """The value that `function(*arguments, &value)` makes, as Python objects."""
    return from_value(create("pullarm_value", function, *arguments))


def fetch_text(function: Callable[..., int], *arguments: object) -> str:
    """The text that `function(*arguments, &text)` hands over."""
    out = ffi.new("char **")
    check(function(*arguments, out))
    return decode(own(out[0], lib.pullarm_free))


def fetch_bytes(function: Callable[..., int], *arguments: object) -> bytes:
    """The bytes that `function(*arguments, &bytes, &length)` hands over."""
    out, length = ffi.new("char **"), ffi.new("size_t *")
    check(function(*arguments, out, length))
    return bytes(ffi.unpack(own(out[0], lib.pullarm_free), length[0]))


class Refusal(ValueError):
    """Raised in a callback, it becomes a failure of the engine's own, for bad input."""


def callback(signature: str, function: Callable[..., object], cancel: bool = False) -> Pointer:
    """`function` as a C function that returns a `pullarm_status`; keep the result alive.

    Its return value is ignored. If it raises, on any thread, the C call fails and `check` raises
    that same exception. With `cancel`, even a call that outlasts failures stops at once.
    """

    def call(*arguments: object) -> int:
        function(*arguments)
        return 0

    onerror = partial(_remember, cancel)
    return ffi.callback(signature, call, error=lib.PULLARM_FAILED, onerror=onerror)


def _remember(cancel: bool, _type: object, error: BaseException, traceback: Any) -> int:
    if isinstance(error, Refusal | Failure):
        kind = lib.PULLARM_FAILED if isinstance(error, Failure) else lib.PULLARM_INVALID
        return int(lib.pullarm_fail(kind, str(error).encode(errors="replace")))
    cancel = cancel or not isinstance(error, Exception)
    status: int = lib.PULLARM_CANCELLED if cancel else lib.PULLARM_FAILED
    text = f"{ascii(error)[:300]} in Python code"
    lib.pullarm_fail(status, text.encode())
    for stale in list(_raised)[:-_MAX_RAISED]:
        _raised.pop(stale, None)
    _raised[decode(lib.pullarm_last_error())] = error.with_traceback(traceback)
    return status


def to_value(data: object, name: str = "options") -> Pointer:
    """Python data as an owned `pullarm_value`.

    Takes None, bools, numbers, strings, paths, mappings, sequences, arrays and what `callback`
    makes, which then lives as long as the value.
    """
    holder = _parse(b"[]")
    callbacks: list[Pointer] = []
    _put(holder, ffi.NULL, data, name, callbacks, 0)
    return own(lib.pullarm_value_at(holder, 0), lambda _: None, (holder, callbacks))


def _parse(text: bytes) -> Pointer:
    return create("pullarm_value", lib.pullarm_value_parse, text)


def _spell(scalar: object, name: str) -> bytes:
    if scalar is None or isinstance(scalar, bool):
        return repr(scalar).encode()
    if isinstance(scalar, Integral):
        return b"%d" % int(scalar)
    if not isinstance(scalar, Real):
        raise TypeError(f"{name} cannot be of type {type(scalar).__name__}")
    if not math.isfinite(scalar):
        raise ValueError(f"{name} is {scalar}; it must be finite")
    return repr(float(scalar)).encode()


def _put(
    parent: Pointer, key: Pointer, data: Any, name: str, callbacks: list[Pointer], depth: int
) -> None:
    if depth > _MAX_DEPTH:
        raise ValueError(f"{name} nests more than {_MAX_DEPTH} deep")
    if isinstance(data, ffi.CData) and ffi.typeof(data).kind == "function":
        callbacks.append(data)
        function = ffi.cast("pullarm_function", data)
        check(lib.pullarm_value_set_callback(parent, key, function, ffi.NULL))
        return
    if hasattr(data, "tolist"):
        data = data.tolist()
    if isinstance(data, str | os.PathLike):
        check(lib.pullarm_value_set_string(parent, key, encode(data, name)))
    elif isinstance(data, Mapping):
        child = _parse(b"{}")
        for member, item in data.items():
            _put(child, encode(member, f"a key of {name}"), item, member, callbacks, depth + 1)
        check(lib.pullarm_value_set_value(parent, key, child))
    elif isinstance(data, list | tuple | range):
        child = _parse(b"[]")
        for item in data:
            _put(child, ffi.NULL, item, name, callbacks, depth + 1)
        check(lib.pullarm_value_set_value(parent, key, child))
    else:
        check(lib.pullarm_value_set(parent, key, _spell(data, name)))


def from_value(value: Pointer) -> Any:
    """A `pullarm_value` as dicts, lists and scalars. A callback becomes None."""
    kind = lib.pullarm_value_type(value)
    if kind == lib.PULLARM_REAL:
        return lib.pullarm_value_real(value)
    if kind == lib.PULLARM_INTEGER:
        return lib.pullarm_value_integer(value)
    if kind == lib.PULLARM_STRING:
        return decode(lib.pullarm_value_string(value))
    if kind == lib.PULLARM_BOOL:
        return bool(lib.pullarm_value_integer(value))
    items = [lib.pullarm_value_at(value, i) for i in range(lib.pullarm_value_count(value))]
    if kind == lib.PULLARM_MAP:
        return {decode(lib.pullarm_value_key(item)): from_value(item) for item in items}
    return [from_value(item) for item in items] if kind == lib.PULLARM_LIST else None


class Observer:
    """Follows the long calls in a `with` block, which is given a `pullarm_observer *`.

    Notices become warnings of the logger "pullarm". Each progress report lets Python run its
    signal handlers, so Ctrl-C, like any exception from `progress`, stops the call and is raised.
    """

    def __init__(self, progress: Progress | None = None) -> None:
        if progress is not None and not callable(progress):
            raise TypeError("progress must be a function of the task, the work done and the total")
        self._progress = progress
        self._error: BaseException | None = None
        self.notices: list[str] = []

    def __enter__(self) -> Pointer:
        self._functions = {
            "notice": ffi.callback("void(void *, char *)", self._notice, onerror=self._stop),
            "progress": ffi.callback(
                "_Bool(void *, char *, uint64_t, uint64_t)", self._report, onerror=self._stop
            ),
        }
        return new_struct("pullarm_observer", **self._functions)

    def __exit__(self, *_: object) -> None:
        error, self._error = self._error, None
        self._functions = {}
        if error is not None:
            raise error from error.__cause__  # hides the engine's "interrupted"

    def _notice(self, _user: Pointer, text: Pointer) -> None:
        self.notices.append(decode(text))
        logging.getLogger("pullarm").warning("%s", in_python(decode(text)))

    def _report(self, _user: Pointer, task: Pointer, done: int, total: int) -> bool:
        if self._progress and self._error is None:
            self._progress(decode(task), done, total)
        return self._error is None

    def _stop(self, _type: object, error: BaseException, traceback: Any) -> None:
        if self._error is None:
            self._error = error.with_traceback(traceback)
