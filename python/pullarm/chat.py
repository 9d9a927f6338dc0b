"""Language models at a chat endpoint, beside policies on the same games."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from html import escape
from typing import TYPE_CHECKING, Any

from pullarm._native import (
    Observer,
    Path,
    Pointer,
    Progress,
    create,
    decode,
    fail,
    fetch_text,
    lib,
    to_value,
)

if TYPE_CHECKING:
    import pandas

Names = str | Sequence[str] | Mapping[str, str]


class LlmResults:
    """Prints as the command's tables, and holds plain data, so it can be pickled.

    `agents` has a dict for each model and policy, as in `pullarm llm --json`, whose whole output is
    `description`. `comparisons` has one for each pair of models.
    """

    def __init__(self, handle: Pointer) -> None:
        self.description: dict[str, Any] = json.loads(
            fetch_text(lib.pullarm_llm_results_json, handle)
        )
        self.agents: list[dict[str, Any]] = self.description["agents"]
        self.comparisons: list[dict[str, Any]] = self.description["comparisons"]
        self._table = fetch_text(lib.pullarm_llm_results_table, handle)

    def agent(self, name: str) -> dict[str, Any]:
        """One of `agents`: `regret_mean`, `extra_regret_mean`, `diagnostics` and more."""
        by_name = {agent["name"]: agent for agent in self.agents}
        if name not in by_name:
            raise ValueError(f"name is {name!r}; it must be one of {', '.join(by_name)}")
        return by_name[name]

    def to_frame(self, curves: bool = False) -> pandas.DataFrame:
        """A row for each episode, or with `curves` for each point of each agent's mean curve."""
        import pandas

        key = "curve" if curves else "episodes"
        return pandas.DataFrame(
            [{"agent": agent["name"], **row} for agent in self.agents for row in agent[key]]
        )

    def __repr__(self) -> str:
        return self._table.rstrip("\n")

    def _repr_html_(self) -> str:
        return f"<pre>{escape(self._table)}</pre>"


def llm(
    game: Path = "multi-armed-bandit",
    models: Names = (),
    policies: Names | None = None,
    *,
    progress: Progress | None = None,
    **settings: Any,
) -> LlmResults:
    """Plays models at a chat endpoint, beside policies on the same games. Ctrl-C stops it.

    `game` may also be a dataset's name or a table's path. `models` and `policies` are names, or
    dicts from labels to names; without `policies` the game's baselines play. `pullarm list llm`
    shows the other settings, such as `api_base_url`, `num_examples`, `env_args={"num_arms": 5}` and
    `out`, the folder from which a stopped run resumes.

    A model that finishes no episode has no score. That is logged, or raised if no model has one.
    """
    settings |= {
        "game": game,
        "models": _listed(models),
        "policies": None if policies is None else _listed(policies),
    }
    with Observer(progress) as observer:
        handle = create("pullarm_llm_results", lib.pullarm_llm, to_value(settings), observer)
    results = LlmResults(handle)
    if status := lib.pullarm_llm_results_status(handle):
        if not any(agent["is_model"] and agent["complete_count"] for agent in results.agents):
            fail(status)
        message = decode(lib.pullarm_last_error())
        import logging

        logging.getLogger("pullarm").error("%s", message)
    return results


def _listed(names: Names) -> list[str]:
    if isinstance(names, Mapping):
        return [f"{label}={name}" for label, name in names.items()]
    return [name.strip() for name in names.split(",")] if isinstance(names, str) else list(names)
