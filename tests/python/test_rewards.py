"""The rewards and the histories that services really have."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import pullarm
from pullarm import Policy


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def share(dataset, policy="auto", rounds=10000, seeds=3, **options):
    """Regret as a share of random's."""
    runs = pullarm.run(dataset, [policy], rounds, seeds, jobs=1, set=options).runs
    return sum(run["regret"] for run in runs) / sum(run["random_regret"] for run in runs)


def play(policy, pay, rounds, rng, width=3):
    """Plays in batches of 10, and gives the mean reward. `pay(x)` is every arm's."""
    total = 0
    for _ in range(rounds // 10):
        x = rng.normal(size=(10, width))
        arms = policy.choose(x)
        rewards = pay(x)[range(10), arms]
        policy.learn(x, arms, rewards)
        total += rewards.sum()
    return total / rounds


def largest(x):
    return np.eye(x.shape[1])[x.argmax(1)]


def click_log(rows, seed=0, arms=4):
    rng = np.random.default_rng(seed)
    x, played = rng.normal(size=(rows, 2)), rng.integers(arms, size=rows)
    means = sigmoid(-2.5 + np.linspace(-0.3, 0.3, arms) + np.outer(x[:, 0], np.cos(range(arms))))
    return x, played, (rng.random(rows) < means[range(rows), played]) * 1.0, means


@pytest.mark.parametrize("policy", ["auto", "glm"])
@pytest.mark.parametrize(
    ("dataset", "options", "most"),
    [
        ("clicks", {"rate": 0.1}, 0.35),
        ("clicks", {"rate": 0.1, "num_arms": 100, "n_features": 3, "arm_effect": 0.6}, 0.4),
        ("clicks", {"rate": 0.1, "feedback_delay": 500}, 0.4),
        ("clicks", {"rate": 0.3, "n_features": 60, "relevant": 2, "context_effect": 1}, 0.2),
        ("amounts", {"noise_std": 0.1, "outlier": 1e6, "outlier_round": 40}, 0.06),
        ("revenue", {"seeds": 16}, 0.4),  # one large sale sways a run
        ("drift", {"period": 2500}, 0.2),
        ("drift", {"period": 2500, "change": "abrupt"}, 0.27),
        ("catalogue", {}, 0.27),
    ],
)
def test_regret_in_each_regime(policy, dataset, options, most):
    assert share(dataset, policy, **options) < most


def test_regret_is_in_expected_rewards_and_reward_as_drawn():
    (run,) = pullarm.run("clicks", "random", 5000, 1, set={"rate": 0.05}).runs
    assert run["regret"] == pytest.approx(run["random_regret"], rel=0.05)
    assert run["regret"] < 0.1 * 5000  # against the luckiest of ten arms it would be 0.4 a round
    assert run["reward"] == round(run["reward"])
    assert run["reward"] == pytest.approx(0.058 * 5000, rel=0.3)


def test_drift_is_played_in_order_even_from_a_fixed_seed():
    assert share("drift", period=2500, **{"dataset.seed": 1}) < 0.3


def test_learning_goes_on_long_after_the_memory_is_full():
    x, arms, rewards, means = click_log(60000)
    policy, errors = Policy("auto", n_arms=4, memory=256, seed=0), []
    for rows in np.split(np.arange(60000), [3000]):
        policy.learn(x[rows], arms[rows], rewards[rows])
        errors.append(np.abs(policy.predict(x[:500])[0] - means[:500]).mean())
    assert errors[1] < min(errors[0] / 2, 0.006)


def test_a_few_columns_are_found_among_very_many():
    rng = np.random.default_rng(0)
    columns = np.c_[rng.integers(20, size=9000), 20 + rng.integers(99980, size=(9000, 10))]
    x = scipy.sparse.csr_array(
        (np.ones(99000), columns.ravel(), 11 * np.arange(9001)), (9000, 10**5)
    )
    arms, best = rng.integers(4, size=8000), columns[:, 0] % 4
    policy = Policy("glm", n_arms=4, seed=0)
    policy.learn(x[:8000], arms, rng.random(8000) < np.where(arms == best[:8000], 0.3, 0.05))
    assert np.mean(policy.choose(x[8000:]) == best[8000:]) > 0.9


def test_revenue_counts_the_amount_as_well_as_the_chance():
    rng = np.random.default_rng(0)

    def pay(_):  # the arm that sells least earns most
        amounts = rng.lognormal(np.log([10, 10, 60]), 1, (10, 3))
        return (rng.random((10, 3)) < [0.2, 0.15, 0.1]) * amounts

    policy = Policy("auto", n_arms=3, seed=0)
    play(policy, pay, 8000, rng)
    assert np.mean(policy.choose(rng.normal(size=(500, 3))) == 2) > 0.9


@pytest.mark.parametrize("name", ["auto", "forest", "kernel"])
def test_a_change_that_no_line_can_see_is_followed(name):
    rng = np.random.default_rng(0)
    policy = Policy(name, n_arms=2, seed=0)
    play(policy, lambda x: np.eye(2)[(x.prod(1) > 0) * 1], 3000, rng, 2)
    play(policy, lambda x: np.eye(2)[(x.prod(1) < 0) * 1], 1000, rng, 2)
    assert play(policy, lambda x: np.eye(2)[(x.prod(1) < 0) * 1], 500, rng, 2) > 0.85


@pytest.mark.parametrize("name", ["auto", "glm", "forest", "lin_ucb", "lin_ts", "squarecb"])
@pytest.mark.parametrize(("feature", "reward"), [(1, 1e4), (1, -1e9), (99999, 0), (1e9, 1)])
@pytest.mark.parametrize("after", [0, 500])
def test_one_wild_row_has_a_bounded_pull(name, feature, reward, after):
    def accuracy(wild):
        rng = np.random.default_rng(0)
        policy = Policy(name, n_arms=3, scale="none" if name == "squarecb" else "standard", seed=0)
        play(policy, largest, after + 10, rng)
        if wild:
            policy.learn([feature, 0, 0], 1, reward)
        play(policy, largest, 2000, rng)
        return play(policy, largest, 1500, rng)

    assert accuracy(wild=True) > accuracy(wild=False) - 0.04


@pytest.mark.parametrize("name", ["lin_ucb", "lin_ts"])
def test_scaled_linear_policies_learn_the_unit_of_the_rewards(name):
    x = np.random.default_rng(0).normal(size=(1500, 3))
    rewards = x + np.random.default_rng(1).normal(size=x.shape) / 4

    def regret(unit, origin):
        problem = x, origin + unit * rewards
        return pullarm.run(problem, (name, {"scale": "standard"}), seeds=3).regret[name] / unit

    np.testing.assert_allclose(regret(1e-3, 0), regret(1e3, -1e6), rtol=0.05)
    assert share("clicks", name, 30000, rate=0.02) < 0.6


@pytest.mark.parametrize("name", ["auto", "lin_ucb", "lin_ts", "squarecb"])
def test_flat_rewards_are_searched_for_a_prize(name):
    runs = pullarm.run("wheel", [name], 3000, 20, set={"scale": "standard"}).runs
    assert max(run["regret"] for run in runs) < 14000  # never finding it costs 28,000


def test_bad_luck_at_the_start_shuts_no_arm_out():
    assert share("bernoulli_arms", seeds=40) < 0.025


@pytest.mark.parametrize("name", ["auto", "glm", "forest"])
def test_a_new_arm_gets_some_of_a_batch_and_not_all(name):
    rng = np.random.default_rng(0)
    x, arms = rng.normal(size=(12000, 3)), rng.integers(6, size=12000)
    policy = Policy(name, n_arms=6, seed=0)
    policy.learn(x, arms, rng.random(12000) < 0.03 + 0.006 * arms)
    policy.add_arms()
    assert 0.01 < policy.probabilities(x[:300])[:, 6].mean() < 0.5


@pytest.mark.parametrize("luck", [0, 1])
def test_an_arm_of_two_rows_is_not_trusted(luck):
    rng = np.random.default_rng(0)
    x, arms = rng.normal(size=(6000, 2)), rng.integers(2, size=6000)
    rewards = rng.random(6000) < np.where((x.prod(1) > 0) == arms, 0.7, 0.2)
    arms[:2], rewards[:2] = 2, luck
    policy = Policy("auto", n_arms=3, seed=0)
    policy.learn(x, arms, rewards)
    assert policy.inspect("blend")[0] < 0.5  # so it is the local models that are held back
    assert policy.probabilities(x[:300])[:, 2].mean() < 0.5


@pytest.mark.parametrize("name", ["auto", "glm", "forest", "kernel"])
@pytest.mark.parametrize("at_once", [True, False])
def test_a_weight_counts_as_that_many_rows(name, at_once):
    rates = np.array([[0.05, 0.2], [0.3, 0.1], [0.02, 0.12]])
    cells = [(g, arm, click) for click in (0, 1) for g in range(3) for arm in range(2)]
    groups, arms, clicks = np.transpose(cells)
    counts = 1000 * np.where(clicks, rates[groups, arms], 1 - rates[groups, arms])
    policy = Policy(name, n_arms=2, seed=0)
    for rows in np.arange(12).reshape(1 if at_once else 12, -1):
        policy.learn(np.eye(3)[groups[rows]], arms[rows], clicks[rows], weight=counts[rows])
    np.testing.assert_allclose(policy.predict(np.eye(3))[0], rates, atol=0.03)


def test_counts_teach_what_no_line_can():
    cells = [
        (a, b, arm, click) for a in (0, 1) for b in (0, 1) for arm in (0, 1) for click in (0, 1)
    ]
    a, b, arms, clicks = np.transpose(cells)
    rates = np.where(a ^ b == arms, 0.2, 0.05)
    policy = Policy("auto", n_arms=2, seed=0)
    policy.learn(np.c_[a, b], arms, clicks, weight=800 * np.where(clicks, rates, 1 - rates))
    assert policy.probabilities(np.c_[a, b])[range(16), a ^ b].min() > 0.8


def test_the_weights_of_a_sample_restore_the_rates():
    x, arms, rewards, means = click_log(40000)
    kept = (rewards > 0) | (np.arange(40000) % 10 == 0)
    policy = Policy("auto", n_arms=4, seed=0)
    policy.learn(x[kept], arms[kept], rewards[kept], weight=np.where(rewards[kept], 1, 10))
    assert np.abs(policy.predict(x[:500])[0] - means[:500]).mean() < 0.012


@pytest.mark.parametrize("name", ["auto", "glm", "squarecb"])
@pytest.mark.parametrize("features", [True, False])
def test_a_batch_teaches_the_same_in_any_order(name, features):
    x, arms, rewards, _ = click_log(3000)
    forecasts = []
    for order in [np.arange(3000), np.argsort(rewards), np.argsort(-arms)]:
        policy = Policy(name, n_arms=4, seed=0)
        policy.learn(x[order] if features else None, arms[order], rewards[order])
        forecasts.append(policy.predict(x[:50] if features else None))
    np.testing.assert_array_equal(forecasts[1:], [forecasts[0]] * 2)
    assert np.mean(forecasts[0][0]) == pytest.approx(rewards.mean(), rel=0.5)


@pytest.mark.parametrize(
    "clock", [np.arange(6000), pd.date_range("2026-01-01", periods=6000, freq="min", tz="UTC")]
)
def test_with_times_the_later_rows_count_for_more(clock):
    rng = np.random.default_rng(0)
    arms = rng.integers(2, size=6000)
    rewards = rng.random(6000) < np.where(arms == (np.arange(6000) >= 4000), 0.5, 0.1)
    order = rng.permutation(6000)
    timed, untimed = Policy("auto", n_arms=2, seed=0), Policy("auto", n_arms=2, seed=0)
    timed.learn(None, arms[order], rewards[order], time=clock[order])
    untimed.learn(None, arms, rewards)
    np.testing.assert_allclose(timed.predict()[0], [0.1, 0.5], atol=0.08)
    np.testing.assert_allclose(untimed.predict()[0], [0.367, 0.233], atol=0.03)
    with pytest.raises(ValueError, match="must be finite"):
        timed.learn(None, [0, 1], [1, 1], time=pd.to_datetime(["2026-01-01", None]))


def test_a_sorted_log_is_judged_and_learned_as_a_mixed_one(tmp_path):
    rng = np.random.default_rng(0)
    x, action = rng.normal(size=(4000, 3)), rng.integers(3, size=4000)
    reward = rng.random(4000) < np.where(action == x.argmax(1), 0.6, 0.1)
    order = np.argsort(reward)
    log = {"context": x[order], "action": action[order], "reward": reward[order]}
    log["propensity"] = np.full(4000, 1 / 3)
    found = pullarm.evaluate(policies="auto", save=tmp_path / "auto", **log)
    assert found.estimate("auto", "dr")["value"] > 0.54
    assert found.estimate("auto", "replay")["value"] > 0.48
    saved = Policy.load(tmp_path / "auto", resume=True)
    assert np.mean(saved.choose(x) == x.argmax(1)) > 0.9
    assert pullarm.evaluate(policies=saved, **log).verdict("auto")["trained"]


@pytest.mark.parametrize("name", ["lin_ucb", "lin_ts", "approx_lin_ucb", "ucb1", "greedy"])
@pytest.mark.parametrize("k", [1, 2])
def test_arms_that_tie_share_a_batch_as_their_probabilities_say(name, k):
    policy, zeros = Policy(name, n_arms=5, k=k, seed=0), np.zeros((2000, 2))
    allowed = [True, True, False, True, True]
    arms, chances = policy.choose(zeros, eligible=allowed, return_probabilities=True)
    np.testing.assert_allclose(chances[0], np.multiply(allowed, k / 4))
    np.testing.assert_allclose(np.bincount(arms.ravel()) / 2000, chances[0], atol=0.04)


def test_a_named_selector_gives_ties_to_the_lowest_arm():
    policy = Policy("lin_ucb", n_arms=3, selector="argmax", seed=0)
    assert policy.choose(np.ones((20, 2))).tolist() == [0] * 20
    assert policy.probabilities([1, 1]).tolist() == [1, 0, 0]


@pytest.mark.parametrize("name", ["neural_ucb", "neural_ts"])
def test_neural_defaults_learn(name):
    x = np.random.default_rng(0).normal(size=(500, 4))
    (run,) = pullarm.run((x, x.argmax(1)), [name], seeds=1).runs
    assert run["regret"] < 0.4 * run["random_regret"]


@pytest.mark.parametrize("eligible", [[0, 1], [1, 0], np.array([[0, 1]]), [1], [0, 2]])
def test_whole_numbers_that_may_be_a_list_of_arms_are_refused(eligible):
    with pytest.raises(ValueError, match="may be a list of arms; give True or False"):
        Policy("auto", n_arms=2, seed=0).choose([1.0], eligible=eligible)


def test_features_that_come_in_a_frame_are_scaled():
    frame = pd.DataFrame({"income": [2e4, 9e4], "age": [30, 50]})
    for context, given, scale in [
        (frame, {}, "standard"),
        (frame.iloc[0], {}, "standard"),
        (frame, {"scale": "none"}, "none"),
        (frame.to_numpy(), {}, "none"),
    ]:
        policy = Policy("lin_ucb", n_arms=2, seed=0, **given)
        policy.choose(context)
        policy.choose(frame)
        assert policy.options["scale"] == scale
