"""The model replies, and nothing comes of it."""

from collections.abc import Iterator
from itertools import zip_longest

from repacket.evidence.sessions.detectors.episode import Episode, episode, runs
from repacket.evidence.sessions.events import Event, Prompt, Reply, Session
from repacket.evidence.sessions.thresholds import Thresholds

_UNFINISHED = ("open", "aborted", "error")


def empty_completion_loop(session: Session, limits: Thresholds, now: int) -> Iterator[Episode]:
    """A prompt between the empty replies does not end the run."""
    mute = _mute_turn_ends(session.events)

    def belongs(event: Event) -> bool | None:
        if type(event) is not Reply:
            return None
        if event.said or event.called or (event.thought and id(event) not in mute):
            return False
        if event.ending in _UNFINISHED:
            return None
        # Where attempts are recorded they decide, unless the tokens too show an empty reply.
        return not session.attempts or 0 < event.usage.output <= limits.empty_output_tokens

    for run in runs(session.events, belongs, limits.empty_completions):
        yield episode(session, "empty_completion_loop", run)


def _mute_turn_ends(events: list[Event]) -> set[int]:
    """The identities of replies that end a turn in thought alone, which shows nobody anything."""
    return {
        id(event)
        for event, following in zip_longest(events, events[1:])
        if type(event) is Reply and not event.said and event.ending in ("stop", "unrecorded")
        if type(following) is Prompt or (following is None and event.ending == "stop")
    }


def empty_reasoning_loop(session: Session, limits: Thresholds, now: int) -> Iterator[Episode]:
    def belongs(event: Event) -> bool | None:
        if type(event) is not Reply or event.called:
            return False
        broken = event.ending == "length" or (event.ending == "cut" and not event.usage.output)
        piece = broken and event.said  # of one answer
        return None if event.is_blank or piece or event.ending in _UNFINISHED else True

    for run in runs(session.events, belongs, limits.idle_turns):
        *before, last = (reply for reply in run if isinstance(reply, Reply))
        stopped = last.ending == "stop" and before[-1].ending != "stop"
        if last.is_answer and (stopped or not any(reply.said for reply in before)):
            run.pop()  # it came to an answer in the end
        if len(run) >= limits.idle_turns:
            yield episode(session, "empty_reasoning_loop", run)


def retry_cascade(session: Session, limits: Thresholds, now: int) -> Iterator[Episode]:
    """The session ends in requests that all failed, whether the agent or a person retried."""
    failed: list[Event] = []
    for event in reversed(session.events):
        if isinstance(event, Reply) and event.ending == "error":
            failed.append(event)
        elif type(event) is not Prompt and (
            failed or not (type(event) is Reply and event.is_blank)
        ):
            break
    if len(failed) >= limits.failures:
        yield Episode("retry_cascade", failed[::-1])
