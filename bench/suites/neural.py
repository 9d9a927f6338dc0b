"""Neural bandits

The first 2,000 rounds of Calvera's published Statlog experiment: `small_mlp`, minibatches of 100,
and a pass after each of the first 1,024 rounds. Calvera 1.0.2 runs a Lightning trainer each round,
as its own benchmark does, but without that one's logging and checkpoints. Both sides are timed
in processor seconds, and ours include starting the command and loading the data.
"""

from collections.abc import Iterator
from functools import partial

from bench import calvera_peer, originals
from bench.harness import COMMAND, DATA, Ratio, best_seconds, run

ROUNDS = 2000


def measure() -> Iterator[Ratio]:
    data = originals.drawn(originals.statlog(), ROUNDS)
    for policy, settings in calvera_peer.SETTINGS.items():
        options = settings | {"max_steps": calvera_peer.MAX_STEPS, "scale": "none"}
        command = [
            *[COMMAND, "run", "statlog", "--policy", policy, "--data", DATA, "--json"],
            *["--rounds", ROUNDS, "--seeds", 1, "--jobs", 1, "--set=gradient_clip_val=20"],
            *(f"--set={key}={value}" for key, value in options.items()),
        ]
        ours = best_seconds(partial(run, *command))
        theirs, _ = calvera_peer.play(policy, data, arms=7)
        yield Ratio(f"`{policy}`", "Calvera", ROUNDS / ours, ROUNDS / theirs, "rounds/s", 150)
