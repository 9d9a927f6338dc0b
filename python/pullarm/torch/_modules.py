"""Running a user's torch module: its copy, its device, its modes and its random draws."""

from __future__ import annotations

import copy
import logging
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from threading import RLock
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm

_global_generator = RLock()


def usable(device: Any) -> torch.device:
    """Published experiment files name a GPU, and should run without one too."""
    named = torch.device(device)
    if named.type == "cuda" and not torch.cuda.is_available():
        logging.getLogger("pullarm").warning("there is no CUDA device; running on the CPU")
        return torch.device("cpu")
    return named


def device_of(module: nn.Module) -> torch.device:
    return next((each.device for each in module.parameters()), torch.device("cpu"))


def copied(module: nn.Module) -> nn.Module:
    """A deep copy, even where a layer keeps a tensor that it computed, as weight_norm does."""
    computed = {
        id(member): member.detach().clone()
        for layer in module.modules()
        for member in vars(layer).values()
        if isinstance(member, Tensor) and not member.is_leaf
    }
    return copy.deepcopy(module, computed)


@contextmanager
def _without_denormals() -> Iterator[None]:
    """Squared gradients and decayed weights reach them, and a processor slows down on them."""
    flushing = sys.float_info.min / 2 == 0
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(flushing)


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Draws, such as Dropout's, follow `seed`, and the caller's own go on undisturbed.

    Gradients work whatever the caller has switched off.
    """
    gpus = [device] if device.type == "cuda" else []
    with (
        _global_generator,
        torch.random.fork_rng(gpus),
        torch.inference_mode(False),
        torch.enable_grad(),
        _without_denormals(),
    ):
        torch.default_generator.manual_seed(seed)
        for gpu in gpus:
            with torch.cuda.device(gpu):
                torch.cuda.manual_seed(seed)
        yield


def set_modes(module: nn.Module, modes: Sequence[bool], rows: int) -> None:
    """Puts each layer in its mode for training. One row has no statistics to normalise by."""
    for layer, mode in zip(module.modules(), modes, strict=True):
        layer.training = mode and (rows > 1 or not isinstance(layer, _BatchNorm))


def trainable(module: nn.Module) -> dict[str, Tensor]:
    return {name: each for name, each in module.named_parameters() if each.requires_grad}
