"""The decisions that a loop has stored, and the rewards that are joined to them.

A decision is settled once every slot has its reward, or its window has passed. It is closed once it
and all before it are settled. So a quick reward never overtakes the silence of its neighbours, and
what is learned or logged does not lean towards it.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Mapping
from hashlib import blake2b
from typing import NamedTuple

from pullarm.live._database import Database
from pullarm.live._rows import Arm, Cells

CHUNK = 2000
_ID = re.compile(r"([1-9][0-9]{0,17})-([0-9a-f]{16})")


class Record(NamedTuple):
    number: int
    id: str
    time: float
    version: int
    holdback: float
    held_back: bool
    agreement: float | None
    cost: float | None
    unit: str | None
    cells: Cells
    candidates: list[Arm] | None
    arms: list[Arm]
    propensities: list[float]
    rewards: list[float]  # the default where none came in time
    heard: int  # slots whose reward did


def add(database: Database, *values: object) -> str:
    """`values` are the table's further columns. Returns the id, which finds the decision without an
    index and cannot be guessed."""
    token = os.urandom(8).hex()
    number = database.insert(
        """INSERT INTO decisions VALUES (
            1 + coalesce((SELECT max(number) FROM decisions), (SELECT closed FROM loop)),
            ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
        token,
        *values,
    )
    return f"{number}-{token}"


def id_of(database: Database, number: int) -> str | None:
    found = database.run("SELECT token FROM decisions WHERE number = ?", number)
    return f"{number}-{found[0][0]}" if found else None


def find(database: Database, id: str) -> tuple[int, list[Arm]] | None:
    """Its number and its arms."""
    if not (match := _ID.fullmatch(id)):
        return None
    statement = "SELECT number, record FROM decisions WHERE number = ? AND token = ?"
    for number, record in database.run(statement, int(match[1]), match[2]):
        return number, json.loads(record)[2]
    return None


def count_unknown(database: Database, id: str, time: float) -> None:
    digest = blake2b(id.encode(errors="backslashreplace"), digest_size=12).digest()
    database.run("INSERT OR IGNORE INTO unknown_ids VALUES (?, ?)", digest, time)


def join(database: Database, number: int, rewards: Mapping[int, float], time: float) -> str:
    """`rewards` go by slot. The first for each stands."""
    with database.transaction():
        late = database.one(
            """SELECT ?1 <= closed OR ?2 > (SELECT deadline FROM decisions WHERE number = ?1)
                FROM loop""",
            *(number, time),
        )[0]
        rows = database.run("SELECT slot, reward, late FROM rewards WHERE decision = ?", number)
        known = {slot: (reward, was_late) for slot, reward, was_late in rows}
        outcomes = set()
        for slot, reward in rewards.items():
            if slot not in known:
                statement = "INSERT INTO rewards VALUES (?, ?, ?, ?, ?, 0)"
                database.run(statement, number, slot, reward, time, late)
                outcomes.add("late" if late else "stored")
            elif known[slot][0] != reward:
                statement = "UPDATE rewards SET disputed = 1 WHERE decision = ? AND slot = ?"
                database.run(statement, number, slot)
                outcomes.add("disputed")
            else:
                outcomes.add("late" if known[slot][1] else "repeated")
    return min(outcomes, key=["disputed", "late", "stored", "repeated"].index)


def close(database: Database, time: float, window: float) -> None:
    """Closes what it can. So that one decision cannot hold up the rest for ever, none waits longer
    than today's window, nor at all if it is ahead of both this clock and the newest decision."""
    before, name, settled = database.one(
        """SELECT closed, name, coalesce(
            (SELECT number - 1 FROM decisions WHERE number > closed
                AND min(deadline, time + ?2) >= ?1
                AND time - ?2 <= max(?1, (SELECT time FROM decisions ORDER BY number DESC LIMIT 1))
                AND slots > (SELECT count(*) FROM rewards WHERE decision = number) LIMIT 1),
            (SELECT max(number) FROM decisions), closed) FROM loop""",
        *(time, window),
    )
    if settled > before or not name:
        database.run(
            """UPDATE loop SET closed = max(closed, ?),
                name = coalesce(name, (SELECT token FROM decisions WHERE number = 1))""",
            settled,
        )


def newest(database: Database) -> int:
    """The number of the last decision that was made."""
    return int(
        database.one("SELECT coalesce(max(number), (SELECT closed FROM loop)) FROM decisions")[0]
    )


def last_before(database: Database, time: float) -> int:
    """The number before that of the first decision made at or after `time`."""
    high = newest(database)
    low = database.one("SELECT coalesce(min(number) - 1, ?) FROM decisions", high)[0]
    while low < high:
        middle = (low + high + 1) // 2
        later = database.run("SELECT 1 FROM decisions WHERE number = ? AND time >= ?", middle, time)
        low, high = (low, middle - 1) if later else (middle, high)
    return int(low)


def read(database: Database, after: int, last: int) -> Iterator[list[Record]]:
    """Closed decisions, in chunks of about one size, each by a query of its own so that no reader
    holds up the others."""
    first = database.one("SELECT min(number) FROM decisions WHERE number > ?", after)[0]
    count = 0 if first is None else last - first + 1
    chunks = -(-count // CHUNK)
    for chunk in range(chunks):
        bounds = first + count * chunk // chunks, first + count * (chunk + 1) // chunks - 1
        if records := _read(database, *bounds):
            yield records


def _read(database: Database, first: int, last: int) -> list[Record]:
    # Rewards come first, so that a decision which is pruned meanwhile is lost whole.
    statement = (
        "SELECT decision, slot, reward FROM rewards WHERE decision BETWEEN ? AND ? AND NOT late"
    )
    heard = {
        (number, slot): reward for number, slot, reward in database.run(statement, first, last)
    }
    rows = database.run(
        """SELECT number, token, default_reward, record,
            time, version, holdback, held_back, agreement, cost, unit
            FROM decisions WHERE number BETWEEN ? AND ?""",
        *(first, last),
    )
    records = []
    for number, token, default, record, *facts in rows:
        parts = json.loads(record)
        slots = [(number, slot) for slot in range(len(parts[2]))]
        rewards = [heard.get(slot, default) for slot in slots]
        count = sum(slot in heard for slot in slots)
        records.append(Record._make([number, f"{number}-{token}", *facts, *parts, rewards, count]))
    return records


def delete(database: Database, last: int, time: float) -> int:
    """Up to that decision, in steps that leave the workers their turns, and with them the unknown
    ids from before `time`. Returns how many went."""
    first = database.one("SELECT min(number) FROM decisions")[0] or last + 1
    for start in range(first, last + 1, CHUNK):
        with database.transaction():
            end = min(start + CHUNK - 1, last)
            database.run("DELETE FROM rewards WHERE decision <= ?", end)
            database.run("DELETE FROM decisions WHERE number <= ?", end)
    database.run("DELETE FROM unknown_ids WHERE time < ?", time)
    return int(max(last - first + 1, 0))
