"""The run, which takes the selected tasks down the line of steps."""

import logging
import random
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace

from repacket.errors import RepacketError, exhausted, explain
from repacket.evidence.gather import Gatherer
from repacket.queue.base import Glance, Oversize, TaskQueue, Unreadable
from repacket.results import NO_VERDICT, Event, Notice, Result
from repacket.settings import Settings
from repacket.tracker.base import Tracker, Unknown
from repacket.worker import claim, commit, decide, fetch, read
from repacket.worker.brake import REPAIRS, Brake
from repacket.worker.claim import Groups, Leases, Selection
from repacket.worker.deadline import Budget, OutOfTime, deadline
from repacket.worker.decide import Verdict
from repacket.worker.deliver import Outbox
from repacket.worker.fetch import Case
from repacket.worker.issues import Fetched, Issues, digest
from repacket.worker.stalled_workers import StalledWorkers
from repacket.worker.updates import Updates
from repacket_packets.context import Evidence
from repacket_packets.decide import rules_version
from repacket_packets.issue import IssueRef
from repacket_packets.keys import pull_numbers
from repacket_packets.labels import may_write
from repacket_packets.reader.base import Reader
from repacket_packets.values import at

log = logging.getLogger(__name__)

_CHUNK = 50  # tasks whose background is fetched, or that are committed, in one call
_READ_AHEAD = 16  # tasks whose criteria are read in one batch, between two looks at the clock
_MOST_SUSPECTS = 10_000  # that a run keeps in memory for the brake
_FRESH_SECONDS = 10  # an issue that was read longer ago is read again before a change
_PASSES = 4  # the first over the selection, and the others over what its repairs affected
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
        self.budget = Budget()
        self.should_stop: Callable[[], bool] = lambda: False
        self.on_progress: Callable[[int, int], None] = lambda done, total: None
        self._brake = Brake(settings.brake, settings.max_repairs)
        self._outbox = Outbox(queue, tracker, settings)

    def run(self, selection: Selection) -> Iterator[Event]:
        """Review what is due, then empty the outbox."""
        yield from self.review(selection)
        if not self.dry_run:
            yield from self.deliver()

    def review(self, selection: Selection, known: Fetched | None = None) -> Iterator[Event]:
        """Review the selected tasks that are due. `known` are issues that were just read.

        A review of named tasks shares the brake and the repair limit of the last whole one.
        """
        if selection.ids is None:
            self._brake = Brake(self.settings.brake, self.settings.max_repairs)
            self.gatherer.refresh()
            read.begin_run(self.reader)
        if not self.dry_run:
            self.queue.tidy()
        passes = [_Pass(self, self._brake, selection, known)]
        try:
            while (affected := passes[-1].run(first=len(passes) == 1)) and len(passes) < _PASSES:
                passes.append(_Pass(self, self._brake, Selection(selection.queues, affected), None))
        except RepacketError:
            yield from _results(passes)  # what was committed stands, and is told
            raise
        yield from _results(passes)
        yield from dict.fromkeys(notice for one in passes for notice in one.notices)
        if obstacle := passes[0].obstacle_to_all_work():
            yield Notice(f"Work was due, and none was done: {obstacle}.", failure=True)
        if selection.ids is None and not (self.should_stop() or self.budget.spent()):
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


class _Pass:
    """One way down the line, under one lease. Each task is claimed once and decided once."""

    def __init__(
        self, worker: Worker, brake: Brake, selection: Selection, known: Fetched | None
    ) -> None:
        self.results: list[Result] = []
        self.notices: list[Notice] = []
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
        self._affected: set[int] = set()
        self._obstacle: str | None = None  # what kept work that was due from being done

    def run(self, *, first: bool) -> set[int]:
        """Review the selection, and return the tasks that its repairs have affected."""
        selection = self._selection
        survey = self._queue.survey(selection.queues, ids=selection.ids)
        if first:
            self._brake.queue_size = survey.live
        if selection.queues and selection.ids is None and not survey.live:
            self._tell(f"No live task is in {' or '.join(selection.queues)}: is the name right?")
        same_runs = digest(*sorted(selection.queues), self._policy.allowed_repos)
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

    def obstacle_to_all_work(self) -> str | None:
        return None if any(result.stands for result in self.results) else self._obstacle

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
            page = claim.claim(
                selected, self._leases, issues, updates, by_hand=self._selection.by_hand
            )
            cases, unreadable = fetch.fetch_issues(
                page.claimed, issues, self._queue, self._selection.answer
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
            elif self._selection.by_hand or isinstance(case.task, Oversize):
                suspects.append(case)
            elif why := self._reason_to_stop(1, begun=bool(verdicts or suspects)):
                self.results.append(case.result("held", why))
            else:
                try:
                    with self._deadline:
                        if not place % _READ_AHEAD:
                            ahead = cases[place : place + _READ_AHEAD]
                            read.read_ahead([each.task for each in ahead], policy, reader)
                        facts = read.read_facts(
                            case.task, case.context, policy, reader, closely=False
                        )
                        plan = decide.screen(facts, policy, reader)
                except (Exception, OutOfTime) as error:
                    self.results.append(self._failure(case, error))
                    continue
                if plan is None or plan.action not in ("keep", "relabel"):
                    suspects.append(case)
                else:
                    verdicts.append(Verdict(case, plan))
        self._commit(verdicts)
        return suspects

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
            verdicts.append((verdict, room <= 0))
            room -= verdict.plan.action == "requeue"
        return verdicts

    def _with_background(self, cases: Sequence[Case]) -> Iterator[tuple[Case, Sequence[Evidence]]]:
        for start in range(0, len(cases), _CHUNK):
            yield from fetch.fetch_background(
                cases[start : start + _CHUNK], self._queue, self._policy
            )

    def _decide(self, case: Case, kept: Sequence[Evidence], *, may_repair: bool) -> Verdict:
        worker, policy = self._worker, self._policy
        if isinstance(case.task, Oversize):
            return Verdict(case, decide.too_large_to_read(case.task))
        with self._deadline:
            case = fetch.fetch_thread(case, worker.tracker)
        full = self._with_evidence(case, kept, wanted=may_repair or self._selection.by_hand)
        with self._deadline:
            facts = read.read_facts(full.task, full.context, policy, worker.reader)
            plan = decide.decide(facts, policy)
            # Evidence is for a successor's worker, a person who asked, or the reporter of a stall.
            shown = plan.action == "requeue" or self._selection.by_hand
            shown = shown or read.reports_stall(case.context.issue, worker.reader)
        return Verdict(full if shown and not plan.silent else case, plan)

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
            self._brake.count(verdict.case.task.id, verdict.plan)
        admitted = []
        for verdict, past_limit in decided:
            if why := self._brake.objection(verdict.plan):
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
            chunk, stale = verdicts[start : start + _CHUNK], set[int]()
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
        for result, outcome in commit.commit(verdicts, self._queue, self._leases, self._selection):
            self.results.append(result)
            if outcome and outcome.code in ("locked", "lease_ran_out"):
                self._obstacle = f"task {result.task} was left, as {outcome.why}"
            if outcome and result.task and result.action in REPAIRS:
                self._affected |= _affected_by(cases[result.task], result)

    def _reason_to_stop(self, share: float, *, begun: bool) -> str | None:
        """A step may use this share of the time budget, and all of it for its first task."""
        if self._worker.should_stop():
            return "the run was stopped"
        if self._worker.budget.spent(share if begun else 1):
            self._obstacle = "the time budget ran out first; raise --time-budget"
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


def _affected_by(case: Case, repair: Result) -> set[int]:
    """A repair changes what is right for its issue's other tasks, and may name a pull request."""
    peers = {peer.id for peer in case.snapshot.peers}
    names_more = len(pull_numbers(at(repair.plan.repaired, "payload"))) > len(case.snapshot.pulls)
    return set(filter(None, (repair.successor, *peers))) if peers or names_more else set()


def _results(passes: Sequence[_Pass]) -> list[Result]:
    """One result a task. A later pass adds to the first only where it has something to tell."""
    results = {result.task or 0: result for result in passes[0].results}
    for result in (result for later in passes[1:] for result in later.results):
        earlier = results.get(result.task or 0)
        if result.action != "keep" or (earlier and earlier.action not in REPAIRS):
            results[result.task or 0] = result
    return [results[task] for task in sorted(results)]
