"""Nothing happens, and the turn has not ended."""

from collections.abc import Iterator

from repacket.evidence.sessions.detectors.episode import Episode
from repacket.evidence.sessions.events import Call, Session, ended, open_calls
from repacket.evidence.sessions.thresholds import Thresholds

_TAIL = 50  # events; those of one step end in any order


def last_activity(session: Session) -> int:
    """A side request, such as a keep-alive, is no sign of life."""
    row = next((row for row in reversed(session.attempts) if row.has_message), None)
    return max(session.last_at, row.ended if row else 0, *map(ended, session.events[-_TAIL:]))


def is_at_work(session: Session, limits: Thresholds, now: int) -> bool:
    return session.turn_open and now - last_activity(session) < limits.quiet_minutes * 60_000


def running_calls(session: Session) -> list[Call]:
    return open_calls(session.events) if session.turn_open else []


def orphan_ask(session: Session, limits: Thresholds, now: int) -> Iterator[Episode]:
    deadline = now - limits.unanswered_minutes * 60_000
    if asks := [c for c in running_calls(session) if c.purpose == "ask" and c.at <= deadline]:
        yield Episode("orphan_ask", asks)


def no_terminal_event(session: Session, limits: Thresholds, now: int) -> Iterator[Episode]:
    if session.turn_open and session.events and not is_at_work(session, limits, now):
        calls = running_calls(session)
        if not any(call.purpose == "ask" for call in calls):
            records = calls or session.events[-1:]
            yield Episode("no_terminal_event", records, facts={"open_call": bool(calls)})
