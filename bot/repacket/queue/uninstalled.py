"""A Postgres queue that has no schema of ours, read from the fleet's table for a dry run."""

import json
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import Any, cast

from repacket.queue.base import Background, Backlog, Glance, Survey, TaskQueue, WorkerClaim
from repacket.queue.rows import for_review, glance_of, parse, survey_of
from repacket.queue.sql_errors import NoSchema
from repacket.queue.sql_queue import SqlQueue
from repacket.retry import RetryPolicy
from repacket_packets.issue import IssueRef
from repacket_packets.task import Task
from repacket_packets.task_ids import TaskId

_KEYS_PER_REQUEST = 40  # Supabase takes them in the URL


def readable(queue: TaskQueue, retry: RetryPolicy) -> TaskQueue:
    """The queue, or where our schema is missing, as much of one as a dry run needs."""
    if isinstance(queue, SqlQueue):
        try:
            queue.require_schema()
        except NoSchema:
            return cast(TaskQueue, UninstalledQueue(queue, retry))
    return queue


class UninstalledQueue:
    """The reads of a `TaskQueue` that remembers nothing. It has no method that writes."""

    def __init__(self, source: SqlQueue, retry: RetryPolicy) -> None:
        self._source = source
        self._retry = retry

    @cached_property
    def _live(self) -> dict[TaskId, tuple[Glance, str]]:
        rows = self._rows(None)
        return {row["id"]: (glance_of(parse(row), "unreviewed"), json.dumps(row)) for row in rows}

    def survey(
        self,
        queues: Collection[str] = (),
        *,
        ids: Collection[TaskId] | None = None,
        numbers: Collection[int] | None = None,
    ) -> Survey:
        return survey_of([task for task, _ in self._live.values()], queues, ids, numbers)

    def glance(self, ids: Sequence[TaskId]) -> list[Glance]:
        return [self._live[task][0] for task in sorted(self._live.keys() & ids)]

    def read(self, ids: Sequence[TaskId]) -> list[Task]:
        return [for_review(*self._live[task]) for task in sorted(self._live.keys() & ids)]

    def whole(self, task: Task) -> Task:
        return task

    def background(
        self,
        ids: Collection[TaskId],
        issues: Collection[IssueRef],
        keys: Collection[str],
        repos: Collection[str] = (),
    ) -> Background:
        wanted = sorted(key for key in keys if '"' not in key and "\\" not in key)
        holders = (
            parse(row).peer()
            for start in range(0, len(wanted), _KEYS_PER_REQUEST)
            for row in self._rows(wanted[start : start + _KEYS_PER_REQUEST])
        )
        return Background(holders=[h for h in holders if h.status not in ("failed", "cancelled")])

    def worker_claims(
        self, queues: Collection[str], session_path: Sequence[str]
    ) -> list[WorkerClaim]:
        return [
            WorkerClaim.of(for_review(task, row), session_path)
            for task, row in self._live.values()
            if task.status == "claimed" and (not queues or task.queue in queues)
        ]

    def release(self, *_: object) -> None:
        """A dry run holds nothing."""

    def bookmark(self, reader: str) -> None:
        return None

    def changed_issues(self, days: int) -> list[IssueRef]:
        return []

    def backlog(self) -> Backlog:
        return Backlog()

    def _rows(self, keys: Sequence[str] | None) -> Iterator[dict[str, Any]]:
        after = 0
        while page := self._retry.retrying()(self._source.fleet_rows, after, keys):
            yield from page
            after = page[-1]["id"]
