"""Training a sampler, and drawing from it."""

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
    Progress,
    check,
    create,
    encode,
    fetch_text,
    fetch_value,
    ffi,
    from_value,
    lib,
    new_struct,
    own,
    to_value,
)
from pullarm.flow._engine import Rules
from pullarm.flow._objects import Given, as_states, data_texts, given_texts
from pullarm.flow._rewards import Reward, reward_spec
from pullarm.flow._states import State
from pullarm.flow.base import GFlowNetEnv, refuse_class
from pullarm.flow.specs import Spec, is_built_in, make, read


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

    def __init__(self, handle: Pointer, rules: Rules) -> None:
        self._handle, self._rules = handle, rules
        self.env = rules.env

    @classmethod
    def load(
        cls, path: Path, env: GFlowNetEnv | Spec | None = None, reward: Reward | None = None
    ) -> Sampler:
        """From a file, or the folder `out`. A file holds no Python code: if either the environment
        or the reward had any, pass both again. It is refused if they are seen to have changed."""
        file = _checkpoint(path)
        refuse_class(env)
        if callable(env) or (env is None and reward is not None):
            raise TypeError("pass the environment along with the reward: load(path, env, reward)")
        if env is None:
            handle = create("pullarm_flow_sampler", lib.pullarm_flow_sampler_load, file, ffi.NULL)
            inner = lib.pullarm_flow_sampler_env(handle)
            env = make(fetch_value(lib.pullarm_flow_env_describe, inner)["spec"])
            return cls(handle, Rules(env, outside=True))
        rules, spec = _prepare(env, reward, {})
        spec.pop("train")
        with rules, rules.building():
            value = to_value(spec, "the spec")
            return cls(
                create("pullarm_flow_sampler", lib.pullarm_flow_sampler_load, file, value), rules
            )

    @cached_property
    def results(self) -> dict[str, Any]:
        """What `pullarm flow train` keeps in results.json."""
        with self._rules, Observer() as observer:
            return fetch_value(lib.pullarm_flow_sampler_describe, self._handle, observer)  # type: ignore[no-any-return]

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
        """Draws objects. Where the states cannot be listed, `log_probs` costs up to 17 more rollouts.

        `given` fixes a Stack's first stages, each by its text or its state, as in `["furan"]`. A
        `temperature` below 1 favours the likelier actions of discrete stages. `best` keeps that many
        of the highest reward, which differ in at least `min_distance` options, letters or
        coordinates.
        """
        count = as_count(count, "count", 0)
        seed = self.env._draw(None) if seed is None else as_count(seed, "seed", 0)
        if not temperature > 0:
            raise ValueError(f"temperature is {temperature}; it must be in [0.001, 1000]")
        if best is None and min_distance:
            raise ValueError("min_distance is between the best objects; say how many with best=")
        if best is not None and not rewards:
            raise ValueError("best needs the rewards")
        best = None if best is None else as_count(best, "best", 1)
        arrays = {"states": np.empty((count, 1 + self._rules.root.width))}
        arrays |= {"log_rewards": np.empty(count)} if rewards else {}
        arrays |= {"log_probs": np.empty(count)} if log_probs else {}
        exact, chunk = ffi.new("_Bool *"), 1024  # between chunks, Python sees to Ctrl-C
        with self._rules as rules:
            texts = to_value(given_texts(rules.root, given), "given")
            how = {"exact": exact, "given": texts, "temperature": temperature}
            for first in range(0, count, chunk):
                pointers = {name: pointer(array[first:]) for name, array in arrays.items()}
                samples = new_struct("pullarm_flow_samples", **how, **pointers)
                size = min(chunk, count - first)
                check(lib.pullarm_flow_sampler_sample(self._handle, seed, first, size, samples))
            env = lib.pullarm_flow_sampler_env(self._handle)
            if best is not None:
                kept = _select(env, arrays["states"], arrays["log_rewards"], best, min_distance)
                arrays = {name: array[kept] for name, array in arrays.items()}
            packed, logs = arrays["states"], arrays.get("log_rewards")
            states = rules.unpack_batch(pointer(packed), len(packed))
            objects = [fetch_text(lib.pullarm_flow_write, env, pointer(row)) for row in packed]
        with np.errstate(over="ignore"):
            values = None if logs is None else np.exp(logs)
        return Samples(states, objects, values, arrays.get("log_probs"), bool(exact[0]), logs)

    def log_probs(self, states: Iterable[State | str], seed: int | None = None) -> Array:
        """The log of the chance (or density) of drawing each object, given as a state or as text:
        -inf where the rules do not lead. It is exact where a sample's is, and otherwise estimated."""
        seed = self.env._draw(None) if seed is None else as_count(seed, "seed", 0)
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


def train(
    env: GFlowNetEnv | Spec,
    reward: Reward | None = None,
    *,
    data: Path | Iterable[State | str] | None = None,
    init: Sampler | Path | None = None,
    out: Path | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Sampler:
    """Trains a sampler to draw each object in proportion to its reward.

    `env` is an environment, a preset's name, a YAML file or a spec. `reward` is a name such as
    "hypergrid", a spec, or a function from `env.states2proxy(states)` to one reward per state.
    `{"function": f, "input": "state"}` gives it the states instead, and `"text"` their names.
    `options` are those of `pullarm list train`, or a function's `transform`, `alpha` and `beta`;
    with a spec, any key that `--set` takes.

    `data` holds objects to learn from, as states or texts, or is a file of their texts. `init` is a
    sampler of the same environment, or a saved one, whose weights training starts from.

    With `out`, a checkpoint is kept in that folder. The same call resumes from it, and one with
    more `trajectories` trains on.
    """
    if callable(reward):
        shaping = {
            key: options.pop(key) for key in ["transform", "alpha", "beta"] if key in options
        }
        reward = {"function": reward, **shaping}
    rules, spec = _prepare(env, reward, options)
    if data is not None:
        spec["train"]["data"] = data_texts(rules.env, data)
    if not isinstance(init, Sampler):
        spec["train"] |= {} if init is None else {"init": init}
        return _train(rules, spec, out, progress)
    with tempfile.TemporaryDirectory() as folder:
        init.save(folder)
        spec["train"]["init"] = folder
        return _train(rules, spec, out, progress)


def _train(
    rules: Rules, spec: dict[str, Any], out: Path | None, progress: Progress | None
) -> Sampler:
    value = to_value(spec, "the spec")
    folder = ffi.NULL if out is None else encode(out, "out")
    results, handle = ffi.new("pullarm_value **"), ffi.new("pullarm_flow_sampler **")
    with rules, rules.building(), Observer(progress) as observer:
        check(lib.pullarm_flow_train(value, folder, observer, results, handle))
        sampler = Sampler(own(handle[0], lib.pullarm_flow_sampler_destroy, value), rules)
        sampler.results = from_value(own(results[0], lib.pullarm_value_destroy))
    return sampler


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


def _prepare(
    env: GFlowNetEnv | Spec, reward: Reward | None, options: dict[str, Any]
) -> tuple[Rules, dict[str, Any]]:
    spec = {} if isinstance(env, GFlowNetEnv) else read(env)
    reward = spec.pop("reward", None) if reward is None else reward
    if reward is None:
        raise TypeError("a reward is needed: a function, a spec or a name such as 'hypergrid'")
    if isinstance(env, GFlowNetEnv) or not is_built_in(spec.get("env")):
        rules = Rules(env if isinstance(env, GFlowNetEnv) else make(spec), outside=True)
        spec |= {"env": rules.spec, "train": (spec.get("train") or {}) | options}
    else:
        plain = _is_plain(reward)
        value = to_value(spec | {"reward": reward if plain else None}, "the spec")
        check(lib.pullarm_flow_spec_set(value, to_value(options)))
        spec = {"train": {}} | from_value(value)
        rules, reward = Rules(make(spec), outside=True), spec["reward"] if plain else reward
    return rules, spec | {"reward": reward_spec(reward, rules.root)}


def _is_plain(reward: Any) -> bool:
    """Whether a reward's spec holds no function."""
    if isinstance(reward, dict | list | tuple):
        return all(map(_is_plain, reward.values() if isinstance(reward, dict) else reward))
    return not callable(reward)
