"""Who owns a change, and what is recorded of it, as edits of our memory."""

import time
from typing import Any

from repacket.queue.base import Lease
from repacket.queue.broker import outbox
from repacket.queue.broker.leases import LEASE_RAN_OUT, holds
from repacket.queue.broker.memory import JournalEdit, Memory, Past, Reviewed, RowChange
from repacket.queue.broker.rows import fingerprint
from repacket.queue.broker.steps import Done, with_body
from repacket.queue.broker.verbs import Overtaken
from repacket_packets.task_ids import TaskId


class TakenOver(Exception):
    """We were silent for too long, and another run has the change now."""


def require_lease(memory: Memory, lease: Lease, task_id: TaskId) -> None:
    if not holds(memory, lease, task_id):
        raise Overtaken(LEASE_RAN_OUT)


def begin(
    memory: Memory, edit: JournalEdit, change: RowChange, hold: Lease, lease: Lease | None
) -> None:
    task_id, twin = change.outgoing.id, change.twin
    key = change.packet["dedupe_key"] if change.packet else None
    if memory.is_changing(task_id, key) or (twin and memory.is_changing(twin)):
        raise Overtaken("another run is changing this work; try again in a minute")
    if lease:
        require_lease(memory, lease, task_id)
    # Written as they are, so that a rival's edit of either task in the same instant voids one.
    for touched in filter(None, (task_id, twin)):
        edit.reviews[touched] = memory.reviews.get(touched, Reviewed())
    edit.changes[task_id] = change.but(token=hold.token, until=time.time() + hold.seconds)


def adopt(memory: Memory, edit: JournalEdit, task_id: TaskId, hold: Lease) -> RowChange | None:
    change = memory.changes.get(task_id)
    if not change or change.running:
        return None
    until = time.time() + hold.seconds
    edit.changes[task_id] = change.but(token=hold.token, until=until, shelved=False)
    return change


def require_hold(memory: Memory, edit: JournalEdit, change: RowChange, hold: Lease) -> RowChange:
    kept = memory.changes.get(change.outgoing.id)
    if not kept or kept.token != hold.token:
        raise TakenOver("this run paused, and another took the change over")
    return kept


def fence(memory: Memory, edit: JournalEdit, change: RowChange, hold: Lease) -> None:
    kept = require_hold(memory, edit, change, hold)
    if (kept.until or 0) < time.time() + hold.seconds / 2:
        edit.changes[change.outgoing.id] = kept.but(until=time.time() + hold.seconds)


def put_off(memory: Memory, edit: JournalEdit, change: RowChange, hold: Lease) -> None:
    edit.changes[change.outgoing.id] = require_hold(memory, edit, change, hold).but(until=None)


def give_up(
    memory: Memory, edit: JournalEdit, change: RowChange, hold: Lease, *, shelve: bool
) -> None:
    kept = require_hold(memory, edit, change, hold)
    if shelve:
        edit.changes[change.outgoing.id] = kept.but(token=None, until=None, shelved=True)
    else:
        edit.dropped.append(("changes", change.outgoing.id))


def close(memory: Memory, edit: JournalEdit, change: RowChange, hold: Lease, done: Done) -> None:
    require_hold(memory, edit, change, hold)
    record, filed = change.record, done.filed
    edit.dropped += [("changes", change.outgoing.id), ("reviews", change.outgoing.id)]
    if change.undo:
        # The rules know an undone packet by its payload, to which the broker may have added.
        before = record.before.model_copy(update={"payload": (filed or record.before).payload})
        edit.records[record.id] = Past(
            record=record.model_copy(update={"undone": True, "before": before}),
            token=hold.token,
            restored=filed.id if filed else None,
        )
    else:
        plan = record.plan.model_copy(update={"repaired": _as_stored(change, done)})
        if done.instead:
            reason = f"Task {done.instead.id} was filed for this work in the middle of its repair."
            retired = {"action": "retire", "duplicate_of": done.instead.id, "reason": reason}
            plan = plan.model_copy(update=retired)
        made = {"plan": plan, "before": done.outgoing, "successor": filed.id if filed else None}
        edit.add_record(memory, record.model_copy(update=made), change.review_token)
        if filed and filed.status == "queued" and not filed.attempts:
            edit.reviews[filed.id] = Reviewed(
                fingerprint=fingerprint(filed), facts=change.facts, issue=record.issue
            )
    if change.deliver and record.issue:
        outbox.sync(memory, edit, record.issue, change.evidence, relabel=change.relabel)


def _as_stored(change: RowChange, done: Done) -> dict[str, Any] | None:
    if not (change.packet and done.filed):
        return None
    body = done.outgoing.body if change.lacks_body else None
    return with_body(change.packet, body)
