"""A queue for the benchmarks: its texts come from a few templates, so that it needs no model."""

import json
import random
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from repacket.queue.local_server import LocalServer
from tests.support.cases import BLOCKED, QUEUED, REPO
from tests.support.packets import mistyped, packet

DEFECTIVE_ONE_IN = 20

_PARTS = ("importer", "scheduler", "mailer", "search index", "billing job", "uploader", "exporter")
_FAULTS = ("an empty file", "a null title", "a slow disk", "a closed socket", "a leap day")


def tasks(count):
    """(packet, is defective) for each task."""
    chance = random.Random(1)
    for number in range(1, count + 1):
        part, fault = chance.choice(_PARTS), chance.choice(_FAULTS)
        fix = [f"Add a guard so that {part} rejects {fault}", f"Add a regression test for {part}"]
        look = [f"Determine whether {fault} still stops {part}", "Record the verdict on the issue"]
        problem = f"Given {fault}, {part} crashes."
        if number % DEFECTIVE_ONE_IN == 0:
            read = [f"Confirmed by reading {part}: it takes the first row without a check"]
            yield mistyped(number, acceptance=fix, evidence=read, problem=problem), True
            continue
        kind = chance.choice(("small_fix", "triage"))
        plain = fix if kind == "small_fix" else look
        yield packet(kind, number, acceptance=plain), False


def fill_queue(fleet, workload):
    fleet.reset()
    columns = "queue, title, body, priority, dedupe_key, payload, status, attempts, result"
    blocked = ("blocked", 1, json.dumps({"reason_class": "packet_defect", "blocker": "Mis-typed."}))
    with fleet.cursor() as cursor, cursor.copy(f"copy agent.tasks ({columns}) from stdin") as copy:
        for one, defective in workload:
            envelope = [one[name] for name in ("queue", "title", "body", "priority", "dedupe_key")]
            state = blocked if defective else ("queued", 0, None)
            copy.write_row((*envelope, json.dumps(one["payload"]), *state))
    fleet.sql("vacuum analyze")


def fill_github(github, count):
    for number in range(1, count + 1):
        github.add_issue(
            *(REPO, number),
            title=f"An upload crashes the {_PARTS[number % len(_PARTS)]}",
            body="The upload has no rows, and the importer exits with an error. " * 8,
            labels=QUEUED if number % DEFECTIVE_ONE_IN else BLOCKED,
        )
    github.age(REPO)


@contextmanager
def postgres():
    """A server with its default settings: commits are flushed to disk."""
    with TemporaryDirectory() as folder:
        server = LocalServer(Path(folder, "postgres"))
        server.start()
        try:
            yield server
        finally:
            server.stop("immediate")
