"""Decide: give each task its one plan, from the facts that were read."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from repacket.queue.base import MAX_ROW_BYTES, Oversize
from repacket.results import Fate, Result
from repacket.worker.fetch import Case
from repacket.worker.read import Facts, Reader, reports_stall
from repacket_packets.context import Evidence
from repacket_packets.decide import decide as decide_by_rules
from repacket_packets.from_issue import packet_from_issue
from repacket_packets.issue import Issue
from repacket_packets.plan import Answer, Defect, Plan, Question
from repacket_packets.policy import Policy


class Verdict(NamedTuple):
    case: Case
    plan: Plan

    def result(self, fate: Fate, why: str = "") -> Result:
        return self.case.result(fate, why, self.plan)


def screen(facts: Facts, policy: Policy) -> Plan | None:
    """The plan of a task that needs no closer look, or else None."""
    plan = decide(facts, policy)
    if plan.action not in ("keep", "relabel"):
        return None
    return plan if plan.silent or not reports_stall(facts.context.issue, facts.reader) else None


def decide(facts: Facts, policy: Policy) -> Plan:
    return decide_by_rules(facts.task, facts.context, policy, facts.reader)


def first_packet(
    issue: Issue,
    evidence: Sequence[Evidence],
    answer: Answer | None,
    queue: str | None,
    policy: Policy,
    reader: Reader,
) -> dict[str, Any]:
    """The packet for an issue that has no task."""
    now = datetime.now(UTC)
    return packet_from_issue(
        issue, policy, now=now, evidence=evidence, queue=queue, model=reader, answer=answer
    )


def too_large_to_read(task: Oversize) -> Plan:
    """No rule may judge a row of which only a part was read, so a person is asked."""
    detail = f"Its row has {task.size:,} bytes, and repacket reads at most {MAX_ROW_BYTES:,}."
    question = "What belongs in the packet? Cancel the task, and file a shorter one."
    return Plan(
        action="escalate",
        defects=(Defect(kind="oversize", detail=detail),),
        reason="The task is too large to read.",
        question=Question(text=question, command="repacket run"),
    )
