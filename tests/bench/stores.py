"""Time and memory of `repacket stall` beside a bare read, and the delay and cost of `--watch`.

    python -m tests.bench.stores [read] [watch] [--megabytes 100] [--keep FOLDER]

A read is the best of five fresh processes, taken in turns, in CPU seconds, less imports.
`read` needs the `bench` extra, and `watch` needs Linux.
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.evidence.sessions.opencode_store import WORK, Store
from tests.evidence.sessions.script import ABORT, ANSWER, PROMPT, START, STEP, Step, fail, run
from tests.evidence.sessions.transcripts import claude_lines, write_lines

BARE = """
import pathlib, sqlite3, orjson
def job(path, session):
    if not path.endswith(".db"):
        for file in pathlib.Path(path).rglob("*.jsonl"):
            with file.open("rb") as lines:
                for line in lines:
                    orjson.loads(line)
        return
    db = sqlite3.connect(path)
    for table in ("message", "part"):
        for (data,) in db.execute(f"SELECT data FROM {table}"):
            orjson.loads(data)
    for row in db.execute("SELECT * FROM route_attempt"):
        pass
"""
STALL = """
import contextlib, os, repacket.report.stall_terminal, repacket.settings
import repacket.evidence.sessions.examine
from repacket.cli.stall import command
from repacket_packets.text.redact import redact
redact("ARunThatMightBeAKey")  # its rules are imported on first use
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
    "bare read, orjson": BARE,
    "whole store": STALL.format(only="[]"),
    "one session": STALL.format(only='["--session", session]'),
}
NAMED = "ses_0000000"
WATCHED, IDLE_SECONDS, LOOPS = 5000, 60, 10


def sessions():
    """Sessions of 10 to 300 steps, with outputs of median 1 kB; every twentieth ends in a loop."""
    chance = random.Random(1)
    lines = [f'{n}: def add_{n}(a, b):\n\treturn "{chance.random()}"\n' for n in range(2000)]
    source = "".join(lines)
    for number in range(10**7):
        steps = [PROMPT]
        for step in range(chance.randint(10, 300)):
            size, at = min(int(chance.lognormvariate(6.9, 1.4)), 50_000), chance.randrange(40_000)
            call = run(f"cat src/{step}.py", source[at : at + size])
            said = Step("reply", source[:200], step % 2 == 0, call.runs, "continues")
            steps += chance.choices(
                [[call], [said], [fail("make")], [ANSWER, PROMPT]], [9, 8, 1, 2]
            )[0]
        steps += [*[run("make")] * 9, ABORT] if number % 20 == 0 else [ANSWER]
        yield f"ses_{number:07}", START - 10**10 + number * 400 * STEP, steps


def generate_database(path, megabytes):
    store = Store(path, routes=True)
    for session, start, steps in sessions():
        store.db.execute("BEGIN")
        store.add(steps, session, start=start)
        store.add_attempts([WORK for s in steps if s.kind == "reply"], session, start, STEP)
        store.db.execute("COMMIT")
        if path.stat().st_size >= megabytes * 10**6:
            return


def generate_transcripts(folder, megabytes):
    """Each line has Claude Code's usual fields, and a result stands twice, as it does there."""
    usual = {"isSidechain": False, "userType": "external", "entrypoint": "cli", "cwd": "/src/app"}
    usual |= {"version": "2.1.358", "gitBranch": "main"}
    size = 0
    for session, start, steps in sessions():
        lines = claude_lines(steps, session, "5f5e226f-e38a-4b21-80e1-7c4955a7", start, **usual)
        for line in lines:
            if line["type"] == "user" and isinstance(blocks := line["message"]["content"], list):
                line["toolUseResult"] = {"stdout": blocks[0]["content"], "stderr": ""}
        size += write_lines(folder / f"{session}.jsonl", lines).stat().st_size
        if size >= megabytes * 10**6:
            return


def read(folder, megabytes):
    stores = {
        "opencode database": (folder / f"{megabytes}.db", generate_database),
        "Claude Code transcripts": (folder / f"claude-{megabytes}", generate_transcripts),
    }
    for title, (path, generate) in stores.items():
        if not path.exists():
            generate(path, megabytes)
        results = {name: [] for name in JOBS}
        for name in [*JOBS] * 5:
            command = [sys.executable, "-c", JOBS[name] + TIMER, str(path), NAMED]
            results[name].append(tuple(map(float, subprocess.check_output(command).split())))
        print(f"{title}, {megabytes} MB")
        bare, _ = min(results["bare read, orjson"])
        for name, runs in results.items():
            seconds, memory = min(runs)
            print(f"  {name:18} {seconds:7.3f} s {memory:5.0f} MB {seconds / bare:6.2f}x")


def cpu_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def watch(home):
    def transcript(number, steps):
        path = home / ".claude" / "projects" / f"app{number % 100}" / f"s{number}.jsonl"
        start = round(time.time() * 1000) - len(steps) * STEP
        return write_lines(path, claude_lines(steps, f"s{number}", start=start))

    done, loop = [PROMPT, *(run(f"cat {n}") for n in range(10)), ANSWER], [run("make")] * 4
    # One in a hundred is at work, and the first is stalled, so that we see the watch begin.
    ends = [[PROMPT, *loop], *([PROMPT] * (n % 100 == 0) for n in range(1, WATCHED))]
    paths = [transcript(number, done + end) for number, end in enumerate(ends)]
    command = [sys.executable, "-m", "repacket", "stall", "--watch", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env={"HOME": str(home)}) as process:
        try:
            process.stdout.readline()
            began = cpu_seconds(process)
            time.sleep(IDLE_SECONDS)
            idle = (cpu_seconds(process) - began) / IDLE_SECONDS
            delays = []
            for number in range(1, LOOPS + 1):
                transcript(number, [*done, PROMPT, *loop])
                written = time.monotonic()
                assert json.loads(process.stdout.readline())["session"] == f"s{number}"
                delays.append(time.monotonic() - written)
        finally:
            process.terminate()
    polling = time.process_time()
    for path in paths:
        path.stat()
    polling = time.process_time() - polling
    print(f"--watch over {WATCHED:,} transcripts")
    print(f"  start {began:.1f} s of CPU; idle {idle:.2%} of a core for {IDLE_SECONDS} s")
    print(f"  a bare stat of each file once a second would take {polling:.2%}")
    print(f"  a loop is told in {statistics.median(delays):.2f} s, at worst {max(delays):.2f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=["read", "watch"])
    parser.add_argument("--megabytes", type=int, default=100)
    parser.add_argument("--keep", type=Path, help="keep the stores here, and use them again")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if "read" in options.jobs:
            read(options.keep or Path(scratch), options.megabytes)
        if "watch" in options.jobs:
            watch(Path(scratch))


if __name__ == "__main__":
    main()
