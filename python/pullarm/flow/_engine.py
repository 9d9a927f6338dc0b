"""An environment's handle in the C library, and the arrays that its calls take."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from pullarm._arrays import Array, as_array, pointer, view
from pullarm._native import Pointer, callback, create, ffi, lib, new_struct, to_value
from pullarm.flow._continuous import ContinuousPart
from pullarm.flow._foreign import ForeignPart, leaves_being_built
from pullarm.flow._set_parts import SetPart
from pullarm.flow._states import Action, State, whole_where_possible

if TYPE_CHECKING:
    from pullarm.flow.base import GFlowNetEnv

_MOST_ANSWERS = 10_000


class Rules:
    """The spec of a Python environment, and the callbacks in it.

    With `outside`, the methods that the environment's class overrides are honoured; without, these
    are the built-in rules that such a method reaches through `super()`.

    Every call that might ask for a constraint goes in a `with` block. A subclass's hooks work by
    changing the stages, so the stages are moved to the state in question, and back at the end.
    """

    def __init__(self, env: GFlowNetEnv, outside: bool, hooks: bool = True) -> None:
        self.env: Any = env
        self.root = env._part((), outside)
        self.leaves = self.root.leaves()
        self.spec = self.root.spec
        self._parts = list(self.root.parts())
        self._fallible = [part for part in self._parts if isinstance(part, ContinuousPart)]
        for part in [] if outside else self._parts:
            part.hold_still()
        self.hooked = hooks and env._has_hooks()
        self._outside = outside
        self.settings = self.current_settings()
        self._lock = threading.RLock()
        self._depth = 0
        self._in_force: list[float] | None = None
        self._position: tuple[State, bool] | None = None
        self._answers: dict[tuple[float, ...], tuple[Sequence[bool], list[float]]] = {}
        if self.hooked:
            self.spec["constrain"] = callback("pullarm_flow_constraint", self._constrain)

    @contextmanager
    def building(self) -> Iterator[None]:
        """Around a call that builds the environment from the spec."""
        token = leaves_being_built.set(self.leaves)
        try:
            yield
        finally:
            leaves_being_built.reset(token)

    def current_settings(self) -> list[object]:
        return [leaf.env._excluded() for leaf in self.leaves]

    def is_stale(self) -> bool:
        """Under hooks the settings are read afresh each time; otherwise they are in the spec."""
        return not self.hooked and self.settings != self.current_settings()

    def __enter__(self) -> Any:
        self._lock.acquire()
        self._depth += 1
        return self

    def __exit__(self, *_: object) -> None:
        try:
            if self._depth == 1:
                self._leave()
        finally:
            self._depth -= 1
            self._lock.release()
        for part in self._fallible:
            if failure := part.take_failure():
                raise failure from failure.__cause__  # hides what the engine made of it

    def _leave(self) -> None:
        position, self._position, self._in_force = self._position, None, None
        self._answers.clear()
        if position is not None:
            self.env._enter(*position)

    def _finished(self, numbers: list[float]) -> list[float]:
        return numbers[: self.root.finished_width(numbers)]

    def _constrain(self, _user: Pointer, restriction: Pointer) -> None:
        numbers = ffi.unpack(restriction.state, self.root.width)
        finished, leaf = self._finished(numbers), self.leaves[restriction.leaf]
        key = (restriction.leaf, *finished)
        # A stage written in Python reads its restrictions itself, so they must be in force.
        if key not in self._answers or isinstance(leaf, ForeignPart):
            self._bring_into_force(finished, numbers)
            value = leaf.env._to_numbers(leaf.env.state) if leaf.spec["type"] == "Constant" else []
            if len(self._answers) >= _MOST_ANSWERS:
                self._answers.clear()
            self._answers[key] = leaf.env._excluded(), value
        excluded, value = self._answers[key]
        restriction.excluded[0 : len(excluded)] = excluded
        if value:
            restriction.value[0 : len(value)] = value

    def _bring_into_force(self, finished: list[float], numbers: list[float]) -> None:
        env = self.env
        # Only the environment's own methods go by what its steps have left in force.
        if self._in_force is None and not self._outside and env._enforced is env.state:
            self._in_force = self._finished(self.pack(env.state, False)[1:])
        if self._in_force == finished:
            return
        self._position = self._position or (env.state, env.done)
        self._in_force = finished
        try:
            self._enter(self.root.unpack(numbers))
        except BaseException:
            self._in_force = [-1]
            raise

    def _enter(self, state: State) -> None:
        self.env._enter(state, False, derive=True)

    def pack(self, state: State, done: bool) -> list[float]:
        numbers = [float(bool(done))]
        self.root.pack(state, numbers)
        return numbers

    def pack_batch(self, states: Iterable[State]) -> Array:
        numbers: list[float] = []
        for state in states:
            numbers.append(0.0)
            self.root.pack(state, numbers)
        return np.array(numbers, np.float64).reshape(-1, 1 + self.root.width)

    def unpack_batch(self, states: Pointer, count: int) -> list[State]:
        width = 1 + self.root.width
        numbers = ffi.unpack(states, count * width) if count else []
        return [self.root.unpack(numbers, i * width + 1) for i in range(count)]


class Engine(Rules):
    """Those rules, built."""

    def __init__(self, env: GFlowNetEnv, outside: bool = False, hooks: bool = True) -> None:
        super().__init__(env, outside, hooks)
        spec = to_value(self.spec, "the environment")
        with self.building():
            self.handle = create("pullarm_flow_env", lib.pullarm_flow_env_create, spec)
        self.shape = lib.pullarm_flow_env_shape(self.handle)

    def _leave(self) -> None:
        super()._leave()
        self.root.forget()

    def state(self, state: State, done: bool = False) -> Pointer:
        return ffi.new("double[]", self.pack(state, done))

    def action_space(self) -> list[Action]:
        shape = self.shape
        rows = view(shape.action_space, np.float64, shape.action_count, shape.action_dim)
        return [whole_where_possible(row) for row in rows.tolist()]

    def action(self, action: Any) -> Pointer | None:
        """None for what is not `action_dim` numbers."""
        try:
            fits = len(action) == self.shape.action_dim
            return ffi.new("double[]", list(action)) if fits else None
        except (TypeError, ValueError, OverflowError):
            return None

    def rows(self, data: Any, dtype: type[np.generic], name: str, width: int) -> Array:
        """A batch of rows of a given width."""
        array = as_array(data, dtype, f"{self.root.name}: {name}")
        array = array.reshape(0, width) if array.shape == (0,) else array
        if array.ndim != 2 or array.shape[1] != width:
            raise ValueError(
                f"{self.root.name}: {name} has shape {array.shape}; it must be (batch, {width})"
            )
        return array

    def mask(self, mask: Any) -> Array:
        flags = as_array(mask, np.bool_, f"{self.root.name}: mask")
        if flags.shape != (self.shape.mask_dim,):
            raise ValueError(
                f"{self.root.name}: mask has shape {flags.shape}; "
                f"it must be {self.shape.mask_dim} flags"
            )
        return flags.copy()

    def batch(self, outputs: Any, mask: Any, states: Any, backward: bool) -> tuple[Pointer, object]:
        """A `pullarm_flow_outputs`, and the arrays that it points into."""
        continuous = self.shape.continuous
        outputs = self.rows(outputs, np.float64, "policy_outputs", self.shape.policy_output_dim)
        if mask is None and states is not None:
            mask = [self.env._mask(state, False, backward) for state in states]
        elif mask is None and (continuous or self.leaves[0] is not self.root):
            raise ValueError(f"{self.root.name}: it needs the masks, or states_from")
        elif mask is None:
            mask = np.zeros(outputs.shape, bool)
        masks = self.rows(mask, np.bool_, "mask", self.shape.mask_dim)
        needed = continuous or any(isinstance(part, SetPart) for part in self._parts)
        packed = self.pack_batch(states) if needed and states is not None else None
        self.check_rows(len(outputs), mask=masks, states_from=packed)
        arrays = {"outputs": pointer(outputs), "masks": pointer(masks), "states": pointer(packed)}
        fields = {"count": len(outputs), "backward": bool(backward), **arrays}
        return new_struct("pullarm_flow_outputs", **fields), arrays

    def check_rows(self, count: int, **batches: Array | None) -> None:
        for name, rows in batches.items():
            if rows is not None and len(rows) != count:
                raise ValueError(
                    f"{self.root.name}: {name} has {len(rows)} rows and policy_outputs has {count}"
                )
