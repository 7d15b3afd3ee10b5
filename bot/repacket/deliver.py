"""Emptying the outbox: each issue gets the labels and the comment that its tasks call for now."""

import time
from collections.abc import Callable, Collection, Iterator, Sequence

from repacket.digests import queue_state
from repacket.errors import BadInput, Refused, Unavailable
from repacket.intake import Fetched, Intake
from repacket.queue.base import Delivery, Glance, Lease, Receipt, TaskQueue
from repacket.report.comment import render_comment
from repacket.results import Notice
from repacket.settings import Settings
from repacket.tracker.base import Tracker, Unknown
from repacket_packets.gates import may_write
from repacket_packets.issue import Comment, Issue, IssueRef
from repacket_packets.labels import label_change

_BATCH = 50
_FAILURES_IN_A_ROW = 3  # then GitHub is taken to be down, and the rest waits
_FAILURES_TO_ALARM = 3  # of one delivery, over as many runs
_FAILURES_TO_SLOW_DOWN = 10  # then it is tried once an hour
_UNDER_HARD_STOP = Receipt("postponed", "it is under a hard stop", retry_after=900)


class Courier:
    def __init__(
        self, queue: TaskQueue, tracker: Tracker, intake: Intake, settings: Settings
    ) -> None:
        self._queue = queue
        self._tracker = tracker
        self._intake = intake
        self._settings = settings
        self._knows_earlier_writes = False

    def deliver(
        self,
        only: Collection[IssueRef] | None = None,
        should_stop: Callable[[], bool] = lambda: False,
    ) -> Iterator[Notice]:
        only = self._allowed_issues() if only is None else only
        lease = Lease(self._settings.lease)
        halted: Receipt | None = None
        failures = 0
        while not halted and not should_stop():
            expires = time.time() + lease.seconds  # a monotonic clock stands still in a suspend
            deliveries = self._queue.claim_deliveries(lease, _BATCH, only)
            if not deliveries:
                return
            self._count_earlier_writes()
            live = self._live_tasks(deliveries)
            try:
                issues = self._tracker.fetch([delivery.issue for delivery in deliveries])
            except (Unavailable, BadInput) as error:
                issues, halted = {}, Receipt("postponed", str(error))
                failures = _FAILURES_IN_A_ROW
            for delivery in deliveries:
                if not halted and (should_stop() or time.time() > expires):
                    halted = Receipt("postponed", "the run ended first")
                receipt = halted or self._attempt(delivery, issues, live, expires)
                self._queue.finish_delivery(lease, delivery, receipt)
                if halted or receipt is _UNDER_HARD_STOP:
                    continue
                failures = failures + 1 if receipt.state == "failed" else 0
                if receipt.state == "postponed" or failures >= _FAILURES_IN_A_ROW:
                    halted = Receipt("postponed", receipt.error, receipt.retry_after)
                if receipt.state in ("failed", "set_aside"):
                    yield _notice(delivery, receipt)
        if halted:
            text = f"Comments and labels wait in the outbox for the next run: {halted.error}"
            yield Notice(text, failure=failures >= _FAILURES_IN_A_ROW)

    def _allowed_issues(self) -> list[IssueRef] | None:
        """None means all. A bot with another list of repositories may share the outbox."""
        waiting = [entry.issue for entry in self._queue.backlog().deliveries]
        allowed = [issue for issue in waiting if self._settings.policy.allows(issue.repo)]
        return None if allowed == waiting else allowed

    def _count_earlier_writes(self) -> None:
        if not self._knows_earlier_writes:
            self._tracker.count_writes(time.time() - age for age in self._queue.recent_writes())
            self._knows_earlier_writes = True

    def _live_tasks(self, deliveries: Sequence[Delivery]) -> dict[IssueRef, Sequence[Glance]]:
        """The live tasks that may belong to each issue number; a transfer changes the number."""
        reviewed = [task for delivery in deliveries for task in delivery.reviews]
        numbers = [delivery.issue.number for delivery in deliveries]
        groups = self._queue.survey(ids=reviewed, numbers=numbers).groups
        live = self._queue.glance([task for group in groups for task in group])
        return {
            delivery.issue: [
                task
                for task in live
                if task.id in delivery.reviews or self._intake.belongs(task, delivery.issue, {})
            ]
            for delivery in deliveries
        }

    def _attempt(
        self,
        delivery: Delivery,
        issues: Fetched,
        live: dict[IssueRef, Sequence[Glance]],
        expires: float,
    ) -> Receipt:
        receipt = Receipt()
        issue = issues[delivery.issue]
        policy = self._settings.policy
        try:
            if isinstance(issue, Unknown):
                raise (Refused if issue.permanent else Unavailable)(issue.reason)
            if issue.state != "open":
                return receipt
            if not policy.allows(issue.ref.repo):
                raise Refused(f"{issue.ref.repo} is not among the allowed repositories")
            if not may_write(issue, policy):
                return _UNDER_HARD_STOP
            self._comment(delivery, issue, live[delivery.issue], receipt)
            if delivery.relabel:
                if time.time() > expires:
                    raise Unavailable("the lease ran out", retry_after=0)
                self._label(delivery, issue, live[delivery.issue], receipt)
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
        receipt.comment_id = current.id if current else None
        if body and not (current and current.body.replace("\r\n", "\n").strip() == body.strip()):
            receipt.writes += 1
            receipt.comment_id = self._tracker.put_comment(
                issue, body, receipt.comment_id or delivery.comment_id
            )
        # A bot that slept past its lease may have posted beside the one that took over.
        for double in ours[1:]:
            receipt.writes += 1
            self._tracker.delete_comment(issue, double.id)

    def _label(
        self, delivery: Delivery, issue: Issue, tasks: Sequence[Glance], receipt: Receipt
    ) -> None:
        # Read again, as a worker may have claimed one while the batch was being delivered.
        live = self._queue.glance([task.id for task in tasks])
        state = queue_state(live)
        if state == delivery.labelled_for:
            return
        peers = [task.peer() for task in live]
        if change := label_change(issue.labels, peers, self._settings.policy):
            receipt.writes += 1
            self._tracker.change_labels(issue, change)
        receipt.labelled_for = state


def _our_comments(issue: Issue, delivery: Delivery) -> list[Comment]:
    """The one whose id we kept comes first."""
    ours = [c for c in issue.comments if c.ours or c.id == delivery.comment_id]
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
