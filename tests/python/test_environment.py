import numpy as np
import pytest
import torch
from bandit_vectors import load
from torch.utils.data import DataLoader

from pullarm.benchmark import BanditBenchmarkEnvironment, MultiClassContextualizer

KINDS = pytest.mark.parametrize("kind", [np.array, torch.tensor])


def started(*batches, **keywords):
    environment = BanditBenchmarkEnvironment(batches, **keywords)
    return environment, next(iter(environment))


def assert_same(actual, expected, kind):
    assert type(actual) is type(kind([0]))
    assert actual.shape == np.shape(expected)
    np.testing.assert_allclose(np.asarray(actual), expected, atol=1e-6)  # float32


@KINDS
@pytest.mark.parametrize("case", load("contextualizer.json")["cases"])
def test_the_contextualizer_matches_calvera(case, kind):
    output = MultiClassContextualizer(case["n_arms"])(kind(case["features"]))
    assert_same(output, case["output"], kind)


@KINDS
@pytest.mark.parametrize("case", load("environment.json")["cases"])
def test_the_environment_matches_calvera(case, kind):
    batch, chosen = (kind(case["contexts"]), kind(case["rewards"])), kind(case["chosen"])
    if case.get("error") == "next":
        with pytest.raises(ValueError, match="batch"):
            started(batch)
        return
    environment, contexts = started(batch)
    assert contexts is batch[0]
    if case.get("error"):
        for method in (environment.get_feedback, environment.compute_regret):
            with pytest.raises(ValueError, match="chosen_actions"):
                method(chosen)
        return
    chosen_contexts, rewards = environment.get_rewards_dataset(chosen)
    assert_same(chosen_contexts, case["chosen_contexts"], kind)
    assert_same(rewards, case["realized_rewards"], kind)
    assert_same(environment.compute_regret(chosen), case["regret"], kind)


def test_calls_out_of_order_are_refused():
    environment = BanditBenchmarkEnvironment([(np.ones((1, 2, 1)), np.ones((1, 2))), None])
    assert len(environment) == 2
    with pytest.raises(AssertionError, match="iter"):
        next(environment)
    with pytest.raises(AssertionError, match="no batch"):
        environment.get_feedback([[1, 0]])
    next(iter(environment))
    with pytest.raises(TypeError, match="dataloader"):
        next(environment)
    with pytest.raises(AssertionError, match="no batch"):
        environment.compute_regret([[1, 0]])


@pytest.mark.parametrize("arms", [1, 3])
def test_tuples_of_tokens_pass_through_a_data_loader(arms):
    ids = np.arange(2 * arms * 4).reshape(2, arms, 4)
    rows = [((ids[i], ids[i] % 2 == 0), np.array([0, 1, 5])) for i in range(2)]
    environment = BanditBenchmarkEnvironment(DataLoader(rows, batch_size=2))
    (contexts,) = environment
    assert isinstance(contexts, tuple)
    (chosen_ids, mask), rewards = environment.get_feedback([[0, 1, 0], [0, 0, 1]])
    assert (chosen_ids.dtype, mask.dtype) == (torch.int64, torch.bool)
    assert chosen_ids[:, 0].tolist() == ids[[0, 1], [1 % arms, 2 % arms]].tolist()
    assert torch.equal(mask, chosen_ids % 2 == 0)
    assert rewards.tolist() == [[1], [5]]


@pytest.mark.parametrize("device", ["cpu", "meta", "cuda"])
def test_everything_comes_out_on_the_device(device):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    environment, contexts = started((np.ones((1, 2, 3)), np.ones((1, 2))), device=device)
    results = [contexts, *environment.get_feedback([[0, 1]]), environment.compute_regret([[0, 1]])]
    assert [result.device.type for result in results] == [device] * 4
    assert [result.shape for result in results] == [(1, 2, 3), (1, 1, 3), (1, 1), (1,)]


def test_rewards_that_are_missing_are_refused_when_played():
    environment, _ = started((np.ones((1, 2, 3)), np.array([[np.nan, 1]])))
    with pytest.raises(ValueError, match="rewards"):
        environment.compute_regret([[0, 1]])
