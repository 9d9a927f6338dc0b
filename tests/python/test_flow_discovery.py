"""Rewards that are dear, noisy or edited, and the ways of drawing from a sampler."""

import itertools
from collections import Counter

import numpy as np
import pytest
from flow_envs import Shop, example

from pullarm import flow
from pullarm.flow import Choice, Grid, Stack

HIDDEN = np.array([3, 1, 4, 1, 2, 4, 2, 3])


def strings(length=8):
    return Stack([Choice(list("ACGT")) for _ in range(length)])


class Matches:
    """Doubles with each letter that a hidden string has too, and keeps what it is asked."""

    def __init__(self):
        self.asked = []

    def __call__(self, proxies):
        letters = np.array(proxies)[:, :, 0]
        self.asked += map(tuple, letters)
        return 2.0 ** (letters == HIDDEN[: letters.shape[1]]).sum(axis=1)


@pytest.mark.parametrize("budget", [1, 30, 500])
@pytest.mark.parametrize("options", [{}, {"cache_size": 0}, {"max_states": 10**6}], ids=str)
def test_a_budget_holds_over_training_figures_samples_and_reruns(budget, options, tmp_path):
    reward = Matches()
    options = options | {"max_queries": budget, "trajectories": 2000, "hidden": 16, "out": tmp_path}
    for _ in range(3):
        sampler = flow.train(strings(), reward, **options)
        drawn = sampler.sample(200, seed=0)
        assert 0.9 * budget <= sampler.queries == len(reward.asked) <= budget
    assert sampler.tv is None
    assert sampler.estimate["log_z_low"] <= 8 * np.log(5)
    known = [tuple(state[i][0] for i in range(8)) in reward.asked for state in drawn.states]
    assert np.isfinite(drawn.rewards).tolist() == known


def test_a_budget_finds_more_than_random_draws_and_may_be_raised(tmp_path):
    reward = Matches()
    options = {"trajectories": 20_000, "hidden": 32, "out": tmp_path}
    sampler = flow.train(strings(), reward, max_queries=400, **options)
    at_random = Matches()(np.random.default_rng(0).integers(1, 5, (400, 8, 1)))
    assert (
        np.mean([each["reward"] for each in sampler.best]) > 1.5 * np.sort(at_random)[-10:].mean()
    )
    more = flow.train(strings(), reward, max_queries=800, **options | {"trajectories": 30_000})
    assert 700 < more.queries == len(reward.asked) <= 800


def test_a_budget_that_covers_every_object_gives_exact_figures():
    reward = Matches()
    sampler = flow.train(strings(3), reward, max_queries=80, trajectories=5000, hidden=16)
    assert sampler.tv < 0.02
    assert len(set(reward.asked)) == 64


@pytest.mark.parametrize("env", [strings, Shop])
def test_a_finished_run_started_again_pays_only_for_a_check(env, tmp_path):
    asked = []

    def length(texts):
        asked.extend(texts)
        return [len(str(text)) + str(text).count("A") for text in texts]

    reward = {"function": length, "input": "text"}
    options = {"trajectories": 256, "hidden": 8, "max_states": 0, "out": tmp_path}
    first = flow.train(env(), reward, **options)
    paid = len(asked)
    again = flow.train(env(), reward, **options)
    assert (
        first.queries == paid < again.queries == len(asked) <= paid + (32 if paid > 128 else paid)
    )
    assert again.estimate == pytest.approx(first.estimate)
    assert doubts_saved_rewards(again) == (paid > 128)


def test_an_edit_to_a_poor_branch_or_to_a_remote_log_reward_is_noticed(tmp_path):
    env = Stack([Choice(list("abcde")), Grid(length=6)])

    def train(poor):
        def log_reward(batch):
            return [poor if name == "d" else -1500 for name, _ in batch]

        reward = {"function": log_reward, "input": "text", "transform": "exponential"}
        return flow.train(env, reward, trajectories=320, hidden=8, out=tmp_path)

    train(-1503)
    with pytest.raises(ValueError, match=r"; d; .*log-reward was -1503 and is now -1503.5"):
        train(-1503.5)
    assert train(-1503).trajectories == 320


def peak(height):
    def heights(states):
        return [height if list(state) == [5, 9] else 1 for state in states]

    return {"function": heights, "input": "state"}


def doubts_saved_rewards(sampler):
    return any("not all were asked again" in note for note in sampler.notes)


@pytest.mark.parametrize(("length", "doubted"), [(10, False), (16, True)])
def test_saved_rewards_that_go_unasked_are_noted(length, doubted, tmp_path):
    env, options = Grid(length=length), {"hidden": 8, "out": tmp_path}
    assert not doubts_saved_rewards(flow.train(env, peak(1), trajectories=64, **options))
    assert doubts_saved_rewards(flow.train(env, peak(1), trajectories=128, **options)) == doubted
    assert doubts_saved_rewards(flow.Sampler.load(tmp_path, env, peak(1))) == doubted


def test_a_budget_that_comes_later_counts_the_checks_and_owns_to_making_few(tmp_path):
    reward = Matches()
    options = {"hidden": 8, "estimate_trajectories": 200, "out": tmp_path}
    for trajectories in (160, 320):
        flow.train(strings(), reward, trajectories=trajectories, **options)
    budget = len(reward.asked) + 100
    sampler = flow.train(strings(), reward, trajectories=1000, max_queries=budget, **options)
    assert budget - 100 < sampler.queries == len(reward.asked) <= budget
    assert doubts_saved_rewards(sampler)


def test_a_noisy_reward_is_refused_until_the_cache_is_off():
    rng = np.random.default_rng(0)

    def noisy(batch):
        return np.exp(rng.normal(size=len(batch)))

    options = {"trajectories": 20_000, "hidden": 8}
    with pytest.raises(ValueError, match="meant to be noisy, set cache_size to 0"):
        flow.train(Choice(), noisy, **options)
    sampler = flow.train(Choice(), noisy, cache_size=0, **options)
    assert (sampler.tv, sampler.true_log_z, sampler.coverage) == (None, None, None)
    assert "the reward is noisy" in sampler.notes[0]
    assert sampler.estimate is None
    assert sampler.log_z == pytest.approx(np.log(3) + 0.5, abs=0.1)  # that of the mean reward
    assert max(Counter(sampler.sample(3000, seed=0).objects).values()) < 1150
    flow.train(Choice(), lambda batch: 1 + 1e-3 * noisy(batch), trajectories=500)


@pytest.fixture(scope="module", params=[None, 0], ids=["listed", "unlisted"])
def trained(request):
    reward = Matches()
    options = {"trajectories": 6000, "hidden": 16, "max_states": request.param}
    return flow.train(strings(4), reward, **options), reward


def test_sampling_can_leave_the_reward_alone():
    reward = Matches()
    sampler = flow.train(strings(), reward, trajectories=16, hidden=4, estimate_trajectories=0)
    paid = len(reward.asked)
    drawn = sampler.sample(100, seed=0, rewards=False)
    assert (drawn.rewards, len(reward.asked)) == (None, paid)
    assert sampler.sample(100, seed=0).objects == drawn.objects
    assert len(reward.asked) > paid


@pytest.mark.parametrize("how", [{"given": ["T", [1]]}, {"given": {0: "C"}, "temperature": 0.5}])
def test_given_stages_and_a_temperature_have_the_chances_that_are_reported(trained, how):
    sampler, _ = trained
    drawn = sampler.sample(20_000, seed=0, **how)
    start = "Stage 3; C; " if "temperature" in how else "Stage 3; T; A; "
    assert all(text.startswith(start) for text in drawn.objects)
    chances = dict(zip(drawn.objects, np.exp(drawn.log_probs), strict=True))
    assert sum(chances.values()) == pytest.approx(1, abs=0.005)
    for text, count in Counter(drawn.objects).items():
        assert abs(count / 20_000 - chances[text]) < 5 * np.sqrt(chances[text] / 20_000)
    best = (4 / 7) ** 3 if "temperature" in how else (2 / 5) ** 2
    assert max(chances.values()) == pytest.approx(best, rel=0.15)


def test_the_best_that_differ_enough_are_those_of_a_greedy_choice(trained):
    sampler, _ = trained
    every = sampler.sample(300, seed=1)
    expected = []
    for index in np.argsort(-every.rewards, kind="stable"):
        letters = every.objects[index].split("; ")
        if all(sum(map(str.__ne__, letters, kept.split("; "))) >= 3 for kept in expected):
            expected.append(every.objects[index])
    best = sampler.sample(300, seed=1, best=5, min_distance=3)
    assert best.objects == expected[:5]
    assert best.log_probs == pytest.approx(sampler.log_probs(best.objects))
    assert len(set(sampler.sample(300, seed=1, best=1000).objects)) == len(set(every.objects))


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ({"given": ["X"]}, "given: stage 0 .*'X'"),
        ({"given": list("ACGT")}, "a stage left to draw"),
        ({"given": {1: "A"}}, "must be the first"),
        ({"given": "<source>"}, "given: "),
        ({"temperature": 0}, "temperature is 0"),
        ({"temperature": 1e9}, "temperature is 1e"),
        ({"best": 3, "rewards": False}, "best needs the rewards"),
        ({"best": 3, "min_distance": -1}, "min_distance is -1"),
        ({"min_distance": 2}, "say how many"),
    ],
    ids=str,
)
def test_bad_ways_of_drawing_are_refused(trained, how, message):
    with pytest.raises(ValueError, match=message):
        trained[0].sample(5, **how)


def test_a_sampler_starts_from_anothers_weights(tmp_path):
    def shifted(proxies):
        return 100 * Matches()(proxies) * (1 + 0.2 * (np.array(proxies)[:, 0, 0] == 1))

    first = flow.train(strings(5), Matches(), trajectories=8000, hidden=24, out=tmp_path / "first")
    cold = flow.train(strings(5), shifted, trajectories=160, hidden=24)
    for init in [first, tmp_path / "first"]:
        warm = flow.train(strings(5), shifted, init=init, trajectories=160, out=tmp_path / "warm")
        assert warm.tv < cold.tv / 2
        assert warm.log_z == pytest.approx(warm.true_log_z, abs=0.2)
    with pytest.raises(ValueError, match="init was trained with another `hidden`"):
        flow.train(strings(5), shifted, init=first, hidden=8)
    with pytest.raises(ValueError, match=r"init: .*trained with env\.subenvs"):
        flow.train(strings(4), shifted, init=first)


def test_the_surrogate_example_beats_random_search(data):
    names = example("flow_surrogate")
    scores = names["read_scores"](data / "flow" / "SIX6_REF_R1_8mers.txt.gz")
    assert len(scores) == len(list(itertools.product("ACGT", repeat=8)))
    found = names["search"](scores, budget=600, rounds=4, trajectories=3000)
    at_random = names["random_search"](scores, budget=600)
    assert len(found) == len(at_random) == 600
    assert names["strong"](found) > 3 * names["strong"](at_random)


def test_a_call_that_fails_is_paid_for_and_a_raised_budget_needs_trajectories(tmp_path):
    class Flaky(Matches):
        def __call__(self, proxies):
            rewards = super().__call__(proxies)
            if len(self.asked) - len(proxies) < 40 <= len(self.asked):
                raise TimeoutError
            return rewards

    reward = Flaky()
    options = {"max_queries": 200, "trajectories": 2000, "hidden": 8, "out": tmp_path}
    with pytest.raises(TimeoutError):
        flow.train(strings(), reward, **options)
    assert flow.train(strings(), reward, **options).queries == len(reward.asked) <= 200
    with pytest.raises(ValueError, match="a larger max_queries needs more trajectories too"):
        flow.train(strings(), reward, **options | {"max_queries": 400})


def test_the_least_float_may_stand_for_an_impossible_object(tmp_path):
    def log_reward(proxies):
        return np.where(proxies[:, 0] > 0, -1e308, proxies[:, 1].astype(float))

    env = Grid(length=6)
    sampler = flow.train(env, log_reward, transform="exponential", trajectories=8000, out=tmp_path)
    assert sampler.tv < 0.02
    loaded = flow.Sampler.load(tmp_path, env, log_reward, transform="exponential")
    assert (loaded.tv, loaded.notes) == (sampler.tv, [])
