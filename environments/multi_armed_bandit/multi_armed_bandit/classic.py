"""The game for verifiers' classic API. verifiers ships no types, so its classes are Any to mypy."""

import secrets
from typing import Any

import verifiers as vf
from datasets import Dataset
from verifiers.types import Response, ResponseMessage

from pullarm.text import TextBandit, create_mab_dataset

SHARED_STATE = ["regret", "arm_counts", "arm_rewards", "step_count", "invalid_count"]


def total_reward(state: vf.State) -> float:
    return float(state["total_reward"])


def regret(state: vf.State) -> float:
    return float(state["regret"])


def step_count(state: vf.State) -> float:
    return float(state["step_count"])


def invalid_count(state: vf.State) -> float:
    return float(state["invalid_count"])


def _instances(options: dict[str, Any], split: str) -> Dataset | None:
    rows = create_mab_dataset(options[f"num_{split}_examples"], split=split, **options)
    return Dataset.from_list(rows) if rows else None


def _text_of(content: Any) -> str:
    if isinstance(content, list):
        return "".join(dict(part).get("text") or "" for part in content)
    return content or ""


def _share_state(state: vf.State) -> None:
    facts = state["bandit"].state
    state.update({name: facts[name] for name in SHARED_STATE}, total_reward=facts["reward"])


class ClassicBanditEnv(vf.MultiTurnEnv):  # type: ignore[misc]
    def __init__(self, options: dict[str, Any], fresh_luck: bool) -> None:
        self.options = TextBandit(**options).options
        if self.options["moves"] != "text":
            raise ValueError("here moves are made in text; `pullarm llm` also takes tool calls")
        self.fresh_luck = fresh_luck
        parser = vf.Parser()
        scores = [total_reward, regret, step_count, invalid_count]
        super().__init__(
            dataset=_instances(self.options, "train"),
            eval_dataset=_instances(self.options, "eval"),
            parser=parser,
            rubric=vf.Rubric(funcs=scores, weights=[1.0, 0.0, 0.0, 0.0], parser=parser),
            max_turns=-1,  # verifiers' own limit would stop before the last reply is played
        )

    async def setup_state(self, state: vf.State) -> vf.State:
        # Each worker loads the environment, and draws a seed of its own; the row's is the true one.
        info = state["info"]
        state["bandit"] = TextBandit(**self.options | {"seed": info["seed"]})
        state["rollout"] = secrets.randbits(52) if self.fresh_luck else 0
        state["bandit"].reset(info["index"], info["split"], state["rollout"])
        _share_state(state)
        return state

    async def env_response(self, messages: vf.Messages, state: vf.State, **_: Any) -> vf.Messages:
        cut_off = state["trajectory"][-1]["is_truncated"]
        move = state["bandit"].step(_text_of(messages[-1].content), cut_off=cut_off)
        _share_state(state)
        response = [vf.UserMessage(content=move.message)]
        if move.done:
            state["final_env_response"] = response
        return response

    async def get_prompt_messages(self, state: vf.State) -> vf.Messages:
        """The game keeps the conversation: it leaves thinking out, and may summarise."""
        if state["trajectory"]:
            await self.env_response(state["trajectory"][-1]["completion"], state)
        kinds = {"system": vf.SystemMessage, "user": vf.UserMessage}
        return [
            kinds.get(message["role"], vf.AssistantMessage)(content=message["content"])
            for message in state["bandit"].messages
        ]

    async def render_completion(self, state: vf.State) -> None:
        said = [[step["prompt"][-1], *step["completion"]] for step in state["trajectory"]]
        conversation = [message for turn in said for message in turn]
        state["completion"] = conversation[1:] + (state.get("final_env_response") or [])

    async def get_model_response(self, state: vf.State, *arguments: Any, **named: Any) -> Response:
        """A reply without text is an invalid move, where verifiers would end the episode."""
        try:
            return await super().get_model_response(state, *arguments, **named)
        except vf.EmptyModelResponseError as error:
            if "no content" not in str(error):
                raise
        message = ResponseMessage(content="", finish_reason="stop", is_truncated=False)
        return Response(id="", created=0, model=state["model"], message=message)
