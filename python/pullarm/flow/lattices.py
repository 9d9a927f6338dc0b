"""The built-in environments of spins and of angles."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from pullarm.flow._states import State
from pullarm.flow.builtin import BuiltinEnv


class Spins(BuiltinEnv):
    """A lattice of spins, set by the actions `(site, spin)` in any order, or with `order="rows"`
    row by row. The state is a flat list of -1, 1 and, for a site that is not set, 0.

    Its proxy, which a reward reads, is the lattice as floats, in its own shape.
    """

    _type = "Spins"
    n_dim: int
    length: int

    def __init__(self, n_dim: int = 2, length: int = 4, order: str = "any", **kwargs: Any) -> None:
        super().__init__({"n_dim": n_dim, "length": length, "order": order}, **kwargs)

    def _shape_proxies(self, rows: Any) -> Any:
        return rows.reshape(-1, *[self.length] * self.n_dim)

    def _uniform_objects(self, count: int, rng: np.random.Generator) -> list[State]:
        return rng.choice([-1, 1], (count, self._width)).tolist()  # type: ignore[no-any-return]


class Torus(BuiltinEnv):
    """A walk of `length_traj` steps on a torus of cells.

    The state is the cell, then the steps taken. Its proxy, which a reward reads, is the angles in
    radians.
    """

    _type = "Torus"
    n_dim: int
    n_angles: int
    length_traj: int

    def __init__(
        self,
        n_dim: int = 2,
        n_angles: int = 3,
        length_traj: int = 1,
        max_increment: int = 1,
        max_dim_per_action: int = 1,
        **kwargs: Any,
    ) -> None:
        options = {
            "n_dim": n_dim,
            "n_angles": n_angles,
            "length_traj": length_traj,
            "max_increment": max_increment,
            "max_dim_per_action": n_dim if max_dim_per_action == -1 else max_dim_per_action,
        }
        super().__init__(options, **kwargs)


class ContinuousTorus(BuiltinEnv):
    """Angles in [0, 2π), reached by `length_traj` turns that are drawn from von Mises mixtures.

    The state is the angles, then the steps taken. Its proxy, which a reward reads, is the angles in
    radians.
    """

    _type = "ContinuousTorus"
    n_dim: int
    length_traj: int

    def __init__(
        self,
        *,
        n_dim: int = 2,
        length_traj: int = 1,
        n_comp: int = 1,
        policy_encoding_dim_per_angle: int | None = None,
        vonmises_min_concentration: float = 1e-3,
        **kwargs: Any,
    ) -> None:
        options = {
            "n_dim": n_dim,
            "length_traj": length_traj,
            "n_comp": n_comp,
            "policy_encoding_dim_per_angle": policy_encoding_dim_per_angle,
            "vonmises_min_concentration": vonmises_min_concentration,
        }
        super().__init__(options, **kwargs)

    def _from_numbers(self, numbers: list[float]) -> State:
        return [*numbers[:-1], int(numbers[-1])]

    def _uniform_objects(self, count: int, rng: np.random.Generator) -> list[State]:
        angles = rng.uniform(0, 2 * math.pi, (count, self.n_dim)).tolist()
        return [[*row, self.length_traj] for row in angles]
