"""The examples in the manual run as they stand. README.md in this folder has the rules."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from chat_server import ChatServer

ROOT = Path(__file__).parent.parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^(<!-- not run: [^\n]+ -->\n+)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"(?:#|/\*) (\S+\.\w+)(?: \*/)?\n")
REAL_TABLES = re.compile(r"adult\.csv|agaricus-lepiota|penguins_raw|dna\.scale")
RUNNABLE = {"sh", "console", "python", "c"}


def examples_in(page):
    blocks = BLOCK.findall(page.read_text("utf-8"))
    return [
        (language, text)
        for left_out, language, text in blocks
        if not left_out and (language in RUNNABLE or FILE_NAME.match(text))
    ]


def shell(script):
    done = subprocess.run(["sh", "-ec", script], capture_output=True, text=True, timeout=300)
    if done.returncode:
        raise RuntimeError(f"{script}\n{done.stderr}")


def run(language, text, names):
    named = FILE_NAME.match(text)
    if named and named[1].startswith("src/"):
        Path("part.c").write_text(text, "utf-8")
        shell(f"cc -c -Wall -Wextra -Werror -I '{ROOT}/include' -I '{ROOT}/src' part.c")
    elif named:
        Path(named[1]).write_text(text, "utf-8")
    elif language == "python":
        exec(text, names)
    elif language == "c":
        Path("block.c").write_text(text, "utf-8")
        shell("cc -Wall -Werror block.c $(pkg-config --cflags --libs pullarm) -o block && ./block")
    elif language == "console":
        shell("\n".join(re.findall(r"^\$ ((?:.*\\\n)*.*)", text, re.MULTILINE)))
    else:
        shell(text)


@pytest.fixture
def endpoint(prefix, data_if_any, tmp_path, monkeypatch):
    """Sets up a reader's folder and shell, and gives the address of the scripted model."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    if data_if_any:
        monkeypatch.setenv("PULLARM_DATA", str(data_if_any))
        for table in data_if_any.glob("tables/*"):
            Path(table.name).symlink_to(table)
    (packages,) = prefix.glob("lib*/pkgconfig")
    monkeypatch.setenv("PATH", str(prefix / "bin"), prepend=os.pathsep)
    monkeypatch.setenv("PKG_CONFIG_PATH", str(packages), prepend=os.pathsep)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(packages.parent), prepend=os.pathsep)
    with ChatServer() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", "scripted")
        yield server.url


@pytest.mark.parametrize("page", list(filter(examples_in, PAGES)), ids=lambda page: page.name)
def test_a_pages_examples_run(page, endpoint, request):
    names = {"__name__": "manual"}
    for language, text in examples_in(page):
        try:
            run(language, text.replace("http://localhost:8000/v1", endpoint), names)
        except Exception as error:
            if "PULLARM_OFFLINE" in str(error) or REAL_TABLES.search(text):
                request.getfixturevalue("data")  # skips, if that is what was missing
            raise


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_somewhere(page):
    for target, anchor in re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
    ):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]


def test_each_commands_help_has_an_example(cli):
    commands = re.findall(r"^  pullarm (\w+) ", cli("--help").stdout, re.MULTILINE)
    assert len(commands) >= 7
    for command in commands:
        assert f"example:\n  pullarm {command} " in cli(command, "--help").stdout


def test_a_c_policy_of_ones_own_joins_the_table(cli):
    table = subprocess.check_output([cli.path.parent / "examples-own_policy"], text=True)
    assert re.search(r"1 +lin_ucb.*\n2 +optimist", table)
