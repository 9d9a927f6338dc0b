import re
import subprocess
import sys


def test_the_reference_is_what_the_tables_make(cli, request):
    root = request.config.rootpath
    made = subprocess.check_output([sys.executable, root / "scripts" / "reference.py", cli.path])
    assert (root / "docs" / "reference.md").read_bytes() == made, "run `make docs`"


def test_the_reference_names_every_variable_that_the_engine_reads(request):
    root = request.config.rootpath
    sources = "".join(path.read_text("utf-8") for path in root.glob("src/**/*.c"))
    variables = set(re.findall(r'"(PULLARM_[A-Z]+)"', sources))
    assert len(variables) >= 5
    assert variables <= set(re.findall(r"`(\w+)`", (root / "docs/reference.md").read_text("utf-8")))
