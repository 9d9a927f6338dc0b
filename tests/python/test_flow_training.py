import itertools
import math

import numpy as np
import pytest
from flow_envs import Basket, Shop, example
from scipy import stats

from pullarm import flow
from pullarm.flow import Choice, ContinuousCube, Grid, Stack


def twins():
    rule = {"when": {"stage": 0, "in": ["[0 0]", "[2 2]"]}, "then": {"stage": 1, "options": [1]}}
    return Stack([Grid(), Choice(n_options=2), Grid()], constraints=[rule])


def coupled(first, option, second):
    """Option 1 wants the two Grids alike, and option 2 wants them apart."""
    distance = abs(first[0] - second[0]) + abs(first[1] - second[1])
    return 2.0**-distance if option == 1 else 0.1 + 0.3 * distance


@pytest.mark.parametrize(
    "options",
    [
        *({"loss": loss} for loss in ["tb", "db", "vargrad", "forward_looking", "fm"]),
        {"backward": "uniform", "random_action_prob": 0.1, "temperature": 1.5, "replay_size": 10},
    ],
    ids=str,
)
def test_each_loss_learns_a_reward_that_couples_twin_stages(options):
    def reward(states):
        return [coupled(state[0], state[1][0], state[2]) for state in states]

    spec = {"function": reward, "input": "state"}
    sampler = flow.train(twins(), spec, trajectories=40_000, hidden=[48, 48], **options)
    cells = list(itertools.product(range(3), repeat=2))
    rewards = {
        f"Stage 2; [{a[0]} {a[1]}]; {option}; [{b[0]} {b[1]}]": coupled(a, option, b)
        for a, option, b in itertools.product(cells, [1, 2], cells)
        if option == 1 or a not in [(0, 0), (2, 2)]
    }
    z = sum(rewards.values())
    learned = {row["object"]: row["learned"] for row in sampler.distribution}
    assert learned.keys() == rewards.keys()
    tv = sum(abs(learned[text] - reward / z) for text, reward in rewards.items()) / 2
    assert sampler.tv == pytest.approx(tv)
    assert tv < 0.02
    p, q = np.array([[learned[text], reward / z] for text, reward in rewards.items()]).T
    assert sampler.jsd == pytest.approx((stats.entropy(p, p + q) + stats.entropy(q, p + q)) / 2)
    assert sampler.true_log_z == pytest.approx(math.log(z))
    assert sampler.log_z == pytest.approx(math.log(z), abs=0.05)


@pytest.mark.parametrize("loss", ["tb", "db"])
def test_a_choice_and_a_cube_match_a_known_density(loss):
    """Option 1 has mass 1 and only x, as Beta(2, 4). Option 2 has mass 3, x and y."""
    rule = {"when": {"stage": 0, "is": 1}, "then": {"stage": 1, "ignored_dims": [False, True]}}
    env = Stack([Choice(n_options=2), ContinuousCube(n_comp=2)], constraints=[rule])

    def density(option, x, y):
        return np.where(option == 1, 20 * x * (1 - x) ** 3, 3 * (0.5 + x) * (1.5 - y))

    def columns(states):
        return np.array([state[0] + state[1] for state in states]).T

    reward = {"function": lambda states: density(*columns(states)), "input": "state"}
    sampler = flow.train(env, reward, trajectories=40_000, hidden=[32, 32], loss=loss)
    assert sampler.tv is None
    assert sampler.log_z == pytest.approx(math.log(4), abs=0.05)
    assert sampler.estimate["log_z"] == pytest.approx(math.log(4), abs=0.02)
    samples = sampler.sample(6000, seed=0)
    option, x, y = columns(samples.states)
    assert np.mean(option == 1) == pytest.approx(0.25, abs=0.025)
    assert stats.kstest(x[option == 1], stats.beta(2, 4).cdf).statistic < 0.05
    assert stats.kstest(x[option == 2], lambda x: (x + x * x) / 2).statistic < 0.04
    assert stats.kstest(y[option == 2], lambda y: (3 * y - y * y) / 2).statistic < 0.04
    assert not samples.exact
    np.testing.assert_allclose(samples.rewards, density(option, x, y))
    assert np.median(abs(samples.log_probs - np.log(samples.rewards / 4))) < 0.08


def test_python_stages_and_hooks_train_and_resume_in_a_new_environment(tmp_path):
    budget = [math.inf]

    def reward(proxies):
        budget[0] -= 1
        if budget[0] < 0:
            raise ZeroDivisionError("mine")
        return [1 + len(basket["items"]) for _, basket, _ in proxies]

    options = {"trajectories": 480, "hidden": [16], "replay_size": 4, "cache_size": 0}
    env = Shop()
    whole = flow.train(env, reward, **options)
    assert whole.object_count == 4 * 1 + 7 * 2 + 8 * 3
    assert (env.state, env.subenvs[1].limit) == (env.source, 3)
    budget[0] = 12
    with pytest.raises(ZeroDivisionError, match="mine"):
        flow.train(Shop(), reward, out=tmp_path, **options)
    budget[0] = math.inf
    assert 0 < flow.Sampler.load(tmp_path, Shop(), reward).trajectories < 480
    resumed = flow.train(Shop(), reward, out=tmp_path, **options)
    work = {"seconds": 0, "queries": 0}
    assert resumed.results | work == whole.results | work
    assert resumed.best[0]["object"].startswith("Stage 2; 3; {0; 1; 2}; Stage 1; [30]")
    with pytest.raises(ValueError, match="functions of your own"):
        flow.Sampler.load(tmp_path)


class Gated(Stack):
    """Has hooks, and does not say so."""

    def __init__(self, allowed):
        self.allowed = allowed
        super().__init__([Choice(["shut", "open"]), Choice(["x", "y", "z"])])

    def _apply_constraints_forward(self, action=None, state=None):
        if self._do_constraints_for_subenv(state, 0, action) and state[0] == [1]:
            self.subenvs[1].set_available_options(self.allowed)

    def _apply_constraints_backward(self, action=None, state=None):
        self.subenvs[1].set_available_options(None)


def test_resuming_notices_that_a_reward_or_a_hook_was_edited(tmp_path):
    def by_name(texts):
        return [5 if names == ["shut", "y"] else 1 for names in texts]

    reward = {"function": by_name, "input": "text"}
    first = flow.train(Gated(["x", "y"]), reward, out=tmp_path, trajectories=160, hidden=[4, 4])
    assert (first.object_count, first.true_log_z) == (5, pytest.approx(math.log(9)))
    options = {"out": tmp_path, "trajectories": 320, "hidden": 4}
    with pytest.raises(ValueError, match="shut; y': the reward was 5 and is now 1"):
        flow.train(Gated(["x", "y"]), reward | {"function": lambda t: [1] * len(t)}, **options)
    with pytest.raises(ValueError, match="shut; y': the rules no longer lead there"):
        flow.train(Gated(["x"]), reward, **options)
    first.save(tmp_path)
    assert flow.train(Gated(["x", "y"]), reward, **options).iterations == 20


def test_loading_notices_another_policy_input_but_not_rounding(tmp_path):
    def encoded_by(change):
        class Encoded(Basket):
            def states2policy(self, states):
                return change(np.array(super().states2policy(states), float))

        return Encoded()

    flow.train(encoded_by(lambda x: x), "uniform", out=tmp_path, trajectories=160, hidden=4)
    with pytest.raises(ValueError, match="the policy input is not the one"):
        flow.Sampler.load(tmp_path, encoded_by(np.fliplr), "uniform")
    rounded = encoded_by(lambda x: x * (1 + 1e-6))
    assert flow.Sampler.load(tmp_path, rounded, "uniform").iterations == 10


def test_a_function_takes_a_transform_and_is_suspected_if_it_never_varies(caplog):
    options = {"trajectories": 16, "hidden": 2, "transform": "exponential", "beta": 2}
    sampler = flow.train(Choice(), lambda proxies: [-1] * len(proxies), **options)
    assert sampler.true_log_z == pytest.approx(math.log(3) - 2)
    assert "all 3 objects have the same reward" in caplog.text


def test_python_and_the_command_train_the_same_sampler(cli, tmp_path):
    sampler = flow.train("hypergrid", n_dim=2, r0=0.2, hidden=[8], trajectories=500, out=tmp_path)
    settings = ["--set", "n_dim=2", "--set", "r0=0.2", "--set", "hidden=[8]", "--trajectories", 500]
    assert cli.json("flow", "train", "hypergrid", *settings)["curve"] == sampler.curve
    assert "total variation" in str(sampler)
    loaded = flow.Sampler.load(tmp_path)
    assert isinstance(loaded.env, Grid)
    assert loaded.sample(1500, seed=4).states == sampler.sample(1500, seed=4).states
    drawn = cli.json("flow", "sample", tmp_path, "--seed", 4)["objects"]
    assert [each["object"] for each in drawn] == sampler.sample(10, seed=4).objects


def test_a_function_may_be_one_term_and_read_one_stage():
    asked = []

    def second(proxies):
        asked.append(proxies.shape[1:])
        return 2 + proxies[:, :1]

    reward = {"type": "product", "terms": ["uniform", {"function": second, "stage": 2}]}
    sampler = flow.train(twins(), reward, trajectories=100, hidden=[4])
    assert set(asked) == {(2,)}
    assert sampler.true_log_z == pytest.approx(math.log(16 * 3 * (1 + 2 + 3)))


@pytest.mark.parametrize(
    ("reward", "message"),
    [
        (lambda y: 0.5 - (y == [1, 0]).all(1), r"at '\[2 1\]': the reward is -0.5"),
        (lambda y: np.where(y[:, 0] < 1, 1, np.nan), r"at '\[2 0\]': the reward is NaN"),
        (lambda y: y, r"starting with '\[0 0\]'.* shape \(9, 2\)"),
        (lambda y: 1.0, r"one number for each object; it has shape \(\)"),
        (lambda y: None, "must hold real numbers"),
    ],
)
def test_a_bad_reward_is_reported_with_its_object(reward, message):
    with pytest.raises(ValueError, match=message):
        flow.train(Grid(), reward, trajectories=100, hidden=[4])


def test_progress_can_stop_training():
    def stop(task, done, total):
        if task == "training" and done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        flow.train("hypergrid", trajectories=10**9, progress=stop)


def test_the_python_reward_example_learns():
    names = example("flow_python_reward")
    assert flow.train(names["env"], names["reward"], trajectories=30_000, hidden=64).tv < 0.1


def test_the_torch_policy_example_learns_log_z():
    pytest.importorskip("torch")
    names = example("flow_torch_policy")
    assert names["train"]() == pytest.approx(names["TRUE_LOG_Z"], abs=0.05)


def test_a_sampler_saved_as_a_folder_loads_with_its_own_reward_and_resumes(tmp_path):
    def reward(proxies):
        return 2 + proxies[:, 0]

    folder = f"{tmp_path}/new/model/"
    flow.train(Grid(), reward, trajectories=32, hidden=2).save(folder)
    assert flow.Sampler.load(folder, Grid(), reward).trajectories == 32
    with pytest.raises(ValueError, match="the reward was 3 and is now 6"):
        flow.Sampler.load(folder, Grid(), lambda proxies: 2 * reward(proxies))
    assert flow.train(Grid(), reward, trajectories=16, hidden=2, out=folder).trajectories == 32


def test_a_class_in_place_of_an_environment_is_to_be_called():
    for call in [
        lambda: flow.train(Shop, "uniform"),
        lambda: flow.check(Shop),
        lambda: flow.Sampler.load("out", Shop, "uniform"),
        lambda: Stack([Shop]),
    ]:
        with pytest.raises(TypeError, match=r"Shop is a class; call it, as in Shop\(\)"):
            call()


def test_given_objects_have_the_chances_of_the_distribution_listed_or_not():
    listed, unlisted = (
        flow.train(Shop(), "uniform", trajectories=2000, hidden=16, max_states=most)
        for most in [None, 0]
    )
    states = [listed.env.readable2state(row["object"]) for row in listed.distribution]
    exact = np.log([row["learned"] for row in listed.distribution])
    np.testing.assert_allclose(listed.log_probs(states), exact)
    np.testing.assert_allclose(unlisted.log_probs(states, seed=0), exact, atol=0.2)
    small = next(state for state in states if state[0] == [1])
    forbidden = [
        small | {1: {"items": {0, 1}}},
        small | {2: small[2] | {0: [20]}},
        small | {2: small[2] | {1: [2]}},
        small | {2: small[2] | {1: [0]}},
    ]
    for sampler in [listed, unlisted]:
        assert sampler.log_probs(forbidden).tolist() == [-math.inf] * 4
        assert sampler.log_probs([]).shape == (0,)
        with pytest.raises(ValueError, match=r"object 1: .* must be the last"):
            sampler.log_probs([small, sampler.env.source])


def test_given_points_have_a_density_only_in_their_branchs_free_dimensions():
    class Line(Stack):
        broken = False

        def _apply_constraints_forward(self, action=None, state=None):
            if self.broken:
                raise ValueError("mine")
            self.subenvs[1].ignored_dims = [False, state[0] == [1]]

    env = Line([Choice(n_options=2), ContinuousCube()])
    sampler = flow.train(env, "uniform", trajectories=160, hidden=4)
    samples = sampler.sample(100, seed=3)
    assert sampler.log_probs(samples.states, seed=3).tolist() == samples.log_probs.tolist()
    points = [{"_active": 1, 0: [k], 1: [0.5, y]} for k, y in [(1, 0), (1, 0.3), (2, 0.3)]]
    assert np.isfinite(sampler.log_probs(points)).tolist() == [True, False, True]
    env.broken = True
    with pytest.raises(ValueError, match="mine"):
        sampler.log_probs(points)
