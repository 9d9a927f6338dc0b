"""The pieces of a benchmark loop that you drive yourself, under Calvera's names."""

from pullarm._contextualizer import MultiClassContextualizer
from pullarm.benchmark.environment import BanditBenchmarkEnvironment

__all__ = ["BanditBenchmarkEnvironment", "MultiClassContextualizer"]
