"""`pullarm run` and `pullarm list`."""

import gzip
import os
import pty
import shutil
import statistics
import subprocess
import zipfile

import pytest
from scipy import stats

QUICK = ["--policy", "random,lin_ucb,lin_ts", "--rounds", 500, "--seeds", 4]


def regrets(document, policy=None):
    return [run["regret"] for run in document["runs"] if policy in (None, run["policy"])]


def test_statlog_has_its_known_regret_and_the_table_agrees_with_the_json(cli, data):
    command = ["run", "statlog", "--data", data, "--policy", "random,lin_ucb", "--rounds", 20480]
    mistakes = regrets(cli.json(*command), "lin_ucb")
    assert statistics.mean(mistakes) == pytest.approx(2250, abs=100)

    done = cli(*command)
    margin = stats.t.ppf(0.975, 9) * stats.sem(mistakes)
    title, _, first, second, best_arm = done.stdout.splitlines()
    assert title == "statlog: 20,480 rounds, 10 seeds"
    assert first.split()[:5] == [
        "1",
        "lin_ucb",
        f"{statistics.mean(mistakes):,.0f}",
        "±",
        f"{margin:.0f}",
    ]
    assert first.split()[5] == "2"
    assert float(second.split()[5].rstrip("%")) == pytest.approx(100, abs=0.5)
    assert best_arm.split()[:3] == ["best", "single", "arm"]
    assert "scale=standard" in done.stderr


@pytest.mark.parametrize(("name", "arms"), [("covertype", 7), ("mnist", 10)])
def test_the_other_datasets_are_learned(cli, data, name, arms):
    flags = ["--policy", "lin_ucb", "--rounds", 1500, "--seeds", 1, "--set", "scale=standard"]
    done = cli.json("run", name, "--data", data, *flags, "--set", "exploration_rate=0.1")
    (run,) = done["runs"]
    assert (run["dataset"], run["arms"], run["reward"] + run["regret"]) == (name, arms, 1500)
    assert run["regret"] < 0.6 * run["random_regret"]


def test_jobs_and_company_change_nothing(cli):
    alone = regrets(cli.json("run", *QUICK, "--jobs", 1))
    assert regrets(cli.json("run", *QUICK, "--jobs", 2)) == alone
    later = cli.json("run", "--policy", "lin_ts", "--rounds", 500, "--seed", 2, "--seeds", 2)
    assert regrets(later) == alone[-2:]


@pytest.mark.parametrize("dataset", ["wheel", "statlog"])
def test_a_longer_run_extends_a_shorter_one(cli, data, tmp_path, dataset):
    command = ["run", dataset, "--data", data, "--policy", "lin_ts", "--seeds", 1]
    (short,) = regrets(cli.json(*command, "--rounds", 500))
    cli(*command, "--rounds", 1000, "--out", tmp_path)
    (line,) = [
        x for x in (tmp_path / "curves.csv").read_text().splitlines() if x.split(",")[2] == "500"
    ]
    assert float(line.split(",")[6]) == pytest.approx(short, rel=1e-8)


def test_each_seed_shuffles_a_drawn_dataset_whose_own_seed_is_fixed(cli):
    fixed = ["--set", "dataset.seed=1", "--set", "num_samples=5000"]
    assert len(set(regrets(cli.json("run", *QUICK, *fixed), "lin_ucb"))) == 4


def test_set_reaches_by_scope_and_the_narrowest_wins(cli):
    sets = ["bold.exploration_rate=9", "exploration_rate=2", "lambda_=3", "dataset.delta=0.5"]
    flags = [word for pair in sets for word in ("--set", pair)]
    runs = cli.json("run", "--policy", "lin_ucb,bold=lin_ucb,lin_ts", "--seeds", 1, *flags)["runs"]
    assert [run["options"].get("exploration_rate") for run in runs] == [2, 9, None]
    assert {(r["options"]["lambda_"], r["dataset_options"]["delta"]) for r in runs} == {(3, 0.5)}


def test_delay_costs_regret_and_anticipating_matters_only_then(cli, data):
    def regret(*sets):
        flags = [word for pair in sets for word in ("--set", pair)]
        command = ["run", "statlog", "--data", data, "--policy", "lin_ucb", "--rounds", 2000]
        return statistics.mean(regrets(cli.json(*command, *flags)))

    assert regret() < regret("feedback_delay=200")
    assert regret("feedback_delay=200", "anticipate=true") != regret("feedback_delay=200")
    assert regret("anticipate=true") == regret()


def test_choosing_every_arm_has_no_regret(cli):
    assert regrets(cli.json("run", *QUICK, "--set", "k=5")) == [0] * 12


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["statlg"], "unknown dataset 'statlg'; did you mean 'statlog'?"),
        (["--policy", "linucb"], "did you mean 'lin_ucb'?"),
        (["--policy", "lin_ts,lin_ts"], "listed twice"),
        (["--set", "exploraton_rate=2"], "did you mean 'exploration_rate'?"),
        (["--set", "lin_ts.exploration_rate=2"], "not an option of lin_ts"),
        (["--set", "seed=1"], "two meanings here; write policy.seed or dataset.seed"),
        (["--set", "delta=2"], "delta is 2; it must be a number in [0, 1]"),
        (["--set", "delta"], "not KEY=VALUE"),
        (["--set", "k=6"], "only 5 arms"),
        (["--set", "forward_batch_size=2"], "must divide feedback_delay"),
        (["--rounds", "0"], "rounds is 0"),
        (["--rounds", "many"], "must be a whole number"),
        (["--seeds"], "--seeds needs a value"),
        (["--policies", "auto"], "did you mean --policy?"),
        (["--shard", "0/2"], "I from 1 to N"),
        (["\x1b[2J"], "\\x1b[2J"),
    ],
)
def test_bad_usage_is_named(cli, arguments, message):
    assert message in cli.refusal("run", "--policy", "lin_ucb,lin_ts", *arguments)


def test_an_instruction_set_that_cannot_run_is_refused(cli):
    assert "this processor runs scalar" in cli.refusal("run", env={"PULLARM_KERNELS": "mmx"})
    assert "(scalar)" in cli("--version", env={"PULLARM_KERNELS": "scalar"}).stdout


def shuttle_rows(count):
    return [
        " ".join(str((i * j) % 11 - 3) for j in range(1, 10)) + f" {i % 7 + 1}"
        for i in range(count)
    ]


def test_statlog_reads_the_same_however_it_is_packed(cli, data, tmp_path):
    def outcome(*names):
        folder = tmp_path / names[0]
        folder.mkdir()
        for name in names:
            shutil.copy(data / "statlog" / name, folder)
        done = cli.json("run", "statlog", "--data", folder, *QUICK, "--rounds", "all")
        assert done["runs"][0]["rounds"] == 58000
        return regrets(done)

    plain = outcome("shuttle.trn", "shuttle.tst")
    assert outcome("shuttle.trn.Z", "shuttle.tst") == plain
    assert outcome("statlog+shuttle.zip") == plain


@pytest.mark.parametrize(("start", "ending"), [("\ufeff", "\r\n"), ("\n", "\r"), (" ", " \n\n")])
def test_line_endings_and_blanks_change_nothing(cli, tmp_path, start, ending):
    def outcome(text):
        for name in ["shuttle.trn", "shuttle.tst"]:
            (tmp_path / name).write_bytes(text.encode())
        done = cli("run", "statlog", "--data", tmp_path, *QUICK, "--json")
        assert "has only 200 rows" in done.stderr
        return regrets(cli.json("run", "statlog", "--data", tmp_path, *QUICK))

    rows = shuttle_rows(100)
    assert outcome(start + ending.join(rows)) == outcome("\n".join(rows) + "\n")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1 2 3", "3 values, where a row has 10"),
        ("1 2 nan 4 5 6 7 8 9 1", "value 3 is 'nan'"),
        ("1 2 1e99 4 5 6 7 8 9 1", "value 3 is '1e99'"),
        ("1 2 3 4 5 6 7 8 9 8", "the class is 8"),
    ],
)
def test_a_bad_row_is_named_by_its_line(cli, tmp_path, row, message):
    with zipfile.ZipFile(tmp_path / "statlog+shuttle.zip", "w") as archive:
        archive.writestr("shuttle.trn", "\n".join([*shuttle_rows(2), row]))
    assert f"shuttle.trn, line 3: {message}" in cli.refusal("run", "statlog", "--data", tmp_path)


@pytest.mark.parametrize("damage", ["cut", "flip", "checksum"])
def test_a_damaged_archive_is_named(cli, tmp_path, damage):
    rows = "".join(f"{i * 7919 % 4001}," * 54 + "1\n" for i in range(3000))
    packed = bytearray(gzip.compress(rows.encode()))
    if damage == "cut":
        del packed[len(packed) // 2 :]
    else:
        packed[len(packed) // 2 if damage == "flip" else -6] ^= 0xFF
    (tmp_path / "covtype.data.gz").write_bytes(packed)
    assert "covtype.data.gz" in cli.refusal("run", "covertype", "--data", tmp_path, *QUICK)


def test_a_truncated_idx_file_is_named(cli, tmp_path):
    (tmp_path / "train-labels-idx1-ubyte").write_bytes(b"\0\0\x08\x01\0\0\0\x09" + bytes(5))
    assert "4 more bytes were expected" in cli.refusal("run", "mnist", "--data", tmp_path)


def test_a_long_run_shows_progress_on_a_terminal_and_stops_on_ctrl_c(cli):
    ours, theirs = pty.openpty()
    command = [cli.path, "run", "--policy", "lin_ucb", "--rounds", "1e12", "--jobs", "1"]
    with subprocess.Popen(command, stderr=theirs, stdout=subprocess.PIPE) as process:
        assert b"%" in os.read(ours, 200)
        process.send_signal(2)
        assert process.wait(30) == 1
    os.close(ours)
    os.close(theirs)


def test_list_shows_components_and_options(cli):
    assert "lin_ucb" in cli("list").stdout
    assert "exploration_rate = 1.0" in cli("list", "lin_ucb").stdout
    (wheel,) = cli.json("list", "wheel")["components"]
    assert {option["name"]: option["default"] for option in wheel["options"]}["delta"] == 0.9
    assert "nothing is called 'whee'" in cli.refusal("list", "whee")


def test_the_standings_are_students_intervals_of_the_runs(cli):
    from scipy import stats

    results = cli.json("run", "--policy", "random,lin_ts", "--set", "scale=standard", "--seeds", 6)
    assert [(row["rank"], row["policy"], row["beats"]) for row in results["standings"]] == [
        (1, "lin_ts", ["random"]),
        (2, "random", []),
    ]
    for row in results["standings"]:
        for total in ["regret", "reward"]:
            values = [run[total] for run in results["runs"] if run["policy"] == row["policy"]]
            interval = stats.ttest_1samp(values, 0).confidence_interval()
            assert (row[f"{total}_low"], row[f"{total}_high"]) == pytest.approx(interval)


def test_slips_of_a_newcomer_are_named(cli, tmp_path):
    saved = tmp_path / "best.policy"
    assert "--rounds takes one value" in cli("run", "--rounds", 5, "--rounds", 6).stderr
    assert "write --set epsilon=VALUE" in cli.refusal("run", "--epsilon", 0.1)
    assert "each needs a file of its own" in cli.refusal("run", "--save", saved, "--log", saved)
    cli("run", "--policy", "lin_ts", "--rounds", 50, "--save", saved)
    assert "`pullarm evaluate` scores a saved one" in cli.refusal("run", "--policy", saved)
    assert cli("help", "run").stdout == cli("run", "--help").stdout


def test_a_saved_policy_is_listed_and_says_what_it_has_not_seen(cli, request, tmp_path):
    table, saved = request.config.rootpath / "examples" / "customers.csv", tmp_path / "best.policy"
    command = ["run", table, "--label", "plan", "--policy", "lin_ts", "--save", saved]
    assert "learned from 300 of the 1000 rows" in cli(*command, "--rounds", 300).stderr
    assert cli.json("list", saved)["policy"]["observations"] == 300
    assert '"family"' in cli("list", saved).stdout
