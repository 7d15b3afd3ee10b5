"""The action's own steps on an idle queue: cold, with an empty cache, and then warm.

    python -m tests.bench.action

The cold run installs from a package index. Tar files on this disk stand in for GitHub's cache, so
the time to download and decompress one is not counted; its size is shown.
"""

import os
import resource
import tempfile
from contextlib import chdir, closing
from pathlib import Path

from repacket.queue.local_server import LocalServer
from tests.support.cases import healthy
from tests.support.github import GitHubDouble
from tests.support.postgres import PostgresFleet, new_database
from tests.workflows.runner import Runner


def cpu_seconds():
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def measure(folder, url, github):
    runner = Runner(folder, really_install=True)
    for name in ("cold", "warm"):
        before = cpu_seconds()
        job = runner.action(github, {"database-url": url})
        assert job.code == 0, job.log
        steps = ", ".join(f"{step} {seconds:.1f}" for step, seconds in job.seconds.items())
        total, cpu = sum(job.seconds.values()), cpu_seconds() - before
        print(f"{name}: {total:.1f} s, of which {cpu:.1f} s of CPU ({steps})")
    print(f"cached: {sum(file.stat().st_size for file in runner.cache.iterdir()) / 1e6:.0f} MB")


def main():
    with tempfile.TemporaryDirectory() as folder, chdir(folder), GitHubDouble() as github:
        os.environ["GITHUB_SERVER_URL"] = Path(folder, "server").as_uri()
        server = LocalServer(Path(folder, "postgres"))
        server.start(durable=False)
        try:
            with closing(PostgresFleet(url := new_database(server))) as fleet:
                for number in range(1, 21):
                    healthy(fleet, github, number)
            measure(Path(folder), url, github)
        finally:
            server.stop()


if __name__ == "__main__":
    main()
