"""A few steps of examples/text_finetune.py, on the real pretrained model."""

import json
import runpy
import sys
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples" / "text_finetune.py"


def test_the_example_trains_and_is_scored_on_the_same_games(tmp_path, monkeypatch, capsys):
    sizes = ["--games=1", "--steps=1", "--examples=2"]
    monkeypatch.setattr(sys, "argv", ["text_finetune.py", *sizes, f"--out={tmp_path}"])
    runpy.run_path(str(EXAMPLE), run_name="__main__")
    assert "'train_loss'" in capsys.readouterr().out
    agents = json.loads((tmp_path / "results.json").read_text())["agents"]
    scored = {agent["name"]: agent["complete_count"] for agent in agents if agent["is_model"]}
    assert scored == {"pretrained": 2, "imitation": 2, "grpo": 2}
