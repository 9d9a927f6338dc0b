"""Trajectory balance on the 8⁴ hypergrid in gfnx. Prints iterations per second.

It runs in gfnx's own environment. The whole loop is one compiled scan, and compiling is not timed.
As in gfnx's baselines, the loss recomputes the rollout's logits in one batch.
"""

import sys
import time
from itertools import pairwise
from typing import Any

import gfnx
import jax
import jax.numpy as jnp
import optax
from gfnx.reward.hypergrid import GeneralHypergridRewardModule

Tree = Any  # arrays, nested in any way

DIMS, SIDE, BATCH = 4, 8, 16
WIDTHS = [DIMS * SIDE, 256, 256, 2 * DIMS + 1]

env = gfnx.HypergridEnvironment(GeneralHypergridRewardModule(R0=0.1), dim=DIMS, side=SIDE)
env_params = env.init(jax.random.PRNGKey(0))
optimizer = optax.multi_transform(
    {"layers": optax.adam(1e-3), "log_z": optax.adam(0.1)}, {"layers": "layers", "log_z": "log_z"}
)


def logits(layers: Tree, x: jax.Array) -> dict[str, jax.Array]:
    for weights, biases in layers[:-1]:
        x = jax.nn.relu(x @ weights + biases)
    x = x @ layers[-1][0] + layers[-1][1]
    return {"forward_logits": x[..., : DIMS + 1], "backward_logits": x[..., DIMS + 1 :]}


def policy(_key: jax.Array, observations: jax.Array, layers: Tree) -> tuple[jax.Array, Tree]:
    return logits(layers, observations)["forward_logits"], {}


def loss(params: Tree, trajectories: Tree, log_rewards: jax.Array) -> jax.Array:
    flat = logits(params["layers"], trajectories.obs.reshape(-1, WIDTHS[0]))
    info = {name: x.reshape(BATCH, -1, x.shape[-1]) for name, x in flat.items()}
    scored = trajectories.replace(info=info)
    forward, backward = gfnx.utils.forward_trajectory_log_probs(env, scored, env_params)
    return jnp.mean((params["log_z"] + forward - backward - log_rewards) ** 2)


def iteration(carry: Tree, key: jax.Array) -> tuple[Tree, jax.Array]:
    params, state = carry
    trajectories, facts = gfnx.utils.forward_rollout(
        key, BATCH, policy, params["layers"], env, env_params
    )
    value, gradient = jax.value_and_grad(loss)(params, trajectories, facts["log_gfn_reward"])
    updates, state = optimizer.update(gradient, state, params)
    return (optax.apply_updates(params, updates), state), value


def main(iterations: int) -> None:
    key = jax.random.PRNGKey(1)
    layers = [
        (jax.random.uniform(key, (m, n), minval=-1, maxval=1) / m**0.5, jnp.zeros(n))
        for m, n in pairwise(WIDTHS)
    ]
    params = {"layers": layers, "log_z": jnp.zeros(())}
    arguments = (params, optimizer.init(params)), jax.random.split(key, iterations)
    loop = jax.jit(lambda *both: jax.lax.scan(iteration, *both)).lower(*arguments).compile()
    start = time.process_time()
    losses = jax.block_until_ready(loop(*arguments))[1]
    seconds = time.process_time() - start
    if not losses[-100:].mean() < losses[:10].mean() / 2:
        sys.exit("gfnx did not learn, so its rate means nothing")
    print(iterations / seconds)


if __name__ == "__main__":
    main(int(sys.argv[1]))
