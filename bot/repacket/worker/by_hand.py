"""Selecting by hand: one issue, whether or not it has a task, or the tasks that are answered."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from repacket.errors import BadInput
from repacket.queue.base import Glance, Ruling
from repacket.queue.sql_queue import NO_FILING
from repacket.results import NO_VERDICT, Event, Notice, Result
from repacket.tracker.base import Unknown
from repacket.worker.claim import Selection
from repacket.worker.decide import decide
from repacket.worker.fetch import kept_evidence, merged, whole_thread
from repacket.worker.issues import Fetched, Issues
from repacket.worker.read import read_facts
from repacket.worker.replies import not_ours
from repacket.worker.run import Worker
from repacket_packets.context import Context, Evidence, Peer
from repacket_packets.from_issue import packet_from_issue
from repacket_packets.issue import Issue, IssueRef
from repacket_packets.labels import label_change, may_write
from repacket_packets.plan import Plan, Retype
from repacket_packets.task_ids import TaskId

_TAKEN = "another run is reviewing it; try again when that is done, or its lease has run out"


def answer_tasks(
    worker: Worker, rulings: Mapping[TaskId, Ruling], *, deliver: bool = True
) -> Iterator[Event]:
    """Each task gets a result. One whose answer was not carried out fails the command."""
    if not rulings:
        return
    selection = Selection(worker.settings.queues, ids=list(rulings), rulings=rulings)
    results = {}
    for event in worker.review(selection):
        yield event
        if isinstance(event, Result) and event.task:
            results[event.task] = event
    for task in rulings:
        if not (result := results.get(task)):
            yield Result(task, None, NO_VERDICT, "failed", _why_passed_over(worker, task))
        elif result.fate != "failed" and (why := result.why or result.refusal):
            yield Notice(f"The answer for task {task} was not carried out: {why}", failure=True)
    if deliver and not worker.dry_run:
        yield from worker.deliver({result.issue for result in results.values() if result.issue})


def _why_passed_over(worker: Worker, task_id: TaskId) -> str:
    policy, queues = worker.settings.policy, worker.settings.queues
    if not (task := next(iter(worker.queue.glance([task_id])), None)):
        row = next(iter(worker.queue.read([task_id])), None)
        return f"it is {row.status}" if row else "the queue has no such task"
    if not task.is_ours(policy):
        return not_ours(task)
    if queues and task.queue not in queues:
        return f"it is in the queue {task.queue}"
    if task.repo and not policy.allows(task.repo):
        return f"{task.repo} is not among policy.allowed_repos"
    return _TAKEN


def review_issue(
    worker: Worker,
    ref: IssueRef,
    *,
    answer: Retype | None = None,
    only_task: TaskId | None = None,
    enqueue: bool = False,
) -> Iterator[Event]:
    if enqueue and worker.settings.table:
        raise BadInput(NO_FILING)
    issue, tasks, known = _look_up(worker, ref)
    selection, policy = Selection(worker.settings.queues, by_hand=True), worker.settings.policy
    covered = [task for task in tasks if selection.covers(task, policy)]
    ours = _chosen(covered, only_task, answer, issue.ref)
    rulings = dict.fromkeys(ours, Ruling(answer)) if answer else {}
    selection = replace(selection, ids=ours, rulings=rulings, threads=[issue.ref])
    events = list(worker.review(selection, {**known, issue.ref: issue}))
    yield from events
    told = {event.task for event in events if isinstance(event, Result)}
    for task in set(ours) - told:
        yield Result(task, issue.ref, NO_VERDICT, "failed", _TAKEN)
    yield from _explain(worker, issue, [task for task in tasks if not task.is_ours(policy)])
    for other in tasks:
        if other.is_ours(policy) and other not in covered:
            yield Notice(f"Task {other.id} was not reviewed: it is in the queue {other.queue}.")
    if enqueue and tasks:
        yield Notice(f"Nothing was enqueued: {issue.ref} has a live task already.")
    if not (ours or told):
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
    tasks: Sequence[Glance], only_task: TaskId | None, answer: Retype | None, issue: IssueRef
) -> list[TaskId]:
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
    how = "" if worker.settings.table else "; --enqueue files one"
    result.plan = Plan(action="keep", reason=f"The issue has no live task{how}.")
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
