"""A trained sampler, and what it draws."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pullarm._arrays import Array, as_count, pointer
from pullarm._native import (
    Observer,
    Path,
    Pointer,
    check,
    create,
    encode,
    fetch_text,
    fetch_value,
    ffi,
    lib,
    new_struct,
    to_value,
)
from pullarm.flow._engine import Rules
from pullarm.flow._objects import Given, as_states, given_texts
from pullarm.flow._policy import TorchPolicy
from pullarm.flow._problem import modules_of, prepare, shaped
from pullarm.flow._rewards import Reward
from pullarm.flow._states import State
from pullarm.flow.base import GFlowNetEnv, refuse_class
from pullarm.flow.specs import Spec, make


@dataclass(frozen=True)
class Samples:
    """Objects, with each one's reward and the log of its chance (or density) of being drawn."""

    states: list[State]
    objects: list[str]
    """The states as text."""
    rewards: Array | None
    """Under `max_queries`, NaN where the reward was never asked."""
    log_probs: Array | None
    exact: bool
    """Whether `log_probs` are exact, rather than estimated from backward trajectories."""
    log_rewards: Array | None = None

    def __len__(self) -> int:
        return len(self.states)


class Sampler:
    """A trained GFlowNet. Each key of `results`, such as `tv` or `log_z`, is an attribute too."""

    def __init__(self, handle: Pointer, rules: Rules, parts: dict[str, Any]) -> None:
        """`parts` is what `load` needs beside the file."""
        self._handle, self._rules, self._parts = handle, rules, parts
        self.env = rules.env

    @classmethod
    def load(
        cls,
        path: Path,
        env: GFlowNetEnv | Spec | None = None,
        reward: Reward | None = None,
        *,
        policy: Any = None,
        backward_policy: Any = None,
        state_flow: Any = None,
        device: Any = None,
        **shaping: Any,
    ) -> Sampler:
        """From a file, or the folder `out`. A file holds no Python code: if either the environment
        or the reward had any, pass both again, with the function's `transform` and so on. It is
        refused if they are seen to have changed. Modules of your own get the saved weights."""
        file = _checkpoint(path)
        refuse_class(env)
        if callable(env) or (env is None and reward is not None):
            raise TypeError("pass the environment along with the reward: load(path, env, reward)")
        reward, modules = shaped(reward, shaping), modules_of(policy, backward_policy, state_flow)
        if shaping:
            raise TypeError(
                f"load takes no {next(iter(shaping))!r}; the file says how it was trained"
            )
        if env is None and modules:
            raise TypeError("pass the environment and the reward along with the policy")
        if env is None:
            handle = create("pullarm_flow_sampler", lib.pullarm_flow_sampler_load, file, ffi.NULL)
            inner = lib.pullarm_flow_sampler_env(handle)
            env = make(fetch_value(lib.pullarm_flow_env_describe, inner)["spec"])
            return cls(handle, Rules(env, outside=True), {})
        rules, spec = prepare(env, reward, {})
        del spec["train"]
        if modules:
            spec["train"] = {"policy": TorchPolicy(rules.env, modules, device).callback}
        with rules, rules.building():
            value = to_value(spec, "the spec")
            check(lib.pullarm_flow_read_files(value, ffi.NULL))
            handle = create("pullarm_flow_sampler", lib.pullarm_flow_sampler_load, file, value)
        return cls(handle, rules, {"env": env, "reward": reward, **modules})

    def __reduce__(self) -> tuple[Any, ...]:
        """Functions and modules of your own are pickled too, so they must allow that."""
        with tempfile.TemporaryDirectory() as folder:
            self.save(folder)
            with open(_checkpoint(folder), "rb") as file:
                stored = file.read()
        known = {"results": self.results} if "results" in vars(self) else None
        return _restore, (stored, self._parts), known

    @cached_property
    def results(self) -> dict[str, Any]:
        """What `pullarm flow train` keeps in results.json."""
        observer = Observer()
        with self._rules, observer as watching:
            results = fetch_value(lib.pullarm_flow_sampler_describe, self._handle, watching)
        return results | {"notes": observer.notices}  # type: ignore[no-any-return]

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("_") and name != "results" and name in self.results:
            return self.results[name]
        raise AttributeError(f"a Sampler has no attribute {name!r}")

    def __getitem__(self, key: str) -> Any:
        return self.results[key]

    def __str__(self) -> str:
        brief = to_value(self.results | {"distribution": None, "curve": None})
        return fetch_text(lib.pullarm_flow_results_table, brief).rstrip()

    def sample(
        self,
        count: int,
        seed: int | None = None,
        log_probs: bool = True,
        *,
        rewards: bool = True,
        given: Given | None = None,
        temperature: float = 1,
        best: int | None = None,
        min_distance: float = 0,
    ) -> Samples:
        """Draws objects. Where states are not listed, `log_probs` costs up to 17 more rollouts.

        `given` fixes a Stack's first stages, each by its text or its state, as in `["furan"]`. A
        `temperature` below 1 favours the likelier actions of discrete stages. Of the draws whose
        reward is known, `best` keeps that many of the highest reward, which differ in at least
        `min_distance` options, letters or coordinates.
        """
        count = as_count(count, "count", 0)
        seed = self.env._seed(seed)
        if not temperature > 0:
            raise ValueError(f"temperature is {temperature}; it must be in [0.001, 1000]")
        if best is None and min_distance:
            raise ValueError("min_distance is between the best objects; say how many with best=")
        if best is not None and not rewards:
            raise ValueError("best needs the rewards")
        best = None if best is None else as_count(best, "best", 1)
        arrays: dict[str, Array] = {"states": np.empty((count, 1 + self._rules.root.width))}
        arrays |= {"log_rewards": np.empty(count)} if rewards else {}
        arrays |= {"log_probs": np.empty(count)} if log_probs else {}
        exact, all_exact = ffi.new("_Bool *"), True
        chunk = 1024  # between chunks, Python sees to Ctrl-C
        with self._rules as rules:
            texts = to_value(given_texts(rules.root, given), "given")
            how = {"exact": exact, "given": texts, "temperature": temperature}
            for first in range(0, count, chunk):
                pointers = {name: pointer(array[first:]) for name, array in arrays.items()}
                samples = new_struct("pullarm_flow_samples", **how, **pointers)
                size = min(chunk, count - first)
                check(lib.pullarm_flow_sampler_sample(self._handle, seed, first, size, samples))
                all_exact &= exact[0]
            env = lib.pullarm_flow_sampler_env(self._handle)
            if best is not None:
                kept = _select(env, arrays["states"], arrays["log_rewards"], best, min_distance)
                arrays = {name: array[kept] for name, array in arrays.items()}
            packed, logs = arrays["states"], arrays.get("log_rewards")
            states = rules.unpack_batch(pointer(packed), len(packed))
            objects = [fetch_text(lib.pullarm_flow_write, env, pointer(row)) for row in packed]
        with np.errstate(over="ignore"):
            values = None if logs is None else np.exp(logs)
        return Samples(states, objects, values, arrays.get("log_probs"), all_exact, logs)

    def log_probs(self, states: Iterable[State | str], seed: int | None = None) -> Array:
        """The log of the chance (or density) of drawing each object, given as a state or as text:
        -inf where the rules do not lead. It is exact where a sample's is, or else estimated."""
        seed = self.env._seed(seed)
        with self._rules as rules:
            packed = rules.pack_batch(as_states(self.env, states))
            chances = np.empty(len(packed))
            arrays = pointer(packed), pointer(chances)
            check(lib.pullarm_flow_sampler_log_probs(self._handle, seed, len(packed), *arrays))
        return chances

    def save(self, path: Path) -> None:
        """To a file; or, if `path` is a folder or ends in a slash, as that folder's checkpoint,
        from which `train(..., out=path)` goes on."""
        if os.fspath(path).endswith(("/", os.sep)):
            os.makedirs(path, exist_ok=True)
        with self._rules:
            check(lib.pullarm_flow_sampler_save(self._handle, _checkpoint(path)))


def _select(env: Pointer, states: Array, scores: Array, best: int, min_distance: float) -> Array:
    indices, found = np.empty(min(best, len(states)), np.uintp), ffi.new("size_t *")
    selection = new_struct(
        "pullarm_flow_selection",
        count=len(states),
        states=pointer(states),
        scores=pointer(scores),
        best=len(indices),
        min_distance=min_distance,
        indices=ffi.from_buffer("size_t[]", indices),
    )
    check(lib.pullarm_flow_select(env, selection, found))
    return indices[: found[0]]


def _checkpoint(path: Path) -> bytes:
    return encode(os.path.join(path, "checkpoint.bin") if os.path.isdir(path) else path, "path")


def _restore(stored: bytes, parts: dict[str, Any]) -> Sampler:
    with tempfile.TemporaryDirectory() as folder:
        with open(_checkpoint(folder), "wb") as file:
            file.write(stored)
        return Sampler.load(folder, **parts)
