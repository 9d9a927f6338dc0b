"""The reference vectors that Calvera produced."""

import json
from pathlib import Path


def load(name):
    return json.loads((Path(__file__).parent.parent / "vectors" / "bandits" / name).read_text())
