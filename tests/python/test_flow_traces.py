"""The traces recorded from Mila's gflownet, replayed through the Python classes."""

import json
from pathlib import Path

import numpy as np
import pytest

from pullarm import flow

VECTORS = Path(__file__).parent.parent / "vectors"
TRACES = sorted([*VECTORS.glob("stack/*.jsonl"), *VECTORS.glob("sets/*.jsonl")])


def state_of(data):
    """Or a proxy, which for a Set has the same form."""
    if not isinstance(data, dict):
        return data
    state = {"_active": data["active"], **dict(enumerate(map(state_of, data["sub"])))}
    if "toggle" not in data:
        return state
    keys = [slot if kind >= 0 else -1 for slot, kind in enumerate(data["kinds"])]
    heading = {"_toggle": data["toggle"], "_dones": data["dones"], "_envs_unique": data["kinds"]}
    return state | heading | {"_keys": keys}


def action_of(data):
    return tuple(float(x) if x == "inf" else x for x in data)


def assert_close(actual, expected):
    """Also that the nesting is the same."""
    if isinstance(actual, dict):
        expected = state_of(expected) if "sub" in expected else expected
        assert actual.keys() == expected.keys()
        assert_close([actual[key] for key in expected], list(expected.values()))
    elif isinstance(actual, list):
        for ours, theirs in zip(actual, expected, strict=True):
            assert_close(ours, theirs)
    else:
        assert np.shape(actual) == np.shape(expected)
        np.testing.assert_allclose(actual, expected, rtol=1e-9, atol=1e-9)


def check_header(env, header):
    for name in ["action_dim", "mask_dim", "policy_input_dim", "policy_output_dim"]:
        assert getattr(env, name) == header[name]
    for name in header.keys() & ["unique_indices", "max_traj_length", "continuous"]:
        assert getattr(env, name) == header[name]
    assert env.action_space == list(map(action_of, header["action_space"]))
    assert env.eos == action_of(header["eos"])
    assert env.equal(env.state, state_of(header["source"]))
    assert_close(env.fixed_policy_output, header["fixed_policy_output"])
    assert_close(env.random_policy_output, header["random_policy_output"])


def log_probs(env, outputs, actions, backward):
    mask = env._mask(env.state, env.done, backward)
    count = len(actions)
    return env.get_logprobs(
        [outputs] * count, actions, [mask] * count, [env.state] * count, backward
    )


def check_queries(env, line, outputs, asked):
    """`asked` is another environment, at its source, that is told the state."""
    state, done = state_of(line["state"]), line["done"]
    assert env.equal(env.state, state)
    assert env.done == done
    assert env.is_source() == asked.is_source(state) == line["is_source"]
    readable = line["readable"].replace("Active: ", "Stage ")
    assert env.state2readable() == asked.state2readable(state) == readable
    assert env.equal(asked.readable2state(readable), state)
    assert_close(asked.states2policy([state])[0], line["policy"])
    assert_close(asked.states2proxy([state])[0], line["proxy"])
    for backward, suffix, name in [(False, "f", "forward"), (True, "b", "backward")]:
        method = f"get_mask_invalid_actions_{name}"
        mask = [flag == "1" for flag in line[f"mask_{suffix}"]]
        valid = list(map(action_of, line[f"valid_{suffix}"]))
        if done and not backward and "_toggle" in state:  # there, a finished Set's EOS is unmasked
            assert (valid, env.get_valid_actions()) == ([env.eos], [])
            continue
        assert getattr(env, method)() == getattr(asked, method)(state, done) == mask
        assert asked.get_valid_actions(state=state, done=done, backward=backward) == valid
        if line[f"logp_valid_{suffix}"] is not None:
            assert_close(log_probs(env, outputs, valid, backward), line[f"logp_valid_{suffix}"])


def is_same(env, ours, theirs):
    return env.equal(ours[0], theirs[0]) and ours[1] == theirs[1]


def check_parents(env, line):
    if line["parents"] is not None:
        parents, actions = env.get_parents()
        ours = list(zip(parents, actions, strict=True))
        listed = map(state_of, line["parents"]), map(action_of, line["parent_actions"])
        theirs = list(zip(*listed, strict=True))
        if "parents_readable" not in line:
            assert env.equal(ours, theirs)
        assert set(actions) == {action for _, action in theirs}
        assert all(any(is_same(env, each, pair) for each in ours) for pair in theirs)
        assert len(ours) == len(theirs) or not env.can_alternate_subenvs
    elif len(line["valid_b"]) == 1 and "inf" in line["valid_b"][0]:
        assert env.get_parents()[1] == [action_of(line["valid_b"][0])]
    else:
        with pytest.raises(ValueError, match="parents cannot be listed"):
            env.get_parents()


def take(env, action, backward, expected):
    """Where a step back picks one of several twins at random, it is tried until it picks theirs."""
    before = env.state, env.done, env.n_actions
    for _ in range(50 if backward and action[0] == -1 else 1):
        assert (env.step_backwards if backward else env.step)(action)[1:] == (action, True)
        if env.equal(env.state, expected):
            env.set_state(expected, env.done)
            return
        env.set_state(*before[:2]).n_actions = before[2]
    pytest.fail(f"{action} does not lead to {expected}")


def test_all_are_there():
    assert len(TRACES) == 18


@pytest.mark.parametrize("path", TRACES, ids=lambda path: path.stem)
def test_every_field_matches(path):
    header, *lines = map(json.loads, path.read_text().splitlines())
    env = flow.make(header["config"], float_precision=64).seed(0)
    asked = env.copy()
    check_header(env, header)
    steps = {"forward": env.step, "backward": env.step_backwards}
    for line, following in zip(lines, [*lines[1:], None], strict=True):
        outputs, backward = header["policy_outputs"][line["po"]], line["dir"] == "backward"
        if line["t"] == 0:
            env.reset().set_state(state_of(line["state"]), line["done"])
        for probe in line["invalid"]:
            assert steps[probe["dir"]](action_of(probe["action"]))[2] is False
        assert env.n_actions == line["t"]
        check_queries(env, line, outputs, asked)
        check_parents(env, line)
        if line["action"] is not None:
            action = action_of(line["action"])
            assert env.action2representative(action) == action_of(line["representative"])
            assert_close(log_probs(env, outputs, [action], backward)[0], line["logp"])
            take(env, action, backward, state_of(following["state"]))
            assert_close(log_probs(env, outputs, [action], not backward)[0], line["logp_reverse"])
    assert asked.is_source()
