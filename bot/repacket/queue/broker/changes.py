"""Repairs, retirements and undos: written to the journal, taken step by step, then recorded."""

import logging
from contextlib import suppress
from functools import partial
from typing import Any

from repacket.errors import Refused
from repacket.queue.base import REPAIRS, Decision, Lease, Outcome, Oversize, Record
from repacket.queue.broker import ledger
from repacket.queue.broker.journal import Journal
from repacket.queue.broker.leases import lost_lease, record_of
from repacket.queue.broker.memory import Memory, Past, RowChange
from repacket.queue.broker.rows import ENDED, Rows, fingerprint, is_whole
from repacket.queue.broker.steps import Done, NotBegun, Steps, Unfinished, with_body
from repacket.queue.broker.verbs import Overtaken, Verbs, carries, queue_of
from repacket.retry import RetryPolicy
from repacket_packets.task import Task
from repacket_packets.task_ids import TaskId

log = logging.getLogger(__name__)


_HOLD_SECONDS = 60  # at most, for which other runs leave an unfinished change to its owner


class Changes:
    def __init__(self, journal: Journal, rows: Rows, verbs: Verbs, retry: RetryPolicy) -> None:
        self._journal = journal
        self._rows = rows
        self._verbs = verbs
        self._retry = retry

    def commit(self, lease: Lease, review: Decision) -> Outcome:
        memory, task_id = self._journal.read(), review.task.id
        for past in memory.records.values():
            if (past.token, past.record.before.id) == (lease.token, task_id):
                return Outcome(state="applied", successor=past.record.successor)
        if lost := lost_lease(memory, lease, task_id):
            return lost
        hold = Lease(min(lease.seconds, _HOLD_SECONDS))
        try:
            change = self._planned(lease, review)
            self._begin(change, hold, lease)
            done = self._carry_out(change, hold, may_begin=True)
        except (Overtaken, Unfinished, ledger.TakenOver) as error:
            return Outcome(state="overtaken", code="changed", why=str(error))
        except Refused as error:
            return Outcome(state="refused", why=str(error))
        if done.instead:
            why = f"it was cancelled, and then task {done.instead.id} took the key of its repair"
            return Outcome(state="overtaken", code="changed", why=why)
        return Outcome(state="applied", successor=done.filed.id if done.filed else None)

    def undo(self, task_id: TaskId, record: int | None) -> Record:
        self.finish_abandoned()
        past = _latest_change(self._journal.read(), task_id)
        if record not in (None, past.record.id):
            raise Refused(
                f"that change is undone already, or task {task_id} has been changed again since"
            )
        if not past.record.undone:
            hold = Lease(_HOLD_SECONDS)
            try:
                change = self._reversal(past.record)
                self._begin(change, hold, None)
                self._carry_out(change, hold, may_begin=True)
            except (Overtaken, Unfinished, ledger.TakenOver) as error:
                raise Refused(str(error)) from None
            past = self._journal.read().records[past.record.id]
        # The old packet is back under a new id, and that is the task to tell of.
        restored = self._rows.one(past.restored) if past.restored else None
        return past.record.model_copy(update={"before": restored or past.record.before})

    def finish_abandoned(self) -> None:
        idle = {i: c for i, c in self._journal.read().changes.items() if not c.running}
        shelved = [task_id for task_id, change in idle.items() if change.shelved]
        untouched = {row.glance.id for row in self._rows.live_among(shelved)}
        for task_id in sorted(idle.keys() - untouched):
            hold = Lease(_HOLD_SECONDS)
            if not (
                change := self._journal.update(partial(ledger.adopt, task_id=task_id, hold=hold))
            ):
                continue
            try:
                with suppress(Overtaken, ledger.TakenOver):
                    self._carry_out(change, hold, may_begin=False)
            except (Unfinished, Refused) as error:
                log.warning("The change to task %s is not finished: %s.", task_id, error)

    def _planned(self, lease: Lease, review: Decision) -> RowChange:
        now = self._rows.one(review.task.id)
        if not now or fingerprint(now) != review.fingerprint:
            status = now.status if now else "deleted"
            raise Overtaken(f"it changed during the review, and is now {status}")
        if not review.task.is_ours(policy := self._verbs.policy):
            raise Overtaken(f"it is {now.status}, and so not ours to change")
        outgoing = self._verbs.whole(now if isinstance(review.task, Oversize) else review.task)
        if not outgoing.is_ours(policy):
            raise Overtaken("its whole row shows that it is not blocked for its packet")
        packet = review.plan.repaired if review.plan.action == "requeue" else None
        record = record_of(review)
        if packet and not is_whole(review.task) and "body" not in record.edits:
            packet = with_body(packet, outgoing.body)
        return RowChange(
            outgoing=outgoing,
            packet=packet,
            last_holder=self._check_filing(packet, outgoing) if packet else 0,
            record=record,
            review_token=lease.token,
            facts=review.facts,
            deliver=review.deliver,
            relabel=review.relabel,
            evidence=review.evidence,
        )

    def _reversal(self, record: Record) -> RowChange:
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
        return RowChange(
            outgoing=outgoing, packet=packet, last_holder=last_holder, record=record, undo=True
        )

    def _check_filing(self, packet: dict[str, Any], outgoing: Task) -> int:
        """All that can be known before anything is changed. Returns the key's last holder."""
        self._verbs.validate(packet)
        holders = self._rows.with_key(packet["dedupe_key"], [queue_of(packet)])
        for holder in holders:
            if holder.id != outgoing.id and holder.status not in ENDED:
                raise Overtaken(f"task {holder.id} holds the key of the packet to be filed")
        return max(int(task.id) for task in (outgoing, *holders))

    def _begin(self, change: RowChange, hold: Lease, lease: Lease | None) -> None:
        self._journal.update(partial(ledger.begin, change=change, hold=hold, lease=lease))

    def _carry_out(self, change: RowChange, hold: Lease, *, may_begin: bool) -> Done:
        fence = partial(self._journal.update, partial(ledger.fence, change=change, hold=hold))
        steps = Steps(self._rows, self._verbs, change, fence, durable=self._journal.durable)
        retry, task_id = self._retry.retrying(), change.outgoing.id
        try:
            done = retry(steps.take, may_begin=may_begin)
        except (Overtaken, Refused) as error:
            self._journal.update(partial(ledger.require_hold, change=change, hold=hold))
            retry(lambda: self._verbs.release(self._rows.one(task_id)))
            shelve = isinstance(error, NotBegun) and bool(self._rows.live_among([task_id]))
            self._journal.update(partial(ledger.give_up, change=change, hold=hold, shelve=shelve))
            raise
        except Unfinished:
            self._journal.update(partial(ledger.put_off, change=change, hold=hold))
            raise
        self._journal.update(partial(ledger.close, change=change, hold=hold, done=done))
        return done


def _latest_change(memory: Memory, task_id: TaskId) -> Past:
    if any(task_id in (c.outgoing.id, c.record.before.id) for c in memory.under_way()):
        raise Refused(f"a change to task {task_id} is under way; try again in a minute")
    found = [
        past
        for past in memory.history()
        if past.record.plan.action in REPAIRS
        and task_id in (past.record.before.id, past.record.successor, past.restored)
    ]
    if not found:
        raise Refused(
            f"repacket remembers no change to task {task_id}, so there is nothing to undo"
        )
    return max(found, key=lambda past: (not past.record.undone, past.record.id))
