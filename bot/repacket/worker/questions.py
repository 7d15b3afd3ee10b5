"""The questions that wait for an answer."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import NamedTuple

from repacket.queue.base import Record, TaskQueue
from repacket_packets.issue import IssueRef
from repacket_packets.plan import Plan, Question
from repacket_packets.policy import Policy

_PAGE = 500


class OpenQuestion(NamedTuple):
    task: int
    issue: IssueRef | None
    title: str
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

    def is_about(self, kinds: Collection[str]) -> bool:
        own = {self.defect, self.cause, *(found.kind for found in self.plan.defects)}
        return not own.isdisjoint(kinds)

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


def open_questions(
    queue: TaskQueue, policy: Policy, queues: Collection[str] = (), kinds: Collection[str] = ()
) -> list[OpenQuestion]:
    """By task. With `queues` or `kinds`, only those in these queues, or about these defects."""
    plans, found = queue.backlog().questions, []
    ids = sorted(plans)
    for start in range(0, len(ids), _PAGE):
        page = ids[start : start + _PAGE]
        records: dict[int, list[Record]] = {task: [] for task in page}
        for record in queue.background(page, (), ()).records:
            records.get(record.before.id, []).append(record)
        for task in queue.read(page):
            plan, own = plans[task.id], records[task.id]
            issue = (own and own[-1].issue) or task.issue_ref
            is_selected = (not queues or task.queue in queues) and (
                not issue or policy.allows(issue.repo)
            )
            if plan.question and is_selected and task.is_ours(policy):
                asked = asked_at(task.id, own)
                found.append(OpenQuestion(task.id, issue, task.title, plan, plan.question, asked))
    return [one for one in found if not kinds or one.is_about(kinds)]


def asked_at(task: int, records: Sequence[Record]) -> datetime | None:
    """When the task's latest question was first asked. Its details may have changed since."""
    first: Record | None = None
    for record in reversed([record for record in records if record.before.id == task]):
        question, later = record.plan.question, first and first.plan.question
        if not question or (later and (later.text, later.cause) != (question.text, question.cause)):
            break
        first = record
    return first.at if first else None
