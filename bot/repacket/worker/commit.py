"""Commit: hand verdicts to the queue, healthy tasks in bulk and the others each with its record."""

from collections.abc import Sequence
from dataclasses import replace

from repacket.queue.base import REPAIRS, Approval, Decision, Glance, Outcome, TaskQueue
from repacket.results import Result
from repacket.tracker.base import Unknown
from repacket.worker.claim import Leases, Selection
from repacket.worker.decide import Verdict
from repacket.worker.issues import Issues
from repacket_packets.task_ids import TaskId


def commit(
    verdicts: Sequence[Verdict], queue: TaskQueue, leases: Leases, selection: Selection, run: str
) -> list[tuple[Result, Outcome | None]]:
    """Each verdict's result, with the queue's answer where it gave one."""
    if leases.dry_run:
        return [(verdict.result("planned"), None) for verdict in verdicts]
    plain: list[Verdict] = []
    notable: list[Verdict] = []
    for verdict in verdicts:
        is_notable = not verdict.plan.revisit and _is_notable(verdict, selection)
        (notable if is_notable else plain).append(verdict)
    # Time alone may change a plan with `revisit`, so its lease is only released.
    approvals = [
        Approval(case.task.id, case.glance.fingerprint, case.snapshot.stamp, case.where)
        for case, plan in plain
        if not plan.revisit
    ]
    leases.renew()
    queue.approve(leases.lease, approvals)
    leases.committed(approval.task for approval in approvals)

    outcomes = queue.commit(leases.lease, [_decision(one, selection, run) for one in notable])
    answered = list(zip(notable, outcomes, strict=True))
    leases.committed(v.case.task.id for v, outcome in answered if outcome.state == "applied")
    return [
        *((verdict.result("applied"), None) for verdict in plain),
        *((_result(verdict, outcome, run), outcome) for verdict, outcome in answered),
    ]


def note_unreadable(tasks: Sequence[Glance], queue: TaskQueue, leases: Leases) -> None:
    """Remember these rows with no stamp, so that later runs try their issues with no claim."""
    if not leases.dry_run:
        queue.approve(leases.lease, [Approval(t.id, t.fingerprint, None, None) for t in tasks])
        leases.committed(task.id for task in tasks)


def with_changed_issues(verdicts: Sequence[Verdict], issues: Issues) -> set[TaskId]:
    """The tasks whose issues, read again now, are not as they were."""
    now = issues.load(case.where for case, _ in verdicts if case.where)
    return {
        case.task.id
        for case, _ in verdicts
        if case.where
        if isinstance(issue := now[case.where], Unknown)
        or issues.issue_digest(issue) != case.snapshot.issue_digest
    }


def _result(verdict: Verdict, outcome: Outcome, run: str) -> Result:
    if outcome.state == "applied":
        made_in = run if verdict.plan.action in REPAIRS else None
        return replace(verdict.result("applied"), successor=outcome.successor, run=made_in)
    if outcome.state == "overtaken":
        return verdict.result("overtaken", outcome.why)
    why = f"the queue refused: {outcome.why}"
    return replace(verdict.result("failed", why), refusal=why if verdict.case.ruling else "")


def _delivers(verdict: Verdict, selection: Selection) -> bool:
    case, plan = verdict
    if not case.where:
        return False
    withdraws_question = case.glance.reviewed_action == "escalate"
    if plan.silent:
        # That delivery waits in the outbox until the stop is lifted.
        return withdraws_question and any(d.kind == "hard_stop" for d in plan.defects)
    news = plan.action != "keep" or case.new_evidence or withdraws_question
    return bool(news or case.glance.undelivered or selection.by_hand)


def _is_notable(verdict: Verdict, selection: Selection) -> bool:
    to_record = verdict.plan.action != "keep" or verdict.plan.defects or verdict.case.ruling
    return bool(to_record or verdict.case.store_unread or _delivers(verdict, selection))


def _decision(verdict: Verdict, selection: Selection, run: str) -> Decision:
    case, plan = verdict
    deliver = _delivers(verdict, selection)
    relabel = deliver and (plan.action in REPAIRS or bool(plan.labels))
    stamp = case.snapshot.stamp_after_relabel if relabel else case.snapshot.stamp
    return Decision(
        task=case.task,
        fingerprint=case.glance.fingerprint,
        facts=None if case.store_unread else stamp,
        issue=case.where,
        plan=plan,
        deliver=deliver,
        relabel=relabel,
        evidence=case.new_evidence,
        # An answer that was refused must not take effect later, when nobody expects it.
        ruling=case.ruling if plan.question or not case.refusal else None,
        run=run,
    )
