"""The examples in the pages on GFlowNets run."""

import re
from pathlib import Path

import pytest

from pullarm import flow

DOCS = Path(__file__).parent.parent.parent / "docs"


@pytest.mark.parametrize("page", ["flow.md", "flow-training.md"])
def test_the_examples_run(page, tmp_path):
    pytest.importorskip("torch")
    blocks = re.findall(r"```(python|yaml)\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)
    assert {language for language, _ in blocks} == {"python", "yaml"}
    names = {}
    for language, text in blocks:
        if language == "python":
            exec(text, names)
            continue
        spec = tmp_path / "spec.yaml"
        spec.write_text(text)
        assert flow.check(spec)
        if "reward:" in text:
            assert flow.train(spec, trajectories=160, hidden=8).iterations == 10
