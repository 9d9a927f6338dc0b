"""Between a torch chain of Linear and ReLU layers and the engine's option `layers`."""

from __future__ import annotations

import copy
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from pullarm._arrays import Array, is_torch, to_numpy

_ADVICE = (
    "Pass a torch.nn.Sequential of Linear and ReLU layers, a list of hidden widths, or a name such "
    'as "small_mlp". To use any other model, run it yourself and pass its outputs as the contexts'
)


def is_description(network: object) -> bool:
    """True for a name or a list of widths."""
    return isinstance(network, str | list | tuple | np.ndarray) or is_torch(network)


def _modules(network: Any) -> Iterator[Any]:
    """The Linear and ReLU layers in order. A subclass may compute anything, so it is refused."""
    nn = sys.modules.get("torch.nn")
    kind = type(network)
    if nn is None or kind not in (nn.Sequential, nn.Linear, nn.ReLU, nn.Identity):
        raise TypeError(f"the engine cannot train a {kind.__name__}. {_ADVICE}")
    if network._forward_hooks or network._forward_pre_hooks:
        raise TypeError(f"the engine cannot run the hooks on a {kind.__name__}. {_ADVICE}")
    if kind is nn.Sequential:
        for child in network:
            yield from _modules(child)
    elif kind is not nn.Identity:
        yield network


def _linears(network: Any) -> list[Any]:
    modules = list(_modules(network))
    if not modules or not hasattr(modules[0], "weight"):
        raise TypeError('the network must start with a Linear layer; for no network, pass "none"')
    linears = [module for module in modules if hasattr(module, "weight")]
    parameters = [p for linear in linears for p in linear.parameters()]
    if len(set(map(id, parameters))) < len(parameters):
        raise TypeError(f"the engine cannot train layers that share weights. {_ADVICE}")
    if not all(parameter.requires_grad for parameter in parameters):
        raise TypeError(f"the engine trains every layer, but one is frozen. {_ADVICE}")
    return linears


def inputs(network: Any) -> int:
    return int(_linears(network)[0].in_features)


def read(network: Any) -> list[dict[str, Any]]:
    """The option `layers`. Rows go as hexadecimal text, which is far smaller than lists."""
    _linears(network)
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
