"""A loop's SQLite file, and connections to it that never cross a fork.

Nothing but SQLite may open a file that is in use: closing any descriptor of it drops all of the
process's locks.
"""

from __future__ import annotations

import errno
import json
import os
import sqlite3
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from pullarm._forks import fork_safe_lock

FORMAT = 1
_APPLICATION = int.from_bytes(b"pulm", "big")
_PATIENCE = 30  # seconds, for other processes' writes

_SCHEMA = f"""
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {FORMAT};

CREATE TABLE loop (
    name TEXT,                  -- its first decision's token; its copies have it too
    is_copy INTEGER NOT NULL,
    settings TEXT NOT NULL,     -- JSON
    version INTEGER NOT NULL,   -- the newest
    required INTEGER NOT NULL,  -- no older one may serve
    closed INTEGER NOT NULL     -- decisions up to this number take no more rewards
);
CREATE TABLE pacing (log_price REAL NOT NULL, debt REAL NOT NULL);
CREATE TABLE learned (source TEXT PRIMARY KEY, up_to INTEGER NOT NULL, id TEXT);

CREATE TABLE versions (
    number INTEGER PRIMARY KEY,
    time REAL NOT NULL,
    reason TEXT NOT NULL,
    decisions INTEGER NOT NULL, -- that it learned from, since the one before
    change TEXT,                -- JSON: a method of the policy and its argument
    offer TEXT                  -- JSON: the arms on offer, if they differ from the one before
);
CREATE TABLE policies (version INTEGER PRIMARY KEY, saved BLOB NOT NULL);

CREATE TABLE decisions (
    number INTEGER PRIMARY KEY, -- without gaps
    token TEXT NOT NULL,        -- the random part of its id
    time REAL NOT NULL,
    deadline REAL NOT NULL,
    default_reward REAL NOT NULL,
    version INTEGER NOT NULL,
    holdback REAL NOT NULL,     -- the chance that the baseline would decide
    held_back INTEGER NOT NULL,
    agreement REAL,             -- the policy's chance of the baseline's first arm
    cost REAL,
    unit TEXT,
    slots INTEGER NOT NULL,
    record TEXT NOT NULL        -- JSON: the cells, the candidates or null, arms, propensities
);
CREATE TABLE rewards (
    decision INTEGER,
    slot INTEGER,
    reward REAL NOT NULL,
    time REAL NOT NULL,
    late INTEGER NOT NULL,
    disputed INTEGER NOT NULL DEFAULT 0, -- another value came afterwards
    PRIMARY KEY (decision, slot)
) WITHOUT ROWID;
CREATE TABLE unknown_ids (digest BLOB PRIMARY KEY, time REAL NOT NULL) WITHOUT ROWID;
"""

to_json = json.JSONEncoder(separators=(",", ":")).encode


class Database:
    """One connection, which opens on first use. Threads take turns on it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._durable = True
        self._connection: sqlite3.Connection | None = None
        self._lock = fork_safe_lock(self)

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
            self._connection = None

    __del__ = close

    def set_durable(self, durable: bool) -> None:
        """Whether a commit waits for the disk. Either way it outlasts the process."""
        if durable != self._durable:
            self._durable = durable
            self.close()

    def _connect(self) -> sqlite3.Connection:
        os.stat(self.path)  # for Python's own FileNotFoundError
        connection = sqlite3.connect(
            f"{self.path.as_uri()}?mode=rw",
            _PATIENCE,
            uri=True,
            isolation_level=None,
            check_same_thread=False,
        )
        try:
            self._check(connection)
            connection.execute(f"PRAGMA synchronous = {'FULL' if self._durable else 'NORMAL'}")
            connection.execute(f"PRAGMA journal_size_limit = {64 << 20}")
        except BaseException:
            connection.close()
            raise
        self._connection = connection
        return connection

    def _check(self, connection: sqlite3.Connection) -> None:
        if connection.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION:
            raise ValueError(f"{self.path} is not a loop's database")
        if (number := connection.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
            raise ValueError(
                f"{self.path} has format {number}, from a newer pullarm; this one reads up to "
                f"{FORMAT}"
            )

    def run(self, statement: str, *values: object) -> list[Any]:
        """The rows of one statement. Outside a transaction, it is committed."""
        with self._lock:
            try:
                return (self._connection or self._connect()).execute(statement, values).fetchall()
            except sqlite3.DatabaseError as error:
                raise _explain(error, self.path) from error

    def one(self, statement: str, *values: object) -> Sequence[Any]:
        row: Sequence[Any] = self.run(statement, *values)[0]
        return row

    def insert(self, statement: str, *values: object) -> int:
        """The number of the row that it adds."""
        with self._lock:
            try:
                cursor = (self._connection or self._connect()).execute(statement, values)
            except sqlite3.DatabaseError as error:
                raise _explain(error, self.path) from error
            return cursor.lastrowid or 0

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing, with every other writer kept waiting."""
        with self._lock:
            try:
                self.run("BEGIN IMMEDIATE")
                yield
                self.run("COMMIT")
            finally:
                if self._connection and self._connection.in_transaction:
                    self.run("ROLLBACK")


def _explain(error: sqlite3.DatabaseError, path: Path) -> Exception:
    if "not a database" in str(error):
        return ValueError(f"{path} is not a loop's database")
    if "locked" in str(error):
        return TimeoutError(f"{path}: another process has been writing for {_PATIENCE} seconds")
    return OSError(errno.ENOSPC if "is full" in str(error) else errno.EIO, str(error), str(path))


@contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """An empty file of mode 0600, which takes `path` once the block has filled it, if that is still
    free. Otherwise FileExistsError is raised."""
    if not path.parent.is_dir():
        raise FileNotFoundError(errno.ENOENT, "there is no such folder", str(path.parent))
    with tempfile.TemporaryDirectory(prefix=f".{path.name}.", dir=path.parent) as folder:
        draft = Path(folder, path.name)
        draft.touch(0o600)
        yield draft
        with draft.open("rb") as file:
            os.fsync(file.fileno())
        try:
            os.link(draft, path)
        except FileExistsError:
            raise FileExistsError(f"{path} exists; move it or choose another place") from None
    descriptor = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def create(path: Path) -> Iterator[Database]:
    """A database with empty tables, which appears at `path` once the block has filled them."""
    with draft_of(path) as draft:
        with closing(sqlite3.connect(draft)) as connection:
            connection.executescript(f"BEGIN; {_SCHEMA} COMMIT;")
        with closing(Database(draft)) as database:
            with database.transaction():
                yield database
            database.run("PRAGMA journal_mode = WAL")


def copy(database: Database, path: Path) -> None:
    with draft_of(path) as draft, closing(Database(draft)) as copied:
        database.run("VACUUM INTO ?", str(draft))
        copied.run("UPDATE loop SET is_copy = 1")
