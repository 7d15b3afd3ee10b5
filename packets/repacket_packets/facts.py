"""All that the rules may know of one task. Its prose is read by now, and is here only to quote."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from repacket_packets.context import Context
from repacket_packets.draft import Draft
from repacket_packets.plan import Answer, Retype, Scope
from repacket_packets.reader.base import Reading, Request, Stance
from repacket_packets.task import Task
from repacket_packets.task_ids import TaskId
from repacket_packets.text.exclusions import Conflict

# Of a scope on whose strength alone a task is retyped, with no worker's block to bear it out.
NEAR_CERTAIN = 0.97


@dataclass(frozen=True, slots=True)
class Criteria:
    """A list of acceptance criteria, and what it demands."""

    items: tuple[str, ...] = ()
    reading: Reading[Scope] = field(default_factory=Reading)
    deciding: tuple[str, ...] = ()  # sought only where a defect may have to quote them
    conflicts: tuple[Conflict, ...] = ()  # with the packet's exclusions

    @property
    def scope(self) -> Scope:
        return self.reading.answer or "unclear"

    @property
    def near_certain(self) -> bool:
        is_one_scope = self.scope in ("implementation", "triage")
        return is_one_scope and self.reading.confidence >= NEAR_CERTAIN


@dataclass(frozen=True, slots=True)
class Remark:
    """Where one trusted text stands on a fix."""

    who: str  # such as "a comment by octocat"
    stance: Reading[Stance]
    by_agent: bool = False  # it has an agent's header
    seen: bool = False  # it is older than the work of the worker that blocked the task


@dataclass(frozen=True, slots=True)
class SensitiveSubject:
    name: str
    quote: str
    reader: str = ""


@dataclass(frozen=True, slots=True)
class Thread:
    """What has been said for and against changing code."""

    whole: bool  # it was read from its start
    comments: tuple[Remark, ...] = ()  # the trusted ones that may take a side, oldest first
    report: Remark | None = None  # the body, if its author is trusted
    packet: Remark | None = None
    sensitive: SensitiveSubject | None = None
    missing_details: tuple[str, ...] = ()
    readers: tuple[str, ...] = ()
    failure: str | None = None  # of an endpoint that had to check one of these readings


@dataclass(frozen=True, slots=True)
class Facts:
    task: Task
    context: Context
    filed: Draft  # the packet as it is stored
    packet: Draft  # with an answer's edits, and in the fleet's shape
    well_formed: bool = True  # the fleet's validator passes it, with those edits
    reshaped: tuple[str, ...] = ()  # a sentence for each change of shape
    labels: frozenset[str] = frozenset()  # the issue's, or offline the packet's copy of them
    answer: Answer | None = None  # given now, or earlier for this very packet
    edited: tuple[str, ...] = ()  # the paths that the answer set
    criteria: Criteria = Criteria()
    offered: Criteria = Criteria()  # those that a trusted author gave on the issue
    peer_scopes: Mapping[TaskId, Scope] = field(default_factory=dict)
    blocker: Reading[Request] = field(default_factory=Reading)
    claimed_by_comment: bool = False
    after_merge: str | None = None  # words that show that work may remain though a pull is merged
    target_repos: tuple[str, ...] = ()  # those that trusted text names outright for the change
    thread: Thread | None = None  # read only where an agent may be given leave to change code

    @property
    def retype(self) -> Retype | None:
        """The answer, if it says what kind of task this is."""
        return self.answer if self.answer in ("triage", "implementation") else None

    @property
    def worker_objects(self) -> bool:
        """A worker had the task in hand, and blocked it for its packet."""
        task = self.task
        names_packet = self.blocker.answer in ("kind", "criteria", "exclusion")
        return task.status == "blocked" and (task.blames_packet or names_packet)
