"""Whether an environment's `float` is torch's or NumPy's.

Mila's classes hand `self.float` to torch, and must run unchanged. Torch is optional for the rest.
"""

from __future__ import annotations

import inspect
import sys
from functools import cache
from types import CodeType, FunctionType


def _reads_float(code: CodeType) -> bool:
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    return "float" in code.co_names or any(map(_reads_float, inner))


def _imports_torch(function: FunctionType) -> bool:
    names = (
        each.__name__ if inspect.ismodule(each) else each.__module__
        for each in function.__globals__.values()
        if inspect.ismodule(each) or inspect.isfunction(each)
    )
    return any(
        str(name).partition(".")[0] == "torch" or name == "pullarm.flow.common" for name in names
    )


@cache
def takes_torch_dtypes(kind: type) -> bool:
    """True of a class, other than a built-in one's, that reads `float` in a module using torch."""
    if hasattr(kind, "_type") or "torch" not in sys.modules:
        return False
    members = [each for base in kind.__mro__[:-2] for each in vars(base).values()]
    functions = list(filter(inspect.isfunction, members))
    return any(_reads_float(each.__code__) and _imports_torch(each) for each in functions)
