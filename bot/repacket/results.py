"""What a run has to tell."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from repacket_packets.context import Evidence
from repacket_packets.issue import IssueRef
from repacket_packets.plan import Action, Plan
from repacket_packets.task_ids import TaskId

# planned: a dry run. overtaken: the queue or the issue moved on. held: by the limit or the brake.
Fate = Literal["applied", "planned", "overtaken", "held", "failed"]

NO_VERDICT = Plan(action="keep")


@dataclass(slots=True)
class Result:
    """The review of one task, or of an issue that has none."""

    task: TaskId | None
    issue: IssueRef | None
    plan: Plan
    fate: Fate
    why: str = ""  # for a plan that was not applied
    successor: TaskId | None = None
    evidence: tuple[Evidence, ...] = ()
    before: Mapping[str, Any] | None = None  # the task's packet, as it was reviewed
    refusal: str = ""  # why an answer was not carried out, where trying again will not help
    run: str | None = None  # the id of the run that changed the task

    @property
    def stands(self) -> bool:
        return self.fate in ("applied", "planned")

    @property
    def healthy(self) -> bool:
        return (
            self.stands and self.plan.action == "keep" and not (self.plan.defects or self.evidence)
        )

    @property
    def action(self) -> Action:
        """What happened to the task, which is nothing unless the plan stands."""
        return self.plan.action if self.stands else "keep"

    def as_json(self) -> dict[str, object]:
        plan = self.plan
        return {
            "task": self.task,
            "issue": str(self.issue) if self.issue else None,
            "action": self.action,
            "defects": [{"kind": found.kind, "detail": found.detail} for found in plan.defects],
            "successor": self.successor,
            "labels": {
                "add": plan.labels.add if self.stands else (),
                "remove": plan.labels.remove if self.stands else (),
            },
            "outcome": self.fate,
            "run": self.run,
            "planned": plan.action,
            "scope": plan.scope,
            "reason": self.why or self.refusal or plan.reason,
            "question": plan.question.model_dump() if plan.question else None,
            "repaired": plan.repaired,
            "evidence": [{"source": e.source, "summary": e.summary} for e in self.evidence],
        }


@dataclass(frozen=True)
class Notice:
    """Something about the run that is not one task's verdict."""

    text: str
    failure: bool = False


Event = Result | Notice
