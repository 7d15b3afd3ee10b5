"""A row of the queue, in the fleet's shape."""

import math
import re
from datetime import datetime
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from repacket_packets.context import Peer
from repacket_packets.issue import IssueRef
from repacket_packets.models import Payload
from repacket_packets.policy import Policy
from repacket_packets.task_ids import TaskId
from repacket_packets.values import at, is_number, is_repo, moment, texts

_DIGITS = re.compile(r"[1-9][0-9]{0,17}")
_KEY_ISSUE = re.compile(rf":issue:({_DIGITS.pattern})(?::|\Z)")


class Task(BaseModel):
    """Any stored row loads, however broken its packet; `payload` is kept as it was stored."""

    model_config = ConfigDict(extra="allow", frozen=True)

    id: TaskId
    status: str
    queue: str = "general"
    title: str = ""
    body: str | None = None
    payload: Any = None
    dedupe_key: str | None = None
    priority: int = 50
    attempts: int = 0
    max_attempts: int | None = None
    not_before: str | None = None
    result: Any = None
    progress: Any = None
    last_error: str | None = None
    created_at: datetime | None = None
    # In a team's own table: the values that its mapping picks, as they are stored.
    own_fields: dict[str, Any] | None = Field(None, exclude=True)

    def packet(self) -> dict[str, Any]:
        """The envelope and payload, in the shape in which a feeder files them."""
        envelope = {
            "queue": self.queue,
            "title": self.title,
            "body": self.body,
            "priority": self.priority,
            "dedupe_key": self.dedupe_key,
            "not_before": self.not_before,
            "max_attempts": self.max_attempts,
        }
        packet: dict[str, Any] = {k: value for k, value in envelope.items() if value is not None}
        packet["payload"] = self.payload
        return packet

    @property
    def reason_class(self) -> Any:
        """What a worker gave as the class of its block."""
        return at(self.result, "reason_class") or at(self.progress, "reason_class")

    @property
    def blocker(self) -> str:
        """The words of whoever blocked the task."""
        told = (at(self.result, "blocker"), at(self.progress, "blocker"), self.last_error)
        return next((text for text in told if text and isinstance(text, str)), "")

    @property
    def quarantined(self) -> bool:
        """Blocked by the fleet's validator as it was claimed, and not by a worker."""
        return self.status == "blocked" and (self.last_error or "").startswith(
            "quarantined by claim path"
        )

    @property
    def packet_blocked(self) -> bool:
        """Blocked for its packet, and for nothing else."""
        if self.status != "blocked" or self._has_dependencies:
            return False
        return self.reason_class == "packet_defect" if self.reason_class else self.quarantined

    @property
    def blames_packet(self) -> bool:
        """Whether its class does. In a team's own table, a block that gives no reason may."""
        is_untold = self.own_fields is not None and not self.blocker
        return self.reason_class == "packet_defect" or is_untold

    @property
    def block_class(self) -> str | None:
        """The class of a worker's block that waits for no other task."""
        is_told = self.status == "blocked" and self.reason_class and not self._has_dependencies
        return str(self.reason_class) if is_told else None

    def is_ours(self, policy: Policy) -> bool:
        """Whether its packet may be repaired: it is queued, or waits for nothing else."""
        if self.status != "blocked" or self.packet_blocked:
            return self.status in ("queued", "blocked")
        return self.block_class not in (None, *policy.foreign_block_classes)

    @property
    def _has_dependencies(self) -> bool:
        places = (self.result, self.progress, self.model_extra)
        return any(at(place, "blocked_deps") for place in places)

    @property
    def worked_at(self) -> datetime | None:
        """When the worker that blocked the task took it, or else blocked it."""
        return moment(at(self.model_extra, "claimed_at") or at(self.model_extra, "updated_at"))

    @property
    def issue_ref(self) -> IssueRef | None:
        return issue_ref(self.payload, self.dedupe_key)

    def peer(self) -> Peer:
        kind = at(self.payload, "kind")
        return Peer(
            self.id,
            self.status,
            kind if isinstance(kind, str) else None,
            self.dedupe_key,
            self.queue,
            self.packet_blocked,
            malformed=not _is_well_formed(self.payload),
            spent=self.status == "queued" and self.attempts >= (self.max_attempts or math.inf),
            criteria=tuple(texts(at(self.payload, "acceptance"))),
        )


def issue_ref(payload: Any, key: Any) -> IssueRef | None:
    """The issue that a packet is about: the payload's number, or else the key's."""
    repo = at(payload, "repo")
    number = at(payload, "issue", "number")
    if isinstance(number, str) and _DIGITS.fullmatch(number):
        number = int(number)
    if not is_number(number):
        found = _KEY_ISSUE.search(key) if isinstance(key, str) else None
        number = int(found[1]) if found else None
    return IssueRef(repo, number) if number and is_repo(repo) else None


def _is_well_formed(payload: Any) -> bool:
    try:
        Payload.model_validate(payload)
    except ValidationError:
        return False
    return True
