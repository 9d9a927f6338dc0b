"""The text bandit from Python."""

import copy
import json
import pickle
import re

import numpy as np
import pytest
from chat_server import ChatServer, completion, failure
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import pullarm
from pullarm.text import TextBandit, create_mab_dataset


def means_of(rows):
    return [tuple(row["info"]["arm_means"]) for row in rows]


def test_instances_are_distinct_uniform_and_follow_the_seed():
    train = means_of(create_mab_dataset(1000, seed=0))
    held_out = means_of(create_mab_dataset(100, seed=0, split="eval"))
    assert len({*train, *held_out, *means_of(create_mab_dataset(100, seed=1))}) == 1200
    assert means_of(create_mab_dataset(5, 10, 0.3, 0, "train")) == train[:5]
    assert stats.kstest(np.ravel(train), "uniform").pvalue > 0.001


def test_no_seed_draws_one_and_records_it():
    (row,), (other,) = create_mab_dataset(1), create_mab_dataset(1)
    assert row["info"]["seed"] != other["info"]["seed"]
    assert create_mab_dataset(1, seed=row["info"]["seed"]) == [row]


def test_rewards_are_unclipped_gaussians_about_the_mean():
    bandit = TextBandit(num_arms=2, sigma=2, max_turns=2000, seed=4, history="summary")
    rewards = [bandit.step("pull 1").reward for _ in range(2000)]
    assert stats.kstest(rewards, stats.norm(bandit.arm_means[1], 2).cdf).pvalue > 0.001


def test_the_state_adds_up():
    bandit = TextBandit(num_arms=3, max_turns=4, seed=0)
    moves = [bandit.step(reply) for reply in ["pull 2", None, "pull 0 or pull 2", "pull 0"]]
    means = bandit.arm_means
    assert [move.arm for move in moves] == [2, None, 2, 0]
    assert [move.done for move in moves] == [False, False, False, True]
    assert (moves[1].reward, moves[2].ambiguous) == (-1, True)
    assert f"{moves[0].reward:.3f}" in moves[0].message
    assert (bandit.step_count, bandit.invalid_count, bandit.arm_counts) == (3, 1, [1, 0, 2])
    assert bandit.arm_rewards == [moves[3].reward, 0, moves[0].reward + moves[2].reward]
    assert bandit.reward == pytest.approx(sum(move.reward for move in moves))
    assert bandit.regret == pytest.approx(4 * max(means) - means[0] - 2 * means[2] + 1)
    with pytest.raises(ValueError, match="over"):
        bandit.step("pull 0")


def test_a_summary_is_one_message_with_each_arms_tally():
    bandit = TextBandit(num_arms=2, seed=0, history="summary")
    average = (bandit.step("pull 1").reward + bandit.step("pull 1").reward) / 2
    (message,) = bandit.messages
    tallies = f"Arm 0: not pulled yet.\nArm 1: pulled 2 times, average reward {average:.3f}."
    assert tallies in message["content"]


def test_a_summary_of_rows_pairs_each_with_what_it_paid():
    bandit = TextBandit(dataset="wheel", seed=0, history="summary")
    case = re.search(r"Case: (x: .*; y: .*)", bandit.messages[0]["content"])[1]
    move = bandit.step("pull 4")
    assert f"{case} -> Arm 4 paid {move.reward:.3f}." in move.message
    assert f"Case: {case}" not in move.message


COMMAND = re.compile(
    r"(?<![a-z0-9])pull(?![a-z0-9])[ *`:#{}]*(?:arm[ *`:#{}]*)?([-+]?\d+)(?![a-z0-9]|\.\d)", re.I
)
PIECES = ["pull ", "Pull", "pull 4", "arm", " ", "\n", "3", "1", "-", ".", "*", "x", "!"]


def arm_by_regex(reply):
    text = reply.rpartition("</think>")[2].partition("<think>")[0]
    alone = [
        line
        for line in text.split("\n")
        if len(COMMAND.findall(line)) == 1 and not re.search(r"\w", COMMAND.sub("", line))
    ]
    numbers = COMMAND.findall(alone[-1] if alone else text)
    return int(numbers[-1]) if numbers and 0 <= int(numbers[-1]) < 20 else None


@settings(max_examples=400, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*PIECES, "<think>", "</think>"]), max_size=14).map("".join))
def test_the_parser_agrees_with_a_regular_expression(reply):
    assert TextBandit(num_arms=20, seed=0).step(reply).arm == arm_by_regex(reply)


def test_a_reply_is_sent_back_whole_but_for_nul():
    bandit = TextBandit(seed=0)
    bandit.step('a\0"é\\ pull 1')
    assert bandit.messages[1] == {"role": "assistant", "content": 'a\ufffd"é\\ pull 1'}


def test_mistakes_are_named():
    with pytest.raises(ValueError, match="num_arms is 0"):
        TextBandit(num_arms=0)
    with pytest.raises(ValueError, match="train or eval"):
        create_mab_dataset(1, split="test")
    with pytest.raises(ValueError, match="index is -1"):
        TextBandit().reset(-1)
    with pytest.raises(TypeError, match="reply must be a string"):
        TextBandit().step(3)


def test_llm_plays_the_game_that_a_loop_plays():
    with ChatServer() as server:
        game = {"max_turns": 6, "seed": 2}
        results = pullarm.llm(models="m", api_base_url=server.url, env_args=game, max_concurrent=1)
    bandit = TextBandit(**game)
    bandit.reset(4, rollout=2)
    for message in server.requests[-1].body["messages"][1::2]:
        bandit.step(message["content"])
    assert bandit.messages == server.requests[-1].body["messages"]
    assert "horizon_bonus" in str(results)


def test_results_are_plain_data_and_frames():
    results = pullarm.llm(policies="greedy, random", num_examples=4, seed=0)
    results = pickle.loads(pickle.dumps(results))
    regrets = results.to_frame().groupby("agent")["regret"].mean()
    assert regrets["random"] == pytest.approx(results.agent("random")["regret_mean"])
    curves = results.to_frame(curves=True).set_index(["agent", "turn"])
    assert curves.loc[("greedy", 100), "regret_mean"] == pytest.approx(regrets["greedy"])
    with pytest.raises(ValueError, match="one of greedy, random"):
        results.agent("gpt")


def test_shares_by_rank_follow_from_the_episodes():
    (agent,) = pullarm.llm(policies="thompson", rollouts_per_example=1, seed=1).agents
    means = means_of(create_mab_dataset(5, seed=1, split="eval"))
    counts = [episode["arm_counts"] for episode in agent["episodes"]]
    ranked = np.take_along_axis(np.array(counts), np.argsort(-np.array(means)), axis=1)
    assert agent["diagnostics"]["rank_shares"] == pytest.approx(ranked.mean(axis=0)[:5] / 100)


def test_a_model_without_a_score_is_logged_or_raised(caplog):
    overflow = failure(400, code="context_length_exceeded")
    with ChatServer(lambda request: overflow if b"small" in request.raw else None) as server:
        settings = {"api_base_url": server.url, "env_args": {"max_turns": 2}}
        assert pullarm.llm(models=["large", "small"], **settings).agent("large")["complete_count"]
        assert "small finished 0 of 15 episodes" in caplog.text
        with pytest.raises(RuntimeError, match="small finished 0 of 15 episodes"):
            pullarm.llm(models="small", **settings)


def test_a_dict_labels_the_agents():
    results = pullarm.llm(policies={"mine": "thompson"}, num_examples=1)
    assert (results.agents[0]["name"], results.agents[0]["type"]) == ("mine", "thompson")


def test_a_gap_is_at_one_arm_that_each_instance_draws():
    means = np.array(means_of(create_mab_dataset(2000, seed=0, preset="buttons")))
    assert np.allclose(np.sort(means), [0.4, 0.4, 0.4, 0.4, 0.6])
    assert stats.chisquare(np.bincount(means.argmax(axis=1))).pvalue > 0.001


def test_listed_means_come_in_every_order_alike():
    orders = means_of(create_mab_dataset(1200, seed=0, means=[0.1, 0.5, 0.9]))
    counts = np.unique(orders, axis=0, return_counts=True)[1]
    assert len(counts) == 6
    assert stats.chisquare(counts).pvalue > 0.001


def test_bernoulli_arms_pay_one_at_their_mean():
    bandit = TextBandit(dataset="bernoulli_arms", max_turns=2000, seed=4, history="summary")
    rewards = [bandit.step("pull 1").reward for _ in range(2000)]
    assert set(rewards) == {0, 1}
    assert stats.binomtest(int(sum(rewards)), 2000, bandit.arm_means[1]).pvalue > 0.001


@pytest.mark.parametrize(
    ("options", "reply", "arm"),
    [
        ({"preset": "buttons"}, "I will press the **Green** button.", 1),
        ({"preset": "buttons"}, "press button red\nlater I may press blue", 2),
        ({"preset": "buttons"}, 'Press "red"', 2),
        ({"preset": "buttons"}, "press orange", None),
        ({"preset": "buttons"}, "press bluebell, or pull 1", None),
        ({"preset": "adverts"}, "Show advertisement C", 2),
        ({"preset": "adverts"}, "show a", 0),
        ({"preset": "adverts"}, "I show B, not to show a new one", 1),
        ({"pattern": "<answer>{arm}</answer>"}, "It is<ANSWER>\n arm 3\n</answer>", 3),
        ({"pattern": "<answer>{arm}</answer>"}, "<answer>3", None),
        ({"pattern": "<answer>{arm}</answer>"}, "pull 3", None),
        ({"pattern": "\\boxed{{arm}}"}, "so $\\boxed{4}$", 4),
        ({"pattern": "Final answer: {arm}"}, "**Final Answer**: 7", 7),
        ({"pattern": "{arm}"}, "Arm 1 paid 0.25, so\n6", 6),
        ({"pattern": "{arm}"}, "2.5", None),
        ({"preset": "buttons", "pattern": "<Answer>{arm}</Answer>"}, "<Answer>RED</Answer>", 2),
        ({"moves": "tool"}, '<tool_call>{"name": "pull", "arguments": {"arm": 8}}</tool_call>', 8),
        ({"moves": "tool", "preset": "buttons"}, '{"arguments":{"button":"red"}}', 2),
    ],
)
def test_a_move_is_read_in_the_games_own_form(options, reply, arm):
    assert TextBandit(seed=0, **options).step(reply).arm == arm


@pytest.mark.parametrize(
    ("arguments", "arm"),
    [
        ('{"arm": 3}', 3),
        ({"arm": "3"}, 3),
        (json.dumps('{"arm": 3}'), 3),
        ('{"n": 3.0}', 3),
        ('{"confidence": 1, "arm_index": 3}', 3),
        ('{"arm": 10}', None),
        ('{"arm": 2.5}', None),
        ('{"arm": true}', None),
        ('{"arm": ', None),
    ],
)
def test_a_tool_call_is_a_move(arguments, arm):
    call = {"function": {"name": "pull", "arguments": arguments}}
    assert TextBandit(seed=0).step({"content": None, "tool_calls": [call]}).arm == arm


@pytest.mark.parametrize("reply", [None, "", " \n", "<think>pull 1"])
def test_no_message_is_empty(reply):
    bandit = TextBandit(seed=0)
    bandit.step(reply)
    assert bandit.messages[1] == {"role": "assistant", "content": "(no reply)"}


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
@pytest.mark.parametrize("options", [{}, {"dataset": "wheel"}, {"preset": "adverts"}])
def test_a_copy_plays_on_alone_with_the_same_luck(clone, options):
    bandit = TextBandit(**options)
    bandit.reset(3, "train", 2)
    bandit.step("pull 1\nshow B")
    bandit.step("perhaps pull 2", cut_off=True)
    twin = clone(bandit)
    assert (twin.messages, twin.state) == (bandit.messages, bandit.state)
    move = twin.step("pull 1\nshow B")
    assert bandit.state["turns"] == 2
    assert bandit.step("pull 1\nshow B") == move


def by_length(messages):
    return f"pull {len(messages[-1]['content']) * len(messages) % 7}"


def test_a_function_scores_as_the_same_model_at_a_server():
    settings = {"env_args": {"max_turns": 6}, "seed": 1, "policies": []}
    sizes = []

    def batched(conversations):
        sizes.append(len(conversations))
        return [{"content": by_length(messages)} for messages in conversations]

    with ChatServer(lambda request: completion(by_length(request.body["messages"]))) as server:
        both = pullarm.llm(models=["served", by_length], api_base_url=server.url, **settings)
    (third,) = pullarm.llm(models={"mine": batched}, batch_size=4, **settings).agents
    assert both.agent("served")["episodes"] == both.agent("by_length")["episodes"]
    assert (third["name"], third["episodes"]) == ("mine", both.agent("served")["episodes"])
    assert (max(sizes), sum(sizes)) == (4, 90)


def test_a_function_gets_the_sweep_and_its_failure_loses_nothing(tmp_path):
    calls = []

    def model(messages, temperature):
        calls.append(temperature)
        if len(calls) == 8:
            raise KeyError("out of memory")
        return f"pull {temperature:.0f}"

    settings = {"env_args": {"max_turns": 3}, "num_examples": 2, "rollouts_per_example": 1}
    settings |= {"models": model, "sweep": {"temperature": [1, 2]}, "out": tmp_path}
    with pytest.raises(KeyError, match="out of memory"):
        pullarm.llm(**settings)
    with pytest.raises(ValueError, match="same_model=True"):
        pullarm.llm(**settings)
    results = pullarm.llm(**settings, same_model=True)
    assert results.agent("model temperature=2")["episodes"][1]["arm_counts"][2] == 3
    assert len(calls) == 12 + 1


def test_a_functions_mistakes_are_named():
    with pytest.raises(TypeError, match="reply must be a string"):
        pullarm.llm(models=lambda messages: 3)
    with pytest.raises(ValueError, match="gave 1 replies to 4 conversations"):
        pullarm.llm(models=lambda conversations: ["pull 1"], batch_size=4)


@pytest.mark.parametrize("options", [{}, {"history": "summary"}, {"moves": "tool"}])
def test_exported_games_are_the_train_splits_as_a_model_would_have_them(tmp_path, options):
    game = {"preset": "buttons", "max_turns": 8, "seed": 5, **options}
    path = tmp_path / "games.jsonl"
    pullarm.llm(policies="greedy", env_args=game, num_examples=3, export=path)
    lines = [json.loads(line) for line in path.read_text().splitlines()]
    assert len(lines) == (24 if "history" in options else 3)
    bandit = TextBandit(**game)
    bandit.reset(2, "train")
    for line in lines[-8 if "history" in options else -1 :]:
        assert line.get("tools") == bandit.tools
        for place in range(1, len(line["messages"]), 2):
            assert bandit.messages == line["messages"][:place]
            bandit.step(line["messages"][place])
    assert bandit.done
    assert min(bandit.arm_counts) == 1
    with pytest.raises(ValueError, match="force=True"):
        pullarm.llm(export=path)
