"""Environments that run one after another."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from pullarm.flow._parts import Part, StackPart
from pullarm.flow._states import State
from pullarm.flow.base import GFlowNetEnv
from pullarm.flow.composite import CompositeBase, own_stages, without_sets


class Stack(CompositeBase):
    """Environments run one after another, as stages of one object.

    `constraints=` takes declared rules, as in a flow spec:
    `[{"when": {"stage": 0, "is": "cubic"}, "then": {"stage": 1, "ignored_dims": [...]}}]`.
    """

    _type = "Stack"

    def __init__(self, subenvs: Sequence[GFlowNetEnv], **kwargs: Any) -> None:
        self.subenvs = own_stages(subenvs)
        super().__init__({"constraints": without_sets(kwargs.pop("constraints", None))}, **kwargs)

    def states2proxy(self, states: Sequence[State]) -> Any:
        """For each state, a list of its stages' proxies."""
        self._validate(states)
        columns = [
            stage.states2proxy([state[index] for state in states])
            for index, stage in enumerate(self.subenvs)
        ]
        return [list(row) for row in zip(*columns, strict=True)]

    def _can_be_done(self, state: State) -> bool:
        last, stage = self.n_subenvs - 1, self.subenvs[-1]
        inner = not isinstance(stage, CompositeBase) or stage._can_be_done(state[last])
        return bool(state["_active"] == last) and inner

    def _dones(self, state: State, done: bool) -> list[bool]:
        return [index < state["_active"] or done for index in range(self.n_subenvs)]

    def _uniform_objects(self, count: int, rng: np.random.Generator) -> list[State]:
        if self._has_hooks() or self._options["constraints"]:
            return super()._uniform_objects(count, rng)
        columns = [stage._uniform_objects(count, rng) for stage in self.subenvs]
        last = {"_active": self.n_subenvs - 1}
        return [last | dict(enumerate(row)) for row in zip(*columns, strict=True)]

    def _builtin_part(self, path: tuple[int, ...]) -> Part:
        stages = [stage._part((*path, i), True) for i, stage in enumerate(self.subenvs)]
        return StackPart(self, path, stages)

    def _adopt(self, state: State) -> State:
        if not isinstance(state, dict) or len(state) != 1 + self.n_subenvs:
            raise ValueError(f"{type(self).__name__}: env_cond must have the same stages")
        return state | {i: stage._adopt(state[i]) for i, stage in enumerate(self.subenvs)}
