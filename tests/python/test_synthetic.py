import numpy as np
import pytest
from scipy import optimize, stats

from pullarm import datasets

BASES = {
    datasets.LinearSyntheticDataset: lambda x: [],
    datasets.QuadraticSyntheticDataset: lambda x: [x**2],
    datasets.CubicSyntheticDataset: lambda x: [x**2, x**3],
    datasets.SinSyntheticDataset: lambda x: [np.sin(5 * x)],
    datasets.LinearCombinationSyntheticDataset: lambda x: [x * x[:, [i]] for i in range(3)],
}


def table(dataset):
    contexts, rewards = (np.array(part, float) for part in zip(*dataset, strict=True))
    return contexts, rewards


def separable(x, further, labels):
    """Whether some w has w·φ(x) of the label's sign in every row."""
    signed = np.hstack([np.ones((len(x), 1)), x, *further]) * (2 * labels - 1)[:, None]
    goal = np.zeros(signed.shape[1])
    return optimize.linprog(goal, -signed, -np.ones(len(x)), bounds=(None, None)).success


@pytest.mark.parametrize("kind", BASES)
def test_labels_follow_their_basis_and_no_simpler_one(kind):
    dataset = kind(n_features=3, num_samples=600, noise_std=0, seed=5)
    assert (len(dataset), dataset.num_actions, dataset.context_size) == (600, 2, 6)
    contexts, rewards = table(dataset)
    x, labels = contexts[:, 0, :3], rewards[:, 1]
    np.testing.assert_array_equal(contexts[:, 1], np.hstack([0 * x, x]))
    np.testing.assert_array_equal(rewards[:, 0], 1 - labels)
    assert stats.kstest(x.ravel(), "norm").pvalue > 0.001
    further = BASES[kind](x)
    assert separable(x, further, labels)
    assert not further or not separable(x, further[:-1], labels)


def test_noise_flips_labels_in_proportion_and_leaves_the_features():
    clean, slight, loud = (
        table(datasets.LinearSyntheticDataset(4, 3000, noise, seed=2)) for noise in (0, 0.1, 1e6)
    )
    np.testing.assert_array_equal(clean[0], loud[0])
    assert 0.002 < np.mean(clean[1] != slight[1]) < 0.05
    assert np.mean(clean[1] != loud[1]) == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize(
    "make",
    [
        lambda rows, seed: datasets.SinSyntheticDataset(num_samples=rows, seed=seed),
        lambda rows, seed: datasets.SyntheticCombinatorialDataset(rows, seed=seed),
    ],
)
def test_the_seed_names_the_rows_whatever_their_number(make):
    first, longer, other = (table(make(*given))[0] for given in [(5, 1), (9, 1), (5, 2)])
    np.testing.assert_array_equal(first, longer[:5])
    assert not np.array_equal(first, other)


def test_combinatorial_rewards_are_functions_of_one_hidden_vector():
    def draw(*arguments):
        dataset = datasets.SyntheticCombinatorialDataset(200, 7, 5, *arguments)
        assert (len(dataset), dataset.num_actions, dataset.context_size) == (200, 7, 5)
        contexts, rewards = table(dataset)
        return contexts.reshape(-1, 5), rewards.ravel()

    x, linear = draw("linear")
    hidden = np.linalg.lstsq(x, linear, rcond=None)[0]
    assert np.linalg.norm(hidden) <= 1
    assert stats.kstest(np.linalg.norm(x, axis=1) ** 5, "uniform").pvalue > 0.001
    np.testing.assert_allclose(linear, x @ hidden, atol=1e-6)
    np.testing.assert_allclose(draw("quadratic")[1], linear**2, atol=1e-6)
    np.testing.assert_allclose(draw("cosine")[1], np.cos(np.pi * linear), atol=1e-6)
    assert stats.kstest((draw("linear", 0.3)[1] - linear) / 0.3, "norm").pvalue > 0.001
    with pytest.raises(ValueError, match="cosine"):
        draw("sine")
