"""Writes the C source of the `_pullarm` extension from the public headers.

Usage: generate_binding.py INCLUDE_FOLDER OUTPUT.c

The C compiler then checks each declaration against the header that it came from.
"""

import contextlib
import io
import re
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import cffi

COMMAND = "int cli_main(int count, char **arguments);"


def declarations(header: str) -> str:
    """What cffi can parse: no comments, and of the directives only whole-number constants."""
    header = re.sub(r"/\*.*?\*/|//[^\n]*|\\\n", " ", header, flags=re.DOTALL)
    header = re.sub(r"(?m)^\s*#(?!define \w+ +\d+ *$).*$", "", header)
    return header.replace("PULLARM_API", "")


def main(include: Path, output: Path) -> None:
    headers = {
        f"pullarm/{path.name}": path.read_text(encoding="utf-8")
        for path in sorted(include.glob("pullarm/*.h"))
    }
    needs = {name: re.findall(r'#include "(.+)"', text) for name, text in headers.items()}
    builder = cffi.FFI()
    for name in TopologicalSorter(needs).static_order():
        builder.cdef(declarations(headers[name]))
    builder.cdef(COMMAND)
    builder.set_source("_pullarm", "".join(f'#include "{name}"\n' for name in headers) + COMMAND)
    with contextlib.redirect_stdout(io.StringIO()):
        builder.emit_c_code(str(output))
    output.touch()  # cffi leaves an unchanged file alone, which the build would take for stale


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
