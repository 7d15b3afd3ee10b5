"""`repacket check` on real criteria, beside the released commit.

FILE has one JSON object with `acceptance` a line. The released commit needs its own dependencies,
and downloads its encoder once; `--python` names an interpreter that has them.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.released import RELEASED, unpack_release


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--python", default=sys.executable)
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        released = {"PYTHONPATH": unpack_release(scratch)["PYTHONPATH"]}
        for name, python, variables in (
            ("today", sys.executable, {}),
            (RELEASED, options.python, released),
        ):
            start = time.monotonic()
            done = subprocess.run(
                [python, "-m", "repacket", "check", "--json", options.file],
                env=os.environ | variables,
                stdout=subprocess.PIPE,
                check=False,
            )
            seconds, count = time.monotonic() - start, len(done.stdout.splitlines())
            print(
                f"{name}: {count} lists in {seconds:.1f} s, {count / seconds:.1f} a second",
                flush=True,
            )


if __name__ == "__main__":
    main()
