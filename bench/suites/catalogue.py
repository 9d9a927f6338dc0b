"""Catalogues

The first rows time one choice from Python among 10,000 items, after 12,000 rewards, and show the
worse ratio of k = 1 and k = 10. The generalised linear model mostly leads `auto` on clicks, and the
forest and the Gaussian process on smooth rewards.

The others are expected clicks in 1,000 visits, on the Open Bandit Dataset's users and 34 items for
men, with clicks simulated at a mean rate of 2%. Each of 21 days serves 4,000 raw rows in a batch,
and learns them at night; a figure is the mean of five seeds. Logistic regression is scikit-learn's,
with ε = 0.1, on the user crossed with the item's id and features, and is refitted each night.
Vowpal Wabbit has `--cb_explore_adf -q` on the same features. For each truth, a peer's figure is
that of its best setting: among three penalties, and between ε = 0.1 and SquareCB.
"""

from collections.abc import Callable, Iterator
from functools import partial
from statistics import fmean

import numpy as np
import pandas as pd
from scipy.special import expit

import pullarm
from bench import storefront
from bench.harness import Ratio, best_seconds
from pullarm._arrays import Array

ITEMS, REWARDS, SEEDS = 10000, 12000, range(5)
INVERSE_PENALTIES = [1, 0.1, 0.02]
EXPLORERS = ["--epsilon 0.1 -l 0.01", "--squarecb --gamma_scale 1000 -l 0.01"]

Truth = Callable[[Array, Array, np.random.Generator], Array]
Chooser = Callable[..., object]


def clicks(user: Array, item: Array, rng: np.random.Generator) -> Array:
    chances = expit(user * item[:, 0] + item[:, 1] / 2 - 3)
    return np.asarray(rng.random(len(item)) < chances, float)


def smooth(user: Array, item: Array, rng: np.random.Generator) -> Array:
    return np.asarray(rng.normal(np.sin(2 * item[:, 0] + user) - item[:, 1] ** 2 / 2, 0.1))


def on_raw_rows(name: str, truth: Truth) -> Chooser:
    rng = np.random.default_rng(0)

    def table(count: int, kinds: int) -> pd.DataFrame:
        numbers = pd.DataFrame(rng.normal(size=(count, 2)), columns=["a", "b"])
        return numbers.assign(kind=[f"kind{kind}" for kind in rng.integers(kinds, size=count)])

    users, items = table(REWARDS, 4), table(ITEMS, 8).reset_index()
    shown = rng.integers(ITEMS, size=REWARDS)
    policy = pullarm.Policy(name, like=users, items=items)
    policy.learn(users, shown, truth(users.a.to_numpy(), items[["a", "b"]].to_numpy()[shown], rng))
    return partial(policy.choose, users.iloc[0].to_dict())


def on_arrays(name: str, truth: Truth, width: int, shared: int, product: bool) -> Chooser:
    rng = np.random.default_rng(0)
    users = rng.standard_normal((REWARDS, shared), np.float32)
    items = rng.standard_normal((ITEMS, width), np.float32)
    shown = rng.integers(ITEMS, size=REWARDS)
    rewards = truth(users[:, 0] if shared else np.ones(REWARDS), items[shown], rng)
    policy = pullarm.Policy(name, seed=0)
    for user, item, reward in zip(users, shown, rewards, strict=True):
        context = user if shared else None
        policy.learn(context, 0, reward, per_arm=items[[item]], arm_ids=[item], product=product)
    return partial(policy.choose, context, per_arm=items, product=product)


def speed() -> Iterator[Ratio]:
    layouts: dict[str, Callable[[str, Truth], Chooser]] = {"Raw rows": on_raw_rows}
    for width in [8, 16, 64]:
        layouts[f"{width} features"] = partial(on_arrays, width=width, shared=0, product=False)
    for width, product in [(8, False), (8, True), (64, True)]:
        title = f"8 shared {'×' if product else '+'} {width} features"
        layouts[title] = partial(on_arrays, width=width, shared=8, product=product)
    for title, train in layouts.items():
        for truth in [clicks, smooth]:
            choosers = [train(name, truth) for name in ["auto", "lin_ucb"]]
            times = [[best_seconds(partial(c, k=k), 200) * 1e6 for c in choosers] for k in [1, 10]]
            ours, theirs = max(times, key=lambda pair: pair[0] / pair[1])
            yield Ratio(f"{title}, {truth.__name__}", "`lin_ucb`", ours, theirs, "µs", 5, True)


def earned(truth: str, make: Callable[[int], storefront.Learner]) -> float:
    return fmean(storefront.earnings(truth, make, seed) for seed in SEEDS)


def earnings() -> Iterator[Ratio]:
    peers: dict[str, list[Callable[[int], storefront.Learner]]] = {
        "logistic regression": [
            partial(storefront.Logistic, inverse_penalty=c) for c in INVERSE_PENALTIES
        ],
        "Vowpal Wabbit": [partial(storefront.VowpalWabbit, flags=flags) for flags in EXPLORERS],
    }
    for truth in storefront.TRUTHS:
        ours = earned(truth, storefront.Auto)
        for peer, settings in peers.items():
            theirs = max(earned(truth, make) for make in settings)
            yield Ratio(f"Nightly, {truth}", peer, ours, theirs, "clicks", 1)


def measure() -> Iterator[Ratio]:
    yield from speed()
    yield from earnings()
