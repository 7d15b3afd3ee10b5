"""One run: claim, gather, decide, commit, deliver."""

import logging
import math
import random
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace

from repacket.brake import BRAKED, REPAIRS, Brake
from repacket.commit import commit
from repacket.deliver import Courier
from repacket.errors import RepacketError
from repacket.evidence.gather import Gatherer
from repacket.intake import Batch, Case, Fetched, Intake, Selection
from repacket.judge import Judge
from repacket.queue.base import Lease, TaskQueue
from repacket.results import Event, Notice, Result
from repacket.scope_model import OfflineModel
from repacket.settings import Settings
from repacket.tracker.base import Tracker
from repacket_packets.keys import pull_numbers
from repacket_packets.values import at

log = logging.getLogger(__name__)

Groups = Sequence[Sequence[int]]

_PAGE = 500  # tasks that are claimed at once
_CHUNK = 50  # tasks that are looked at closely between two commits
_FRESH_SECONDS = 10  # an issue that was read longer ago is read again before a change
_ROUNDS = 3  # of reviewing an issue's tasks again because one of them changed
_LEASE_SHARE = 0.75  # after which no close look begins, so that the finished ones can commit
_STOPPED = Notice("Stopped before the end of the queue; the next run takes the rest.")


@dataclass
class _Waiting:
    """Changes that wait, unleased, until the brake has seen every verdict of the run."""

    groups: dict[int, Sequence[int]] = field(default_factory=dict)  # by task
    cases: dict[int, Case] = field(default_factory=dict)  # a page of them, not judged twice

    def take_changes(self, batch: Batch) -> None:
        changes = [case for case in batch.cases if case.plan.action in BRAKED]
        batch.cases = [case for case in batch.cases if case.plan.action not in BRAKED]
        self.groups |= {case.task.id: case.group for case in changes}
        self.cases |= {case.task.id: case for case in changes[: _PAGE - len(self.cases)]}


class Worker:
    def __init__(
        self,
        queue: TaskQueue,
        tracker: Tracker,
        gatherer: Gatherer,
        settings: Settings,
        model: OfflineModel,
        *,
        dry_run: bool = False,
    ) -> None:
        self.queue = queue
        self.tracker = tracker
        self.gatherer = gatherer
        self.settings = settings
        self.model = model
        self.dry_run = dry_run
        self.should_stop: Callable[[], bool] = lambda: False
        self.scan_until = math.inf  # on the monotonic clock; what was found is still repaired
        self.on_progress: Callable[[int, int], None] = lambda done, total: None
        self.intake = Intake(queue, tracker, settings.policy, model, dry_run=dry_run)
        self.judge = Judge(queue, tracker, gatherer, settings.policy, model)
        self.courier = Courier(queue, tracker, self.intake, settings)
        self._brake = Brake(settings.brake, settings.max_repairs)

    def run(self, selection: Selection) -> Iterator[Event]:
        """Review what is due, then empty the outbox."""
        yield from self.review(selection, {})
        if not self.dry_run:
            yield from self.courier.deliver(should_stop=self.should_stop)

    def review(self, selection: Selection, known: Fetched) -> Iterator[Event]:
        """`known` are issues that were just read.

        A review of named tasks shares the brake and the repair limit of the last whole one.
        """
        if selection.ids is None:
            self._brake = Brake(self.settings.brake, self.settings.max_repairs)
            self.gatherer.refresh()
            self.model.refresh()
        if not self.dry_run:
            self.queue.tidy()
        survey = self.queue.survey(selection.queues, ids=selection.ids)
        if selection.queues and selection.ids is None and not survey.live:
            yield Notice(f"No live task is in {' or '.join(selection.queues)}: is the name right?")
        self._brake.queue_size = survey.live
        waiting = _Waiting()
        yield from self._scan(list(_paged(survey.groups)), selection, known, waiting)
        for page in _paged({group[0]: group for group in waiting.groups.values()}.values()):
            if self.should_stop():
                yield _STOPPED
                break
            chosen = replace(selection, ids=waiting.groups)
            with self._open(page, chosen, known, waiting.cases) as batch:
                results = self._settle(batch, selection)
            yield from results
        yield from self.gatherer.notices()
        yield from self._brake.notices()

    def _scan(
        self, pages: list[Groups], selection: Selection, known: Fetched, waiting: _Waiting
    ) -> Iterator[Event]:
        """Give each task a verdict. Changes wait, unless this page is all that the brake needs."""
        if self.scan_until < math.inf and len(pages) > 1:
            # Runs that are cut short must not all see the same part of the queue.
            first = random.randrange(len(pages))
            pages = pages[first:] + pages[:first]
        foreign: Counter[str] = Counter()
        for done, page in enumerate(pages):
            if self.should_stop() or (done and time.monotonic() > self.scan_until):
                self._brake.queue_size = done * _PAGE - foreign.total()
                yield _STOPPED
                break
            self.on_progress(done, len(pages))
            with self._open(page, selection, known, {}) as batch:
                foreign.update(batch.foreign.values())
                self._brake.queue_size -= len(batch.foreign)
                if len(pages) > 1:
                    waiting.take_changes(batch)
                results = self._settle(batch, selection)
            yield from results
        if foreign and selection.ids is None:
            listed = ", ".join(f"{repo} ({count})" for repo, count in foreign.most_common(10))
            yield Notice(f"Tasks outside policy.allowed_repos were left alone: {listed}.")

    @contextmanager
    def _open(
        self, groups: Groups, selection: Selection, known: Fetched, judged: Mapping[int, Case]
    ) -> Iterator[Batch]:
        """Claim a batch, with a quick verdict on each task; release what is not committed."""
        batch = self.intake.take(Lease(self.settings.lease), groups, selection, known)
        try:
            for case in batch.cases:
                try:
                    self.judge.quickly(case, selection, judged.get(case.task.id))
                    self._brake.count(case.task.id, case.plan)
                except Exception as error:
                    batch.failures.append(_failure(case, error))
            failed = {result.task for result in batch.failures}
            batch.cases = [case for case in batch.cases if case.task.id not in failed]
            yield batch
        finally:
            # The leases run out by themselves if the queue is what failed.
            with suppress(RepacketError):
                self.intake.release(batch.lease, batch.uncommitted)

    def _settle(self, batch: Batch, selection: Selection, rounds: int = _ROUNDS) -> list[Result]:
        results = {result.task: result for result in batch.failures}
        plain: list[Case] = []
        close: list[Case] = []
        for case in batch.cases:
            (close if self.judge.needs_close_look(case, selection) else plain).append(case)
        results |= {result.task: result for result in self._commit(batch, plain, selection)}
        for start in range(0, len(close), _CHUNK):
            ready, left = self._examine(batch, close[start : start + _CHUNK], selection)
            committed = self._commit(batch, ready, selection)
            results |= {result.task: result for result in (*left, *committed)}

        # A repair changes what is right for the other tasks, and may name a pull request
        # that the old packet hid.
        shaken = {
            task
            for case in close
            if (result := results[case.task.id]).action in REPAIRS
            if case.peers or len(pull_numbers(at(case.plan.repaired, "payload"))) > len(case.pulls)
            for task in (result.successor, *(peer.id for peer in case.peers))
            if task
        }
        if shaken and rounds and not self.dry_run:
            self.intake.release(batch.lease, batch.uncommitted)
            anew = Selection(selection.queues, shaken)
            with self._open(self.queue.survey(ids=shaken).groups, anew, {}, {}) as second:
                for result in self._settle(second, anew, rounds - 1):
                    first = results.get(result.task)
                    if result.action != "keep" or (first and first.action not in REPAIRS):
                        results[result.task] = result
        return [results[task] for task in sorted(filter(None, results))]

    def _examine(
        self, batch: Batch, cases: Sequence[Case], selection: Selection
    ) -> tuple[list[Case], list[Result]]:
        """The cases whose plans are final and may be applied, and what became of the others."""
        background = self.judge.background(cases)
        ready: list[Case] = []
        left = []
        for case in cases:
            objection = "the run was stopped" if self.should_stop() else None
            if ready and time.monotonic() - batch.fetched_at > _LEASE_SHARE * batch.lease.seconds:
                objection = "the lease was running out"
            if not (objection := objection or self._brake.objection(case.plan)):
                try:
                    self.judge.closely(case, background, selection)
                except Exception as error:
                    left.append(_failure(case, error))
                    continue
            if objection := objection or self._brake.objection(case.plan):
                left.append(case.result("held", objection))
            else:
                self._brake.spend(case.plan)
                ready.append(case)
        self.judge.against_key_holders(ready)
        left += self._last_objections(batch, ready)
        out = {result.task for result in left}
        return [case for case in ready if case.task.id not in out], left

    def _last_objections(self, batch: Batch, cases: Sequence[Case]) -> Iterator[Result]:
        for case in cases:  # some rules fire only on a close look
            self._brake.count(case.task.id, case.plan)
        aged = not self.dry_run and time.monotonic() - batch.fetched_at > _FRESH_SECONDS
        stale = self.intake.changed_since(cases) if aged else ()
        for case in cases:
            if case.task.id in stale:
                yield case.result("overtaken", "its issue changed during the review")
            elif objection := self._brake.stopped_rule(case.plan):
                yield case.result("held", objection)

    def _commit(self, batch: Batch, cases: Sequence[Case], selection: Selection) -> list[Result]:
        if self.dry_run:
            return [case.result("planned") for case in cases]
        return commit(self.queue, self.judge, batch, cases, selection)


def _paged(groups: Iterable[Sequence[int]]) -> Iterator[Groups]:
    page: list[Sequence[int]] = []
    size = 0
    for group in groups:
        page.append(group)
        if (size := size + len(group)) >= _PAGE:
            yield page
            page, size = [], 0
    if page:
        yield page


def _failure(case: Case, error: Exception) -> Result:
    """One task's trouble never stops the others; it stays as it is, for the next run."""
    if isinstance(error, RepacketError):
        return case.result("failed", str(error))
    log.debug("review of task %s failed", case.task.id, exc_info=error)
    return case.result("failed", f"repacket hit a bug of its own: {error!r}")
