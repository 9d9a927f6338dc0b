"""The traces recorded from Mila's gflownet, replayed through the Python classes."""

import json
from pathlib import Path

import numpy as np
import pytest

from pullarm import flow

TRACES = sorted((Path(__file__).parent.parent / "vectors" / "stack").glob("*.jsonl"))


def state_of(data):
    if isinstance(data, dict):
        return {"_active": data["active"], **dict(enumerate(map(state_of, data["sub"])))}
    return data


def action_of(data):
    return tuple(float(x) if x == "inf" else x for x in data)


def assert_close(actual, expected):
    """Also that the nesting is the same."""
    if isinstance(actual, list):
        for ours, theirs in zip(actual, expected, strict=True):
            assert_close(ours, theirs)
    else:
        assert np.shape(actual) == np.shape(expected)
        np.testing.assert_allclose(actual, expected, rtol=1e-9, atol=1e-9)


def check_header(env, header):
    for name in ["action_dim", "mask_dim", "policy_input_dim", "policy_output_dim"]:
        assert getattr(env, name) == header[name]
    for name in ["unique_indices", "max_traj_length", "continuous"]:
        assert getattr(env, name) == header[name]
    assert env.action_space == list(map(action_of, header["action_space"]))
    assert env.eos == action_of(header["eos"])
    assert env.equal(env.source, state_of(header["source"]))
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
        assert getattr(env, method)() == getattr(asked, method)(state, done) == mask
        valid = list(map(action_of, line[f"valid_{suffix}"]))
        assert asked.get_valid_actions(state=state, done=done, backward=backward) == valid
        if line[f"logp_valid_{suffix}"] is not None:
            assert_close(log_probs(env, outputs, valid, backward), line[f"logp_valid_{suffix}"])


def check_parents(env, line):
    if line["parents"] is not None:
        parents, actions = env.get_parents()
        assert env.equal(parents, list(map(state_of, line["parents"])))
        assert actions == list(map(action_of, line["parent_actions"]))
    elif len(line["valid_b"]) == 1 and "inf" in line["valid_b"][0]:
        assert env.get_parents()[1] == [action_of(line["valid_b"][0])]
    else:
        with pytest.raises(ValueError, match="parents cannot be listed"):
            env.get_parents()


def test_all_ten_are_there():
    assert len(TRACES) == 10


@pytest.mark.parametrize("path", TRACES, ids=lambda path: path.stem)
def test_every_field_matches(path):
    header, *lines = map(json.loads, path.read_text().splitlines())
    env = flow.make(header["config"], float_precision=64)
    asked = env.copy()
    check_header(env, header)
    steps = {"forward": env.step, "backward": env.step_backwards}
    for line in lines:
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
            assert steps[line["dir"]](action)[1:] == (action, True)
            assert_close(log_probs(env, outputs, [action], not backward)[0], line["logp_reverse"])
    assert asked.is_source()
