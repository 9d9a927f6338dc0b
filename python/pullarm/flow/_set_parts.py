"""A Set's state as the engine's numbers, and back."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING, Any

from pullarm.flow._foreign import ForeignPart
from pullarm.flow._parts import CompositePart, Part
from pullarm.flow._states import State

if TYPE_CHECKING:
    from pullarm.flow.base import GFlowNetEnv


class SetPart(CompositePart):
    """`stages` has a part for each place in the engine's numbers. A SetFlex has `slots` places for
    each kind, which share one."""

    def __init__(
        self,
        env: GFlowNetEnv,
        path: tuple[int, ...],
        stages: list[Part],
        slots: int,
        flexible: bool,
    ) -> None:
        self._slots, self._flexible = slots, flexible
        self._heading = 2 + slots * (1 + flexible)
        super().__init__(env, path, self._heading + sum(stage.width for stage in stages), stages)
        twins = Counter(stage.spec["kind"] for stage in stages)
        for stage in [] if self.env.can_alternate_subenvs else stages:
            foreign = any(isinstance(leaf, ForeignPart) for leaf in stage.leaves())
            if foreign and (slots > 1 if flexible else twins[stage.spec["kind"]] > 1):
                raise TypeError(
                    f"{stage.name} has twins and is written in Python, so the engine cannot put "
                    "them in order; leave can_alternate_subenvs on"
                )

    def _places(self, kinds: list[int]) -> list[int]:
        """Of each element, among the stages."""
        if not self._flexible:
            return list(range(self._slots))
        return [
            kind * self._slots + kinds[:i].count(kind) for i, kind in enumerate(kinds) if kind >= 0
        ]

    def elements(self, state: State) -> list[Part]:
        return [self.stages[place] for place in self._places(state["_envs_unique"])]

    def pack(self, state: State, numbers: list[float]) -> None:
        try:
            kinds, dones = list(map(int, state["_envs_unique"])), list(map(float, state["_dones"]))
            heading = [float(state["_active"]), float(state["_toggle"]), *dones]
            heading += map(float, kinds) if self._flexible else []
            places, keys = self._places(kinds), state.get("_keys", range(self._slots))
            elements = {place: state[keys[slot]] for slot, place in enumerate(places)}
            if len(heading) != self._heading:
                raise ValueError
        except (AttributeError, IndexError, KeyError, TypeError, ValueError):
            raise ValueError(
                f"{self.name}: a state is a dict of '_active', '_toggle', the lists '_dones', "
                f"'_envs_unique' and '_keys' of {self._slots}, and the substates; "
                f"got {state!r:.200}"
            ) from None
        numbers += heading
        for place, stage in enumerate(self.stages):
            stage.pack(elements[place] if place in elements else stage.source(), numbers)

    def unpack(self, numbers: list[float], at: int = 0) -> State:
        active, toggle, *rest = map(int, numbers[at : at + self._heading])
        kinds = rest[self._slots :] if self._flexible else self.env.unique_indices
        places = self._places(kinds)
        state: dict[Any, State] = {
            "_active": active,
            "_toggle": toggle,
            "_dones": rest[: self._slots],
            "_envs_unique": list(kinds),
            "_keys": [
                slot if slot < len(places) or not places else -1 for slot in range(self._slots)
            ],
        }
        for slot, place in enumerate(places):
            start = at + self._heading + sum(stage.width for stage in self.stages[:place])
            state[slot] = self.stages[place].unpack(numbers, start)
        return state

    def source(self) -> State:
        if not self._flexible:
            return self.env.source | {i: stage.source() for i, stage in enumerate(self.stages)}
        kinds = self.spec["subenvs"] or []
        elements = {
            slot: self.stages[kind * self._slots].source() for slot, kind in enumerate(kinds)
        }
        return self.env._heading_of(kinds) | elements

    def finished_width(self, numbers: list[float], at: int = 0) -> int:
        return at + self.width

    def hold_still(self) -> None:
        if self._flexible:
            self.spec["subenvs"] = self.env._kinds or []
