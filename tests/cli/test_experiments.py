"""Experiment files, sweeps, result folders and shards."""

import csv
import json
import random
import resource
import shutil
import signal
import statistics
import subprocess
import time

import pytest
import yaml

SWEEP = ["run", "--policy", "random,lin_ucb,lin_ts", "--rounds", 400, "--seeds", 4]
SWEEP += ["--sweep", "exploration_rate=0.1,3,30", "--sweep", "delta=0.5,0.9"]


def outcome(document):
    """All but the timings."""
    return [[run | {"seconds": 0} for run in document[part]] for part in ("runs", "tuning")]


@pytest.fixture(scope="module")
def unbroken(cli):
    return cli.json(*SWEEP)


def test_the_winner_of_tuning_is_scored_on_other_seeds(cli, unbroken):
    tuning = [run for run in unbroken["tuning"] if run["problem"] == "wheel delta=0.5"]
    scored = [
        run for run in unbroken["runs"] if run["problem"] == "wheel delta=0.5" and run["tuned_as"]
    ]
    assert (len(tuning), len(scored)) == (12, 4)
    assert not {run["seed"] for run in tuning} & {run["seed"] for run in scored}

    def mean_regret(rate):
        return statistics.mean(
            r["regret"] for r in tuning if r["options"]["exploration_rate"] == rate
        )

    best = min([0.1, 3, 30], key=mean_regret)
    flags = ["--set", "delta=0.5", "--set", f"exploration_rate={best}"]
    plain = cli.json("run", "--policy", "lin_ucb", "--rounds", 400, "--seeds", 4, *flags)
    assert [run["regret"] for run in scored] == [run["regret"] for run in plain["runs"]]


def test_a_file_says_the_same_as_flags_and_flags_override_it(cli, unbroken, tmp_path):
    file = tmp_path / "sweep.yaml"
    file.write_text(
        "policies: [random, lin_ucb, lin_ts]\nrounds: 400\nseeds: 99\n"
        "sweep:\n  exploration_rate: [0.1, 3, 30]\n  delta: [0.5, 0.9]\n"
    )
    assert outcome(cli.json("run", file, "--seeds", 4)) == outcome(unbroken)


def test_three_shards_merge_into_the_unbroken_run(cli, unbroken, tmp_path):
    folders = [tmp_path / name for name in "abc"]
    for number, folder in enumerate(folders, 1):
        cli(*SWEEP, "--shard", f"{number}/3", "--out", folder)
    assert "runs are missing" in cli("report", *folders[:2], "--out", tmp_path / "some").stderr
    assert outcome(cli.json("report", *folders, "--out", tmp_path / "all")) == outcome(unbroken)
    assert outcome(cli.json("report", tmp_path / "all")) == outcome(unbroken)


def test_a_sweep_killed_at_random_moments_ends_the_same(cli, tmp_path):
    sweep = [*SWEEP, "--rounds", 20000]
    chance = random.Random(0)
    for moment in range(1, 5):
        with subprocess.Popen(
            [cli.path, *map(str, sweep), "--out", tmp_path], stdout=subprocess.DEVNULL
        ) as process:
            goal = moment * 50_000 + chance.randrange(20_000)
            while (
                sum(f.stat().st_size for f in tmp_path.glob("runs/*")) < goal
                and process.poll() is None
            ):
                time.sleep(0.001)
            process.kill()
    journal = min(tmp_path.glob("runs/*"))
    journal.write_bytes(journal.read_bytes()[:-100])  # as if the kill had come in mid-write
    done = cli(*sweep, "--out", tmp_path, "--json")
    assert "already" in done.stderr
    assert outcome(json.loads(done.stdout)) == outcome(cli.json(*sweep))


def test_a_full_disk_loses_only_the_runs_in_flight(cli, unbroken, tmp_path):
    def fill_up_early():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000))

    assert (
        "cannot write" in cli(*SWEEP, "--out", tmp_path, status=1, preexec_fn=fill_up_early).stderr
    )
    done = cli(*SWEEP, "--out", tmp_path, "--json")
    assert "already" in done.stderr
    assert outcome(json.loads(done.stdout)) == outcome(unbroken)


def test_two_processes_share_a_folder(cli, unbroken, tmp_path):
    command = [cli.path, *map(str, SWEEP), "--out", tmp_path]
    processes = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(2)]
    assert [process.wait() for process in processes] == [0, 0]
    assert outcome(json.loads((tmp_path / "results.json").read_text())) == outcome(unbroken)
    assert outcome(cli.json("report", tmp_path)) == outcome(unbroken)


def test_more_seeds_extend_a_folder_and_other_settings_stay_apart(cli, tmp_path):
    command = ["run", "--policy", "lin_ts", "--rounds", 300, "--out", tmp_path / "a"]
    cli(*command, "--seeds", 2)
    assert "2 of the 5 runs were in" in cli(*command, "--seeds", 5).stderr
    changed = cli(*command, "--seeds", 3, "--set", "lambda_=2").stderr
    assert "other settings" in changed
    assert "already" not in changed
    assert [run["options"]["lambda_"] for run in cli.json("report", tmp_path / "a")["runs"]] == [
        2
    ] * 3
    assert "5 of the 5 runs were in" in cli(*command, "--seeds", 5).stderr

    cli(*command, "--rounds", 301, "--out", tmp_path / "b")
    assert "cannot be merged" in cli.refusal("report", tmp_path / "a", tmp_path / "b")


def test_changed_data_is_not_mixed_with_old_results(cli, tmp_path):
    def checksum(first):
        for name in ["shuttle.trn", "shuttle.tst"]:
            (tmp_path / name).write_text(f"{first} 2 3 4 5 6 7 8 9 1\n")
        done = cli(
            "run", "statlog", "--data", tmp_path, "--policy", "random", "--out", tmp_path, "--json"
        )
        assert "already" not in done.stderr
        return json.loads(done.stdout)["runs"][0]["data_checksum"]

    assert checksum(1) != checksum(2)


def test_merging_instruction_sets_says_so(cli, tmp_path):
    if "(scalar)" in cli("--version").stdout:
        pytest.skip("this processor has one instruction set")
    cli(*SWEEP, "--shard", "1/2", "--out", tmp_path)
    cli(*SWEEP, "--shard", "2/2", "--out", tmp_path, env={"PULLARM_KERNELS": "scalar"})
    assert "different builds" in cli("report", tmp_path).stderr


def test_a_failed_run_is_reported_and_the_rest_go_on(cli, tmp_path):
    flags = ["--policy", "neural_ucb,lin_ucb", "--set", "learning_rate=1e20", "--rounds", 300]
    done = cli("run", *flags, "--seeds", 2, "--out", tmp_path, "--json", status=1)
    document = json.loads(done.stdout)
    assert [run["policy"] for run in document["runs"]] == ["lin_ucb"] * 2
    assert [run["policy"] for run in document["failures"]] == ["neural_ucb"] * 2
    assert "2 of 4 runs failed" in done.stderr
    assert "2 of 4 runs failed" in (tmp_path / "report.html").read_text()


def test_the_saved_policy_is_the_same_after_a_resume(cli, tmp_path):
    for name in ["first", "again"]:
        done = cli(*SWEEP[:-2], "--out", tmp_path, "--save", tmp_path / name)
        assert "saved lin_ucb" in done.stderr
    assert (tmp_path / "first").read_bytes() == (tmp_path / "again").read_bytes()
    assert "cannot write" in cli.refusal("run", "--save", tmp_path / "no" / "such")


@pytest.mark.parametrize("name", ["results-1", "results-2", "results-3"])
def test_a_stored_folder_still_opens(cli, tmp_path, request, name):
    stored = request.config.rootpath / "tests" / "fixtures" / name
    expected = json.loads((stored / "results.json").read_text())
    assert cli.json("report", stored, "--out", tmp_path / "merged")["runs"] == expected["runs"]
    document = cli.json("report", shutil.copytree(stored, tmp_path / "copy"))
    assert (document["runs"], document["notes"]) == (expected["runs"], expected.get("notes", []))


def test_a_tables_runs_of_format_1_are_not_played_again(cli, tmp_path, request):
    fixtures = request.config.rootpath / "tests" / "fixtures"
    folder = shutil.copytree(fixtures / "table-results-1", tmp_path / "copy")
    stored = cli.json("report", folder)["runs"]
    flags = ["--label", "offer", "--policy", "lin_ucb", "--seeds", 2, "--out", folder]
    again = cli.json("run", fixtures / "visits.csv", *flags)["runs"]
    assert [run["seconds"] for run in again] == [run["seconds"] for run in stored]


CALVERA = """\
dataset: wheel
dataset_hparams: {num_samples: 150, delta: 0.5}
bandit: [lin_ucb, neural_ts]
comparison_key: bandit
network: tiny_mlp
data_strategy: all
device: cuda
bandit_hparams:
  exploration_rate: 1e-5
  n_embedding_size: 4
"""


def test_a_calvera_file_writes_calveras_logs_beside_it(cli, tmp_path):
    (tmp_path / "config.yaml").write_text(CALVERA)
    done = cli("run", tmp_path / "config.yaml", "--json")
    assert "run on the CPU" in done.stderr
    runs = json.loads(done.stdout)["runs"]
    assert [(run["policy"], run["seed"], run["rounds"]) for run in runs] == [
        ("lin_ucb", 42, 150),
        ("neural_ts", 42, 150),
    ]

    logs = tmp_path / "neural_ts" / "lightning_logs" / "version_0"
    with (logs / "env_metrics.csv").open() as file:
        regrets = [float(row["regret"]) for row in csv.DictReader(file)]
    assert (len(regrets), sum(regrets)) == (150, pytest.approx(runs[1]["regret"]))
    assert (logs / "metrics.csv").read_text().startswith("epoch,loss,step,training_run\n0,")
    assert yaml.safe_load((logs / "hparams.yaml").read_text())["exploration_rate"] == 1e-5
    title, *lines = (tmp_path / "results" / "neural_ts" / "metrics.txt").read_text().splitlines()
    metrics = {label: float(number) for label, number in (line.split(": ") for line in lines)}
    assert title == "Metrics of neural_ts:"
    assert metrics["Avg Regret (first 10 steps)"] == pytest.approx(statistics.mean(regrets[:10]))
    assert metrics["Avg Regret (last 100 steps)"] == pytest.approx(statistics.mean(regrets[-100:]))

    later = CALVERA.replace("lin_ucb, neural_ts", "lin_ts") + "load_previous_result: [neural_ts]\n"
    (tmp_path / "config.yaml").write_text(later)
    again = cli.json("run", tmp_path / "config.yaml")["runs"]
    assert [run["policy"] for run in again] == ["lin_ts", "neural_ts"]
    assert again[1]["regret"] == pytest.approx(runs[1]["regret"])


def test_a_calvera_file_compares_a_nested_key(cli, tmp_path):
    (tmp_path / "config.yaml").write_text(
        "dataset: wheel\nbandit: lin_ucb\nmax_samples: 100\nselector: top_k\nk: 2\n"
        "comparison_key: [bandit_hparams/lambda_]\nbandit_hparams:\n  lambda_: [0.5, 2]\n"
    )
    runs = cli.json("run", tmp_path / "config.yaml", "--out", tmp_path / "out")["runs"]
    assert [(r["policy"], r["options"]["lambda_"], r["options"]["k"]) for r in runs] == [
        ("0.5", 0.5, 2),
        ("2", 2, 2),
    ]
    assert (tmp_path / "out" / "results" / "0.5" / "metrics.txt").exists()


@pytest.mark.parametrize(
    ("name", "policies"), [("statlog", 8), ("mnist", 8), ("combinatorial_cosine", 7)]
)
def test_calveras_published_files_run(cli, data, tmp_path, name, policies):
    file = data.parent / "vectors" / "bandits" / "configs" / f"{name}.yaml"
    if not file.exists():
        pytest.skip(f"no {file}")
    runs = cli.json("run", file, "--data", data, "--rounds", 20, "--out", tmp_path)["runs"]
    assert len(runs) == policies
    assert (
        next(r for r in runs if r["policy"] == "neural_ucb")["options"]["train_batch_size"] == 100
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            CALVERA + "max_sample: 5\n",
            "line 11: the experiment has no option 'max_sample'; did you mean 'max_samples'?",
        ),
        (
            CALVERA + "  learning_rat: 1\n",
            "line 11: no policy has the option 'learning_rat'; did you mean 'learning_rate'?",
        ),
        (CALVERA + "  learning_rate: fast\n", 'line 11: neural_ts: learning_rate is "fast"'),
        (CALVERA + "\tseed: 1\n", "line 11: a tab"),
        (
            CALVERA.replace("lin_ucb", "lin_ubc"),
            "line 3: unknown policy 'lin_ubc'; did you mean 'lin_ucb'?",
        ),
        (
            CALVERA.replace("key: bandit", "key: network"),
            "line 5: comparison_key is 'network', which must hold a list",
        ),
        (
            "policies: [lin_ts]\nround: 5\n",
            "line 2: run has no option 'round'; did you mean 'rounds'?",
        ),
        (
            "policies: [lin_ts]\nsweep:\n  lambda: [1]\n",
            "line 3: nothing here has the option 'lambda'",
        ),
        ("just words\n", "an experiment file holds lines"),
    ],
)
def test_a_slip_in_a_file_is_named_by_line_before_any_run(cli, tmp_path, text, message):
    (tmp_path / "bad.yaml").write_text(text)
    assert f"bad.yaml: {message}" in cli.refusal("run", tmp_path / "bad.yaml")
    assert [path.name for path in tmp_path.iterdir()] == ["bad.yaml"]
