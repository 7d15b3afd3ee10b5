"""The agent's tools keep turning it down."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from repacket.evidence.sessions.detectors.episode import Episode, episode, runs
from repacket.evidence.sessions.events import Call, Event, Session, is_work
from repacket.evidence.sessions.thresholds import Thresholds


def permission_deadlock(session: Session, limits: Thresholds, now: int) -> Iterator[Episode]:
    for calls in _runs_of(session, ("denied",), limits.denials):
        for _, same_tool in groupby(calls, lambda call: call.tool):
            if _tries(run := list(same_tool)) >= limits.denials:
                yield episode(session, "permission_deadlock", run)


def retry_cascade(session: Session, limits: Thresholds, now: int) -> Iterator[Episode]:
    for run in _runs_of(session, ("failed", "denied"), limits.failures):
        deadlock = {(call.tool, call.outcome) for call in run} == {(run[0].tool, "denied")}
        if _tries(run) >= limits.failures and not deadlock:
            yield episode(session, "retry_cascade", run)


def _runs_of(session: Session, outcomes: tuple[str, ...], least: int) -> Iterator[list[Call]]:
    def belongs(event: Event) -> bool | None:
        if not is_work(event):
            return None
        return type(event) is Call and event.outcome in outcomes

    for run in runs(session.events, belongs, least):
        yield [call for call in run if isinstance(call, Call)]


def _tries(calls: Sequence[Call]) -> int:
    """Calls sent side by side are one try: the agent had seen none of their results."""
    return 1 + sum(not _side_by_side(*pair) for pair in pairwise(calls))


def _side_by_side(earlier: Call, later: Call) -> bool:
    if later.usage is not earlier.usage or later.step != earlier.step:
        return False
    # Tools run while the reply streams, so one may end before the next of its step begins.
    return later.step > 0 or later.at < max(earlier.ended, earlier.at + 1)
