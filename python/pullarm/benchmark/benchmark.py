"""Calvera's ways to run a benchmark: from an experiment file, its contents, or a bandit object."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

import pullarm
from pullarm._arrays import Array, like, stack, to_numpy
from pullarm._native import Path
from pullarm._overrides import Absent, Overridable
from pullarm.bandits._entrant import register_fine_tuners
from pullarm.bandits.neural_base import NeuralBandit
from pullarm.benchmark.environment import BanditBenchmarkEnvironment
from pullarm.results import Results

Config = Mapping[str, Any]


class BanditBenchmark(Overridable):
    """One bandit on one dataset. After `run`, `regrets` and `rewards` have an entry for each row.

    `training_params` is read for seed, max_samples, data_sampler, feedback_delay,
    forward_batch_size, device, and a network's max_steps and gradient_clip_val.
    A `logger` is anything with Lightning's `log_metrics(metrics, step)`.
    """

    dataloader = environment = _initialize_dataloader = _predict_actions = Absent(
        "for a loop of your own, give a DataLoader to BanditBenchmarkEnvironment"
    )
    log_dir = Absent("it writes no files; pullarm.benchmark.run does")

    def __init__(
        self, bandit: Any, dataset: Any, training_params: Config, logger: Any = None
    ) -> None:
        self.bandit, self.dataset, self.logger = bandit, dataset, logger
        self.training_params = dict(training_params)
        self.device = self.training_params.get("device")
        self.regrets: Array = np.empty(0)
        self.rewards: Array = np.empty(0)

    @classmethod
    def from_config(cls, config: Config, logger: Any = None) -> BanditBenchmark:
        """A benchmark that runs wholly in C, so its `bandit` and `dataset` are None."""
        if config.get("comparison_key"):
            raise ValueError("config has a comparison_key; pass it to run_comparison")
        return cls(None, None, config, logger)

    def run(self) -> None:
        if self.bandit is None:
            results = _run(calvera=self.training_params, out=None)
            _, rewards, regrets = results.curves(results.policies[0])
            self.rewards, self.regrets = (
                np.diff(rewards[0], prepend=0),
                np.diff(regrets[0], prepend=0),
            )
        else:
            self.rewards, self.regrets = np.concatenate(list(self._play()), axis=1)
        for step in range(len(self.rewards) if self.logger is not None else 0):
            metrics = {"regret": float(self.regrets[step]), "reward": float(self.rewards[step])}
            self.logger.log_metrics(metrics, step=step)

    def _play(self) -> Iterator[Array]:
        """Each batch's rewards and regrets, as [2][n]."""
        delay = self.training_params.get("feedback_delay", 1)
        size = self.training_params.get("forward_batch_size", 1)
        if delay < 1 or size < 1 or delay % size:
            raise ValueError(
                f"forward_batch_size is {size}; it must divide feedback_delay, which is {delay}"
            )
        rows, device = self._rows(), self.device
        if device is not None and hasattr(self.bandit, "to"):
            self.bandit.to(device)
        if isinstance(self.bandit, NeuralBandit):
            self.bandit._limit_passes(self.training_params)
        batches = (
            stack([self.dataset[row] for row in rows[start : start + delay]])
            for start in range(0, len(rows), delay)
        )
        environment: Any = BanditBenchmarkEnvironment(batches, device)
        for contexts in environment:
            chosen = np.concatenate(
                [
                    to_numpy(self.bandit.forward(part)[0], "chosen")
                    for part in _split(contexts, size)
                ]
            )
            played, rewards = environment.get_feedback(chosen)
            self.bandit.record_feedback(played, rewards, like(chosen, rewards))
            regrets = to_numpy(environment.compute_regret(chosen), "regrets")
            yield np.stack([to_numpy(rewards, "rewards").sum(axis=1), regrets])

    def _rows(self) -> list[int]:
        sampler = self.training_params.get("data_sampler") or "random"
        if not isinstance(sampler, str):
            return list(sampler)[: self.training_params.get("max_samples")]
        if sampler not in ("random", "sorted", "sorted_sampler"):
            raise ValueError(f"data_sampler is {sampler!r}; it must be 'random' or 'sorted'")
        order = np.random.default_rng(self.training_params.get("seed", 42)).permutation(
            len(self.dataset)
        )
        rows: list[int] = order[: self.training_params.get("max_samples")].tolist()
        return rows if sampler == "random" else sorted(rows, key=self.dataset.sort_key)


def transformers_collate(batch: Sequence[Any], data_collator: Any = None) -> Any:
    """A `DataLoader`'s `collate_fn` for rows of tokens. All are as long, so they just stack."""
    columns = zip(*batch, strict=True)
    return tuple(None if column[0] is None else stack(column) for column in columns)


def _split(contexts: Any, size: int) -> list[Any]:
    if isinstance(contexts, tuple):
        return list(zip(*(_split(part, size) for part in contexts), strict=True))
    return [contexts[start : start + size] for start in range(0, len(contexts), size)]


def run(
    config: Config, log_dir: Path = "logs", save_plots: bool = False, suppress_plots: bool = False
) -> Results:
    """Runs the contents of an experiment file, and writes Calvera's logs and our report.

    The charts are always saved and never opened in a window, whatever the last two arguments say.
    """
    return _run(calvera=config, out=log_dir)


run_comparison = run


def run_from_yaml(
    config_path: Path, save_plots: bool = False, suppress_plots: bool = False
) -> Results:
    """Like `run`, for a file. The logs go beside it."""
    return _run(config_path)


def _run(path: Path | None = None, **settings: Any) -> Results:
    if path is None:
        tuned = "fine_tune" in settings["calvera"]
    else:
        with open(path, "rb") as file:
            tuned = b"fine_tune" in file.read()
    if tuned:
        register_fine_tuners()
    return pullarm.run(path, **settings)
