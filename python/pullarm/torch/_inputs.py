"""Reviews or images as a network that is fine-tuned reads them, in one row of numbers."""

from __future__ import annotations

import numpy as np
import torch

from pullarm.datasets import ImdbMovieReviews, TinyImageNetDataset
from pullarm.datasets.imdb import tokenize
from pullarm.torch import _pretrained
from pullarm.torch.wrappers import full_name


class InputDataset:
    """Pixels, or the ids, mask and types from `model`'s tokenizer, which float32 holds exactly."""

    def __init__(self, dataset: ImdbMovieReviews | TinyImageNetDataset, model: str) -> None:
        self._dataset, self.num_actions = dataset, dataset.num_actions
        self.context_size = dataset.context_size
        if isinstance(dataset, ImdbMovieReviews):
            try:
                self._tokenizer = _pretrained.tokenizer(full_name(model))
            except (OSError, ValueError) as error:
                raise ValueError(
                    f"imdb's rows are text, but {model or 'an image model'} has no tokenizer"
                ) from error
            self.context_size *= 3

    def __len__(self) -> int:
        return len(self._dataset)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, torch.Tensor]:
        source = self._dataset
        if isinstance(source, ImdbMovieReviews):
            row = tokenize(self._tokenizer, source.text(index, cleaned=True), source.max_len)
        else:
            row = source.image(index)
        return torch.from_numpy(row.astype(np.float32).ravel()), torch.tensor(
            source._rewards(index)
        )
