"""Logs of pages, of items, and of rows that depend on each other."""

import itertools

import numpy as np
import pandas as pd
import pytest
from bench import logs

import pullarm
from pullarm import Policy, evaluate

RATES, LOOKS = np.array([0.1, 0.5, 0.2, 0.4, 0.05]), np.array([1, 0.6, 0.3])
ARMS = np.array(list("abcde"))


def covers(row, truth):
    return row["low"] <= truth <= row["high"]


def value_of(page):
    return (RATES[list(page)] * LOOKS).mean()


def uniform_pages(count=3000, seed=0):
    rng = np.random.default_rng(seed)
    shown = rng.random((count, 5)).argsort(axis=1)[:, :3]
    return pd.DataFrame(
        {
            "page_id": np.arange(count).repeat(3),
            "position": [1, 2, 3] * count,
            "x": rng.normal(size=count).repeat(3),
            "action": ARMS[shown].ravel(),
            "reward": (rng.random(shown.shape) < RATES[shown] * LOOKS).ravel() * 1,
            "propensity": 0.2,
        }
    )


def test_a_page_is_scored_as_different_arms_in_order():
    log = uniform_pages().assign(mine=list("cab") * 3000)
    found = evaluate(log, ["choice:mine", "auto", "always:b"])
    assert (found.description["slots"], found.description["decisions"]) == (3, 3000)
    others = [value_of([1, *rest]) for rest in itertools.permutations([0, 2, 3, 4], 2)]
    truths = {
        "choice:mine": value_of([2, 0, 1]),
        "auto": value_of([1, 3, 2]),
        "always:b": np.mean(others),
    }
    for (policy, truth), estimator in itertools.product(truths.items(), ["dr", "pi"]):
        row = found.estimate(policy, estimator)
        assert abs(row["value"] - truth) < 3 * row["standard_error"] < 0.1
    assert found.verdict("auto")["verdict"] == "better"


def test_the_interval_of_pages_is_by_page():
    log = logs.pages(np.random.default_rng(0))
    by_page = log.reward.groupby(log.page_id).mean()
    assert evaluate(log, "random").estimate("random", "ips")["standard_error"] == pytest.approx(
        by_page.sem()
    )


@pytest.mark.parametrize("arms", [3, 5])
def test_pi_is_the_pseudo_inverse(arms):
    rng, target = np.random.default_rng(0), [2, 0, 1]
    shown, rewards = rng.random((200, arms)).argsort(axis=1)[:, :3], rng.random((200, 3))
    every = np.eye(arms)[list(itertools.permutations(range(arms), 3))].reshape(-1, 3 * arms)
    inverse = np.linalg.pinv(every.T @ every / len(every))
    weights = np.eye(arms)[shown].reshape(200, -1) @ inverse @ np.eye(arms)[target].ravel()
    given = np.tile(np.eye(arms)[target], (200, 1, 1))
    found = evaluate(
        policies={"p": given}, action=shown, reward=rewards, propensity=np.full((200, 3), 1 / arms)
    )
    expected = rewards.mean() + (weights * (rewards.mean(axis=1) - rewards.mean())).mean()
    assert found.estimate("p", "pi")["value"] == pytest.approx(expected, abs=1e-12)


def test_one_reward_for_a_whole_page_goes_to_pi():
    log = uniform_pages(6000).assign(mine=list("bdc") * 6000)
    log["reward"] = log.groupby("page_id").reward.transform("sum")
    found = evaluate(log, "choice:mine")
    assert found.verdict("choice:mine")["estimator"] == "pi"
    assert covers(found.estimate("choice:mine", "pi"), 3 * value_of([1, 3, 2]))
    log.loc[::2, "propensity"] = 0.21
    assert evaluate(log, "choice:mine").verdict("choice:mine")["cause"] == "page_reward"


@pytest.mark.parametrize(
    "save",
    [
        lambda log: log.drop(columns="page_id"),
        lambda log: log.drop(columns="position"),
        lambda log: log.assign(position=log.position - 1, page_id="r" + log.page_id.astype(str)),
        lambda log: log.sample(frac=1, random_state=0),
        lambda log: log.sort_values("position"),
        lambda log: pd.concat([log, log]).sort_values("page_id", kind="stable"),
    ],
    ids=["no pages", "no positions", "from 0", "shuffled", "by slot", "twice"],
)
def test_pages_read_the_same_however_they_are_laid_out(save):
    log = uniform_pages(300)
    clean, found = (
        evaluate(each, "always:b").estimate("always:b", "ips") for each in (log, save(log))
    )
    assert (found["value"], found["standard_error"]) == pytest.approx(
        (clean["value"], clean["standard_error"])
    )


def test_a_page_of_the_site_and_a_placement_are_features():
    rng = np.random.default_rng(0)
    log = logs.visits(rng, 2000).assign(
        page_id=rng.integers(30, size=2000), position=rng.integers(3, size=2000)
    )
    found = evaluate(log, "random")
    assert found.description["slots"] == 1
    assert any("categories: page_id (30)" in note for note in found.notes)


def test_pages_that_the_log_does_not_name_stop_the_verdict():
    log = uniform_pages(300).drop(columns=["page_id", "position"])
    assert evaluate(log, "auto").verdict("auto")["cause"] == "pages"


def test_propensities_given_the_slots_before():
    log = uniform_pages(6000).assign(mine=list("bdc") * 6000)
    log["propensity"] = 1 / (6 - log.position)
    with pytest.raises(
        ValueError, match=r"row 1: slot 2 shows 5 arms.*add up to 1\.25.*sequential"
    ):
        evaluate(log, "choice:mine")
    found = evaluate(log, ["choice:mine", "random"], paging="sequential")
    assert covers(found.estimate("choice:mine"), value_of([1, 3, 2]))
    assert found.verdict("random")["cause"] == "same_policy"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (
            lambda log: log.assign(action=log.action.mask(log.index == 4, log.action[3])),
            "line 6: the arm '.' is on its page twice",
        ),
        (
            lambda log: log.assign(
                action=log.action.mask(log.index == 4, log.action[3])
            ).sort_values("position"),
            "on its page twice",
        ),
        (
            lambda log: log.assign(position=log.position.mask(log.index == 4, 1)),
            "line 6: its page has another arm in the same position",
        ),
        (
            lambda log: log.assign(propensity=0.6),
            "line 2: slot 1 shows 5 arms, each with the propensity 0.6",
        ),
        (lambda log: log.assign(propensity=1 / 60), "add up to 0.0833"),
        (lambda log: log.assign(mine="a"), "line 3: the policy takes one arm for two slots"),
    ],
)
def test_a_page_that_cannot_be_right(tmp_path, change, cause):
    change(uniform_pages(100).assign(mine=list("abc") * 100)).to_csv(
        tmp_path / "log.csv", index=False
    )
    with pytest.raises(ValueError, match=cause):
        evaluate(tmp_path / "log.csv", "choice:mine")


@pytest.mark.parametrize("name", ["lin_ucb", "auto"])
def test_a_policy_ties_with_itself_on_the_log_that_it_writes(name):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"x": rng.normal(size=2000)})
    policy, past = Policy(name, like=rows, arm_names=ARMS, epsilon=0.2, seed=0), uniform_pages(200)
    policy.learn(past[["x"]], past.action, past.reward, slot=past.position - 1)
    pages, propensities = policy.choose(rows, k=3, return_propensities=True)
    log = rows.loc[rows.index.repeat(3)].assign(
        position=[1, 2, 3] * 2000,
        action=pages.ravel(),
        reward=(
            rng.random(pages.shape) < RATES[np.searchsorted(ARMS, pages.astype(str))] * LOOKS
        ).ravel(),
        propensity=propensities.ravel(),
    )
    found = evaluate(log, {"p": policy})
    assert found.verdict("p")["mean_weight"] == pytest.approx(1, abs=0.03)
    assert abs(found.estimate("p")["difference"]) < 0.01


@pytest.mark.parametrize(
    "draw", [logs.pages, logs.repeat_visitors, logs.copied_rows, logs.subsampled_rows]
)
def test_rows_that_depend_on_each_other_make_no_policy_better(draw):
    """A small version of `python -m bench verdicts`."""
    for policy, count in [("always:0", 100), ("forest", 8)]:
        wrong = sum(
            logs.says_better(draw(np.random.default_rng(seed)), [policy]) for seed in range(count)
        )
        assert wrong <= 1 + count // 20


def test_a_units_rows_are_one_draw():
    log = logs.repeat_visitors(np.random.default_rng(0))
    terms = log.reward * (log.action == 0) * 3
    sums = (terms - terms.mean()).groupby(log.user_id).sum()
    expected = np.sqrt((sums**2).sum() * 150 / 149) / len(log)
    arrays = {"action": log.action, "reward": log.reward, "propensity": log.propensity}
    for found in (
        evaluate(log, "always:0"),
        evaluate(log.rename(columns={"user_id": "who"}), "always:0", unit="who"),
        evaluate(log.drop(columns="user_id"), "always:0"),
        evaluate(policies="always:0", unit=log.user_id.astype(str), **arrays),
    ):
        assert found.estimate("always:0", "ips")["standard_error"] == pytest.approx(expected)
    assert (
        evaluate(log[log.user_id < 15], "always:0").verdict("always:0")["verdict"] == "cannot tell"
    )


def test_rows_that_coincide_by_chance_are_not_copies():
    rng = np.random.default_rng(0)
    log = (
        logs.visits(rng, 6000)
        .drop(columns=["x", "y"])
        .assign(kind=rng.integers(200, size=6000).astype(str))
    )
    log["reward"] = log.action == log.kind.astype(int) % 3
    found = evaluate(log, "approx_lin_ucb", max_categories=200)
    assert not any("copies" in note for note in found.notes)
    assert found.estimate("approx_lin_ucb")["value"] > 0.9


def test_later_rows_of_the_units_that_were_learned_score_no_learner():
    log = logs.repeat_visitors(np.random.default_rng(0), 400).sample(frac=1, random_state=0)
    found = evaluate(log, ["forest", "always:0"], train_rows=1000)
    later = ~log.user_id[1000:].isin(log.user_id[:1000])
    assert [row["rows"] for row in found.verdicts] == [1000 + later.sum(), len(log)]


@pytest.mark.parametrize("rows", [500, 9000])
def test_weighted_rows_get_the_figures_of_a_ratio(rows):
    rng = np.random.default_rng(0)
    log = logs.visits(rng, rows).assign(w=rng.integers(1, 9, rows))
    terms = log.reward * (log.action == 0) * 3
    value = np.average(terms, weights=log.w)
    error = np.sqrt(((log.w * (terms - value)) ** 2).sum() * rows / (rows - 1)) / log.w.sum()
    found = evaluate(log, "always:0", weight="w").estimate("always:0", "ips")
    assert (found["value"], found["standard_error"]) == pytest.approx((value, error))


@pytest.mark.parametrize(
    ("column", "tells"),
    [
        (
            lambda log, rng: np.array([4.5, 9, 20])[log.action] * rng.uniform(0.9, 1, len(log)),
            "action",
        ),
        (lambda log, rng: np.where(log.action == 0, "video", "image"), "action"),
        (lambda log, rng: log.reward * rng.exponential(size=len(log)), "reward"),
        (lambda log, rng: np.where(log.reward, 1, 10), "reward"),
    ],
)
def test_a_column_set_after_the_action_stops_the_verdict(column, tells):
    rng = np.random.default_rng(0)
    log = logs.visits(rng, 2000)
    log["after"] = column(log, rng)
    verdict = evaluate(log, "always:0").verdict("always:0")
    assert verdict["cause"] == "leak"
    assert f"'after' gives the {tells} away" in verdict["reason"]
    assert evaluate(log, "always:0", ignore="after").verdict("always:0")["cause"] == "interval"


@pytest.mark.parametrize("epsilon", [0.02, 0.2])
def test_a_column_that_the_logger_goes_by_is_no_leak(epsilon):
    for seed in range(20):
        rng = np.random.default_rng(seed)
        log = logs.visits(rng, 4000, arms=2)
        log["action"] = np.where(rng.random(4000) < epsilon, log.action, log.x > 0)
        log["propensity"] = epsilon / 2 + (1 - epsilon) * (log.action == (log.x > 0))
        log["reward"] = log.action == (log.x > -0.01 if seed % 2 else 1)
        assert evaluate(log, "random").verdict("random")["cause"] != "leak"


def test_intervals_allow_for_many_policies_and_many_looks():
    log = logs.visits(np.random.default_rng(0), 20_000)

    def widths(policies, **settings):
        row = evaluate(log, policies, **settings).estimate("always:0")
        return np.array([row["high"] - row["low"], row["difference_high"] - row["difference_low"]])

    alone = widths(["always:0"])
    assert widths(["always:0", "always:1", "random"]) / alone == pytest.approx(
        [1, 2.394 / 1.96], rel=0.01
    )
    mixture = np.sqrt(1.1 * np.log(11 / 0.05**2))
    assert widths(["always:0"], anytime=True) / alone == pytest.approx(
        [mixture / 1.96] * 2, rel=0.01
    )


KINDS = np.array(["tea", "coffee", "cocoa"])


def shop(items=60, rows=6000, seed=0):
    """A visitor clicks mostly on the kind of item that they like."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {"sku": [f"s{i}" for i in range(items)], "kind": KINDS[np.arange(items) % 3]}
    )
    taste, shown = rng.choice(KINDS, rows), table.sample(rows, replace=True, random_state=rng)
    clicks = rng.random(rows) < np.where(shown.kind == taste, 0.4, 0.1)
    columns = {"taste": taste, "age": rng.normal(size=rows), "action": shown.sku.to_numpy()}
    return pd.DataFrame(columns).assign(reward=clicks, propensity=1 / items), table


def test_a_log_and_its_items_make_a_policy_that_serves_new_ones(tmp_path):
    log, items = shop()
    joined = log.merge(items, left_on="action", right_on="sku", how="left").drop(columns="sku")
    found = evaluate(joined, "auto", items=items, save=tmp_path / "p")
    assert covers(found.estimate("auto"), 0.4)
    assert found.verdict("auto")["verdict"] == "better"
    policy = Policy.load(tmp_path / "p", resume=True)
    assert policy.columns.keys() == {"taste", "age"}
    policy.add_items([{"sku": "new", "kind": "tea"}])
    assert policy.choose({"taste": "tea", "age": 0}, eligible=["s1", "new"], explore=False) == "new"

    later, more = shop(items=90, seed=1)
    assert covers(evaluate(later, {"p": tmp_path / "p"}, items=more).estimate("p"), 0.4)


def test_mips_settles_what_thousands_of_items_leave_open():
    log, items = shop(items=3000)
    log["mine"] = log.taste.map({"tea": "s0", "coffee": "s1", "cocoa": "s2"})
    assert (
        evaluate(log, "choice:mine", items=items).verdict("choice:mine")["cause"] == "few_matches"
    )
    found = evaluate(log, "choice:mine", items=items, estimator="mips")
    row = found.estimate("choice:mine", "mips")
    assert 0.35 < row["low"] < 0.4 < row["high"] < 0.45
    assert found.verdict("choice:mine")["verdict"] == "better"


def test_items_that_were_never_on_offer_are_not_chosen():
    log, _ = shop(items=9)
    found = evaluate(log, ["random", "lin_ucb"], items=shop(items=90)[1])
    assert [row["cause"] for row in found.verdicts] == ["same_policy", "interval"]
    assert any("shows 9 of the 90 arms" in note for note in found.notes)


@pytest.mark.parametrize("form", ["lists", "csv of lists", "bars"])
def test_candidates_by_name(tmp_path, form):
    log, items = shop(items=300, rows=1500)
    rng = np.random.default_rng(1)
    lists = [sorted({arm, *rng.choice(items.sku, 4).tolist()}) for arm in log.action]
    log = log.assign(candidates=lists, propensity=[1 / len(each) for each in lists])
    if form != "lists":
        log.assign(candidates=log.candidates.map("|".join if form == "bars" else str)).to_csv(
            log := tmp_path / "log.csv", index=False
        )
    found = evaluate(log, ["random", "lin_ucb"], items=items)
    assert found.verdict("random")["cause"] == "same_policy"
    assert covers(found.estimate("lin_ucb"), 0.1 + 0.3 * (1 - (2 / 3) ** 5))


def test_an_item_that_the_table_lacks(tmp_path):
    log, items = shop(rows=100)
    log.loc[7, "action"] = "s999"
    log.to_csv(tmp_path / "log.csv", index=False)
    with pytest.raises(ValueError, match="line 9: the action 's999' is not in the table of items"):
        evaluate(tmp_path / "log.csv", "random", items=items)


def test_a_run_with_per_arm_rows_logs_what_its_policy_can_be_judged_by(tmp_path):
    rng = np.random.default_rng(0)
    for name, options in [
        ("lin_ucb", {"save": tmp_path / "p"}),
        ("random", {"log": tmp_path / "log.csv"}),
    ]:
        rows = rng.normal(size=(1500, 4, 3))
        pullarm.run((rows, (rows[..., 0] > 0) * 1.0), name, seeds=1, **options)
    found = evaluate(tmp_path / "log.csv", {"saved": tmp_path / "p", "trained": "lin_ucb"})
    assert covers(found.estimate("saved"), 15 / 16)
    assert covers(found.estimate("trained"), 15 / 16)


def test_a_sweep_saves_its_best(tmp_path):
    found = evaluate(
        shop(items=3)[0], "lin_ucb", sweep={"epsilon": [1, 0, 0.5]}, save=tmp_path / "p"
    )
    assert [row["policy"] for row in found.verdicts] == [
        f"lin_ucb epsilon={e}" for e in (1, 0, 0.5)
    ]
    assert Policy.load(tmp_path / "p", resume=True).options["epsilon"] == 0
    with pytest.raises(ValueError, match="epsilom"):
        evaluate(shop(items=3)[0], "lin_ucb", sweep={"epsilom": [1]})


@pytest.mark.parametrize("with_items", [False, True])
def test_a_saved_policy_goes_on_learning(tmp_path, with_items):
    (first, few), (second, more) = shop(items=2, rows=900), shop(items=3, rows=3000, seed=1)
    old, new = tmp_path / "old", tmp_path / "new"
    evaluate(first, "lin_ucb", save=old, items=few.assign(price=[1.5, 2]) if with_items else None)
    items = more.assign(price=[1.5, 2, 4]) if with_items else None
    found = evaluate(second, {"old": old}, save=new, items=items)
    assert covers(found.estimate("old + this log"), 0.4)
    policy = Policy.load(new, resume=True)
    assert policy.observations == 3900
    assert policy.choose({"taste": "cocoa", "age": 0}, explore=False) == "s2"

    grown = pd.concat([second, shop(items=3, rows=500, seed=2)[0]])
    evaluate(grown, {"new": new}, save=tmp_path / "newer", items=items)
    assert Policy.load(tmp_path / "newer", resume=True).observations == 4400
    with pytest.raises(ValueError, match="learned from this log already"):
        evaluate(second[::-1], {"new": new}, save=tmp_path / "again", items=items)


def test_what_a_decider_is_told():
    log = shop(items=3)[0].assign(mine="s0")
    found = evaluate(log, "choice:mine")
    verdict, row = found.verdict("choice:mine"), found.estimate("choice:mine")
    assert verdict["lift_percent"] == pytest.approx(100 * row["difference"] / log.reward.mean())
    gains = {each["segment"]: each["difference"] for each in verdict["segments"]}
    assert gains == pytest.approx(
        {"taste = tea": 0.2, "taste = coffee": -0.1, "taste = cocoa": -0.1}, abs=0.04
    )
    assert verdict["changed"] == pytest.approx((log.action != "s0").mean())
    assert verdict["choices"][0] == {
        "arm": "s0",
        "logger": pytest.approx(1 - verdict["changed"]),
        "policy": 1,
    }
    assert "It gains most where taste = tea" in str(found)


def test_the_rows_needed_settle_the_verdict_in_about_four_logs_of_five():
    def draw(rows, seed):
        rng = np.random.default_rng(seed)
        log = logs.visits(rng, rows, arms=2)
        return log.assign(reward=rng.random(rows) < 0.3 + 0.04 * (log.action == 0))

    def verdict(log):
        return evaluate(log, "always:0").verdict("always:0")

    typical = min(
        (verdict(draw(600, seed)) for seed in range(40)),
        key=lambda v: abs(v["lift_percent"] - 6.25),
    )
    rows = 600 + int(typical["rows_needed"])
    assert 65 <= sum(verdict(draw(rows, seed))["verdict"] == "better" for seed in range(100)) <= 93


def test_copies_that_come_after_the_held_rows_are_found():
    once = logs.visits(np.random.default_rng(0), 2000)
    found = evaluate(pd.concat([once] * 3), ["forest", "always:0"], train_rows=2000)
    assert found.verdict("forest")["rows"] == 2000
    alone = evaluate(once, "always:0").estimate("always:0", "ips")["standard_error"]
    assert found.estimate("always:0", "ips")["standard_error"] == pytest.approx(alone, rel=0.01)


@pytest.mark.parametrize("differs", ["at", "latency"])
def test_copies_that_differ_in_one_column_are_found(differs):
    rng = np.random.default_rng(0)
    log = logs.retried_rows(rng)
    if differs == "latency":
        log = log.drop(columns="at").assign(latency=rng.random(len(log)))
    found = evaluate(log, "forest")
    assert any("but for" in note and "has 1,500 draws" in note for note in found.notes)
    assert found.verdict("forest")["verdict"] == "cannot tell"


@pytest.mark.parametrize("layout", ["in order", "shuffled", "as text"])
def test_pages_under_names_of_their_own_stop_the_verdict(layout):
    log = uniform_pages().rename(columns={"page_id": "view", "position": "tile"})
    if layout == "shuffled":
        log = log.sample(frac=1, random_state=0)
    if layout == "as text":
        log = log.drop(columns=["x", "view"]).assign(tile=list("abc") * 3000)
    assert evaluate(log, "always:b").verdict("always:b")["cause"] == "pages"


def test_whole_pages_are_known_by_their_positions_in_any_order():
    log = uniform_pages().drop(columns="page_id").sample(frac=1, random_state=0)
    assert evaluate(log, "random").description["slots"] == 3


def test_arms_that_are_taken_in_turn_are_no_pages():
    log = logs.visits(np.random.default_rng(0), 3000).assign(action=[0, 1, 2] * 1000)
    assert evaluate(log.assign(member=log.y > 0), "always:0").verdicts[0]["cause"] == "interval"


def test_a_trained_policy_is_covered_where_it_can_only_follow_the_noise():
    """The folds then err together, and the rows' own variance covers under 90%."""

    def misses(seed):
        log = logs.visits(np.random.default_rng(seed), 1000, arms=4).drop(columns=["x", "y"])
        return evaluate(log, "glm", jobs=1).verdicts[0]["verdict"] != "cannot tell"

    assert sum(map(misses, range(200))) <= 14


def test_a_handful_of_clicks_judges_no_trained_policy():
    log = logs.visits(np.random.default_rng(0), 10_000, rate=0.001)
    trained, fixed = evaluate(log, ["glm", "always:0"]).verdicts
    assert (trained["cause"], fixed["cause"]) == ("few_rewards", "interval")
    assert fixed["lift_percent_low"] >= -100


def test_empty_rewards_that_may_be_zeros():
    log = logs.visits(np.random.default_rng(0), 3000)
    spent = log.reward * (5 + log.y.abs() + log.action)
    joined = log.drop(columns="y").assign(reward=spent.where(log.reward))
    assert evaluate(joined, "always:2").verdicts[0]["cause"] == "missing_rewards"
    assert evaluate(joined, "always:2", default_reward="unknown").rows == log.reward.sum()
    filled = evaluate(joined, "always:2", default_reward=0)
    assert filled.estimates == evaluate(joined.fillna({"reward": 0}), "always:2").estimates
    with pytest.raises(ValueError, match="is 'bought' the reward"):
        evaluate(log.rename(columns={"reward": "bought", "y": "cost"}), "random")


@pytest.mark.parametrize("by", ["action", "propensity"])
def test_a_sorted_log_is_not_a_learning_loggers(by):
    rng, chances = np.random.default_rng(0), np.array([0.1, 0.2, 0.3, 0.4])
    action = rng.choice(4, 3000, p=chances)
    log = logs.visits(rng, 3000).assign(action=action, propensity=chances[action])
    assert evaluate(log.sort_values(by), "random").description["split"] == "shuffled"


@pytest.mark.parametrize("seed", range(3))
def test_subsampled_failures_do_not_hide_the_best_arm_from_auto(tmp_path, seed):
    rng = np.random.default_rng(seed)
    log = logs.visits(rng, 20_000, arms=4)
    log["reward"] = rng.random(len(log)) < np.where(log.action == 3, 0.16, 0.1)
    log = log[log.reward | (rng.random(len(log)) < 0.1)]
    evaluate(log.assign(sample_weight=np.where(log.reward, 1, 10)), "auto", save=tmp_path / "p")
    means, _ = Policy.load(tmp_path / "p").predict(log)
    assert means.mean(axis=0) == pytest.approx([0.1, 0.1, 0.1, 0.16], abs=0.025)
