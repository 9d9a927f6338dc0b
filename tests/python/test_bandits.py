"""The policies, selectors and buffers that carry Calvera's names."""

import math
import pickle

import numpy as np
import pytest
import torch
from bandit_vectors import load
from torch.utils.data import DataLoader

from pullarm import bandits
from pullarm.bandits import (
    AllDataRetrievalStrategy,
    LinearTSBandit,
    LinearUCBBandit,
    ListDataBuffer,
    SlidingWindowRetrievalStrategy,
    TensorDataBuffer,
    TopKSelector,
)
from pullarm.benchmark import BanditBenchmarkEnvironment, MultiClassContextualizer
from pullarm.datasets import WheelBanditDataset

LINEAR = [
    LinearUCBBandit,
    LinearTSBandit,
    bandits.DiagonalPrecApproxLinearUCBBandit,
    bandits.DiagonalPrecApproxLinearTSBandit,
]
FORMS = ["shared", "disjoint", "rows"]


def batches(form, rounds, size=1, seed=0):
    """Three arms, each of which pays its own feature."""
    rng = np.random.default_rng(seed)
    for _ in range(rounds):
        x = rng.normal(size=(size, 3)).astype(np.float32)
        contexts = {
            "shared": x[:, None],
            "disjoint": MultiClassContextualizer(3)(x),
            "rows": np.stack([x, x**2, np.ones_like(x)], axis=2),
        }
        yield contexts[form], x


def make(cls, form, **keywords):
    return cls(9 if form == "disjoint" else 3, n_arms=3 if form == "shared" else None, **keywords)


def play(bandit, dataloader):
    environment = BanditBenchmarkEnvironment(dataloader)
    regrets = []
    for contexts in environment:
        chosen, _ = bandit.forward(contexts)
        bandit.record_feedback(*environment.get_feedback(chosen))
        regrets += environment.compute_regret(chosen).tolist()
    return regrets


@pytest.mark.parametrize("name", ["linucb", "linucb_disjoint", "linucb_topk_delayed"])
def test_lin_ucb_follows_calveras_traces(name):
    trace = load(f"{name}.json")
    arms, rounds = trace["n_arms"], trace["rounds"]
    options = {key: trace[key] for key in ("exploration_rate", "lambda_", "eps")}
    bandit = LinearUCBBandit(len(trace["final_b"]), TopKSelector(trace["k"]), **options)
    waiting = []
    for number, step in enumerate(rounds, 1):
        if trace["disjoint"]:
            contexts = MultiClassContextualizer(arms)([step["features"]])
        else:
            contexts = np.array([step["contexts"]])
        chosen, p = bandit(contexts)
        assert (chosen[0].nonzero()[0].tolist(), p.tolist()) == (step["chosen"], [1])
        waiting.append(
            (contexts[:, step["chosen"]], np.array([step["rewards"]])[:, step["chosen"]])
        )
        while waiting and number % trace["feedback_delay"] == 0:
            bandit.record_feedback(*waiting.pop(0))
    assert (
        bandit.policy._describe()["shared_width"]
        == (len(contexts[0, 0]) // arms) * trace["disjoint"]
    )
    # Contexts are float32.
    np.testing.assert_allclose(bandit.theta, trace["final_theta"], atol=1e-5)
    np.testing.assert_allclose(bandit.b, trace["final_b"], atol=1e-4)
    np.testing.assert_allclose(bandit.precision_matrix, trace["final_inverse_gram"], atol=1e-6)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("cls", LINEAR)
def test_the_loop_learns(cls, form):
    np.random.seed(0)
    torch.manual_seed(0)
    regrets = play(make(cls, form), batches(form, 100, size=4))
    assert np.mean(regrets[-100:]) < 0.15  # random loses 0.85


@pytest.mark.parametrize("form", FORMS)
def test_a_checkpoint_continues_identically(form):
    selector = bandits.EpsilonGreedyTopKSelector(2, 0.3)
    bandit = make(LinearTSBandit, form, selector=selector)
    play(bandit, batches(form, 10, size=2))
    restored = make(LinearTSBandit, form)
    restored.load_state_dict(bandit.state_dict())
    copies = [bandit, pickle.loads(pickle.dumps(bandit)), restored]
    first, *others = [play(each, batches(form, 30, seed=1)) for each in copies]
    assert others == [first, first]
    with pytest.raises(ValueError, match="state_dict"):
        make(LinearUCBBandit, form).load_state_dict(bandit.state_dict())


def test_a_data_loaders_tensors_are_answered_with_tensors():
    bandit = LinearUCBBandit(10).to("cpu")
    loader = DataLoader(WheelBanditDataset(8, 0.5), batch_size=4)
    play(bandit, loader)
    chosen, p = bandit(next(iter(loader))[0])
    assert (chosen.dtype, chosen.shape, p.dtype) == (torch.int64, (4, 5), torch.float32)
    assert isinstance(bandit.theta, torch.Tensor)


@pytest.mark.parametrize("lazy", [False, True])
def test_blocks_by_chance_give_way_without_loss(lazy):
    rounds = [
        *batches("disjoint", 20),
        (np.ones((1, 3, 9)), np.ones((1, 3))),
        *batches("disjoint", 5),
    ]
    pair = [
        LinearUCBBandit(9, lazy_uncertainty_update=lazy, recognize_blocks=r) for r in (True, False)
    ]
    for bandit in pair:
        play(bandit, rounds)
    np.testing.assert_allclose(pair[0].theta, pair[1].theta, atol=1e-12)


def test_long_runs_of_blocks_refuse_other_contexts():
    bandit = LinearUCBBandit(9)
    play(bandit, batches("disjoint", 1, size=2000))
    with pytest.raises(ValueError, match="recognize_blocks=False"):
        bandit(np.ones((1, 3, 9)))


@pytest.mark.parametrize("cls", LINEAR)
def test_the_prior_and_when_uncertainty_shrinks(cls):
    contexts = [[[2.0], [2.0]]]
    for lazy, after_forward in [(False, 1 / 7), (True, 1 / 3)]:
        bandit = cls(1, None, None, 5, 0.5, 2.5, lazy, recognize_blocks=False)
        assert (bandit.precision_matrix.item(), bandit.train_batch_size) == (1 / 3, 5)
        bandit(contexts)
        assert bandit.precision_matrix.item() == pytest.approx(after_forward)
        bandit.record_feedback([[[2.0]]], [[3.0]])
        assert (bandit.b.item(), bandit.theta.item()) == pytest.approx((6, 6 / 7))
        bandit.record_feedback([[[1.0]]], [[2.0]])  # from a log: no forward has counted it
        assert bandit.theta.item() == pytest.approx(8 / 8)


def test_exploration_rate_and_seed_change_choices():
    def regrets(cls, **keywords):
        return play(make(cls, "rows", **keywords), batches("rows", 20))

    assert regrets(LinearUCBBandit, exploration_rate=30) != regrets(LinearUCBBandit)
    assert regrets(LinearTSBandit, seed=1) == regrets(LinearTSBandit, seed=1)
    assert regrets(LinearTSBandit, seed=1) != regrets(LinearTSBandit, seed=2)


def test_each_entry_of_a_kept_buffer_counts_once():
    buffer = ListDataBuffer(AllDataRetrievalStrategy())
    buffer.add_batch([[1.0]], None, [1.0], None)
    bandit = LinearUCBBandit(1, buffer=buffer, clear_buffer_after_train=False)
    for total in (2, 3):
        bandit.record_feedback([[[1.0]]], [[1.0]])
        assert (bandit.b.item(), len(buffer)) == (total, total)


def test_only_visible_entries_are_learned():
    bandit = LinearUCBBandit(1, buffer=TensorDataBuffer(SlidingWindowRetrievalStrategy(2)))
    bandit.record_feedback(np.ones((3, 1, 1)), [[1.0], [10.0], [100.0]])
    assert len(bandit.buffer) == 2
    assert (bandit.b.item(), len(bandit.buffer)) == (110, 0)


def test_shared_feedback_takes_its_arms_from_the_argument_or_the_last_forward():
    bandit = LinearUCBBandit(1, TopKSelector(2), n_arms=3)
    with pytest.raises(ValueError, match="chosen_actions"):
        bandit.record_feedback([[[1.0]]], [[1.0, 2.0]])
    bandit.record_feedback([[[1.0]]], [[1.0, 8.0]], chosen_actions=[[1, 0, 1]])
    chosen, _ = bandit([[[1.0]]])
    bandit.record_feedback([[[1.0]]], [[10.0, 20.0]])
    assert (chosen.tolist(), bandit.b.tolist()) == ([[1, 0, 1]], [11, 0, 28])


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda b: b(np.ones((2, 3))), "contextualized_actions"),
        (lambda b: b(np.ones((1, 2, 4))), "contextualized_actions"),
        (lambda b: b(np.full((1, 2, 3), np.nan)), "contextualized_actions"),
        (lambda b: b((np.ones((1, 1, 3)),) * 2), "contextualized_actions"),
        (lambda b: b(np.ones((1, 1, 3))), "n_arms"),
        (lambda b: b.record_feedback(np.ones((1, 1, 3)), [[np.inf]]), "rewards"),
        (lambda b: b.record_feedback(np.ones((1, 1, 3)), [1]), "rewards"),
        (lambda b: b.record_feedback(np.ones((2, 1, 3)), [[1]]), "rewards"),
        (lambda b: b.record_feedback(np.ones((1, 1, 3)), [[1]], [[1, 1]]), "chosen_actions"),
        (lambda _: LinearUCBBandit(0), "n_features"),
        (lambda _: LinearUCBBandit(3, exploration_rate=0), "exploration_rate"),
        (lambda _: LinearUCBBandit(3, selector="argmax"), "selector"),
        (lambda _: LinearUCBBandit(3, buffer=[]), "buffer"),
        (lambda _: LinearUCBBandit(3, k=2), "selector="),
        (lambda _: bandits.EpsilonGreedySelector(1.5), "epsilon"),
        (lambda _: TopKSelector(0), "k is 0"),
        (lambda _: bandits.ArgMaxSelector()([[np.nan, 1]]), "scores"),
    ],
)
def test_bad_input_is_refused_by_name_and_does_no_harm(call, words):
    bandit = LinearUCBBandit(3)
    with pytest.raises((TypeError, ValueError), match=words):
        call(bandit)
    assert play(bandit, batches("rows", 5)) == play(LinearUCBBandit(3), batches("rows", 5))


@pytest.mark.parametrize("case", load("selectors.json")["cases"])
def test_selectors_match_calvera(case):
    selector = TopKSelector(case["k"]) if case["selector"] == "top_k" else bandits.ArgMaxSelector()
    if "error" in case:
        with pytest.raises(ValueError, match="k is"):
            selector(case["scores"])
    else:
        assert torch.equal(selector(torch.tensor(case["scores"])), torch.tensor(case["chosen"]))


@pytest.mark.parametrize(
    ("make_selector", "k", "epsilon"),
    [
        (lambda seed: bandits.EpsilonGreedySelector(0.4, seed), 1, 0.4),
        (lambda seed: bandits.EpsilonGreedyTopKSelector(2, 0.3, seed), 2, 0.3),
        (lambda seed: bandits.RandomSelector(2, seed), 2, 1),
    ],
)
def test_a_selectors_probability_is_its_frequency(make_selector, k, epsilon):
    contexts = np.tile([[4.0], [3], [2], [1]], (4000, 1, 1))
    chosen, p = LinearUCBBandit(1, make_selector(1))(contexts)
    best = chosen[:, :k].all(axis=1)
    uniform = epsilon / math.comb(4, k)
    np.testing.assert_allclose(p, uniform + (1 - epsilon) * best, rtol=1e-6)
    assert best.mean() == pytest.approx(uniform + 1 - epsilon, abs=0.03)  # 4 standard errors
    same, other = (make_selector(seed)(contexts[..., 0]) for seed in (1, 2))
    assert (same == chosen).all()
    assert (other != chosen).any()


def test_a_selector_may_be_ones_own_or_follow_a_schedule():
    class Worst(bandits.AbstractSelector):
        def __call__(self, scores):
            return torch.nn.functional.one_hot(scores.argmin(dim=1), scores.shape[1])

    assert LinearUCBBandit(1, Worst())(torch.tensor([[[2.0], [1]]]))[0].tolist() == [[0, 1]]
    selector = bandits.EpsilonGreedySelector(1)
    selector.epsilon = 0
    assert selector(np.tile([0, 1], (50, 1)))[:, 1].all()


def test_the_dummy_chooses_k_of_the_datasets_arms():
    tokens = (torch.ones(300, 1, 7, dtype=torch.int64),) * 2
    chosen, p = bandits.DummyBandit(7, k=2, n_arms=4, seed=1)(tokens)
    assert chosen.sum(dim=1).tolist() == [2] * 300
    assert chosen.sum(dim=0).min() > 100
    assert p.tolist() == pytest.approx([1 / 6] * 300)
    assert torch.equal(chosen, bandits.DummyBandit(7, 2, n_arms=4, seed=1)(tokens)[0])


@pytest.mark.parametrize("cls", [TensorDataBuffer, ListDataBuffer])
def test_a_buffer_keeps_the_newest_and_shows_its_window(cls):
    buffer = cls(SlidingWindowRetrievalStrategy(3), max_size=4)
    numbers = torch.arange(6.0)
    buffer.add_batch((numbers[:, None], -numbers[:, None]), None, numbers, torch.eye(6))
    numbers += 100  # the buffer has its own copy
    (first, second), embeddings, rewards, chosen = buffer.get_all_data()
    assert first[:, 0].tolist() == (-second[:, 0]).tolist() == rewards.tolist() == [2, 3, 4, 5]
    assert embeddings is None
    assert torch.equal(chosen, torch.eye(6)[2:])
    assert (len(buffer), buffer[0][2].tolist()) == (3, [3])
    assert sorted(buffer.get_batch(3)[2].tolist()) == [3, 4, 5]
    with pytest.raises(ValueError, match="batch_size"):
        buffer.get_batch(4)
    with pytest.raises(ValueError, match="contextualized_actions"):
        buffer.add_batch(np.ones((1, 2)), None, [1], None)

    buffer.update_embeddings(torch.eye(4))
    other = cls(AllDataRetrievalStrategy())
    other.load_state_dict(buffer.state_dict())
    buffer.clear()
    assert (len(buffer), len(other), other.max_size) == (0, 3, 4)
    assert torch.equal(other.get_all_data()[1], torch.eye(4))
    other.load_state_dict(buffer.state_dict())
    assert len(other) == 0


def test_a_buffers_data_comes_out_on_its_device():
    buffer = TensorDataBuffer(AllDataRetrievalStrategy(), device="meta")
    buffer.add_batch(np.ones((1, 2)), np.ones((1, 3)), [1], [[1, 0]])
    assert [part.device.type for part in buffer.get_batch(1)] == ["meta"] * 4


@pytest.mark.parametrize("kind", [LinearUCBBandit, bandits.DiagonalPrecApproxLinearUCBBandit])
def test_tied_arms_go_to_the_lowest(kind):
    contexts = MultiClassContextualizer(5)(torch.ones(16, 2))
    chosen, _ = kind(10).forward(contexts)
    assert chosen.argmax(1).tolist() == [0] * 16


@pytest.mark.parametrize("k", [1, 2])
def test_policies_that_choose_at_random_do_so_behind_any_selector(k):
    contexts, selector = np.ones((3000, 1, 2)), TopKSelector(k) if k > 1 else None
    uniform = bandits.NativeBandit("random", 2, n_arms=3, selector=selector)
    assert uniform.forward(contexts)[0].mean(0) == pytest.approx([k / 3] * 3, abs=0.03)
    greedy = bandits.NativeBandit("epsilon_greedy", 2, n_arms=3, selector=selector)
    greedy.record_feedback(contexts[:3], [[0], [2], [1]], np.eye(3))
    expected = 0.9 * np.array([0, 1, k - 1]) + 0.1 * k / 3
    assert greedy.forward(contexts)[0].mean(0) == pytest.approx(expected, abs=0.015)
