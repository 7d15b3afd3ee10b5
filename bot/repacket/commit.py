"""Handing verdicts to the queue: healthy tasks in bulk, and the others each with its record."""

from collections.abc import Sequence
from dataclasses import replace

from repacket.brake import REPAIRS
from repacket.digests import provisional
from repacket.intake import Batch, Case, Selection
from repacket.judge import Judge
from repacket.queue.base import Approval, Outcome, Review, TaskQueue
from repacket.results import Result


def commit(
    queue: TaskQueue, judge: Judge, batch: Batch, cases: Sequence[Case], selection: Selection
) -> list[Result]:
    results, healthy, notable = [], [], []
    for case in cases:
        if case.plan.revisit:
            results.append(case.result("applied"))
        elif _is_notable(case, selection):
            notable.append(case)
        else:
            glance = case.glance
            healthy.append(Approval(glance.id, glance.fingerprint, _facts(case), case.where))
            results.append(case.result("applied"))
    queue.approve(batch.lease, healthy)
    batch.uncommitted -= {approval.task for approval in healthy}

    outcomes = queue.commit(batch.lease, [_review(case, selection) for case in notable])
    for case, outcome in zip(notable, outcomes, strict=True):
        if _refuses_repository(case, outcome):
            judge.again(case, repo_refused=True)
            [outcome] = queue.commit(batch.lease, [_review(case, selection)])
        if outcome.state == "applied":
            batch.uncommitted.discard(case.task.id)
            results.append(replace(case.result("applied"), successor=outcome.successor))
        elif outcome.state == "overtaken":
            results.append(case.result("overtaken", outcome.why))
        else:
            results.append(case.result("failed", f"the queue refused: {outcome.why}"))
    return results


def _refuses_repository(case: Case, outcome: Outcome) -> bool:
    """The queue may no longer take packets under a repository's old name."""
    packet = case.plan.repaired
    return bool(outcome.state == "refused" and packet and packet["payload"]["repo"] in outcome.why)


def _delivers(case: Case, selection: Selection) -> bool:
    if not case.where:
        return False
    withdraws_question = case.glance.reviewed_action == "escalate"
    if case.plan.silent:
        # That delivery waits in the outbox until the stop is lifted.
        return withdraws_question and any(d.kind == "hard_stop" for d in case.plan.defects)
    news = case.plan.action != "keep" or case.new_evidence or withdraws_question
    return bool(news or case.glance.undelivered or selection.by_hand)


def _is_notable(case: Case, selection: Selection) -> bool:
    to_record = case.plan.action != "keep" or case.plan.defects or selection.answer
    return bool(to_record or case.lacks_evidence or _delivers(case, selection))


def _facts(case: Case, *, relabel: bool = False) -> str:
    """What the review is remembered by."""
    if case.lacks_evidence:
        return "incomplete"
    facts = case.facts_after_relabel if relabel else case.facts
    return provisional(facts) if case.lacks_encoder else facts


def _review(case: Case, selection: Selection) -> Review:
    deliver = _delivers(case, selection)
    relabel = deliver and (case.plan.action in REPAIRS or bool(case.plan.labels))
    facts = _facts(case, relabel=relabel)
    return Review(
        *(case.task, case.glance.fingerprint, facts, case.where, case.plan),
        deliver=deliver,
        relabel=relabel,
        evidence=case.new_evidence,
        answer=selection.answer,
    )
