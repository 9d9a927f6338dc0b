"""Committees that format 1 saved choose as well as they did, and format 2 opens as it was written.

Running this file writes a fixture, with whichever version of pullarm it finds. That is for adding a
format, never for mending a test.
"""

import gzip
import pickle
import sys
from pathlib import Path

import numpy as np
import pytest
from pickles import resumed

import pullarm

FIXTURES = Path(__file__).parent.parent / "fixtures"
ARMS, WIDTH = 4, 3
WEIGHTS = np.cos(np.arange(ARMS * (WIDTH + 1.0)) ** 2).reshape(WIDTH + 1, ARMS)
ITEMS = np.sin(np.arange(ARMS * 2.0) ** 2).reshape(ARMS, 2)
# A policy, its rewards, its rounds, and its memory, which most of them have long outgrown.
COMMITTEES = [
    ("auto", "clicks", 300, 512),
    ("auto", "clicks", 30000, 256),
    ("auto", "amounts", 30000, 256),
    ("auto", "revenue", 30000, 256),
    ("auto", "rows", 10000, 256),
    ("auto", "no features", 30000, 256),
    ("auto", "labels", 3000, 512),
    ("forest", "labels", 3000, 512),
    ("kernel", "labels", 400, 512),
]


def problem(kind, rounds, seed):
    """The arguments of a call, every arm's expected reward, and the rewards."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rounds, WIDTH))
    scores = WEIGHTS[0] / 2 + x @ WEIGHTS[1:] * (kind != "no features") / 2
    arguments = {"context": x}
    if kind == "rows":
        scores = x[:, :2] @ ITEMS.T
        arguments |= {"per_arm": np.tile(ITEMS, (rounds, 1, 1)), "product": True}
    if kind == "no features":
        arguments = {"context": None}
    if kind == "labels":
        means = np.eye(ARMS)[2 * (x[:, 0] * x[:, 1] > 0) + (x[:, 2] > 0)]
        return arguments, means, means
    if kind == "amounts":
        return arguments, scores, scores + 2 * rng.normal(size=scores.shape)
    means = 1 / (1 + np.exp(2 - scores))
    amounts = rng.exponential(size=means.shape) if kind == "revenue" else 1.0
    return arguments, means, (rng.random(means.shape) < means) * amounts


def train(policy, kind, rounds):
    arguments, _, rewards = problem(kind, rounds, seed=1)
    for rows in np.arange(rounds).reshape(-1, 20):
        part = {key: a[rows] if isinstance(a, np.ndarray) else a for key, a in arguments.items()}
        arms = policy.choose(**part, eligible=np.ones((20, ARMS), bool))
        policy.learn(**part, arm=arms, reward=rewards[rows, arms])
    return policy


def regret(policy, kind):
    """On new rows, as a share of random's."""
    arguments, means, _ = problem(kind, 1000, seed=2)
    chances = policy.probabilities(**arguments, eligible=np.ones(means.shape, bool))
    best = means.max(1)
    return float((best - (chances * means).sum(1)).sum() / (best - means.mean(1)).sum())


def write_fixture(number):
    cases = COMMITTEES
    if number > 1:
        cases = [("auto", kind, 200, 64) for kind in ("labels", "revenue", "rows", "no features")]
        cases += [(name, "amounts", 100, 0) for name in ("lin_ucb", "lin_ts", "squarecb", "ucb1")]
    stored = []
    for name, kind, rounds, memory in cases:
        options = {"memory": memory} if memory else {"scale": "standard"}
        policy = train(pullarm.Policy(name, n_arms=ARMS, **options), kind, rounds)
        stored.append((pickle.dumps(policy, 4), kind, rounds, regret(policy, kind)))
    packed = gzip.compress(pickle.dumps(stored, 4), mtime=0)
    (FIXTURES / f"trained-policies-{number}.pickle.gz").write_bytes(packed)


def stored(number):
    packed = (FIXTURES / f"trained-policies-{number}.pickle.gz").read_bytes()
    return pickle.loads(gzip.decompress(packed))


@pytest.mark.parametrize("index", range(len(COMMITTEES)), ids=lambda i: str(COMMITTEES[i]))
def test_a_committee_of_format_1_chooses_as_well_as_it_did(index):
    pickled, kind, rounds, before = stored(1)[index]
    policy = resumed(pickled)
    assert policy.observations == rounds
    assert regret(policy, kind) < 1.1 * before + 0.03
    assert regret(resumed(pickle.dumps(policy)), kind) == regret(policy, kind)
    assert regret(train(policy, kind, 300), kind) < 1.1 * before + 0.03


def test_policies_of_format_2_choose_as_they_did():
    assert len(stored(2)) == 8
    for pickled, kind, rounds, before in stored(2):
        policy = resumed(pickled)
        assert policy.observations == rounds
        assert regret(policy, kind) == pytest.approx(before, abs=1e-3)


if __name__ == "__main__":
    write_fixture(int(sys.argv[1]))
