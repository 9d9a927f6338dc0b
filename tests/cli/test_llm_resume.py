"""The folder of `pullarm llm --out`: transcripts, results, and resuming from them."""

import csv
import json
import resource
import shutil
import signal
import subprocess
import threading

import pytest
from chat_server import STALL, ChatServer, completion, failure
from text_runs import lines_in

TURNS = 4 * 10


def arguments(server, folder, *more):
    game = ["-n", 2, "-r", 2, "-a", '{"max_turns": 10}']
    return ["llm", "-m", "model", "-b", server.url, *game, "--out", folder, *more]


def finish(cli, folder, *more):
    """Plays what is left, and gives the model's episodes and the number of requests."""
    with ChatServer() as server:
        results = cli.json(*arguments(server, folder, "--same-model", *more))
    return results["agents"][0]["episodes"], len(server.requests)


def unbroken(cli, folder):
    seed = lines_in(folder)[0]["game"]["options"]["seed"]
    return finish(cli, folder / "unbroken", "--seed", seed)[0]


def stop_midway(cli, folder, signal_number, response, delay=0.0):
    """Sends the signal once 17 requests have been answered and the next has arrived."""
    arrived = threading.Event()

    def script(request):
        if request.number < 17:
            return None
        arrived.set()
        server.delay = delay
        return response

    with ChatServer(script) as server:
        command = [cli.path, *map(str, arguments(server, folder, "-c", 1))]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as run:
            assert arrived.wait(60)
            assert "another run is writing" in cli.refusal(*arguments(server, folder))
            run.send_signal(signal_number)
    return len(server.requests)


def test_a_killed_run_resumes_to_the_same_scores_without_paying_twice(cli, tmp_path):
    stop_midway(cli, tmp_path, signal.SIGKILL, STALL)
    with (tmp_path / "transcripts.jsonl").open("a") as file:
        file.write('{"model": "model", "example_id": 0, "rol')
    assert finish(cli, tmp_path) == (unbroken(cli, tmp_path), TURNS - 17)
    assert finish(cli, tmp_path)[1] == 0
    assert len(lines_in(tmp_path)) == 1 + TURNS


def test_ctrl_c_keeps_the_replies_that_were_on_their_way(cli, tmp_path):
    requests = stop_midway(cli, tmp_path, signal.SIGINT, None, delay=1.0)
    assert len(lines_in(tmp_path)) - 1 == requests < TURNS


def test_a_run_that_ran_out_of_credit_resumes(cli, tmp_path):
    broke = failure(429, code="insufficient_quota")
    with ChatServer(lambda request: broke if request.number >= 9 else None) as server:
        assert "the same folder resumes" in cli(*arguments(server, tmp_path), status=1).stderr
    assert finish(cli, tmp_path) == (unbroken(cli, tmp_path), TURNS - 9)


def test_a_full_disk_stops_the_run_and_leaves_whole_lines(cli, tmp_path):
    def small_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))

    with ChatServer() as server:
        done = cli(*arguments(server, tmp_path), status=1, preexec_fn=small_disk)
    assert "cannot write" in done.stderr
    kept = len(lines_in(tmp_path)) - 1
    assert finish(cli, tmp_path) == (unbroken(cli, tmp_path), TURNS - kept)


def test_a_run_grows_by_examples_and_models(cli, tmp_path):
    before, _ = finish(cli, tmp_path)
    after, requests = finish(cli, tmp_path, "-n", 3, "-m", "other")
    assert after[:4] == before
    assert requests == 2 * 60 - TURNS


def test_another_run_is_refused_and_the_folder_left_alone(cli, tmp_path):
    finish(cli, tmp_path, "--seed", 1)
    kept = lines_in(tmp_path)
    with ChatServer() as server:
        same = arguments(server, tmp_path, "--same-model")
        assert "seed 1, not 2" in cli.refusal(*same, "--seed", 2)
        assert "temperature null, not 1" in cli.refusal(*same, "-T", 1)
        assert '"multi-armed-bandit", not "buttons"' in cli.refusal(*same, "buttons")
        assert "max_turns 10, not 9" in cli.refusal(
            "llm", "--set", "max_turns=9", "--out", tmp_path
        )
        relabelled = ["llm", "-m", "model=other", "-b", server.url, "--out", tmp_path]
        assert "'model' stands for model" in cli.refusal(*relabelled)
        assert lines_in(tmp_path) == kept
        kept[3]["reward"] += 1
        (tmp_path / "transcripts.jsonl").write_text("".join(f"{json.dumps(x)}\n" for x in kept))
        assert "line 4: this turn plays differently" in cli.refusal(*same)
    assert not server.requests


def test_a_run_without_a_single_reply_does_not_claim_the_folder(cli, tmp_path):
    with ChatServer(lambda _: failure(400)) as server:
        cli.refusal(*arguments(server, tmp_path, "-T", 9))
    assert finish(cli, tmp_path, "-T", 1)[1] == TURNS


def test_the_folder_holds_the_results_and_a_report(cli, tmp_path):
    with ChatServer() as server:
        flags = ["-m", "<b>org/model", "-b", server.url, "-a", '{"max_turns": 3}']
        results = cli.json("llm", *flags, "-s", "-C", "regret", cwd=tmp_path)
    (folder,) = (tmp_path / "outputs" / "evals" / "multi-armed-bandit--model").iterdir()
    assert json.loads((folder / "results.json").read_text()) == results
    (folder / "report.html").unlink()
    cli("report", folder)
    page = (folder / "report.html").read_text()
    assert "Cumulative regret" in page
    assert "<b>org" not in page


def test_an_episode_that_is_refused_again_does_not_stop_the_resumed_run(cli, tmp_path):
    with ChatServer(lambda request: failure(403) if request.number == 3 else None) as server:
        before = cli.json(*arguments(server, tmp_path, "-c", 1), status=1)["agents"][0]
        server.script = lambda _: failure(403)
        after = cli.json(*arguments(server, tmp_path), status=1)["agents"][0]
    assert (after["episodes"], after["incomplete_count"]) == (before["episodes"], 1)
    assert after["seconds_per_turn"] == pytest.approx(before["seconds_per_turn"])


def test_a_folder_gathers_models_from_several_servers(cli, tmp_path):
    folder = ["-a", '{"max_turns": 10}', "--out", tmp_path, "--json"]
    with ChatServer(lambda request: failure(500) if request.number == 0 else None) as one:
        (first, *_) = cli.json(*arguments(one, tmp_path))["agents"]
    with ChatServer(lambda _: completion("pull 0")) as two:
        same_name = cli.refusal("llm", "-m", "model", "-b", two.url, *folder)
        assert not two.requests
        both = json.loads(cli("llm", "-m", "tuned=model", "-b", two.url, *folder).stdout)
    assert f"turns of 'model' from {one.url}" in same_name
    assert [request.body["model"] for request in two.requests] == ["model"] * TURNS
    tuned, model, *_ = both["agents"]
    assert (tuned["name"], tuned["episodes"][3]["arm_counts"][0]) == ("tuned", 10)
    assert (model["episodes"], model["usage"]) == (first["episodes"], first["usage"])
    assert (model["usage"]["requests"], model["usage"]["retries"]) == (TURNS + 1, 1)
    assert both["comparisons"][0]["complete_count"] == 4


def test_without_a_model_a_stopped_run_is_shown_as_it_stands(cli, tmp_path):
    with ChatServer(lambda request: failure(402) if request.number >= 15 else None) as server:
        cli(*arguments(server, tmp_path, "-c", 1, "-T", 1), status=1)
    model = cli.json("llm", "-a", '{"max_turns": 10}', "--out", tmp_path, status=1)["agents"][0]
    assert [episode["turns"] for episode in model["episodes"]] == [10, 5, 0, 0]
    assert finish(cli, tmp_path, "-T", 1)[1] == TURNS - 15


def test_resume_takes_the_place_of_out(cli, tmp_path):
    finish(cli, tmp_path)
    assert finish(cli, tmp_path, "-R", tmp_path)[1] == 0
    assert "different folders" in cli.refusal("llm", "-R", tmp_path, "--out", tmp_path / "other")


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n"),
        lambda text: text.replace(', "strict": false', ""),
    ],
    ids=["as written", "after an editor", "older than an option"],
)
def test_transcripts_of_format_1_still_resume(cli, request, tmp_path, change):
    text = (request.config.rootpath / "tests" / "fixtures" / "transcripts-1.jsonl").read_text()
    (tmp_path / "transcripts.jsonl").write_text(change(text))
    (episode,), requests = finish(cli, tmp_path, "-n", 1, "-r", 1, "-a", '{"max_turns": 3}')
    turns = [json.loads(line) for line in text.splitlines()[1:]]
    assert (requests, episode["invalid_count"]) == (0, 1)
    assert episode["reward"] == pytest.approx(sum(turn["reward"] for turn in turns))
    assert episode["regret"] == pytest.approx(sum(turn["regret"] for turn in turns))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('"hm", "finish_reason": "stop"', '"hm", "finish_reason": "abort"'),
        ('"reply": "no idea"', '"reply": "[THINK]pull 77[/THINK]\\npull 2"'),
    ],
)
def test_what_format_1_took_for_a_move_is_played_again(cli, request, tmp_path, before, after):
    text = (request.config.rootpath / "tests" / "fixtures" / "transcripts-1.jsonl").read_text()
    (tmp_path / "transcripts.jsonl").write_text(text.replace(before, after))
    assert "no true move" in cli("llm", "--out", tmp_path, status=1).stderr
    small = ["-n", 1, "-r", 1, "-a", '{"max_turns": 3}']
    (episode,), requests = finish(cli, tmp_path, *small)
    assert (requests, episode["invalid_count"]) == (2, 0)
    assert finish(cli, tmp_path, *small) == ([episode], 0)


def test_transcripts_of_format_2_still_open(cli, request, tmp_path):
    fixture = request.config.rootpath / "tests" / "fixtures" / "transcripts-2.jsonl"
    shutil.copy(fixture, tmp_path / "transcripts.jsonl")
    _, *turns = lines_in(tmp_path)
    for model in cli.json("llm", "--out", tmp_path)["agents"][:2]:
        own = [turn for turn in turns if turn["model"] == model["name"]]
        assert model["regret_mean"] == pytest.approx(sum(turn["regret"] for turn in own))
        assert model["variant"] == own[0]["setup"]["variant"]
        assert model["usage"]["cost"] > 0


def test_a_model_that_played_a_smaller_run_is_compared_on_that(cli, tmp_path):
    with ChatServer(lambda r: completion("pull 0") if b"other" in r.raw else None) as server:
        cli(*arguments(server, tmp_path))
        results = cli.json("llm", "-m", "other", "-b", server.url, "-n", 4, "--out", tmp_path)
    other, model, *_ = results["agents"]
    pairs = list(zip(model["episodes"], other["episodes"], strict=True))[:4]
    assert (model["complete_count"], model["incomplete_count"]) == (4, 0)
    assert results["comparisons"][0]["extra_regret_mean"] == pytest.approx(
        sum(ours["regret"] - theirs["regret"] for ours, theirs in pairs) / 4
    )


def test_results_of_format_1_are_still_drawn(cli, request, tmp_path):
    fixture = request.config.rootpath / "tests" / "fixtures" / "llm-results-1.json"
    shutil.copy(fixture, tmp_path / "results.json")
    cli("report", tmp_path)
    model = json.loads(fixture.read_text())["agents"][0]

    def figures(chart, column):
        with (tmp_path / "charts" / f"{chart}.csv").open() as file:
            return [float(row[column]) for row in csv.DictReader(file) if row["series"] == "model"]

    assert figures("cumulative_regret", "regret")[-1] == pytest.approx(model["regret_mean"])
    assert figures("regret_against_time", "high") == pytest.approx([model["regret_high"]])
    shares = model["diagnostics"]
    assert figures("arm_shares", "share") == pytest.approx(
        [*shares["rank_shares"], shares["invalid_share"]]
    )


def test_a_datasets_chart_names_the_arms_that_were_pulled_most(cli, tmp_path):
    table = tmp_path / "letters.csv"
    table.write_text("x,letter\n" + "".join(f"{i},{'abcdefghijkl'[i % 12]}\n" for i in range(48)))
    with ChatServer(lambda _: completion("pull 11")) as server:
        cli(*arguments(server, tmp_path, table, "--label", "letter"))
    assert "model,l,1,," in (tmp_path / "charts" / "arm_shares.csv").read_text()


def test_turns_from_two_servers_are_flagged_from_then_on(cli, tmp_path):
    with ChatServer() as one, ChatServer() as two:
        (first, *_) = cli.json(*arguments(one, tmp_path))["agents"]
        for examples in [3, 4]:
            cli(*arguments(two, tmp_path, "-n", examples, "--same-model"))
    later = cli.json("llm", "--out", tmp_path)
    assert later["game"]["turns"] == 10
    assert first["earlier_endpoint"] is None
    assert later["agents"][0]["earlier_endpoint"] == first["endpoint"]
    assert "model: Its turns came from more than one server" in cli("llm", "--out", tmp_path).stdout


def test_the_better_model_is_named_whichever_comes_first(cli):
    def script(request):
        return completion("no idea") if request.body["model"] == "lost" else None

    with ChatServer(script) as server:
        for order in [["lost", "sound"], ["sound", "lost"]]:
            flags = ["-m", order[0], "-m", order[1], "-b", server.url, "--set", "max_turns=10"]
            assert cli.json("llm", *flags, "--seed", 0)["comparisons"][0]["better"] == "sound"
