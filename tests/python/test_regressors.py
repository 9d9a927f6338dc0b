"""scikit-learn's regressors as policies, and own classes that only forecast."""

import pickle

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor, ExtraTreeRegressor

from pullarm import Policy, run

X = np.random.default_rng(0).uniform(-1, 1, (400, 2))
INSIDE = (np.abs(X[:, 0]) < 0.5).astype(int)


def test_a_regressor_learns_what_a_linear_policy_cannot():
    tree = DecisionTreeRegressor(max_depth=3)
    policies = [tree, (KNeighborsRegressor(), {"exploration": "squarecb"}), "lin_ucb"]
    regret = run((X, INSIDE), policies, seeds=1).regret
    assert regret["DecisionTreeRegressor"] < 60 > regret["KNeighborsRegressor"]
    assert regret["lin_ucb"] > 150
    assert not hasattr(tree, "tree_")


def test_a_seed_fixes_a_random_regressors_run():
    first, second = (run((X, INSIDE), ExtraTreeRegressor(), 60, 2).runs for _ in range(2))
    assert [each["regret"] for each in first] == [each["regret"] for each in second]


@pytest.mark.parametrize("per_arm", [False, True])
def test_predictions_are_the_regressors_on_the_newest_rows(per_arm):
    rewards, weights = X @ [1, -2], 1 + INSIDE
    policy = Policy(Ridge(alpha=3), n_arms=2, max_rows=100)
    if per_arm:
        policy.learn(
            None, np.zeros(400, int), rewards, per_arm=X[:, None], weight=weights, time=range(400)
        )
    else:
        policy.learn(X, np.ones(400, int), rewards, weight=weights, time=range(400))
    policy = pickle.loads(pickle.dumps(policy))
    means = policy.predict(per_arm=X[:5])[0] if per_arm else policy.predict(X[:5])[0][:, 1]
    expected = Ridge(alpha=3).fit(X[-100:], rewards[-100:], weights[-100:]).predict(X[:5])
    np.testing.assert_allclose(means, expected, atol=1e-4)


class Known:
    score_kind = "forecasts"

    def score(self, x):
        return [0.2, 0.7, 0.6]

    def learn(self, x, arm, reward):
        pass


def test_forecasts_are_explored_by_the_named_rule():
    def chances(**options):
        policy = Policy(Known, n_arms=3, **options)
        policy.learn(np.ones((99, 1)), np.arange(99) % 3, np.arange(99) % 2)
        return policy.probabilities([1])

    rivals = 1 / (3 + 2 * np.sqrt(100) * np.array([0.5, 0.1]))
    np.testing.assert_allclose(chances(exploration="squarecb", gamma_scale=2)[[0, 2]], rivals)
    np.testing.assert_allclose(chances(exploration="none", epsilon=0.3), [0.1, 0.8, 0.1])
    timid, bold = chances(), chances(exploration_rate=100)
    assert timid[2] + 0.05 < bold[2] < bold[1] < timid[1]
    assert bold[0] < bold[2]


@pytest.mark.parametrize(
    ("rule", "option", "needed"),
    [
        ("thompson", "gamma_scale", "squarecb"),
        ("none", "gamma_exponent", "squarecb"),
        ("squarecb", "exploration_rate", "thompson"),
        ("none", "exploration_rate", "thompson"),
    ],
)
def test_an_option_of_another_rule_is_refused(rule, option, needed):
    with pytest.raises(ValueError, match=f"{option} has no effect without .*{needed}"):
        Policy(Known, n_arms=3, exploration=rule, **{option: 2})
    with pytest.raises(ValueError, match=f"{option} has no effect"):
        run("wheel", [(Ridge(), {"exploration": rule, option: 2})], 30, 1)
    options = Policy(Known, n_arms=3, exploration=needed, **{option: 2}).options
    assert Policy(Known, **options).options == options


def test_a_class_may_have_an_option_of_the_same_name():
    class Rated(Known):
        def __init__(self, exploration_rate=0.5):
            pass

    assert Policy(Rated, n_arms=3, exploration="none").choose([1]) == 1


def test_what_is_no_working_regressor_is_refused():
    with pytest.raises(TypeError, match="is a classifier"):
        run("wheel", LogisticRegression())
    with pytest.raises(TypeError, match=r"as in Ridge\(\)"):
        run("wheel", Ridge)
    with pytest.raises(ValueError, match="alpha"):
        run("wheel", Ridge(alpha=-1), 30, 1)
    with pytest.raises(RuntimeError, match="must be finite"):
        Policy(type("Lost", (Known,), {"score": lambda *_: [np.nan] * 3}), n_arms=3).choose([1])
