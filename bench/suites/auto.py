"""The default policy

`auto` over 10,000 rounds, in processor time and with loading left out. Calvera's `neural_ucb` plays
the first 2,000 rounds of its published Statlog experiment, and NumPy's LinUCB 4,096 of MNIST.
Vowpal Wabbit's default `--cbify` is a far simpler learner, so its mistakes are shown beside its
speed. The last rows show that the cost of a round does not grow. Regret is in
[policies.md](policies.md).
"""

import json
from collections.abc import Iterator

from bench import calvera_peer, originals, peers
from bench.harness import BUILD, COMMAND, DATA, Ratio, best_seconds, peak_megabytes, run

AUTO = [COMMAND, "run", "--policy", "auto", "--data", DATA, "--jobs", 1, "--seeds", 1]


def our_rate(dataset: str) -> float:
    loading = best_seconds(lambda: run(*AUTO, dataset, "--rounds", 1), 2)
    return 10000 / (best_seconds(lambda: run(*AUTO, dataset, "--rounds", 10000), 2) - loading)


def measure() -> Iterator[Ratio]:
    seconds, _ = calvera_peer.play("neural_ucb", originals.drawn(originals.statlog(), 2000), arms=7)
    rates = {name: our_rate(name) for name in ["statlog", "mnist"]}
    yield Ratio("Statlog", "Calvera", rates["statlog"], 2000 / seconds, "rounds/s", 100)

    images = originals.drawn(originals.mnist(), 4096)
    seconds = best_seconds(lambda: peers.blas_lin_ucb(images), 1)
    yield Ratio("MNIST", "NumPy", rates["mnist"], 4096 / seconds, "rounds/s", 3)

    for name, title in [("statlog", "Statlog"), ("mnist", "MNIST")]:
        ours = json.loads(run(*AUTO, name, "--json").stdout)["runs"][0]["regret"]
        with peers.vowpal_wabbit(originals.drawn(getattr(originals, name)(), 10000)) as play:
            yield Ratio(title, "Vowpal Wabbit", rates[name], 10000 / best_seconds(play), "rounds/s")
            yield Ratio(title, "Vowpal Wabbit", ours, play(), "mistakes", lower_is_better=True)

    times = json.loads(run(BUILD / "bench-late_rounds").stdout)
    yield Ratio(
        "Wheel, rounds 90,000 to 100,000", "10,000 to 20,000", times[9], times[1], "s", 2, True
    )
    long, short = (peak_megabytes(*AUTO, "wheel", "--rounds", n) for n in [200000, 20000])
    yield Ratio("Peak memory, 200,000 rounds of Wheel", "20,000 rounds", long, short, "MB")
