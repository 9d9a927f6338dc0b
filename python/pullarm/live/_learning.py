"""Teaches a loop's policy the closed decisions that it has not met, its own and other machines'."""

from __future__ import annotations

from typing import NamedTuple

from pullarm.live import _decisions, _versions
from pullarm.live._database import Database
from pullarm.live._decisions import Record
from pullarm.live._rows import Columns
from pullarm.live._versions import Draft
from pullarm.policy import Policy

_MOST = 200_000  # of a source's decisions in one version, so that an updater that dies loses little


class Source(NamedTuple):
    database: Database
    name: str | None  # None before its first decision
    closed: int


def learned(database: Database, source: Source) -> int:
    """The number of the last of its decisions that this loop has learned from."""
    for number, id in database.run("SELECT up_to, id FROM learned WHERE source = ?", source.name):
        if _decisions.id_of(source.database, number) not in (None, id):
            raise ValueError(
                f"{source.database.path} began as the same file as another machine's loop, so "
                "their decisions cannot be told apart; have each machine create its own"
            )
        return int(number)
    return 0


def learn(database: Database, sources: list[Source], draft: Draft) -> bool:
    """False if there was nothing new."""
    columns = Columns(draft.policy)
    for source in sources:
        after = learned(database, source)
        if not source.name or after >= source.closed or source.name in draft.learned:
            continue
        if source.database is not database:
            theirs = Columns(_versions.newest(source.database)[1])
            if list(theirs.types) != list(columns.types):
                raise ValueError(f"{source.database.path} has other columns than {database.path}")
        last = min(source.closed, after + _MOST)
        draft.learned[source.name] = last, _decisions.id_of(source.database, last)
        for records in _decisions.read(source.database, after, last):
            teach(draft.policy, columns, records)
            draft.decisions += len(records)
    return bool(draft.learned)


def teach(policy: Policy, columns: Columns, records: list[Record]) -> None:
    slots = [(record, slot) for record in records for slot in range(len(record.arms))]
    policy.learn(
        columns.contexts([record.cells for record, _ in slots]),
        [[record.arms[slot]] for record, slot in slots],
        [[record.rewards[slot]] for record, slot in slots],
        propensity=[[record.propensities[slot]] for record, slot in slots],
        time=[[record.time] for record, _ in slots],
        slot=[[slot] for _, slot in slots] if len(slots) > len(records) else None,
    )
