"""A constrained Stack: a lattice system, then the cell parameters that it leaves free.

The preset `lattice` declares the same constraint in a flow spec.
"""

from pullarm import flow

PARAMETERS = ["a", "b", "c", "α", "β", "γ"]
FREE = {
    "triclinic": "abcαβγ",
    "monoclinic": "abcβ",
    "orthorhombic": "abc",
    "tetragonal": "ac",
    "rhombohedral": "aα",
    "hexagonal": "ac",
    "cubic": "a",
}


class Lattice(flow.Stack):
    def __init__(self, **kwargs):
        self.system = flow.Choice(list(FREE))
        self.cell = flow.ContinuousCube(n_dim=6, n_comp=4, min_incr=0.5)
        super().__init__([self.system, self.cell], **kwargs)

    def _apply_constraints_forward(self, action=None, state=None):
        if self._do_constraints_for_subenv(state, 0, action, is_backward=False):
            free = FREE[self.system.state2readable(self._get_substate(state, 0))]
            self.cell.ignored_dims = [name not in free for name in PARAMETERS]

    def _apply_constraints_backward(self, action=None, state=None):
        if self._do_constraints_for_subenv(state, 0, action, is_backward=True):
            self.cell.ignored_dims = None

    def unit_cell(self, state):
        """Lengths from 2 to 12 Å and angles from 60° to 120°, tied and fixed ones filled in."""
        system, point = self.system.state2readable(state[0]), state[1]
        values = [2 + 10 * x for x in point[:3]] + [60 + 60 * x for x in point[3:]]
        a, alpha = values[0], values[3] if system == "rhombohedral" else 90.0
        implied = [a, a, a, alpha, alpha, 120.0 if system == "hexagonal" else alpha]
        return {
            name: value if name in FREE[system] else other
            for name, value, other in zip(PARAMETERS, values, implied, strict=True)
        }


if __name__ == "__main__":
    env = Lattice().seed(0)
    print(flow.check(env))
    for _ in range(5):
        state, _ = env.reset().trajectory_random()
        cell = ", ".join(f"{name} = {value:.1f}" for name, value in env.unit_cell(state).items())
        print(f"{env.system.state2readable():>12}: {cell}")
