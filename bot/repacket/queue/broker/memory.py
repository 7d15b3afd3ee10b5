"""What we remember at the broker. It is stored, so a field is never renamed or made required."""

import time
from collections.abc import Sequence
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field

from repacket.queue.base import Bookmark, Record, ReplyCommand
from repacket_packets.context import Evidence
from repacket_packets.issue import IssueRef
from repacket_packets.plan import Plan
from repacket_packets.task import Task
from repacket_packets.task_ids import TaskId


class JournalEntry(BaseModel):
    model_config = ConfigDict(frozen=True)

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


class Leased(JournalEntry):
    token: str | None = None
    until: float | None = None  # None once its holder is done

    @property
    def running(self) -> bool:
        return self.until is not None and self.until > time.time()


class Reviewed(Leased):
    """A task's lease, and what its last review rested on."""

    fingerprint: str | None = None
    facts: str | None = None
    issue: IssueRef | None = None
    plan: Plan | None = None  # None for a healthy task


class Past(JournalEntry):
    record: Record
    token: str  # of the lease that committed it
    restored: TaskId | None = None  # the task that an undo filed


class RowChange(Leased):
    """A change to the fleet's rows that was begun, with all that it takes to finish it."""

    outgoing: Task  # is cancelled, unless it was already
    packet: dict[str, Any] | None = None  # is filed
    last_holder: int = 0  # of the packet's key, when we began: what we file comes after it
    record: Record
    undo: bool = False
    # Called off while its owner was silent, and kept in case that owner's cancel still arrives.
    shelved: bool = False
    review_token: str = ""
    facts: str | None = None
    deliver: bool = True
    relabel: bool = True
    evidence: Sequence[Evidence] = ()

    @property
    def lacks_body(self) -> bool:
        """Whether the packet was made without sight of the old body, and is to keep it."""
        return not ("body" in self.outgoing.model_fields_set or "body" in self.record.edits)

    @property
    def twin(self) -> TaskId | None:
        """The task that must stay if the outgoing one goes as its double."""
        return None if self.undo else self.record.plan.duplicate_of


class Waiting(Leased):
    """An entry of the outbox."""

    queued_at: float
    version: int = 1
    relabel: bool = False
    not_before: float = 0
    failures: int = 0
    error: str | None = None
    set_aside: bool = False


class Posted(JournalEntry):
    issue: IssueRef
    comment_id: str | None = None
    labelled_for: str | None = None
    writes: Sequence[float] = ()  # their times, for an hour
    waiting: Waiting | None = None
    replies: dict[str, ReplyCommand] = Field(default_factory=dict)


class QueueNames(JournalEntry):
    names: Sequence[str]
    at: float  # when the broker was asked


class Memory(BaseModel):
    """Issues are keyed as OWNER/REPO#N, and records by their ids; reviews and changes by task."""

    reviews: dict[TaskId, Reviewed] = Field(default_factory=dict)
    changes: dict[TaskId, RowChange] = Field(default_factory=dict)
    records: dict[int, Past] = Field(default_factory=dict)
    issues: dict[str, Posted] = Field(default_factory=dict)
    evidence: dict[str, dict[str, Evidence]] = Field(default_factory=dict)
    bookmarks: dict[str, Bookmark] = Field(default_factory=dict)
    queues: dict[str, QueueNames] = Field(default_factory=dict)  # one entry

    def under_way(self) -> list[RowChange]:
        return [change for change in self.changes.values() if not change.shelved]

    def is_changing(self, task_id: TaskId, key: str | None = None) -> bool:
        """Whether the task is one of the two sides of an unfinished change."""
        return any(
            change.outgoing.id == task_id or (change.packet and change.packet["dedupe_key"] == key)
            for change in self.under_way()
        )

    def history(self) -> list[Past]:
        return [self.records[number] for number in sorted(self.records)]


class JournalEdit(Memory):
    """The entries to set, and as (table, key), those to drop."""

    dropped: list[tuple[str, int | str]] = Field(default_factory=list)

    def keys(self) -> list[tuple[str, int | str]]:
        written = [(table, key) for table in Memory.model_fields for key in getattr(self, table)]
        return written + self.dropped

    def add_record(self, memory: Memory, record: Record, token: str) -> None:
        number = max((*memory.records, *self.records), default=0) + 1
        self.records[number] = Past(record=record.model_copy(update={"id": number}), token=token)
