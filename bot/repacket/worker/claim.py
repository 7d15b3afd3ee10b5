"""Claim: find the tasks that need a review, and lease them for as long as the work takes."""

import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from repacket.errors import RepacketError
from repacket.queue.base import Glance, Lease, Ruling, TaskQueue
from repacket.tracker.base import Unknown
from repacket.worker.issues import Candidate, Issues
from repacket.worker.updates import Updates
from repacket_packets.issue import IssueRef
from repacket_packets.policy import Policy
from repacket_packets.task import Task
from repacket_packets.task_ids import TaskId
from repacket_packets.values import is_repo

Groups = Sequence[Sequence[TaskId]]

PAGE = 500  # tasks that are claimed at once


@dataclass(frozen=True)
class Selection:
    """Which tasks a run is about. The default is all that need a review."""

    queues: Collection[str] = ()
    ids: Collection[TaskId] | None = None
    by_hand: bool = False  # review them even if nothing has changed, and gather evidence
    rulings: Mapping[TaskId, Ruling] = field(default_factory=dict)  # by task, which is then due
    threads: Collection[IssueRef] = ()  # issues whose replies are read, even if they have no task
    blocked_only: bool = False
    repairs_only: bool = False  # a task that needs a question is left for a later run

    def covers(self, task: Glance, policy: Policy) -> bool:
        return (
            task.is_ours(policy)
            and (not self.queues or task.queue in self.queues)
            and (self.ids is None or task.id in self.ids)
            and (task.status == "blocked" or not self.blocked_only)
        )


class Claimed(NamedTuple):
    candidate: Candidate
    task: Task


class Page(NamedTuple):
    claimed: list[Claimed]
    unreadable: list[tuple[Glance, Unknown]]  # their issues were known to be, so they need no lease
    taken: int  # tasks that another run holds


class Leases:
    """The tasks that one run holds. A dry run holds none, and only reads them."""

    def __init__(self, queue: TaskQueue, seconds: float, *, dry_run: bool) -> None:
        self.lease = Lease(seconds)
        self.dry_run = dry_run
        self._queue = queue
        self._held: set[TaskId] = set()
        self._renewed_at = time.time()  # a monotonic clock stands still in a suspend

    def take(self, tasks: Sequence[Glance]) -> dict[TaskId, Task]:
        ids = [task.id for task in tasks]
        if not ids or self.dry_run:
            return {row.id: row for row in self._queue.read(ids)} if ids else {}
        if not self._held:
            self._renewed_at = time.time()
        self._held.update(ids)  # first, as an interrupt may come before the reply
        rows = {row.id: row for row in self._queue.claim(self.lease, tasks)}
        self._held -= set(ids) - rows.keys()
        return rows

    def renew(self) -> None:
        """Extend the leases if a third of their time is gone. Call it between any two steps."""
        if self._held and time.time() - self._renewed_at > self.lease.seconds / 3:
            self._queue.renew(self.lease, sorted(self._held))
            self._renewed_at = time.time()

    def committed(self, ids: Iterable[TaskId]) -> None:
        self._held.difference_update(ids)

    def release(self) -> bool:
        """Give up what was not committed, which makes it due again. Returns whether that worked."""
        # If the queue is what failed, the leases run out by themselves.
        with suppress(RepacketError):
            self._queue.release(self.lease, sorted(self._held))
            self._held.clear()
        return not self._held


def pages(groups: Groups) -> Iterator[Groups]:
    page: list[Sequence[TaskId]] = []
    size = 0
    for group in groups:
        page.append(group)
        if (size := size + len(group)) >= PAGE:
            yield page
            page, size = [], 0
    if page:
        yield page


def candidates(
    queue: TaskQueue, groups: Groups, selection: Selection, policy: Policy
) -> tuple[list[Candidate], list[str]]:
    """The selected tasks among these groups, and the repository of each that is not allowed."""
    live = {task.id: task for task in queue.glance([i for group in groups for i in group])}
    # Not even a review is kept of these, as a bot with another list may share the queue.
    named = {task.repo for task in live.values() if task.repo}
    foreign = {repo for repo in named if not policy.allows(repo) and is_repo(repo)}
    selected = [
        Candidate(task, [live[i] for i in group if i != task.id and i in live])
        for group in groups
        for task in map(live.get, group)
        if task and selection.covers(task, policy) and task.repo not in foreign
    ]
    return selected, [task.repo for task in live.values() if task.repo and task.repo in foreign]


def claim(
    selected: Sequence[Candidate],
    leases: Leases,
    issues: Issues,
    updates: Updates,
    selection: Selection,
) -> Page:
    """Lease the candidates that are due. Where none is, nothing is written.

    A task whose row has changed is leased before its issue is read, so that rival bots do not all
    read it. Any other is due only if what surrounds it has changed.
    """
    due, doubtful = [], []
    for candidate in selected:
        task = candidate.glance
        is_asked_for = selection.by_hand or task.id in selection.rulings
        if is_asked_for or task.fingerprint != task.reviewed_fingerprint:
            due.append(candidate)
        elif not issues.locally_unchanged(candidate) or updates.touch(issues.refs(candidate)):
            doubtful.append(candidate)

    issues.load_for(doubtful)
    unreadable = []
    for candidate in doubtful:
        snapshot, stamp = issues.snapshot(candidate), candidate.glance.reviewed_facts
        if isinstance(snapshot, Unknown) and stamp is None:
            unreadable.append((candidate.glance, snapshot))
        elif isinstance(snapshot, Unknown) or not snapshot.matches(stamp):
            due.append(candidate)

    rows = leases.take([task for task, _ in due if leases.dry_run or not task.leased])
    if len(rows) < len(due) or any(task.leased for task, _ in doubtful):
        updates.keep_for_next_run()  # whoever holds them may have read their issues earlier
    claimed = [Claimed(one, rows[one.glance.id]) for one in due if one.glance.id in rows]
    taken = 0 if leases.dry_run else sum(task.leased for task, _ in due)
    return Page(sorted(claimed, key=lambda one: one.task.id), unreadable, taken)
