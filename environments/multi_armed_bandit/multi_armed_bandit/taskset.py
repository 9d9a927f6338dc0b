"""The game for verifiers' v1 API. verifiers ships no types, so its classes are Any to mypy."""

import secrets
from collections.abc import Iterator
from typing import Any, Literal

import verifiers.v1 as vf

from pullarm.text import TextBandit

METRICS = ["regret", "step_count", "invalid_count", "complete"]


class BanditConfig(vf.TasksetConfig):  # type: ignore[misc]
    split: Literal["train", "eval"] = "eval"
    num_train_examples: int = 1000
    num_eval_examples: int = 100
    preset: str | None = None
    num_arms: int | None = None
    distribution: str | None = None
    sigma: float | None = None
    gap: float | None = None
    means: list[float] | None = None
    framing: str | None = None
    max_turns: int = 100
    seed: int | None = None
    prompt: str | None = None
    pattern: str | None = None
    strict: bool = False
    hint: bool = False
    chain_of_thought: bool = False
    fresh_luck: bool = False


class BanditData(vf.TaskData):  # type: ignore[misc]
    """All that another process needs to play the instance."""

    options: dict[str, Any]
    split: str
    instance: int
    fresh_luck: bool


class BanditTask(vf.Task[BanditData]):  # type: ignore[misc]
    pass


class BanditTaskset(vf.Taskset[BanditTask, BanditConfig]):  # type: ignore[misc]
    def load(self) -> Iterator[BanditTask]:
        config = self.config
        own = set(BanditConfig.model_fields) - set(vf.TasksetConfig.model_fields)
        options = config.model_dump(include=own - {"split", "fresh_luck"}, exclude_none=True)
        bandit = TextBandit(**options)
        for index in range(bandit.options[f"num_{config.split}_examples"]):
            data = BanditData(
                prompt=bandit.reset(index, config.split)[0]["content"],
                options=bandit.options,
                split=config.split,
                instance=index,
                fresh_luck=config.fresh_luck,
            )
            yield BanditTask(data, config.task)


class BanditEnvConfig(vf.EnvConfig):  # type: ignore[misc]
    agent: vf.AgentConfig = vf.AgentConfig(harness={"id": "null"}, runtime={"type": "subprocess"})
    """The game runs no code of the model's, so it needs neither tools nor a sandbox."""


class BanditEnv(vf.Env[BanditEnvConfig]):  # type: ignore[misc]
    async def run(self, task: BanditTask, agents: vf.Agents) -> None:
        bandit = TextBandit(**task.data.options)
        rollout = secrets.randbits(52) if task.data.fresh_luck else 0
        bandit.reset(task.data.instance, task.data.split, rollout)
        async with agents.agent.interaction(task) as player:
            message = None  # the task's prompt opens
            while not bandit.done and not (segment := await player.turn(message)).terminated:
                cut_off = player.trace.is_truncated
                message = bandit.step(segment.last_reply, cut_off=cut_off).message
            state = bandit.state
            player.trace.record_reward("total_reward", state["reward"])
            player.trace.record_metrics({name: state[name] for name in METRICS})
            player.trace.info.update(state, rollout=rollout)
