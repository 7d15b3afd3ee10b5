"""Everything beside the task itself that a verdict may rest on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict

from repacket_packets.issue import Issue
from repacket_packets.plan import Answer
from repacket_packets.task_ids import TaskId
from repacket_packets.text.provenance import PacketLine
from repacket_packets.text.redact import redact, redact_quoted

_Redacted = Annotated[str, AfterValidator(redact)]


class Evidence(BaseModel):
    """What one source showed. It is stored, so a field is never renamed or made required.

    Its text is redacted as it is made or loaded, so no source can forget to.
    """

    model_config = ConfigDict(frozen=True)

    source: Literal["code", "store", "reporter", "worker"]
    summary: _Redacted  # one plain line
    lines: tuple[_Redacted, ...] = ()  # for the packet's `evidence`, most useful first
    # For the comment, with other people's text already quoted.
    markdown: Annotated[str, AfterValidator(redact_quoted)] = ""
    moved: tuple[_Redacted, ...] = ()  # citations that now stand elsewhere, as plain text
    gone: tuple[_Redacted, ...] = ()  # citations whose code is gone, as plain text
    renamed: dict[str, str] = {}  # a cited file's path, and the path that git gives it now
    deleted: tuple[str, ...] = ()  # cited files that existed, and are gone with their cited code

    if TYPE_CHECKING:  # What is loaded is plain text. What our code makes must be a PacketLine.

        def __init__(
            self,
            *,
            source: Literal["code", "store", "reporter", "worker"],
            summary: str,
            lines: tuple[PacketLine, ...] = (),
            markdown: str = "",
            moved: tuple[PacketLine, ...] = (),
            gone: tuple[PacketLine, ...] = (),
            renamed: Mapping[str, str] = ...,
            deleted: tuple[str, ...] = (),
        ) -> None: ...


@dataclass(frozen=True, slots=True)
class Peer:
    """A task, without its packet."""

    id: TaskId
    status: str
    kind: str | None = None
    dedupe_key: str | None = None
    queue: str = ""
    packet_blocked: bool = False  # blocked, and for its packet
    malformed: bool = False  # a required field of its payload is missing or misshapen
    spent: bool = False  # queued, but out of attempts, so that no worker can claim it
    criteria: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class PastChange:
    """Something that the bot did to a task, or was told about one."""

    task: TaskId
    action: Literal["requeue", "retire", "answer"]
    packet: Mapping[str, Any]  # the task's packet before the change
    successor: TaskId | None = None  # may equal `task`: Postgres revives a cancelled row's id
    answer: Answer | None = None
    undone: bool = False
    edits: Mapping[str, Any] = field(default_factory=dict)  # of the answer `edit`

    def is_of(self, packet: Mapping[str, Any]) -> bool:
        return all(self.packet.get(name) == packet.get(name) for name in ("dedupe_key", "payload"))


@dataclass(frozen=True, slots=True)
class Context:
    """The default is the offline view: no issue, no queue and no clock."""

    issue: Issue | None = None
    pulls: Mapping[int, Issue | None] = field(default_factory=dict)  # the packet's `prs`
    # The issue's other live tasks, and live or done tasks that hold a key that a repair would
    # take. None means that no queue was looked at.
    peers: Sequence[Peer] | None = None
    history: Sequence[PastChange] = ()  # of this task and its issue, oldest first
    evidence: Sequence[Evidence] = ()
    answer: Answer | None = None  # given just now
    edits: Mapping[str, Any] = field(default_factory=dict)  # of the answer `edit`, by dotted path
    # We have already set the labels for the queue's present state; a difference is a person's.
    labels_settled: bool = False
    now: datetime | None = None
    repo_refused: bool = False  # the queue refuses a successor under its repository's name
    # Tasks that wait on this one, and that the queue cannot make wait on another.
    stranded: tuple[TaskId, ...] = ()
