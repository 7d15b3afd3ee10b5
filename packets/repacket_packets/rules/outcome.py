"""Turns a review into a plan, with the labels of the queue as that plan leaves it."""

from functools import lru_cache
from typing import Any

from repacket_packets.context import Peer
from repacket_packets.labels import NO_CHANGE, label_change
from repacket_packets.plan import Action, LabelChange, Plan, Scope
from repacket_packets.rules.review import Review


def plan(review: Review, action: Action, reason: str, **fields: Any) -> Plan:
    if not (review.defects or fields):
        return _bare_plan(action, review.scope, reason, review.silent)
    return Plan(
        action=action,
        scope=review.scope,
        defects=tuple(review.defects),
        reason=reason,
        silent=review.silent,
        **fields,
    )


@lru_cache(maxsize=32)  # most of a queue gets one of a few plans
def _bare_plan(action: Action, scope: Scope, reason: str, silent: bool) -> Plan:
    return Plan(action=action, scope=scope, reason=reason, silent=silent)


def labels_when(review: Review, status: str) -> LabelChange:
    """For the issue once this task, or its successor, has that status."""
    context, task = review.context, review.task
    if context.issue is None or review.silent:
        return NO_CHANGE
    tasks = [peer for peer in context.peers or () if peer.id != task.id]
    return label_change(context.issue.labels, [*tasks, Peer(task.id, status)], review.policy)


def drift(review: Review) -> LabelChange:
    """For a plan that changes no task. Once we have set the labels, a person's change wins."""
    return NO_CHANGE if review.context.labels_settled else labels_when(review, review.task.status)
