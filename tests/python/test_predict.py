"""What a policy expects of each arm, how sure it is, and why."""

import itertools

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import torch
from sklearn.linear_model import LogisticRegression

import pullarm
from pullarm import Policy

MODELLED = [
    each["name"]
    for each in pullarm.components("policy")
    if each["name"] not in ("random", "always")
]
RNG = np.random.default_rng(0)
X = RNG.normal(size=(4000, 3)) * [1, 10, 0.1] + [0, 100, 0]
ARMS = RNG.integers(2, size=4000)
SLOPES, INTERCEPTS = np.array([[1, 0.05, 0], [-1, 0, 4]]), np.array([-5, 1])
MEANS = X @ SLOPES.T + INTERCEPTS
AMOUNTS = MEANS[range(4000), ARMS] + RNG.normal(size=4000) / 2


@pytest.mark.parametrize("name", MODELLED)
def test_every_policy_with_a_model_predicts_and_guesses(name):
    rng = np.random.default_rng(0)
    x, arms = rng.normal(size=(600, 2)), rng.integers(3, size=600)
    policy = Policy(name, n_arms=3, scale="standard", epsilon=0.5, seed=0)
    for rows in np.arange(600).reshape(-1, 10):
        rewards = np.array([0.2, 0.9, 0.5])[arms[rows]] + rng.normal(size=10) / 10
        policy.learn(x[rows], arms[rows], rewards)
    before = policy.probabilities(x[:5])
    means, deviations = policy.predict(x[:50])
    np.testing.assert_allclose(means.mean(0), [0.2, 0.9, 0.5], atol=0.1)
    assert ((deviations > 0) & (deviations < 0.5)).all()
    np.testing.assert_array_equal(policy.probabilities(x[:5]), before)
    np.testing.assert_array_equal(policy.choose(x[:50], explore=False), means.argmax(1))
    assert policy.choose(x[0], explore=False, eligible=[True, False, True]) == 2
    arm, chances = policy.choose(x[0], explore=False, return_probabilities=True)
    assert (arm, chances.tolist()) == (1, [0, 1, 0])


def test_a_policy_without_a_model_says_so():
    policy = Policy("random", n_arms=2, seed=0)
    for call in [policy.predict, lambda: policy.choose(explore=False)]:
        with pytest.raises(ValueError, match="random has no model"):
            call()


def test_it_takes_what_choose_takes():
    policy = Policy("auto", n_arms=2, seed=0)
    policy.learn(X[:200], ARMS[:200], AMOUNTS[:200])
    means, deviations = policy.predict(X[:4])
    assert means.shape == deviations.shape == (4, 2)
    np.testing.assert_array_equal(policy.predict(X[1]), (means[1], deviations[1]))
    np.testing.assert_array_equal(policy.predict(scipy.sparse.csr_array(X[:4]))[0], means)
    np.testing.assert_array_equal(policy.predict(X[:4], arm_ids=[1])[0], means[:, 1:])
    np.testing.assert_array_equal(policy.predict(X[:4], eligible=[True, False])[0], means)
    assert isinstance(policy.predict(torch.tensor(X[:4]))[1], torch.Tensor)


@pytest.mark.parametrize("name", ["auto", "glm"])
@pytest.mark.parametrize("logged", [True, False])
def test_two_deviations_hold_most_true_click_rates(name, logged):
    covered = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(8500, 5))
        scores = 0.3 * rng.normal(size=6) + x @ rng.normal(size=(5, 6)) * 0.2
        means = 1 / (1 + np.exp(2.85 - scores))
        policy = Policy(name, n_arms=6, seed=seed)
        for rows in np.arange(8000).reshape(-1, 20):
            arms = rng.integers(6, size=20) if logged else policy.choose(x[rows])
            policy.learn(x[rows], arms, rng.random(20) < means[rows, arms])
        found, deviations = policy.predict(x[8000:])
        covered.append(np.abs(found - means[8000:]) < 2 * deviations)
    assert 0.85 < np.mean(covered) < 0.99


def test_deviations_widen_where_the_models_disagree():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(6000, 3))
    means = np.where(x[:, 0] * x[:, 1] > 0, 0.3, 0.08)
    policy = Policy("auto", n_arms=1, seed=0)
    policy.learn(x[:5000], np.zeros(5000, int), rng.random(5000) < means[:5000])
    found, deviations = policy.predict(x[5000:])
    assert 0.7 < np.mean(np.abs(found[:, 0] - means[5000:]) < 2 * deviations[:, 0]) < 0.99


TRUTHS = {
    "line": lambda x: np.tanh(x.sum(1) / 3),
    "wave": lambda x: np.sin(1.5 * x[:, 0] + x[:, 2]),
    "step": lambda x: np.sign(x[:, 0] + x[:, 1] - 0.5),
    "xor": lambda x: np.sign(x[:, 0] * x[:, 1]),
}


@pytest.mark.parametrize("name", ["auto", "forest", "kernel"])
def test_two_deviations_hold_smooth_and_rough_rates_without_being_idly_wide(name):
    rng = np.random.default_rng(0)
    covered, widths = [], []
    for truth, (usual, swing) in itertools.product(TRUTHS.values(), [(0.4, 0.2), (0.08, 0.06)]):
        x, arms = rng.normal(size=(3300, 4)), rng.integers(2, size=3000)
        rates = usual + swing * np.outer(truth(x), [1, -1])
        policy = Policy(name, n_arms=2, seed=0)
        policy.learn(x[:3000], arms, rng.random(3000) < rates[range(3000), arms])
        found, deviations = policy.predict(x[3000:])
        errors = found - rates[3000:]
        covered.append(np.mean(np.abs(errors) < 2 * deviations))
        widths.append(np.linalg.norm(deviations) / np.linalg.norm(errors))
    assert np.mean(covered) > 0.9
    assert np.median(widths) < 2


def test_ridge_deviations_are_the_standard_errors_of_least_squares():
    policy = Policy("lin_ucb", n_arms=2, scale="standard", seed=0)
    policy.learn(X, ARMS, 1000 * AMOUNTS)
    design = np.c_[X, np.ones(len(X))]
    own = design[ARMS == 1]
    leverages = np.einsum("ij,jk,ik->i", design[:20], np.linalg.inv(own.T @ own), design[:20])
    np.testing.assert_allclose(policy.predict(X[:20])[1][:, 1], 500 * leverages**0.5, rtol=0.05)


@pytest.mark.parametrize("name", ["auto", "glm", "lin_ucb", "lin_ts", "squarecb"])
def test_coefficients_are_in_the_features_units(name):
    policy = Policy(name, n_arms=2, scale="standard", seed=0)
    policy.learn(X, ARMS, AMOUNTS)
    found = policy.coefficients()
    assert list(found) == ["x0", "x1", "x2", "(intercept)"]
    table = np.array(list(found.values()))
    assert np.abs(X @ table[:3] + table[3] - MEANS).mean() < 0.1


def test_coefficients_of_clicks_are_a_logistic_regressions():
    clicks = np.random.default_rng(1).random(4000) < 1 / (1 + np.exp(1 - MEANS[:, 0]))
    reference = LogisticRegression(C=1e6, max_iter=1000).fit(X[:, :2], clicks)
    for baseline, amount in [(0, 1), (-1, 1), (-3, 0.5)]:
        policy = Policy("glm", n_arms=1, seed=0)
        policy.learn(X[:, :2], np.zeros(4000, int), baseline + amount * clicks)
        found = policy.coefficients()
        np.testing.assert_allclose([found["x0"][0], found["x1"][0]], reference.coef_[0], rtol=0.08)


@pytest.mark.parametrize("name", ["glm", "lin_ucb", "squarecb"])
def test_coefficients_of_a_product(name):
    rng = np.random.default_rng(0)
    users, items = rng.uniform(1, 3, (6000, 2)), rng.uniform(-4, 0, (6000, 1, 1))
    rewards = 2 + users[:, 0] - items[:, 0, 0] + 0.5 * users[:, 1] * items[:, 0, 0]
    policy = Policy(name, scale="standard", seed=0)
    policy.learn(users, np.zeros(6000, int), rewards, per_arm=items, product=True)
    expected = {"x0": 1, "x1": 0, "arm_x0": -1, "x0 * arm_x0": 0, "x1 * arm_x0": 0.5}
    assert policy.coefficients() == pytest.approx(expected | {"(intercept)": 2}, abs=0.1)


def test_a_tables_coefficients_and_importances_go_by_name(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "luck": rng.normal(size=2000),
            "age": rng.uniform(18, 80, 2000),
            "device": rng.choice(["phone", "desk"], 2000),
        }
    )
    frame["plan"] = np.where(frame.age + 15 * (frame.device == "desk") > 55, "pro", "basic")
    table = pullarm.datasets.TableDataset(frame, label="plan")
    pullarm.run(table, "auto", seeds=1, save=tmp_path / "auto")
    policy = Policy.load(tmp_path / "auto", resume=True)
    shares, slopes = policy.importances(), policy.coefficients()
    assert list(shares) == ["age", "device", "luck"]
    assert (sum(shares.values()), shares["luck"]) == pytest.approx((1, 0), abs=0.01)
    assert set(slopes) == {"luck", "age", "device=desk", "device=phone", "(intercept)"}
    assert policy.arm_names == ["basic", "pro"]
    assert slopes["age"][0] < 0 < slopes["age"][1]
    row = {"luck": 0, "age": 75, "device": "desk"}
    assert (policy.choose(row, explore=False), policy.predict(row)[0].argmax()) == ("pro", 1)


@pytest.mark.parametrize("name", ["auto", "forest", "kernel"])
def test_importances_see_what_no_line_can(name):
    x = np.random.default_rng(0).normal(size=(2000, 4))
    policy = Policy(name, n_arms=1, seed=0)
    policy.learn(x, np.zeros(2000, int), x[:, 1] * x[:, 3] > 0)
    shares = policy.importances()
    assert min(shares["x1"], shares["x3"]) > 0.35
