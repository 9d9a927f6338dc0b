"""Decide, hear the reward later, and learn: in any number of processes, on one file."""

from __future__ import annotations

import logging
import math
import os
import pathlib
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from pullarm._arrays import as_count
from pullarm._frames import as_items, is_files, is_frame, require, spell
from pullarm._native import Path
from pullarm._records import is_row
from pullarm.live import _database, _decisions, _learning, _report, _versions
from pullarm.live._database import Database, to_json
from pullarm.live._log import Log
from pullarm.live._report import Report
from pullarm.live._rows import Arm, Arms, stored_cell, unit_of
from pullarm.live._serving import Server
from pullarm.live._settings import Settings, check_reward
from pullarm.live._versions import Draft
from pullarm.policy import Policy, _seconds

if TYPE_CHECKING:
    import pandas

__all__ = ["Decision", "Loop"]

_MOST_BYTES = 1 << 20  # of a decision's row and candidates


@dataclass(frozen=True)
class Decision:
    """For a page, `arm` and `propensity` are lists, first slot first."""

    id: str
    arm: Any
    propensity: Any
    version: int
    held_back: bool


class Loop:
    """A policy in a service.

        loop = Loop("shop.db", policy, window=3600)
        decision = loop.choose(row)
        loop.reward(decision.id, 1.0)
        loop.update()

    With a policy or its file, this creates the loop unless it exists; one that does keeps what it
    has learned. `settings` are those of `configure`. `clock` stands in for `time.time`.

    Threads may share a loop, and a fork or a pickle of it works on the same file.
    """

    def __init__(
        self,
        path: Path,
        policy: Policy | Path | None = None,
        *,
        clock: Callable[[], float] | None = None,
        **settings: Any,
    ) -> None:
        self.path = pathlib.Path(path).resolve()
        self.clock = clock
        self._front, self._back = (
            Database(self.path),
            Database(self.path),
        )  # for quick work, and slow
        self._follower = _versions.Follower(self._back)
        first = None if policy is None else _copy(policy)
        if first and not self.path.exists():
            draft = Draft(first, Settings().changed(settings, first))
            draft.check()
            with suppress(FileExistsError), _database.create(self.path) as database:
                _versions.begin(database, self._now(), draft)
        self._is_copy = self._back.one("SELECT is_copy FROM loop")[0]
        if first:
            self._check_origin(first)
        if settings:
            self.configure(**settings)
        self.close()  # for servers that fork without telling Python

    def _now(self) -> float:
        return self.clock() if self.clock else time.time()

    def _check_origin(self, policy: Policy) -> None:
        def outline(policy: Policy) -> object:
            return policy.name, policy.columns, policy.options | {"seed": None, "scale": None}

        first, newest = self.policy(1), self.policy()
        if outline(policy) not in (outline(first), outline(newest)):
            raise ValueError(
                f"{self.path} is the loop of another policy. Open it without one and publish this, "
                "or choose another file"
            )
        if policy.arm_names != first.arm_names and Arms(policy).offered() != Arms(newest).offered():
            logging.getLogger("pullarm").warning(
                "%s keeps its own arms, which are not this policy's; change them with add_items, "
                "add_named_arm and retire_arm",
                self.path,
            )

    def _server(self) -> tuple[Server, float]:
        """The version that is to serve, and the logarithm of the price on cost."""
        if self._is_copy:
            raise ValueError(f"{self.path} is a copy, which only has closed decisions to read")
        version, required, log_price = self._front.one(
            "SELECT version, required, log_price FROM loop, pacing"
        )
        server = self._follower.server(version, required)
        self._front.set_durable(server.settings.durable)
        return server, log_price

    def choose(
        self,
        row: Any = None,
        *,
        eligible: Any = None,
        k: int | None = None,
        unit: object = None,
        baseline: Any = None,
    ) -> Decision:
        """Makes a decision, and stores it before it returns.

        `row`, `eligible` and `k` are as in `Policy.choose`. `unit` is whom it is for, by default
        the row's `user_id` or the like. `baseline` is the arm or page that your own rule takes.
        """
        server, log_price = self._server()
        cells, unit = server.columns.cells(row), unit_of(row, unit)
        if not server.columns.fixed:
            context = server.columns.context(cells)
            self._revise("first row", lambda draft: draft.policy.probabilities(context))
            server, log_price = self._server()
        choice = server.choose(cells, eligible, k, baseline, unit, log_price)

        settings, names = server.settings, server.arms.names
        arms = [names[arm] for arm in choice.arms]
        candidates = [names[arm] for arm in choice.candidates or ()] or None
        record = to_json([cells, candidates, arms, choice.propensities])
        if len(record) + len(unit or "") > _MOST_BYTES:
            raise ValueError(f"the row and its candidates take over {_MOST_BYTES >> 20} MiB")
        cost = None if server.costs is None else float(server.costs[choice.arms].sum())
        now = self._now()
        values = (
            *(now, now + settings.window, settings.default_reward, server.version),
            *(settings.holdback, choice.held_back, choice.agreement, cost, unit, len(arms), record),
        )
        if server.pacer and settings.holdback < 1 and cost is not None:
            with self._front.transaction():
                id = _decisions.add(self._front, *values)
                server.pacer.spend(self._front, cost, len(arms), choice.swayed)
        else:
            id = _decisions.add(self._front, *values)
        slots: Any = 0 if k is None and len(arms) == 1 else slice(None)
        return Decision(
            id, arms[slots], choice.propensities[slots], server.version, choice.held_back
        )

    def reward(self, id: str, reward: Any, *, arm: Arm | None = None) -> str:
        """Joins a reward to its decision. For a page, give one for each slot, or name the `arm`.

        Returns "stored", or why it changed nothing: "repeated"; "disputed", where an earlier one
        differs and stands; "late"; or "unknown". The last three are counted in the report.
        """
        if not isinstance(id, str):
            raise TypeError(f"id must be the string of Decision.id, not {type(id).__name__}")
        server, _ = self._server()
        given = list(reward) if np.ndim(reward) else [reward]
        rewards = [check_reward(server.policy, each) for each in given]
        if not (found := _decisions.find(self._front, id)):
            _decisions.count_unknown(self._front, id, self._now())
            return "unknown"
        number, page = found
        if arm is not None and (arm := server.arms.spell(arm)) not in page:
            raise ValueError(f"the decision has no arm {arm!r}; it has {page}")
        slots = range(len(page)) if arm is None else [page.index(arm)]
        if len(rewards) != len(slots):
            raise ValueError(
                f"the decision has {len(page)} slots: give a reward for each, or one with its arm="
            )
        by_slot = dict(zip(slots, rewards, strict=True))
        return _decisions.join(self._front, number, by_slot, self._now())

    def update(self, copies: Iterable[Path] = ()) -> int:
        """Learns from the newly closed decisions, publishes a version, and returns their number.

        `copies` are files that `copy` has written on other machines, and are learned from too.
        """
        paths: Iterable[Any] = [copies] if is_files([copies]) else copies
        with ExitStack() as stack:
            loops = [self, *(stack.enter_context(Loop(path)) for path in paths)]
            sources = [loop._close() for loop in loops]
            learn, total = partial(_learning.learn, self._back, sources), 0
            while any(_learning.learned(self._back, each) < each.closed for each in sources):
                total += self._revise("update", learn).decisions
        return total

    def _close(self) -> _learning.Source:
        """Closes the decisions that are due. A copy hears no rewards, so its own never are."""
        if not self._is_copy:
            _decisions.close(self._back, self._now(), _versions.settings(self._back).window)
        return _learning.Source(self._back, *self._back.one("SELECT name, closed FROM loop"))

    def _revise(self, reason: str, edit: Callable[[Draft], object]) -> Draft:
        version, draft = _versions.revise(self._back, reason, self._now, edit)
        self._follower.catch_up(version)
        return draft

    def configure(self, **settings: Any) -> None:
        """Changes settings, for all processes and for the decisions from now on.

        - `window`: the seconds that a reward may take; `default_reward`: what it is otherwise
        - `epsilon`: the chance of a uniform choice; None is 0.1, or the policy's own if higher
        - `holdback`: the share that `baseline` decides: an arm, a page, or None for uniform
        - `costs`: each arm's; `budget`: the most that a decision may cost on average
        - `durable`: False does not wait for the disk, and a power cut loses the last moments
        """

        def edit(draft: Draft) -> bool:
            before, draft.settings = draft.settings, draft.settings.changed(settings, draft.policy)
            return draft.settings != before

        self._revise("settings", edit)

    @property
    def settings(self) -> dict[str, Any]:
        return _versions.settings(self._back).described()

    @property
    def version(self) -> int:
        """The newest."""
        return int(self._back.one("SELECT version FROM loop")[0])

    def versions(self) -> list[dict[str, Any]]:
        """Those that can be gone back to: `version`, `time`, `reason`, and new `decisions`."""
        rows = self._back.run(
            """SELECT version, time, reason, decisions
                FROM policies JOIN versions ON version = number"""
        )
        keys = ["version", "time", "reason", "decisions"]
        return [dict(zip(keys, row, strict=True)) for row in rows]

    def policy(self, version: int | None = None) -> Policy:
        """A copy of one version, by default the newest."""
        if version is None:
            return _versions.newest(self._back)[1]
        return _versions.older(self._back, as_count(version, "version"))

    def rollback(self, version: int) -> None:
        """Publishes an earlier version with today's arms. No decision so far is learned on top."""

        def edit(draft: Draft) -> None:
            policy = self.policy(version)
            for method, argument in _versions.changes_since(self._back, version):
                getattr(policy, method)(argument)
            draft.replace(policy)
            if name := self._close().name:
                last = _decisions.newest(self._back)
                draft.learned[name] = last, _decisions.id_of(self._back, last)

        self._revise(f"rollback to {version}", edit)

    def publish(self, policy: Policy | Path) -> None:
        """Makes another policy the newest version. It needs the same columns, and no fewer arms."""
        self._revise("published", lambda draft: draft.replace(_copy(policy)))

    def add_items(self, items: Any) -> None:
        """As `Policy.add_items`."""
        if is_frame(items):
            items = (
                require("pyarrow", "tables", "a table of items").table(as_items(items)).to_pylist()
            )
        rows = [items] if is_row(items) else items
        stored = [{str(name): stored_cell(value) for name, value in row.items()} for row in rows]
        self._change("add_items", stored)

    def add_named_arm(self, name: str) -> None:
        self._change("add_named_arm", spell(name))

    def retire_arm(self, arm: Arm) -> None:
        self._change("retire_arm", self._server()[0].arms.spell(arm))

    def restore_arm(self, arm: Arm) -> None:
        self._change("restore_arm", self._server()[0].arms.spell(arm))

    def _change(self, method: str, argument: object) -> None:
        def edit(draft: Draft) -> None:
            getattr(draft.policy, method)(argument)
            draft.change = method, argument

        self._revise(method, edit)

    def _span(self, since: Any, until: Any) -> tuple[int, int]:
        """Of closed decisions' numbers: after the first, up to the second."""
        after, last = 0, self._close().closed
        if since is not None:
            after = _decisions.last_before(self._back, self._moment(since, "since"))
        if until is not None:
            last = min(last, _decisions.last_before(self._back, self._moment(until, "until")))
        return after, last

    def _moment(self, when: Any, name: str) -> float:
        when = datetime.fromisoformat(when) if isinstance(when, str) else when
        if isinstance(when, timedelta):
            return self._now() - when.total_seconds()
        if not isinstance(when, date | int | float) or (
            isinstance(when, float) and math.isnan(when)
        ):
            raise TypeError(f"{name} must be a date, an age as a timedelta, or seconds since 1970")
        return float(_seconds(when))  # type: ignore[arg-type]

    def log(self, since: Any = None, until: Any = None) -> pandas.DataFrame:
        """The closed decisions, with a row for each slot, for `evaluate`.

        A time is a date, an age as a `timedelta`, or seconds since 1970.
        """
        frame: pandas.DataFrame = Log(self._back, *self._span(since, until), judged=True).frame()
        return frame

    def export(self, path: Path, since: Any = None, until: Any = None) -> None:
        """Writes the same, with any decisions in the shadow, to a new Parquet file."""
        Log(self._back, *self._span(since, until), judged=False).export(pathlib.Path(path))

    def prune(self, until: Any, *, export: Path | None = None, unlearned: bool = False) -> int:
        """Deletes the closed decisions before a time, and returns how many went.

        They are first written to `export`, if that is given. Any that have not been learned from
        stay, unless `unlearned` is true.
        """
        moment = self._moment(until, "until")
        _, last = self._span(None, moment)
        last = last if unlearned else min(last, _learning.learned(self._back, self._close()))
        if export is not None:
            Log(self._back, 0, last, judged=False).export(pathlib.Path(export))
        return _decisions.delete(self._back, last, moment)

    def copy(self, path: Path) -> None:
        """Writes a new file from which another machine can learn, with `update`."""
        self._close()
        _database.copy(self._back, pathlib.Path(path).absolute())

    def report(self, out: Path | None = None, since: Any = None, until: Any = None) -> Report:
        """Draws report.html, by default in a folder beside the loop's file."""
        folder = self.path.with_name(f"{self.path.stem}-report") if out is None else out
        return _report.make(self._back, *self._span(since, until), os.fspath(folder))

    def close(self) -> None:
        """Closes the file. Any later call opens it again."""
        self._front.close()
        self._back.close()

    def __enter__(self) -> Loop:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return Loop, (self.path,), {"clock": self.clock}

    def __repr__(self) -> str:
        return f"<Loop {self.path}: version {self.version}>"


def _copy(policy: Policy | Path) -> Policy:
    if isinstance(policy, Policy):
        return Policy._from_bytes(policy._to_bytes())
    if not is_files([policy]) or not os.path.exists(policy):
        raise TypeError(f"policy must be a Policy, or the file of one, and {policy!r} is neither")
    return Policy.load(policy)
