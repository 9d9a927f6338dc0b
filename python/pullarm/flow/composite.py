"""Environments made of others."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from contextvars import ContextVar
from typing import Any, TypeVar

from pullarm._native import fetch_value, lib
from pullarm.flow._engine import Engine
from pullarm.flow._journal import Journal
from pullarm.flow._states import Action, State, clone, plain_action
from pullarm.flow.base import GFlowNetEnv, refuse_class
from pullarm.flow.builtin import BuiltinEnv

Env = TypeVar("Env", bound="CompositeBase")

hook_is_running = ContextVar("hook_is_running", default=False)


class CompositeBase(BuiltinEnv):
    """What a Stack and the Sets share. A state is a dict that has each substate under its index.

    To let a finished stage restrict later ones, override the two `_apply_constraints_` hooks. The
    restrictions must follow from the finished substates alone.
    """

    subenvs: tuple[Any, ...]
    unique_indices: list[int]
    _in_hook = False
    _enforced: State = None
    """The state that the hooks last ran for."""

    @property
    def n_subenvs(self) -> int:
        return len(self.subenvs)

    max_elements = n_subenvs

    @property
    def envs_unique(self) -> list[GFlowNetEnv]:
        """The first stage of each kind."""
        kinds = self.unique_indices
        return [self.subenvs[kinds.index(kind)] for kind in range(self.n_unique_envs)]

    @property
    def n_unique_envs(self) -> int:
        return max(self.unique_indices) + 1

    @property
    def has_constraints(self) -> bool:
        return self._check_has_constraints()

    def _check_has_constraints(self) -> bool:
        """Whether the hooks are to run. Unless a subclass says otherwise, they do if it has any."""
        return bool(self._overrides("_apply_constraints_forward", "_apply_constraints_backward"))

    def _apply_constraints_forward(self, action: Action | None = None, state: State = None) -> None:
        """Restricts later stages. Runs after a stage's EOS, and with no action for a new state."""

    def _apply_constraints_backward(
        self, action: Action | None = None, state: State = None
    ) -> None:
        """Lifts restrictions. Runs after an EOS is undone, and with no action at the source."""

    def _do_constraints_for_subenv(
        self, state: State, index: int, action: Action | None = None, is_backward: bool = False
    ) -> bool:
        """Whether the constraints that follow from a stage are now to be applied, or lifted."""
        eos = self._pad_action(self.subenvs[index].eos, self.unique_indices[index])
        if action is not None and plain_action(action) != eos:
            return False
        return self._get_subdone(index, state) != bool(is_backward)

    def _get_active_subenv(self, state: State = None) -> int:
        return int(self._get_state(state)["_active"])

    def _get_subdone(self, idx_subenv: int, state: State = None) -> bool:
        return self._get_dones(state)[idx_subenv] == 1

    def _get_dones(self, state: State = None) -> list[int]:
        state = self._get_state(state)
        return list(map(int, self._dones(state, self.done and self._can_be_done(state))))

    def _dones(self, state: State, done: bool) -> list[bool]:
        """Whether each stage has finished."""
        raise NotImplementedError

    def _can_be_done(self, state: State) -> bool:
        raise NotImplementedError

    def _get_substate(self, state: State = None, idx_subenv: int | None = None) -> State:
        """A stage's part of a state; without an index, the active stage's."""
        state = self._get_state(state)
        return state[state["_active"] if idx_subenv is None else idx_subenv]

    def _get_substates(self, state: State = None) -> list[State]:
        return [self._get_substate(state, index) for index in range(self.n_subenvs)]

    def _set_substate(self, idx_subenv: int, state_subenv: State, state: State = None) -> State:
        """Changes `state` in place. The stage follows if that is the current state."""
        state, stage = self._get_state(state), self.subenvs[idx_subenv]
        if state is self.state or self._in_hook:
            stage.set_state(state_subenv, stage.done)
            self.state[idx_subenv] = clone(stage.state)
        if state is not self.state:
            state[idx_subenv] = state_subenv
        return state

    def _get_unique_idx_of_subenv(self, idx_subenv: int, state: State = None) -> int:
        return self.unique_indices[idx_subenv]

    def _pad_action(self, action: Action, idx_unique: int) -> Action:
        """A stage's action as ours."""
        return (idx_unique, *action, *[0] * (self.action_dim - len(action) - 1))

    def _depad_action(self, action: Action, idx_unique: int | None = None) -> Action:
        stage = self.envs_unique[int(action[0]) if idx_unique is None else idx_unique]
        return tuple(action[1 : 1 + stage.action_dim])

    def reset(self: Env, env_id: int | str | None = None) -> Env:
        for stage in self.subenvs:
            stage.reset()
        fresh = [clone(stage.state) for stage in self.subenvs]
        super().reset(env_id)
        self._lift()
        if any(each._draws_elements() for each, _ in self._composites()):
            self._enter(self.state | dict(enumerate(fresh)), False)
        return self

    def set_state(self: Env, state: State, done: bool = False) -> Env:
        state = self._checked(state)
        if done and not self._can_be_done(state):
            raise ValueError(
                f"{type(self).__name__}: it can be done only at its last stage, or with every "
                "element done"
            )
        self._enter(state, bool(done))
        return self

    def _is_discrete_leaf(self) -> bool:
        return False

    def _draws_elements(self) -> bool:
        return False

    def _may_permute(self) -> bool:
        return any(
            not getattr(each, "can_alternate_subenvs", True) for each, _ in self._composites()
        )

    def _describe(self, engine: Engine) -> None:
        description = fetch_value(lib.pullarm_flow_env_describe, engine.handle)
        self.unique_indices = description["unique_indices"]

    def _built(self, engine: Engine) -> None:
        self._journal = Journal([leaf.env for leaf in engine.leaves])
        self._place(self.state, False)

    def _composites(self, depth: int = 0) -> Iterator[tuple[CompositeBase, int]]:
        """This composite and those within it, outer before inner, each with its depth."""
        yield self, depth
        for stage in self.subenvs:
            if isinstance(stage, CompositeBase):
                yield from stage._composites(depth + 1)

    def _has_hooks(self) -> bool:
        return any(each.has_constraints for each, _ in self._composites())

    def _place(self, state: State, done: bool, derive: bool = False) -> None:
        super()._place(state, done)
        dones = self._dones(state, done)
        for index, stage in enumerate(self.subenvs):
            stage._place(clone(state[index]), dones[index], derive)

    def _run_hook(self, action: Action | None, backward: bool) -> None:
        self._enforced, self._in_hook = self.state, True
        running = hook_is_running.set(True)
        before = clone(self.state)
        try:
            hook = self._apply_constraints_backward if backward else self._apply_constraints_forward
            hook(action, self.state)
        finally:
            self._in_hook = False
            hook_is_running.reset(running)
        for index, stage in enumerate(self.subenvs):  # a hook may write straight into the state
            if not self.equal(self.state[index], before[index]):
                stage.set_state(self.state[index], stage.done)

    def _run_hooks(
        self, calls: Sequence[tuple[CompositeBase, Action | None]], backward: bool
    ) -> None:
        for each, action in calls:
            if each.has_constraints:
                self._gather()
                each._run_hook(action, backward)
        self._gather()

    def _gather(self) -> None:
        """Takes up what the hooks have written into the stages."""
        for index, stage in enumerate(self.subenvs):
            if isinstance(stage, CompositeBase):
                stage._gather()
            self.state[index] = clone(stage.state)
        self._enforced = self.state

    def _lift(self) -> None:
        """Goes to the source, unrestricted whatever the backward hooks forget."""
        self._journal.undo()
        self._lift_by_hooks()

    def _lift_by_hooks(self) -> None:
        self._place(clone(self.source), False)
        self._run_hooks([(each, None) for each, _ in self._composites()][::-1], backward=True)

    def _impose(self) -> None:
        with self._journal.recording():
            self._run_hooks([(each, None) for each, _ in self._composites()], backward=False)

    def _enter(self, state: State, done: bool, derive: bool = False) -> None:
        """Moves to any position, with the restrictions that follow from it."""
        hooked = self._has_hooks()
        if hooked:
            self._lift()
        self._place(state, done, derive)
        if hooked:
            self._impose()

    def _progress(self) -> list[bool]:
        return self._dones(self.state, self.done)

    def _ends_unheard(self) -> bool:
        """Whether the forward hook is passed over, now that a stage has finished."""
        return self.done

    def _arrive(self, state: State, done: bool, action: Action, backward: bool) -> None:
        if not self._has_hooks():
            self._place(state, done)
            return
        before = [(each, depth, each._progress()) for each, depth in self._composites()]
        self._place(state, done)
        handed_over = [
            (each, action[depth : depth + each.action_dim])
            for each, depth, progress in before
            if each._progress() != progress and (backward or not each._ends_unheard())
        ]
        with self._journal.recording() if handed_over else nullcontext():
            self._run_hooks(handed_over, backward)
        if backward and handed_over:
            self._impose()  # lifting one stage's restriction may have wiped an earlier one's


def own_stages(given: Iterable[GFlowNetEnv]) -> tuple[GFlowNetEnv, ...]:
    """One that is given twice is copied."""
    if not isinstance(given, Iterable):
        raise TypeError(f"the environments must come as a list, not as a {type(given).__name__}")
    stages: list[GFlowNetEnv] = []
    for index, stage in enumerate(given):
        refuse_class(stage)
        if not isinstance(stage, GFlowNetEnv):
            raise TypeError(f"stage {index} is a {type(stage).__name__}, not a GFlowNetEnv")
        stages.append(stage.copy() if any(stage is seen for seen in stages) else stage)
    return tuple(stages)


def without_sets(rules: Any, key: object = None) -> Any:
    """Declared rules with each set as a sorted list, where the order means nothing."""
    if isinstance(rules, Mapping):
        return {name: without_sets(item, name) for name, item in rules.items()}
    if isinstance(rules, set | frozenset) and key in ("in", "options", "letters"):
        return sorted(rules, key=str)
    return list(map(without_sets, rules)) if isinstance(rules, list | tuple) else rules
