"""What a release promised still holds. README.md in this folder has the rules."""

import importlib
import inspect
import re
import subprocess
from pathlib import Path

import pytest
from chat_server import ChatServer

from pullarm._native import ffi, lib
from pullarm._overrides import Absent

HERE = Path(__file__).parent
EXAMPLES = HERE.parent.parent / "examples"
MODULES = ["bandits", "benchmark", "datasets", "flow", "live", "text", "torch"]
SPECIAL_METHODS = {"__call__", "__getitem__", "__init__", "__iter__", "__len__", "__next__"}
STACK_HOOKS = {
    "_apply_constraints_backward",
    "_apply_constraints_forward",
    "_check_has_constraints",
    "_do_constraints_for_subenv",
    "_get_substate",
    "_set_substate",
}
ENVIRONMENT_HOOKS = {"_get_done", "_get_max_trajectory_length", "_get_state", "_pre_step"}


@pytest.fixture
def compare(request):
    def check(name, facts, implied=()):
        """What is `implied` keeps a promise, but needs no line of its own."""
        path, facts = HERE / name, set(facts)
        promised = set(path.read_text("utf-8").splitlines()) if path.exists() else set()
        assert sorted(promised - facts - set(implied)) == [], "these promises are broken"
        if request.config.getoption("--record"):
            path.write_text("".join(f"{fact}\n" for fact in sorted(facts | promised)), "utf-8")
        else:
            assert sorted(facts - promised) == [], "these are new; `make surface` records them"

    return check


def type_facts(name, declarations):
    kind = ffi.typeof(name)
    if kind.kind == "enum":
        yield from (f"{constant} = {value}" for constant, value in kind.relements.items())
    elif kind.kind == "struct":
        yield f"{name} is a struct"
        for field, place in kind.fields if f"struct {name} {{" in declarations else []:
            yield f"{name}.{field}: {place.type.cname} at {place.offset}"
    else:
        yield f"{name}: {kind.cname}"


def c_facts(prefix):
    headers = {path.name: path.read_text("utf-8") for path in prefix.glob("include/pullarm/*.h")}
    yield from (f"#include <pullarm/{name}>" for name in headers)
    declarations = "".join(headers.values())
    words = set(re.findall(r"\w+", declarations))
    for name in words.intersection(ffi.list_types()[0]):
        yield from type_facts(name, declarations)
    for library in prefix.glob("lib*/libpullarm*.so"):
        for name in re.findall(r" T (\w+)", subprocess.getoutput(f"nm -D '{library}'")):
            assert name in words, f"{name} is exported, but is in no installed header"
            yield f"{name}: {ffi.typeof(getattr(lib, name)).cname} in {library.stem}"


def test_the_c_api(compare, prefix):
    compare("c.txt", c_facts(prefix))


def flag_facts(cli):
    for command in re.findall(r"^  pullarm (\w+) ", cli("--help").stdout, re.MULTILINE):
        rows = re.findall(r"^  (?:(-\w), )?(--[\w-]+)( \S)?", cli(command, "-h").stdout, re.M)
        for letter, flag, value in rows:
            yield f"pullarm {command} {flag}{' VALUE' if value else ''}"
            if letter:
                yield f"pullarm {command} {letter} is {flag}"


def test_the_flags(compare, cli):
    compare("flags.txt", flag_facts(cli))


def option_facts(components):
    for component in components:
        owner = f"{component['kind']} {component['name']}"
        required = [option["name"] for option in component["options"] if "default" not in option]
        yield f"{owner} requires {required}"
        for option in component["options"]:
            if "default" in option:
                yield f"{owner}: {option['name']} = {option['default']!r}"
            words = re.search(r"one of ((?:(?!, or ).)*)", option["accepts"])
            for word in words[1].split(", ") if words else []:
                yield f"{owner}: {option['name']} takes {word}"


def test_the_options(compare, cli):
    compare("options.txt", option_facts(cli.json("list")["components"]))


def key_facts(path, value):
    if isinstance(value, dict):
        for key, member in value.items():
            yield f"{path}.{key}"
            if not key.endswith(("options", "spec")):  # options.txt has those
                yield from key_facts(f"{path}.{key}", member)
    elif isinstance(value, list):
        for item in value:
            yield from key_facts(f"{path}[]", item)
    elif value is not None:
        yield f"{path}: {({bool: 'bool', str: 'string'}).get(type(value), 'number')}"


def folder_facts(command, folder):
    for path in folder.iterdir():
        yield f"{command} --out: {path.name}"
        if path.suffix == ".csv":
            for place, column in enumerate(path.read_text("utf-8").splitlines()[0].split(",")):
                yield f"{command} --out: {path.name} column {place} is {column}"


def json_facts(cli, folder, url):
    stored = {
        "run": "--policy lin_ucb,random --rounds 300 --seeds 3 --sweep lambda_=1,2 --label plan",
        "evaluate": "--action item --reward click --propensity p --policy lin_ucb",
        "llm": f"-m one -m two -b {url} -n 2 -r 2 --seed 0 --set max_turns=5",
        "flow train": "hypergrid --trajectories 64 --set hidden=8",
        "flow sample": "--trajectories 2",
    }
    inputs = {
        "run": [EXAMPLES / "customers.csv"],
        "evaluate": [EXAMPLES / "clicks.csv"],
        "flow sample": [folder / "flow train"],
    }
    for command, flags in stored.items():
        out = folder / command
        printed = cli.json(*command.split(), *inputs.get(command, []), *flags.split(), "--out", out)
        assert list(printed)[:3] == ["format", "kind", "version"]
        assert printed["kind"] == command
        yield from key_facts(command, printed)
        yield from folder_facts(command, out)
    yield from key_facts("run", cli.json("run", "wheel", "synthetic_sin", "--rounds", 50))
    yield from key_facts(
        "llm", cli.json("llm", "-m", "one", "--price", "1,2", "-t", 9, "--dry-run")
    )
    yield from key_facts("flow train", cli.json("flow", "train", "mixed", "--trajectories", 16))
    yield from key_facts("flow check", cli.json("flow", "check", "mixed", "--trajectories", 5))
    yield from key_facts("data info", cli.json("data", "info", "statlog"))
    yield from key_facts("list", cli.json("list", "random"))
    yield from key_facts("list", cli.json("list", HERE.parent / "fixtures" / "table-policy-1.bin"))


def test_the_json_and_the_folders(compare, cli, tmp_path):
    with ChatServer() as server:
        compare("json.txt", json_facts(cli, tmp_path, server.url))


def signature_facts(name, function):
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    yield f"{name}({', '.join(p.name for p in named if p.default is p.empty)})"
    for place, parameter in enumerate(parameters):
        if parameter not in named:
            yield f"{name} takes {'*' if parameter.kind is parameter.VAR_POSITIONAL else '**'}"
        elif parameter.default is not parameter.empty:
            position = "" if parameter.kind is parameter.KEYWORD_ONLY else f" at {place}"
            yield f"{name} takes {parameter.name}={parameter.default!r}{position}"


def members(kind, inherited):
    """A class's methods and attributes: always with its private bases', and its public if asked."""
    for base in kind.__mro__:
        counts = inherited or base is kind or not is_exported(base)
        if counts and base.__module__.startswith("pullarm"):
            yield from (name for name, each in vars(base).items() if not isinstance(each, Absent))
            yield from vars(base).get("__annotations__", {})
            yield from re.findall(r"\bself\.(\w+)(?:: [^=\n]+)? = ", inspect.getsource(base))


def exported():
    for name in ["pullarm", *(f"pullarm.{each}" for each in MODULES)]:
        module = importlib.import_module(name)
        yield from ((f"{name}.{each}", getattr(module, each)) for each in module.__all__)


def is_exported(thing):
    return any(thing is each for _, each in exported())


def class_facts(name, kind, inherited):
    for other_name, other in exported():
        if other is not kind and other in kind.__mro__:
            yield f"{name} is a {other_name}"
    hooks = STACK_HOOKS | ENVIRONMENT_HOOKS if name.startswith("pullarm.flow.") else set()
    promised = SPECIAL_METHODS | hooks
    for member in set(members(kind, inherited)):
        if not member.startswith("_") or member in promised:
            value = getattr(kind, member, None)
            if inspect.isfunction(value) or inspect.ismethod(value):
                yield from signature_facts(f"{name}.{member}", value)
            else:
                yield f"{name}.{member}"


def python_facts(inherited):
    for name, thing in exported():
        yield name
        if inspect.isclass(thing):
            yield from class_facts(name, thing, inherited)
        elif inspect.isfunction(thing):
            yield from signature_facts(name, thing)


def test_the_python_package(compare):
    compare("python.txt", python_facts(inherited=False), python_facts(inherited=True))
