"""One version of a loop's policy at work: a choice, the hold-back, and the propensities of both."""

from __future__ import annotations

import math
from hashlib import blake2b
from random import SystemRandom
from typing import Any, NamedTuple

import numpy as np

from pullarm._arrays import Array, as_count, pointer
from pullarm._batch import as_flags
from pullarm._contexts import Contexts
from pullarm._eligible import as_mask
from pullarm._native import check, encode, fail, ffi, lib, new_struct
from pullarm.live._pacing import Pacer, sways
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
    swayed: bool  # by the price on cost


class Server:
    """Takes the policy for its own."""

    def __init__(self, version: int, policy: Policy, settings: Settings) -> None:
        self.version, self.policy, self.settings = version, policy, settings
        self.arms, self.columns = Arms(policy), Columns(policy)
        policy.set_epsilon(settings.exploration(policy, self.arms))
        self._offer = np.zeros(len(self.arms.names), np.bool_)
        self._offer[self.arms.offer] = True
        self.costs = settings.arm_costs(self.arms)
        self.pacer = None
        if (
            self.costs is not None
            and settings.budget is not None
            and len({*self.costs[self._offer]}) > 1
        ):
            self.pacer = Pacer(self.costs, self._offer, settings.budget)

        # Made once, since making them takes longer than a small model's choice.
        self._names = [ffi.new("char[]", encode(name, "a column")) for name in self.columns.types]
        self._texts, self._numbers = (
            ffi.new(kind, len(self._names)) for kind in ("char *[]", "double[]")
        )
        self._header, self._encoded = (
            ffi.new("char *[]", self._names),
            ffi.new("pullarm_contexts **"),
        )
        self._records = new_struct(
            "pullarm_records",
            count=1,
            columns=len(self._names),
            names=self._header,
            cells=self._texts,
            numbers=self._numbers,
        )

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
        offer = self._offer if eligible is None else self._allowed(eligible)
        size = self.policy._k if k is None else as_count(k, "k")
        page, chances, swayed = self._draw(cells, offer, size, log_price)
        candidates = None if eligible is None else np.flatnonzero(offer).tolist()
        share = self.settings.holdback
        if not share:
            own = [float(chances[slot, arm]) for slot, arm in enumerate(page)]
            return Choice(page, own, candidates, False, None, swayed)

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
        return Choice(page, propensities, candidates, held_back, agreement, swayed)

    def _allowed(self, eligible: Any) -> Array:
        if self.arms.named:
            eligible = as_mask(eligible, self.policy._ids_by_name(), self.policy._arm_id)
        allowed = as_flags(eligible)
        if allowed.shape != self._offer.shape:
            raise ValueError(
                f"eligible has shape {allowed.shape}; it must be the names of one decision's arms, "
                f"or True or False for each of the {len(self._offer)}"
            )
        return allowed & self._offer

    def _draw(
        self, cells: Cells, offer: Array, k: int, log_price: float
    ) -> tuple[list[int], Array, bool]:
        """The policy's page, every arm's chance in each slot, and whether the price swayed it."""
        if k > min(len(offer), MOST_SLOTS):
            raise ValueError(
                f"k is {k}, but there are only {len(offer)} arms, and {MOST_SLOTS} slots"
            )
        policy, page, chances = self.policy, ffi.new("uint32_t[]", k), np.empty((k, len(offer)))
        penalties = self.pacer.penalties(log_price) if self.pacer else None
        scores = np.empty(len(offer)) if self.pacer else None
        out = new_struct(
            "pullarm_choices",
            arms=page,
            k=k,
            slot_probabilities=pointer(chances),
            draws=_DRAWS,
            penalties=pointer(penalties),
            scores=pointer(scores),
        )
        with policy._lock:
            contexts = self._encode(cells)
            contexts.struct.eligible = contexts.keep(offer.view(np.uint8))
            if status := policy._call(lib.pullarm_policy_choose, contexts.struct, out):
                fail(status, shared="row")
        if scores is None or penalties is None:
            return list(page), chances, False
        return list(page), chances, sways(penalties[offer], scores[offer], k)

    def _encode(self, cells: Cells) -> Contexts:
        """A raw row's features stay in the policy, and are good until it next encodes."""
        if not self.columns.raw:
            return self.policy._batch(self.columns.context(cells), None, False, None, None)
        texts = [
            ffi.new("char[]", encode(c, "a cell")) if isinstance(c, str) else ffi.NULL
            for c in cells
        ]
        self._texts[0 : len(cells)] = texts
        self._numbers[0 : len(cells)] = [c if isinstance(c, float) else math.nan for c in cells]
        check(self.policy._call(lib.pullarm_policy_encode, self._records, self._encoded))
        contexts = Contexts(1, len(self._offer))
        contexts.struct.shared = self._encoded[0].shared
        return contexts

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
