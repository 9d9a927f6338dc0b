"""One version of a loop's policy at work: a choice, the hold-back, and the propensities of both."""

from __future__ import annotations

import math
from hashlib import blake2b
from random import SystemRandom
from typing import Any, NamedTuple

import numpy as np

from pullarm._arrays import Array, pointer, view
from pullarm._native import lib, new_struct
from pullarm.live._rows import Arms, Cells, Columns
from pullarm.live._settings import Settings
from pullarm.policy import Policy

MOST_SLOTS = 100  # as in a log
_DRAWS = 64  # behind chances without a closed form; any number gives exact propensities
_random = SystemRandom()


class Choice(NamedTuple):
    arms: list[int]
    propensities: list[float]
    candidates: list[int] | None
    held_back: bool
    agreement: float | None


class Server:
    """Takes the policy for its own."""

    def __init__(self, version: int, policy: Policy, settings: Settings) -> None:
        self.version, self.policy, self.settings = version, policy, settings
        self.arms, self.columns = Arms(policy), Columns(policy)
        policy.set_epsilon(settings.exploration(policy, self.arms))
        self._offer = np.zeros(len(self.arms.names), np.bool_)
        self._offer[self.arms.offer] = True
        self.costs = settings.arm_costs(self.arms)
        priced = self.costs is not None and settings.budget is not None and self.arms.offer
        self.span = float(np.ptp(np.asarray(self.costs)[self._offer])) if priced else 0.0

    def choose(
        self,
        cells: Cells,
        eligible: Any,
        k: int | None,
        baseline: Any,
        unit: str | None,
        log_price: float,
    ) -> Choice:
        """A propensity is the chance of the arm under the mixture of policy and baseline."""
        page, chances, offer = self._draw(cells, eligible, k, log_price)
        candidates = None if eligible is None else np.flatnonzero(offer).tolist()
        share = self.settings.holdback
        if not share:
            own = [float(chances[slot, arm]) for slot, arm in enumerate(page)]
            return Choice(page, own, candidates, False, None)

        fixed = self._baseline(baseline, offer)[: len(page)]
        rest = offer.copy()
        rest[fixed] = False
        others = np.flatnonzero(rest) if len(fixed) < len(page) else ()
        held_back = (_random.random() if unit is None else _place_of(unit)) < share
        if held_back:
            drawn = _random.sample(range(len(others)), len(page) - len(fixed))
            page = fixed + [int(others[place]) for place in drawn]
        propensities = []
        for slot, arm in enumerate(page):
            theirs = arm == fixed[slot] if slot < len(fixed) else rest[arm] / len(others)
            propensities.append(float(share * theirs + (1 - share) * chances[slot, arm]))
        agreement = float(chances[0, fixed[0]]) if fixed else None
        return Choice(page, propensities, candidates, held_back, agreement)

    def _draw(
        self, cells: Cells, eligible: Any, k: int | None, log_price: float
    ) -> tuple[list[int], Array, Array]:
        """The policy's page, every arm's chance in each slot, and the arms on offer."""
        policy, offer = self.policy, self._offer
        batch = policy._batch(self.columns.context(cells), None, False, None, eligible)
        if batch.count != 1:
            raise ValueError("eligible must be the arms of one decision")
        page = np.empty(policy._size(k, batch), np.uint32)
        if len(page) > MOST_SLOTS:
            raise ValueError(f"k is {len(page)}, but a page has at most {MOST_SLOTS} slots")
        chances = np.empty((len(page), batch.arms))
        price = math.exp(log_price) / self.span if self.span else 0
        penalties = price * self.costs if price and self.costs is not None else None
        out = new_struct(
            "pullarm_choices",
            arms=pointer(page),
            k=len(page),
            slot_probabilities=pointer(chances),
            draws=_DRAWS,
            penalties=pointer(penalties),
        )
        policy._apply(lib.pullarm_policy_choose, batch, out)
        if eligible is not None:
            offer = offer & view(batch.struct.eligible, np.bool_, batch.arms)
        return page.tolist(), chances, offer

    def _baseline(self, given: Any, offer: Array) -> list[int]:
        """Its first slots. The others are filled at random."""
        if given is None:
            if self.settings.baseline is None and self.settings.holdback == 1:
                raise ValueError("with holdback=1 the baseline decides everything, so give one")
            return [arm for arm in self.arms.ids(self.settings.baseline or []) if offer[arm]]
        page = self.arms.ids(given)
        for arm in page:
            if not offer[arm]:
                raise ValueError(f"the baseline's arm {self.arms.names[arm]!r} is not on offer")
        return page


def _place_of(unit: str) -> float:
    """In [0, 1), and the same on every machine."""
    return int.from_bytes(blake2b(unit.encode(), digest_size=6).digest(), "big") / 2**48
