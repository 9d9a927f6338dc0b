"""Calvera's benchmark under its own names: experiment files, and the pieces of its loop."""

from pullarm._contextualizer import MultiClassContextualizer
from pullarm.benchmark.benchmark import BanditBenchmark, run, run_comparison, run_from_yaml
from pullarm.benchmark.environment import BanditBenchmarkEnvironment

__all__ = [
    "BanditBenchmark",
    "BanditBenchmarkEnvironment",
    "MultiClassContextualizer",
    "run",
    "run_comparison",
    "run_from_yaml",
]
