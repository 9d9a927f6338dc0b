"""Policies, selectors and buffers under Calvera's names. They need no trainer."""

from pullarm.bandits.base import AbstractBandit, DummyBandit, NativeBandit
from pullarm.bandits.buffers import (
    AbstractBanditDataBuffer,
    AllDataRetrievalStrategy,
    DataRetrievalStrategy,
    ListDataBuffer,
    SlidingWindowRetrievalStrategy,
    TensorDataBuffer,
)
from pullarm.bandits.linear import (
    DiagonalPrecApproxLinearTSBandit,
    DiagonalPrecApproxLinearUCBBandit,
    LinearBandit,
    LinearTSBandit,
    LinearUCBBandit,
)
from pullarm.bandits.neural import NeuralBandit, NeuralLinearBandit, NeuralTSBandit, NeuralUCBBandit
from pullarm.bandits.selectors import (
    AbstractSelector,
    ArgMaxSelector,
    EpsilonGreedySelector,
    EpsilonGreedyTopKSelector,
    RandomSelector,
    TopKSelector,
)

__all__ = [
    "AbstractBandit",
    "AbstractBanditDataBuffer",
    "AbstractSelector",
    "AllDataRetrievalStrategy",
    "ArgMaxSelector",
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
    "NativeBandit",
    "NeuralBandit",
    "NeuralLinearBandit",
    "NeuralTSBandit",
    "NeuralUCBBandit",
    "RandomSelector",
    "SlidingWindowRetrievalStrategy",
    "TensorDataBuffer",
    "TopKSelector",
]
