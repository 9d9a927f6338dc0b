"""A loss written in torch, as the engine's callback."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pullarm._arrays import Tensor, view
from pullarm._frames import require
from pullarm._native import Pointer, callback, ffi


@dataclass(frozen=True)
class Trajectories:
    """What a loss of your own is given: tensors with a row for each trajectory. Those of
    transitions have a column for each step, and zeros where `mask` is False."""

    log_pf: Tensor
    log_pb: Tensor
    mask: Tensor
    log_flows: Tensor | None
    """Of the state that each transition leaves, if there is a `state_flow`."""
    log_z: Tensor
    log_rewards: Tensor
    """As annealed and floored."""


def loss_callback(loss: Callable[[Trajectories], Tensor]) -> Pointer:
    torch = require("torch", "torch", "a loss of your own")
    if isinstance(loss, torch.nn.Module) and any(each.requires_grad for each in loss.parameters()):
        raise TypeError(
            "the loss has parameters, which would not be trained; use the batch's log_z"
        )

    def call(_user: Pointer, lesson: Pointer) -> None:
        count, steps = lesson.count, lesson.steps
        arrays = {"log_z": view(lesson.log_z, np.float64, count)}
        for name in ["log_pf", "log_pb", "log_flows"]:
            if getattr(lesson, name):
                arrays[name] = view(getattr(lesson, name), np.float64, count, steps)
        given = {name: torch.tensor(array, requires_grad=True) for name, array in arrays.items()}
        mask = torch.arange(steps) < torch.tensor(ffi.unpack(lesson.lengths, count))[:, None]
        log_rewards = torch.tensor(view(lesson.log_rewards, np.float64, count))
        with torch.enable_grad():
            value = loss(
                Trajectories(**{"log_flows": None} | given, mask=mask, log_rewards=log_rewards)
            )
        if not torch.is_tensor(value) or value.numel() != 1 or not value.requires_grad:
            raise ValueError(
                f"the loss must be one number, as a tensor with a gradient; got {value!r:.80}"
            )
        slopes = torch.autograd.grad(value, list(given.values()), materialize_grads=True)
        for array, slope in zip(arrays.values(), slopes, strict=True):
            array[:] = slope.numpy()
        lesson.loss[0] = value.item()

    return callback("pullarm_flow_loss", call)
