"""A Postgres queue that has no schema of ours, read from its table for a dry run."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import Any, cast

from repacket.queue.base import Background, Backlog, Glance, Survey, TaskQueue, WorkerClaim
from repacket.queue.rows import glance_of, parse, survey_of, within_limit
from repacket.queue.sql_errors import NoSchema
from repacket.queue.sql_queue import RowQuery, SqlQueue
from repacket.retry import RetryPolicy
from repacket_packets.context import Peer
from repacket_packets.issue import IssueRef
from repacket_packets.labels import ENDED
from repacket_packets.own_task import own_task
from repacket_packets.task import Task
from repacket_packets.task_ids import TaskId
from repacket_packets.values import stored_size

_KEYS_PER_REQUEST = 40  # Supabase takes them in the URL
_MOST_ENDED = 5_000  # rows of a team's own table, which has no index to find an issue's by
_FLEET = RowQuery(("agent", "tasks"), "id", ["status"], sorted(ENDED), negated=True)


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
    def _live(self) -> dict[TaskId, tuple[Glance, Task]]:
        tasks = self.own_tasks(live=True) if self._source.table else map(parse, self._rows(_FLEET))
        return {task.id: (glance_of(task, "unreviewed"), task) for task in tasks}

    @cached_property
    def _ended(self) -> list[Task]:
        return list(islice(self.own_tasks(live=False), _MOST_ENDED))

    def own_tasks(self, *, live: bool) -> Iterator[Task]:
        """The tasks of a team's own table that are live, or else the others."""
        table = self._source.table
        assert table
        [id_column], status = table.paths["id"], table.paths["status"]
        query = RowQuery(table.relation, id_column, status, table.live_words, negated=not live)
        return (own_task(table.fields_of(row), table) for row in self._rows(query))

    def kinds(self) -> list[str]:
        tasks = [*(task for _, task in self._live.values()), *self._ended]
        return [kind for kind, _ in Counter(t.peer().kind for t in tasks).most_common() if kind]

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
        rows = (self._live[task] for task in sorted(self._live.keys() & ids))
        return [within_limit(task, row, stored_size(row.model_dump())) for task, row in rows]

    def whole(self, task: Task) -> Task:
        return task

    def background(
        self,
        ids: Collection[TaskId],
        issues: Collection[IssueRef],
        keys: Collection[str],
        repos: Collection[str] = (),
    ) -> Background:
        if self._source.table:
            return Background(
                holders=[
                    Peer(task.id, "done", task.peer().kind, key)
                    for task in self._ended
                    if (key := str(task.issue_ref).lower()) in keys
                    if task.status not in ("failed", "cancelled")
                ]
            )
        wanted, by_key = sorted(keys), _FLEET._replace(path=["dedupe_key"], negated=False)
        holders = (
            parse(row).peer()
            for start in range(0, len(wanted), _KEYS_PER_REQUEST)
            for row in self._rows(by_key._replace(values=wanted[start : start + _KEYS_PER_REQUEST]))
        )
        return Background(holders=[h for h in holders if h.status not in ("failed", "cancelled")])

    def worker_claims(
        self, queues: Collection[str], session_path: Sequence[str]
    ) -> list[WorkerClaim]:
        return [
            WorkerClaim.of(row, session_path)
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

    def _rows(self, query: RowQuery) -> Iterator[dict[str, Any]]:
        while page := self._retry.retrying()(self._source.rows, query):
            yield from page
            query = query._replace(after=page[-1][query.id])
