"""Arrays in and out. Whatever comes in is read as NumPy, and results go back in the same kind."""

from __future__ import annotations

import math
import operator
import sys
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from pullarm._native import Pointer, ffi

Array: TypeAlias = "np.ndarray[Any, np.dtype[Any]]"
Tensor: TypeAlias = Any
"""A NumPy array or a torch tensor; as an argument, also nested lists."""

_C_TYPES = {
    np.dtype(dtype): ffi.typeof(f"{ctype}[]")
    for ctype, dtype in {
        "float": np.float32,
        "double": np.float64,
        "uint8_t": np.uint8,
        "int32_t": np.int32,
        "uint32_t": np.uint32,
        "int64_t": np.int64,
        "size_t": np.uintp,
        "_Bool": np.bool_,
    }.items()
}


def is_torch(data: object) -> bool:
    """True for a torch tensor. Never imports torch."""
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(data, torch.Tensor)


def is_module(data: object) -> bool:
    """Likewise for a torch module."""
    nn = sys.modules.get("torch.nn")
    return nn is not None and isinstance(data, nn.Module)


def to_numpy(data: Tensor, name: str) -> Array:
    """Real numbers of any type as a NumPy array, without a copy where possible."""
    if type(data) is np.ndarray and data.dtype in _C_TYPES:
        return data
    if is_torch(data):
        data = _from_torch(data)
    elif isinstance(data, np.ndarray) and np.any(getattr(data, "mask", False)):
        raise ValueError(f"{name} has masked values; fill them in first")
    try:
        array = np.asarray(data)
        if array.dtype.kind == "O" and array.ndim and not any(map(_is_no_number, array.flat)):
            array = array.astype(np.float64)  # as from a data frame of mixed columns
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} is not a rectangular array of numbers: {error}") from None
    if array.dtype.kind not in "biuf":
        found = array.dtype if array.ndim else type(data).__name__
        raise TypeError(f"{name} must hold real numbers, not {found}")
    return array


def _from_torch(tensor: Tensor) -> Tensor:
    try:
        return tensor.numpy()  # twice as quick as with `force`
    except (TypeError, RuntimeError):
        tensor = tensor.detach().to_dense().cpu()
    try:
        return tensor.numpy(force=True)
    except TypeError:  # a type that NumPy lacks
        return tensor.float().numpy()


def _is_no_number(item: object) -> bool:
    return item is None or isinstance(item, str | bytes)


def as_array(data: Tensor, dtype: type[np.generic], name: str, ndim: int | None = None) -> Array:
    """`data` as a C-contiguous array of `dtype`. Conversion to integers must lose nothing."""
    array = to_numpy(data, name)
    if ndim is not None and array.ndim != ndim:
        raise ValueError(f"{name} has shape {array.shape}; it must have {ndim} dimensions")
    if array.dtype == dtype and array.flags.c_contiguous and array.flags.aligned:
        return array
    if dtype is np.float64 and array.itemsize <= 8:
        return array.astype(dtype, order="C")
    with np.errstate(all="ignore"):  # the engine names what is not finite
        converted = array.astype(dtype, order="C")
    if converted.dtype.kind != "f" and (wrong := array[converted != array]).size:
        limits = np.iinfo(converted.dtype) if converted.dtype.kind != "b" else None
        wanted = f"whole numbers from {limits.min} to {limits.max}" if limits else "0 and 1"
        raise ValueError(f"{name} holds {wrong[0]}; it must hold {wanted}")
    return converted


def as_count(number: Any, name: str, least: int = 1) -> int:
    """A whole number that fits a `size_t`."""
    if isinstance(number, bool) or not hasattr(number, "__index__"):
        raise TypeError(f"{name} must be a whole number, not {type(number).__name__}")
    count = operator.index(number)
    if not least <= count < 2**62:
        raise ValueError(f"{name} is {count}; it must be at least {least}, and below 2^62")
    return count


def draw_seed(seed: int | None) -> int:
    """`seed`, or for None one from the global generator: torch's if imported, else NumPy's."""
    if seed is not None:
        return as_count(seed, "seed", least=0)
    torch = sys.modules.get("torch")
    return int(torch.randint(2**53, (), device="cpu") if torch else np.random.randint(2**53))


def pointer(array: Array | None) -> Pointer:
    """Points at a C-contiguous array, and keeps it alive. None gives NULL."""
    return ffi.NULL if array is None else ffi.from_buffer(_C_TYPES[array.dtype], array)


def view(data: Pointer, dtype: type[np.generic], *shape: int) -> Array:
    """C memory as an array. Copy it before user code sees it, since that may keep it."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    return np.ndarray(shape, dtype, ffi.buffer(data, size) if size else None)


def like(array: Array, template: object) -> Tensor:
    """`array` in the template's kind: for a torch tensor, a tensor on its device."""
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(template, torch.Tensor):
        return array
    tensor = torch.from_numpy(array)
    return tensor if template.is_cpu else tensor.to(template.device)


def stack(rows: Sequence[Any]) -> Any:
    """Arrays, or tuples of them, as a batch of their own kind."""
    if isinstance(rows[0], tuple):
        return tuple(map(stack, zip(*rows, strict=True)))
    return like(np.stack([to_numpy(row, "a row of the dataset") for row in rows]), rows[0])


def to_device(data: Tensor, device: object) -> Tensor:
    """`data` as a torch tensor on `device`; as it is if that is None."""
    if device is None:
        return data
    import torch

    return torch.as_tensor(data, device=device)  # type: ignore[arg-type]
