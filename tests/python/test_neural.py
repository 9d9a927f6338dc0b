"""The neural bandits that carry Calvera's names, against its vectors and against torch."""

import copy
import pickle

import numpy as np
import pytest
import torch
from bandit_vectors import load
from torch import nn

from pullarm.bandits import (
    AllDataRetrievalStrategy,
    NeuralLinearBandit,
    NeuralTSBandit,
    NeuralUCBBandit,
    SlidingWindowRetrievalStrategy,
    TensorDataBuffer,
    TopKSelector,
)
from pullarm.benchmark import MultiClassContextualizer

ARMS, WIDTH = 3, 4


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def mlp(inputs=WIDTH, outputs=1):
    return nn.Sequential(nn.Linear(inputs, 12), nn.ReLU(), nn.Linear(12, outputs))


def flat(network):
    return nn.utils.parameters_to_vector(network.parameters()).detach().numpy()


def play(bandit, rounds, seed=0):
    """Arms pay the square of their first feature. Returns the choices and their regrets."""
    contexts = np.random.default_rng(seed).uniform(-1, 1, (rounds, 1, ARMS, WIDTH))
    choices = []
    for context in contexts:
        arm = int(bandit(context)[0].argmax())
        bandit.record_feedback(context[:, [arm]], context[:, [arm], 0] ** 2)
        choices.append(arm)
    rewards = contexts[:, 0, :, 0] ** 2
    return choices, rewards.max(axis=1) - rewards[np.arange(rounds), choices]


def make(kind, **options):
    if kind is NeuralLinearBandit:
        return kind([16], n_embedding_size=8, n_features=WIDTH, **options)
    return kind(WIDTH, [16], weight_decay=1e-4, **options)


KINDS = [NeuralUCBBandit, NeuralTSBandit, NeuralLinearBandit]


@pytest.mark.parametrize("case", load("neural_ucb.json")["cases"])
def test_neural_ucb_follows_calvera(case):
    modules = []
    for layer in case["layers"]:
        linear = nn.Linear(len(layer["weight"][0]), len(layer["bias"]))
        linear.load_state_dict({key: torch.tensor(numbers) for key, numbers in layer.items()})
        modules += [linear, nn.ReLU()]
    bandit = NeuralUCBBandit(
        case["sizes"][0],
        nn.Sequential(*modules[:-1]),
        selector=TopKSelector(case["k"]),
        weight_decay=case["weight_decay"],
        exploration_rate=case["exploration_rate"],
    )
    assert bandit.Z_t.tolist() == [pytest.approx(case["weight_decay"])] * len(
        case["rounds"][0]["z_after"]
    )
    for each in case["rounds"]:
        chosen, _ = bandit.forward(torch.tensor(each["contexts"]))
        assert chosen.tolist() == each["chosen"]
        torch.testing.assert_close(bandit.Z_t, torch.tensor(each["z_after"]), rtol=1e-5, atol=0)


def torch_pass(parameters, predictions, rewards, clip, **adam):
    """One pass of one minibatch, so that the shuffle does not matter."""
    optimizer = torch.optim.Adam(parameters, **adam)
    optimizer.zero_grad()
    loss = nn.functional.mse_loss(predictions, rewards)
    loss.backward()
    nn.utils.clip_grad_norm_(parameters, clip)
    optimizer.step()
    return loss.item()


CHAINS = {
    "deep": lambda: nn.Sequential(nn.Linear(4, 20), nn.ReLU(), mlp(20)),
    "one layer": lambda: nn.Linear(4, 1),
    "no biases": lambda: nn.Sequential(
        nn.Linear(4, 9, bias=False), nn.ReLU(), nn.Identity(), nn.Linear(9, 1, bias=False)
    ),
    "linear hidden layer": lambda: nn.Sequential(mlp(4, 5), nn.Linear(5, 1)),
    "final ReLU": lambda: nn.Sequential(nn.Linear(4, 6), nn.Linear(6, 1), nn.ReLU()),
}


@pytest.mark.parametrize("name", CHAINS)
def test_training_and_z_follow_torch(name):
    network = CHAINS[name]()
    given = copy.deepcopy(network)
    buffer = TensorDataBuffer(SlidingWindowRetrievalStrategy(45))
    settings = {"learning_rate": 0.01, "weight_decay": 0.1, "gradient_clip_val": 0.2}
    bandit = NeuralUCBBandit(WIDTH, given, buffer, train_batch_size=64, **settings)
    start, z = flat(given), torch.tensor(0.1)
    x, r = torch.randn(200, WIDTH), torch.rand(200, 1)
    parameters, losses = list(network.parameters()), []
    for end in range(50, 201, 50):
        bandit.record_feedback(x[end - 50 : end, None], r[end - 50 : end])
        bandit.update()
        for row in x[end - 50 : end]:
            gradient = torch.autograd.grad(network(row), parameters)
            z = z + torch.cat([part.flatten() for part in gradient]) ** 2
        seen = slice(end - 45, end)
        losses += [
            torch_pass(parameters, network(x[seen]), r[seen], 0.2, lr=0.01, weight_decay=0.1)
        ]
    np.testing.assert_allclose(flat(bandit.trained_network()), flat(network), atol=1e-5)
    np.testing.assert_allclose(bandit.Z_t, z, rtol=1e-4)
    np.testing.assert_allclose(bandit.losses, np.c_[0:4, 0:4, losses], rtol=1e-4)
    assert (flat(given) == start).all()


@pytest.mark.parametrize("after", [False, True])
def test_neural_linear_trains_through_one_more_layer_and_refits_its_head(after):
    network, heads = mlp(outputs=5), ARMS if after else 1
    bandit = NeuralLinearBandit(
        network,
        TensorDataBuffer(AllDataRetrievalStrategy(), max_size=70),
        5,
        train_batch_size=100,
        learning_rate=0.01,
        lambda_=2,
        eps=0.5,
        contextualization_after_network=after,
        n_arms=ARMS if after else None,
        gradient_clip_val=0.1,
        seed=1,
    )
    x, r, arms = torch.randn(120, WIDTH), torch.rand(120, 1), torch.arange(120) % heads
    bandit(x[:1, None] if after else x[None, :ARMS])
    last = torch.tensor(bandit.policy.inspect("parameters")[len(flat(network)) :]).float()
    auxiliary = nn.Linear(heads * 5, 1)
    auxiliary.load_state_dict({"weight": last[None, : heads * 5], "bias": last[[heads * 5]]})

    def embed(rows):
        blocks = nn.functional.one_hot(arms[rows], heads)[:, :, None] * network(x[rows])[:, None]
        return blocks.flatten(1)

    parameters = [*network.parameters(), *auxiliary.parameters()]
    for end in [40, 80, 120]:
        new, kept = slice(end - 40, end), slice(max(end - 70, 0), end)
        chosen = nn.functional.one_hot(arms[new], ARMS) if after else None
        bandit.record_feedback(x[new, None], r[new], chosen)
        bandit.update()
        torch_pass(parameters, auxiliary(embed(kept)), r[kept], 0.1, lr=0.01)
    np.testing.assert_allclose(flat(bandit.trained_network()), flat(network), atol=1e-5)
    z = embed(kept).detach().double()
    inverse = torch.linalg.inv(2.5 * torch.eye(heads * 5) + z.T @ z)
    b = z.T @ r[kept, 0].double()
    for actual, expected in [
        (bandit.precision_matrix, inverse),
        (bandit.b, b),
        (bandit.theta, inverse @ b),
    ]:
        torch.testing.assert_close(actual, expected, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("kind", KINDS)
def test_learns_rewards_that_no_linear_model_can(kind):
    bandit = make(kind, learning_rate=0.01, seed=0)
    late_regret = play(bandit, 500)[1][-200:].mean()
    assert late_regret < 0.1  # a random choice loses 0.27


@pytest.mark.parametrize("kind", KINDS)
def test_a_saved_bandit_continues_identically(kind):
    bandit, restored = make(kind), make(kind)
    play(bandit, 30)
    restored.load_state_dict(pickle.loads(pickle.dumps(bandit.state_dict())))
    assert play(restored, 40, seed=1)[0] == play(bandit, 40, seed=1)[0]
    assert (restored.policy.inspect("parameters") == bandit.policy.inspect("parameters")).all()


def test_recognizing_blocks_changes_nothing():
    network = mlp(ARMS * WIDTH)
    pair = [NeuralUCBBandit(ARMS * WIDTH, network, recognize_blocks=on) for on in (True, False)]
    for x in torch.randn(20, 1, WIDTH):
        contexts = MultiClassContextualizer(ARMS)(x)
        for bandit in pair:
            bandit.record_feedback(contexts[bandit(contexts)[0].bool()][:, None], x[:, :1])
    assert [bandit._model.form for bandit in pair] == ["disjoint", "rows"]
    assert torch.equal(pair[0].Z_t, pair[1].Z_t)


@pytest.mark.parametrize("kind", KINDS)
def test_should_train_network_tells_and_overrules_the_schedule(kind):
    bandit = make(kind, initial_train_steps=2, min_samples_required_for_training=3)
    assert not bandit.should_train_network
    told = []
    for overrule in [False, None, None, None, None, True, None, None, None]:
        bandit.record_feedback(np.ones((1, 1, WIDTH)), [[1.0]])
        told.append(bandit.should_train_network)
        if overrule is not None:
            bandit.should_train_network = overrule
        bandit.update()
    assert told == [True, True, False, False, True, False, False, False, True]
    assert bandit.losses[:, 1].tolist() == [1, 4, 5, 8]
    assert len(bandit.buffer) == 9
    bandit.should_train_network = True
    assert len(bandit.losses) == 5


@pytest.mark.parametrize("network", [np.tanh, None])
def test_what_is_no_network_is_refused(network):
    with pytest.raises(TypeError, match=r"must be a torch\.nn\.Module"):
        NeuralUCBBandit(WIDTH, network)
    with pytest.raises(TypeError, match=r"must be a torch\.nn\.Module"):
        NeuralLinearBandit(network)


class EveryOther:
    def get_training_indices(self, total_samples):
        return np.arange(0, total_samples, 2)


@pytest.mark.parametrize(
    ("build", "error", "words"),
    [
        (lambda: NeuralUCBBandit(5, mlp()), ValueError, "takes 4 inputs, but an arm has 5"),
        (lambda: NeuralTSBandit(4, mlp(outputs=2)), ValueError, "has 2 outputs"),
        (lambda: NeuralUCBBandit(4, "huge_mlp"), ValueError, "one of none, linear, tiny_mlp"),
        (lambda: NeuralUCBBandit(4, mlp(), weight_decay=0), ValueError, "weight_decay is 0"),
        (lambda: NeuralUCBBandit(4, [8], TensorDataBuffer(EveryOther())), TypeError, "EveryOther"),
        (lambda: NeuralUCBBandit(4, [8], window_size=3), TypeError, "belongs to the buffer"),
        (lambda: NeuralUCBBandit(4, [8]).trained_network(), TypeError, "no torch network"),
        (lambda: NeuralLinearBandit(mlp(outputs=2), None, 3), ValueError, "n_embedding_size is 3"),
        (lambda: NeuralLinearBandit("tiny_mlp"), TypeError, "needs n_features"),
        (
            lambda: NeuralLinearBandit(mlp(), contextualization_after_network=True),
            ValueError,
            "needs n_arms",
        ),
    ],
)
def test_arguments_that_do_not_fit_are_refused_at_once(build, error, words):
    with pytest.raises(error, match=words):
        build()


def test_divergence_is_an_error_that_names_the_option():
    with pytest.raises(RuntimeError, match=r"diverged.*Lower learning_rate"):
        play(make(NeuralUCBBandit, learning_rate=1e12), 10)
