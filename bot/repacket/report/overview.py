"""The figures and lists of `repacket report`. Their fields are the keys of its JSON."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime

from pydantic_core import to_jsonable_python

from repacket.queue.base import Record, TaskQueue
from repacket.report.dependencies import Dependency, IssueStates, dependencies
from repacket.report.pile import Day, Pile, blocked_tasks, pile_of, read_tasks
from repacket.report.verdict import main_defect
from repacket_packets.plan import DefectKind, Plan
from repacket_packets.policy import Policy
from repacket_packets.record import chain_depth
from repacket_packets.task import Task
from repacket_packets.task_ids import TaskId
from repacket_packets.values import at, one_line

BLOCKED_AGAIN = "blocked_again"

_CHANGES = ("requeue", "retire")
# What a feeder could have got right when it wrote the packet. The rest came about later.
_WRITTEN = frozenset(
    {
        *(DefectKind.KIND_MISMATCH, DefectKind.INHERITED_CRITERIA, DefectKind.STALE_CRITERIA),
        *(DefectKind.SCOPE_CONFLICT, DefectKind.DUPLICATE, DefectKind.UNKNOWN_KIND),
        *(DefectKind.BAD_DEDUPE_KEY, DefectKind.IDENTITY_CONFLICT, DefectKind.BAD_PRIORITY),
        *(DefectKind.MISSING_DEDUPE_STAMP, DefectKind.MISPLACED_FIELD, DefectKind.MISSING_FIELD),
        *(DefectKind.MISSING_TARGET_REPO, DefectKind.OVERSIZE),
    }
)


@dataclass(frozen=True)
class Listing:
    """A task in one of the lists."""

    task: TaskId
    issue: str | None
    title: str
    since: datetime | None  # when it was changed, asked about or blocked
    kind: str  # the defect, or the class of its block
    reason: str
    successor: TaskId | None = None
    fate: str | None = None  # of the successor: its status, `blocked_again`, `undone` or `deleted`
    dependencies: Sequence[Dependency] = ()
    review: str = ""  # why a blocked task of ours was last left alone

    @property
    def has_met_dependency(self) -> bool:
        return any(dependency.met for dependency in self.dependencies)


@dataclass(frozen=True)
class Feeder:
    name: str
    packets: int  # with a defect that it wrote
    defects: Mapping[str, int]


@dataclass(frozen=True)
class Overview:
    now: datetime
    since: datetime | None  # as asked, or else the time of the first review on record
    blocked_before: int | None  # a lower bound
    blocked_now: int
    by_day: list[Day]
    repaired: list[Listing]
    retired: list[Listing]
    not_ours: list[Listing]
    other_blocked: list[Listing]
    worst_feeders: list[Feeder]
    remarks: Mapping[str, int]  # tasks that were neither changed nor asked about, by defect
    defects: Mapping[str, int]  # tasks, by kind of defect
    feeders: Mapping[str, Mapping[str, int]]  # the same, for each feeder
    actions: Mapping[str, int]
    successors: Mapping[str, int]  # by their status now, or `undone`
    undelivered: list[dict[str, object]]
    questions: list[tuple[Listing, Plan]]

    def as_json(self) -> dict[str, object]:
        questions = [
            {"task": one.task, "issue": one.issue, "title": one.title, "asked_at": one.since}
            | {**plan.question.model_dump(), "reason": plan.reason, "readers": plan.readers}
            for one, plan in self.questions
            if plan.question
        ]
        return dict(to_jsonable_python(asdict(self) | {"questions": questions}))


def overview(
    queue: TaskQueue, issue_states: IssueStates, policy: Policy, since: datetime | None
) -> Overview:
    """Read the queue, and sum up what happened since then and what waits now."""
    history = [_slim(record) for record in queue.records()]
    backlog, blocked, now = queue.backlog(), blocked_tasks(queue), datetime.now(UTC)
    since = since or min((record.at.astimezone(UTC) for record in history), default=None)
    records = [record for record in history if since and record.at >= since]
    pile = pile_of(blocked, history)
    unasked = [task for task in blocked if task.id not in backlog.questions]
    foreign = [task for task in unasked if not task.is_ours(policy)]
    waits = dependencies(foreign, queue, history, issue_states, policy)
    not_ours = _blocked(foreign, pile, waits, ())
    acted_on = {record.before.id for record in records if _is_action(record)}
    return Overview(
        now=now,
        since=since,
        blocked_before=pile.size(since) if since else None,
        blocked_now=len(blocked),
        by_day=pile.by_day(min(since, now), now) if since else [],
        repaired=_changed("requeue", records),
        retired=_changed("retire", records),
        not_ours=sorted(not_ours, key=lambda listing: not listing.has_met_dependency),
        other_blocked=_blocked(
            (task for task in unasked if task.id not in waits), pile, {}, history
        ),
        worst_feeders=_worst_feeders(records),
        remarks=_defects(record for record in records if record.before.id not in acted_on),
        defects=_defects(records),
        feeders={name: _defects(own) for name, own in _by_feeder(records).items()},
        actions=_counted(record.plan.action for record in records),
        successors=_counted(_status(record) for record in records if record.successor),
        undelivered=[one.model_dump() | {"issue": str(one.issue)} for one in backlog.deliveries],
        questions=_questions(queue, backlog.questions, history),
    )


def _slim(record: Record) -> Record:
    """A long history fits in memory without its packets."""
    task = record.before
    names = ("kind", "repo", "issue", "origin", "triage_follow_on")
    payload = {name: at(task.payload, name) for name in names}
    payload["is_successor"] = bool(chain_depth(task.payload))
    before = task.model_copy(update={"payload": payload, "body": None})
    plan = record.plan.model_copy(update={"repaired": None})
    return record.model_copy(update={"before": before, "plan": plan})


def _is_action(record: Record) -> bool:
    return record.plan.action in (*_CHANGES, "escalate")


def _counted(names: Iterable[str]) -> dict[str, int]:
    return dict(Counter(names).most_common())


def _defects(records: Iterable[Record]) -> dict[str, int]:
    """A task that was reviewed twice has still had each defect once."""
    found = ((one.before.id, defect.kind) for one in records for defect in one.plan.defects)
    return _counted(kind for _, kind in dict.fromkeys(found))


def _status(record: Record) -> str:
    return "undone" if record.undone else record.successor_status or "deleted"


def _by_feeder(records: Iterable[Record]) -> dict[str, list[Record]]:
    groups = defaultdict(list)
    for record in records:
        if record.plan.defects:
            groups[_feeder(record.before)].append(record)
    return dict(sorted(groups.items()))


def _feeder(task: Task) -> str:
    """A packet need not say who filed it; its queue is the next best sign."""
    if task.payload["triage_follow_on"]:
        return "triage follow-on"
    origin = task.payload["origin"]
    return (
        one_line(origin, 80) if origin and isinstance(origin, str) else f"unnamed, on {task.queue}"
    )


def _worst_feeders(records: Iterable[Record]) -> list[Feeder]:
    faulty = (
        record
        for record in records
        if _is_action(record)
        and not (record.undone or record.before.payload["is_successor"])
        and any(defect.kind in _WRITTEN for defect in record.plan.defects)
    )
    feeders = [
        Feeder(
            name,
            len({record.before.id for record in own}),
            {kind: count for kind, count in _defects(own).items() if kind in _WRITTEN},
        )
        for name, own in _by_feeder(faulty).items()
    ]
    return sorted(feeders, key=lambda feeder: -feeder.packets)


def _changed(action: str, records: Sequence[Record]) -> list[Listing]:
    """Newest first."""
    last_met_blocked = {one.before.id: one.id for one in records if one.before.status == "blocked"}
    listings = []
    for record in reversed([record for record in records if record.plan.action == action]):
        fate = _status(record) if record.successor or record.undone else None
        # One that was blocked and then changed once more shows as cancelled, or as queued.
        was_blocked = last_met_blocked.get(record.successor or 0, 0) > record.id
        if fate == "blocked" or (was_blocked and not record.undone):
            fate = BLOCKED_AGAIN
        kind = main_defect(record.plan)
        details = (defect.detail for defect in record.plan.defects if defect.kind == kind)
        why = next(details, record.plan.reason)
        named = _named(record.before)
        listings.append(Listing(*named, record.at, kind, why, record.successor, fate))
    return listings


def _blocked(
    tasks: Iterable[Task],
    pile: Pile,
    waits: Mapping[TaskId, Sequence[Dependency]],
    history: Iterable[Record],
) -> list[Listing]:
    reviews = {
        (record.before.id, record.before.attempts): _why_left(record)
        for record in history
        if record.before.status == "blocked"
    }
    return _oldest_first(
        Listing(
            *_named(task),
            pile.standing[task.id],
            str(task.reason_class or ("quarantined" if task.quarantined else "no class")),
            one_line(task.blocker, 1000),
            dependencies=waits.get(task.id, ()),
            review=reviews.get((task.id, task.attempts), ""),
        )
        for task in tasks
    )


def _why_left(record: Record) -> str:
    if record.undone:
        return "A change to it was undone."
    return "" if _is_action(record) else f"Last review: {record.plan.reason}"


def _questions(
    queue: TaskQueue, plans: Mapping[TaskId, Plan], history: Iterable[Record]
) -> list[tuple[Listing, Plan]]:
    asked_at: dict[TaskId, datetime] = {}
    for record in history:
        if record.plan.question:
            asked_at.setdefault(record.before.id, record.at)
        else:
            asked_at.pop(record.before.id, None)
    listings = (
        Listing(*_named(task), asked_at.get(task.id), question.cause, plans[task.id].reason)
        for task in read_tasks(queue, list(plans))
        if (question := plans[task.id].question)
    )
    return [(listing, plans[listing.task]) for listing in _oldest_first(listings)]


def _named(task: Task) -> tuple[TaskId, str | None, str]:
    return task.id, str(task.issue_ref) if task.issue_ref else None, one_line(task.title, 300)


def _oldest_first(listings: Iterable[Listing]) -> list[Listing]:
    return sorted(listings, key=lambda one: (one.since.timestamp() if one.since else 0, one.task))
