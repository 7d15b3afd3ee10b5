"""Everything beside the task itself that a verdict may rest on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from repacket_packets.issue import Issue
from repacket_packets.plan import Answer


class Evidence(BaseModel):
    """What one source showed. It is stored, so a field is never renamed or made required."""

    model_config = ConfigDict(frozen=True)

    source: Literal["code", "store", "reporter"]
    summary: str  # one plain line
    lines: tuple[str, ...] = ()  # plain text for the packet's `evidence`, most useful first
    markdown: str = ""  # for the comment, with other people's text already quoted
    moved: tuple[str, ...] = ()  # citations that now stand elsewhere, as plain text
    gone: tuple[str, ...] = ()  # citations whose code is gone, as plain text


@dataclass(frozen=True, slots=True)
class Peer:
    """A task, without its packet."""

    id: int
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

    task: int
    action: Literal["requeue", "retire", "answer"]
    packet: Mapping[str, Any]  # the task's packet before the change
    successor: int | None = None  # may equal `task`: Postgres revives a cancelled row's id
    answer: Answer | None = None
    undone: bool = False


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
    answer: Answer | None = None  # from `repacket issue --as`
    # We have already set the labels for the queue's present state; a difference is a person's.
    labels_settled: bool = False
    now: datetime | None = None
    repo_refused: bool = False  # the queue refuses a successor under its repository's name
    # Tasks that wait on this one, and that the queue cannot make wait on another.
    stranded: tuple[int, ...] = ()
