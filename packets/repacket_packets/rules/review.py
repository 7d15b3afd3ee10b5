"""The working state of one review, which each rule reads and adds to."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from repacket_packets.context import Context
from repacket_packets.issue import IssueRef
from repacket_packets.plan import Answer, Defect, Scope
from repacket_packets.policy import Policy
from repacket_packets.scope import ScopeModel
from repacket_packets.task import Task, issue_ref

REFILE = "Cancel the task and file a corrected packet."
OR_TRIAGE = "If only a verdict is wanted, answer with --as triage."
IS_IT_A_FIX = f"Should an agent change code for this? {OR_TRIAGE}"


class Ask(NamedTuple):
    """Something that the bot may not decide."""

    reason: str
    question: str
    answer: Answer | None = None  # the `--as` that settles it; None if something must be corrected


@dataclass(slots=True)
class Review:
    task: Task
    original: dict[str, Any]
    packet: dict[str, Any]  # the original itself, until `edit` makes it the successor's draft
    payload: dict[str, Any]  # of `packet`; empty if that has none
    labels: Collection[str]  # the issue's, or offline the packet's copy of them
    context: Context
    policy: Policy
    model: ScopeModel | None
    answer: Answer | None
    scope: Scope = "unclear"
    silent: bool = False
    defects: list[Defect] = field(default_factory=list)
    asks: list[Ask] = field(default_factory=list)
    repaired: bool = False
    superseded: dict[str, Any] = field(default_factory=dict)  # what a repair replaced, by field

    @property
    def kind(self) -> str:
        kind = self.payload.get("kind")
        return kind if isinstance(kind, str) else ""

    @property
    def retypable(self) -> bool:
        return self.kind in (self.policy.triage_kind, self.policy.fix_kind)

    @property
    def filed_for(self) -> IssueRef | None:
        """The issue by which the queue knows the task."""
        return issue_ref(self.original.get("payload"), self.original.get("dedupe_key"))

    @property
    def usual_answer(self) -> Answer:
        """The answer that leaves the draft's kind as it is."""
        return "triage" if self.kind == self.policy.triage_kind else "implementation"

    def edit(self) -> None:
        """Copy the payload and its blocks, so that rules may assign to them. Lists are shared."""
        if self.packet is self.original:
            self.payload = {
                name: dict(value) if isinstance(value, dict) else value
                for name, value in self.payload.items()
            }
            self.packet = {**self.original, "payload": self.payload}

    def note(self, kind: str, detail: str) -> None:
        """Report a defect. Findings of one kind make one entry."""
        for place, earlier in enumerate(self.defects):
            if earlier.kind == kind:
                self.defects[place] = Defect(kind=kind, detail=f"{earlier.detail} {detail}")
                return
        self.defects.append(Defect(kind=kind, detail=detail))

    def mended(self, kind: str, detail: str) -> None:
        """Report a defect that the draft no longer has, and that is worth a successor."""
        self.note(kind, detail)
        self.repaired = True

    def ask(self, reason: str, question: str, answer: Answer | None = None) -> None:
        self.asks.append(Ask(reason, question, answer))

    def has(self, defect_kind: str) -> bool:
        return any(defect.kind == defect_kind for defect in self.defects)
