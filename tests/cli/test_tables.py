"""`pullarm run FILE`."""

import csv
import gzip

import pytest

TABLES = [
    ("adult.csv", "income", "32,561 rows of 15 columns", 2),
    ("agaricus-lepiota.data", 1, "8,124 rows of 23 columns", 2),
    ("penguins_raw.csv", "Species", "344 rows of 17 columns", 3),
    ("dna.scale", 1, "2,000 rows in LIBSVM's format, with 180 features", 3),
]
BRIEFLY = ["--policy", "random,lin_ucb", "--seeds", 1, "--rounds", 2000, "--jobs", 1]


def regrets(cli, *arguments, **keywords):
    return [run["regret"] for run in cli.json("run", *arguments, *BRIEFLY, **keywords)["runs"]]


@pytest.mark.parametrize(("name", "label", "told", "arms"), TABLES)
def test_real_tables_need_only_a_label(cli, data, name, label, told, arms):
    path = data / "tables" / name
    notes = cli("run", path, "--label", label, *BRIEFLY).stderr
    assert told in notes
    assert f"{arms} arms" in notes
    assert "warning" not in notes
    chance, learned = regrets(cli, path, "--label", label)
    assert learned < 0.5 * chance


@pytest.mark.parametrize(("name", "label"), [table[:2] for table in TABLES[:3]])
def test_real_tables_saved_by_a_german_spreadsheet(cli, data, tmp_path, name, label):
    def german(cell):
        return cell.replace(".", ",") if cell.strip(" -").replace(".", "").isdigit() else cell

    path = data / "tables" / name
    with path.open() as clean, gzip.open(tmp_path / name, "wt", encoding="utf-16") as copy:
        rows = ([german(cell) for cell in row] for row in csv.reader(clean))
        csv.writer(copy, delimiter=";").writerows([["Bericht"], [], *rows])
    expected = regrets(cli, path, "--label", label)
    with (tmp_path / name).open("rb") as piped:
        assert regrets(cli, "-", "--label", label, "--encoding", "utf-16", stdin=piped) == expected


def test_rewards_give_regret_in_their_own_units(cli):
    rows = "side,left,right\n" + "l,0.75,0.125\nr,0.25,0.75\n" * 100
    for run in cli.json("run", "-", "--rewards", "left,right", *BRIEFLY, input=rows)["runs"]:
        assert run["reward"] + run["regret"] == 150
        assert (run["regret"] < 20) == (run["policy"] == "lin_ucb")


def test_without_a_label_the_columns_are_listed(cli):
    assert "its columns are x, y" in cli.refusal("run", "-", input="x,y\n1,a\n2,b\n")


def test_cells_cannot_steer_the_terminal(cli):
    rows = "x\x1b[2Jx,y\n1,a\x1b[31ma\n2,b\n"
    notes = cli("run", "-", "--label", "y", *BRIEFLY, input=rows).stderr
    assert "x\\x1b[2Jx" in notes
    assert "\x1b" not in notes
