"""NeuralLinear's model on a torch module: the engine's `lin_ts`, the head, on its outputs."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from pullarm._arrays import Array
from pullarm._native import check, lib
from pullarm.bandits._model import Model, Step
from pullarm.policy import Policy
from pullarm.torch import _modules
from pullarm.torch._network import Coding, Network, Parts
from pullarm.torch.wrappers import HelperNetwork

_MOST_AWAITED = 1 << 14


class EmbeddingNetwork(Network):
    def __init__(self, module: nn.Module, device: Any, options: dict[str, Any]) -> None:
        super().__init__(module, device, options)
        self.width: int | None = options["n_embedding_size"]
        self.helper: HelperNetwork | None = None
        self.heads = options["contextualization_after_network"]
        settings = {key: options[key] for key in ("lambda_", "eps", "seed")}
        self.head = Model("lin_ts", settings, None, recognize_blocks=False)
        # Embeddings that the head has anticipated, by their context. A refit forgets them, and a
        # reward that finds none is learned in full, so each entry counts once.
        self.awaited: dict[bytes, list[Array]] = {}
        self._last: Array = np.empty(0)

    @property
    def trained(self) -> nn.Module:
        return self.module if self.helper is None else self.helper

    def state(self) -> dict[str, Any]:
        state = super().state()
        last = None if self.helper is None else _modules.copied(self.helper.linear_head).cpu()
        return state | {"head": self.head.state(), "helper": last}

    @classmethod
    def restored(cls, state: dict[str, Any]) -> EmbeddingNetwork:
        network = super().restored(state | {"head": Model.restored(state["head"]), "helper": None})
        if state["helper"] is not None:
            with _modules.seeded(0, network.device):
                network.helper = HelperNetwork(network.module, 1)
            network.helper.linear_head = state["helper"].to(network.device)
        return network

    def _fit(self, rows: list[Tensor]) -> Coding:
        if self.heads and not self.arms:
            raise ValueError(
                "contextualization_after_network needs one context that all arms share, "
                "but these have a row for each arm"
            )
        blocks = bool(self.arms) and not self.heads
        try:
            width = self._width(rows, blocks)
        except ValueError as error:
            if not blocks:
                raise
            advice = "To embed a shared context once, pass contextualization_after_network=True"
            raise ValueError(f"{error}. {advice}") from error.__cause__
        if self.width not in (None, width):
            raise ValueError(
                f"the network has {width} outputs, but n_embedding_size is {self.width}"
            )
        self.width = width
        self.head.form, self.head.arms = ("shared", self.arms) if self.heads else ("rows", 0)
        self.helper = HelperNetwork(self.module, width * (self.arms if self.heads else 1))
        real = next((each.dtype for each in self.module.parameters()), torch.float32)
        self.helper.linear_head.to(self.device, real)
        return "heads" if self.heads else "blocks" if blocks else "rows"

    def _rewards(self, outputs: Tensor, arms: Tensor | None) -> Tensor:
        assert self.helper is not None
        layer = self.helper.linear_head
        outputs = outputs.to(layer.weight.dtype)
        weights = layer.weight.view(self.arms, -1)[arms] if self.heads else layer.weight
        rewards: Tensor = (outputs * weights).sum(1, keepdim=True) + layer.bias
        return rewards

    def _embed(self, parts: Parts, arms: Array) -> Array:
        """Rows [n][...] for their arms [n], as [n][width]."""
        size, chunks = max(self.options["train_batch_size"], 32), []
        with self.seeded(), torch.no_grad():
            for first in range(0, len(arms), size):
                chunk = slice(first, first + size)
                ids, *inputs = self.tensors(
                    [arms[chunk].astype(np.int64), *(x[chunk].copy() for x in parts)]
                )
                chunks.append(self.outputs(self.module, inputs, ids).float())
        self.check_finite(embeddings := torch.cat(chunks))
        return embeddings.cpu().numpy()

    def scores(self, parts: Parts) -> Array:
        """One draw [n][K] for contexts [n][K][...] or [n][1][...]."""
        if self.coding == "blocks":
            parts = [part.repeat(self.arms, axis=1) for part in parts]
        count, rows = parts[0].shape[:2]
        flat = [part.reshape(count * rows, *part.shape[2:]) for part in parts]
        self._last = self._embed(flat, np.arange(count * rows) % rows).reshape(count, rows, -1)
        return self.head.score(self.head.contexts(self._last[:, 0] if self.heads else self._last))

    def anticipate(self, parts: Parts, chosen: Array) -> None:
        """For the choice [n][K] among the contexts that `scores` was last given."""
        if self.options["lazy_uncertainty_update"] or len(self.awaited) >= _MOST_AWAITED:
            return
        rows, arms = chosen.nonzero()
        embeddings = self._last[rows, 0 if self.heads else arms]
        self._take(embeddings, arms, None, False)
        for row, arm, embedding in zip(rows, arms, embeddings, strict=True):
            key = self._key((part[row, 0 if self.arms else arm] for part in parts), int(arm))
            self.awaited.setdefault(key, []).append(embedding)

    def _key(self, context: Iterable[Array], arm: int) -> bytes:
        digest = hashlib.sha256(b"%d" % (arm if self.arms else 0))
        for part in context:
            digest.update(part.tobytes())
        return digest.digest()

    def _take(self, embeddings: Array, arms: Array, rewards: Array | None, awaited: bool) -> None:
        played = (arms if self.heads else np.zeros_like(arms)).astype(np.uint32)[:, None]
        paid = None if rewards is None else rewards.astype(np.float64).reshape(-1, 1)
        self.head.take(
            Step(embeddings if self.heads else embeddings[:, None], played, paid, awaited)
        )

    def learn(self, parts: Parts, arms: Array, rewards: Array, anticipated: bool) -> None:
        known = {}
        for i in range(len(arms) if anticipated and self.awaited else 0):
            key = self._key((part[i] for part in parts), arms[i])
            if key in self.awaited:
                known[i] = self.awaited[key].pop()
                if not self.awaited[key]:
                    del self.awaited[key]
        if rows := list(known):
            self._take(np.stack(list(known.values())), arms[rows], rewards[rows], True)
        if rows := [i for i in range(len(arms)) if i not in known]:
            embeddings = self._embed([part[rows] for part in parts], arms[rows])
            self._take(embeddings, arms[rows], rewards[rows], False)

    def refit(self, batches: Iterable[tuple[Parts, Array, Array]]) -> None:
        """Fits the head anew to rows, their arms and their rewards."""
        embedded = [(self._embed(parts, arms), arms, paid) for parts, arms, paid in batches]
        embeddings, arms, rewards = map(np.concatenate, zip(*embedded, strict=True))
        check(self.head.policy._call(lib.pullarm_policy_forget))
        self.awaited.clear()
        self._take(embeddings, arms, rewards, False)

    def head_part(self, name: str, arms: int | None) -> Array:
        policy = self.head.policy
        if not policy.n_arms:  # it has met no context, so a twin stands in
            if self.width is None:
                raise ValueError("the head has no size yet; pass n_embedding_size, or call forward")
            policy = Policy(policy.name, **policy.options)
            policy.probabilities(
                np.zeros(self.width), eligible=np.ones(arms if self.heads and arms else 1, bool)
            )
        return policy.inspect(name)
