"""Holds the C code to the layout that docs/architecture.md describes."""

import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).parent.parent
CORE = ["base", "kernels", "table", "models", "bandit", "flow"]
OUTER = ["io", "formats", "datasets", "offline", "llm", "experiment", "calvera", "report", "jobs"]
LAYERS = [*CORE, *OUTER]
# Earlier layers that one has no business with.
APART = {
    "models": {"table"},
    "flow": {"bandit"},
    "io": {"models", "bandit", "flow"},
    "formats": {"models", "bandit", "flow"},
}
OUTSIDE_LIBRARIES = re.compile(r"archive|curl/|yaml|jpeglib|jerror|zlib|nettle/|iconv")
MOST_FILES = 39


def allowed_folders(path: Path) -> set[str]:
    if path.parts[0] != "src":
        return {"pullarm"}
    layer = path.parts[1]
    return {"pullarm", *LAYERS[: LAYERS.index(layer) + 1]} - APART.get(layer, set())


def stray_includes(path: Path, code: str) -> Iterator[str]:
    in_core = path.parts[0] == "src" and path.parts[1] in CORE
    for quote, header in re.findall(r'#include (["<])(.+?)[">]', code):
        folder, slash, _ = header.partition("/")
        too_high = quote == '"' and slash and folder not in allowed_folders(path)
        if too_high or (in_core and quote == "<" and OUTSIDE_LIBRARIES.match(header)):
            yield f"{path} may not include {header}"


def crowded_folders(sources: dict[Path, str]) -> Iterator[str]:
    for folder, count in Counter(path.parent for path in sources).items():
        if count > MOST_FILES:
            yield f"{folder} has {count} files; group some in a folder of their own"


def namesakes(sources: dict[Path, str]) -> Iterator[str]:
    homes = defaultdict(list)
    for path, code in sources.items():
        if path.parts[0] != "examples":  # each is a program of its own
            for name in re.findall(r"\b(?:struct|enum|union) (\w+) \{", code):
                homes[name].append(str(path))
    for name, paths in homes.items():
        if len(paths) > 1:
            yield f"the type {name} is defined in {' and '.join(paths)}"


def main() -> int:
    folders = ["include", "src", "cli", "examples"]
    paths = sorted(path for folder in folders for path in (ROOT / folder).rglob("*.[ch]"))
    sources = {path.relative_to(ROOT): path.read_text(encoding="utf-8") for path in paths}
    problems = [problem for item in sources.items() for problem in stray_includes(*item)]
    problems += [*crowded_folders(sources), *namesakes(sources)]
    print("\n".join(problems) or f"{len(paths)} files keep to the layout")
    return bool(problems)


if __name__ == "__main__":
    sys.exit(main())
