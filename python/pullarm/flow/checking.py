"""Finding the faults in an environment's rules."""

from __future__ import annotations

from dataclasses import dataclass

from pullarm._native import Observer, Progress, create, fetch_text, from_value, lib, to_value
from pullarm.flow._engine import Engine
from pullarm.flow._states import Action, State
from pullarm.flow.base import GFlowNetEnv
from pullarm.flow.composite import CompositeBase
from pullarm.flow.sets import BaseSet
from pullarm.flow.specs import Spec, make


@dataclass(frozen=True)
class Problem:
    """A kind of fault, with the shortest trajectory from the source that was seen to show it."""

    fault: str
    message: str
    count: int
    actions: list[Action]


@dataclass(frozen=True)
class CheckReport:
    """True if nothing is wrong. Print it for the faults and their trajectories."""

    ok: bool
    states: int
    exhaustive: bool
    problems: list[Problem]
    _text: str

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return self._text.rstrip()


class _WatchfulEngine(Engine):
    """Also makes sure that the backward hook lifts what the forward hook applied."""

    def _enter(self, state: State) -> None:
        self.env._lift()
        free = self.current_settings()
        super()._enter(state)
        with self.env._journal.recording():
            self.env._lift_by_hooks()
        for leaf, before, after in zip(self.leaves, free, self.current_settings(), strict=True):
            if before != after:
                raise ValueError(
                    f"_apply_constraints_backward leaves {leaf.name} restricted; define it to undo "
                    "all that _apply_constraints_forward does"
                )
        super()._enter(state)


def check(
    env: GFlowNetEnv | Spec,
    *,
    max_states: int | None = None,
    trajectories: int = 1000,
    seed: int = 0,
    progress: Progress | None = None,
) -> CheckReport:
    """Looks for dead ends, steps that do not undo, wrong parents, cycles and unreadable text.

    It walks every state if there are at most `max_states`, and random trajectories otherwise. The
    default is 500,000, or 20,000 where a stage or a hook is written in Python.
    """
    env = env.copy() if isinstance(env, GFlowNetEnv) else make(env)
    options = to_value({"max_states": max_states, "trajectories": trajectories, "seed": seed})
    with _WatchfulEngine(env.reset(), outside=True) as engine, Observer(progress) as observer:
        value = create("pullarm_value", lib.pullarm_flow_check, engine.handle, options, observer)
    report = from_value(value)
    problems = [
        Problem(
            problem["fault"],
            problem["message"],
            problem["count"],
            [
                tuple(float(x) if x == "inf" else x for x in step["action"])
                for step in problem["trajectory"]
            ],
        )
        for problem in report["problems"]
    ]
    text = fetch_text(lib.pullarm_flow_results_table, value)
    return CheckReport(report["ok"], report["states"], report["exhaustive"], problems, text)


def check_hooks_in_sets(env: GFlowNetEnv) -> None:
    """Training needs every way back from an object to be a way to it."""
    composites = env._composites() if isinstance(env, CompositeBase) else ()
    if not any(isinstance(each, BaseSet) and each.has_constraints for each, _ in composites):
        return
    for problem in check(env, max_states=2000, trajectories=100).problems:
        if problem.fault in ("parents", "undo"):
            raise ValueError(
                "a Set's hooks must allow the same objects in every order of its elements, and "
                "these do not. Declare the rule with constraints=, which makes the restricted "
                f"element wait; or use a Stack. {problem.message}"
            )
