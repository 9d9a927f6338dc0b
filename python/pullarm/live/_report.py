"""What a loop has done, by day: the figures that the engine draws."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, timedelta
from html import escape
from typing import Any

import numpy as np

from pullarm._native import check, decode, encode, lib, to_value
from pullarm._records import Encoder
from pullarm.live import _decisions, _versions
from pullarm.live._database import Database
from pullarm.live._decisions import Record
from pullarm.live._holdback import CONFIDENCE, FEWEST_UNITS, Comparison
from pullarm.live._rows import Arm, Arms, Columns, cell_text
from pullarm.policy import Policy

FORMAT = 1
_DAY = 86_400
_MOST_ARMS, _MOST_PERIODS, _MOST_UNSEEN = 10, 14, 20  # that are shown
_MOST_VALUES = 10_000  # of a column, that are counted


class Report:
    """Prints as a few sentences. `description` is its results.json, and `path` its page."""

    def __init__(self, description: dict[str, Any], path: str) -> None:
        self.description, self.path = description, path

    def __repr__(self) -> str:
        lines = [self.description["headline"], *self.description["summary"]]
        return "\n".join([*lines, f"The report is {self.path}"])

    def _repr_html_(self) -> str:
        return f"<pre>{escape(repr(self))}</pre>"


@dataclass
class _Day:
    decisions: list[int] = field(default_factory=lambda: [0, 0])  # the policy's, and held back
    rewards: list[float] = field(default_factory=lambda: [0.0, 0.0])
    costs: list[float] = field(default_factory=list)
    arms: Counter[Arm] = field(default_factory=Counter)
    interval: tuple[float, float, float] | None = None


class _Tally:
    def __init__(self, columns: Columns) -> None:
        self.days: dict[int, _Day] = defaultdict(_Day)
        self.comparison = Comparison()
        self.today: int | None = None
        self.slots = self.heard = self.compared = 0
        self.agreement = 0.0
        self.values: dict[int, Counter[Any]] = {
            place: Counter()
            for place, kind in enumerate(columns.types.values())
            if kind == "category"
        }

    def add(self, record: Record) -> None:
        today = int(record.time // _DAY)
        if self.today is None or today > self.today:  # workers' clocks may cross at midnight
            self.end_day()
            self.today = today
        day, reward = self.days[self.today], sum(record.rewards)
        day.decisions[record.held_back] += 1
        day.rewards[record.held_back] += reward
        day.costs += [] if record.cost is None else [record.cost]
        day.arms.update(record.arms)
        self.comparison.add(record.unit, reward, record.holdback, bool(record.held_back))
        self.slots += len(record.arms)
        self.heard += record.heard
        self.compared += record.agreement is not None
        self.agreement += record.agreement or 0
        for place, counts in self.values.items():
            if len(counts) < _MOST_VALUES or record.cells[place] in counts:
                counts[record.cells[place]] += 1

    def end_day(self) -> None:
        if self.today is not None:
            self.days[self.today].interval = self.comparison.interval()


def make(database: Database, after: int, last: int, folder: str) -> Report:
    version, policy, settings = _versions.newest(database)
    tally = _Tally(Columns(policy))
    for records in _decisions.read(database, after, last):
        for record in records:
            tally.add(record)
    tally.end_day()
    rewards, late = _rewards(database, after, last)
    days = list(_days(tally, late, settings.budget))
    total = sum((day.arms for day in tally.days.values()), Counter[Arm]())
    figures = {
        "format": FORMAT,
        "kind": "live",
        "version": decode(lib.pullarm_version()),
        "loop": database.path.name,
        "policy": policy.name,
        "policy_version": version,
        "decisions": sum(day["decisions"] for day in days),
        "open": database.one(
            "SELECT count(*) FROM decisions WHERE number > (SELECT closed FROM loop)"
        )[0],
        "defaulted": tally.slots - tally.heard,
        **rewards,
        "confidence": CONFIDENCE,
        **_verdict(tally),
        "agreement": _ratio(tally.agreement, tally.compared),
        "cost": _mean([cost for day in tally.days.values() for cost in day.costs]),
        "days": days,
        **_shares(tally, total),
        "unseen": _unseen(policy, tally),
        "settings": settings.stored() | {"epsilon": settings.exploration(policy, Arms(policy))},
    }
    figures |= {"headline": _headline(figures), "summary": list(_summary(figures, tally.slots))}
    check(lib.pullarm_live_report(to_value(figures), encode(folder, "out")))
    return Report(figures, os.path.join(folder, "report.html"))


def _ratio(total: float, count: float) -> float | None:
    return total / count if count else None


def _mean(numbers: list[float]) -> float | None:
    return _ratio(sum(numbers), len(numbers))


def _date(day: int) -> str:
    return (date(1970, 1, 1) + timedelta(day)).isoformat()


def _rewards(database: Database, after: int, last: int) -> tuple[dict[str, Any], Counter[int]]:
    """Counts of those that changed nothing, and of the late ones by their decisions' days."""
    rows = database.run(
        """SELECT decisions.time, rewards.time - decisions.time, late, disputed
            FROM rewards JOIN decisions ON number = decision
            WHERE decision > ? AND decision <= ? AND (late OR disputed)""",
        *(after, last),
    )
    delays = [delay for _, delay, late, _ in rows if late]
    unknown = database.one(
        """SELECT count(*) FROM unknown_ids
            WHERE time >= coalesce((SELECT time FROM decisions WHERE number = ?), -1e300)""",
        after,
    )[0]
    counts = {
        "late": len(delays),
        "late_delay": float(np.quantile(delays, 0.9)) if delays else None,
        "disputed": sum(row[3] for row in rows),
        "unknown": unknown,
    }
    return counts, Counter(int(time // _DAY) for time, _, late, _ in rows if late)


def _limits(interval: tuple[float, float, float] | None) -> dict[str, float | None]:
    keys = ["difference", "difference_low", "difference_high"]
    return dict(zip(keys, interval or [None] * 3, strict=True))


def _days(tally: _Tally, late: Counter[int], budget: float | None) -> Iterator[dict[str, Any]]:
    for number, day in tally.days.items():
        yield {
            "date": _date(number),
            "day": number - next(iter(tally.days)) + 1,
            "decisions": sum(day.decisions),
            "held_back": day.decisions[1],
            "reward": _ratio(day.rewards[0], day.decisions[0]),
            "held_back_reward": _ratio(day.rewards[1], day.decisions[1]),
            **_limits(day.interval),
            "cost": _mean(day.costs),
            "budget": budget,
            "late": late[number],
        }


def _verdict(tally: _Tally) -> dict[str, Any]:
    interval = tally.comparison.interval()
    _, low, high = interval or (0, 0, 0)
    verdict = "better" if low > 0 else "worse" if high < 0 else "cannot tell"
    return {"verdict": verdict, **_limits(interval)}


def _shares(tally: _Tally, total: Counter[Arm]) -> dict[str, Any]:
    """Of the commonest arms and then the others, in all and in a few runs of days."""
    shown = [arm for arm, _ in total.most_common(_MOST_ARMS - (len(total) > _MOST_ARMS))]
    labels = [str(arm) for arm in shown] + ["the others"] * (len(shown) < len(total))

    def shares(counts: Counter[Arm]) -> list[float]:
        own = [counts[arm] for arm in shown]
        return [
            count / counts.total() for count in [*own, counts.total() - sum(own)][: len(labels)]
        ]

    numbers = list(tally.days)
    size = max(-(-len(numbers) // _MOST_PERIODS), 1)
    runs = [numbers[start : start + size] for start in range(0, len(numbers), size)]
    return {
        "arms": [
            {"arm": a, "share": share} for a, share in zip(labels, shares(total), strict=True)
        ],
        "periods": [
            {
                "dates": " to ".join(dict.fromkeys([_date(run[0]), _date(run[-1])])),
                "shares": shares(sum((tally.days[number].arms for number in run), Counter[Arm]())),
            }
            for run in runs
        ],
    }


def _unseen(policy: Policy, tally: _Tally) -> list[dict[str, Any]]:
    """The commonest values that the engine finds among none of their column's categories."""
    columns, encoder, found = Columns(policy), Encoder(), []
    encoder.warned |= {*columns.types}
    blank = dict.fromkeys(columns.types)
    for place, counts in tally.values.items():
        name = list(columns.types)[place]
        for value in counts.keys() - columns.facts[name]["categories"]:
            before = encoder.unseen.get(name, 0)
            encoder.encode(blank | {name: value}, policy._call)
            if encoder.unseen.get(name, 0) > before:
                found.append((-counts[value], name, str(cell_text(value))[:200]))
    return [
        {"column": name, "value": value, "decisions": -count}
        for count, name, value in sorted(found)[:_MOST_UNSEEN]
    ]


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _headline(figures: dict[str, Any]) -> str:
    if figures["difference"] is None:
        return f"{figures['loop']}: {_count(figures['decisions'], 'closed decision')}"
    words = {"better": "earns more than", "worse": "earns less than"}
    return (
        f"The policy {words.get(figures['verdict'], 'cannot yet be told from')} the baseline: "
        "{difference:+.3g} a decision ({confidence:.0%}: {difference_low:+.3g} to "
        "{difference_high:+.3g})."
    ).format(**figures)


def _summary(figures: dict[str, Any], slots: int) -> Iterator[str]:
    days, settings = figures["days"], figures["settings"]
    yield (
        f"{figures['policy']} is at version {figures['policy_version']:,}. "
        f"It has {_count(figures['decisions'], 'closed decision')}, and {figures['open']:,} open."
        + (f" They run from {days[0]['date']} to {days[-1]['date']}, in UTC." if days else "")
    )
    if figures["difference"] is not None:
        yield "The interval is a confidence sequence: it holds however often you look."
    elif settings["holdback"] == 1:
        yield "The policy is in the shadow: it learns, and the baseline decides."
    elif settings["holdback"]:
        yield f"A comparison needs {FEWEST_UNITS} units on each side, and rewards that vary."
    else:
        yield "No traffic is held back, so there is no baseline to compare with."
    if figures["agreement"] is not None:
        yield f"The policy takes the baseline's first arm {figures['agreement']:.0%} of the time."
    if figures["cost"] is not None:
        budget = "" if settings["budget"] is None else f", and the budget is {settings['budget']:g}"
        yield f"A decision has cost {figures['cost']:.4g} on average{budget}."
    if slots and figures["defaulted"] == slots:
        yield "No reward has come in time, so every decision got the default."
    if figures["late"]:
        yield (
            f"{_count(figures['late'], 'reward')} came too late to count, against "
            f"{slots - figures['defaulted']:,} in time. Nine in ten of them came within "
            f"{figures['late_delay']:,.0f} seconds, and the window is {settings['window']:,.0f}."
        )
    if figures["unknown"]:
        yield f"Rewards came for {_count(figures['unknown'], 'unknown or pruned id')}."
    if figures["disputed"]:
        yield f"{_count(figures['disputed'], 'reward')} came again with another value, in vain."
    if unseen := figures["unseen"]:
        yield (
            f"The policy does not know some categories, such as {unseen[0]['value']!r} in "
            f"{unseen[0]['column']!r}, which {_count(unseen[0]['decisions'], 'decision')} had."
        )
