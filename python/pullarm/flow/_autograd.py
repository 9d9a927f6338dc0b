"""Joins log-probabilities, and the gradients that came with them, to torch's graph."""

from typing import Any

import torch


class WithGradients(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, outputs: Any, log_probs: Any, gradients: Any) -> Any:
        context.save_for_backward(gradients)
        return log_probs.clone()

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, incoming: Any) -> Any:
        return incoming[:, None] * context.saved_tensors[0], None, None
