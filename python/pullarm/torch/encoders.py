"""Frozen pretrained models that turn reviews and images into features for any policy."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path as FilePath
from typing import Any

import numpy as np
import torch

from pullarm import datasets
from pullarm._arrays import Array, Tensor, as_count, like, to_numpy
from pullarm._native import Path
from pullarm.datasets.imdb import tokenize
from pullarm.torch import _pretrained
from pullarm.torch._embedding_cache import EmbeddingCache, default_folder
from pullarm.torch._modules import usable
from pullarm.torch.datasets import AbstractDataset


class Encoder:
    """A pretrained model that is never trained further. It gives `width` numbers of length 1.

    `model` is "bert", "resnet18", or the name or folder of a Hugging Face or timm model. A
    transformer's last states are averaged or, with `pooling="cls"`, the first is taken. Embeddings
    are kept in the user's cache, in the folder `cache`, or with `cache=False` only in memory.
    """

    def __init__(
        self,
        model: Path = "bert",
        device: str | torch.device | None = None,
        *,
        pooling: str = "mean",
        batch_size: int = 16,
        cache: bool | Path = True,
    ) -> None:
        if pooling not in ("mean", "cls"):
            raise ValueError(f"pooling is {pooling!r}; it must be 'mean' or 'cls'")
        self.name = os.fspath(model)
        self._options: dict[str, Any] = {
            "pooling": pooling,
            "batch_size": batch_size,
            "cache": cache,
        }
        self.device = usable(device or "cpu")
        self.batch_size = as_count(batch_size, "batch_size")
        self._model = _pretrained.load(self.name, pooling)
        self._model.module.float().eval().requires_grad_(False)
        folder = default_folder() if cache is True else cache
        file = FilePath(folder, f"{self._fingerprint()}.sqlite") if folder else None
        self._cache = EmbeddingCache(file)
        self._model.module.to(self.device)
        self.width = self._compute([self._model.example()]).shape[1]

    def __repr__(self) -> str:
        return f"<Encoder: {self.name} on {self.device}, {self.width} features>"

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle names the model, and leaves its weights out."""
        return partial(Encoder, **self._options), (self.name, self.device)

    def __deepcopy__(self, _memo: object) -> Encoder:
        return self

    @property
    def tokenizer(self) -> Any:
        """A text model's own tokenizer; None for an image model."""
        return getattr(self._model, "tokenizer", None)

    def __call__(self, contexts: Any) -> Tensor:
        """A batch of IMDB's or Tiny ImageNet's contexts, as [n][1][width]."""
        embeddings = self._embed(self._model.rows(contexts))[:, None]
        return like(embeddings, contexts[0] if isinstance(contexts, tuple | list) else contexts)

    def embed_texts(self, texts: Sequence[str]) -> Array:
        """Embeddings [n][width] of texts, each cut to the length that the model takes."""
        model = self._model
        if not isinstance(model, _pretrained.TextModel):
            raise TypeError(f"{self.name} encodes images, and these rows are text")
        split = partial(model.tokenizer, truncation=True, max_length=model.max_len)
        return self._embed([np.array(split(text)["input_ids"] or [0], np.int64) for text in texts])

    def _embed(self, rows: Sequence[Array]) -> Array:
        keys = [hashlib.sha256(row.tobytes()).digest() for row in rows]
        known = self._cache.get(keys)
        missing = {key: row for key, row in zip(keys, rows, strict=True) if key not in known}
        waiting = sorted(missing, key=lambda key: missing[key].size)  # which spares padding
        for start in range(0, len(waiting), self.batch_size):
            batch = waiting[start : start + self.batch_size]
            vectors = self._compute([missing[key] for key in batch])
            entries = {key: vector.tobytes() for key, vector in zip(batch, vectors, strict=True)}
            self._cache.put(entries)
            known.update(entries)
        joined = bytearray().join(known[key] for key in keys)
        return np.frombuffer(joined, np.float32).reshape(len(keys), self.width)

    def _compute(self, rows: Sequence[Array]) -> Array:
        with torch.inference_mode():
            vectors = self._model.embed(rows, self.device)
            return torch.nn.functional.normalize(vectors).cpu().numpy()

    def _fingerprint(self) -> str:
        """Of the weights themselves, since a name or a folder may come to mean others.

        A transformer's pooler is left out. We never use it, and where a checkpoint lacks it, it is
        drawn afresh at each loading.
        """
        digest = hashlib.sha256(repr(self._model.settings).encode())
        for name, weights in self._model.module.state_dict().items():
            if not name.startswith("pooler."):
                digest.update(weights.contiguous().numpy().data)
        return digest.hexdigest()[:32]


class EncodedDataset(AbstractDataset[torch.Tensor]):
    """Reviews or images with their embeddings [1][width] as contexts.

    `encoder` is an `Encoder` or a model for one. Reviews are tokenised by the model's own
    tokenizer. `indices` takes only those rows. A row is embedded when it is first asked for.
    """

    def __init__(
        self,
        dataset: datasets.AbstractDataset[Any],
        encoder: Encoder | Path,
        indices: Iterable[int] | None = None,
        device: str | torch.device | None = None,
    ) -> None:
        super().__init__()
        self.dataset = dataset
        self.encoder = encoder if isinstance(encoder, Encoder) else Encoder(encoder, device)
        self.indices = range(len(dataset)) if indices is None else list(indices)
        self.num_actions, self.context_size = dataset.num_actions, self.encoder.width

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, idx: int) -> tuple[torch.Tensor, torch.Tensor]:
        return self.__getitems__([idx])[0]

    def __getitems__(self, positions: Sequence[int]) -> list[tuple[torch.Tensor, torch.Tensor]]:
        """Several rows, embedded together. A `DataLoader` asks for its batches this way."""
        model = self.encoder._model
        rows = [row for at in positions for row in model.rows(self._original(self.indices[at]))]
        contexts = torch.from_numpy(self.encoder._embed(rows))[:, None]
        rewards = [torch.as_tensor(self._rewards(at)) for at in positions]
        return list(zip(contexts, rewards, strict=True))

    def _rewards(self, idx: int) -> Array:
        return self.dataset._payouts(self.indices[idx])

    def _original(self, index: int) -> Any:
        """A batch of one row."""
        source, model = self.dataset, self.encoder._model
        if isinstance(source, datasets.ImdbMovieReviews):
            if not isinstance(model, _pretrained.TextModel):
                raise TypeError(f"{self.encoder.name} encodes images, and these rows are text")
            length = min(source.max_len, model.max_len)
            return tuple(tokenize(model.tokenizer, source.text(index, cleaned=True), length))
        if isinstance(source, datasets.TinyImageNetDataset):
            return source.image(index)[None]
        contexts = source[index][0]
        return contexts if isinstance(contexts, tuple) else to_numpy(contexts, "contexts")[None]
