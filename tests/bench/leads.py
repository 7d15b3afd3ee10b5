"""The time and memory of leads in a large repository, beside the first release and `git grep`.

    python -m tests.bench.leads [CLONE] [--generated FILES]

With no clone, the repository is 5,000 files of the Python standard library and the installed
packages. `--generated` makes files of 2 KB instead, in which no name repeats: the worst case for
memory. Each run is a new process, and its first issue includes the imports.
"""

import argparse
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

from repacket.coderead.git import Repository
from tests.support.git_repo import GitRepo
from tests.support.released import RELEASED, unpack_release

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


def generate_repository(path, count):
    chance = random.Random(0)

    def name():
        return "_".join("".join(chance.choices("abcdefghiklmnoprstuvw", k=6)) for _ in "ab")

    def function():
        body = "".join(f"    {name()} = {name()}(pool)\n" for _ in range(5))
        return f"def {name()}(pool):\n{body}    return pool.close(timeout)\n\n"

    stream = ["commit refs/heads/main\ncommitter t <t@example.com> 1700000000 +0000\ndata 0\n"]
    for number in range(count):
        text = "".join(function() for _ in range(8))
        stream.append(f"M 100644 inline p{number % 200}/{name()}.py\ndata {len(text)}\n{text}\n")
    GitRepo(path)
    command = ["git", "fast-import", "--quiet"]
    subprocess.run(command, cwd=path, input="".join(stream), text=True, check=True)
    return path


def timed(work, *arguments):
    """Wall seconds, and CPU seconds with git's."""
    wall, cpu = time.perf_counter(), sum(os.times()[:4])
    work(*arguments)
    return time.perf_counter() - wall, sum(os.times()[:4]) - cpu


def one_process(clone, cache_dir):
    repository, finders = Repository(Path(clone)), []

    def first_issue():
        from repacket.coderead.leads import LeadFinder

        finders.append(LeadFinder(repository, "HEAD", Path(cache_dir)))
        assert finders[0].find(ISSUES[0])

    times = {"first issue": timed(first_issue)}
    times["next issue (slowest)"] = max(timed(finders[0].find, issue) for issue in ISSUES[1:])
    long_body = f"{ISSUES[0]}\n{Path(subprocess.__file__).read_text('utf-8')}"[:65_536]
    times["65,536 characters"] = timed(finders[0].find, long_body)
    print(json.dumps([times, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024]))


def show(name, wall, cpu):
    print(f"  {name:28}{wall:7.2f} s wall {cpu:7.2f} s CPU")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("clone", nargs="?", type=Path)
    parser.add_argument("--generated", type=int, metavar="FILES")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        made = Path(scratch, "repo")
        if options.generated:
            generate_repository(made, options.generated)
        elif not options.clone:
            make_repository(made)
        repository = Repository(options.clone or made)
        files = repository.files(repository.resolve("HEAD"))
        print(f"{len(files)} files, {sum(blob.size for blob in files.values()) / 1e6:.0f} MB")
        show("git grep, three words", *timed(repository.grep, "HEAD", ["close", "pool", "timeout"]))
        for release, variables in {RELEASED: unpack_release(scratch), "today": {}}.items():
            for run in ("cold", "with the index on disk"):
                code = "import sys, tests.bench.leads as b; b.one_process(*sys.argv[1:])"
                command = [sys.executable, "-c", code, repository.path, Path(scratch, release)]
                output = subprocess.check_output(command, env=os.environ | variables)
                times, megabytes = json.loads(output)
                print(f"{release}, {run}: {megabytes} MB at the peak")
                for name, seconds in times.items():
                    show(name, *seconds)


if __name__ == "__main__":
    main()
