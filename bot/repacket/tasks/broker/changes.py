"""Repairs, retirements and undos: written to the journal, taken step by step, then recorded."""

import logging
import time
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from typing import Any

from repacket.errors import Refused
from repacket.retry import Patience
from repacket.tasks.base import Lease, Outcome, Record, Review
from repacket.tasks.broker import outbox
from repacket.tasks.broker.journal import Journal
from repacket.tasks.broker.memory import Change, Edit, Memory, Past, Reviewed
from repacket.tasks.broker.rows import ENDED, Rows, fingerprint, is_whole
from repacket.tasks.broker.steps import Done, Steps, Unfinished, with_body
from repacket.tasks.broker.verbs import Overtaken, Verbs, carries
from repacket_packets.task import Task

log = logging.getLogger(__name__)

CHANGING = ("requeue", "retire")
LEASE_RAN_OUT = "the lease on it ran out"

_HOLD_SECONDS = 60  # at most, for which other runs leave an unfinished change to its owner


class _TakenOver(Exception):
    """We were silent for too long, and another run has the change now."""


class Changes:
    def __init__(self, journal: Journal, rows: Rows, verbs: Verbs, patience: Patience) -> None:
        self._journal = journal
        self._rows = rows
        self._verbs = verbs
        self._patience = patience

    def commit(self, lease: Lease, review: Review) -> Outcome:
        memory, task_id = self._journal.read(), review.task.id
        for past in memory.records.values():
            if (past.token, past.record.before.id) == (lease.token, task_id):
                return Outcome(state="applied", successor=past.record.successor)
        hold = Lease(min(lease.seconds, _HOLD_SECONDS))
        try:
            _require_lease(memory, lease, task_id)
            change = self._begin(self._planned(lease, review), hold, lease)
            done = self._carry_out(change, hold, may_begin=True)
        except (Overtaken, Unfinished, _TakenOver) as error:
            return Outcome(state="overtaken", why=str(error))
        except Refused as error:
            return Outcome(state="refused", why=str(error))
        if done.instead:
            why = f"it was cancelled, and then task {done.instead.id} took the key of its repair"
            return Outcome(state="overtaken", why=why)
        return Outcome(state="applied", successor=done.filed.id if done.filed else None)

    def undo(self, task_id: int) -> Record:
        self.finish_abandoned()
        past = _latest_change(self._journal.read(), task_id)
        if not past.record.undone:
            hold = Lease(_HOLD_SECONDS)
            try:
                change = self._begin(self._reversal(past.record), hold, None)
                self._carry_out(change, hold, may_begin=True)
            except (Overtaken, Unfinished, _TakenOver) as error:
                raise Refused(str(error)) from None
            past = self._journal.read().records[past.record.id]
        # The old packet is back under a new id, and that is the task to tell of.
        restored = self._rows.one(past.restored) if past.restored else None
        return past.record.model_copy(update={"before": restored or past.record.before})

    def finish_abandoned(self) -> None:
        for task_id in [i for i, c in self._journal.read().changes.items() if not c.running]:
            hold = Lease(_HOLD_SECONDS)
            if not (change := self._journal.update(partial(_adopt, task_id=task_id, hold=hold))):
                continue
            try:
                with suppress(Overtaken, _TakenOver):
                    self._carry_out(change, hold, may_begin=False)
            except (Unfinished, Refused) as error:
                log.warning("The change to task %s is not finished: %s.", task_id, error)

    def _planned(self, lease: Lease, review: Review) -> Change:
        now = self._rows.one(review.task.id)
        if not now or fingerprint(now) != review.fingerprint:
            status = now.status if now else "deleted"
            raise Overtaken(f"it changed during the review, and is now {status}")
        if now.status != "queued" and not review.task.packet_blocked:
            raise Overtaken(f"it is {now.status}, and so not ours to change")
        outgoing = self._verbs.whole(review.task)
        packet = review.plan.repaired if review.plan.action == "requeue" else None
        if packet and not is_whole(review.task):
            packet = with_body(packet, outgoing.body)
        return Change(
            outgoing=outgoing,
            packet=packet,
            last_holder=self._check_filing(packet, outgoing) if packet else 0,
            record=record_of(review),
            review_token=lease.token,
            facts=review.facts,
            deliver=review.deliver,
            relabel=review.relabel,
            evidence=review.evidence,
        )

    def _reversal(self, record: Record) -> Change:
        outgoing = record.before.model_copy(update={"status": "cancelled"})
        if record.successor:
            now = self._rows.one(record.successor)
            if not now or now.status not in ("queued", "blocked"):
                raise Refused(
                    f"task {record.successor} is {now.status if now else 'deleted'}, so the "
                    "repair that made it cannot be undone now"
                )
            if not carries(now, record.plan.repaired or {}):
                raise Refused(f"task {now.id} has been given another packet since the repair")
            # Nothing of this row is filed again, so there is no more of it to read.
            outgoing = now.model_copy(update={"body": None})
        packet = self._verbs.as_filed(record.before)
        try:
            last_holder = self._check_filing(packet, outgoing)
        except Refused as error:
            raise Refused(f"the broker does not take the old packet again: {error}") from None
        return Change(
            outgoing=outgoing, packet=packet, last_holder=last_holder, record=record, undo=True
        )

    def _check_filing(self, packet: dict[str, Any], outgoing: Task) -> int:
        """All that can be known before anything is changed. Returns the key's last holder."""
        self._verbs.validate(packet)
        holders = self._rows.with_key(packet["dedupe_key"])
        for holder in holders:
            if holder.id != outgoing.id and holder.status not in ENDED:
                raise Overtaken(f"task {holder.id} holds the key of the packet to be filed")
        return max([outgoing.id, *(holder.id for holder in holders)])

    def _begin(self, change: Change, hold: Lease, lease: Lease | None) -> Change:
        task_id, twin = change.outgoing.id, change.twin
        key = change.packet["dedupe_key"] if change.packet else None

        def write(memory: Memory, edit: Edit) -> Change:
            if memory.is_changing(task_id, key) or twin in memory.changes:
                raise Overtaken("another run is changing this work; try again in a minute")
            if lease:
                _require_lease(memory, lease, task_id)
                # Written as it is, so that a rival's claim in the same instant voids one of us.
                edit.reviews[task_id] = memory.reviews[task_id]
            if twin:  # likewise, so that two bots do not each retire the other's twin
                edit.dropped.append(("changes", twin))
            edit.changes[task_id] = change.but(token=hold.token, until=time.time() + hold.seconds)
            return edit.changes[task_id]

        return self._journal.update(write)

    def _carry_out(self, change: Change, hold: Lease, *, may_begin: bool) -> Done:
        fence = partial(self._journal.update, partial(_fence, change=change, hold=hold))
        steps = Steps(self._rows, self._verbs, change, fence, durable=self._journal.durable)
        retry, task_id = self._patience.retrying(), change.outgoing.id
        try:
            done = retry(steps.take, may_begin=may_begin)
        except (Overtaken, Refused):
            self._journal.update(partial(_require_hold, change=change, hold=hold))
            retry(lambda: self._verbs.release(self._rows.one(task_id)))
            self._journal.update(partial(_give_up, change=change, hold=hold))
            raise
        except Unfinished:
            self._journal.update(partial(_put_off, change=change, hold=hold))
            raise
        self._journal.update(partial(_record, change=change, hold=hold, done=done))
        return done


def record_of(review: Review) -> Record:
    return Record(
        id=0,
        at=datetime.now(UTC),
        issue=review.issue,
        plan=review.plan,
        before=review.task,
        answer=review.answer,
    )


def holds(memory: Memory, lease: Lease, task_id: int) -> bool:
    review = memory.reviews.get(task_id)
    return bool(review and review.token == lease.token and review.running)


def _require_lease(memory: Memory, lease: Lease, task_id: int) -> None:
    if not holds(memory, lease, task_id):
        raise Overtaken(LEASE_RAN_OUT)


def _latest_change(memory: Memory, task_id: int) -> Past:
    if memory.is_changing(task_id, None) or any(
        change.record.before.id == task_id for change in memory.changes.values()
    ):
        raise Refused(f"a change to task {task_id} is under way; try again in a minute")
    found = [
        past
        for past in memory.history()
        if past.record.plan.action in CHANGING
        and task_id in (past.record.before.id, past.record.successor, past.restored)
    ]
    if not found:
        raise Refused(
            f"repacket remembers no change to task {task_id}, so there is nothing to undo"
        )
    return max(found, key=lambda past: (not past.record.undone, past.record.id))


def _adopt(memory: Memory, edit: Edit, task_id: int, hold: Lease) -> Change | None:
    change = memory.changes.get(task_id)
    if not change or change.running:
        return None
    edit.changes[task_id] = change.but(token=hold.token, until=time.time() + hold.seconds)
    return change


def _require_hold(memory: Memory, edit: Edit, change: Change, hold: Lease) -> Change:
    kept = memory.changes.get(change.outgoing.id)
    if not kept or kept.token != hold.token:
        raise _TakenOver("this run paused, and another took the change over")
    return kept


def _fence(memory: Memory, edit: Edit, change: Change, hold: Lease) -> None:
    kept = _require_hold(memory, edit, change, hold)
    if (kept.until or 0) < time.time() + hold.seconds / 2:
        edit.changes[change.outgoing.id] = kept.but(until=time.time() + hold.seconds)


def _put_off(memory: Memory, edit: Edit, change: Change, hold: Lease) -> None:
    edit.changes[change.outgoing.id] = _require_hold(memory, edit, change, hold).but(until=None)


def _give_up(memory: Memory, edit: Edit, change: Change, hold: Lease) -> None:
    _require_hold(memory, edit, change, hold)
    edit.dropped.append(("changes", change.outgoing.id))


def _record(memory: Memory, edit: Edit, change: Change, hold: Lease, done: Done) -> None:
    _require_hold(memory, edit, change, hold)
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


def _as_stored(change: Change, done: Done) -> dict[str, Any] | None:
    if not (change.packet and done.filed):
        return None
    body = None if is_whole(change.outgoing) else done.outgoing.body
    return with_body(change.packet, body)
