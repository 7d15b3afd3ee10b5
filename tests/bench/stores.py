"""Time and memory of `repacket stall` on a generated opencode store, beside a bare read of it.

    python -m tests.bench.stores [--megabytes 1000] [--keep FOLDER]

Each figure is the best of three fresh processes, in CPU seconds, less start-up.
"""

import argparse
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.evidence.sessions.opencode_store import WORK, Store
from tests.evidence.sessions.script import ABORT, ANSWER, PROMPT, START, STEP, Step, fail, run

BARE = """
import sqlite3, {parser}
def job(path, session):
    db = sqlite3.connect(path)
    for table in ("message", "part"):
        for (data,) in db.execute(f"SELECT data FROM {{table}}"):
            {parser}.loads(data)
    for row in db.execute("SELECT * FROM route_attempt"):
        pass
"""
STALL = """
import contextlib, os, repacket.report.stall_terminal, repacket.settings
import repacket.evidence.sessions.examine
from repacket.cli.stall import command
def job(path, session):
    with open(os.devnull, "w") as sink, contextlib.redirect_stdout(sink):
        code = command([path, "--json", *{only}], standalone_mode=False)
    assert code == 1, code
"""
TIMER = """
import resource, sys, time
began = time.process_time()
job(*sys.argv[1:])
print(time.process_time() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
"""
JOBS = {
    "bare read, json": BARE.format(parser="json"),
    "bare read, orjson": BARE.format(parser="orjson"),
    "whole store": STALL.format(only="[]"),
    "one session": STALL.format(only='["--session", session]'),
}
NAMED = "ses_0000000"


def generate(path, megabytes):
    """Sessions of 10 to 300 steps, with outputs of median 1 kB; every twentieth ends in a loop."""
    chance = random.Random(1)
    lines = [f'{n}: def add_{n}(a, b):\n\treturn "{chance.random()}"\n' for n in range(2000)]
    source = "".join(lines)
    store = Store(path, routes=True)
    number = 0
    while path.stat().st_size < megabytes * 10**6:
        steps = [PROMPT]
        for step in range(chance.randint(10, 300)):
            size, at = min(int(chance.lognormvariate(6.9, 1.4)), 50_000), chance.randrange(40_000)
            call = run(f"cat src/{step}.py", source[at : at + size])
            said = Step("reply", source[:200], step % 2 == 0, call.runs, "continues")
            steps += chance.choices(
                [[call], [said], [fail("make")], [ANSWER, PROMPT]], [9, 8, 1, 2]
            )[0]
        steps += [*[run("make")] * 9, ABORT] if number % 20 == 0 else [ANSWER]
        session, start = f"ses_{number:07}", START - 10**10 + number * 400 * STEP
        store.db.execute("BEGIN")
        store.add(steps, session, start=start)
        store.add_attempts([WORK for s in steps if s.kind == "reply"], session, start, STEP)
        store.db.execute("COMMIT")
        number += 1


def measure(job, path):
    command = [sys.executable, "-c", job + TIMER, str(path), NAMED]
    runs = [subprocess.check_output(command, text=True).split() for _ in range(3)]
    return min(float(seconds) for seconds, _ in runs), max(float(memory) for _, memory in runs)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--keep", type=Path, help="keep the stores here, and use them again")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for megabytes in (options.megabytes // 10, options.megabytes):
            path = (options.keep or Path(scratch)) / f"{megabytes}.db"
            if not path.exists():
                generate(path, megabytes)
            results = {name: measure(job, path) for name, job in JOBS.items()}
            print(f"{megabytes} MB")
            for name, (seconds, memory) in results.items():
                ratios = (seconds / results[bare][0] for bare in list(JOBS)[:2])
                against = "{:.2f}x json, {:.2f}x orjson".format(*ratios)
                print(f"  {name:18} {seconds:7.3f} s {memory:5.0f} MB   {against}")


if __name__ == "__main__":
    main()
