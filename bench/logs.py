"""Logs simulated from labelled data, on which every policy's true value is known."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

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
            policy = pullarm.Policy("lin_ucb", n_arms=arms, scale="standard", exploration_rate=1e-3)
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
