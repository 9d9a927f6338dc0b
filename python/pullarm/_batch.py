"""The arguments of a `Policy`'s call as one batch of contexts."""

from __future__ import annotations

import reprlib
from typing import Any

import numpy as np

from pullarm._arrays import Array, Tensor, as_array, like, to_numpy
from pullarm._contexts import Contexts, as_features
from pullarm._records import Encoded


class Batch(Contexts):
    """The contexts of one call, with the shapes of its arguments held against each other."""

    def __init__(
        self,
        context: Tensor,
        per_arm: Tensor,
        product: bool,
        arm_ids: Tensor,
        eligible: Tensor,
        known_arms: int,
        known_count: int | None,
    ) -> None:
        self.named = isinstance(context, Encoded)
        shared = context if context is None or self.named else _features(context, "context", 1)
        rows = None if per_arm is None else _features(per_arm, "per_arm", 2)
        ids = None if arm_ids is None else as_array(arm_ids, np.uint32, "arm_ids", ndim=1)
        allowed = None if eligible is None else as_flags(eligible)
        if allowed is not None and allowed.ndim not in (1, 2):
            raise ValueError(f"eligible has shape {allowed.shape}; it must be [K] or [n][K]")

        counts: dict[str, int] = {}
        arms: dict[str, int] = {} if ids is None else {"arm_ids": len(ids)}
        if shared is not None and shared.ndim == 2 and getattr(context, "ndim", 2) == 2:
            counts["context"] = shared.shape[0]
        if rows is not None:
            arms["per_arm"] = rows.shape[-2]
            if rows.ndim == 3:
                counts["per_arm"] = len(rows)
        if allowed is not None:
            arms["eligible"] = allowed.shape[-1]
            if allowed.ndim == 2:
                counts["eligible"] = len(allowed)
        if shared is None and rows is None and known_count is not None:
            counts["arm"] = known_count
        if not arms and not known_arms:
            raise ValueError("the number of arms is unknown; give the policy n_arms=, or eligible=")
        super().__init__(_agreed(counts, "contexts", 1), _agreed(arms, "arms", known_arms))
        self.single = not counts
        self._template = per_arm if context is None else context

        if shared is not None:
            self.fill(self.struct.shared, self._each(shared, "context" in counts, "context"))
        if rows is not None:
            self.fill(self.struct.per_arm, self._each(rows, rows.ndim == 3, "per_arm"))
        if allowed is not None:
            allowed = self._each(allowed, allowed.ndim == 2, "eligible")
            self.struct.eligible = self.keep(allowed.view(np.uint8))
        self.struct.arm_ids = self.keep(ids)
        self.struct.product = bool(product)

    def _each(self, part: Any, is_batch: bool, name: str) -> Any:
        """`part` with a copy for every context."""
        if is_batch or self.count == 1:
            return part
        if not isinstance(part, np.ndarray):
            raise ValueError(f"a sparse {name} serves one context, but there are {self.count}")
        return part[None].repeat(self.count, axis=0)

    def answer(self, results: Array) -> Tensor:
        """Results [count][...] in the shape and kind in which the contexts came."""
        if not self.single:
            return like(results, self._template)
        return like(results[0], self._template) if results.ndim > 1 else results.item()


def _features(data: Tensor, name: str, ndim: int) -> Any:
    features = as_features(data, name)
    if features.ndim not in (ndim, ndim + 1) or features.shape[-1] == 0:
        wanted = "[d] or [n][d]; a row for each arm goes in per_arm="
        raise ValueError(
            f"{name} has shape {features.shape}; it must be "
            + (wanted if ndim == 1 else "[K][d] or [n][K][d]")
        )
    return features


def as_flags(eligible: Tensor) -> Array:
    """Whole numbers that could as well list the arms allowed are refused, not guessed at."""
    given = to_numpy(eligible, "eligible")
    if (
        given.dtype.kind in "iu"
        and given.ndim
        and given.size
        and (np.diff(np.sort(given)) > 0).all()
    ):
        first = given.reshape(-1, given.shape[-1])[0].tolist()
        raise ValueError(
            f"eligible has {reprlib.repr(first)}, which may be a list of arms; "
            "give True or False for every arm"
        )
    return as_array(given, np.bool_, "eligible")


def _agreed(sizes: dict[str, int], unit: str, default: int) -> int:
    if len(set(sizes.values())) > 1:
        found = ", ".join(f"{name} has {size}" for name, size in sizes.items())
        raise ValueError(f"the arguments disagree on the number of {unit}: {found}")
    return next(iter(sizes.values()), default)
