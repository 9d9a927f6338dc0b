"""Holds every #include to the layering that docs/architecture.md describes."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).parent.parent
CORE = ["base", "kernels", "models", "bandit", "flow"]
LAYERS = [*CORE, "io", "datasets", "offline", "text", "experiment", "report"]
OUTSIDE_LIBRARIES = re.compile(r"archive|curl/|yaml|jpeglib|jerror|zlib")


def allowed_folders(path: Path) -> set[str]:
    if path.parts[0] != "src":
        return {"pullarm"}
    layer = path.parts[1]
    below = {"pullarm", *LAYERS[: LAYERS.index(layer) + 1]}
    return below - {"bandit"} if layer == "flow" else below


def violations(path: Path) -> Iterator[str]:
    in_core = path.parts[0] == "src" and path.parts[1] in CORE
    for quote, header in re.findall(r'#include (["<])(.+?)[">]', (ROOT / path).read_text()):
        folder, slash, _ = header.partition("/")
        too_high = quote == '"' and slash and folder not in allowed_folders(path)
        if too_high or (in_core and quote == "<" and OUTSIDE_LIBRARIES.match(header)):
            yield f"{path} may not include {header}"


def main() -> int:
    folders = ["include", "src", "cli", "examples"]
    paths = [path.relative_to(ROOT) for f in folders for path in (ROOT / f).rglob("*.[ch]")]
    problems = [problem for path in sorted(paths) for problem in violations(path)]
    print("\n".join(problems) or f"{len(paths)} files keep to the layers")
    return bool(problems)


if __name__ == "__main__":
    sys.exit(main())
