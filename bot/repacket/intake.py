"""Finding the tasks that need a review, and claiming them along with their issues' state."""

import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from repacket.digests import digest, issue_digest, provisional, queue_state
from repacket.queue.base import Approval, Glance, Lease, TaskQueue, Unreadable
from repacket.results import NO_VERDICT, Fate, Result
from repacket.scope_model import OfflineModel
from repacket.tracker.base import Tracker, Unknown
from repacket_packets import stall_text
from repacket_packets.context import Context, Evidence, Peer
from repacket_packets.decide import RULES_VERSION
from repacket_packets.issue import Issue, IssueRef
from repacket_packets.labels import managed_labels
from repacket_packets.plan import Answer, Plan
from repacket_packets.policy import Policy
from repacket_packets.task import Task
from repacket_packets.values import is_repo

Fetched = Mapping[IssueRef, Issue | Unknown]

_REFS_PER_PACKET = 20


@dataclass(frozen=True)
class Selection:
    """Which tasks a run is about. The default is all that need a review."""

    queues: Collection[str] = ()
    ids: Collection[int] | None = None
    by_hand: bool = False  # review them even if nothing has changed, and gather evidence
    answer: Answer | None = None

    def covers(self, task: Glance) -> bool:
        in_queue = not self.queues or task.queue in self.queues
        return task.reviewable and in_queue and (self.ids is None or task.id in self.ids)


@dataclass(slots=True)
class Case:
    """One task on its way through a review."""

    glance: Glance
    group: Sequence[int]  # the live tasks that share its issue's number
    issue: Issue | None
    where: IssueRef | None  # the issue's present place, by which we remember it
    pulls: Mapping[int, Issue | None]
    peers: list[Peer]
    labels_settled: bool
    seen: str  # the issue's digest
    facts_after_relabel: str
    facts: str
    task: Task = field(init=False)
    context: Context = field(init=False)
    plan: Plan = NO_VERDICT
    evidence: tuple[Evidence, ...] = ()
    new_evidence: tuple[Evidence, ...] = ()
    lacks_evidence: bool = False  # a store could not be read, so the next run tries again
    lacks_encoder: bool = False  # the scope model could not do its best, and was unsure

    def result(self, fate: Fate, why: str = "") -> Result:
        issue = self.issue.ref if self.issue else self.task.issue_ref
        return Result(self.task.id, issue, self.plan, fate, why, evidence=self.evidence)


@dataclass
class Batch:
    lease: Lease
    foreign: dict[int, str]  # tasks of repositories that are not allowed
    cases: list[Case] = field(default_factory=list)
    failures: list[Result] = field(default_factory=list)
    uncommitted: set[int] = field(default_factory=set)  # tasks that the lease still holds
    fetched_at: float = field(default_factory=time.monotonic)


class Intake:
    def __init__(
        self,
        queue: TaskQueue,
        tracker: Tracker,
        policy: Policy,
        model: OfflineModel,
        *,
        dry_run: bool,
    ) -> None:
        rules = f"{RULES_VERSION} {stall_text.VERSION} {model.name}"
        self._model = model
        self._queue = queue
        self._tracker = tracker
        self._policy = policy
        self._rules = digest(rules, policy.model_dump_json(exclude={"allowed_repos"}))
        self._managed = frozenset(label.lower() for label in managed_labels(policy))
        self._dry_run = dry_run

    def take(
        self, lease: Lease, groups: Sequence[Sequence[int]], selection: Selection, known: Fetched
    ) -> Batch:
        """Claim what is due among these groups. Where nothing is, nothing is written."""
        live = {task.id: task for task in self._queue.glance([i for ids in groups for i in ids])}
        # Not even a review is kept of these, as a bot with another list may share the queue.
        foreign = {t.id: t.repo for t in live.values() if t.repo and self._is_foreign(t.repo)}
        free = [
            (task, group)
            for group in groups
            for task in map(live.get, group)
            if task and selection.covers(task) and task.id not in foreign
            if self._dry_run or not task.leased
        ]
        # What is plainly due is claimed first, so that rival bots do not all fetch its issue.
        changed = {
            task.id
            for task, _ in free
            if selection.by_hand or task.fingerprint != task.reviewed_fingerprint
        }
        rows = self._claim(lease, [live[task_id] for task_id in changed])
        free = [(task, group) for task, group in free if task.id in rows or task.id not in changed]

        batch = Batch(lease, foreign)
        wanted = {ref for task, _ in free for ref in self._refs(task)}
        try:
            issues = {**known, **self._tracker.fetch(wanted - known.keys())}
        except BaseException:
            self.release(lease, rows)
            raise

        cases, unknown = [], []
        for task, group in free:
            ref = self.ref(task)
            if isinstance(found := issues.get(ref) if ref else None, Unknown):
                why = f"its issue could not be read: {found.reason}"
                batch.failures.append(Result(task.id, ref, NO_VERDICT, "failed", why))
                unknown.append(task)
                continue
            others = [live[i] for i in group if i != task.id and i in live]
            case = self._case(task, group, others, found, issues)
            if task.id in changed or self._has_new_facts(case):
                cases.append(case)
        self._note_unknown(lease, [task for task in unknown if task.id in rows])

        rows |= self._claim(lease, [case.glance for case in cases if case.glance.id not in rows])
        batch.uncommitted = rows.keys() - {task.id for task in unknown}
        for case in sorted(cases, key=lambda case: case.glance.id):
            if isinstance(row := rows.get(case.glance.id), Unreadable):
                why = f"its row cannot be parsed: {row.why}"
                batch.failures.append(
                    Result(row.id, self.ref(case.glance), NO_VERDICT, "failed", why)
                )
            elif row:
                case.task = row
                batch.cases.append(case)
        self._read_peers(batch.cases)
        return batch

    def release(self, lease: Lease, ids: Iterable[int]) -> None:
        if not self._dry_run:
            self._queue.release(lease, list(ids))

    def ref(self, task: Glance) -> IssueRef | None:
        """The issue as the packet names it, if that is in a repository that we may look at."""
        if task.repo and task.number and self._policy.allows(task.repo):
            return IssueRef(task.repo, task.number)
        return None

    def belongs(self, task: Glance, where: IssueRef, issues: Fetched) -> bool:
        """Whether the task is about that issue, under any of its repository's names."""
        if not (ref := self.ref(task)):
            return False
        repo, number = found.ref if isinstance(found := issues.get(ref), Issue) else ref
        canonical = self._policy.canonical
        return number == where.number and canonical(repo) == canonical(where.repo)

    def changed_since(self, cases: Sequence[Case]) -> set[int]:
        """The tasks whose issues, read again now, are not as they were."""
        now = self._tracker.fetch({case.issue.ref for case in cases if case.issue})
        return {
            case.task.id
            for case in cases
            if case.issue
            and (
                isinstance(issue := now[case.issue.ref], Unknown)
                or issue_digest(issue, self._managed) != case.seen
            )
        }

    def _has_new_facts(self, case: Case) -> bool:
        if case.glance.reviewed_facts == provisional(case.facts):
            return self._model.has_encoder()
        return case.glance.reviewed_facts != case.facts

    def _is_foreign(self, repo: str) -> bool:
        return not self._policy.allows(repo) and is_repo(repo)

    def _claim(self, lease: Lease, due: Sequence[Glance]) -> dict[int, Task]:
        if not due:
            return {}
        if self._dry_run:
            return {row.id: row for row in self._queue.read([task.id for task in due])}
        return {row.id: row for row in self._queue.claim(lease, due)}

    def _read_peers(self, cases: Sequence[Case]) -> None:
        """Which of two doubles stays depends on their packets too."""
        if ids := {peer.id for case in cases for peer in case.peers}:
            whole = {row.id: row.peer() for row in self._queue.read(list(ids))}
            for case in cases:
                case.peers = [whole.get(peer.id, peer) for peer in case.peers]

    def _note_unknown(self, lease: Lease, tasks: Sequence[Glance]) -> None:
        """Later runs fail on these again, but need not claim them to find that out."""
        if not self._dry_run:
            approvals = [Approval(task.id, task.fingerprint, "unknown", None) for task in tasks]
            self._queue.approve(lease, approvals)

    def _refs(self, task: Glance) -> list[IssueRef]:
        ref = self.ref(task)
        return [*([ref] if ref else ()), *self._pull_refs(task)]

    def _pull_refs(self, task: Glance) -> list[IssueRef]:
        if not (task.pulls and task.repo and self._policy.allows(task.repo)):
            return []
        numbers = [int(number) for number in task.pulls[:_REFS_PER_PACKET] if 0 < number < 2**31]
        return [IssueRef(task.repo, number) for number in numbers]

    def _case(
        self,
        task: Glance,
        group: Sequence[int],
        others: list[Glance],
        issue: Issue | None,
        issues: Fetched,
    ) -> Case:
        where = issue.ref if issue else None
        others = [other for other in others if where and self.belongs(other, where, issues)]
        pulls = {
            ref.number: pull if isinstance(pull := issues[ref], Issue) else None
            for ref in self._pull_refs(task)
        }
        settled = task.undelivered or (
            task.labelled_for is not None and task.labelled_for == queue_state([task, *others])
        )
        seen = issue_digest(issue, self._managed) if issue else ""
        base = digest(
            self._rules,
            seen,
            where and self._policy.allows(where.repo),
            *(pull and (pull.state, sorted(pull.labels)) for pull in pulls.values()),
            *sorted((other.id, other.status) for other in others),
        )
        # Our own labels count as facts only until we have set them, so that drift brings a task
        # back, while our own write, and a person's answer to it, do not.
        facts = base
        if issue and not settled:
            facts = digest(base, *sorted(x for x in issue.labels if x.lower() in self._managed))
        peers = [other.peer() for other in others]
        return Case(task, group, issue, where, pulls, peers, settled, seen, base, facts)
