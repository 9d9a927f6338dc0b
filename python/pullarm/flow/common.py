"""The helpers that Mila's environments import from `gflownet.utils.common`."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch

from pullarm.flow._states import clone


def copy(x: Any) -> Any:
    return x.detach().clone() if torch.is_tensor(x) else clone(x)


def set_device(device: str | torch.device) -> torch.device:
    """The CPU stands in for a GPU that is not there."""
    wanted = torch.device(device.lower() if isinstance(device, str) else device)
    return (
        torch.device("cpu") if wanted.type == "cuda" and not torch.cuda.is_available() else wanted
    )


def set_float_precision(precision: int | torch.dtype) -> torch.dtype:
    kinds = {16: torch.float16, 32: torch.float32, 64: torch.float64}
    if not isinstance(precision, torch.dtype) and precision not in kinds:
        raise ValueError(f"the precision is {precision}; it must be 16, 32 or 64")
    return precision if isinstance(precision, torch.dtype) else kinds[precision]


def _tensor(x: Any, device: Any, kind: torch.dtype) -> torch.Tensor:
    if isinstance(x, list | tuple) and x and torch.is_tensor(x[0]):
        x = torch.stack(list(x))
    return (x if torch.is_tensor(x) else torch.from_numpy(np.array(x))).to(device, kind)


def tfloat(x: Any, device: Any, float_type: Any) -> torch.Tensor:
    """`float_type` may be a built-in environment's `float`, which is NumPy's."""
    own = isinstance(float_type, torch.dtype)
    return _tensor(x, device, float_type if own else getattr(torch, np.dtype(float_type).name))


def tint(x: Any, device: Any, int_type: torch.dtype) -> torch.Tensor:
    return _tensor(x, device, int_type)


def tlong(x: Any, device: Any) -> torch.Tensor:
    return _tensor(x, device, torch.long)


def tbool(x: Any, device: Any) -> torch.Tensor:
    return _tensor(x, device, torch.bool)


def torch2np(x: Any) -> Any:
    return x.detach().cpu().numpy() if torch.is_tensor(x) else np.array(x)
