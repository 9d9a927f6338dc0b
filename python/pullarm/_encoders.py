"""Where the engine and the bandits meet pretrained encoders. Torch is imported only then."""

from __future__ import annotations

import os
import re
import sys
from functools import cache, lru_cache
from threading import Lock
from typing import Any

import numpy as np

from pullarm._arrays import Array, as_array, pointer, to_numpy
from pullarm._frames import require
from pullarm._native import (
    Pointer,
    Refusal,
    callback,
    check,
    decode,
    ffi,
    from_value,
    lib,
    new_struct,
)

INPUTS = "inputs/"
"""As an encoder, it leaves the pixels as they are, or gives the tokens of the model named next."""


def is_pretrained(network: object) -> bool:
    """True for an `Encoder` or a model's name, which unlike ours holds a digit or one of /.-"""
    if isinstance(network, str):
        return network == "bert" or re.search(r"[/.\-0-9]", network) is not None
    return isinstance(network, os.PathLike) or _is_encoder(network)


def _is_encoder(model: object) -> bool:
    module = sys.modules.get("pullarm.torch.encoders")
    return module is not None and isinstance(model, module.Encoder)


def as_encoder(model: Any, device: Any = None) -> Any:
    if _is_encoder(model):
        return model
    from pullarm.torch.encoders import Encoder

    return Encoder(model, device)


def hash_tokens(tokens: Any, width: int) -> Array:
    """A tuple of ids and mask, each [n][arms][length], as bags of tokens [n][arms][width]."""
    parts = [to_numpy(part, "contextualized_actions") for part in tokens[:2]]
    if len(parts) < 2 or parts[0].dtype.kind not in "iu" or parts[0].shape != parts[1].shape:
        raise TypeError("contextualized_actions is a tuple, so it must be token ids and their mask")
    ids, mask = (as_array(part, np.int64, "contextualized_actions", ndim=3) for part in parts)
    bags = np.empty((*ids.shape[:2], width), np.float32)
    rows, length = ids.shape[0] * ids.shape[1], ids.shape[2]
    check(lib.pullarm_hash_tokens(pointer(ids), pointer(mask), rows, length, width, pointer(bags)))
    return bags


class _Embeddings:
    """The rows of a dataset that the engine has asked for, each embedded once."""

    def __init__(self, dataset: str, options: dict[str, Any], model: str, device: str) -> None:
        from pullarm import datasets
        from pullarm.torch._inputs import InputDataset
        from pullarm.torch.encoders import EncodedDataset

        kind = {"imdb": datasets.ImdbMovieReviews, "tiny_imagenet": datasets.TinyImageNetDataset}
        plain = kind[dataset](**options)
        self.dataset: Any = (
            InputDataset(plain, model.removeprefix(INPUTS))
            if model.startswith(INPUTS)
            else EncodedDataset(plain, model, device=device)
        )
        self._rows: dict[int, tuple[Array, Array]] = {}
        self._lock = Lock()

    def row(self, index: int) -> tuple[Array, Array]:
        with self._lock:
            if index not in self._rows:
                contexts, rewards = self.dataset[index]
                self._rows[index] = contexts.numpy(), rewards.double().numpy()
            return self._rows[index]


_open_handles: set[Pointer] = set()


def _open(_user: Pointer, request: Pointer, facts: Pointer) -> None:
    rows = _Embeddings(**from_value(request))
    facts.rows = len(rows.dataset)
    facts.shape.arms, facts.shape.shared_width = rows.dataset.num_actions, rows.dataset.context_size
    facts.state = handle = ffi.new_handle(rows)
    _open_handles.add(handle)


def _read(state: Pointer, index: int, out: Pointer) -> None:
    features, rewards = ffi.from_handle(state).row(index)
    ffi.memmove(out.shared, features, features.nbytes)
    ffi.memmove(out.rewards, rewards, rewards.nbytes)


@lru_cache(maxsize=4)
def _text_encoder(model: str, device: str | None) -> Any:
    try:
        require("transformers", "encoders", f"the pretrained encoder {model!r}")
        encoder = as_encoder(model, device)
        encoder.embed_texts([])
    except (ImportError, OSError, TypeError, ValueError) as error:
        raise Refusal(error) from None
    return encoder


def _embed_texts(
    model: Pointer,
    device: Pointer,
    texts: Pointer,
    sizes: Pointer,
    count: int,
    length: Pointer,
    out: Pointer,
) -> None:
    encoder = _text_encoder(decode(model), decode(device) if device else None)
    if length[0] not in (0, encoder.width):
        raise Refusal(
            f"{encoder.name} now makes {encoder.width} numbers, where it made {length[0]}"
        )
    length[0] = encoder.width
    rows = [ffi.unpack(texts[i], sizes[i]).decode(errors="replace") for i in range(count)]
    embeddings = encoder.embed_texts(rows).astype(np.float64)
    if count:
        ffi.memmove(out, embeddings, embeddings.nbytes)


@cache
def install() -> dict[str, Pointer]:
    """Lets the engine's runs and tables ask for embeddings. The cache keeps the callbacks alive."""
    fields = dict(ffi.typeof("pullarm_dataset_type").fields)
    parts = {
        "open": callback(fields["open"].type, _open),
        "read": callback(fields["read"].type, _read),
        "close": ffi.callback(fields["close"].type, _open_handles.discard),
    }
    check(lib.pullarm_encoders_install(new_struct("pullarm_dataset_type", **parts)))
    embedder = callback(ffi.typeof("pullarm_embedder"), _embed_texts)
    lib.pullarm_embedder_install(embedder)
    return parts | {"embedder": embedder}
