"""Pickles and state_dicts of the first format still load, and answer as they did.

Running this file writes the fixture. That is for adding a format, never for mending a test.
"""

import gzip
import pickle
import pickletools
from pathlib import Path

import numpy as np
import pytest
from pickles import resumed

import pullarm
from pullarm import bandits
from pullarm.benchmark import MultiClassContextualizer

FIXTURE = Path(__file__).parent.parent / "fixtures" / "python-objects-1.pickle.gz"
X = np.cos(np.arange(120.0) ** 2).reshape(40, 3)
BLOCKS = MultiClassContextualizer(3)(X)
WIDE = np.tile(X, 12) * np.sin(np.arange(36))  # which ridge regression lays out differently
FORMS = {
    "shared": lambda i: {"context": X[i]},
    "wide": lambda i: {"context": WIDE[i]},
    "rows": lambda i: {"context": X[i], "per_arm": X[i : i + 3], "product": True},
}
COMMITTEES = {"auto", "forest", "kernel"}


def new_bandits():
    window = bandits.TensorDataBuffer(bandits.SlidingWindowRetrievalStrategy(8), max_size=12)
    return {
        "dummy": bandits.DummyBandit(9, seed=1),
        "ucb": bandits.LinearUCBBandit(9, bandits.EpsilonGreedySelector(0.5, seed=2)),
        "ts": bandits.DiagonalPrecApproxLinearTSBandit(9, bandits.TopKSelector(2), seed=3),
        "neural": bandits.NeuralUCBBandit(9, [4], window, seed=4),
        "embedding": bandits.NeuralLinearBandit([4], None, 2, n_features=9, seed=5),
    }


def play(bandit, rows):
    """The arms chosen. The last feedback is left waiting in the buffer."""
    arms = []
    for i in rows:
        chosen = bandit.forward(BLOCKS[i : i + 1])[0][0].astype(bool)
        bandit.record_feedback(BLOCKS[i, chosen][None], X[i, chosen][None])
        arms += chosen.nonzero()[0].tolist()
    return arms


def trained(name, form):
    options = {"network": [4], "n_embedding_size": 2} if name == "neural_linear" else {}
    options |= {"network": [4]} if name.startswith("neural") else {}
    policy = pullarm.Policy(name, n_arms=3, **options, scale="standard", epsilon=0.1)
    for i in range(30):
        policy.learn(**FORMS[form](i), arm=i % 3, reward=X[i, i % 3])
    return policy


def answers(policy, form):
    return [policy.probabilities(**FORMS[form](i)).tolist() for i in range(30, 37)]


def write_fixture():
    names = [each["name"] for each in pullarm.components() if each["kind"] == "policy"]
    cases = [(name, "shared") for name in names]
    cases += [(name, form) for name in ("lin_ucb", "auto") for form in ("wide", "rows")]
    stored = {"policies": [], "bandits": {}}
    for name, form in cases:
        policy = trained(name, form)
        stored["policies"].append((pickle.dumps(policy, 4), form, answers(policy, form)))
    for name, bandit in new_bandits().items():
        play(bandit, range(20))
        pickles = pickle.dumps(bandit, 4), pickle.dumps(bandit.state_dict(), 4)
        stored["bandits"][name] = (*pickles, play(bandit, range(20, 40)))
    FIXTURE.write_bytes(gzip.compress(pickle.dumps(stored, 4), mtime=0))


@pytest.fixture(scope="module")
def stored():
    return pickle.loads(gzip.decompress(FIXTURE.read_bytes()))


def test_every_stored_policy_gives_the_same_probabilities(stored):
    assert len(stored["policies"]) == 21
    for pickled, form, expected in stored["policies"]:
        policy = resumed(pickled)
        assert policy.observations == 30
        if policy.name not in COMMITTEES:  # which are migrated, and explore by another rule
            np.testing.assert_allclose(answers(policy, form), expected, atol=2e-3)


def test_stored_bandits_and_state_dicts_make_the_same_choices(stored):
    for name, fresh in new_bandits().items():
        pickled, state_dict, expected = stored["bandits"][name]
        fresh.load_state_dict(pickle.loads(state_dict))
        assert play(fresh, range(20, 40)) == expected
        assert play(pickle.loads(pickled), range(20, 40)) == expected


def test_a_pickle_names_only_public_classes():
    for bandit in new_bandits().values():
        play(bandit, range(3))
        names = {
            word for op, word, _ in pickletools.genops(pickle.dumps(bandit, 2)) if op.code == "c"
        }
        ours = {name.split()[1] for name in names if name.startswith("pullarm")}
        assert ours
        assert ours <= {"Policy", *bandits.__all__}


def test_a_newer_format_or_a_stranger_is_refused():
    bandit = bandits.LinearUCBBandit(9)
    with pytest.raises(ValueError, match="format 2, from a newer pullarm"):
        bandit.load_state_dict(bandit.state_dict() | {"format": 2})
    with pytest.raises(ValueError, match="not saved by pullarm"):
        bandit.load_state_dict({"theta": np.zeros(9)})
    policy = pullarm.Policy("random", seed=0)
    with pytest.raises(ValueError, match="newer pullarm"):
        policy.__setstate__(policy.__getstate__() | {"format": 2})


if __name__ == "__main__":
    write_fixture()
