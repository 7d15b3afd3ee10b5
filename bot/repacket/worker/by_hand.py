"""Selecting the tasks of one issue, which is reviewed now whether or not it has any."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from repacket.errors import BadInput
from repacket.queue.base import Glance
from repacket.results import NO_VERDICT, Event, Notice, Result
from repacket.tracker.base import Unknown
from repacket.worker.claim import Selection
from repacket.worker.decide import decide
from repacket.worker.fetch import kept_evidence, merged, whole_thread
from repacket.worker.issues import Fetched, Issues
from repacket.worker.read import read_facts
from repacket.worker.run import Worker
from repacket_packets.context import Context, Evidence, Peer
from repacket_packets.from_issue import packet_from_issue
from repacket_packets.issue import Issue, IssueRef
from repacket_packets.labels import label_change, may_write
from repacket_packets.plan import Plan, Retype


def review_issue(
    worker: Worker,
    ref: IssueRef,
    *,
    answer: Retype | None = None,
    only_task: int | None = None,
    enqueue: bool = False,
) -> Iterator[Event]:
    issue, tasks, known = _look_up(worker, ref)
    selection = Selection(worker.settings.queues, by_hand=True, answer=answer)
    ours = _chosen([task for task in tasks if selection.covers(task)], only_task, answer, issue.ref)
    events = list(worker.review(replace(selection, ids=ours), known)) if ours else []
    yield from events
    for task in set(ours) - {event.task for event in events if isinstance(event, Result)}:
        why = "another run is reviewing it; try again when that is done, or its lease has run out"
        yield Result(task, issue.ref, NO_VERDICT, "failed", why)
    yield from _explain(worker, issue, [task for task in tasks if not task.reviewable])
    for other in tasks:
        if other.reviewable and not selection.covers(other):
            yield Notice(f"Task {other.id} was not reviewed: it is in the queue {other.queue}.")
    if enqueue and tasks:
        yield Notice(f"Nothing was enqueued: {issue.ref} has a live task already.")
    if not ours:
        yield from _attach(worker, issue, answer, bool(tasks), enqueue=enqueue and not tasks)
    if not worker.dry_run:
        yield from worker.deliver({issue.ref})


def _look_up(worker: Worker, ref: IssueRef) -> tuple[Issue, list[Glance], Fetched]:
    """The issue where it is now, its live tasks, and all that was read to find them."""
    queue, policy = worker.queue, worker.settings.policy
    if not policy.allows(ref.repo):
        raise BadInput(
            f"{ref.repo} is not among policy.allowed_repos, so repacket leaves it alone."
        )
    if not worker.dry_run:
        queue.tidy()

    def numbered(number: int) -> list[Glance]:
        return queue.glance([i for group in queue.survey(numbers=[number]).groups for i in group])

    issues, tasks = Issues(worker.tracker, policy), numbered(ref.number)
    known = issues.load([ref, *filter(None, map(issues.ref, tasks))])
    if isinstance(issue := known[ref], Unknown):
        raise BadInput(issue.reason)
    if not policy.allows(issue.ref.repo):
        raise BadInput(f"{ref} is now {issue.ref}, which is not among policy.allowed_repos.")
    if issue.ref.number != ref.number:
        tasks += numbered(issue.ref.number)
    return issue, [task for task in tasks if issues.belongs(task, issue.ref)], known


def _chosen(
    tasks: Sequence[Glance], only_task: int | None, answer: Retype | None, issue: IssueRef
) -> list[int]:
    """The tasks to review. An answer lifts stop rules, so it reaches only the task it is for."""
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
    policy = worker.settings.policy
    context = Context(issue=issue, labels_settled=True, now=datetime.now(UTC))
    for task in worker.queue.read([task.id for task in tasks]) if tasks else ():
        plan = decide(read_facts(task, context, policy, worker.reader), policy)
        kept = Plan(action="keep", scope=plan.scope, defects=plan.defects, reason=plan.reason)
        yield Result(task.id, issue.ref, kept, "planned" if worker.dry_run else "applied")


def _attach(
    worker: Worker,
    issue: Issue,
    answer: Retype | None,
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
    issue = whole_thread(issue, worker.tracker)
    kept = kept_evidence(worker.queue.background((), [issue.ref], ()), issue.ref)
    gathered = worker.gatherer.gather(issue, None, {item.source for item in kept}, wanted=True)
    result.evidence = merged(kept, gathered)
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
    worker: Worker, issue: Issue, evidence: Sequence[Evidence], answer: Retype | None
) -> Plan:
    policy = worker.settings.policy
    if issue.is_pull:
        raise BadInput(f"{issue.ref} is a pull request; --enqueue takes an issue.")
    if closing := [pull for pull in issue.standing_pulls if pull.state != "closed"]:
        raise BadInput(f"Nothing was enqueued: {closing[0].ref} closes {issue.ref} already.")
    queue = next(iter(worker.settings.queues), None)
    packet = packet_from_issue(
        issue,
        policy,
        worker.reader,
        now=datetime.now(UTC),
        evidence=evidence,
        queue=queue,
        answer=answer,
    )
    return Plan(
        action="requeue",
        reason=f"The issue had no live task, so it gets one of kind {packet['payload']['kind']}.",
        repaired=packet,
        labels=label_change(issue.labels, [Peer(0, "queued", queue=packet["queue"])], policy),
    )
