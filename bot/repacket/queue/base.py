"""The queue as the worker sees it: operations, not SQL, since a broker has no SQL."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple, Protocol
from uuid import uuid4

from pydantic import BaseModel, ValidationInfo, field_validator

from repacket_packets.context import Evidence, Peer
from repacket_packets.issue import IssueRef
from repacket_packets.own_task import own_task
from repacket_packets.plan import Action, Answer, Plan
from repacket_packets.policy import Policy
from repacket_packets.task import Task
from repacket_packets.task_ids import TaskId
from repacket_packets.values import at

REPAIRS = ("requeue", "retire")  # the actions that change a task
MAX_ROW_BYTES = 1_000_000  # as JSON; `repacket.reviewable_row` has the same number


@dataclass(frozen=True)
class Lease:
    """The token is ours before the claim, so that a claim whose reply was lost can be repeated."""

    seconds: float
    token: str = field(default_factory=lambda: str(uuid4()))


class Survey(NamedTuple):
    live: int  # tasks in the queues asked for, whatever else was filtered on
    groups: list[list[TaskId]]  # ids of live tasks that share an issue number, oldest group first


class Glance(NamedTuple):
    """A live task without its packet: enough to tell whether it needs a review."""

    id: TaskId
    status: str
    kind: str | None
    dedupe_key: str | None
    queue: str
    packet_blocked: bool
    repo: str | None
    number: int | None
    pulls: Sequence[float]  # the numbers under `prs`
    fingerprint: str  # changes with the packet, the status or the attempts
    leased: bool = False  # some bot is reviewing it now
    reviewed_fingerprint: str | None = None
    reviewed_facts: str | None = None  # None if no review of it stands
    reviewed_action: Action | None = None  # None if it was found healthy
    labelled_for: str | None = None  # from the last delivery to its issue
    undelivered: bool = False  # its issue is in the outbox
    block_class: str | None = None  # of a worker's block that waits for no other task
    stranded: Sequence[TaskId] = ()  # tasks that wait on it, and that the queue cannot repoint

    def is_ours(self, policy: Policy) -> bool:
        """As `Task.is_ours`."""
        if self.status == "queued" or self.packet_blocked:
            return True
        return bool(self.block_class) and self.block_class not in policy.foreign_block_classes

    def peer(self) -> Peer:
        return Peer(*self[:6])


class Unreadable(Task):
    """Stands for a row that could not be parsed, such as one nested hundreds deep."""

    why: str


class Oversize(Task):
    """Stands for a row over MAX_ROW_BYTES, and holds only what names its work."""

    size: int


class WorkerClaim(NamedTuple):
    """A task that one of the fleet's workers holds."""

    task: TaskId
    queue: str
    worker: str | None
    lane: str | None
    session: str | None
    since: datetime | None
    until: datetime | None  # the end of its lease
    attempts: int
    max_attempts: int | None
    held_before: bool
    repo: str | None
    issue: IssueRef | None

    @classmethod
    def of(cls, task: Task, session_path: Sequence[str]) -> "WorkerClaim":
        row = dict(task)

        def text(*path: str) -> str | None:
            return found if isinstance(found := at(row, *path), str) else None

        def time(column: str) -> datetime | None:
            try:
                moment = datetime.fromisoformat(text(column) or "")
            except ValueError:
                return None
            return moment if moment.tzinfo else moment.replace(tzinfo=UTC)

        return cls(
            *(task.id, task.queue, text("worker_id"), text("lane_id"), text(*session_path)),
            *(time("claimed_at"), time("lease_until"), task.attempts, task.max_attempts),
            # To resume a parked task spends no attempt.
            held_before=task.attempts > 1 or bool(text("result", "park_reason")),
            repo=text("payload", "repo"),
            issue=task.issue_ref,
        )


class Bookmark(NamedTuple):
    """When the tracker's updates were last followed, and when every issue was last read."""

    at: float
    full_pass_at: float


class Approval(NamedTuple):
    """A review that found nothing and has nothing to deliver."""

    task: TaskId
    fingerprint: str
    facts: str | None
    issue: IssueRef | None


class Ruling(NamedTuple):
    """What a person has decided about one task."""

    answer: Answer
    edits: Mapping[str, Any] = {}  # new values, by dotted path from the envelope
    reply: str | None = None  # the key of the reply that gave it


class ReplyCommand(BaseModel):
    """A `/repacket` command in a comment, and what came of it."""

    comment: str  # the comment's id
    task: TaskId | None = None  # if the command names one
    author: str
    command: str
    outcome: Literal["done", "refused"]
    why: str
    at: datetime

    @property
    def key(self) -> str:
        return reply_key(self.comment, self.task)


def reply_key(comment: str, task: TaskId | None) -> str:
    return f"{comment} {task or ''}".strip()


@dataclass(frozen=True)
class Decision:
    """A plan for a task, with all that its commit stores."""

    task: Task
    fingerprint: str
    facts: str | None  # what the review is remembered by; with None, it is due again
    issue: IssueRef | None  # where the issue is now
    plan: Plan
    deliver: bool = False  # put the issue in the outbox
    relabel: bool = False  # and let that delivery set labels
    evidence: Sequence[Evidence] = ()
    ruling: Ruling | None = None
    run: str | None = None


# changed: the task, or one that its plan rests on. taken: another run has or had its lease.
Obstacle = Literal["changed", "taken", "locked", "lease_ran_out"]


class Outcome(BaseModel):
    """`overtaken`: the queue moved on. `refused`: it turned the change down. Neither changed it."""

    state: Literal["applied", "overtaken", "refused"]
    code: Obstacle | None = None  # for `overtaken`
    successor: TaskId | None = None
    why: str = ""


class Record(BaseModel):
    """A past review that found a defect, changed a task or took an answer."""

    id: int
    at: datetime
    issue: IssueRef | None
    plan: Plan
    before: Task
    answer: Answer | None = None
    edits: dict[str, Any] = {}
    reply: str | None = None  # the key of the reply that gave the answer
    run: str | None = None
    successor: TaskId | None = None
    successor_status: str | None = None
    undone: bool = False

    @field_validator("before", mode="before")
    @classmethod
    def _as_task(cls, row: Any, info: ValidationInfo) -> Any:
        """The context is the mapping, if the row is of a team's own table."""
        return own_task(row, info.context) if info.context else row

    @property
    def is_change(self) -> bool:
        return self.plan.action in REPAIRS


class Background(BaseModel):
    records: list[Record] = []  # oldest first
    evidence: list[tuple[IssueRef, Evidence]] = []
    replies: list[tuple[IssueRef, ReplyCommand]] = []
    holders: list[Peer] = []  # live or done tasks that hold one of the keys
    refused_repos: list[str] = []  # names under which the queue takes no packet


class LastReview(BaseModel):
    fingerprint: str | None
    plan: Plan | None


class Delivery(BaseModel):
    """A leased entry of the outbox, with all that we remember of its issue."""

    issue: IssueRef
    version: int
    relabel: bool
    failures: int = 0
    comment_id: str | None = None
    labelled_for: str | None = None
    evidence: list[Evidence] = []
    reviews: dict[TaskId, LastReview] = {}  # by task
    records: list[Record] = []  # oldest first
    replies: list[ReplyCommand] = []


@dataclass
class Receipt:
    """How a delivery went. `postponed` is nobody's fault; `failed` counts against it."""

    state: Literal["done", "postponed", "failed", "set_aside"] = "done"
    error: str | None = None
    retry_after: float = 0
    comment_id: str | None = None
    labelled_for: str | None = None
    writes: int = 0


class Undelivered(BaseModel):
    issue: IssueRef
    set_aside: bool
    error: str | None = None


class Backlog(BaseModel):
    questions: dict[TaskId, Plan] = {}  # by task
    deliveries: list[Undelivered] = []


class Health(BaseModel):
    missing: list[str] = []  # parts of the fleet's contract that we need and lack
    open_to: list[str] = []  # public roles that can call our functions
    live: int = 0
    last_claim: datetime | None = None


class TaskQueue(Protocol):
    """Every call is safe to repeat, but for the enqueue of a packet that has no key."""

    def survey(
        self,
        queues: Collection[str] = (),
        *,
        ids: Collection[TaskId] | None = None,
        numbers: Collection[int] | None = None,
    ) -> Survey:
        """The groups with a task in these queues; with `ids` or `numbers`, only those named."""

    def glance(self, ids: Sequence[TaskId]) -> list[Glance]:
        """Those that are still live, by id."""

    def read(self, ids: Sequence[TaskId]) -> list[Task]:
        """Whole rows, by id, with no lease."""

    def claim(self, lease: Lease, due: Sequence[Glance]) -> list[Task]:
        """Lease those that are still as glanced at, and that no other bot holds or has done."""

    def whole(self, task: Task) -> Task:
        """A claimed task with every column, for a queue that charges extra for some."""

    def renew(self, lease: Lease, ids: Sequence[TaskId]) -> None:
        """Extend those of these leases that no other bot has taken, even if they have run out."""

    def release(self, lease: Lease, ids: Sequence[TaskId]) -> None:
        """Give up those of these leases that were not committed; their tasks are then due."""

    def worker_claims(
        self, queues: Collection[str], session_path: Sequence[str]
    ) -> list[WorkerClaim]:
        """By task. `session_path` leads from a row to the id of its worker's session."""

    def release_worker_claim(self, claim: WorkerClaim, session_path: Sequence[str]) -> bool:
        """Put the task back in line if it is still under this very claim, in this session."""

    def bookmark(self, reader: str) -> Bookmark | None: ...

    def set_bookmark(self, reader: str, bookmark: Bookmark) -> None: ...

    def background(
        self,
        ids: Collection[TaskId],
        issues: Collection[IssueRef],
        keys: Collection[str],
        repos: Collection[str] = (),
    ) -> Background:
        """Their records, evidence and replies, who holds these keys, and the refused names."""

    def changed_issues(self, days: int) -> list[IssueRef]:
        """Those on which we told of a change in the last days, unless it was undone."""

    def approve(self, lease: Lease, approvals: Sequence[Approval]) -> None:
        """Remember that these tasks are healthy."""

    def commit(self, lease: Lease, reviews: Sequence[Decision]) -> list[Outcome]:
        """Apply each plan whole or not at all. A successor counts as reviewed on the same facts.

        Tasks that waited on the task then wait on its successor, or on the task that it doubled.
        """

    def tidy(self) -> None:
        """Before a run: settle what earlier runs and ended tasks left behind."""

    def undo(self, task_id: TaskId, record: int | None = None) -> Record:
        """Revert the latest repair of this task, or the one that made it. Raises Refused.

        With `record`, that repair must be the one.
        """

    def sync(
        self,
        issue: IssueRef,
        evidence: Sequence[Evidence],
        *,
        relabel: bool = False,
        replies: Sequence[ReplyCommand] = (),
    ) -> None:
        """Keep evidence by its source and replies by their keys; put the issue in the outbox."""

    def claim_deliveries(
        self, lease: Lease, limit: int, issues: Collection[IssueRef] | None = None
    ) -> list[Delivery]:
        """Lease entries that are due, but none that has already failed under this lease."""

    def finish_delivery(self, lease: Lease, delivery: Delivery, receipt: Receipt) -> None:
        """An entry that was synced again meanwhile stays in the outbox."""

    def recent_writes(self) -> list[float]:
        """The age in seconds of each write to the tracker in the last hour."""

    def enqueue(self, packet: Mapping[str, Any]) -> Task:
        """File a packet as it is. Raises Refused, also when a different packet holds its key."""

    def kinds(self) -> list[str]:
        """The words that a team's own table has for kinds, the commonest first."""

    def tasks(self) -> Iterator[Task]:
        """Every task, finished ones too, by id."""

    def records(self) -> Iterator[Record]: ...

    def backlog(self) -> Backlog: ...

    def inspect(self) -> Health: ...

    def close(self) -> None: ...
