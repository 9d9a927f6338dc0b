"""Experiments with `pullarm llm`: the games, tools, sweeps, merging and money."""

import json
import re
import shutil

import numpy as np
import pytest
from chat_server import ChatServer, Response, completion, play, tool_call
from scipy import stats
from text_runs import ONE, arguments, lines_in


def by_name(results):
    return {agent["name"]: agent for agent in results["agents"]}


def test_greedy_has_suffix_failures_on_the_hard_instance_and_thompson_has_not(cli):
    """Krishnamurthy et al. (2024) report 0.47 and 0.00."""
    results = cli.json("llm", "buttons", "-n", 2000, "-r", 1, "--seed", 0)
    failures = {
        name: agent["diagnostics"]["suffix_failure_share"]
        for name, agent in by_name(results).items()
    }
    assert (results["game"]["arms"], results["game"]["turns"]) == (5, 100)
    assert failures["greedy"] == pytest.approx(0.47, abs=0.05)
    assert failures["thompson"] < 0.02
    assert by_name(results)["random"]["regret_mean"] == pytest.approx(100 * 0.2 * 0.8, abs=0.1)


def test_gittins_is_all_but_optimal_on_two_arms(cli):
    """Against the exact policy's reward, by backward induction over both arms' Beta beliefs."""
    turns, worth = 15, {}
    for played in range(turns - 1, -1, -1):
        for state in np.ndindex(*[played + 1] * 3):
            if sum(state) <= played:
                a, b, c, d = *state, played - sum(state)
                p, q = (a + 1) / (a + b + 2), (c + 1) / (c + d + 2)
                won = worth.get((a + 1, b, c, d), 0), worth.get((a, b, c + 1, d), 0)
                lost = worth.get((a, b + 1, c, d), 0), worth.get((a, b, c, d + 1), 0)
                worth[a, b, c, d] = max(
                    p * (1 + won[0]) + (1 - p) * lost[0], q * (1 + won[1]) + (1 - q) * lost[1]
                )
    game = ["bernoulli_arms", "--set", "num_arms=2", "--set", f"max_turns={turns}", "--seed", 0]
    table = cli("llm", *game, "-n", 200_000, "-r", 1, "--policy", "gittins").stdout
    regret = float(re.search(r"gittins +\S+ +\S+ +(\S+)", table)[1])
    assert regret == pytest.approx(turns * 2 / 3 - worth[0, 0, 0, 0], abs=0.015)


def test_bernoulli_arms_is_a_game_like_the_gaussian_one(cli):
    with ChatServer(lambda _: completion("pull 0")) as server:
        flags = ["bernoulli_arms", "--set", "means=[0.9, 0.1]", "-n", 40, "-r", 1]
        model = cli.json(*arguments(server, *flags))["agents"][0]
    assert sorted({round(episode["regret"], 9) for episode in model["episodes"]}) == [0, 4]
    assert 0.2 < model["diagnostics"]["suffix_failure_share"] < 0.8
    assert "Case" not in server.requests[0].body["messages"][0]["content"]


def test_a_tool_is_offered_and_its_calls_are_answered(cli, tmp_path):
    signed = tool_call({"button": "red"}, "press", extra_content={"signature": "abc"})
    with ChatServer(lambda r: tool_call({"button": "mauve"}) if r.turn == 2 else signed) as server:
        flags = arguments(server, "buttons", "--set", "moves=tool", *ONE, "--out", tmp_path)
        (episode,) = cli.json(*flags)["agents"][0]["episodes"]
        assert cli.json(*flags)["agents"][0]["episodes"] == [episode]
    body = server.requests[-1].body
    schema = body["tools"][0]["function"]["parameters"]["properties"]["button"]
    assert schema["enum"] == ["blue", "green", "red", "yellow", "purple"]
    assert (episode["arm_counts"][2], episode["invalid_count"]) == (4, 1)
    assert [message["role"] for message in body["messages"][::2]] == [
        "user",
        "tool",
        "user",
    ] + 2 * ["tool"]
    assert body["messages"][1] == signed.body["choices"][0]["message"]
    assert body["messages"][2]["tool_call_id"] == "call_0123"
    assert lines_in(tmp_path)[1]["tool_calls"] == body["messages"][1]["tool_calls"]
    assert "press({" in (tmp_path / "report.html").read_text()


def test_arguments_that_come_as_a_map_go_back_as_a_string(cli):
    call = {"id": "a", "type": "function", "function": {"name": "pull", "arguments": {"arm": 4}}}
    with ChatServer(lambda _: completion(None, tool_calls=[call])) as server:
        cli(*arguments(server, *ONE, "--set", "moves=tool"))
    (sent,) = server.requests[1].body["messages"][1]["tool_calls"]
    assert sent["function"]["arguments"] == '{"arm": 4}'


def test_a_call_of_the_users_own_tool_is_a_move_too(cli):
    with ChatServer(lambda _: tool_call({"index": 4}, "choose")) as server:
        (episode,) = cli.json(*arguments(server, *ONE))["agents"][0]["episodes"]
    assert episode["arm_counts"][4] == 5
    assert server.requests[1].body["messages"][1] == {"role": "assistant", "content": "pull 4"}


def varied(request):
    """Plays by its temperature and by the length of the conversation."""
    body = request.body
    return completion(f"pull {(int(4 * body.get('temperature', 0)) + len(body['messages'])) % 10}")


def test_a_sweep_plays_each_combination_as_a_run_of_its_own_would(cli, tmp_path):
    sweep = ["--sweep", "temperature=0,0.5", "--sweep", "history=full,summary"]
    with ChatServer(varied) as server:
        swept = cli.json(*arguments(server, *sweep, "--out", tmp_path))
        cli(*arguments(server, *sweep[2:], *sweep[:2], "--out", tmp_path))
        assert len(server.requests) == 4 * 4 * 5
        alone = cli.json(*arguments(server, "-T", 0.5, "--set", "history=summary"))["agents"][0]
    models = {name: agent for name, agent in by_name(swept).items() if agent["is_model"]}
    assert models["model history=summary temperature=0.5"]["episodes"] == alone["episodes"]
    assert len({agent["regret_mean"] for agent in models.values()}) == 4
    shown = by_name(cli.json("llm", "--out", tmp_path))
    assert all(shown[name]["episodes"] == agent["episodes"] for name, agent in models.items())


def test_what_a_folder_has_played_is_not_paid_for_again_under_another_name(cli, tmp_path):
    def requests_and_names(folder, *flags):
        before = server.count
        results = cli.json(*arguments(server, "-T", 1, *flags, "--out", tmp_path / folder))
        names = [agent["name"] for agent in results["agents"] if agent["is_model"]]
        return server.count - before, names

    sweep = ["--sweep", "history=full,summary"]
    with ChatServer() as server:
        assert requests_and_names("a") == (20, ["model"])
        assert requests_and_names("a", *sweep) == (20, ["model", "model history=summary"])
        assert requests_and_names("a", *sweep, "--sweep", "temperature=0,1")[0] == 40
        assert requests_and_names("a", "-m", "again=model")[0] == 20
        swept = requests_and_names("b", *sweep)
        assert requests_and_names("b") == (0, swept[1])


def test_prompts_and_reasoning_effort_are_swept(cli, tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.txt").write_text(f"Rules {name}.")
    sweep = ["--sweep", "prompt_file=a.txt,b.txt", "--sweep", "reasoning_effort=low,high"]
    with ChatServer() as server:
        flags = arguments(server, *ONE, *sweep, "--out", "run", turns=1)
        assert "model prompt_file=b.txt reasoning_effort=low" in cli(*flags, cwd=tmp_path).stdout
        (tmp_path / "a.txt").write_text("Other rules.")
        assert "asked in another way" in cli.refusal(*flags, cwd=tmp_path)
    sent = {
        (r.body["messages"][0]["content"][:7], r.body["reasoning_effort"]) for r in server.requests
    }
    assert sent == {(f"Rules {name}", effort) for name in "ab" for effort in ["low", "high"]}


def test_verdicts_allow_for_their_number_by_holms_method(cli):
    def script(request):
        wasted = request.turn <= request.body["temperature"]
        return completion("no" if wasted else f"pull {request.body['temperature']:.0f}")

    with ChatServer(script) as server:
        results = cli.json(*arguments(server, "-n", 8, "-r", 1, "--sweep", "temperature=0,1,2,3"))
    agents = by_name(results)
    tests = results["comparisons"] + [
        agent | {"reference": "horizon_bonus"} for agent in results["agents"][:4]
    ]

    def regrets(name):
        return [episode["regret"] for episode in agents[name]["episodes"]]

    alone = np.array(
        [stats.ttest_rel(regrets(t["name"]), regrets(t["reference"])).pvalue for t in tests]
    )
    order = np.argsort(alone)
    holm = np.minimum(np.maximum.accumulate(alone[order] * np.arange(10, 0, -1)), 1)
    assert [tests[i]["p_value"] for i in order] == pytest.approx(holm)
    assert [tests[i]["better"] is not None for i in order] == list(holm <= 0.05)
    assert 0 < sum(holm <= 0.05) < sum(alone <= 0.05)


def test_folders_merge_into_one_that_is_as_if_swept(cli, tmp_path):
    one, two, merged = (tmp_path / name for name in ["one", "two", "merged"])
    with ChatServer(varied) as server, ChatServer() as other:
        cli(*arguments(server, "--out", one))
        cli(*arguments(server, "-T", 1, "--set", "history=summary", "--out", two))
        cli(*arguments(other, "--out", tmp_path / "three"))
        cli(*arguments(server, "--seed", 4, "--out", tmp_path / "four"))
        kept = lines_in(two)
        for _ in range(2):
            results = cli.json("report", one, two, "three", "--out", merged, cwd=tmp_path)
            assert len(lines_in(merged)) == 1 + 3 * 20
        before = len(server.requests)
        swept = ["--sweep", "temperature=1", "--sweep", "history=summary", "--out", merged]
        cli(*arguments(server, *swept))
        assert len(server.requests) == before
    names = ["model", "model history=summary temperature=1", "model in three"]
    for name, folder in zip(names, [one, two, tmp_path / "three"], strict=True):
        stored = json.loads((folder / "results.json").read_text())["agents"][0]
        assert by_name(results)[name]["episodes"] == stored["episodes"]
    assert len(results["comparisons"]) == 3
    assert lines_in(two) == kept
    assert "seed 4, not 3" in cli.refusal("report", one, tmp_path / "four")


def test_folders_of_a_table_merge_without_naming_it(cli, tmp_path):
    table = tmp_path / "lights.csv"
    table.write_text(
        "cars,action\n" + "".join(f"{i},{'stop' if i % 2 else 'go'}\n" for i in range(20))
    )
    with ChatServer() as server:
        for name, more in [("one", []), ("two", ["-m", "other"])]:
            cli(*arguments(server, table, "--label", "action", *more, "--out", tmp_path / name))
    results = cli.json("report", tmp_path / "one", tmp_path / "two")
    assert list(by_name(results))[:3] == ["model", "other", "auto"]


def test_a_dry_run_sends_and_writes_nothing_and_tells_the_cost(cli, tmp_path):
    def script(request):
        usage = {"prompt_tokens": len(request.raw) // 4, "completion_tokens": 5}
        return completion("pull 1", usage=usage)

    with ChatServer(script) as server:
        flags = arguments(server, "--price", "2,8", "-t", 50, "--out", tmp_path / "run", turns=30)
        plan = cli.json(*flags, "--dry-run")["plan"]
        assert "You face 10 slot machines" in cli(*flags, "--dry-run").stdout
        assert not server.requests
        assert not list(tmp_path.iterdir())
        usage = cli.json(*flags)["agents"][0]["usage"]
        assert cli.json(*flags, "--dry-run", "-n", 3)["plan"]["requests"] == 60
    assert (plan["requests"], plan["request"]) == (120, server.requests[0].body)
    assert usage["cost"] == pytest.approx((2 * usage["prompt_tokens"] + 8 * 5 * 120) / 1e6)
    assert plan["cost"] == pytest.approx(usage["cost"], rel=0.25)
    assert plan["cost_most"] > 2 * plan["cost"]
    assert cli.json("llm", "-m", "model", "--dry-run")["plan"]["endpoint"].startswith("https://")


def test_cached_tokens_failed_generations_and_the_servers_own_figure_count(cli, tmp_path):
    usage = {"prompt_tokens": 1000, "completion_tokens": 10}
    usage["prompt_tokens_details"] = {"cached_tokens": 800}

    def script(request):
        own = {"cost": 0.5} if request.number == 3 else {}
        return completion("pull 1", "stop" if request.number else "abort", usage | own)

    with ChatServer(script) as server:
        flags = arguments(server, *ONE, "--price", "model=2,8,0.5", "--out", tmp_path)
        costs = [
            cli.json(*each)["agents"][0]["usage"]["cost"]
            for each in [flags, ["llm", "--out", tmp_path]]
        ]
    assert costs == pytest.approx([0.5 + 5 * (200 * 2 + 10 * 8 + 800 * 0.5) / 1e6] * 2)


def test_a_new_price_leaves_what_earlier_turns_cost(cli, tmp_path):
    def cost(*flags):
        results = cli.json(*arguments(server, "-r", 1, *flags, "--out", tmp_path / "run"))
        return results["agents"][0]["usage"]["cost"]

    usage = {"prompt_tokens": 0, "completion_tokens": 10**6}
    with ChatServer(lambda _: completion("pull 1", usage=usage)) as server:
        assert cost("-n", 1, "--price", "0,0") == 0
        assert cost("-n", 2, "--price", "0,10") == pytest.approx(50)
        assert cost("-n", 3, "--price", "0,1") == pytest.approx(55)
    merged = cli.json("report", tmp_path / "run", "--out", tmp_path / "merged")
    assert merged["agents"][0]["usage"]["cost"] == pytest.approx(55)


def test_a_merge_counts_each_failed_generation_once(cli, tmp_path):
    def script(request):
        return completion("pull 1", "stop" if request.number % 2 else "abort", {"cost": 1})

    with ChatServer(script) as server:
        cli(*arguments(server, *ONE, "--out", tmp_path / "one"))
        shutil.copytree(tmp_path / "one", tmp_path / "two")
        cli(*arguments(server, *ONE, "-n", 2, "--out", tmp_path / "two"))
    for _ in range(2):
        results = cli.json("report", "one", "two", "--out", "merged", cwd=tmp_path)
        assert results["agents"][0]["usage"]["cost"] == server.count == 20


def test_a_cap_on_spending_holds_and_a_higher_one_goes_on(cli, tmp_path):
    """Each turn costs a cent, and 32 could be in flight."""

    def script(request):
        usage = {"prompt_tokens": 0, "completion_tokens": 1000}
        return Response(play(request).body | {"usage": usage})

    with ChatServer(script) as server:
        flags = arguments(server, "-n", 20, "--price", "0,10", "--out", tmp_path)
        for _ in range(2):
            done = cli(*flags, "--max-cost", 0.255, status=1)
            assert len(server.requests) == 25
        assert "a higher --max-cost N goes on" in done.stderr
        assert cli.json(*flags, "--max-cost", 3)["agents"][0]["usage"]["cost"] == pytest.approx(2)
        assert len(server.requests) == 200


def test_failed_generations_count_against_the_cap_in_later_runs_too(cli, tmp_path):
    with ChatServer(lambda _: completion("", "abort", {"cost": 0.01})) as server:
        flags = arguments(server, "--price", "0,1000", "-t", 10, "--max-cost", 0.055)
        for _ in range(2):
            assert "0.05 has been spent" in cli(*flags, "--out", tmp_path, status=1).stderr
    assert len(server.requests) == 5


def test_a_cap_cannot_be_kept_where_no_tokens_are_counted(cli):
    with ChatServer(lambda _: completion("pull 1")) as server:
        done = cli(*arguments(server, "--price", "1,1", "--max-cost", 5), status=1)
    assert "counts no tokens" in done.stderr
    assert len(server.requests) == 3
