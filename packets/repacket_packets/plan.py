"""The result of a review. Plans are stored, so a field is never renamed or made required."""

from enum import StrEnum, auto
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from repacket_packets.task_ids import TaskId

Action = Literal["keep", "relabel", "requeue", "retire", "escalate"]
Scope = Literal["triage", "implementation", "mixed", "unclear"]
Retype = Literal["triage", "implementation"]
Answer = Literal[Retype, "unblock", "retire", "leave", "edit"]

# The word for each answer in a `/repacket` reply, in a question's `answers` and in the policy.
REPLIES: dict[str, Answer] = {
    "fix": "implementation",
    "triage": "triage",
    "unblock": "unblock",
    "retire": "retire",
    "leave": "leave",
}


class DefectKind(StrEnum):
    """What can be wrong with a task. docs/defects.md describes each."""

    FOREIGN_REPO = auto()
    HARD_STOP = auto()
    ALREADY_DONE = auto()
    DUPLICATE = auto()
    PING_PONG = auto()
    STALLED_WORKER = auto()

    KIND_MISMATCH = auto()
    INHERITED_CRITERIA = auto()
    STALE_CRITERIA = auto()
    SCOPE_CONFLICT = auto()
    TOO_LARGE = auto()
    NEEDLESS_QUARANTINE = auto()
    NOTHING_TO_DO = auto()
    UNEXPLAINED_BLOCK = auto()
    STALE_EVIDENCE = auto()
    PRIORITY_INVERTED = auto()
    LABEL_DRIFT = auto()
    TRANSFERRED_ISSUE = auto()

    UNKNOWN_KIND = auto()
    BAD_DEDUPE_KEY = auto()
    IDENTITY_CONFLICT = auto()
    BAD_PRIORITY = auto()
    MISSING_DEDUPE_STAMP = auto()
    MISPLACED_FIELD = auto()
    MISSING_FIELD = auto()
    MISSING_TARGET_REPO = auto()
    RENAMED_REPO = auto()
    OVERSIZE = auto()

    # These stand in the way of a repair, so they are only ever the cause of a question.
    OBJECTION = auto()
    UNCONFIRMED = auto()
    SENSITIVE = auto()
    UNREAD_THREAD = auto()
    BLOCKED_AGAIN = auto()
    DEPENDANTS = auto()


# The worker reads the packet and not our history, so an answer is told to it in the body.
RULINGS = {
    "triage": "Ruled to be triage: end with a verdict. Criteria that ask for a change describe the"
    " work that follows.",
    "implementation": "Ruled to be implementation work: make the change, and do not stop at a"
    " verdict.",
}


class Defect(BaseModel):
    model_config = ConfigDict(frozen=True)

    kind: str  # a `DefectKind`, perhaps of a later release
    detail: str  # plain text, which quotes the words that show it


class LabelChange(BaseModel):
    model_config = ConfigDict(frozen=True)

    add: tuple[str, ...] = ()
    remove: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.add or self.remove)


class Question(BaseModel):
    model_config = ConfigDict(frozen=True)

    text: str  # plain text
    command: str  # the one command that answers it
    reason: str = ""  # why the bot may not decide
    quote: str = ""  # the words behind that reason
    defect: str = ""  # the `DefectKind` that is to be repaired
    cause: str = ""  # the `DefectKind` that stands in the way, which may be the same
    also: tuple[str, ...] = ()  # the other obstacles that an answer would overrule, with quotes
    # The replies that end it, the likeliest first: those of `REPLIES`, or `set PATH=VALUE`.
    answers: tuple[str, ...] = ()


class Plan(BaseModel):
    model_config = ConfigDict(frozen=True)

    action: Action
    scope: Scope = "unclear"
    defects: tuple[Defect, ...] = ()
    reason: str = ""  # one plain sentence: why this action
    repaired: dict[str, Any] | None = None  # the whole new packet, for `requeue`
    labels: LabelChange = LabelChange()
    question: Question | None = None  # for `escalate`
    duplicate_of: TaskId | None = None  # for `retire`: the task that must still be live at commit
    silent: bool = False  # nothing may be written to the issue: a hard stop, or it is not open
    revisit: bool = False  # time alone may change this verdict, so it is not remembered
    readers: tuple[str, ...] = ()  # those whose readings decided it
