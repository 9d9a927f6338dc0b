"""A torch policy of your own, trained by trajectory balance on a Stack with a continuous stage.

The environment gives masks, samples and differentiable log-probabilities; the rest is plain torch.
The reward is k·(0.5 + x) for option k and point x, so Z = 1 + 2 + 3.
"""

import math

import torch

from pullarm import flow

env = flow.Stack([flow.Choice(n_options=3), flow.ContinuousCube(n_dim=1, n_comp=2, min_incr=0.4)])
TRUE_LOG_Z = math.log(6)


class Policy(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.log_z = torch.nn.Parameter(torch.zeros(()))
        self.body = torch.nn.Sequential(
            torch.nn.Linear(env.policy_input_dim + 2, 32),
            torch.nn.Tanh(),
            torch.nn.Linear(32, 2 * env.policy_output_dim),
        )

    def forward(self, states):
        """The forward and backward outputs, starting from a policy that reaches everywhere."""
        # The policy input tells neither the active stage nor the Cube's source from its corner.
        extra = torch.tensor([[state["_active"], state[1][0] < 0] for state in states])
        outputs = self.body(torch.cat([torch.from_numpy(env.states2policy(states)), extra], 1))
        return (outputs + torch.from_numpy(env.broad_policy_output).repeat(2)).chunk(2, 1)


@torch.no_grad()
def roll_out(policy, walkers):
    """Every transition, as (trajectory, state, mask, action, next state, its backward mask)."""
    transitions = []
    live = [(i, walker.reset()) for i, walker in enumerate(walkers)]
    while live:
        states = [walker.state for _, walker in live]
        masks = [walker.get_mask_invalid_actions_forward() for _, walker in live]
        actions = env.sample_actions_batch(policy(states)[0], masks, states)
        for (i, walker), state, mask, action in zip(live, states, masks, actions, strict=True):
            after, _, _ = walker.step(action)
            back = walker.get_mask_invalid_actions_backward()
            transitions.append((i, state, mask, action, after, back))
        live = [(i, walker) for i, walker in live if not walker.done]
    return zip(*transitions, strict=True)


def train(iterations=200, batch_size=16):
    torch.manual_seed(0)
    policy, walkers = Policy(), [env.copy() for _ in range(batch_size)]
    groups = [{"params": policy.body.parameters()}, {"params": policy.log_z, "lr": 0.1}]
    optimizer = torch.optim.Adam(groups, lr=0.03)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0.01, iterations)
    for _ in range(iterations):
        owners, states, masks, actions, afters, backs = roll_out(policy, walkers)
        forward = env.get_logprobs(policy(states)[0], actions, masks, states, False)
        backward = env.get_logprobs(policy(afters)[1], actions, backs, afters, True)
        ratios = torch.zeros(batch_size).index_add(0, torch.tensor(owners), forward - backward)
        rewards = torch.tensor([w.state[0][0] * (0.5 + w.state[1][0]) for w in walkers])
        loss = (policy.log_z + ratios - rewards.log()).square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
    return policy.log_z.item()


if __name__ == "__main__":
    print(f"log Z: learned {train():.3f}, true {TRUE_LOG_Z:.3f}")
