"""Language models, at a chat endpoint or as functions, beside policies on the same games."""

from __future__ import annotations

import json
import logging
from collections.abc import Callable, Mapping, Sequence
from html import escape
from typing import TYPE_CHECKING, Any

from pullarm._native import (
    Observer,
    Path,
    Pointer,
    Progress,
    callback,
    check,
    create,
    decode,
    fail,
    fetch_text,
    ffi,
    from_value,
    in_python,
    lib,
    to_value,
)
from pullarm.text import Reply, _message_json

if TYPE_CHECKING:
    import pandas

Names = str | Sequence[str] | Mapping[str, str]
Model = str | Callable[..., Any]


class LlmResults:
    """Prints as the command's tables, and holds plain data, so it can be pickled.

    `agents` has a dict for each model and policy, as in `pullarm llm --json`, whose whole output is
    `description`. `comparisons` has one for each pair of models. After a dry run there is only
    `description["plan"]`.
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
    models: Model | Sequence[Model] | Mapping[str, Model] = (),
    policies: Names | None = None,
    *,
    batch_size: int | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> LlmResults:
    """Plays language models beside policies, on the same games. Ctrl-C stops it.

    `game` may also be a preset such as "buttons", a dataset's name or a table's path. `models` and
    `policies` are names, or dicts from labels to names; without `policies` the game's baselines
    play. `pullarm list llm` shows the other settings, such as `api_base_url`, `num_examples`,
    `env_args={"num_arms": 5}` and `out`, the folder from which a stopped run resumes.

    In place of a name, a model may be a function from a list of chat messages to a reply, as
    `TextBandit.step` takes one. Any sampling arguments and `tools` come as keywords. With a
    `batch_size` it takes a list of up to that many conversations, and returns a list of replies.

    A model that lacks episodes has bounds and no score. That is logged, or raised if the run was
    stopped or no model finished any.
    """
    settings |= {
        "game": game,
        "models": [_item(label, model, batch_size) for label, model in _labelled(models)],
        "policies": None if policies is None else [_item(*each) for each in _labelled(policies)],
    }
    with Observer(progress) as observer:
        handle = create("pullarm_llm_results", lib.pullarm_llm, to_value(settings), observer)
    results = LlmResults(handle)
    if status := lib.pullarm_llm_results_status(handle):
        scored = any(agent["is_model"] and agent["complete_count"] for agent in results.agents)
        if results.description["stopped"] or not scored:
            fail(status)
        logging.getLogger("pullarm").error("%s", in_python(decode(lib.pullarm_last_error())))
    return results


def _labelled(
    agents: Model | Sequence[Model] | Mapping[str, Model],
) -> list[tuple[str | None, Model]]:
    if isinstance(agents, Mapping):
        return list(agents.items())
    if isinstance(agents, str):
        return [(None, name.strip()) for name in agents.split(",")]
    return [(None, agent) for agent in ([agents] if callable(agents) else agents)]


def _item(label: str | None, agent: Model, batch_size: int | None = None) -> object:
    if not callable(agent):
        return agent if label is None else f"{label}={agent}"

    def answer(_user: Pointer, requests: Pointer, replies: Pointer) -> None:
        asked = from_value(requests)
        conversations = [request.pop("messages") for request in asked]
        if batch_size is None:
            given: Sequence[Reply] = [agent(conversations[0], **asked[0])]
        else:
            given = agent(conversations, **asked[0])
        if isinstance(given, str | Mapping):
            raise TypeError("with a batch_size, a model must return a list of replies")
        for reply in given:
            check(lib.pullarm_value_set(replies, ffi.NULL, _message_json(reply)))

    options = {
        "function": callback("pullarm_llm_function", answer),
        "batch_size": 1 if batch_size is None else batch_size,
    }
    return {"name": label or getattr(agent, "__name__", type(agent).__name__), "options": options}
