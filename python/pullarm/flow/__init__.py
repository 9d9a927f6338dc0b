"""GFlowNets: environments built in stages, a checker for their rules, and a trainer.

    from pullarm.flow import Choice, Grid, Stack, train

    env = Stack([Choice(["red", "blue"]), Grid(n_dim=2, length=8)])
    sampler = train(env, reward="hypergrid", trajectories=20_000)
    print(sampler.tv, sampler.sample(5).objects)

The classes have the names, arguments and state formats of Mila's gflownet library.
"""

from pullarm.flow._loss import Trajectories
from pullarm.flow.base import GFlowNetEnv
from pullarm.flow.checking import CheckReport, Problem, check
from pullarm.flow.composite import CompositeBase
from pullarm.flow.lattices import ContinuousTorus, Spins, Torus
from pullarm.flow.leaves import Choice, Constant, ContinuousCube, Grid, Scrabble, Sequence, Tetris
from pullarm.flow.sampler import Sampler, Samples
from pullarm.flow.sets import SetFix, SetFlex
from pullarm.flow.specs import make, register
from pullarm.flow.stack import Stack
from pullarm.flow.training import train

__all__ = [
    "CheckReport",
    "Choice",
    "CompositeBase",
    "Constant",
    "ContinuousCube",
    "ContinuousTorus",
    "GFlowNetEnv",
    "Grid",
    "Problem",
    "Sampler",
    "Samples",
    "Scrabble",
    "Sequence",
    "SetFix",
    "SetFlex",
    "Spins",
    "Stack",
    "Tetris",
    "Torus",
    "Trajectories",
    "check",
    "make",
    "register",
    "train",
]
