"""Vowpal Wabbit's logs: evaluating them, and serving the policies that are saved from them."""

import gzip
import json

import numpy as np
import pandas as pd
import pytest
from estimates import covers, estimate

import pullarm

DRINKS = ["coffee", "tea", "water"]
CITIES = ["Oslo", "New York"]


@pytest.fixture
def write(tmp_path):
    def write(text, name="log.txt"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


def is_near_best(row):
    """Of a simulated log, where the best earns 0.8 and ignoring the context 0.5."""
    return row["low"] <= 0.8 and row["value"] > 0.72


def simulate(rows, seed=0):
    """Coffee pays in Oslo and tea elsewhere, 0.8 against 0.2. The logger prefers tea."""
    rng = np.random.default_rng(seed)
    city = rng.integers(2, size=rows)
    arm = np.where(rng.random(rows) < 0.5, rng.integers(3, size=rows), 1)
    return pd.DataFrame(
        {
            "x": rng.normal(size=rows).round(3),
            "city": np.array(CITIES)[city],
            "action": arm + 1,
            "reward": (rng.random(rows) < np.where(arm == city, 0.8, 0.2)).astype(int),
            "propensity": 0.5 / 3 + 0.5 * (arm == 1),
        }
    )


def user(row):
    return f"|user:2 x:{row.x / 2} |at city:{row.city.replace(' ', '_')}"


def as_cb(frame):
    return "".join(
        f"{row.action}:{-row.reward}:{row.propensity} 't{user(row)}\n" for row in frame.itertuples()
    )


def shuffled(frame):
    """Each row, with the drinks in an order of its own and the place of the one taken."""
    rng = np.random.default_rng(0)
    for row in frame.itertuples():
        drinks = rng.permutation(DRINKS).tolist()
        yield row, drinks, drinks.index(DRINKS[row.action - 1])


def as_adf(frame, action=lambda row, drink: f"|item {drink}", shared=True):
    lines = []
    for row, drinks, taken in shuffled(frame):
        lines += [f"shared {user(row)}"] * shared
        for place, drink in enumerate(drinks):
            label = f"0:{-row.reward}:{row.propensity} " * (place == taken)
            lines.append(label + action(row, drink))
        lines.append("")
    return "\n".join(lines)


def without_shared_lines(frame):
    return as_adf(frame, lambda row, drink: f"|item {drink} {user(row)}", shared=False)


def context(row, drinks):
    actions = [
        {"_tag": drink, "item": [{drink: True, "hot": drink != "water"}]} for drink in drinks
    ]
    return {"user": {"x": row.x, "_name": "Ann"}, "at": {"city": row.city}, "_multi": actions}


def as_lines(events):
    return "".join(json.dumps(event) + "\n" for event in events)


def as_json(frame):
    return as_lines(
        {"_labelIndex": taken, "_label_Cost": -row.reward, "_label_Probability": row.propensity}
        | context(row, drinks)
        for row, drinks, taken in shuffled(frame)
    )


def events_of(frame):
    return [
        {
            "_label_cost": -row.reward,
            "_label_probability": row.propensity,
            "_label_Action": taken + 1,
            "_labelIndex": taken,
            "EventId": f"e{row.Index}",
            "a": [taken + 1, *({1, 2, 3} - {taken + 1})],
            "c": context(row, drinks),
        }
        for row, drinks, taken in shuffled(frame)
    ]


def as_dsjson(frame):
    return as_lines(events_of(frame))


FORMS = [
    (as_cb, "cb", ["1", "2", "3"]),
    (as_adf, "cb_adf", DRINKS),
    (without_shared_lines, "cb_adf", DRINKS),
    (as_json, "json", DRINKS),
    (as_dsjson, "dsjson", DRINKS),
]


@pytest.mark.parametrize(("form", "name", "arms"), FORMS)
def test_every_form_holds_what_the_table_does(cli, write, tmp_path, form, name, arms):
    frame, saved = simulate(1500), tmp_path / "p.policy"
    found = cli.json("evaluate", write(form(frame), "a.txt"), "--save", saved)
    assert (found["log_format"], found["costs"], found["rows"]) == (name, True, 1500)
    assert "reward = -cost" in found["notes"][0]
    expected = (frame.reward / frame.propensity).mean() / 3
    assert estimate(found, "random", "ips")["value"] == pytest.approx(expected, abs=1e-12)
    assert is_near_best(estimate(found, "auto"))

    later = simulate(1500, 2)
    policies = f"p={saved},always:{arms[2]}"
    found = cli.json("evaluate", write(form(later), "b.txt"), "--policy", policies)
    assert is_near_best(estimate(found, "p"))
    expected = (later.reward / later.propensity * (later.action == 3)).mean()
    assert estimate(found, f"always:{arms[2]}", "ips")["value"] == pytest.approx(expected)

    policy = pullarm.Policy.load(saved, resume=True)
    for row in ({"city": "Oslo"}, {"at": {"city": "Oslo"}, "user": {"x": 1}}, {"at^city=Oslo": 1}):
        assert policy.choose(row, explore=False) == arms[0]
    assert policy.choose({"city": "New York"}, explore=False) == arms[1]
    assert policy.choose({"city": "Oslo"}, eligible=arms[2:]) == arms[2]
    assert policy.unseen == {}
    policy.choose({"city": "Lima", "colour": "red"})
    assert policy.unseen == {"city": 1, "colour": 1}
    with pytest.raises(ValueError, match="'x' has 'tall'"):
        policy.choose({"x": "tall"})


def test_a_policy_from_text_is_scored_on_a_table(cli, write, tmp_path):
    saved, table = tmp_path / "p.policy", write(simulate(1500, 2).to_csv(index=False), "t.csv")
    cli("evaluate", write(as_cb(simulate(1500))), "--save", saved)
    assert is_near_best(estimate(cli.json("evaluate", table, "--policy", f"p={saved}"), "p"))
    cli("evaluate", write(as_adf(simulate(300))), "--save", saved, "--force")
    assert "is not among the 3 arms" in cli.refusal("evaluate", table, "--policy", saved)


def test_actions_may_be_given_by_their_features(cli, write, tmp_path):
    saved = tmp_path / "p.policy"
    cli("evaluate", write(without_shared_lines(simulate(1500))), "--save", saved)
    policy = pullarm.Policy.load(saved, resume=True)
    actions = [{"item": name} for name in reversed(policy.arm_names)]
    listed = policy.predict({"city": "Oslo"})[0]
    given = policy.predict({"city": "Oslo"}, per_arm=actions)[0]
    np.testing.assert_allclose(given, listed[::-1], rtol=1e-6)
    repeated = policy.predict(per_arm=[action | {"city": "Oslo"} for action in actions])[0]
    np.testing.assert_array_equal(repeated, given)
    policy.learn({"city": "Oslo"}, 0, 1.0, per_arm=actions)
    assert policy.observations == 1501
    policy.add_items([{"_tag": "espresso", "item": "coffee"}])
    assert (
        policy.choose({"city": "Oslo"}, eligible=["tea", "espresso"], explore=False) == "espresso"
    )


def priced(rows, seed):
    """No action comes twice, and the cheaper pay more."""
    rng, lines = np.random.default_rng(seed), []
    for prices in rng.random((rows, 3)).round(5):
        taken = int(rng.integers(3))
        label = f"0:{prices[taken] - 1}:0.333333 "
        lines += [label * (i == taken) + f"|item price:{x}" for i, x in enumerate(prices)] + [""]
    return "\n".join(lines)


def test_actions_that_make_no_list_come_with_each_call(cli, write, tmp_path):
    old, new = tmp_path / "old.policy", tmp_path / "new.policy"
    cli("evaluate", write(priced(400, 0)), "--policy", "lin_ucb", "--save", old)
    found = cli.json("evaluate", write(priced(400, 1)), "--policy", f"p={old}", "--save", new)
    assert covers(estimate(found, "p"), 0.75)  # 1 less the least of three
    policy = pullarm.Policy.load(new, resume=True)
    assert policy.observations == 800
    assert policy.choose(per_arm=[{"price": x} for x in (0.9, 0.5, 0.7, 0.1)], explore=False) == 3
    with pytest.raises(ValueError, match="give their features in per_arm"):
        policy.choose({})


@pytest.mark.parametrize(("form", "arms"), [(as_cb, ["1", "2", "3"]), (as_dsjson, DRINKS)])
def test_a_saved_policy_goes_on_learning_and_gains_arms(cli, write, tmp_path, form, arms):
    old, new = tmp_path / "old.policy", tmp_path / "new.policy"
    cli("evaluate", write(form(simulate(600))), "--save", old)
    text = form(simulate(600, 1)).replace("\n3:", "\n4:").replace("water", "juice")
    cli("evaluate", write(text), "--policy", old, "--save", new, "--arms", 4)
    policy = pullarm.Policy.load(new, resume=True)
    assert policy.observations == 1200
    assert set(policy.arm_names) == {*arms, "4" if form is as_cb else "juice"}
    assert policy.choose({"city": "Oslo"}, explore=False) == arms[0]


def test_a_policy_that_has_only_lists_of_names_is_scored(cli, write, tmp_path):
    rows = np.array([[1, 0, 1], [0, 1, 1], [0, 0, 1]])
    own = pd.DataFrame(rows, columns=["item^coffee", "item^tea", "|constant"])
    policy = pullarm.Policy("lin_ucb", scale="none", seed=0)
    for oslo, arm in [(oslo, arm) for oslo in (0, 1) for arm in range(3)] * 100:
        shared = pd.Series({"at^city=Oslo": oslo, "|constant": 1})
        policy.learn(shared, arm, float(arm == 1 - oslo), per_arm=own, product=True)
    policy.save(old := tmp_path / "old.policy")
    log = write(as_adf(simulate(1500)))
    found = cli.json("evaluate", log, "--policy", f"p={old}", "--save", tmp_path / "new.policy")
    assert covers(estimate(found, "p"), 0.8)


def test_identical_actions_are_told_apart_by_their_places(cli, write, tmp_path):
    rng, blocks = np.random.default_rng(0), []
    for fruit, taken in rng.integers(2, size=(1000, 2)).tolist():
        label = f"0:{-int(fruit == taken)}:0.5 "
        blocks.append("".join(label * (i == taken) + f"| fruit={fruit}\n" for i in (0, 1)))
    saved = tmp_path / "p.policy"
    found = cli.json("evaluate", write("\n".join(blocks)), "--policy", "lin_ucb", "--save", saved)
    assert estimate(found, "lin_ucb")["value"] > 0.95
    policy = pullarm.Policy.load(saved, resume=True)
    assert [policy.choose(per_arm=[{"fruit": fruit}] * 2) for fruit in (0, 1)] == [0, 1]


def test_wide_parts_keep_their_product(cli, write):
    text = as_adf(simulate(2000), lambda row, drink: f"|item {drink} lot={hash(row.x) % 97}{drink}")
    pieces = text.split("|at ")
    text = "".join(f"{piece}|at street={i % 300} " for i, piece in enumerate(pieces[:-1]))
    found = cli.json("evaluate", write(text + pieces[-1]), "--policy", "lin_ucb")
    assert estimate(found, "lin_ucb")["value"] > 0.68  # without it, 0.5 at best
    assert any("vw_features raises that" in note for note in found["notes"])


def test_a_category_outlasts_a_long_embedding(cli, write):
    numbers = " ".join(f"e{i}:{i}" for i in range(1, 40))
    log = write(as_adf(simulate(1000)).replace("shared ", f"shared |v {numbers} "))
    found = cli.json("evaluate", log, "--policy", "lin_ucb", "--set", "vw_features=40")
    assert is_near_best(estimate(found, "lin_ucb"))


def test_a_label_lists_the_actions_allowed(cli, write):
    labels = ["1 2:-1:0.5", "1:0:0.5 2:3", "3:-1:0.5 1", "2:0:0.333333333"]
    found = cli.json("evaluate", write(" | a\n".join([*labels * 20, ""])), "--policy", "random")
    assert found["verdicts"][0]["mean_weight"] == pytest.approx(1)


@pytest.mark.parametrize(
    "line",
    [
        "id7\t2:-1:1 | a",
        "7\t2:-1:1 | a",
        "2:-1:1\t| a",
        "2:-1:1 'u1,s2|f a",
        "2:-1:1 u;1|f a",
        "2:-1:1.0000001 | a",
        "1:5 2:-1:1 | a",
        '{"_label": "2:-1:1", "a": 1}',
        '{"_label": {"Action": 2, "Cost": -1, "Probability": 1}, "c": {"a": [1, 2]}}',
    ],
)
def test_labels_are_read_as_vowpal_wabbit_reads_them(cli, write, line):
    found = cli.json("evaluate", write(f"{line}\n" * 9), "--policy", "always:2")
    assert (found["arms"], estimate(found, "always:2", "ips")["value"]) == (2, 1)


def test_dsjson_in_several_files_with_dropped_and_skipped_events(cli, write, tmp_path):
    frame = simulate(600)
    events = events_of(frame)
    for event in events[:200]:
        event["pdrop"] = 0.75
    extra = [events[0] | {"_skipLearn": True}, {"RewardValue": 1, "EventId": "late"}]
    later = "[checkpoint]\n" + as_lines(events[300:])
    (tmp_path / "b.json.gz").write_bytes(gzip.compress(later.encode()))
    files = [write(as_lines(events[:300] + extra), "a.jsonl"), tmp_path / "b.json.gz"]
    found = cli.json("evaluate", *files, "--policy", "random")
    assert (found["rows"], found["rows_without_reward"]) == (600, 2)
    expected = np.average(frame.reward, weights=[4] * 200 + [1] * 400)
    assert found["logger"]["value"] == pytest.approx(expected)
    assert "c.json, line 1: " in cli.refusal("evaluate", files[0], write("{", "c.json"))
    assert "pullarm evaluate" in cli.refusal("run", files[0])


def test_a_repeated_key_is_two_features(cli, write, tmp_path):
    line = '{"s": "a", "s": "b", "_label": "1:0:1"}\n'
    cli("evaluate", write(line * 9), "--policy", "lin_ucb", "--save", tmp_path / "p")
    assert {"s=a", "s=b"} <= pullarm.Policy.load(tmp_path / "p", resume=True).coefficients().keys()


# What each of four actions pays in a slot, for two kinds of user.
PAYS = np.array([[0.8, 0.6, 0.2, 0.1], [0.1, 0.2, 0.6, 0.8]])


def ccb_pages(rows, seed, taste, banned=None):
    """Two slots, drawn in turn in proportion to `taste`. The first may not have `banned`."""
    rng = np.random.default_rng(seed)
    for kind in rng.integers(2, size=rows).tolist():
        left, slots = np.array(taste, float), []
        for slot in range(2):
            allowed = [a for a in range(4) if a != banned] * (slot == 0 and banned is not None)
            chances = left * [not allowed or a in allowed for a in range(4)]
            arm = int(rng.choice(4, p=chances / chances.sum()))
            cost = -int(rng.random() < PAYS[kind, arm])
            slots.append((arm, cost, chances[arm] / chances.sum(), allowed))
            left[arm] = 0
        yield kind, slots


def ccb_text(pages):
    return "\n".join(
        f"ccb shared |user kind={kind}\n"
        + "".join(f"ccb action |item id=i{arm}\n" for arm in range(4))
        + "".join(
            f"ccb slot {arm}:{cost}:{chance} {','.join(map(str, allowed))} |slot s\n"
            for arm, cost, chance, allowed in slots
        )
        for kind, slots in pages
    )


def ccb_json(pages):
    return as_lines(
        {
            "c": {
                "user": {"kind": str(kind)},
                "_multi": [{"item": {"id": f"i{arm}"}} for arm in range(4)],
                "_slots": [{"_inc": slot[3]} if slot[3] else {} for slot in slots],
            },
            "_outcomes": [{"_label_cost": c, "_a": [a], "_p": [p]} for a, c, p, _ in slots],
        }
        for kind, slots in pages
    )


@pytest.mark.parametrize(
    ("taste", "banned", "uniform"),
    [([1, 1, 1, 1], None, 0.425), ([3, 1, 2, 1], None, 0.425), ([3, 1, 2, 1], 1, 0.4278)],
)
def test_ccb(cli, write, tmp_path, taste, banned, uniform):
    saved = tmp_path / "p.policy"
    log = write(ccb_text(ccb_pages(3000, 0, taste, banned)))
    found = cli.json("evaluate", log, "--policy", "random,lin_ucb", "--save", saved)
    assert (found["log_format"], found["rows"]) == ("ccb", 6000)
    assert covers(estimate(found, "random"), uniform)
    assert covers(estimate(found, "lin_ucb"), 0.7)
    assert any(row["estimator"] == "replay" for row in found["estimates"]) == (max(taste) == 1)
    pages = list(ccb_pages(3000, 1, taste, banned))
    text, wrapped = (
        cli.json("evaluate", write(form(pages)), "--policy", f"p={saved}")
        for form in (ccb_text, ccb_json)
    )
    assert covers(estimate(text, "p"), 0.7)
    assert covers(estimate(text, "p", "ips"), 0.7)
    assert estimate(text, "p", "ips") == estimate(wrapped, "p", "ips")
    assert list(pullarm.Policy.load(saved, resume=True).choose({"kind": 1}, k=2)) == ["i3", "i2"]


def slates(rows, seed):
    """Each of two slots has two of the actions, and takes its first with the chance 0.7."""
    rng = np.random.default_rng(seed)
    kinds, picks = rng.integers(2, size=rows), (rng.random((rows, 2)) > 0.7).astype(int)
    rewards = PAYS[kinds[:, None], picks + np.array([0, 2])].sum(axis=1) + rng.normal(0, 0.1, rows)
    parts = kinds, picks, np.where(picks, 0.3, 0.7), rewards
    return list(zip(*(part.tolist() for part in parts), strict=True))


def slates_text(pages):
    return "\n".join(
        f"slates shared {-reward} |user kind={kind}\n"
        + "".join(f"slates action {arm // 2} |item i{arm}\n" for arm in range(4))
        + "".join(f"slates slot {a}:{p} |slot s\n" for a, p in zip(picks, chances, strict=True))
        for kind, picks, chances, reward in pages
    )


def slates_json(pages):
    return as_lines(
        {
            "_label_cost": -reward,
            "_outcomes": [{"_a": a, "_p": p} for a, p in zip(picks, chances, strict=True)],
            "c": {
                "user": {"kind": str(kind)},
                "_multi": [{"_slot_id": arm // 2, "item": {f"i{arm}": 1}} for arm in range(4)],
                "_slots": [{}, {}],
            },
        }
        for kind, picks, chances, reward in pages
    )


@pytest.mark.parametrize("form", [slates_text, slates_json])
def test_slates(cli, write, tmp_path, form):
    pages, saved = slates(3000, 0), tmp_path / "p.policy"
    found = cli.json("evaluate", write(form(pages)), "--policy", "random,lin_ucb", "--save", saved)
    inverse = np.mean([(sum(0.5 / p for p in chances) - 1) * r for _, _, chances, r in pages])
    assert estimate(found, "random", "ips")["value"] == pytest.approx(inverse / 2)
    assert covers(estimate(found, "random"), 0.425)
    assert covers(estimate(found, "lin_ucb"), 0.5)
    later = cli.json("evaluate", write(form(slates(3000, 1))), "--policy", f"p={saved}")
    assert covers(estimate(later, "p"), 0.5)
    assert covers(estimate(later, "p", "ips"), 0.5)
    assert (
        pullarm.Policy.load(saved, resume=True).choose({"kind": "1"}, eligible=["i0", "i1"]) == "i1"
    )


@pytest.mark.parametrize(
    ("name", "flags", "unlabelled"),
    [
        ("tables/rcv1_raw_cb_small.vw", "--cb 2", 0),
        ("tables/cb_load.dat", "--cb_adf", 0),
        ("tables/cb_test.ldf", "--cb_adf", 1),
        ("vw/cb_multi_cost.dat", "--cb 4", 0),
        ("vw/cb_sample_seed.data", "--cb_adf", 1),
        ("vw/cb_test.json", "--cb_adf --json", 1),
        ("vw/cb_simple.json", "--cb_adf --dsjson", 0),
        ("vw/cb_features_w_zero_vals.dsjson", "--cb_adf --dsjson", 0),
    ],
)
def test_events_are_counted_as_vowpal_wabbit_counts_them(cli, data, name, flags, unlabelled):
    vowpalwabbit = pytest.importorskip("vowpalwabbit")
    theirs = vowpalwabbit.Workspace(arg_list=[*flags.split(), "--quiet", "-d", str(data / name)])
    found = cli.json("evaluate", data / name, "--policy", "random")
    assert found["events"] == theirs.get_weighted_examples()
    assert found["rows_without_reward"] == unlabelled


CCB = "ccb shared | s\nccb action | a\nccb action | b\n"
SLATE = "slates shared 1 | s\nslates action 0 | a\nslates slot 0:1 | t\n"
EVENT = '{"c": {"_multi": [{"a": 1}, {"b": 1}]}, "_label_cost": 1, '


@pytest.mark.parametrize(
    ("text", "flags", "words"),
    [
        ("1:0:0.5 | a\n", ["--arms", "a,b"], "no use for 'arm_names'"),
        ("1:0:0.5 | a\n2:1:0 | b\n", [], "line 2: the propensity is 0;"),
        ("1:0:0.5 | a\n2:1:1.5 | b\n", [], "line 2: the propensity is 1.5;"),
        ("1:0:0.5 | a\n0:1:0.5 | b\n", [], "line 2: the action is outside the arms"),
        ("1:0:0.5 | a\n3:1:0.5 | b\n", ["--arms", "2"], "line 2: the action is outside"),
        ("1:0:0.5 | a\n2:x:1 | b\n", [], "line 2: the label '2:x:1' is not action:cost:prob"),
        ("1:0:0.5 | a:nan\n", [], "line 1: the feature 'a:nan' must be finite"),
        ("shared | s\n0:1:0.5 | a\n0:0:0.5 | b\n", [], "line 3: a second label in one block"),
        ("0:1:0.5 | a\n| b\n\n0:1:0.5 | a\n0:0:0.5 | b\n", [], "line 5: a second label"),
        ("shared | s\n0:1:0.5 | a\nshared | t\n| b\n", [], "line 3: a shared line must come"),
        ("1:0:0.5|f a\n", [], "line 1: a label that touches the bar is a tag"),
        ("ca 1.5:0:0.1 | a\n", [], "continuous actions (ca, as for --cats)"),
        ("1500000000 701 1 |user 1:1 |701 1:1\n", [], "Yahoo's R6"),
        ("1 1:0:0.5 | a\n", [], "--cb_eval"),
        ("-1 |f a\n", [], "classification or regression"),
        ("1,3 |f a\n", [], "classification or regression"),
        ("1:0.5 2:1 |f a\n", [], "--oaa or --csoaa"),
        (CCB + "ccb slot 2:0:0.5 | t\n", [], "line 4: there is no action 2"),
        (CCB + "ccb slot 1:0:0.5 0 | t\n", [], "line 4: the action that was taken is not"),
        (CCB + "ccb slot 1:0:0.5 | t\n" * 2, [], "line 5: the arm 'b' is on its page twice"),
        (CCB + "ccb slot 1:0.5 | t\n", [], "line 4: the slot's '1:0.5' is not"),
        (CCB + "ccb slot | t\n" * 101, [], "line 104: a decision has too many slots"),
        (SLATE.replace("0:1", "1:1"), [], "line 3: slot 0 takes action 1, but has 1"),
        (SLATE.replace("action 0", "action 1"), [], "an action is for slot 1"),
        (
            f"{SLATE}\n" + SLATE.replace("| a", "| a\nslates action 1 | b") + "slates slot 0:1 |\n",
            [],
            "line 9: this slate has 2 slots",
        ),
        ('{"_label_cost": 0}\n', [], "line 1: _label_Action is missing"),
        ('{"_label_ca": {"cost": 0}}\n', [], "continuous actions (_label_ca"),
        ('{"_label": 1, "a": 2}\n', [], "classification or regression"),
        (EVENT + '"_labelIndex": 0}\n', [], "line 1: _label_probability is missing"),
        (EVENT + '"_labelIndex": 2, "_label_probability": 1}\n', [], "there is no action 2"),
        (EVENT + '"a": [2, 1], "p": [1, 0], "pdrop": 2}\n', [], "line 1: pdrop is 2"),
        (EVENT + "\n", [], "one whole object on each line"),
    ],
)
def test_bad_input_is_named(cli, write, text, flags, words):
    assert words in cli.refusal("evaluate", write(text), *flags)


@pytest.mark.parametrize(
    ("limit", "log_of", "words"),
    [
        (10_000, lambda count: f"{count}:1:0.5 | a\n", "numbers from 1 to 10000"),
        (100_000, lambda count: "shared | s\n0:1:0.5 " + "| a\n" * count, "limit is 100000"),
    ],
)
def test_limits(cli, write, limit, log_of, words):
    def arguments(count):
        return "evaluate", write(log_of(count)), "--policy", "random", "--set", "folds=2"

    cli(*arguments(limit))
    assert words in cli.refusal(*arguments(limit + 1))
