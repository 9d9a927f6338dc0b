"""What every GFlowNet environment has. Subclass `GFlowNetEnv` to write your own."""

from __future__ import annotations

import ast
import copy
import difflib
import inspect
import sys
from collections.abc import Sequence
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from pullarm._arrays import Array, Tensor, as_count, is_torch, like, pointer, to_device, to_numpy
from pullarm._native import check, lib
from pullarm.flow import _listing
from pullarm.flow._continuous import ContinuousPart
from pullarm.flow._dtypes import takes_torch_dtypes
from pullarm.flow._engine import Engine
from pullarm.flow._foreign import ForeignPart
from pullarm.flow._parts import Part
from pullarm.flow._states import (
    Action,
    State,
    are_close,
    clone,
    find_tensor,
    freeze,
    plain_action,
    whole_where_possible,
)

Env = TypeVar("Env", bound="GFlowNetEnv")

_NOT_SETTINGS = {"state", "done", "n_actions", "source", "action_space", "_actions", "_cached"}


class GFlowNetEnv:
    """An environment holds a `state` and a flag `done`. Masks are True where an action is invalid.

    A subclass sets `source` and `eos`, calls `super().__init__(**kwargs)` and defines
    `get_action_space`, `get_mask_invalid_actions_forward`, `get_parents` and `step`. Unless its
    states are flat lists of numbers, all equally long, it defines `states2policy` too.
    """

    source: State
    eos: Action
    continuous = False
    fixed_distr_params: Any
    random_distr_params: Any

    _cached: Engine | None = None
    _generator: np.random.Generator | None = None

    def __init__(
        self,
        device: Any = "cpu",
        float_precision: int = 32,
        env_id: int | str = "env",
        skip_mask_check: bool = False,
        continuous: bool = False,
        fixed_distr_params: Any = None,
        random_distr_params: Any = None,
        conditional: bool = False,
        **unknown: object,
    ) -> None:
        for name in unknown:
            raise _unknown_argument(type(self), name)
        if not isinstance(float_precision, int) and hasattr(float_precision, "itemsize"):
            float_precision = 8 * float_precision.itemsize  # a dtype of torch
        if float_precision not in (16, 32, 64):
            raise ValueError(f"float_precision is {float_precision}; it must be 16, 32 or 64")
        if not hasattr(self, "source") or not hasattr(self, "eos"):
            raise TypeError(f"{type(self).__name__} must set source and eos before this __init__")
        self.device = device
        self.float_precision = float_precision
        kind: type = type(self)
        library = sys.modules["torch"] if takes_torch_dtypes(kind) else np
        self.float = getattr(library, f"float{float_precision}")
        self.conditional = conditional
        vars(self).setdefault("fixed_distr_params", fixed_distr_params)
        vars(self).setdefault("random_distr_params", random_distr_params)
        self.id = env_id
        self.skip_mask_check = skip_mask_check
        self.continuous = self.continuous or continuous
        self.state: State = clone(self.source)
        self.done = False
        self.n_actions = 0
        self.action_space = self.get_action_space()
        self.action_space_dim = len(self.action_space)
        self.action_dim = len(self.eos)

    # What a subclass defines.

    def get_action_space(self) -> list[Action]:
        """Every action, each a tuple of as many numbers, with EOS last."""
        raise NotImplementedError(f"{type(self).__name__} must define get_action_space")

    def get_mask_invalid_actions_forward(
        self, state: State = None, done: bool | None = None
    ) -> list[bool]:
        return [self._get_done(done)] * self.action_space_dim

    def get_parents(
        self, state: State = None, done: bool | None = None, action: Action | None = None
    ) -> tuple[list[State], list[Action]]:
        """The preceding states, and the action from each. When done: the state itself, by EOS."""
        raise NotImplementedError(f"{type(self).__name__} must define get_parents")

    def step(self, action: Action, skip_mask_check: bool = False) -> tuple[State, Action, bool]:
        """Returns the state, the action, and whether it was valid. Start with `_pre_step`."""
        raise NotImplementedError(f"{type(self).__name__} must define step")

    # What it may define.

    def get_mask_invalid_actions_backward(
        self, state: State = None, done: bool | None = None, parents_a: list[Action] | None = None
    ) -> list[bool]:
        if parents_a is None:
            parents_a = self.get_parents(self._get_state(state), self._get_done(done))[1]
        valid = set(map(plain_action, parents_a))
        return [action not in valid for action in self.action_space]

    def step_backwards(
        self, action: Action, skip_mask_check: bool = False
    ) -> tuple[State, Action, bool]:
        """Undoes a forward action."""
        allowed, _, action = self._pre_step(action, True, skip_mask_check)
        parents, actions = self.get_parents(self.state, self.done) if allowed else ([], [])
        for parent, parent_action in zip(parents, actions, strict=True):
            if plain_action(parent_action) == action:
                self.state, self.done = clone(parent), False
                self.n_actions += 1
                return self.state, action, True
        return self.state, action, False

    def states2policy(self, states: Sequence[State]) -> Tensor:
        """A policy network's inputs: (batch, policy_input_dim)."""
        try:
            rows = [to_numpy(state, "a state").ravel() for state in states]
            return self._result(np.array(rows), states)
        except (TypeError, ValueError):
            raise NotImplementedError(
                f"{type(self).__name__} must define states2policy: its states are not equally "
                "long lists of numbers"
            ) from None

    def states2proxy(self, states: Sequence[State]) -> Any:
        """What a reward function is given: here the states. Each built-in class says its own."""
        return states

    def state2readable(self, state: State = None) -> str:
        state = self._get_state(state)
        return repr(state.tolist() if hasattr(state, "tolist") else state)

    def readable2state(self, readable: str) -> State:
        try:
            state = ast.literal_eval(readable.strip())
        except (SyntaxError, ValueError):
            raise ValueError(f"{type(self).__name__}: cannot read {readable!r:.80}") from None
        if isinstance(self.source, np.ndarray):
            return np.array(state, self.source.dtype)
        return self.source.new_tensor(state) if is_torch(self.source) else state

    def _get_max_trajectory_length(self) -> int:
        return 100

    def _compute_mask_dim(self) -> int:
        return self.action_space_dim

    def get_policy_output(self, params: Any = None) -> Tensor:
        """The outputs of a policy that is not learned. A continuous environment defines its own."""
        return self._result(np.ones(self.action_space_dim), None)

    # The position.

    def set_id(self: Env, env_id: int | str) -> Env:
        self.id = env_id
        return self

    def reset(self: Env, env_id: int | str | None = None) -> Env:
        self.state, self.done, self.n_actions = clone(self.source), False, 0
        self.id = self.id if env_id is None else env_id
        return self

    def set_state(self: Env, state: State, done: bool = False) -> Env:
        self.state, self.done = clone(state), bool(done)
        return self

    def copy(self: Env) -> Env:
        """An independent environment at the same position."""
        return copy.deepcopy(self)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_cached"}

    def _get_state(self, state: State = None, do_copy: bool = False) -> State:
        state = self.state if state is None else state
        return clone(state) if do_copy else state

    def _get_done(self, done: bool | None = None) -> bool:
        return self.done if done is None else bool(done)

    def _pre_step(
        self, action: Action, backward: bool = False, skip_mask_check: bool = False
    ) -> tuple[bool, State, Action]:
        """Whether the action may be taken, then the state and the action as a tuple."""
        action = plain_action(action)
        allowed = action in self.action_space and (backward or not self.done)
        if allowed and not (skip_mask_check or self.skip_mask_check):
            allowed = not self._mask(self.state, self.done, backward)[self.action2index(action)]
        return allowed, self.state, action

    # Queries.

    @cached_property
    def max_traj_length(self) -> int:
        return self._get_max_trajectory_length()

    @cached_property
    def policy_input_dim(self) -> int:
        return int(to_numpy(self.states2policy([self.source]), "the policy input").size)

    @cached_property
    def mask_dim(self) -> int:
        return self._compute_mask_dim()

    @cached_property
    def policy_output_dim(self) -> int:
        return len(self.fixed_policy_output)

    @cached_property
    def fixed_policy_output(self) -> Tensor:
        return self.get_policy_output(self.fixed_distr_params)

    @cached_property
    def random_policy_output(self) -> Tensor:
        return self.get_policy_output(self.random_distr_params)

    @cached_property
    def broad_policy_output(self) -> Tensor:
        """A policy that reaches everywhere: add it to a fresh network's outputs."""
        return self._result(np.zeros(self.policy_output_dim), None)

    @staticmethod
    def equal(state_x: State, state_y: State) -> bool:
        return freeze(state_x) == freeze(state_y)

    @staticmethod
    def isclose(
        state_x: State,
        state_y: State,
        rtol: float = 1e-5,
        atol: float = 1e-8,
        do_equal: bool = False,
    ) -> bool:
        return are_close(state_x, state_y, *((0, 0) if do_equal else (rtol, atol)))

    def get_mask(
        self, state: State = None, done: bool | None = None, backward: bool = False
    ) -> list[bool]:
        return self._mask(self._get_state(state), self._get_done(done), backward)

    def traj2readable(self, traj: Sequence[Action] | None = None) -> str:
        return str(traj).translate(str.maketrans("()", "[]", ","))

    def get_trajectories(
        self,
        traj_list: list[list[State]],
        traj_actions_list: list[list[Action]],
        current_traj: list[State],
        current_actions: list[Action],
    ) -> tuple[list[list[State]], list[list[Action]]]:
        """Appends to the two lists every way back to the source that begins as the current one."""
        parents, actions = self.get_parents(current_traj[-1], False)
        if not parents:
            traj_list.append(current_traj)
            traj_actions_list.append(current_actions)
        for parent, action in zip(parents, actions, strict=True):
            longer = [*current_traj, parent], [*current_actions, action]
            self.get_trajectories(traj_list, traj_actions_list, *longer)
        return traj_list, traj_actions_list

    def is_source(self, state: State = None) -> bool:
        return self.equal(self._get_state(state), self.source)

    def state2policy(self, state: State = None) -> Tensor:
        return self.states2policy([self._get_state(state)])[0]

    def state2proxy(self, state: State = None) -> Any:
        """A batch of one."""
        return self.states2proxy([self._get_state(state)])

    def action2index(self, action: Action) -> int:
        """The position of the action's representative in the action space."""
        action = plain_action(action)
        return self.action_space.index(
            self.action2representative(action) if self.continuous else action
        )

    def actions2indices(self, actions: Tensor) -> Tensor:
        return like(np.array([self.action2index(action) for action in actions], np.int64), actions)

    def action2representative(self, action: Action) -> Action:
        if self.continuous and plain_action(action) not in self.action_space:
            return self.action_space[0]
        return self.action_space[self.action_space.index(plain_action(action))]

    def get_valid_actions(
        self,
        mask: Tensor = None,
        state: State = None,
        done: bool | None = None,
        backward: bool = False,
    ) -> list[Action]:
        """The actions that a mask allows; for a continuous stage, their representatives."""
        if mask is None:
            mask = self._mask(self._get_state(state), self._get_done(done), backward)
        return self._actions_allowed(mask, self._get_state(state), bool(backward))

    def _actions_allowed(self, mask: Tensor, state: State, backward: bool) -> list[Action]:
        flags = to_numpy(mask, "the mask")
        if flags.shape != (self.action_space_dim,):
            raise ValueError(
                f"{type(self).__name__}: mask has shape {flags.shape}; it must be "
                f"{self.action_space_dim} flags, unless get_valid_actions is its own"
            )
        return [
            action for action, masked in zip(self.action_space, flags, strict=True) if not masked
        ]

    def mask_conditioning(self, mask: Tensor, env_cond: GFlowNetEnv, backward: bool) -> Any:
        """`mask`, narrowed to what the more restricted `env_cond` allows in this state."""
        with self._engine() as engine, Engine(env_cond, outside=True) as other:
            flags = engine.mask(mask)
            state = other.state(env_cond._adopt(self.state), self.done)
            check(
                lib.pullarm_flow_condition(
                    engine.handle, pointer(flags), other.handle, state, bool(backward)
                )
            )
        return flags.tolist() if isinstance(mask, list | tuple) else like(flags, mask)

    # Policies.

    def seed(self: Env, seed: int) -> Env:
        """Gives the environment a random stream of its own. Until then it draws from torch's
        global one for tensors, and from NumPy's otherwise."""
        self._generator = np.random.default_rng(seed)
        return self

    def sample_actions_batch(
        self,
        policy_outputs: Tensor,
        mask: Tensor = None,
        states_from: Sequence[State] | None = None,
        is_backward: bool = False,
        random_action_prob: float = 0.0,
        temperature_logits: float = 1.0,
    ) -> list[Action]:
        """An action for each row of outputs. A continuous stage needs `states_from`."""
        with self._engine() as engine:
            batch, _kept = engine.batch(policy_outputs, mask, states_from, is_backward)
            actions = np.empty((batch.count, self.action_dim))
            settings = random_action_prob or 0.0, temperature_logits, self._draw(policy_outputs)
            check(
                lib.pullarm_flow_sample_actions(engine.handle, batch, *settings, pointer(actions))
            )
        return [whole_where_possible(row) for row in actions.tolist()]

    def get_logprobs(
        self,
        policy_outputs: Tensor,
        actions: Tensor,
        mask: Tensor,
        states_from: Sequence[State] | None,
        is_backward: bool,
    ) -> Tensor:
        """Each action's log-probability or log-density. Differentiable, once, for torch tensors."""
        with self._engine() as engine:
            batch, _kept = engine.batch(policy_outputs, mask, states_from, is_backward)
            taken = engine.rows(actions, np.float64, "actions", self.action_dim)
            engine.check_rows(batch.count, actions=taken)
            log_probs, tensor = np.empty(batch.count), is_torch(policy_outputs)
            wanted = tensor and policy_outputs.requires_grad
            gradients = np.empty((batch.count, self.policy_output_dim)) if wanted else None
            results = pointer(log_probs), pointer(gradients)
            check(lib.pullarm_flow_log_probs(engine.handle, batch, pointer(taken), *results))
        if not tensor:
            return log_probs
        kind = policy_outputs.dtype if policy_outputs.is_floating_point() else None
        result = like(log_probs, policy_outputs).to(kind)
        if gradients is None:
            return result
        from pullarm.flow._autograd import WithGradients

        slopes = like(gradients, policy_outputs).to(kind)
        return WithGradients.apply(policy_outputs, result, slopes)

    def randomize_and_temper_sampling_distribution(
        self,
        policy_outputs: Tensor,
        probability_random_action: float = 0.0,
        temperature: float = 1.0,
    ) -> Tensor:
        """For a `sample_actions_batch` of your own: the outputs to draw from."""
        outputs = policy_outputs / temperature
        if probability_random_action:
            rng = np.random.default_rng(self._draw(outputs))
            chosen = like(rng.random(len(outputs)) < probability_random_action, outputs)
            outputs[chosen] = like(
                to_numpy(self.random_policy_output, "the random policy"), outputs
            )
        return outputs

    def step_random(self, backward: bool = False) -> tuple[State, Action, bool]:
        """One step of the random policy."""
        mask = self._mask(self.state, self.done, backward)
        outputs = self.random_policy_output[None]
        masks = like(np.array([to_numpy(mask, "the mask")], bool), outputs)
        action = self.sample_actions_batch(clone(outputs), masks, [self.state], backward, 1.0)[0]
        return self.step_backwards(action) if backward else self.step(action)

    def trajectory_random(self, backward: bool = False) -> tuple[State, list[Action]]:
        """Steps at random until done, or back to the source. Returns that state and the actions."""
        actions: list[Action] = []
        while (self.done or not self.is_source()) if backward else not self.done:
            _, action, valid = self.step_random(backward)
            if not valid or len(actions) == self.max_traj_length:
                fault = "outran max_traj_length" if valid else f"refused the unmasked {action}"
                raise ValueError(f"{type(self).__name__} {fault}; see pullarm.flow.check")
            actions.append(action)
        return self.state, actions

    def get_random_terminating_states(self, n_states: int, seed: int | None = None) -> list[State]:
        """The ends of random trajectories from the source, all taken inside the engine."""
        return _listing.random_objects(self, as_count(n_states, "n_states", 0), self._seed(seed))

    def get_random_states(
        self,
        n_states: int,
        unique: bool = True,
        exclude_source: bool = False,
        max_attempts: int = 1000,
    ) -> list[State]:
        """Unfinished states, each from a random place on a random trajectory."""
        return _listing.random_states(self, n_states, unique, exclude_source, max_attempts)

    def get_all_terminating_states(self) -> list[State]:
        """Every object, of a discrete environment of up to five million states."""
        return _listing.all_objects(self)

    def get_uniform_terminating_states(self, n_states: int, seed: int | None = None) -> list[State]:
        """Objects, each as likely. Unless it is a built-in leaf or a plain Stack, it is listed."""
        rng = np.random.default_rng(self._seed(seed))
        return self._uniform_objects(as_count(n_states, "n_states", 0), rng)

    def _uniform_objects(self, count: int, rng: np.random.Generator) -> list[State]:
        objects = self.get_all_terminating_states()
        return [clone(objects[index]) for index in rng.integers(len(objects), size=count)]

    def _seed(self, seed: int | None) -> int:
        return self._draw(None) if seed is None else as_count(seed, "seed", 0)

    # The engine's side.

    def _part(self, path: tuple[int, ...], outside: bool) -> Part:
        return (ContinuousPart if self.continuous else ForeignPart)(self, path)

    def _engine(self, masking: bool = False) -> Engine:
        """Only masks, and the steps and parents that follow from them, depend on the settings."""
        if self._cached is None or (masking and self._cached.is_stale()):
            self._cached = Engine(self)
        return self._cached

    def _has_hooks(self) -> bool:
        return False

    def _excluded(self) -> Sequence[bool]:
        """The actions or dimensions that are switched off at present, for the leaves with any."""
        return ()

    def _settings(self) -> dict[str, Any]:
        """The attributes through which a hook may restrict this stage."""
        return {name: value for name, value in vars(self).items() if name not in _NOT_SETTINGS}

    def _adopt(self, state: State) -> State:
        """A state of a less restricted environment, in this one's format."""
        return state

    def _place(self, state: State, done: bool, derive: bool = False) -> None:
        """Follows the Stack above to a position."""
        self.set_state(state, done)

    def _mask(self, state: State, done: bool, backward: bool) -> list[bool]:
        if backward:
            return self.get_mask_invalid_actions_backward(state, done)
        return self.get_mask_invalid_actions_forward(state, done)

    def _result(self, array: Array, states: object) -> Tensor:
        """Floats of this environment's precision, as a tensor if the states or `device` ask."""
        array = array.astype(f"float{self.float_precision}", copy=False)
        if not isinstance(self.float, type):
            return to_device(array, self.device)
        if is_torch(tensor := find_tensor(states)):
            return like(array, tensor)
        return to_device(
            array, None if isinstance(self.device, str) and self.device == "cpu" else self.device
        )

    def _draw(self, outputs: object) -> int:
        if self._generator is not None:
            return int(self._generator.integers(2**62))
        if is_torch(outputs):
            return int(sys.modules["torch"].randint(2**62, ()))
        return int(np.random.randint(2**62, dtype=np.int64))


def _unknown_argument(kind: type, name: str) -> TypeError:
    makers = [vars(base)["__init__"] for base in kind.__mro__[:-1] if "__init__" in vars(base)]
    known = [each for maker in makers for each in inspect.signature(maker).parameters]
    hint = suggestion(name, [*known, "constraints"])
    return TypeError(f"{kind.__name__} has no argument {name!r}{hint}")


def suggestion(name: str, known: Sequence[str]) -> str:
    nearest = difflib.get_close_matches(name, known, 1)
    return f"; did you mean {nearest[0]!r}?" if nearest and nearest != [name] else ""


def refuse_class(given: object) -> None:
    if isinstance(given, type) and issubclass(given, GFlowNetEnv):
        raise TypeError(f"{given.__name__} is a class; call it, as in {given.__name__}()")
