"""Training against a reward written in Python, which couples two stages."""

import numpy as np

from pullarm import flow

env = flow.Stack([flow.Choice(["ring", "diagonal"]), flow.Grid(n_dim=2, length=12)])


def reward(proxies):
    """Gets a [choice, point] for each object; the Grid's cells are points in [-1, 1]²."""
    is_ring = np.array([choice[0] == 1 for choice, _ in proxies])
    x, y = np.array([point for _, point in proxies]).T
    distance = np.where(is_ring, np.hypot(x, y) - 0.7, x - y)
    return 0.01 + np.exp(-((distance / 0.15) ** 2))


if __name__ == "__main__":
    sampler = flow.train(env, reward, trajectories=30_000, hidden=[64, 64])
    print(sampler)
    samples = sampler.sample(3, seed=1)
    for text, value, log_prob in zip(
        samples.objects, samples.rewards, samples.log_probs, strict=True
    ):
        print(f"{text}: reward {value:.2f}, probability {np.exp(log_prob):.4f}")
