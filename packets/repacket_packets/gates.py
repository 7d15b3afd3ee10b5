"""What must hold before any repair: the task is ours, nobody holds it, and work remains."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import Any

from repacket_packets.context import Context
from repacket_packets.issue import Issue
from repacket_packets.keys import pull_numbers
from repacket_packets.policy import Policy
from repacket_packets.task import Task
from repacket_packets.values import quoted

_CLAIM_MARKER = "<!-- fleet-claim v1 "
_CLAIM_FIELD = re.compile(r"\b(kind|worker|ts)=(\S+)")


def hard_stop(labels: Iterable[str], policy: Policy) -> str | None:
    """The label that forbids every write, if there is one."""
    stops = [stop.lower() for stop in policy.hard_stops]
    found = [label for label in labels if label.lower() in stops]
    return min(found) if found else None


def may_write(issue: Issue, policy: Policy) -> bool:
    return issue.state == "open" and hard_stop(issue.labels, policy) is None


def not_ours(task: Task) -> str | None:
    """Why a task in this state is left alone, if it is."""
    if task.status == "queued" or task.packet_blocked:
        return None
    if task.status == "claimed":
        return "A worker holds the task."
    if task.status != "blocked":
        return f"The task is {task.status}; only queued and blocked tasks are repaired."
    if task.reason_class and task.reason_class != "packet_defect":
        return f"The task is blocked as {quoted(task.reason_class)}, and not for its packet."
    return "The task is blocked for something other than its packet."


def claimed_by_comment(issue: Issue, now: datetime | None, policy: Policy) -> bool:
    """When the queue is down, workers claim an issue with a comment, which lapses by itself."""
    live = {}
    for comment in issue.comments:
        if comment.body.startswith(_CLAIM_MARKER) and not comment.ours:
            fields = dict(_CLAIM_FIELD.findall(comment.body[:500].partition("-->")[0]))
            made = comment.created_at or _time(fields.get("ts", ""))
            lapse = timedelta(minutes=policy.claim_minutes)
            live[comment.author, fields.get("worker")] = (
                fields.get("kind") != "release"
                and made is not None
                and (now is None or _aware(now) - _aware(made) < lapse)
            )
    return any(live.values())


def _time(text: str) -> datetime | None:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        return None


def _aware(time: datetime) -> datetime:
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def already_done(payload: dict[str, Any], context: Context) -> str | None:
    """What shows that no work is left, if anything does."""
    issue = context.issue
    closing = issue.standing_pulls if issue else ()
    if not closing and not context.pulls and (issue is None or issue.state == "open"):
        return None
    own = {number: context.pulls.get(number) for number in (*pull_numbers(payload), *context.pulls)}
    # A pull request that could not be read may still be open.
    states = {pull.state if pull else "open" for pull in own.values()}
    if "open" in states or any(pull.state == "open" for pull in closing):
        return None
    # These outlive their issue, and a second pass starts from a merged pull request.
    outlives = bool(payload.get("slice") or payload.get("dedupe_override"))
    if issue and issue.state != "open" and not outlives:
        return f"{issue.ref} is {issue.state}."
    if payload.get("review"):
        return None
    if states == {"merged"}:
        return f"Every pull request of the packet is merged: {', '.join(map(str, own))}."
    merged = [pull.ref for pull in closing if pull.state == "merged"]
    return f"{merged[0]} closes the issue, and is merged." if merged and not outlives else None
