"""Running a user's torch module: its copy, device, modes, random draws and gradients."""

from __future__ import annotations

import copy
import logging
from collections.abc import Callable, Iterator, Sequence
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


Output = Callable[..., Tensor]
"""Takes a function that runs the module, and one row of each input. Gives one number."""


def vectorized_gradients(
    module: nn.Module, output: Output, inputs: Sequence[Tensor]
) -> tuple[Tensor, Tensor]:
    """Each row's output [n], and its gradient [n][parameters]."""

    def of_row(weights: dict[str, Tensor], *row: Tensor) -> Tensor:
        return output(lambda *x: torch.func.functional_call(module, weights, x), *row)

    weights = {name: each.detach() for name, each in trainable(module).items()}
    of_rows = torch.func.vmap(
        torch.func.grad_and_value(of_row), (None, *[0] * len(inputs)), randomness="different"
    )
    gradients, outputs = of_rows(weights, *inputs)
    return outputs, torch.cat([each.reshape(len(outputs), -1) for each in gradients.values()], 1)


def looped_gradients(
    module: nn.Module, output: Output, inputs: Sequence[Tensor]
) -> tuple[Tensor, Tensor]:
    """The same for a module that `vmap` cannot take, as one that branches on its inputs."""
    weights = list(trainable(module).values())
    outputs, gradients = [], []
    for row in zip(*inputs, strict=True):
        with torch.backends.cudnn.flags(enabled=False):  # whose RNNs need training mode for this
            value = output(module, *row)
        parts = torch.autograd.grad(value, weights, materialize_grads=True)
        outputs.append(value.detach())
        gradients.append(torch.cat([each.to_dense().flatten() for each in parts]))
    return torch.stack(outputs), torch.stack(gradients)
