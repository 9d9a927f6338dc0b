"""Policies, losses and environments that users write in torch."""

import math
import pickle

import numpy as np
import pytest
import torch
from flow_envs import Basket, example

from pullarm import flow
from pullarm.flow import Choice, ContinuousCube, Grid, Stack
from pullarm.flow.common import copy, tfloat, tlong


def mlp(env, outputs=None, seed=0, width=32):
    torch.manual_seed(seed)
    return torch.nn.Sequential(
        torch.nn.Linear(env.policy_input_dim, width),
        torch.nn.Tanh(),
        torch.nn.Dropout(0.5),
        torch.nn.Linear(width, outputs or env.policy_output_dim),
    )


def slope(proxies):
    return np.exp(proxies[:, 0] - proxies[:, 1])


QUICK = {"trajectories": 3000, "learning_rate": 0.02, "device": "cpu"}
SQUARE = Grid(n_dim=2, length=4)


def test_the_exact_figures_are_those_of_the_module_itself(tmp_path):
    env = flow.Sequence("AB", length=2)
    policy = mlp(env)
    sampler = flow.train(
        env, lambda x: x[:, 0] * x[:, 1] ** 2, policy=policy, out=tmp_path, **QUICK
    )
    assert sampler.tv < 0.02
    assert policy.training
    assert (tmp_path / "report.html").exists()
    with torch.no_grad():
        logits = policy.eval()(torch.tensor(env.states2policy([[0, 0], [2, 0]])))[:, :2]
    by_hand = logits.log_softmax(1)[[0, 1], [1, 0]].sum().item()
    assert sampler.log_probs(["BA"])[0] == pytest.approx(by_hand, abs=1e-5)
    assert math.exp(by_hand) == pytest.approx(2 / 15, abs=0.01)


@pytest.mark.parametrize(
    ("loss", "more"),
    [("tb", "backward_policy"), ("subtb", "state_flow"), ("fm", None), ("vargrad", None)],
)
def test_each_loss_trains_the_modules_that_it_needs(loss, more):
    others = (
        {more: mlp(SQUARE, 1 if more == "state_flow" else None, seed=1).double()} if more else {}
    )
    before = [module[0].weight.clone() for module in others.values()]
    sampler = flow.train(SQUARE, slope, policy=mlp(SQUARE), loss=loss, **others, **QUICK)
    assert sampler.tv < 0.03
    assert not any(map(torch.equal, before, [module[0].weight for module in others.values()]))


def test_one_module_may_have_every_head(tmp_path):
    heads = {"backward_policy": True, "state_flow": True}
    policy = mlp(SQUARE, 3 + 3 + 1)
    sampler = flow.train(SQUARE, slope, policy=policy, loss="db", out=tmp_path, **heads, **QUICK)
    assert sampler.tv < 0.03
    loaded = flow.Sampler.load(tmp_path, SQUARE, slope, policy=mlp(SQUARE, 7, seed=1), **heads)
    assert loaded.tv == pytest.approx(sampler.tv)


@pytest.mark.parametrize("second", [Grid(1, 5), Choice()], ids=["twin", "flow"])
def test_a_module_can_tell_whose_turn_it_is(second):
    env = Stack([Grid(1, 5), second])
    flows = {"loss": "db", "state_flow": mlp(env, 1)} if isinstance(second, Choice) else {}

    def reward(batch):
        return [(1 + 4 * (x[0] > 0)) * (1 + 4 * (y[0] < 0)) for x, y in batch]

    options = QUICK | flows | {"trajectories": 8000}
    assert flow.train(env, reward, policy=mlp(env), **options).tv < 0.02


def test_a_module_trains_on_a_continuous_stage():
    env = Stack([Choice(), ContinuousCube(n_dim=1, n_comp=2, min_incr=0.4)])

    def reward(states):
        return [state[0][0] * (0.5 + state[1][0]) for state in states]

    modules = {"policy": mlp(env), "backward_policy": mlp(env, seed=1)}
    sampler = flow.train(env, reward, input="state", **modules, **QUICK)
    assert sampler.log_z == pytest.approx(math.log(6), abs=0.05)
    assert sampler.estimate["log_z_low"] <= math.log(6)


@pytest.mark.parametrize("own", [False, True], ids=["built-in", "module"])
def test_a_loss_of_ones_own_sets_the_target(own):
    def tempered(batch):
        ratios = (batch.log_pf - batch.log_pb).sum(1)
        return (batch.log_z + ratios - 2 * batch.log_rewards).square().mean()

    network = {"policy": mlp(SQUARE)} if own else {"hidden": 32}
    sampler = flow.train(SQUARE, slope, loss=tempered, **network, **QUICK)
    states = SQUARE.get_all_terminating_states()
    squares = slope(SQUARE.states2proxy(states)) ** 2
    assert np.exp(sampler.log_probs(states)) == pytest.approx(squares / squares.sum(), abs=0.02)
    assert sampler.tv > 0.2  # which is still measured from the reward


def test_a_stopped_run_resumes_exactly_and_loads_into_a_fresh_module(tmp_path):
    options = QUICK | {"trajectories": 640, "max_states": 0}
    whole = mlp(SQUARE)
    sampler = flow.train(SQUARE, slope, policy=whole, **options)

    class Stopping(torch.nn.Sequential):
        calls = 0

        def forward(self, inputs):
            self.calls += 1
            if self.calls == 200:
                raise KeyboardInterrupt
            return super().forward(inputs)

    options |= {"out": tmp_path, "checkpoint_seconds": 0}
    with pytest.raises(KeyboardInterrupt):
        flow.train(SQUARE, slope, policy=Stopping(*mlp(SQUARE)), **options)
    resumed = mlp(SQUARE, seed=5)
    flow.train(SQUARE, slope, policy=resumed, **options)
    assert all(map(torch.equal, resumed.parameters(), whole.parameters()))

    loaded = flow.Sampler.load(tmp_path, SQUARE, slope, policy=mlp(SQUARE, seed=6), device="cpu")
    for other in [loaded, pickle.loads(pickle.dumps(sampler))]:
        assert other.sample(50, seed=0).objects == sampler.sample(50, seed=0).objects
    with pytest.raises(ValueError, match=r"other modules: they differ in policy\.0\.bias"):
        flow.Sampler.load(tmp_path, SQUARE, slope, policy=mlp(SQUARE, width=8))
    rectified = torch.nn.Sequential(*mlp(SQUARE))
    rectified[1] = torch.nn.ReLU()
    with pytest.raises(ValueError, match="other outputs here"):
        flow.Sampler.load(tmp_path, SQUARE, slope, policy=rectified)
    with pytest.raises(ValueError, match="policy"):
        flow.Sampler.load(tmp_path, SQUARE, slope)


class Noisy(torch.nn.Linear):
    def forward(self, inputs):
        return super().forward(inputs) + torch.randn(3)


class Spoiled(torch.nn.Linear):
    def forward(self, inputs):
        return super().forward(inputs) / (1 - inputs[:, 2:3])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"policy": torch.nn.Linear(8, 4)}, r"at '\[0 0\]': policy gives \(2, 4\).*\(2, 3\)"),
        ({"policy": torch.nn.Linear(7, 3)}, r"at '\[0 0\]'.*inputs of shape \(2, 8\)"),
        ({"policy": Spoiled(8, 3)}, r"at '\[2 \d\]'.*not finite"),
        ({"policy": torch.nn.Linear(8, 3), "loss": "db"}, "state_flow="),
        ({"policy": torch.nn.Linear(8, 3).requires_grad_(False)}, "no parameters"),
        ({"loss": lambda batch: batch.log_pf.sum(1)}, "must be one number"),
        ({"loss": lambda batch: batch.log_z.sum() * math.nan}, "(?i)nan|not finite"),
        ({"device": "cuda"}, "device is for a policy"),
        ({"policy": Noisy(8, 3)}, "other outputs for the same input"),
        ({"policy": torch.nn.Linear(8, 3), "hidden": 8}, "hidden is for the built-in"),
        ({"policy": torch.nn.Linear(8, 3), "init": "folder"}, "keeps its weights"),
        ({"loss": torch.nn.Linear(1, 1)}, "the loss has parameters"),
    ],
    ids=range(12),
)
def test_a_bad_module_or_loss_is_named(options, message):
    with pytest.raises((RuntimeError, TypeError, ValueError), match=message):
        flow.train(SQUARE, slope, trajectories=320, **options)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_a_module_goes_to_the_gpu():
    policy = mlp(SQUARE)
    assert flow.train(SQUARE, slope, policy=policy, **QUICK | {"device": None}).tv < 0.03
    assert policy[0].weight.is_cuda


def test_the_transformer_example_learns(data):
    train = example("flow_transformer")["train"]
    path = data / "flow" / "SIX6_REF_R1_8mers.txt.gz"
    results = train(path, trajectories=2400).results
    assert results["tv"] < 0.8 * flow.train("tfbind8", path=path, trajectories=1).tv


def test_a_continuous_torus_has_the_densities_gradients_and_draws_of_torchs_mixture():
    env = flow.ContinuousTorus(n_dim=2, length_traj=3, n_comp=3, float_precision=64)
    torch.manual_seed(0)
    outputs = (2 * torch.randn(20, 18, dtype=torch.float64)).requires_grad_()
    turns, states = 6 * torch.rand(20, 2, dtype=torch.float64) - 3, [[1.0, 2.0, 1]] * 20
    masks = [env.get_mask(states[0], False)] * 20

    def mixture(rows):
        weights, means, sharpness = rows.view(-1, 2, 3, 3).unbind(3)
        parts = torch.distributions.VonMises(means, sharpness.exp() + 1e-3)
        weighted = torch.distributions.Categorical(logits=weights)
        return torch.distributions.MixtureSameFamily(weighted, parts)

    ours = env.get_logprobs(outputs, turns, masks, states, False)
    theirs = mixture(outputs).log_prob(turns).sum(1)
    torch.testing.assert_close(ours, theirs, atol=1e-5, rtol=1e-5)
    slopes = [torch.autograd.grad(each.sum(), outputs)[0] for each in (ours, theirs)]
    torch.testing.assert_close(*slopes, atol=1e-3, rtol=1e-3)
    rows = outputs.detach()[:1].expand(5000, -1).contiguous()
    drawn = torch.tensor(env.sample_actions_batch(rows, masks[:1] * 5000, states[:1] * 5000))
    for moment in (torch.cos, torch.sin):
        expected = moment(mixture(rows).sample()).mean(0).float()
        torch.testing.assert_close(moment(drawn).mean(0), expected, atol=0.05, rtol=0)


class Bits(flow.GFlowNetEnv):
    """Written as Mila's are: a tensor for a state, and `self.float` given to torch."""

    def __init__(self, **kwargs):
        self.source, self.eos = tlong([0, 0, 0], device="cpu"), (-1,)
        super().__init__(**kwargs)

    def get_action_space(self):
        return [(0,), (1,), (2,), self.eos]

    def get_mask_invalid_actions_forward(self, state=None, done=None):
        done = self._get_done(done)
        return [done or bit == 1 for bit in self._get_state(state).tolist()] + [done]

    def get_parents(self, state=None, done=None, action=None):
        state = self._get_state(state)
        if self._get_done(done):
            return [state], [self.eos]
        places = state.nonzero().flatten().tolist()
        return [copy(state).index_fill(0, torch.tensor(i), 0) for i in places], list(zip(places))

    def step(self, action, skip_mask_check=False):
        valid, self.state, action = self._pre_step(action, skip_mask_check=skip_mask_check)
        if valid and action == self.eos:
            self.done = True
        elif valid:
            self.state[action[0]] = 1
        return self.state, action, valid

    def states2policy(self, states):
        return torch.ones(3, dtype=self.float) * self.states2proxy(states)

    def states2proxy(self, states):
        return tfloat(states, device=self.device, float_type=self.float)


def test_an_environment_written_in_torch_has_its_dtype():
    assert (Bits().float, Bits(float_precision=64).float) == (torch.float32, torch.float64)
    plain = type("Plain", (Basket,), {"get_parents": lambda *_: (torch.ones(0), [])})
    assert Grid().float is plain().float is np.float32
    assert flow.check(Bits()).ok
    sampler = flow.train(Bits(), lambda bits: 2 ** bits.sum(1), trajectories=3000, hidden=32)
    assert sampler.true_log_z == pytest.approx(math.log(27))
    assert sampler.tv < 0.02


class Point(flow.GFlowNetEnv):
    """One normal draw, whose mean and log-deviation are the policy's outputs."""

    def __init__(self, **kwargs):
        self.source, self.eos = [0.0, 0], (math.inf,)
        super().__init__(continuous=True, **kwargs)

    def get_action_space(self):
        return [(0.0,), self.eos]

    def get_policy_output(self, params=None):
        return torch.zeros(2, dtype=self.float)

    def get_mask_invalid_actions_forward(self, state=None, done=None):
        drawn = bool(self._get_state(state)[1])
        return [drawn, self._get_done(done) or not drawn]

    def get_mask_invalid_actions_backward(self, state=None, done=None, parents_a=None):
        done = self._get_done(done)
        return [done or not self._get_state(state)[1], not done]

    def sample_actions_batch(self, outputs, mask, states, is_backward=False, *_):
        draws = torch.normal(outputs[:, 0], outputs[:, 1].exp()).tolist()
        moves = [state[0] for state in states] if is_backward else draws
        return [self.eos if flags[0] else (x,) for flags, x in zip(mask, moves, strict=True)]

    def get_logprobs(self, outputs, actions, mask, states, is_backward):
        normal = torch.distributions.Normal(outputs[:, 0], outputs[:, 1].exp())
        return normal.log_prob(actions[:, 0].nan_to_num(posinf=0)) * ~(mask[:, 0] | is_backward)

    def step(self, action, skip_mask_check=False):
        self.done = action == self.eos
        self.state = self.state if self.done else [action[0], 1]
        return self.state, action, True

    def step_backwards(self, action, skip_mask_check=False):
        self.state, self.done = self.state if self.done else [0.0, 0], False
        return self.state, action, True


def test_a_continuous_environment_written_in_python_trains():
    def bump(states):
        return [math.exp(-2 * (x - 1) ** 2) for x, _ in states]

    assert flow.check(Point(), trajectories=20).ok
    options = {"trajectories": 1200, "hidden": 8, "learning_rate": 0.05}
    sampler = flow.train(Point(), bump, estimate_trajectories=200, **options)
    assert sampler.log_z == pytest.approx(math.log(math.pi / 2) / 2, abs=0.1)
    points = np.array(sampler.sample(500, seed=0, log_probs=False).states)[:, 0]
    assert (points.mean(), points.std()) == pytest.approx((1, 0.5), abs=0.1)


def test_what_a_continuous_environment_raises_reaches_the_caller():
    class Failing(Point):
        def get_logprobs(self, *_):
            raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        flow.train(Failing(), "uniform", trajectories=16)
