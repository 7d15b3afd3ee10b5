"""New and unchanged tasks, beside the released commit and pgqueuer: python -m tests.bench.review"""

import argparse
import json
import logging
import os
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.bench import peers, workload
from tests.support.cases import REPO
from tests.support.github import GitHubDouble
from tests.support.postgres import PostgresFleet, new_database
from tests.support.released import RELEASED, unpack_release

PEERS = ("pgqueuer", "bare", "procrastinate")


class Version:
    def __init__(self, stack, github, path):
        self._github = github
        self._environment = os.environ | path
        self._environment |= {"GITHUB_API_URL": github.url, "GITHUB_TOKEN": github.token}
        self._environment |= {"GITHUB_REPOSITORY": REPO, "REPACKET_CLONE": "0"}
        command = [sys.executable, "-P", Path(__file__).with_name("contender.py")]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self._child = stack.enter_context(subprocess.Popen(command, env=self._environment, **pipes))

    def measure(self, url, tasks, *, start_up):
        """For each kind of work: seconds, the bot's CPU seconds, and requests to GitHub."""
        count, defective = len(tasks), sum(defective for _, defective in tasks)
        self._ask("install", url, count)
        with closing(PostgresFleet(url)) as fleet:
            workload.fill_queue(fleet, tasks)
            *new, actions = self._ask("new", url, count)
            assert actions == {"keep": count - defective, "requeue": defective}, actions
            fleet.sql("update repacket.outbox set not_before = now() + '1 day'")
        yield "new", (*new, None)

        self._github.log.clear()
        *unchanged, actions = self._ask("unchanged", url, count)
        assert not actions, actions
        yield "unchanged", (*unchanged, len(self._github.log))

        if not start_up:
            return
        self._github.log.clear()
        command = [sys.executable, "-m", "repacket", "run", "--database-url", url]
        started = time.perf_counter()
        subprocess.run(command, env=self._environment, capture_output=True, check=True)
        yield (
            "unchanged, with start-up",
            (time.perf_counter() - started, None, len(self._github.log)),
        )

    def _ask(self, *step):
        print(json.dumps(step), file=self._child.stdin, flush=True)
        return json.loads(self._child.stdout.readline())


def drain(peer, url, tasks):
    if peer == "bare":
        with closing(PostgresFleet(url)) as fleet:
            workload.fill_queue(fleet, tasks)
        return peers.bare_loop(url, len(tasks))
    return getattr(peers, f"with_{peer}")(url, [packet for packet, _ in tasks])


def show(figures, count):
    def median(runs, column, form):
        return (
            ""
            if runs[0][column] is None
            else format(statistics.median(r[column] for r in runs), form)
        )

    print(f"{'':<36}{'seconds':>8}{'range':>14}{'a second':>10}{'bot CPU':>9}{'requests':>10}")
    for name, runs in figures.items():
        seconds = [run[0] for run in runs]
        spread = f"{min(seconds):.2f}-{max(seconds):.2f}"
        rate = count / statistics.median(seconds)
        print(
            f"{name:<36}{median(runs, 0, '.2f'):>8}{spread:>14}{rate:>10.0f}"
            f"{median(runs, 1, '.2f'):>9}{median(runs, 2, '.0f'):>10}"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=["pgqueuer"])
    parser.add_argument("--no-release", action="store_true", help=f"leave out commit {RELEASED}")
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    tasks = list(workload.tasks(options.tasks))
    figures = defaultdict(list)
    with ExitStack() as stack:
        server, github = map(stack.enter_context, (workload.postgres(), GitHubDouble()))
        workload.fill_github(github, len(tasks))
        versions = {"today": Version(stack, github, {})}
        if not options.no_release:
            path = unpack_release(stack.enter_context(TemporaryDirectory()))
            assert path, f"git does not have commit {RELEASED}; give --no-release"
            versions[RELEASED] = Version(stack, github, path)
        for turn in range(options.rounds):
            for name, version in versions.items():
                url = new_database(server, installed=False)
                for work, run in version.measure(url, tasks, start_up=turn == 0):
                    figures[f"{name}: {work}"].append(run)
            for peer in options.peers:
                seconds = drain(peer, new_database(server), tasks)
                figures[f"{peer}: no-op jobs"].append((seconds, None, None))

    print(f"{len(tasks)} tasks; medians of {options.rounds} alternating rounds")
    show(figures, len(tasks))


if __name__ == "__main__":
    main()
