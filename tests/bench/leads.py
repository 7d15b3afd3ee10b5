"""How fast leads are found in a repository of 5,000 files, beside `git grep`.

    python -m tests.bench.leads [CLONE]

With no clone, the repository is made of the Python standard library and the installed packages.
Each run is a new process, and its first issue includes the imports.
"""

import json
import os
import random
import resource
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

from repacket.evidence.code.git import Repository
from tests.support.git_repo import GitRepo

FILES = 5000
ISSUES = [
    "Connection is not closed after a timeout\n`close()` is never called when the read times out,"
    " so the pool runs dry and the next request fails with: connection pool is full",
    "Parser drops the last token of a nested block\n```\nTraceback (most recent call last):\n"
    '  File "/srv/app/parser.py", line 40, in parse\nIndexError: list index out of range\n```',
    "Option --max-line-length is ignored when the config file sets an encoding",
]


def make_repository(path):
    found = {
        f"{name}/{file.relative_to(root)}": file
        for name in ("stdlib", "purelib")
        for root in [Path(sysconfig.get_path(name))]
        for file in sorted(root.rglob("*.py"))
        # Thousands of small generated models would make the job too easy.
        if not {"site-packages", "githubkit_schemas"} & set(file.relative_to(root).parts)
    }
    chosen = random.Random(0).sample(list(found), min(FILES, len(found)))
    GitRepo(path).commit({name: found[name].read_bytes() for name in chosen})
    return path


def timed(work, *arguments):
    """Wall seconds, and CPU seconds with git's."""
    wall, cpu = time.perf_counter(), sum(os.times()[:4])
    work(*arguments)
    return time.perf_counter() - wall, sum(os.times()[:4]) - cpu


def one_process(clone, cache_dir):
    repository, finders = Repository(Path(clone)), []

    def first_issue():
        from repacket.evidence.code.leads import LeadFinder

        finders.append(LeadFinder(repository, "HEAD", Path(cache_dir)))
        assert finders[0].find(ISSUES[0])

    times = {"first issue": timed(first_issue)}
    times["next issue (slowest)"] = max(timed(finders[0].find, issue) for issue in ISSUES[1:])
    long_body = f"{ISSUES[0]}\n{Path(subprocess.__file__).read_text('utf-8')}"[:65_536]
    times["65,536 characters"] = timed(finders[0].find, long_body)
    print(json.dumps([times, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024]))


def show(name, wall, cpu):
    print(f"  {name:28}{wall:7.2f} s wall {cpu:7.2f} s CPU")


def main(clone=None):
    with tempfile.TemporaryDirectory() as scratch:
        clone = Path(clone) if clone else make_repository(Path(scratch, "repo"))
        repository = Repository(clone)
        files = repository.files(repository.resolve("HEAD"))
        print(f"{len(files)} files, {sum(blob.size for blob in files.values()) / 1e6:.0f} MB")
        show("git grep, three words", *timed(repository.grep, "HEAD", ["close", "pool", "timeout"]))
        for run in ("cold", "with the index on disk"):
            code = "import sys, tests.bench.leads as b; b.one_process(*sys.argv[1:])"
            command = [sys.executable, "-c", code, clone, Path(scratch, "cache")]
            times, megabytes = json.loads(subprocess.check_output(command))
            print(f"{run}: {megabytes} MB at the peak")
            for name, seconds in times.items():
                show(name, *seconds)


if __name__ == "__main__":
    main(*sys.argv[1:])
