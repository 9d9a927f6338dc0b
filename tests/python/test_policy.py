"""`pullarm.Policy`, and the contract that every registered policy keeps from Python."""

import json
import pickle
import struct
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from pickles import resumed

import pullarm
from pullarm import Policy

NAMES = [each["name"] for each in pullarm.components("policy")]
EVERY_POLICY = pytest.mark.parametrize("name", NAMES)
ROWS = np.random.default_rng(0).normal(size=(120, 3)).astype(np.float32)

CONTINUE = """
import json, pickle, sys, numpy, pullarm
folder, rows = sys.argv[1], numpy.array(json.loads(sys.argv[2]))
with open(folder + "/pickles", "rb") as file:
    pickled = pickle.load(file)
choices = {}
for name, policy in pickled.items():
    policy.resume()
    for policy in (policy, pullarm.Policy.load(f"{folder}/{name}", resume=True)):
        arms = []
        for x in rows:
            arms.append(policy.choose(x))
            policy.learn(x, arms[-1], float(x[arms[-1]] > 0))
        choices.setdefault(name, []).append(arms)
print(json.dumps(choices))
"""


def play(policy, rows):
    arms = []
    for x in rows:
        arms.append(policy.choose(x))
        policy.learn(x, arms[-1], float(x[arms[-1]] > 0))
    return arms


def trained(name="lin_ucb", rounds=60, **options):
    policy = Policy(name, n_arms=3, **{"seed": 0} | options)
    play(policy, ROWS[:rounds])
    return policy


def test_every_policy_continues_identically_in_another_process(python, tmp_path):
    policies = {name: trained(name, seed=3) for name in NAMES}
    for name, policy in policies.items():
        policy.save(tmp_path / name)
    (tmp_path / "pickles").write_bytes(pickle.dumps(policies))
    there = json.loads(python(CONTINUE, tmp_path, json.dumps(ROWS[60:].tolist())))
    assert there == {name: [play(policy, ROWS[60:])] * 2 for name, policy in policies.items()}


@EVERY_POLICY
@pytest.mark.parametrize("k", [1, 2])
def test_probabilities_match_frequencies(name, k):
    policy, draws = trained(name, rounds=12), 3000
    reported = policy.probabilities(np.tile(ROWS[20], (8, 1)), k=k).mean(axis=0)
    arms = policy.choose(np.tile(ROWS[20], (draws, 1)), k=k)
    assert reported.sum() == pytest.approx(k)
    # Four standard errors of the frequency and of a sampled probability together.
    np.testing.assert_allclose(np.bincount(arms.ravel(), minlength=3) / draws, reported, atol=0.043)


@EVERY_POLICY
def test_masks_and_changes_of_arms_are_respected(name):
    policy = trained(name)
    policy.retire_arm(1)
    assert (policy.add_arms(2), policy.n_arms, policy.retired) == (range(3, 5), 5, [1])
    policy.learn(ROWS[0], 4, 1.0)
    mask = [False, True, True, False, True]
    arms, chances = policy.choose(ROWS[:3], eligible=mask, k=2, return_probabilities=True)
    assert np.sort(arms).tolist() == [[2, 4]] * 3
    np.testing.assert_allclose(chances, [[0, 0, 1, 0, 1]] * 3)
    assert policy.choose(ROWS[0]) != 1


@EVERY_POLICY
def test_the_form_of_the_arguments_does_not_change_the_choices(name):
    forms = [np.float64, np.ndarray.tolist, torch.from_numpy, scipy.sparse.coo_array]
    expected = play(Policy(name, n_arms=3, seed=0), ROWS[:15])
    for form in forms:
        policy = Policy(name, n_arms=3, seed=0)
        for x, arm in zip(ROWS, expected, strict=False):
            assert policy.choose(form(x)) == arm
            policy.learn(form(x), np.int64(arm), x[arm] > 0)


def test_a_log_in_any_order_gives_weighted_ridge_regression():
    rng = np.random.default_rng(1)
    arms, rewards, weights = rng.integers(2, size=120), rng.normal(size=120), rng.random(120)
    at_once, shuffled = (Policy("lin_ucb", n_arms=2, lambda_=2, eps=0, seed=0) for _ in range(2))
    at_once.learn(ROWS, arms, rewards, weight=weights, propensity=0.5)
    for i in rng.permutation(120):
        shuffled.learn(ROWS[i], arms[i], rewards[i], weight=weights[i])
    expected = []
    for arm in range(2):
        weighted = ROWS.T * (weights * (arms == arm))
        expected += [*np.linalg.solve(weighted @ ROWS + 2 * np.eye(3), weighted @ rewards)]
    for policy in (at_once, shuffled):
        np.testing.assert_allclose(policy.inspect("theta"), expected, atol=1e-9)
        assert policy.observations == 120


def test_forgetting_follows_drift():
    def final_choice(**options):
        policy = Policy("lin_ucb", n_arms=2, exploration_rate=0.01, seed=0, **options)
        for rounds, best in [(200, 0), (50, 1)]:
            for _ in range(rounds):
                policy.learn(None, [0, 1], [best == 0, best == 1])
        return policy.choose()

    assert (final_choice(), final_choice(forgetting=0.95)) == (0, 1)


def test_per_arm_rows_may_change_in_number_and_combine_with_a_context():
    rows, user = np.array([[1.0, 0], [0, 1], [1, 1]]), np.array([2.0, -1])
    plain = Policy("lin_ucb", exploration_rate=0.01, seed=0)
    plain.learn(None, [0, 1], [1, -1], per_arm=rows)
    assert plain.choose(per_arm=rows, k=3).tolist() == [0, 2, 1]
    assert plain.choose(per_arm=scipy.sparse.csr_array(rows[1:])) == 1
    assert plain.choose(per_arm=np.stack([rows, rows[::-1]])).tolist() == [0, 2]

    product = Policy("lin_ucb", exploration_rate=0.01, seed=0)
    product.learn(user, 0, 1, per_arm=rows, product=True)
    np.testing.assert_allclose(product.inspect("b"), np.outer(user, rows[0]).ravel())
    assert product.choose([user, -user], per_arm=rows[:2], product=True).tolist() == [0, 1]


def test_equal_rows_tie_wherever_they_stand():
    rows = np.random.default_rng(2).normal(size=(50, 19))
    policy = Policy("lin_ucb", seed=0)
    policy.learn(None, np.arange(50), rows[:, 0], per_arm=rows)
    for row in rows:
        np.testing.assert_allclose(policy.probabilities(per_arm=np.tile(row, (37, 1))), 1 / 37)


def test_arm_ids_offer_some_of_the_arms():
    policy = Policy("lin_ucb", n_arms=100, exploration_rate=0.01, seed=0)
    policy.learn([1.0], 1, 5.0, arm_ids=[7, 42])
    assert (policy.choose([1.0], arm_ids=[3, 9, 42]), policy.choose([1.0])) == (2, 42)


def test_results_come_in_the_shape_and_kind_of_the_contexts():
    policy = trained()
    assert type(policy.choose(ROWS[0])) is type(policy.choose(torch.ones(3))) is int
    assert policy.choose(torch.ones(4, 3)).dtype == torch.int64
    assert policy.choose(ROWS[:1]).shape == policy.choose(ROWS[0], k=1).shape == (1,)
    assert policy.choose(scipy.sparse.csr_array(ROWS[:5]), k=2).shape == (5, 2)
    assert policy.probabilities(ROWS[:0]).shape == (0, 3)
    assert Policy("lin_ts", k=2, seed=0).choose(eligible=[1, 1, 0]).shape == (2,)
    assert policy.options["exploration_rate"] == 1


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda p: p.choose(np.array([1, np.nan, 0])), "context"),
        (lambda p: p.choose([1, 1e300, 0]), "context"),
        (lambda p: p.choose([1, 2]), "context"),
        (lambda p: p.choose(np.ones((1, 2, 3))), "context"),
        (lambda p: p.choose(np.array(["1", "2", "3"])), "context"),
        (lambda p: p.choose([1, None, 3]), "context"),
        (lambda p: p.choose(np.ones(3, complex)), "context"),
        (lambda p: p.choose(ROWS[0], eligible=[0, 0, 0]), "eligible"),
        (lambda p: p.choose(ROWS[0], eligible=[0, 2, 1]), "eligible"),
        (lambda p: p.choose(ROWS[:2], eligible=np.ones((3, 3))), "eligible"),
        (lambda p: p.choose(ROWS[0], k=2**40), "k is"),
        (lambda p: p.choose(ROWS[0], k=1.5), "k must"),
        (lambda p: p.choose(ROWS[0], arm_ids=[0, 3]), "arm_ids"),
        (lambda p: p.learn(ROWS[0], 3, 1.0), "arm"),
        (lambda p: p.learn(ROWS[0], -1, 1.0), "arm"),
        (lambda p: p.learn(ROWS[0], 0, float("nan")), "reward"),
        (lambda p: p.learn(ROWS[0], 0, "1"), "reward"),
        (lambda p: p.learn(ROWS[:2], 0, 1.0), "arm"),
        (lambda p: p.learn(ROWS[:2], [0, 1], [1.0]), "reward"),
        (lambda p: p.learn(ROWS[0], 0, 1.0, propensity=0), "propensit"),
        (lambda p: p.learn(ROWS[0], 0, 1.0, weight=-1), "weight"),
        (lambda p: p.retire_arm(3), "arm 3"),
        (lambda p: p.add_arms(-1), "count"),
        (lambda p: p.save(None), "path"),
        (lambda _: Policy("lin_ucb", seed=0).choose(ROWS[0]), "n_arms"),
        (lambda _: Policy("linucb", seed=0), "did you mean 'lin_ucb'"),
        (lambda _: Policy("lin_ucb", lambda_="big", seed=0), "lambda_"),
        (lambda _: Policy(None, seed=0), "name"),
    ],
)
def test_bad_input_is_refused_by_name_and_changes_nothing(call, words):
    policy = trained(rounds=3)
    before = pickle.dumps(policy)
    with pytest.raises((TypeError, ValueError), match=words):
        call(policy)
    assert pickle.dumps(policy) == before


def test_a_malformed_sparse_matrix_is_refused():
    matrix = scipy.sparse.csr_array(ROWS[:2])
    matrix.indptr[1] = 10**9
    with pytest.raises(ValueError, match="context"):
        trained().choose(matrix)


ANYTHING = st.none() | arrays.arrays(
    st.sampled_from([np.float32, np.int64, np.bool_]),
    arrays.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=3),
    elements=st.sampled_from([0, 1, 1, 1]),
)


@settings(max_examples=300, deadline=None, derandomize=True)
@given(ANYTHING, ANYTHING, ANYTHING, ANYTHING, ANYTHING, st.sampled_from([None, 2]))
def test_any_mix_of_shapes_gives_a_choice_or_a_refusal(context, rows, mask, ids, arm, arms):
    policy = Policy("lin_ts", n_arms=arms, seed=0)
    try:
        _, chances = policy.choose(
            context, per_arm=rows, eligible=mask, arm_ids=ids, return_probabilities=True
        )
        np.testing.assert_allclose(chances.sum(axis=-1), 1)
        policy.learn(context, arm, arm, per_arm=rows, arm_ids=ids)
    except (TypeError, ValueError):
        assert policy.observations == 0
    else:
        assert policy.observations == arm.size


def test_replicas_draw_differently_once_reseeded_and_keep_that_when_saved():
    def replica(*seed):
        policy = pickle.loads(saved)
        if seed:
            policy.reseed(*seed)
        return policy

    def choices(policy):
        return tuple(policy.choose(ROWS))

    saved = pickle.dumps(trained("lin_ts", rounds=5))
    assert len({choices(replica(*seed)) for seed in [(), (0,), (1,), (None,), (None,)]}) == 5
    assert choices(resumed(pickle.dumps(replica(0)))) == choices(replica(0))
    np.testing.assert_array_equal(replica(0).probabilities(ROWS), replica().probabilities(ROWS))


def test_threads_may_share_a_policy():
    policy = Policy("lin_ts", seed=0)

    def work(arms):
        for size in range(1, arms):
            policy.learn(None, policy.choose(per_arm=ROWS[:size]), 1, per_arm=ROWS[:size])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, [101] * 4))
    assert policy.observations == 400


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda saved: saved[:-9], "truncated"),
        (lambda saved: saved[:-20] + bytes([saved[-20] ^ 1]) + saved[-19:], "altered"),
        (lambda saved: saved[:16] + struct.pack("<Q", 999) + saved[24:], "newer"),
        (lambda _: b"", "not a policy"),
    ],
)
def test_a_damaged_file_is_refused_by_name(tmp_path, damage, words):
    path = tmp_path / "mine.policy"
    trained().save(path)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(ValueError, match=f"mine.policy.*{words}"):
        Policy.load(path, resume=True)
    with pytest.raises(FileNotFoundError):
        Policy.load(tmp_path / "absent", resume=True)


def test_a_failed_save_leaves_the_earlier_file_whole(python, tmp_path):
    path = tmp_path / "policy"
    trained().save(path)
    before = path.read_bytes()
    code = """
import resource, sys, pullarm
resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
try:
    pullarm.Policy("lin_ts").save(sys.argv[1])
except OSError as error:
    print(error)
"""
    assert str(path) in python(code, path)
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (before, [path])


def test_exploration_can_be_set_after_training_and_is_saved():
    policy = trained("lin_ucb", selector="argmax")
    policy.set_epsilon(0.3)
    for each in [policy, pickle.loads(pickle.dumps(policy))]:
        assert sorted(each.probabilities(ROWS[0])) == pytest.approx([0.1, 0.1, 0.8])
        assert (each.options["epsilon"], each.options["selector"]) == (0.3, None)
    with pytest.raises(ValueError, match="epsilon is nan"):
        policy.set_epsilon(float("nan"))


def test_a_service_refuses_other_units_and_names_that_it_could_not_save(tmp_path):
    (tmp_path / "t.csv").write_text("spent,plan\n" + "$1.50,a\n$20.25,b\n$3.10,a\n" * 9)
    pullarm.run(tmp_path / "t.csv", "lin_ucb", seeds=1, set={"label": "plan"}, save=tmp_path / "p")
    policy = Policy.load(tmp_path / "p", resume=True)
    for cell in ["12%", "€12"]:
        with pytest.raises(ValueError, match=r"a number in \$"):
            policy.choose({"spent": cell})
    with pytest.raises(ValueError, match="must be UTF-8"):
        policy.add_named_arm("caf\udce9")


def test_limits_are_met_and_refused_beyond():
    with pytest.raises(ValueError, match="limit of 16777216"):
        Policy("random", n_arms=2**24, seed=0).add_arms()
    with pytest.raises(ValueError, match="n_arms"):
        Policy("random", n_arms=2**24 + 1, seed=0)
    policy = Policy("squarecb", n_arms=2, seed=0)
    policy.learn(None, 0, 1e30, weight=1e15)
    with pytest.raises(ValueError, match="at most 1e30"):
        policy.learn(None, 0, 1.1e30)
    with pytest.raises(ValueError, match="1e15"):
        policy.learn(None, 0, 1, weight=2e15)
    user, items = np.ones(2**13), np.ones((2, 2**13 + 1))
    Policy("random", seed=0).choose(user, per_arm=items[:, 1:], product=True)
    with pytest.raises(ValueError, match="the limit is 67108864"):
        Policy("random", seed=0).choose(user, per_arm=items, product=True)
    Policy("neural_ucb", n_arms=2, network=[1] * 31, seed=0).choose([1.0])
    with pytest.raises(ValueError, match="at most 32 layers"):
        Policy("neural_ucb", n_arms=2, network=[1] * 32, seed=0).choose([1.0])


@pytest.mark.parametrize("name", ["auto", "lin_ts", "squarecb", "neural_ts", "random"])
@pytest.mark.parametrize("k", [1, 2])
def test_threads_share_a_batch_and_change_nothing(name, k):
    rows = np.random.default_rng(0).normal(size=(301, 4))

    def results(jobs):
        policy = Policy(name, n_arms=4, seed=1, scale="standard")
        policy.learn(rows[:100], np.arange(100) % 4, rows[:100, 0])
        policy.retire_arm(2)
        policy.set_epsilon(0.2)
        page = policy.choose(rows[:40], k=k, return_propensities=True, jobs=jobs)
        return *page, policy.choose(rows, jobs=jobs), policy.probabilities(rows[:9], jobs=jobs)

    for alone, shared in zip(results(1), results(3), strict=True):
        np.testing.assert_array_equal(alone, shared)
