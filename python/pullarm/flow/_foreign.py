"""Lets the engine run an environment that is written in Python.

Its states may be anything, so the engine is given a ticket for each: one number.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

import numpy as np

from pullarm._arrays import as_array, view
from pullarm._native import Pointer, callback, check, ffi, from_value, lib, new_struct
from pullarm.flow._parts import Part
from pullarm.flow._states import Action, State, clone, freeze, plain_action

if TYPE_CHECKING:
    from pullarm.flow.base import GFlowNetEnv

_parts: WeakValueDictionary[int, ForeignPart] = WeakValueDictionary()

leaves_being_built: ContextVar[list[Part]] = ContextVar("leaves_being_built")
"""Where the engine finds the Python object behind a spec, which holds only the stage's path."""


class ForeignPart(Part):
    type_name = "Python"
    functions = ("mask", "step", "parents", "policy_input")

    def __init__(self, env: GFlowNetEnv, path: tuple[int, ...]) -> None:
        super().__init__(env, path, 1)
        self._actions = [plain_action(action) for action in env.action_space]
        self._indices = {action: index for index, action in enumerate(self._actions)}
        if self._actions[-1:] != [plain_action(env.eos)]:
            raise ValueError(f"{self.name}: the last of its actions must be its eos, {env.eos}")
        self._states: list[State] = []
        self._tickets: dict[Hashable, int] = {}
        self.forget()
        _register(type(self))  # type: ignore[arg-type]
        _parts[id(self)] = self
        self.spec |= {"type": self.type_name, "path": path}
        self.use_own_text()

    def pack(self, state: State, numbers: list[float]) -> None:
        ticket = self._tickets.setdefault(freeze(state), len(self._states))
        if ticket == len(self._states):
            self._states.append(clone(state))
        numbers.append(ticket)

    def unpack(self, numbers: list[float], at: int = 0) -> State:
        return clone(self._states[int(numbers[at])])

    def forget(self) -> None:
        if len(self._states) != 1:
            self._states, self._tickets = [], {}
            self.pack(self.env.source, [])

    def init(self, shape: Pointer) -> None:
        actions = as_array(self._actions, np.float64, f"the action space of {self.name}", 2)
        shape.state_dim = self.width
        shape.action_count, shape.action_dim = actions.shape
        shape.max_traj_length = int(self.env.max_traj_length)
        try:
            shape.policy_input_dim = self.env.policy_input_dim
        except NotImplementedError:  # raised again if anything asks for an input
            shape.policy_input_dim = 0
        self._input_dim = shape.policy_input_dim
        check(lib.pullarm_flow_shape_allocate(shape))
        view(shape.action_space, np.float64, *actions.shape)[:] = actions

    def mask(self, numbers: Pointer, backward: bool, out: Pointer) -> None:
        mask = self.env._mask(self.state_at(numbers), False, backward)
        mask = mask.tolist() if hasattr(mask, "tolist") else mask
        if len(mask) != len(self._actions):
            raise ValueError(
                f"{self.name}: its mask has {len(mask)} flags for {len(self._actions)} actions"
            )
        out[0 : len(mask)] = list(map(bool, mask))

    def action_of(self, move: Pointer) -> Action:
        return self._actions[move.index]  # type: ignore[no-any-return]

    def step(self, numbers: Pointer, move: Pointer, valid: Pointer) -> None:
        env, action = self.env, self.action_of(move)
        state, done, n_actions, skip = env.state, env.done, env.n_actions, env.skip_mask_check
        env.skip_mask_check, env.n_actions = True, 0  # the engine has seen to the mask
        try:
            env.set_state(self.state_at(numbers), False)
            valid[0] = bool((env.step_backwards if move.backward else env.step)(action)[2])
            if env.done:
                raise ValueError(f"{self.name}: {action} set done, which only its eos may do")
            if valid[0]:
                self.store(env.state, numbers)
        finally:
            env.set_state(state, done)
            env.n_actions, env.skip_mask_check = n_actions, skip

    def parents(self, numbers: Pointer, out: Pointer, indices: Pointer, count: Pointer) -> None:
        parents, actions = self.env.get_parents(self.state_at(numbers), False)
        if len(parents) != len(actions) or len(parents) > len(self._actions):
            raise ValueError(f"{self.name}: each parent needs an action of its own")
        for p, (parent, action) in enumerate(zip(parents, map(plain_action, actions), strict=True)):
            if action not in self._indices:
                raise ValueError(f"{self.name}: a parent's action, {action}, is not one of its own")
            indices[p] = self._indices[action]
            self.store(parent, out + p)
        count[0] = len(parents)

    def policy_input(self, numbers: Pointer, out: Pointer) -> None:
        inputs = self.env.states2policy([self.state_at(numbers)])
        row = as_array(inputs, np.float64, f"the policy input of {self.name}").ravel()
        if len(row) != self._input_dim:
            raise ValueError(
                f"{self.name}: states2policy gives {len(row)} numbers here and "
                f"{self._input_dim} at the source"
            )
        view(out, np.float64, len(row))[:] = row


def _init(data: Pointer, options: Pointer, shape: Pointer) -> None:
    path = tuple(from_value(lib.pullarm_value_get(options, b"path")))
    leaves = [leaf for leaf in leaves_being_built.get([]) if leaf.spec.get("path") == path]
    if not leaves:
        raise ValueError("the type 'Python' stands for a class; pass the environment itself")
    ffi.cast("int64_t *", data)[0] = id(leaves[0])
    _parts[id(leaves[0])].init(shape)


def _delegate(kind: type[ForeignPart], name: str) -> Callable[..., object]:
    method = getattr(kind, name)
    return lambda data, *rest: method(_parts[ffi.cast("int64_t *", data)[0]], *rest)


@functools.cache
def _register(kind: type[ForeignPart]) -> object:
    """Adds the part's type to the engine, and returns what must then stay alive."""
    fields = dict(ffi.typeof("pullarm_flow_env_type").fields)
    callbacks = {"init": callback(fields["init"].type, _init)}
    for function in kind.functions:
        signature, call = fields[function].type, _delegate(kind, function)
        tells_status = signature.result is ffi.typeof("pullarm_status")
        callbacks[function] = (
            callback(signature, call) if tells_status else ffi.callback(signature, call)
        )
    texts = [
        kind.type_name.encode(),
        b"An environment written in Python.",
        b"path",
        b"Set by pullarm.flow.",
    ]
    name, summary, option, help_ = kept = [ffi.new("char[]", text) for text in texts]
    row: dict[str, Any] = {"name": option, "types": lib.PULLARM_LIST, "help": help_}
    options = ffi.new("pullarm_option[]", [row, {}])
    about = {"name": name, "summary": summary, "options": options, "data_size": 8}
    check(lib.pullarm_flow_env_register(new_struct("pullarm_flow_env_type", **about, **callbacks)))
    return callbacks, kept, options
