"""pullarm's text bandit as a verifiers environment.

verifiers 0.4 replaced its whole API, so there is an adapter for each, imported when asked for.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

__all__ = ["BanditEnv", "BanditTaskset", "load_environment"]


def load_environment(
    num_train_examples: int = 1000,
    num_eval_examples: int = 100,
    num_arms: int | None = None,
    sigma: float | None = None,
    max_turns: int = 100,
    seed: int | None = None,
    fresh_luck: bool = False,
    **options: Any,
) -> Any:
    """The environment for the classic API. README.md describes the arguments."""
    if not find_spec("verifiers.legacy"):
        raise ImportError("load_environment needs verifiers<0.4; later ones load BanditTaskset")
    from multi_armed_bandit.classic import ClassicBanditEnv

    named = {
        "num_train_examples": num_train_examples,
        "num_eval_examples": num_eval_examples,
        "num_arms": num_arms,
        "sigma": sigma,
        "max_turns": max_turns,
        "seed": seed,
    }
    options |= {name: value for name, value in named.items() if value is not None}
    return ClassicBanditEnv(options, fresh_luck)


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.taskset"), name)
