"""An environment, a reward and the options of training, as the spec that the engine takes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from pullarm._native import check, from_value, lib, to_value
from pullarm.flow._engine import Rules
from pullarm.flow._rewards import Reward, is_table, reward_spec
from pullarm.flow.base import GFlowNetEnv
from pullarm.flow.specs import Spec, is_built_in, make, read

_REWARD_OPTIONS = ["transform", "alpha", "beta", "input"]


def shaped(reward: Reward | None, options: dict[str, Any]) -> Reward | None:
    """Moves to a function the options that are its own."""
    reward = {"function": reward} if callable(reward) else reward
    if isinstance(reward, Mapping) and "function" in reward:
        return {**reward, **{key: options.pop(key) for key in _REWARD_OPTIONS if key in options}}
    return reward


def modules_of(policy: Any, backward_policy: Any, state_flow: Any) -> dict[str, Any]:
    """True stands for a head of the policy."""
    named = {"policy": policy, "backward_policy": backward_policy, "state_flow": state_flow}
    modules = {name: each for name, each in named.items() if each is not None and each is not False}
    if policy is None and any(each is not True for each in modules.values()):
        raise TypeError("backward_policy= and state_flow= go with a policy= of your own")
    return {} if policy is None else modules


def prepare(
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
        if is_table(options.get("path")) and isinstance(reward, Mapping):
            reward, options = {**reward, "path": options["path"]}, dict(options)
            del options["path"]
        plain = _is_plain(reward)
        value = to_value(spec | {"reward": reward if plain else None}, "the spec")
        check(lib.pullarm_flow_spec_set(value, to_value(options)))
        spec = {"train": {}} | from_value(value)
        rules, reward = Rules(make(spec), outside=True), spec["reward"] if plain else reward
    return rules, spec | {"reward": reward_spec(reward, rules.root)}


def _is_plain(reward: Any) -> bool:
    """Whether a reward's spec holds no function and no data frame."""
    if isinstance(reward, dict | list | tuple):
        return all(map(_is_plain, reward.values() if isinstance(reward, dict) else reward))
    return not callable(reward) and not is_table(reward)
