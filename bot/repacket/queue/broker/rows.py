"""Reading the broker's rows. Its list leaves out `body`, `result` and `last_error`."""

import json
import time
from collections import defaultdict
from collections.abc import Collection, Iterator
from hashlib import blake2b
from typing import Any, NamedTuple

from repacket.errors import BadInput, Refused
from repacket.queue.base import Glance
from repacket.queue.broker.client import WORKER, BrokerClient, UnknownVerb
from repacket.queue.broker.queues import QueueList
from repacket.queue.rows import glance_of, parse
from repacket_packets.task import Task
from repacket_packets.task_ids import TaskId
from repacket_packets.values import at

ENDED = ("done", "failed", "cancelled")

# A list takes one status. In this order, a task that moves meanwhile is met on one side or the
# other: every way leads through `claimed` or ends in `queued`.
_LIVE = ("claimed", "blocked", "parked", "handed_off", "needs_review", "queued", "claimed")
_PAGE = 500
_OVERLAP = 25
_FEW = 5  # rows that are read one by one; more come from a listing
_LISTING_SECONDS = 60


class Listed(NamedTuple):
    glance: Glance
    text: str  # the row as JSON, which takes a fifth of the memory
    waits_on: Collection[TaskId]

    def task(self) -> Task:
        return parse(json.loads(self.text))


class Rows:
    def __init__(self, client: BrokerClient, queues: QueueList) -> None:
        self._client = client
        self._queues = queues
        self._listing: dict[TaskId, Listed] = {}
        self._listed_at = float("-inf")
        self._has_repair = True

    def live(self) -> dict[TaskId, Listed]:
        """Every live row, read now. The broker's indexes serve only a list that names a queue."""
        lists = ((queue, status) for queue in self._queues.names() for status in _LIVE)
        rows = (row for queue, status in lists for row in self._pages(queue=queue, status=status))
        self._listing = {row["id"]: _listed(row) for row in rows}
        self._listed_at = time.monotonic()
        return self._listing

    def waiting(self) -> dict[TaskId, list[TaskId]]:
        """For each task that others waited on at the last listing, those others."""
        waiters = defaultdict(list)
        for task_id, row in sorted(self._listing.items()):
            for awaited in row.waits_on:
                waiters[awaited].append(task_id)
        return waiters

    def live_among(self, ids: Collection[TaskId]) -> list[Listed]:
        """By id. A few are read now; more may be as old as the last listing."""
        if len(ids) <= _FEW:
            for task_id in ids:
                self.one(task_id)
        elif time.monotonic() - self._listed_at > _LISTING_SECONDS:
            self.live()
        return [self._listing[task_id] for task_id in sorted(self._listing.keys() & ids)]

    def one(self, task_id: TaskId) -> Task | None:
        row = next((row for row in self._pages(task=task_id) if row["id"] == task_id), None)
        if row and row["status"] not in ENDED:
            self._listing[task_id] = _listed(row)
            self._queues.add([row["queue"]])
        else:
            self._listing.pop(task_id, None)
        return parse(row) if row else None

    def claimed(self, queues: Collection[str | None]) -> list[Task]:
        rows = (row for queue in queues for row in self._pages(queue=queue, status="claimed"))
        return [parse(row) for _, row in sorted({row["id"]: row for row in rows}.items())]

    def with_key(self, key: str, queues: Collection[str | None]) -> list[Task]:
        """By id: in any status in these queues, and those that were last seen live in any other."""
        rows = {
            row["id"]: parse(row)
            for queue in queues
            for row in self._pages(queue=queue, dedupe_key=key)
            if row["dedupe_key"] == key
        }
        for task_id, listed in self._listing.items():
            if listed.glance.dedupe_key == key and not {listed.glance.queue, None} & {*queues}:
                rows[task_id] = listed.task()
        return [rows[task_id] for task_id in sorted(rows)]

    def everything(self) -> Iterator[Task]:
        rows = {row["id"]: json.dumps(row) for row in self._pages()}
        return (parse(json.loads(rows[task_id])) for task_id in sorted(rows))

    def whole(self, task: Task) -> Task:
        """The task with every column, if a rehearsal of /repair shows them. That writes nothing."""
        if not self._has_repair:
            return task
        try:
            reply = self._client.ask("repair", task_id=task.id, worker=WORKER, dry_run=True)
        except Refused as error:
            self._has_repair = not isinstance(error, UnknownVerb)
            return task
        row = at(reply, "row", "row")
        return parse(row) if row and fingerprint(parse(row)) == fingerprint(task) else task

    def _pages(self, **filters: Any) -> Iterator[dict[str, Any]]:
        """Pages overlap, since a row that leaves the list moves all behind it forward."""
        seen: set[int] = set()
        previous: list[int] = []
        offset = 0
        while True:
            reply = self._client.ask("list", rich=True, limit=_PAGE, offset=offset, **filters)
            ids = [row["id"] for row in reply["rows"]]
            if offset and not (ids and ids[0] in seen):
                offset, previous = offset - _PAGE + _OVERLAP, []
                continue
            if len(ids) == _PAGE and ids == previous:
                raise BadInput("The broker's build cannot page its list. Upgrade the broker.")
            yield from (_explained(row) for row in reply["rows"] if row["id"] not in seen)
            if len(ids) < _PAGE:
                return
            seen.update(ids)
            offset, previous = offset + _PAGE - _OVERLAP, ids


def _explained(row: dict[str, Any]) -> dict[str, Any]:
    """A worker's block always records a class, so one that has none is the validator's."""
    progress = row.get("progress")
    if row["status"] != "blocked" or (isinstance(progress, dict) and "reason_class" in progress):
        return row
    return {"last_error": "quarantined by claim path"} | row


def is_whole(task: Task) -> bool:
    return "body" in task.model_fields_set


def column(task: Task, name: str) -> Any:
    """One of the broker's own columns."""
    return at(task.model_extra, name)


def fingerprint(task: Task) -> str:
    """Of what the list shows. Nothing edits a body, so it need not be part of this."""
    packet = task.packet()
    packet.pop("body", None)
    block = at(task.progress, "reason_class"), column(task, "blocked_deps")
    text = json.dumps([task.status, task.attempts, packet, block], sort_keys=True)
    return blake2b(text.encode(), digest_size=8).hexdigest()


def _listed(row: dict[str, Any]) -> Listed:
    task = parse(row)
    return Listed(glance_of(task, fingerprint(task)), json.dumps(row), _awaited(row))


def _awaited(row: dict[str, Any]) -> set[int]:
    """The tasks that this one is blocked on or parked for, as far as the list shows."""
    deps = row.get("blocked_deps") if row["status"] == "blocked" else None
    conditions = [*(deps if isinstance(deps, list) else [deps]), row.get("ready_condition")]
    named = (at(one, "task_id") if isinstance(one, dict) else one for one in conditions)
    return {int(name) for name in map(str, named) if name.isdecimal()}
