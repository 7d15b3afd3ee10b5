"""Keeping our memory true to the queue, and ahead of the broker's pruning of its events."""

from collections.abc import Collection
from datetime import UTC, datetime, timedelta
from functools import partial

from repacket.queue.broker import outbox
from repacket.queue.broker.journal import Journal, Key
from repacket.queue.broker.memory import JournalEdit, Memory
from repacket.queue.broker.rows import Rows
from repacket_packets.plan import Plan
from repacket_packets.policy import Policy
from repacket_packets.task_ids import TaskId

# The broker prunes after 30 days. With two ages, renewals come a week apart, and not in each run.
_RENEW_AT = timedelta(days=14)
_RENEW_WITH_IT = timedelta(days=7)
_RECORDS_KEPT = timedelta(days=30)  # once their issue has no live task
_PER_EDIT = 200


def questions(memory: Memory) -> dict[TaskId, Plan]:
    return {
        task_id: review.plan
        for task_id, review in sorted(memory.reviews.items())
        if review.plan and review.plan.action == "escalate"
    }


def withdraw_questions(journal: Journal, rows: Rows, policy: Policy) -> None:
    """Take the questions of tasks that are no longer ours to repair off their issues."""
    asked = questions(journal.read()).keys()

    def ours(ids: Collection[TaskId]) -> set[TaskId]:
        return {row.glance.id for row in rows.live_among(ids) if row.glance.is_ours(policy)}

    ended = [task_id for task_id in asked - ours(asked) if not ours([task_id])]

    def write(memory: Memory, edit: JournalEdit) -> None:
        for task_id in ended:
            if (review := memory.reviews.get(task_id)) and not review.running:
                edit.dropped.append(("reviews", task_id))
                if review.issue:
                    outbox.sync(memory, edit, review.issue, (), relabel=False)

    if ended:
        journal.update(write)


def renew(journal: Journal, rows: Rows) -> None:
    """Write again what is still wanted, before the events that hold it are pruned."""
    now = datetime.now(UTC)
    if not journal.written_before(now - _RENEW_AT):
        return
    live = rows.live()
    numbers = {row.glance.number for row in live.values()}
    old = journal.written_before(now - _RENEW_WITH_IT)
    for start in range(0, len(old), _PER_EDIT):
        keys = old[start : start + _PER_EDIT]
        journal.update(partial(_rewrite, keys=keys, live=live, numbers=numbers))


def _rewrite(
    memory: Memory,
    edit: JournalEdit,
    keys: Collection[Key],
    live: Collection[TaskId],
    numbers: Collection[int | None],
) -> None:
    since = datetime.now(UTC) - _RECORDS_KEPT
    records = {
        number: past.record
        for number, past in memory.records.items()
        if past.record.at > since
        or any(i in live for i in (past.record.before.id, past.record.successor, past.restored))
        or (past.record.issue and past.record.issue.number in numbers)
    }
    issues = {str(record.issue) for record in records.values()} | {
        key for key, kept in memory.issues.items() if kept.waiting or kept.issue.number in numbers
    }
    wanted: dict[str, Collection[object]] = {
        "reviews": live,
        "changes": memory.changes,
        "records": records,
        "issues": issues,
        "evidence": issues,
        "bookmarks": (),  # one that is in use is written several times a day
        "queues": memory.queues,
    }
    for table, key in keys:
        if key in wanted[table] and key in getattr(memory, table):
            getattr(edit, table)[key] = getattr(memory, table)[key]
        else:
            edit.dropped.append((table, key))
