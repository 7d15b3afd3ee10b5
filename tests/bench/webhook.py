"""From webhook to committed repair, and a burst, against a real `repacket serve` on loopback.

    python -m tests.bench.webhook [--repairs 100] [--burst 1000]

The queue is a real Postgres with fsync on, and GitHub is the double. The baseline is a new
`repacket run` process for each repair, which is the least that a scheduled job costs.
"""

import argparse
import os
import random
import statistics
import sys
import tempfile
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count, product
from pathlib import Path

from repacket.queue.local_server import LocalServer
from repacket.setup.database import setup_script
from repacket_packets.policy import Policy
from tests.serve.harness import Served, delivery, eventually
from tests.support.bot import Bot
from tests.support.cases import QUEUED, REPO, blocked_mistyped
from tests.support.github import GitHubDouble
from tests.support.packets import packet
from tests.support.postgres import PostgresFleet, new_database

TARGET_SECONDS = 1
SENDERS = 20
BASELINE_RUNS = 5


def seconds_to_commit(fleet, task, set_off):
    """Until another connection sees the repair."""
    start = time.perf_counter()
    set_off()
    while fleet.row(task)["status"] != "cancelled":
        assert time.perf_counter() - start < 120, f"task {task} was never repaired"
        time.sleep(0.002)
    return time.perf_counter() - start


def baseline(bot, fleet, github, numbers):
    times, processes = [], []
    for _ in range(BASELINE_RUNS):
        task = blocked_mistyped(fleet, github, next(numbers))
        times.append(seconds_to_commit(fleet, task, lambda: processes.append(bot.start("run"))))
        processes.pop().communicate()
    print(f"a new `run` process: median {statistics.median(times) * 1000:.0f} ms")


def one_at_a_time(served, fleet, github, numbers, repairs):
    times = []
    for _ in range(repairs):
        task = blocked_mistyped(fleet, github, number := next(numbers))
        times.append(seconds_to_commit(fleet, task, lambda t=task: served.post(delivery(t))))
        eventually(lambda n=number: github.labels(REPO, n) == QUEUED)
    median, p95 = statistics.median(times), statistics.quantiles(times, n=20)[-1]
    print(
        f"webhook to commit, {repairs} times: median {median * 1000:.0f} ms, "
        f"95th percentile {p95 * 1000:.0f} ms, slowest {max(times) * 1000:.0f} ms"
    )
    return p95 < TARGET_SECONDS


def burst(served, fleet, github, numbers, size):
    """Each delivery names a task of its own, so each one lost would leave a task blocked."""
    tasks = {n: blocked_mistyped(fleet, github, n) for n in (next(numbers) for _ in range(size))}
    bodies = [delivery(task, payload=fleet.row(task)["payload"]) for task in tasks.values()]
    random.Random(0).shuffle(bodies)
    github.log.clear()

    def blocked():
        return fleet.sql("select count(*) from agent.tasks where status = 'blocked'")[0]["count"]

    start = time.perf_counter()
    with ThreadPoolExecutor(SENDERS) as senders:
        answers = Counter(reply.status_code for reply in senders.map(served.post, bodies))
    answered = time.perf_counter() - start
    while blocked() and time.perf_counter() - start < 600:
        time.sleep(0.05)
    committed, lost = time.perf_counter() - start, blocked()
    print(
        f"a burst of {size}: {answers[202]} accepted in {answered:.1f} s, "
        f"{size - lost} repaired in {committed:.1f} s, {lost} lost"
    )
    if lost:
        return False
    for number in tasks:
        eventually(lambda n=number: github.labels(REPO, n) == QUEUED, 600)
    once = all(len(github.comments(REPO, number)) == 1 for number in tasks)
    print(
        f"  delivered in {time.perf_counter() - start:.1f} s, with {len(github.reads)} reads and "
        f"{len(github.writes)} writes of GitHub; one comment each: {once}"
    )

    github.log.clear()
    echoes = [delivery(row["id"]) for row in fleet.rows()[-size:]]
    with ThreadPoolExecutor(SENDERS) as senders:
        list(senders.map(served.post, [*echoes, *bodies]))
    eventually(lambda: not served.metric("hints"))
    served.process.terminate()
    served.wait()
    print(f"  then {2 * size} echoes and duplicates: {len(github.log)} requests to GitHub")
    return once and len(served.logged("sweep")) == 1  # no later sweep covered for a hint


def trigger_cost(server):
    """One fleet write with and without the NOTIFY trigger, turn about on two databases."""
    plain, triggered = (PostgresFleet(new_database(server)) for _ in range(2))
    with closing(plain), closing(triggered):
        triggered.sql(setup_script(Policy(), with_queue=False, notify=True, dispatch={}))
        times = defaultdict(list)
        for number, fleet in product(range(1, 501), (plain, triggered)):
            start = time.perf_counter()
            task = fleet.add(packet(number=number))
            times["an enqueue", fleet].append(time.perf_counter() - start)
            fleet.claim(task)
            start = time.perf_counter()
            fleet.sql("select agent.heartbeat_task(%s, 'worker')", task)
            times["a heartbeat", fleet].append(time.perf_counter() - start)
    for write in ("an enqueue", "a heartbeat"):
        without, with_it = (statistics.median(times[write, f]) * 1000 for f in (plain, triggered))
        print(f"{write}: median {without:.2f} ms, and {with_it:.2f} ms with the NOTIFY trigger")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--repairs", type=int, default=100)
    parser.add_argument("--burst", type=int, default=1000)
    options = parser.parse_args()
    for name in list(os.environ):
        if name.startswith(("REPACKET_", "SUPABASE_", "GITHUB_", "GH_")):
            del os.environ[name]

    with tempfile.TemporaryDirectory() as folder, GitHubDouble() as github:
        # The baseline is not to pay for compiling, as an installed copy would not.
        os.environ |= {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": f"{folder}/bytecode"}
        server = LocalServer(Path(folder, "postgres"))
        server.start(durable=True)
        try:
            url, numbers = new_database(server), count(1)
            bot = Bot(
                {
                    "REPACKET_DATABASE_URL": url,
                    "REPACKET_HOME": folder,
                    "REPACKET_CLONE": "0",
                    "REPACKET_WRITE_LIMITS": '{"per_minute": 1000000, "per_hour": 1000000}',
                    "GITHUB_API_URL": github.url,
                    "GITHUB_TOKEN": github.token,
                    "GITHUB_REPOSITORY": REPO,
                }
            )
            with closing(PostgresFleet(url)) as fleet:
                baseline(bot, fleet, github, numbers)
                unbounded = ("--sweep", 86_400, "--no-brake", "--max-repairs", 10**6)
                with Served(bot, *unbounded) as served:
                    quick = one_at_a_time(served, fleet, github, numbers, options.repairs)
                    whole = burst(served, fleet, github, numbers, options.burst)
            trigger_cost(server)
        finally:
            server.stop()
    return 0 if quick and whole else 1


if __name__ == "__main__":
    sys.exit(main())
