"""`pullarm evaluate`, and the logs that `pullarm run` writes."""

import gzip
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from estimates import covers, estimate

DRINKS = np.array(["coffee", "tea", "water"])


def simulate(rows, seed=0, epsilon=0.5):
    """The first drink pays when x is positive, and the second otherwise. The logger prefers tea."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=rows).round(3)
    arm = np.where(rng.random(rows) < epsilon, rng.integers(3, size=rows), 1)
    best = np.where(x > 0, 0, 1)
    return pd.DataFrame(
        {
            "x": x,
            "city": rng.choice(["Oslo", "Lima"], rows),
            "action": DRINKS[arm],
            "reward": (rng.random(rows) < np.where(arm == best, 0.8, 0.2)).astype(int),
            "propensity": epsilon / 3 + (1 - epsilon) * (arm == 1),
        }
    )


def best_drink(frame):
    return DRINKS[np.where(frame.x > 0, 0, 1)]


@pytest.fixture
def write(tmp_path):
    def write(content, name="log.csv", **options):
        text = content if isinstance(content, str) else content.to_csv(index=False, **options)
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


def causes(found):
    return [(row["verdict"], row["cause"]) for row in found["verdicts"]]


def test_every_kind_of_fixed_policy_gets_the_figures_of_its_formula(cli, write):
    frame = simulate(2000)
    frame["pick"] = best_drink(frame)
    for drink in reversed(DRINKS):
        frame[f"pi_{drink}"] = 0.05 + 0.85 * (frame.pick == drink)
    frame["own"] = 0.05 + 0.85 * (frame.pick == frame.action)
    targets = {
        "random": (1 / 3, 0.4),
        "always:water": (frame.action == "water", 0.2),
        "choice:pick": (frame.action == frame.pick, 0.8),
        "columns:pi_": (frame.own, 0.74),
        "columns:own": (frame.own, 0.74),
    }
    found = cli.json("evaluate", write(frame), "--policy", ",".join(targets))
    assert (found["format"], found["kind"], found["rows"]) == (1, "evaluate", 2000)
    assert found["logger"]["value"] == pytest.approx(frame.reward.mean(), abs=1e-12)
    for policy, (chance, truth) in targets.items():
        w = chance / frame.propensity
        ips, snips = estimate(found, policy, "ips"), estimate(found, policy, "snips")
        assert ips["value"] == pytest.approx((w * frame.reward).mean(), abs=1e-12)
        assert snips["value"] == pytest.approx((w * frame.reward).sum() / w.sum(), abs=1e-12)
        assert ips["ess"] == pytest.approx(w.sum() ** 2 / (w**2).sum())
        assert covers(estimate(found, policy), truth)
    assert [verdict for verdict, _ in causes(found)] == ["worse"] * 2 + ["better"] * 3
    model = [estimate(found, policy, "dm")["value"] for policy in ("always:water", "choice:pick")]
    assert model == pytest.approx([0.2, 0.8], abs=0.1)  # a constant would say 0.45 to both


def test_the_text_and_the_folder_say_what_the_json_does(cli, write, tmp_path):
    log = write(simulate(1500))
    text = cli("evaluate", log, "--policy", "new=lin_ucb", "--out", tmp_path / "out").stdout
    stored = json.loads((tmp_path / "out" / "results.json").read_text())
    assert f"{estimate(stored, 'new')['value']:.3f}" in text
    assert "new: better than the logger" in text
    for jobs in (1, 3):
        again = cli.json("evaluate", log, "--policy", "new=lin_ucb", "--jobs", jobs)
        assert again["estimates"] == stored["estimates"]


def test_an_evaluation_stored_in_format_1_still_opens(cli, tmp_path):
    folder = shutil.copytree(Path(__file__).parents[1] / "fixtures/evaluation-1", tmp_path / "old")
    cli("report", folder)
    page, stored = (folder / "report.html").read_text(), (folder / "results.json").read_text()
    assert "always:water: worse than the logger" in page
    assert f"{estimate(json.loads(stored), 'always:water')['value']:.3f}" in page


def test_no_policy_is_scored_on_rows_that_it_learned_from(cli, write, tmp_path):
    """With a feature for each row or two, a policy can learn pure noise by heart."""
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.normal(size=(400, 150)).round(2)).add_prefix("x")
    frame = frame.assign(action=rng.integers(2, size=400), propensity=0.5)
    frame["reward"] = rng.integers(2, size=400)
    log, saved = write(frame), tmp_path / "noise.policy"
    found = cli.json(
        "evaluate", log, "--policy=lin_ucb", "--set=exploration_rate=0.01", "--save", saved
    )
    assert covers(estimate(found, "lin_ucb"), 0.5)

    again = cli.json("evaluate", log, "--policy", f"lin_ucb={saved}")
    assert "has learned from these very rows" in again["notes"][0]
    assert again["estimates"] == found["estimates"]

    for rows in (frame[::-1], frame.sample(frac=0.5, random_state=0)):
        mixed = cli.json("evaluate", write(rows, "mixed.csv"), "--policy", f"p={saved}")
        assert "has learned from these very rows" in mixed["notes"][0]

    # With every feature altered they are other rows, which shows how much there was to prevent.
    flattered = frame.assign(x0=frame.x0 + 0.001)[::-1]
    flattered = cli.json("evaluate", write(flattered, "back.csv"), "--policy", f"p={saved}")
    assert estimate(flattered, "p", "snips")["value"] > 0.6


def test_a_log_that_has_grown_scores_a_saved_policy_on_its_new_rows(cli, write, tmp_path):
    frame, saved = simulate(1500), tmp_path / "p.policy"
    cli("evaluate", write(frame[:600]), "--policy", "lin_ucb", "--save", saved)
    assert cli.json("evaluate", write(frame), "--policy", saved)["verdicts"][0]["rows"] == 900


def test_a_saved_policy_matches_columns_and_actions_by_name(cli, write, tmp_path):
    saved = tmp_path / "p.policy"
    cli("evaluate", write(simulate(2000)), "--policy", "lin_ucb", "--save", saved)
    fresh = simulate(2000, seed=1)
    plain = cli.json("evaluate", write(fresh), "--policy", f"p={saved}")
    assert covers(estimate(plain, "p"), 0.79)
    moved = fresh[fresh.columns[::-1]].assign(extra=1.5)
    other = cli.json(
        "evaluate", write(moved), "--policy", f"p={saved}", "--arms", "water,tea,coffee"
    )
    assert estimate(other, "p", "ips")["value"] == estimate(plain, "p", "ips")["value"]

    assert "needs a column 'x'" in cli.refusal(
        "evaluate", write(fresh.drop(columns="x")), "--policy", saved
    )
    fresh.loc[5, "action"] = "juice"
    assert "line 7: the action 'juice' is not among the 3 arms" in cli.refusal(
        "evaluate", write(fresh), "--policy", saved
    )


def test_arms_that_were_not_eligible_earn_no_policy_anything(cli, write, tmp_path):
    saved = tmp_path / "p.policy"
    cli("evaluate", write(simulate(2000, seed=1)), "--policy", "lin_ucb", "--save", saved)
    frame = simulate(4000, epsilon=1).assign(eligible_arms="")
    closed = frame.index % 2 == 0
    frame.loc[closed, ["eligible_arms", "propensity"]] = "water | tea", 0.5
    log = write(frame[~(closed & (frame.action == "coffee"))])  # leaves 2 closed rows in 5
    for arms in ([], ["--arms", "water,tea,coffee"]):
        found = cli.json("evaluate", log, "--policy", f"random,p={saved},lin_ucb", *arms)
        assert causes(found)[0] == ("cannot tell", "same_policy")
        for policy in ("p", "lin_ucb"):
            assert covers(estimate(found, policy), 0.6 * 0.79 + 0.4 * 0.5)
            assert estimate(found, policy)["high"] < 0.75


def test_a_saved_policy_fills_gaps_and_orders_categories_in_its_own_way(cli, write, tmp_path):
    earlier, saved = simulate(2000, seed=1), tmp_path / "p.policy"
    earlier = earlier[earlier.x > -0.5].sort_values("city")
    cli("evaluate", write(earlier), "--policy", "lin_ucb", "--save", saved)
    frame = simulate(1000).sort_values("city", ascending=False)
    gaps = frame.x > 0.5
    found = [
        cli.json("evaluate", write(frame.assign(x=frame.x.mask(gaps, x))), "--policy", f"p={saved}")
        for x in (np.nan, earlier.x.mean(), -0.5)
    ]
    missing, its_mean, the_logs_mean = (estimate(each, "p", "ips")["value"] for each in found)
    assert missing == its_mean != the_logs_mean


@pytest.mark.parametrize("propensity", ["propensity", "estimate"])
def test_a_greedy_logger_cannot_tell(cli, write, propensity):
    frame = simulate(1500)
    frame = frame.assign(action=best_drink(frame), propensity=1.0)
    frame["other"] = np.where(frame.action == "tea", "coffee", "tea")
    policies = "choice:other,always:water,random"
    found = cli.json("evaluate", write(frame), "--policy", policies, "--propensity", propensity)
    assert causes(found) == [("cannot tell", "deterministic_logger")] * 3
    for row in found["estimates"][:12]:
        assert row["low"] <= 0
        assert row["high"] >= 1
    text = cli("evaluate", write(frame), "--policy", policies, "--propensity", propensity).stdout
    assert "dr ?" in text
    assert "*" not in text


def test_wrong_propensities_and_leaks_are_noticed(cli, write):
    frame = simulate(3000)
    halved = write(frame.assign(propensity=frame.propensity / 2))
    assert causes(cli.json("evaluate", halved, "--policy", "random")) == [
        ("cannot tell", "mean_weight")
    ]
    leaky = write(frame.assign(revenue=frame.reward * 9.5))
    assert causes(cli.json("evaluate", leaky, "--policy", "always:water")) == [
        ("cannot tell", "leak")
    ]


def test_missing_propensities_are_estimated_only_when_asked(cli, write):
    log = write(simulate(4000).drop(columns="propensity"))
    assert "--propensity estimate" in cli.refusal("evaluate", log, "--policy", "random")
    found = cli.json("evaluate", log, "--policy", "random", "--propensity", "estimate")
    assert found["propensities"] == "estimated"
    assert "estimated" in found["verdicts"][0]["reason"]
    assert found["verdicts"][0]["mean_weight"] == pytest.approx(1, abs=0.03)
    assert covers(estimate(found, "random", "ips"), 0.4)


def test_rows_without_a_reward_are_counted_and_left_out(cli, write):
    frame = simulate(300)
    gappy = frame.astype({"reward": object})
    gappy.loc[:9, "reward"] = ["", "NA"] * 5
    found = cli.json("evaluate", write(gappy))
    assert (found["events"], found["rows"], found["rows_without_reward"]) == (300, 290, 10)
    assert found["logger"]["value"] == pytest.approx(frame.reward[10:].mean())
    assert "10 rows have no reward" in cli("evaluate", write(gappy)).stdout


def test_a_log_reads_the_same_however_it_is_saved(cli, write, tmp_path):
    frame = simulate(300)
    clean = cli.json("evaluate", write(frame))["estimates"]
    (tmp_path / "log.gz").write_bytes(gzip.compress(frame.to_csv(index=False).encode("utf-16")))
    renamed = frame.rename(columns={"action": "Shown", "reward": "Bought", "propensity": "p"})
    for arguments in [
        [tmp_path / "log.gz", "--encoding", "utf-16"],
        [write(frame, "european.csv", sep=";", decimal=",", lineterminator="\r\n")],
        [write(frame.astype({"reward": bool}), "words.csv")],
        [write(frame.assign(reward=-frame.reward), "costs.csv"), "--cost", "reward"],
        [write(renamed, "named.csv"), "--action=Shown", "--reward=Bought", "--propensity=p"],
        [write(frame, "bare.csv", header=False), "--action=3", "--reward=4", "--propensity=5"],
    ]:
        assert cli.json("evaluate", *arguments)["estimates"] == clean, arguments
    assert cli.json("evaluate", "-", input=frame.to_csv(index=False))["estimates"] == clean


def test_a_long_log_streams_and_may_bring_new_actions_late(cli, write):
    frame = simulate(60_000)
    plain = cli.json("evaluate", write(frame), "--set", "train_rows=1000")
    assert 0.7 < estimate(plain, "auto")["low"] < 0.8  # untrained, it would earn 0.5
    frame.loc[59_000:, "action"] = frame.action[59_000:].replace("water", "juice")
    found = cli.json("evaluate", write(frame), "--set", "train_rows=1000")
    assert (found["rows"], found["arms"]) == (60_000, 4)
    expected = (frame.reward / frame.propensity).mean() / 4
    assert estimate(found, "random", "ips")["value"] == pytest.approx(expected, abs=1e-12)


HEAD = "x,action,reward,propensity\n1.5,a,1,0.5\n2.5,b,0,0.5\n"


@pytest.mark.parametrize(
    ("text", "flags", "words"),
    [
        (HEAD + "3,a,1,0\n", [], "line 4: the propensity is 0;"),
        (HEAD + "3,a,1,1.2\n", [], "line 4: the propensity is 1.2;"),
        (HEAD + "3,a,1,\n", [], "line 4: there is a reward, but column 'propensity' has no"),
        (HEAD + "3,,1,0.5\n", [], "line 4: there is a reward, but no action"),
        (HEAD + "3,a,lots,0.5\n", [], "line 4: column 'reward' has 'lots'"),
        (HEAD + "3,c,1,0.5\n", ["--arms", "a,b"], "line 4: the action 'c' is not among"),
        (
            "action,reward,prob\n0,1,1\n1,0,1\n2,1,1\n",
            ["--arms", "2"],
            "line 4: the action '2' is not",
        ),
        (
            "action,reward,prob,e\na,1,1,a|b\nb,1,1,a\n",
            ["--eligible=e"],
            "line 3: the action 'b' is not",
        ),
        (
            "action,reward,prob,e\na,1,1,a|c\n",
            ["--eligible=e", "--arms=a,b"],
            "the eligible arm 'c'",
        ),
        (HEAD + "3,a,2e30,0.5\n", [], "line 4: the reward is 2e+30;"),
        (HEAD + "3,a,1,1e-31\n", [], "it must be at least 1e-30"),
        (HEAD, ["--arms", "10001"], "n_arms"),
        (HEAD, ["--policy", "random", "--set", "epsilon=0.1"], "a saved one keeps its own"),
        (HEAD, ["--action", "acton"], "did you mean 'action'"),
        (HEAD, ["--reward", "action"], "named for two things"),
        (HEAD, ["--policy", "lin_ubc"], "lin_ucb"),
        (HEAD, ["--policy", "columns:q_"], "no column 'q_'"),
        (HEAD, ["--policy", "random", "--save", "p"], "needs a policy that learns"),
        (HEAD, ["--set", "k=2"], "one action"),
        ("a,b\n1,2\n", [], "name the column of actions with --action"),
        (
            "action,reward,prob,qa,qb\na,1,1,.5,.5\nb,1,1,.5,.4\n",
            ["--policy", "columns:q"],
            "line 3: the",
        ),
        ("action,reward,prob\na,,1\nb,,1\n", [], "no decision with a reward; 2 have none"),
        ("", [], "empty"),
    ],
)
def test_bad_input_is_named(cli, write, tmp_path, text, flags, words):
    assert words in cli.refusal("evaluate", write(text), *flags, cwd=tmp_path)


def table_of_arms(count):
    return "action,reward,propensity\n" + "".join(f"a{n},{n % 2},0.001\n" for n in range(count))


@pytest.mark.parametrize(
    ("limit", "log_of", "policies_of", "words"),
    [
        (10_000, table_of_arms, None, "too many for arms"),
        (1000, None, lambda count: ",".join(f"p{n}=random" for n in range(count)), "1 to 1000"),
    ],
)
def test_limits(cli, write, limit, log_of, policies_of, words):
    def arguments(count):
        log = write(log_of(count) if log_of else HEAD)
        policies = policies_of(count) if policies_of else "random"
        return "evaluate", log, "--policy", policies, "--set", "folds=2"

    cli(*arguments(limit))
    assert words in cli.refusal(*arguments(limit + 1))


def test_the_log_is_never_overwritten(cli, write):
    log = write(HEAD)
    assert "would replace" in cli.refusal("evaluate", log, "--save", log)
    assert "would replace" in cli.refusal("run", log, "--label", "action", "--log", log)
    assert log.read_text() == HEAD


@pytest.mark.parametrize("logger", ["random", "bts"])
def test_the_open_bandit_dataset(cli, data, logger):
    folder = data / "obd" / logger / "men"
    frame = pd.read_csv(folder / "men.csv.gz")
    found = cli.json("evaluate", folder, "--policy", "random")
    assert (found["log_format"], found["rows"], found["arms"]) == ("obd", 10_000, 34)
    expected = (frame.click / frame.propensity_score).mean() / 34
    assert estimate(found, "random", "ips")["value"] == pytest.approx(expected, abs=1e-12)
    assert covers(estimate(found, "random"), 0.0046)  # what the random logger earned
    assert estimate(found, "random")["high"] - estimate(found, "random")["low"] < 0.02
    assert found["verdicts"][0]["verdict"] == "cannot tell"


def test_rows_are_taken_in_order_of_time(cli, write):
    frame = simulate(500).assign(at=pd.date_range("2024-03-01", periods=500, freq="h"))
    flags = ["--set", "time=at", "--set", "split=forward", "--set", "ignore=[city]"]
    found = [
        cli.json("evaluate", write(rows), *flags)
        for rows in (frame, frame.sample(frac=1, random_state=0))
    ]
    first, second = ([row["value"] for row in each["estimates"]] for each in found)
    assert first == pytest.approx(second, abs=1e-12)
    assert found[0]["verdicts"][1]["rows"] == 375


def test_a_run_logs_its_decisions_with_exact_propensities(cli, tmp_path):
    log = tmp_path / "log.csv"
    flags = ["--rounds", 3000, "--seeds", 2, "--set", "epsilon=0.25", "--log", log]
    runs = cli.json("run", "wheel", "--policy", "random,lin_ucb", *flags)["runs"]
    frame = pd.read_csv(log)
    assert list(frame) == ["x1", "x2", "action", "reward", "propensity"]
    (best,) = (run for run in runs if (run["policy"], run["seed"]) == ("lin_ucb", 0))
    assert frame.reward.sum() == pytest.approx(best["reward"])
    assert frame.propensity[0] == pytest.approx(0.2)  # all five arms tie at first
    assert sorted(set(frame.propensity[50:].round(12))) == [0.05, 0.8]
    found = cli.json("evaluate", log, "--policy", "random")
    (long,) = cli.json("run", "wheel", "--policy=random", "--rounds=500000", "--seeds=1")["runs"]
    assert covers(estimate(found, "random"), long["reward"] / 500_000)


def test_a_learning_logger_is_followed_forward(cli, write, tmp_path):
    frame = simulate(2000)
    table, log = write(frame[["x"]].assign(label=best_drink(frame))), tmp_path / "out.csv"
    cli("run", table, "--label", "label", "--policy", "squarecb", "--seeds", 1, "--log", log)
    assert cli.json("evaluate", log)["split"] == "forward"


def test_a_table_s_log_keeps_its_names_and_values(cli, write, tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "reward": rng.integers(1000, 9999, 400) / 1000,
            "when, exactly": pd.date_range("2024-01-01", periods=400).strftime("%d/%m/%Y"),
            "offer": rng.choice(["+1 free", "=half", 'a "big" one'], 400),
        }
    )
    frame["label"] = np.where(frame.offer == "=half", "+gift", "-none")
    table, log, saved = write(frame, sep=";", decimal=","), tmp_path / "out.csv", tmp_path / "p"
    run = ["run", table, "--label", "label", "--seeds", 1, "--set", "decimal=comma"]
    cli(*run, "--policy", "random", "--log", log)
    cli(*run, "--policy", "lin_ucb", "--save", saved)
    written = pd.read_csv(log)
    assert sorted(written.reward) == sorted(frame.reward)
    assert written["when, exactly"].min() == "2024-01-01"
    assert set(written.logged_action) == {"'+gift", "'-none"}
    found = cli.json("evaluate", log, "--policy", f"p={saved}")
    assert estimate(found, "p", "snips")["value"] == pytest.approx(1, abs=1e-12)
