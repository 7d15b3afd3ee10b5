"""One version of repacket, in a process of its own, which times a review for each line it reads.

It runs under the released code too, so it imports nothing from `tests`.
"""

import gc
import json
import sys
import time
from collections import Counter
from contextlib import closing

from repacket.connect import open_queue, open_worker
from repacket.results import Result
from repacket.settings import load_environment, load_settings
from repacket.worker import Selection
from repacket_packets.issue import IssueRef

issues = {}


def install(settings, count):
    with closing(open_queue(settings, load_environment())) as queue:
        queue.install()


def new(settings, count):
    """Claim, checks and commit. GitHub is counted apart, so the issues are read beforehand."""
    with open_worker(settings, load_environment()) as worker:
        [repo] = worker.settings.policy.allowed_repos
        if not issues:
            issues.update(worker.tracker.fetch([IssueRef(repo, n + 1) for n in range(count)]))
        worker.tracker.fetch([IssueRef(repo, 1)])  # brings the collaborators, as any read does
        return timed(lambda: list(worker.review(Selection(), issues)))


def unchanged(settings, count):
    """A whole run, from opening the queue to closing it."""

    def run():
        with open_worker(settings, load_environment()) as worker:
            return list(worker.run(Selection()))

    return timed(run)


def timed(work):
    gc.freeze()  # what the benchmark itself holds is not the contender's to collect
    wall, cpu = time.perf_counter(), time.process_time()
    actions = Counter(event.action for event in work() if isinstance(event, Result))
    return time.perf_counter() - wall, time.process_time() - cpu, actions


if __name__ == "__main__":
    steps = {step.__name__: step for step in (install, new, unchanged)}
    for line in sys.stdin:
        step, url, count = json.loads(line)
        settings = load_settings(database_url=url, max_repairs=count)
        print(json.dumps(steps[step](settings, count)), flush=True)
