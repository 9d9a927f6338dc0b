"""Fixtures for the tests of the command and of the package.

`make develop` builds what they need into build/release; PULLARM_BUILD names another folder.

The package needs no install: its source is in python/, and the extension under it is the CMake
target `pullarm-python`, which exists when the build's `Python_EXECUTABLE` has cffi. Outside
pytest, use `PYTHONPATH=python:build/release/python`.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
BUILD = Path(os.environ.get("PULLARM_BUILD", ROOT / "build" / "release")).resolve()
DATA = Path(os.environ.get("PULLARM_TEST_DATA", ROOT.parent / "shared" / "data")).resolve()

sys.path.insert(0, str(BUILD / "python"))


def pytest_addoption(parser):
    parser.addoption("--record", action="store_true", help="add what is new to tests/surface")


class Command:
    """Runs `pullarm`, and checks its exit status."""

    path = BUILD / "pullarm"

    def __call__(self, *arguments, status=0, env=None, **keywords):
        done = subprocess.run(
            [self.path, *map(str, arguments)],
            capture_output=True,
            text=True,
            env=os.environ | (env or {}),
            timeout=300,
            check=False,
            **keywords,
        )
        assert done.returncode == status, done.stderr
        return done

    def json(self, *arguments, **keywords):
        return json.loads(self(*arguments, "--json", **keywords).stdout)

    def refusal(self, *arguments, **keywords):
        """The message with which bad usage or input is refused."""
        done = self(*arguments, status=2, **keywords)
        assert done.stdout == ""
        return done.stderr


@pytest.fixture(scope="session")
def cli():
    return Command()


@pytest.fixture(scope="session")
def python():
    """Runs code in another Python process that finds the package, and returns what it prints."""

    def run(code, *arguments, interpreter=sys.executable):
        paths = os.pathsep.join([str(ROOT / "python"), str(BUILD / "python")])
        done = subprocess.run(
            [interpreter, "-c", code, *map(str, arguments)],
            capture_output=True,
            text=True,
            env=os.environ | {"PYTHONPATH": paths},
            timeout=300,
            check=False,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """Where the build is installed."""
    folder = tmp_path_factory.mktemp("prefix")
    subprocess.check_output(["cmake", "--install", BUILD, "--prefix", folder])
    return folder


@pytest.fixture(scope="session")
def data_if_any():
    return DATA if DATA.is_dir() else None


@pytest.fixture(scope="session")
def data(data_if_any):
    """The folder of real datasets."""
    if not data_if_any:
        give_up = pytest.fail if os.environ.get("PULLARM_TEST_STRICT") else pytest.skip
        give_up(f"no real data in {DATA}; set PULLARM_TEST_DATA")
    return DATA


@pytest.fixture(scope="session", autouse=True)
def _isolated(tmp_path_factory):
    """No test downloads a dataset, or meets the user's data or cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PULLARM_OFFLINE", "1")
        patch.setenv("PULLARM_CACHE", str(tmp_path_factory.mktemp("cache")))
        for name in ["PULLARM_DATA", "PULLARM_MIRROR", "OPENAI_BASE_URL", "OPENAI_API_KEY"]:
            patch.delenv(name, raising=False)
        yield
