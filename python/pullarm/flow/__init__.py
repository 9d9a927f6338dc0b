"""GFlowNets: environments built in stages, a checker for their rules, and a trainer.

    from pullarm.flow import Choice, Grid, Stack, train

    env = Stack([Choice(["red", "blue"]), Grid(n_dim=2, length=8)])
    sampler = train(env, reward="hypergrid", trajectories=20_000)
    print(sampler.tv, sampler.sample(5).objects)

The classes have the names, arguments and state formats of Mila's gflownet library.
"""

from pullarm.flow.base import GFlowNetEnv
from pullarm.flow.checking import CheckReport, Problem, check
from pullarm.flow.leaves import Choice, Constant, ContinuousCube, Grid, Scrabble, Tetris
from pullarm.flow.specs import make, register
from pullarm.flow.stack import CompositeBase, Stack
from pullarm.flow.training import Sampler, Samples, train

__all__ = [
    "CheckReport",
    "Choice",
    "CompositeBase",
    "Constant",
    "ContinuousCube",
    "GFlowNetEnv",
    "Grid",
    "Problem",
    "Sampler",
    "Samples",
    "Scrabble",
    "Stack",
    "Tetris",
    "check",
    "make",
    "register",
    "train",
]
