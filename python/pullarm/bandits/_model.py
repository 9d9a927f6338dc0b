"""One of the engine's policies behind contexts that come as dense [n][K][D] arrays."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple

import numpy as np

from pullarm._arrays import Array, pointer
from pullarm._contexts import Contexts, block_features, shared_features
from pullarm._contextualizer import contextualize
from pullarm._native import fail, lib, new_struct
from pullarm.policy import Policy

Form = Literal["shared", "disjoint", "rows"]

_NAMES = {"shared": "contextualized_actions", "per_arm": "contextualized_actions"}
_JOURNAL_ROWS = 1024
_DRAW_AFTER_SCORING = ("random", "epsilon_greedy")  # so the order of their choice stands for scores


class Step(NamedTuple):
    """Arms [n][m] that were played in contexts [n][d] or [n][K][D], and what they paid."""

    features: Array
    arms: Array
    rewards: Array | None  # None while they are only anticipated
    anticipated: bool = False


class Model:
    """Works out which form the contexts have, and speaks to the policy in that form.

    - shared: [n][1][D], with a model for each of `n_arms`
    - disjoint: [n][K][K·d] in blocks, which is the shared form of their d features
    - rows: any other [n][K][D], with one model for all

    Early contexts may be in blocks by chance. So the first steps are kept, to be taken again in
    the form "rows" should a context not fit.
    """

    _options: tuple[Policy, dict[str, Any]] | None = None

    def __init__(
        self, name: str, options: dict[str, Any], n_arms: int | None, recognize_blocks: bool
    ) -> None:
        options = {"seed": 0, **options}
        self.policy = Policy(name, **options)
        self.policy._keep_exact()
        self.form: Form | None = None
        self.arms = n_arms or 0
        self.defer_training = False
        self._recognize_blocks = recognize_blocks
        self._journal: list[Step] | None = []
        self._journal_rows = 0

    def state(self) -> dict[str, Any]:
        """Its attributes, without a class that a later version might lack."""
        journal = None if self._journal is None else [tuple(step) for step in self._journal]
        return vars(self) | {"_journal": journal, "_options": None}

    @property
    def options(self) -> dict[str, Any]:
        """The policy's, kept since a hook may ask in every round."""
        if self._options is None or self._options[0] is not self.policy:
            self._options = self.policy, self.policy.options
        return self._options[1]

    @classmethod
    def restored(cls, state: dict[str, Any]) -> Model:
        model = cls.__new__(cls)
        vars(model).update(state)
        model.policy._keep_exact()
        model._journal = model._journal and [Step(*step) for step in model._journal]
        return model

    def read(self, contexts: Array) -> Array:
        """The features of float32 contexts [n][K][D]: [n][d], or as they are in the form "rows"."""
        offered = contexts.shape[1]
        if self.form is None:
            self._settle(contexts)
        if self.form == "shared":
            if offered != 1:
                raise ValueError(
                    f"contextualized_actions has rows for {offered} arms, "
                    "but this bandit has learned from one context for all"
                )
            return contexts[:, 0]
        if self.form == "disjoint":
            features = shared_features(contexts) if offered == self.arms else None
            if features is not None:
                return features
            self._give_up_blocks()
        return contexts

    def _settle(self, contexts: Array) -> None:
        offered = contexts.shape[1]
        if offered == 1 and not self.arms:
            raise ValueError("all arms share one context, so the bandit needs n_arms=")
        if offered == 1:
            self.form = "shared"
            return
        if self.arms not in (0, offered):
            raise ValueError(
                f"contextualized_actions has {offered} arms, but n_arms is {self.arms}"
            )
        in_blocks = self._recognize_blocks and shared_features(contexts) is not None
        self.form, self.arms = "disjoint" if in_blocks else "rows", offered

    def _give_up_blocks(self) -> None:
        if self._journal is None:
            raise ValueError(
                f"contextualized_actions is not in {self.arms} disjoint blocks, as all earlier "
                "contexts were; to mix both kinds, make the bandit with recognize_blocks=False"
            )
        self.policy, self.form = Policy(self.policy.name, **self.policy.options), "rows"
        self.policy._keep_exact()
        for step in self._journal:
            self.take(step._replace(features=contextualize(step.features, self.arms)))
        self._journal = None

    def contexts(self, features: Array) -> Contexts:
        if features.ndim == 3:
            return Contexts.per_arm(features)
        return Contexts.shared(features, self.arms)

    def score(self, contexts: Contexts) -> Array:
        """Every arm's score [n][K], with any draws made."""
        scores = np.empty((contexts.count, contexts.arms))
        ranks = self.policy.name in _DRAW_AFTER_SCORING
        k = contexts.arms if ranks else 1
        page = np.empty((contexts.count, k), np.uint32)  # only a choice moves on to new draws
        out = new_struct("pullarm_choices", arms=pointer(page), k=k, scores=pointer(scores))
        if status := self.policy._call(lib.pullarm_policy_choose, contexts.struct, out):
            fail(status, **_NAMES)
        if ranks:
            np.put_along_axis(scores, page, np.arange(k, 0, -1), axis=1)
        return scores

    def predict(self, contexts: Contexts) -> Array:
        """Every arm's mean and deviation, as [2][n][K]."""
        moments = np.empty((2, contexts.count, contexts.arms))
        arguments = contexts.struct, pointer(moments[0]), pointer(moments[1])
        if status := self.policy._call(lib.pullarm_policy_predict, *arguments):
            fail(status, **_NAMES)
        return moments

    def learn(self, rows: Array, arms: Array | None, rewards: Array, anticipated: bool) -> None:
        """One update from played rows [n][m][D]. The shared form needs their arms [n][m]."""
        count, size = rewards.shape
        if self.form is None:
            self.form = "shared" if arms is not None and self.arms else "rows"
        if self.form == "disjoint":
            found = block_features(rows.reshape(count * size, -1), self.arms)
            if found is None:
                self._give_up_blocks()
            else:
                rows, arms = found[0].reshape(count, size, -1), found[1].reshape(count, size)
        if self.form == "rows":
            step = Step(rows, np.arange(size, dtype=np.uint32)[None].repeat(count, 0), rewards)
        elif arms is None:
            raise ValueError("feedback on a shared context needs chosen_actions")
        elif size == 1 or (rows == rows[:, :1]).all():
            step = Step(np.ascontiguousarray(rows[:, 0]), arms, rewards)
        else:
            step = Step(rows.reshape(count * size, -1), arms.reshape(-1, 1), rewards.reshape(-1, 1))
        self.take(step._replace(anticipated=anticipated))

    def take(self, step: Step, contexts: Contexts | None = None) -> None:
        """Learns or anticipates. `contexts` are the step's, if the caller has them already."""
        contexts = contexts or self.contexts(step.features)
        feedback = new_struct(
            "pullarm_feedback",
            arms=pointer(step.arms),
            k=step.arms.shape[1],
            rewards=pointer(step.rewards),
            anticipated=step.anticipated,
            defer_training=self.defer_training,
        )
        function = (
            lib.pullarm_policy_anticipate if step.rewards is None else lib.pullarm_policy_learn
        )
        if status := self.policy._call(function, contexts.struct, feedback):
            fail(status, **_NAMES)
        if self.form == "disjoint" and self._journal is not None:
            self._journal.append(step)
            self._journal_rows += contexts.count
            if self._journal_rows > _JOURNAL_ROWS:
                self._journal = None
