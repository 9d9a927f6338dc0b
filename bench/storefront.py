"""The Open Bandit Dataset's users and items with simulated clicks, served by day and learned by
night, and three learners that play it."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Protocol

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import brentq
from scipy.special import expit

import pullarm
from bench.harness import DATA
from pullarm._arrays import Array

DAYS, VISITS, CLICK_RATE, EPSILON = 21, 4000, 0.02, 0.1

# What the item's id, its features, user × its features and user × its id each add to the log odds,
# as deviations.
TRUTHS = {
    "mixed effects": (0.3, 0.3, 0.4, 0),
    "mostly by item id": (0.5, 0.1, 0.15, 0),
    "mostly by item features": (0.1, 0.5, 0.15, 0),
    "mostly user × item features": (0.15, 0.15, 0.7, 0),
    "mostly user × item id": (0.2, 0.1, 0.1, 0.6),
}


@dataclass(frozen=True)
class Shop:
    users: pd.DataFrame  # each distinct one
    shares: Array  # of the visits, by user
    items: pd.DataFrame
    user_features: Array  # these two with categories one-hot
    item_features: Array


@cache
def shop() -> Shop:
    folder = DATA / "obd" / "random" / "men"
    visits = pd.read_csv(folder / "men.csv.gz", usecols=[f"user_feature_{i}" for i in range(4)])
    shares = visits.value_counts(normalize=True).sort_index()
    users = shares.index.to_frame(index=False)
    items = pd.read_csv(folder / "item_context.csv.gz", index_col=0)
    features = [pd.get_dummies(table).to_numpy(float) for table in [users, items.iloc[:, 1:]]]
    return Shop(users, shares.to_numpy(), items, *features)


def click_rates(effects: tuple[float, ...], rng: np.random.Generator) -> Array:
    """[users][items]"""
    users, items, shares = shop().user_features, shop().item_features, shop().shares
    everyone, ids, tastes = np.ones((len(users), 1)), np.eye(len(items)), users - shares @ users
    odds = np.zeros((len(users), len(items)))
    pairs = [(everyone, ids), (everyone, items), (tastes, items), (tastes, ids)]
    for size, (left, right) in zip(effects, pairs, strict=True):
        part = left @ rng.normal(size=(left.shape[1], right.shape[1])) @ right.T
        odds += size * part / np.sqrt(shares @ part.var(1))
    base = brentq(lambda base: shares @ expit(base + odds).mean(1) - CLICK_RATE, -20, 20)
    return np.asarray(expit(base + odds))


class Learner(Protocol):
    """Users and items are given by their positions in the shop."""

    def choose(self, users: Array) -> Array: ...
    def learn(self, users: Array, items: Array, clicks: Array) -> None: ...


class Auto:
    def __init__(self, seed: int) -> None:
        self.policy = pullarm.Policy("auto", like=shop().users, items=shop().items, seed=seed)

    def choose(self, users: Array) -> Array:
        return np.asarray(self.policy.choose(shop().users.iloc[users]), int)

    def learn(self, users: Array, items: Array, clicks: Array) -> None:
        self.policy.learn(shop().users.iloc[users], items, clicks)


class Logistic:
    """ε-greedy on [1, user] × [1, item id, item features], fitted to all days so far."""

    def __init__(self, seed: int, inverse_penalty: float) -> None:
        from sklearn.linear_model import LogisticRegression  # type: ignore[import-untyped]

        users, items = shop().user_features, shop().item_features
        self.pairs = sparse.kron(
            np.c_[np.ones(len(users)), users],
            sparse.csr_array(np.c_[np.ones(len(items)), np.eye(len(items)), items]),
            format="csr",
        )
        self.model = LogisticRegression(C=inverse_penalty, max_iter=1000, warm_start=True)
        self.counts = np.zeros((2, len(users), len(items)))
        self.rng = np.random.default_rng(seed)

    def choose(self, users: Array) -> Array:
        random = self.rng.integers(len(shop().items), size=len(users))
        if not self.counts.any():
            return random
        best = self.model.decision_function(self.pairs).reshape(self.counts[0].shape).argmax(1)
        return np.where(self.rng.random(len(users)) < EPSILON, random, best[users])

    def learn(self, users: Array, items: Array, clicks: Array) -> None:
        np.add.at(self.counts, (clicks.astype(int), users, items), 1)
        counts = self.counts.reshape(2, -1)
        outcomes, pairs = counts.nonzero()
        self.model.fit(self.pairs[pairs], outcomes, sample_weight=counts[outcomes, pairs])


class VowpalWabbit:
    """--cb_explore_adf -q UI, with the item's id among its features."""

    def __init__(self, seed: int, flags: str) -> None:
        def words(features: Array) -> str:
            return " ".join(f"x{j}:{features[j]:g}" for j in features.nonzero()[0])

        self.users = [f"shared |U {words(x)}\n" for x in shop().user_features]
        self.items = [f"|I id{i} {words(x)}\n" for i, x in enumerate(shop().item_features)]
        self.flags = f"--cb_explore_adf -q UI {flags}".split()
        self.model = b""
        self.chances = np.full((len(self.users), len(self.items)), 1 / len(self.items))
        self.rng = np.random.default_rng(seed)

    def choose(self, users: Array) -> Array:
        below = self.chances.cumsum(1)[users]
        return np.asarray((below < self.rng.random((len(users), 1)) * below[:, -1:]).sum(1))

    def learn(self, users: Array, items: Array, clicks: Array) -> None:
        """The day's rows are followed by each user without a label, for the next day's chances."""
        from vowpalwabbit import Workspace

        with tempfile.TemporaryDirectory() as folder:
            rows, model, answers = (Path(folder) / name for name in ["rows", "model", "answers"])
            with rows.open("w") as file:
                for user, item, click in zip(users, items, clicks, strict=True):
                    lines = self.items.copy()
                    lines[item] = f"0:{-int(click)}:{self.chances[user, item]:g} {lines[item]}"
                    print(self.users[user], *lines, sep="", file=file)
                for line in self.users:
                    print(line, *self.items, sep="", file=file)
            model.write_bytes(self.model)
            start = ["-i", model, "--preserve_performance_counters"] if self.model else self.flags
            arguments = [*start, "-d", rows, "-f", model, "-p", answers, "--quiet"]
            Workspace(arg_list=[str(argument) for argument in arguments]).finish()
            self.model = model.read_bytes()
            for user, line in enumerate(answers.read_text().split()[-len(self.users) :]):
                for action, chance in (pair.split(":") for pair in line.split(",")):
                    self.chances[user, int(action)] = float(chance)


def earnings(truth: str, make: Callable[[int], Learner], seed: int) -> float:
    """Expected clicks in a thousand visits. The seed fixes the truth and the visits."""
    rng = np.random.default_rng([seed, list(TRUTHS).index(truth)])
    rates, learner, total = click_rates(TRUTHS[truth], rng), make(seed), 0.0
    for _ in range(DAYS):
        users = rng.choice(len(rates), VISITS, p=shop().shares)
        items = learner.choose(users)
        learner.learn(users, items, (rng.random(VISITS) < rates[users, items]).astype(float))
        total += rates[users, items].mean()
    return 1000 * total / DAYS
