"""Prints docs/reference.md, from the command's own help and tables of options.

Usage: reference.py PATH_OF_THE_COMMAND
"""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from itertools import groupby
from typing import Any

Row = dict[str, Any]

INTRODUCTION = """\
# Reference

Every flag and option, as `--help` and `pullarm list` show them; `make docs` writes this page from
those. An option has the same name after `--set`, in a YAML file, as a Python keyword and in the map
that a C function takes. The settings are what `pullarm.run`, `pullarm_run` and their like take."""

VARIABLES = """\
## Environment variables

| Variable | Meaning |
|---|---|
| `PULLARM_DATA` | a folder with the datasets' files, as `--data` |
| `PULLARM_CACHE` | where downloads and computed features are kept, in place of the user's cache |
| `PULLARM_OFFLINE` | `1` forbids downloads |
| `PULLARM_MIRROR` | a URL that replaces the download sites |
| `PULLARM_KERNELS` | forces `scalar`, `avx2`, `avx512` or `neon` |
| `OPENAI_BASE_URL`, `OPENAI_API_KEY` | the default endpoint and key of `pullarm llm` |"""


def output(*command: str) -> str:
    return subprocess.check_output(command, encoding="utf-8")


def cell(text: str) -> str:
    """Keeps a table's bars, and outside code what Markdown would take for a tag or emphasis."""
    parts = text.replace("|", r"\|").split("`")
    parts[::2] = [re.sub(r"[<*]", r"\\\g<0>", part) for part in parts[::2]]
    return "`".join(parts)


def default_of(option: Row) -> str:
    if "default" not in option:
        return "required"
    value = option["default"]
    return f"`{value if isinstance(value, str) and value else json.dumps(value)}`"


def table(options: list[Row]) -> str:
    rows = [
        " | ".join(
            map(cell, [f"`{each['name']}`", default_of(each), each["accepts"], each["help"]])
        )
        for each in options
    ]
    return "\n".join(
        ["| Option | Default | Takes | Meaning |", "|---|---|---|---|", *(f"| {r} |" for r in rows)]
    )


def describe_kind(kind: str, components: list[Row]) -> Iterator[str]:
    """An option that several components share is described once."""
    plural = kind if kind.endswith("ings") else re.sub("y$", "ie", re.sub("s$", "se", kind)) + "s"
    yield f"## {plural.capitalize()}"
    first, *others = (component["options"] for component in components)
    shared = [option for option in first if others and all(option in each for each in others)]
    if shared:
        yield from ["All have these options:", table(shared)]
    described: dict[str, str] = {}
    for component in components:
        name, summary = component["name"], cell(component["summary"])
        yield from [f"### `{name}`", f"{summary[0].upper()}{summary[1:].removesuffix('.')}."]
        by_owner: dict[str, list[Row]] = {}
        for option in component["options"]:
            owner = name if kind == "settings" else described.setdefault(json.dumps(option), name)
            if option not in shared:
                by_owner.setdefault(owner, []).append(option)
        if name in by_owner:
            yield table(by_owner.pop(name))
        for owner, options in by_owner.items():
            yield f"As for `{owner}`: " + ", ".join(f"`{each['name']}`" for each in options) + "."


def page(command: str) -> Iterator[str]:
    yield from [INTRODUCTION, "## Commands"]
    for name in re.findall(r"^  pullarm (\w+) ", output(command, "--help"), re.MULTILINE):
        yield f"### `pullarm {name}`\n\n```text\n{output(command, name, '--help')}```"
    yield VARIABLES
    components = json.loads(output(command, "list", "--json"))["components"]
    for kind, members in groupby(components, lambda component: component["kind"]):
        yield from describe_kind(kind, list(members))


if __name__ == "__main__":
    sys.stdout.buffer.write(("\n\n".join(page(sys.argv[1])) + "\n").encode())
