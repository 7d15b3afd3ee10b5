"""One pure function a pattern: (session, thresholds, now) -> the episodes of it."""

from collections.abc import Callable, Iterable

from repacket.evidence.sessions.detectors import (
    attempts,
    failures,
    loops,
    ordering,
    replies,
    streams,
    waiting,
)
from repacket.evidence.sessions.detectors.episode import Episode
from repacket.evidence.sessions.events import Session
from repacket.evidence.sessions.thresholds import Thresholds

Detector = Callable[[Session, Thresholds, int], Iterable[Episode]]

# The more telling first: this is the order of a session's `patterns`.
DETECTORS: tuple[Detector, ...] = (
    ordering.id_order_inversion,
    attempts.empty_completion_loop,
    replies.empty_completion_loop,
    failures.permission_deadlock,
    loops.repeated_calls,
    attempts.overflow_loop,
    loops.overflow_loop,
    failures.retry_cascade,
    attempts.retry_cascade,
    replies.retry_cascade,
    replies.empty_reasoning_loop,
    streams.broken_replies,
    waiting.orphan_ask,
    waiting.no_terminal_event,
)
