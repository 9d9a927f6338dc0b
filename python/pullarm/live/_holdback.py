"""A confidence sequence for what the policy earns over the baseline."""

from __future__ import annotations

import math
from collections import defaultdict

import numpy as np

from pullarm._native import lib

CONFIDENCE = 0.95
FEWEST_UNITS = 30  # on each side


class Comparison:
    """Each decision is weighted by the chance of its side, so the share that is held back may
    change while rewards drift. A unit's decisions count as one draw."""

    def __init__(self) -> None:
        self._decisions = 0
        self._rewards = 0.0
        self._sides: list[int] = [0, 0]  # units, by the side on which they began
        self._units: dict[str, list[float]] = defaultdict(lambda: [0.0] * 5)
        self._singles: list[list[float]] = []
        self._sums, self._products = np.zeros(5), np.zeros((5, 5))  # of singles that were settled

    def add(self, unit: str | None, reward: float, share: float, held_back: bool) -> None:
        if not 0 < share < 1:
            return
        weight = -1 / share if held_back else 1 / (1 - share)
        usual = 1 / math.sqrt(share * (1 - share))  # the root of its mean square
        terms = [weight * reward, weight, 1.0, usual * reward, usual]
        self._decisions += 1
        self._rewards += reward
        self._sides[held_back] += unit is None or unit not in self._units
        if unit is None:
            self._singles.append(terms)
        else:
            self._units[unit] = [a + b for a, b in zip(self._units[unit], terms, strict=True)]

    def interval(self) -> tuple[float, float, float] | None:
        """The difference in a decision's reward so far, and its limits."""
        singles = np.reshape(self._singles, (-1, 5))
        self._sums += singles.sum(axis=0)
        self._products += singles.T @ singles
        self._singles = []
        if min(self._sides) < FEWEST_UNITS:
            return None
        units = np.reshape(list(self._units.values()), (-1, 5))
        sums, products = self._sums + units.sum(axis=0), self._products + units.T @ units
        mean = self._rewards / self._decisions
        difference = (sums[0] - mean * sums[1]) / self._decisions
        # A small side may lack the rare rewards, so the variance is at least that of equal sides.
        seen, pooled = np.array([[1, -mean, -difference, 0, 0], [0, 0, 0, 1, -mean]])
        variance = max(seen @ products @ seen, pooled @ products @ pooled)
        if not variance > 0:
            return None
        critical = lib.pullarm_sequence_critical(
            self._decisions, min(self._sides) - 1, 1 - CONFIDENCE
        )
        margin = critical * math.sqrt(variance) / self._decisions
        return float(difference), float(difference - margin), float(difference + margin)
