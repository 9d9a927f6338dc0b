"""The examples in the manual run as they stand."""

import re
import subprocess

import pytest


@pytest.mark.parametrize("page", ["python.md", "deploying.md", "text-bandit.md"])
def test_a_pages_examples_run(page, request, tmp_path, monkeypatch):
    text = (request.config.rootpath / "docs" / page).read_text()
    blocks = re.findall(r"```python\n(.*?)```", text, flags=re.DOTALL)
    assert len(blocks) >= 3
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks), {"__name__": "manual"})


def test_a_c_policy_of_ones_own_joins_the_table(cli):
    table = subprocess.check_output([cli.path.parent / "examples-own_policy"], text=True)
    assert re.search(r"1 +lin_ucb.*\n2 +optimist", table)
