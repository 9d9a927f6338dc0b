"""A typed column keeps its type and values, and gives the same features everywhere."""

import datetime as dt
import decimal
import gzip
import pickle
import uuid
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from table_makers import FRAMES, matrix, mixed_frame

import pullarm
from pullarm.datasets import TableDataset

N = 60
DAYS = pd.date_range("2024-01-30", periods=4)


def gappy(rng, values):
    return pd.Series(values).where(rng.random(N) > 0.15)


def drawn(values):
    return lambda rng: gappy(rng, pd.Series(values).iloc[rng.integers(len(values), size=N)].array)


COLUMNS = {
    "floats": lambda rng: gappy(rng, rng.normal(size=N)),
    "float32": lambda rng: rng.normal(size=N).astype(np.float32),
    "infinite": drawn([1, 2, np.inf, -np.inf]),
    "nullable": drawn(pd.array([3, -7, 0], "Int16")),
    "truth": drawn(pd.array([True, False], "boolean")),
    "marks": drawn(["NA", "", " a", "a", "A", "null", "1", "1.0"]),
    "many": lambda rng: [f"v{i}" for i in rng.integers(12, size=N)],
    "many numbers": lambda rng: pd.Categorical(rng.integers(12, size=N) / 4),
    "user_id": lambda rng: 2**60 + rng.integers(3, size=N),
    "bands": lambda rng: pd.cut(gappy(rng, rng.integers(90, size=N)), [-1, 18, 65, 100]),
    "intervals": drawn(pd.interval_range(0.0, 1.5, 3)),
    "periods": drawn(pd.period_range("2024-01", periods=3, freq="M")),
    "days as categories": drawn(pd.Categorical(DAYS)),
    "bytes": drawn([b"tea", b"\xff"]),
    "uuids": drawn([uuid.UUID(int=1), uuid.UUID(int=2)]),
    "decimals": drawn([decimal.Decimal("1.25"), decimal.Decimal("-300.10")]),
    "days": drawn(list(DAYS.date)),
    "zoned": drawn(DAYS.tz_localize("Asia/Kolkata") + pd.Timedelta(seconds=12345)),
    "clock": drawn([dt.time(10, 15), dt.time(23, 59, 59)]),
    "whole days": drawn(pd.to_timedelta([400, 2, -3], unit="D")),
    "spans": drawn(pd.to_timedelta([1.5, -90, 100_000], unit="s")),
    "vectors": lambda rng: gappy(rng, list(rng.normal(size=(N, 3)))),
    "words": lambda rng: gappy(rng, [f"the {i} of {j}" for i, j in rng.integers(99, size=(N, 2))]),
}


def trained(table, folder):
    (folder / "policy").unlink(missing_ok=True)
    pullarm.run(table, "lin_ucb", seeds=1, jobs=1, save=folder / "policy")
    return pullarm.Policy.load(folder / "policy", resume=True)


def served(policy, rows):
    encoded = policy._encoder.encode(rows, policy._call)
    dense = np.zeros(encoded.shape, np.float32)
    for row, (begin, end) in enumerate(zip(encoded.indptr, encoded.indptr[1:], strict=False)):
        dense[row, encoded.indices[begin:end]] = encoded.data[begin:end]
    return dense


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    st.lists(st.sampled_from(list(COLUMNS)), min_size=3, max_size=8, unique=True),
    st.integers(0, 999),
)
def test_a_rows_features_are_the_same_alone_in_any_batch_in_training_and_in_serving(
    tmp_path_factory, names, seed
):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({name: COLUMNS[name](rng) for name in names} | {"y": np.arange(N) % 2})
    options = {"max_categories": 8, "text_features": 16}
    table, expected = TableDataset(frame, "y", **options), matrix(frame, "y", **options)[:, :-2]
    assert list(table.columns) == names
    policy = trained(table, tmp_path_factory.mktemp("typed"))
    some = rng.permutation(N)[: rng.integers(1, N)]
    for rows in [
        frame.iloc[some, ::-1],
        frame.iloc[some].to_dict("records"),
        [table.record(i) for i in some],
    ]:
        np.testing.assert_array_equal(served(policy, rows), expected[some])
    for i in some[:5]:
        for row in [frame[i : i + 1], frame.astype(object).iloc[i]]:
            np.testing.assert_array_equal(served(policy, row), expected[i : i + 1])
    assert policy.unseen == {}


def test_no_value_is_guessed_at_or_merged():
    values = ["NA", "offerA", "offera", "007", "7", " 7", ""]
    frame = pd.DataFrame({"c": values * 3, "y": values * 3})
    for form in FRAMES.values():
        table = TableDataset(form(frame), "y")
        assert (len(table), sorted(table.arm_names)) == (21, sorted(values))
        np.testing.assert_array_equal(matrix(form(frame), "y")[:7, :7], np.eye(7))


def test_strings_that_read_as_dates_stay_strings_with_a_warning(caplog):
    frame = mixed_frame()[["seen", "plan"]]
    spelt = frame.astype({"seen": "string"})
    assert TableDataset(spelt, "plan").columns.get("seen") != "date"
    assert "'seen' holds strings that read as dates" in caplog.text
    np.testing.assert_array_equal(
        matrix(spelt, "plan", types={"seen": "date"}), matrix(frame, "plan")
    )


@pytest.mark.parametrize(
    "kind",
    [
        *["int8", "uint16", "int32", "uint64", "float16", "float32"],
        *[pa.decimal128(22, 2), pa.decimal64(12, 1), pa.duration("s")],
    ],
    ids=str,
)
def test_every_arrow_number_from_a_slice(kind):
    numbers = pa.array([9, 9, 9, 120, None, 0, 3], pa.int8())
    column = numbers.cast("int64").cast(kind) if kind == pa.duration("s") else numbers.cast(kind)
    table = pa.table({"x": column, "y": list("ababbab")}).slice(3)
    assert matrix(table, "y")[:, :2].tolist() == [[120, 0], [41, 1], [0, 0], [3, 0]]


@pytest.mark.parametrize(
    "kind", [pa.list_(pa.int8()), pa.large_list(pa.float64()), pa.list_(pa.float32(), 2)], ids=str
)
def test_every_arrow_list_from_a_slice(kind):
    table = pa.table(
        {"v": pa.array([[9, 9], [1, 2], None, [0, 3]], kind), "y": list("abab")}
    ).slice(1)
    assert matrix(table, "y")[:, :3].tolist() == [[1, 2, 0], [0, 0, 1], [0, 3, 0]]


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ([{"a": 1}, {"a": 2}], "holds structs.*ignore="),
        ([["a"], ["b"]], "holds lists of other things.*ignore="),
        ([1.5, "two"], "holds values of several types.*ignore="),
        ([1j, 2j], "one that Arrow lacks.*ignore="),
        ([[1.0, 2.0], [3.0]], "has a list of 1 number, where an embedding of 2"),
        ([[1.0, 2.0], [3.0, np.nan]], "has a list whose item 2 is missing"),
        ([1e300, 1.0], "has '1e.300', where a number of at most"),
        (["a\0b", "a"], "has a value that starts 'a' and holds a NUL"),
    ],
)
def test_a_column_that_cannot_be_used_is_named(values, cause):
    frame = pd.DataFrame({"odd": values, "x": [1, 2], "y": ["a", "b"]})
    with pytest.raises(ValueError, match=f"column 'odd' .*{cause}"):
        TableDataset(frame, "y")
    assert TableDataset(frame, "y", ignore=["odd"]).columns == {"x": "number"}


def test_a_category_of_many_values_is_hashed_so_that_its_rare_ones_are_learned(tmp_path):
    shop = np.random.default_rng(0).integers(300, size=12_000)
    frame = pd.DataFrame({"shop": [f"s{i}" for i in shop], "y": shop % 2})
    table = TableDataset(frame, "y")
    assert table.columns == {"shop": "hashed"}
    pullarm.run(table, "lin_ucb", "all", 1, save=tmp_path / "policy")
    chosen = pullarm.Policy.load(tmp_path / "policy", resume=True).choose(frame, explore=False)
    assert np.mean(chosen == frame.y.astype(str)) > 0.85  # pooling all but 100 gets about 0.7


@pytest.mark.parametrize("words", [("t", "f"), ("YES", "NO"), ("True", "False"), ("1", "0")])
def test_truth_is_served_however_the_file_spelt_it(tmp_path, words):
    (tmp_path / "t.csv").write_text("member,y\n" + f"{words[0]},gift\n{words[1]},trial\n" * 40)
    policy = trained(TableDataset(tmp_path / "t.csv", "y"), tmp_path)
    for rows in [
        [{"member": True}, {"member": np.False_}],
        pl.DataFrame({"member": [True, False]}),
    ]:
        assert list(policy.choose(rows)) == ["gift", "trial"]


def test_unseen_categories_are_counted_and_logged_once(tmp_path, caplog):
    frame = mixed_frame()
    policy = trained(TableDataset(frame, "plan"), tmp_path)
    caplog.clear()
    policy.choose(frame[:5].assign(city=["Oslo", "Köln", None, "Oslo", "köln"]))
    policy.choose(frame.iloc[0].to_dict() | {"city": "Lima", "shop_id": 5})
    assert policy.unseen == {"city": 4, "shop_id": 1}
    assert sorted(record.args for record in caplog.records) == [("city",), ("shop_id",)]


@pytest.mark.parametrize("form", FRAMES)
def test_a_saved_policy_takes_any_frame_by_name(tmp_path, form):
    frame = mixed_frame()
    policy = trained(TableDataset(frame, "plan"), tmp_path)
    np.testing.assert_array_equal(
        policy.predict(FRAMES[form](frame.iloc[:, ::-1])), policy.predict(frame)
    )
    with pytest.raises(ValueError, match="needs a column 'visits'; the nearest given is 'visit'"):
        policy.choose(FRAMES[form](frame.rename(columns={"visits": "visit"})))
    with pytest.raises(ValueError, match="row 0: column 'size' has '2024-01-30', where a number"):
        policy.choose(FRAMES[form](frame.assign(size=DAYS[0])))


@pytest.mark.parametrize("form", ["pandas", "polars", "arrow"])
def test_frames_of_numbers_go_by_name_too(tmp_path, form):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(400, 3)), columns=["a", "b", "c"])
    arm, best = rng.integers(3, size=400), X.to_numpy().argmax(axis=1)
    taught = pullarm.Policy("lin_ucb", n_arms=3, seed=0)
    taught.learn(FRAMES[form](X), arm, arm == best)
    pullarm.run((FRAMES[form](X), best), "lin_ucb", seeds=1, save=tmp_path / "policy")
    mixed = X[["c", "a", "b"]].assign(more=1)
    for policy in [
        pickle.loads(pickle.dumps(taught)),
        pullarm.Policy.load(tmp_path / "policy", resume=True),
    ]:
        np.testing.assert_array_equal(
            policy.choose(FRAMES[form](mixed)), policy.choose(X.to_numpy())
        )
        assert policy.choose(mixed.iloc[7]) == policy.choose(X.to_numpy()[7])
        with pytest.raises(ValueError, match="lacks the column 'b'"):
            policy.choose(FRAMES[form](X.rename(columns={"b": "d"})))
    roles = {
        "action": arm[::-1],
        "reward": (arm[::-1] == best) * 1.0,
        "propensity": np.full(400, 1 / 3),
    }
    by_columns = pullarm.evaluate(FRAMES[form](mixed.assign(**roles)), taught)
    by_arrays = pullarm.evaluate(None, taught, context=FRAMES[form](mixed), **roles)
    for found in [by_columns, by_arrays]:
        assert found.estimate("lin_ucb", "snips")["value"] > 0.85


def test_run_takes_a_frame_and_its_options_as_keywords():
    frame = mixed_frame()
    direct = pullarm.run(
        pl.from_pandas(frame), "lin_ucb", seeds=1, label="plan", ignore="review", epsilon=0.1
    )
    table = TableDataset(frame, "plan", ignore="review")
    assert (
        direct.runs[0]["regret"]
        == pullarm.run(table, "lin_ucb", seeds=1, set={"epsilon": 0.1}).runs[0]["regret"]
    )


def test_tables_and_policies_of_format_1_answer_as_they_did():
    """The policies have pooled categories, True and False, and spellings that are now one."""
    path = Path(__file__).parent.parent / "fixtures" / "table-objects-1.pickle.gz"
    stored = pickle.loads(gzip.decompress(path.read_bytes()))
    table = pickle.loads(pickle.dumps(pickle.loads(stored["table"])))
    assert [table.record(i) for i in range(len(table))] == stored["records"]
    for pickled, rows, expected in stored["policies"]:
        policy = pickle.loads(pickled)
        for each in [policy, pickle.loads(pickle.dumps(policy))]:
            np.testing.assert_allclose(each.probabilities(rows), expected, atol=1e-9)


def served_on(frame, folder):
    pullarm.run(frame, "lin_ucb", label="y", seeds=1, save=folder / "p.policy")
    return pullarm.Policy.load(folder / "p.policy", resume=True)


def test_eligible_arms_go_by_their_names(tmp_path):
    frame = pd.DataFrame({"x": np.arange(90) % 7 / 2, "y": ["basic", "family", "pro"] * 30})
    policy, marks = served_on(frame, tmp_path), {"pro": True, "basic": False, "family": False}
    for eligible in (marks, pd.Series(marks), ["pro"], {"pro"}, pd.Series([False, False, True])):
        assert policy.choose({"x": 1}, eligible=eligible) == "pro"
    assert list(policy.choose(frame[:2], eligible=pd.DataFrame([marks] * 2))) == ["pro"] * 2
    assert list(policy.choose(frame[:2], eligible=[["pro"], ["basic"]])) == ["pro", "basic"]
    with pytest.raises(ValueError, match="gold"):
        policy.choose({"x": 1}, eligible=["pro", "gold"])


@pytest.mark.parametrize(
    "names", [["-5 to 0", "+5 or more", "@home"], ["NA", "NULL", "EU"], ["'=1", "=1", "Pro", "pro"]]
)
def test_a_log_brings_back_the_names_of_its_table(tmp_path, names):
    column = np.random.default_rng(0).choice(names, 600)
    frame = pd.DataFrame({"x": column, "y": column})
    policy = served_on(frame, tmp_path)
    pullarm.run(frame, "random", label="y", seeds=1, seed=1, log=tmp_path / "log.csv")
    found = pullarm.evaluate(tmp_path / "log.csv", {"p": policy})
    assert found.estimate("p", "snips")["value"] == pytest.approx(1, abs=1e-12)


def test_a_log_brings_back_percentages_above_100(tmp_path):
    rates = np.random.default_rng(0).uniform(0, 2, 400)
    frame = pd.DataFrame({"rate": [f"{rate:.1%}" for rate in rates], "y": rates > 1})
    frame.to_csv(table := tmp_path / "t.csv", index=False)
    policy = served_on(table, tmp_path)
    pullarm.run(table, "random", label="y", seeds=1, seed=1, log=tmp_path / "log.csv")
    found = pullarm.evaluate(tmp_path / "log.csv", {"p": policy})
    assert found.estimate("p", "snips")["value"] > 0.9
