"""The first release's source, for benchmarks that run it beside today's."""

import os
import subprocess
from pathlib import Path

RELEASED = "6b7e727"
ROOT = Path(__file__).parents[2]


def python_paths(scratch):
    """The PYTHONPATH that runs each, by its name."""
    archive = subprocess.check_output(["git", "archive", RELEASED, "bot", "packets"], cwd=ROOT)
    subprocess.run(["tar", "-x", "-C", scratch], input=archive, check=True)
    return {
        name: os.pathsep.join(map(str, (root / "bot", root / "packets", ROOT)))
        for name, root in {RELEASED: scratch, "today": ROOT}.items()
    }
