"""Environments whose rules are in the C library."""

from __future__ import annotations

from collections.abc import Sequence
from inspect import isfunction
from typing import Any, ClassVar, TypeVar

import numpy as np

from pullarm._arrays import Array, Tensor, as_array, pointer, view
from pullarm._native import check, encode, fetch_text, ffi, lib, own
from pullarm.flow._engine import Engine
from pullarm.flow._parts import Part
from pullarm.flow._set_parts import SetPart
from pullarm.flow._states import Action, State, clone, plain_action, whole_where_possible
from pullarm.flow.base import GFlowNetEnv, suggestion

Env = TypeVar("Env", bound="BuiltinEnv")

# A subclass that overrides one of these is no longer the built-in environment.
_RULES = [
    "get_mask_invalid_actions_forward",
    "get_mask_invalid_actions_backward",
    "get_parents",
    "step",
    "step_backwards",
    "states2policy",
]


class BuiltinEnv(GFlowNetEnv):
    """`options` are those of the C type `_type`. Each becomes an attribute, and stays fixed."""

    _type: ClassVar[str]
    _options: dict[str, Any] = {}  # noqa: RUF012
    _width = 0
    _restrictions: ClassVar[tuple[str, ...]] = ()
    """The attributes that hold what a hook may change."""
    _sealed = False
    """Whether this is a built-in leaf itself, which reads no attributes but its own."""

    def __init__(self, options: dict[str, Any], **kwargs: Any) -> None:
        if self._overrides("get_action_space"):
            raise TypeError(
                f"{type(self).__name__} cannot change the action space of {self._type}; "
                "subclass GFlowNetEnv instead"
            )
        vars(self).update(options)
        self._options = options
        engine = Engine(self, hooks=False)
        shape = engine.shape
        self._width = engine.root.width = shape.state_dim - 1
        self._actions = engine.action_space()
        self._describe(engine)
        self.source = engine.unpack_batch(shape.source, 1)[0]
        self.eos = self._actions[shape.eos]
        self.continuous = bool(shape.continuous)
        super().__init__(**kwargs)
        self.mask_dim, self.policy_output_dim = shape.mask_dim, shape.policy_output_dim
        self._bound = shape.max_traj_length
        if not self._overrides("states2policy"):
            self.policy_input_dim = shape.policy_input_dim
        for name in ["fixed_policy_output", "random_policy_output", "broad_policy_output"]:
            output = view(getattr(shape, name), np.float64, self.policy_output_dim)
            setattr(self, name, self._result(output.copy(), None))
        self._built(engine)
        self._sealed = "_type" in vars(type(self)) and engine.leaves == [engine.root]

    def __setattr__(self, name: str, value: object) -> None:
        if name in self._options and not self.equal(value, vars(self)[name]):
            raise AttributeError(
                f"{type(self).__name__}.{name} is fixed at construction. What can change is "
                "options_available, letters_available, ignored_dims and a Constant's state"
            )
        if self._sealed and not name.startswith("_") and name not in vars(self):
            self._check_assignable(name)
        super().__setattr__(name, value)

    def _check_assignable(self, name: str) -> None:
        kind = type(self)
        if not hasattr(kind, name):
            hint = suggestion(name, [each for each in dir(self) if not each.startswith("_")])
            raise AttributeError(f"{kind.__name__} has no attribute {name!r} to set{hint}")
        if isfunction(getattr(kind, name)):
            raise AttributeError(f"{kind.__name__}.{name} is a method; call it, or subclass")

    def __repr__(self) -> str:
        return f"<{type(self).__name__} at {self.state2readable()!r}{', done' * self.done}>"

    def get_action_space(self) -> list[Action]:
        return self._actions

    def _get_max_trajectory_length(self) -> int:
        return int(self._bound)

    def set_state(self: Env, state: State, done: bool = False) -> Env:
        self._place(self._checked(state), bool(done))
        return self

    def is_source(self, state: State = None) -> bool:
        with self._engine() as engine:
            numbers, answer = engine.state(self._get_state(state)), ffi.new("_Bool *")
            check(lib.pullarm_flow_is_source(engine.handle, numbers, answer))
        return bool(answer[0])

    def get_mask_invalid_actions_forward(
        self, state: State = None, done: bool | None = None
    ) -> list[bool]:
        return self._builtin_mask(state, done, False)

    def get_mask_invalid_actions_backward(
        self, state: State = None, done: bool | None = None, parents_a: list[Action] | None = None
    ) -> list[bool]:
        if self._overrides("get_parents") and self._is_discrete_leaf():
            return super().get_mask_invalid_actions_backward(state, done, parents_a)
        return self._builtin_mask(state, done, True)

    def get_parents(
        self, state: State = None, done: bool | None = None, action: Action | None = None
    ) -> tuple[list[State], list[Action]]:
        """The preceding states, and the action from each. A Cube's cannot be listed: ValueError."""
        with self._engine(masking=True) as engine:
            numbers = engine.state(self._get_state(state), self._get_done(done))
            states, indices, count = map(ffi.new, ["double **", "size_t **", "size_t *"])
            check(lib.pullarm_flow_parents(engine.handle, numbers, states, indices, count))
            parents = engine.unpack_batch(own(states[0], lib.pullarm_free), count[0])
        found = ffi.unpack(own(indices[0], lib.pullarm_free), count[0])
        return parents, [self.action_space[index] for index in found]

    def step(self, action: Action, skip_mask_check: bool = False) -> tuple[State, Action, bool]:
        """Returns the state, the action, and whether it was valid. If not, nothing has changed."""
        return self._step(action, False, skip_mask_check)

    def step_backwards(
        self, action: Action, skip_mask_check: bool = False
    ) -> tuple[State, Action, bool]:
        return self._step(action, True, skip_mask_check)

    def action2index(self, action: Action) -> int:
        with self._engine() as engine:
            if (numbers := engine.action(action)) is None:
                raise ValueError(
                    f"{engine.root.name}: {action!r:.80} is not {self.action_dim} numbers"
                )
            index = ffi.new("size_t *")
            check(lib.pullarm_flow_action_index(engine.handle, numbers, index))
        return int(index[0])

    def action2representative(self, action: Action) -> Action:
        return self.action_space[self.action2index(action)]

    def get_policy_output(self, params: Any = None) -> Tensor:
        """The fixed policy's outputs. Only a Cube reads `params`."""
        return clone(self.fixed_policy_output)

    def _actions_allowed(self, mask: Tensor, state: State, backward: bool) -> list[Action]:
        with self._engine() as engine:
            indices, count = ffi.new("size_t[]", self.action_space_dim), ffi.new("size_t *")
            given = engine.state(state), pointer(engine.mask(mask)), backward
            check(lib.pullarm_flow_valid_actions_in(engine.handle, *given, indices, count))
        return [self.action_space[index] for index in indices[0 : count[0]]]

    def states2policy(self, states: Sequence[State]) -> Tensor:
        return self._result(self._encode(states, for_policy=True), states)

    def states2proxy(self, states: Sequence[State]) -> Any:
        """What a reward function is given: floats, a row for each state. See the class for them."""
        return self._shape_proxies(self._result(self._encode(states, for_policy=False), states))

    def state2readable(self, state: State = None) -> str:
        with self._engine() as engine:
            numbers = engine.state(self._get_state(state))
            return fetch_text(lib.pullarm_flow_write, engine.handle, numbers)

    def readable2state(self, readable: str) -> State:
        with self._engine() as engine:
            numbers = ffi.new("double[]", engine.shape.state_dim)
            check(lib.pullarm_flow_read(engine.handle, encode(readable, "readable"), numbers))
            return engine.unpack_batch(numbers, 1)[0]

    def _shape_proxies(self, rows: Tensor) -> Tensor:
        return rows

    def _proxies_of_numbers(self, numbers: Array) -> Tensor:
        packed = np.zeros((len(numbers), 1 + self._width))
        packed[:, 1:] = numbers
        return self._shape_proxies(self._result(self._encode_packed(packed, False), None))

    def _describe(self, engine: Engine) -> None:
        """Runs before the first state is made."""

    def _built(self, engine: Engine) -> None:
        """Runs at the end of construction."""

    def _overrides(self, *names: str) -> list[str]:
        """Those of these methods that a user's subclass has its own version of."""
        kind = type(self)
        ours = next(base for base in kind.__mro__ if "_type" in vars(base))
        return [name for name in names if getattr(kind, name) is not getattr(ours, name)]

    def _settings(self) -> dict[str, Any]:
        if not self._sealed:
            return super()._settings()
        return {name: vars(self)[name] for name in self._restrictions}

    def _is_discrete_leaf(self) -> bool:
        return not self.continuous

    def _builtin_part(self, path: tuple[int, ...]) -> Part:
        return Part(self, path, self._width)

    def _current_options(self) -> dict[str, Any]:
        return self._options

    def _part(self, path: tuple[int, ...], outside: bool) -> Part:
        overridden = self._overrides(*_RULES) if outside else []
        if overridden and self._is_discrete_leaf():
            return super()._part(path, outside)
        part = self._builtin_part(path)
        if overridden:
            raise TypeError(
                f"{part.name} overrides {overridden[0]}, which the engine would not call. A "
                f"subclass of {self._type} may change its text and its proxy, and add constraints"
            )
        part.spec |= {"type": self._type, **self._current_options()}
        part.has_builtin_proxy = not self._overrides("states2proxy") and not isinstance(
            part, SetPart
        )
        if outside and self._overrides("state2readable", "readable2state"):
            part.use_own_text()
        return part

    def _to_numbers(self, state: State) -> list[float]:
        if type(state) is not list or not all(type(x) in (int, float) for x in state):
            state = as_array(state, np.float64, "the state", 1).tolist()
        if len(state) != self._width:
            raise ValueError(f"the state has {len(state)} numbers; it must have {self._width}")
        return state  # type: ignore[no-any-return]

    def _from_numbers(self, numbers: list[float]) -> State:
        return list(whole_where_possible(numbers))

    def _checked(self, state: State) -> State:
        """A copy of a well-formed state, in our own format."""
        with self._engine() as engine:
            numbers = engine.state(state)
            check(lib.pullarm_flow_validate(engine.handle, 1, numbers))
            return engine.unpack_batch(numbers, 1)[0]

    def _validate(self, states: Sequence[State]) -> None:
        with self._engine() as engine:
            packed = engine.pack_batch(states)
            check(lib.pullarm_flow_validate(engine.handle, len(packed), pointer(packed)))

    def _place(self, state: State, done: bool, derive: bool = False) -> None:
        vars(self).update(state=state, done=done)

    def _builtin_mask(self, state: State, done: bool | None, backward: bool) -> list[bool]:
        with self._engine(masking=True) as engine:
            numbers = engine.state(self._get_state(state), self._get_done(done))
            mask = ffi.new("_Bool[]", self.mask_dim)
            check(lib.pullarm_flow_masks(engine.handle, 1, numbers, backward, mask))
        return list(mask)

    def _step(self, action: Action, backward: bool, skip: bool) -> tuple[State, Action, bool]:
        action, skip = plain_action(action), bool(skip or self.skip_mask_check)
        with self._engine(masking=True) as engine:
            numbers, taken = engine.state(self.state, self.done), engine.action(action)
            if taken is None or not (skip or self._subclass_allows(action, backward)):
                return self.state, action, False
            valid = ffi.new("_Bool *")
            if backward and self._may_permute():
                check(lib.pullarm_flow_shuffle(engine.handle, 1, numbers, taken, self._draw(None)))
            check(lib.pullarm_flow_step(engine.handle, 1, numbers, taken, backward, skip, valid))
            if not valid[0]:
                return self.state, action, False
            state = engine.unpack_batch(numbers, 1)[0]
        self._arrive(state, bool(numbers[0]), action, backward)
        self.n_actions += 1
        return self.state, action, True

    def _may_permute(self) -> bool:
        return False

    def _subclass_allows(self, action: Action, backward: bool) -> bool:
        if not self._overrides(*_RULES[:3]):
            return True
        try:
            representative = self.action2representative(action)
        except ValueError:
            return False
        return representative in self.get_valid_actions(backward=backward)

    def _arrive(self, state: State, done: bool, action: Action, backward: bool) -> None:
        self._place(state, done)

    def _encode(self, states: Sequence[State], for_policy: bool) -> Array:
        with self._engine() as engine:
            return self._encode_packed(engine.pack_batch(states), for_policy)

    def _encode_packed(self, packed: Array, for_policy: bool) -> Array:
        with self._engine() as engine:
            shape = engine.shape
            rows = np.empty(
                (len(packed), shape.policy_input_dim if for_policy else shape.proxy_dim)
            )
            encoder = lib.pullarm_flow_policy_inputs if for_policy else lib.pullarm_flow_proxies
            check(encoder(engine.handle, len(packed), pointer(packed), pointer(rows)))
        return rows
