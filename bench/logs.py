"""Simulated logs, on which every policy's true value is known."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import pullarm
from pullarm.datasets.base import NativeDataset

Array = np.ndarray[Any, np.dtype[Any]]
ESTIMATORS = ["replay", "ips", "snips", "dm", "dr", "switch"]


@dataclass(frozen=True)
class World:
    """Rows, each arm's reward, and the choices of two linear policies."""

    features: Array
    rewards: Array
    weak: Array  # one-hot, like `strong`
    strong: Array

    @classmethod
    def of(cls, features: Array, rewards: Array) -> "World":
        rng, arms = np.random.default_rng(0), rewards.shape[1]

        def choices(lessons: int) -> Array:
            policy = pullarm.Policy(
                "lin_ucb", n_arms=arms, scale="standard", exploration_rate=1e-3, seed=0
            )
            rows, played = (
                rng.integers(len(rewards), size=lessons),
                rng.integers(arms, size=lessons),
            )
            policy.learn(features[rows], played, rewards[rows, played])
            return np.asarray(np.eye(arms)[policy.choose(features)])

        return cls(features, rewards, choices(300), choices(10_000))

    def loggers(self) -> Iterator[tuple[str, Array]]:
        uniform = np.full(self.rewards.shape, 1 / self.rewards.shape[1])
        yield "uniform", uniform
        yield "ε = 0.1", 0.9 * self.weak + 0.1 * uniform

    def evaluate(self, logger: Array, policies: dict[str, Array], rows: int, seed: int) -> Any:
        rng = np.random.default_rng(seed)
        drawn = rng.integers(len(logger), size=rows)
        action = (rng.random((rows, 1)) > logger[drawn].cumsum(axis=1)[:, :-1]).sum(axis=1)
        return pullarm.evaluate(
            policies={label: chances[drawn] for label, chances in policies.items()},
            context=self.features[drawn],
            action=action,
            reward=self.rewards[drawn, action],
            propensity=logger[drawn, action],
            jobs=1,
        )

    def coverage(self, logger: Array, rows: int, logs: int) -> dict[str, float]:
        """The share of logs in which each interval holds the strong policy's value. "normal" is
        that of dr ± 1.96 standard errors, and "width" the median width of dr's interval over it."""
        truth = (self.strong * self.rewards).sum(axis=1).mean()
        hits, widths = dict.fromkeys([*ESTIMATORS, "normal"], 0.0), []
        for seed in range(logs):
            found = self.evaluate(logger, {"strong": self.strong}, rows, seed)
            for row in found.estimates:
                hits[row["estimator"]] += row["low"] <= truth <= row["high"]
            robust = found.estimate("strong")
            hits["normal"] += abs(robust["value"] - truth) <= 1.96 * robust["standard_error"]
            widths.append((robust["high"] - robust["low"]) / (3.92 * robust["standard_error"]))
        return {key: count / logs for key, count in hits.items()} | {"width": np.median(widths)}


def worlds(data: Path, rows: int) -> Iterator[tuple[str, World]]:
    for name in ["Statlog", "Covertype"]:
        dataset = NativeDataset(name.lower(), disjoint=False, data=data)
        contexts, rewards = zip(
            *map(dataset.__getitem__, range(min(rows, len(dataset)))), strict=True
        )
        yield name, World.of(np.concatenate(contexts), np.stack(rewards))


def visits(rng: np.random.Generator, rows: int, arms: int = 3, rate: float = 0.3) -> pd.DataFrame:
    """A uniform log in which the features move the reward, and no arm does."""
    x = rng.normal(size=(rows, 2)).round(3)
    return pd.DataFrame(
        {
            "x": x[:, 0],
            "y": x[:, 1],
            "action": rng.integers(arms, size=rows),
            "reward": rng.random(rows) < rate * (1 + 0.5 * np.tanh(x[:, 0])),
            "propensity": 1 / arms,
        }
    )


def pages(rng: np.random.Generator, count: int = 600, arms: int = 6) -> pd.DataFrame:
    """Three slots, which share a visitor's mood."""
    log = visits(rng, count).loc[np.arange(count).repeat(3)]
    mood = rng.beta(0.5, 1, count).repeat(3)
    return log.assign(
        page_id=log.index,
        position=[1, 2, 3] * count,
        action=rng.random((count, arms)).argsort(axis=1)[:, :3].ravel(),
        reward=rng.random(3 * count) < mood * np.tile([1, 0.7, 0.5], count),
        propensity=1 / arms,
    )


def repeat_visitors(rng: np.random.Generator, users: int = 150) -> pd.DataFrame:
    """Each keeps one arm for all visits."""
    user = np.arange(users).repeat(rng.integers(1, 25, size=users))
    log = visits(rng, users).loc[user]
    return log.assign(user_id=user, reward=rng.random(len(user)) < rng.beta(1, 2, users)[user])


def copied_rows(rng: np.random.Generator) -> pd.DataFrame:
    log = visits(rng, 1500)
    return pd.concat([log, log.sample(frac=0.3, random_state=rng)]).sample(frac=1, random_state=rng)


def retried_rows(rng: np.random.Generator) -> pd.DataFrame:
    """Copies that are two seconds later."""
    log = visits(rng, 1500).assign(at=pd.date_range("2026-01-01", periods=1500, freq="min"))
    again = log.sample(frac=0.15, random_state=rng)
    return pd.concat([log, again.assign(at=again["at"] + pd.Timedelta(seconds=2))]).sort_values(
        "at"
    )


def subsampled_rows(rng: np.random.Generator) -> pd.DataFrame:
    log = visits(rng, 12_000, rate=0.04)
    log = log[log.reward | (rng.random(len(log)) < 0.1)]
    return log.assign(sample_weight=np.where(log.reward, 1, 10))


def learning_logger(rng: np.random.Generator) -> pd.DataFrame:
    log = visits(rng, 2000)
    logger = pullarm.Policy(
        "lin_ts", n_arms=3, epsilon=0.1, scale="standard", seed=int(rng.integers(1 << 30))
    )
    features, rewards, chosen = log[["x", "y"]].to_numpy(), log.reward.to_numpy(), []
    for rows in np.arange(len(log)).reshape(-1, 10):
        chosen.append(logger.choose(features[rows], return_propensities=True))
        logger.learn(features[rows], chosen[-1][0], rewards[rows])
    actions, propensities = map(np.concatenate, zip(*chosen, strict=True))
    return log.assign(action=actions, propensity=propensities)


def says_better(log: pd.DataFrame, policies: list[str], **settings: Any) -> bool:
    found = pullarm.evaluate(log, policies, jobs=1, **settings)
    return any(row["verdict"] == "better" for row in found.verdicts)


def thirty_looks(rng: np.random.Generator) -> bool:
    log = visits(rng, 6000)
    return any(
        says_better(log[:rows], ["always:0"], anytime=True) for rows in range(200, 6001, 200)
    )


def better_by_a_quarter(rng: np.random.Generator) -> bool:
    """Of ten arms, the first earns 5% where the logger earns 4%."""
    log = visits(rng, 50_000, arms=10)
    rates = np.where(log.action == 0, 0.05, (0.4 - 0.05) / 9)
    return says_better(log.assign(reward=rng.random(len(log)) < rates), ["always:0"])
