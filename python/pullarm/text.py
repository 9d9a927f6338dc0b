"""The text bandit: a game that a language model plays by replying `pull N`.

    bandit = TextBandit(num_arms=10, max_turns=100, seed=0)
    bandit.reset(index=0)
    while not bandit.done:
        bandit.step(chat(bandit.messages))
    print(bandit.reward, bandit.regret)

`pullarm.llm` does the whole job of `pullarm llm`.
"""

from __future__ import annotations

import json
import operator
import threading
from collections.abc import Mapping
from typing import Any, NamedTuple

from pullarm._native import Observer, Pointer, create, encode, fetch_value, ffi, lib, to_value

__all__ = ["Move", "TextBandit", "create_mab_dataset"]

Reply = str | Mapping[str, Any] | None
"""A model's text, or its chat message: a dict of `content` and perhaps `tool_calls`."""

_Messages = list[dict[str, Any]]
_STATE = frozenset(
    {"reward", "regret", "step_count", "invalid_count", "arm_counts", "arm_rewards", "arm_means"}
)


class Move(NamedTuple):
    """What a reply did. `message` is what the game says next."""

    message: str
    reward: float
    done: bool
    arm: int | None
    """None for an invalid reply, which uses the turn and pays −1."""
    regret: float
    ambiguous: bool


def _count(number: int, name: str) -> int:
    if not 0 <= operator.index(number) < 2**53:
        raise ValueError(f"{name} is {number}; it must be from 0 to 2**53 - 1")
    return operator.index(number)


def _message_json(reply: Reply) -> bytes:
    if not isinstance(reply, str | Mapping | None):
        raise TypeError(f"reply must be a string, a dict or None, not {type(reply).__name__}")
    if not isinstance(reply, Mapping):
        return json.dumps({"content": reply}).encode()
    if not reply.keys() & {"content", "tool_calls"}:
        raise ValueError(f"a reply needs content or tool_calls, and this has only {list(reply)}")
    return json.dumps(dict(reply)).encode()


class TextBandit:
    """A game, and the episode of it that is being played: at first, eval instance 0.

    The options are those of `pullarm list multi-armed-bandit`. Given a `dataset` by name, each turn
    shows one of its rows, and the options are those of `contextual-bandit`.

    The members of `state` that users of verifiers know are attributes too: `reward`, `regret`,
    `step_count`, `invalid_count`, `arm_counts`, `arm_rewards` and the hidden `arm_means`.

    A copy, or one that was pickled, plays on from the same turn with the same luck.
    """

    def __init__(
        self,
        *,
        dataset: str | None = None,
        dataset_options: Mapping[str, object] | None = None,
        **options: object,
    ) -> None:
        self._source = {"dataset": dataset, "dataset_options": dict(dataset_options or {})}
        rows = ffi.NULL
        if dataset is not None:
            with Observer() as observer:
                arguments = encode(dataset, "dataset"), to_value(dataset_options), observer
                rows = create("pullarm_dataset", lib.pullarm_dataset_open, *arguments)
        self._game = create(
            "pullarm_text_game", lib.pullarm_text_game_create, to_value(options), rows
        )
        facts = fetch_value(lib.pullarm_text_game_describe, self._game)
        self.options: dict[str, Any] = facts["options"]
        """All of them, with the seed that was drawn if none was given."""
        self.num_arms: int = facts["arms"]
        self.max_turns: int = facts["turns"]
        self.tools: list[dict[str, Any]] | None = facts["tools"]
        """With `moves="tool"`, what to offer the model beside the messages."""
        self._lock = threading.Lock()
        self.reset()

    def reset(self, index: int = 0, split: str = "eval", rollout: int = 0) -> _Messages:
        """Starts an instance and returns its first messages. Rollouts differ in luck alone."""
        deal = encode(split, "split"), _count(index, "index"), _count(rollout, "rollout")
        episode = create("pullarm_text_episode", lib.pullarm_text_episode_create, self._game, *deal)
        with self._lock:
            self._episode, self._deal = episode, (index, split, rollout)
            self._replies: list[tuple[bytes, bool]] = []
        return self.messages

    def step(self, reply: Reply, *, cut_off: bool = False) -> Move:
        """Plays a reply. `cut_off` says that a token limit ended it."""
        return self._play(_message_json(reply), cut_off)

    def _play(self, message: bytes, cut_off: bool) -> Move:
        parsed = create("pullarm_value", lib.pullarm_value_parse, message)
        with self._lock:
            move = fetch_value(lib.pullarm_text_episode_answer, self._episode, parsed, cut_off)
            self._replies.append((message, cut_off))
        return Move(**move)

    def _replay(self, deal: tuple[int, str, int], replies: list[tuple[bytes, bool]]) -> None:
        self.reset(*deal)
        for reply in replies:
            self._play(*reply)

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            arguments = self._source | self.options
            return {"arguments": arguments, "deal": self._deal, "replies": [*self._replies]}

    def __setstate__(self, state: dict[str, Any]) -> None:
        TextBandit.__init__(self, **state["arguments"])
        self._replay(state["deal"], state["replies"])

    def __copy__(self) -> TextBandit:
        """Shares the game, which never changes, so that no dataset is read again."""
        twin = object.__new__(type(self))
        with self._lock:
            vars(twin).update(vars(self), _lock=threading.Lock(), _replies=[*self._replies])
        twin._replay(twin._deal, twin._replies)
        return twin

    def __deepcopy__(self, _memo: object) -> TextBandit:
        return self.__copy__()

    @property
    def messages(self) -> _Messages:
        """What to send to the model now."""
        messages: _Messages = self._call(lib.pullarm_text_episode_messages)
        return messages

    @property
    def state(self) -> dict[str, Any]:
        """The episode so far, with the keys of one in `pullarm llm --json`."""
        state: dict[str, Any] = self._call(lib.pullarm_text_episode_describe)
        return state

    @property
    def done(self) -> bool:
        return bool(self.state["complete"])

    def __getattr__(self, name: str) -> Any:
        if name in _STATE and name in (state := self.state):
            return state[name]
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def _call(self, function: Pointer, *arguments: object) -> Any:
        with self._lock:
            return fetch_value(function, self._episode, *arguments)


def create_mab_dataset(
    num_examples: int = 1000,
    num_arms: int | None = None,
    sigma: float | None = None,
    seed: int | None = None,
    split: str = "train",
    **options: object,
) -> list[dict[str, Any]]:
    """Instances of the game, as rows of `example_id`, `prompt` and `info`.

    `info` holds the `arm_means`, and the `seed`, `split` and `index` from which `TextBandit` plays
    the same instance. An instance does not depend on how many others there are. Without a
    preset, `num_arms` is 10 and `sigma` 0.3.
    """
    named = {"num_arms": num_arms, "sigma": sigma, "seed": seed}
    given: dict[str, Any] = {name: value for name, value in named.items() if value is not None}
    given |= options
    bandit = TextBandit(**given)
    shared = {name: bandit.options[name] for name in ["seed", "num_arms", "sigma"]}
    return [
        {
            "example_id": index,
            "prompt": bandit.reset(index, split),
            "info": {**shared, "split": split, "index": index, "arm_means": bandit.arm_means},
        }
        for index in range(_count(num_examples, "num_examples"))
    ]
