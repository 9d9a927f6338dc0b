"""The tables of `auto`'s regret in docs/policies.md.

    python -m bench.regret regimes    each regime's regret, as a share of random's
    python -m bench.regret rivals     wins and losses against Vowpal Wabbit

Vowpal Wabbit plays each problem with four learners, on standardised features and rewards scaled to
a deviation of at most 1. Its figure is that of the learner which did best there.
"""

import logging
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import fmean, geometric_mean

import numpy as np

import pullarm
from bench import problems
from bench.harness import CORES
from bench.problems import REGIMES, Settings
from pullarm._arrays import Array
from pullarm.datasets import TableDataset
from pullarm.datasets.base import NativeDataset

POLICIES = ["auto", "glm", "lin_ucb", "lin_ts", "squarecb"]
LEARNERS = ["--epsilon 0", "--squarecb", "--regcbopt --mellowness 0.001", "--bag 4 --greedify"]
SEEDS = range(3)


def regimes() -> None:
    print("| Regime | Rounds |", *(f"`{name}` |" for name in POLICIES))
    for title, settings in REGIMES.items():
        standings = pullarm.run(policies=POLICIES, **settings).standings
        shares = {s["policy"]: s["regret_mean"] / s["random_regret_mean"] for s in standings}
        print(f"| {title} | {settings['rounds']:,} |", *(f"{shares[p]:.2f} |" for p in POLICIES))


def rows_of(settings: Settings, seed: int) -> tuple[Array, Array]:
    """The features and every arm's reward, in the order in which both sides play them."""
    if "rounds" in settings:
        size = {"num_samples": settings["rounds"], "seed": seed}
        dataset = NativeDataset(settings["dataset"], **settings["set"] | size)
        order = np.arange(len(dataset))
    else:
        dataset = TableDataset(settings["dataset"], **settings["set"])
        order = np.random.default_rng(seed).permutation(len(dataset))
    features, _, rewards = zip(*map(dataset._read, order.tolist()), strict=True)
    return np.concatenate(features), np.stack(rewards)


def auto_earns(features: Array, rewards: Array, seed: int) -> float:
    policy, total = pullarm.Policy("auto", n_arms=rewards.shape[1], seed=seed), 0.0
    for x, row in zip(features, rewards.tolist(), strict=True):
        arm = policy.choose(x)
        policy.learn(x, arm, row[arm])
        total += row[arm]
    return total


def standardised(features: Array) -> Array:
    """Sparse columns stay as they are."""
    dense = (features != 0).mean(0) > 0.5
    spread = np.where(features.std(0) > 0, features.std(0), 1)
    return np.where(dense, (features - features.mean(0)) / spread, features)


def vowpal_wabbit_earns(features: Array, rewards: Array) -> list[float]:
    """With each learner."""
    from vowpalwabbit import Workspace

    features = standardised(features)
    unit, totals = max(float(rewards.std()), 1), []
    with tempfile.TemporaryDirectory() as folder:
        path, choices = Path(folder) / "rows.vw", Path(folder) / "choices"
        with path.open("w") as file:
            for x, costs in zip(features, 1 - rewards / unit, strict=True):
                label = " ".join(f"{arm}:{cost:g}" for arm, cost in enumerate(costs, 1))
                # Named, so that they are hashed: --cbify confuses features with adjacent numbers.
                print(label, "|", *(f"x{j}:{x[j]:g}" for j in x.nonzero()[0]), file=file)
        for learner in LEARNERS:
            flags = (
                f"--cbify {rewards.shape[1]} --cbify_cs --cb_explore_adf {learner} -b 24 --quiet"
            )
            Workspace(arg_list=[*flags.split(), "-d", str(path), "-p", str(choices)]).finish()
            totals.append(rewards[range(len(rewards)), np.loadtxt(choices, int) - 1].sum())
    return totals


def race(settings: Settings) -> tuple[float, float, float, float]:
    """The reward of a round: the best arm's, a random one's, ours and the rival's."""
    best, random, ours, theirs = [], [], [], []
    for seed in SEEDS:
        features, rewards = rows_of(settings, seed)
        best.append(rewards.max(1).mean())
        random.append(rewards.mean())
        ours.append(auto_earns(features, rewards, seed) / len(rewards))
        theirs.append(np.divide(vowpal_wabbit_earns(features, rewards), len(rewards)))
    return fmean(best), fmean(random), fmean(ours), float(np.mean(theirs, 0).max())


def rivals() -> None:
    """--cbify has no delay or per-arm rows, and an outlier would be counted as a reward."""
    plain = {
        title: settings
        for title, settings in REGIMES.items()
        if settings["dataset"] != "catalogue"
        and not {"feedback_delay", "outlier"} & settings["set"].keys()
    }
    groups = {"labels": problems.labelled_tables(), "rewards": problems.reward_tables()}
    with ProcessPoolExecutor(len(CORES)) as pool:
        for name, group in (groups | {"regimes": plain}).items():
            ratios = []
            for title, row in zip(group, pool.map(race, group.values()), strict=True):
                best, random, ours, theirs = row
                print(f"{title:28} random {random:.4f}  auto {ours:.4f}  rival {theirs:.4f}")
                ratios.append((best - ours) / (best - theirs))
            wins = sum(ratio < 1 for ratio in ratios)
            print(f"{name}: {wins} wins of {len(ratios)}, regret × {geometric_mean(ratios):.2f}\n")


if __name__ == "__main__":
    logging.getLogger("pullarm").setLevel(logging.ERROR)
    {"regimes": regimes, "rivals": rivals}[sys.argv[1]]()
