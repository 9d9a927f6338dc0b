"""What all jobs share: whose files they may replace, who may work where, and where notes go."""

import html
import json
import pickle
import shutil
import signal
import stat
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest
from chat_server import ChatServer, failure

import pullarm

ROOT = Path(__file__).parents[2]
CLICKS = [ROOT / "examples" / "clicks.csv", "--action", "item", "--propensity", "p"]
RUN = ["run", "--policy", "lin_ts", "--rounds", 50, "--seeds", 2]
GRID = ["hypergrid", "--set", "n_dim=2"]
JOBS = {
    "run": [
        "run",
        "wheel",
        "synthetic_sin",
        "--policy",
        "neural_ucb",
        "--rounds",
        70,
        "--seeds",
        1,
    ],
    "evaluate": ["evaluate", *CLICKS, "--policy", "random,lin_ucb"],
    "llm": ["llm", "--policy", "thompson,greedy", "-n", 2, "--seed", 0],
    "train": ["flow", "train", *GRID, "--trajectories", 200],
    "sample": ["flow", "sample", *GRID],
}
ENDLESS = ["run", "--policy", "lin_ts", "--rounds", 10**13, "--seeds", 1]
THEIRS = b"x,y\n1,2"


def contents(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def forget_manifests(folder):
    """Leaves it as versions without them did."""
    manifests = list(folder.rglob(".pullarm-*"))
    assert manifests
    for path in manifests:
        path.unlink()


def plant(path, data=THEIRS):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


@pytest.fixture
def table(tmp_path):
    rows = "".join(f"{i % 7},{i % 2}\n" for i in range(100))
    return plant(tmp_path / "table.csv", f"x,y\n{rows}".encode())


@contextmanager
def working(cli, sign, *arguments):
    """Runs a job until it has made the file `sign`, and afterwards kills it."""
    with subprocess.Popen([cli.path, *map(str, arguments)], stderr=subprocess.DEVNULL) as process:
        try:
            while not list(sign.parent.glob(sign.name)):
                assert process.poll() is None
                time.sleep(0.005)
            process.send_signal(signal.SIGSTOP)  # spares the processor
            yield
        finally:
            process.kill()


@pytest.mark.parametrize("job", JOBS)
def test_any_file_that_a_job_would_write_is_refused_before_the_work(cli, tmp_path, job):
    cli(*JOBS[job], "--out", tmp_path / "first")
    names = [name for name in contents(tmp_path / "first") if not name.startswith((".", "runs/"))]
    assert names
    for number, name in enumerate(names):
        folder = tmp_path / str(number)
        plant(folder / name)
        assert name in cli.refusal(*JOBS[job], "--out", folder)
        assert contents(folder) == {name: THEIRS}


def test_so_are_transcripts_and_the_charts_of_models(cli, tmp_path):
    with ChatServer() as server:
        command = ["llm", "-m", "a,b", "-b", server.url, "-n", 1, "-a", "{max_turns: 2}"]
        for number, (name, data) in enumerate(
            [
                ("transcripts.jsonl", b'{"mine": 1}'),
                ("transcripts.jsonl", b'{"mine": 1}\n'),
                ("charts/regret_against_tokens.csv", THEIRS),
            ]
        ):
            folder = tmp_path / str(number)
            plant(folder / name, data)
            assert name in cli.refusal(*command, "--out", folder)
            assert contents(folder) == {name: data}
        assert not server.requests
        plant(tmp_path / "torn" / "transcripts.jsonl", b'{"format": 1, "ki')
        cli(*command, "--out", tmp_path / "torn")


@pytest.mark.parametrize("job", JOBS)
def test_a_job_runs_again_beside_the_users_files_until_one_of_its_own_is_edited(cli, tmp_path, job):
    mine = [plant(tmp_path / name) for name in ["notes.csv", "charts/mine.svg"]]
    for _ in range(2):
        cli(*JOBS[job], "--out", tmp_path)
    assert [path.read_bytes() for path in mine] == [THEIRS] * 2
    edited = tmp_path / ("samples.csv" if job == "sample" else "report.html")
    edited.write_text(edited.read_text() + "mine\n")
    before = contents(tmp_path)
    assert "has changed since" in cli.refusal(*JOBS[job], "--out", tmp_path)
    if job != "sample":
        assert "has changed since" in cli.refusal("report", tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("job", JOBS)
def test_a_folder_without_a_manifest_is_still_ours_but_not_a_strangers_file_in_it(
    cli, tmp_path, job
):
    for command in [[*JOBS[job], "--out"]] + [["report"]] * (job != "sample"):
        cli(*JOBS[job], "--out", tmp_path)
        forget_manifests(tmp_path)
        cli(*command, tmp_path)
    forget_manifests(tmp_path)
    theirs = plant(tmp_path / ("samples.csv" if job == "sample" else "report.html"))
    cli.refusal(*JOBS[job], "--out", tmp_path)
    assert theirs.read_bytes() == THEIRS


def test_an_edit_outlives_a_folder_that_was_copied_without_its_manifest(cli, tmp_path):
    cli(*RUN, "--out", tmp_path)
    paper = tmp_path / "comparison.tex"
    edited = plant(paper, paper.read_bytes() + b"% my remark\n").read_bytes()
    forget_manifests(tmp_path)
    assert f"{tmp_path}/earlier keeps copies" in cli("report", tmp_path).stderr
    assert edited in contents(tmp_path / "earlier").values()


def test_a_file_that_only_looks_like_ours_is_kept(cli, tmp_path):
    cli(*RUN, "--out", tmp_path / "ours")
    plant(tmp_path / "theirs" / "runs.csv", (tmp_path / "ours" / "runs.csv").read_bytes())
    assert "runs.csv" in cli.refusal(*ENDLESS, "--out", tmp_path / "theirs")
    assert "runs.csv" in cli.refusal("report", tmp_path / "ours", "--out", tmp_path / "theirs")


def test_a_log_replaces_only_a_log_that_is_as_it_was_written(cli, tmp_path):
    log = tmp_path / "log.csv"
    cli(*RUN, "--log", log)
    cli(*RUN, "--log", log, "--seed", 5)
    assert stat.S_IMODE(log.stat().st_mode) == 0o600
    ours = log.read_bytes()
    forget_manifests(tmp_path)
    cli(*RUN, "--log", log, "--seed", 5)
    assert log.read_bytes() == ours

    header, *rows = ours.splitlines(keepends=True)
    plant(log, ours + rows[0])
    assert "--force" in cli.refusal(*ENDLESS, "--log", log)
    reordered = plant(log, b"".join([header, *reversed(rows)])).read_bytes()
    assert "--force" in cli.refusal(*RUN, "--log", log, "--seed", 5)
    assert log.read_bytes() == reordered
    cli(*RUN, "--log", log, "--seed", 5, "--force")
    assert log.read_bytes() == ours
    assert cli(*RUN, "--log", "/dev/stdout", "--seed", 5).stdout.startswith(ours.decode())


@pytest.mark.parametrize("command", [RUN, JOBS["evaluate"]], ids=["run", "evaluate"])
def test_saving_replaces_only_a_policy_that_a_job_could_make_again(cli, tmp_path, command):
    path = tmp_path / "policy"
    path.touch()  # as mktemp leaves it
    for _ in range(2):
        cli(*command, "--save", path)
    served = pullarm.Policy("thompson", n_arms=2)
    served.learn(None, 0, 1.0)
    served.save(path)
    for data, why in [(path.read_bytes(), "in a service"), (THEIRS, "not a policy")]:
        plant(path, data)
        message = cli.refusal(*command, "--save", path)
        assert why in message
        assert "--force" in message
        assert path.read_bytes() == data
        cli(*command, "--save", path, "--force")
        assert pullarm.Policy.load(path).name.startswith("lin_")


def test_not_even_force_replaces_an_input(cli, tmp_path, table):
    log, policy, out = tmp_path / "log.csv", tmp_path / "policy", tmp_path / "out"
    experiment = plant(tmp_path / "experiment.yaml", b"rounds: 5\n")
    cli(*RUN, table, "--label", "y", "--log", log, "--save", policy, "--out", out)
    before = contents(tmp_path)
    for command in [
        [*RUN, table, "--label", "y", "--save", table],
        [*RUN, log, "--label", "action", "--log", log],
        [*RUN, out / "runs.csv", "--label", "seed", "--out", out],
        ["run", experiment, "--log", experiment],
        ["evaluate", log, "--save", log],
        ["evaluate", tmp_path / "l*.csv", "--save", log],
        ["evaluate", table, log, "--save", log],
        ["evaluate", log, "--policy", f"auto,{policy}", "--save", policy],
    ]:
        assert "would replace an input" in cli.refusal(*command, "--force")
    assert "own files" in cli.refusal(*RUN, "--out", out, "--log", out / "runs.csv", "--force")
    assert contents(tmp_path) == before


@pytest.mark.parametrize("compared", ["", "comparison_key: bandit\n"], ids=["lone", "compared"])
def test_calveras_own_logs_are_kept(cli, tmp_path, compared):
    text = f"dataset: wheel\nmax_samples: 20\n{compared}bandit: "
    text += "[lin_ts]" if compared else "lin_ts"
    ours = plant(tmp_path / "ours" / "config.yaml", text.encode())
    cli("run", ours)
    cli("run", ours, "--rounds", 21)
    forget_manifests(ours.parent)
    cli("run", ours, "--rounds", 22)
    endings = ("metrics.txt", "env_metrics.csv", ".ckpt") if compared else ("metrics.txt",)
    names = [name for name in contents(ours.parent) if name.endswith(endings)]
    assert len(names) == len(endings)
    for number, name in enumerate(names):
        folder = tmp_path / str(number)
        data = THEIRS if name.endswith("ckpt") else (ours.parent / name).read_bytes()
        plant(folder / name, data)
        assert name in cli.refusal("run", shutil.copy(ours, folder))
        assert contents(folder) == {name: data, "config.yaml": text.encode()}


def test_a_new_policy_file_is_private_and_an_old_one_keeps_its_mode(cli, tmp_path):
    cli(*RUN, "--save", tmp_path / "job", umask=0o022)
    policy = pullarm.Policy.load(tmp_path / "job")
    policy.save(tmp_path / "service")
    (tmp_path / "shared").touch(0o640)
    policy.save(tmp_path / "shared")
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()}
    assert modes == {"job": 0o600, "service": 0o600, "shared": 0o640}


def test_a_save_removes_the_drafts_of_dead_processes_alone(cli, tmp_path):
    path = tmp_path / "policy"
    policy = pullarm.Policy("random")
    others = {
        plant(tmp_path / name) for name in ["policy.part", "policy.1.part", "x.1f2e3d4c5.part"]
    }
    with working(cli, tmp_path / "policy.00*.part", *ENDLESS, "--save", path):
        live = set(tmp_path.iterdir())
        plant(tmp_path / "policy.1f2e3d4c5b6a79.part")
        policy.save(path)
        assert set(tmp_path.iterdir()) == live | {path}
    policy.save(path)
    assert set(tmp_path.iterdir()) == others | {path}


def test_a_folder_in_training_is_refused_to_all_but_sampling(cli, tmp_path):
    train = ["flow", "train", *GRID, "--set", "checkpoint_seconds=0.01", "--out", tmp_path]
    with working(cli, tmp_path / "checkpoint.bin", *train, "--trajectories", 10**12):
        for job in ["train", "run", "evaluate", "llm"]:
            assert "another run is writing" in cli.refusal(*JOBS[job], "--out", tmp_path)
        cli("flow", "sample", tmp_path, "--out", tmp_path)
    cli(*train, "--trajectories", 1)
    assert not list(tmp_path.glob("results*.part"))


def test_runs_share_a_folder_but_not_a_policy_or_a_log(cli, tmp_path):
    out, save, log = (["--" + name, tmp_path / name] for name in ["out", "save", "log"])
    with working(cli, tmp_path / "out" / "runs" / "*", *ENDLESS, *out, *save, *log):
        cli(*RUN, *out, "--shard", "1/2")
        for command in [[*RUN, *save], [*RUN, *log], [*JOBS["evaluate"], *out]]:
            assert "another run is writing" in cli.refusal(*command)


def notes_atop(folder):
    page = (folder / "report.html").read_text()
    listed = page.split("<h2>")[0].split("<ul class='notes'>\n")[1].split("</ul>")[0]
    return [html.unescape(line[len("<li>") : -len("</li>")]) for line in listed.splitlines()]


def noted(notes, words):
    return any(words in note for note in notes)


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (
            ["run", "wheel", "--policy", "random", "--set", "num_samples=9", "--rounds", 10],
            "only 9",
        ),
        (JOBS["evaluate"], "columns:"),
        ([*JOBS["llm"], "-a", "{num_eval_examples: 1}"], "num_eval_examples is 1"),
        ([*JOBS["train"], "--set", "r0=0"], "has lost good objects"),
    ],
    ids=["run", "evaluate", "llm", "train"],
)
def test_every_note_reaches_the_json_and_the_report(cli, tmp_path, command, words):
    done = cli(*command, "--out", tmp_path, "--json")
    notes = json.loads(done.stdout)["notes"]
    assert noted(notes, words)
    said = done.stderr.count("note: ") - 1  # but where the report is
    assert len(notes) == said + len(json.loads(done.stdout).get("caveats", []))  # the table's
    assert json.loads((tmp_path / "results.json").read_text())["notes"] == notes
    (tmp_path / "report.html").unlink()
    assert cli.json("report", tmp_path)["notes"] == notes == notes_atop(tmp_path)
    assert cli.json(*command)["notes"] == notes


def test_the_notes_of_runs_are_merged_and_outdated_ones_dropped(cli, tmp_path, table):
    command = ["run", table, "--label", "y", "--policy", "random", "--seeds", 2]
    for shard in "12":
        cli(*command, "--rounds", 200, "--shard", f"{shard}/2", "--out", tmp_path / shard)
    some = cli.json("report", tmp_path / "1", "--out", tmp_path / "all")["notes"]
    assert noted(some, "missing: is a shard")
    cli("report", tmp_path / "all", tmp_path / "2")
    whole = cli.json("report", tmp_path / "all")["notes"]
    assert whole == cli.json(*command, "--rounds", 200)["notes"]
    assert noted(whole, "only 100 rows")
    cli(*command, "--rounds", 50, "--out", tmp_path / "all")
    assert not noted(cli.json("report", tmp_path / "all")["notes"], "only 100 rows")


def test_a_saved_policy_has_the_notes(cli, tmp_path, table):
    path, out = tmp_path / "policy", tmp_path / "out"
    said = cli.json(*RUN, table, "--label", "y", "--save", path, "--out", out)["notes"]
    kept = cli.json("list", path)["policy"]["notes"]
    assert noted(kept, "50 of the 100 rows; `rounds=all`")
    assert said == kept
    assert cli.json("report", out)["notes"] == kept
    said = cli.json(*JOBS["evaluate"], "--save", path)["notes"]
    assert said
    assert cli.json("list", path)["policy"]["notes"] == said


def test_notes_survive_an_open_dataset_an_executor_and_a_pickle(cli, table):
    expected = cli.json(*RUN, table, "--label", "y")["notes"]
    assert expected
    dataset = pullarm.datasets.TableDataset(table, label="y")
    assert pullarm.run(dataset, "random", 50, 1).notes == expected
    with ThreadPoolExecutor(1) as executor:
        results = pullarm.run(
            table, "random", 50, 2, dataset_options={"label": "y"}, executor=executor
        )
    assert pickle.loads(pickle.dumps(results)).notes == expected


def test_no_secret_that_a_server_quotes_is_in_the_notes(cli):
    secrets = ["sk-variable-1", "sk-argument-2", "sk-header-3", "password-4"]
    sampling = {"api_key": secrets[1], "extra_headers": {"X-Key": f"Bearer {secrets[2]}"}}
    quoting = failure(500, " ".join(secrets))
    with ChatServer(lambda request: quoting if request.number == 0 else None) as server:
        url = server.url.replace("://", f"://user:{secrets[3]}@")
        flags = ["-n", 1, "-r", 1, "-a", "{max_turns: 2}", "--set", "retry_delay=0"]
        flags += ["-S", json.dumps(sampling)]
        env = {"OPENAI_API_KEY": secrets[0]}
        notes = cli.json("llm", "-m", "m", "-b", url, *flags, env=env)["notes"]
    assert noted(notes, "HTTP 500: ***")
    assert not [secret for secret in secrets if noted(notes, secret)]


@pytest.mark.parametrize(
    ("command", "given", "shown"),
    [
        ("run", "`label=COLUMN`, `costs=a,b`", "--label COLUMN, --costs a,b"),
        ("run", "`force=true` `header=false`", "--force --set header=false"),
        ("run", "`rewards=r_*` `missing=it's`", "--rewards 'r_*' --set 'missing=it'\\''s'"),
        ("run", "`pullarm list` `=` `open=", "`pullarm list` `=` `open="),
        ("evaluate", "`arm_names=A,B` `label=y`", "--arms A,B --set label=y"),
        ("llm", "`api_base_url=URL` `out=DIR`", "--api-base-url URL --out DIR"),
    ],
)
def test_an_option_in_a_message_is_shown_as_it_is_typed(cli, command, given, shown):
    assert shown in cli.refusal(command, f"./{given}", *["--label", "y"] * (command != "evaluate"))


def test_so_is_one_in_a_note(cli, tmp_path, table):
    done = cli(*RUN, table, "--label", "y", "--save", tmp_path / "policy")
    assert "; --rounds all takes them all" in done.stderr
