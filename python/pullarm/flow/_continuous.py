"""Lets the engine run a continuous environment that is written in Python.

Its states are flat lists of numbers, which the engine holds as they are. It draws and scores its
own actions, in torch, a state at a time.
"""

from __future__ import annotations

import math
import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from pullarm._arrays import as_array, is_torch, to_numpy, view
from pullarm._frames import require
from pullarm._native import Pointer, ffi
from pullarm.flow._foreign import ForeignPart
from pullarm.flow._states import Action, State, plain_action

if TYPE_CHECKING:
    from pullarm.flow.base import GFlowNetEnv


class ContinuousPart(ForeignPart):
    type_name = "ContinuousPython"
    functions = (  # type: ignore[assignment]
        *("step", "policy_input", "continuous_mask"),
        *("valid_actions", "representative", "sample", "log_prob"),
    )

    def __init__(self, env: GFlowNetEnv, path: tuple[int, ...]) -> None:
        super().__init__(env, path)
        self._torch = require("torch", "torch", "a continuous environment written in Python")
        self._failure: BaseException | None = None
        try:
            self._source = as_array(env.source, np.float64, "its source", 1).tolist()
        except (TypeError, ValueError):
            raise TypeError(
                f"{self.name}: a continuous environment's states must be flat lists of numbers"
            ) from None
        self.width = len(self._source)

    def forget(self) -> None:
        """It keeps no states."""

    def pack(self, state: State, numbers: list[float]) -> None:
        row = as_array(state, np.float64, f"the state of {self.name}", 1).tolist()
        if len(row) != self.width:
            raise ValueError(f"{self.name}: the state has {len(row)} numbers, not {self.width}")
        numbers += row

    def unpack(self, numbers: list[float], at: int = 0) -> State:
        row, source = numbers[at : at + self.width], self.env.source
        if is_torch(source):
            return source.new_tensor(row)
        if isinstance(source, np.ndarray):
            return np.array(row)
        pairs = zip(row, source, strict=True)
        return [int(x) if isinstance(first, int) and x.is_integer() else x for x, first in pairs]

    def take_failure(self) -> BaseException | None:
        """What a callback raised that had no way to tell the engine."""
        failure, self._failure = self._failure, None
        return failure

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        """The callback then leaves an answer at which the engine stops."""
        try:
            yield
        except BaseException as error:
            self._failure = self._failure or error

    def init(self, shape: Pointer) -> None:
        env = self.env
        fixed = as_array(env.fixed_policy_output, np.float64, "fixed_policy_output", 1)
        broad = as_array(env.random_policy_output, np.float64, "random_policy_output", 1)
        self._flags = shape.mask_dim = int(env.mask_dim)
        self._outputs = shape.policy_output_dim = len(fixed)
        super().init(shape)
        shape.source[0 : self.width] = self._source
        view(shape.fixed_policy_output, np.float64, len(fixed))[:] = fixed
        view(shape.random_policy_output, np.float64, len(fixed))[:] = broad
        view(shape.broad_policy_output, np.float64, len(fixed))[:] = broad

    def action_of(self, move: Pointer) -> Action:
        return tuple(ffi.unpack(move.action, len(self.env.eos)))

    def continuous_mask(
        self, numbers: Pointer, done: bool, backward: bool, _excluded: Pointer, out: Pointer
    ) -> None:
        with self._noting_failure():
            mask = self.env.get_mask(self.state_at(numbers), bool(done), bool(backward))
            view(out, np.bool_, self._flags)[:] = to_numpy(mask, "the mask")

    def valid_actions(self, mask: Pointer, backward: bool, indices: Pointer) -> int:
        with self._noting_failure():
            flags = list(map(bool, ffi.unpack(mask, self._flags)))
            actions = self.env.get_valid_actions(flags, None, False, bool(backward))
            found = [] if self._failure else {self._indices[plain_action(a)]: 0 for a in actions}
            indices[0 : len(found)] = list(found)
            return len(found)
        return 0

    def representative(self, action: Pointer, index: Pointer) -> bool:
        with self._noting_failure():
            numbers = tuple(ffi.unpack(action, len(self.env.eos)))
            if not any(map(math.isnan, numbers)):
                index[0] = self._indices[plain_action(self.env.action2representative(numbers))]
                return True
        return False

    def _row(self, outputs: Pointer, mask: Pointer) -> tuple[Any, Any]:
        torch = self._torch
        kind = getattr(torch, f"float{self.env.float_precision}")
        row = torch.tensor([ffi.unpack(outputs, self._outputs)], dtype=kind, device=self.env.device)
        return row, torch.tensor(
            [ffi.unpack(mask, self._flags)], dtype=torch.bool, device=row.device
        )

    @contextmanager
    def _seeded(self, seed: int) -> Iterator[None]:
        """It may draw from any of the global generators, which are left as they were."""
        generator = self._torch.default_generator
        states = generator.get_state(), np.random.get_state(), random.getstate()
        generator.manual_seed(seed >> 1)
        np.random.seed(seed >> 32)
        random.seed(seed)
        try:
            yield
        finally:
            generator.set_state(states[0])
            np.random.set_state(states[1])
            random.setstate(states[2])

    def sample(
        self,
        outputs: Pointer,
        numbers: Pointer,
        mask: Pointer,
        backward: bool,
        seed: int,
        out: Pointer,
    ) -> None:
        action = view(out, np.float64, len(self.env.eos))
        action[:] = math.nan
        with self._noting_failure(), self._seeded(seed), self._torch.no_grad():
            row, flags = self._row(outputs, mask)
            states = [self.state_at(numbers)]
            action[:] = self.env.sample_actions_batch(row, flags, states, bool(backward))[0]

    def log_prob(
        self, outputs: Pointer, numbers: Pointer, move: Pointer, gradient: Pointer
    ) -> float:
        torch = self._torch
        with self._noting_failure(), torch.enable_grad():
            row, flags = self._row(outputs, move.mask)
            actions = torch.tensor([self.action_of(move)], dtype=row.dtype, device=row.device)
            states = [self.state_at(numbers)]
            log_prob = self.env.get_logprobs(
                row.requires_grad_(bool(gradient)), actions, flags, states, bool(move.backward)
            ).sum()
            if log_prob.requires_grad:
                (slopes,) = torch.autograd.grad(log_prob, row, materialize_grads=True)
                view(gradient, np.float64, self._outputs)[:] = to_numpy(slopes[0], "the gradient")
            return float(log_prob.detach())
        return math.nan
