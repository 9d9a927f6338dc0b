"""Pretrained models as networks that a neural bandit fine-tunes as it plays."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable
from typing import Any

from torch import Tensor, nn

from pullarm.torch import _pretrained

_SMALL_BERT = "google/bert_uncased_L-2_H-128_A-2"


class BertWrapper(nn.Module):
    """A text model of transformers, giving its last state of the first token.

    It takes ids, attention mask and token types, each [n][length] or [n][1][length]. With
    `outputs`, a new dense layer of that size follows.
    """

    def __init__(self, network: Any, outputs: int | None = None) -> None:
        super().__init__()
        self.network = network
        self.head = nn.Linear(network.config.hidden_size, outputs) if outputs else nn.Identity()
        self._takes_types = "token_type_ids" in inspect.signature(network.forward).parameters

    def forward(self, *tokens: Tensor) -> Tensor:
        if len(tokens) != 3:
            raise TypeError("a text model takes (token ids, attention mask, token types)")
        ids, mask, types = (part.flatten(1).long() for part in tokens)
        used = len(mask[0]) - int(mask.any(0).flip(0).byte().argmax())  # the rest is padding
        inputs = {"input_ids": ids[:, :used], "attention_mask": mask[:, :used]}
        if self._takes_types:
            inputs["token_type_ids"] = types[:, :used]
        embeddings: Tensor = self.head(self.network(**inputs).last_hidden_state[:, 0])
        return embeddings


def crop_middle(images: Tensor) -> Tensor:
    resized: Tensor = nn.functional.interpolate(images, 235, mode="bicubic", antialias=True)
    return resized[..., 6:230, 6:230]


class ResNetWrapper(nn.Module):
    """An image model of timm, whose pooled features a new dense layer reduces to `outputs`.

    It takes square RGB images, flat or not, and shows it their middle at 224 pixels. The model's
    BatchNorm statistics stay as they are.
    """

    def __init__(self, network: Any, outputs: int = 128) -> None:
        super().__init__()
        self.network = network.eval()
        width = getattr(network, "head_hidden_size", network.num_features)
        self.transforms: Callable[[Tensor], Tensor] = crop_middle
        self.dim_reduction = nn.Linear(width, outputs)

    def forward(self, images: Tensor) -> Tensor:
        size = math.prod(images.shape[1:])
        side = math.isqrt(size // 3)
        if 3 * side * side != size:
            raise ValueError(f"{size} numbers are no square image of 3 channels")
        features = self.network.forward_features(self.transforms(images.reshape(-1, 3, side, side)))
        embeddings: Tensor = self.dim_reduction(
            self.network.forward_head(features, pre_logits=True)
        )
        return embeddings


class HelperNetwork(nn.Module):
    """A network, and the dense layer through which NeuralLinear trains it to predict rewards."""

    def __init__(
        self,
        network: nn.Module,
        output_size: int,
        contextualizer: Callable[[Tensor], Tensor] | None = None,
    ) -> None:
        super().__init__()
        self.network, self.contextualizer = network, contextualizer
        self.linear_head = nn.Linear(output_size, 1)

    def forward(self, *x: Tensor) -> Tensor:
        embeddings = self.network(*x)
        if self.contextualizer is not None:
            embeddings = self.contextualizer(embeddings)
        rewards: Tensor = self.linear_head(embeddings)
        return rewards

    def reset_linear_head(self) -> None:
        self.linear_head.reset_parameters()


def full_name(model: str) -> str:
    """To be fine-tuned, "bert" is Calvera's small one."""
    return _SMALL_BERT if model == "bert" else model


def wrapped(model: str, outputs: int | None) -> nn.Module:
    """A pretrained model by its name or folder, with so many outputs or else its wrapper's own."""
    loaded = _pretrained.load(full_name(model), "cls")
    module = loaded.module.float()
    if isinstance(loaded, _pretrained.TextModel):
        return BertWrapper(module, None if outputs == module.config.hidden_size else outputs)
    if isinstance(loaded, _pretrained.TimmModel):
        return ResNetWrapper(module, outputs or 128)
    raise ValueError(
        f"only text models and timm's are fine-tuned by name; wrap {model} in a module of your own"
    )
