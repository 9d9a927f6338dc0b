"""Find out how well something explores.

    import pullarm
    print(pullarm.run("wheel", ["lin_ucb", "lin_ts"], rounds=10_000, seeds=20))

The other modules load on first use, so a service that only needs a `Policy` pays for nothing else.
"""

from importlib import import_module
from importlib.util import find_spec

from pullarm._components import components
from pullarm._native import decode, lib
from pullarm.chat import LlmResults, llm
from pullarm.custom import register
from pullarm.experiment import report, run
from pullarm.offline import Evaluation, evaluate
from pullarm.policy import Policy
from pullarm.results import Results

__all__ = [
    "Evaluation",
    "LlmResults",
    "Policy",
    "Results",
    "components",
    "evaluate",
    "llm",
    "register",
    "report",
    "run",
]
__version__ = decode(lib.pullarm_version())


def __getattr__(name: str) -> object:
    if name.isidentifier() and not name.startswith("_") and find_spec(f"{__name__}.{name}"):
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
