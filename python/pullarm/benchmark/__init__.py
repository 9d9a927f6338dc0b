"""Calvera's benchmark under its own names: experiment files, and the pieces of its loop."""

from pullarm._contextualizer import MultiClassContextualizer
from pullarm.benchmark.analyzer import BenchmarkAnalyzer
from pullarm.benchmark.benchmark import (
    BanditBenchmark,
    run,
    run_comparison,
    run_from_yaml,
    transformers_collate,
)
from pullarm.benchmark.environment import BanditBenchmarkEnvironment
from pullarm.benchmark.logger import OnlineBanditLoggerDecorator

__all__ = [
    "BanditBenchmark",
    "BanditBenchmarkEnvironment",
    "BenchmarkAnalyzer",
    "MultiClassContextualizer",
    "OnlineBanditLoggerDecorator",
    "run",
    "run_comparison",
    "run_from_yaml",
    "transformers_collate",
]

_IN_TORCH = ("BertWrapper", "ResNetWrapper")
_OWN = "make your own, and give it to BanditBenchmark(bandit, dataset, training_params)"
_ABSENT = {
    "bandits": f'pullarm.components("policy") lists ours; or {_OWN}',
    "datasets": "the classes are in pullarm.torch, and for NumPy in pullarm.datasets",
    "networks": f"a neural bandit takes a network's name or a torch module; {_OWN}",
    "selectors": f"the classes are in pullarm.bandits; {_OWN}",
    "data_strategies": f"the classes are in pullarm.bandits; {_OWN}",
    "filter_kwargs": "BanditBenchmark.from_config passes over the hparams that a policy lacks",
    "deep_get": 'comparison_key takes paths such as "bandit_hparams/warm_start" by itself',
    "deep_set": 'comparison_key takes paths such as "bandit_hparams/warm_start" by itself',
}


def __getattr__(name: str) -> object:
    if name in _IN_TORCH:
        from pullarm import torch

        return getattr(torch, name)
    if name in _ABSENT:  # an import would hide the message of an AttributeError
        raise ImportError(f"{__name__} has no {name}: {_ABSENT[name]}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
