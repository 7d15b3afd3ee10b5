"""The model's replies hold nothing: several in a row, or the one that ends the session."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from itertools import accumulate, zip_longest

from repacket.evidence.sessions.events import Event, Prompt, Reply
from repacket.evidence.sessions.findings import StallFinding
from repacket.evidence.sessions.patterns.base import Episode, StallPattern, episode
from repacket.evidence.sessions.progress import EMPTY_OUTPUT_TOKENS, Progress, Threshold, runs

EMPTY_COMPLETIONS = Threshold("empty_completions", 3)


def detect(progress: Progress) -> Iterator[Episode]:
    least = progress.limit(EMPTY_COMPLETIONS)
    if not all(row.has_message and row.output_started for row in progress.session.attempts):
        yield from _empty_attempts(progress, least)
    if not all(reply.called or reply.said for reply in progress.replies):
        yield from _empty_replies(progress, least)


def _empty_replies(progress: Progress, least: int) -> Iterator[Episode]:
    """A prompt between the empty replies does not end the run."""
    mute = _mute_turn_ends(progress.events)
    most_tokens = progress.limit(EMPTY_OUTPUT_TOKENS)

    def belongs(reply: Reply) -> bool | None:
        if reply.said or reply.called or (reply.thought and reply not in mute):
            return False
        if reply.ending in ("open", "aborted", "error"):
            return None
        # Where attempts are recorded they decide, unless the tokens too show an empty reply.
        return not progress.session.attempts or 0 < reply.usage.output <= most_tokens

    for run in runs(progress.replies, belongs, 1):
        ends_session = (
            run[-1] is progress.last_word
            and run[-1].ending in ("stop", "unrecorded")
            and not (progress.session.turn_open or progress.answered)
        )
        if len(run) >= least or ends_session:
            yield episode(progress, run)


def _mute_turn_ends(events: list[Event]) -> set[Reply]:
    """The replies that end a turn in thought alone, which shows nobody anything."""
    return {
        event
        for event, following in zip_longest(events, events[1:])
        if type(event) is Reply and not event.said and event.ending in ("stop", "unrecorded")
        if type(following) is Prompt or (following is None and event.ending == "stop")
    }


def _empty_attempts(progress: Progress, least: int) -> Iterator[Episode]:
    empty = list(runs(progress.session.attempts, progress.is_empty, least))
    if not empty:
        return
    work_waits = _work_waits(progress)
    for rows in empty:
        # Rows with no message while no work waited only kept an idle session warm.
        for run in runs(rows, lambda r: r.has_message or work_waits(r.at) is not False, least):
            facts = {
                "no_message": not any(row.has_message for row in run),
                "work_waiting": work_waits(run[-1].at) is True,
            }
            yield Episode(run, progress.got_past_attempt(run[-1]), facts)


def _work_waits(progress: Progress) -> Callable[[int], bool | None]:
    """Tells whether a prompt or a step was waiting at a time; None where no message says."""
    steps = list(filter(progress.is_productive, progress.session.attempts))
    busy_until = list(accumulate((row.ended for row in steps), max))
    messages = sorted(
        (
            event
            for event in progress.events
            if type(event) is Reply or (type(event) is Prompt and event.kind == "person")
        ),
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


def wording(finding: StallFinding) -> str:
    if finding.record_kind == "route_attempt":
        missing = "assistant message" if finding.no_message else "output"
        return "{count} attempts in a row recorded as success with no " + missing
    if finding.count == 1:
        return "the turn ended on an empty reply"
    return "{count} empty replies in a row"


PATTERN = StallPattern(
    "empty_completion_loop",
    detect,
    wording,
    (EMPTY_COMPLETIONS,),
    by_absence=True,
    explains=("incomplete_stream",),
)
