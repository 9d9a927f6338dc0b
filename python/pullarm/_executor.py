"""Runs spread over a Dask client or any `concurrent.futures` executor.

Each task plays one part of the experiment and returns its results as bytes. Runs are keyed, so a
task that is lost with its worker can simply be played again elsewhere.
"""

from __future__ import annotations

import os
import pickle
import uuid
from collections.abc import Callable
from threading import Lock
from typing import Any

from pullarm._native import Observer, Pointer, Progress, create, fetch_bytes, ffi, lib

_PARTS_PER_WORKER = 4  # so that workers of unequal speed still finish together

# In a worker: the latest experiment, with its datasets loaded.
_opened: dict[str, Pointer] = {}
_opening = Lock()

Opener = Callable[[], Pointer]


def spread(executor: Any, opener: Opener, progress: Progress | None) -> Pointer:
    """The merged `pullarm_results` of the experiment that `opener` makes, once in each worker."""
    if not hasattr(executor, "submit"):
        raise TypeError(f"executor must have a submit method, as {type(executor).__name__} has not")
    packed: object = _pickled(opener)
    if hasattr(executor, "scheduler_info"):  # Dask then sends it to each worker only once
        packed = executor.submit(bytes, packed)
    token, parts = uuid.uuid4().hex, _PARTS_PER_WORKER * _workers(executor)
    futures = [executor.submit(_play, token, packed, part, parts) for part in range(parts)]
    finished: list[bytes] = []
    try:
        for future in futures:
            finished.append(future.result())
            if progress:
                progress("parts", len(finished), parts)
    finally:
        for future in futures[len(finished) :]:
            future.cancel()
    buffers = [ffi.from_buffer(part) for part in finished]
    lengths = [len(part) for part in finished]
    with Observer() as observer:
        return create(
            "pullarm_results", lib.pullarm_results_merge, buffers, lengths, parts, observer
        )


def _pickled(opener: Opener) -> bytes:
    try:
        import cloudpickle  # comes with Dask, and can send classes defined in a notebook
    except ImportError:
        return pickle.dumps(opener)
    return bytes(cloudpickle.dumps(opener))


def _workers(executor: Any) -> int:
    if hasattr(executor, "nthreads"):
        return sum(executor.nthreads().values()) or 16  # a cluster may still be scaling up
    return int(getattr(executor, "_max_workers", None) or os.cpu_count() or 1)


def _play(token: str, packed: bytes, part: int, parts: int) -> bytes:
    with _opening:
        if token not in _opened:
            _opened.clear()
            _opened[token] = pickle.loads(packed)()
        experiment = _opened[token]
    results = create(
        "pullarm_results", lib.pullarm_experiment_run, experiment, part, parts, ffi.NULL
    )
    return fetch_bytes(lib.pullarm_results_serialize, results)
