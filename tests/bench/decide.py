"""What one healthy task costs the rules, beside parsing its row and judging its scope."""

import json
import time

from repacket_packets.context import Context
from repacket_packets.decide import decide
from repacket_packets.scope import judge_scope
from repacket_packets.task import Task
from tests.packets.situations import NOW, POLICY, issue, queued
from tests.support.packets import mistyped, packet

COUNT = 300


def microseconds(work, items):
    """The best of many short rounds, by CPU time."""
    rounds = []
    for _ in range(25):
        start = time.process_time()
        for item in items:
            work(item)
        rounds.append(time.process_time() - start)
    return min(rounds) / len(items) * 1e6


def scope_of(task):
    payload = task.payload
    judge_scope(payload["acceptance"], tests=payload["tests"], include=payload["scope"]["include"])


def main():
    def cases(build):
        tasks = [queued(build(number=n), id=n) for n in range(1, COUNT + 1)]
        labels = ("queue/queued", "kind/bug", "priority/high", "effort/m")
        return [(t, Context(issue(*labels, ref=t.issue_ref), peers=(), now=NOW)) for t in tasks]

    healthy, wrong = cases(packet), cases(mistyped)
    assert decide(*healthy[0], POLICY).action == "keep"
    assert decide(*wrong[0], POLICY).action == "requeue"
    rows = [task.model_dump_json() for task, _ in healthy]
    scope = microseconds(scope_of, [task for task, _ in healthy])
    whole = microseconds(lambda case: decide(*case, POLICY), healthy)
    figures = {
        "baseline: parse a row": microseconds(lambda row: Task(**json.loads(row)), rows),
        "scope alone": scope,
        "healthy task, scope apart": whole - scope,
        "a repair": microseconds(lambda case: decide(*case, POLICY), wrong[:50]),
    }
    for name, figure in figures.items():
        print(f"{name:28}{figure:8.1f} µs")


if __name__ == "__main__":
    main()
