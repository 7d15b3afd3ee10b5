"""Decide: give each task its one plan, from the facts that were read."""

from typing import NamedTuple

from repacket.queue.base import MAX_ROW_BYTES, Oversize
from repacket.results import Fate, Result
from repacket.worker.fetch import Case
from repacket.worker.read import reports_stall
from repacket_packets.decide import decide
from repacket_packets.facts import Facts
from repacket_packets.plan import Defect, Plan, Question
from repacket_packets.policy import Policy
from repacket_packets.reader.base import Reader

__all__ = ["Verdict", "decide", "screen", "too_large_to_read"]


class Verdict(NamedTuple):
    case: Case
    plan: Plan

    def result(self, fate: Fate, why: str = "") -> Result:
        return self.case.result(fate, why, self.plan)


def screen(facts: Facts, policy: Policy, reader: Reader) -> Plan | None:
    """The plan of a task that needs no closer look, or else None."""
    plan = decide(facts, policy)
    if plan.action not in ("keep", "relabel"):
        return None
    return plan if plan.silent or not reports_stall(facts.context.issue, reader) else None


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
