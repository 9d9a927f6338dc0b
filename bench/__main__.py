"""Runs suites, each in a process of its own, and rewrites their sections of the docs."""

import argparse
import importlib
import multiprocessing
import os
import pkgutil
import re
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from bench import suites
from bench.harness import BUILD, COMMAND, RIVALS, ROOT, Ratio, on_cores, run

PAGE = ROOT / "docs" / "performance.md"
NOT_MET, LOST = "(not met)", "(the peer wins)"
# For the README, with the typical case before the best: a title, a suite, and a row's work there.
HEADLINES = [
    ("`auto`, 22 ordinary tables", "typical", "Speed"),
    ("`auto`, Statlog, its easiest", "auto", "Statlog"),
    ("`lin_ucb`, MNIST", "linear", "MNIST"),
    ("`lin_ucb`, Statlog", "linear", "Statlog"),
    ("`neural_ucb`, a torch CNN on MNIST", "cnn", "`neural_ucb`"),
    ("`neural_ucb`, dense layers on Statlog", "neural", "`neural_ucb`"),
    ("GFlowNet training, hypergrid 8⁴", "flow", "Hypergrid"),
]


def figure(number: float) -> str:
    rounded = float(f"{number:.3g}")
    return f"{rounded:,.0f}" if abs(rounded) >= 100 else f"{rounded:.3g}"


def table_row(row: Ratio) -> str:
    target = "" if row.target is None else f"{'≤' if row.lower_is_better else '≥'} {row.target:,g}"
    cells = [
        row.work,
        f"{figure(row.ours)} {row.unit}",
        row.peer,
        figure(row.theirs),
        f"**{figure(row.ratio)}**",
        f"{target} {NOT_MET if row.short else LOST if row.lost else ''}".strip(),
    ]
    return f"| {' | '.join(cells)} |"


def machine() -> str:
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    version = run(COMMAND, "--version").stdout.strip()
    return f"Measured with {version} on {processor[1] if processor else os.uname().machine}."


def section(name: str) -> tuple[Path, str]:
    suite = importlib.import_module(f"bench.suites.{name}")
    title, _, method = (suite.__doc__ or name).strip().partition("\n")
    lines = [
        "| Work | pullarm | Against | Its figure | Ratio | Target |",
        "|---|--:|---|--:|--:|---|",
    ]
    with on_cores(1):
        for row in suite.measure():
            lines.append(table_row(row))
            print(lines[-1], flush=True)
    parts = [f"## {title.rstrip('.')}", method.strip(), "\n".join(lines), machine()]
    return getattr(suite, "PAGE", PAGE), "\n\n".join(parts)


def store(page: Path, name: str, text: str) -> None:
    opening, closing = f"<!-- {name} -->", f"<!-- /{name} -->"
    before, _, rest = page.read_text().partition(opening)
    after = rest.partition(closing)[2] or "\n"
    page.write_text(f"{before.rstrip()}\n\n{opening}\n{text}\n{closing}{after}")


def behind() -> str:
    """Points to the page's rows that miss a target or lose to a peer."""
    lines = []
    for title, body in re.findall(r"^## (.+)\n((?:(?!## ).*\n)*)", PAGE.read_text(), re.MULTILINE):
        link = f"[{title}](#{re.sub('[^a-z -]', '', title.lower()).replace(' ', '-')})"
        for row in body.splitlines():
            if row.endswith((f"{NOT_MET} |", f"{LOST} |")):
                work, _, peer = row.strip("| ").split(" | ")[:3]
                lines.append(f"- {link}: {work}, against {peer}")
    return "\n".join(["## Where a peer wins, or a target is missed", "", *(lines or ["Nowhere."])])


def headlines() -> str:
    """The README's figures: some rows of the page, each with its ratios to other libraries."""
    lines = ["| Work | Speed | Against |", "|---|--:|---|"]
    for title, suite, work in HEADLINES:
        body = PAGE.read_text().partition(f"<!-- {suite} -->")[2].partition("<!--")[0]
        rows = [row.split(" | ") for row in body.splitlines() if row.startswith(f"| {work} | ")]
        rates = [row for row in rows if row[1].endswith("/s") and row[2] in RIVALS]
        ratios = ", ".join(f"{row[4].strip('*')} × {row[2]}" for row in rates)
        lines.append(f"| {title} | {rates[0][1]} | {ratios} |")
    return "\n".join(lines)


def main() -> None:
    known = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("suites", nargs="*", default=known, help=", ".join(known))
    parser.add_argument("--dry", action="store_true", help="leave the docs as they are")
    arguments = parser.parse_args()

    # Forcing OpenBLAS to a generic processor slows NumPy several times, which would flatter us.
    for variable in ["OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"]:
        os.environ.pop(variable, None)
    for library in ["OMP", "OPENBLAS", "MKL"]:
        os.environ[f"{library}_NUM_THREADS"] = "1"
    package = [str(ROOT / "python"), str(BUILD / "python")]
    sys.path[:0] = package
    os.environ["PYTHONPATH"] = os.pathsep.join(package)
    for name in arguments.suites:
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as fresh_process:
            page, text = fresh_process.submit(section, name).result()
        if not arguments.dry:
            store(page, name, text)
            store(PAGE, "behind", behind())
            store(ROOT / "README.md", "figures", headlines())


if __name__ == "__main__":
    main()
