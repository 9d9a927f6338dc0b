"""An environment's states and objects: all of them, or some at random."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from pullarm._arrays import as_count, pointer, view
from pullarm._native import check, ffi, lib, own
from pullarm.flow._engine import Engine
from pullarm.flow._states import State, clone, freeze

if TYPE_CHECKING:
    from pullarm.flow.base import GFlowNetEnv

_MOST_STATES = 5_000_000


def random_objects(env: GFlowNetEnv, count: int, seed: int) -> list[State]:
    with Engine(env, outside=True) as engine:
        objects = pointer(np.empty((count, engine.shape.state_dim)))
        check(lib.pullarm_flow_rollouts(engine.handle, seed, 0, count, objects, ffi.NULL))
        return engine.unpack_batch(objects, count)  # type: ignore[no-any-return]


def all_objects(env: GFlowNetEnv) -> list[State]:
    """In the order of their numbers."""
    with Engine(env, outside=True) as engine:
        found, count = ffi.new("double **"), ffi.new("size_t *")
        check(lib.pullarm_flow_objects(engine.handle, _MOST_STATES, found, count))
        numbers = own(found[0], lib.pullarm_free)
        rows = view(numbers, np.float64, count[0], engine.shape.state_dim)
        return engine.unpack_batch(pointer(rows[np.lexsort(rows.T[::-1])]), count[0])  # type: ignore[no-any-return]


def random_states(
    env: GFlowNetEnv, count: int, unique: bool, exclude_source: bool, attempts: int
) -> list[State]:
    count = as_count(count, "n_states", 0)
    if attempts < count:
        raise ValueError(f"max_attempts is {attempts}, which is fewer than the {count} states")
    rng = np.random.default_rng(env._draw(None))
    walker = env.copy().seed(env._draw(None))
    found: dict[object, State] = {}
    for attempt in range(attempts):
        if len(found) == count:
            break
        way = [clone(walker.reset().state)]
        while not walker.done and len(way) <= walker.max_traj_length:
            way.append(clone(walker.step_random()[0]))
        state = way[rng.integers(len(way) - 1)]
        if not (exclude_source and env.is_source(state)):
            found[freeze(state) if unique else attempt] = state
    if len(found) < count:
        raise RuntimeError(f"{attempts} attempts found only {len(found)} of the {count} states")
    return list(found.values())
