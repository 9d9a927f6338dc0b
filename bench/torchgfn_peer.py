"""Trajectory balance on the 8⁴ hypergrid in torchgfn. Prints iterations per second.

It runs in torchgfn's own environment. The rollout's log-probabilities are reused for the loss.
"""

import sys
import time

import torch

DIMS, SIDE, BATCH = 4, 8, 16


def main(iterations: int) -> None:
    # torchgfn imports torch_geometric, which wants a function that newer torch has dropped. Nothing
    # that is timed here uses either.
    vars(torch.jit).setdefault("script", lambda unchanged: unchanged)
    from gfn.estimators import DiscretePolicyEstimator
    from gfn.gflownet import TBGFlowNet
    from gfn.gym import HyperGrid
    from gfn.preprocessors import KHotPreprocessor
    from gfn.utils.modules import MLP

    torch.manual_seed(0)
    env = HyperGrid(DIMS, SIDE, reward_fn_kwargs={"R0": 0.1, "R1": 0.5, "R2": 2.0})
    encoder = KHotPreprocessor(height=SIDE, ndim=DIMS)
    forward = MLP(DIMS * SIDE, DIMS + 1, hidden_dim=256, n_hidden_layers=2)
    backward = MLP(DIMS * SIDE, DIMS, hidden_dim=256, trunk=forward.trunk)
    model = TBGFlowNet(
        DiscretePolicyEstimator(forward, env.n_actions, encoder),
        DiscretePolicyEstimator(backward, env.n_actions, encoder, is_backward=True),
    )
    groups = [{"params": model.pf_pb_parameters()}, {"params": model.logz_parameters(), "lr": 0.1}]
    optimizer = torch.optim.Adam(groups, lr=1e-3)
    start = time.process_time()
    for _ in range(iterations):
        trajectories = model.sample_trajectories(env, n=BATCH, save_logprobs=True)
        optimizer.zero_grad()
        model.loss(env, trajectories, recalculate_all_logprobs=False).backward()
        optimizer.step()
    print(iterations / (time.process_time() - start))


if __name__ == "__main__":
    main(int(sys.argv[1]))
