"""The steps of a change. Each follows from the broker's rows, so any run can take them up."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from repacket.errors import Refused
from repacket.queue.broker.memory import RowChange
from repacket.queue.broker.rows import ENDED, Rows, column, is_whole
from repacket.queue.broker.verbs import Overtaken, Verbs, carries, queue_of
from repacket_packets.plan import RULINGS
from repacket_packets.task import Task

# Columns of the broker's that a packet may set, and that the rules never see.
_CARRIED = ("manual_only", "platform", "resume_session_id", "required_budget_minutes", "metadata")


class Unfinished(Exception):
    """It can be neither finished nor taken back now. It stays in the journal for the next run."""


class NotBegun(Overtaken):
    """Its owner fell silent before it changed anything, and its verdict may be stale by now."""


class Done(NamedTuple):
    outgoing: Task  # as it was, with every column that came to light
    filed: Task | None = None
    instead: Task | None = None  # another's task, which took the key between cancel and enqueue


class Steps:
    """Overtaken and Refused mean that we have not cancelled the outgoing task, nor doubled it."""

    def __init__(
        self,
        rows: Rows,
        verbs: Verbs,
        change: RowChange,
        fence: Callable[[], None],
        *,
        durable: bool,
    ) -> None:
        self._rows = rows
        self._verbs = verbs
        self._change = change
        self._outgoing = change.outgoing
        self._fence = fence  # comes before each write; raises if the change is no longer ours
        self._durable = durable

    def take(self, *, may_begin: bool) -> Done:
        change = self._change
        filed = self._find_filed()
        if filed is None and not may_begin and not self._was_cancelled():
            raise NotBegun
        if filed is None and change.packet and self._can_file_first():
            filed = self._file_first()
        if filed is None:
            return self._cancel_first()
        if self._outgoing.status != "cancelled":
            self._cancel_for(filed)
        return self._done(filed)

    def _find_filed(self) -> Task | None:
        if not (packet := self._change.packet):
            return None
        holders = self._rows.with_key(packet["dedupe_key"], [queue_of(packet)])
        later = (task for task in holders if int(task.id) > self._change.last_holder)
        return next((task for task in later if carries(task, packet)), None)

    def _was_cancelled(self) -> bool:
        now = self._rows.one(self._outgoing.id)
        return bool(now and now.status == "cancelled" and self._outgoing.status != "cancelled")

    def _can_file_first(self) -> bool:
        if self._outgoing.status == "cancelled":
            return True
        packet = self._packet()
        place = packet["dedupe_key"], packet.get("queue")
        same_place = place == (self._outgoing.dedupe_key, self._outgoing.queue)
        return is_whole(self._outgoing) and not same_place and not self._was_cancelled()

    def _file_first(self) -> Task | None:
        """None if the outgoing task itself stands in the way."""
        if self._outgoing.status == "cancelled":
            self._fence()
        elif self._hold().status in ENDED:
            raise Overtaken(f"task {self._outgoing.id} has ended")
        row, absorbed = self._verbs.enqueue(self._packet())
        if row.id == self._outgoing.id:
            return None
        if not absorbed or (
            int(row.id) > self._change.last_holder and carries(row, self._packet())
        ):
            return row
        if row.status in ENDED:
            raise Refused(f"the broker takes this work to be done already, by task {row.id}")
        raise Overtaken(f"task {row.id} ({row.status}) has this work already")

    def _cancel_for(self, filed: Task) -> None:
        """Both tasks exist. One of them must go, and never one that a worker has."""
        if filed.status in ("cancelled", "failed") and not self._was_cancelled():
            raise Overtaken(f"task {filed.id}, which was to replace it, is {filed.status}")
        try:
            if (now := self._hold()).status not in ENDED:
                self._verbs.cancel(now, self._reason(), "superseded", filed.id)
        except (Overtaken, Refused) as error:
            self._withdraw(filed, error)

    def _withdraw(self, filed: Task, cause: Exception) -> None:
        try:
            self._fence()
            now = self._rows.one(filed.id) or filed
            self._verbs.hold(now, may_claim=self._durable)
            self._verbs.cancel(now, f"{cause}.", "duplicate", self._outgoing.id)
        except (Overtaken, Refused) as error:
            both = f"tasks {self._outgoing.id} and {filed.id} have the same work for now"
            raise Unfinished(f"{both}, as {cause}, and {error}") from error
        # A triage that ended just now has handed its fix on to the task that we cancelled.
        if (outgoing := self._rows.one(self._outgoing.id)) and outgoing.status == "done":
            self._verbs.enqueue(self._packet())
        raise cause

    def _cancel_first(self) -> Done:
        change = self._change
        if change.packet and not self._durable:
            raise Overtaken(
                "it would have to be cancelled before its repair is filed, and the broker's "
                "build cannot keep the packet in between"
            )
        now, twin = self._hold(), change.twin
        if twin and now.status not in ENDED and not self._rows.live_among([twin]):
            raise Overtaken(f"task {twin}, which it doubled, has ended")
        resolution = "duplicate" if twin else "obsolete"
        if not (row := self._verbs.cancel(now, self._reason(), resolution, twin)):
            raise Overtaken(f"someone else ended task {now.id}")
        if not is_whole(self._outgoing) and is_whole(row):
            unseen = {name: column(row, name) for name in _CARRIED} | {"body": row.body}
            self._outgoing = self._outgoing.model_copy(update=unseen)
        return self._file_last() if change.packet else Done(self._outgoing)

    def _file_last(self) -> Done:
        packet = self._packet()
        self._fence()
        try:
            row, absorbed = self._verbs.enqueue(packet)
            if absorbed and row.status in ENDED and int(row.id) <= int(self._outgoing.id):
                # The outgoing task was live after that one was done, so the work is still wanted.
                why = f"It takes the place of task {self._outgoing.id}, which was live."
                packet["payload"] = packet["payload"] | {"dedupe_override": why}
                row, absorbed = self._verbs.enqueue(packet)
        except Refused as error:
            lost = f"task {self._outgoing.id} is cancelled, and the broker refused its successor"
            raise Unfinished(f"{lost}: {error}") from error
        if absorbed and not carries(row, packet):
            return Done(self._outgoing, instead=row)
        return self._done(row)

    def _done(self, filed: Task) -> Done:
        before = self._change.record.before
        if self._change.undo and before.status == "blocked" and before.reason_class:
            self._fence()
            filed = self._rows.one(filed.id) or filed
            with suppress(Overtaken, Refused):  # a worker was quicker, or it is not due yet
                self._verbs.hold(filed, may_claim=self._durable)
                self._verbs.block(filed, like=before)
        filed = self._rows.one(filed.id) or filed
        self._verbs.release(filed)  # if an earlier try had claimed it
        return Done(self._outgoing, filed)

    def _hold(self) -> Task:
        """The outgoing task as it is now: ended, or out of the workers' reach."""
        self._fence()
        if not (now := self._rows.one(self._outgoing.id)):
            raise Overtaken(f"task {self._outgoing.id} was deleted")
        if now.status in ENDED:
            return now
        if now.payload != self._outgoing.payload or now.priority != self._outgoing.priority:
            raise Overtaken(f"the packet of task {now.id} has changed")
        if now.status == "blocked" and not (self._change.undo or now.is_ours(self._verbs.policy)):
            raise Overtaken(f"task {now.id} is now blocked for another reason")
        self._verbs.hold(now, may_claim=self._durable)
        return now

    def _reason(self) -> str:
        record = self._change.record
        if self._change.undo:
            return f"The repair of task {record.before.id} was undone."
        return record.plan.reason

    def _packet(self) -> dict[str, Any]:
        change = self._change
        assert change.packet
        source = change.record.before if change.undo else self._outgoing
        carried = {name: value for name in _CARRIED if (value := column(source, name))}
        packet = carried | change.packet
        if change.lacks_body and not change.undo:
            return with_body(packet, self._outgoing.body)
        return packet


def with_body(packet: dict[str, Any], body: str | None) -> dict[str, Any]:
    """A repair that was made without sight of the body, which at most adds a ruling to it."""
    added = packet.get("body") or ""
    if not body or body.strip() in added:
        return packet
    if added:
        for ruling in RULINGS.values():
            body = body.replace(ruling, "")
        body = f"{body.rstrip()}\n\n{added}".lstrip()
    return packet | {"body": body}
