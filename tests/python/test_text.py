"""The text bandit from Python."""

import pickle
import re

import numpy as np
import pytest
from chat_server import ChatServer, failure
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
        assert "small finished no episode" in caplog.text
        with pytest.raises(RuntimeError, match="small finished no episode"):
            pullarm.llm(models="small", **settings)


def test_a_dict_labels_the_agents():
    results = pullarm.llm(policies={"mine": "thompson"}, num_examples=1)
    assert (results.agents[0]["name"], results.agents[0]["type"]) == ("mine", "thompson")
