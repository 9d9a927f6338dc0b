"""From scores [n][K] to a choice [n][K] of 0 and 1. Ties go to the lowest arm."""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np

from pullarm._arrays import Array, Tensor, as_array, draw_seed, like, pointer
from pullarm._native import check, create, lib, to_value
from pullarm._overrides import Absent
from pullarm._stored import frame, unframe


class AbstractSelector(ABC):
    """The base for a selector of your own."""

    @abstractmethod
    def __call__(self, scores: Tensor) -> Tensor: ...

    def _select(self, scores: Array, template: object) -> tuple[Array, Array]:
        """The choice, and each row's chance of it given the scores; 1 unless a subclass knows.

        `template` is an array of the kind that the bandit's caller uses.
        """
        chosen = checked_choice(self(like(scores, template)), scores.shape, "the selector")
        return chosen, np.ones(len(scores))

    def get_state_dict(self) -> dict[str, Any]:
        """Its class's name and its attributes."""
        return {"type": type(self).__name__, **copy.deepcopy(self._attributes())}

    def _attributes(self) -> dict[str, Any]:
        return dict(vars(self))

    @staticmethod
    def from_state_dict(state: Mapping[str, Any]) -> AbstractSelector:
        """The selector that `get_state_dict` described. It goes on with the same draws."""
        kinds: list[Any] = [AbstractSelector]
        for kind in kinds:
            kinds += kind.__subclasses__()
        named = [kind for kind in kinds if kind.__name__ == state.get("type")]
        if not named:
            raise ValueError(f"there is no selector of the type {state.get('type')!r}")
        if issubclass(named[-1], _NativeSelector) and "_calls" not in state:
            raise ValueError("this state is not from one of pullarm's selectors")
        selector: AbstractSelector = object.__new__(named[-1])
        vars(selector).update(copy.deepcopy({k: v for k, v in state.items() if k != "type"}))
        return selector


def checked_choice(choice: Tensor, shape: tuple[int, ...], whose: str) -> Array:
    chosen = as_array(choice, np.bool_, f"{whose}'s choice")
    if chosen.shape != shape:
        raise ValueError(f"{whose}'s choice has shape {chosen.shape}, not {shape}")
    sizes = chosen.sum(axis=1)
    if not sizes.all() or (sizes != sizes[:1]).any():
        raise ValueError(f"{whose} must choose equally many arms in each row, and some")
    return chosen


class _NativeSelector(AbstractSelector):
    """With probability `epsilon` a uniform set of `k` arms, and otherwise the `k` best."""

    generator = Absent("its draws follow from the attribute seed")
    _made_for: object = None

    def __init__(self, k: int, epsilon: float, seed: int) -> None:
        self.k, self.epsilon, self.seed = k, epsilon, seed
        self._calls = 0
        self._refresh()

    def _refresh(self) -> None:
        """Follows the attributes, which a schedule may change between calls."""
        options = {"k": self.k, "epsilon": self.epsilon, "seed": self.seed}
        if options != self._made_for:
            self._handle = create(
                "pullarm_selector", lib.pullarm_selector_create, to_value(options)
            )
            self._made_for = options

    def __call__(self, scores: Tensor) -> Tensor:
        chosen, _ = self._draw(as_array(scores, np.float64, "scores", ndim=2))
        return like(chosen.astype(np.int64), scores)

    def _select(self, scores: Array, template: object) -> tuple[Array, Array]:
        if type(self).__call__ is not _NativeSelector.__call__:
            return super()._select(scores, template)
        return self._draw(as_array(scores, np.float64, "scores", ndim=2))

    def _draw(self, scores: Array) -> tuple[Array, Array]:
        self._refresh()
        count, arms = scores.shape
        chosen, chances = np.empty((count, arms), np.uint8), np.empty(count)
        check(
            lib.pullarm_selector_choose(
                self._handle,
                self._calls,
                pointer(scores),
                count,
                arms,
                pointer(chosen),
                pointer(chances),
            )
        )
        self._calls += 1
        return chosen, chances

    def _attributes(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if k not in ("_handle", "_made_for")}

    def __getstate__(self) -> dict[str, Any]:
        return frame(self._attributes())

    def __setstate__(self, stored: dict[str, Any]) -> None:
        vars(self).update(unframe(stored, "the pickled selector"), _made_for=None)


class ArgMaxSelector(_NativeSelector):
    """The best arm."""

    def __init__(self) -> None:
        super().__init__(1, 0, 0)


class TopKSelector(_NativeSelector):
    """The `k` best arms."""

    def __init__(self, k: int) -> None:
        super().__init__(k, 0, 0)


class EpsilonGreedySelector(_NativeSelector):
    """With probability `epsilon` any arm, and otherwise the best."""

    def __init__(self, epsilon: float = 0.1, seed: int | None = None) -> None:
        super().__init__(1, epsilon, draw_seed(seed))


class EpsilonGreedyTopKSelector(_NativeSelector):
    """With probability `epsilon` any `k` arms, and otherwise the `k` best."""

    def __init__(self, k: int, epsilon: float = 0.1, seed: int | None = None) -> None:
        super().__init__(k, epsilon, draw_seed(seed))


class RandomSelector(_NativeSelector):
    """Any `k` arms."""

    def __init__(self, k: int = 1, seed: int | None = None) -> None:
        super().__init__(k, 1, draw_seed(seed))
