"""The outbox, as edits of our memory."""

import time
from collections.abc import Collection, Sequence

from repacket.queue.base import Delivery, LastReview, Lease, Receipt, ReplyCommand
from repacket.queue.broker.memory import JournalEdit, Memory, Posted, Waiting
from repacket_packets.context import Evidence
from repacket_packets.issue import IssueRef

_HOUR = 3600


def sync(
    memory: Memory,
    edit: JournalEdit,
    issue: IssueRef,
    evidence: Sequence[Evidence],
    *,
    relabel: bool,
    replies: Sequence[ReplyCommand] = (),
) -> None:
    key = str(issue)
    kept = edit.evidence.get(key) or memory.evidence.get(key, {})
    if (merged := kept | {item.source: item for item in evidence}) != kept:
        edit.evidence[key] = merged
    posted = edit.issues.get(key) or memory.issues.get(key) or Posted(issue=issue)
    waiting = posted.waiting or Waiting(queued_at=time.time(), version=0)
    edit.issues[key] = posted.but(
        replies=posted.replies | {reply.key: reply for reply in replies},
        waiting=waiting.but(
            version=waiting.version + 1,
            relabel=waiting.relabel or relabel,
            set_aside=False,
            not_before=0,
        ),
    )


def claim(
    memory: Memory, edit: JournalEdit, lease: Lease, limit: int, issues: Collection[IssueRef] | None
) -> list[Delivery]:
    due = [
        (posted, posted.waiting)
        for posted in memory.issues.values()
        if posted.waiting and _is_due(posted.waiting, lease)
        if issues is None or posted.issue in issues
    ]
    due.sort(key=lambda entry: (entry[1].failures, entry[1].queued_at, entry[0].issue.number))
    deliveries = {}
    for posted, waiting in due[:limit]:
        key = str(posted.issue)
        leased = waiting.but(token=lease.token, until=time.time() + lease.seconds)
        edit.issues[key] = posted.but(waiting=leased)
        deliveries[posted.issue] = Delivery(
            issue=posted.issue,
            version=waiting.version,
            relabel=waiting.relabel,
            failures=waiting.failures,
            comment_id=posted.comment_id,
            labelled_for=posted.labelled_for,
            evidence=list(memory.evidence.get(key, {}).values()),
            replies=list(posted.replies.values()),
        )
    for task, review in memory.reviews.items():
        if review.issue in deliveries:
            last = LastReview(fingerprint=review.fingerprint, plan=review.plan)
            deliveries[review.issue].reviews[task] = last
    for past in memory.history():
        if past.record.issue in deliveries:
            deliveries[past.record.issue].records.append(past.record)
    return list(deliveries.values())


def finish(
    memory: Memory, edit: JournalEdit, lease: Lease, delivery: Delivery, receipt: Receipt
) -> None:
    key, now = str(delivery.issue), time.time()
    posted = memory.issues.get(key) or Posted(issue=delivery.issue)
    recent = [at for at in posted.writes if at > now - _HOUR]
    posted = posted.but(writes=recent + [now] * receipt.writes)
    waiting = posted.waiting
    if not waiting or waiting.token != lease.token:
        # Another bot took over, and our late writes may have crossed its own: look once more.
        if receipt.writes:
            labelled = receipt.labelled_for is not None
            edit.issues[key] = posted.but(labelled_for=None) if labelled else posted
            sync(memory, edit, delivery.issue, (), relabel=labelled)
        return
    edit.issues[key] = posted.but(
        comment_id=receipt.comment_id or posted.comment_id,
        labelled_for=receipt.labelled_for or posted.labelled_for,
        waiting=_after(waiting, receipt, had_news=waiting.version != delivery.version),
    )


def recent_writes(memory: Memory) -> list[float]:
    ages = (time.time() - at for posted in memory.issues.values() for at in posted.writes)
    return [age for age in ages if age < _HOUR]


def _is_due(waiting: Waiting, lease: Lease) -> bool:
    if waiting.set_aside or waiting.not_before > time.time():
        return False
    return waiting.until is not None if waiting.token == lease.token else not waiting.running


def _after(waiting: Waiting, receipt: Receipt, *, had_news: bool) -> Waiting | None:
    if receipt.state == "done":
        return waiting.but(token=None, until=None, failures=0) if had_news else None
    if waiting.until is None:
        return waiting
    return waiting.but(
        until=None,
        error=receipt.error,
        failures=waiting.failures + (receipt.state == "failed"),
        set_aside=receipt.state == "set_aside" and not had_news,
        not_before=time.time() + receipt.retry_after if receipt.retry_after else 0,
    )
