"""One table gives the same rows in every format, and each format's own ways are read."""

import io
import re

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.io import arff
from table_makers import FRAMES, WRITERS, matrix, mixed_frame, stored

import pullarm
from pullarm.datasets import TableDataset

FORMS = [*WRITERS, *FRAMES]


def fitting(frame, form):
    """ARFF and JSON have no durations, and pandas writes them to a workbook as numbers."""
    return frame.drop(columns="stay") if form in ("arff", "jsonl", "xlsx") else frame


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_features(form, tmp_path):
    frame = fitting(mixed_frame(), form)
    np.testing.assert_array_equal(
        matrix(stored(frame, form, tmp_path), "plan"), matrix(frame, "plan")
    )


def decisions(rows):
    rng = np.random.default_rng(1)
    log = mixed_frame(rows).assign(action=rng.integers(3, size=rows), propensity=0.25)
    reward = (log.action == log.member).where(rng.random(rows) > 0.1).astype(float)
    return log.drop(columns="plan").assign(reward=reward)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_evaluation(form, tmp_path):
    log = fitting(decisions(400), form)
    found, expected = (
        pullarm.evaluate(each, "lin_ucb", text_features=4)
        for each in [stored(log, form, tmp_path), log]
    )
    assert found.estimates == expected.estimates
    assert found.description["rows_without_reward"] == log.reward.isna().sum()


@pytest.mark.parametrize("form", ["csv", "arff", "parquet"])
def test_several_files_read_as_one(form, tmp_path):
    frame, log = fitting(mixed_frame(), form), fitting(decisions(300), form)
    for number in range(12):
        rows, order = slice(25 * number, 25 * number + 25), -1 if number == 3 else 1
        WRITERS[form](frame.iloc[rows, ::order], tmp_path / f"part-{number}.{form}")
        WRITERS[form](log.iloc[rows, ::order], tmp_path / f"log-{number}.{form}")
    files = [tmp_path / f"part-{number}.{form}" for number in range(12)]
    for source in [tmp_path / "part-*", files]:
        np.testing.assert_array_equal(matrix(source, "plan"), matrix(frame, "plan"))
    found, expected = (
        pullarm.evaluate(each, "random", text_features=4) for each in [tmp_path / "log-*", log]
    )
    assert found.estimates == expected.estimates

    for other, cause in [
        (frame.drop(columns="size"), "lacks the column 'size'"),
        (frame.assign(more=1), "has a column 'more'"),
        (
            frame.assign(size="large"),
            r"(line \d+|row 0): column 'size' holds strings here and numbers",
        ),
    ]:
        WRITERS[form](other, files[5])
        with pytest.raises(ValueError, match=f"part-5.{form}.*{cause}"):
            TableDataset(files, "plan")
    with pytest.raises(ValueError, match="no file matches"):
        TableDataset(tmp_path / "other-*", "plan")


def test_a_column_or_an_arm_that_starts_late_in_a_log_is_used(tmp_path):
    rng, rows = np.random.default_rng(0), 70_000
    side, action = rng.integers(2, size=(2, rows))
    log = pd.DataFrame({"side": np.where(np.arange(rows) < 51_000, np.nan, side), "action": action})
    log = log.assign(reward=side == action, propensity=0.5)
    for form in ["csv", "pandas"]:
        pullarm.evaluate(stored(log, form, tmp_path), "lin_ucb", save=tmp_path / form)
        assert list(
            pullarm.Policy.load(tmp_path / form, resume=True).choose([{"side": 0}, {"side": 1}])
        ) == [
            "0",
            "1",
        ]


@pytest.mark.parametrize("form", ["parquet", "feather", "jsonl", "xlsx"])
def test_the_plain_command_names_the_extra_and_a_cut_file_is_refused(cli, form, tmp_path):
    path = stored(fitting(mixed_frame(), form), form, tmp_path)
    for job in ["run", "evaluate"]:
        assert "pip install 'pullarm[tables]'" in cli.refusal(job, path)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(ValueError, match=f"cannot read .*table.{form}"):
        TableDataset(path, "plan")


def test_the_packages_command_reads_them(cli, python, tmp_path):
    command = "import runpy; runpy.run_module('pullarm', run_name='__main__')"
    flags = ["--label", "plan", "--policy", "lin_ucb", "--seeds", 1, "--json"]
    text, typed = (stored(mixed_frame(), form, tmp_path) for form in ["csv", "parquet"])
    regret = cli.json("run", text, *flags)["runs"][0]["regret"]
    assert f'"regret": {regret}' in python(command, "run", typed, *flags)


@pytest.mark.parametrize("name", ["credit.g", "labor", "vote"])
def test_arff_agrees_with_scipy(data, name):
    path = data / "arff" / f"{name}.arff"
    tight = re.sub(r"([{,]) +", r"\1", path.read_text())  # SciPy keeps such spaces
    rows, _ = arff.loadarff(io.StringIO(tight))
    frame = pd.DataFrame(rows).map(
        lambda v: v if isinstance(v, float) else None if v == b"?" else v.decode()
    )
    np.testing.assert_array_equal(matrix(path, frame.shape[1]), matrix(frame, frame.shape[1]))


ARFF = "@RELATION r\n@ATTRIBUTE 'a b' REAL\n@attribute c {NA,'?'}\n@attribute y {p,q}\n@DATA\n"


def test_arff_keeps_its_values_and_may_be_sparse(tmp_path):
    (tmp_path / "dense").write_text(ARFF + "0,NA,p % a remark\n2.5 '?'\tq\n\n?,?,p\n")
    (tmp_path / "sparse").write_text(ARFF + "{}\n{0 2.5, 1 '?', 2 q}\n{0 ?,1 ?}\n")
    expected = [[0, 0, 1, 0, 0, 1, 0], [2.5, 0, 0, 1, 0, 0, 1], [1.25, 1, 0, 0, 1, 1, 0]]
    assert (
        matrix(tmp_path / "dense", "y").tolist()
        == matrix(tmp_path / "sparse", "y").tolist()
        == expected
    )


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("1,NA", "2 values, where there are 3"),
        ("1,NA,p,4", "more values than the 3"),
        ("1,EU,p", "'c' has 'EU', which its @attribute does not list"),
        ("x,NA,p", "'a b' has 'x', where a number"),
        ("1,NA,p,{3}", "has a weight"),
        ("1,'NA,p", "never closed"),
        ("{2 p, 0 1}", "rising index"),
    ],
)
def test_a_bad_arff_row_is_named(tmp_path, row, cause):
    (tmp_path / "t").write_text(f"{ARFF}1,NA,q\n{row}\n")
    with pytest.raises(ValueError, match=f"line 7: .*{cause}"):
        TableDataset(tmp_path / "t", "y")


@pytest.mark.parametrize(
    ("labels", "rewards"),
    [
        (["1", "+2 1 'tag", "2"], [[1, 0], [0, 1], [0, 1]]),
        (["1,3", "2", "3"], [[1, 0, 1], [0, 1, 0], [0, 0, 1]]),
        (["1:0.5 2:1", "2:0", "1:-2 2:3"], [[-0.5, -1], [np.nan, 0], [2, -3]]),
    ],
)
def test_vowpal_wabbits_labels(tmp_path, labels, rewards):
    features = ["|n a:0.5 b |m:2 c", "|n b b", "|m c:3 | a"]
    (tmp_path / "t").write_text(
        "".join(f"{y} {x}\n" for y, x in zip(labels, features, strict=True))
    )
    expected = np.hstack([[[0.5, 1, 2, 0], [0, 2, 0, 0], [0, 0, 3, 1]], rewards])
    np.testing.assert_array_equal(matrix(tmp_path / "t"), expected)
    table = TableDataset(tmp_path / "t", disjoint=False)
    assert table.record(0) == {"n^a": "0.5", "n^b": "1", "m^c": "2"}
    pullarm.run(table, "lin_ts", seeds=1, save=tmp_path / "policy")
    policy = pullarm.Policy.load(tmp_path / "policy", resume=True)
    np.testing.assert_array_equal(
        policy.predict({"m^c": 3, "a": 1, "new": 5}), policy.predict(table[2][0][0])
    )


def test_a_name_with_numbers_and_categories_takes_a_number_as_text(tmp_path):
    (tmp_path / "t").write_text("1 |n a=low\n2 |n a:5\n1 |n a:2\n")
    pullarm.run(tmp_path / "t", "lin_ucb", seeds=1, save=tmp_path / "policy")
    policy = pullarm.Policy.load(tmp_path / "policy")
    for cell, features in [("5", [0, 5]), (5, [0, 5]), ("low", [1, 0]), ("high", [0, 0])]:
        np.testing.assert_array_equal(policy.predict({"a": cell}), policy.predict(features))


def test_of_a_vast_range_of_libsvm_indices_those_that_occur_are_the_features(tmp_path):
    last = 2**26 - 1
    (tmp_path / "t").write_text(f"1 {last}:2 7:1\n2 900000:3\n1 7:4\n")
    assert matrix(tmp_path / "t").tolist() == [[1, 0, 2, 1, 0], [0, 3, 0, 0, 1], [4, 0, 0, 1, 0]]
    pullarm.run(tmp_path / "t", "lin_ts", seeds=1, save=tmp_path / "policy")
    policy = pullarm.Policy.load(tmp_path / "policy", resume=True)
    np.testing.assert_array_equal(policy.predict({str(last): 2, "8": 5}), policy.predict([0, 0, 2]))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1:0:0.5 | a b", "pullarm evaluate"),
        ("1 3.5 | a b", "counts the same"),
        ("1| a b", "touches the bar"),
    ],
)
def test_a_vowpal_wabbit_line_that_is_no_plain_example_is_named(tmp_path, line, cause):
    (tmp_path / "t").write_text(f"1 | a b\n2 | b c\n{line}\n")
    with pytest.raises(ValueError, match=f"line 3: .*{cause}"):
        TableDataset(tmp_path / "t")


@pytest.mark.parametrize(
    "text", ["1 | 10:15 | a\n2 | 11:30 | b\n", "y | note\n1 | very good\n2 | not good\n"]
)
def test_a_table_with_bars_is_no_vowpal_wabbit_text(tmp_path, text):
    (tmp_path / "t").write_text(text)
    assert TableDataset(tmp_path / "t", 1, header="note" in text).columns


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


SHEET = [["city", "x", "a", "b"], ["NA", 1.5, 1, 0], ["EU", 2, 0, 1], ["NA", None, 1, 1]]


@pytest.mark.parametrize(
    "rows",
    [
        [["Sales"], [], ["Exported", "today"], *SHEET],
        [[], *([None, *row] for row in SHEET)],
        [*SHEET[:2], [], *SHEET[2:], [], ["Total", 3.5, 2, 2]],
        [*SHEET, ["Total", 3.5, 2, 2], ["Mean", 1.75, 0.7, 0.7], [], ["Source: a survey"]],
        [*SHEET[:3], ["NA", "-", "1", 1]],
    ],
    ids=["titles", "margins", "gaps and a total", "remarks", "typed by hand"],
)
def test_a_sheet_as_people_lay_it_out(tmp_path, rows):
    expected = matrix(pd.DataFrame(SHEET[1:], columns=SHEET[0]), rewards="a,b")
    np.testing.assert_array_equal(
        matrix(workbook(tmp_path / "t.xlsx", one=rows), rewards="a,b"), expected
    )


@pytest.mark.parametrize(
    ("sheets", "cause", "remedy"),
    [
        ({"one": SHEET, "two": SHEET}, "sheet=.*one, two", {"sheet": "two"}),
        ({"one": SHEET[1:]}, "row 1 may name the columns", {"header": False}),
        (
            {"one": [*SHEET[:3], ["NA", "<5", 1, 1]]},
            "row 4: column 'x' has '<5'",
            {"types": {"x": "number"}},
        ),
    ],
)
def test_an_ambiguous_workbook_names_its_remedy(tmp_path, sheets, cause, remedy):
    path = workbook(tmp_path / "t.xlsx", **sheets)
    with pytest.raises(ValueError, match=cause):
        TableDataset(path, 3)
    assert len(TableDataset(path, 3, **remedy)) == 3
