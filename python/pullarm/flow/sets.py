"""Environments that run in any order."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from pullarm._arrays import as_count, pointer
from pullarm._native import check, lib
from pullarm.flow._parts import Part
from pullarm.flow._set_parts import SetPart
from pullarm.flow._states import Action, State, clone, freeze
from pullarm.flow.base import GFlowNetEnv
from pullarm.flow.composite import CompositeBase, hook_is_running, own_stages, without_sets

Flex = TypeVar("Flex", bound="SetFlex")


class BaseSet(CompositeBase):
    """A state also has `_active` (or -1), `_toggle`, and for each slot `_dones`, `_envs_unique` and
    `_keys`. The action `(-1, i, 0, ...)` toggles element i; or, unless they alternate, kind i."""

    can_alternate_subenvs: bool

    @property
    def n_toggle_actions(self) -> int:
        return self.max_elements if self.can_alternate_subenvs else self.n_unique_envs

    def equal(self, state_x: State, state_y: State) -> bool:  # type: ignore[override]
        """Whatever the order of exchangeable twins."""
        if not all(isinstance(state, dict) and "_toggle" in state for state in (state_x, state_y)):
            return freeze(state_x) == freeze(state_y)
        with self._engine() as engine:
            rows = engine.pack_batch([state_x, state_y])
            check(lib.pullarm_flow_canonicalize(engine.handle, 2, pointer(rows)))
        return bool((rows[0] == rows[1]).all())

    def action_produces_permutation(self, action: Action, is_backward: bool = False) -> bool:
        toggles = action[0] == -1 and tuple(action) != self.eos
        return toggles and is_backward and not self.can_alternate_subenvs

    def states2proxy(self, states: Sequence[State]) -> Any:
        """Each state, with its elements' proxies in place of their substates."""
        proxies = list(map(self._checked, states))
        for state in proxies:
            for slot, element in enumerate(self._elements_of(state)):
                state[slot] = element.states2proxy([state[slot]])[0]
        return proxies

    def _elements_of(self, state: State) -> Sequence[GFlowNetEnv]:
        return self.subenvs

    def _get_substate(self, state: State = None, idx_subenv: int | None = None) -> State:
        state = self._get_state(state)
        return state[state["_keys"][state["_active"] if idx_subenv is None else idx_subenv]]

    def _get_toggle_flag(self, state: State = None) -> int:
        return int(self._get_state(state)["_toggle"])

    def _dones(self, state: State, done: bool) -> list[bool]:
        return list(map(bool, state["_dones"]))

    def _can_be_done(self, state: State) -> bool:
        return state["_active"] == -1 and all(state["_dones"])

    def _ends_unheard(self) -> bool:
        return False

    def _adopt(self, state: State) -> State:
        elements = enumerate(self._elements_of(state))
        return state | {slot: element._adopt(state[slot]) for slot, element in elements}


class SetFix(BaseSet):
    """Given elements, built in any order.

    `constraints=` takes a Stack's rules. An element that one restricts waits for those that it
    reads.
    """

    _type = "SetFix"

    def __init__(
        self, subenvs: Iterable[GFlowNetEnv], can_alternate_subenvs: bool = True, **kwargs: Any
    ) -> None:
        self.subenvs = own_stages(subenvs)
        rules = without_sets(kwargs.pop("constraints", None))
        super().__init__(
            {"can_alternate_subenvs": can_alternate_subenvs, "constraints": rules}, **kwargs
        )

    def _builtin_part(self, path: tuple[int, ...]) -> Part:
        stages = [stage._part((*path, i), True) for i, stage in enumerate(self.subenvs)]
        part = SetPart(self, path, stages, len(stages), flexible=False)
        part.spec["subenvs"] = [stage.spec for stage in stages]
        return part


class SetFlex(BaseSet):
    """Up to `max_elements` elements, each of one of the kinds in `envs_unique`.

    They are `subenvs`, or with `do_random_subenvs` new ones at each `reset`. Without the first, or
    with the second, a sampler chooses them, as it does the rest of the object.
    """

    _type = "SetFlex"
    _kinds: list[int] | None
    """Of the elements that it has now."""
    _chosen: list[int] | None
    """Of those that it was given."""

    def __init__(
        self,
        max_elements: int,
        envs_unique: Iterable[GFlowNetEnv] | None = None,
        subenvs: Iterable[GFlowNetEnv | int] | None = None,
        do_random_subenvs: bool = False,
        can_alternate_subenvs: bool = True,
        **kwargs: Any,
    ) -> None:
        if envs_unique is None and subenvs is None:
            raise ValueError("SetFlex: it needs envs_unique, or subenvs")
        self._slots = as_count(max_elements, "max_elements", 1)
        elements: Any = None if subenvs is None else list(subenvs)
        candidates = own_stages(elements if envs_unique is None else envs_unique)
        unique = {_identity(env): env for env in reversed(candidates)}
        self._templates = [unique[key] for key in dict.fromkeys(map(_identity, candidates))]
        self._copies: dict[tuple[int, int], GFlowNetEnv] = {}
        self.do_random_subenvs = do_random_subenvs
        if self.has_constraints or any(env._has_hooks() for env in self._templates):
            raise TypeError("SetFlex: hooks cannot run in one; declare its elements' constraints")
        self._kinds = self._chosen = None if elements is None else self._kinds_of(elements)
        super().__init__({"can_alternate_subenvs": can_alternate_subenvs}, **kwargs)
        self.source = self._fresh_state([])
        self.reset()

    @property
    def max_elements(self) -> int:
        return self._slots

    @property
    def envs_unique(self) -> list[GFlowNetEnv]:
        return self._templates

    @property
    def n_unique_envs(self) -> int:
        return len(self._templates)

    @property
    def n_subenvs(self) -> int:
        return len(self._kinds or [])

    @property
    def subenvs(self) -> Any:  # type: ignore[override]
        """None until it has elements."""
        return (
            None if self._kinds is None else self.get_env_instances_by_unique_indices(self._kinds)
        )

    def get_env_instances_by_unique_indices(
        self, unique_indices: Sequence[int]
    ) -> tuple[GFlowNetEnv, ...]:
        kinds = list(map(int, unique_indices))
        keys = [(kind, kinds[:slot].count(kind)) for slot, kind in enumerate(kinds)]
        self._copies |= {
            key: self._templates[key[0]].copy() for key in keys if key not in self._copies
        }
        return tuple(self._copies[key] for key in keys)

    def set_subenvs(self, subenvs: Iterable[GFlowNetEnv | int]) -> None:
        """Starts again from these elements, which may be given by their kinds."""
        if hook_is_running.get():
            raise TypeError("a hook cannot set a SetFlex's elements; have a sampler choose them")
        self._chosen = self._kinds_of(subenvs)
        self._place(self._fresh_state(self._chosen), False)

    def reset(self: Flex, env_id: int | str | None = None) -> Flex:
        GFlowNetEnv.reset(self, env_id)
        if self.do_random_subenvs:
            rng = np.random.default_rng(self._draw(None))
            count = rng.integers(1, self._slots + 1)
            self._kinds = rng.integers(len(self._templates), size=count).tolist()
        self._place(self._fresh_state(self._kinds or []), False)
        return self

    def step(self, action: Action, skip_mask_check: bool = False) -> tuple[State, Action, bool]:
        self._require_elements()
        return super().step(action, skip_mask_check)

    def step_random(self, backward: bool = False) -> tuple[State, Action, bool]:
        self._require_elements()
        return super().step_random(backward)

    def _require_elements(self) -> None:
        if self._kinds is None:
            raise ValueError(
                "SetFlex: it has no elements yet; call set_subenvs, or pass do_random_subenvs=True"
            )

    def _kinds_of(self, elements: Iterable[GFlowNetEnv | int]) -> list[int]:
        known: dict[Any, int] = {_identity(env): i for i, env in enumerate(self._templates)}
        known |= {kind: kind for kind in range(len(self._templates))}
        keys = [_identity(each) if isinstance(each, GFlowNetEnv) else each for each in elements]
        if not 1 <= len(keys) <= self._slots or not all(key in known for key in keys):
            raise ValueError(f"SetFlex: subenvs must be from 1 to {self._slots} of its envs_unique")
        return [known[key] for key in keys]

    def _heading_of(self, kinds: list[int]) -> dict[Any, State]:
        empty = [-1] * (self._slots - len(kinds))
        return {
            "_active": -1,
            "_toggle": 0,
            "_dones": [0] * len(kinds) + [1] * len(empty),
            "_envs_unique": kinds + empty,
            "_keys": [*range(len(kinds)), *empty] if kinds else list(range(self._slots)),
        }

    def _fresh_state(self, kinds: list[int]) -> State:
        elements = self.get_env_instances_by_unique_indices(kinds)
        return self._heading_of(kinds) | {
            slot: clone(element.reset().state) for slot, element in enumerate(elements)
        }

    def _elements_of(self, state: State) -> Sequence[GFlowNetEnv]:
        return [self._templates[kind] for kind in state["_envs_unique"] if kind >= 0]

    def _draws_elements(self) -> bool:
        return True

    def _composites(self, depth: int = 0) -> Iterator[tuple[CompositeBase, int]]:
        yield self, depth

    def _may_permute(self) -> bool:
        return True

    def _gather(self) -> None:
        """No hook writes into its elements."""

    def _place(self, state: State, done: bool, derive: bool = False) -> None:
        vars(self).update(state=state, done=done)
        self._kinds = [kind for kind in state["_envs_unique"] if kind >= 0] or self._kinds
        for slot, element in enumerate(self.subenvs if 0 in state else ()):
            element._place(clone(state[slot]), bool(state["_dones"][slot]), derive)

    def _builtin_part(self, path: tuple[int, ...]) -> Part:
        kinds = [env._part((*path, i), True) for i, env in enumerate(self._templates)]
        stages = [part for part in kinds for _ in range(self._slots)]
        part = SetPart(self, path, stages, self._slots, flexible=True)
        part.spec |= {
            "max_elements": self._slots,
            "envs_unique": [kind.spec for kind in kinds],
            "subenvs": None if self.do_random_subenvs else self._chosen,
        }
        return part


def _identity(env: GFlowNetEnv) -> Any:
    """Equal for elements of one kind. Unlike in a Stack, other options make another kind."""
    spec = env._part((), outside=True).spec
    return type(env), tuple(env.action_space), freeze(_without_functions(spec))


def _without_functions(spec: Any) -> Any:
    if isinstance(spec, dict):
        return {key: _without_functions(item) for key, item in spec.items() if not callable(item)}
    return list(map(_without_functions, spec)) if isinstance(spec, list) else spec
