"""The tasks of `gfnx_peer.py`: gfnx's environments, their settings, and how a policy is judged.

Learning rates are those of gfnx's trajectory-balance baselines, and so is the exploration on the
two sequence tasks, as a share of the run. Its Ising baseline fits an energy to data instead, so
that task takes the hypergrid's settings.

`tv` is the exact total variation, from pushing probability through every state. On the Ising
lattice, `kl` is the KL divergence over trajectories, which bounds that over lattices from above,
and `up` is the share of positive magnetisation, ties counting half. Both are from 4,000 draws.
"""

import gzip
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gfnx
import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

Tree = Any  # arrays, nested in any way
Floats = NDArray[np.float64]
Figures = dict[str, float]

KEY = jax.random.PRNGKey(2)
SIDE, BETA, DRAWS = 6, 0.6, 4000  # of the Ising lattice


@dataclass(frozen=True)
class Task:
    env: Any
    env_params: Tree
    evaluate: Callable[["Task", Tree], Figures]
    encode: Callable[[jax.Array], jax.Array] = jnp.float32
    rate: float = 1e-3
    log_z_rate: float = 0.1
    exploring: float = 0  # the share of the run over which ε falls from 1 to 0

    def logits(self, layers: Tree, observations: jax.Array) -> dict[str, jax.Array]:
        x = self.encode(observations)
        for weights, biases in layers[:-1]:
            x = jax.nn.relu(x @ weights + biases)
        forward, backward = jnp.split(
            x @ layers[-1][0] + layers[-1][1], [self.env.action_space.n], axis=1
        )
        return {"forward_logits": forward, "backward_logits": backward}

    def log_ratios(self, layers: Tree, trajectories: Tree) -> jax.Array:
        """log P_F - log P_B of each trajectory."""
        count, steps, width = trajectories.obs.shape
        flat = self.logits(layers, trajectories.obs.reshape(-1, width))
        scored = trajectories.replace(
            info={k: x.reshape(count, steps, -1) for k, x in flat.items()}
        )
        forward, back = gfnx.utils.forward_trajectory_log_probs(self.env, scored, self.env_params)
        return forward - back

    def moves(self, layers: Tree, states: Tree) -> Floats:
        """The probability of each action in each state."""
        logits = self.logits(layers, self.env.get_obs(states, self.env_params))["forward_logits"]
        allowed = ~self.env.get_invalid_mask(states, self.env_params)
        return np.array(jax.nn.softmax(logits, where=allowed), float)

    def distance(self, reached: Floats) -> Figures:
        target = np.array(self.env.get_true_distribution(self.env_params), float)
        return {"tv": float(np.abs(reached - target.ravel()).sum() / 2)}


def judge_grid(task: Task, layers: Tree) -> Figures:
    moves = task.moves(layers, task.env.get_all_states(task.env_params))
    strides = task.env.side ** np.arange(task.env.dim)[::-1]
    reached = np.zeros(len(moves) + strides[0])  # forbidden moves add zeros, some past the end
    reached[0] = 1
    for cell, row in enumerate(moves):
        reached[cell + strides] += reached[cell] * row[:-1]
    return task.distance(reached[: len(moves)] * moves[:, -1])


def judge_strings(task: Task, layers: Tree) -> Figures:
    env, reached = task.env, np.ones(1)
    for length in range(env.max_length):
        tokens = np.full((len(reached), env.max_length), env.pad_token, np.int32)
        tokens[:, :length] = list(np.ndindex(*[env.nchar] * length))
        states = env.get_init_state(len(reached)).replace(tokens=tokens)
        flows = reached[:, None] * task.moves(layers, states)
        reached = flows[:, -env.nchar :].ravel()
        if env.action_space.n > env.nchar:  # the first half of the actions prepend
            reached = reached + flows[:, : env.nchar].T.ravel()
    return task.distance(reached)


def ising_log_z() -> float:
    """From the transfer matrix between rows of spins."""
    rows = 2 * np.array(list(np.ndindex(*[2] * SIDE))) - 1
    transfer = np.exp(BETA * (rows @ rows.T + (rows * np.roll(rows, 1, 1)).sum(1)))
    return float(np.log(np.trace(np.linalg.matrix_power(transfer, SIDE))))


def judge_spins(task: Task, layers: Tree) -> Figures:
    def policy(_key: jax.Array, observations: jax.Array, layers: Tree) -> Tree:
        return task.logits(layers, observations)["forward_logits"], {}

    drawn, facts = gfnx.utils.forward_rollout(KEY, DRAWS, policy, layers, task.env, task.env_params)
    bound = jnp.mean(facts["log_gfn_reward"] - task.log_ratios(layers, drawn))
    signs = jnp.sign((2 * facts["final_env_state"].state - 1).sum(axis=1))
    return {"kl": ising_log_z() - float(bound), "up": float(signs.mean() + 1) / 2}


def hypergrid(_data: Path) -> Task:
    env = gfnx.HypergridEnvironment(gfnx.GeneralHypergridRewardModule(R0=0.1), dim=4, side=8)
    return Task(env, env.init(KEY), judge_grid)


def ising(_data: Path) -> Task:
    env = gfnx.IsingEnvironment(gfnx.IsingRewardModule(), dim=SIDE * SIDE)
    params = env.init(KEY)
    couplings = gfnx.utils.get_true_ising_J(SIDE, BETA / 2)  # gfnx counts each pair twice
    params = params.replace(reward_params=params.reward_params.replace(J=couplings))
    return Task(env, params, judge_spins)


def strings(env: Any, rewards: Floats, exploring: float) -> Task:
    def encode(tokens: jax.Array) -> jax.Array:
        """One-hot, without the start token, and with one class for the empty places."""
        classes = jnp.minimum(tokens[:, 1:], env.nchar)
        return jax.nn.one_hot(classes, env.nchar + 1).reshape(len(tokens), -1)

    # gfnx would unpickle this table from a file that its package lacks.
    env.reward_module.init = lambda *_: {"rewards": jnp.array(rewards)}
    return Task(env, env.init(KEY), judge_strings, encode, 5e-4, 0.05, exploring)


def lines(path: Path) -> list[list[str]]:
    with gzip.open(path, "rt") as file:
        return [line.split() for line in file]


def tfbind8(data: Path) -> Task:
    scores, digits = np.full(4**8, np.nan), str.maketrans("ACGT", "0123")
    for row in lines(data / "SIX6_REF_R1_8mers.txt.gz")[1:]:
        scores[[int(kmer.translate(digits), 4) for kmer in row[:2]]] = float(row[2])
    rewards = np.maximum(10 * ((scores - scores.min()) / np.ptp(scores)) ** 3, 0.001)
    return strings(gfnx.TFBind8Environment(gfnx.TFBind8RewardModule()), rewards, exploring=0.05)


def qm9(data: Path) -> Task:
    scores = np.full(11**5, np.nan)
    for blocks, score in lines(data / "qm9str_s5.tsv.gz"):
        scores[int(blocks, 11)] = float(score)
    rewards = 100 * (np.maximum(scores, 0.001) / scores.max()) ** 5
    return strings(gfnx.QM9SmallEnvironment(gfnx.QM9SmallRewardModule()), rewards, exploring=0)


TASKS = {task.__name__: task for task in [hypergrid, tfbind8, qm9, ising]}
