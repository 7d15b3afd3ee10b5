"""The review rate beside other queues' no-op rate: python -m tests.bench.review"""

import argparse
import gc
import logging
import statistics
import time
from collections import Counter, defaultdict
from contextlib import closing

from repacket.connect import open_worker
from repacket.settings import Environment, Settings
from repacket.worker import Selection
from repacket_packets.issue import IssueRef
from tests.bench import peers, workload
from tests.support.cases import REPO
from tests.support.github import GitHubDouble
from tests.support.postgres import PostgresFleet, new_database


def review(url, github, issues, count):
    """Claim, checks and commit. GitHub is counted apart, so the issues are read beforehand."""
    settings = Settings(database_url=url, clone=False, max_repairs=count)
    environment = Environment(
        github_api_url=github.url, GITHUB_TOKEN=github.token, github_repository=REPO
    )
    with open_worker(settings, environment) as worker:
        if not issues:
            issues |= worker.tracker.fetch([IssueRef(REPO, n) for n in range(1, count + 1)])
        worker.tracker.fetch([IssueRef(REPO, 1)])  # brings the collaborators, as any read does
        gc.freeze()  # what the benchmark itself holds is not the contender's to collect
        started = time.perf_counter()
        actions = Counter(result.action for result in worker.review(Selection(), issues))
        return time.perf_counter() - started, actions


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", nargs="*", help="names of the contenders to run")
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    count = options.tasks
    plain = list(workload.tasks(count))
    packets = [packet for packet, _ in plain]
    issues = {}

    def filled(url, tasks):
        with closing(PostgresFleet(url)) as fleet:
            workload.fill_queue(fleet, tasks)
        return url

    def repacket(url):
        seconds, actions = review(filled(url, plain), github, issues, count)
        defective = count // workload.DEFECTIVE_ONE_IN
        assert actions == {"keep": count - defective, "requeue": defective}, actions
        return seconds

    contenders = {
        "repacket": repacket,
        "bare": lambda url: peers.bare_loop(filled(url, plain), count),
        "pgqueuer": lambda url: peers.with_pgqueuer(url, packets),
        "procrastinate": lambda url: peers.with_procrastinate(url, packets),
    }
    rates = defaultdict(list)
    with workload.postgres() as server, GitHubDouble() as github:
        workload.fill_github(github, count)
        for _ in range(options.rounds):
            for name in options.only or contenders:
                gc.freeze()
                rates[name].append(count / contenders[name](new_database(server)))

    print(f"{count} tasks, {options.rounds} alternating rounds; tasks a second")
    for name, rate in rates.items():
        print(f"{name:<14}{statistics.median(rate):>8.0f}  ({min(rate):.0f} to {max(rate):.0f})")


if __name__ == "__main__":
    main()
