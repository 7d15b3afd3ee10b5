"""Leases, and the reviews that change no row, as edits of our memory."""

import time
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

from repacket.queue.base import Approval, Decision, Glance, Lease, Outcome, Record
from repacket.queue.broker import outbox
from repacket.queue.broker.memory import JournalEdit, Memory, Reviewed
from repacket_packets.task_ids import TaskId

LEASE_RAN_OUT = "the lease on it ran out"

_NEVER = Reviewed()


def holds(memory: Memory, lease: Lease, task_id: TaskId) -> bool:
    review = memory.reviews.get(task_id, _NEVER)
    return review.token == lease.token and review.running


def lost_lease(memory: Memory, lease: Lease, task_id: TaskId) -> Outcome | None:
    """The outcome of a commit under this lease, if that no longer holds the task."""
    if holds(memory, lease, task_id):
        return None
    lapsed = _is_ours(memory.reviews.get(task_id, _NEVER), lease)
    return Outcome(
        state="overtaken", code="lease_ran_out" if lapsed else "taken", why=LEASE_RAN_OUT
    )


def _is_ours(review: Reviewed, lease: Lease) -> bool:
    return review.token == lease.token and review.until is not None


def record_of(review: Decision) -> Record:
    """Its id is given as it is added."""
    return Record(
        id=0,
        at=datetime.now(UTC),
        issue=review.issue,
        plan=review.plan,
        before=review.task,
        run=review.run,
        **(review.ruling._asdict() if review.ruling else {}),
    )


def remembered(memory: Memory, task: Glance) -> Glance:
    review = memory.reviews.get(task.id, _NEVER)
    posted = memory.issues.get(str(review.issue))
    return task._replace(
        leased=review.running or memory.is_changing(task.id, task.dedupe_key),
        reviewed_fingerprint=review.fingerprint,
        reviewed_facts=review.facts,
        reviewed_action=review.plan.action if review.plan else None,
        labelled_for=posted.labelled_for if posted else None,
        undelivered=bool(posted and posted.waiting),
    )


def claim(memory: Memory, edit: JournalEdit, lease: Lease, due: Sequence[Glance]) -> set[TaskId]:
    for task in due:
        review = memory.reviews.get(task.id, _NEVER)
        free = not review.running or review.token == lease.token
        seen = task.reviewed_fingerprint, task.reviewed_facts
        as_glanced = (review.fingerprint, review.facts) == seen
        if free and as_glanced and not memory.is_changing(task.id, task.dedupe_key):
            edit.reviews[task.id] = review.but(token=lease.token, until=time.time() + lease.seconds)
    return set(edit.reviews)


def renew(memory: Memory, edit: JournalEdit, lease: Lease, ids: Sequence[TaskId]) -> None:
    """Leases with nearly all their time left need no event."""
    for task_id in ids:
        review = memory.reviews.get(task_id, _NEVER)
        if _is_ours(review, lease) and (review.until or 0) < time.time() + lease.seconds * 0.9:
            edit.reviews[task_id] = review.but(until=time.time() + lease.seconds)


def release(memory: Memory, edit: JournalEdit, lease: Lease, ids: Sequence[TaskId]) -> None:
    for task_id in ids:
        if _is_ours(review := memory.reviews.get(task_id, _NEVER), lease):
            edit.reviews[task_id] = review.but(token=None, until=None, facts=None)


def approve(memory: Memory, edit: JournalEdit, lease: Lease, approvals: Sequence[Approval]) -> None:
    for task_id, fingerprint, facts, issue in approvals:
        if memory.reviews.get(task_id, _NEVER).token == lease.token:
            edit.reviews[task_id] = Reviewed(fingerprint=fingerprint, facts=facts, issue=issue)


def note(
    memory: Memory,
    edit: JournalEdit,
    lease: Lease,
    reviews: Sequence[Decision],
    now: Mapping[TaskId, Glance],
) -> dict[TaskId, Outcome]:
    """Commit reviews whose plans leave their tasks as they are."""
    return {r.task.id: _note(memory, edit, lease, r, now.get(r.task.id)) for r in reviews}


def _note(
    memory: Memory, edit: JournalEdit, lease: Lease, review: Decision, now: Glance | None
) -> Outcome:
    task_id, plan = review.task.id, review.plan
    last = memory.reviews.get(task_id, _NEVER)
    if last.token == lease.token and last.until is None:
        return Outcome(state="applied")
    if lost := lost_lease(memory, lease, task_id):
        return lost
    if not now or now.fingerprint != review.fingerprint:
        why = f"it changed during the review, and is now {now.status if now else 'ended'}"
        return Outcome(state="overtaken", code="changed", why=why)
    if review.ruling or (plan.defects and plan != last.plan):
        edit.add_record(memory, record_of(review), lease.token)
    edit.reviews[task_id] = Reviewed(
        token=lease.token,
        fingerprint=review.fingerprint,
        facts=review.facts,
        issue=review.issue,
        plan=plan,
    )
    if review.deliver and review.issue:
        outbox.sync(memory, edit, review.issue, review.evidence, relabel=review.relabel)
    return Outcome(state="applied")
