"""Fetch: bring in all that a verdict may rest on, before the task is decided."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple

from repacket.evidence.gather import Gatherer
from repacket.queue.base import Background, Glance, Record, Ruling, TaskQueue
from repacket.repos import repo_names
from repacket.results import NO_VERDICT, Fate, Result
from repacket.tracker.base import Tracker, Unknown
from repacket.worker.claim import Claimed
from repacket.worker.issues import Candidate, Issues, Snapshot, others_comments
from repacket_packets.context import Context, Evidence, PastChange
from repacket_packets.draft import Draft
from repacket_packets.issue import Issue, IssueRef
from repacket_packets.keys import build_key
from repacket_packets.plan import Plan
from repacket_packets.policy import Policy
from repacket_packets.task import Task
from repacket_packets.task_ids import TaskId

MAX_THREAD_CHARACTERS = 300_000


class Case(NamedTuple):
    """One claimed task, with what has been fetched for it."""

    glance: Glance
    task: Task
    snapshot: Snapshot
    context: Context
    new_evidence: tuple[Evidence, ...] = ()  # the part of the context's that the queue lacks
    store_unread: bool = False  # so the review is not remembered, and the next run tries again
    ruling: Ruling | None = None
    refusal: str = ""  # why the plan does not carry that out
    borne_out: frozenset[str] = frozenset()  # the defects whose repair its worker asked for

    @property
    def where(self) -> IssueRef | None:
        """The issue's present place, by which we remember it."""
        return self.snapshot.issue.ref if self.snapshot.issue else None

    def result(self, fate: Fate, why: str = "", plan: Plan = NO_VERDICT) -> Result:
        issue = self.where or self.task.issue_ref
        evidence = tuple(self.context.evidence)
        # A healthy task's packet is never shown, and a long run keeps every result.
        before = self.task.packet() if plan.action != "keep" or plan.defects else None
        return Result(self.task.id, issue, plan, fate, why, evidence=evidence, before=before)


def fetch_issues(
    claimed: Sequence[Claimed], issues: Issues, queue: TaskQueue, rulings: Mapping[TaskId, Ruling]
) -> tuple[list[Case], list[tuple[Glance, Unknown]]]:
    """What every task needs: its issue's latest state and its peers. Also, whose is unreadable."""
    claimed = [
        _as_edited(one, ruling, queue) if (ruling := rulings.get(one.task.id)) else one
        for one in claimed
    ]
    issues.load_for(one.candidate for one in claimed)
    snapshots = [issues.snapshot(one.candidate) for one in claimed]
    # Which of two doubles stays depends on their packets too.
    ids = {peer.id for found in snapshots if isinstance(found, Snapshot) for peer in found.peers}
    whole = {row.id: row.peer() for row in queue.read(list(ids))} if ids else {}
    now = datetime.now(UTC)
    cases, unreadable = [], []
    for ((glance, _), task), snapshot in zip(claimed, snapshots, strict=True):
        if isinstance(snapshot, Unknown):
            unreadable.append((glance, snapshot))
            continue
        ruling = rulings.get(task.id)
        context = Context(
            issue=snapshot.issue and _capped(snapshot.issue),
            pulls=snapshot.pulls,
            peers=[whole.get(peer.id) or peer.peer() for peer in snapshot.peers],
            answer=ruling.answer if ruling else None,
            edits=ruling.edits if ruling else {},
            labels_settled=snapshot.labels_settled,
            now=now,
            stranded=tuple(glance.stranded),
        )
        cases.append(Case(glance, task, snapshot, context, ruling=ruling))
    return cases, unreadable


def _as_edited(claimed: Claimed, ruling: Ruling, queue: TaskQueue) -> Claimed:
    """An answer may name another issue, and that is then the one whose stops and tasks count."""
    (glance, _), task = claimed
    if ruling.answer in ("retire", "leave"):
        return claimed
    packet = Draft(task.packet())
    for record in queue.background([task.id], (), ()).records:
        if not record.is_change and record.before.payload == task.payload:
            packet = packet.patched(record.edits)
    ref = packet.patched(ruling.edits).issue_ref
    if ref is None or ref == task.issue_ref:
        return claimed
    others = [i for group in queue.survey(numbers=[ref.number]).groups for i in group]
    same_number = [other for other in queue.glance(others) if other.id != task.id]
    return Claimed(Candidate(glance._replace(repo=ref.repo, number=ref.number), same_number), task)


def fetch_background(
    cases: Sequence[Case], queue: TaskQueue, policy: Policy
) -> Iterator[tuple[Case, Sequence[Evidence]]]:
    """Each case with its whole row, its history and its key holders; and its kept evidence."""
    keys = {case.task.id: _keys_within_reach(case, policy) for case in cases}
    background = queue.background(
        list(keys),
        {case.where for case in cases if case.where},
        set().union(*keys.values()),
        {repo for case in cases if (repo := _filed_under(case))},
    )
    replies = {(record.issue, record.reply) for record in background.records if record.reply}
    for case in cases:
        if case.ruling and (case.where, case.ruling.reply) in replies:  # a rival run was quicker
            case = case._replace(ruling=None, context=replace(case.context, answer=None, edits={}))
        peers = case.context.peers or ()
        known = {case.task.id, *(peer.id for peer in peers)}
        holders = [h for h in background.holders if h.dedupe_key in keys[case.task.id]]
        context = replace(
            case.context,
            peers=[*peers, *(holder for holder in holders if holder.id not in known)],
            history=tuple(_history(case, background.records)),
            repo_refused=_filed_under(case) in background.refused_repos,
            now=datetime.now(UTC),
        )
        whole = case._replace(task=queue.whole(case.task), context=context)
        yield whole, kept_evidence(background, case.where)


def kept_evidence(background: Background, issue: IssueRef | None) -> list[Evidence]:
    return [item for where, item in background.evidence if where == issue]


def whole_thread(issue: Issue, tracker: Tracker) -> Issue:
    """The issue with trust verified, and with as much of others' comments as the cap allows."""
    full = is_over_cap(issue)  # then older comments would only be cut again
    whole = tracker.complete(replace(_capped(issue), older_comments=False) if full else issue)
    cut = full or whole.older_comments
    return _capped(replace(whole, comments=others_comments(whole), older_comments=cut))


def fetch_thread(case: Case, tracker: Tracker) -> Case:
    issue = case.snapshot.issue and whole_thread(case.snapshot.issue, tracker)
    return case._replace(context=replace(case.context, issue=issue))


def fetch_evidence(
    case: Case, kept: Sequence[Evidence], gatherer: Gatherer, *, wanted: bool
) -> Case:
    """A stall report always gets evidence; any other issue, where it is `wanted`."""
    assert case.context.issue
    failures = gatherer.store_failures
    sources = {item.source for item in kept}
    gathered = gatherer.gather(case.context.issue, case.task, sources, wanted=wanted)
    return case._replace(
        context=replace(case.context, evidence=merged(kept, gathered)),
        new_evidence=tuple(item for item in gathered if item not in kept),
        store_unread=gatherer.store_failures > failures,
    )


def merged(kept: Iterable[Evidence], gathered: Iterable[Evidence]) -> tuple[Evidence, ...]:
    """The newest evidence from each source."""
    return tuple({item.source: item for item in (*kept, *gathered)}.values())


def is_heavy(case: Case) -> bool:
    return bool(case.snapshot.issue and _size(case.snapshot.issue) > MAX_THREAD_CHARACTERS / 4)


def is_over_cap(issue: Issue) -> bool:
    return _size(issue) > MAX_THREAD_CHARACTERS


def _size(issue: Issue) -> int:
    return sum(len(comment.body) for comment in issue.comments)


def _capped(issue: Issue) -> Issue:
    """The issue with only the newest comments that fit the cap, and marked if any was cut."""
    room = MAX_THREAD_CHARACTERS
    for count, comment in enumerate(reversed(issue.comments)):
        if (room := room - len(comment.body)) < 0:
            newest = issue.comments[len(issue.comments) - count :]
            return replace(issue, comments=newest, older_comments=True)
    return issue


def _filed_under(case: Case) -> str | None:
    """The repository's name that a successor would carry, unless the queue refuses it."""
    transferred = case.where and case.where.number != case.glance.number
    return case.where.repo if case.where and transferred else case.glance.repo


def _keys_within_reach(case: Case, policy: Policy) -> set[str]:
    """Every key that a repair might take: of its own kind or either retype, under any name."""
    packet, glance = Draft(case.task.packet()).patched(case.context.edits), case.glance
    payload, key = packet.payload, "".join(packet.texts("dedupe_key"))
    if not (payload and glance.repo):
        return set()
    places = {(glance.repo, glance.number), case.where}
    if policy.table:  # its rows have no keys, and are looked up by their issues
        named = filter(None, places)
        return {f"{name}#{n}".lower() for repo, n in named for name in repo_names(repo, policy)}
    own = policy.spell_kind(packet.kind)
    kinds = {own, policy.triage_kind, policy.fix_kind} if own else policy.kinds.keys()
    keys = (
        build_key(
            key.replace(glance.repo, name),
            payload | {"kind": kind, "repo": name, "issue": {"number": number}},
            policy,
        )
        for repo, number in filter(None, places)
        for name in repo_names(repo, policy)
        for kind in policy.kinds.keys() & kinds
    )
    return set(filter(None, keys))


def _history(case: Case, records: Iterable[Record]) -> Iterator[PastChange]:
    for record in records:
        ours = case.task.id in (record.before.id, record.successor)
        if not (ours or (case.where and record.issue == case.where)):
            continue
        before, action = record.before, record.plan.action
        past = PastChange(
            *(before.id, "answer", before.packet(), record.successor),
            *(record.answer, record.undone, record.edits),
        )
        if action == "requeue" or action == "retire":
            yield replace(past, action=action)
        elif record.answer and _still_applies(before, case.task):
            yield past


def _still_applies(answered: Task, task: Task) -> bool:
    """In a team's own table, an answer is about one block, and lapses with it."""
    is_same = (answered.status, answered.blocker) == (task.status, task.blocker)
    return is_same or task.own_fields is None
