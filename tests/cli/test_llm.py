"""`pullarm llm` against a scripted server: scores, the protocol and its failures."""

import json
import re
import socket
import statistics
import time
from email.utils import formatdate

import pytest
from chat_server import DROP, STALL, ChatServer, Response, completion, failure
from scipy import stats
from text_runs import ONE, arguments, interval_of, lines_in

KEY = "sk-test-0123456789abcdef"


def first(response, count=1):
    return lambda request: response if request.number < count else None


@pytest.fixture
def play(cli):
    """Plays against a script, and gives the model's results and the requests."""

    def run(script=lambda request: None, *more, **keywords):
        with ChatServer(script) as server:
            results = cli.json(*arguments(server, *more), **keywords)
        return results["agents"][0], server.requests

    return run


@pytest.fixture(scope="module")
def undisturbed(cli):
    with ChatServer() as server:
        return cli.json(*arguments(server))["agents"][0]["episodes"]


def test_without_a_model_the_baselines_play(cli):
    assert "--model is empty" in cli.refusal("llm", "-m", "")
    table = cli("llm", "--seed", 0).stdout
    assert table.startswith("multi-armed-bandit: 10 arms, 100 turns, 5 examples × 3 rollouts")
    for name in ["over horizon_bonus", "tuned_ucb", "greedy", "thompson", "suffix failures"]:
        assert name in table


def test_statistics_follow_from_the_episodes(cli):
    with ChatServer() as server:
        model, reference, *_ = cli.json(*arguments(server, "-n", 6, "-r", 3, turns=12))["agents"]
    rewards = [episode["reward"] for episode in model["episodes"]]
    pairs = zip(model["episodes"], reference["episodes"], strict=True)
    extra = [ours["regret"] - theirs["regret"] for ours, theirs in pairs]

    def interval(values):
        instances = [statistics.mean(values[i : i + 3]) for i in range(0, 18, 3)]
        mean = statistics.mean(values)
        return pytest.approx([mean, *stats.t.interval(0.95, 5, mean, stats.sem(instances))])

    assert reference["name"] == "horizon_bonus"
    assert model["reward_std"] == pytest.approx(statistics.pstdev(rewards))
    assert interval_of(model, "reward") == interval(rewards)
    assert interval_of(model, "extra_regret") == interval(extra)
    assert interval_of(model["curve"][-1], "reward") == interval(rewards)
    assert interval_of(model["curve"][-1], "regret") == pytest.approx(interval_of(model, "regret"))
    assert model["usage"]["completion_tokens"] == 2 * 18 * 12
    assert model["usage"]["reasoning_tokens"] is None


def test_breaking_the_format_is_told_apart_from_exploring_badly(cli):
    def script(request):
        return completion("Arm 3" if b"bare" in request.raw else "pull 3")

    with ChatServer(script) as server:
        done = cli(*arguments(server, "-m", "bare", "-n", 5))
        bare = cli.json(*arguments(server, "-m", "bare", "-n", 5))["agents"][1]
    assert done.stderr.count("bare made no valid pull in 'Arm 3'") == 1
    assert f"no valid move, and they make {bare['regret_mean']:.2f} of its regret" in done.stdout
    assert re.search(r"\nbare +model +\+.* 10 +model\n", done.stdout)


def test_a_baseline_can_be_asked_for_by_its_name_in_the_table(cli):
    usual = cli.json("llm", "--seed", 0)["agents"][1]
    (named,) = cli.json("llm", "--seed", 0, "--policy", usual["name"])["agents"]
    assert (named["name"], named["episodes"]) == ("tuned_ucb", usual["episodes"])
    assert (named["type"], named["options"]["exploration_rate"]) == ("ucb1", 0.1)


def test_a_key_has_one_type_at_every_level(cli, tmp_path):
    types = {}

    def visit(value):
        for key, member in value.items() if isinstance(value, dict) else []:
            if member is not None:
                assert types.setdefault(key, type(member)) is type(member), key
            visit(member)
        for item in value if isinstance(value, list) else []:
            visit(item)

    with ChatServer() as server:
        results = cli.json(*arguments(server, "--out", tmp_path))
    visit(results)
    visit([json.loads(line) for line in (tmp_path / "transcripts.jsonl").read_text().splitlines()])
    assert list(results)[:3] == ["format", "kind", "version"]
    assert types["complete"] is bool


def test_more_episodes_than_memory_holds_are_refused_at_once(cli):
    flags = ["-n", 10**9, "-r", 10**6, "--set", "num_arms=100000"]
    assert "this many episodes needs" in cli("llm", *flags, status=1).stderr


def test_models_and_policies_meet_the_same_luck(cli):
    """Greedy opens by pulling each arm once, and so do these two models, in opposite orders."""

    def script(request):
        return completion(
            f"pull {request.turn - 1 if b'rising' in request.raw else 10 - request.turn}"
        )

    with ChatServer(script) as server:
        results = cli.json(*arguments(server, "-m", "rising", "--policy", "greedy", turns=10))
    falling, rising, greedy = (
        [episode["arm_rewards"] for episode in agent["episodes"]] for agent in results["agents"]
    )
    assert falling == rising == greedy
    assert len({tuple(sums) for sums in greedy}) == 4


@pytest.mark.parametrize("concurrency", [1, 32])
def test_concurrency_changes_no_score(play, undisturbed, concurrency):
    def script(request):
        return failure(503) if request.number % 3 == 1 else None

    model, _ = play(script, "-c", concurrency, "--max-retries", 20)
    assert model["episodes"] == undisturbed


def test_as_many_episodes_are_in_flight_as_asked(cli):
    """The server holds its first 63 replies for ever, and ends the run with the 64th."""
    with ChatServer(lambda request: STALL if request.number < 63 else failure(401)) as server:
        cli.refusal(*arguments(server, "-n", 100, "-c", 64))
    assert [request.turn for request in server.requests] == [1] * 64


def test_the_request_holds_what_the_flags_ask_and_no_more(play):
    _, (plain, second, *_) = play(
        lambda _: completion("<think>hm</think>pull 1", reasoning="x"), *ONE
    )
    assert plain.path == "/v1/chat/completions"
    assert set(plain.body) == {"model", "messages"}
    assert "authorization" not in plain.headers
    assert second.body["messages"][1] == {"role": "assistant", "content": "pull 1"}

    sampling = '{"temperature": 0.2, "extra_body": {"top_k": 5}}'
    flags = ["--max-tokens", 64, "-T", 0.7, "-S", sampling, "-k", "MY_KEY", "--header", "X-Run: 7"]
    _, (request, *_) = play(lambda _: None, *flags, env={"MY_KEY": f"{KEY}\n"})
    sent = {name: request.body[name] for name in request.body.keys() - {"model", "messages"}}
    assert sent == {"max_tokens": 64, "temperature": 0.2, "top_k": 5}
    assert (request.headers["authorization"], request.headers["x-run"]) == (f"Bearer {KEY}", "7")


def test_it_says_first_how_many_requests_it_will_make(cli):
    with ChatServer() as server:
        notes = cli(*arguments(server, "-m", "other")).stderr
    assert notes.startswith(f"note: 40 requests to {server.url}/chat/completions")
    assert len(server.requests) == 40
    tokens = int(re.search(r"roughly ([\d,]+) tokens", notes)[1].replace(",", ""))
    assert tokens == pytest.approx(sum(len(r.raw) for r in server.requests) / 4, rel=0.25)


@pytest.mark.parametrize(
    "response",
    [
        *(failure(status) for status in [408, 409, 429, 500, 502, 503]),
        failure(402, headers={"Retry-After": 0}),
        failure(200, "the provider broke off", code=502),
        completion("pull 9", finish_reason="error"),
        Response(b"<html>Bad gateway</html>", 502),
        Response(b"pull 9"),
        Response(b""),
        Response(b"[" * 100000),
        Response({"choices": []}),
        Response({"choices": [{"message": None}]}),
        Response(b'{"choices": [{"message": {"content": "pull 9"}}]}', missing=5),
        DROP,
        STALL,
    ],
    ids=lambda response: str(response)[:60],
)
def test_a_passing_failure_is_tried_again_and_never_scored(play, undisturbed, response):
    model, _ = play(first(response, 3), "--timeout", 1 if response is STALL else 60)
    assert model["episodes"] == undisturbed
    assert model["usage"]["retries"] >= 1


@pytest.mark.parametrize(
    ("headers", "least"),
    [
        (lambda: {"Retry-After": 1}, 1),
        (lambda: {"Retry-After": formatdate(time.time() + 2, usegmt=True)}, 0.9),
        (lambda: {"retry-after-ms": 300, "Retry-After": 100}, 0.3),
    ],
)
def test_retry_after_is_honoured(play, headers, least):
    times = []

    def script(request):
        times.append(time.monotonic())
        return None if request.number else failure(429, headers=headers())

    play(script, *ONE)
    assert least <= times[1] - times[0] < 50


@pytest.mark.parametrize(
    ("response", "requests"),
    [
        (failure(400, "too much", code="context_length_exceeded"), 1),
        (failure(400, "too much", type="exceed_context_size_error"), 1),
        (failure(400, "The prompt is longer than the maximum model length of 4096."), 1),
        (failure(400, "'max_tokens' is not supported at this maximum context length"), 1),
        (failure(403, "flagged by moderation"), 1),
        (Response(b" " * (33 << 20)), 1),
        (failure(500), 3),
    ],
)
def test_a_lasting_failure_costs_its_episode_alone(play, undisturbed, response, requests):
    def script(request):
        return response if 2 <= request.number < 2 + requests else None

    model, sent = play(script, "-c", 1, "--max-retries", 2, status=1)
    broken, *rest = model["episodes"]
    assert (broken["complete"], broken["step_count"], broken["invalid_count"]) == (False, 2, 0)
    assert broken["error"]
    assert rest == undisturbed[1:]
    assert len(sent) == 2 + requests + 15
    assert (model["complete_count"], model["incomplete_count"]) == (3, 1)
    assert (model["reward_mean"], model["regret_mean"]) == (None, None)


def test_a_model_without_a_complete_episode_has_no_score(play):
    model, _ = play(lambda _: failure(400, code="context_length_exceeded"), status=1)
    assert (model["regret_mean"], model["regret_least"]) == (None, 0)
    assert (model["reward_mean"], model["incomplete_count"], model["curve"]) == (None, 4, [])


def test_a_server_that_never_works_stops_the_run_after_some_episodes(cli):
    with ChatServer(lambda _: Response(b"<html>Sign in</html>")) as server:
        done = cli(*arguments(server, "-n", 100, "-c", 1, "--max-retries", 2), status=1)
    assert "HTTP 200 without a chat completion: <html>Sign in" in done.stderr
    assert len(server.requests) == 5 * 3


@pytest.mark.parametrize(
    ("response", "valid", "cut_off"),
    [
        (completion(None), 0, 0),
        (Response({"choices": [{"message": {"role": "assistant"}}]}), 0, 0),
        (completion(None, refusal="I will not pull 1"), 0, 0),
        (completion(None, "length", reasoning_content="pull 1"), 0, 5),
        (completion("maybe I should pull 1", "length"), 0, 5),
        (completion("pull 1\nbecause", "length"), 5, 0),
        (completion("pull 1", "eos_token"), 5, 0),
        (
            completion(
                [{"type": "thinking", "text": "pull 99\n"}, {"type": "text", "text": "pull 1"}]
            ),
            5,
            0,
        ),
        (completion("\0\ud800\x1b[2J" + "x" * 1_000_000 + "\npull 1"), 5, 0),
    ],
)
def test_any_well_formed_reply_is_a_turn(play, response, valid, cut_off):
    model, requests = play(lambda _: response, *ONE)
    (episode,) = model["episodes"]
    assert (episode["arm_counts"][1], episode["invalid_count"]) == (valid, 5 - valid)
    assert episode["cut_off_count"] == cut_off
    assert valid or episode["reward"] == -5
    assert all(isinstance(message["content"], str) for message in requests[-1].body["messages"])
    assert len(requests[-1].raw) < 300_000


def test_a_reasoning_models_refusals_are_learned_once(cli, undisturbed):
    def script(request):
        if "max_tokens" in request.body:
            return failure(400, "Unsupported parameter: use 'max_completion_tokens' instead.")
        if "temperature" in request.body:
            return failure(400, "Unsupported value: 'temperature' does not support 0.7")
        return None

    with ChatServer(script) as server:
        done = cli(*arguments(server, "-t", 99, "--set", "temperature=0.7", "--json"))
    model = json.loads(done.stdout)["agents"][0]
    assert model["episodes"] == undisturbed
    assert model["sampling_args"] == {"max_completion_tokens": 99}
    assert done.stderr.count("refuses a temperature") == 1
    assert len(server.requests) <= 20 + 2 * 4


@pytest.mark.parametrize(
    ("response", "status", "words"),
    [
        (failure(401), 2, "no key was sent, since a key goes unasked only to its own provider"),
        (failure(404, "no model 'model'"), 2, "no model 'model' (check the model's name"),
        (failure(400, "temperature must be below 2"), 2, "must be below 2"),
        (failure(402), 1, "HTTP 402"),
        (failure(429, type="insufficient_quota"), 1, "HTTP 429"),
        (Response(b"\x1b[2J\xc2\x9b gone", 404), 2, r"\x1b[2J"),
    ],
)
def test_a_failure_that_all_would_meet_stops_the_run_at_once(cli, response, status, words):
    with ChatServer(lambda _: response) as server:
        done = cli(*arguments(server, "-c", 1, "-T", 3), status=status)
    assert words in done.stderr
    assert not {"\x1b", "\x9b"} & set(done.stderr)
    assert (len(server.requests), done.stdout) == (1, "")


def test_a_wrong_second_model_shows_before_the_first_has_played(cli):
    with ChatServer(lambda request: failure(404) if b"typo" in request.raw else None) as server:
        assert "typo at" in cli.refusal(*arguments(server, "-m", "typo", "-c", 1))
    assert len(server.requests) == 2


def test_a_refused_connection_is_not_tried_again(cli):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/v1"
        done = cli("llm", "-m", "model", status=1, env={"OPENAI_BASE_URL": url})
    assert f"model at {url}/chat/completions" in done.stderr
    assert "trying again" not in done.stderr


def test_the_key_is_shown_and_stored_nowhere(cli, tmp_path):
    escaped = json.dumps({"error": {"message": KEY}}).replace("-", r"\u002d").encode()
    echoes = [
        Response(escaped, 500),
        completion("pull 1", KEY),
        completion(f"{KEY}\npull 1", reasoning=KEY),
        Response(b"x" * 290 + KEY.encode(), 400),
        failure(401, f"Incorrect API key: {KEY}"),
    ]
    with ChatServer(lambda request: echoes[request.number]) as server:
        flags = arguments(server, "-c", 1, "--out", tmp_path, "-k", "OPENAI_API_KEY")
        said = cli.refusal(*flags, env={"OPENAI_API_KEY": KEY})
        said += cli.refusal(*flags, "-k", KEY)
        said += cli.refusal(*flags, env={"OPENAI_API_KEY": f"{KEY}\r\nX: y"})
    assert "check the key in OPENAI_API_KEY" in said
    assert "there is no API key" in said
    assert KEY[:8] not in said + (tmp_path / "transcripts.jsonl").read_text()


@pytest.mark.parametrize(
    ("key", "bare"), [("q7x9z", "*****"), ("EMPTY", "EMPTY"), ("x", "x"), ("1", "1")]
)
def test_a_short_key_is_blanked_where_it_is_echoed_and_spoils_no_reply(cli, tmp_path, key, bare):
    def script(request):
        echo = f'{request.headers["authorization"]} {{"api_key": "{key}"}} {key} next\npull 1'
        return failure(401, f"We do not know {key}.") if request.number else completion(echo)

    with ChatServer(script) as server:
        flags = arguments(server, *ONE, "-k", "MY_KEY", "--out", tmp_path)
        said = cli(*flags, env={"MY_KEY": key}, status=2).stderr
    stars, turn = "*" * len(key), lines_in(tmp_path)[1]
    assert turn["reply"] == f'Bearer {stars} {{"api_key": "{stars}"}} {bare} next\npull 1'
    assert turn["arm"] == 1
    assert f"HTTP 401: We do not know {stars}." in said


def test_only_headers_that_may_be_credentials_are_blanked_out_of_replies(play):
    headers = ["X-Title: bandit", "api-key: hunter22 ", f"Authorization: Token {KEY}"]
    flags = [word for header in headers for word in ["--header", header]]
    reply = completion(f"bandit hunter22 {KEY}")
    _, (_, second, *_) = play(lambda _: reply, *flags, *ONE, env={"OPENAI_API_KEY": "unused"})
    assert second.body["messages"][1]["content"] == f"bandit ******** {'*' * len(KEY)}"
    assert "unused" not in second.head


def test_a_redirect_is_not_followed(cli):
    with ChatServer() as elsewhere:
        moved = Response(b"", 307, {"Location": f"{elsewhere.url}/chat/completions"})
        with ChatServer(lambda _: moved) as server:
            assert elsewhere.url in cli.refusal(*arguments(server), env={"OPENAI_API_KEY": KEY})
    assert not elsewhere.requests


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["-a", '{"num_arm": 3}'], "did you mean 'num_arms'"),
        (["-a", '{"sigma": -1}'], "sigma is -1"),
        (["-a", "[1]"], "must be a map"),
        (["-S", '{"stream": true}'], "may not set 'stream'"),
        (["-S", '{"stream": "yes"}'], "may not set 'stream'"),
        (["-n", 0], "no examples"),
        (["-c", 4097], "max_concurrent is 4097"),
        (["--set", "num_arms=100001"], "num_arms is 100001"),
        (["-a", '{"system_prompt": "a\\u0000"}'], "not UTF-8 text: see byte 2"),
        (["-m", "caf\udce9"], "model 2 is not UTF-8"),
        (["--policy", ",".join(f"p{i}=random" for i in range(1000))], "must be 1 to 1000"),
        (["-m", "model"], "named twice"),
        (["-k", "UNSET_VARIABLE"], "UNSET_VARIABLE is not set"),
        (["--policy", "thomson"], "thompson"),
        (["--set", "k=2"], "the game sets k"),
        (["--set", "prompt=Pick among {num_arm}"], "did you mean {num_arms}"),
        (["--label", "species"], "for a table"),
        (["--header", "no colon"], "Name: value"),
        (["-b", "http://127.0.0.1:1/v1"], "a run has one server"),
        (["--reference", "modle"], "one of model, horizon_bonus"),
        (["-m", "label="], "model 2 has no name"),
        (["-R", "no/such/folder"], "nothing to resume"),
        (["buttons", "--set", "num_arms=21"], "there are names for 20 buttons"),
        (["buttons", "--set", "sigma=0.1"], "Bernoulli rewards take none"),
        (["-a", '{"means": [0.1, 0.2], "gap": 0.1}'], "give one of them"),
        (["-a", '{"means": [0.1, 0.2], "num_arms": 3}'], "means lists 2 arms"),
        (["--set", "pattern=arm (\\d+)"], "not a regular expression"),
        (["--policy", "gittins", "--set", "max_turns=501"], "at most 500 turns"),
        (["--sweep", "histroy=full,summary"], "'histroy' cannot be swept"),
        (["--sweep", "num_arms=2,3"], "changes the instances"),
        (["--sweep", "temperature=0,-1"], "temperature is -1"),
        (["--sweep", "temperature=1,1.0"], "named twice"),
        (["--sweep", "sampling_args.api_key=a,b"], "may be a secret"),
        (["--max-cost", 1], "--price"),
        (["--price", "1"], "a price is two numbers"),
        (["--price", "modle=1,2"], "none of the models"),
        (["--export", "games.jsonl"], "takes no model"),
        (["mnist_"], "multi-armed-bandit, a dataset or a table"),
    ],
)
def test_bad_usage_costs_no_request(cli, flags, words):
    with ChatServer() as server:
        assert words in cli.refusal(*arguments(server, *flags))
    assert not server.requests


def test_a_prompt_file_reads_the_same_however_it_was_saved(play, cli, tmp_path):
    path = tmp_path / "prompt.txt"
    for encoding in ["utf-8-sig", "utf-8"]:
        path.write_bytes('Arms 0 to {last_arm}.\r\nNo {"café"} please.\r\n'.encode(encoding))
        flags = ["--prompt-file", path, "--set", "system_prompt=Be brief"]
        _, (request, *_) = play(lambda _: None, *flags, *ONE)
        system, user = request.body["messages"]
        assert system == {"role": "system", "content": "Be brief"}
        assert user["content"].startswith('Arms 0 to 9.\nNo {"café"} please.\n\nTurn 1 of 5.')
    path.write_text("x" * 2**20)
    cli("llm", "--prompt-file", path, *ONE)
    for text, words in [("x" * 2**20 + "\nx", "at most 1 MiB"), (" \n", "is empty")]:
        path.write_text(text)
        assert words in cli.refusal("llm", "--prompt-file", path)


def test_saying_nothing_beats_no_arm_where_rewards_are_costs(cli, tmp_path):
    table = tmp_path / "costs.csv"
    table.write_text("km,bus,taxi\n" + "".join(f"{km},-{km + 5},-{km + 8}\n" for km in range(20)))
    with ChatServer(lambda _: completion("no")) as server:
        model = cli.json(*arguments(server, table, "--rewards", "bus,taxi"))["agents"][0]
    assert model["regret_mean"] == 5 * 3


def test_a_table_is_shown_by_column_name_without_its_label(cli, tmp_path):
    rows = [f"{'red' if i % 2 else 'green'},{i % 7},{'stop' if i % 2 else 'go'}" for i in range(60)]
    table = tmp_path / "lights.csv"
    table.write_text("\n".join(["colour,cars,action", *rows]))

    def script(request):
        case = request.body["messages"][-1]["content"].rpartition("Case: ")[2]
        assert "cars: " in case
        assert "action" not in case
        return completion(f"pull {int('colour: red' in case)}")

    with ChatServer(script) as server:
        results = cli.json(*arguments(server, table, "--label", "action", turns=20))
    assert "Arm 0: go\nArm 1: stop" in server.requests[0].body["messages"][0]["content"]
    assert results["reference"] == "auto"
    assert [results["agents"][0][key] for key in ["reward_mean", "regret_mean"]] == [20, 0]


def test_auto_plays_the_rounds_that_it_plays_in_a_run(cli):
    runs = cli.json("run", "wheel", "--policy", "auto", "--rounds", 60, "--seeds", 3, "--seed", 5)
    text = cli.json("llm", "wheel", "--set", "max_turns=60", "-n", 3, "-r", 1, "--seed", 5)
    regrets = [episode["regret"] for episode in text["agents"][0]["episodes"]]
    assert regrets == pytest.approx([run["regret"] for run in runs["runs"]])


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("statlog", ["Arm 0: Rad Flow", "Case: time: "]),
        ("covertype", ["Arm 4: aspen", "Case: elevation (m): ", "; wilderness: ", "; soil type: "]),
        ("imdb", ["Arm 0: negative\nArm 1: positive", "Case: "]),
    ],
)
def test_public_datasets_are_put_into_words(play, data, name, words):
    _, (request, *_) = play(lambda _: None, name, "--data", data, *ONE)
    for phrase in words:
        assert phrase in request.body["messages"][0]["content"]


def test_a_policys_episodes_do_not_depend_on_their_number(cli):
    flags = ["llm", "--policy", "thompson", "--seed", 0, "-r", 3]
    few, many = (cli.json(*flags, "-n", count)["agents"][0]["episodes"] for count in (7, 40))
    assert few == many[:21]


@pytest.mark.parametrize("arms", ["gaussian_arms", "bernoulli_arms"])
def test_a_run_on_plain_arms_measures_regret_against_the_best_mean(cli, arms):
    flags = ["--set", "means=[0.2, 0.5, 0.8]", "--rounds", 20000, "--seeds", 1]
    runs = cli.json("run", arms, "--policy", "random,thompson,horizon_bonus", *flags)["runs"]
    random, thompson, horizon = runs
    assert random["reward"] / 20000 == pytest.approx(0.5, abs=0.015)
    assert random["regret"] / 20000 == pytest.approx(0.3, abs=0.015)
    assert max(thompson["regret"], horizon["regret"]) < 100
    assert horizon["options"]["horizon"] == 20000
