"""The squared gradient of each row's output, in three ways that give the same numbers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.grad import conv2d_weight

from pullarm.torch._modules import trainable

Outputs = Callable[..., Tensor]
"""Takes a function that runs the module, and inputs [n][...]. Gives one number for each row."""


class Squares(NamedTuple):
    """One parameter's g² for each row: `left` [n][p], or its outer product with `right` [n][q]."""

    left: Tensor
    right: Tensor | None = None

    @property
    def size(self) -> int:
        return self.left.shape[1] * (1 if self.right is None else self.right.shape[1])

    def dot(self, weights: Tensor) -> Tensor:
        """Each row's sum, with these weights [size]."""
        if self.right is None:
            return self.left @ weights
        return (self.left @ weights.view(self.left.shape[1], -1) * self.right).sum(1)

    def total(self, rows: Any = slice(None)) -> Tensor:
        """The sum of these rows, [size]."""
        if self.right is None:
            return self.left[rows].sum(0)
        return (self.left[rows].T @ self.right[rows]).flatten()


Gradients = tuple[Tensor, list[Squares]]
"""The outputs [n], and the squares for each trained parameter in turn."""


def _squared(gradient: Tensor) -> Tensor:
    return gradient.reshape(len(gradient), -1).float().square()


def vectorized(module: nn.Module, outputs: Outputs, inputs: Sequence[Tensor]) -> Gradients:
    def of_row(weights: dict[str, Tensor], *row: Tensor) -> Tensor:
        def run(*x: Tensor) -> Any:
            return torch.func.functional_call(module, weights, x)

        return outputs(run, *(part[None] for part in row))[0]

    weights = {name: each.detach() for name, each in trainable(module).items()}
    of_rows = torch.func.vmap(
        torch.func.grad_and_value(of_row), (None, *[0] * len(inputs)), randomness="different"
    )
    gradients, values = of_rows(weights, *inputs)
    return values, [Squares(_squared(each)) for each in gradients.values()]


def looped(module: nn.Module, outputs: Outputs, inputs: Sequence[Tensor]) -> Gradients:
    """For a module that `vmap` cannot take, as one that branches on its inputs."""
    weights = list(trainable(module).values())
    values, rows = [], []
    for row in zip(*inputs, strict=True):
        with torch.backends.cudnn.flags(enabled=False):  # whose RNNs need training mode for this
            value = outputs(module, *(part[None] for part in row))[0]
        values.append(value.detach())
        rows.append(
            [g.to_dense() for g in torch.autograd.grad(value, weights, materialize_grads=True)]
        )
    return torch.stack(values), [Squares(_squared(torch.stack(g))) for g in zip(*rows, strict=True)]


def _of_linear(_layer: Any, inputs: Tensor, errors: Tensor) -> tuple[Squares, Tensor]:
    if inputs.ndim == 2:
        return Squares(_squared(errors), _squared(inputs)), errors
    inputs, errors = inputs.flatten(1, -2), errors.flatten(1, -2)
    return Squares(_squared(errors.mT @ inputs)), errors.sum(1)


def _of_convolution(layer: Any, inputs: Tensor, errors: Tensor) -> tuple[Squares, Tensor]:
    """The rows become groups of one convolution."""
    count = len(inputs)
    gradient = conv2d_weight(  # type: ignore[no-untyped-call]
        inputs.flatten(0, 1)[None],
        (count * layer.out_channels, *layer.weight.shape[1:]),
        errors.flatten(0, 1)[None],
        *(layer.stride, layer.padding, layer.dilation, count * layer.groups),
    )
    return Squares(_squared(gradient.reshape(count, -1))), errors.sum((2, 3))


def _of_batch_norm(layer: Any, inputs: Tensor, errors: Tensor) -> tuple[Squares, Tensor]:
    normal = nn.functional.batch_norm(inputs, layer.running_mean, layer.running_var, eps=layer.eps)
    errors = errors.reshape(*errors.shape[:2], -1)
    return Squares(_squared((errors * normal.reshape_as(errors)).sum(2))), errors.sum(2)


_RULES = {
    nn.Linear: _of_linear,
    nn.Conv2d: _of_convolution,
    nn.BatchNorm1d: _of_batch_norm,
    nn.BatchNorm2d: _of_batch_norm,
}
"""From a layer's inputs and its output's gradient, the weight's g² and the bias's g."""


def by_layer(module: nn.Module, outputs: Outputs, inputs: Sequence[Tensor]) -> Gradients:
    """From one backward pass for all rows (Goodfellow 2015), at a fraction of the others' cost.

    It holds where the parameters are those of common layers, each run once and on independent
    rows. Not every other use raises, so the caller compares it with `vectorized`.
    """
    weights = trainable(module).values()
    layers = [each for each in module.modules() if type(each) in _RULES]
    calls: list[tuple[Any, Tensor, Tensor]] = []

    def keep(layer: Any, given: tuple[Tensor, ...], result: Tensor) -> Tensor:
        if result.requires_grad:
            calls.append((layer, given[0].detach(), result))
        return result.clone()  # which the next layer may overwrite

    hooks = [layer.register_forward_hook(keep, prepend=True) for layer in layers]
    try:
        values = outputs(module, *inputs)
    finally:
        for hook in hooks:
            hook.remove()
    errors = torch.autograd.grad(values.sum(), [result for _, _, result in calls])
    found = {}
    for (layer, given, _), error in zip(calls, errors, strict=True):
        if len(given) != len(values) or id(layer.weight) in found:
            raise NotImplementedError("a layer is not run once on all rows")
        found[id(layer.weight)], bias = _RULES[type(layer)](layer, given, error)
        found[id(layer.bias)] = Squares(_squared(bias))
    return values.detach(), [found[id(each)] for each in weights]


def agree(first: Gradients, second: Gradients) -> bool:
    """Whether the outputs do, and each parameter's sums by row and over the rows."""

    def close(a: Tensor, b: Tensor) -> bool:
        return a.shape == b.shape and bool((a - b).abs().max() <= 1e-3 * b.abs().max() + 1e-30)

    return close(first[0], second[0]) and all(
        close(a.total(), total := b.total())
        and close(a.dot(torch.ones_like(total)), b.dot(torch.ones_like(total)))
        for a, b in zip(first[1], second[1], strict=True)
    )
