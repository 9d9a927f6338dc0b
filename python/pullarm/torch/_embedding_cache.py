"""Embeddings kept between calls and between processes, by a hash of what was embedded."""

from __future__ import annotations

import logging
import os
import sqlite3
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from pathlib import Path

FORMAT = 1
_MAX_IN_MEMORY = 100_000


def default_folder() -> Path:
    """Beside the downloaded datasets."""
    shared = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("PULLARM_CACHE") or shared / "pullarm") / "embeddings"


class EmbeddingCache:
    """Bytes by key, in memory and, if there is a `path`, in an SQLite file.

    A file that cannot be used is reported once and then left alone.
    """

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._memory: dict[bytes, bytes] = {}

    def get(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        """The entries of those keys that are known."""
        found = {key: self._memory[key] for key in keys if key in self._memory}

        def select(file: sqlite3.Connection) -> None:
            for key in set(keys) - set(found):
                found.update(file.execute("SELECT key, data FROM entries WHERE key = ?", [key]))

        if len(found) < len(keys):
            self._transact(select)
            self._remember(found)
        return found

    def put(self, entries: Mapping[bytes, bytes]) -> None:
        insert = "INSERT OR IGNORE INTO entries VALUES (?, ?)"
        self._remember(entries)
        self._transact(lambda file: file.executemany(insert, entries.items()))

    def _remember(self, entries: Mapping[bytes, bytes]) -> None:
        if len(self._memory) > _MAX_IN_MEMORY:
            self._memory.clear()
        self._memory.update(entries)

    def _transact(self, work: Callable[[sqlite3.Connection], object]) -> None:
        """Connects each time, since a connection survives neither a fork nor a pickle."""
        if self._path is None:
            return
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self._path, timeout=60)) as file, file:
                _prepare(file)
                work(file)
        except (OSError, sqlite3.Error) as error:
            logging.getLogger("pullarm").warning(
                "embeddings are not cached in %s: %s", self._path, error
            )
            self._path = None


def _prepare(file: sqlite3.Connection) -> None:
    (found,) = file.execute("PRAGMA user_version").fetchone()
    if found > FORMAT:
        raise sqlite3.DatabaseError(f"it has format {found}, from a newer pullarm")
    if found == 0:
        file.execute("CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, data BLOB)")
        file.execute(f"PRAGMA user_version = {FORMAT}")
