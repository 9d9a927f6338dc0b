"""The versions of a loop's policy: publishing one, and picking up the newest."""

from __future__ import annotations

import json
import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from threading import Thread
from typing import Any

from pullarm._forks import fork_safe_lock
from pullarm.live import _pacing
from pullarm.live._database import Database, to_json
from pullarm.live._rows import Arms, Columns
from pullarm.live._serving import Server
from pullarm.live._settings import Settings
from pullarm.policy import Policy

KEPT_VERSIONS, KEPT_DAYS = 10, 30


@dataclass
class Draft:
    """The next version, which starts as a copy of the newest."""

    policy: Policy
    settings: Settings
    change: tuple[str, Any] | None = None  # to the arms, which a rollback makes again
    decisions: int = 0
    # By source: the number and id of the last decision that is not to be learned again.
    learned: dict[str, tuple[int, str | None]] = field(default_factory=dict)

    def check(self) -> None:
        """Refuses now what would fail in every worker."""
        Columns(self.policy)
        self.settings.check(self.policy)

    def replace(self, policy: Policy) -> None:
        """Decisions that are still to be learned must suit it. Retired arms stay so."""
        columns, old = Columns(policy), Columns(self.policy)
        if old.fixed and not columns.fixed:
            policy.probabilities(old.context([0.0] * len(old.types)))
            columns = Columns(policy)
        if old.fixed and (columns.raw, list(columns.types)) != (old.raw, list(old.types)):
            raise ValueError(
                f"the policy has the columns {list(columns.types)}, and the loop "
                f"{list(old.types)}; other columns need a new loop"
            )
        names = Arms(self.policy).names
        if absent := set(names) - set(Arms(policy).names):
            raise ValueError(f"the policy lacks the loop's arm {min(absent)!r}")
        for arm in self.policy.retired:
            policy.retire_arm(names[arm])
        self.policy = policy


def newest(database: Database) -> tuple[int, Policy, Settings]:
    version, saved, settings = database.one(
        "SELECT version, saved, settings FROM loop JOIN policies USING (version)"
    )
    return version, Policy._from_bytes(saved), Settings.restored(json.loads(settings))


def settings(database: Database) -> Settings:
    return Settings.restored(json.loads(database.one("SELECT settings FROM loop")[0]))


def older(database: Database, version: int) -> Policy:
    if found := database.run("SELECT saved FROM policies WHERE version = ?", version):
        return Policy._from_bytes(found[0][0])
    kept = ", ".join(str(number) for (number,) in database.run("SELECT version FROM policies"))
    raise ValueError(f"version is {version}; those that are kept are {kept}")


def changes_since(database: Database, version: int) -> list[tuple[str, Any]]:
    rows = database.run("SELECT change FROM versions WHERE number > ? AND change NOT NULL", version)
    return [json.loads(change) for (change,) in rows]


def offers(database: Database) -> Mapping[int, list[Any]]:
    """The arms on offer, under each version from which they differ."""
    rows = database.run("SELECT number, offer FROM versions WHERE offer NOT NULL")
    return {number: json.loads(offer) for number, offer in rows}


def revise(
    database: Database, reason: str, clock: Callable[[], float], edit: Callable[[Draft], object]
) -> tuple[int, Draft]:
    """Publishes what `edit` makes of the newest version, unless it returns False.

    No lock is held meanwhile. If another process publishes first, the work is done again on top of
    that. What was learned is noted in the same transaction, so nothing is learned twice.
    """
    while True:
        version, policy, settings = newest(database)
        before = _offer(policy)
        if edit(draft := Draft(policy, settings)) is False:
            return version, draft
        draft.check()
        saved, offer = draft.policy._to_bytes(), _offer(draft.policy)
        with database.transaction():
            if database.one("SELECT version FROM loop")[0] != version:
                continue
            store(database, version + 1, reason, clock(), draft, saved, offer != before and offer)
            if (draft.settings.costs, draft.settings.budget) != (settings.costs, settings.budget):
                _pacing.start(database)
        return version + 1, draft


def _offer(policy: Policy) -> str:
    return to_json(Arms(policy).offered())


def begin(database: Database, time: float, draft: Draft) -> None:
    database.run("INSERT INTO loop VALUES (NULL, 0, '', 0, 0, 0)")
    _pacing.start(database)
    store(database, 1, "created", time, draft, draft.policy._to_bytes(), _offer(draft.policy))


def store(
    database: Database,
    version: int,
    reason: str,
    time: float,
    draft: Draft,
    saved: bytes,
    offer: str | bool,
) -> None:
    change = draft.change and to_json(draft.change)
    database.run(
        "INSERT INTO versions VALUES (?, ?, ?, ?, ?, ?)",
        *(version, time, reason, draft.decisions, change, offer or None),
    )
    database.run("INSERT INTO policies VALUES (?, ?)", version, saved)
    database.run(
        "UPDATE loop SET version = ?1, required = iif(?2, required, ?1), settings = ?3",
        *(version, draft.decisions > 0, to_json(draft.settings.stored())),
    )
    for source, last in draft.learned.items():
        database.run("INSERT OR REPLACE INTO learned VALUES (?, ?, ?)", source, *last)
    database.run(
        f"""DELETE FROM policies WHERE version > 1 AND version <= ?1 - {KEPT_VERSIONS}
            AND version NOT IN (
                SELECT max(version) FROM policies JOIN versions ON version = number
                GROUP BY CAST(time / 86400 AS INTEGER) ORDER BY 1 DESC LIMIT {KEPT_DAYS})""",
        version,
    )


class Follower:
    """Has the version that serves in this process.

    One that has only learned more is loaded by a thread while the last goes on serving. Any other,
    such as a rollback, is waited for.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self._server: Server | None = None
        self._lock = fork_safe_lock()
        self._loader: Thread | None = None
        self._failed = 0

    def server(self, version: int, required: int) -> Server:
        server = self._server
        if server is None or server.version < required:
            return self.load(required)
        loading = self._loader and self._loader.is_alive()
        if max(server.version, self._failed) < version and not loading:
            self._loader = Thread(target=self._load_or_log, args=[version], daemon=True)
            self._loader.start()
        return server

    def load(self, version: int) -> Server:
        """That version or a newer one."""
        with self._lock:
            if self._server is None or self._server.version < version:
                self._server = Server(*newest(self._database))
            return self._server

    def catch_up(self, version: int) -> None:
        """For a process that has just published, and should serve that at once if it serves."""
        if self._server:
            self.load(version)

    def _load_or_log(self, version: int) -> None:
        try:
            self.load(version)
        except Exception:
            self._failed = version
            logging.getLogger("pullarm").exception("cannot load version %d of the loop", version)
