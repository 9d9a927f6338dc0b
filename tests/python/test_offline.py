"""`pullarm.evaluate`, on arrays and frames."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from bench.logs import ESTIMATORS, worlds
from scipy import sparse

import pullarm


def simulate(rows, seed=0):
    """A uniform log in which arm 0 pays when the first feature is positive, and otherwise arm 1."""
    rng = np.random.default_rng(seed)
    x, action = rng.normal(size=(rows, 2)), rng.integers(3, size=rows)
    best = np.where(x[:, 0] > 0, 0, 1)
    reward = rng.random(rows) < np.where(action == best, 0.8, 0.2)
    log = {"context": x, "action": action, "reward": reward, "propensity": np.full(rows, 1 / 3)}
    return log, best


def covers(row, truth):
    return row["low"] <= truth <= row["high"]


def test_every_kind_of_policy_on_arrays():
    log, best = simulate(3000)
    earlier, _ = simulate(2000, seed=1)
    trained = pullarm.Policy("lin_ucb", n_arms=3, scale="standard", seed=0)
    trained.learn(earlier["context"], earlier["action"], earlier["reward"])
    policies = {
        "ideal": np.eye(3)[best],
        "trained": trained,
        "its chances": trained.probabilities(log["context"]),
        "learner": ("lin_ucb", {"exploration_rate": 0.5}),
        "third": "always:2",
    }
    found = pullarm.evaluate(policies=policies, **log)
    assert covers(found.estimate("ideal"), 0.8)
    assert covers(found.estimate("learner"), 0.79)
    assert found.estimate("trained")["value"] == found.estimate("its chances")["value"]
    assert found.estimate("ideal", "replay")["value"] == pytest.approx(
        log["reward"][log["action"] == best].mean()
    )
    assert [row["verdict"] for row in found.verdicts] == ["better"] * 4 + ["worse"]
    assert len(found.to_frame()) == 30
    assert repr(pickle.loads(pickle.dumps(found))) == repr(found)
    assert repr(pullarm.Evaluation(json.loads(json.dumps(found.description)))) == repr(found)
    with pytest.raises(ValueError, match="one of ideal, trained"):
        found.verdict("idea")


def test_replay_lets_a_learner_learn_from_its_matches_alone():
    log, _ = simulate(1500)
    policy, kept = pullarm.Policy("lin_ucb", n_arms=3, scale="standard", seed=0), []
    for x, action, reward in zip(log["context"], log["action"], log["reward"], strict=True):
        if policy.choose(x) == action:
            policy.learn(x, action, reward)
            kept.append(reward)
    frame = pd.DataFrame(log.pop("context"), columns=["a", "b"]).assign(**log, at=range(1500))
    replay = pullarm.evaluate(frame, "lin_ucb", time="at").estimate("lin_ucb", "replay")
    assert (replay["value"], replay["ess"]) == pytest.approx((np.mean(kept), len(kept)))


def test_a_policy_that_learned_these_arrays_is_trained_again():
    log, _ = simulate(500)
    policy = pullarm.Policy("lin_ucb", n_arms=3, seed=0)
    policy.learn(log["context"], log["action"], log["reward"])
    assert pullarm.evaluate(policies=policy, **log).verdict("lin_ucb")["trained"]


@pytest.mark.parametrize(
    ("learned", "logged", "train_rows", "scored"),
    [
        (slice(0, 3000), slice(2000, 4000), 2000, 1000),  # it was trained, then served
        (slice(1000, 3000), slice(0, 4000), 1000, 1000),  # that shows only as the rows stream
        (slice(0, 4000), slice(1000, 3000), 1000, 0),  # the log is the middle of its life
        (slice(0, 2000), slice(2000, 4000), 1000, 2000),
    ],
)
def test_the_rows_that_a_policy_learned_from_are_found_anywhere(
    learned, logged, train_rows, scored
):
    log, _ = simulate(4000)
    policy = pullarm.Policy("lin_ucb", n_arms=3, seed=0)
    policy.learn(*(log[key][learned] for key in ("context", "action", "reward")))
    part = {key: values[logged] for key, values in log.items()}
    found = pullarm.evaluate(policies=policy, train_rows=train_rows, **part)
    assert found.verdict("lin_ucb")["rows"] == scored


def test_rows_that_are_mostly_alike_are_not_taken_for_learned_ones():
    rng = np.random.default_rng(0)
    action, reward = rng.random((2, 2, 50_000)) < 0.002
    policy = pullarm.Policy("thompson", n_arms=2, seed=0)
    policy.learn(None, action[0].astype(int), reward[0])
    log = {"action": action[1].astype(int), "propensity": np.where(action[1], 0.002, 0.998)}
    found = pullarm.evaluate(policies=policy, reward=reward[1], **log).verdict("thompson")
    assert (found["rows"], found["trained"]) == (50_000, False)


def test_a_frame_gives_what_its_arrays_do_and_a_policy_to_deploy(tmp_path):
    log, _ = simulate(1000)
    arrays = pullarm.evaluate(policies="lin_ucb", **log)
    frame = pd.DataFrame(log["context"], columns=["u", "v"]).assign(
        shown=pd.Categorical.from_codes(log["action"], ["a", "b", "c"]),
        paid=log["reward"],
        p=log["propensity"],
    )
    columns = {"action": "shown", "reward": "paid", "propensity": "p"}
    found = pullarm.evaluate(frame, "lin_ucb", save=tmp_path / "warm", **columns)
    assert found.estimates == arrays.estimates
    warm = pullarm.Policy.load(tmp_path / "warm", resume=True)
    assert warm.observations == 1000
    assert warm.choose(np.array([[2.0, 0], [-2, 0]])).tolist() == [0, 1]


def test_sparse_contexts_masks_and_per_arm_rows():
    log, _ = simulate(1000)
    dense = pullarm.evaluate(policies="lin_ucb", **log)
    thin = log | {"context": sparse.csr_matrix(log["context"])}
    assert pullarm.evaluate(policies="lin_ucb", **thin).estimates == dense.estimates

    rng = np.random.default_rng(0)
    rows, mask = rng.normal(size=(2000, 3, 1)), np.ones((2000, 3), bool)
    mask[np.arange(2000), closed := rng.integers(3, size=2000)] = False
    action = (closed + rng.integers(1, 3, 2000)) % 3
    found = pullarm.evaluate(
        policies="random,lin_ucb",
        per_arm=rows,
        eligible=mask,
        action=action,
        reward=rows[np.arange(2000), action, 0],
        propensity=np.full(2000, 0.5),
    )
    assert found.verdict("random")["cause"] == "same_policy"
    assert covers(found.estimate("lin_ucb"), 1 / np.sqrt(np.pi))  # the larger of two normals
    assert found.estimate("lin_ucb", "dm")["value"] == pytest.approx(1 / np.sqrt(np.pi), abs=0.1)


@pytest.mark.parametrize(
    ("change", "error", "words"),
    [
        ({"propensity": [0.5, 0]}, ValueError, "row 1: the propensity is 0"),
        ({"n_arms": 1}, ValueError, "row 1: the action is 1, but the arms are 0 to 0"),
        ({"reward": [1, np.inf]}, ValueError, "row 1: the reward is inf"),
        ({"reward": [np.nan] * 2}, ValueError, "no decision with a reward"),
        ({"reward": [1]}, ValueError, r"reward has shape \(1,\)"),
        ({"context": np.ones((3, 2))}, ValueError, "2 actions, but 3 contexts"),
        ({"eligible": [True, False]}, ValueError, "row 1: the action 1 is not eligible"),
        ({"policies": np.ones((2, 2))}, ValueError, "row 0: .* add up to 2"),
        ({"policies": "given:0"}, ValueError, "among the 0 given"),
        ({"arm_names": ["a", "b"]}, ValueError, "no use for 'arm_names'"),
        ({"action": None}, TypeError, "needs a log"),
        ({"log": 3}, TypeError, "files or a data frame"),
    ],
)
def test_bad_input_is_named(change, error, words):
    with pytest.raises(error, match=words):
        pullarm.evaluate(**{"action": [0, 1], "reward": [1, 0], "propensity": [0.5, 0.5]} | change)


def test_the_interval_of_a_policy_trained_here_holds_the_one_that_is_saved(tmp_path):
    """With 60 features and a hundred rows for each arm, every further row still counts."""
    rng, saved = np.random.default_rng(0), tmp_path / "p"
    shortfalls, gains = [], []
    for _ in range(20):
        x, fresh = rng.normal(size=(400, 60)), rng.normal(size=(2000, 60))
        weights, action = rng.normal(size=(60, 4)) / 8, rng.integers(4, size=400)
        found = pullarm.evaluate(
            policies=("lin_ucb", {"exploration_rate": 0.01}),
            context=x,
            action=action,
            reward=(x @ weights)[np.arange(400), action],
            propensity=np.full(400, 0.25),
            predictions=x @ weights,
            folds=2,
            save=saved,
        )
        truth = (fresh @ weights)[
            np.arange(2000), pullarm.Policy.load(saved, resume=True).choose(fresh)
        ].mean()
        (verdict,), row = found.verdicts, found.estimates[4]
        assert covers(row, truth)
        assert row["high"] > row["value"] + verdict["training_gain"] + 1.96 * row["standard_error"]
        shortfalls.append(truth - row["value"])
        gains.append(verdict["training_gain"])
    assert 0.05 < np.mean(shortfalls) < np.mean(gains) < 0.4


def test_intervals_cover_on_real_data(data):
    """A small version of `python -m bench coverage`."""
    for _, world in worlds(data, rows=4000):
        for _, logger in world.loggers():
            found = world.coverage(logger, rows=400, logs=150)
            assert min(found[estimator] for estimator in ESTIMATORS) >= 0.9

        others = np.roll(world.weak, 1, axis=1)
        greedy = world.evaluate(world.weak, {"others": others}, rows=1000, seed=0)
        assert greedy.verdict("others")["verdict"] == "cannot tell"
        assert greedy.verdict("others")["cause"] == "deterministic_logger"


@pytest.mark.parametrize("kinds", [0, 3], ids=["numbers", "few categories"])
def test_a_policys_own_rows_are_known_in_any_order(kinds):
    rng = np.random.default_rng(0)
    x = rng.integers(kinds, size=(900, 2)) if kinds else rng.normal(size=(900, 2))

    def draw():
        action, reward = rng.integers(3, size=900), rng.integers(2, size=900)
        return {"context": x, "action": action, "reward": reward, "propensity": np.full(900, 1 / 3)}

    policy, log = pullarm.Policy("lin_ucb", n_arms=3, seed=0), draw()
    policy.learn(x[::-1], log["action"][::-1], log["reward"][::-1])
    assert "learned from these very rows" in pullarm.evaluate(policies=policy, **log).notes[0]
    for _ in range(20):  # the same visitors, come again
        assert pullarm.evaluate(policies=policy, **draw()).notes == []


def test_a_log_of_the_table_that_a_policy_learned_vouches_for_its_rows_alone(tmp_path):
    rng = np.random.default_rng(0)
    for name in ["own", "new"]:
        rows = pd.DataFrame(rng.normal(size=(800, 2)), columns=["a", "b"])
        rows.assign(y=np.where(rows.a + rng.normal(size=800) > 0, "p", "q")).to_csv(
            tmp_path / name, index=False
        )
        pullarm.run(tmp_path / name, "random", seeds=1, label="y", log=tmp_path / f"{name}.csv")
    pullarm.run(tmp_path / "own", "forest", seeds=1, seed=5, label="y", save=tmp_path / "policy")
    policy = pullarm.Policy.load(tmp_path / "policy")
    own, new = (pullarm.evaluate(tmp_path / f"{name}.csv", policy) for name in ["own", "new"])
    assert any("met about 100% of this log's contexts" in note for note in own.notes)
    assert not any("contexts" in note for note in new.notes)
    assert own.verdict("forest")["reason"].endswith("cannot tell for new ones")


def coarse_log(rng, rows):
    return pd.DataFrame(
        {
            "device": rng.choice(["phone", "tablet", "laptop", "tv"], rows),
            "action": rng.integers(2, size=rows),
            "reward": rng.binomial(1, 0.3, rows),
            "propensity": 0.5,
        }
    )


def width(log):
    estimate = pullarm.evaluate(log, "always:1").estimate("always:1")
    return estimate["difference_high"] - estimate["difference_low"]


def test_shuffled_copies_of_rows_with_few_features_narrow_no_interval():
    rng = np.random.default_rng(0)
    for _ in range(5):
        log = coarse_log(rng, 600)
        copies = log.loc[log.index.repeat(10)].sample(frac=1, random_state=0)
        assert width(copies) == pytest.approx(width(log), rel=0.15)
    for log, noted in [(copies, True), (copies.assign(event_id=range(6000)), False)]:
        assert ("a multiple of 10" in str(pullarm.evaluate(log, "always:1").notes)) == noted


def test_a_log_that_is_written_out_from_round_figures_has_no_copies():
    cells = [(d, a, r, 0.5) for d in "abcd" for a in (0, 1) for r in (0, 1)]
    log = pd.DataFrame(cells, columns=["device", "action", "reward", "propensity"])
    log = log.loc[log.index.repeat([400, 100, 370, 130] * 4)].sample(frac=1, random_state=0)
    assert pullarm.evaluate(log, "always:1").verdict("always:1")["verdict"] == "better"
