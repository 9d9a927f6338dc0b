"""The live loop, in one process and on a clock of the test's own."""

import json
import os
import pickle
import shutil
import sqlite3
import time
from collections import Counter
from datetime import datetime, timedelta
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bench import router

import pullarm
from pullarm import Policy
from pullarm.live import Loop, _learning
from pullarm.live._holdback import Comparison
from pullarm.live._serving import Server

FIXTURES = Path(__file__).parent.parent / "fixtures"
USERS = pd.DataFrame({"age": [20.5, 40.0, 60.0], "device": ["phone", "laptop", "phone"]})
ITEMS = pd.DataFrame({"sku": list("abcde"), "price": [1.5, 2.0, 3.0, 4.0, 5.0]})
DRINKS = ["tea", "coffee", "cola"]
ROW = {"age": 30, "device": "phone"}


class Clock:
    now = 1.8e9

    def __call__(self):
        return self.now


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def make(tmp_path, clock):
    def make(policy=None, name="shop.db", **settings):
        policy = policy or Policy("lin_ucb", like=USERS, arm_names=DRINKS)
        return Loop(tmp_path / name, policy, clock=clock, **{"durable": False, **settings})

    return make


def play(loop, count, best="tea", **arguments):
    decisions = [loop.choose(ROW, **arguments) for _ in range(count)]
    for decision in decisions:
        loop.reward(decision.id, np.equal(decision.arm, best))
    return decisions


def favourite(loop):
    return Counter(loop.choose(ROW).arm for _ in range(60)).most_common(1)[0][0]


def stored(loop):
    with sqlite3.connect(loop.path) as connection:
        return list(connection.iterdump())


def test_the_log_holds_what_was_decided_and_heard(make, clock):
    loop = make(window=60, default_reward=-1)
    heard, silent = loop.choose(ROW | {"secret": "x"}), loop.choose({"Age": "41", "device": None})
    assert loop.reward(heard.id, 2.5) == "stored"
    clock.now += 61
    log = Loop(loop.path, clock=clock).log()
    assert log.decision_id.tolist() == [heard.id, silent.id]
    assert log.age.tolist() == [30, 41]
    assert log.device.isna().tolist() == [False, True]
    assert log.action.tolist() == [heard.arm, silent.arm]
    assert log.propensity.tolist() == [heard.propensity, silent.propensity]
    assert log.reward.tolist() == [2.5, -1]
    assert log.decision_time[0].timestamp() == 1.8e9
    assert "secret" not in "".join(stored(loop))
    assert {os.stat(path).st_mode & 0o777 for path in loop.path.parent.iterdir()} == {0o600}


def test_rewards_that_repeat_differ_come_late_or_are_unknown(make, clock):
    loop = make(window=60)
    first, second = loop.choose(ROW), loop.choose(ROW)
    assert [loop.reward(first.id, each) for each in (1, 1.0, 5)] == [
        "stored",
        "repeated",
        "disputed",
    ]
    clock.now += 100
    assert [loop.reward(second.id, 1) for _ in range(2)] == ["late", "late"]
    forged = second.id[:-1] + ("0" if second.id[-1] != "0" else "1")
    for id in [forged, forged, "", "9" * 40, "'; DROP TABLE decisions; --", "\ud800\0"]:
        assert loop.reward(id, 1) == "unknown"
    assert loop.log().reward.tolist() == [1, 0]
    found = loop.report().description
    assert [found[key] for key in ("late", "disputed", "unknown", "defaulted")] == [1, 1, 5, 1]


def test_a_closed_decision_takes_no_reward_from_a_slow_clock(make, clock):
    loop = make(window=60)
    decision = loop.choose(ROW)
    assert Loop(loop.path, clock=lambda: clock.now + 61).update() == 1
    assert loop.reward(decision.id, 1) == "late"


def test_quick_clicks_do_not_overtake_the_silence(make, clock):
    loop = make(window=60)
    for i in range(100):
        decision = loop.choose(ROW)
        if i % 10 == 5:
            loop.reward(decision.id, 1)
    assert (loop.update(), len(loop.log()), loop.version) == (0, 0, 1)
    clock.now += 61
    assert (loop.update(), loop.update(), loop.log().reward.mean()) == (100, 0, 0.1)


def test_an_update_teaches_what_learn_does(make):
    policy = Policy("lin_ucb", like=USERS, arm_names=DRINKS)
    loop, rng = make(policy), np.random.default_rng(0)
    rows = [{"age": rng.uniform(18, 70), "device": rng.choice(USERS.device)} for _ in range(300)]
    decisions, rewards = [loop.choose(row) for row in rows], rng.normal(size=300)
    for decision, reward in zip(decisions, rewards, strict=True):
        loop.reward(decision.id, reward)
    assert loop.update() == 300
    policy.learn(rows, [decision.arm for decision in decisions], rewards)
    np.testing.assert_allclose(loop.policy().predict(USERS), policy.predict(USERS), rtol=1e-9)


def test_a_racing_updater_learns_nothing_twice(make, monkeypatch):
    loop = make()
    play(loop, 30)
    rival, teach = Loop(loop.path, clock=loop.clock), _learning.teach

    def interrupted(*arguments):
        monkeypatch.setattr(_learning, "teach", teach)
        assert rival.update() == 30
        teach(*arguments)

    monkeypatch.setattr(_learning, "teach", interrupted)
    assert (loop.update(), loop.policy().observations, loop.version) == (0, 30, 2)


def test_workers_pick_up_updates_and_obey_a_rollback_at_once(make):
    loop = make()
    worker = pickle.loads(pickle.dumps(loop))
    play(worker, 100, "tea")
    loop.update()
    play(loop, 1000, "cola")
    loop.update()
    patience = time.monotonic() + 30
    while worker.choose(ROW).version < 3 and time.monotonic() < patience:
        pass
    assert favourite(worker) == "cola"
    loop.rollback(2)
    assert (worker.choose(ROW).version, favourite(worker)) == (4, "tea")
    assert [each["decisions"] for each in loop.versions()] == [0, 100, 1000, 0]


def test_old_versions_are_thinned_to_one_a_day(make, clock):
    loop = make()
    for _ in range(3):
        for _ in range(12):
            play(loop, 1)
            loop.update()
        clock.now += 86_400
    assert [each["version"] for each in loop.versions()] == [1, 13, 25, *range(28, 38)]
    with pytest.raises(ValueError, match="those that are kept are 1, 13, 25, 28"):
        loop.rollback(2)


def test_a_restart_keeps_what_was_learned_and_takes_new_settings(make):
    loop = make(window=10, holdback=0.2)
    play(loop, 20)
    loop.update()
    assert make(window=10).version == 2
    again = make(window=timedelta(minutes=1))
    assert again.policy().observations == 20
    assert (loop.settings["window"], loop.settings["holdback"]) == (60, 0.2)
    with pytest.raises(ValueError, match="the loop of another policy"):
        make(Policy("lin_ts", like=USERS, arm_names=DRINKS))


@pytest.mark.parametrize("name", ["lin_ucb", "lin_ts", "auto", "squarecb"])
@pytest.mark.parametrize(
    ("k", "settings"),
    [
        (1, {}),
        (2, {}),
        (1, {"holdback": 0.3, "baseline": "b"}),
        (3, {"holdback": 0.4, "baseline": "b"}),
    ],
)
def test_propensities_are_the_chances_of_what_is_shown(make, name, k, settings):
    """Each arm's inverse propensities in each slot then average 1."""
    policy = Policy(name, like=USERS, items=ITEMS)
    policy.learn([ROW] * 10, list("abcde") * 2, [0.5, 0, 0.2, 1, 0] * 2)
    loop, count = make(policy, epsilon=0.3, **settings), 1500
    pages = [loop.choose(ROW, k=k, eligible=list("abde")) for _ in range(count)]
    arms, chances = np.array([p.arm for p in pages]), np.array([p.propensity for p in pages])
    assert all(len(set(page)) == k and "c" not in page for page in arms)
    for arm in "abde":
        weights = (arms == arm) / chances
        assert (abs(weights.mean(axis=0) - 1) < 5.5 * weights.std(axis=0) / count**0.5).all()


def test_by_default_a_sure_policy_still_explores(make):
    loop = make()
    play(loop, 200)
    loop.update()
    chances = {round(loop.choose(ROW).propensity, 9) for _ in range(400)}
    assert chances == {round(0.1 / 3, 9), round(0.9 + 0.1 / 3, 9)}


def test_a_user_stays_on_one_side_of_the_holdback(make):
    loop = make(holdback=0.25, baseline="cola")
    sides = [
        [loop.choose(ROW | {"user_id": user}), loop.choose(ROW, unit=str(user))]
        for user in range(800)
    ]
    assert all(a.held_back == b.held_back for a, b in sides)
    assert np.mean([a.held_back for a, _ in sides]) == pytest.approx(0.25, abs=0.05)
    assert {a.arm for a, _ in sides if a.held_back} == {"cola"}


def test_a_policy_learns_in_the_shadow_and_then_takes_over(make):
    loop = make(holdback=1)
    with pytest.raises(ValueError, match="give one"):
        loop.choose(ROW)
    for arm in DRINKS:
        shown = play(loop, 50, "coffee", baseline=arm)
        assert {(decision.arm, decision.propensity) for decision in shown} == {(arm, 1)}
    assert (loop.update(), len(loop.log())) == (150, 150)
    assert "in the shadow" in repr(loop.report())
    loop.configure(holdback=0)
    later = play(loop, 100, "coffee")
    assert sum(decision.arm == "coffee" for decision in later) > 75
    assert loop.log().decision_id.tolist() == [decision.id for decision in later]
    loop.export(path := loop.path.with_name("all.parquet"))
    assert len(pd.read_parquet(path)) == 250


def test_pages_of_a_catalogue_that_changes(make, clock):
    loop, rng = make(Policy("glm", like=USERS, items=ITEMS), epsilon=0.5), np.random.default_rng(0)
    rates, looks = dict(zip("abcdef", [0.1, 0.2, 0.3, 0.4, 0.5, 0.8], strict=True)), [1, 0.5]
    for day in range(4):
        if day == 2:
            loop.add_items(pd.DataFrame({"sku": ["f"], "price": [8.0]}))
            loop.retire_arm("a")
        for _ in range(900):
            page = loop.choose(ROW | {"age": rng.uniform(18, 70)}, k=2)
            for arm, look in zip(page.arm, looks, strict=True):
                if rng.random() < rates[arm] * look:
                    assert loop.reward(page.id, 1, arm=arm) == "stored"
        clock.now += 86_400
        assert loop.update() == 900
    assert loop.policy().inspect("slots")[1] == pytest.approx(0.5, abs=0.12)
    found = pullarm.evaluate(loop.log(), ["random"])
    assert (found.description["slots"], found.description["split"]) == (2, "forward")
    row, truth = found.estimate("random"), 0.75 * (0.3 + 0.44) / 2
    assert abs(row["value"] - truth) < 4.5 * row["standard_error"]

    loop.rollback(2)
    assert (loop.policy().arm_names, loop.policy().retired) == (list("abcdef"), [0])
    with pytest.raises(ValueError, match="give a reward for each"):
        loop.reward(page.id, 1)


def test_every_kind_of_column_is_logged_as_the_policy_read_it(make):
    like = pd.DataFrame(
        {
            "number": [1.5, None, 3.0],
            "flag": [True, False, True],
            "zip": ["10115", "NA", "=1"],
            "joined": pd.to_datetime(["2024-01-01 10:00", "2024-03-01 12:30", "2024-05-01 01:00"]),
            "stay": pd.to_timedelta([60, 90, 3600], "s"),
            "vector": [[0.0, 1.0], [1.0, 0.5], [2.0, 2.0]],
            "words": ["a red hat", "a blue coat", "red"],
            "action": ["view", "buy", "view"],
        }
    )
    policy = Policy("lin_ucb", like=like, arm_names=["a|b", "c"], types={"words": "text"})
    policy.learn(like, ["a|b", "c", "c"], [1.0, 0.0, 2.0])
    rows = like.to_dict("records")
    rows += [rows[0] | {"number": "2.5", "flag": "no", "zip": 10115, "joined": "2024-02-03 04:05"}]
    rows += [
        rows[1] | {"stay": "5 min", "vector": np.array([-1e-5, 3]), "joined": datetime(2024, 1, 1)}
    ]
    rows += [dict.fromkeys(like)]
    loop = make(policy)
    for row in rows * 20:
        loop.reward(loop.choose(row).id, 1)
    log = loop.log()
    np.testing.assert_allclose(policy.predict(log[:6]), policy.predict(rows), rtol=1e-6)
    assert [log[name].dtype.kind for name in ["number", "joined", "stay"]] == ["f", "M", "m"]
    found = pullarm.evaluate(log, "random")
    assert (found.rows, found.description["arms"]) == (120, 2)


@pytest.mark.parametrize("row", [None, [0.5, 2.0]])
def test_a_policy_without_names(make, row):
    loop = make(Policy("auto", n_arms=3))
    for _ in range(150):
        decision = loop.choose(row, eligible=[True, False, True])
        loop.reward(decision.id, decision.arm == 2)
    with pytest.raises(ValueError, match="features"):
        loop.choose([1.0, 2.0, 3.0])
    assert loop.update() == 150
    assert loop.policy().choose(row, explore=False) == 2
    found = pullarm.evaluate(loop.log(), "always:2")
    assert found.estimate("always:2", "snips")["value"] == pytest.approx(1)


def test_pruning_exports_first_and_spares_what_is_unlearned(make, clock, tmp_path):
    loop = make()
    old = play(loop, 40)
    loop.update()
    play(loop, 5)
    clock.now += 10 * 86_400
    play(loop, 7)
    assert (len(loop.log(since=timedelta(1))), len(loop.log(until=clock.now))) == (7, 45)
    (taken := tmp_path / "taken.parquet").write_text("mine")
    with pytest.raises(FileExistsError):
        loop.prune(timedelta(7), export=taken)
    assert (taken.read_text(), len(loop.log())) == ("mine", 52)
    assert loop.prune(timedelta(7), export=tmp_path / "old.parquet") == 40
    assert pullarm.evaluate(tmp_path / "old.parquet", "random").rows == 40
    assert loop.reward(old[0].id, 1) == "unknown"
    assert (loop.update(), loop.prune(clock.now + 1)) == (12, 12)
    play(loop, 3)
    assert (loop.update(), loop.policy().observations) == (3, 55)


def test_one_machine_learns_from_the_copies_of_others(make, clock, tmp_path):
    here, there = make(), make(name="there.db")
    play(here, 10)
    play(there, 90)
    waiting = there.choose(ROW)
    there.copy(first := tmp_path / "first.db")
    there.reward(waiting.id, 1)
    clock.now += 86_400
    assert (here.update([first]), here.update(first)) == (100, 0)
    there.copy(second := tmp_path / "second.db")
    assert here.update([second, first, second]) == 1
    assert os.stat(first).st_mode & 0o777 == 0o600
    here.policy().save(shipped := tmp_path / "shipped.policy")
    there.publish(shipped)
    assert (favourite(there), there.policy().observations) == ("tea", 101)
    with pytest.raises(ValueError, match="is a copy"):
        Loop(first).choose(ROW)


def test_machines_that_began_from_one_file_are_not_mixed_up(make, clock, tmp_path):
    def learn_from_a_clone(name):
        here.close()
        there = Loop(shutil.copy(here.path, tmp_path / f"{name}.db"), clock=clock)
        play(here, 10)
        play(there, 30)
        there.copy(tmp_path / f"{name}-copy.db")
        return here.update([tmp_path / f"{name}-copy.db"])

    here = make()
    assert learn_from_a_clone("unused") == 40
    with pytest.raises(ValueError, match="began as the same file"):
        learn_from_a_clone("used")


def test_no_decision_holds_up_the_rest_for_ever(make, clock):
    loop = make(window=3_600_000)
    loop.choose(ROW)
    loop.configure(window=3600)
    Loop(loop.path, clock=lambda: clock.now + 3e7).choose(ROW)
    play(loop, 10)
    clock.now += 3601
    assert loop.update() == 12


def test_a_rollback_is_not_undone_by_rewards_that_were_waiting(make):
    loop = make()
    play(loop, 100, "tea")
    loop.update()
    play(loop, 500, "cola")
    loop.rollback(2)
    play(loop, 5, "tea")
    assert (loop.update(), favourite(loop), len(loop.log())) == (5, "tea", 605)


@pytest.fixture
def seeded(monkeypatch):
    """A loop draws afresh by design; this gives each version a stream of its own number."""
    start = Server.__init__

    def start_seeded(self, version, policy, settings):
        policy.reseed(version)
        start(self, version, policy, settings)

    monkeypatch.setattr(Server, "__init__", start_seeded)


def test_a_long_spell_under_budget_does_not_sink_the_price(make):
    def fond_of(arm):
        policy = Policy("lin_ucb", like=USERS, arm_names=DRINKS)
        policy.learn([ROW] * 300, DRINKS * 100, [each == arm for each in DRINKS] * 100)
        return policy

    costs = {"tea": 0.15, "coffee": 0.6, "cola": 60}
    loop = make(fond_of("coffee"), costs=costs, budget=1, epsilon=0)
    assert {loop.choose(ROW).arm for _ in range(4000)} == {"coffee"}
    loop.publish(fond_of("cola"))
    assert 0 < [loop.choose(ROW).arm for _ in range(100)].count("cola") < 15


@pytest.mark.usefixtures("seeded")
def test_a_very_dear_arm_does_not_starve_the_middle_one(make):
    costs, pay = {"tea": 0.15, "coffee": 0.6, "cola": 60}, {"tea": 0.4, "coffee": 0.7, "cola": 0.9}
    loop, shown = make(costs=costs, budget=1), []
    for _ in range(60):
        for decision in [loop.choose(ROW) for _ in range(100)]:
            loop.reward(decision.id, pay[decision.arm])
            shown.append(decision.arm)
        loop.update()
    assert np.mean([costs[arm] for arm in shown]) < 1.1
    assert np.mean([pay[arm] for arm in shown]) > 0.65


def test_odd_text_and_numbers_reach_the_log_and_the_report(make):
    loop = make()
    loop.reward(loop.choose(ROW | {"device": "pho\0ne\ud800"}).id, Decimal("19.99"))
    assert pullarm.evaluate(loop.log(since="2020-01-01"), "random").logger["value"] == 19.99
    assert len(loop.report().description["unseen"]) == 1


def test_a_published_policy_does_not_bring_retired_arms_back(make):
    loop = make()
    loop.retire_arm("tea")
    loop.publish(Policy("glm", like=USERS, arm_names=["milk", *DRINKS]))
    assert {loop.choose(ROW).arm for _ in range(200)} == {"milk", "coffee", "cola"}


def test_a_budget_of_nothing_is_kept(make):
    loop = make(costs=[5, 0, 0], budget=0)
    play(loop, 50, eligible=["tea"])
    loop.update()
    assert "tea" not in {decision.arm for decision in play(loop, 100)}


@pytest.mark.parametrize("scale", [1, 1000])
def test_a_router_keeps_its_budget_and_beats_a_random_mix(tmp_path, scale):
    found = router.simulate(tmp_path / "router.db", budget=4, decisions=3000, scale=scale)
    assert found.cost == pytest.approx(4, rel=0.03)
    assert found.reward > 1.08 * found.random_mix


def test_a_budget_is_a_ceiling_that_also_limits_exploring(make):
    costs = {"tea": 1, "coffee": 10, "cola": 100}
    loop = make(costs=costs, budget=60)
    play(loop, 100)
    loop.update()
    assert np.mean([costs[decision.arm] for decision in play(loop, 500)]) < 15
    loop.configure(budget=2)
    assert loop.report().description["settings"]["epsilon"] == pytest.approx(1 / 36 / 4)


def test_the_report_goes_by_day_and_keeps_text_as_text(make, clock, cli):
    loop = make(holdback=0.5, baseline="cola", epsilon=0)
    assert loop.report().description["decisions"] == 0
    for _ in range(3):
        play(loop, 200)
        loop.reward(loop.choose(ROW | {"device": "<script>x</script>"}).id, 0)
        loop.update()
        clock.now += 86_400
    report, log = loop.report(), loop.log()
    found, own = report.description, log[log.policy_version.notna()]
    by_day = own.groupby(own.decision_time.dt.date).reward.mean()
    assert [day["reward"] for day in found["days"]] == pytest.approx(by_day.tolist())
    assert found["verdict"] == "better"
    assert found["difference_low"] < own.reward.mean() < found["difference_high"]
    shares = {each["arm"]: each["share"] for each in found["arms"]}
    assert shares == pytest.approx(log.action.value_counts(normalize=True).to_dict())
    assert found["unseen"] == [{"column": "device", "value": "<script>x</script>", "decisions": 3}]
    page = Path(report.path)
    assert "<script>x" not in page.read_text()
    assert (page.parent / "charts" / "difference.svg").exists()
    assert cli.json("report", page.parent)["days"] == json.loads(json.dumps(found["days"]))


@pytest.mark.parametrize("users", [None, 300])
def test_the_sequence_holds_under_drift_a_changing_share_and_regulars(users):
    def misses(rng):
        comparison, missed = Comparison(), False
        places, keenness = rng.random(3000), rng.random(3000) ** 4
        for day in range(15):
            share, rate = (0.5, 0.1) if day < 5 else (0.1, 0.6)
            for user in rng.integers(users or 3000, size=200).tolist():
                place = places[user] if users else rng.random()
                click = rng.random() < rate * keenness[user]
                comparison.add(users and str(user), float(click), share, bool(place < share))
            _, low, high = comparison.interval() or (0, 0, 0)
            missed |= not low <= 0 <= high
        return missed

    assert sum(misses(np.random.default_rng(seed)) for seed in range(100)) <= 5


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda loop, id: loop.choose({"age": 30}), "lacks the column 'device'"),
        (lambda loop, id: loop.choose(ROW | {"age": "old"}), "column 'age' has 'old'"),
        (lambda loop, id: loop.choose(USERS), "one row at a time"),
        (lambda loop, id: loop.choose([30, "phone"]), "must be a mapping"),
        (lambda loop, id: loop.choose(ROW, eligible=["milk"]), "no arm 'milk'"),
        (lambda loop, id: loop.choose(ROW, k=4), "only 3 arms"),
        (lambda loop, id: loop.choose(ROW | {"device": "x" * 2**20}), "over 1 MiB"),
        (lambda loop, id: loop.reward(id, "1"), "reward must be a number"),
        (lambda loop, id: loop.reward(id, None), "reward must be a number"),
        (lambda loop, id: loop.reward(id, float("nan")), "reward is nan"),
        (lambda loop, id: loop.reward("unknown", float("inf")), "reward is inf"),
        (lambda loop, id: loop.reward(id, [1, 0]), "give a reward for each"),
        (lambda loop, id: loop.reward(7, 1), "id must be the string"),
        (lambda loop, id: loop.configure(windw=3), "no setting 'windw'"),
        (lambda loop, id: loop.configure(holdback=10), r"must be in \[0, 1\]"),
        (lambda loop, id: loop.configure(baseline="milk"), "no arm 'milk'"),
        (lambda loop, id: loop.configure(budget=3), "needs costs"),
        (lambda loop, id: loop.configure(costs={"tea": 1}), "none for the arm 'coffee'"),
        (lambda loop, id: loop.configure(costs=[2, 3, 4], budget=1), "cheapest choice costs 2"),
        (lambda loop, id: loop.configure(costs=[1, 1, 31], budget=2, epsilon=0.2), "at most 0.1"),
        (lambda loop, id: loop.publish(Policy("auto", like=USERS, arm_names=DRINKS[:2])), "'cola'"),
        (lambda loop, id: loop.publish(Policy("auto", arm_names=DRINKS)), "need a new loop"),
        (lambda loop, id: loop.prune([7]), "until must be a date"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_stored(make, call, cause):
    loop = make()
    id = loop.choose(ROW).id
    before = stored(loop)
    with pytest.raises((ValueError, TypeError), match=cause):
        call(loop, id)
    assert stored(loop) == before


def test_a_reward_that_could_not_be_learned_is_refused(make):
    loop = make(Policy("thompson", n_arms=2, likelihood="bernoulli"))
    with pytest.raises(ValueError, match=r"needs them in \[0, 1\]"):
        loop.reward(loop.choose().id, 2)


def test_files_that_are_not_a_loops_are_left_alone(make, tmp_path):
    (tmp_path / "text.db").write_text("a,b\n" * 100)
    with sqlite3.connect(tmp_path / "other.db") as connection:
        connection.execute("CREATE TABLE decisions (x)")
    make(name="newer.db")
    with sqlite3.connect(tmp_path / "newer.db") as connection:
        connection.execute("PRAGMA user_version = 99")
    connection.close()
    for name, cause in [
        ("text", "not a loop's"),
        ("other", "not a loop's"),
        ("newer", "format 99"),
    ]:
        before = (tmp_path / f"{name}.db").read_bytes()
        with pytest.raises(ValueError, match=cause):
            make(name=f"{name}.db")
        assert (tmp_path / f"{name}.db").read_bytes() == before
    with pytest.raises(FileNotFoundError):
        Loop(tmp_path / "absent.db")
    with pytest.raises(ValueError, match="must know its arms"):
        make(Policy("auto"), "absent.db")
    assert len(list(tmp_path.iterdir())) == 3


def test_format_1_opens_whole_and_goes_on(tmp_path, clock):
    loop = Loop(shutil.copy(FIXTURES / "loop-1.db", tmp_path), clock=clock)
    log = loop.log()
    assert (len(log), log.reward.sum(), set(log.action[40:])) == (60, 29, {"b", "f"})
    assert [each["reason"] for each in loop.versions()] == ["created", "update", "add_items"]
    found = loop.report().description
    assert [found[key] for key in ("open", "late", "disputed", "unknown")] == [1, 1, 1, 1]
    assert loop.settings["costs"] == dict(zip("abcdef", [1, 2, 3, 4, 5, 6], strict=True))
    clock.now += 86_400
    assert (loop.update(), loop.policy().observations) == (11, 62)
    loop.rollback(1)
    assert len(loop.choose(ROW).arm) == 2


def test_an_embedding_of_numpy_numbers_is_logged_as_it_was_read(make):
    rows = pd.DataFrame({"query": list(np.random.default_rng(0).normal(size=(9, 3)))})
    loop = make(Policy("lin_ucb", like=rows, arm_names=DRINKS))
    vector = np.array([0.1, -2, 1e-7], np.float32)
    loop.reward(loop.choose({"query": list(vector)}).id, 1)
    assert loop.log()["query"][0].tolist() == vector.tolist()
