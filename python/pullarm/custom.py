"""Policies of your own, for `pullarm.run` and `pullarm.Policy`. Any class like this one will do:

    class Greedy:
        def __init__(self, n_arms, n_features, step=0.1):
            self.weights, self.step = np.zeros((n_arms, n_features)), step

        def score(self, x):
            return self.weights @ x

        def learn(self, x, arm, reward):
            self.weights[arm] += self.step * (reward - self.weights[arm] @ x) * x

- The constructor is given `n_arms`, `n_features`, `seed` and `per_arm` (whether arms have features
  of their own) if it names them. Its other parameters become options. One that every policy has
  already, such as `epsilon`, is listed as `epsilon_`.
- `score(x)` returns a number for each arm. `x` is [n_features], or [K][n_features] where arms have
  features of their own. A class may have `choose(x)` instead, which returns an arm. Either is also
  given `eligible`, [K], if it names it.
- `learn(x, arm, reward)` sees the played arm's features, and `weight` and `propensity` if it names
  them. Optional are `update()`, which follows each batch, and `add_arms(n_arms)`.
- `score_kind` is "sampled" unless the class says "fixed" (no randomness), "gaussian" (`score`
  returns means and deviations) or "weights" (arms are drawn in proportion). These make
  probabilities exact and cheap. With "forecasts", `score` returns expected rewards, alone or with
  their deviations, and the engine explores around them by the option `exploration`.
- Keep any generator of NumPy or `random` in an attribute. It is seeded anew after a load or a fork.

A scikit-learn regressor, or one of `pullarm.bandits`, may stand where such a class does.

Instances are saved with `pickle`, so load only such files as you would run as code.
"""

from __future__ import annotations

import pickle
import random
import sys
from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any, TypeAlias

import numpy as np

from pullarm._arrays import Array, as_array, as_count, is_module, view
from pullarm._contexts import join, joined_width
from pullarm._native import (
    Pointer,
    callback,
    check,
    create,
    encode,
    fetch_text,
    fetch_value,
    ffi,
    from_value,
    lib,
    new_struct,
    to_value,
)

__all__ = ["register"]

Factory: TypeAlias = Callable[..., Any]
"""A class, or a `functools.partial` of one."""

SUPPLIED = ("n_arms", "n_features", "seed", "per_arm")
_KINDS = {
    "fixed": lib.PULLARM_SCORES_FIXED,
    "gaussian": lib.PULLARM_SCORES_GAUSSIAN,
    "sampled": lib.PULLARM_SCORES_SAMPLED,
    "weights": lib.PULLARM_SCORES_WEIGHTS,
    "forecasts": lib.PULLARM_SCORES_FORECASTS,
}
_ANY_DATA = lib.PULLARM_CALLBACK - 1

_types: list[_Type] = []  # the engine points into every one for as long as the process lives


def register(factory: Factory, name: str | None = None) -> str:
    """Makes a class known by `name`, or its own, as `Policy.load` needs. Returns the name."""
    factory = adapted(factory, {})[0]
    name = name or name_of(factory)
    known = registered(name)
    if known is None or known.factory is not factory:
        _types.append(_Type(factory, name))
    return name


def registered(name: str) -> _Type | None:
    return next((known for known in reversed(_types) if known.name == name), None)


def name_of(factory: Factory) -> str:
    return str(getattr(factory, "policy_name", None) or _class_of(factory).__name__)


def named(factory: Any, name: str) -> Any:
    factory.policy_name = name
    return factory


def adapted(policy: Any, options: Mapping[str, Any]) -> tuple[Any, Any]:
    """A regressor, a bandit object or a neural policy with a torch module, as a factory and its
    options. Any other policy stays as it is."""
    bandits = sys.modules.get("pullarm.bandits")
    if bandits and isinstance(policy, bandits.AbstractBandit):
        from pullarm.bandits._entrant import from_bandit

        return from_bandit(policy, dict(options))
    neural = isinstance(policy, str) and policy.startswith("neural_")
    if neural and (options.get("fine_tune") or is_module(options.get("network"))):
        from pullarm.bandits._entrant import from_options

        return from_options(policy, dict(options))
    if neural:
        return policy, {key: value for key, value in options.items() if key != "fine_tune"}
    if hasattr(policy, "fit") and hasattr(policy, "predict") and not hasattr(policy, "learn"):
        from pullarm._regressor import Regressor, check_regressor

        check_regressor(policy)
        return named(partial(Regressor, policy), type(policy).__name__), options
    return policy, options


def options_for(name: str, arguments: Mapping[str, object]) -> dict[str, object]:
    """Where the class's parameter and every policy's option share a name, the class gets it."""
    known = registered(name)
    listed = known.listed if known else {}
    return {listed.get(key, key): value for key, value in arguments.items()}


def _class_of(factory: Factory) -> type[Any]:
    cls = getattr(factory, "func", factory)
    if not isinstance(cls, type):
        raise TypeError(f"a policy is a name or a class, not an instance of {type(cls).__name__}")
    if not hasattr(cls, "learn") or not (hasattr(cls, "score") or hasattr(cls, "choose")):
        raise TypeError(f"the policy {cls.__name__} needs the methods learn, and score or choose")
    return cls


def _parameters(function: Callable[..., Any]) -> dict[str, Any]:
    """Each named parameter's default; `...` for one that has none."""
    import inspect  # slow to import, and seldom needed

    return {
        name: ... if parameter.default is parameter.empty else parameter.default
        for name, parameter in inspect.signature(function).parameters.items()
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    }


@cache
def _common_options() -> set[str]:
    plain = create("pullarm_policy", lib.pullarm_policy_create, b"random", ffi.NULL)
    return set(fetch_value(lib.pullarm_policy_describe, plain)["options"])


class _Type:
    """A class as a registered `pullarm_policy_type`."""

    def __init__(self, factory: Factory, name: str) -> None:
        cls = _class_of(factory)
        self.factory, self.name = factory, name
        self.kind = getattr(cls, "score_kind", "sampled")
        if self.kind not in _KINDS:
            raise ValueError(f"score_kind is {self.kind!r}; it must be one of {', '.join(_KINDS)}")
        self.scores = hasattr(cls, "score")
        self.takes_eligible = "eligible" in _parameters(cls.score if self.scores else cls.choose)
        self.learn_extras = {"weight", "propensity"} & _parameters(cls.learn).keys()
        self.takes_intercept = getattr(cls, "takes_intercept", True)
        self.listed: dict[str, str] = {}
        self._parameters = _parameters(factory)
        self._defaults: dict[str, Any] = {}
        self._kept: list[Pointer] = []
        self._models: dict[int, Pointer] = {}

        struct = new_struct(
            "pullarm_policy_type",
            name=self._text(name),
            summary=self._text((cls.__doc__ or "").strip().partition("\n")[0]),
            options=self._option_table(),
            scores=_KINDS[self.kind],
        )
        self._serve(struct, "create", self._create)
        self._kept.append(destroy := ffi.callback("void(void *)", self._destroy))
        struct.destroy = destroy
        optional = [method for method in ("update", "add_arms") if hasattr(cls, method)]
        for method in ["score", "learn", "save", "load", *optional]:
            self._serve(struct, method, _on_model(getattr(_Model, method)))
        check(lib.pullarm_policy_register(struct))

    def _text(self, text: str) -> Pointer:
        self._kept.append(kept := ffi.new("char[]", encode(text, "name")))
        return kept

    def _serve(self, struct: Pointer, field: str, function: Callable[..., None]) -> None:
        self._kept.append(
            kept := callback(ffi.typeof(getattr(struct, field)), function, cancel=True)
        )
        setattr(struct, field, kept)

    def _is_supplied(self, name: str) -> bool:
        """A `per_arm` that has a default is the class's own option."""
        known = name in SUPPLIED and name in self._parameters
        return known and (name != "per_arm" or self._parameters[name] is ...)

    def _option_table(self) -> Pointer:
        rows: list[dict[str, object]] = []
        for name, default in self._parameters.items():
            if self._is_supplied(name):
                continue
            fallback = ffi.NULL
            if default is not ...:
                try:
                    value = to_value(default)
                except (TypeError, ValueError):
                    continue  # an object, which only `functools.partial` can replace
                fallback = self._text(fetch_text(lib.pullarm_value_format, value))
                self._defaults[name] = from_value(value)
            self.listed[name] = f"{name}_" if name in _common_options() else name
            listed, blank = self._text(self.listed[name]), self._text("")
            rows.append({"name": listed, "types": _ANY_DATA, "fallback": fallback, "help": blank})
        from pullarm._fingerprint import fingerprint  # slow to import, and seldom needed

        code = self._text(f'"{fingerprint(self.factory)}"')
        rows.append(
            {
                "name": self._text("class_code"),
                "types": lib.PULLARM_STRING,
                "fallback": code,
                "help": self._text("a hash, so that stored runs of an edited class are not reused"),
            }
        )
        self._kept.append(table := ffi.new("pullarm_option[]", [*rows, {}]))
        return table

    def _create(self, _user: Pointer, resolved: Pointer, shape: Pointer, state: Pointer) -> None:
        options = from_value(resolved)
        model = _Model(self, shape, options["scale"] == "standard" and not self.takes_intercept)
        seed = random.SystemRandom().getrandbits(31) if options["seed"] is None else options["seed"]
        supplied = zip(
            SUPPLIED, (shape.arms, model.width, seed, shape.per_arm_width > 0), strict=True
        )
        arguments = {name: value for name, value in supplied if self._is_supplied(name)}
        for name, listed in self.listed.items():
            if options[listed] != self._defaults.get(name, ...):  # a default keeps its own type
                arguments[name] = options[listed]
        model.instance = self.factory(**arguments)
        state[0] = handle = ffi.new_handle(model)
        self._models[id(model)] = handle

    def _destroy(self, state: Pointer) -> None:
        del self._models[id(ffi.from_handle(state))]


def _on_model(method: Callable[..., None]) -> Callable[..., None]:
    return lambda state, *arguments: method(ffi.from_handle(state), *arguments)


class _Model:
    """One instance of a user's class, behind the engine's calls."""

    instance: Any

    def __init__(self, owner: _Type, shape: Pointer, drops_intercept: bool) -> None:
        self._owner = owner
        self._shared, self._per_arm = shape.shared_width, shape.per_arm_width
        self._arms, self._product = shape.arms, shape.product
        self._copy = 0
        # Scaling ends each part with a 1. Alone, that stands for no features.
        self._ends = [
            width - (drops_intercept and width > 1) for width in (self._shared, self._per_arm)
        ]
        self.width = joined_width(self._ends[0], self._ends[1], self._product)

    def _features(self, shared: Pointer, rows: Pointer, count: int) -> Array:
        """A copy, which the instance may keep: [count][width], or [1][width] without rows."""
        common = view(shared, np.float32, 1, self._shared)[:, : self._ends[0]]
        if not self._per_arm:
            return common.copy()
        own = view(rows, np.float32, count, self._per_arm)[:, : self._ends[1]]
        return join(common, own, self._product)

    def _draw_afresh(self, copy: int) -> None:
        self._copy = copy
        for place, member in enumerate(getattr(self.instance, "__dict__", {}).values()):
            if isinstance(member, np.random.Generator):
                member.bit_generator.state = type(member.bit_generator)([copy, place]).state
            elif isinstance(member, np.random.RandomState | random.Random):
                member.seed((copy + place) % 2**32)

    def score(self, context: Pointer, out: Pointer) -> None:
        owner, arms = self._owner, context.arms
        if out.copy not in (0, self._copy):
            self._draw_afresh(out.copy)
        x = self._features(context.shared.values, context.per_arm.values, arms)
        # A model for each arm knows them all, of which the context may offer some.
        known = arms if self._per_arm else self._arms
        offered: Array | slice = slice(None)
        if context.arm_ids and not self._per_arm:
            offered = view(context.arm_ids, np.uint32, arms)
        extras = {}
        if owner.takes_eligible or not owner.scores:
            eligible = np.zeros(known, np.bool_)
            eligible[offered] = view(context.eligible, np.bool_, arms) if context.eligible else True
            extras = {"eligible": eligible} if owner.takes_eligible else {}
        method = self.instance.score if owner.scores else self.instance.choose
        scores = method(x if self._per_arm else x[0], **extras)

        if not owner.scores:
            arm = as_count(scores, f"the arm from {owner.name}.choose", least=0)
            if arm >= known or not eligible[arm]:
                raise ValueError(f"{owner.name}.choose returned arm {arm}, which is not eligible")
            scores = np.arange(known) == arm
        elif owner.kind == "gaussian" or (owner.kind == "forecasts" and isinstance(scores, tuple)):
            scores, deviations = scores
            ffi.memmove(out.deviations, self._checked(deviations, known)[offered], 8 * arms)
        ffi.memmove(out.values, self._checked(scores, known)[offered], 8 * arms)

    def _checked(self, scores: object, arms: int) -> Array:
        name = f"the result of {self._owner.name}.score"
        numbers = as_array(scores, np.float64, name)
        if numbers.shape != (arms,):
            raise ValueError(f"{name} has shape {numbers.shape}; it must be ({arms},)")
        return numbers

    def learn(self, seen: Pointer) -> None:
        owner = self._owner
        if seen.weight != 1 and "weight" not in owner.learn_extras:
            raise ValueError(f"a weight was given, but {owner.name}.learn has no such parameter")
        given = {"weight": seen.weight, "propensity": seen.propensity or None}
        extras = {name: given[name] for name in owner.learn_extras}
        self.instance.learn(
            self._features(seen.shared, seen.row, 1)[0], seen.arm, seen.reward, **extras
        )

    def update(self) -> None:
        self.instance.update()

    def add_arms(self, arms: int) -> None:
        self.instance.add_arms(arms)
        self._arms = arms

    def save(self, data: Pointer, length: Pointer) -> None:
        self._saved = ffi.from_buffer(pickle.dumps(self.instance))
        data[0], length[0] = self._saved, len(self._saved)

    def load(self, data: Pointer, length: int) -> None:
        self.instance = pickle.loads(ffi.unpack(data, length))
