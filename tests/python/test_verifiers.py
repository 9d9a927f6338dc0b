"""The verifiers environment under the real `vf-eval`, old and new.

Each version is installed on first use, under PULLARM_PEERS. That is a large download, so it happens
only where PULLARM_TEST_STRICT is set, as in CI.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from chat_server import ChatServer, completion, streamed

from pullarm.text import TextBandit

STATE = ["regret", "arm_counts", "arm_rewards", "step_count"]


@pytest.fixture
def verifiers(request, cli, tmp_path):
    """Runs a program from the environment of a version of verifiers."""
    root = request.config.rootpath
    sources = [
        root / "python",
        cli.path.parent / "python",
        root / "environments/multi_armed_bandit",
    ]

    def run(version, program, *arguments):
        folder = Path(os.environ.get("PULLARM_PEERS", root / "build" / "peers")) / f"vf-{version}"
        if not (folder / "bin" / "vf-eval").exists():
            if not os.environ.get("PULLARM_TEST_STRICT"):
                pytest.skip(f"no verifiers in {folder}; PULLARM_TEST_STRICT=1 installs it")
            uv = [sys.executable, "-m", "uv", "--quiet", "--system-certs"]
            subprocess.run([*uv, "venv", "--clear", "--python", sys.executable, folder], check=True)
            packages = [f"verifiers=={version}", "cffi", "uv"]
            subprocess.run([*uv, "pip", "install", "--python", folder, *packages], check=True)
        environment = {
            "PYTHONPATH": os.pathsep.join(map(str, sources)),
            "PATH": os.pathsep.join([str(folder / "bin"), os.environ["PATH"]]),
            "SCRIPTED_KEY": "not-a-key",
            "PYTHONDONTWRITEBYTECODE": "",  # its three processes each take seconds to import
        }
        done = subprocess.run(
            [folder / "bin" / program, *map(str, arguments)],
            capture_output=True,
            text=True,
            cwd=tmp_path,
            env=os.environ | environment,
            timeout=900,
            check=False,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


def saved(folder, name):
    (path,) = folder.rglob(name)
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_the_classic_api_plays_every_turn_of_the_same_game(verifiers, tmp_path):
    with ChatServer(lambda request: completion(None) if request.number == 50 else None) as server:
        verifiers(
            *["0.3.1", "vf-eval", "multi-armed-bandit", "-b", server.url, "-k", "SCRIPTED_KEY"],
            *["-m", "gpt-4.1-mini", "-n", 2, "-r", 1, "-t", 1024, "-T", 0.7, "--disable-tui"],
            *[
                "-a",
                '{"num_arms": 10, "max_turns": 100, "sigma": 0.3}',
                "-s",
                "-C",
                ",".join(STATE),
            ],
        )
    rows = saved(tmp_path, "results.jsonl")
    assert len(server.requests) == 200
    assert sorted(row["step_count"] for row in rows) == [99, 100]
    for row in rows:
        bandit = TextBandit(seed=row["info"]["seed"])
        assert bandit.reset(row["info"]["index"]) == row["prompt"]
        for message in row["completion"][::2]:
            bandit.step(message["content"])
        assert bandit.done
        assert [row[name] for name in ["reward", *STATE]] == [
            bandit.state[name] for name in ["reward", *STATE]
        ]


def test_the_classic_splits_are_distinct_and_follow_the_seed(verifiers):
    code = """
import json, multi_armed_bandit
games = [multi_armed_bandit.load_environment(seed=seed) for seed in [0, 0, 1]]
splits = [split for game in games for split in [game.get_dataset(), game.get_eval_dataset()]]
splits.append(multi_armed_bandit.load_environment(preset="adverts").get_eval_dataset())
print(json.dumps([[str(row["info"]["arm_means"]) for row in split] for split in splits]))
"""
    train, held_out, *others, adverts = json.loads(verifiers("0.3.1", "python", "-c", code))
    assert (len(train), len(held_out)) == (1000, 100)
    assert {tuple(sorted(json.loads(means))) for means in adverts} == {(0.4, 0.4, 0.4, 0.4, 0.6)}
    assert others[:2] == [train, held_out]
    assert len({*train, *held_out, *others[2], *others[3]}) == 2200


def test_the_current_api_runs_the_taskset(verifiers, tmp_path):
    with ChatServer(lambda request: streamed(f"show {'ABCD'[request.turn]}")) as server:
        verifiers(
            *["0.4.0", "vf-eval", "multi-armed-bandit", "-m", "scripted", "-n", 1, "-r", 1],
            *["--client.base-url", server.url, "--client.api-key-var", "SCRIPTED_KEY"],
            *["--env.taskset.max-turns", 3, "--env.taskset.seed", 0, "--no-push", "--no-rich"],
            *["--env.taskset.preset", "adverts"],
            *["--env.agent.harness.id", "null", "--env.agent.runtime.type", "subprocess"],
        )
    bandit = TextBandit(preset="adverts", max_turns=3, seed=0)
    for advert in "BCD":
        bandit.step(f"show {advert}")
    (episode,) = saved(tmp_path, "traces.jsonl")
    (trace,) = episode["traces"]
    assert trace["rewards"]["total_reward"]["score"] == bandit.reward
    assert [trace["info"][name] for name in STATE] == [bandit.state[name] for name in STATE]
