"""Digests of what a review rested on, by which a later run tells whether it still stands."""

from collections.abc import Iterable
from hashlib import blake2b

from repacket.queue.base import Glance
from repacket.tracker.base import has_marker
from repacket_packets.issue import Comment, Issue

# Fewer than a tracker always returns, so that our own comment pushes none of them out.
_RECENT_COMMENTS = 5


def digest(*parts: object) -> str:
    text = "\0".join(map(str, parts))
    return blake2b(text.encode(errors="replace"), digest_size=10).hexdigest()


def provisional(facts: str) -> str:
    """Marks a review that stands only until the scope model has its encoder."""
    return f"{facts}?"


def others_comments(issue: Issue) -> tuple[Comment, ...]:
    """Without ours, whichever account posted it."""
    return tuple(comment for comment in issue.comments if not has_marker(comment.body))


def issue_digest(issue: Issue, managed_labels: frozenset[str]) -> str:
    """The issue's facts, less all that we write ourselves."""
    return digest(
        *(*issue.ref, issue.state, issue.locked, issue.title, issue.body),
        *sorted(label for label in issue.labels if label.lower() not in managed_labels),
        *issue.standing_pulls,
        *(comment.id + comment.body for comment in others_comments(issue)[-_RECENT_COMMENTS:]),
    )


def queue_state(tasks: Iterable[Glance]) -> str:
    """Changes whenever the fleet has reason to move an issue's labels, but not on a heartbeat."""
    return digest(*sorted((t.id, t.fingerprint if t.reviewable else t.status) for t in tasks))
