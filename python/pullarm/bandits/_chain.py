"""Between a torch chain of Linear and ReLU layers and the engine's option `layers`."""

from __future__ import annotations

import copy
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from pullarm._arrays import Array, is_module, is_torch, to_numpy

_MOST_LAYERS = 32
_HOOKS = ["_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks"]


def is_description(network: object) -> bool:
    """True for a name or a list of widths."""
    return isinstance(network, str | list | tuple | np.ndarray) or is_torch(network)


def _modules(network: Any) -> Iterator[Any]:
    """The layers in order, with nested Sequentials opened and Identities left out."""
    nn = sys.modules["torch.nn"]
    if type(network) is nn.Sequential:
        for child in network:
            yield from _modules(child)
    elif type(network) is not nn.Identity:
        yield network


def _linears(network: Any) -> list[Any]:
    return [module for module in _modules(network) if hasattr(module, "weight")]


def is_chain(network: Any) -> bool:
    """Whether the engine can stand in for it. A subclass or a hook may compute anything."""
    if not is_module(network):
        return False
    nn = sys.modules["torch.nn"]
    kinds = [type(module) for module in _modules(network)]
    if kinds[:1] != [nn.Linear] or set(kinds) - {nn.Linear, nn.ReLU}:
        return False
    parameters = [p for linear in _linears(network) for p in linear.parameters()]
    return (
        kinds.count(nn.Linear) < _MOST_LAYERS
        and len(set(map(id, parameters))) == len(parameters)
        and all(p.requires_grad and not p._backward_hooks for p in parameters)
        and not any("forward" in vars(each) for each in network.modules())
        and not any(getattr(each, hooks) for each in network.modules() for hooks in _HOOKS)
    )


def inputs(network: Any) -> int:
    return int(_linears(network)[0].in_features)


def outputs(network: Any) -> int:
    return int(_linears(network)[-1].out_features)


def read(network: Any) -> list[dict[str, Any]]:
    """The option `layers`. Rows go as hexadecimal text, which is far smaller than lists."""
    layers: list[dict[str, Any]] = []
    for module in _modules(network):
        if hasattr(module, "weight"):
            weight = [_hex(row) for row in to_numpy(module.weight, "weight")]
            bias = None if module.bias is None else _hex(to_numpy(module.bias, "bias"))
            layers.append({"weight": weight, "bias": bias, "relu": False})
        else:
            layers[-1]["relu"] = True
    return layers


def _hex(row: Array) -> str:
    return row.astype(">f4").tobytes().hex()


def state(network: Any) -> list[tuple[str, bool]]:
    """Its weights, and which of them are trained."""
    return [(_hex(to_numpy(each, "weight")), each.requires_grad) for each in network.parameters()]


def with_weights(network: Any, parameters: Array) -> Any:
    """A copy of the chain that holds the engine's parameters, in which every layer has biases."""
    torch, chain = sys.modules["torch"], copy.deepcopy(network)
    for linear in _linears(chain):
        outputs, count = linear.out_features, linear.weight.numel()
        weight, bias, parameters = np.split(parameters, [count, count + outputs])
        linear.weight.data.copy_(torch.from_numpy(weight).view_as(linear.weight))
        if linear.bias is not None:
            linear.bias.data.copy_(torch.from_numpy(bias))
    return chain
