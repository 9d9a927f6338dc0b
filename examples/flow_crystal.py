"""A crystal, built as in Mila's Crystal-GFN: a composition, a space group, then a lattice.

The rules are declared, so they run in C. Only the reward is Python: it stands in for an energy
model, and likes neutral compositions with about 10 Å³ to an atom.
"""

import numpy as np

from pullarm import flow

CHARGES = {"Li": 1, "Mg": 2, "Ti": 4, "O": -2}
COUNTS = [0, 1, 2, 4, 8]

# Each group's lattice system and least Wyckoff multiplicity, which divides all its others and so
# must divide each element's count.
GROUPS = {
    "P-1": ("triclinic", 1),
    "P2_1/c": ("monoclinic", 2),
    "Pnma": ("orthorhombic", 4),
    "P4_2/mnm": ("tetragonal", 2),
    "R-3m": ("rhombohedral", 1),
    "P6_3/mmc": ("hexagonal", 2),
    "Pm-3m": ("cubic", 1),
    "Fm-3m": ("cubic", 4),
    "Fd-3m": ("cubic", 8),
}

# a, b, c, α, β and γ: each the coordinate of the Cube that it reads, or an angle in degrees.
SYSTEMS = {
    "triclinic": [0, 1, 2, 3, 4, 5],
    "monoclinic": [0, 1, 2, 90.0, 4, 90.0],
    "orthorhombic": [0, 1, 2, 90.0, 90.0, 90.0],
    "tetragonal": [0, 0, 2, 90.0, 90.0, 90.0],
    "rhombohedral": [0, 0, 0, 3, 3, 3],
    "hexagonal": [0, 0, 2, 90.0, 90.0, 120.0],
    "cubic": [0, 0, 0, 90.0, 90.0, 90.0],
}
LOW, HIGH = np.array([2, 2, 2, 70, 70, 70]), np.array([8, 8, 8, 110, 110, 110])


def counts_of(element):
    return COUNTS[1:] if element == "O" else COUNTS


def rules():
    for index, element in enumerate(CHARGES):
        for count in counts_of(element):
            groups = [name for name, (_, least) in GROUPS.items() if count % least == 0]
            yield {
                "when": {"stage": [0, index], "is": f"{element}{count}"},
                "then": {"stage": 1, "options": groups},
            }
    for name, (system, _) in GROUPS.items():
        ignored = [dim not in SYSTEMS[system] for dim in range(6)]
        yield {"when": {"stage": 1, "is": name}, "then": {"stage": 2, "ignored_dims": ignored}}


def crystals():
    elements = [flow.Choice([f"{each}{n}" for n in counts_of(each)]) for each in CHARGES]
    stages = [
        flow.SetFix(elements),
        flow.Choice(list(GROUPS)),
        flow.ContinuousCube(n_dim=6, n_comp=2, min_incr=0.5),
    ]
    return flow.Stack(stages, constraints=list(rules()))


def read(state):
    """The composition, the group and the six lattice parameters."""
    counts = {each: counts_of(each)[state[0][i][0] - 1] for i, each in enumerate(CHARGES)}
    group = list(GROUPS)[state[1][0] - 1]
    free = LOW + (HIGH - LOW) * state[2]
    sources = SYSTEMS[GROUPS[group][0]]
    return counts, group, np.array([free[x] if isinstance(x, int) else x for x in sources])


def log_reward(states):
    for counts, _, cell in map(read, states):
        cosines = np.cos(np.radians(cell[3:]))
        volume = cell[:3].prod() * np.sqrt(1 - cosines @ cosines + 2 * cosines.prod())
        charge = sum(CHARGES[element] * count for element, count in counts.items())
        yield -2 * abs(charge) - 2 * np.log(volume / sum(counts.values()) / 10) ** 2


def train(trajectories=30_000):
    reward = {"function": lambda states: list(log_reward(states)), "input": "state"}
    return flow.train(crystals(), reward, transform="exponential", trajectories=trajectories)


if __name__ == "__main__":
    for counts, group, cell in map(read, train().sample(10, seed=0).states):
        formula = " ".join(f"{element}{count}" for element, count in counts.items() if count)
        print(f"{formula:16} {group:9}", *(f"{parameter:6.1f}" for parameter in cell))
