import csv
import json
import math
import signal
import subprocess
import time
from pathlib import Path

import pytest

FIXTURES = Path(__file__).parents[1] / "fixtures"
SMALL = ["hypergrid", "--set", "n_dim=2", "--set", "hidden=[16]"]


def without_time(path):
    return json.loads(path.read_text()) | {"seconds": None}


@pytest.mark.parametrize(
    ("preset", "exhaustive"), [("hypergrid", True), ("lattice", False), ("mixed", False)]
)
def test_every_preset_passes_the_check_and_trains(cli, preset, exhaustive):
    report = cli.json("flow", "check", preset, "--trajectories", 100)
    assert (report["ok"], report["problems"], report["exhaustive"]) == (True, [], exhaustive)
    results = cli.json("flow", "train", preset, "--trajectories", 2000, "--set", "hidden=16")
    assert (results["format"], results["trajectories"], results["iterations"]) == (1, 2000, 125)
    assert (results["tv"] is None) == (results["estimate"] is not None) == (not exhaustive)
    assert results["loss"] < results["curve"][0]["loss"]


def test_check_shows_the_way_to_a_dead_end(cli, tmp_path):
    spec = tmp_path / "spec.yaml"
    spec.write_text(
        "type: Stack\n"
        "subenvs: [{type: Choice, options: [a, b]}, Choice]\n"
        "constraints: [{when: {stage: 0, is: b}, then: {stage: 1, options: []}}]\n"
    )
    assert cli("flow", "check", spec, status=1).stdout == (
        "Found faults on checking all 11 states.\n\n"
        "dead_end (1 found): stage 1 (Choice): it is not done, yet every action is masked\n"
        "  from the source:\n"
        "    (0, 2) -> Stage 0; b; <source>\n"
        "    (0, -1) -> Stage 1; b; <source>\n"
    )
    assert "at 'Stage 1; b; <source>'" in cli.refusal("flow", "sample", spec)


def test_random_samples_obey_the_constraints_and_extend_shorter_runs(cli, tmp_path):
    few = cli.json("flow", "sample", "lattice", "--seed", 3)
    many = cli.json(
        "flow", "sample", "lattice", "--seed", 3, "--trajectories", 1500, "--out", tmp_path
    )
    with (tmp_path / "samples.csv").open() as file:
        objects = [row["object"] for row in csv.DictReader(file)]
    assert objects[:10] == [each["object"] for each in few["objects"]]
    assert len(objects) == many["trajectories"] == 1500 <= many["steps"] / 4
    free = {
        (system, sum(x != "0.0" for x in cell.strip("[]").split()))
        for _, system, cell in (text.split("; ") for text in objects)
    }
    assert dict(free) == {
        "triclinic": 6,
        "monoclinic": 4,
        "orthorhombic": 3,
        "tetragonal": 2,
        "rhombohedral": 2,
        "hexagonal": 2,
        "cubic": 1,
    }
    assert len(free) == 7


def test_a_trained_folder_holds_results_and_gives_samples(cli, tmp_path):
    text = cli("flow", "train", *SMALL, "--trajectories", 30_000, "--out", tmp_path).stdout
    results = json.loads((tmp_path / "results.json").read_text())
    assert (results["format"], results["kind"], results["modes_found"]) == (1, "flow train", 4)
    assert f"{results['tv']:.4g}   exact" in text
    assert results["true_log_z"] == pytest.approx(math.log(64 * 0.1 + 16 * 0.5 + 4 * 2))
    rows = results["distribution"]
    assert sum(abs(r["learned"] - r["target"]) for r in rows) / 2 == pytest.approx(results["tv"])
    assert results["curve"][-1]["tv"] == results["tv"] < 0.05
    learned = {row["object"]: row["learned"] for row in rows}
    for target in [[tmp_path], [tmp_path / "checkpoint.bin"], [*SMALL, "--out", tmp_path]]:
        samples = cli.json("flow", "sample", *target)
        assert samples["exact"] is True
        for each in samples["objects"]:
            assert math.exp(each["log_prob"]) == pytest.approx(learned[each["object"]])
            assert round(each["reward"], 9) in (0.1, 0.6, 2.6)
    assert (tmp_path / "samples.csv").read_text().startswith("object,reward,log_prob\n")
    other = [*SMALL, "--set", "r0=0.5", "--out", tmp_path]
    assert "trained with reward.r0 = 0.1, not 0.5" in cli.refusal("flow", "train", *other)
    assert json.loads((tmp_path / "results.json").read_text()) == results


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_run_resumes_to_the_same_end(cli, tmp_path, stop):
    command = ["flow", "train", "mixed", "--trajectories", "12000", "--set", "hidden=[16]"]
    command += ["--set", "replay_size=20", "--set", "checkpoint_seconds=0.01", "--out"]
    cli(*command, tmp_path / "whole")
    with subprocess.Popen([cli.path, *command, tmp_path / "parts"], stderr=subprocess.PIPE) as run:
        while run.poll() is None and not (tmp_path / "parts" / "checkpoint.bin").exists():
            time.sleep(0.002)
        run.send_signal(stop)
        run.communicate()
    assert run.returncode != 0
    assert "resuming after" in cli(*command, tmp_path / "parts").stderr
    whole, parts = (without_time(tmp_path / name / "results.json") for name in ["whole", "parts"])
    assert parts == whole


def test_a_huge_choice_is_sampled_rather_than_listed(cli, tmp_path):
    spec = tmp_path / "spec.yaml"
    spec.write_text("{type: Choice, n_options: 20000}")
    assert cli.json("flow", "check", spec, "--trajectories", 2)["exhaustive"] is False
    small = ["hypergrid", "--set", "n_dim=1", "--set", "hidden=2", "--trajectories", 16]
    assert cli.json("flow", "train", *small, "--max-states", 16)["object_count"] == 8
    assert cli.json("flow", "train", *small, "--max-states", 15)["object_count"] is None


def test_set_reaches_one_stage_or_all(cli):
    keys = ["n_dim=1", "subenvs.2.n_dim=3", "terms.2.r0=0.5", "loss=db", "hidden=[4]"]
    arguments = [word for key in keys for word in ["--set", key]]
    spec = cli.json("flow", "train", "mixed", "--trajectories", 16, *arguments)["spec"]
    assert [stage.get("n_dim") for stage in spec["env"]["subenvs"]] == [None, None, 3, 1]
    assert spec["reward"]["terms"][2]["r0"] == 0.5
    assert spec["train"]["loss"] == "detailed_balance"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["trian", "hypergrid"], "choose check, sample or train"),
        (["train", "hypergird"], "did you mean 'hypergrid'"),
        (["train", "missing.yaml"], "missing.yaml"),
        (["train", "hypergrid", "--set", "lenght=4"], "did you mean 'length'"),
        (["train", "hypergrid", "--trajectories", "0"], "trajectories is 0"),
        (["train", "lattice", "--set", "loss=fm"], "stage 1 (ContinuousCube) is continuous"),
        (["train", "mixed", "--set", "subenvs=[Grid]"], "cannot be set as a whole"),
        (["train", "mixed", "--set", "values=[1, -1, 1]"], "at 'Stage 3; consonants;"),
        (["check", "hypergrid", "--out", "x"], "--out does not apply"),
        (["train", "hypergrid", "--best", "3"], "--best does not apply"),
        (["sample", "mixed", "--given", "any"], "are for a trained sampler"),
    ],
)
def test_bad_usage(cli, arguments, message):
    assert message in cli.refusal("flow", *arguments)


def test_a_bad_file_names_its_line_and_a_damaged_checkpoint_is_left_alone(cli, tmp_path):
    spec = tmp_path / "spec.yaml"
    spec.write_text("env:\n  type: Stack\n  subenvs:\n    - type: Grid\n      length: 1\n")
    assert "stage 0: line 5: Grid: length is 1" in cli.refusal("flow", "check", spec)
    spec.write_text("env: Grid\nrewards: uniform\n")
    assert "did you mean 'reward'" in cli.refusal("flow", "train", spec)
    command = ["flow", "train", *SMALL, "--trajectories", 100, "--out", tmp_path]
    cli(*command)
    half = (tmp_path / "checkpoint.bin").read_bytes()[:1000]
    (tmp_path / "checkpoint.bin").write_bytes(half)
    assert "checkpoint.bin" in cli.refusal(*command)
    assert (tmp_path / "checkpoint.bin").read_bytes() == half


def test_the_c_example_runs(cli):
    program = cli.path.parent / "examples-flow_custom"
    text = subprocess.run([program], capture_output=True, text=True, check=True).stdout
    assert "No faults in all 163 states" in text
    assert "22  Stage 1; large; [1 1 1 1 1 1]" in text


def test_files_of_words_and_data_are_read_and_not_needed_again(cli, tmp_path):
    words, data, spec = tmp_path / "words.txt", tmp_path / "data.txt", tmp_path / "spec.yaml"
    words.write_bytes(b"\xef\xbb\xbfcab\r\n\r\n BAD \r\nabacab\r\n")
    data.write_text("B A D\n")
    spec.write_text(
        f"env: {{type: Scrabble, max_length: 6}}\nreward: {{type: scrabble, words: {words}}}"
    )
    short = ["flow", "train", spec, "--trajectories", 16, "--set", "hidden=4"]
    given = cli.json(*short, "--data", data, "--max-queries", 5)
    assert [each["object"] for each in given["best"]] == ["C A B", "B A D"]
    assert given["queries"] == 5
    supplied = cli.json(*short, "--out", tmp_path / "out")
    assert supplied["estimate"]["log_z_low"] == pytest.approx(math.log(7 + 6 + 12))
    assert cli.json("flow", "sample", spec, "--out", tmp_path / "out")["exact"] is True
    words.unlink()
    assert len(cli.json("flow", "sample", tmp_path / "out")["objects"]) == 10


def test_samples_can_be_given_stages_and_be_the_best_or_unrewarded(cli, tmp_path):
    cli("flow", "train", "mixed", "--trajectories", 320, "--set", "hidden=8", "--out", tmp_path)
    command = [
        "flow",
        "sample",
        tmp_path,
        "--given",
        "vowels",
        "--given",
        "A E",
        "--trajectories",
        600,
    ]
    every = cli.json(*command, "--temperature", 2)["objects"]
    assert all(each["object"].startswith("Stage 3; vowels; A E; ") for each in every)
    best = cli.json(*command, "--temperature", 2, "--best", 3, "--out", tmp_path)["objects"]
    assert best == sorted(every, key=lambda each: -each["reward"])[:3]
    assert len((tmp_path / "samples.csv").read_text().splitlines()) == 4
    assert "reward" not in cli(*command, "--no-rewards", "--out", tmp_path).stdout
    with (tmp_path / "samples.csv").open() as file:
        assert {row["reward"] for row in csv.DictReader(file)} == {""}
    forbidden = ["flow", "sample", tmp_path, "--given", "vowels", "--given", "B"]
    assert "given: the rules of stage 1 (Scrabble) do not lead there" in cli.refusal(*forbidden)


def test_a_folder_of_format_1_trains_on_by_its_own_defaults(cli, tmp_path):
    (tmp_path / "checkpoint.bin").write_bytes((FIXTURES / "flow-sampler-1.bin").read_bytes())
    command = ["flow", "train", "mixed", "--set", "hidden=[8]", "--set", "replay_size=4", "--out"]
    for trajectories in [4080, 4160]:
        results = cli.json(*command, tmp_path, "--trajectories", trajectories)
    assert (results["iterations"], results["spec"]["train"]["anneal"]) == (260, 0)
    assert "anneal = 0.0, not 0.5" in cli.refusal(*command, tmp_path, "--set", "anneal=0.5")


def test_a_sampler_of_format_2_draws_as_it_did_and_keeps_its_budget(cli):
    path = FIXTURES / "flow-sampler-2.bin"
    drawn = cli.json("flow", "sample", path, "--trajectories", 3, "--given", "far")["objects"]
    starts = [
        "Stage 2; far; [0 3]; [0.197",
        "Stage 2; far; [1 3]; [0.928",
        "Stage 2; far; [0 0]; [0.843",
    ]
    assert [each["object"][: len(starts[0])] for each in drawn] == starts
    log_probs = [each["log_prob"] for each in drawn]
    assert log_probs == pytest.approx([-2.7271, -2.8681, -1.3870], abs=1e-3)
    assert [each["reward"] for each in drawn] == [None] * 3


def test_each_charts_table_has_as_many_headings_as_cells(cli, tmp_path):
    cli("flow", "train", *SMALL, "--trajectories", 320, "--out", tmp_path)
    tables = sorted((tmp_path / "charts").glob("*.csv"))
    assert tmp_path / "charts" / "distribution.csv" in tables
    for table in tables:
        with table.open(newline="") as file:
            assert len(set(map(len, csv.reader(file)))) == 1, table.name
