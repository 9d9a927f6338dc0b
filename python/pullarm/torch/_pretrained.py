"""Models of transformers and timm, behind one face: rows in, and a vector for each out."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from pullarm._arrays import Array, Tensor, as_array
from pullarm._frames import require
from pullarm.datasets.tiny_imagenet import CHANNEL_DEVIATIONS, CHANNEL_MEANS, IMAGE_SHAPE

ALIASES = {"bert": "google-bert/bert-base-uncased", "resnet18": "timm/resnet18.a1_in1k"}


class Pretrained(ABC):
    module: Any
    settings: object
    """What decides an embedding besides the weights and the row."""

    @abstractmethod
    def rows(self, contexts: Any) -> list[Array]:
        """Checks a batch of contexts, and takes it apart."""

    @abstractmethod
    def embed(self, rows: Sequence[Array], device: torch.device) -> torch.Tensor: ...

    @abstractmethod
    def example(self) -> Array:
        """Any row."""


class TextModel(Pretrained):
    def __init__(self, name: str, module: Any, pooling: str) -> None:
        self.module = module.get_encoder() if module.config.is_encoder_decoder else module
        self.tokenizer = tokenizer(name)
        self.settings = self._pooling = pooling
        positions = getattr(module.config, "max_position_embeddings", None) or 1 << 30
        self.max_len: int = min(positions, self.tokenizer.model_max_length)

    def rows(self, contexts: Any) -> list[Array]:
        if not isinstance(contexts, tuple | list) or len(contexts) != 3:
            raise TypeError("a text encoder takes (token ids, attention mask, token types)")
        ids, mask = (as_array(part, np.int64, "tokens") for part in contexts[:2])
        if ids.shape != mask.shape or ids.ndim < 2 or ids.size != len(ids) * ids.shape[-1]:
            raise ValueError(
                f"the ids have shape {ids.shape} and the mask {mask.shape}; "
                "both must be [n][1][length]"
            )
        rows = [row[seen != 0] for row, seen in zip(ids, mask, strict=True)]
        opening = self.tokenizer.cls_token_id
        for row in rows:
            if not 0 < len(row) <= self.max_len:
                raise ValueError(f"a row has {len(row)} tokens; it must have 1 to {self.max_len}")
            if opening not in (None, row[0]) or row.min() < 0 or row.max() >= len(self.tokenizer):
                raise ValueError("the tokens are not this model's; make them with its tokenizer")
        return rows

    def embed(self, rows: Sequence[Array], device: torch.device) -> torch.Tensor:
        pad = torch.nn.utils.rnn.pad_sequence
        tensors = [torch.tensor(row, device=device) for row in rows]
        ids = pad(tensors, batch_first=True, padding_value=self.tokenizer.pad_token_id or 0)
        mask = pad([torch.ones_like(row) for row in tensors], batch_first=True)
        states = self.module(input_ids=ids, attention_mask=mask).last_hidden_state
        return _pool(states, mask, self._pooling)

    def example(self) -> Array:
        return np.array(self.tokenizer("a")["input_ids"])


class ImageModel(Pretrained):
    def rows(self, contexts: Any) -> list[Array]:
        if isinstance(contexts, tuple | list):
            raise TypeError("an image encoder takes images, not tokens")
        images = as_array(contexts, np.float32, "images")
        if images.ndim < 2 or images.size != len(images) * self.example().size:
            raise ValueError(
                f"the images have shape {images.shape}; it must be [n][1][12288] or [n][3][64][64]"
            )
        return list(images.reshape(-1, *IMAGE_SHAPE))

    def example(self) -> Array:
        return np.zeros(IMAGE_SHAPE, np.float32)

    @staticmethod
    def _pixels(rows: Sequence[Array]) -> Tensor:
        """From 0 to 1: each model has a normalisation of its own."""
        images = torch.from_numpy(np.stack(rows))
        return images * _by_channel(CHANNEL_DEVIATIONS) + _by_channel(CHANNEL_MEANS)


class TimmModel(ImageModel):
    def __init__(self, name: str) -> None:
        timm = _library("timm")
        self.module = timm.create_model(name, pretrained=True, num_classes=0)
        self.settings = self._form = timm.data.resolve_model_data_config(self.module)

    def embed(self, rows: Sequence[Array], device: torch.device) -> torch.Tensor:
        side = self._form["input_size"][-1]
        resized = int(side / self._form["crop_pct"])
        mode = "bicubic" if self._form["interpolation"] == "bicubic" else "bilinear"
        pixels = torch.nn.functional.interpolate(
            self._pixels(rows).to(device), resized, mode=mode, antialias=True
        )
        edge = round((resized - side) / 2)
        pixels = pixels[..., edge : edge + side, edge : edge + side].clamp(0, 1)
        means, deviations = (_by_channel(self._form[key]).to(device) for key in ("mean", "std"))
        features: torch.Tensor = self.module((pixels - means) / deviations)
        return features


class VisionModel(ImageModel):
    def __init__(self, name: str, module: Any, pooling: str) -> None:
        self.module, self._pooling = module, pooling
        self._processor = _library("transformers").AutoImageProcessor.from_pretrained(name)
        self.settings = pooling, self._processor.to_json_string()

    def embed(self, rows: Sequence[Array], device: torch.device) -> torch.Tensor:
        images = (self._pixels(rows) * 255).round().clamp(0, 255).to(torch.uint8)
        inputs = self._processor(list(images), return_tensors="pt")["pixel_values"]
        states: torch.Tensor = self.module(pixel_values=inputs.to(device)).last_hidden_state
        if states.ndim == 4:  # a convolutional map, by channel
            return states.mean((2, 3))
        return _pool(states, torch.ones_like(states[..., 0]), self._pooling)


def load(name: str, pooling: str) -> Pretrained:
    """An alias, a folder, a name on the Hugging Face hub, or one of timm's own names."""
    name = ALIASES.get(name, name)
    config = Path(name, "config.json")
    if config.is_file():
        if "pretrained_cfg" in json.loads(config.read_text(encoding="utf-8")):
            return TimmModel(f"local-dir:{name}")
    elif name.startswith("timm/"):
        return TimmModel(f"hf-hub:{name}")
    elif "/" not in name and _library("timm").is_model(name):
        return TimmModel(name)
    module = _library("transformers").AutoModel.from_pretrained(name, trust_remote_code=False)
    kind = VisionModel if module.main_input_name == "pixel_values" else TextModel
    return kind(name, module, pooling)


def tokenizer(name: str) -> Any:
    return _library("transformers").AutoTokenizer.from_pretrained(ALIASES.get(name, name))


def _pool(states: torch.Tensor, mask: torch.Tensor, pooling: str) -> torch.Tensor:
    if pooling == "cls":
        return states[:, 0]
    return (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)


def _by_channel(values: Sequence[float]) -> Tensor:
    return torch.tensor(values).view(-1, 1, 1)


def _library(name: str) -> Any:
    return require(name, "encoders", "a pretrained encoder")
