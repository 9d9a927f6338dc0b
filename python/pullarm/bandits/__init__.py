"""Policies, selectors and buffers under Calvera's names. They need no trainer."""

from pullarm._contextualizer import MultiClassContextualizer
from pullarm.bandits.base import AbstractBandit, DummyBandit, NativeBandit
from pullarm.bandits.buffers import (
    AbstractBanditDataBuffer,
    AllDataRetrievalStrategy,
    BanditStateDict,
    BufferDataFormat,
    DataRetrievalStrategy,
    ListDataBuffer,
    SlidingWindowRetrievalStrategy,
    StateDictType,
    TensorDataBuffer,
)
from pullarm.bandits.linear import (
    DiagonalPrecApproxLinearTSBandit,
    DiagonalPrecApproxLinearUCBBandit,
    LinearBandit,
    LinearTSBandit,
    LinearUCBBandit,
)
from pullarm.bandits.neural import NeuralLinearBandit, NeuralTSBandit, NeuralUCBBandit
from pullarm.bandits.neural_base import NeuralBandit
from pullarm.bandits.samplers import AbstractDataSampler, RandomDataSampler, SortedDataSampler
from pullarm.bandits.selectors import (
    AbstractSelector,
    ArgMaxSelector,
    EpsilonGreedySelector,
    EpsilonGreedyTopKSelector,
    RandomSelector,
    TopKSelector,
)
from pullarm.datasets.base import ContextT as ActionInputType

__all__ = [
    "AbstractBandit",
    "AbstractBanditDataBuffer",
    "AbstractDataSampler",
    "AbstractSelector",
    "ActionInputType",
    "AllDataRetrievalStrategy",
    "ArgMaxSelector",
    "BanditStateDict",
    "BufferDataFormat",
    "DataRetrievalStrategy",
    "DiagonalPrecApproxLinearTSBandit",
    "DiagonalPrecApproxLinearUCBBandit",
    "DummyBandit",
    "EpsilonGreedySelector",
    "EpsilonGreedyTopKSelector",
    "LinearBandit",
    "LinearTSBandit",
    "LinearUCBBandit",
    "ListDataBuffer",
    "MultiClassContextualizer",
    "NativeBandit",
    "NeuralBandit",
    "NeuralLinearBandit",
    "NeuralTSBandit",
    "NeuralUCBBandit",
    "RandomDataSampler",
    "RandomSelector",
    "SlidingWindowRetrievalStrategy",
    "SortedDataSampler",
    "StateDictType",
    "TensorDataBuffer",
    "TopKSelector",
]


def __getattr__(name: str) -> object:
    if name != "HelperNetwork":  # which needs torch
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from pullarm.torch import HelperNetwork

    return HelperNetwork
