"""A scikit-learn regressor as a policy's model. The engine explores around its forecasts."""

from __future__ import annotations

from collections import deque
from typing import Any

import numpy as np

from pullarm._arrays import Array, as_count

_ENOUGH_ROWS = 64  # with fewer, a regressor may well refuse to fit


def check_regressor(estimator: Any) -> None:
    if isinstance(estimator, type):
        raise TypeError(f"pass an instance of the regressor, as in {estimator.__name__}()")
    from sklearn.base import is_classifier  # type: ignore[import-untyped]

    if is_classifier(estimator):
        raise TypeError(
            f"{type(estimator).__name__} is a classifier; a policy needs a regressor, "
            "which learns each arm's reward"
        )


class Regressor:
    """A scikit-learn regressor, fitted anew as its rows grow.

    Each arm has its own copy. Where arms have features of their own, one copy serves all. A copy is
    fitted whenever it has `refit_growth` times the rows that it had, to the newest `max_rows`.
    """

    score_kind = "forecasts"

    def __init__(
        self,
        estimator: Any,
        n_arms: int,
        per_arm: bool,
        seed: int,
        refit_growth: float = 1.1,
        max_rows: int = 100_000,
    ) -> None:
        from sklearn.base import clone

        if not refit_growth >= 1:
            raise ValueError(f"refit_growth is {refit_growth}; it must be at least 1")
        self._estimator = clone(estimator)
        parameters = self._estimator.get_params().items()
        unseeded = [k for k, v in parameters if k.endswith("random_state") and v is None]
        self._estimator.set_params(**dict.fromkeys(unseeded, seed % 2**32))
        self._growth, self._max_rows = refit_growth, as_count(max_rows, "max_rows")
        self._per_arm = per_arm
        self._models: list[dict[str, Any]] = []
        self._total = self._weight = 0.0
        self.add_arms(1 if per_arm else n_arms)

    def add_arms(self, n_arms: int) -> None:
        self._models += [
            {"rows": deque(maxlen=self._max_rows), "seen": 0, "due": 1, "fit": None, "mean": None}
            for _ in range(n_arms - len(self._models))
        ]

    def score(self, x: Array) -> Array:
        if self._per_arm:
            return self._forecasts(self._models[0], x)
        return np.concatenate([self._forecasts(model, x[None]) for model in self._models])

    def _forecasts(self, model: dict[str, Any], rows: Array) -> Array:
        if model["fit"] is not None:
            return np.reshape(model["fit"].predict(rows), len(rows))
        usual = self._total / self._weight if self._weight else 0.0
        return np.full(len(rows), usual if model["mean"] is None else model["mean"])

    def learn(self, x: Array, arm: int, reward: float, weight: float) -> None:
        model = self._models[0 if self._per_arm else arm]
        model["rows"].append((x, reward, weight))
        model["seen"] += 1
        self._total += weight * reward
        self._weight += weight

    def update(self) -> None:
        for model in self._models:
            if model["seen"] >= model["due"]:
                self._fit(model)
                model["due"] = model["seen"] + max((self._growth - 1) * len(model["rows"]), 1)

    def _fit(self, model: dict[str, Any]) -> None:
        from sklearn.base import clone

        x, y, weights = map(np.array, zip(*model["rows"], strict=True))
        model["fit"], model["mean"] = None, np.average(y, weights=weights)
        if (y == y[0]).all():
            return
        try:
            extras = {} if (weights == 1).all() else {"sample_weight": weights}
            fitted = clone(self._estimator).fit(x, y, **extras)
            if np.isfinite(fitted.predict(x[:1])).all() or len(y) >= _ENOUGH_ROWS:
                model["fit"] = fitted
        except ValueError as error:
            if len(y) >= _ENOUGH_ROWS or isinstance(error, TypeError):  # as a bad parameter's is
                raise
