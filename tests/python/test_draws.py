"""Copies of a policy must not draw alike, unless they are asked to."""

import copy
import multiprocessing
import pickle
import random
import threading

import numpy as np
import pytest

import pullarm
from pullarm import Policy

X = np.ones(2)


def draws(policy, count=60):
    return [int(policy.choose(X)) for _ in range(count)]


def in_forks(work, count=4):
    """What `work` returns in each of several children. One that hangs raises."""
    context, found = multiprocessing.get_context("fork"), []
    for _ in range(count):
        ours, theirs = context.Pipe()
        child = context.Process(target=lambda end=theirs: end.send(work()), daemon=True)
        child.start()
        answered = ours.poll(30)
        child.kill()
        child.join()
        assert answered
        found.append(ours.recv())
    return found


class OwnGenerators:
    def __init__(self, n_arms, seed, kind="generator"):
        kinds = {
            "generator": np.random.default_rng,
            "state": np.random.RandomState,
            "python": random.Random,
        }
        self.arms, self.rng = n_arms, kinds[kind](seed)

    def score(self, x):
        return [self.rng.random() for _ in range(self.arms)]

    def learn(self, x, arm, reward):
        pass


MAKERS = {
    "epsilon": lambda **options: Policy("lin_ucb", n_arms=5, epsilon=0.9, **options),
    "thompson": lambda **options: Policy("lin_ts", n_arms=5, **options),
    "auto": lambda **options: Policy("auto", n_arms=5, **options),
    **{
        kind: lambda kind=kind, **options: Policy(OwnGenerators, n_arms=5, kind=kind, **options)
        for kind in ["generator", "state", "python"]
    },
}


@pytest.fixture(params=MAKERS)
def make(request):
    return MAKERS[request.param]


def test_only_a_seed_repeats_the_draws(make):
    assert draws(make()) != draws(make())
    assert draws(make(seed=0)) == draws(make(seed=0))


def test_every_copy_draws_afresh(make, tmp_path):
    policy = make(seed=3)
    draws(policy)
    policy.save(path := tmp_path / "saved.policy")
    blob = pickle.dumps(policy)
    runs = [draws(Policy.load(path)), draws(Policy.load(path)), draws(copy.deepcopy(policy))]
    runs += [draws(pickle.loads(blob)), draws(pickle.loads(blob))]
    runs += [*in_forks(lambda: draws(policy)), draws(policy)]
    assert len(set(map(tuple, runs))) == len(runs)


@pytest.mark.parametrize("seed", [3, None])
def test_resuming_continues_exactly_through_any_number_of_loads(make, tmp_path, seed):
    policy, path = make(seed=seed), tmp_path / "saved.policy"
    for _ in range(3):
        draws(policy)
        policy.save(path)
        unpickled = pickle.loads(pickle.dumps(policy))
        unpickled.resume()
        assert draws(Policy.load(path, resume=True)) == draws(unpickled) == draws(policy)
        policy = Policy.load(path)


def test_a_fork_leaves_the_parents_draws_alone():
    policy = MAKERS["epsilon"](seed=1)
    in_forks(lambda: draws(policy), 1)
    assert draws(policy) == draws(MAKERS["epsilon"](seed=1))


def test_a_policy_loaded_for_each_request_follows_its_probabilities(tmp_path):
    policy = Policy("lin_ucb", n_arms=3, epsilon=0.3, seed=4)
    policy.learn(X, 0, 5.0)
    policy.save(path := tmp_path / "saved.policy")
    shares = np.bincount([Policy.load(path).choose(X) for _ in range(1500)]) / 1500
    assert shares == pytest.approx([0.8, 0.1, 0.1], abs=0.05)  # five deviations


def test_a_fork_waits_for_threads_that_learn():
    """Each batch is whole in the child. One policy's callback uses the other, in either order."""
    inner = Policy("auto", n_arms=5)

    class Delegating:
        def score(self, x):
            return np.zeros(5)

        def learn(self, x, arm, reward):
            inner.probabilities(X)

    outer, done = Policy(Delegating, n_arms=5), threading.Event()

    def learn(policy):
        rng = np.random.default_rng(0)
        while not done.is_set():
            policy.learn(rng.normal(size=(50, 2)), rng.integers(5, size=50), rng.random(50))

    threads = [threading.Thread(target=learn, args=[policy]) for policy in (inner, outer)]
    for thread in threads:
        thread.start()
    try:
        found = in_forks(lambda: [(len(draws(p)), p.observations % 50) for p in (inner, outer)])
    finally:
        done.set()
        for thread in threads:
            thread.join()
    assert found == [[(60, 0)] * 2] * 4


def test_runs_and_evaluations_repeat_with_a_policy_that_has_no_seed():
    def regrets():
        results = pullarm.run("wheel", [("lin_ts", {"seed": None})], rounds=200, seeds=2)
        return [run["regret"] for run in results.runs]

    assert regrets() == regrets()
    rng = np.random.default_rng(0)
    x, action, reward = rng.normal(size=(400, 2)), rng.integers(5, size=400), rng.random(400)
    policy = Policy("neural_ts", n_arms=5)
    policy.learn(x, action, reward)
    log = {"context": x, "action": action, "reward": reward, "propensity": np.full(400, 0.2)}
    first, second = (pullarm.evaluate(policies=policy, **log).estimates for _ in range(2))
    assert first == second
