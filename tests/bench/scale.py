"""Time, memory and GitHub requests of whole runs as the queue grows: python -m tests.bench.scale"""

import argparse
import os
import re
import statistics
import subprocess
import sys
import time
from contextlib import closing

from tests.bench import workload
from tests.support.cases import REPO
from tests.support.github import GitHubDouble
from tests.support.postgres import PostgresFleet, new_database

FINISHED = 1_000_000
IDLE_TASKS = 1000

# A child's peak in `getrusage` starts from its parent's size, so the bot reads its own (Linux).
_BOT = """
import atexit, time
from repacket.cli import main
atexit.register(lambda: print(open("/proc/self/status").read(), "CPU:", time.process_time()))
main()
"""


def run(url, github, **settings):
    """A real `repacket run`: its seconds, CPU seconds and peak MB."""
    github.log.clear()
    environment = {
        "REPACKET_DATABASE_URL": url,
        "GITHUB_API_URL": github.url,
        "GITHUB_TOKEN": github.token,
        "GITHUB_REPOSITORY": REPO,
        "REPACKET_CLONE": "0",
        "REPACKET_MAX_REPAIRS": "100000",
        **settings,
    }
    started = time.perf_counter()
    command = [sys.executable, "-c", _BOT, "run"]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    cpu, peak = (
        float(re.search(rf"{key}:\s*([\d.]+)", done.stdout)[1]) for key in ("CPU", "VmHWM")
    )
    return time.perf_counter() - started, cpu, peak / 1024


def growth(server, count):
    """With the hour's writes to GitHub used up, so the deliveries wait in the outbox."""
    url = new_database(server)
    with GitHubDouble() as github, closing(PostgresFleet(url)) as fleet:
        workload.fill_github(github, count)
        workload.fill_queue(fleet, workload.tasks(count))
        for name in ("first", "second"):
            seconds, cpu, peak = run(url, github, REPACKET_WRITE_LIMITS__PER_HOUR="1")
            print(f"{count:>7} tasks, {name} run: {seconds:.1f} s, bot {cpu:.1f} s, {peak:.0f} MB")
        [repaired] = fleet.sql("select count(*) from agent.tasks where status = 'cancelled'")
        assert repaired["count"] == count // workload.DEFECTIVE_ONE_IN


def requests(server, count):
    url, repairs = new_database(server), count // workload.DEFECTIVE_ONE_IN
    with GitHubDouble() as github, closing(PostgresFleet(url)) as fleet:
        workload.fill_github(github, count)
        workload.fill_queue(fleet, workload.tasks(count))
        run(url, github, REPACKET_WRITE_LIMITS='{"per_minute": 100000, "per_hour": 100000}')
        assert len(github.writes) == 2 * repairs
        in_all = len(github.log)
        run(url, github)
        after_repairs = len(github.log)
        github.age(REPO)
        run(url, github)
    print(
        f"GitHub requests at {count} tasks: {in_all} in a first run with {repairs} repairs, "
        f"{after_repairs} in the run after it, {len(github.log)} and {len(github.writes)} writes "
        "in a run with nothing new"
    )


def idle(server):
    urls = {finished: new_database(server) for finished in (0, FINISHED)}
    with GitHubDouble() as github:
        workload.fill_github(github, IDLE_TASKS)
        for finished, url in urls.items():
            with closing(PostgresFleet(url)) as fleet:
                workload.fill_queue(fleet, workload.tasks(IDLE_TASKS))
                fleet.sql(
                    """insert into agent.tasks (title, payload, dedupe_key, status)
                       select 'Old', (select payload from agent.tasks where id = 1), 'old:' || n,
                              (array['done', 'done', 'failed', 'cancelled'])[n %% 4 + 1]
                         from generate_series(1, %s) n""",
                    finished,
                )
                fleet.sql("vacuum analyze")
                fleet.sql("checkpoint")
            run(url, github, REPACKET_WRITE_LIMITS__PER_HOUR="1")
            with closing(PostgresFleet(url)) as fleet:
                fleet.sql("update repacket.outbox set not_before = now() + '1 day'")
        rounds = [[run(url, github)[0] for url in urls.values()] for _ in range(7)]
    for finished, seconds in zip(urls, zip(*rounds, strict=True), strict=True):
        print(
            f"idle, {IDLE_TASKS} live and {finished} finished: {statistics.median(seconds):.2f} s"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000])
    options = parser.parse_args()
    with workload.postgres() as server:
        requests(server, options.sizes[0])
        for count in options.sizes:
            growth(server, count)
        idle(server)


if __name__ == "__main__":
    main()
