"""What `pullarm.run` returns."""

from __future__ import annotations

import json
import logging
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from pullarm._arrays import Array, view
from pullarm._native import Pointer, check, decode, fail, fetch_text, ffi, in_python, lib

if TYPE_CHECKING:
    import pandas


class Curves(NamedTuple):
    """One policy's totals as its runs went on."""

    rounds: Array  # [points]
    reward: Array  # [seeds][points]
    regret: Array  # [seeds][points]


class Results:
    """Prints as the command's table, and holds plain data, so it can be pickled.

    `standings` has a dict for each row of that table, and `runs` one for each policy and seed, as
    in `pullarm run --json`, whose whole output is `description`. Where there are several problems,
    a policy is named as "problem: policy", and `summary` has a dict for each policy over them all.
    `headline` says who won, and `notes` has all that was said on the way.
    """

    def __init__(self, handle: Pointer) -> None:
        self.description: dict[str, Any] = json.loads(fetch_text(lib.pullarm_results_json, handle))
        self.standings: list[dict[str, Any]] = self.description["standings"]
        self.runs: list[dict[str, Any]] = self.description["runs"]
        self.failures: list[dict[str, Any]] = self.description["failures"]
        if self.failures:
            _report_failures(handle, self.runs)
        several = len({run["problem"] for run in self.runs}) > 1
        self._names = [
            f"{r['problem']}: {r['policy']}" if several else r["policy"] for r in self.runs
        ]
        self._table = fetch_text(lib.pullarm_results_table, handle)
        self._html = fetch_text(lib.pullarm_results_html, handle)
        self._latex = fetch_text(lib.pullarm_results_latex, handle)
        self._curves = [_curve(handle, index) for index in range(len(self.runs))]

    @property
    def notes(self) -> list[str]:
        return list(self.description.get("notes", []))  # the earliest pickles have none

    @property
    def headline(self) -> str:
        return str(self.description.get("headline", ""))

    @property
    def summary(self) -> list[dict[str, Any]]:
        """Each policy's `mean_rank`, `wins` and `losses`, from the best. Empty for one problem."""
        return list(self.description.get("summary", []))

    @property
    def policies(self) -> list[str]:
        return list(dict.fromkeys(self._names))

    @property
    def regret(self) -> dict[str, Array]:
        """By policy, the total of each seed."""
        return self._by_policy("regret")

    @property
    def reward(self) -> dict[str, Array]:
        """By policy, the total of each seed."""
        return self._by_policy("reward")

    def _by_policy(self, key: str) -> dict[str, Array]:
        totals: dict[str, list[float]] = {}
        for name, run in zip(self._names, self.runs, strict=True):
            totals.setdefault(name, []).append(run[key])
        return {name: np.array(values, float) for name, values in totals.items()}

    def curves(self, policy: str) -> Curves:
        """As many points as the setting `curve_points` asks for, by default 200."""
        if policy not in self.policies:
            raise ValueError(f"policy is {policy!r}; it must be one of {', '.join(self.policies)}")
        pairs = zip(self._names, self._curves, strict=True)
        points = np.stack([curve for name, curve in pairs if name == policy])
        return Curves(points[0, :, 0].astype(np.int64), points[:, :, 1], points[:, :, 2])

    def to_frame(self, curves: bool = False) -> pandas.DataFrame:
        """A row for each run, or with `curves` for each point of each run's curve."""
        import pandas

        frame = pandas.DataFrame(self.runs)
        if not curves:
            return frame
        points = np.concatenate(self._curves)
        owners = np.arange(len(frame)).repeat([len(curve) for curve in self._curves])
        names = frame[["dataset", "problem", "policy", "seed"]].iloc[owners].reset_index(drop=True)
        return names.assign(
            round=points[:, 0].astype(np.int64), reward=points[:, 1], regret=points[:, 2]
        )

    def to_latex(self) -> str:
        """A document of the tables and figures, as comparison.tex in a result folder."""
        if not hasattr(self, "_latex"):
            raise ValueError("these results were pickled without their LaTeX; run or report again")
        return self._latex

    def __repr__(self) -> str:
        return self._table.rstrip("\n")

    def _repr_html_(self) -> str:
        return self._html


def _report_failures(handle: Pointer, runs: list[dict[str, Any]]) -> None:
    """Raises the engine's error if no run is left, and otherwise logs it."""
    status = lib.pullarm_results_status(handle)
    if not runs:
        fail(status)
    logging.getLogger("pullarm").error("%s", in_python(decode(lib.pullarm_last_error())))


def _curve(handle: Pointer, run: int) -> Array:
    points, count = ffi.new("double **"), ffi.new("size_t *")
    check(lib.pullarm_results_curve(handle, run, points, count))
    return view(points[0], np.float64, count[0], 3).copy()
