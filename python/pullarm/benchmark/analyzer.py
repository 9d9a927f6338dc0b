"""Figures and plots from logs in Calvera's layout. It needs pandas, and for plots matplotlib."""

from __future__ import annotations

import logging
import os
from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any

from pullarm._frames import require
from pullarm._native import Path


class BenchmarkAnalyzer:
    """Gathers the logs of one or more bandits. With `save_plots` it writes to `results_dir`."""

    def __init__(
        self,
        log_dir: Path = "logs",
        results_dir: Path = "results",
        bandit_logs_file: str = "metrics.csv",
        metrics_file: str = "env_metrics.csv",
        save_plots: bool = False,
        suppress_plots: bool = False,
    ) -> None:
        self._pandas = require("pandas", "pandas", "BenchmarkAnalyzer")
        self.log_dir, self.results_dir = log_dir, os.path.join(log_dir, results_dir)
        self.bandit_logs_file, self.env_metrics_file = bandit_logs_file, metrics_file
        self.save_plots, self.suppress_plots = save_plots, suppress_plots
        self.env_metrics_df = self._pandas.DataFrame(columns=["bandit"])
        self.bandit_logs_df = self._pandas.DataFrame(columns=["bandit"])

    def load_metrics(self, log_path: Path, bandit: str = "bandit") -> None:
        """Adds a run's folder, such as lightning_logs/version_0, under the name `bandit`."""
        files = {"env_metrics_df": self.env_metrics_file, "bandit_logs_df": self.bandit_logs_file}
        paths = {key: os.path.join(log_path, file) for key, file in files.items()}
        if not any(map(os.path.isfile, paths.values())):
            raise FileNotFoundError(f"{log_path} has neither {' nor '.join(files.values())}")
        for key, path in paths.items():
            if os.path.isfile(path):
                old, new = getattr(self, key), self._pandas.read_csv(path).assign(bandit=bandit)
                setattr(
                    self,
                    key,
                    self._pandas.concat([old, new], ignore_index=True) if len(old) else new,
                )

    def log_metrics(self, bandit: str = "bandit") -> None:
        """Prints the average and the total of regret and reward, and regret early and late."""
        rows = self.env_metrics_df[self.env_metrics_df["bandit"] == bandit]
        if rows.empty:
            raise ValueError(f"there are no metrics of {bandit!r}; call load_metrics first")
        regret, reward = rows["regret"], rows["reward"]
        figures = {
            "Avg Regret": regret.mean(),
            "Avg Reward": reward.mean(),
            "Accumulated Regret": regret.sum(),
            "Accumulated Reward": reward.sum(),
        }
        spans = [10**power for power in range(1, 19) if 10**power < rows["step"].max()]
        figures |= {f"Avg Regret (first {n} steps)": regret.head(n).mean() for n in spans}
        figures |= {f"Avg Regret (last {n} steps)": regret.tail(n).mean() for n in spans}
        text = f"Metrics of {bandit}:\n" + "".join(f"{k}: {v}\n" for k, v in figures.items())
        print(text)
        if self.save_plots:
            with open(self._path(bandit, "metrics.txt"), "w", encoding="utf-8") as file:
                file.write(text)

    def plot_accumulated_metric(
        self, metric_name: str | Sequence[str], comparison_key: str | None = None
    ) -> None:
        names = [metric_name] if isinstance(metric_name, str) else list(metric_name)
        curves = {
            bandit if len(names) == 1 else f"{bandit}: {name}": values.cumsum()
            for name in names
            for bandit, values in _series(self.env_metrics_df, name).items()
        }
        self._plot(
            curves, f"Accumulated {', '.join(names)}", f"acc_{'_'.join(names)}", comparison_key
        )

    def plot_average_metric(self, metric_name: str, comparison_key: str | None = None) -> None:
        series = _series(self.env_metrics_df, metric_name)
        curves = {bandit: values.expanding().mean() for bandit, values in series.items()}
        self._plot(curves, f"Average {metric_name}", f"avg_{metric_name}", comparison_key)

    def plot_loss(self) -> None:
        self._plot(_series(self.bandit_logs_df, "loss"), "Loss", "loss", None)

    def _plot(self, curves: Mapping[str, Any], label: str, file: str, legend: str | None) -> None:
        if not curves:
            logging.getLogger("pullarm").warning("the logs have nothing to plot for: %s", label)
            return
        pyplot = import_module("matplotlib.pyplot")
        figure, axes = pyplot.subplots(figsize=(10, 5))
        lines = [axes.plot(values.index, values)[0] for values in curves.values()]
        axes.legend(lines, [str(name).replace("$", r"\$") for name in curves], title=legend)
        axes.set(xlabel="Step", ylabel=label)
        if self.save_plots:
            figure.savefig(self._path(f"{file}.png"))
        if not self.suppress_plots:
            pyplot.show()
        pyplot.close(figure)

    def _path(self, *names: str) -> str:
        path = os.path.join(self.results_dir, *names)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        return path


def _series(rows: Any, column: str) -> dict[str, Any]:
    """Each bandit's values of a column, by step."""
    if column not in rows:
        return {}
    known = rows.dropna(subset=[column]).set_index("step")
    return {bandit: own[column] for bandit, own in known.groupby("bandit", sort=False)}
