"""The questions that wait for an answer."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import NamedTuple

from repacket.queue.base import Record, TaskQueue
from repacket_packets.issue import IssueRef
from repacket_packets.plan import Plan, Question
from repacket_packets.policy import Policy
from repacket_packets.task_ids import TaskId

_PAGE = 500


class OpenQuestion(NamedTuple):
    task: TaskId
    issue: IssueRef | None
    title: str
    queue: str
    plan: Plan
    question: Question
    asked_at: datetime | None

    # A question of the first release names no defect, cause, reason or answers of its own.
    @property
    def defect(self) -> str:
        return self.question.defect or next((found.kind for found in self.plan.defects), "")

    @property
    def cause(self) -> str:
        return self.question.cause or self.defect

    @property
    def reason(self) -> str:
        return self.question.reason or self.plan.reason

    @property
    def answers(self) -> tuple[str, ...]:
        return self.question.answers or ("fix", "triage", "retire", "leave")

    def is_among(self, queues: Collection[str], kinds: Collection[str]) -> bool:
        """Whether it is in one of these queues and about one of these defects. Empty means any."""
        own = {self.defect, self.cause, *(found.kind for found in self.plan.defects)}
        return (not queues or self.queue in queues) and not (kinds and own.isdisjoint(kinds))

    def as_json(self) -> dict[str, object]:
        return {
            "task": self.task,
            "issue": str(self.issue) if self.issue else None,
            "title": self.title,
            "defect": self.defect,
            "reason": self.reason,
            "question": self.question.text,
            "answers": self.answers,
            "asked_at": self.asked_at and self.asked_at.isoformat(timespec="seconds"),
            "cause": self.cause,
            "quote": self.question.quote,
        }


def open_questions(queue: TaskQueue, policy: Policy) -> list[OpenQuestion]:
    """By task."""
    plans, found = queue.backlog().questions, []
    ids = sorted(plans)
    for start in range(0, len(ids), _PAGE):
        page = ids[start : start + _PAGE]
        records: dict[TaskId, list[Record]] = {task: [] for task in page}
        for record in queue.background(page, (), ()).records:
            records.get(record.before.id, []).append(record)
        for task in queue.read(page):
            plan, own = plans[task.id], records[task.id]
            issue = (own and own[-1].issue) or task.issue_ref
            if plan.question and task.is_ours(policy) and (not issue or policy.allows(issue.repo)):
                named = task.id, issue, task.title, task.queue
                found.append(OpenQuestion(*named, plan, plan.question, asked_at(task.id, own)))
    return found


def asked_at(task: TaskId, records: Sequence[Record]) -> datetime | None:
    """When the task's latest question was first asked. Its details may have changed since."""
    first: Record | None = None
    for record in reversed([record for record in records if record.before.id == task]):
        question, later = record.plan.question, first and first.plan.question
        if not question or (later and (later.text, later.cause) != (question.text, question.cause)):
            break
        first = record
    return first.at if first else None
