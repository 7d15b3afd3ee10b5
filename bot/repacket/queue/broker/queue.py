"""The queue's operations on the broker."""

import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

from repacket.errors import Refused
from repacket.queue.base import (
    REPAIRS,
    Approval,
    Background,
    Backlog,
    Bookmark,
    Decision,
    Delivery,
    Glance,
    Health,
    Lease,
    Outcome,
    Oversize,
    Receipt,
    Record,
    ReplyCommand,
    Survey,
    Undelivered,
    WorkerClaim,
)
from repacket.queue.broker import leases, outbox, upkeep
from repacket.queue.broker.changes import Changes
from repacket.queue.broker.client import BrokerClient
from repacket.queue.broker.journal import Journal, events
from repacket.queue.broker.queues import QueueList
from repacket.queue.broker.rows import ENDED, Rows, column
from repacket.queue.broker.verbs import Verbs, carries
from repacket.queue.rows import for_review, survey_of
from repacket.retry import RetryPolicy
from repacket_packets.context import Evidence
from repacket_packets.issue import IssueRef
from repacket_packets.policy import Policy
from repacket_packets.task import Task
from repacket_packets.task_ids import TaskId


class BrokerQueue:
    def __init__(self, url: str, token: str, retry: RetryPolicy, policy: Policy) -> None:
        self._client = BrokerClient(url, token, retry)
        self._policy = policy
        self._journal = Journal(self._client)
        expected = (policy.default_queue, *policy.queues.values())
        self._queues = QueueList(self._client, self._journal, expected)
        self._rows = Rows(self._client, self._queues)
        self._verbs = Verbs(self._client, self._rows, policy)
        self._changes = Changes(self._journal, self._rows, self._verbs, retry)

    def survey(
        self,
        queues: Collection[str] = (),
        *,
        ids: Collection[TaskId] | None = None,
        numbers: Collection[int] | None = None,
    ) -> Survey:
        self._queues.add(queues)
        live = [row.glance for _, row in sorted(self._rows.live().items())]
        return survey_of(live, queues, ids, numbers)

    def glance(self, ids: Sequence[TaskId]) -> list[Glance]:
        rows = self._rows.live_among(ids)
        memory, waiting = self._journal.read(), self._rows.waiting()
        glances = (leases.remembered(memory, row.glance) for row in rows)
        return [task._replace(stranded=tuple(waiting.get(task.id, ()))) for task in glances]

    def read(self, ids: Sequence[TaskId]) -> list[Task]:
        tasks = {
            row.glance.id: for_review(row.glance, row.text) for row in self._rows.live_among(ids)
        }
        found = (tasks.get(task_id) or self._rows.one(task_id) for task_id in sorted(set(ids)))
        return [task for task in found if task]

    def claim(self, lease: Lease, due: Sequence[Glance]) -> list[Task]:
        glanced = {task.id: task for task in due}
        rows = [
            row
            for row in self._rows.live_among(glanced)
            if row.glance.fingerprint == glanced[row.glance.id].fingerprint
        ]
        unchanged = [glanced[row.glance.id] for row in rows]
        won = self._journal.update(partial(leases.claim, lease=lease, due=unchanged))
        return [for_review(row.glance, row.text) for row in rows if row.glance.id in won]

    def whole(self, task: Task) -> Task:
        return task if isinstance(task, Oversize) else self._rows.whole(task)

    def renew(self, lease: Lease, ids: Sequence[TaskId]) -> None:
        self._journal.update(partial(leases.renew, lease=lease, ids=ids))

    def worker_claims(
        self, queues: Collection[str], session_path: Sequence[str]
    ) -> list[WorkerClaim]:
        self._queues.add(queues)
        tasks = self._rows.claimed(queues or self._queues.names())
        return [WorkerClaim.of(task, session_path) for task in tasks]

    def release_worker_claim(self, claim: WorkerClaim, session_path: Sequence[str]) -> bool:
        """The broker checks only the worker and its lane, so the row is read just before."""
        task = self._rows.one(claim.task)
        now = task and task.status == "claimed" and WorkerClaim.of(task, session_path)
        if not now or now._replace(until=claim.until) != claim:
            return False
        holder = {"task_id": claim.task, "worker": claim.worker, "lane": claim.lane}
        try:
            self._client.send("release", **holder, reason="repacket: its session has stalled")
        except Refused:
            if self._rows.one(claim.task) == task:
                raise
            return False
        return True

    def bookmark(self, reader: str) -> Bookmark | None:
        return self._journal.read().bookmarks.get(reader)

    def set_bookmark(self, reader: str, bookmark: Bookmark) -> None:
        self._journal.update(lambda _, edit: edit.bookmarks.update({reader: bookmark}))

    def release(self, lease: Lease, ids: Sequence[TaskId]) -> None:
        if ids:
            self._journal.update(partial(leases.release, lease=lease, ids=ids))

    def background(
        self,
        ids: Collection[TaskId],
        issues: Collection[IssueRef],
        keys: Collection[str],
        repos: Collection[str] = (),
    ) -> Background:
        memory = self._journal.read()
        records = []
        for past in memory.history():
            record = past.record
            if past.restored in ids:  # the same packet under a new id
                before = record.before.model_copy(update={"id": past.restored})
                records.append(record.model_copy(update={"before": before}))
            elif record.issue in issues or record.before.id in ids or record.successor in ids:
                records.append(record)
        evidence = [
            (issue, item)
            for issue in issues
            for item in memory.evidence.get(str(issue), {}).values()
        ]
        # The broker counts keys by queue, so a task that is done matters in these tasks' queues.
        queues = {row.glance.queue for row in self._rows.live_among(ids)}
        holders = [
            task.peer()
            for key in keys
            for task in self._rows.with_key(key, queues or self._queues.names())
            if task.status not in ("failed", "cancelled")
        ]
        refused = list(filter(self._verbs.refuses_repo, repos))
        posted = filter(None, (memory.issues.get(str(issue)) for issue in issues))
        return Background(
            records=records,
            evidence=evidence,
            replies=[(kept.issue, reply) for kept in posted for reply in kept.replies.values()],
            holders=holders,
            refused_repos=refused,
        )

    def changed_issues(self, days: int) -> list[IssueRef]:
        since = datetime.now(UTC) - timedelta(days=days)
        records = (past.record for past in self._journal.read().history())
        told = (r for r in records if r.is_change and r.at > since and not r.plan.silent)
        return list({record.issue for record in told if record.issue and not record.undone})

    def approve(self, lease: Lease, approvals: Sequence[Approval]) -> None:
        if approvals:
            self._journal.update(partial(leases.approve, lease=lease, approvals=approvals))

    def commit(self, lease: Lease, reviews: Sequence[Decision]) -> list[Outcome]:
        outcomes = {}
        if notes := [review for review in reviews if review.plan.action not in REPAIRS]:
            rows = self._rows.live_among([review.task.id for review in notes])
            now = {row.glance.id: row.glance for row in rows}
            outcomes = self._journal.update(
                partial(leases.note, lease=lease, reviews=notes, now=now)
            )
        changes = [review for review in reviews if review.plan.action in REPAIRS]
        renewed_at = time.time()
        for index, review in enumerate(changes):
            if time.time() - renewed_at > lease.seconds / 3:  # each change takes many requests
                self.renew(lease, [later.task.id for later in changes[index:]])
                renewed_at = time.time()
            outcomes[review.task.id] = self._changes.commit(lease, review)
        return [outcomes[review.task.id] for review in reviews]

    def tidy(self) -> None:
        self._queues.remember()
        self._changes.finish_abandoned()
        upkeep.withdraw_questions(self._journal, self._rows, self._policy)
        upkeep.renew(self._journal, self._rows)

    def undo(self, task_id: TaskId, record: int | None = None) -> Record:
        return self._changes.undo(task_id, record)

    def sync(
        self,
        issue: IssueRef,
        evidence: Sequence[Evidence],
        *,
        relabel: bool = False,
        replies: Sequence[ReplyCommand] = (),
    ) -> None:
        self._journal.update(
            partial(outbox.sync, issue=issue, evidence=evidence, relabel=relabel, replies=replies)
        )

    def claim_deliveries(
        self, lease: Lease, limit: int, issues: Collection[IssueRef] | None = None
    ) -> list[Delivery]:
        return self._journal.update(partial(outbox.claim, lease=lease, limit=limit, issues=issues))

    def finish_delivery(self, lease: Lease, delivery: Delivery, receipt: Receipt) -> None:
        self._journal.update(
            partial(outbox.finish, lease=lease, delivery=delivery, receipt=receipt)
        )

    def recent_writes(self) -> list[float]:
        return outbox.recent_writes(self._journal.read())

    def enqueue(self, packet: Mapping[str, Any]) -> Task:
        row, absorbed = self._client.retry.retrying()(self._verbs.enqueue, packet)
        self._queues.add([row.queue])
        if absorbed and (row.status in ENDED or not carries(row, packet)):
            raise Refused(f"nothing was filed: task {row.id} ({row.status}) has this work")
        return row

    def kinds(self) -> list[str]:
        return []

    def tasks(self) -> Iterator[Task]:
        return self._rows.everything()

    def records(self) -> Iterator[Record]:
        records = [past.record for past in self._journal.read().history()]
        successors = [record.successor for record in records if record.successor]
        status = {row.glance.id: row.glance.status for row in self._rows.live_among(successors)}
        for record in records:
            if (task_id := record.successor) and task_id not in status:
                status |= {task.id: task.status for task in [self._rows.one(task_id)] if task}
            yield record.model_copy(update={"successor_status": status.get(task_id or 0)})

    def backlog(self) -> Backlog:
        memory = self._journal.read()
        asked = upkeep.questions(memory)
        waiting = [(kept.issue, kept.waiting) for kept in memory.issues.values() if kept.waiting]
        return Backlog(
            questions={
                row.glance.id: asked[row.glance.id]
                for row in self._rows.live_among(asked)
                if row.glance.fingerprint == memory.reviews[row.glance.id].fingerprint
            },
            deliveries=[
                Undelivered(issue=issue, set_aside=entry.set_aside, error=entry.error)
                for issue, entry in sorted(waiting, key=lambda pair: pair[1].queued_at)
            ],
        )

    def inspect(self) -> Health:
        live = self._rows.live()
        claims = [column(row.task(), "claimed_at") for row in live.values()]
        self._journal.read()
        if self._journal.durable:
            claims.append(self._a_recent_claim())
        return Health(
            missing=[] if self._journal.durable else ["an /events-list that spans tasks"],
            live=len(live),
            last_claim=max(filter(None, claims), default=None),
        )

    def close(self) -> None:
        self._client.close()

    def _a_recent_claim(self) -> str | None:
        """Events come oldest first, so the newest is closed in on by windows."""
        for hours in (1, 24, 7 * 24, 30 * 24):
            since = datetime.now(UTC) - timedelta(hours=hours)
            if found := events(self._client, "claimed", since, 1):
                return str(found[0]["created_at"])
        return None
