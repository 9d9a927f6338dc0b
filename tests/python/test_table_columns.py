"""What a table's columns are taken for, frames, and saved policies on raw rows."""

import pickle

import numpy as np
import pytest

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
            "colour": rng.choice(["red", "green", "None", "?"], N),
            "seen": pd.to_datetime(rng.integers(1.6e9, 1.7e9, N), unit="s"),
            "timestamp": rng.integers(1.6e9, 1.7e9, N),
            "review": [" ".join(rng.choice(words, 6)) for _ in range(N)],
            "planet": "Earth",
        }
    )
    noise = rng.random(N) < 0.2
    return table.assign(plan=np.where(noise, "none", np.where(table.member, "gold", "basic")))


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
        "member": "category",
        "colour": "category",
        "seen": "date",
        "timestamp": "date",
        "review": "text",
    }
    assert table.arm_names == ["basic", "gold", "none"]
    assert "serial (identifies rows), shuffled (identifies rows), token (identifies" in caplog.text
    assert f"size ({frame['size'].isna().sum()} missing)" in caplog.text
    assert f"colour (3, {(frame.colour == '?').sum()} missing)" in caplog.text
    assert "warning" not in caplog.text


def test_corrections(frame):
    options = {"types": {"serial": "number", "hour": "category"}, "ignore": "review,zip"}
    columns = TableDataset(frame, "plan", **options).columns
    assert (columns["serial"], columns["hour"]) == ("number", "category")
    assert not {"review", "zip"} & columns.keys()
    with pytest.raises(ValueError, match="did you mean 'hour'"):
        TableDataset(frame, "plan", types={"hours": "number"})
    with pytest.raises(ValueError, match="it must be number, category"):
        TableDataset(frame, "plan", types={"hour": "int"})


def test_missing_values_rare_categories_and_spellings():
    rows = pd.DataFrame({"x": [2, -999, 4, 6], "c": ["NA", "Bob", "BOB", "Eve"], "y": list("abab")})
    table = TableDataset(rows, "y", missing=[-999], not_missing=["NA"], max_categories=1)
    assert features(table).tolist() == [[2, 0, 0, 1], [4, 1, 1, 0], [4, 0, 1, 0], [6, 0, 0, 1]]
    assert features(TableDataset(rows, "y", exact=True))[:, 1:4].sum() == 3


def test_na_among_words_is_pointed_out(caplog):
    frame = pd.DataFrame({"region": ["NA", "EU", "APAC"] * 8, "size": ["NA", "1", "2", "5"] * 6})
    TableDataset(frame.assign(y=[0, 1] * 12), "y")
    assert "NA counts as missing in region; if it is a value" in caplog.text


def test_a_percentage_is_no_amount_of_money():
    frame = pd.DataFrame({"spent": ["$5", "$70", "82%", "$1", "$9"], "y": [0, 1, 0, 1, 1]})
    with pytest.raises(ValueError, match="line 4: column 'spent' has '82%'"):
        TableDataset(frame, "y")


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
    rows = pd.DataFrame({"x": [5, 6, 7], 1: ["10%", None, "30%"], 0: [-1.5, 2, 3]})
    table = TableDataset(rows, rewards=[1, 0])
    assert (table.arm_names, table.columns) == (["1", "0"], {"x": "number"})
    np.testing.assert_allclose([table[0][1], table[1][1]], [[0.1, -1.5], [0.3, 3]])
    assert "1 row is left out for a missing reward: line 3" in caplog.text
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
    rows[100] = "oops" + rows[100][1:]
    (tmp_path / "wide.csv").write_text("\n".join(rows))
    with pytest.raises(ValueError, match=r"line 101: column 'column 1' has 'oops'.*types="):
        TableDataset(tmp_path / "wide.csv", 1000)


@pytest.fixture
def saved(frame, tmp_path):
    table = TableDataset(frame, "plan", text_features=16)
    pullarm.run(table, "lin_ts", seeds=1, jobs=1, save=tmp_path / "policy")
    return table, pullarm.Policy.load(tmp_path / "policy")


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
    twin = pickle.loads(pickle.dumps(policy))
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
        pullarm.Policy("random", n_arms=2).choose(row)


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
    policy = pullarm.Policy.load(tmp_path / "policy")
    assert policy.choose(row) == best
    assert list(policy.choose([row, row])) == [best, best]
    policy.learn(row, best, 1)


def test_a_bare_number_among_percentages_is_a_share_or_is_refused(tmp_path):
    table, saved = tmp_path / "rates.csv", tmp_path / "rates.policy"
    table.write_text("rate,y\n" + "".join(f"{i}.5%,{i // 50}\n" for i in range(100)))
    pullarm.run(table, "lin_ts", seeds=1, dataset_options={"label": "y"}, save=saved)
    policy = pullarm.Policy.load(saved)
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
