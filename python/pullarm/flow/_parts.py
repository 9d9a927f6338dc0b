"""Python environments as the engine sees them: a spec, and a way between states and numbers."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from pullarm._arrays import Array
from pullarm._native import Pointer, callback, decode, encode, ffi, lib
from pullarm.flow._states import State

if TYPE_CHECKING:
    from pullarm.flow.base import GFlowNetEnv


class Part:
    """A stage of an engine. `path` holds its index in each Stack above it."""

    def __init__(self, env: GFlowNetEnv, path: tuple[int, ...], width: int) -> None:
        self.env: Any = env
        self.width = width
        kind = type(env).__name__
        self.name = f"stage {'.'.join(map(str, path))} ({kind})" if path else kind
        self.spec: dict[str, Any] = {"kind": kind}
        self.has_builtin_proxy = False

    def pack(self, state: State, numbers: list[float]) -> None:
        """Appends the state's numbers."""
        try:
            numbers += self.env._to_numbers(state)
        except (TypeError, ValueError) as error:
            raise ValueError(f"{self.name}: {error}") from None

    def unpack(self, numbers: list[float], at: int = 0) -> State:
        return self.env._from_numbers(numbers[at : at + self.width])

    def proxies(self, rows: Array) -> Any:
        """`states2proxy` of the states whose numbers are these rows."""
        if not self.has_builtin_proxy:
            return self.env.states2proxy([self.unpack(row) for row in rows.tolist()])
        return self._builtin_proxies(rows)

    def _builtin_proxies(self, rows: Array) -> Any:
        return self.env._proxies_of_numbers(rows)

    def leaves(self) -> list[Part]:
        return [self]

    def source(self) -> State:
        """The engine's, which for a SetFlex is not always the environment's."""
        return self.env.source

    def parts(self) -> Iterator[Part]:
        """Itself, and all within it."""
        yield self

    def hold_still(self) -> None:
        """Is told that the engine serves the environment's own methods, and will draw nothing."""

    def finished_width(self, numbers: list[float], at: int = 0) -> int:
        """Where the active leaf's numbers start."""
        return at

    def forget(self) -> None:
        """Is told that no packed state is in use any more."""

    def state_at(self, numbers: Pointer) -> State:
        return self.unpack(ffi.unpack(numbers, self.width))

    def store(self, state: State, out: Pointer) -> None:
        numbers: list[float] = []
        self.pack(state, numbers)
        out[0 : self.width] = numbers

    def write(self, numbers: Pointer, text: Pointer) -> None:
        readable = self.env.state2readable(self.state_at(numbers))
        lib.pullarm_flow_text_add(text, encode(readable, f"the text of {self.name}"))

    def read(self, text: Pointer, out: Pointer) -> None:
        self.store(self.env.readable2state(decode(text)), out)

    def use_own_text(self) -> None:
        """Has the engine call a subclass's `state2readable` and `readable2state`."""
        self.spec["write"] = callback("pullarm_flow_writer", lambda _, *rest: self.write(*rest))
        self.spec["read"] = callback("pullarm_flow_reader", lambda _, *rest: self.read(*rest))


class CompositePart(Part):
    def __init__(
        self, env: GFlowNetEnv, path: tuple[int, ...], width: int, stages: list[Part]
    ) -> None:
        super().__init__(env, path, width)
        self.stages = stages

    def leaves(self) -> list[Part]:
        return [leaf for stage in self.stages for leaf in stage.leaves()]

    def parts(self) -> Iterator[Part]:
        yield self
        for stage in dict.fromkeys(self.stages):
            yield from stage.parts()

    def forget(self) -> None:
        for stage in self.stages:
            stage.forget()


class StackPart(CompositePart):
    def __init__(self, env: GFlowNetEnv, path: tuple[int, ...], stages: list[Part]) -> None:
        super().__init__(env, path, 1 + sum(stage.width for stage in stages), stages)
        self.spec["subenvs"] = [stage.spec for stage in stages]
        self._keys = {"_active", *range(len(stages))}

    def pack(self, state: State, numbers: list[float]) -> None:
        try:
            keys, active = state.keys(), float(state["_active"])
        except (AttributeError, KeyError, TypeError, ValueError):
            keys, active = set(), 0
        if not keys >= self._keys or len(self.stages) in keys:
            raise ValueError(
                f"{self.name}: a state is a dict of '_active', a stage's index, and the "
                f"substates 0 to {len(self.stages) - 1}; got {state!r:.200}"
            )
        numbers.append(active)
        for index, stage in enumerate(self.stages):
            stage.pack(state[index], numbers)

    def unpack(self, numbers: list[float], at: int = 0) -> State:
        state: dict[Any, State] = {"_active": int(numbers[at])}
        at += 1
        for index, stage in enumerate(self.stages):
            state[index] = stage.unpack(numbers, at)
            at += stage.width
        return state

    def source(self) -> State:
        return {"_active": 0} | {i: stage.source() for i, stage in enumerate(self.stages)}

    def _builtin_proxies(self, rows: Array) -> Any:
        columns, at = [], 1
        for stage in self.stages:
            columns.append(stage.proxies(rows[:, at : at + stage.width]))
            at += stage.width
        return [list(row) for row in zip(*columns, strict=True)]

    def finished_width(self, numbers: list[float], at: int = 0) -> int:
        active = int(numbers[at])
        before = sum(stage.width for stage in self.stages[:active])
        return self.stages[active].finished_width(numbers, at + 1 + before)
