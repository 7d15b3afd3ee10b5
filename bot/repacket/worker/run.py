"""The run, which takes the selected tasks down the line of steps."""

import logging
import random
import secrets
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from repacket.errors import RepacketError, exhausted, explain
from repacket.evidence.gather import Gatherer
from repacket.queue.base import REPAIRS, Glance, Oversize, Ruling, TaskQueue, Unreadable
from repacket.results import NO_VERDICT, Event, Notice, Result
from repacket.settings import Settings
from repacket.tracker.base import Tracker, Unknown
from repacket.worker import claim, commit, decide, fetch, read, rulings
from repacket.worker.brake import Brake, borne_out
from repacket.worker.claim import Groups, Leases, Selection
from repacket.worker.deadline import Budget, OutOfTime, deadline
from repacket.worker.decide import Verdict
from repacket.worker.deliver import Outbox
from repacket.worker.fetch import Case
from repacket.worker.issues import Fetched, Issues, digest
from repacket.worker.replies import Replies
from repacket.worker.stalled_workers import StalledWorkers
from repacket.worker.updates import Updates
from repacket_packets.context import Evidence
from repacket_packets.decide import rules_version
from repacket_packets.issue import Issue, IssueRef
from repacket_packets.keys import pull_numbers
from repacket_packets.labels import may_write
from repacket_packets.plan import Plan
from repacket_packets.reader.base import Reader
from repacket_packets.task_ids import TaskId
from repacket_packets.values import at

log = logging.getLogger(__name__)

_CHUNK = 50  # tasks whose background is fetched, or that are committed, in one call
_READ_AHEAD = 16  # tasks whose criteria are read in one batch, between two looks at the clock
_MOST_SUSPECTS = 10_000  # that a run keeps in memory for the brake
_FRESH_SECONDS = 10  # an issue that was read longer ago is read again before a change
_PASSES = 4  # the first over the selection, and the others over what its repairs affected
_REPLY_DAYS = 30  # after a change, for which runs read its issue though no task of it is ours
# Shares of a time budget after which no page is claimed, and no close look begins. The rest is
# left for the commits and deliveries. One task may take the last share.
_CLAIM_SHARE, _DECIDE_SHARE, _TASK_SHARE = 0.5, 0.7, 0.25


class Worker:
    """Reviews tasks and delivers the results. The commands differ only in what they select."""

    def __init__(
        self,
        queue: TaskQueue,
        tracker: Tracker,
        gatherer: Gatherer,
        settings: Settings,
        reader: Reader,
        *,
        dry_run: bool = False,
    ) -> None:
        self.queue = queue
        self.tracker = tracker
        self.gatherer = gatherer
        self.settings = settings
        self.reader = reader
        self.dry_run = dry_run
        self.run_id = _new_run_id()
        self.budget = Budget()
        self.should_stop: Callable[[], bool] = lambda: False
        self.on_progress: Callable[[int, int], None] = lambda done, total: None
        self._brake = Brake(settings.brake, settings.max_repairs)
        self._outbox = Outbox(queue, tracker, settings)
        self._given_policy = settings.policy

    def run(self, selection: Selection) -> Iterator[Event]:
        """Review what is due, then empty the outbox."""
        yield from self.review(selection)
        if not self.dry_run:
            yield from self.deliver()

    def review(self, selection: Selection, known: Fetched | None = None) -> Iterator[Event]:
        """Review the selected tasks that are due. `known` are issues that were just read.

        A review of named tasks shares the id, the brake and the repair limit of the last whole one.
        """
        if selection.ids is None:
            self.run_id = _new_run_id()
            self._brake = Brake(self.settings.brake, self.settings.max_repairs)
            self.gatherer.refresh()
            read.begin_run(self.reader)
        if (policy := self._given_policy).table and (
            selection.ids is None or self.settings.policy is policy
        ):
            policy = policy.with_kinds(self.queue.kinds())
            self.settings = self.settings.model_copy(update={"policy": policy})
        if not self.dry_run:
            self.queue.tidy()
        review = _Review(self, self._brake, selection)
        try:
            review.run(known)
        except RepacketError:
            yield from review.results()  # what was committed stands, and is told
            raise
        yield from review.results()
        yield from dict.fromkeys(review.notices)
        is_whole = selection.ids is None and not selection.blocked_only
        if is_whole and not (self.should_stop() or self.budget.spent()):
            stalled = StalledWorkers(self.queue, self.tracker, self.settings, dry_run=self.dry_run)
            yield from stalled.review(selection.queues)
        yield from self.gatherer.notices()
        yield from read.notices(self.reader)
        yield from self._brake.notices()

    def deliver(
        self, only: Collection[IssueRef] | None = None, *, wait: bool = True
    ) -> Iterator[Notice]:
        """Update the issues in the outbox. Without `wait`, a spent limit on writes ends this."""
        return self._outbox.deliver(only, self.budget, self.should_stop, wait=wait)


class _Review:
    """A pass over the selection, then the replies that it met, then passes over what changed."""

    def __init__(self, worker: Worker, brake: Brake, selection: Selection) -> None:
        self.notices: list[Notice] = []
        self._worker = worker
        self._brake = brake
        self._selection = selection
        self._replies = Replies(
            worker.queue, worker.tracker, worker.settings, dry_run=worker.dry_run
        )
        self._results: dict[TaskId, Result] = {}
        self._affected: set[TaskId] = set()

    def run(self, known: Fetched | None) -> None:
        selection, replies = self._selection, self._replies
        first = self._pass(selection, known, first=True)
        self._read_threads(first.issues, known or {})
        for issue, reply in replies.obey(self._answer):
            told = f"{issue}: /repacket {reply.command}, by {reply.author}: {reply.outcome}"
            self.notices.append(Notice(f"{told}. {reply.why}"))
        for undone in replies.results:
            self._results[undone.task or 0] = undone
        if ids := replies.to_review:
            self._pass(replace(selection, ids=ids, rulings={}))
        for _ in range(_PASSES - 1):
            if ids := self._affected:
                self._affected = set()
                self._pass(replace(selection, ids=ids, by_hand=False, rulings={}), aside=True)
        if first.obstacle and not any(result.stands for result in self._results.values()):
            text = f"Work was due, and none was done: {first.obstacle}."
            self.notices.append(Notice(text, failure=True))

    def results(self) -> list[Result]:
        return [self._results[task] for task in sorted(self._results)]

    def _pass(
        self,
        selection: Selection,
        known: Fetched | None = None,
        *,
        first: bool = False,
        aside: bool = False,
    ) -> "_Pass":
        """A task has one result. A pass `aside` adds one only where it has something to tell."""
        one = _Pass(self._worker, self._brake, self._replies, selection, known)
        try:
            self._affected |= one.run(first=first)
        finally:
            self.notices += one.notices
            for result in one.results:
                earlier = self._results.get(result.task or 0)
                replaces = earlier.action not in REPAIRS if earlier else not aside
                is_answer = aside and result.task in self._selection.rulings
                if result.action in REPAIRS or (
                    (result.action != "keep" or replaces) and not is_answer
                ):
                    self._results[result.task or 0] = result
        return one

    def _answer(self, task: TaskId, ruling: Ruling) -> Result | None:
        results = self._pass(Selection(ids=[task], rulings={task: ruling})).results
        return results[0] if results else None

    def _read_threads(self, covered: Collection[tuple[str, int]], known: Fetched) -> None:
        """Look for replies on the issues that no review would read, as after a retirement."""
        worker, selection, policy = self._worker, self._selection, self._worker.settings.policy
        if worker.should_stop() or worker.budget.spent(_CLAIM_SHARE):
            return
        is_whole = selection.ids is None and not selection.blocked_only
        changed = [
            ref
            for ref in (worker.queue.changed_issues(_REPLY_DAYS) if is_whole else ())
            if policy.allows(ref.repo) and (policy.canonical(ref.repo), ref.number) not in covered
        ]
        same_runs = digest("replies", *sorted(selection.queues), policy.allowed_repos)
        updates = Updates(worker.queue, worker.tracker, same_runs, len(changed))
        refs = [*selection.threads, *(ref for ref in changed if updates.touch([ref]))]
        since = datetime.now(UTC) - timedelta(days=_REPLY_DAYS)
        try:
            for issue in Issues(worker.tracker, policy, known=known).load(refs).values():
                if isinstance(issue, Issue) and self._replies.look(issue, since):
                    updates.keep_for_next_run()  # in case a command has to wait
                elif isinstance(issue, Unknown) and not issue.permanent:
                    updates.keep_for_next_run()
        except RepacketError as error:
            self.notices.append(Notice(f"Some replies wait for the next run: {error}"))
        else:
            if not worker.dry_run:
                updates.advance()


class _Pass:
    """One way down the line, under one lease. Each task is claimed once and decided once."""

    def __init__(
        self,
        worker: Worker,
        brake: Brake,
        replies: Replies,
        selection: Selection,
        known: Fetched | None,
    ) -> None:
        self.results: list[Result] = []
        self.notices: list[Notice] = []
        self.issues: set[tuple[str, int]] = set()  # of the selected tasks, due or not
        self.obstacle: str | None = None  # what kept work that was due from being done
        self._replies = replies
        self._worker = worker
        self._brake = brake
        self._selection = selection
        self._known = known
        self._queue, self._policy = worker.queue, worker.settings.policy
        policy = self._policy.model_dump_json(exclude={"allowed_repos"})
        self._rules = digest(rules_version(worker.reader), policy)
        self._leases = Leases(worker.queue, worker.settings.lease, dry_run=worker.dry_run)
        self._task_seconds = min(worker.settings.task_deadline, _TASK_SHARE * worker.budget.seconds)
        self._deadline = deadline(self._task_seconds)
        self._began = time.time()  # a monotonic clock stands still in a suspend
        self._affected: set[TaskId] = set()

    def run(self, *, first: bool) -> set[TaskId]:
        """Review the selection, and return the tasks that its repairs have affected."""
        selection = self._selection
        survey = self._queue.survey(selection.queues, ids=selection.ids)
        if first:
            self._brake.queue_size = survey.live
        if selection.queues and selection.ids is None and not survey.live:
            self._tell(f"No live task is in {' or '.join(selection.queues)}: is the name right?")
        same_runs = digest(*sorted(selection.queues), self._policy.allowed_repos)
        same_runs += " blocked" * selection.blocked_only
        whole = survey.live if selection.ids is None else 0
        updates = Updates(self._queue, self._worker.tracker, same_runs, whole)
        try:
            suspects = self._screen_pages(list(claim.pages(survey.groups)), updates)
            self._commit_closely(self._brake_on(self._decide_closely(suspects)))
        finally:
            released = self._leases.release()
        if released and not self._worker.dry_run:
            updates.advance()
        return self._affected

    def _screen_pages(self, pages: list[Groups], updates: Updates) -> list[Case]:
        """Settle the tasks that need no closer look, and return the others, still leased."""
        worker = self._worker
        # Runs that are cut short must not all see the same part of the queue.
        first = random.randrange(len(pages)) if pages and worker.settings.time_budget else 0
        suspects: list[Case] = []
        foreign: Counter[str] = Counter()
        taken = 0
        for done, groups in enumerate(pages[first:] + pages[:first]):
            enough = worker.budget.spent(_CLAIM_SHARE) or len(suspects) >= _MOST_SUSPECTS
            if worker.should_stop() or (done and enough):
                if self._selection.ids is None:
                    self._brake.queue_size = done * claim.PAGE - foreign.total()
                updates.keep_for_next_run()
                self._tell("Stopped before the end of the queue; the next run takes the rest.")
                break
            worker.on_progress(done, len(pages))
            self._leases.renew()
            issues = Issues(worker.tracker, self._policy, self._rules, self._known)
            selected, others = claim.candidates(self._queue, groups, self._selection, self._policy)
            named = filter(None, (issues.ref(task) for task, _ in selected))
            self.issues.update((self._policy.canonical(repo), number) for repo, number in named)
            page = claim.claim(selected, self._leases, issues, updates, self._selection)
            cases, unreadable = fetch.fetch_issues(
                page.claimed, issues, self._queue, self._selection.rulings
            )
            commit.note_unreadable([task for task, _ in unreadable], self._queue, self._leases)
            self.results += [_unread(issues, *pair) for pair in page.unreadable + unreadable]
            suspects += self._screen(cases)
            foreign.update(others)
            self._brake.queue_size -= len(others)
            taken += page.taken
        if foreign and self._selection.ids is None:
            listed = ", ".join(f"{repo} ({count})" for repo, count in foreign.most_common(10))
            self._tell(f"Tasks outside policy.allowed_repos were left alone: {listed}.")
        if taken and self._selection.ids is None:
            self._tell(
                f"Another run holds {taken} of the tasks that are due, until its lease ends."
            )
        return suspects

    def _screen(self, cases: Sequence[Case]) -> list[Case]:
        reader, policy = self._worker.reader, self._policy
        verdicts: list[Verdict] = []
        suspects: list[Case] = []
        for place, case in enumerate(cases):
            self._leases.renew()
            if isinstance(case.task, Unreadable):
                self.results.append(
                    case.result("failed", f"its row cannot be parsed: {case.task.why}")
                )
            elif why := self._reason_to_stop(1, begun=bool(verdicts or suspects)):
                self.results.append(case.result("held", why))
            else:
                try:
                    with self._deadline:
                        if not place % _READ_AHEAD:
                            ahead = cases[place : place + _READ_AHEAD]
                            read.read_ahead([each.task for each in ahead], policy, reader)
                        is_held_up = self._waits_for_reply(case)
                        plan = None if is_held_up else self._plain_plan(case)
                except (Exception, OutOfTime) as error:
                    self.results.append(self._failure(case, error))
                    continue
                if is_held_up:
                    self.results.append(case.result("held", "a reply on its issue comes first"))
                elif plan is None:
                    suspects.append(case)
                else:
                    verdicts.append(Verdict(case, plan))
        self._commit(verdicts)
        return suspects

    def _waits_for_reply(self, case: Case) -> bool:
        issue, task = case.snapshot.issue, case.task
        if not issue or self._policy.is_rehearsal(task.queue):
            return False
        if case.ruling:  # which is a later word than any on the issue
            self._replies.look(issue, task.created_at)
            return False
        return self._replies.look(issue, task.created_at, task.id)

    def _plain_plan(self, case: Case) -> Plan | None:
        """None if the task needs a close look."""
        if self._selection.by_hand or case.ruling or isinstance(case.task, Oversize):
            return None
        reader = self._worker.reader
        facts = read.read_facts(case.task, case.context, self._policy, reader, closely=False)
        return decide.screen(facts, self._policy)

    def _decide_closely(self, suspects: Sequence[Case]) -> list[tuple[Verdict, bool]]:
        """Each verdict, and whether it came past the repair limit, and so without evidence."""
        suspects = sorted(suspects, key=lambda case: (fetch.is_heavy(case), case.task.id))
        verdicts: list[tuple[Verdict, bool]] = []
        room, done = self._brake.repairs_left, 0
        for case, kept in self._with_background(suspects):
            self._worker.on_progress(done, len(suspects))
            self._leases.renew()
            if why := self._reason_to_stop(_DECIDE_SHARE, begun=bool(done)):
                self.results += [case.result("held", why) for case in suspects[done:]]
                self._tell(f"Not all tasks were decided, as {why}; the next run takes the rest.")
                if done and self._selection.ids is None:
                    self._brake.sampled = done / len(suspects)
                break
            done += 1
            try:
                verdict = self._decide(case, kept, may_repair=room > 0)
            except (Exception, OutOfTime) as error:
                self.results.append(self._failure(case, error))
                continue
            if isinstance(verdict, Result):
                self.results.append(verdict)
            else:
                verdicts.append((verdict, room <= 0))
                room -= verdict.plan.action == "requeue"
        return verdicts

    def _with_background(self, cases: Sequence[Case]) -> Iterator[tuple[Case, Sequence[Evidence]]]:
        for start in range(0, len(cases), _CHUNK):
            yield from fetch.fetch_background(
                cases[start : start + _CHUNK], self._queue, self._policy
            )

    def _decide(
        self, case: Case, kept: Sequence[Evidence], *, may_repair: bool
    ) -> Verdict | Result:
        """The verdict, or the result of a task of which nothing is to be stored."""
        worker, policy = self._worker, self._policy
        with self._deadline:
            case = fetch.fetch_thread(case, worker.tracker)
        may_repair &= not (case.ruling and case.ruling.answer in ("retire", "leave"))
        full = self._with_evidence(case, kept, wanted=may_repair or self._selection.by_hand)
        with self._deadline:
            facts = read.read_facts(full.task, full.context, policy, worker.reader)
            plan = decide.decide(facts, policy)
            # Evidence is for a successor's worker, a person who asked, or the reporter of a stall.
            shown = plan.action == "requeue" or self._selection.by_hand
            shown = shown or read.reports_stall(case.context.issue)
        if wrong := rulings.wrong_values(facts, plan, policy):
            return replace(case.result("failed", f"{wrong}."), refusal=f"{wrong}.")
        refusal = rulings.refusal(case.ruling, case.task, plan, policy) if case.ruling else ""
        case = full if shown and not plan.silent else case
        verdict = Verdict(case._replace(refusal=refusal, borne_out=borne_out(facts)), plan)
        if plan.question and self._selection.repairs_only:
            return verdict.result("held", "this run asks no question")
        return verdict

    def _with_evidence(self, case: Case, kept: Sequence[Evidence], *, wanted: bool) -> Case:
        issue, policy, gatherer = case.context.issue, self._policy, self._worker.gatherer
        if not (issue and may_write(issue, policy) and policy.allows(issue.ref.repo)):
            return case
        if policy.is_rehearsal(case.task.queue):
            return case
        try:
            if wanted:
                # A first clone is not this task's cost, and leaves time for the repairs.
                gatherer.prepare(issue.ref.repo, self._worker.budget.left / 2)
            with self._deadline:
                return fetch.fetch_evidence(case, kept, gatherer, wanted=wanted)
        except OutOfTime:
            gatherer.refresh()  # its readers may have been stopped halfway through a read
            self._tell(f"{issue.ref} got no new evidence: it took over {self._task_seconds:g} s.")
            return case._replace(context=replace(case.context, evidence=tuple(kept)))

    def _brake_on(self, decided: Sequence[tuple[Verdict, bool]]) -> list[Verdict]:
        for verdict, _ in decided:
            self._brake.count(verdict)
        admitted = []
        for verdict, past_limit in decided:
            if why := self._brake.objection(verdict):
                self.results.append(verdict.result("held", why))
            elif past_limit and verdict.plan.action == "requeue":
                # The brake held earlier repairs, so there is room for this one after all.
                self.results.append(verdict.result("held", "its evidence was not gathered"))
                self._affected.add(verdict.case.task.id)
            else:
                self._brake.spend(verdict.plan)
                admitted.append(verdict)
        return admitted

    def _commit_closely(self, verdicts: Sequence[Verdict]) -> None:
        worker = self._worker
        for start in range(0, len(verdicts), _CHUNK):
            chunk, stale = verdicts[start : start + _CHUNK], set[TaskId]()
            if worker.should_stop():
                self.results += [one.result("held", "the run was stopped") for one in chunk]
                continue
            if not worker.dry_run and time.time() - self._began > _FRESH_SECONDS:
                stale = commit.with_changed_issues(chunk, Issues(worker.tracker, self._policy))
            for verdict in chunk:
                if verdict.case.task.id in stale:
                    self.results.append(
                        verdict.result("overtaken", "its issue changed during the review")
                    )
            self._commit([verdict for verdict in chunk if verdict.case.task.id not in stale])

    def _commit(self, verdicts: Sequence[Verdict]) -> None:
        cases = {case.task.id: case for case, _ in verdicts}
        run = self._worker.run_id
        outcomes = commit.commit(verdicts, self._queue, self._leases, self._selection, run)
        for result, outcome in outcomes:
            self.results.append(result)
            if outcome and outcome.code in ("locked", "lease_ran_out"):
                self.obstacle = f"task {result.task} was left, as {outcome.why}"
            if outcome and result.task and result.action in REPAIRS:
                self._affected |= _affected_by(cases[result.task], result)

    def _reason_to_stop(self, share: float, *, begun: bool) -> str | None:
        """A step may use this share of the time budget, and all of it for its first task."""
        if self._worker.should_stop():
            return "the run was stopped"
        if self._worker.budget.spent(share if begun else 1):
            self.obstacle = "the time budget ran out first; raise --time-budget"
            return "the time budget ran out"
        return None

    def _failure(self, case: Case, error: BaseException) -> Result:
        """One task's trouble never stops the others; it stays as it is, for the next run."""
        if isinstance(error, OutOfTime):
            return case.result("failed", f"its review took over {self._task_seconds:g} s")
        if exhausted(error):
            raise error  # the machine's trouble, which the next task would meet too
        log.debug("review of task %s failed", case.task.id, exc_info=error)
        return case.result("failed", explain(error))

    def _tell(self, text: str) -> None:
        self.notices.append(Notice(text))


def _unread(issues: Issues, task: Glance, issue: Unknown) -> Result:
    why = f"its issue could not be read: {issue.reason}"
    return Result(task.id, issues.ref(task), NO_VERDICT, "failed", why)


def _affected_by(case: Case, repair: Result) -> set[TaskId]:
    """A repair changes what is right for its issue's other tasks, and may name a pull request."""
    peers = {peer.id for peer in case.snapshot.peers}
    names_more = len(pull_numbers(at(repair.plan.repaired, "payload"))) > len(case.snapshot.pulls)
    return set(filter(None, (repair.successor, *peers))) if peers or names_more else set()


def _new_run_id() -> str:
    return f"{datetime.now(UTC):%Y%m%d-%H%M}-{secrets.token_hex(3)}"
