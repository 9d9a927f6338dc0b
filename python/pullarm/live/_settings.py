"""What a loop is told, apart from its policy. All of its processes share these."""

from __future__ import annotations

import math
import reprlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from pullarm._native import check, lib
from pullarm.live._rows import Arm, Arms
from pullarm.policy import Policy

USUAL_EPSILON = 0.1


@dataclass(frozen=True)
class Settings:
    window: float = 3600.0
    default_reward: float = 0.0
    epsilon: float | None = None
    holdback: float = 0.0
    baseline: list[Arm] | None = None
    costs: list[tuple[Arm, float]] | None = None  # pairs, as JSON's keys cannot be numbers
    budget: float | None = None
    durable: bool = True

    def changed(self, given: Mapping[str, Any], policy: Policy) -> Settings:
        """These, with what a user has given."""
        known = [field.name for field in fields(self)]
        for name in given.keys() - known:
            raise TypeError(f"a loop has no setting {name!r}; it has {', '.join(known)}")
        arms = Arms(policy)
        return replace(self, **{name: _read(name, given[name], arms) for name in given})

    def check(self, policy: Policy) -> None:
        """Refuses what cannot be done with this policy."""
        check_reward(policy, self.default_reward, "default_reward")
        arms = Arms(policy)
        arms.ids(self.baseline or [])
        if self.budget is not None and self.costs is None:
            raise ValueError("a budget needs costs, one for each arm")
        if self.budget is not None and policy.name == "random":
            raise ValueError("random gives arms no scores, so it cannot keep a budget")
        self.exploration(policy, arms)

    def arm_costs(self, arms: Arms) -> np.ndarray[Any, np.dtype[np.float64]] | None:
        """By id."""
        if self.costs is None:
            return None
        costs = dict(self.costs)
        for arm in arms.offer:
            if arms.names[arm] not in costs:
                raise ValueError(
                    f"costs has none for the arm {arms.names[arm]!r}; configure one before an arm "
                    "is added"
                )
        return np.array([costs.get(name, 0.0) for name in arms.names])

    def exploration(self, policy: Policy, arms: Arms) -> float:
        """Epsilon. Unless it is given, it takes at most a quarter of what a budget has to spare."""
        options, costs = policy.options, self.arm_costs(arms)
        wanted = max(options["epsilon"] or 0, USUAL_EPSILON)
        epsilon = wanted if self.epsilon is None else self.epsilon
        if costs is None or self.budget is None or not arms.offer:
            return epsilon
        offered, k = np.sort(costs[arms.offer]), options["k"]
        least, uniform = offered[:k].sum(), k * offered.mean()
        if self.budget < least:
            raise ValueError(f"budget is {self.budget:g}, but the cheapest choice costs {least:g}")
        affordable = (self.budget - least) / (uniform - least) if uniform > least else math.inf
        if self.epsilon is None:
            return float(min(epsilon, affordable / 4))
        if epsilon > affordable:
            raise ValueError(
                f"epsilon={epsilon:g} alone would overspend the budget, which pays for at most "
                f"{affordable:.3g}"
            )
        return epsilon

    def stored(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def restored(cls, stored: Mapping[str, Any]) -> Settings:
        costs = stored["costs"] and [tuple(pair) for pair in stored["costs"]]
        return cls(**{**stored, "costs": costs})

    def described(self) -> dict[str, Any]:
        return self.stored() | {"costs": self.costs and dict(self.costs)}


def _read(name: str, value: Any, arms: Arms) -> Any:
    if value is None and getattr(Settings, name) is None:
        return None
    if name == "baseline":
        if callable(value):
            raise TypeError("a rule cannot be stored; pass its choice as choose(row, baseline=arm)")
        return [arms.names[arm] for arm in arms.ids(value)]
    if name == "costs":
        if not hasattr(value, "items"):
            if np.ndim(value) != 1 or len(value) != len(arms.names):
                raise ValueError(f"costs must map each of the {len(arms.names)} arms to a number")
            value = dict(zip(arms.names, value, strict=True))
        return [
            (arms.spell(arm), _within(cost, f"the cost of {arm!r}", 0, 1e30))
            for arm, cost in value.items()
        ]
    if name == "durable":
        if not isinstance(value, bool):
            raise TypeError("durable must be True or False")
        return value
    if name == "window" and hasattr(value, "total_seconds"):
        value = value.total_seconds()
    most = 1 if name in ("epsilon", "holdback") else 1e30
    return _within(value, name, -most if name == "default_reward" else 0, most)


def _within(value: object, name: str, least: float, most: float) -> float:
    if not isinstance(value, Real | Decimal | np.bool_):
        raise TypeError(f"{name} must be a number, not {reprlib.repr(value)}")
    if not least <= float(value) <= most:
        raise ValueError(f"{name} is {value}; it must be in [{least:g}, {most:g}]")
    return float(value)


def check_reward(policy: Policy, reward: object, name: str = "reward") -> float:
    """One that could not be learned would stop every later update."""
    number = _within(reward, name, -1e30, 1e30)
    check(policy._call(lib.pullarm_policy_check_reward, number))
    return number
