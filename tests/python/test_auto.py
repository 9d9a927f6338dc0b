"""The default policy, on problems of many kinds."""

import numpy as np
import pytest
from sklearn import datasets

import pullarm


def regret(problem, policy="auto", seeds=2, **settings):
    runs = pullarm.run(problem, [policy], seeds=seeds, jobs=1, **settings).runs
    return np.mean([run["regret"] for run in runs])


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "digits"])
def test_it_beats_a_scaled_linear_policy_on_small_tables(name):
    table = getattr(datasets, f"load_{name}")(return_X_y=True)
    assert regret(table, seeds=3) < regret(table, ("lin_ucb", {"scale": "standard"}), seeds=3)


@pytest.mark.parametrize("per_arm", [False, True])
def test_it_stays_near_lin_ucb_on_linear_rewards(per_arm):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1000, 5, 10) if per_arm else (1000, 10))
    rewards = x @ rng.normal(size=10 if per_arm else (10, 5)) / np.sqrt(10)
    rewards += 0.1 * rng.normal(size=rewards.shape)
    assert regret((x, rewards), seeds=6) < 1.5 * regret((x, rewards), "lin_ucb", seeds=6)


def test_several_arms_may_pay_and_be_chosen_at_once():
    x = np.random.default_rng(1).normal(size=(1500, 6))
    problem = x, (np.abs(x) > 0.7).astype(float)
    assert regret(problem, set={"k": 2}) < 0.2 * regret(problem, "random", set={"k": 2})


def test_delayed_feedback_costs_little_more_than_the_wait():
    digits = datasets.load_digits(return_X_y=True)
    assert regret(digits, feedback_delay=50) < regret(digits) + 3 * 50


def test_it_finds_the_wheels_prize():
    assert regret("wheel", seeds=5, rounds=3000) < 3000  # never finding it costs 28,000


@pytest.mark.parametrize(
    ("dataset", "settings", "most"),
    [
        ("statlog", {}, 95),
        ("covertype", {}, 2650),
        ("mnist", {"seeds": 4}, 800),
        ("tables/agaricus-lepiota.data", {"set": {"label": 1}}, 25),
        ("tables/adult.csv", {"set": {"label": 15}, "seeds": 1}, 1650),
        ("imdb", {"rounds": 2400, "seeds": 1}, 0.5 * 1200),
        ("tiny_imagenet", {"rounds": 2400, "seeds": 1}, 0.85 * 2160),
    ],
)
def test_mistakes_on_real_data(data, dataset, settings, most):
    assert regret(data / dataset if "/" in dataset else dataset, data=data, **settings) <= most


def test_a_run_without_policies_compares_it_with_baselines():
    runs = pullarm.run("wheel", rounds=200, seeds=1).runs
    assert [run["policy"] for run in runs] == ["auto", "lin_ucb", "lin_ts", "squarecb", "random"]


def test_a_wide_problem_gets_baselines_that_can_learn_it():
    wide = np.eye(20, 5000), np.arange(20) % 2
    runs = pullarm.run(wide, seeds=1, set={"lambda_": 2, "epsilon": 0.5}).runs
    assert [run["policy"] for run in runs][1:3] == ["kernel", "forest"]
    assert runs[1]["options"]["epsilon"] == 0.5
