"""The worker's thread: sweeps, hinted reviews and the outbox, each on a clock of its own."""

import math
import time
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace

from repacket.errors import BadInput, Unavailable
from repacket.results import Event, Notice, Result
from repacket.serve.inbox import Inbox
from repacket.serve.monitor import Monitor
from repacket.worker import REPAIRS, Selection, Worker
from repacket_packets.issue import IssueRef
from repacket_packets.task_ids import TaskId

_LEASE_POLL = 1  # seconds between looks at a task that another bot is reviewing
_OUTBOX_POLL = 5  # seconds between looks at deliveries whose time has not come
_DELIVERY_TURN = 10  # seconds of paced writes, after which waiting hints go first
_SECOND_LOOKS = (1, 4, 16, 64)  # at a task whose review did not stand; then it is the sweep's


@dataclass
class _Clock:
    """When a step is next due. Each wait in a row is three times the one before."""

    first_wait: float
    longest_wait: float
    due_at: float = 0
    _wait: float = 0

    @property
    def due(self) -> bool:
        return time.monotonic() >= self.due_at

    def back_off(self) -> None:
        self._wait = min(self._wait * 3 or self.first_wait, self.longest_wait)
        self.due_at = time.monotonic() + self._wait

    def reset(self, due_in: float) -> None:
        self._wait, self.due_at = 0, time.monotonic() + due_in

    @property
    def backing_off(self) -> bool:
        return bool(self._wait)


class Loop:
    def __init__(
        self, worker: Worker, inbox: Inbox, monitor: Monitor, sweep_seconds: float
    ) -> None:
        self._worker = worker
        self._inbox = inbox
        self._monitor = monitor
        self._sweep_seconds = sweep_seconds
        self._sweeps = _Clock(0.5, min(30, sweep_seconds))
        self._hints = _Clock(0.5, 30)
        # Slower, because a delivery that fails too often is put off for an hour.
        self._outbox = _Clock(2, max(300, sweep_seconds))
        self._undelivered = 0
        self._fresh: set[IssueRef] = set()  # issues of the tasks that hints just had reviewed
        self._later: dict[TaskId, float] = {}  # when to look at a task again
        self._looks: dict[TaskId, int] = {}  # how often its review has not stood
        self._has_swept = False
        self._turn_ends = math.inf
        self._stopping = worker.should_stop
        worker.should_stop = self._should_pause

    def run(self) -> None:
        """Until the worker is told to stop. Raises BadInput if the set-up never worked."""
        while not self._stopping():
            if not self._sweeps.backing_off and self._inbox.take_sweep():
                self._sweeps.reset(0)
            self._step("sweep", self._sweeps, self._sweep)
            if self._inbox or time.monotonic() >= self._next_look():
                self._step("hints", self._hints, self._follow_hints)
            if self._fresh:
                self._step("delivery", _Clock(0, 0), self._deliver_fresh)
            self._step("delivery", self._outbox, self._deliver)

            next_hint = max(self._hints.due_at, 0 if self._inbox else self._next_look())
            self._inbox.wait(
                min(self._sweeps.due_at, self._outbox.due_at, next_hint) - time.monotonic()
            )

    def _should_pause(self) -> bool:
        """The worker asks this between any two of its steps, which shows that it is not stuck."""
        self._monitor.progressed()
        return self._stopping() or (bool(self._inbox) and time.monotonic() > self._turn_ends)

    def _step(self, part: str, clock: _Clock, step: Callable[[], None]) -> None:
        if not clock.due or self._stopping():
            return
        try:
            with self._monitor.step(part):
                step()
        except Exception as error:
            if isinstance(error, BadInput) and not self._has_swept:
                raise
            self._monitor.failed(part, error)
            if clock.due:
                clock.back_off()
            self._owe_delivery()  # for whatever was committed before the failure

    def _sweep(self) -> None:
        self._inbox.take_sweep()
        reviewed = 0
        for event in self._worker.review(Selection(self._worker.settings.queues)):
            self._monitor.event(event)
            if isinstance(event, Result):
                reviewed += 1
                if event.fate == "overtaken" and event.task:
                    self._look_again(event.task)
                if event.action in REPAIRS:
                    # A sweep renews the repair limit, so one that fails now is not tried sooner.
                    self._sweeps.reset(self._sweep_seconds)
        self._sweeps.reset(self._sweep_seconds)
        self._outbox.due_at = 0
        self._has_swept = True
        self._monitor.swept(reviewed)
        self._monitor.worked("sweep")

    def _follow_hints(self) -> None:
        hints = self._inbox.take()
        try:
            replied = self._call_up({hint for hint in hints if isinstance(hint, IssueRef)})
            again = {task for task, at in self._later.items() if at <= time.monotonic()}
            results = self._review(
                {hint for hint in hints if not isinstance(hint, IssueRef)} | again, again
            )
        except Exception:
            self._inbox.add(hints)
            raise
        self._hints.reset(0)
        self._monitor.worked("hints")
        self._fresh = {result.issue for result in results if result.issue} | replied

    def _call_up(self, issues: Collection[IssueRef]) -> set[IssueRef]:
        """Make these issues' tasks due now. Of those with none, read the replies; return them."""
        queue, policy = self._worker.queue, self._worker.settings.policy
        wanted = {(policy.canonical(i.repo), i.number): i for i in issues if policy.allows(i.repo)}
        if not wanted:
            return set()
        selection, taskless = Selection(self._worker.settings.queues, ids=()), set(wanted.values())
        groups = queue.survey(numbers=sorted({number for _, number in wanted})).groups
        for task in queue.glance([task for group in groups for task in group]):
            if issue := wanted.get((policy.canonical(task.repo or ""), task.number or 0)):
                self._looks[task.id], self._later[task.id] = 0, 0
                taskless -= {issue} if task.is_ours(policy) else set()
        if taskless:
            self._tell(self._worker.review(replace(selection, threads=taskless)))
        return taskless

    def _review(self, tasks: set[TaskId], again: set[TaskId]) -> list[Result]:
        """Duplicates and echoes end at the first read of the queue, before GitHub is asked."""
        queues = self._worker.settings.queues
        changed = [
            task
            for task in self._worker.queue.glance(list(tasks))
            if Selection(queues).covers(task, self._worker.settings.policy)
            and (
                task.fingerprint != task.reviewed_fingerprint
                or (task.id in again and task.id in self._looks)
            )
        ]
        free = {task.id for task in changed if not task.leased}
        events = self._tell(self._worker.review(Selection(queues, free))) if free else []
        results = [event for event in events if isinstance(event, Result)]

        unsettled = {r.task for r in results if r.task and r.fate in ("overtaken", "failed")}
        # With no result, it changed or was leased between our read and the claim.
        unsettled |= free - again - {result.task for result in results}
        leased = {task.id for task in changed} - free
        for task in (again | free) - unsettled - leased:
            self._forget(task)
        for task in unsettled:
            self._look_again(task)
        self._later |= dict.fromkeys(leased, time.monotonic() + _LEASE_POLL)
        return results

    def _look_again(self, task: TaskId) -> None:
        if (looks := self._looks.get(task, 0)) < len(_SECOND_LOOKS):
            self._looks[task] = looks + 1
            self._later[task] = time.monotonic() + _SECOND_LOOKS[looks]
        else:
            self._forget(task)

    def _forget(self, task: TaskId) -> None:
        self._later.pop(task, None)
        self._looks.pop(task, None)

    def _next_look(self) -> float:
        return min(self._later.values(), default=math.inf)

    def _owe_delivery(self) -> None:
        if not self._outbox.backing_off:
            self._outbox.back_off()

    def _deliver_fresh(self) -> None:
        """Only these, so that hints do not use up the tries of a delivery that is stuck."""
        issues, self._fresh = self._fresh, set()
        if self._send(issues):
            self._owe_delivery()

    def _deliver(self) -> None:
        notices = self._send(None)
        waiting = [d for d in self._worker.queue.backlog().deliveries if not d.set_aside]
        self._monitor.outbox.set(len(waiting))
        if not (waiting and notices):  # no try was spent
            self._outbox.reset(_OUTBOX_POLL if waiting else math.inf)
        else:
            if len(waiting) < self._undelivered:
                self._outbox.reset(0)
            self._outbox.back_off()
        self._undelivered = len(waiting)
        if waiting and any(notice.failure for notice in notices):
            raise Unavailable(f"{len(waiting)} issues wait for their comment or labels.")
        self._monitor.worked("delivery")

    def _send(self, only: Collection[IssueRef] | None) -> list[Notice]:
        self._turn_ends = time.monotonic() + _DELIVERY_TURN
        try:
            events = self._tell(self._worker.deliver(only, wait=False))
        finally:
            self._turn_ends = math.inf
        return [event for event in events if isinstance(event, Notice)]

    def _tell(self, events: Iterable[Event]) -> list[Event]:
        told = []
        for event in events:
            self._monitor.event(event)
            told.append(event)
        return told
