"""Policies on raw rows and a table of items, and pages."""

import pickle

import numpy as np
import pandas as pd
import pytest

import pullarm
from pullarm import Policy

KINDS = ["tea", "coffee", "cocoa"]
ITEMS = pd.DataFrame(
    {"sku": [f"sku{i}" for i in range(30)], "kind": KINDS * 10, "price": np.arange(30) * 0.37 % 3}
)


def visitors(count, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame({"taste": rng.choice(KINDS, count), "age": rng.normal(40, 9, count)})


def trained(name, items=ITEMS, **options):
    """A visitor clicks mostly on items of the kind that they like."""
    rows, rng = visitors(3000), np.random.default_rng(1)
    policy = Policy(name, like=rows, items=items, **{"seed": 0} | options)
    shown = items.sample(3000, replace=True, random_state=0)
    liked = shown.kind.to_numpy() == rows.taste.to_numpy()
    policy.learn(rows, shown.sku.to_numpy(), rng.random(3000) < np.where(liked, 0.5, 0.05))
    return policy


def kind_of(skus):
    return list(ITEMS.set_index("sku").kind[np.ravel(skus)])


@pytest.mark.parametrize("name", ["auto", "lin_ucb", "lin_ts", "squarecb"])
def test_a_policy_learns_what_rows_and_items_do_together(name):
    policy, rows = trained(name), visitors(50, seed=2)
    assert kind_of(policy.choose(rows, explore=False)) == list(rows.taste)
    page = policy.choose({"taste": "tea", "age": 30}, k=3, explore=False)
    assert kind_of(page) == ["tea"] * 3
    assert len(set(page)) == 3


@pytest.mark.parametrize("name", ["auto", "lin_ucb"])
def test_items_come_and_go(name):
    policy, row = trained(name), {"taste": "cocoa", "age": 30}
    policy.add_items(
        pd.DataFrame({"price": 1.5, "sku": ["new1", "new2"], "kind": ["tea", "cocoa"]})
    )
    offer = {"eligible": ["new1", "new2", "sku0"], "explore": False}
    assert policy.choose(row, **offer) == "new2"
    policy.retire_arm("new2")
    policy = pickle.loads(pickle.dumps(policy))
    assert policy.choose(row, **offer) != "new2"
    policy.restore_arm("new2")
    assert policy.choose(row, **offer) == "new2"
    policy.retire_arm("new1")
    policy.add_items([{"sku": "new1", "kind": "cocoa", "price": 1}])
    assert policy.choose(row, eligible=["new1", "sku0"], explore=False) == "new1"
    assert policy.n_arms == 32


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ([{"sku": "a", "kind": "tea"}], "needs a column 'price'"),
        ([{"kind": "tea", "price": 1}], "column 'sku' that names them"),
        ([{"sku": None, "kind": "tea", "price": 1}], "no name"),
        ([{"sku": "a", "kind": "tea", "price": 1}] * 2, "'a' is listed twice"),
        ([{"sku": "a", "kind": "tea", "price": "dear"}], "'price' has 'dear'"),
    ],
)
def test_items_that_cannot_be_added_change_nothing(more, cause):
    policy = Policy("lin_ucb", like=visitors(50), items=ITEMS, seed=0)
    with pytest.raises(ValueError, match=cause):
        policy.add_items(more)
    assert policy.arm_names == list(ITEMS.sku)


@pytest.mark.parametrize("name", ["auto", "lin_ucb", "lin_ts"])
def test_a_few_candidates_among_many_are_ranked_as_all_are(name):
    many = pd.DataFrame({"sku": np.arange(900) + 100, "kind": KINDS * 300})
    policy = trained(name, many.assign(price=np.random.default_rng(0).random(900)))
    row, candidates = {"taste": "tea", "age": 30}, [104, 400, 731, 999, 250]
    means = policy.predict(row)[0][np.subtract(candidates, 100)]
    page = policy.choose(row, eligible=candidates, k=5, explore=False)
    assert list(page) == [str(candidates[i]) for i in np.argsort(-means)]
    assert policy.probabilities(row, eligible=candidates)[np.subtract(candidates, 100)].sum() > 0.99


def test_an_empty_policy_with_named_arms(tmp_path):
    visitors(200).to_csv(tmp_path / "rows.csv", index=False)
    policy = Policy("auto", like=tmp_path / "rows.csv", arm_names=KINDS, ignore=["age"], seed=0)
    for row in visitors(300).to_dict("records"):
        arm = policy.choose(row)
        policy.learn(row, arm, arm == row["taste"])
    assert policy.columns == {"taste": "category"}
    assert policy.choose({"taste": "cocoa"}, explore=False) == "cocoa"


def test_named_arms_without_rows():
    policy = Policy("thompson", arm_names=["a", "b"], seed=0)
    policy.learn(None, ["a", "b"] * 50, [0, 1] * 50)
    assert policy.choose() == "b"
    with pytest.raises(ValueError, match=r"without like=.*'age'"):
        policy.choose({"age": 3})


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "either arm_names"),
        ({"arm_names": ["a", "a"]}, "twice"),
        ({"items": pd.concat([ITEMS, ITEMS[4:5]])}, "row 30: the item 'sku4' is listed twice"),
        ({"items": ITEMS[:0]}, "no items"),
    ],
)
def test_a_policy_that_cannot_be_prepared(options, cause):
    with pytest.raises(ValueError, match=cause):
        Policy("auto", like=visitors(20), **options)


@pytest.mark.parametrize("form", ["frame", "indexed", "file"])
def test_a_run_plays_items_and_saves_them(tmp_path, form):
    rows = visitors(1500)
    paid = {
        f"pay_{sku}": rows.taste == kind for sku, kind in zip(ITEMS.sku, ITEMS.kind, strict=True)
    }
    ITEMS.to_csv(tmp_path / "items.csv")
    items = {"frame": ITEMS, "indexed": ITEMS.set_index("sku"), "file": tmp_path / "items.csv"}[
        form
    ]
    saved = tmp_path / "p.policy"
    found = pullarm.run(
        rows.assign(**paid), "lin_ucb", rewards="pay_*", items=items, seeds=1, save=saved
    )
    assert found.regret["lin_ucb"][0] < 30
    assert kind_of(
        Policy.load(saved, resume=True).choose({"taste": "tea", "age": 3}, explore=False)
    ) == ["tea"]


def test_a_label_must_be_an_item():
    rows = visitors(9).assign(y=["sku1"] * 7 + ["sku99", "sku2"])
    with pytest.raises(ValueError, match="row 7: the label 'sku99' is not in the table of items"):
        pullarm.run(rows, "random", label="y", items=ITEMS)


@pytest.mark.parametrize("name", ["auto", "lin_ucb", "lin_ts", "squarecb", "random"])
def test_pages_follow_their_propensities(name):
    policy, row = Policy(name, n_arms=5, epsilon=None if name == "random" else 0.2, seed=0), [1.0]
    policy.learn([row] * 20, np.arange(20) % 5, np.arange(20) % 5 / 5 + np.arange(20) % 2)
    by_slot = policy.probabilities(row, k=3, by_slot=True)
    pages, propensities = policy.choose([row] * 3000, k=3, return_propensities=True)
    assert all(len(set(page)) == 3 for page in pages)
    np.testing.assert_allclose(np.eye(5)[pages].mean(axis=0), by_slot, atol=0.06)
    np.testing.assert_allclose(propensities, by_slot[np.arange(3), pages], atol=0.1)
    np.testing.assert_allclose(by_slot.sum(axis=1), 1)


RATES, LOOKS = np.array([0.1, 0.16, 0.22, 0.3, 0.2]), np.array([1, 0.5, 0.25])


def biased_pages(count):
    """Mostly the worst arm first and the best last, so that plain means put them the wrong way."""
    rng = np.random.default_rng(0)
    pages = rng.permuted(np.tile(np.arange(5), (count, 1)), axis=1)[:, :3]
    pages[rng.random(count) < 0.7] = [0, 1, 3]
    return pages, rng


@pytest.mark.parametrize("name", ["auto", "lin_ucb", "thompson"])
@pytest.mark.parametrize("batch", [1, 20_000])
def test_the_effect_of_a_slot_is_kept_apart_from_an_arms(name, batch):
    pages, rng = biased_pages(20_000)
    clicks, policy = rng.random(pages.shape) < RATES[pages] * LOOKS, Policy(name, n_arms=5, seed=0)
    for at in range(0, len(pages), batch):
        policy.learn(np.ones((batch, 1)), pages[at : at + batch], clicks[at : at + batch])
    np.testing.assert_allclose(policy.inspect("slots"), LOOKS, atol=0.08)
    np.testing.assert_allclose(policy.predict([1.0])[0], RATES, atol=0.06)
    assert policy.choose([1.0], explore=False) == 3
    assert (pickle.loads(pickle.dumps(policy)).inspect("slots") == policy.inspect("slots")).all()


def test_slots_shift_rewards_that_are_not_clicks():
    pages, rng = biased_pages(5000)
    rewards = rng.normal(10 * RATES[pages] - [0, 2, 3])
    policy = Policy("lin_ucb", n_arms=5, seed=0)
    policy.learn(np.ones((5000, 1)), pages[:, ::-1], rewards[:, ::-1], slot=[[2, 1, 0]] * 5000)
    np.testing.assert_allclose(policy.inspect("slots"), [0, -2, -3], atol=0.15)
    np.testing.assert_allclose(policy.predict([1.0])[0], 10 * RATES, atol=0.2)


def test_arms_that_never_change_places_show_no_effect_of_slots():
    policy, rng = Policy("lin_ucb", n_arms=3, seed=0), np.random.default_rng(0)
    for _ in range(2000):
        policy.learn([1.0], [0, 1, 2], rng.random(3) < [0.6, 0.1, 0.3])
    assert policy.inspect("slots").tolist() == [1, 1, 1]
    np.testing.assert_allclose(policy.predict([1.0])[0], [0.6, 0.1, 0.3], atol=0.03)


@pytest.mark.parametrize(("given", "scale"), [({}, "standard"), ({"scale": "none"}, "none")])
def test_scale_is_the_policys_option(given, scale):
    assert Policy("lin_ucb", like=visitors(9), items=ITEMS, **given).options["scale"] == scale


def test_an_index_of_numbers_names_the_eligible_arms_unless_it_is_the_default():
    policy = Policy("random", arm_names=[2, 0, 1])

    def allowed(eligible):
        return np.ravel(policy.probabilities(eligible=eligible)).tolist()

    stock = pd.Series([True, False, False])
    assert allowed(stock) == [1, 0, 0]
    assert allowed(stock.rename_axis("sku")) == [0, 1, 0]
    assert allowed(stock.set_axis([1, 2, 0])) == [0, 0, 1]
    assert allowed(stock.set_axis([1, 2, 0]).to_frame().T) == [0, 0, 1]
    assert allowed(pd.Series([1], index=[2])) == [0, 0, 1]


def test_a_number_that_names_another_arm_is_not_taken_for_an_id():
    policy = Policy("random", arm_names=[1, 2, 3])
    with pytest.raises(ValueError, match='as a string, such as "2"'):
        policy.retire_arm(2)
    policy.retire_arm("2")
    assert policy.retired == [1]


def test_a_class_with_a_parameter_named_items_is_given_it():
    class Fixed:
        def __init__(self, items):
            self.items = items

        def score(self, x):
            return self.items

        def learn(self, x, arm, reward):
            pass

    assert Policy(Fixed, n_arms=3, items=[0, 5, 1]).choose([1.0]) == 1


def test_an_untrained_copy_standardises_a_frame_as_the_original_does():
    copy = pickle.loads(pickle.dumps(Policy("lin_ucb", n_arms=2)))
    copy.choose(visitors(3)[["age"]])
    assert copy.options["scale"] == "standard"
