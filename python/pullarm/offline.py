"""Logged decisions: what other policies would have earned."""

from __future__ import annotations

import math
import os
from html import escape
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np

from pullarm._arrays import Array, Tensor, as_array, as_count
from pullarm._batch import Batch
from pullarm._contexts import Contexts
from pullarm._frames import Table, as_arrow, is_files, is_frame, struct_of, take_items, with_places
from pullarm._native import (
    Observer,
    Path,
    Pointer,
    Progress,
    fetch_text,
    fetch_value,
    ffi,
    lib,
    new_struct,
    to_value,
)
from pullarm._records import by_name, feature_names
from pullarm.experiment import _entrant, _labelled, _with_options
from pullarm.policy import Policy

if TYPE_CHECKING:
    import pandas

    from pullarm.custom import Factory

__all__ = ["Evaluation", "evaluate"]


class Evaluation:
    """Prints as the command's table, and holds plain data, so it can be pickled.

    `description` is the whole of `pullarm evaluate --json`; the other attributes are its parts.
    """

    def __init__(self, description: dict[str, Any]) -> None:
        self.description = description
        self.rows: int = description["rows"]
        self.logger: dict[str, float] = description["logger"]
        self.estimates: list[dict[str, Any]] = description["estimates"]
        self.verdicts: list[dict[str, Any]] = description["verdicts"]

    @property
    def notes(self) -> list[str]:
        """What a reader must know to take the figures rightly, and what was inferred."""
        return list(self.description["notes"])

    def estimate(self, policy: str, estimator: str = "dr") -> dict[str, Any]:
        """One of `estimates`: `value`, `low`, `high`, `ess`, `difference` and more."""
        return _pick(_pick(self.estimates, "policy", policy), "estimator", estimator)[0]

    def verdict(self, policy: str) -> dict[str, Any]:
        """One of `verdicts`: `verdict`, `reason`, `lift_percent`, `segments` and more."""
        return _pick(self.verdicts, "policy", policy)[0]

    def to_frame(self) -> pandas.DataFrame:
        """A row for each policy and estimator."""
        import pandas

        return pandas.DataFrame(self.estimates)

    def __repr__(self) -> str:
        described = to_value(_defined(self.description))
        return fetch_text(lib.pullarm_evaluation_table, described).rstrip("\n")

    def _repr_html_(self) -> str:
        return f"<pre>{escape(repr(self))}</pre>"


def _defined(data: Any) -> Any:
    """With None for each figure that is undefined, as in JSON."""
    if isinstance(data, dict):
        return {key: _defined(value) for key, value in data.items()}
    if isinstance(data, list):
        return [_defined(value) for value in data]
    return None if isinstance(data, float) and not math.isfinite(data) else data


def _pick(rows: list[dict[str, Any]], key: str, wanted: str) -> list[dict[str, Any]]:
    if picked := [row for row in rows if row[key] == wanted]:
        return picked
    known = ", ".join(dict.fromkeys(row[key] for row in rows))
    raise ValueError(f"{key} is {wanted!r}; it must be one of {known}")


def evaluate(
    log: Any = None,
    policies: Any = None,
    *,
    action: Tensor = None,
    reward: Tensor = None,
    propensity: Tensor = None,
    context: Tensor = None,
    per_arm: Tensor = None,
    product: bool = False,
    eligible: Tensor = None,
    n_arms: int | None = None,
    predictions: Tensor = None,
    unit: Tensor = None,
    weight: Tensor = None,
    progress: Progress | None = None,
    **settings: Any,
) -> Evaluation:
    """Estimates what each policy would have earned on a log, and whether it beats the logger.

    `log` is files or a frame, as for `TableDataset`, whose columns `action`, `reward`,
    `propensity`, `eligible`, `unit`, `weight`, `page` and `position` name. `items` is a table of
    the arms.

    Without it the first three are arrays [n], or [n][k] for pages, with the actions counted from 0
    and NaN for a reward that never came. `unit` and `weight` are [n]. `context`, `per_arm`,
    `product` and `eligible` are then as in `Policy.choose`, and `predictions` [n][K] may replace
    the reward model that is otherwise cross-fitted. `propensity="estimate"` does without those.

    `policies` is one policy, a list of them, or a dict from labels to them. Those that `run` takes
    are trained on the log by cross-fitting. A trained `Policy`, or its file, is scored as it
    stands. So are "random", "always:ARM", a table's "columns:PREFIX" or "choice:COLUMN", and
    with arrays, an array of probabilities [n][K], or [n][k][K].

    `pullarm list evaluate` shows the other settings, such as `save="warm.policy"`. An option of
    the table or of a policy, such as `encoding`, may be a keyword too.
    """
    with TemporaryDirectory(prefix="pullarm-") as folder, Observer(progress) as observer:
        targets = _Targets(folder)
        settings = _with_options(settings, "evaluate", "table_options")
        if policies is not None:
            settings["policies"] = targets.entries(_labelled(policies))
        if log is None:
            if isinstance(propensity, str):
                settings["propensity"], propensity = propensity, None
            if "items" in settings.get("table_options", {}):
                raise TypeError("items go with a log that is a table; with arrays, give per_arm")
            arrays = _Arrays(action, reward, propensity)
            arrays.set_rows(unit, weight)
            tables = [*targets.given, *([] if predictions is None else [predictions])]
            context = targets.in_order(context)
            arms = (
                0
                if per_arm is not None or eligible is not None
                else arrays.arms(n_arms, tables, targets.arms())
            )
            arrays.set_contexts(context, per_arm, product, eligible, arms)
            arrays.set_tables(targets.given, predictions)
            return Evaluation(
                fetch_value(lib.pullarm_evaluate, to_value(settings), arrays.struct, observer)
            )
        if targets.given or any(part is not None for part in (context, per_arm, predictions)):
            raise TypeError(
                "a log's features and probabilities are its columns; arrays need no log"
            )
        roles = {"action": action, "reward": reward, "propensity": propensity, "eligible": eligible}
        return _evaluate_table(
            log, {"n_arms": n_arms, "unit": unit, "weight": weight} | roles | settings, observer
        )


def _evaluate_table(log: Any, settings: dict[str, Any], observer: Pointer) -> Evaluation:
    options = settings["table_options"] = dict(settings.get("table_options", {}))
    items, rows = take_items(options), None
    if is_frame(log):
        options |= with_places(log, options)
        rows = Table(as_arrow(log, as_text=options.get("types", ())), "the data frame")
    elif is_files(log):
        settings["log"] = log
    else:
        raise TypeError(f"log must be files or a data frame, not {type(log).__name__}")
    arguments = to_value(settings), struct_of(rows), struct_of(items), observer
    return Evaluation(fetch_value(lib.pullarm_evaluate_table, *arguments))


class _Targets:
    """Makes the entries of the setting `policies`, and collects what they refer to."""

    def __init__(self, folder: str) -> None:
        self.given: list[Tensor] = []
        self._folder = folder
        self._saved: list[Path] = []
        self._classes: dict[str, Factory] = {}

    def entries(self, labelled: list[tuple[object, Any]]) -> list[object]:
        names = {policy for _, policy in labelled if isinstance(policy, str)}
        entries = []
        for label, policy in labelled:
            namesake = label is None and isinstance(policy, Policy) and policy.name in names
            entries.append(self._entry(f"my {policy.name}" if namesake else label, policy))
        return entries

    def _entry(self, label: object, policy: Any) -> object:
        if hasattr(policy, "shape") or isinstance(policy, list):
            self.given.append(policy)
            return {"name": f"given:{len(self.given) - 1}", "label": label}
        if isinstance(policy, Policy) and policy.observations:
            policy.save(path := os.path.join(self._folder, f"{len(self._saved)}.policy"))
            self._saved.append(path)
            return {"name": path, "label": policy.name if label is None else label}
        if isinstance(policy, str | os.PathLike) and os.path.isfile(policy):
            self._saved.append(policy)
        if isinstance(policy, os.PathLike):
            return {"name": policy, "label": label}
        return _entrant(label, policy, self._classes)

    def arms(self) -> int:
        """The most that any trained policy has."""
        return max((Policy.load(path).n_arms for path in self._saved), default=0)

    def in_order(self, context: Tensor) -> Tensor:
        """A frame's numbers, in the order in which the trained policies know them."""
        if (names := feature_names(context)) is None:
            return context
        orders = {
            tuple(Policy.load(path)._feature_names.get("shared", ())) for path in self._saved
        } - {()}
        if len(orders) > 1:
            raise ValueError(
                "the policies were trained on different columns; pass the log as a frame"
            )
        return by_name(context, list(orders.pop()) if orders else names, "context")


class _Arrays:
    """A log in memory. `struct` is valid as long as this object lives."""

    def __init__(self, action: Tensor, reward: Tensor, propensity: Tensor) -> None:
        if action is None or reward is None:
            raise TypeError("evaluate needs a log, or the arrays action and reward")
        self._actions = as_array(action, np.uint32, "action")
        if self._actions.size == 0 or self._actions.ndim not in (1, 2):
            raise ValueError(
                f"action is empty, or has shape {self._actions.shape} and not [n] or [n][k]"
            )
        self._memory = Contexts(len(self._actions), 0)
        self.struct = new_struct("pullarm_decisions", actions=self._memory.keep(self._actions))
        self.struct.k = self._actions[0].size
        self.struct.rewards = self._keep(reward, "reward")
        if propensity is not None:
            self.struct.propensities = self._keep(propensity, "propensity")

    def _keep(self, data: Tensor, name: str, *row: int) -> Pointer:
        array: Array = as_array(data, np.float64, name)
        if array.shape != (shape := (*self._actions.shape, *row)):
            raise ValueError(f"{name} has shape {array.shape}; it must be {shape}")
        return self._memory.keep(array)

    def set_rows(self, unit: Tensor, weight: Tensor) -> None:
        for name, given in [("unit", unit), ("weight", weight)]:
            if given is not None and np.shape(given) != self._actions.shape[:1]:
                raise ValueError(
                    f"{name} has shape {np.shape(given)}; it must be {self._actions.shape[:1]}"
                )
        if unit is not None:
            numbers = np.unique(np.asarray(unit), return_inverse=True)[1]
            self.struct.units = ffi.cast("uint64_t *", self._memory.keep(numbers.astype(np.uint64)))
        if weight is not None:
            self.struct.weights = self._memory.keep(as_array(weight, np.float64, "weight"))

    def arms(self, n_arms: int | None, tables: list[Tensor], known: int) -> int:
        """Their number. A gap among the actions may mean that they are names and not positions."""
        if n_arms is not None:
            return as_count(n_arms, "n_arms")
        if tables and len(shape := np.shape(tables[0])) == self._actions.ndim + 1:
            return int(shape[-1])
        taken = np.unique(self._actions)
        if taken[-1] >= max(len(taken), known):
            absent = np.flatnonzero(taken != np.arange(len(taken)))[0]
            raise ValueError(
                f"action goes up to {taken[-1]} and is never {absent}. Number the arms from 0, or "
                f"if arm {absent} was on offer, give n_arms"
            )
        return max(len(taken), known)

    def set_contexts(
        self, context: Tensor, per_arm: Tensor, product: bool, eligible: Tensor, arms: int
    ) -> None:
        count = len(self._actions)
        self._contexts = Batch(context, per_arm, product, None, eligible, arms, count)
        if self._contexts.count != count:
            raise ValueError(f"there are {count} actions, but {self._contexts.count} contexts")
        self.struct.contexts = self._contexts.struct

    def set_tables(self, given: list[Tensor], predictions: Tensor) -> None:
        arms = self._contexts.arms
        tables = [self._keep(table, "an array of probabilities", arms) for table in given]
        self.struct.given = self._given = ffi.new("double *[]", tables)
        self.struct.given_count = len(given)
        if predictions is not None:
            self.struct.predictions = self._keep(predictions, "predictions", arms)
