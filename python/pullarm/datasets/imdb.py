"""The Large Movie Review Dataset."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from pullarm._arrays import Tensor, stack
from pullarm._native import Path, fetch_text, lib
from pullarm.datasets.base import NativeDataset, _position

TextActionInputType: TypeAlias = tuple[Tensor, Tensor, Tensor]


class ImdbMovieReviews(NativeDataset):
    """Film reviews: arm 0 pays for a bad one and arm 1 for a good one.

    A context is three integer arrays [1][max_len]: token ids, attention mask and token types. They
    are uncased BERT's, or come from the `vocab.txt` at `vocab`, or from a `transformers`
    `tokenizer`. With `native_features` it is instead the 2^`hash_bits` hashed words that
    `pullarm.run` gives to policies.
    """

    def __init__(
        self,
        dest_path: Path | None = "./data",
        partition: str = "train",
        max_len: int = 255,
        tokenizer: Any = None,
        *,
        data: Path | None = None,
        vocab: Path | None = None,
        hash_bits: int = 12,
        native_features: bool = False,
    ) -> None:
        if tokenizer is not None and not callable(tokenizer):
            raise TypeError(
                f"tokenizer must be a tokenizer of transformers, not {type(tokenizer).__name__}; "
                "give the path of a vocab.txt as vocab"
            )
        if tokenizer is not None and vocab is not None:
            raise ValueError("give a tokenizer or a vocab, not both")
        super().__init__(
            "imdb",
            disjoint=False,
            dest_path=dest_path,
            data=data,
            partition=partition,
            max_len=max_len,
            vocab=vocab,
            hash_bits=hash_bits,
        )
        self.max_len, self.tokenizer, self.native_features = max_len, tokenizer, native_features
        if not native_features:
            self.context_size = max_len

    def text(self, idx: int, cleaned: bool = False) -> str:
        """The review as written, or `cleaned` to the letters a to z as tokenizers are given it."""
        index = _position(idx, len(self), "idx")
        return fetch_text(lib.pullarm_dataset_text, self._handle, index, cleaned)

    def get_data_collator(self, padding: bool | str = True) -> Callable[..., dict[str, Tensor]]:
        """Stacks a list of dicts of tokens. All are `max_len` long, so none needs `padding`."""
        return _collate

    def __getitem__(self, idx: int) -> tuple[Any, Tensor]:
        if self.native_features:
            return super().__getitem__(idx)
        if self.tokenizer is None:
            tokens = self._read_into(idx, tokens=np.empty((3, 1, self.max_len), np.int64))
        else:
            tokens = tokenize(self.tokenizer, self.text(idx, cleaned=True), self.max_len)
        return tuple(tokens), self._payouts(idx)


def _collate(examples: Sequence[Mapping[str, Tensor]]) -> dict[str, Tensor]:
    return {key: stack([example[key] for example in examples]) for key in examples[0]}


def tokenize(tokenizer: Any, text: str, length: int) -> Tensor:
    """Ids, mask and types [3][1][length]. The padding is ours, since some tokenizers have none."""
    found = tokenizer(text, truncation=True, max_length=length, return_token_type_ids=True)
    count = len(found["input_ids"])
    tokens = np.zeros((3, 1, length), np.int64)
    tokens[0] = getattr(tokenizer, "pad_token_id", None) or 0
    tokens[0, 0, :count] = found["input_ids"]
    tokens[1, 0, :count] = found.get("attention_mask", 1)
    tokens[2, 0, :count] = found.get("token_type_ids", 0)
    return tokens
