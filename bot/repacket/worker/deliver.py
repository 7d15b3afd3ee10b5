"""Deliver: give each issue in the outbox the labels and the comment that its tasks call for now."""

import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import TypeVar

from repacket.errors import BadInput, Refused, RepacketError, Unavailable
from repacket.queue.base import Delivery, Glance, Lease, Receipt, TaskQueue
from repacket.report.comment import render_comment
from repacket.results import Notice
from repacket.settings import Settings
from repacket.tracker.authorship import is_repackets, with_checksum
from repacket.tracker.base import OutOfWrites, Tracker, Unknown
from repacket.worker.deadline import Budget
from repacket.worker.issues import Issues, queue_state
from repacket_packets.issue import Comment, Issue, IssueRef
from repacket_packets.labels import label_change, may_write
from repacket_packets.plan import LabelChange
from repacket_packets.policy import Policy

T = TypeVar("T")

_BATCH = 25
_FRESH_SECONDS = 60  # then what is left of a batch is leased and read again
_LONGEST_WAIT = 61  # for our own limit on writes: that of a minute is waited out, and no other
_FAILURES_IN_A_ROW = 3  # then GitHub is taken to be down, and the rest waits
_FAILURES_TO_ALARM = 3  # of one delivery, over as many runs
_FAILURES_TO_SLOW_DOWN = 10  # then it is tried once an hour
_UNDER_HARD_STOP = Receipt("postponed", "it is under a hard stop", retry_after=900)
_RUN_ENDED = Receipt("postponed", "the run ended first")


class Outbox:
    def __init__(self, queue: TaskQueue, tracker: Tracker, settings: Settings) -> None:
        self._queue = queue
        self._tracker = tracker
        self._settings = settings
        self._knows_earlier_writes = False

    def deliver(
        self,
        only: Collection[IssueRef] | None,
        budget: Budget,
        should_stop: Callable[[], bool],
        *,
        wait: bool,
    ) -> Iterator[Notice]:
        only = self._allowed_issues() if only is None else only
        lease = Lease(self._settings.lease)
        sender = _Sender(self._queue, self._tracker, self._settings.policy, lease)
        sender.should_stop = lambda: should_stop() or budget.spent()
        sender.longest_wait = lambda: min(_LONGEST_WAIT, budget.left) if wait else 0
        try:
            while not sender.halt and (batch := sender.claim(only)):
                self._count_earlier_writes()
                yield from sender.send(batch)
        finally:
            sender.put_back()
        if sender.halt:
            text = f"Comments and labels wait in the outbox for the next run: {sender.halt.error}"
            yield Notice(text, failure=sender.failures >= _FAILURES_IN_A_ROW)

    def _allowed_issues(self) -> list[IssueRef] | None:
        """The waiting issues that we may write to, or None for all: other bots share the outbox."""
        waiting = [entry.issue for entry in self._queue.backlog().deliveries]
        allowed = [issue for issue in waiting if self._settings.policy.allows(issue.repo)]
        return None if allowed == waiting else allowed

    def _count_earlier_writes(self) -> None:
        if not self._knows_earlier_writes:
            self._tracker.count_writes(time.time() - age for age in self._queue.recent_writes())
            self._knows_earlier_writes = True


class _Sender:
    """The deliveries that are made under one lease."""

    def __init__(self, queue: TaskQueue, tracker: Tracker, policy: Policy, lease: Lease) -> None:
        self.halt: Receipt | None = None  # why the rest must wait
        self.failures = 0  # in a row
        self.should_stop: Callable[[], bool] = lambda: False
        self.longest_wait: Callable[[], float] = lambda: 0
        self._queue = queue
        self._tracker = tracker
        self._policy = policy
        self._lease = lease
        self._held: dict[IssueRef, Delivery] = {}
        self._leased_at = 0.0  # by the wall clock, as a monotonic one stands still in a suspend

    def claim(self, only: Collection[IssueRef] | None) -> list[Delivery]:
        """The next batch. Entries that we still hold come again, with their leases renewed."""
        self._leased_at = time.time()
        batch = self._queue.claim_deliveries(self._lease, _BATCH, only)
        self._held |= {delivery.issue: delivery for delivery in batch}
        return batch

    def send(self, batch: Sequence[Delivery]) -> Iterator[Notice]:
        if self.should_stop():
            self.halt = _RUN_ENDED
            return
        live = self._live_tasks(batch)
        try:
            issues = self._tracker.fetch([delivery.issue for delivery in batch])
        except (Unavailable, BadInput) as error:
            self.halt, self.failures = Receipt("postponed", str(error)), _FAILURES_IN_A_ROW
            return
        stale_at = self._leased_at + min(_FRESH_SECONDS, self._lease.seconds / 2)
        for index, delivery in enumerate(batch):
            if self.should_stop():
                self.halt = _RUN_ENDED
            if self.halt or (index and time.time() > stale_at):
                return
            receipt = self._attempt(delivery, issues[delivery.issue], live[delivery.issue])
            self._queue.finish_delivery(self._lease, delivery, receipt)
            del self._held[delivery.issue]
            if receipt is _UNDER_HARD_STOP:
                continue
            self.failures = self.failures + 1 if receipt.state == "failed" else 0
            if receipt.state == "postponed" or self.failures >= _FAILURES_IN_A_ROW:
                self.halt = Receipt("postponed", receipt.error, receipt.retry_after)
            if receipt.state in ("failed", "set_aside"):
                yield _notice(delivery, receipt)

    def put_back(self) -> None:
        # If the queue is what failed, the leases run out by themselves.
        with suppress(RepacketError):
            for delivery in self._held.values():
                self._queue.finish_delivery(self._lease, delivery, self.halt or _RUN_ENDED)

    def _live_tasks(self, deliveries: Sequence[Delivery]) -> dict[IssueRef, Sequence[Glance]]:
        """The live tasks that may belong to each issue number; a transfer changes the number."""
        reviewed = [task for delivery in deliveries for task in delivery.reviews]
        numbers = [delivery.issue.number for delivery in deliveries]
        groups = self._queue.survey(ids=reviewed, numbers=numbers).groups
        live = self._queue.glance([task for group in groups for task in group])
        belongs = Issues(self._tracker, self._policy).belongs
        return {
            delivery.issue: [
                t for t in live if t.id in delivery.reviews or belongs(t, delivery.issue)
            ]
            for delivery in deliveries
        }

    def _attempt(
        self, delivery: Delivery, issue: Issue | Unknown, live: Sequence[Glance]
    ) -> Receipt:
        receipt = Receipt()
        try:
            if isinstance(issue, Unknown):
                raise (Refused if issue.permanent else Unavailable)(issue.reason)
            if issue.state != "open":
                return receipt
            if not self._policy.allows(issue.ref.repo):
                raise Refused(f"{issue.ref.repo} is not among the allowed repositories")
            if not may_write(issue, self._policy):
                return _UNDER_HARD_STOP
            self._comment(delivery, issue, live, receipt)
            if delivery.relabel:
                self._label(delivery, issue, live, receipt)
        except Unavailable as error:
            receipt.error, receipt.retry_after = str(error), error.retry_after or 0
            receipt.state = "failed" if error.retry_after is None else "postponed"
            if receipt.state == "failed" and delivery.failures + 1 >= _FAILURES_TO_SLOW_DOWN:
                receipt.retry_after = 3600
        except Refused as error:
            receipt.state, receipt.error = "set_aside", str(error)
        except BadInput as error:
            receipt.state, receipt.error = "failed", str(error)
        return receipt

    def _write(self, delivery: Delivery, receipt: Receipt, write: Callable[[], T]) -> T:
        """Make one write under a live lease, and wait for our own limit if there is time."""
        while True:
            aged = time.time() - self._leased_at > self._lease.seconds / 2
            if aged and not self.claim([delivery.issue]):
                raise Unavailable("another run has taken over", retry_after=0)
            receipt.writes += 1
            try:
                return write()
            except OutOfWrites as error:
                receipt.writes -= 1
                until = time.monotonic() + (error.retry_after or 0)
                if (error.retry_after or 0) > self.longest_wait():
                    raise
                while (left := until - time.monotonic()) > 0:
                    if self.should_stop():
                        raise
                    time.sleep(min(left, 0.2))

    def _comment(
        self, delivery: Delivery, issue: Issue, live: Sequence[Glance], receipt: Receipt
    ) -> None:
        if render_comment(delivery, live, None) is None and not delivery.comment_id:
            return
        ours = _our_comments(issue, delivery)
        if not ours and issue.older_comments:
            issue = self._tracker.complete(issue)
            ours = _our_comments(issue, delivery)
        current = ours[0] if ours else None
        body = render_comment(delivery, live, current.body if current else None)
        body = body and with_checksum(body)
        receipt.comment_id = current.id if current else None
        if body and not (current and current.body.replace("\r\n", "\n").strip() == body.strip()):
            edited = receipt.comment_id or delivery.comment_id
            put = partial(self._tracker.put_comment, issue, body, edited)
            receipt.comment_id = self._write(delivery, receipt, put)
        # A bot that slept past its lease may have posted beside the one that took over.
        for double in ours[1:]:
            self._write(delivery, receipt, partial(self._tracker.delete_comment, issue, double.id))

    def _label(
        self, delivery: Delivery, issue: Issue, tasks: Sequence[Glance], receipt: Receipt
    ) -> None:
        # Read again, as a worker may have claimed one while the batch was being delivered.
        live = self._queue.glance([task.id for task in tasks])
        state = queue_state(live)
        if state == delivery.labelled_for:
            return
        peers = [task.peer() for task in live]
        change = label_change(issue.labels, peers, self._policy)
        if change := change or _lost_to_retirement(delivery, issue, live, self._policy):
            self._write(delivery, receipt, partial(self._tracker.change_labels, issue, change))
        receipt.labelled_for = state


def _lost_to_retirement(
    delivery: Delivery, issue: Issue, live: Sequence[Glance], policy: Policy
) -> LabelChange:
    """A blocked task gets labels only in place of others, so an undo must put these back."""
    last = next((record for record in reversed(delivery.records) if record.is_change), None)
    if not (last and last.undone and last.plan.action == "retire"):
        return LabelChange()
    lost = {policy.labels.blocked, policy.labels.status_blocked} & {*last.plan.labels.remove}
    is_blocked = {task.status for task in live} == {"blocked"}
    return LabelChange(add=tuple(sorted(lost - issue.labels)) if is_blocked else ())


def _our_comments(issue: Issue, delivery: Delivery) -> list[Comment]:
    """Our comments on the issue, first the one whose id we kept."""
    ours = [
        c
        for c in issue.comments
        if c.ours or (c.id == delivery.comment_id and is_repackets(c.body))
    ]
    return sorted(ours, key=lambda comment: comment.id != delivery.comment_id)


def _notice(delivery: Delivery, receipt: Receipt) -> Notice:
    if receipt.state == "failed":
        return Notice(
            f"{delivery.issue} was not updated, and a later run tries again: {receipt.error}",
            failure=delivery.failures + 1 >= _FAILURES_TO_ALARM,
        )
    return Notice(
        f"The update of {delivery.issue} is set aside: {str(receipt.error).rstrip('.')}. "
        f"To try again, run: repacket issue {delivery.issue}",
        failure=True,
    )
