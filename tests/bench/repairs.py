"""The CPU time of repairs with code evidence, beside the first release.

    python -m tests.bench.repairs CLONE [--issues ISSUES.jsonl] [--tasks 100]

Each release runs `repacket run --checkout CLONE` once, with no cache, on blocked tasks whose
issues all differ. An issue has the words of a commit, or the `text` of a line of ISSUES. A comment
on it, up to 300 commits old, cites two files and makes two claims. The time includes start-up and
git, and not Postgres.
"""

import argparse
import json
import os
import random
import re
import subprocess
import sys
import tempfile
from itertools import chain
from pathlib import Path

from repacket.evidence.code.git import Repository, decode
from tests.support.packets import packet
from tests.support.released import RELEASED, unpack_release

SOURCE = re.compile(r"[\w/.-]+\.(?:py|tsx?|js|go|rs|rb|java|php|c|cc|h)")


def issues(repository, given, count):
    chance = random.Random(0)
    log = decode(repository.run("log", "--no-merges", f"-{count}", "--format=%B%x00"))
    stamps = decode(repository.run("log", "--first-parent", "-300", "--format=%cI")).split()
    blobs = repository.files(repository.resolve("HEAD"))
    paths = [path for path, blob in blobs.items() if SOURCE.fullmatch(path) and blob.size > 2000]
    for number, text in enumerate(list(chain(given, log.split("\0")))[:count]):
        title, _, body = text.strip().partition("\n")
        first, second = chance.sample(paths, 2)
        [content] = repository.blobs([blobs[first].id])
        name = chance.choice(re.findall(r"\b[A-Za-z_]{6,}\b", decode(content)))
        line = chance.randrange(1, 40)
        comment = (
            f"Confirmed by reading {first}:{line}-{line + 8} and {second}:{line}. "
            f"`{name}` is in {first}. There is no `deadline_{number}` in the repository."
        )
        post = {"authorAssociation": "OWNER", "createdAt": chance.choice(stamps)}
        yield post | {"title": title, "body": body, "comments": [post | {"body": comment}]}


def repair(folder, variables, clone, repo, threads):
    """CPU seconds of the run, and its lines of output."""
    (folder / "issues").mkdir(parents=True)
    for number, thread in enumerate(threads, 1):
        (folder / "issues" / f"{number}.json").write_text(json.dumps(thread))
    # Each lacks only its timebox, so that no issue's words stop its repair.
    packets = [packet(number=number, repo=repo) for number in range(1, len(threads) + 1)]
    for one in packets:
        del one["payload"]["timebox_minutes"]
    environment = os.environ | variables | {"REPACKET_HOME": str(folder / "home")}

    def repacket(*arguments, stdin=""):
        command = [sys.executable, "-m", "repacket", *arguments, "--embedded"]
        options = {"cwd": folder, "env": environment, "text": True}
        return subprocess.check_output(command, input=stdin, **options)

    repacket("enqueue", "--blocked", "-", stdin="\n".join(map(json.dumps, packets)))
    before = sum(os.times()[2:4])
    options = ("--json", "--no-brake", "--lease", "86400")  # a busy machine must not end it early
    output = repacket("run", *options, "--issues", "issues", "--checkout", clone)
    return sum(os.times()[2:4]) - before, [json.loads(line) for line in output.splitlines()]


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("clone", type=Path)
    parser.add_argument("--issues", type=Path)
    parser.add_argument("--tasks", type=int, default=100)
    options = parser.parse_args()
    repository = Repository(options.clone.absolute())
    lines = options.issues.read_bytes().splitlines() if options.issues else []
    given = [json.loads(line)["text"] for line in lines if line]
    threads = list(issues(repository, given, options.tasks))
    repo = next(iter(repository.remotes()), "acme/app")
    seconds, summaries = {}, {}
    with tempfile.TemporaryDirectory() as scratch:
        for name, variables in {RELEASED: unpack_release(scratch), "today": {}}.items():
            folder = Path(scratch, f"run-{name}")
            seconds[name], results = repair(folder, variables, repository.path, repo, threads)
            summaries[name] = {
                (result["issue"], item["summary"])
                for result in results
                for item in result["evidence"]
                if item["source"] == "code" and result["action"] == "requeue"
            }
            print(f"{name}: {len(summaries[name])} repairs with code evidence", end=", ")
            print(f"{seconds[name]:.1f} s of CPU")
    same = len(summaries[RELEASED] & summaries["today"])
    print(f"{seconds[RELEASED] / seconds['today']:.1f} times as fast; {same} with the same tallies")


if __name__ == "__main__":
    main()
