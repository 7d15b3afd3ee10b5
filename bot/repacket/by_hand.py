"""One issue, reviewed now, whether or not it has a task."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from repacket.digests import others_comments
from repacket.errors import BadInput
from repacket.intake import Selection
from repacket.queue.base import Glance
from repacket.results import Event, Notice, Result
from repacket.tracker.base import Unknown
from repacket.worker import Worker
from repacket_packets.context import Context, Evidence, Peer
from repacket_packets.decide import decide
from repacket_packets.from_issue import packet_from_issue
from repacket_packets.gates import may_write
from repacket_packets.issue import Issue, IssueRef
from repacket_packets.labels import label_change
from repacket_packets.plan import Answer, Plan


def review_issue(
    worker: Worker,
    ref: IssueRef,
    *,
    answer: Answer | None = None,
    only_task: int | None = None,
    enqueue: bool = False,
) -> Iterator[Event]:
    intake, queue = worker.intake, worker.queue
    if not worker.settings.policy.allows(ref.repo):
        raise BadInput(
            f"{ref.repo} is not among policy.allowed_repos, so repacket leaves it alone."
        )
    if not worker.dry_run:
        queue.tidy()
    groups = queue.survey(numbers=[ref.number]).groups
    same_number = queue.glance([task for group in groups for task in group])
    known = worker.tracker.fetch({ref, *filter(None, map(intake.ref, same_number))})
    issue = known[ref]
    if isinstance(issue, Unknown):
        raise BadInput(issue.reason)
    where = issue.ref
    if not worker.settings.policy.allows(where.repo):
        raise BadInput(f"{ref} is now {where}, which is not among policy.allowed_repos.")
    if where.number != ref.number:
        groups = queue.survey(numbers=[where.number]).groups
        same_number += queue.glance([task for group in groups for task in group])
    tasks = [task for task in same_number if intake.belongs(task, where, known)]

    selection = Selection(worker.settings.queues, by_hand=True, answer=answer)
    ours = _chosen([task for task in tasks if selection.covers(task)], only_task, answer, where)
    reviewed = set()
    if ours:
        for event in worker.review(replace(selection, ids=ours), known):
            reviewed.add(event.task if isinstance(event, Result) else None)
            yield event
    for task in set(ours) - reviewed:
        why = "another run is reviewing it; try again when that is done, or its lease has run out"
        yield Result(task, issue.ref, Plan(action="keep"), "failed", why)
    yield from _explain(worker, issue, [task for task in tasks if not task.reviewable])
    for other in tasks:
        if other.reviewable and not selection.covers(other):
            yield Notice(f"Task {other.id} was not reviewed: it is in the queue {other.queue}.")
    if enqueue and tasks:
        yield Notice(f"Nothing was enqueued: {issue.ref} has a live task already.")
    if not ours:
        yield from _attach(worker, issue, answer, bool(tasks), enqueue=enqueue and not tasks)
    if not worker.dry_run:
        yield from worker.courier.deliver({where})


def _chosen(
    tasks: Sequence[Glance], only_task: int | None, answer: Answer | None, issue: IssueRef
) -> list[int]:
    """An answer lifts stop rules, so it must not reach a task that it was not meant for."""
    ids = [task.id for task in tasks]
    if only_task is not None:
        if only_task not in ids:
            raise BadInput(f"Task {only_task} is not a queued or packet-blocked task of {issue}.")
        return [only_task]
    if not answer or len(ids) < 2:
        return ids
    asked = [task.id for task in tasks if task.reviewed_action == "escalate"]
    if len(asked) != 1:
        listed = ", ".join(map(str, ids))
        raise BadInput(f"{issue} has several tasks: {listed}. Say which is meant with --task.")
    return asked


def _explain(worker: Worker, issue: Issue, tasks: Sequence[Glance]) -> Iterator[Result]:
    """Why the tasks that are not ours to change are kept."""
    context = Context(issue=issue, labels_settled=True, now=datetime.now(UTC))
    for task in worker.queue.read([task.id for task in tasks]) if tasks else ():
        plan = decide(task, context, worker.settings.policy, worker.model)
        kept = Plan(action="keep", scope=plan.scope, defects=plan.defects, reason=plan.reason)
        yield Result(task.id, issue.ref, kept, "planned" if worker.dry_run else "applied")


def _attach(
    worker: Worker,
    issue: Issue,
    answer: Answer | None,
    has_tasks: bool,
    *,
    enqueue: bool,
) -> Iterator[Event]:
    """With no task to review, the issue still gets its evidence, and a task if one is asked for."""
    result = Result(
        None, issue.ref, Plan(action="keep"), "planned" if worker.dry_run else "applied"
    )
    if not may_write(issue, worker.settings.policy):
        reason = "The issue is not open, or is under a hard stop, so nothing is written to it."
        yield replace(result, plan=Plan(action="keep", reason=reason, silent=True))
        return
    issue = worker.tracker.complete(issue)
    issue = replace(issue, comments=others_comments(issue))
    kept = {item.source: item for _, item in worker.queue.background((), [issue.ref], ()).evidence}
    gathered = worker.gatherer.gather(issue, None, kept.keys(), wanted=True)
    result.evidence = tuple((kept | {item.source: item for item in gathered}).values())
    result.plan = Plan(action="keep", reason="The issue has no live task; --enqueue files one.")
    if enqueue:
        result.plan = _first_packet(worker, issue, result.evidence, answer)
        if result.plan.repaired and not worker.dry_run:
            result.successor = worker.queue.enqueue(result.plan.repaired).id
    if not worker.dry_run and (gathered or enqueue):
        worker.queue.sync(issue.ref, gathered, relabel=enqueue)
    if not has_tasks:
        yield result
    yield from worker.gatherer.notices()


def _first_packet(
    worker: Worker, issue: Issue, evidence: Sequence[Evidence], answer: Answer | None
) -> Plan:
    policy = worker.settings.policy
    if issue.is_pull:
        raise BadInput(f"{issue.ref} is a pull request; --enqueue takes an issue.")
    if closing := [pull for pull in issue.standing_pulls if pull.state != "closed"]:
        raise BadInput(f"Nothing was enqueued: {closing[0].ref} closes {issue.ref} already.")
    packet = packet_from_issue(
        issue,
        policy,
        now=datetime.now(UTC),
        evidence=evidence,
        queue=next(iter(worker.settings.queues), None),
        model=worker.model,
        answer=answer,
    )
    return Plan(
        action="requeue",
        reason=f"The issue had no live task, so it gets one of kind {packet['payload']['kind']}.",
        repaired=packet,
        labels=label_change(issue.labels, [Peer(0, "queued", queue=packet["queue"])], policy),
    )
