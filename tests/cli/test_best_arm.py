"""The best single arm in hindsight, always:ARM, and what is saved from a table of rewards."""

import itertools
import json
import shutil

import numpy as np
import pandas
import pytest

import pullarm


def write(path, rewards, features=None):
    features = np.arange(len(rewards))[:, None] % 7 if features is None else features
    frame = pandas.DataFrame(rewards).add_prefix("pay_")
    frame.join(pandas.DataFrame(features).add_prefix("x")).to_csv(path, index=False)
    return [path, "--rewards", "pay_*"]


def expected_reward(row, fixed):
    """Of the fixed arms, over every way to fill the places of those that are not on offer."""
    offered = set(np.flatnonzero(~np.isnan(row)))
    own = offered & set(fixed)
    fills = itertools.combinations(offered - own, len(fixed) - len(own))
    return np.mean([row[[*own, *fill]].sum() for fill in fills])


@pytest.mark.parametrize("k", [1, 2])
@pytest.mark.parametrize("gaps", [False, True])
def test_it_is_the_best_of_the_columns(cli, tmp_path, k, gaps):
    rewards = np.random.default_rng(k).random((60, 5)) + np.array([0, 0.2, 0, 0.4, 0])
    for row in range(60 * gaps):
        rewards[row, [row % 5, row * 2 % 5]] = np.nan
    command = ["run", *write(tmp_path / "t.csv", rewards), "--policy", "random", "--set", f"k={k}"]
    possible = np.sort(np.nan_to_num(rewards))[:, -k:].sum()
    alone = [sum(expected_reward(row, [arm]) for row in rewards) for arm in range(5)]
    earned = sum(expected_reward(row, np.argsort(alone)[-k:]) for row in rewards)
    (row,) = cli.json(*command)["standings"]
    assert row["best_arm_regret_mean"] == pytest.approx(possible - earned)
    line = cli(*command).stdout.splitlines()[-1]
    assert ["best single arm (pay_3)", "best 2 fixed arms"][k - 1] in line
    assert line.endswith(f"{earned:.1f}")


@pytest.mark.parametrize("dataset", ["wheel", "clicks"])
def test_each_seed_has_its_own(cli, dataset):
    arms = cli.json("run", dataset, "--policy", "always:0", "--rounds", 1)["runs"][0]["arms"]
    policies = ",".join(f"always:{arm}" for arm in range(arms))
    document = cli.json("run", dataset, "--policy", policies, "--rounds", 50, "--seeds", 6)
    regrets = np.reshape([run["regret"] for run in document["runs"]], (arms, 6))
    assert len(set(regrets.argmin(axis=0))) > 1
    for row in document["standings"]:
        assert row["best_arm_regret_mean"] == pytest.approx(regrets.min(axis=0).mean())


def test_one_solver_earns_424_on_sat12(cli, data):
    table = [data / "rewards" / "sat12-indu.csv.gz", "--rewards", "reward_*", "--seeds", 2]
    lines = cli("run", *table, "--policy", "always:reward_glueminisat").stdout.splitlines()
    assert lines[2].split()[-2] == lines[3].split()[-1] == "424"
    assert "best single arm (reward_glueminisat)" in lines[3]


@pytest.mark.parametrize(
    ("labels", "arm", "outcome"),
    [
        ("bbba", "a", 3),
        ("bbba", "1", 1),
        ("2221", "1", 3),
        ("2221", "0", "has no arm '0'; it has '1', '2'"),
        ("bbba", "2", "has no arm '2'; it has 'a', 'b'"),
        ("bbba", "", "has no arm ''"),
    ],
)
def test_always_takes_a_name_or_else_a_number(cli, tmp_path, labels, arm, outcome):
    (tmp_path / "t.csv").write_text("x,y\n" + "".join(f"{i},{y}\n" for i, y in enumerate(labels)))
    command = ["run", tmp_path / "t.csv", "--label", "y", "--policy", f"always:{arm}", "--seeds", 1]
    if isinstance(outcome, str):
        assert outcome in cli.refusal(*command)
    else:
        (run,) = cli.json(*command)["runs"]
        assert (run["policy"], run["regret"]) == (f"always:{arm}", outcome)


def test_always_can_be_saved(cli, tmp_path):
    table = write(tmp_path / "t.csv", np.tile([0, 1, 0.5], (20, 1)))
    cli("run", *table, "--policy", "always:pay_1,random", "--save", tmp_path / "policy")
    policy = pullarm.Policy.load(tmp_path / "policy")
    assert policy.probabilities({"x0": 1}).tolist() == [0, 1, 0]
    assert policy.probabilities({"x0": 1}, eligible=["pay_0", "pay_2"]).tolist() == [0.5, 0, 0.5]


def test_runs_stored_without_it_gain_it_when_they_are_resumed(cli, tmp_path, request):
    fixtures = request.config.rootpath / "tests" / "fixtures"
    folder = shutil.copytree(fixtures / "table-results-1", tmp_path / "copy")
    stored = cli.json("report", folder)
    assert stored["standings"][0]["best_arm_regret_mean"] is None
    command = [
        "run",
        fixtures / "visits.csv",
        "--label",
        "offer",
        "--policy",
        "lin_ucb",
        "--seeds",
        2,
    ]
    fresh = cli.json(*command)["standings"][0]["best_arm_regret_mean"]
    for document in [cli.json(*command, "--out", folder), cli.json("report", folder)]:
        assert [r["seconds"] for r in document["runs"]] == [r["seconds"] for r in stored["runs"]]
        assert document["standings"][0]["best_arm_regret_mean"] == fresh > 0


def test_a_folder_of_format_3_has_it(cli, tmp_path, request):
    stored = request.config.rootpath / "tests" / "fixtures" / "results-3"
    expected = json.loads((stored / "results.json").read_text())["standings"]
    assert cli.json("report", stored, "--out", tmp_path)["standings"] == expected


def test_what_is_saved_is_the_ridge_fit_of_every_cell(cli, tmp_path):
    random = np.random.default_rng(0)
    features, rewards = random.normal(size=(200, 2)).round(2), random.random((200, 3))
    rewards[::4, 1] = np.nan
    table = write(tmp_path / "t.csv", rewards, features)
    flags = [
        "--policy",
        "lin_ucb",
        "--set",
        "scale=none",
        "--set",
        "eps=0",
        "--rounds",
        30,
        "--seeds",
        1,
    ]
    cli("run", *table, *flags, "--save", tmp_path / "policy")
    policy = pullarm.Policy.load(tmp_path / "policy")
    assert policy.observations == 550
    means, _ = policy.predict({"x0": 1, "x1": -1})
    for arm, known in enumerate(~np.isnan(rewards.T)):
        design = features[known]
        weights = np.linalg.solve(design.T @ design + np.eye(2), design.T @ rewards[known, arm])
        assert means[arm] == pytest.approx(weights @ [1, -1], abs=1e-6)


def test_a_saved_auto_beats_the_best_solver_on_new_rows(data, tmp_path):
    frame = pandas.read_csv(data / "rewards" / "sat12-indu.csv.gz").sample(frac=1, random_state=0)
    known, new = frame[:817], frame[817:]
    pullarm.run(known, "auto", seeds=1, rewards=["reward_*"], save=tmp_path / "policy")
    arms = pullarm.Policy.load(tmp_path / "policy").choose(new)
    earned = np.mean([new[arm].iloc[row] for row, arm in enumerate(arms)])
    assert earned > new.filter(like="reward_").mean().max() + 0.04


def test_the_runs_log_cannot_vouch_for_what_was_saved(cli, tmp_path):
    random = np.random.default_rng(0)
    table = write(tmp_path / "t.csv", random.random((400, 3)), random.normal(size=(400, 2)))
    policy, log = tmp_path / "policy", tmp_path / "log.csv"
    cli("run", *table, "--policy", "lin_ts", "--seeds", 1, "--save", policy, "--log", log)
    assert "For a policy trained here" in cli("evaluate", log, "--policy", policy).stdout
