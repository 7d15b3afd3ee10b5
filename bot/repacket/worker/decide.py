"""Decide: give each task its one plan, from the facts that were read."""

from dataclasses import replace
from typing import NamedTuple

from repacket.queue.base import MAX_ROW_BYTES, Oversize
from repacket.results import Fate, Result
from repacket.worker.fetch import Case
from repacket.worker.read import reports_stall
from repacket_packets.decide import decide as decide_by_rules
from repacket_packets.decide import plain_plan
from repacket_packets.facts import Facts
from repacket_packets.plan import Defect, DefectKind, Plan, Question
from repacket_packets.policy import Policy
from repacket_packets.rules.chain import undone


class Verdict(NamedTuple):
    case: Case
    plan: Plan

    def result(self, fate: Fate, why: str = "") -> Result:
        result = self.case.result(fate, why, self.plan)
        return replace(result, refusal=self.case.refusal) if result.stands else result


def screen(facts: Facts, policy: Policy) -> Plan | None:
    """The plan of a task that needs no closer look, or else None."""
    plan = plain_plan(facts, policy)
    if plan is None or plan.action not in ("keep", "relabel"):
        return None
    return plan if plan.silent or not reports_stall(facts.context.issue) else None


def decide(facts: Facts, policy: Policy) -> Plan:
    """No rule may judge a row of which only a part was read, until a person has answered for it."""
    task = facts.task
    if not isinstance(task, Oversize):
        return decide_by_rules(facts, policy)
    detail = f"Its row has {task.size:,} bytes, and repacket reads at most {MAX_ROW_BYTES:,}."
    defects = (Defect(kind=DefectKind.OVERSIZE.value, detail=detail),)
    if facts.answer in ("retire", "leave") or "payload" in facts.edited or undone(facts):
        return decide_by_rules(facts, policy).model_copy(update={"defects": defects})
    question = Question(
        text="What belongs in the packet? Supply a shorter one, or retire the task.",
        command=f"repacket answer {task.id} --packet FILE",
        reason="The task is too large to read.",
        defect=defects[0].kind,
        cause=defects[0].kind,
        answers=("retire", "leave"),
    )
    return Plan(action="escalate", defects=defects, reason=question.reason, question=question)
