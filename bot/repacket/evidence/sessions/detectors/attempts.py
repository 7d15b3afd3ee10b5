"""Stalls that `route_attempt` shows, with or without the session's messages."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from itertools import accumulate, takewhile

from repacket.evidence.sessions.detectors.episode import Episode, runs
from repacket.evidence.sessions.events import Attempt, Prompt, Reply, Session, is_work, since_last
from repacket.evidence.sessions.thresholds import Thresholds

_FAILED = ("failure", "timeout")


def is_productive(row: Attempt, limits: Thresholds) -> bool:
    return row.outcome == "success" and row.has_message and not _is_empty(row, limits)


def _is_empty(row: Attempt, limits: Thresholds) -> bool:
    return (
        row.outcome == "success"
        and not (row.has_message and row.output_started)
        and row.output_tokens is not None
        and row.output_tokens <= limits.empty_output_tokens
    )


def empty_completion_loop(session: Session, limits: Thresholds, now: int) -> Iterator[Episode]:
    least = limits.empty_completions
    empty = list(runs(session.attempts, lambda row: _is_empty(row, limits), least))
    if not empty:
        return
    work_waits, got_out = _work_waits(session, limits), _got_out(session, limits)
    for rows in empty:
        # Rows with no message while no work waited only kept an idle session warm.
        for run in runs(
            rows, lambda row: row.has_message or work_waits(row.at) is not False, least
        ):
            facts = {
                "no_message": not any(row.has_message for row in run),
                "work_waiting": work_waits(run[-1].at) is True,
            }
            yield Episode("empty_completion_loop", run, got_out(run), facts)


def _work_waits(session: Session, limits: Thresholds) -> Callable[[int], bool | None]:
    """Tells whether a prompt or a step was waiting at a time; None where no message says."""
    steps = [row for row in session.attempts if is_productive(row, limits)]
    busy_until = list(accumulate((row.ended for row in steps), max))
    messages = sorted(
        (e for e in session.events if type(e) is Reply or (type(e) is Prompt and e.by_person)),
        key=lambda message: message.at,
    )

    def work_waits(at: int) -> bool | None:
        step = bisect_right(steps, at, key=lambda row: row.at)
        if step and at < busy_until[step - 1]:
            return False  # a slow tool was running, and its step ended well
        if not (count := bisect_right(messages, at, key=lambda message: message.at)):
            return None
        latest = messages[count - 1]
        if not isinstance(latest, Reply) or at < latest.ended:
            return True
        if latest.ending in ("stop", "unrecorded"):
            return latest.called
        return latest.ending not in ("aborted", "error")

    return work_waits


def retry_cascade(session: Session, limits: Thresholds, now: int) -> Iterator[Episode]:
    """Failures that a success follows are ordinary retries, however many."""
    last_rows = takewhile(lambda row: row.outcome != "success", reversed(session.attempts))
    failed = [row for row in last_rows if row.outcome in _FAILED][::-1]
    if len(failed) >= limits.failures and not _got_out(session, limits)(failed):
        yield Episode("retry_cascade", failed)


def overflow_loop(session: Session, limits: Thresholds, now: int) -> Iterator[Episode]:
    if not any(row.overflowed for row in session.attempts):
        return

    def belongs(row: Attempt) -> bool | None:
        return False if is_productive(row, limits) else row.overflowed or None

    got_out = _got_out(session, limits)
    for run in runs(session.attempts, belongs, limits.compactions):
        yield Episode("overflow_loop", run, got_out(run))


def _got_out(session: Session, limits: Thresholds) -> Callable[[list[Attempt]], bool]:
    stuck = since_last(session.attempts, lambda row: is_productive(row, limits))
    # Rows are written best effort, so the messages may show work that has none.
    worked = next((event.at for event in reversed(session.events) if is_work(event)), 0)
    return lambda run: id(run[-1]) not in stuck or worked > run[-1].ended
