"""What the tests of `pullarm llm` share."""

import json

ONE = ["-n", 1, "-r", 1]


def arguments(server, *more, turns=5):
    quick = ["--set", f"max_turns={turns}", "--set", "retry_delay=0.001"]
    return ["llm", "-m", "model", "-b", server.url, "--seed", 3, "-n", 2, "-r", 2, *quick, *more]


def interval_of(agent, name):
    return [agent[f"{name}_{end}"] for end in ["mean", "low", "high"]]


def lines_in(folder):
    return [json.loads(line) for line in (folder / "transcripts.jsonl").read_text().splitlines()]
