"""The ways in which real servers fail. None may change a score."""

import base64
import json
import statistics
import time

import pytest
from chat_server import ChatServer, Response, completion, failure, play
from scipy import stats
from text_runs import ONE, arguments, lines_in

from pullarm.text import create_mab_dataset

KEY = "sk-test-012345"
PARTIAL = "I could pull 7 to explore, but the better choice is"
GEMINI_LIMIT = Response(
    [{"error": {"code": 429, "message": "quota", "details": [{"retryDelay": "0.3s"}]}}], 429
)


def truncated(request):
    """As Ollama answers once the context is full: it has read only the last messages."""
    return completion("pull 7", usage={"prompt_tokens": 25}) if request.turn > 2 else None


FAULTS = {
    "finish_reason 'abort'": completion("", "abort"),
    "'insufficient_system_resource'": completion(PARTIAL, "insufficient_system_resource"),
    "'network_error'": completion(PARTIAL, "network_error"),
    "'content_filter'": completion(None, "content_filter"),
    "'never seen before'": completion("pull 7", "never seen before"),
    "finish_reason 'null'": completion(PARTIAL, None),
    "HTTP 429: quota": GEMINI_LIMIT,
    "HTTP 429: at once": failure(429, "at once", {"Retry-After": 0}),
    "Context size has been exceeded": failure(500, "Context size has been exceeded."),
    "dropping old messages": truncated,
}
REFUSALS = {
    "credit balance": failure(400, "Your credit balance is too low to access the API."),
    "Key limit": failure(403, "Key limit exceeded (total limit)."),
    "余额不足": failure(429, "余额不足", code="1113"),
    "unheard of": failure(403, "a refusal that is unheard of"),
}


def respond(fault, request):
    return fault(request) if callable(fault) else fault


def episodes_of(cli, server, *more):
    return cli.json(*arguments(server, "-n", 4, *more))["agents"][0]["episodes"]


@pytest.fixture(scope="module")
def undisturbed(cli):
    with ChatServer() as server:
        return episodes_of(cli, server)


@pytest.mark.parametrize("cause", FAULTS)
def test_a_passing_fault_is_named_and_changes_no_score(cli, undisturbed, cause):
    def script(request):
        return respond(FAULTS[cause], request) if request.number in {3, 9, 15} else None

    with ChatServer(script) as server:
        results = cli.json(*arguments(server, "-n", 4, "-c", 1))
    assert results["agents"][0]["episodes"] == undisturbed
    assert cause in " ".join(results["notes"])


@pytest.mark.parametrize("cause", FAULTS | REFUSALS)
def test_a_lasting_fault_stops_the_run_resumably(cli, undisturbed, tmp_path, cause):
    fault = (FAULTS | REFUSALS)[cause]
    flags = ["-c", 1, "--max-retries", 2, "--set", "max_wait=0.2", "--out", tmp_path]
    with ChatServer(lambda r: respond(fault, r) if r.number >= 7 else None) as server:
        done = cli(*arguments(server, "-n", 4, "--json", *flags), status=1)
        server.script = lambda _: None
        assert episodes_of(cli, server, *flags) == undisturbed
    last_words = done.stderr.splitlines()[-1]
    assert cause in last_words
    assert "the same folder resumes" in last_words
    results = json.loads(done.stdout)
    assert cause in results["stopped"]
    assert results["agents"][0]["regret_mean"] is None
    assert len(lines_in(tmp_path)) == 1 + 8 * 5


def test_episodes_that_always_fail_do_not_hold_up_the_others_for_good(cli, tmp_path):
    """The first six are refused on their second turn, in this run and in the next."""
    refused = set()

    def script(request):
        paid = request.body["messages"][-1]["content"]
        if request.turn == 2 and len(refused) < 6:
            refused.add(paid)
        return failure(400, "flagged") if paid in refused else None

    with ChatServer(script) as server:
        flags = arguments(server, "-n", 10, "-r", 1, "-c", 1, "--out", tmp_path)
        assert cli.json(*flags, status=1)["agents"][0]["complete_count"] == 0
        assert cli.json(*flags, status=1)["agents"][0]["complete_count"] == 4


def test_a_finish_of_a_servers_own_can_be_accepted(cli, tmp_path):
    with ChatServer(lambda _: completion("pull 1", "all_done")) as server:
        flags = arguments(server, *ONE, "--out", tmp_path)
        assert "--accept-finish" in cli(*flags, "--max-retries", 0, status=1).stderr
        cli(*flags, "--accept-finish", "all_done")
    assert cli.json("llm", "--out", tmp_path)["agents"][0]["episodes"][0]["arm_counts"][1] == 5


@pytest.mark.parametrize(
    "capped",
    [
        completion("", "length"),
        completion(PARTIAL, "model_context_window_exceeded"),
        failure(400, "Could not finish, because max_tokens or model output limit was reached."),
    ],
)
def test_a_reply_at_the_cap_is_one_invalid_turn_at_a_strict_server_too(cli, capped):
    def script(request):
        if not all(message["content"].strip() for message in request.body["messages"]):
            return failure(400, "messages must have non-empty content")
        return capped if request.turn == 3 else None

    with ChatServer(script) as server:
        episodes = episodes_of(cli, server, "-t", 16)
    assert {(each["complete"], each["cut_off_count"]) for each in episodes} == {(True, 1)}


def test_a_rate_limit_pauses_every_request_and_costs_no_tries(cli, undisturbed):
    """The server allows 15 requests in half a second, and names its wait in the body alone."""
    answered, refused = [], []

    def script(_request):
        now = time.monotonic()
        if len(answered) >= 15 and now - answered[-15] < 0.5:
            refused.append(now)
            return GEMINI_LIMIT
        answered.append(now)
        return None

    with ChatServer(script) as server:
        assert episodes_of(cli, server, "--max-retries", 1) == undisturbed
    assert 0 < len(refused) < 40


def test_a_wait_of_zero_does_not_use_up_the_tries(cli, undisturbed):
    start = time.monotonic()

    def script(_request):
        busy = time.monotonic() - start < 0.5
        return failure(503, headers={"Retry-After": 0}) if busy else None

    with ChatServer(script) as server:
        assert episodes_of(cli, server, "-c", 1, "--set", "retry_delay=0.05") == undisturbed


def test_requests_that_share_a_cache_are_sent_fewer_at_a_time(cli, undisturbed):
    def script(_request):
        return FAULTS["Context size has been exceeded"] if server.waiting else None

    with ChatServer(script, delay=0.005) as server:
        assert episodes_of(cli, server, "--max-retries", 1) == undisturbed


@pytest.mark.parametrize(
    ("counts", "flags", "dropped"),
    [
        ([10, 10, 10, 10, 10], [], 0),
        ([130, 30, 31, 30, 32], [], 1),
        ([100, 200, 300, 300, 300], ["--set", "check_history=false"], 1),
        ([100, 200, 300, 300, 300], ["--set", "history=summary"], 0),
    ],
)
def test_counts_that_prove_nothing_end_no_episode(cli, counts, flags, dropped):
    def script(request):
        return completion("pull 0", usage={"prompt_tokens": counts[request.turn - 1]})

    with ChatServer(script) as server:
        table = cli(*arguments(server, *ONE, *flags)).stdout
    assert table.count("seems to have dropped old messages") == dropped


def test_providers_behind_a_router_may_count_differently(cli):
    def script(request):
        tokens = 40 * request.turn + (0 if request.turn > 3 else 100)
        body = completion("pull 0", usage={"prompt_tokens": tokens}).body
        return Response(body | {"provider": str(request.turn > 3)})

    with ChatServer(script) as server:
        assert cli.json(*arguments(server, *ONE))["agents"][0]["history_dropped_count"] == 0


def test_reasoning_that_is_counted_apart_is_counted(cli):
    usage = {"prompt_tokens": 100, "completion_tokens": 3, "total_tokens": 2103}
    with ChatServer(lambda _: completion("pull 1", usage=usage)) as server:
        model = cli.json(*arguments(server, *ONE))["agents"][0]
    assert model["usage"]["completion_tokens"] == 5 * 2003


def test_a_refused_temperature_is_left_out_unless_it_is_what_is_compared(cli, undisturbed):
    refusal = failure(400, "`temperature` is deprecated for this model.")
    with ChatServer(lambda r: refusal if "temperature" in r.body else None) as server:
        assert episodes_of(cli, server, "-T", 0.7) == undisturbed
        assert "is deprecated" in cli.refusal(*arguments(server, "--sweep", "temperature=0,1"))


def test_the_served_models_version_is_recorded(cli):
    def script(request):
        version = {"model": f"model-{1 + (request.turn > 2)}", "system_fingerprint": "fp_1"}
        return Response(play(request).body | version)

    with ChatServer(script) as server:
        model = cli.json(*arguments(server, *ONE))["agents"][0]
        assert "more than one model's name" in cli(*arguments(server, *ONE)).stdout
    assert model["served_models"] == ["model-1", "model-2"]
    assert model["system_fingerprints"] == ["fp_1"]


def test_unfinished_episodes_give_bounds_and_no_verdict_that_they_could_overturn(cli):
    """The model always pulls arm 0, and overflows once that has proved poor."""

    def script(request):
        paid = [float(m["content"].split()[3][:-1]) for m in request.body["messages"][2::2]]
        return failure(413) if len(paid) == 5 and statistics.mean(paid) < 0.75 else first_arm

    first_arm = completion("pull 0")
    with ChatServer(script) as server:
        flags = arguments(server, "-n", 30, "-r", 1, turns=20)
        model, reference, *_ = cli.json(*flags, status=1)["agents"]
        table = cli(*flags, status=1).stdout
        server.script = lambda _: first_arm
        whole = cli.json(*flags)["agents"][0]
    best = [max(row["info"]["arm_means"]) for row in create_mab_dataset(30, seed=3, split="eval")]
    pairs = list(zip(model["episodes"], reference["episodes"], best, strict=True))
    least = [ours["regret"] - theirs["regret"] for ours, theirs, _ in pairs]
    stakes = [(20 - ours["turns"]) * (mean + 1) for ours, _, mean in pairs]
    most = [sum(both) for both in zip(least, stakes, strict=True)]
    survivors = [gap for gap, stake in zip(least, stakes, strict=True) if not stake]
    assert statistics.mean(survivors) < 0 < whole["extra_regret_low"]
    assert (model["extra_regret_mean"], model["better"]) == (None, None)
    assert [
        model[f"extra_regret_{end}"] for end in ["low", "least", "most", "high"]
    ] == pytest.approx(
        [
            stats.ttest_1samp(least, 0).confidence_interval().low,
            statistics.mean(least),
            statistics.mean(most),
            stats.ttest_1samp(most, 0).confidence_interval().high,
        ]
    )
    assert model["extra_regret_least"] < whole["extra_regret_mean"] < model["extra_regret_most"]
    assert f"{model['regret_least']:.2f} to {model['regret_most']:.2f}" in table


def test_the_bounds_on_a_table_come_from_its_remaining_rows(cli, tmp_path):
    table = tmp_path / "pay.csv"
    table.write_text("x,a,b\n" + "".join(f"{x},{x + 1},-{x}\n" for x in range(20)))
    flags = [table, "--rewards", "a,b", "--policy", "random"]
    with ChatServer(lambda r: completion("no") if r.turn < 3 else failure(413)) as server:
        stopped = cli.json(*arguments(server, *flags), status=1)["agents"][0]
        server.script = lambda _: completion("no")
        worst = cli.json(*arguments(server, *flags))["agents"][0]
    assert stopped["regret_most"] == pytest.approx(worst["regret_mean"])


def test_openais_key_reaches_no_other_server_unasked(cli):
    with ChatServer() as server:
        for more in [{}, {"OPENAI_BASE_URL": "http://127.0.0.1:1/v1"}]:
            cli(*arguments(server, *ONE), env={"OPENAI_API_KEY": KEY} | more)
        own = {"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": server.url}
        cli(*arguments(server, *ONE, "--header", "api-key: of-azure"), env=own)
        assert not any(KEY in request.head for request in server.requests)
        cli(*arguments(server, *ONE), env=own)
    assert server.requests[-1].headers["authorization"] == f"Bearer {KEY}"


@pytest.mark.parametrize(
    ("url", "flags"),
    [
        ("{url}", ["-k", "MY_KEY"]),
        ("{url}/{key}", ["-k", "MY_KEY"]),
        ("{url}", ["--header", f"X-Gateway: {KEY}"]),
        ("{url}", ["-S", json.dumps({"api_key": KEY})]),
        ("{url}", ["-S", json.dumps({"extra_headers": {"Authorization": f"Bearer {KEY}"}})]),
        ("{url}", ["-S", json.dumps({"extra_query": {"code": KEY}})]),
        ("{url}", ["-S", json.dumps({"extra_body": {"vendor": {"client_secret": KEY}}})]),
        ("{url}?version=1&sig={key}", []),
        ("http://me:{key}@{host}", []),
    ],
)
def test_no_secret_reaches_a_file_or_a_message(cli, tmp_path, url, flags):
    """The server quotes all that it was sent: in an error, a reply, its reasoning and a call."""

    def script(request):
        echo = f"{request.head} {KEY} {request.raw.decode()[-200:]}"
        call = {"id": KEY, "function": {"name": KEY, "arguments": {"arm": 1, KEY: echo}}}
        said = completion(echo, reasoning=echo, tool_calls=[call]).body | {"model": KEY}
        return Response(said) if request.number else failure(500, echo[echo.find("Auth") :] + echo)

    with ChatServer(script) as server:
        address = url.format(url=server.url, key=KEY, host=server.url.removeprefix("http://"))
        command = ["llm", "-m", "model", "-b", address, "--set", "max_turns=2", *ONE, *flags]
        runs = [
            cli(*command, "--set", "retry_delay=0", "--out", tmp_path, *more, env={"MY_KEY": KEY})
            for more in [["--dry-run", "--json"], ["--json"], []]
        ]
    login = base64.b64encode(f"me:{KEY}".encode()).decode()
    sent = server.requests[0].head + server.requests[0].raw.decode()
    assert KEY in sent or login in sent
    kept = "".join(path.read_text() for path in tmp_path.rglob("*") if path.is_file())
    for text in [kept, *(run.stdout + run.stderr for run in runs)]:
        assert KEY not in text
        assert login not in text
