"""Prints neural_ucb's mistakes beside Calvera's, from the same weights and the same Statlog rows.

Run it as `python -m bench.calvera_regret`, with pullarm installed. Calvera takes some minutes.
"""

import numpy as np

import pullarm
from bench import calvera_peer, originals

ROUNDS, SEEDS, ARMS = 2000, 5, 7


def play(data: originals.Labelled, seed: int) -> list[int]:
    """Without clipping, which Calvera never applies."""
    layers = calvera_peer.small_mlp(ARMS * data[0].shape[1], 1, seed)
    settings = calvera_peer.SETTINGS["neural_ucb"]
    policy = pullarm.Policy("neural_ucb", n_arms=ARMS, seed=seed, layers=layers, **settings)
    choices = []
    for x, label in zip(*data, strict=True):
        choices.append(policy.choose(x))
        policy.learn(x, choices[-1], float(choices[-1] == label))
    return choices


def main() -> None:
    print("seed  pullarm  Calvera  first round that differs")
    for seed in range(SEEDS):
        data = originals.drawn(originals.statlog(), ROUNDS, seed)
        ours = np.array(play(data, seed))
        theirs = np.array(calvera_peer.play("neural_ucb", data, ARMS, seed)[1])
        mistakes = (ours != data[1]).sum(), (theirs != data[1]).sum()
        print(f"{seed:4}  {mistakes[0]:7}  {mistakes[1]:7}  {(ours != theirs).argmax():7}")


if __name__ == "__main__":
    main()
