"""A simulated router of prompts between a cheap model and a dear one."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from pullarm import Policy
from pullarm.live import Loop

COSTS = {"small": 1.0, "large": 10.0}
# A kind of prompt: its words, and how often the small and the large model answer it well.
KINDS = [
    ("hello thanks weather joke greeting recipe", 0.90, 0.92),
    ("translate summarise rewrite email shorten proofread", 0.75, 0.90),
    ("debug compile function traceback refactor query", 0.45, 0.85),
    ("prove theorem integral lemma derive inequality", 0.15, 0.80),
]
FILLERS = ["please", "could", "you", "this", "the", "my", "for", "me", "now", "quickly", "help"]


class Outcome(NamedTuple):
    """Means over all decisions, learning included. The mix is one of the same cost."""

    cost: float
    reward: float
    random_mix: float


def draw_prompt(rng: np.random.Generator) -> tuple[str, dict[str, float]]:
    words, *chances = KINDS[rng.integers(len(KINDS))]
    prompt = rng.permutation([*rng.choice(str(words).split(), 2), *rng.choice(FILLERS, 5)])
    return " ".join(prompt), dict(zip(COSTS, np.array(chances).tolist(), strict=True))


def simulate(
    path: Path, budget: float, decisions: int, scale: float = 1, policy: str = "auto", seed: int = 0
) -> Outcome:
    """A good answer earns `scale`, and the loop learns after every 200."""
    rng = np.random.default_rng(seed)
    like = pd.DataFrame({"prompt": [draw_prompt(rng)[0] for _ in range(200)]})
    router = Policy(policy, like=like, arm_names=COSTS, types={"prompt": "text"})
    spent, earned = [], []
    with Loop(path, router, costs=COSTS, budget=budget, durable=False) as loop:
        for count in range(1, decisions + 1):
            prompt, chances = draw_prompt(rng)
            decision = loop.choose({"prompt": prompt})
            loop.reward(decision.id, scale * (rng.random() < chances[decision.arm]))
            spent.append(COSTS[decision.arm])
            earned.append([chances[decision.arm], *chances.values()])
            if count % 200 == 0:
                loop.update()
    cost, (reward, small, large) = float(np.mean(spent)), np.mean(earned, axis=0)
    return Outcome(cost, reward, float(np.interp(cost, list(COSTS.values()), [small, large])))
