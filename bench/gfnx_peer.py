"""Trajectory balance in gfnx. Prints one JSON line: its rate, and how close it came to the target.

    python gfnx_peer.py hypergrid|tfbind8|qm9|ising ITERATIONS [DATA_FOLDER]

It runs in gfnx's own environments, on batches of 16, with two layers of 256 ReLU units and a
learned backward policy. The whole loop is one compiled scan. The rate is in processor time, without
compiling or evaluating. As in gfnx's baselines, the loss recomputes the rollout's logits in one
batch.
"""

import argparse
import json
import sys
import time
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

import gfnx
import jax
import jax.numpy as jnp
import optax

if TYPE_CHECKING:
    from bench.gfnx_tasks import TASKS, Task, Tree
else:  # run as a script, in an environment without this project
    from gfnx_tasks import TASKS, Task, Tree

BATCH, HIDDEN = 16, [256, 256]


def train(task: Task, iterations: int) -> tuple[Tree, float]:
    """The trained layers, and the seconds that training took."""
    optimizer = optax.multi_transform(
        {"layers": optax.adam(task.rate), "log_z": optax.adam(task.log_z_rate)},
        {"layers": "layers", "log_z": "log_z"},
    )

    def loss(params: Tree, trajectories: Tree, log_rewards: jax.Array) -> jax.Array:
        log_ratios = task.log_ratios(params["layers"], trajectories)
        return jnp.mean((params["log_z"] + log_ratios - log_rewards) ** 2)

    def iteration(carry: Tree, inputs: Tree) -> tuple[Tree, jax.Array]:
        (params, state), (key, epsilon) = carry, inputs

        def policy(key: jax.Array, observations: jax.Array, layers: Tree) -> Tree:
            logits = task.logits(layers, observations)["forward_logits"]
            if task.exploring:
                logits = gfnx.utils.apply_epsilon_greedy_vmap(key, logits, epsilon)
            return logits, {}

        trajectories, facts = gfnx.utils.forward_rollout(
            key, BATCH, policy, params["layers"], task.env, task.env_params
        )
        value, gradient = jax.value_and_grad(loss)(params, trajectories, facts["log_gfn_reward"])
        updates, state = optimizer.update(gradient, state, params)
        return (optax.apply_updates(params, updates), state), value

    inputs = task.encode(task.env.reset(1, task.env_params)[0]).size
    widths = [inputs, *HIDDEN, task.env.action_space.n + task.env.backward_action_space.n]
    layer_keys = jax.random.split(jax.random.PRNGKey(0), len(widths) - 1)
    layers = [
        (jax.random.uniform(key, (m, n), minval=-1, maxval=1) / m**0.5, jnp.zeros(n))
        for key, (m, n) in zip(layer_keys, pairwise(widths), strict=True)
    ]
    params = {"layers": layers, "log_z": jnp.zeros(())}
    keys = jax.random.split(jax.random.PRNGKey(1), iterations)
    epsilons = jnp.maximum(1 - jnp.arange(iterations) / max(task.exploring * iterations, 1), 0)
    arguments = (params, optimizer.init(params)), (keys, epsilons)
    loop = jax.jit(lambda *both: jax.lax.scan(iteration, *both)).lower(*arguments).compile()
    start = time.process_time()
    (params, _), losses = jax.block_until_ready(loop(*arguments))
    seconds = time.process_time() - start
    if not losses[-100:].mean() < losses[:10].mean() / 2:
        sys.exit("gfnx did not learn, so its rate means nothing")
    return params["layers"], seconds


def main() -> None:
    parser = argparse.ArgumentParser(description="Trajectory balance in gfnx.")
    parser.add_argument("task", choices=TASKS)
    parser.add_argument("iterations", type=int)
    parser.add_argument("data_folder", type=Path, nargs="?", default=Path())
    options = parser.parse_args()
    if options.iterations < 1:
        parser.error("iterations must be at least 1")
    try:
        task = TASKS[options.task](options.data_folder)
    except OSError as error:
        parser.error(f"cannot read the rewards: {error}")
    layers, seconds = train(task, options.iterations)
    figures = {"iterations_per_second": options.iterations / seconds}
    print(json.dumps(figures | dict.fromkeys(["tv", "kl", "up"]) | task.evaluate(task, layers)))


if __name__ == "__main__":
    main()
