"""Neural bandits

The first 2,000 rounds of Calvera's published Statlog experiment: `small_mlp`, minibatches of 100,
and a pass after each of the first 1,024 rounds. Calvera 1.0.2 runs a Lightning trainer each round,
as its own benchmark does, but without that one's logging and checkpoints.

The training step is forward, backward, clipping and Adam on that network, with leaky units so that
no multiplication is skipped. The peak is a loop of nothing but fused multiply-adds.
"""

import json
from collections.abc import Iterator

from bench import calvera_peer, originals
from bench.harness import BUILD, DATA, Ratio, pullarm_json, run

ROUNDS = 2000


def measure() -> Iterator[Ratio]:
    data = originals.drawn(originals.statlog(), ROUNDS)
    for policy, settings in calvera_peer.SETTINGS.items():
        options = settings | {"max_steps": calvera_peer.MAX_STEPS, "scale": "none"}
        runs = pullarm_json(
            *["run", "statlog", "--policy", policy, "--data", DATA, "--set=gradient_clip_val=20"],
            *["--rounds", ROUNDS, "--seeds", 3, "--jobs", 1],
            *(f"--set={key}={value}" for key, value in options.items()),
        )["runs"]
        ours = min(each["seconds"] for each in runs)
        theirs, _ = calvera_peer.play(policy, data, arms=7)
        yield Ratio(f"`{policy}`", "Calvera", ROUNDS / ours, ROUNDS / theirs, "rounds/s", 100)
    step = json.loads(run(BUILD / "bench-training_step").stdout)
    yield Ratio(
        "A training step", "The core's peak", step["training"], step["peak"], "GFLOP/s", 0.6
    )
