"""GFlowNet tasks whose answers are known, trained with the defaults.

python -m bench.flow_tasks tfbind8|qm9|scrabble|hypergrid [SEED]
python -m bench.flow_tasks ising SEED SIDE BETA
"""

import gzip
import json
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.harness import DATA, ROOT, peer_python, run
from pullarm import flow

Figures = dict[str, float]
Floats = NDArray[np.float64]
QM9 = DATA / "flow" / "qm9str_s5.tsv.gz"


def gfnx(task: str, iterations: int = 100_000 // 16) -> Figures:
    python, script = peer_python("gfnx", "gfnx==0.0.1", "optax"), ROOT / "bench" / "gfnx_peer.py"
    return dict(json.loads(run(python, script, task, iterations, DATA / "flow").stdout))


def lines(name: str) -> list[list[str]]:
    with gzip.open(DATA / "flow" / name, "rt") as file:
        return [line.split() for line in file]


def timed(*arguments: Any, **options: Any) -> tuple[flow.Sampler, Figures]:
    start = time.process_time()
    sampler = flow.train(*arguments, **options)
    return sampler, {"seconds": time.process_time() - start}


def ising_log_z(side: int, beta: float) -> float:
    """Kaufman's (1949) sum over the four boundary conditions of a torus."""
    angles = np.pi * np.arange(2 * side) / side
    gamma = np.arccosh(np.cosh(2 * beta) ** 2 / np.sinh(2 * beta) - np.cos(angles))
    gamma[0] = 2 * beta + np.log(np.tanh(beta))
    halves = side * gamma.reshape(side, 2) / 2
    total = (2 * np.cosh(halves)).prod(axis=0).sum() + (2 * np.sinh(halves)).prod(axis=0).sum()
    return float(np.log(total / 2) + side * side * np.log(2 * np.sinh(2 * beta)) / 2)


def ising(seed: int, side: int, beta: float) -> Figures:
    def lattices(choices: Any) -> Any:
        return 2 * np.array(choices, float).reshape(-1, side, side) - 3

    def log_reward(choices: Any) -> Any:
        spins = lattices(choices)
        return beta * (spins * (np.roll(spins, 1, 1) + np.roll(spins, 1, 2))).sum(axis=(1, 2))

    env = flow.Stack([flow.Choice(["down", "up"]) for _ in range(side * side)])
    sampler, figures = timed(env, log_reward, transform="exponential", seed=seed)
    drawn = sampler.sample(10_000, seed=seed)
    assert drawn.log_rewards is not None
    assert drawn.log_probs is not None
    signs = np.sign([text.count("up") - text.count("down") for text in drawn.objects])
    truth = ising_log_z(side, beta)
    return figures | {
        "kl": truth - float(np.mean(drawn.log_rewards - drawn.log_probs)),
        "up": float(np.mean(signs) + 1) / 2,
        "slack": truth - sampler.estimate["log_z_low"],
    }


def table(rewards: Floats, options: int, length: int, seed: int) -> Figures:
    """Strings built from the left, whose rewards are listed in order."""
    places = options ** np.arange(length)[::-1]
    env = flow.Stack([flow.Choice(n_options=options) for _ in range(length)])

    def reward(choices: Any) -> Any:
        return rewards[(np.array(choices, int)[:, :, 0] - 1) @ places]

    sampler, figures = timed(env, reward, max_states=10**6, seed=seed)
    return figures | {"tv": sampler.tv}


def tfbind8(seed: int) -> Figures:
    scores, digits = np.empty(4**8), str.maketrans("ACGT", "0123")
    for row in lines("SIX6_REF_R1_8mers.txt.gz")[1:]:
        scores[[int(kmer.translate(digits), 4) for kmer in row[:2]]] = float(row[2])
    scaled = (scores - scores.min()) / np.ptp(scores)
    return table(np.maximum(10 * scaled**3, 0.001), 4, 8, seed)


def qm9(seed: int) -> Figures:
    scores = np.array([float(score) for _, score in lines(QM9.name)])
    return table(100 * (np.maximum(scores, 0.001) / scores.max()) ** 5, 11, 5, seed)


def hypergrid(seed: int) -> Figures:
    sampler, figures = timed("hypergrid", seed=seed)
    return figures | {"tv": sampler.tv}


def scrabble(seed: int) -> Figures:
    """The true log Z is the sum of the words' scores, by Scrabble's own table."""
    words = [word for (word,) in lines("vocabulary_7letters_en.gz")]
    groups = {1: "aeilnorstu", 2: "dg", 3: "bcmp", 4: "fhvwy", 5: "k", 8: "jx", 10: "qz"}
    points = {letter: value for value, letters in groups.items() for letter in letters}
    truth = np.log(sum(points[letter] for word in set(words) for letter in word))
    sampler, figures = timed(flow.Scrabble(), {"type": "scrabble", "words": words}, seed=seed)
    drawn = {text.replace(" ", "").lower() for text in sampler.sample(2000, seed=seed).objects}
    slack = truth - sampler.estimate["log_z_low"]
    return figures | {"words": len(drawn.intersection(words)), "slack": float(slack)}


TASKS: dict[str, Callable[..., Figures]] = {
    "ising": ising,
    "tfbind8": tfbind8,
    "qm9": qm9,
    "hypergrid": hypergrid,
    "scrabble": scrabble,
}

if __name__ == "__main__":
    numbers = [float(word) if "." in word else int(word) for word in sys.argv[2:]]
    print(TASKS[sys.argv[1]](*numbers or [0]))
