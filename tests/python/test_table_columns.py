"""What a table's columns are taken for, frames, and saved policies on raw rows."""

import pickle

import numpy as np
import pytest
from pickles import resumed

import pullarm
from pullarm.datasets import TableDataset

pd = pytest.importorskip("pandas")

N = 240


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    words = [f"word{i}" for i in range(40)]
    table = pd.DataFrame(
        {
            "serial": np.arange(N) + 100,
            "shuffled": rng.permutation(N),
            "token": [f"t{i:x}" for i in rng.permutation(N) * 977],
            "shopId": rng.choice([17, 404, 9001], N),
            "zip": rng.choice(["00501", "10001", "90210"], N),
            "hour": np.arange(N) % 24,
            "size": np.where(rng.random(N) < 0.1, np.nan, rng.normal(50, 9, N)),
            "rooms": rng.choice(["1", "2", "3", "4+"], N, p=[0.4, 0.3, 0.25, 0.05]),
            "member": rng.random(N) < 0.5,
            "colour": rng.choice(["red", "green", "None", None], N),
            "seen": pd.to_datetime(rng.integers(1.6e9, 1.7e9, N), unit="s"),
            "timestamp": rng.integers(1.6e9, 1.7e9, N),
            "review": [" ".join(rng.choice(words, 6)) for _ in range(N)],
            "planet": "Earth",
        }
    )
    noise = rng.random(N) < 0.2
    return table.assign(plan=np.where(noise, "none", np.where(table.member, "gold", "basic")))


@pytest.fixture
def as_file(tmp_path):
    def save(frame):
        frame.to_csv(tmp_path / "t.csv", index=False)
        return tmp_path / "t.csv"

    return save


def features(table):
    return np.vstack(
        [table[i][0][0, : table.context_size // table.num_actions] for i in range(len(table))]
    )


def test_types_are_inferred_and_told(frame, caplog):
    table = TableDataset(frame, "plan")
    assert table.columns == {
        "shopId": "category",
        "zip": "category",
        "hour": "number",
        "size": "number",
        "rooms": "category",
        "member": "boolean",
        "colour": "category",
        "seen": "date",
        "timestamp": "date",
        "review": "text",
    }
    assert table.arm_names == ["basic", "gold", "none"]
    assert "serial (identifies rows), shuffled (identifies rows), token (identifies" in caplog.text
    assert f"size ({frame['size'].isna().sum()} missing)" in caplog.text
    assert f"colour (3, {frame.colour.isna().sum()} missing)" in caplog.text
    assert "warning" not in caplog.text


def test_corrections(frame):
    options = {"types": {"serial": "number", "hour": "category"}, "ignore": "review,zip"}
    columns = TableDataset(frame, "plan", **options).columns
    assert (columns["serial"], columns["hour"]) == ("number", "category")
    assert not {"review", "zip"} & columns.keys()
    with pytest.raises(ValueError, match="did you mean 'hour'"):
        TableDataset(frame, "plan", types={"hours": "number"})
    with pytest.raises(ValueError, match="it must be number, boolean, category"):
        TableDataset(frame, "plan", types={"hour": "int"})


def test_missing_values_rare_categories_and_spellings(as_file):
    rows = pd.DataFrame({"x": [2, -999, 4, 6], "c": ["NA", "Bob", "BOB", "Eve"], "y": list("abab")})
    table = TableDataset(as_file(rows), "y", missing=[-999], not_missing=["NA"], max_categories=1)
    x = features(table)
    assert table.columns == {"x": "number", "c": "hashed"}
    assert x[:, :3].tolist() == [[2, 0, 0], [4, 1, 1], [4, 0, 1], [6, 0, 0]]
    assert x[:, 3:].sum(axis=1).tolist() == [1, 0, 0, 1]
    assert features(TableDataset(as_file(rows), "y", exact=True))[:, 1:4].sum() == 3


def test_na_among_words_is_pointed_out(as_file, caplog):
    frame = pd.DataFrame({"region": ["NA", "EU", "APAC"] * 8, "size": ["NA", "1", "2", "5"] * 6})
    TableDataset(as_file(frame.assign(y=[0, 1] * 12)), "y")
    assert "NA counts as missing in region; if it is a value" in caplog.text


def test_a_percentage_is_no_amount_of_money(as_file):
    frame = pd.DataFrame({"spent": ["$5", "$70", "82%", "$1", "$9"], "y": [0, 1, 0, 1, 1]})
    with pytest.raises(ValueError, match="line 4: column 'spent' has '82%'"):
        TableDataset(as_file(frame), "y")


AMOUNTS = [f"{value:.2f}" for value in np.random.default_rng(1).normal(500, 90, 100)]


def with_odd_cells(odd):
    return pd.DataFrame(
        {"x": [odd if i % 4 == 1 else a for i, a in enumerate(AMOUNTS)], "y": [0, 1] * 50}
    )


@pytest.mark.parametrize(
    ("odd", "stands_for"),
    [
        ("Inf", "more"),
        ("-Infinity", "less"),
        ("#NV", "mean"),
        ("#WERT!", "mean"),
        ("$-", "0"),
        ("- €", "0"),
    ],
)
def test_many_odd_cells_leave_numbers_numbers(as_file, odd, stands_for):
    table = TableDataset(as_file(with_odd_cells(odd)), "y")
    x = features(table)[:, 0]
    rest = np.array(AMOUNTS, float)[np.arange(100) % 4 != 1]
    expected = {
        "more": 2 * rest.max() - rest.min(),
        "less": 2 * rest.min() - rest.max(),
        "mean": rest.mean(),
        "0": 0,
    }
    assert table.columns == {"x": "number"}
    np.testing.assert_allclose([x[0], x[1]], [rest[0], expected[stands_for]], rtol=1e-6)


@pytest.mark.parametrize("odd", ["<100", ">= 900", "pending", "1.2K"])
def test_odd_cells_that_have_no_reading_are_named(as_file, odd):
    with pytest.raises(ValueError, match=f"line 3: column 'x' has '{odd}'.*types="):
        TableDataset(as_file(with_odd_cells(odd)), "y")


@pytest.mark.parametrize(
    "cells",
    [
        ["0:00:45", "26:03:04", "1:30:00"],
        ["0 days 00:00:45", "1 days 02:03:04", "0 days 01:30:00"],
        ["00:45", "26:03:04", "90:00"],
        ["45s", "1 day, 2:03:04", "1h 30m"],
        ["PT45S", "P1DT2H3M4S", "PT1H30M"],
    ],
)
def test_durations_are_seconds(as_file, cells):
    table = TableDataset(as_file(pd.DataFrame({"x": cells, "y": [0, 1, 0]})), "y")
    assert (table.columns, features(table)[:, 0].tolist()) == ({"x": "duration"}, [45, 93784, 5400])


@pytest.mark.parametrize(
    ("pattern", "hours_ahead"),
    [
        ("%Y-%m-%d %H:%M:%S CET", 1),
        ("%Y-%m-%d %H:%M:%S -0800 PST", -8),
        ("%d%b%Y:%H:%M:%S", 0),
        ("%d/%b/%Y:%H:%M:%S +0200", 2),
        ("%a %b %e %H:%M:%S %Y", 0),
        ("%a %b %d %H:%M:%S EDT %Y", -4),
        ("%Y%m%dT%H%M%SZ", 0),
    ],
)
def test_times_as_other_programs_write_them(frame, as_file, pattern, hours_ahead):
    typed = frame[["seen", "plan"]]
    written = typed.assign(seen=(typed.seen + pd.Timedelta(hours=hours_ahead)).dt.strftime(pattern))
    expected = features(TableDataset(typed, "plan"))
    np.testing.assert_allclose(
        features(TableDataset(as_file(written), "plan")), expected, atol=1e-5
    )


@pytest.mark.parametrize(
    "form", ["[{}, {}]", "[ {} {} ]", "{{{},{}}}", "[np.float64({}), np.float64({})]"]
)
def test_lists_of_numbers_are_embeddings(as_file, form):
    rows = pd.DataFrame({"v": [form.format(0.5, -2), None, form.format(3, 1e-3)], "y": [0, 1, 0]})
    table = TableDataset(as_file(rows), "y")
    assert table.columns == {"v": "embedding"}
    np.testing.assert_allclose(features(table), [[0.5, -2, 0], [0, 0, 1], [3, 1e-3, 0]])
    for cell, cause in [
        ("[1, 2, 3]", "a list of 3 numbers"),
        ("[1 ...]", "item 2 is missing, elided"),
    ]:
        with pytest.raises(ValueError, match=f"line 3: column 'v' has .*{cause}"):
            TableDataset(as_file(rows.fillna(cell)), "y")


def test_a_column_that_starts_late_in_a_long_file_is_still_guessed(tmp_path):
    rows = [f"{f'{i % 9}.5' if i > 2950 else ''}," + "1," * 998 + "ab"[i % 2] for i in range(3000)]
    (tmp_path / "wide.csv").write_text("\n".join(rows))
    assert TableDataset(tmp_path / "wide.csv", 1000, header=False).columns["column 1"] == "number"


def test_features_do_not_depend_on_the_label(frame):
    other = frame.assign(plan=np.where(frame.hour < 12, "early", "late"))
    np.testing.assert_array_equal(
        features(TableDataset(frame, "plan")), features(TableDataset(other, "plan"))
    )


@pytest.mark.parametrize("kind", ["code", "finer", "amount", "absence"])
def test_a_column_that_gives_the_label_away_is_named(frame, caplog, kind):
    code = frame.plan.map({"basic": 7, "gold": 3, "none": 5})
    leak = {
        "code": code,
        "finer": frame.plan + "-" + frame.zip,
        "amount": code + np.linspace(0, 1, N),
        "absence": code.where(code != 7),
    }[kind]
    assert "leak" in TableDataset(frame.assign(leak=leak).sort_values("plan"), "plan").columns
    assert "warning: 'leak' alone gives the label away" in caplog.text


def test_rewards_are_columns_and_rows_without_one_are_counted(caplog):
    rows = pd.DataFrame({"x": [5, 6, 7], 1: [0.1, None, 0.3], 0: [-1.5, None, 3]})
    table = TableDataset(rows, rewards=[1, 0])
    assert (table.arm_names, table.columns) == (["1", "0"], {"x": "number"})
    np.testing.assert_allclose([table[0][1], table[1][1]], [[0.1, -1.5], [0.3, 3]])
    assert "1 row is left out for a missing reward; the first is frame, row 1" in caplog.text
    with pytest.raises(ValueError, match="either a label or"):
        TableDataset(rows, "x", rewards=[1, 0])
    with pytest.raises(ValueError, match="'x' twice"):
        TableDataset(rows, rewards="x,x")


def test_a_frame_equals_its_file_and_pickles(frame, tmp_path):
    frame.to_csv(tmp_path / "t.csv")
    table = TableDataset(frame, "plan")
    for other in [TableDataset(tmp_path / "t.csv", "plan"), pickle.loads(pickle.dumps(table))]:
        np.testing.assert_array_equal(features(other), features(table))
    assert TableDataset(frame.astype({"hour": "category"}), "plan").columns["hour"] == "category"


def test_beyond_the_sample_rows_are_still_checked(tmp_path):
    rows = [",".join([f"{i % 7}"] * 999 + ["ab"[i % 2]]) for i in range(2000)]
    rows[1000] = "oops" + rows[1000][1:]
    (tmp_path / "wide.csv").write_text("\n".join(rows))
    with pytest.raises(ValueError, match=r"line 1001: column 'column 1' has 'oops'.*types="):
        TableDataset(tmp_path / "wide.csv", 1000)


@pytest.fixture
def saved(frame, tmp_path):
    table = TableDataset(frame, "plan", text_features=16)
    pullarm.run(table, "lin_ts", seeds=1, jobs=1, save=tmp_path / "policy")
    return table, pullarm.Policy.load(tmp_path / "policy", resume=True)


def test_raw_rows_are_what_the_run_saw(frame, saved):
    table, policy = saved
    assert (policy.columns, policy.arm_names) == (table.columns, table.arm_names)
    assert policy.options["scale"] == "standard"
    expected = policy.probabilities(features(table))
    as_read = frame.astype({"zip": int, "shopId": float}).iloc[:, ::-1]
    for rows in [frame, as_read, frame.to_dict("records"), [table.record(i) for i in range(N)]]:
        np.testing.assert_allclose(policy.probabilities(rows), expected, atol=1e-12)
    np.testing.assert_allclose(policy.probabilities(frame.iloc[3]), expected[3], atol=1e-12)


def test_a_policy_chooses_and_learns_by_name(frame, saved):
    table, policy = saved
    twin = resumed(pickle.dumps(policy))
    for row, x in zip(frame.to_dict("records")[:20], features(table), strict=False):
        name, arm = policy.choose(row), twin.choose(x)
        assert name == table.arm_names[arm]
        policy.learn(row, name, name == row["plan"])
        twin.learn(x, arm, name == row["plan"])
    names = policy.choose(frame[:5], k=2, eligible=[True, False, True])
    assert [sorted(pair) for pair in names] == [["basic", "none"]] * 5
    policy.learn(frame[:5], names, np.ones((5, 2)))
    assert policy.observations == twin.observations + 10


def test_what_the_table_never_had(frame, saved):
    _, policy = saved
    row = frame.iloc[0].to_dict() | {"size": None, "seen": pd.NaT, "hour": pd.NA, "extra": 1}
    unseen = [policy.probabilities(row | {"colour": colour}) for colour in ["teal", "mauve", "red"]]
    assert unseen[0].tolist() == unseen[1].tolist() != unseen[2].tolist()
    assert policy.add_named_arm("trial") == 3
    for name in ["basic", "gold", "none"]:
        policy.retire_arm(name)
    assert policy.choose(row) == "trial"
    with pytest.raises(ValueError, match="no arm 'silver'"):
        policy.learn(row, "silver", 1)
    with pytest.raises(ValueError, match="'seen' has '01/02/2024', where a date such as"):
        policy.choose(row | {"seen": "01/02/2024"})
    with pytest.raises(ValueError, match="needs a column 'shopId'"):
        policy.choose({"hour": 3})
    with pytest.raises(ValueError, match="not trained on a table"):
        pullarm.Policy("random", n_arms=2, seed=0).choose(row)


@pytest.mark.parametrize(
    ("contents", "row", "best"),
    [
        ("1 1:1\n2 3:1\n" * 30, {3: 1.0, 99: 5}, "2"),
        ("y;x\n" + "low;0,5\nhigh;1,250\n" * 30, {"x": 1.25}, "high"),
        ("y,x\n" + "often,same\noften,same\noften,same\nseldom,same\n" * 30, {}, "often"),
    ],
    ids=["libsvm", "decimal commas", "no features"],
)
def test_other_tables_deploy_too(cli, tmp_path, contents, row, best):
    arguments = ["--label", 1, "--policy", "lin_ucb", "--seeds", 1, "--save", tmp_path / "policy"]
    cli("run", "-", *arguments, input=contents)
    policy = pullarm.Policy.load(tmp_path / "policy", resume=True)
    assert policy.choose(row) == best
    assert list(policy.choose([row, row])) == [best, best]
    policy.learn(row, best, 1)


def test_a_bare_number_among_percentages_is_a_share_or_is_refused(tmp_path):
    table, saved = tmp_path / "rates.csv", tmp_path / "rates.policy"
    table.write_text("rate,y\n" + "".join(f"{i}.5%,{i // 50}\n" for i in range(100)))
    pullarm.run(table, "lin_ts", seeds=1, dataset_options={"label": "y"}, save=saved)
    policy = pullarm.Policy.load(saved, resume=True)
    expected = policy.probabilities({"rate": "51.8 %"})
    assert 0.001 < expected[0] < 0.999
    for share in [0.518, "0.518"]:
        np.testing.assert_allclose(policy.probabilities({"rate": share}), expected)
    for ambiguous in [51.8, "51.8"]:
        with pytest.raises(ValueError, match=r"'rate' has '51\.8', where a number in % is needed"):
            policy.probabilities({"rate": ambiguous})
    table.write_text(table.read_text() + "51.8,1\n")
    with pytest.raises(ValueError, match=r"line 102: column 'rate' has '51\.8'"):
        TableDataset(table, "y")


@pytest.mark.parametrize("origin", [4e9, -1.7e12, 52.5])
def test_numbers_far_from_zero_keep_their_differences(tmp_path, origin):
    steps = np.random.default_rng(0).integers(60, size=600)
    values = origin + steps * (1e-6 if origin == 52.5 else 1)
    table = TableDataset(pd.DataFrame({"v": values, "y": np.where(steps < 30, "a", "b")}), "y")
    assert [float(table.record(i)["v"]) for i in range(9)] == pytest.approx(values[:9], abs=1e-9)
    results = pullarm.run(table, "auto", seeds=1, save=tmp_path / "policy")
    assert results.regret["auto"][0] < 30
    policy = pullarm.Policy.load(tmp_path / "policy")
    assert [policy.choose({"v": v}, explore=False) for v in (min(values), max(values))] == [
        "a",
        "b",
    ]
