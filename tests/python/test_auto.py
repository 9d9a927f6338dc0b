"""The default policy, on problems of many kinds."""

import pickle

import numpy as np
import pandas as pd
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


def shop(truth, width=6, items=3000, name="auto", features=None):
    """A policy that has seen random items, with all the items and their expected rewards."""
    rng = np.random.default_rng(0)
    rows = (features or rng.normal)(size=(items, width)).astype(np.float32)
    users, shown = rng.normal(size=(2000, 2)), rng.integers(items, size=2000)
    policy = pullarm.Policy(name, seed=0)
    rewards = truth(users.T, rows[shown].T) + 0.05 * rng.normal(size=2000)
    policy.learn(users, np.zeros(2000, int), rewards, per_arm=rows[shown, None], product=True)
    return policy, rows


def bilinear(user, item):
    return user[0] * item[0] + user[1] * item[1] - item[2]


def bump(user, item):
    return np.exp(-((item[0] - user[0]) ** 2) - item[1] ** 2)


@pytest.mark.parametrize(
    ("truth", "settings"),
    [
        (bilinear, {}),
        (bilinear, {"width": 67}),
        (bilinear, {"name": "glm", "features": np.random.default_rng(1).lognormal}),
        (bump, {}),
        (bump, {"width": 19}),
        (bump, {"name": "forest"}),
        (bump, {"name": "kernel"}),
    ],
)
def test_among_thousands_it_finds_nearly_the_best_forecast(truth, settings):
    policy, rows = shop(truth, **settings)
    ranks = []
    for user in np.random.default_rng(2).normal(size=(20, 2)):
        means, _ = policy.predict(user, per_arm=rows, product=True)
        ranks.append((means > means[policy.choose(user, per_arm=rows, product=True)]).sum())
    assert np.median(ranks) <= 4  # the best of 144 drawn at random has a median rank of 14


def test_among_thousands_probabilities_are_those_of_its_choices():
    policy, rows = shop(bump, items=1500)
    offer = {"per_arm": rows, "product": True, "eligible": np.arange(1500) % 4 > 0}
    user = np.array([0.3, -1])
    _, chances = policy.choose(user, **offer, return_probabilities=True)
    restored = pickle.loads(pickle.dumps(policy))
    choices = [policy.choose(user, **offer) for _ in range(1000)]
    assert choices[:50] == [restored.choose(user, **offer) for _ in range(50)]
    assert chances[::4].max() == 0
    shares = np.bincount(choices, minlength=1500) / 1000
    assert shares == pytest.approx(chances, abs=0.05)  # three standard errors at most


def test_a_page_may_be_longer_than_the_shortlist():
    policy, rows = shop(bilinear)
    user = np.array([1, -0.5])
    page = policy.choose(user, per_arm=rows, product=True, k=600)
    best = np.argsort(-bilinear(user, rows.T))[:600]
    assert len(set(page)) == 600
    assert len(set(page) & set(best)) > 550


def test_among_thousands_an_item_that_paid_is_found_by_its_id():
    rng = np.random.default_rng(0)
    items = pd.DataFrame({"sku": range(2000), "price": rng.normal(size=2000)})
    items["kind"] = rng.choice(["tea", "coffee", "cocoa"], 2000)
    users = pd.DataFrame({"age": rng.normal(size=3000)})
    shown = np.where(np.arange(3000) % 20, rng.integers(2000, size=3000), 1234)
    policy = pullarm.Policy("glm", like=users, items=items, seed=0)
    policy.learn(users, shown, rng.normal(shown == 1234, 0.2))
    assert list(policy.choose(users[:10])) == ["1234"] * 10


def test_with_rows_draws_widen_when_rewards_come_in_batches():
    rng = np.random.default_rng(0)
    rows, shown = np.eye(20), rng.integers(20, size=2000)
    clicks = rng.random(2000) < 0.05

    def collision_chance(last):
        policy = pullarm.Policy("glm", seed=0)
        for part in np.split(np.arange(2000), [2000 - last]):
            policy.learn(None, 0 * part, clicks[part], per_arm=rows[shown[part], None])
        return (policy.choose(per_arm=rows, return_probabilities=True)[1] ** 2).sum()

    assert collision_chance(last=1000) < 0.7 * collision_chance(last=1)
